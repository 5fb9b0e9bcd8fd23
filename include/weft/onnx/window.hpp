#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "weft/model/networks.hpp"
#include "weft/onnx/choice.hpp"
#include "weft/onnx/node.hpp"

// The attributes that convolutions and poolings share. Tensors here have their channels last.
namespace weft::detail::onnx {

/// The padding before and after each axis that a window slides along.
using WindowMargins = std::vector<WindowPadding::Sides>;

/// An attribute that lists so many counts, each of which is `least` if it is absent.
inline IntegerList listed_counts(const OnnxNode& n, const char* key, int length, Dim least) {
  IntegerList counts = n.attr<std::vector<Dim>>(key, std::vector<Dim>(static_cast<std::size_t>(length), least));
  if (std::ssize(counts) != length) fail(key, " must have ", length, " entries, but has ", counts.size());
  for (const Dim count : counts) checked_count(count, key, least);
  return counts;
}

inline Value pad_spatial(const Value& x, const WindowMargins& margins, const ValueOrNumber& background = 0) {
  std::vector<Dim> all{0, 0};
  for (const auto [before, after] : margins) all.insert(all.end(), {before, after});
  all.insert(all.end(), {0, 0});
  return std::ranges::max(all) == 0 ? x : pad(x, all, PadMode::constant, background);
}

inline SpatialSizes spatial_sizes(const Shape& sizes) { return std::vector<Dim>(sizes.begin(), sizes.end()); }

struct Window {
  /// `known` is what the weights tell of the taps, and has an axis for each that the window slides along.
  Window(const OnnxNode& n, const Shape& known)
      : taps(n.has_attr("kernel_shape") ? known.merge_with(listed_counts(n, "kernel_shape", known.rank(), 1)) : known),
        strides(listed_counts(n, "strides", axes(), 1)),
        dilations(listed_counts(n, "dilations", axes(), 1)),
        rule(choice(n, "auto_pad", {"NOTSET", "VALID", "SAME_UPPER", "SAME_LOWER"})) {
    const IntegerList listed = listed_counts(n, "pads", 2 * axes(), 0);
    if (rule != "NOTSET" && std::ranges::max(listed) > 0) fail("pads cannot be given with the auto_pad ", rule);
    for (int axis = 0; axis < axes(); ++axis) pads.emplace_back(listed.of_axis(axis), listed.of_axis(axes() + axis));
  }

  int axes() const { return taps.rank(); }
  bool is_same() const { return rule.starts_with("SAME"); }

  /// How many pixels the window spans.
  Dim extent(int axis) const {
    if (taps[axis] == None) fail<UnimplementedError>("the size of the window must be known before a run");
    return (checked_count(taps[axis], "the size of a window") - 1) * dilations[axis] + 1;
  }

  /// Shares padding between the two sides. Only SAME_UPPER puts more of an odd amount after.
  WindowPadding::Sides halves(Dim total) const {
    const Dim less = std::max<Dim>(total, 0) / 2, more = std::max<Dim>(total, 0) - less;
    return rule == "SAME_UPPER" ? WindowPadding::Sides(less, more) : WindowPadding::Sides(more, less);
  }

  /// The padding of `x` in numbers.
  WindowMargins margins(const Value& x) const {
    if (!is_same()) return pads;
    WindowMargins result;
    for (int axis = 0; axis < axes(); ++axis) {
      const Dim size = x.size(axis + 1), stride = strides[axis];
      if (size == None && stride > 1)
        fail<UnimplementedError>("the auto_pad ", rule, " with a stride needs sizes that are known before a run");
      result.push_back(halves(extent(axis) - (size > 0 ? (size - 1) % stride + 1 : 1)));
    }
    return result;
  }

  /// The padding for weft's own ops, whose `same` needs no sizes.
  WindowPadding padding(const Value& x) const {
    return rule == "SAME_UPPER" ? WindowPadding(Padding::same) : WindowPadding(margins(x));
  }

  Slide slide(const WindowPadding& around) const { return {spatial_sizes(strides), around, spatial_sizes(dilations)}; }

  Shape taps, strides, dilations;
  std::string rule;
  WindowMargins pads;
};

/// The shape of the taps in weights that are `[channels, channels, taps...]`.
inline Shape taps_of_weights(const Value& weights) { return sub_shape(weights.shape(), 2, spatial_rank(weights) + 2); }

}  // namespace weft::detail::onnx
