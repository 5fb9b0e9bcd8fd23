#pragma once

#include <cstdint>
#include <limits>
#include <vector>

#include "weft/model/value.hpp"
#include "weft/onnx/axis_lists.hpp"
#include "weft/onnx/node.hpp"

namespace weft::detail::onnx {

/// Reverses the order of numbers without overflow, and undoes itself.
inline Value in_opposite_order(const Value& x) {
  if (is_floating(x.dtype())) return -x;
  return (x.dtype() == DType::uint8 ? int{std::numeric_limits<std::uint8_t>::max()} : -1) - x;
}

inline Values import_top_k(const OnnxNode& n) {
  n.ignore("sorted");  // without it any order will do
  const Dim axis = n.attr<Dim>("axis", -1);
  const bool largest = n.attr<bool>("largest", true), is_last = is_last_axis(axis, n[0].shape());
  const Value k = n.opset() < 10 ? scalar(DType::int64, n.attr<Dim>("k")) : scalar_argument(n, 1);
  const Value lines = is_last ? n[0] : move_axis(n[0], axis, -1);
  const std::vector<Value> top = top_k(largest ? lines : in_opposite_order(lines), k);
  const auto moved_back = [&](const Value& x) { return is_last ? x : move_axis(x, -1, axis); };
  return {moved_back(largest ? top[0] : in_opposite_order(top[0])), moved_back(cast(top[1], DType::int64))};
}

/// The distinct elements of a vector, numbered in ascending order.
inline Distinct sorted_distinct(const Value& x) {
  const Distinct found = distinct(x);
  const Value keys = gather(x, found.first_positions);
  const Value order = argsort(x.dtype() == DType::boolean ? cast(keys, DType::uint8) : keys);
  return {gather(found.first_positions, order), gather(cast(argsort(order), DType::int64), found.numbers),
          gather(found.counts, order)};
}

/// An integer for each row of a matrix, such that they compare as the rows do. Each pass ranks the elements, and then
/// merges pairs of columns into numbers of two digits.
inline Value row_keys(Value rows, Distinct (*number)(const Value&)) {
  if (rows.size(1) == None)
    fail<UnimplementedError>("the size of the slices that it compares must be known before a run");
  if (rows.size(1) == 0) return zeros({size_along(rows, 0)}, DType::int64);
  while (rows.size(1) > 1) {
    const Value digits = pad(reshape_like(number(flatten(rows)).numbers, rows), {0, 0, 0, rows.size(1) % 2});
    rows = slice_along(digits, 1, 0, past_last, 2) * element_count(rows) + slice_along(digits, 1, 1, past_last, 2);
  }
  return flatten(rows);
}

inline Values import_unique(const OnnxNode& n) {
  const auto number = n.attr<bool>("sorted", true) ? &sorted_distinct : &distinct;
  const Value x = n.has_attr("axis") ? n[0] : flatten(n[0]);
  const Dim axis = n.attr<Dim>("axis", 0);
  const Distinct found = number(row_keys(flatten_at(move_axis(x, axis, 0), 1), number));
  return {gather(x, found.first_positions, axis), found.first_positions, found.numbers, found.counts};
}

inline void add_sorting_ops(OnnxTable& table) {
  table["TopK"] = &import_top_k;
  table["Unique"] = &import_unique;
}

}  // namespace weft::detail::onnx
