#pragma once

#include <utility>

#include "weft/core/table.hpp"
#include "weft/graph/backward.hpp"
#include "weft/graph/device_spec.hpp"
#include "weft/graph/names.hpp"

// The one place where nodes are made, and so where scopes take effect.
namespace weft::detail {

using Nodes = List<const Node*>;

/// The operations that new ops must run after.
struct ControlInputs {
  Nodes nodes;
  /// Whether new ops see a variable as those operations leave it.
  bool rereads_variables = true;
};

/// Reads a variable at the node's own place among the run's writes.
struct ReadVariable {
  DType dtype;
  WEFT_ATTRIBUTES(dtype)
};

GraphStore& graph_of(const Edges& inputs, const Nodes& control_inputs = {});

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

bool is_visible(const Node& node);

void require_usable(const Node& input, const GraphStore& graph);

/// A gradient rule may hold tensors of a body, and be called in a copy of that body.
Edge visible_stand_in(Edge edge);

/// Adds a node to a graph, or throws and adds nothing.
WEFT_NO_DANGLING const Node& add_node(GraphStore& graph, OpPtr op, Edges inputs, Name name, Nodes control_inputs = {});

/// Adds a node to the graph of its inputs.
WEFT_NO_DANGLING const Node& add_node(OpPtr op, Edges inputs, Name name);

/// Adds a node in the likeness of `node`, with `op` on other inputs.
WEFT_NO_DANGLING const Node& copy_node(const Node& node, OpPtr op, Edges inputs, Nodes control_inputs = {});

/// Adds a node and gives its first output as a `Result`.
template <class Result> Result add_op(OpPtr op, Edges inputs, Name name) {
  return Handles::wrap<Result>(add_node(std::move(op), std::move(inputs), name).output());
}

/// A new read of a variable.
Edge read_variable(Edge variable, Name name);

/// What a new op reads for `edge`: under control dependencies, a variable is read afresh.
Edge as_input(Edge edge, Location where);

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/graph/builder.ipp"
#endif
