#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "weft/compiler/pruned_graph.hpp"

namespace weft::detail {

/// Common subexpression elimination: replaces each pure node by an earlier one with an equal op on equal inputs.
/// A replaced node stays in the graph and shares the other's outputs, so it can still be fetched, and a region that
/// contains it still runs as one loop.
class EqualNodes {
 public:
  static void merge(PrunedGraph& graph) {
    EqualNodes classes(graph);
    for_each_node(graph.nodes, [&](const Node& node) {
      const Node* first = classes.can_merge(node) ? classes.add(node) : &node;
      if (first != &node && !is_cheaper_to_repeat(node, *first)) graph.replacements.add(&node, first);
    });
  }

 private:
  explicit EqualNodes(const PrunedGraph& graph) : graph_(graph) {}

  bool can_merge(const Node& node) const {
    const auto is_fed = [this](const Output& output) { return graph_.is_fed(&output); };
    return node.traits().pure && !node.traits().stateful && !names_variables(node) && !node.outputs.empty() &&
           node.outputs.none_of(is_fed);
  }

  /// Whether it only spreads scalars over a shape, which costs nothing inside a fused loop.
  static bool is_fill(const Node& node) {
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.op->use(i) == Use::value && node.inputs[i]->shape.rank() != 0) return false;
    }
    return node.traits().elementwise && node.output()->shape.rank() != 0;
  }

  /// Constants, fills and scatters would only gain a buffer by being shared. A node with a fused loop keeps it, rather
  /// than wait for a twin that would be computed op by op. Their readers still count as having equal inputs.
  static bool is_cheaper_to_repeat(const Node& node, const Node& first) {
    const bool loses_region = node.region.load(std::memory_order_acquire) != nullptr &&
                              first.region.load(std::memory_order_acquire) == nullptr;
    return node.inputs.empty() || is_fill(node) || node.traits().scatters || loses_region;
  }

  /// The same output of the first node that equals this one's.
  Edge canonical(Edge edge) const {
    const Node* first = first_equal_.get(edge->node);
    return first == nullptr ? edge : first->output(static_cast<std::size_t>(edge->index));
  }

  bool are_equal(const Node& a, const Node& b) const {
    const auto same_value = [this](Edge x, Edge y) { return canonical(x) == canonical(y); };
    return std::equal(a.inputs.begin(), a.inputs.end(), b.inputs.begin(), b.inputs.end(), same_value) &&
           a.control_inputs == b.control_inputs && a.device == b.device && a.op->equals(*b.op);
  }

  /// Gives the first node so far that equals this one, which may be itself.
  const Node* add(const Node& node) {
    std::uint64_t key = node.op->hash();
    const auto mix = [&key](const void* address) {
      key = (key ^ reinterpret_cast<std::uintptr_t>(address)) * 0x100000001B3U;
    };
    for (const Edge input : node.inputs) mix(canonical(input));
    for (const Node* input : node.control_inputs) mix(input);
    // Unequal nodes with one hash take the keys after it.
    for (; !by_hash_.add(key, &node); ++key) {
      const Node* earlier = by_hash_.at(key);
      if (!are_equal(*earlier, node)) continue;
      first_equal_.add(&node, earlier);
      return earlier;
    }
    return &node;
  }

  const PrunedGraph& graph_;
  Table<std::uint64_t, const Node*> by_hash_;
  NodeTable<const Node*> first_equal_;
};

}  // namespace weft::detail
