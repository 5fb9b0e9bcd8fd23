#pragma once

#include <cstddef>
#include <utility>

#include "weft/compiler/pruned_graph.hpp"
#include "weft/core/ownership.hpp"

namespace weft::detail {

/// One pass of a rewrite over a request. A rule looks at a node and what leads to it, and may add nodes that compute
/// the same value in another way. The user's nodes stay as they are, so each can still be fetched.
class Rewriter {
 public:
  explicit Rewriter(PrunedGraph& graph) : graph_(graph) {
    for (const Edge fetch : graph.fetches) ++readers_[resolve(fetch)];
    for (const Node* node : graph.nodes) {
      if (!is_computed(*node)) continue;
      for (std::size_t i = 0; i < node->inputs.size(); ++i)
        readers_[input(*node, i)] += node->op->use(i) == Use::value ? 1U : 0U;
    }
  }

  /// Calls `rule(node)` for each node that `can_change`, in order. It gives null, or the result of a node that it has
  /// added, which replaces the node. `change` follows the node's name in `explain`.
  template <class Rule> void apply(const char* change, const Rule& rule) {
    for_each_match(rule, [&](const Node& node, const Node& result) {
      graph_.replacements.add(&node, &result);
      graph_.rewritten.add(&node, change);
    });
  }

  /// The same for a rule that holds only for some shapes. In a run whose shapes the added nodes refuse, or for which
  /// they give another shape, the node is computed as it was written.
  template <class Rule> void offer(const Rule& rule) {
    is_offering_ = true;
    for_each_match(rule, [&](const Node& node, const Node& result) { graph_.shortcuts.add(&node, &result); });
  }

  /// Whether a node is computed, has one output that is not fed, and may move or go without anybody noticing.
  bool can_change(const Node& node) const {
    return is_computed(node) && is_movable(node) && !is_optional(node) && node.outputs.size() == 1 &&
           !graph_.is_fed(node.output());
  }

  /// A node's input, or what has replaced that.
  Edge input(const Node& node, std::size_t i) const { return resolve(node.inputs[i]); }

  /// The node that computes a value, if that can be part of a pattern, and otherwise null. So a feed cuts a pattern.
  const Node* producer(Edge value) const {
    return !graph_.is_fed(value) && can_change(*value->node) ? value->node : nullptr;
  }

  /// Whether one node reads the value, and no fetch. A rule that would compute a value twice otherwise asks this.
  bool has_one_reader(Edge value) const { return reader_count(value) == 1; }
  std::size_t reader_count(Edge value) const { return readers_.get(value); }

  /// Adds a node with one output before the one that the rule is looking at.
  Edge add(OpPtr op, Edges inputs) {
    auto* const node = new AddedNode();
    graph_.added.push_back(share_untyped(node));
    node->origin = &origin_of(*current_);
    node->is_optional = is_offering_;
    node->graph = current_->graph;
    node->id = AddedNode::first_id + graph_.added.size();
    node->name = current_->name;
    node->location = current_->location;
    node->body = current_->body;
    node->op = std::move(op);
    node->inputs = std::move(inputs);
    node->outputs.push_back({node, 0, node->op->dtypes[0], static_shape(*node)});
    order_.push_back(node);
    return node->output();
  }

  /// Keeps an object for as long as the added nodes live.
  template <class T> const T* keep(T object) {
    graph_.added.push_back(share_untyped(new T(std::move(object))));
    return static_cast<const T*>(graph_.added.back().get());
  }

 private:
  template <class Rule, class Replace> void for_each_match(const Rule& rule, const Replace& replace) {
    for (const Node* node : graph_.nodes) {
      current_ = node;
      if (const Edge result = can_change(*node) ? rule(*node) : nullptr) replace(*node, *result->node);
      order_.push_back(node);
    }
    graph_.nodes = std::exchange(order_, {});
    find_bypassed();
  }

  static bool is_movable(const Node& node) {
    const OpTraits& traits = node.traits();
    return traits.pure && !traits.fallible && !traits.dynamic && node.control_inputs.empty();
  }

  /// Shapes that clash are reported when the run's shapes are inferred, in the words of the user's own node.
  static Shape static_shape(const Node& node) {
    try {
      return infer_shapes(*node.op, shapes_of(node.inputs))[0];
    } catch (const InvalidArgumentError&) {
      return Shape::unknown();
    }
  }

  bool is_computed(const Node& node) const {
    return !graph_.replacements.contains(&node) && !graph_.bypassed.contains(&node);
  }

  Edge resolve(Edge value) const {
    while (!graph_.is_fed(value) && graph_.replacements.contains(value->node))
      value = graph_.replacements.at(value->node)->output(static_cast<std::size_t>(value->index));
    return value;
  }

  void find_bypassed() {
    NodeSet reached;
    for (const Edge fetch : graph_.fetches) {
      if (!graph_.is_fed(fetch)) reached.add(fetch->node);
    }
    graph_.bypassed = {};
    for_each_node_backwards(graph_.nodes, 0, graph_.nodes.size(), [&](const Node& node) {
      if (is_movable(node) && !reached.contains(&node) && !graph_.forced.contains(&node)) {
        graph_.bypassed.add(&node);
      } else if (graph_.rewritten.contains(&node)) {
        reached.add(graph_.replacements.at(&node));
      } else {
        graph_.for_each_predecessor(node, [&](const Node* before) { reached.add(before); });
      }
    });
  }

  PrunedGraph& graph_;
  EdgeTable<std::size_t> readers_;
  const Node* current_ = nullptr;
  Nodes order_;
  bool is_offering_ = false;
};

}  // namespace weft::detail
