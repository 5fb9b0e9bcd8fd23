#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "weft/backend/cpu/convolution/window.hpp"
#include "weft/ops/sliding_window.hpp"

namespace weft {

namespace detail {

/// The entry for each spatial axis, from a list of one for all, of one for each, or of those between two that are
/// `neutral`. Any other list gives nothing.
template <class Entry>
std::vector<Entry> spatial_entries(const std::vector<Entry>& list, int axes, const Entry& neutral) {
  if (list.size() == 1) return std::vector<Entry>(static_cast<std::size_t>(axes), list[0]);
  if (std::ssize(list) == axes) return list;
  if (std::ssize(list) != axes + 2 || list.front() != neutral || list.back() != neutral) return {};
  return {list.begin() + 1, list.end() - 1};
}

inline const char* spatial_axis_names(int axes) {
  return axes == 1 ? "width" : axes == 2 ? "height, width" : "depth, height, width";
}

inline constexpr Dim largest_window_size = std::numeric_limits<std::int32_t>::max();

}  // namespace detail

WEFT_INLINE std::vector<WindowPadding::Sides> WindowPadding::per_axis(int axes) const {
  std::vector<Sides> sides = detail::spatial_entries(rule_ ? std::vector{Sides(0)} : sides_, axes, Sides(0));
  if (sides.empty()) {
    detail::fail("padding must be one number, or for each of {", detail::spatial_axis_names(axes),
                 "} a number or a pair {before, after}, but has ", sides_.size(), " entries");
  }
  for (const auto [before, after] : sides) {
    if (std::min(before, after) < 0 || std::max(before, after) > detail::largest_window_size)
      detail::fail("padding must be in [0, 2^31), not {", before, ", ", after, "}");
  }
  return sides;
}

WEFT_INLINE std::string WindowPadding::to_string() const {
  if (rule_) return rule_ == Padding::same ? "SAME" : rule_ == Padding::valid ? "VALID" : "CAUSAL";
  std::string text = "EXPLICIT";
  for (const auto [before, after] : sides_) text += detail::concat(" {", before, ", ", after, "}");
  return text;
}

WEFT_INLINE SpatialSizes::SpatialSizes(std::initializer_list<detail::AnyInteger> sizes) {
  for (const auto size : sizes) list_.push_back(size.value);
}

WEFT_INLINE Shape SpatialSizes::per_axis(int axes, const char* what, Dim least) const {
  const auto refuse = [&](const auto&... wanted) {
    detail::fail(what, " must be ", wanted..., ", not {", detail::comma_separated(list_), "}");
  };
  const std::vector<Dim> sizes = detail::spatial_entries<Dim>(list_, axes, 1);
  const char* names = detail::spatial_axis_names(axes);
  if (sizes.empty()) refuse("one number, {", names, "} or {1, ", names, ", 1}");
  for (const Dim size : sizes) {
    if (size < least) refuse(least > 0 ? "positive" : "zero or more");
    if (size > detail::largest_window_size) refuse("below 2^31");
  }
  return sizes;
}

WEFT_INLINE std::vector<Dim> SpatialSizes::with_batch_and_channels() const {
  if (list_.size() > 3) return list_;
  if (list_.size() == 3) return {1, list_[0], list_[1], list_[2], 1};
  return {1, height(), width(), 1};
}

namespace detail {

WEFT_INLINE Shape with_rank(const Shape& shape, int rank, const char* what) {
  if (shape.has_rank() && shape.rank() != rank) fail(what, ", but has shape ", shape);
  shape.num_elements();  // throws if the sizes overflow
  return shape.has_rank() ? shape : Shape::unknown(rank);
}

WEFT_INLINE Shape four_axes(const Shape& shape, const char* what) { return with_rank(shape, 4, what); }

WEFT_INLINE Shape with_spatial_axes(const Shape& shape, int axes) {
  return with_rank(shape, axes + 2,
                   concat("the input must be [batch, ", spatial_axis_names(axes), ", channels]").c_str());
}

WEFT_INLINE Dim size_product(Dim a, Dim b) { return a == 0 || b == 0 ? 0 : Shape{a, b}.num_elements(); }

/// The checked arguments of a slide along one axis. `extent` is the pixels that the window spans, or `None`.
struct AxisSlide {
  AxisSlide(const Slide& slide, const Shape& window, int axis)
      : stride(slide.strides.per_axis(window.rank(), "strides")[axis]),
        dilation(slide.dilations.per_axis(window.rank(), "dilations")[axis]),
        sides(slide.padding.per_axis(window.rank())[static_cast<std::size_t>(axis)]) {
    if (slide.padding == Padding::causal) fail("only conv1d takes causal padding");
    if (window[axis] == 0) fail("the window is empty");
    if (window[axis] != None) extent = size_product(window[axis] - 1, dilation) + 1;
  }

