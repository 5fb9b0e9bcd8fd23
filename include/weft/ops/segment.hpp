#pragma once

#include <initializer_list>
#include <utility>

#include "weft/ops/scatter.hpp"

// Reductions over the slices that have equal ids.
namespace weft {
namespace detail {

/// A carrier with a row for each id up to the last of its input, which it checks to be ascending.
struct SortedSegments {};

/// Its first input as int64, once each id is known to be below the second's number of rows.
struct CheckSegments {};

/// Reduces the slices of its first input by the checked ids in its second. The third has a row for each segment.
struct SegmentReduce {
  Combine how;
  bool averages;
  /// An empty segment's minimum or maximum is then 0.
  bool is_sorted;
  WEFT_ATTRIBUTES(how, averages, is_sorted)
};

/// The rows of its first input at the checked ids in its second, and zeros for a negative id. The third input is that
/// of `SegmentReduce`; this op and a sum are each other's gradient.
struct SpreadSegments {};

/// Within each segment, gives a state and then sets it to `a * state + b`. Its gradient is the same op in the other
/// direction, so products have derivatives of every order that divide by nothing. It takes the inputs of
/// `SegmentReduce`, with `a` as the data, and then `b` unless that is 0.
struct SegmentRecurrence {
  bool reverse;
  double initial;
  WEFT_ATTRIBUTES(reverse, initial)
};

/// `count` is null for sorted ids.
Edge add_segment_reduce(OpPtr reduce, Edge data, Edge ids, const IntegerArgument* count, Name name);

template <class T, class Ids>
Tensor<T> reduce_segments(Edge data, const Ids& ids, const IntegerArgument* count, SegmentReduce reduce, Name name) {
  OpPtr op = op_for<T>(reduce);
  const OpScope scope(data, name.value_or(op->type));
  const Edge given = to_edge<ElementOf<Ids>>(*data->node->graph, ids, "segment_ids");
  return Handles::wrap<Tensor<T>>(add_segment_reduce(std::move(op), data, given, count, scope.result()));
}

}  // namespace detail

/// The sum of the rows of `data` for each of the ascending `segment_ids`, and 0 for an id that is skipped.
template <Numeric T, Dim... Dims, detail::IndexOperand Ids = std::initializer_list<int>>
Tensor<T> segment_sum(Tensor<T, Dims...> data, const Ids& segment_ids, Name name = {}) {
  return detail::reduce_segments<T>(detail::edge_of(data), segment_ids, nullptr, {detail::Combine::add, false, true},
                                    name);
}

/// The mean of the rows of `data` for each of the ascending `segment_ids`, and 0 for an id that is skipped.
template <Numeric T, Dim... Dims, detail::IndexOperand Ids = std::initializer_list<int>>
Tensor<T> segment_mean(Tensor<T, Dims...> data, const Ids& segment_ids, Name name = {}) {
  return detail::reduce_segments<T>(detail::edge_of(data), segment_ids, nullptr, {detail::Combine::add, true, true},
                                    name);
}

/// The product of the rows of `data` for each of the ascending `segment_ids`, and 1 for an id that is skipped.
template <Numeric T, Dim... Dims, detail::IndexOperand Ids = std::initializer_list<int>>
Tensor<T> segment_prod(Tensor<T, Dims...> data, const Ids& segment_ids, Name name = {}) {
  return detail::reduce_segments<T>(detail::edge_of(data), segment_ids, nullptr, {detail::Combine::mul, false, true},
                                    name);
}

/// The minimum of the rows of `data` for each of the ascending `segment_ids`, and 0 for an id that is skipped.
template <Numeric T, Dim... Dims, detail::IndexOperand Ids = std::initializer_list<int>>
Tensor<T> segment_min(Tensor<T, Dims...> data, const Ids& segment_ids, Name name = {}) {
  return detail::reduce_segments<T>(detail::edge_of(data), segment_ids, nullptr, {detail::Combine::min, false, true},
                                    name);
}

/// The maximum of the rows of `data` for each of the ascending `segment_ids`, and 0 for an id that is skipped.
template <Numeric T, Dim... Dims, detail::IndexOperand Ids = std::initializer_list<int>>
Tensor<T> segment_max(Tensor<T, Dims...> data, const Ids& segment_ids, Name name = {}) {
  return detail::reduce_segments<T>(detail::edge_of(data), segment_ids, nullptr, {detail::Combine::max, false, true},
                                    name);
}

/// The sum of the slices of `data` for each id below `num_segments`, or 0 if there are none. A negative id drops its
/// slice.
template <Numeric T, Dim... Dims, detail::IndexOperand Ids = std::initializer_list<int>>
Tensor<T> unsorted_segment_sum(Tensor<T, Dims...> data, const Ids& segment_ids,
                               const detail::IntegerArgument& num_segments, Name name = {}) {
  return detail::reduce_segments<T>(detail::edge_of(data), segment_ids, &num_segments,
                                    {detail::Combine::add, false, false}, name);
}

/// The mean of the slices of `data` for each id below `num_segments`, or 0 if there are none. A negative id drops its
/// slice.
template <Numeric T, Dim... Dims, detail::IndexOperand Ids = std::initializer_list<int>>
Tensor<T> unsorted_segment_mean(Tensor<T, Dims...> data, const Ids& segment_ids,
                                const detail::IntegerArgument& num_segments, Name name = {}) {
  return detail::reduce_segments<T>(detail::edge_of(data), segment_ids, &num_segments,
                                    {detail::Combine::add, true, false}, name);
}

/// The product of the slices of `data` for each id below `num_segments`, or 1 if there are none. A negative id drops
/// its slice.
template <Numeric T, Dim... Dims, detail::IndexOperand Ids = std::initializer_list<int>>
Tensor<T> unsorted_segment_prod(Tensor<T, Dims...> data, const Ids& segment_ids,
                                const detail::IntegerArgument& num_segments, Name name = {}) {
  return detail::reduce_segments<T>(detail::edge_of(data), segment_ids, &num_segments,
                                    {detail::Combine::mul, false, false}, name);
}

/// The minimum of the slices of `data` for each id below `num_segments`, or the dtype's largest finite value if there
/// are none. A negative id drops its slice.
template <Numeric T, Dim... Dims, detail::IndexOperand Ids = std::initializer_list<int>>
Tensor<T> unsorted_segment_min(Tensor<T, Dims...> data, const Ids& segment_ids,
                               const detail::IntegerArgument& num_segments, Name name = {}) {
  return detail::reduce_segments<T>(detail::edge_of(data), segment_ids, &num_segments,
                                    {detail::Combine::min, false, false}, name);
}

/// The maximum of the slices of `data` for each id below `num_segments`, or the dtype's lowest finite value if there
/// are none. A negative id drops its slice.
template <Numeric T, Dim... Dims, detail::IndexOperand Ids = std::initializer_list<int>>
Tensor<T> unsorted_segment_max(Tensor<T, Dims...> data, const Ids& segment_ids,
                               const detail::IntegerArgument& num_segments, Name name = {}) {
  return detail::reduce_segments<T>(detail::edge_of(data), segment_ids, &num_segments,
                                    {detail::Combine::max, false, false}, name);
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/segment.ipp"
#endif
