#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <utility>

#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/graph/subgraph.hpp"
#include "weft/graph/walk.hpp"

namespace weft::detail {

template <> class OpFor<Parameter> final : public OpWith<Parameter> {
 public:
  explicit OpFor(const Parameter& given) : OpWith(given, "Parameter", {given.dtype}, {.must_be_fed = true}) {}
  Shapes infer(const Shapes& /*inputs*/) const override { return {attrs.shape}; }
  Kernel lower(const Binding& /*binding*/) const override { return Nothing{}; }
};

WEFT_INLINE bool is_unrepeatable(const Node& node) {
  return node.traits().stateful || node.traits().uses.any_of(names_variable);
}

WEFT_INLINE BodyBuilder::BodyBuilder(GraphStore& graph)
    : BodyBuilder(graph, graph.keep(Body{Scoped<CurrentBody>::current(&graph).body})) {}

WEFT_INLINE BodyBuilder::BodyBuilder(GraphStore& graph, Body* body)
    : graph_(graph),
      body_(body),
      current_(&graph, {body_}),
      as_default_(Graph(graph).as_default()),
      independent_(&graph, {}) {}

WEFT_INLINE Edge BodyBuilder::parameter(DType dtype, const Shape& shape) {
  return parameters_.emplace_back(add_node(graph_, op_for(Parameter{dtype, shape}), {}, {}).output());
}

WEFT_INLINE Edge BodyBuilder::first_parameter(DType dtype, const Shape& shape) {
  parameter(dtype, shape);
  parameters_.move_to_front(parameters_.size() - 1);
  return parameters_[0];
}

WEFT_INLINE Subgraph BodyBuilder::finish(Edges results) const {
  for (const Edge result : results) require_usable(*result->node, graph_);
  Subgraph subgraph{body_, parameters_, std::move(results), {}, {}};
  subgraph.nodes = ancestors(nodes_of(subgraph.results), [this](const Node& node, Nodes& next) {
    if (node.body != body_) return;
    for (const Edge input : node.inputs) next.push_back(input->node);
    next.insert(next.end(), node.control_inputs.begin(), node.control_inputs.end());
  });
  subgraph.nodes.remove_if([this](const Node* node) { return node->body != body_ || node->traits().must_be_fed; });
  for (const Node* node : subgraph.nodes) {
    for (std::size_t i = 0; is_unrepeatable(*node) && i < node->outputs.size(); ++i)
      subgraph.unrepeatable.push_back(node->output(i));
  }
  return subgraph;
}

WEFT_INLINE Captures::Captures(std::initializer_list<const Subgraph*> subgraphs) {
  for (const Subgraph* subgraph : subgraphs) {
    for (const Edge result : subgraph->results) note(*subgraph, result, Use::value);
    for (const Node* node : subgraph->nodes) {
      for (std::size_t i = 0; i < node->inputs.size(); ++i) note(*subgraph, node->inputs[i], node->op->use(i));
      for (const Node* input : node->control_inputs) {
        if (input->body != subgraph->body) control_inputs.push_back(input);
      }
      stateful = stateful || node->traits().stateful;
      waits = waits || node->traits().waits;
    }
  }
}

WEFT_INLINE OpTraits Captures::traits(std::size_t leading) const {
  OpTraits result{
      .uses = List<Use>(leading, Use::value), .fallible = true, .dynamic = true, .stateful = stateful, .waits = waits};
  result.uses.insert(result.uses.end(), uses.begin(), uses.end());
  return result;
}

WEFT_INLINE void Captures::note(const Subgraph& subgraph, Edge edge, Use use) {
  if (edge->node->body == subgraph.body) return;
  auto& positions = names_variable(use) ? variables_ : values_;
  if (positions.add(edge, edges.size())) {
    edges.push_back(edge);
    uses.push_back(names_variable(use) ? Use::peek : use);
  }
  if (use == Use::value) uses[positions.at(edge)] = Use::value;
  if (writes_variable(use)) uses[positions.at(edge)] = Use::borrow;
}

}  // namespace weft::detail
