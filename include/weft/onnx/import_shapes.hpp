#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <vector>

#include "weft/model/value.hpp"
#include "weft/onnx/axis_lists.hpp"
#include "weft/onnx/node.hpp"

namespace weft::detail::onnx {

inline Values import_shape(const OnnxNode& n) {
  const Dim start = n.attr<Dim>("start", 0), end = n.attr<Dim>("end", past_last);
  return start == 0 && end == past_last ? shape_of(n[0]) : slice_along(shape_of(n[0]), 0, start, end);
}

/// Unless `allowzero` is set, a 0 stands for the input's size at the same position. A size that was read from a tensor
/// is taken as it is, so that an empty batch stays empty and the graph still knows where the size came from.
inline Values import_reshape(const OnnxNode& n) {
  const Value x = n[0], sizes = list_argument(n, "shape", 1, 5);
  const std::optional<PartialIntegers> known = KnownIntegers().of(sizes.edge());
  const auto is_literal = [](const KnownInteger& size) { return is_traced(size) && size.value != 0; };
  if (n.attr<bool>("allowzero", false) || (known && std::all_of(known->begin(), known->end(), is_literal)))
    return reshape(x, sizes);
  if (!known || !x.has_rank()) {
    const Value own = slice_along(pad(shape_of(x), {0, max_rank}), 0, 0, size_along(sizes, 0));
    return reshape(x, where(sizes == 0, own, sizes).set_shape(sizes.shape()));
  }
  std::vector<ValueOrNumber> entries = entries_of(sizes);
  for (std::size_t i = 0; i < entries.size(); ++i) {
    const auto axis = static_cast<Dim>(i);
    if ((*known)[i].value == 0) {
      entries[i] = size_along(x, axis);
    } else if (!is_traced((*known)[i]) && axis < x.rank()) {
      entries[i] = where(entries[i] == 0, size_along(x, axis), entries[i]);
    }
  }
  return reshape(x, entries);
}

inline Values import_squeeze(const OnnxNode& n) {
  const Value x = n[0], axes = list_argument(n, "axes", 1, 13);
  if (!axes.has_value()) return squeeze(x);
  if (const std::optional<IntegerList> known = known_integers(axes)) return squeeze(x, *known);
  return reshape(x, sizes_without(x, axes, axis_mask(axes, x.rank())));
}

inline Value with_new_axes(Value x, unsigned mask) {
  for (int axis = 0; axis < max_rank; ++axis) x = has_axis(mask, axis) ? expand_dims(x, axis) : x;
  return x;
}

/// The axes are positions in the result.
inline Values import_unsqueeze(const OnnxNode& n) {
  const Value x = n[0], axes = list_argument(n, "axes", 1, 13);
  const std::optional<IntegerList> known = known_integers(axes);
  if (known && known->size() == 1) return expand_dims(x, known->front());
  if (known && !x.has_rank() && std::ranges::all_of(*known, [](Dim axis) { return axis >= 0; }))
    return with_new_axes(x, Axes(*known).mask_for(Shape::unknown(max_rank)));
  const Shape result = Shape::unknown(x.rank() + static_cast<int>(entries_of(axes).size()));
  if (known) return with_new_axes(x, Axes(*known).mask_for(result));
  const Value is_old = cast(!axis_mask(axes, result.rank()), DType::int64);
  return reshape(x, gather(concat({integers({1}), shape_of(x)}, 0), cumsum(is_old, 0) * is_old));
}

/// Unlike in `broadcast_to`, the listed shape broadcasts too.
inline Values import_expand(const OnnxNode& n) {
  const Value x = n[0], listed = list_argument(n, "shape", 1, 0);
  if (!x.has_rank() || list_length(listed) == None) return where(ones(listed, DType::boolean), x, x);
  std::vector<ValueOrNumber> sizes = entries_of(listed);
  while (std::ssize(sizes) < x.rank()) sizes.insert(sizes.begin(), 1);
  Shape known = Shape::unknown(static_cast<int>(sizes.size()));
  for (int axis = -x.rank(); axis < 0; ++axis) {
    if (x.size(axis) == 1) continue;
    ValueOrNumber& size = sizes.end()[axis];
    const Value given = scalar(DType::int64, size);
    size = where(given == 1, size_along(x, axis), given);
    if (x.size(axis) != None) known = known.with(axis, x.size(axis));
  }
  return known_shape(sizes) == x.shape() ? x : broadcast_to(x, sizes).set_shape(known);
}

inline void add_shape_ops(OnnxTable& table) {
  table["Identity"] = [](const OnnxNode& n) -> Values { return n[0]; };
  table["Shape"] = &import_shape;
  table["Size"] = [](const OnnxNode& n) -> Values { return element_count(n[0]); };
  table["Reshape"] = &import_reshape;
  table["Flatten"] = [](const OnnxNode& n) -> Values {
    const Dim axis = n.attr<Dim>("axis", 1);
    return flatten_at(n[0], axis == n[0].rank() ? n[0].rank() : n[0].axis(axis));
  };
  table["Squeeze"] = &import_squeeze;
  table["Unsqueeze"] = &import_unsqueeze;
  table["Expand"] = &import_expand;
}

}  // namespace weft::detail::onnx
