#pragma once

#include <cstddef>
#include <memory>

#include "weft/graph/elementwise.hpp"
#include "weft/ops/argmax.hpp"
#include "weft/ops/band_part.hpp"
#include "weft/ops/batching.hpp"
#include "weft/ops/cast.hpp"
#include "weft/ops/concat.hpp"
#include "weft/ops/cross_entropy.hpp"
#include "weft/ops/cumsum.hpp"
#include "weft/ops/gather.hpp"
#include "weft/ops/matmul.hpp"
#include "weft/ops/normalization.hpp"
#include "weft/ops/one_hot.hpp"
#include "weft/ops/reduce.hpp"
#include "weft/ops/softmax.hpp"
#include "weft/ops/sources.hpp"
#include "weft/ops/strided_view.hpp"
#include "weft/ops/window_ops.hpp"

// How each op works on many examples at once. The rules stand together, and not with their ops, so that a program
// which maps nothing does not compile them. A rule gives no outputs if it does not apply.
namespace weft::detail {

/// An axis of one example, as one of the batch.
constexpr Dim batched_axis(Dim axis) { return axis < 0 ? axis : axis + 1; }

/// The same view of each example.
struct ViewOfExamples {
  static constexpr auto type = "ViewOfExamples";

  StridedView operator()(const Shape& shape) const {
    if (!shape.has_rank()) return StridedView(shape);
    const StridedView inner = read->view_of(without_axis(shape, 0));
    StridedView view(shape);
    view.take_all(0);
    view.shape = join_shapes(view.shape, inner.shape);
    view.layout.offset = inner.layout.offset;
    for (int axis = 0; axis < inner.shape.rank(); ++axis) view.layout.stride(axis + 1) = inner.layout.stride(axis);
    return view;
  }

  std::shared_ptr<const ReadView> read;
  WEFT_ATTRIBUTES(read)
};

inline std::shared_ptr<const ReadView> view_of_examples(const std::shared_ptr<const ReadView>& read) {
  return std::static_pointer_cast<const ReadView>(
      make_op<ReadViewBy<ViewOfExamples>>(ViewOfExamples{read}, read->dtypes[0]));
}

/// For an op that has an axis among its attributes.
template <class Attributes> Edges batch_along_axis(const Batching& b, Attributes attributes) {
  attributes.axis = batched_axis(attributes.axis);
  return b.apply(b.all_batched(), b.node.op->with(attributes));
}

template <class Attributes> Edges batch_seam(const Batching& b, Attributes attributes) {
  attributes.seam.axis = batched_axis(attributes.seam.axis);
  return b.apply(b.all_batched(), b.node.op->with(attributes));
}

inline Edges batch_reduction(const Batching& b, Reduce reduce) {
  const int rank = b.node.inputs[0]->shape.rank();
  if (reduce.axes.is_all() && rank < 0) return {};
  List<Dim> axes;
  for (const Dim axis : reduce.axes.list()) axes.push_back(batched_axis(axis));
  for (Dim axis = 0; reduce.axes.is_all() && axis < rank; ++axis) axes.push_back(batched_axis(axis));
  reduce.axes = axes;
  return b.apply({b.input(0)}, b.node.op->with(reduce));
}

inline Edges batch_sum_like(const Batching& b) {
  const Edge like = b.batch_like(b.example(1));
  return {reshape_like(sum_like(b.input(0), Batching::aligned(like, b.example(0))), like)};
}

/// For an op whose first axis counts independent items, such as images. `has_items` tells which inputs have it.
inline Edges batch_as_items(const Batching& b, const List<bool>& has_items) {
  Edges inputs;
  for (std::size_t i = 0; i < b.node.inputs.size(); ++i) {
    if (!has_items[i] && b.is_batched(i)) return {};
    inputs.push_back(has_items[i] ? add_reshape("Reshape", {b.batched(i)}, JoinedExamples{}) : b.input(i));
  }
  return {reshape_like(b.apply(inputs)[0], b.batch_like(b.example_output()))};
}

template <class Attributes> Edges batch_lookup(const Batching& b, Attributes attributes) {
  Lookup& lookup = attributes.lookup;
  if (lookup.batch_dims >= 0) ++lookup.batch_dims;
  if (lookup.axis) lookup.axis = batched_axis(*lookup.axis);
  return b.apply(b.all_batched(), b.node.op->with(attributes));
}

inline Edges batch_one_hot(const Batching& b, OneHot one_hot) {
  if (b.node.inputs.size() != 3 || b.is_batched(1) || b.is_batched(2)) return {};
  one_hot.axis = batched_axis(one_hot.axis);
  return b.apply({b.input(0), b.input(1), b.input(2)}, b.node.op->with(one_hot));
}

/// A table that all examples share is not repeated for them.
inline Edges batch_gather(const Batching& b, const Gather& gather) {
  if (b.is_batched(0)) return batch_lookup(b, gather);
  const bool takes_rows = gather.lookup.batch_dims == 0 && gather.lookup.axis.value_or(0) == 0;
  return takes_rows ? b.apply({b.input(0), b.input(1)}) : Edges{};
}

inline Edges apply_batching_rule(const Batching& b) {
  const Op& op = *b.node.op;
  if (dynamic_cast<const Broadcasting*>(&op) != nullptr || op.is<MatMul>()) return b.apply(b.all_aligned());
  if (op.is<Cast>() || op.is<Identity>() || op.is<SoftmaxOfRows>() || op.is<CrossEntropy>() || op.is<BandPart>())
    return b.apply(b.all_batched());
  if (op.is<BiasAdd>()) return b.is_batched(1) ? Edges{} : b.apply({b.input(0), b.input(1)});
  if (op.is<BroadcastLike>() || op.is<BroadcastTo>())
    return {broadcast_like(Batching::aligned(b.input(0), b.example_output()), b.batch_like(b.example_output()))};
  if (op.is<SumLike>()) return batch_sum_like(b);
  if (const auto* reduce = op.as<Reduce>()) return batch_reduction(b, *reduce);

  if (dynamic_cast<const Reshape*>(&op) != nullptr) return {reshape_like(b.input(0), b.batch_like(b.example_output()))};
  if (const auto read = std::dynamic_pointer_cast<const ReadView>(b.node.op))
    return b.apply({b.input(0)}, view_of_examples(read));
  if (const auto* write = op.as<WriteView>())
    return b.apply(b.all_batched(), op.with(WriteView{view_of_examples(write->read)}));
  if (const auto* join = op.as<Join>()) return batch_seam(b, *join);
  if (const auto* split = op.as<Split>()) return batch_seam(b, *split);
  if (const auto* cumsum = op.as<Cumsum>()) return batch_along_axis(b, *cumsum);
  if (const auto* extreme = op.as<ArgExtreme>()) return batch_along_axis(b, *extreme);

  if (const auto* one_hot = op.as<OneHot>()) return batch_one_hot(b, *one_hot);
  if (const auto* gather = op.as<Gather>()) return batch_gather(b, *gather);
  if (const auto* check = op.as<CheckIndices>()) return batch_lookup(b, *check);
  if (const auto* scatter = op.as<ScatterSum>()) return batch_lookup(b, *scatter);

  if (op.is<Pool>()) return batch_as_items(b, {true, true});
  const auto* convolution = op.as<Convolution>();
  if (convolution != nullptr && convolution->role != filter_role && convolution->shape[0] == None)
    return batch_as_items(b, {true, false, true});
  return {};
}

}  // namespace weft::detail
