#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "weft/core/table.hpp"
#include "weft/graph/backward.hpp"
#include "weft/graph/device_spec.hpp"
#include "weft/graph/names.hpp"

// The one place where nodes are made, and so where scopes take effect.
namespace weft::detail {

using Nodes = std::vector<const Node*>;

/// The operations that new ops must run after.
struct ControlInputs {
  Nodes nodes;
  /// Whether new ops see a variable as those operations leave it.
  bool rereads_variables = true;
};

/// Reads a variable at the node's own place among the run's writes.
class ReadVariable final : public Op {
 public:
  explicit ReadVariable(DType dtype) : Op("ReadVariableOp", {dtype}, {.uses = {Use::read}, .yields_variable = true}) {}
  Shapes infer(const Shapes& inputs) const override { return inputs; }
  Kernel lower(const Binding& /*binding*/) const override { return Nothing{}; }
  void gradient(Backward& backward) const override { backward.give(0, backward.upstream_edge()); }
};

inline GraphStore& graph_of(const Edges& inputs, const Nodes& control_inputs = {}) {
  if (!inputs.empty()) return *inputs[0]->node->graph;
  return control_inputs.empty() ? default_store() : *control_inputs[0]->graph;
}

/// A branch or loop body. Its nodes are in the graph, but only nodes of the same body or one within may use them.
struct Body {
  const Body* outer = nullptr;
  /// In a copy of another body, what stands for each of that body's tensors.
  Table<Edge, Edge> stand_ins{};
};

/// The body that new ops belong to.
struct CurrentBody {
  const Body* body = nullptr;
};

inline bool is_visible(const Node& node) {
  const Body* body = Scoped<CurrentBody>::current(node.graph).body;
  while (body != nullptr && body != node.body) body = body->outer;
  return body == node.body;
}

inline void require_usable(const Node& input, const GraphStore& graph) {
  if (input.graph != &graph) fail("'", input.name, "' belongs to another graph");
  if (!is_visible(input))
    fail("'", input.name, "' was built inside a branch or loop body, and cannot be used outside it");
}

/// A gradient rule may hold tensors of a body, and be called in a copy of that body.
inline Edge visible_stand_in(Edge edge) {
  for (const Body* body = Scoped<CurrentBody>::current(edge->node->graph).body; body != nullptr; body = body->outer) {
    if (!is_visible(*edge->node) && body->stand_ins.contains(edge)) return body->stand_ins.at(edge);
  }
  return edge;
}

inline Edge as_input(Edge edge, Location where);

/// Adds a node to a graph, or throws and adds nothing.
WEFT_NO_DANGLING inline const Node& add_node(GraphStore& graph, OpPtr op, Edges inputs, Name name,
                                             Nodes control_inputs = {}) {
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
    const Shapes shapes = node->op->infer(shapes_of(inputs));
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

/// Adds a node to the graph of its inputs.
WEFT_NO_DANGLING inline const Node& add_node(OpPtr op, Edges inputs, Name name) {
  GraphStore& graph = graph_of(inputs);
  return add_node(graph, std::move(op), std::move(inputs), name);
}

/// Adds a node in the likeness of `node`, with `op` on other inputs.
WEFT_NO_DANGLING inline const Node& copy_node(const Node& node, OpPtr op, Edges inputs, Nodes control_inputs = {}) {
  const Scoped<GradientOverrides> same_rule(node.graph, GradientOverrides::only(op->type, node.gradient_override));
  const Scoped<Site> same_line(node.graph, {node.location});
  const Node& copy = add_node(*node.graph, std::move(op), std::move(inputs), {}, std::move(control_inputs));
  for (std::size_t i = 0; i < node.outputs.size(); ++i)
    refine_shape(copy.output(i), node.output(i)->shape, node.location);
  return copy;
}

/// Makes an op. The pointer's type is erased at once, so that each op adds no code for counting references.
template <class SomeOp, class... Attributes> OpPtr make_op(Attributes&&... attributes) {
  return OpPtr(static_cast<const Op*>(new SomeOp(std::forward<Attributes>(attributes)...)));
}

/// Adds a node and gives its first output as a `Result`.
template <class Result> Result add_op(OpPtr op, Edges inputs, Name name) {
  return Handles::wrap<Result>(add_node(std::move(op), std::move(inputs), name).output());
}

/// A new read of a variable.
inline Edge read_variable(Edge variable, Name name) {
  return add_node(make_op<ReadVariable>(variable->dtype), {variable}, name).output();
}

/// What a new op reads for `edge`: under control dependencies, a variable is read afresh.
inline Edge as_input(Edge edge, Location where) {
  const auto* scoped = Scoped<ControlInputs>::find(edge->node->graph);
  const bool rereads = scoped != nullptr && scoped->rereads_variables && !scoped->nodes.empty();
  return rereads && edge->node->traits().is_variable ? read_variable(edge, where) : edge;
}

}  // namespace weft::detail
