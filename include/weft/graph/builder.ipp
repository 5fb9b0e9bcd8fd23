#pragma once

#include <cstddef>
#include <memory>
#include <utility>

#include "weft/backend/kernel.hpp"
#include "weft/graph/builder.hpp"
#include "weft/graph/op_with.hpp"

namespace weft::detail {

template <> class OpFor<ReadVariable> final : public OpWith<ReadVariable> {
 public:
  explicit OpFor(const ReadVariable& given)
      : OpWith(given, "ReadVariableOp", {given.dtype}, {.uses = {Use::read}, .yields_variable = true}) {}
  Shapes infer(const Shapes& inputs) const override { return inputs; }
  Kernel lower(const Binding& /*binding*/) const override { return Nothing{}; }
  void gradient(Backward& backward) const override { backward.give(0, backward.upstream_edge()); }
};

WEFT_INLINE GraphStore& graph_of(const Edges& inputs, const Nodes& control_inputs) {
  if (!inputs.empty()) return *inputs[0]->node->graph;
  return control_inputs.empty() ? default_store() : *control_inputs[0]->graph;
}

WEFT_INLINE bool is_visible(const Node& node) {
  const Body* body = Scoped<CurrentBody>::current(node.graph).body;
  while (body != nullptr && body != node.body) body = body->outer;
  return body == node.body;
}

WEFT_INLINE void require_usable(const Node& input, const GraphStore& graph) {
  if (input.graph != &graph) fail("'", input.name, "' belongs to another graph");
  if (!is_visible(input))
    fail("'", input.name, "' was built inside a branch or loop body, and cannot be used outside it");
}

WEFT_INLINE Edge visible_stand_in(Edge edge) {
  for (const Body* body = Scoped<CurrentBody>::current(edge->node->graph).body; body != nullptr; body = body->outer) {
    if (!is_visible(*edge->node) && body->stand_ins.contains(edge)) return body->stand_ins.at(edge);
  }
  return edge;
}

WEFT_INLINE const Node& add_node(GraphStore& graph, OpPtr op, Edges inputs, Name name, Nodes control_inputs) {
  auto node = std::make_unique<Node>();
  node->location = site_of(graph, name.location());
  for (std::size_t i = inputs.size(); i-- > 0 && node->location.is_in_library();)
    node->location = inputs[i]->node->location;
  node->name = scoped_name(graph, name.value_or(op->type).text(), node->location);
  node->op = std::move(op);
  node->body = Scoped<CurrentBody>::current(&graph).body;
  if (const auto* overrides = Scoped<GradientOverrides>::find(&graph);
      overrides != nullptr && overrides->rules.contains(node->op->type)) {
    node->gradient_override = overrides->rules.at(node->op->type);
  }
  for (Edge& input : inputs) input = visible_stand_in(input);
  try {
    graph.require_not_finalized();
    for (const Edge input : inputs) require_usable(*input->node, graph);
    for (const Node* input : control_inputs) require_usable(*input, graph);
    const Shapes shapes = infer_shapes(*node->op, shapes_of(inputs));
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      shapes[i].num_elements();  // throws if the sizes overflow
      node->outputs.push_back({node.get(), static_cast<int>(i), node->op->dtypes[i], shapes[i]});
    }
  } catch (Error& error) {
    node->blame(error);
    throw;
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (node->op->use(i) == Use::value) inputs[i] = as_input(inputs[i], node->location);
  }
  if (const auto* scoped = Scoped<ControlInputs>::find(&graph)) {
    control_inputs.insert(control_inputs.end(), scoped->nodes.begin(), scoped->nodes.end());
  }
  if (const auto* devices = Scoped<DeviceRules>::find(&graph)) node->device = devices->device_for(*node);
  node->inputs = std::move(inputs);
  node->control_inputs = std::move(control_inputs);
  return graph.add(std::move(node), name.text().ends_with('/'));
}

WEFT_INLINE const Node& add_node(OpPtr op, Edges inputs, Name name) {
  GraphStore& graph = graph_of(inputs);
  return add_node(graph, std::move(op), std::move(inputs), name);
}

WEFT_INLINE const Node& copy_node(const Node& node, OpPtr op, Edges inputs, Nodes control_inputs) {
  const Scoped<GradientOverrides> same_rule(node.graph, GradientOverrides::only(op->type, node.gradient_override));
  const Scoped<Site> same_line(node.graph, {node.location});
  const Node& copy = add_node(*node.graph, std::move(op), std::move(inputs), {}, std::move(control_inputs));
  for (std::size_t i = 0; i < node.outputs.size(); ++i)
    refine_shape(copy.output(i), node.output(i)->shape, node.location);
  return copy;
}

WEFT_INLINE Edge read_variable(Edge variable, Name name) {
  return add_node(op_for(ReadVariable{variable->dtype}), {variable}, name).output();
}

WEFT_INLINE Edge as_input(Edge edge, Location where) {
  const auto* scoped = Scoped<ControlInputs>::find(edge->node->graph);
  const bool rereads = scoped != nullptr && scoped->rereads_variables && !scoped->nodes.empty();
  return rereads && edge->node->traits().is_variable ? read_variable(edge, where) : edge;
}

}  // namespace weft::detail
