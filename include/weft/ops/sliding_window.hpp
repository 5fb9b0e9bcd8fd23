#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

#include "weft/graph/builder.hpp"

// The arguments and shape rules of windows that slide over sequences, images and volumes, whose channels come last.
namespace weft {

/// `valid` keeps a window inside the image; `same` pads so that only the stride shrinks it. `causal` is for `conv1d`,
/// and pads only before the first step.
enum class Padding : std::uint8_t { valid, same, causal };

/// A `Padding`, or explicit zeros: one number for all sides as in PyTorch, one for each axis as in `{1, 2}`, or a pair
/// for each axis as in `{{top, bottom}, {left, right}}`. Pairs of zeros for the batch and the channels may stand too.
class WindowPadding {
 public:
  /// The padding before and after one axis.
  struct Sides {
    /// The same on both sides.
    template <std::integral Integer> Sides(Integer both) : before(static_cast<Dim>(both)), after(before) {}
    /// Each side's own.
    Sides(detail::AnyInteger first, detail::AnyInteger last) : before(first.value), after(last.value) {}
    bool operator==(const Sides&) const = default;

    Dim before, after;
  };

  /// Padding by a rule.
  WindowPadding(Padding rule = Padding::valid) : rule_(rule) {}
  /// The same padding on all sides.
  template <std::integral Integer> WindowPadding(Integer all) : sides_{Sides(all)} {}
  /// The padding of each axis, in braces.
  WindowPadding(std::initializer_list<Sides> sides) : sides_(sides) {}
  /// The padding of each axis, in a vector.
  WindowPadding(const std::vector<Sides>& sides) : sides_(sides) {}

  /// Whether it was given in numbers.
  bool is_explicit() const { return !rule_; }
  /// The explicit padding of each of so many axes; throws unless it is for that many, and in [0, 2^31).
  std::vector<Sides> per_axis(int axes) const;

  bool operator==(const WindowPadding&) const = default;

 private:
  /// TensorFlow's name for the rule, or "EXPLICIT" and the numbers.
  friend std::string attribute_of(const WindowPadding& padding) { return padding.to_string(); }
  std::string to_string() const;

  std::optional<Padding> rule_;
  std::vector<Sides> sides_;
};

/// A size for each axis that a window slides along, written as one number for all, as `{height, width}`, or as
/// `{1, height, width, 1}`. A volume has its depth before the height.
class SpatialSizes {
 public:
  /// The same size for all axes.
  template <std::integral Integer> SpatialSizes(Integer all) : list_{static_cast<Dim>(all)} {}
  /// The sizes in braces.
  SpatialSizes(std::initializer_list<detail::AnyInteger> sizes);
  /// The sizes in a range of integers.
  template <detail::IntegerRange Range> SpatialSizes(const Range& sizes) : list_(sizes.begin(), sizes.end()) {}

  /// The size down an image.
  Dim height() const { return list_.at(list_.size() == 4 ? 1 : 0); }
  /// The size across an image.
  Dim width() const { return list_.at(list_.size() / 2); }

  /// The size of each of so many axes; throws unless they are in [`least`, 2^31). `what` names them in the message.
  Shape per_axis(int axes, const char* what, Dim least = 1) const;

  /// Throws unless these are a height and a width.
  void validate(const char* what) const { per_axis(2, what); }

 private:
  /// In TensorFlow's form.
  friend std::vector<Dim> attribute_of(const SpatialSizes& sizes) { return sizes.with_batch_and_channels(); }
  std::vector<Dim> with_batch_and_channels() const;

  std::vector<Dim> list_;
};

/// A height and a width.
using Size2D = SpatialSizes;
/// A depth, a height and a width.
using Size3D = SpatialSizes;

namespace detail {

struct SlidingWindow;
struct WindowAxis;

/// A shape that must have so many axes, with that rank. `what` says so in the message.
Shape with_rank(const Shape& shape, int rank, const char* what);

Shape four_axes(const Shape& shape, const char* what = "the input must be [batch, height, width, channels]");

/// The shape of sequences, images or volumes, as `axes` is 1, 2 or 3, with that rank.
Shape with_spatial_axes(const Shape& shape, int axes);

/// The product of two sizes, either of which may be unknown.
Dim size_product(Dim a, Dim b);

/// How a window moves. A `window` is the shape of its taps, and so has an axis for each that it slides along.
struct Slide {
  SpatialSizes strides = 1;
  WindowPadding padding = Padding::valid;
  SpatialSizes dilations = 1;
  WEFT_ATTRIBUTES(strides, padding, dilations)

  /// The shape of the result. As in TensorFlow, an input that is at most a stride short of one window gives an empty
  /// result, which lets a stream's empty block through.
  Shape output_shape(const Shape& input, const Shape& window, Dim channels) const;

  /// `input` with the sizes that it lacks worked out from `output`, as a transposed convolution does.
  Shape input_shape(Shape input, const Shape& window, const Shape& output,
                    const std::optional<SpatialSizes>& output_padding) const;

  /// The geometry along one of the window's axes, for a result that is not empty. Of an odd amount of `same` padding,
  /// more goes after.
  WindowAxis along(int axis, const Shape& input, const Shape& window) const;

  /// The geometry along the last two axes. A volume's slices of the result count as its batch.
  SlidingWindow over(const Shape& input, const Shape& window) const;

  /// A slide along sequences as one along images that are one pixel high.
  Slide along_rows() const;
};

/// Throws if the graph knows that an image or volume is too small for one window, which is a mistake in the model.
void require_a_window(Edge input, Edge result, Location where);

}  // namespace detail
}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/sliding_window.ipp"
#endif
