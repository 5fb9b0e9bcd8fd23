#pragma once

#include <initializer_list>
#include <string>
#include <vector>

#include "weft/backend/kernel.hpp"
#include "weft/formula/scalar_loop.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/sources.hpp"

namespace weft {

namespace detail {

template <> class OpFor<Placeholder> final : public OpWith<Placeholder> {
 public:
  explicit OpFor(const Placeholder& given) : OpWith(given, "Placeholder", {given.dtype}, {.must_be_fed = true}) {}
  Shapes infer(const Shapes& /*inputs*/) const override { return {attrs.shape}; }
  Kernel lower(const Binding& /*binding*/) const override { return Nothing{}; }
};

template <> class OpFor<BroadcastTo> final : public OpWith<BroadcastTo> {
 public:
  explicit OpFor(const BroadcastTo& given)
      : OpWith(given, given.is_fill ? "Fill" : "BroadcastTo", {given.dtype}, {.elementwise = true}) {}

  Shapes infer(const Shapes& inputs) const override {
    if (!attrs.shape.is_fully_defined()) fail("the shape must be fully defined, but is ", attrs.shape);
    require_broadcasts_to(inputs[0], attrs.shape);
    return {attrs.shape};
  }
  Kernel lower(const Binding& /*binding*/) const override { return Map::copy(dtypes[0]); }
  void gradient(Backward& backward) const override {
    backward.give(0, sum_like(backward.upstream_edge(), backward.node().inputs[0]));
  }
};

WEFT_INLINE Edge add_fill(Edge value, const Shape& shape, Name name) {
  return add_node(op_for(BroadcastTo{value->dtype, shape, true}), {value}, name).output();
}

WEFT_INLINE Edge add_filled(DType dtype, const Shape& shape, double value, Name name) {
  const OpScope scope(default_store(), name);
  return add_fill(add_scalar(default_store(), dtype, value), shape, scope.result());
}

WEFT_INLINE Edge add_filled_like(Edge like, DType dtype, double value, Name name) {
  const OpScope scope(like, name);
  return broadcast_like(add_scalar(*like->node->graph, dtype, value), like, scope.result());
}

}  // namespace detail

WEFT_INLINE Scalar<std::string> constant(const char* text, Name name) { return constant(std::string(text), name); }

WEFT_INLINE Tensor<std::string> constant(std::initializer_list<const char*> texts, Name name) {
  return constant(std::vector<std::string>(texts.begin(), texts.end()), name);
}

}  // namespace weft
