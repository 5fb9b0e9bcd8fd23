#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "weft/graph_def/row.hpp"
#include "weft/model/value_strings.hpp"
#include "weft/ops/assertion.hpp"
#include "weft/ops/combine_rows.hpp"

// Gathers, scatters and segment reductions.
namespace weft::detail::imports {

inline void require_checked_indices(const TfNode& n) {
  const auto policy = n.attr<std::string>("bad_indices_policy", "");
  if (!policy.empty() && policy != "DEFAULT" && policy != "ERROR")
    fail<UnimplementedError>("an index that is out of range is an error in weft, but the policy is ", policy);
}

/// Without a `count` of segments, the ids must ascend.
inline Value reduce_segments(const Value& data, const Value& ids, Combine how, const Value& count = {},
                             bool averages = false) {
  const auto op = [&]<class T>(T /*zero*/) { return op_for<T>(SegmentReduce{how, averages, !count.has_value()}); };
  const IntegerArgument segments = count.has_value() ? IntegerArgument(count.edge()) : IntegerArgument(0);
  return add_segment_reduce(dispatch("segment reduction", data.dtype(), numeric_dtypes, op), data.edge(),
                            index_edge(ids), count.has_value() ? &segments : nullptr, {});
}

inline Value reduce_sparse_segments(const TfNode& n) {
  n.ignore({"sparse_gradient"});  // only the form in which TensorFlow holds the gradient
  const Value picked = gather(n[0], n[1]);
  const Value reduced = reduce_segments(picked, n[2], Combine::add, {}, n.type() == "SparseSegmentMean");
  if (n.type() != "SparseSegmentSqrtN") return reduced;
  return reduced * rsqrt(maximum(reduce_segments(ones_like(picked), n[2], Combine::add), 1));
}

inline void add_segment_ops(const Rows& rows) {
  using Node = const TfNode&;
  for (const auto& [suffix, how] : {std::pair<std::string, Combine>{"Sum", Combine::add},
                                    {"Prod", Combine::mul},
                                    {"Min", Combine::min},
                                    {"Max", Combine::max}}) {
    rows.add("Segment" + suffix, [how = how](Node n) { return reduce_segments(n[0], n[1], how); });
    rows.add("UnsortedSegment" + suffix, [how = how](Node n) { return reduce_segments(n[0], n[1], how, n.wide(2)); });
  }
  rows.add("SegmentMean", [](Node n) { return reduce_segments(n[0], n[1], Combine::add, {}, true); });
  rows.add({"SparseSegmentSum", "SparseSegmentMean", "SparseSegmentSqrtN"}, &reduce_sparse_segments);
}

inline Results partition(const TfNode& n) {
  constexpr Dim most_parts = 4096;  // each takes several nodes
  const Dim count = n.output_count("num_partitions", most_parts);
  const Value ids = provided_that(reduce_all(n[1] >= 0 && n[1] < count).edge(), "a partition is out of range",
                                  expand_dims(n[1], 0).edge());
  const Value data = expand_dims(n[0], 0);
  Results parts;
  for (Dim i = 0; i < count; ++i) parts.push_back(boolean_mask(data, ids == i));
  return parts;
}

/// The inputs are tensors of indices, and then as many of slices. Of two slices with one index, the later stays.
inline Value stitch(const TfNode& n) {
  const std::size_t pairs = n.input_count() / 2;
  if (pairs == 0 || n.input_count() % 2 != 0) fail("it takes pairs of inputs, but has ", n.input_count());
  std::vector<Value> indices, slices;
  Dim known_length = 0;
  for (std::size_t i = 0; i < pairs; ++i) {
    std::vector<Value> sizes = sizes_of(n[pairs + i]);
    if (std::ssize(sizes) < n[i].rank())
      fail("data of shape ", n[pairs + i].shape(), " do not fit indices of shape ", n[i].shape());
    sizes.erase(sizes.begin(), sizes.begin() + n[i].rank());
    indices.push_back(reshape(n.input(i, DType::int32), {-1, 1}));
    sizes.insert(sizes.begin(), size_along(indices.back(), 0));
    slices.push_back(reshape(n[pairs + i], sizes));
    if (!n.is_known(i)) known_length = None;
    if (known_length == None) continue;
    for (const Dim index : n.integers(i)) known_length = std::max(known_length, index + 1);
  }
  const Value places = cast(untyped::concat(indices, 0), DType::int64), rows = untyped::concat(slices, 0);
  std::vector<Value> sizes = sizes_of(rows);
  sizes[0] = known_length == None ? maximum(reduce_max(places), -1) + 1 : scalar_like(places, known_length);
  return rearranged({rows},
                    [&](const std::vector<Value>& x) { return scatter_nd(zeros(sizes, x[0].dtype()), places, x[0]); });
}

inline Value scatter_into(const Value& x, const Value& indices, const Value& updates, Combine how = Combine::update) {
  if (how != Combine::update) return scatter_nd(x, indices, updates, how);
  return rearranged({x, updates},
                    [&](const std::vector<Value>& both) { return scatter_nd(both[0], indices, both[1]); });
}

inline Value sparse_to_dense(const TfNode& n) {
  n.ignore({"validate_indices"});  // only asks to refuse indices that are not sorted
  const Value indices = n[0].rank() == 2 ? n[0] : reshape(n[0], {-1, 1});
  const Value background = broadcast_like(n.scalar(3), n.shaped_like(1));
  return scatter_into(background, indices, broadcast_to(n[2], {size_along(indices, 0)}));
}

inline void add_indexing_ops(const Rows& rows) {
  using Node = const TfNode&;
  add_segment_ops(rows);
  rows.add("Gather", [](Node n) {
    n.ignore({"validate_indices"});  // TensorFlow checks the indices either way
    return gather(n[0], n[1]);
  });
  rows.add("GatherV2", [](Node n) { return gather(n[0], n[1], n.integer(2), n.attr<Dim>("batch_dims", 0)); });
  rows.add("GatherNd", [](Node n) {
    require_checked_indices(n);
    return gather_nd(n[0], n[1]);
  });
  rows.add("ScatterNd", [](Node n) {
    require_checked_indices(n);
    // A sum of bools is true if any of them is.
    const Value updates = n[1].dtype() == DType::boolean ? cast(n[1], DType::int64) : n[1];
    return cast(scatter_nd(zeros(n.list(2), updates.dtype()), n[0], updates, Combine::add), n[1].dtype());
  });
  for (const Combine how : {Combine::update, Combine::add, Combine::sub, Combine::min, Combine::max}) {
    rows.add("TensorScatter" + suffix_of(how), [how](Node n) {
      require_checked_indices(n);
      return scatter_into(n[0], n[1], n[2], how);
    });
  }
  rows.add("SparseToDense", &sparse_to_dense);
  rows.add("DynamicPartition", &partition);
  rows.add({"DynamicStitch", "ParallelDynamicStitch"}, &stitch);
  rows.add("Where", [](Node n) { return true_positions(n[0]); });
  rows.add("OneHot", [](Node n) {
    if (n[0].dtype() != DType::uint8) index_edge(n[0]);
    return one_hot(n[0], n.wide(1), n[2], n[3], n.attr<Dim>("axis", -1));
  });
}

}  // namespace weft::detail::imports
