#pragma once

#include "weft/backend/cpu/reduction/reducer.hpp"
#include "weft/backend/kernel.hpp"
#include "weft/formula/scalar_loop.hpp"
#include "weft/graph/broadcasting.hpp"
#include "weft/graph/op_with.hpp"

namespace weft::detail {

WEFT_INLINE void require_broadcasts_to(const Shape& small, const Shape& full) {
  if (!broadcast(small, full).is_compatible_with(full)) fail("shape ", small, " does not broadcast to ", full);
}

template <> class OpFor<BroadcastLike> final : public OpWith<BroadcastLike> {
 public:
  explicit OpFor(const BroadcastLike& given)
      : OpWith(given, "BroadcastLike", {given.dtype}, {.uses = {Use::value, Use::shape}, .elementwise = true}) {}

  Shapes infer(const Shapes& inputs) const override {
    require_broadcasts_to(inputs[0], inputs[1]);
    return {inputs[1]};
  }
  Kernel lower(const Binding& binding) const override {
    if (count_of(binding.inputs[0]) == count_of(binding.inputs[1])) return Alias{};
    return Map::copy(dtypes[0]);
  }
  void gradient(Backward& backward) const override {
    backward.give(0, sum_like(backward.upstream_edge(), backward.node().inputs[0]));
  }
};

template <> class OpFor<SumLike> final : public OpWith<SumLike> {
 public:
  explicit OpFor(const SumLike& given) : OpWith(given, "SumLike", {given.dtype}, {.uses = {Use::value, Use::shape}}) {}

  Shapes infer(const Shapes& inputs) const override {
    require_broadcasts_to(inputs[1], inputs[0]);
    return {inputs[1]};
  }
  Kernel lower(const Binding& binding) const override {
    if (count_of(binding.inputs[0]) == count_of(binding.inputs[1])) return Alias{};
    return Fold{
        visit_dtype(dtypes[0], floating_dtypes, []<class T>(T /*zero*/) { return built_in<&sum_reducer<T>>(); }),
        binding.inputs[1]};
  }
  void gradient(Backward& backward) const override {
    backward.give(0, broadcast_like(backward.upstream_edge(), backward.node().inputs[0]));
  }
};

WEFT_INLINE bool surely_same_shape(Edge a, Edge b) {
  return a == b || (a->shape.is_fully_defined() && a->shape == b->shape);
}

WEFT_INLINE Edge sum_like(Edge x, Edge like) {
  return surely_same_shape(x, like) ? x : add_node(op_for(SumLike{x->dtype}), {x, like}, {}).output();
}

WEFT_INLINE Edge broadcast_like(Edge x, Edge like, Name name) {
  if (name.text().empty() && surely_same_shape(x, like)) return x;
  return add_node(op_for(BroadcastLike{x->dtype}), {x, like}, name).output();
}

WEFT_INLINE Edge full_like(Edge like, double value) {
  return broadcast_like(add_scalar(*like->node->graph, like->dtype, value), like);
}

}  // namespace weft::detail
