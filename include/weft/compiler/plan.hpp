#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

#include "weft/compiler/footprint.hpp"
#include "weft/compiler/request.hpp"
#include "weft/core/table.hpp"
#include "weft/graph/walk.hpp"

namespace weft::detail {

/// All about a run that does not depend on shapes: which nodes run, in what order, and in which stages.
class Plan {
 public:
  /// Nodes whose shapes follow from those of the imports. A node whose shape depends on data ends a stage.
  struct Stage {
    std::size_t begin = 0, end = 0;
    Edges imports{}, exports{};
    /// Variables of earlier stages that none of those wrote, which need no export and so no copy.
    Edges variables{};
  };

  /// With `anything_can_fail`, every write can be undone.
  explicit Plan(Request asked, bool anything_can_fail = false) : request(std::move(asked)) {
    for (const Edge feed : request.feeds) {
      if (!ports.add(feed, port_count++)) fail("tensor '", feed->name(), "' is fed twice");
    }
    order_nodes(prune());
    find_writes(anything_can_fail);
    find_footprint();
    split_stages();
  }

  bool is_fed(Edge edge) const { return ports.get(edge, request.feeds.size()) < request.feeds.size(); }

  Request request;
  Nodes order;
  Table<const Node*, std::size_t> position;
  /// Nodes that run even if nothing reads them.
  Set<const Node*> forced;
  /// Where the part that sees and makes writes begins, and where nothing can throw any more.
  std::size_t commit = 0, safe = 0;
  /// For each written variable, the position of its last write.
  Table<const Node*, std::size_t> last_write;
  /// The variables that are written before an op that can throw.
  Nodes undone;
  /// How many of the first nodes only get input, before the run needs any variable.
  std::size_t prologue = 0;
  Footprint footprint;
  std::vector<Stage> stages;
  Set<Edge> crosses_stages;
  /// The feeds come first.
  Table<Edge, std::size_t> ports;
  /// For each node whose shapes depend on data, the port of its first output.
  Table<const Node*, std::size_t> first_port;
  std::size_t port_count = 0;

 private:
  /// Calls `visit` for each input that another node of this run has to compute.
  template <class Visit> void for_each_predecessor(const Node& node, const Visit& visit) const {
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (!names_variable(node.op->use(i)) && !is_fed(node.inputs[i])) visit(node.inputs[i]->node);
    }
    // What a body's node must wait for outside that body, the op that owns the body waits for.
    for (const Node* input : node.control_inputs) {
      if (input->body == node.body) visit(input);
    }
  }

  Nodes prune() {
    Nodes roots = request.targets;
    forced.add_all(roots);
    for (const Edge fetch : request.fetches) {
      if (!is_fed(fetch)) roots.push_back(fetch->node);
    }
    Nodes nodes = ancestors(std::move(roots), [this](const Node& node, Nodes& next) {
      forced.add_all(node.control_inputs);
      for_each_predecessor(node, [&](const Node* input) { next.push_back(input); });
    });
    for (const Node* node : nodes) {
      if (!node->traits().must_be_fed || is_fed(node->output())) continue;
      fail("placeholder '", node->output()->name(), "' of dtype ", to_string(node->output()->dtype), " and shape ",
           node->output()->shape, " must be fed (built at ", node->location, ")");
    }
    std::erase_if(nodes, [](const Node* node) { return node->traits().must_be_fed; });
    return nodes;
  }

  /// The ops that wait for input and what they need, up to the first such op that depends on a variable.
  Set<const Node*> find_prologue(const Nodes& nodes) const {
    Set<const Node*> needs_variables, found;
    Nodes waiting;
    for (const Node* node : nodes) {
      bool needs = node->traits().is_variable ||
                   std::any_of(node->traits().uses.begin(), node->traits().uses.end(), names_variable);
      for_each_predecessor(*node, [&](const Node* input) { needs = needs || needs_variables.contains(input); });
      if (needs) needs_variables.add(node);
      if (!node->traits().waits) continue;
      if (needs) break;
      waiting.push_back(node);
    }
    found.add_all(ancestors(std::move(waiting), [this](const Node& node, Nodes& next) {
      for_each_predecessor(node, [&](const Node* input) { next.push_back(input); });
    }));
    return found;
  }

