#pragma once

#include <algorithm>
#include <string>
#include <utility>
#include <vector>

#include "weft/graph_def/import_indexing.hpp"
#include "weft/graph_def/row.hpp"
#include "weft/model/non_max_suppression.hpp"
#include "weft/ops/assertion.hpp"
#include "weft/ops/unique.hpp"

// The ops that rank, search and count.
namespace weft::detail::imports {

inline Value search_sorted(const Value& sorted, const Value& values, Side side, DType position) {
  require_same_dtype(sorted, values);
  return add_typed("searchsorted", SearchSorted{position, side}, numeric_dtypes, {sorted, values});
}

inline Results largest(const TfNode& n) {
  n.ignore({"sorted"});  // without it, any order will do
  Results found = n.type() == "TopK" ? top_k(n[0], n.attr<Dim>("k")) : top_k(n[0], n.wide(1));
  found[1] = cast(found[1], n.index_dtype("index_type", DType::int32));
  return found;
}

/// Unlike weft's own op, this is false for a target that is out of range.
inline Value is_in_top_k(const TfNode& n) {
  const Value scores = n[0].set_shape({None, None}), targets = cast(index_edge(n[1].set_shape({None})), DType::int64);
  const Value k = n.type() == "InTopK" ? untyped::scalar(DType::int64, n.attr<Dim>("k")) : n.wide(2);
  const Value nearest = clip(targets, 0, size_along(scores, 1) - 1), score = gather(scores, nearest, 1, 1);
  const Value better = reduce_sum(cast(scores > expand_dims(score, 1), DType::int64), 1);
  return nearest == targets && better < k && is_finite(score) && !reduce_any(is_nan(scores), 1);
}

inline Value bucketize(const TfNode& n) {
  const Value x = is_floating(n[0].dtype()) ? n[0] : cast(n[0], DType::float32);
  const auto boundaries = n.attr<std::vector<float>>("boundaries");
  if (!std::ranges::is_sorted(boundaries)) fail("the boundaries must ascend");
  return search_sorted(vector_of(x.dtype(), {boundaries.begin(), boundaries.end()}), x, Side::right, DType::int32);
}

/// DenseBincount counts each row of a matrix on its own. Empty weights stand for ones.
inline Value bincount(const TfNode& n) {
  const bool is_binary = n.attr("binary_output", false), by_row = n.type() == "DenseBincount" && n[0].rank() == 2;
  const Value values = cast(index_edge(n[0]), DType::int64), bins = n.wide(1);
  const Value weights = is_binary || n[2].shape().num_elements() == 0 ? broadcast_like(scalar_like(n[2], 1), values)
                                                                      : reshape_like(n[2], values);
  const Value rows = by_row ? size_along(values, 0) : scalar_like(bins, 1);
  const Value places = by_row ? values + positions_along(values, 0) * bins : values;
  const Value ids = provided_that(reduce_all(values >= 0).edge(), "the values to count must not be negative",
                                  where(values < bins, places, -1).edge());
  Value counts = reduce_segments(weights, ids, Combine::add, rows * bins);
  if (is_binary) counts = minimum(counts, 1);
  return by_row ? reshape(counts, {rows, bins}) : counts;
}

inline Results unique_elements(const TfNode& n) {
  const NumberDistinct numbering{n.index_dtype("out_idx", DType::int32)};
  const auto op = [&]<class T>(const T& /*zero*/) { return op_for<T>(numbering); };
  const bool has_text = n[0].dtype() == DType::string;
  OpPtr number = has_text ? op_for<std::string>(numbering) : dispatch("Unique", n[0].dtype(), element_dtypes, op);
  Results found = to_values(add_unique(std::move(number), n[0].edge(), {}));
  found.resize(n.type() == "Unique" ? 2 : 3);
  return found;
}

/// The positions of the boxes that stay. Version 3 adds a score to exceed, and version 4 gives their number too.
inline Results suppress_boxes(const TfNode& n) {
  n.ignore({"T_threshold"});
  const auto floats = [](const Value& x) { return cast(x, DType::float32); };
  const Value most = n.wide(2), boxes = n[0].set_shape({None, 4}), scores = n[1].set_shape({None});
  const Value overlap =
      n.type() == "NonMaxSuppression" ? untyped::scalar(DType::float32, n.attr("iou_threshold", 0.5F)) : n.scalar(3);
  std::vector inputs{expand_dims(floats(boxes), 0), reshape(floats(scores), {1, 1, -1}), most, floats(overlap)};
  if (n.type().ends_with("V3") || n.type().ends_with("V4")) inputs.push_back(floats(n.scalar(4)));
  const Value kept = cast(unstack(add_plain(NonMaxSuppression{}, {DType::int64}, inputs)[0], 1)[2], DType::int32);
  if (!n.type().ends_with("V4")) return kept;
  const Value count = element_count(kept);
  return {n.attr("pad_to_max_output_size", false) ? untyped::pad(kept, {0, most - count}) : kept,
          cast(count, DType::int32)};
}

inline void add_search_ops(const Rows& rows) {
  rows.add({"NonMaxSuppression", "NonMaxSuppressionV2", "NonMaxSuppressionV3", "NonMaxSuppressionV4"}, &suppress_boxes);
  rows.add({"TopK", "TopKV2"}, &largest);
  rows.add({"InTopK", "InTopKV2"}, &is_in_top_k);
  rows.add({"LowerBound", "UpperBound"}, [](const TfNode& n) {
    const Side side = n.type() == "LowerBound" ? Side::left : Side::right;
    return search_sorted(n[0], n[1], side, n.index_dtype("out_type", DType::int32));
  });
  rows.add("Bucketize", &bucketize);
  rows.add({"Bincount", "DenseBincount"}, &bincount);
  rows.add({"Unique", "UniqueWithCounts"}, &unique_elements);
}

}  // namespace weft::detail::imports