  Dim stride, dilation, extent = None;
  WindowPadding::Sides sides;
};

WEFT_INLINE Shape Slide::output_shape(const Shape& input, const Shape& window, Dim channels) const {
  const auto positions = [&](int axis) {
    const auto [stride, dilation, extent, sides] = AxisSlide(*this, window, axis);
    const Dim size = input[axis + 1];
    if (size == None || size == 0) return size;
    if (padding == Padding::same) return (size - 1) / stride + 1;
    if (extent == None) return None;
    const Dim room = size + sides.before + sides.after - extent + stride;
    if (room < 0) fail("a window that spans ", extent, " pixels does not fit an input of shape ", input);
    return room / stride;
  };
  Shape output{input[0]};
  for (int axis = 0; axis < window.rank(); ++axis) output.push_back(positions(axis));
  output.push_back(channels);
  return output;
}

WEFT_INLINE Shape Slide::input_shape(Shape input, const Shape& window, const Shape& output,
                                     const std::optional<SpatialSizes>& output_padding) const {
  if (output_padding && !padding.is_explicit()) fail("output_padding needs explicit padding, such as `.padding = 1`");
  for (int axis = 0; axis < window.rank(); ++axis) {
    const auto [stride, dilation, extent, sides] = AxisSlide(*this, window, axis);
    const Dim extra = output_padding ? output_padding->per_axis(window.rank(), "output_padding", 0)[axis] : 0;
    if (extra >= stride) fail("output_padding must be less than the stride, ", stride, ", but is ", extra);
    const Dim count = output[axis + 1];
    if (input[axis + 1] != None || count == None || extent == None) continue;
    Dim size = size_product(count, stride);
    if (count > 0 && padding.is_explicit()) {
      size += extent - stride - sides.before - sides.after + extra;
      if (size < 1) fail("the padding leaves nothing of the transposed convolution of shape ", output);
    } else if (count > 0 && padding == Padding::valid) {
      size += std::max<Dim>(extent - stride, 0);  // as Keras chooses it
    }
    input = input.with(axis + 1, size);
  }
  return input;
}

WEFT_INLINE WindowAxis Slide::along(int axis, const Shape& input, const Shape& window) const {
  const auto [stride, dilation, extent, sides] = AxisSlide(*this, window, axis);
  const Dim positions = output_shape(input, window, 1)[axis + 1];
  const Dim excess = (positions - 1) * stride + extent - input[axis + 1];
  const auto size = [](Dim value) { return static_cast<std::size_t>(std::max<Dim>(value, 0)); };
  return {size(input[axis + 1]), size(positions), size(window[axis]),
          size(stride),          size(dilation),  size(padding == Padding::same ? excess / 2 : sides.before)};
}

WEFT_INLINE SlidingWindow Slide::over(const Shape& input, const Shape& window) const {
  const int rows = window.rank() - 2;
  return {count_of(sub_shape(output_shape(input, window, 1), 0, rows + 1)), along(rows, input, window),
          along(rows + 1, input, window)};
}

WEFT_INLINE Slide Slide::along_rows() const {
  return {{1, strides.per_axis(1, "strides")[0]},
          padding.is_explicit() ? WindowPadding{0, padding.per_axis(1)[0]} : padding,
          {1, dilations.per_axis(1, "dilations")[0]}};
}

WEFT_INLINE void require_a_window(Edge input, Edge result, Location where) {
  for (int axis = 1; axis + 1 < result->shape.rank(); ++axis) {
    if (result->shape[axis] == 0 && input->shape[axis] > 0) {
      fail("the window of '", result->node->name, "' does not fit an input of shape ", input->shape, " (at ", where,
           ")");
    }
  }
}

}  // namespace detail

}  // namespace weft
