#pragma once

#include <cstddef>
#include <string_view>
#include <typeinfo>
#include <utility>

#include "weft/backend/kernel.hpp"
#include "weft/core/attributes.hpp"
#include "weft/graph/elementwise.hpp"

namespace weft::detail {

WEFT_INLINE Broadcasting::Broadcasting(const std::type_info& kind, std::string_view op_type, DType lane, DType dtype,
                                       Loop loop, bool fallible)
    : Op(op_type, {dtype}, {.elementwise = true, .fallible = fallible, .pure = true}), lane_(lane), loop_(loop) {
  kind_ = &kind;
}

WEFT_INLINE Shapes Broadcasting::infer(const Shapes& inputs) const {
  Shape shape;
  for (const Shape& input : inputs) shape = broadcast(shape, input);
  return {shape};
}

WEFT_INLINE Kernel Broadcasting::lower(const Binding& /*binding*/) const { return Map{loop_}; }

WEFT_INLINE void Broadcasting::list_attributes(OpAttributes& list) const { list.add("T", lane_); }

WEFT_INLINE FormulaOp::FormulaOp(const std::type_info& kind, const char* op_type, DType lane, DType dtype, Loop loop,
                                 const FormulaTable* rule, Rewrite pass)
    : Broadcasting(kind, op_type, lane, dtype, loop), rule_(rule) {
  rewrite = pass;
}

WEFT_INLINE void FormulaOp::gradient(Backward& backward) const {
  if (rule_ == nullptr) fail<UnimplementedError>("this op defines no gradient");
  const Node& node = backward.node();
  const Edges partials =
      record_adjoint(*rule_, node.inputs, {}, node.output(), backward.upstream_edge(), backward.wanted());
  for (std::size_t i = 0; i < partials.size(); ++i) backward.give(i, partials[i]);
}

}  // namespace weft::detail
