#pragma once

#include "weft/layers/convolution.hpp"

namespace weft {

namespace detail {

template <class T>
Tensor<T> conv2d_layer(const Tensor<T>& inputs, Dim filters, const Size2D& kernel_size,
                       const layers::ConvOptions& options, Location where) {
  const LayerScope scope(inputs, "conv2d", options.name, options.reuse, where);
  const Shape shape = scope.filter_shape(kernel_size, scope.depth_of(inputs, 4, 4), scope.positive(filters, "filters"));
  const Tensor<T> kernel = kernel_for<T>("kernel", shape, options);
  return bias_and_activate(nn::conv2d(inputs, kernel, {options.strides, options.padding, options.dilation_rate}),
                           options);
}

template <class T>
Tensor<T> conv1d_layer(const Tensor<T>& inputs, Dim filters, Dim kernel_size, const layers::ConvOptions& options,
                       Location where) {
  const LayerScope scope(inputs, "conv1d", options.name, options.reuse, where);
  const Shape shape{scope.positive(kernel_size, "kernel_size"), scope.depth_of(inputs, 3, 3),
                    scope.positive(filters, "filters")};
  const Dim stride = scope.only_size(options.strides, "strides");
  const Dim dilation = scope.only_size(options.dilation_rate, "dilation_rate");
  const bool is_causal = options.padding == Padding::causal;
  Tensor<T> x = inputs;
  if (is_causal) x = pad(x, {{0, 0}, {size_product(kernel_size - 1, dilation), 0}, {0, 0}});
  const Tensor<T> row = nn::conv2d(expand_dims(x, 1), expand_dims(kernel_for<T>("kernel", shape, options), 0),
                                   {{1, stride}, is_causal ? Padding::valid : options.padding, {1, dilation}});
  return bias_and_activate(squeeze(row, 1), options);
}

template <class T>
Tensor<T> conv2d_transpose_layer(const Tensor<T>& inputs, Dim filters, const Size2D& kernel_size,
                                 const layers::ConvOptions& options, Location where) {
  const LayerScope scope(inputs, "conv2d_transpose", options.name, options.reuse, where);
  const Shape shape = scope.filter_shape(kernel_size, scope.positive(filters, "filters"), scope.depth_of(inputs, 4, 4));
  const Tensor<T> kernel = kernel_for<T>("kernel", shape, options);
  return bias_and_activate(nn::conv2d_transpose(inputs, kernel, Shape::unknown(4),
                                                {options.strides, options.padding, options.dilation_rate}),
                           options);
}

template <class T>
Tensor<T> depthwise_conv2d_layer(const Tensor<T>& inputs, Dim depth_multiplier, const Size2D& kernel_size,
                                 const layers::ConvOptions& options, Location where) {
  const LayerScope scope(inputs, "depthwise_conv2d", options.name, options.reuse, where);
  const Shape shape = scope.filter_shape(kernel_size, scope.depth_of(inputs, 4, 4),
                                         scope.positive(depth_multiplier, "depth_multiplier"));
  const Tensor<T> kernel = kernel_for<T>("depthwise_kernel", shape, options);
  return bias_and_activate(
      nn::depthwise_conv2d(inputs, kernel, {options.strides, options.padding, options.dilation_rate}), options);
}

}  // namespace detail

}  // namespace weft
