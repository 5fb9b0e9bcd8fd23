#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <vector>

#include "weft/model/value.hpp"
#include "weft/onnx/axis_lists.hpp"
#include "weft/onnx/node.hpp"

// The ops that rearrange, join, cut and pad tensors.

namespace weft::detail::onnx {

inline Values import_split(const OnnxNode& n) {
  const Value x = n[0], sizes = list_argument(n, "split", 1, 13);
  const Dim axis = n.attr<Dim>("axis", 0), parts = static_cast<Dim>(n.output_count());
  if (n.attr<Dim>("num_outputs", parts) != parts)
    fail("the attribute 'num_outputs' differs from the ", parts, " outputs");
  if (sizes.has_value()) return split_sized(x, sizes.set_shape({parts}), axis);
  const Dim length = x.size(axis);
  if (n.opset() < 18 || parts == 0 || (length != None && length % parts == 0)) return split(x, parts, axis);
  // From opset 18 on, the last part may be shorter.
  const Value size = size_along(x, axis), most = floordiv(size + (parts - 1), parts);
  Values slices;
  for (Dim i = 0; i < parts; ++i) slices.push_back(slice_along(x, axis, most * i, most * (i + 1)));
  return slices;
}

enum class Border : std::uint8_t { constant, reflect, edge, wrap };

/// The numbers of elements to add before and after each axis. A negative one removes elements.
struct Paddings {
  std::vector<ValueOrNumber> before, after;
};

inline Value at_least_zero(const ValueOrNumber& count) { return maximum(scalar(DType::int64, count), 0); }

inline bool is_known_within(const ValueOrNumber& count, Dim low, Dim high) {
  const std::optional<Dim> known = count.argument().known().value;
  return known && *known >= low && *known <= high;
}

/// Applies the negative paddings.
inline Value cropped(Value x, const Paddings& paddings) {
  for (std::size_t i = 0; i < paddings.before.size(); ++i) {
    if (is_known_within(paddings.before[i], 0, past_last) && is_known_within(paddings.after[i], 0, past_last)) continue;
    const auto axis = static_cast<Dim>(i);
    const auto removed = [](const ValueOrNumber& count) { return at_least_zero(-scalar(DType::int64, count)); };
    x = slice_along(x, axis, removed(paddings.before[i]),
                    at_least_zero(size_along(x, axis) - removed(paddings.after[i])));
  }
  return x;
}

/// The positive paddings, as `pad` takes them.
inline Integers margins_of(const Paddings& paddings) {
  std::vector<ValueOrNumber> margins;
  for (std::size_t i = 0; i < paddings.before.size(); ++i) {
    for (const ValueOrNumber& count : {paddings.before[i], paddings.after[i]})
      margins.push_back(is_known_within(count, 0, past_last) ? count : at_least_zero(count));
  }
  return margins;
}

/// Pads an axis with elements of its own, by any amount.
inline Value extended(const Value& x, Dim axis, const Value& before, const Value& after, Border border) {
  const Value size = size_along(x, axis), at = range(before + size + after) - before;
  if (border == Border::edge) return gather(x, clip(at, 0, size - 1), axis);
  if (border == Border::wrap) return gather(x, floormod(at, size), axis);
  const Value period = maximum(2 * (size - 1), 1), phase = floormod(at, period);
  return gather(x, minimum(phase, period - phase), axis);
}

inline Value padded_from_within(Value x, const Paddings& paddings, Border border) {
  x = cropped(x, paddings);
  // weft's own op is faster, but mirrors an axis only once.
  bool mirrors_once = border == Border::reflect;
  for (std::size_t i = 0; i < paddings.before.size(); ++i) {
    const Dim size = x.size(static_cast<Dim>(i)), most = size == None ? past_last : size - 1;
    mirrors_once = mirrors_once && is_known_within(paddings.before[i], before_first, most) &&
                   is_known_within(paddings.after[i], before_first, most);
  }
  if (mirrors_once) return pad(x, margins_of(paddings), PadMode::reflect);
  for (std::size_t i = 0; i < paddings.before.size(); ++i) {
    if (is_known_within(paddings.before[i], before_first, 0) && is_known_within(paddings.after[i], before_first, 0))
      continue;
    x = extended(x, static_cast<Dim>(i), at_least_zero(paddings.before[i]), at_least_zero(paddings.after[i]), border);
  }
  return x;
}

inline Values import_pad(const OnnxNode& n) {
  const Value x = n[0], pads = list_argument(n, "pads", 1, 11), axes = list_argument(n, "axes", 3, 18);
  const Dim count = axes.has_value()            ? std::ssize(entries_of(axes))
                    : list_length(pads) == None ? x.rank()
                                                : pads.size(0) / 2;
  if (!axes.has_value()) x.set_shape(Shape::unknown(static_cast<int>(count)));
  const std::vector<Value> halves = split(pads.set_shape({2 * count}), 2, 0);
  const Paddings paddings{for_each_axis(x, halves[0], axes, 0), for_each_axis(x, halves[1], axes, 0)};
  const auto border = static_cast<Border>(choice_of(n, "mode", {"constant", "reflect", "edge", "wrap"}));
  const Value background = n.has(2) ? reshape(n[2], {}) : scalar_like(x, n.attr<float>("value", 0));
  if (border != Border::constant) return padded_from_within(x, paddings, border);
  return cropped(pad(x, margins_of(paddings), PadMode::constant, background), paddings);
}

inline Values import_center_crop_pad(const OnnxNode& n) {
  const Value x = n[0];
  const Value axes = n.has_attr("axes") ? integers(n.attr<std::vector<Dim>>("axes")) : range(x.rank());
  const Value wanted = cast(index_edge(n[1]), DType::int64).set_shape(axes.shape());
  const Value growth = wanted - gather(shape_of(x), from_start(axes, rank_of(x))), before = growth / 2;
  const Paddings paddings{for_each_axis(x, before, axes, 0), for_each_axis(x, growth - before, axes, 0)};
  return pad(cropped(x, paddings), margins_of(paddings));
}

inline Values import_trilu(const OnnxNode& n) {
  const Value x = n[0], k = n.has(1) ? scalar_argument(n, 1) : scalar(DType::int64, 0);
  const Value diagonal = positions_along(x, -1) - positions_along(x, -2);
  return where(n.attr<bool>("upper", true) ? diagonal >= k : diagonal <= k, x, 0);
}

/// An NCHW image, and how `DepthToSpace` and `SpaceToDepth` cut it into blocks.
struct ImageBlocks {
  explicit ImageBlocks(const OnnxNode& n)
      : side(n.attr<Dim>("blocksize")),
        depth_varies_fastest(choice_of(n, "mode", {"DCR", "CRD"}) == 0),
        sizes(sizes_of(n[0].set_shape(Shape::unknown(4)))) {
    if (side < 1) fail("the attribute 'blocksize' must be positive, but is ", side);
    area = Shape{side, side}.num_elements();
  }
  Dim side, area = 0;
  bool depth_varies_fastest;
  std::vector<Value> sizes;
};

inline Values import_depth_to_space(const OnnxNode& n) {
  const ImageBlocks blocks(n);
  const Dim side = blocks.side;
  const Value batch = blocks.sizes[0], depth = blocks.sizes[1] / blocks.area, height = blocks.sizes[2],
              width = blocks.sizes[3];
  const Value moved = blocks.depth_varies_fastest
                          ? transpose(reshape(n[0], {batch, side, side, depth, height, width}), {0, 3, 4, 1, 5, 2})
                          : transpose(reshape(n[0], {batch, depth, side, side, height, width}), {0, 1, 4, 2, 5, 3});
  return reshape(moved, {batch, depth, height * side, width * side});
}

inline Values import_space_to_depth(const OnnxNode& n) {
  const ImageBlocks blocks(n);
  const Dim side = blocks.side;
  const Value batch = blocks.sizes[0], depth = blocks.sizes[1], height = blocks.sizes[2] / side,
              width = blocks.sizes[3] / side;
  const Value moved =
      transpose(reshape(n[0], {batch, depth, height, side, width, side}),
                blocks.depth_varies_fastest ? IntegerList{0, 3, 5, 1, 2, 4} : IntegerList{0, 1, 3, 5, 2, 4});
  return reshape(moved, {batch, depth * blocks.area, height, width});
}

inline void add_array_ops(OnnxTable& table) {
  table["Transpose"] = [](const OnnxNode& n) -> Values {
    return n.has_attr("perm") ? transpose(n[0], n.attr<std::vector<Dim>>("perm")) : transpose(n[0]);
  };
  table["Concat"] = [](const OnnxNode& n) -> Values {
    const Dim axis = n.attr<Dim>("axis");
    return n.inputs().size() == 1 ? n[0] : untyped::concat(n.inputs(), axis);
  };
  table["Split"] = &import_split;
  table["Tile"] = [](const OnnxNode& n) -> Values { return tile(n[0], n[1]); };
  table["Pad"] = &import_pad;
  table["CenterCropPad"] = &import_center_crop_pad;
  table["Trilu"] = &import_trilu;
  table["ReverseSequence"] = [](const OnnxNode& n) -> Values {
    return reverse_sequence(n[0], n[1], n.attr<Dim>("time_axis", 0), n.attr<Dim>("batch_axis", 1));
  };
  table["DepthToSpace"] = &import_depth_to_space;
  table["SpaceToDepth"] = &import_space_to_depth;
}

}  // namespace weft::detail::onnx
