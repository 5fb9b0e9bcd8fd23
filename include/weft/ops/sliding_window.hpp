#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string_view>
#include <vector>

#include "weft/graph/builder.hpp"

// The arguments and shape rules that ops on NHWC images share.
namespace weft {

/// `valid` keeps a window inside the image; `same` pads so that only the stride shrinks it. `causal` is for
/// `layers::conv1d`, and pads only before the first step.
enum class Padding : std::uint8_t { valid, same, causal };

/// TensorFlow's name for a kind of padding.
constexpr std::string_view attribute_of(Padding padding) {
  return padding == Padding::same ? "SAME" : padding == Padding::valid ? "VALID" : "CAUSAL";
}

/// A height and a width, written as one number for both, as `{height, width}`, or as `{1, height, width, 1}`.
class Size2D {
 public:
  /// The same size for height and width.
  template <std::integral Integer> Size2D(Integer both) : list_{static_cast<Dim>(both)} {}
  /// The sizes in braces.
  Size2D(std::initializer_list<detail::AnyInteger> sizes);
  /// The sizes in a range of integers.
  template <detail::IntegerRange Range> Size2D(const Range& sizes) : list_(sizes.begin(), sizes.end()) {}

  /// The size down the image.
  Dim height() const { return list_.at(list_.size() == 4 ? 1 : 0); }
  /// The size across the image.
  Dim width() const { return list_.at(list_.size() / 2); }

  /// Throws unless these are two positive 32-bit sizes; `what` names them in the message.
  void validate(const char* what) const;

 private:
  /// In TensorFlow's form.
  friend std::vector<Dim> attribute_of(const Size2D& sizes) { return {1, sizes.height(), sizes.width(), 1}; }

  std::vector<Dim> list_;
};

namespace detail {

struct SlidingWindow;

/// A shape that must have four axes, with that rank.
Shape four_axes(const Shape& shape, const char* what = "the input must be [batch, height, width, channels]");

/// The product of two sizes, either of which may be unknown.
Dim size_product(Dim a, Dim b);

/// How a window moves.
struct Slide {
  Size2D strides = 1;
  Padding padding = Padding::valid;
  Size2D dilations = 1;
  WEFT_ATTRIBUTES(strides, padding, dilations)

  /// The shape of the result for a window of `height` by `width` taps.
  Shape output_shape(const Shape& images, Dim height, Dim width, Dim channels) const;

  /// The geometry for images that are not empty. Of an odd amount of padding, more goes after.
  SlidingWindow over(const Shape& images, Dim height, Dim width) const;
};

}  // namespace detail
}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/sliding_window.ipp"
#endif
