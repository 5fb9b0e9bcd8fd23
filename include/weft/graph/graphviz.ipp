#pragma once

#include <string>
#include <string_view>

#include "weft/graph/graphviz.hpp"

namespace weft {

namespace detail {

WEFT_INLINE std::string escaped_label(std::string_view text) {
  std::string label;
  for (const char c : text) {
    if (c == '"' || c == '\\') label += '\\';
    label += c == '&' ? "&amp;" : std::string(1, static_cast<unsigned char>(c) < ' ' ? ' ' : c);
  }
  return label;
}

}  // namespace detail

WEFT_INLINE std::string to_graphviz(const Graph& graph) {
  using detail::concat;
  std::string text = "digraph weft {\n  node [shape=box];\n";
  for (const Operation& operation : graph.get_operations()) {
    const detail::Node& node = node_of(operation);
    text += concat("  n", node.id, " [label=\"", detail::escaped_label(node.name), "\\n",
                   detail::escaped_label(node.op->type), "\"", node.body != nullptr ? ", style=filled" : "", "];\n");
    for (const detail::Edge input : node.inputs) {
      text += concat("  n", input->node->id, " -> n", node.id, " [label=\"", to_string(input->dtype), " ", input->shape,
                     "\"];\n");
    }
    for (const detail::Node* input : node.control_inputs)
      text += concat("  n", input->id, " -> n", node.id, " [style=dashed];\n");
  }
  return text + "}\n";
}

}  // namespace weft
