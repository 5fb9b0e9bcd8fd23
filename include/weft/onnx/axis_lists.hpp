#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <vector>

#include "weft/model/value.hpp"
#include "weft/onnx/node.hpp"

// ONNX's ops take axes, and an integer for each axis, as attributes in early opsets and as tensors in later ones. Only
// a run may know those.

namespace weft::detail::onnx {

using namespace untyped;

/// A list of integers that is an attribute before opset `since`, and input `i` from then on. It may be absent.
inline Value list_argument(const OnnxNode& n, const char* key, std::size_t i, Dim since) {
  if (n.opset() < since) return n.has_attr(key) ? integers(n.attr<std::vector<Dim>>(key)) : Value();
  if (!n.has(i)) return {};
  const Value list = cast(index_edge(n[i]), DType::int64);
  // ONNX's own functions give a single axis as a scalar.
  return list.shape().rank() == 0 ? expand_dims(list, 0) : list.set_shape({None});
}

/// An input with one element as an int64 scalar.
inline Value scalar_argument(const OnnxNode& n, std::size_t i) {
  return cast(n[i].shape().rank() == 0 ? n[i] : reshape(n[i], {}), DType::int64);
}

/// The number of elements of a vector that has at most two for each axis, or `None`.
inline Dim list_length(const Value& list) {
  const Dim length = list.size(0);
  if (length > Dim{2} * max_rank) fail("a list of ", length, " integers is too long for at most ", max_rank, " axes");
  return length;
}

/// The elements of such a vector, of which those that the graph knows are plain numbers.
inline std::vector<ValueOrNumber> entries_of(const Value& list) {
  if (list_length(list) == None)
    fail<UnimplementedError>("the length of '", list.edge()->name(), "' must be known before a run");
  std::vector<ValueOrNumber> entries;
  for (const KnownInteger& each : KnownIntegers().of(index_edge(list)).value_or(PartialIntegers{}))
    entries.push_back(each.value ? ValueOrNumber(*each.value) : ValueOrNumber(element(list, std::ssize(entries))));
  return entries;
}

/// Axes that a run gives, counted from the start. The run fails if one is out of range.
inline Value checked_axes(const Value& axes, Dim rank) {
  return gather(range(rank), from_start(axes, scalar(DType::int64, rank)));
}

/// For each of `rank` axes, whether it is listed.
inline Value axis_mask(const Value& axes, Dim rank) {
  return reduce_any(expand_dims(range(rank), 1) == checked_axes(axes, rank), 1);
}

/// The sizes of `x` without those of the `axes`, whose mask is given too.
inline Value sizes_without(const Value& x, const Value& axes, const Value& mask) {
  const Dim count = list_length(axes);
  if (count > x.rank()) fail(count, " axes are too many for shape ", x.shape());
  return boolean_mask(shape_of(x), !mask).set_shape({count == None ? None : x.rank() - count});
}

/// An integer for each axis of `x`: that of `list` if the axis is among `axes`, and else `fallback`. Without `axes`,
/// the list is for the first axes.
inline std::vector<ValueOrNumber> for_each_axis(const Value& x, const Value& list, const Value& axes, Dim fallback) {
  std::vector<ValueOrNumber> all(static_cast<std::size_t>(x.rank()), fallback);
  if (!list.has_value()) return all;
  const Value listed = axes.has_value() ? axes : range(size_along(list, 0));
  const std::optional<IntegerList> known = known_integers(listed);
  if (!known) {
    const Value rest = fill({x.rank()}, scalar(DType::int64, fallback));
    return entries_of(scatter_nd(rest, expand_dims(checked_axes(listed, x.rank()), 1), list));
  }
  Axes(*known).mask_for(x.shape());  // throws if one is listed twice
  const std::vector<ValueOrNumber> entries = entries_of(list.set_shape({known->size()}));
  for (std::size_t i = 0; i < entries.size(); ++i) all[static_cast<std::size_t>(x.axis((*known)[i]))] = entries[i];
  return all;
}

/// The product of the sizes of the axes from `first` up to `last`.
inline Value size_of_axes(const Value& x, int first, int last) {
  if (const Dim count = sub_shape(x.shape(), first, last).num_elements(); count != None)
    return scalar(DType::int64, count);
  Value product = size_along(x, first);
  for (int axis = first + 1; axis < last; ++axis) product = product * size_along(x, axis);
  return product;
}

/// `x` as a matrix whose rows run along the axes from `axis` on.
inline Value flatten_at(const Value& x, int axis) {
  return reshape(x, {size_of_axes(x, 0, axis), size_of_axes(x, axis, x.rank())});
}

/// The position of a string attribute's value among its `choices`, of which the first is the default.
inline std::size_t choice_of(const OnnxNode& n, const char* key, const std::vector<std::string>& choices) {
  const auto given = n.attr<std::string>(key, choices[0]);
  const auto found = std::find(choices.begin(), choices.end(), given);
  if (found == choices.end())
    fail("the attribute '", key, "' is '", given, "', which is none of ", comma_separated(choices));
  return static_cast<std::size_t>(found - choices.begin());
}

}  // namespace weft::detail::onnx
