#pragma once

#include "weft/core/table.hpp"
#include "weft/graph/elementwise.hpp"

namespace weft::detail {

/// A variable as a tensor: its value from before the run.
class VariableOp final : public Op {
 public:
  VariableOp(DType dtype, const Shape& shape, bool is_trainable);

  static const VariableOp& of(Edge variable);

  WEFT_INLINE Shapes infer(const Shapes& /*inputs*/) const override;
  WEFT_INLINE Kernel lower(const Binding& /*binding*/) const override;

  const bool trainable;
  // Set once, right after the node is made, since the initializer refers to that node.
  mutable Edge initial_value = nullptr;
  mutable const Node* initializer = nullptr;

 private:
  Shape shape_;
};

/// Writes a variable in place with an element-wise loop, and gives its new value.
class Assign final : public Op {
 public:
  Assign(const char* op_type, DType dtype, Use use, Loop loop);

  WEFT_INLINE Shapes infer(const Shapes& inputs) const override;
  WEFT_INLINE Kernel lower(const Binding& /*binding*/) const override;

 private:
  Loop loop_;
};

Edge add_assign(Edge variable, Edge value, Name name);

/// The variable's value if it has one, and otherwise its initial value.
struct InitializedValue {
  DType dtype;
  WEFT_ATTRIBUTES(dtype)
};

struct IsVariableInitialized {};

Edge add_initialized_value(Edge variable, Location where);

/// A copy of an initial value that reads other variables through their `initialized_value`, so that one run can
/// initialize them all, and that lies outside any branch or loop.
Edge guard_initial_value(Edge value, Location where);

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/variable/variable_ops.ipp"
#endif
