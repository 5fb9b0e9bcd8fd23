#pragma once

#include <optional>
#include <string>
#include <type_traits>

#include "weft/ops/window_ops.hpp"

namespace weft {
namespace nn {

/// The keyword arguments of the convolutions.
struct ConvolutionOptions {
  SpatialSizes strides = 1;
  WindowPadding padding = Padding::valid;
  SpatialSizes dilations = 1;
  std::string name{};
};

/// The keyword arguments of the transposed convolutions, which as in TensorFlow pad by default.
struct TransposedConvolutionOptions {
  SpatialSizes strides = 1;
  /// That of the convolution which is transposed, so explicit padding makes the result smaller.
  WindowPadding padding = Padding::same;
  SpatialSizes dilations = 1;
  /// Is added to each size of the result that `output_shape` leaves open. It must be less than the stride, and does not
  /// go with `same` padding.
  std::optional<SpatialSizes> output_padding{};
  std::string name{};
};

}  // namespace nn

namespace detail {

/// The kinds of filter, as types, so that a program compiles only the kernels of those that it has.
struct DenseFilter {};
struct DepthwiseFilter {};
struct VolumeFilter {};

template <class T, class Filter> OpPtr convolution_op(const Convolution& attributes) {
  return op_for<T, Filter>(attributes);
}

template <class T, class Filter>
Tensor<T> convolve(int axes, const Tensor<T>& input, const Tensor<T>& filter, const nn::ConvolutionOptions& options,
                   const char* default_name, Location where) {
  const Convolution attributes{
      features_role, std::is_same_v<Filter, DepthwiseFilter>, {options.strides, options.padding, options.dilations}};
  return Handles::wrap<Tensor<T>>(add_convolution(&convolution_op<T, Filter>, axes, attributes, edge_of(input, where),
                                                  edge_of(filter, where),
                                                  Name(options.name, where).value_or(default_name)));
}

template <class T, class Filter>
Tensor<T> convolve_transposed(int axes, const Tensor<T>& input, const Tensor<T>& filter, const Shape& output_shape,
                              const nn::TransposedConvolutionOptions& options, const char* default_name,
                              Location where) {
  const Convolution attributes{
      images_role, false, {options.strides, options.padding, options.dilations}, output_shape, options.output_padding};
  return Handles::wrap<Tensor<T>>(add_convolution(&convolution_op<T, Filter>, axes, attributes, edge_of(input, where),
                                                  edge_of(filter, where),
                                                  Name(options.name, where).value_or(default_name)));
}

}  // namespace detail

namespace nn {

/// Slides a `[width, in channels, out channels]` filter along `[batch, width, channels]` sequences.
template <Floating T, Dim... X, Dim... F>
Tensor<T> conv1d(Tensor<T, X...> input, Tensor<T, F...> filter, const ConvolutionOptions& options = {},
                 Location where = {}) {
  return detail::convolve<T, detail::DenseFilter>(1, input, filter, options, "conv1d", where);
}

/// `conv1d` with TensorFlow's positional arguments.
template <Floating T, Dim... X, Dim... F>
Tensor<T> conv1d(Tensor<T, X...> input, Tensor<T, F...> filter, const SpatialSizes& stride,
                 const WindowPadding& padding, Name name = {}) {
  return nn::conv1d(input, filter, {stride, padding, 1, std::string(name.text())}, name.location());
}

/// Slides a `[height, width, in channels, out channels]` filter over NHWC images.
template <Floating T, Dim... X, Dim... F>
Tensor<T> conv2d(Tensor<T, X...> input, Tensor<T, F...> filter, const ConvolutionOptions& options = {},
                 Location where = {}) {
  return detail::convolve<T, detail::DenseFilter>(2, input, filter, options, "Conv2D", where);
}

/// `conv2d` with TensorFlow's positional arguments.
template <Floating T, Dim... X, Dim... F>
Tensor<T> conv2d(Tensor<T, X...> input, Tensor<T, F...> filter, const Size2D& strides, const WindowPadding& padding,
                 Name name = {}) {
  return nn::conv2d(input, filter, {strides, padding, 1, std::string(name.text())}, name.location());
}

/// Slides a `[depth, height, width, in channels, out channels]` filter over NDHWC volumes.
template <Floating T, Dim... X, Dim... F>
Tensor<T> conv3d(Tensor<T, X...> input, Tensor<T, F...> filter, const ConvolutionOptions& options = {},
                 Location where = {}) {
  return detail::convolve<T, detail::VolumeFilter>(3, input, filter, options, "Conv3D", where);
}

/// `conv3d` with TensorFlow's positional arguments.
template <Floating T, Dim... X, Dim... F>
Tensor<T> conv3d(Tensor<T, X...> input, Tensor<T, F...> filter, const Size3D& strides, const WindowPadding& padding,
                 Name name = {}) {
  return nn::conv3d(input, filter, {strides, padding, 1, std::string(name.text())}, name.location());
}

/// Convolves each channel of sequences on its own with a `[width, channels, multiplier]` filter.
template <Floating T, Dim... X, Dim... F>
Tensor<T> depthwise_conv1d(Tensor<T, X...> input, Tensor<T, F...> filter, const ConvolutionOptions& options = {},
                           Location where = {}) {
  return detail::convolve<T, detail::DepthwiseFilter>(1, input, filter, options, "depthwise_conv1d", where);
}

/// Convolves each channel on its own with a `[height, width, channels, multiplier]` filter.
template <Floating T, Dim... X, Dim... F>
Tensor<T> depthwise_conv2d(Tensor<T, X...> input, Tensor<T, F...> filter, const ConvolutionOptions& options = {},
                           Location where = {}) {
  return detail::convolve<T, detail::DepthwiseFilter>(2, input, filter, options, "depthwise", where);
}

/// `depthwise_conv2d` with TensorFlow's positional arguments.
template <Floating T, Dim... X, Dim... F>
Tensor<T> depthwise_conv2d(Tensor<T, X...> input, Tensor<T, F...> filter, const Size2D& strides,
                           const WindowPadding& padding, Name name = {}) {
  return nn::depthwise_conv2d(input, filter, {strides, padding, 1, std::string(name.text())}, name.location());
}

/// The transpose of a `conv1d` over sequences of `output_shape`, in which any size may be `None` to be worked out.
template <Floating T, Dim... X, Dim... F>
Tensor<T> conv1d_transpose(Tensor<T, X...> input, Tensor<T, F...> filter, const Shape& output_shape,
                           const TransposedConvolutionOptions& options = {}, Location where = {}) {
  return detail::convolve_transposed<T, detail::DenseFilter>(1, input, filter, output_shape, options,
                                                             "conv1d_transpose", where);
}

/// `conv1d_transpose` with TensorFlow's positional arguments.
template <Floating T, Dim... X, Dim... F>
Tensor<T> conv1d_transpose(Tensor<T, X...> input, Tensor<T, F...> filter, const Shape& output_shape,
                           const SpatialSizes& strides, const WindowPadding& padding, Name name = {}) {
  return nn::conv1d_transpose(input, filter, output_shape,
                              {.strides = strides, .padding = padding, .name = std::string(name.text())},
                              name.location());
}

/// The transpose of a `conv2d` over images of `output_shape`, in which any size may be `None` to be worked out.
template <Floating T, Dim... X, Dim... F>
Tensor<T> conv2d_transpose(Tensor<T, X...> input, Tensor<T, F...> filter, const Shape& output_shape,
                           const TransposedConvolutionOptions& options = {}, Location where = {}) {
  return detail::convolve_transposed<T, detail::DenseFilter>(2, input, filter, output_shape, options,
                                                             "conv2d_transpose", where);
}

/// `conv2d_transpose` with TensorFlow's positional arguments.
template <Floating T, Dim... X, Dim... F>
Tensor<T> conv2d_transpose(Tensor<T, X...> input, Tensor<T, F...> filter, const Shape& output_shape,
                           const Size2D& strides, const WindowPadding& padding, Name name = {}) {
  return nn::conv2d_transpose(input, filter, output_shape,
                              {.strides = strides, .padding = padding, .name = std::string(name.text())},
                              name.location());
}

/// The transpose of a `conv3d` over volumes of `output_shape`, in which any size may be `None` to be worked out.
template <Floating T, Dim... X, Dim... F>
Tensor<T> conv3d_transpose(Tensor<T, X...> input, Tensor<T, F...> filter, const Shape& output_shape,
                           const TransposedConvolutionOptions& options = {}, Location where = {}) {
  return detail::convolve_transposed<T, detail::VolumeFilter>(3, input, filter, output_shape, options,
                                                              "conv3d_transpose", where);
}

/// `conv3d_transpose` with TensorFlow's positional arguments.
template <Floating T, Dim... X, Dim... F>
Tensor<T> conv3d_transpose(Tensor<T, X...> input, Tensor<T, F...> filter, const Shape& output_shape,
                           const Size3D& strides, const WindowPadding& padding, Name name = {}) {
  return nn::conv3d_transpose(input, filter, output_shape,
                              {.strides = strides, .padding = padding, .name = std::string(name.text())},
                              name.location());
}

}  // namespace nn
}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/convolution.ipp"
#endif
