#pragma once

#include <algorithm>
#include <memory>
#include <string>
#include <utility>
#include <vector>

#include "weft/graph/backward.hpp"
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

inline void require_usable(const Node& input, const GraphStore& graph) {
  if (input.graph != &graph) fail("'", input.name, "' belongs to another graph");
}

inline Edge as_input(Edge edge, Location where);

/// Adds a node to a graph, or throws and adds nothing.
inline const Node& add_node(GraphStore& graph, OpPtr op, Edges inputs, Name name, Nodes control_inputs = {}) {
  auto node = std::make_unique<Node>();
  node->location = site_of(graph, name.location());
  node->name = scoped_name(graph, name.value_or(op->type).text(), node->location);
  node->op = std::move(op);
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
  node->inputs = std::move(inputs);
  node->control_inputs = std::move(control_inputs);
  return graph.add(std::move(node), name.text().ends_with('/'));
}

/// Adds a node to the graph of its inputs.
inline const Node& add_node(OpPtr op, Edges inputs, Name name) {
  GraphStore& graph = graph_of(inputs);
  return add_node(graph, std::move(op), std::move(inputs), name);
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
