#pragma once

#include <string>
#include <type_traits>

#include "weft/layers/convolution.hpp"

namespace weft {

namespace detail {

template <class T, class Filter>
Tensor<T> convolution_layer(int axes, const Tensor<T>& inputs, Dim filters, const SpatialSizes& kernel_size,
                            const layers::ConvOptions& options, Location where) {
  constexpr bool is_depthwise = std::is_same_v<Filter, DepthwiseFilter>;
  const std::string kind = concat(is_depthwise ? "depthwise_conv" : "conv", axes, "d");
  const LayerScope scope(inputs, kind.c_str(), options.name, options.reuse, where);
  const Dim channels = scope.depth_of(inputs, axes + 2, axes + 2);
  const Shape shape = scope.filter_shape(axes, kernel_size, channels,
                                         scope.positive(filters, is_depthwise ? "depth_multiplier" : "filters"));
  const Tensor<T> kernel = kernel_for<T>(is_depthwise ? "depthwise_kernel" : "kernel", shape, options);
  const char* name = is_depthwise ? "depthwise" : axes == 1 ? "conv1d" : axes == 2 ? "Conv2D" : "Conv3D";
  return bias_and_activate(
      convolve<T, Filter>(axes, inputs, kernel, {options.strides, options.padding, options.dilation_rate}, name, where),
      options);
}

template <class T, class Filter>
Tensor<T> transposed_convolution_layer(int axes, const Tensor<T>& inputs, Dim filters, const SpatialSizes& kernel_size,
                                       const layers::ConvOptions& options, Location where) {
  const std::string kind = concat("conv", axes, "d_transpose");
  const LayerScope scope(inputs, kind.c_str(), options.name, options.reuse, where);
  const Dim channels = scope.depth_of(inputs, axes + 2, axes + 2);
  const Shape shape = scope.filter_shape(axes, kernel_size, scope.positive(filters, "filters"), channels);
  const nn::TransposedConvolutionOptions how{options.strides, options.padding, options.dilation_rate,
                                             options.output_padding};
  return bias_and_activate(convolve_transposed<T, Filter>(axes, inputs, kernel_for<T>("kernel", shape, options),
                                                          Shape::unknown(axes + 2), how, kind.c_str(), where),
                           options);
}

}  // namespace detail

}  // namespace weft
