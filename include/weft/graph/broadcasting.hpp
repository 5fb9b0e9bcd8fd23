#pragma once

#include "weft/formula/scalar_loop.hpp"
#include "weft/graph/constant.hpp"

// Broadcasting to another tensor's shape, and summing back to it: each is the other's gradient.
namespace weft::detail {

inline Edge sum_like(Edge x, Edge like);
inline Edge broadcast_like(Edge x, Edge like, Name name = {});

inline void require_broadcasts_to(const Shape& small, const Shape& full) {
  if (!broadcast(small, full).is_compatible_with(full)) fail("shape ", small, " does not broadcast to ", full);
}

class BroadcastLike final : public Op {
 public:
  explicit BroadcastLike(DType dtype)
      : Op("BroadcastLike", {dtype}, {.uses = {Use::value, Use::shape}, .elementwise = true}) {}

  Shapes infer(const Shapes& inputs) const override {
    require_broadcasts_to(inputs[0], inputs[1]);
    return {inputs[1]};
  }
  Kernel lower(const Binding& binding) const override {
    if (count_of(binding.inputs[0]) == count_of(binding.inputs[1])) return Alias{};
    return Map{copy_loop(dtypes[0])};
  }
  void gradient(Backward& backward) const override {
    backward.give(0, sum_like(backward.upstream_edge(), backward.node().inputs[0]));
  }
};

class SumLike final : public Op {
 public:
  explicit SumLike(DType dtype) : Op("SumLike", {dtype}, {.uses = {Use::value, Use::shape}}) {}

  Shapes infer(const Shapes& inputs) const override {
    require_broadcasts_to(inputs[1], inputs[0]);
    return {inputs[1]};
  }
  Kernel lower(const Binding& binding) const override {
    if (count_of(binding.inputs[0]) == count_of(binding.inputs[1])) return Alias{};
    return Fold{dtypes[0] == DType::float32 ? &reducer<Add, float> : &reducer<Add, double>, binding.inputs[1]};
  }
  void gradient(Backward& backward) const override {
    backward.give(0, broadcast_like(backward.upstream_edge(), backward.node().inputs[0]));
  }
};

inline bool surely_same_shape(Edge a, Edge b) {
  return a == b || (a->shape.is_fully_defined() && a->shape == b->shape);
}

/// Sums a floating tensor over the axes along which `like` would broadcast to it.
inline Edge sum_like(Edge x, Edge like) {
  return surely_same_shape(x, like) ? x : add_node(make_op<SumLike>(x->dtype), {x, like}, {}).output();
}

inline Edge broadcast_like(Edge x, Edge like, Name name) {
  if (name.text().empty() && surely_same_shape(x, like)) return x;
  return add_node(make_op<BroadcastLike>(x->dtype), {x, like}, name).output();
}

/// A tensor of `like`'s dtype and shape that is `value` throughout.
inline Edge full_like(Edge like, double value) {
  return broadcast_like(add_scalar(*like->node->graph, like->dtype, value), like);
}

}  // namespace weft::detail
