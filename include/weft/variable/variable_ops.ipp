#pragma once

#include <cstddef>
#include <utility>

#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/graph/walk.hpp"
#include "weft/session/variable_cell.hpp"
#include "weft/variable/variable_ops.hpp"

namespace weft::detail {

WEFT_INLINE VariableOp::VariableOp(DType dtype, const Shape& shape, bool is_trainable)
    : Op("VariableV2", {dtype}, {.is_variable = true}), trainable(is_trainable), shape_(shape) {}

WEFT_INLINE const VariableOp& VariableOp::of(Edge variable) {
  if (!variable->node->traits().is_variable) fail("'", variable->name(), "' is not a variable");
  return static_cast<const VariableOp&>(*variable->node->op);
}

WEFT_INLINE Shapes VariableOp::infer(const Shapes& /*inputs*/) const {
  if (!shape_.is_fully_defined()) fail("a variable needs a fully defined shape, not ", shape_);
  return {shape_};
}

WEFT_INLINE Kernel VariableOp::lower(const Binding& /*binding*/) const { return Nothing{}; }

WEFT_INLINE Assign::Assign(const char* op_type, DType dtype, Use use, Loop loop)
    : Op(op_type, {dtype}, {.uses = {use}, .yields_variable = true}), loop_(loop) {}

WEFT_INLINE Shapes Assign::infer(const Shapes& inputs) const {
  if (!inputs[0].is_compatible_with(inputs[1])) {
    fail("cannot assign a value of shape ", inputs[1], " to a variable of shape ", inputs[0]);
  }
  return {inputs[0]};
}

WEFT_INLINE Kernel Assign::lower(const Binding& /*binding*/) const { return Map{loop_}; }

WEFT_INLINE Edge add_assign(Edge variable, Edge value, Name name) {
  return add_node(make_op<Assign>("Assign", variable->dtype, Use::overwrite, copy_loop(variable->dtype)),
                  {variable, value}, name)
      .output();
}

template <> class OpFor<InitializedValue> final : public OpWith<InitializedValue> {
 public:
  explicit OpFor(const InitializedValue& given)
      : OpWith(given, "InitializedValue", {given.dtype}, {.uses = {Use::peek}}) {}

  Shapes infer(const Shapes& inputs) const override { return {inputs[0].merge_with(inputs[1])}; }
  Kernel lower(const Binding& binding) const override {
    const VariableCell* cell = &VariableCell::of(*binding.node.inputs[0]->node, binding.resources);
    return Call{[cell](const Frame& frame) {
      copy_bytes(frame.output<std::byte>(), frame.input<std::byte>(cell->initialized ? 0 : 1), cell->bytes);
    }};
  }
  void gradient(Backward& backward) const override { backward.give(0, backward.upstream_edge()); }
};

template <> class OpFor<IsVariableInitialized> final : public OpWith<IsVariableInitialized> {
 public:
  explicit OpFor(const IsVariableInitialized& given)
      : OpWith(given, "IsVariableInitialized", {DType::boolean}, {.uses = {Use::peek}}) {}

  Shapes infer(const Shapes& /*inputs*/) const override { return {Shape{}}; }
  Kernel lower(const Binding& binding) const override {
    const VariableCell* cell = &VariableCell::of(*binding.node.inputs[0]->node, binding.resources);
    return Call{[cell](const Frame& frame) { *frame.output<bool>() = cell->initialized; }};
  }
};

WEFT_INLINE Edge add_initialized_value(Edge variable, Location where) {
  return add_node(op_for(InitializedValue{variable->dtype}), {variable, VariableOp::of(variable).initial_value}, where)
      .output();
}

WEFT_INLINE Edge guard_initial_value(Edge value, Location where) {
  const Nodes nodes = ancestors({value->node}, [](const Node& node, Nodes& next) {
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      const bool may_change =
          node.op->use(i) == Use::value ? !node.op->is<InitializedValue>() : node.inputs[i]->node->body != nullptr;
      if (may_change) next.push_back(node.inputs[i]->node);
    }
  });
  Table<Edge, Edge> guarded;
  for (const Node* node : nodes) {
    if (node->traits().is_variable) guarded.add(node->output(), add_initialized_value(node->output(), where));
    Edges inputs = node->inputs;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (!names_variable(node->op->use(i))) inputs[i] = guarded.get(inputs[i], inputs[i]);
    }
    if (inputs == node->inputs && node->body == nullptr) continue;
    if (node->traits().must_be_fed)
      fail("a variable's initial value cannot depend on a loop's '", node->name, "' (at ", where, ")");
    const Node& copy =
        copy_node(*node, node->op, std::move(inputs), node->body == nullptr ? node->control_inputs : Nodes{});
    for (std::size_t i = 0; i < copy.outputs.size(); ++i) guarded.add(node->output(i), copy.output(i));
  }
  return guarded.get(value, value);
}

}  // namespace weft::detail
