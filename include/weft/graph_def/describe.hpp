#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <variant>
#include <vector>

#include "weft/graph/constant.hpp"
#include "weft/graph/subgraph.hpp"
#include "weft/graph_def/message.hpp"
#include "weft/io/arrays/from_tensor.hpp"
#include "weft/ops/described.hpp"

// Any graph as a GraphDef to look at, in weft's own ops.
namespace weft {
namespace detail {

inline Settings settings_of(const Node& node) {
  const auto* described = dynamic_cast<const Described*>(node.op.get());
  return described == nullptr ? Settings{} : described->settings();
}

inline std::vector<const Subgraph*> bodies_of(const Node& node) {
  const auto* described = dynamic_cast<const Described*>(node.op.get());
  return described == nullptr ? std::vector<const Subgraph*>{} : described->bodies();
}

inline AttrValue to_attr(const Setting& setting) {
  if (setting.kind == Setting::Kind::flag) return setting.number != 0;
  if (setting.kind == Setting::Kind::number) return setting.number;
  if (setting.kind == Setting::Kind::text) return std::string(setting.text);
  return setting.numbers;
}

/// How a NodeDef refers to a tensor.
inline std::string input_name(Edge edge) { return edge->index == 0 ? edge->node->name : edge->name(); }

inline const Const* as_constant(const Node& node) { return dynamic_cast<const Const*>(node.op.get()); }

inline io::AnyArray value_of_constant(const Node& node) {
  return copy_of_tensor(as_constant(node)->data<void>(), node.output()->dtype, node.output()->shape);
}

inline NodeDef describe(const Node& node) {
  constexpr Dim largest_shown = 64;
  NodeDef def{node.name, node.op->type};
  for (const Edge input : node.inputs) def.input.push_back(input_name(input));
  for (const Subgraph* body : bodies_of(node)) {
    for (const Edge result : body->results) {
      if (std::count(def.input.begin(), def.input.end(), input_name(result)) == 0)
        def.input.push_back(input_name(result));
    }
  }
  for (const Node* input : node.control_inputs) def.input.push_back('^' + input->name);
  for (const auto& [name, setting] : settings_of(node)) def.attr.emplace(name, to_attr(setting));
  if (node.outputs.empty()) return def;

  Shapes shapes;
  for (const Output& output : node.outputs) shapes.push_back(output.shape);
  def.attr["_output_shapes"] = shapes;
  def.attr["dtype"] = shapes.size() == 1 ? AttrValue(node.op->dtypes[0]) : AttrValue(node.op->dtypes);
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
    for (const detail::Subgraph* body : detail::bodies_of(node)) {
      for (std::size_t i = 0; i < body->parameters.size(); ++i) {
        std::vector<std::string>& inputs = def.node[body->parameters[i]->node->id].input;
        if (inputs.empty()) inputs.push_back(detail::input_name(node.inputs[i]));
      }
    }
  }
  return def;
}

}  // namespace weft
