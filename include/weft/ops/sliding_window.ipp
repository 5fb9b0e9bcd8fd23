#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>

#include "weft/backend/cpu/convolution/window.hpp"
#include "weft/ops/sliding_window.hpp"

namespace weft {

WEFT_INLINE Size2D::Size2D(std::initializer_list<detail::AnyInteger> sizes) {
  for (const auto size : sizes) list_.push_back(size.value);
}

WEFT_INLINE void Size2D::validate(const char* what) const {
  const std::size_t count = list_.size();
  const char* fault = nullptr;
  if (count != 1 && count != 2 && (count != 4 || list_[0] != 1 || list_[3] != 1)) {
    fault = "one number, {height, width} or {1, height, width, 1}";
  } else if (std::min(height(), width()) < 1) {
    fault = "positive";
  } else if (std::max(height(), width()) > std::numeric_limits<std::int32_t>::max()) {
    fault = "below 2^31";
  }
  if (fault != nullptr) detail::fail(what, " must be ", fault, ", not {", detail::comma_separated(list_), "}");
}

namespace detail {

WEFT_INLINE Shape four_axes(const Shape& shape, const char* what) {
  if (shape.has_rank() && shape.rank() != 4) fail(what, ", but has shape ", shape);
  shape.num_elements();  // throws if the sizes overflow
  return shape.has_rank() ? shape : Shape::unknown(4);
}

WEFT_INLINE Dim size_product(Dim a, Dim b) { return a == 0 || b == 0 ? 0 : Shape{a, b}.num_elements(); }

WEFT_INLINE Shape Slide::output_shape(const Shape& images, Dim height, Dim width, Dim channels) const {
  if (padding == Padding::causal) fail("only conv1d takes causal padding");
  strides.validate("strides");
  dilations.validate("dilations");
  const auto positions = [&](Dim input, Dim taps, Dim stride, Dim dilation) {
    if (taps == 0) fail("the window is empty");
    const Dim extent = taps == None ? None : size_product(taps - 1, dilation) + 1;
    if (input == None || input == 0) return input;
    if (padding == Padding::same) return (input - 1) / stride + 1;
    if (extent > input) fail("a window that spans ", extent, " pixels does not fit an input of shape ", images);
    return extent == None ? None : (input - extent) / stride + 1;
  };
  return {images[0], positions(images[1], height, strides.height(), dilations.height()),
          positions(images[2], width, strides.width(), dilations.width()), channels};
}

WEFT_INLINE SlidingWindow Slide::over(const Shape& images, Dim height, Dim width) const {
  const Shape output = output_shape(images, height, width, 1);
  const auto axis = [&](int index, Dim taps, Dim stride, Dim dilation) {
    const Dim excess = (output[index] - 1) * stride + (taps - 1) * dilation + 1 - images[index];
    const auto size = [](Dim value) { return static_cast<std::size_t>(std::max<Dim>(value, 0)); };
    return WindowAxis{size(images[index]), size(output[index]), size(taps),
                      size(stride),        size(dilation),      size(excess / 2)};
  };
  return {static_cast<std::size_t>(images[0]), axis(1, height, strides.height(), dilations.height()),
          axis(2, width, strides.width(), dilations.width())};
}

}  // namespace detail

}  // namespace weft
