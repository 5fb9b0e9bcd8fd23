#pragma once

#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "weft/graph_def/export_scope.hpp"
#include "weft/graph_def/export_table.hpp"
#include "weft/graph_def/freeze.hpp"
#include "weft/model/frozen_graph.hpp"

namespace weft {

namespace detail {

inline void require_distinct_names(const std::vector<NodeDef>& nodes) {
  std::unordered_set<std::string_view> names;
  for (const NodeDef& node : nodes) {
    if (!names.insert(node.name).second)
      fail<AlreadyExistsError>("export needs the name '", node.name, "', which is taken");
  }
}

WEFT_MODELS_INLINE GraphDef freeze(Session& session, const Nodes& outputs, const graph_util::FreezeOptions& options,
                                   Location where) {
  FrozenGraph frozen(session, options.inputs, options.constants, where);
  ExportContext context{frozen, &exports::rule_for};
  ExportScope scope(context);
  GraphDef def;
  const auto replace = [&](Edge edge, const char* type, Attrs attrs) {
    const bool is_whole_node = edge->node->outputs.size() == 1;
    attrs["dtype"] = edge->dtype;
    def.node.push_back({is_whole_node ? edge->node->name : concat(edge->node->name, "/output_", edge->index),
                        type,
                        {},
                        std::move(attrs)});
    scope.bind(edge, def.node.back().name);
  };
  for (const AnyTensor& input : options.inputs)
    replace(edge_of(input, where), "Placeholder", {{"shape", input.shape()}});
  for (const auto& [edge, value] : frozen.constants()) replace(edge, "Const", {{"value", value}});
  for (const Node* output : outputs) scope.need(*output);
  for (NodeDef& node : scope.write_needed()) def.node.push_back(std::move(node));
  def.library = std::move(context.library);
  require_distinct_names(def.node);
  for (const FunctionDef& function : def.library) require_distinct_names(function.node_def);
  return def;
}

}  // namespace detail

WEFT_MODELS_INLINE std::vector<std::string> graph_util::exportable_ops() {
  std::vector<std::string> types;
  for (const auto& [type, rule] : detail::exports::rules()) types.emplace_back(type);
  return types;
}

}  // namespace weft
