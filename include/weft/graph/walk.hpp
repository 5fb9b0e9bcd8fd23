#pragma once

#include <algorithm>
#include <vector>

#include "weft/core/table.hpp"
#include "weft/graph/builder.hpp"

namespace weft::detail {

inline Nodes nodes_of(const Edges& edges) {
  Nodes nodes;
  nodes.reserve(edges.size());
  for (const Edge edge : edges) nodes.push_back(edge->node);
  return nodes;
}

inline bool writes_variables(const Node& node) {
  return std::any_of(node.traits().uses.begin(), node.traits().uses.end(), writes_variable);
}

/// The `roots` and all that `follow(node, next)` leads to from them, in creation order. It does not recurse, so a
/// graph may be of any depth.
template <class Follow> Nodes ancestors(Nodes roots, const Follow& follow) {
  Nodes found;
  Set<const Node*> seen;
  while (!roots.empty()) {
    const Node* node = roots.back();
    roots.pop_back();
    if (!seen.add(node)) continue;
    found.push_back(node);
    follow(*node, roots);
  }
  std::sort(found.begin(), found.end(), [](const Node* a, const Node* b) { return a->id < b->id; });
  return found;
}

}  // namespace weft::detail
