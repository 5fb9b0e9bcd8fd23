#pragma once

#include <optional>
#include <string>

#include "weft/layers/layer.hpp"
#include "weft/ops/convolution.hpp"
#include "weft/ops/depth_to_space.hpp"

namespace weft {
namespace layers {

/// The keyword arguments of all convolution layers.
struct ConvOptions {
  static constexpr bool has_scoped_defaults = true;
  SpatialSizes strides = detail::inherited(&ConvOptions::strides, 1);
  WindowPadding padding = detail::inherited(&ConvOptions::padding, Padding::valid);
  SpatialSizes dilation_rate = detail::inherited(&ConvOptions::dilation_rate, 1);
  /// Only for transposed layers: is added to each size of the result. It must be less than the stride, and does not go
  /// with `same` padding.
  std::optional<SpatialSizes> output_padding = detail::inherited(&ConvOptions::output_padding);
  Activation activation = detail::inherited(&ConvOptions::activation);
  /// Takes the place of the bias, as Slim's `normalizer_fn` does.
  Activation normalizer = detail::inherited(&ConvOptions::normalizer);
  bool use_bias = detail::inherited(&ConvOptions::use_bias, true);
  /// By default the variable scope's, or else Glorot's uniform one.
  Initializer kernel_initializer = detail::inherited(&ConvOptions::kernel_initializer);
  /// By default zeros.
  Initializer bias_initializer = detail::inherited(&ConvOptions::bias_initializer);
  Regularizer kernel_regularizer = detail::inherited(&ConvOptions::kernel_regularizer);
  Regularizer bias_regularizer = detail::inherited(&ConvOptions::bias_regularizer);
  bool trainable = detail::inherited(&ConvOptions::trainable, true);
  std::string name{};
  Reuse reuse = detail::inherited(&ConvOptions::reuse, Reuse::no);
};

}  // namespace layers

namespace detail {

template <class T, class Filter>
Tensor<T> convolution_layer(int axes, const Tensor<T>& inputs, Dim filters, const SpatialSizes& kernel_size,
                            const layers::ConvOptions& options, Location where);

template <class T, class Filter>
Tensor<T> transposed_convolution_layer(int axes, const Tensor<T>& inputs, Dim filters, const SpatialSizes& kernel_size,
                                       const layers::ConvOptions& options, Location where);

}  // namespace detail

namespace layers {

/// Convolves `[batch, time, channels]` sequences. With causal padding, no output depends on a later input.
template <Floating T, Dim... Dims>
Tensor<T> conv1d(Tensor<T, Dims...> inputs, Dim filters, Dim kernel_size, const ConvOptions& options = {},
                 Location where = {}) {
  return detail::built_in<&detail::convolution_layer<T, detail::DenseFilter>>(1, inputs, filters, kernel_size, options,
                                                                              where);
}

/// Convolves `[batch, height, width, channels]` images with `filters` learned kernels.
template <Floating T, Dim... Dims>
Tensor<T> conv2d(Tensor<T, Dims...> inputs, Dim filters, const Size2D& kernel_size, const ConvOptions& options = {},
                 Location where = {}) {
  return detail::built_in<&detail::convolution_layer<T, detail::DenseFilter>>(2, inputs, filters, kernel_size, options,
                                                                              where);
}

/// Convolves `[batch, depth, height, width, channels]` volumes.
template <Floating T, Dim... Dims>
Tensor<T> conv3d(Tensor<T, Dims...> inputs, Dim filters, const Size3D& kernel_size, const ConvOptions& options = {},
                 Location where = {}) {
  return detail::built_in<&detail::convolution_layer<T, detail::VolumeFilter>>(3, inputs, filters, kernel_size, options,
                                                                               where);
}

/// The transpose of `conv1d`, whose strides enlarge the sequences.
template <Floating T, Dim... Dims>
Tensor<T> conv1d_transpose(Tensor<T, Dims...> inputs, Dim filters, Dim kernel_size, const ConvOptions& options = {},
                           Location where = {}) {
  return detail::built_in<&detail::transposed_convolution_layer<T, detail::DenseFilter>>(1, inputs, filters,
                                                                                         kernel_size, options, where);
}

/// The transpose of `conv2d`, whose strides enlarge the images.
template <Floating T, Dim... Dims>
Tensor<T> conv2d_transpose(Tensor<T, Dims...> inputs, Dim filters, const Size2D& kernel_size,
                           const ConvOptions& options = {}, Location where = {}) {
  return detail::built_in<&detail::transposed_convolution_layer<T, detail::DenseFilter>>(2, inputs, filters,
                                                                                         kernel_size, options, where);
}

/// The transpose of `conv3d`, whose strides enlarge the volumes.
template <Floating T, Dim... Dims>
Tensor<T> conv3d_transpose(Tensor<T, Dims...> inputs, Dim filters, const Size3D& kernel_size,
                           const ConvOptions& options = {}, Location where = {}) {
  return detail::built_in<&detail::transposed_convolution_layer<T, detail::VolumeFilter>>(3, inputs, filters,
                                                                                          kernel_size, options, where);
}

/// Convolves each channel of sequences on its own, with `depth_multiplier` kernels.
template <Floating T, Dim... Dims>
Tensor<T> depthwise_conv1d(Tensor<T, Dims...> inputs, Dim depth_multiplier, Dim kernel_size,
                           const ConvOptions& options = {}, Location where = {}) {
  return detail::built_in<&detail::convolution_layer<T, detail::DepthwiseFilter>>(1, inputs, depth_multiplier,
                                                                                  kernel_size, options, where);
}

/// Convolves each channel of images on its own, with `depth_multiplier` kernels.
template <Floating T, Dim... Dims>
Tensor<T> depthwise_conv2d(Tensor<T, Dims...> inputs, Dim depth_multiplier, const Size2D& kernel_size,
                           const ConvOptions& options = {}, Location where = {}) {
  return detail::built_in<&detail::convolution_layer<T, detail::DepthwiseFilter>>(2, inputs, depth_multiplier,
                                                                                  kernel_size, options, where);
}

/// Shi's sub-pixel layer: a `conv2d` whose channels become images of `filters` channels and `scale` times the size.
template <Floating T, Dim... Dims>
Tensor<T> subpixel_conv2d(Tensor<T, Dims...> inputs, Dim filters, const Size2D& kernel_size, Dim scale,
                          const ConvOptions& options = {}, Location where = {}) {
  if (scale < 2) detail::fail("subpixel_conv2d needs a scale of at least 2, not ", scale, " (at ", where, ")");
  const Dim channels = filters < 1 ? filters : Shape{filters, scale, scale}.num_elements();
  return nn::depth_to_space(conv2d(inputs, channels, kernel_size, options, where), scale, where);
}

}  // namespace layers
}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/layers/convolution.ipp"
#endif
