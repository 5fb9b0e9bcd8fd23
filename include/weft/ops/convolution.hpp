#pragma once

#include <cstdint>
#include <string>
#include <type_traits>

#include "weft/ops/sliding_window.hpp"

namespace weft {
namespace nn {

/// The keyword arguments of `conv2d` and `depthwise_conv2d`.
struct ConvolutionOptions {
  Size2D strides = 1;
  Padding padding = Padding::valid;
  Size2D dilations = 1;
  std::string name{};
};

/// The keyword arguments of `conv2d_transpose`, which as in TensorFlow pads by default.
struct TransposedConvolutionOptions {
  Size2D strides = 1;
  Padding padding = Padding::same;
  Size2D dilations = 1;
  std::string name{};
};

}  // namespace nn

namespace detail {

/// A convolution ties three tensors together. It and its two gradients each compute one from the other two.
enum ConvolutionRole : std::uint8_t { images_role, filter_role, features_role };

struct Convolution {
  ConvolutionRole role;
  bool is_depthwise;
  Slide slide;
  /// Without a third input, what is known of the result's shape.
  Shape shape = Shape::unknown();
  WEFT_ATTRIBUTES(role, is_depthwise, slide, shape)
};

/// The two kinds of filter, as types, so that a program compiles only the kernels of those that it has.
struct DenseFilter {};
struct DepthwiseFilter {};

template <class T, class Filter>
Tensor<T> add_convolution(ConvolutionRole role, const Tensor<T>& source, const Tensor<T>& filter, const Shape& shape,
                          const nn::ConvolutionOptions& options, const char* default_name, Location where) {
  const Slide slide{options.strides, options.padding, options.dilations};
  return add_op<Tensor<T>>(op_for<T, Filter>(Convolution{role, std::is_same_v<Filter, DepthwiseFilter>, slide, shape}),
                           {edge_of(source, where), edge_of(filter, where)},
                           Name(options.name, where).value_or(default_name));
}

}  // namespace detail

namespace nn {

/// Slides a `[height, width, in channels, out channels]` filter over NHWC images.
template <Floating T, Dim... X, Dim... F>
Tensor<T> conv2d(Tensor<T, X...> input, Tensor<T, F...> filter, const ConvolutionOptions& options = {},
                 Location where = {}) {
  return detail::add_convolution<T, detail::DenseFilter>(detail::features_role, input, filter, Shape::unknown(),
                                                         options, "Conv2D", where);
}

/// `conv2d` with TensorFlow's positional arguments.
template <Floating T, Dim... X, Dim... F>
Tensor<T> conv2d(Tensor<T, X...> input, Tensor<T, F...> filter, const Size2D& strides, Padding padding,
                 Name name = {}) {
  return nn::conv2d(input, filter, {strides, padding, 1, std::string(name.text())}, name.location());
}

/// Convolves each channel on its own with a `[height, width, channels, multiplier]` filter.
template <Floating T, Dim... X, Dim... F>
Tensor<T> depthwise_conv2d(Tensor<T, X...> input, Tensor<T, F...> filter, const ConvolutionOptions& options = {},
                           Location where = {}) {
  return detail::add_convolution<T, detail::DepthwiseFilter>(detail::features_role, input, filter, Shape::unknown(),
                                                             options, "depthwise", where);
}

/// `depthwise_conv2d` with TensorFlow's positional arguments.
template <Floating T, Dim... X, Dim... F>
Tensor<T> depthwise_conv2d(Tensor<T, X...> input, Tensor<T, F...> filter, const Size2D& strides, Padding padding,
                           Name name = {}) {
  return nn::depthwise_conv2d(input, filter, {strides, padding, 1, std::string(name.text())}, name.location());
}

/// The transpose of a `conv2d` over images of `output_shape`, in which any size may be `None` to be worked out.
template <Floating T, Dim... X, Dim... F>
Tensor<T> conv2d_transpose(Tensor<T, X...> input, Tensor<T, F...> filter, const Shape& output_shape,
                           const TransposedConvolutionOptions& options = {}, Location where = {}) {
  return detail::add_convolution<T, detail::DenseFilter>(
      detail::images_role, input, filter, output_shape,
      {options.strides, options.padding, options.dilations, options.name}, "conv2d_transpose", where);
}

/// `conv2d_transpose` with TensorFlow's positional arguments.
template <Floating T, Dim... X, Dim... F>
Tensor<T> conv2d_transpose(Tensor<T, X...> input, Tensor<T, F...> filter, const Shape& output_shape,
                           const Size2D& strides, Padding padding, Name name = {}) {
  return nn::conv2d_transpose(input, filter, output_shape, {strides, padding, 1, std::string(name.text())},
                              name.location());
}

}  // namespace nn
}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/convolution.ipp"
#endif
