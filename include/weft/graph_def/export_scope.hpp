#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <map>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "weft/graph/composite.hpp"
#include "weft/graph_def/exported_node.hpp"

namespace weft::detail {

/// What the functions of one loop or branch take from outside. They are its last arguments, after the `leading` ones.
struct CapturedArguments {
  static std::string argument_name(std::size_t position) { return concat("argument", position); }

  std::string name_of(Edge edge) {
    const auto position = static_cast<std::size_t>(std::find(edges.begin(), edges.end(), edge) - edges.begin());
    if (position == edges.size()) edges.push_back(edge);
    return argument_name(leading.size() + position);
  }

  std::vector<DType> leading{};
  Edges edges{};
};

/// Writes the nodes of the main graph or of one function. It goes from the last to the first, so that only what a
/// written node refers to is looked at.
class ExportScope {
 public:
  explicit ExportScope(ExportContext& context, const Body* body = nullptr, CapturedArguments* captured = nullptr)
      : context_(context), body_(body), captured_(captured) {}

  /// Has a name stand for a tensor, whose own node is then left out.
  void bind(Edge edge, std::string name) { bound_[edge] = std::move(name); }

  void need(const Node& node) {
    if (node.outputs.size() != 1 || !bound_.contains(node.output())) pending_.emplace(node.id, &node);
  }

  /// Names a tensor, and sees that it gets into this scope.
  std::string use(Edge edge) {
    if (const auto found = bound_.find(edge); found != bound_.end()) return found->second;
    if (!is_inside(*edge->node)) return captured_->name_of(edge);
    // An importer gives one name to several results, of which the others may have no rule.
    if (is_own_op(*edge->node, "IdentityN") && edge->node->control_inputs.empty())
      return use(edge->node->inputs[static_cast<std::size_t>(edge->index)]);
    if (static_cast<std::size_t>(edge->index) >= result_count(*edge->node))
      refuse_export("it is part of the gradient of '", edge->node->name, "'");
    need(*edge->node);
    return input_name(edge);
  }

  /// A node to write in this scope.
  ExportedNode exported(const Node& node) {
    return {node, context_, [this](Edge edge) { return use(edge); }};
  }

  /// All that is needed, with each node after its inputs.
  std::vector<NodeDef> write_needed() {
    while (!pending_.empty()) {
      const Node& node = *pending_.extract(std::prev(pending_.end())).mapped();
      try {
        write(node);
      } catch (Error& error) {
        node.blame(error);
        throw;
      }
    }
    write_variables();
    std::reverse(reversed_.begin(), reversed_.end());
    return std::move(reversed_);
  }

 private:
  /// The outputs after these are saved for a gradient.
  static std::size_t result_count(const Node& node) {
    if (as_composite(node) != nullptr) return expansion_of(node).results.size();
    const auto bodies = node.op->bodies();
    return bodies.empty() ? node.outputs.size() : bodies[0]->results.size();
  }

  /// A branch that is always taken is written into the scope around it.
  bool is_inside(const Node& node) const {
    const Body* body = node.body;
    while (body != nullptr && body != body_) body = body->outer;
    return captured_ == nullptr || (body != nullptr && !node.traits().is_variable);
  }

  void write(const Node& node) {
    if (node.traits().is_variable) return variables_.push_back(&node);
    FrozenGraph& frozen = context_.frozen;
    ExportedNode n = exported(node);
    if (frozen.relies_on(node)) {
      n.finish_as_identity(n.input(0));
    } else if (const Edge side = frozen.selected_side(node)) {
      n.finish_as_identity(n.use(side));
    } else if (const ExportContext::Rule rule = context_.rule_for(node)) {
      rule(n);
    } else if (as_composite(node) != nullptr) {
      n.finish_as_identities(n.use_all(expansion_of(node).results));
    } else {
      n.refuse(writes_variables(node) ? "a frozen graph has no variables to write"
                                      : "weft has no rule to write it in TensorFlow's ops");
    }
    // The op that owns a body waits for what that body's nodes wait for outside it.
    for (const Node* input : frozen.control_inputs(node)) {
      if (!is_inside(*input) || input->op->is<Parameter>()) continue;
      need(*input);
      n.written.back().input.push_back('^' + input->name);
    }
    std::move(n.written.rbegin(), n.written.rend(), std::back_inserter(reversed_));
  }

  void write_variables() {
    const auto unchanging = context_.frozen.hold_variables();
    for (const Node* variable : variables_) {
      const Edge value = variable->output();
      const Attrs attrs{{"dtype", value->dtype},
                        {"value", copy_of_tensor(context_.frozen.memory_of(*variable), value->dtype, value->shape)}};
      reversed_.push_back({variable->name, "Const", {}, attrs});
    }
  }

  ExportContext& context_;
  const Body* body_;
  CapturedArguments* captured_;
  std::unordered_map<Edge, std::string> bound_;
  std::map<std::size_t, const Node*> pending_;
  std::vector<NodeDef> reversed_;
  Nodes variables_;
};

}  // namespace weft::detail
