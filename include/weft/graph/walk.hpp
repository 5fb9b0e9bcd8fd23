#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <initializer_list>
#include <utility>

#include "weft/graph/builder.hpp"
#include "weft/graph/node_table.hpp"

namespace weft::detail {

inline Nodes nodes_of(const Edges& edges) {
  Nodes nodes;
  nodes.reserve(edges.size());
  for (const Edge edge : edges) nodes.push_back(edge->node);
  return nodes;
}

inline bool writes_variables(const Node& node) { return node.traits().uses.any_of(writes_variable); }

/// Asks the processor for the nodes that a pass over `nodes` will reach soon after `at`. A large graph does not fit
/// the caches, and the pass would otherwise wait for memory three times at each node: for the node, for its op and
/// lists, and for its inputs.
WEFT_NEVER_INLINE inline void prefetch_nodes(const Nodes& nodes, std::size_t at, bool backwards = false) {
  std::atomic_signal_fence(std::memory_order_acq_rel);  // or g++ drops the call as having no effect
  const auto ahead = [&](std::size_t distance) {
    const std::size_t index = backwards ? at - distance : at + distance;
    return index < nodes.size() ? nodes[index] : nullptr;
  };
  if (const Node* node = ahead(16)) {
    for (const void* member : std::initializer_list<const void*>{&node->id, &node->op, &node->outputs, &node->region})
      prefetch(member);
  }
  if (const Node* node = ahead(8)) {
    for (const void* part :
         std::initializer_list<const void*>{node->op.get(), &node->traits().fallible,
                                            static_cast<const void*>(node->inputs.data()), node->outputs.data()})
      prefetch(part);
  }
  if (const Node* node = ahead(4)) {
    for (const Edge input : node->inputs) prefetch(input);
  }
}

/// Calls `visit(node, position)` for the nodes from `begin` to before `end`, and prefetches as it goes.
template <class Visit> void for_each_node(const Nodes& nodes, std::size_t begin, std::size_t end, const Visit& visit) {
  for (std::size_t at = begin; at < end; ++at) {
    prefetch_nodes(nodes, at);
    visit(*nodes[at], at);
  }
}

template <class Visit> void for_each_node(const Nodes& nodes, const Visit& visit) {
  for_each_node(nodes, 0, nodes.size(), [&](const Node& node, std::size_t /*at*/) { visit(node); });
}

template <class Visit>
void for_each_node_backwards(const Nodes& nodes, std::size_t begin, std::size_t end, const Visit& visit) {
  for (std::size_t at = end; at-- > begin;) {
    prefetch_nodes(nodes, at, true);
    visit(*nodes[at]);
  }
}

/// The `roots` and all that `follow(node, next)` leads to from them, in creation order. It does not recurse, so a
/// graph may be of any depth.
template <class Follow> Nodes ancestors(Nodes roots, const Follow& follow) {
  List<std::pair<std::size_t, const Node*>> found;  // with the ids, so that sorting reads no node
  NodeSet seen;
  for (std::size_t at = 0; at < roots.size(); ++at) {
    prefetch_nodes(roots, at);
    const Node* node = roots[at];
    if (!seen.add(node)) continue;
    found.emplace_back(node->id, node);
    follow(*node, roots);
  }
  std::sort(found.begin(), found.end());
  roots.clear();
  for (const auto& entry : found) roots.push_back(entry.second);
  return roots;
}

}  // namespace weft::detail
