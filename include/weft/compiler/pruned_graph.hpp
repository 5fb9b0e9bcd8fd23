#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <utility>

#include "weft/compiler/request.hpp"
#include "weft/graph/node_table.hpp"
#include "weft/graph/walk.hpp"

namespace weft::detail {

/// A node that a rewrite has added to one request. It has the name and the line of its `origin`, a node of the graph.
struct AddedNode : Node {
  /// Above the ids of any graph's own nodes.
  static constexpr std::size_t first_id = std::size_t{1} << 31U;

  const Node* origin = nullptr;
  /// Whether it belongs to a shortcut, and so is simply left out if its shapes do not fit.
  bool is_optional = false;
};

inline bool is_optional(const Node& node) {
  return node.id >= AddedNode::first_id && static_cast<const AddedNode&>(node).is_optional;
}

inline const Node& origin_of(const Node& node) {
  return *(node.id < AddedNode::first_id ? &node : static_cast<const AddedNode&>(node).origin);
}

/// The nodes that one request needs, in creation order. Rewrites change this view, and never the user's graph.
struct PrunedGraph {
  explicit PrunedGraph(const Request& request) : fetches(request.fetches), forced(request.targets) {
    for (const Edge feed : request.feeds) {
      if (!fed.add(feed)) fail("tensor '", feed->name(), "' is fed twice");
    }
    Nodes roots = request.targets;
    for (const Edge fetch : request.fetches) {
      if (!is_fed(fetch)) roots.push_back(fetch->node);
    }
    bool has_placeholders = false;
    nodes = ancestors(std::move(roots), [&](const Node& node, Nodes& next) {
      has_placeholders = has_placeholders || node.traits().must_be_fed;
      waits = waits || node.traits().waits;
      forced.add_all(node.control_inputs);
      for_each_predecessor(node, [&](const Node* input) { next.push_back(input); });
    });
    if (!has_placeholders) return;
    nodes.remove_if([this](const Node* node) {
      if (node->traits().must_be_fed && !is_fed(node->output())) {
        fail("placeholder '", node->output()->name(), "' of dtype ", to_string(node->output()->dtype), " and shape ",
             node->output()->shape, " must be fed (built at ", node->location, ")");
      }
      return node->traits().must_be_fed;
    });
  }

  bool is_fed(Edge edge) const { return fed.contains(edge); }

  /// Whether the node's kernel finds its output shapes from data, which ends a stage.
  bool is_dynamic(const Node& node) const { return node.traits().dynamic && !replacements.contains(&node); }

  /// Calls `visit` for each node that must run before this one.
  template <class Visit> void for_each_predecessor(const Node& node, const Visit& visit) const {
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (!names_variable(node.op->use(i)) && !is_fed(node.inputs[i])) visit(node.inputs[i]->node);
    }
    // A control input from outside a loop or branch is a dependency of the loop or branch op instead.
    for (const Node* input : node.control_inputs) {
      if (input->body == node.body) visit(input);
    }
    if (const Node* replacement = replacements.get(&node)) visit(replacement);
    if (const Node* shortcut = shortcuts.get(&node)) visit(shortcut);
  }

  Nodes nodes;
  Edges fetches;
  /// Whether any of them may wait for input.
  bool waits = false;
  EdgeSet fed;
  /// Nodes that run even if nothing reads them.
  NodeSet forced;
  /// For a node that is not computed, the earlier node whose outputs stand for its own.
  NodeTable<const Node*> replacements;
  /// For a node that a rewrite has replaced, what that did. Such a node no longer reads its inputs.
  NodeTable<const char*> rewritten;
  /// For a node, an added one that replaces it in the runs in which the two have the same shape.
  NodeTable<const Node*> shortcuts;
  /// The nodes that rewrites have left without a reader. They never run, but their shapes are still checked.
  NodeSet bypassed;
  /// Owns the nodes that rewrites have added.
  List<std::shared_ptr<void>> added;
};

inline bool names_variables(const Node& node) { return node.traits().uses.any_of(names_variable); }

}  // namespace weft::detail
