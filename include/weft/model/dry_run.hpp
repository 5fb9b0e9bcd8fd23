#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <map>
#include <string>
#include <utility>

#include "weft/graph/constant.hpp"
#include "weft/graph/graph.hpp"
#include "weft/io/limits.hpp"
#include "weft/ops/sources.hpp"

// Nodes cannot be removed from a graph, so whatever can fail in an import fails in a scratch graph first.
namespace weft::detail {

/// The tensors of an `input_map`, by the names of those that they replace.
using Replacements = std::map<std::string, Edge>;

inline Replacements replacements_of(const std::map<std::string, AnyTensor>& input_map, Location where) {
  Replacements replacements;
  for (const auto& [name, tensor] : input_map) {
    require_usable(*edge_of(tensor, where)->node, default_store());
    replacements[name] = edge_of(tensor, where);
  }
  return replacements;
}

/// Calls `build` with a scratch graph as the default one, and with stand-ins for the `replacements` in it.
inline void dry_run(const Replacements& replacements, Location where,
                    const std::function<void(const Replacements&)>& build) {
  default_store().require_not_finalized();
  const Graph scratch;
  const auto as_default = scratch.as_default();
  Replacements stand_ins;
  for (const auto& [name, edge] : replacements) {
    OpPtr op = edge->node->op->type == "Const" ? edge->node->op : op_for(Placeholder{edge->dtype, edge->shape});
    stand_ins[name] = add_node(store_of(scratch), std::move(op), {}, {"weft.mapped_input", where}).output();
  }
  build(stand_ins);
}

/// Throws unless `replacement` can stand for the file's tensor of a name, dtype and shape.
inline void require_fit(Edge replacement, std::string_view name, DType dtype, const Shape& shape) {
  if (dtype == replacement->dtype && shape.is_compatible_with(replacement->shape)) return;
  fail("input_map gives ", to_string(replacement->dtype), " of shape ", replacement->shape, " for '", name,
       "', which is ", to_string(dtype), " of shape ", shape);
}

/// Takes a bound on what the graph's nodes from `first` on need, in the scratch graph and the real one, from `limits`.
inline void take_memory_of_nodes(const GraphStore& graph, std::size_t first, io::Limits& limits) {
  for (std::size_t id = first; id < graph.size(); ++id) {
    const Node& node = graph.node(id);
    const std::uint64_t bytes =
        sizeof(Node) + node.name.size() + node.outputs.size() * sizeof(Output) + node.inputs.size() * sizeof(Edge);
    take_memory("a node", 4 * bytes, limits);
  }
}

}  // namespace weft::detail
