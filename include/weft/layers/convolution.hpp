#pragma once

#include <string>

#include "weft/layers/layer.hpp"
#include "weft/ops/convolution.hpp"
#include "weft/ops/depth_to_space.hpp"
#include "weft/ops/pad.hpp"

namespace weft {
namespace layers {

/// The keyword arguments of all convolution layers.
struct ConvOptions {
  static constexpr bool has_scoped_defaults = true;
  Size2D strides = detail::inherited(&ConvOptions::strides, 1);
  Padding padding = detail::inherited(&ConvOptions::padding, Padding::valid);
  Size2D dilation_rate = detail::inherited(&ConvOptions::dilation_rate, 1);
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

/// Convolves `[batch, height, width, channels]` images with `filters` learned kernels.
template <Floating T, Dim... Dims>
Tensor<T> conv2d(Tensor<T, Dims...> inputs, Dim filters, const Size2D& kernel_size, const ConvOptions& options = {},
                 Location where = {}) {
  const detail::LayerScope scope(inputs, "conv2d", options.name, options.reuse, where);
  const Shape shape = scope.filter_shape(kernel_size, scope.depth_of(inputs, 4, 4), scope.positive(filters, "filters"));
  const Tensor<T> kernel = detail::kernel_for<T>("kernel", shape, options);
  return detail::bias_and_activate(
      nn::conv2d(Tensor<T>(inputs), kernel, {options.strides, options.padding, options.dilation_rate}), options);
}

/// Convolves `[batch, time, channels]` sequences. With causal padding, no output depends on a later input.
template <Floating T, Dim... Dims>
Tensor<T> conv1d(Tensor<T, Dims...> inputs, Dim filters, Dim kernel_size, const ConvOptions& options = {},
                 Location where = {}) {
  const detail::LayerScope scope(inputs, "conv1d", options.name, options.reuse, where);
  const Shape shape{scope.positive(kernel_size, "kernel_size"), scope.depth_of(inputs, 3, 3),
                    scope.positive(filters, "filters")};
  const Dim stride = scope.only_size(options.strides, "strides");
  const Dim dilation = scope.only_size(options.dilation_rate, "dilation_rate");
  const bool is_causal = options.padding == Padding::causal;
  Tensor<T> x = inputs;
  if (is_causal) x = pad(x, {{0, 0}, {detail::size_product(kernel_size - 1, dilation), 0}, {0, 0}});
  const Tensor<T> row = nn::conv2d(expand_dims(x, 1), expand_dims(detail::kernel_for<T>("kernel", shape, options), 0),
                                   {{1, stride}, is_causal ? Padding::valid : options.padding, {1, dilation}});
  return detail::bias_and_activate(squeeze(row, 1), options);
}

/// The transpose of `conv2d`, whose strides enlarge the images.
template <Floating T, Dim... Dims>
Tensor<T> conv2d_transpose(Tensor<T, Dims...> inputs, Dim filters, const Size2D& kernel_size,
                           const ConvOptions& options = {}, Location where = {}) {
  const detail::LayerScope scope(inputs, "conv2d_transpose", options.name, options.reuse, where);
  const Shape shape = scope.filter_shape(kernel_size, scope.positive(filters, "filters"), scope.depth_of(inputs, 4, 4));
  const Tensor<T> kernel = detail::kernel_for<T>("kernel", shape, options);
  return detail::bias_and_activate(nn::conv2d_transpose(Tensor<T>(inputs), kernel, Shape::unknown(4),
                                                        {options.strides, options.padding, options.dilation_rate}),
                                   options);
}

/// Convolves each channel on its own, with `depth_multiplier` kernels.
template <Floating T, Dim... Dims>
Tensor<T> depthwise_conv2d(Tensor<T, Dims...> inputs, Dim depth_multiplier, const Size2D& kernel_size,
                           const ConvOptions& options = {}, Location where = {}) {
  const detail::LayerScope scope(inputs, "depthwise_conv2d", options.name, options.reuse, where);
  const Shape shape = scope.filter_shape(kernel_size, scope.depth_of(inputs, 4, 4),
                                         scope.positive(depth_multiplier, "depth_multiplier"));
  const Tensor<T> kernel = detail::kernel_for<T>("depthwise_kernel", shape, options);
  return detail::bias_and_activate(
      nn::depthwise_conv2d(Tensor<T>(inputs), kernel, {options.strides, options.padding, options.dilation_rate}),
      options);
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
