#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <variant>
#include <vector>

#include "weft/core/attributes.hpp"
#include "weft/graph/subgraph.hpp"
#include "weft/graph_def/message.hpp"
#include "weft/model/frozen_graph.hpp"

// Any graph as a GraphDef to look at, in weft's own ops.
namespace weft {
namespace detail {

inline AttrValue to_attr(const OpAttribute& attribute) {
  using enum OpAttribute::Kind;
  switch (attribute.kind) {
    case flag: return attribute.words[0] != 0;
    case integer: return attribute.words[0];
    case real: return attribute.real();
    case dtype: return static_cast<DType>(attribute.words[0]);
    case shape: return attribute.shape();
    case integers: return to_vector(attribute.words);
    case text: return attribute.text;
    default: return attribute.to_string();
  }
}

/// How a NodeDef refers to a tensor.
inline std::string input_name(Edge edge) { return edge->index == 0 ? edge->node->name : edge->name(); }

inline NodeDef describe(const Node& node) {
  constexpr Dim largest_shown = 64;
  NodeDef def{node.name, node.op->type};
  for (const Edge input : node.inputs) def.input.push_back(input_name(input));
  for (const Subgraph* body : node.op->bodies()) {
    for (const Edge result : body->results) {
      if (std::count(def.input.begin(), def.input.end(), input_name(result)) == 0)
        def.input.push_back(input_name(result));
    }
  }
  for (const Node* input : node.control_inputs) def.input.push_back('^' + input->name);
  const OpAttributes attributes = node.op->attributes();
  for (const OpAttribute& attribute : attributes.list()) def.attr.emplace(attribute.name, to_attr(attribute));
  if (node.outputs.empty()) return def;

  std::vector<Shape> shapes;
  for (const Output& output : node.outputs) shapes.push_back(output.shape);
  def.attr["_output_shapes"] = shapes;
  def.attr["dtype"] = shapes.size() == 1 ? AttrValue(node.op->dtypes[0]) : AttrValue(to_vector(node.op->dtypes));
  if (as_constant(node) != nullptr && node.output()->dtype != DType::string &&
      shapes[0].num_elements() <= largest_shown)
    def.attr["value"] = value_of_constant(node);
  return def;
}

}  // namespace detail

/// Every operation of a graph with its shapes and dtypes, to be drawn. It holds no weights, and is not meant to run.
inline GraphDef as_graph_def(const Graph& graph = get_default_graph()) {
  const detail::GraphStore& store = store_of(graph);
  GraphDef def;
  for (std::size_t id = 0, count = store.size(); id < count; ++id) {
    const detail::Node& node = store.node(id);
    def.node.push_back(detail::describe(node));
    // A loop's inputs lead to its bodies' parameters, as those bodies' results lead to the loop.
    for (const detail::Subgraph* body : node.op->bodies()) {
      for (std::size_t i = 0; i < body->parameters.size(); ++i) {
        std::vector<std::string>& inputs = def.node[body->parameters[i]->node->id].input;
        if (inputs.empty()) inputs.push_back(detail::input_name(node.inputs[i]));
      }
    }
  }
  return def;
}

}  // namespace weft
