#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

#include "weft/backend/kernel.hpp"
#include "weft/core/table.hpp"
#include "weft/graph/backprop.hpp"

namespace weft::detail {

/// The body of a branch or loop, as a function from parameters to results.
struct Subgraph {
  const Body* body = nullptr;
  Edges parameters, results;
  /// The body's nodes that the results need, in order.
  Nodes nodes;
  /// The outputs that running the body again might not repeat: random values, and reads and writes of variables.
  Edges unrepeatable;
};

/// A value that a loop passes to its body.
class Parameter final : public Op {
 public:
  Parameter(DType dtype, const Shape& shape) : Op("Parameter", {dtype}, {.must_be_fed = true}), shape_(shape) {}
  Shapes infer(const Shapes& /*inputs*/) const override { return {shape_}; }
  Kernel lower(const Binding& /*binding*/) const override { return Nothing{}; }

 private:
  Shape shape_;
};

inline bool is_unrepeatable(const Node& node) {
  return node.traits().stateful || std::any_of(node.traits().uses.begin(), node.traits().uses.end(), names_variable);
}

/// While it lives, new ops belong to a new body.
class BodyBuilder {
 public:
  explicit BodyBuilder(GraphStore& graph)
      : BodyBuilder(graph, graph.keep(Body{Scoped<CurrentBody>::current(&graph).body})) {}

  /// Goes on with an unfinished body that has no parameters.
  BodyBuilder(GraphStore& graph, Body* body)
      : graph_(graph),
        body_(body),
        current_(&graph, {body_}),
        as_default_(Graph(graph).as_default()),
        independent_(&graph, {}) {}

  Edge parameter(DType dtype, const Shape& shape) {
    return parameters_.emplace_back(add_node(graph_, make_op<Parameter>(dtype, shape), {}, {}).output());
  }

  /// Adds one in front of the others.
  Edge first_parameter(DType dtype, const Shape& shape) {
    parameter(dtype, shape);
    std::rotate(parameters_.begin(), parameters_.end() - 1, parameters_.end());
    return parameters_[0];
  }

  Body* body() const { return body_; }
  const Edges& parameters() const { return parameters_; }
  Table<Edge, Edge>& stand_ins() const { return body_->stand_ins; }

  Subgraph finish(Edges results) const {
    for (const Edge result : results) require_usable(*result->node, graph_);
    Subgraph subgraph{body_, parameters_, std::move(results), {}, {}};
    subgraph.nodes = ancestors(nodes_of(subgraph.results), [this](const Node& node, Nodes& next) {
      if (node.body != body_) return;
      for (const Edge input : node.inputs) next.push_back(input->node);
      next.insert(next.end(), node.control_inputs.begin(), node.control_inputs.end());
    });
    std::erase_if(subgraph.nodes,
                  [this](const Node* node) { return node->body != body_ || node->traits().must_be_fed; });
    for (const Node* node : subgraph.nodes) {
      for (std::size_t i = 0; is_unrepeatable(*node) && i < node->outputs.size(); ++i)
        subgraph.unrepeatable.push_back(node->output(i));
    }
    return subgraph;
  }

 private:
  GraphStore& graph_;
  Body* body_;
  Scoped<CurrentBody> current_;
  Scoped<Graph> as_default_;
  Scoped<ControlInputs> independent_;
  Edges parameters_;
};

/// What some bodies take from outside. These become the last inputs of the op that owns them.
struct Captures {
  explicit Captures(std::initializer_list<const Subgraph*> subgraphs) {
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

  /// Those of an op that has `leading` inputs before the captures.
  OpTraits traits(std::size_t leading) const {
    OpTraits result{.uses = std::vector<Use>(leading, Use::value),
                    .fallible = true,
                    .dynamic = true,
                    .stateful = stateful,
                    .waits = waits};
    result.uses.insert(result.uses.end(), uses.begin(), uses.end());
    return result;
  }

  Edges edges;
  /// `value` or `shape`, or for a variable that the bodies name, `peek` or `borrow`.
  std::vector<Use> uses;
  Nodes control_inputs;
  bool stateful = false, waits = false;

 private:
  void note(const Subgraph& subgraph, Edge edge, Use use) {
    if (edge->node->body == subgraph.body) return;
    auto& positions = names_variable(use) ? variables_ : values_;
    if (positions.add(edge, edges.size())) {
      edges.push_back(edge);
      uses.push_back(names_variable(use) ? Use::peek : use);
    }
    if (use == Use::value) uses[positions.at(edge)] = Use::value;
    if (writes_variable(use)) uses[positions.at(edge)] = Use::borrow;
  }

  Table<Edge, std::size_t> values_, variables_;
};

}  // namespace weft::detail
