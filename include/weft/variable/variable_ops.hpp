#pragma once

#include <algorithm>
#include <utility>

#include "weft/backend/kernel.hpp"
#include "weft/core/table.hpp"
#include "weft/graph/elementwise.hpp"
#include "weft/graph/walk.hpp"
#include "weft/session/variable_cell.hpp"

namespace weft::detail {

/// A variable as a tensor: its value from before the run.
class VariableOp final : public Op {
 public:
  VariableOp(DType dtype, const Shape& shape, bool is_trainable)
      : Op("VariableV2", {dtype}, {.is_variable = true}), trainable(is_trainable), shape_(shape) {}

  static const VariableOp& of(Edge variable) {
    if (!variable->node->traits().is_variable) fail("'", variable->name(), "' is not a variable");
    return static_cast<const VariableOp&>(*variable->node->op);
  }

  Shapes infer(const Shapes& /*inputs*/) const override {
    if (!shape_.is_fully_defined()) fail("a variable needs a fully defined shape, not ", shape_);
    return {shape_};
  }
  Kernel lower(const Binding& /*binding*/) const override { return Nothing{}; }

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
  Assign(const char* op_type, DType dtype, Use use, Loop loop)
      : Op(op_type, {dtype}, {.uses = {use}, .yields_variable = true}), loop_(loop) {}

  Shapes infer(const Shapes& inputs) const override {
    if (!inputs[0].is_compatible_with(inputs[1])) {
      fail("cannot assign a value of shape ", inputs[1], " to a variable of shape ", inputs[0]);
    }
    return {inputs[0]};
  }
  Kernel lower(const Binding& /*binding*/) const override { return Map{loop_}; }

 private:
  Loop loop_;
};

inline Edge add_assign(Edge variable, Edge value, Name name) {
  return add_node(make_op<Assign>("Assign", variable->dtype, Use::overwrite, copy_loop(variable->dtype)),
                  {variable, value}, name)
      .output();
}

/// The variable's value if it has one, and otherwise its initial value.
class InitializedValue final : public Op {
 public:
  explicit InitializedValue(DType dtype) : Op("InitializedValue", {dtype}, {.uses = {Use::peek}}) {}

  Shapes infer(const Shapes& inputs) const override { return {inputs[0].merge_with(inputs[1])}; }
  Kernel lower(const Binding& binding) const override {
    const VariableCell* cell = &VariableCell::of(*binding.node.inputs[0]->node, binding.resources);
    return Call{[cell](const Frame& frame) {
      copy_bytes(frame.output<std::byte>(), frame.input<std::byte>(cell->initialized ? 0 : 1), cell->bytes);
    }};
  }
  void gradient(Backward& backward) const override { backward.give(0, backward.upstream_edge()); }
};

class IsVariableInitialized final : public Op {
 public:
  IsVariableInitialized() : Op("IsVariableInitialized", {DType::boolean}, {.uses = {Use::peek}}) {}

  Shapes infer(const Shapes& /*inputs*/) const override { return {Shape{}}; }
  Kernel lower(const Binding& binding) const override {
    const VariableCell* cell = &VariableCell::of(*binding.node.inputs[0]->node, binding.resources);
    return Call{[cell](const Frame& frame) { *frame.output<bool>() = cell->initialized; }};
  }
};

inline Edge add_initialized_value(Edge variable, Location where) {
  return add_node(make_op<InitializedValue>(variable->dtype), {variable, VariableOp::of(variable).initial_value}, where)
      .output();
}

/// A copy of an initial value that reads other variables through their `initialized_value`, so that one run can
/// initialize them all, and that lies outside any branch or loop.
inline Edge guard_initial_value(Edge value, Location where) {
  const Nodes nodes = ancestors({value->node}, [](const Node& node, Nodes& next) {
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      const bool may_change =
          node.op->use(i) == Use::value ? node.op->type != "InitializedValue" : node.inputs[i]->node->body != nullptr;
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