  /// Creation order, except that the prologue goes first, and then whatever does not depend on a write or a fresh read.
  void order_nodes(Nodes nodes) {
    Set<const Node*> late;
    for (const Node* node : nodes) {
      bool is_late = std::any_of(node->traits().uses.begin(), node->traits().uses.end(), names_variable);
      for_each_predecessor(*node, [&](const Node* input) { is_late = is_late || late.contains(input); });
      if (is_late) late.add(node);
    }
    // Element-wise work that only writes consume joins them, so that it is done in the same pass.
    Set<const Node*> needed_early(forced);
    for (const Edge fetch : request.fetches) needed_early.add(fetch->node);
    for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
      const OpTraits& traits = (*node)->traits();
      if (traits.elementwise && !traits.fallible && !needed_early.contains(*node)) late.add(*node);
      if (!late.contains(*node)) for_each_predecessor(**node, [&](const Node* input) { needed_early.add(input); });
    }
    const Set<const Node*> first = find_prologue(nodes);
    for (const int part : {0, 1, 2}) {
      prologue = std::exchange(commit, order.size());
      for (const Node* node : nodes) {
        if ((first.contains(node) ? 0 : late.contains(node) ? 2 : 1) != part) continue;
        position.add(node, order.size());
        order.push_back(node);
      }
    }
  }

  void find_footprint() {
    Set<const Node*> seen;
    const auto use = [&](const Node* variable) {
      if (!seen.add(variable)) return;
      footprint.used.push_back(variable);
      if (last_write.contains(variable)) footprint.written.push_back(variable);
    };
    for (std::size_t at = 0; at < order.size(); ++at) {
      const Node& node = *order[at];
      if (node.traits().is_variable) use(&node);
      for (std::size_t i = 0; i < node.inputs.size(); ++i) {
        if (names_variable(node.op->use(i))) use(node.inputs[i]->node);
      }
      footprint.waits_midway = footprint.waits_midway || (node.traits().waits && at >= prologue);
      footprint.is_stateful = footprint.is_stateful || node.traits().stateful;
    }
  }

  void find_writes(bool anything_can_fail) {
    for (std::size_t at = 0; at < order.size(); ++at) {
      if (anything_can_fail || order[at]->traits().fallible || order[at]->traits().dynamic) safe = at + 1;
    }
    for (std::size_t at = commit; at < order.size(); ++at) {
      const Node& node = *order[at];
      for (std::size_t i = 0; i < node.inputs.size(); ++i) {
        if (!writes_variable(node.op->use(i))) continue;
        const Node* variable = node.inputs[i]->node;
        if (first_write_.add(variable, at) && at < safe) undone.push_back(variable);
        last_write[variable] = at;
      }
    }
  }

  void split_stages() {
    stages.emplace_back();
    std::vector<std::size_t> stage_at;
    Set<Edge> imported;
    const auto bring_in = [&](Edge edge) {
      if (!is_fed(edge) && position.at(edge->node) >= stages.back().begin) return;
      const bool is_unchanged = first_write_.get(edge->node, order.size()) >= stages.back().begin;
      if (edge->node->traits().is_variable && !is_fed(edge) && is_unchanged) {
        if (imported.add(edge)) stages.back().variables.push_back(edge);
        return;
      }
      crosses_stages.add(edge);
      if (imported.add(edge)) stages.back().imports.push_back(edge);
      if (!ports.add(edge, port_count)) return;
      ++port_count;
      stages[stage_at[position.at(edge->node)]].exports.push_back(edge);
    };
    for (std::size_t at = 0; at < order.size(); ++at) {
      const Node& node = *order[at];
      stage_at.push_back(stages.size() - 1);
      for (std::size_t i = 0; i < node.inputs.size(); ++i) {
        if (!names_variable(node.op->use(i))) bring_in(node.inputs[i]);
      }
      stages.back().end = at + 1;
      if (!node.traits().dynamic) continue;
      first_port.add(&node, port_count);
      for (const Output& output : node.outputs) ports.add(&output, port_count++);
      stages.push_back({at + 1, at + 1});
      imported = {};
    }
    for (const Edge fetch : request.fetches) bring_in(fetch);
  }

  Table<const Node*, std::size_t> first_write_;
};

}  // namespace weft::detail
