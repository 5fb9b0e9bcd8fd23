#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <vector>

#include "weft/backend/cpu/convolution/window.hpp"
#include "weft/graph/builder.hpp"
#include "weft/ops/described.hpp"

// The arguments and shape rules that ops on NHWC images share.
namespace weft {

/// `valid` keeps a window inside the image; `same` pads so that only the stride shrinks it. `causal` is for
/// `layers::conv1d`, and pads only before the first step.
enum class Padding : std::uint8_t { valid, same, causal };

/// A height and a width, written as one number for both, as `{height, width}`, or as `{1, height, width, 1}`.
class Size2D {
 public:
  /// The same size for height and width.
  template <std::integral Integer> Size2D(Integer both) : list_{static_cast<Dim>(both)} {}
  /// The sizes in braces.
  Size2D(std::initializer_list<detail::AnyInteger> sizes) {
    for (const auto size : sizes) list_.push_back(size.value);
  }
  /// The sizes in a range of integers.
  template <detail::IntegerRange Range> Size2D(const Range& sizes) : list_(sizes.begin(), sizes.end()) {}

  /// The size down the image.
  Dim height() const { return list_.at(list_.size() == 4 ? 1 : 0); }
  /// The size across the image.
  Dim width() const { return list_.at(list_.size() / 2); }

  /// Throws unless these are two positive 32-bit sizes; `what` names them in the message.
  void validate(const char* what) const {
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

 private:
  std::vector<Dim> list_;
};

namespace detail {

/// A shape that must have four axes, with that rank.
inline Shape four_axes(const Shape& shape, const char* what = "the input must be [batch, height, width, channels]") {
  if (shape.has_rank() && shape.rank() != 4) fail(what, ", but has shape ", shape);
  shape.num_elements();  // throws if the sizes overflow
  return shape.has_rank() ? shape : Shape::unknown(4);
}

/// The product of two sizes, either of which may be unknown.
inline Dim size_product(Dim a, Dim b) { return a == 0 || b == 0 ? 0 : Shape{a, b}.num_elements(); }

/// The kernel of an op that has nothing to add up.
inline Call zero_output(const Binding& binding) {
  const std::size_t bytes = count_of(binding.outputs[0]) * size_of(binding.node.output()->dtype);
  return {[bytes](const Frame& frame) { std::fill_n(frame.output<std::byte>(), bytes, std::byte{0}); }};
}

/// How a window moves.
struct Slide {
  Size2D strides = 1;
  Padding padding = Padding::valid;
  Size2D dilations = 1;

  /// The shape of the result for a window of `height` by `width` taps.
  Shape output_shape(const Shape& images, Dim height, Dim width, Dim channels) const {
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

  /// The strides and the padding, with the one other size that an op has.
  Settings settings(std::string_view name, const Size2D& size) const {
    const auto nhwc = [](const Size2D& sides) { return std::vector<Dim>{1, sides.height(), sides.width(), 1}; };
    return {{"strides", nhwc(strides)}, {"padding", padding == Padding::same ? "SAME" : "VALID"}, {name, nhwc(size)}};
  }

  /// The geometry for images that are not empty. Of an odd amount of padding, more goes after.
  SlidingWindow over(const Shape& images, Dim height, Dim width) const {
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
};

}  // namespace detail
}  // namespace weft
