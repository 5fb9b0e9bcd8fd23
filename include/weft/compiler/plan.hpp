#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

#include "weft/compiler/footprint.hpp"
#include "weft/compiler/merge_equal.hpp"
#include "weft/compiler/schedule.hpp"
#include "weft/graph/constant.hpp"

namespace weft::detail {

struct PlanOptions {
  /// Whether rewrites may replace nodes.
  bool rewrites = true;
  /// Whether the run can fail after any write, as it can when the plan is a branch or loop body within another.
  bool can_fail_anywhere = false;
  /// Whether it is a branch or loop body, whose run may write variables that the body does not.
  bool is_body = false;
};

/// The passes over one request's nodes, or those of a branch or loop body, before they are put in order.
inline void rewrite(PrunedGraph& graph) {
  EqualNodes::merge(graph);
  Set<Rewrite> done;
  for (const Node* node : Nodes(graph.nodes)) {
    const Rewrite pass = node->op->rewrite;
    if (pass != nullptr && done.add(pass)) pass(graph);
  }
}

/// All about a run that does not depend on shapes: which nodes run, in what order, and in which stages.
class Plan : public Schedule {
 public:
  /// A part of a plan whose shapes all follow from those of its imports. A node whose output shapes depend on data ends
  /// a stage.
  struct Stage {
    /// Its nodes, as positions in the plan's order.
    std::size_t begin = 0, end = 0;
    /// The values that it takes from feeds and earlier stages, and those that it leaves for later stages.
    Edges imports{}, exports{};
    /// The constants of earlier stages, and the variables that none of those wrote. They need no export and so no copy.
    Edges sources{};
    /// The port of each export.
    List<std::size_t> export_ports{};
    /// The first of the ports for the outputs of the node that ends it.
    std::size_t first_dynamic_port = 0;
    /// The ports that no later stage reads.
    List<std::size_t> expiring_ports{};
  };

  explicit Plan(Request asked, PlanOptions its_options = {})
      : request(std::move(asked)), options(its_options), graph(request) {
    if (options.rewrites) rewrite(graph);
    static_cast<Schedule&>(*this) = schedule_nodes(graph, request.fetches);
    for (const Edge feed : request.feeds) ports.add(feed, port_count++);
    stages.emplace_back();
    for_each_node(order, 0, order.size(), [this](const Node& node, std::size_t at) {
      position.add(&node, at);
      note_effects(node, at);
      add_to_stage(node, at);
    });
    for (const Edge fetch : request.fetches) bring_in(fetch);
    find_expiring_ports();
  }

  bool is_last(const Stage& stage) const { return &stage == &stages.back(); }
  /// What a stage leaves behind: its exports, or the fetches if it is the last.
  const Edges& results_of(const Stage& stage) const { return is_last(stage) ? request.fetches : stage.exports; }
  /// Whether the run can still fail after a write at this position, which must then go to the undo log first.
  bool needs_undo(std::size_t at) const { return options.can_fail_anywhere || at < first_safe; }

  /// Whether a variable keeps its value from a stage's start to the end of the run. While a run waits for input, other
  /// runs may write it.
  bool is_fixed(const Node& variable, const Stage& stage) const {
    return !options.is_body && !last_write.contains(&variable) && after_last_wait_ <= stage.begin;
  }

  Request request;
  PlanOptions options;
  PrunedGraph graph;
  NodeTable<std::size_t> position;
  /// From this position on, no node can throw.
  std::size_t first_safe = 0;
  /// For each written variable, the position of its last write.
  NodeTable<std::size_t> last_write;
  Footprint footprint;
  List<Stage> stages;
  EdgeSet crosses_stages;
  /// The port of each value that enters a stage. The feeds come first.
  EdgeTable<std::size_t> ports;
  std::size_t port_count = 0;

 private:
  void note_effects(const Node& node, std::size_t at) {
    const OpTraits& traits = node.traits();
    if (traits.fallible || traits.dynamic) first_safe = at + 1;
    if (traits.waits) after_last_wait_ = at + 1;
    footprint.waits_midway = footprint.waits_midway || (traits.waits && at >= first_early);
    footprint.is_stateful = footprint.is_stateful || traits.stateful;
    if (traits.is_variable && used_.add(&node)) footprint.used.push_back(&node);
    for (std::size_t i = 0; i < std::min(traits.uses.size(), node.inputs.size()); ++i) {
      if (!names_variable(traits.uses[i])) continue;
      const Node* variable = node.inputs[i]->node;
      if (used_.add(variable)) footprint.used.push_back(variable);
      if (!writes_variable(traits.uses[i])) continue;
      if (first_write_.add(variable, at)) footprint.written.push_back(variable);
      last_write[variable] = at;
    }
  }

  void add_to_stage(const Node& node, std::size_t at) {
    stages.back().end = at + 1;
    if (graph.bypassed.contains(&node)) return;
    for (std::size_t i = 0; i < node.inputs.size() && !graph.rewritten.contains(&node); ++i) {
      const bool graph_knows_enough = node.op->use(i) == Use::shape && node.inputs[i]->shape.is_fully_defined();
      if (!names_variable(node.op->use(i)) && !graph_knows_enough) bring_in(node.inputs[i]);
    }
    if (const Node* replacement = graph.replacements.get(&node)) {
      for (const Output& output : replacement->outputs) bring_in(&output);
    }
    if (!graph.is_dynamic(node)) return;
    stages.back().first_dynamic_port = port_count;
    for (const Output& output : node.outputs) ports.add(&output, port_count++);
    stages.push_back({at + 1, at + 1});
    imported_ = {};
  }

  /// Makes a value available in the newest stage.
  void bring_in(Edge edge) {
    Stage& stage = stages.back();
    const bool is_fed = graph.is_fed(edge);
    if (!is_fed && (stage.begin == 0 || position.at(edge->node) >= stage.begin)) return;
    // A part of a shortcut may have no shape and no value. Without it, the later stage does not take that shortcut.
    if (is_optional(*edge->node) || !imported_.add(edge)) return;
    const bool is_unwritten =
        edge->node->traits().is_variable && first_write_.get(edge->node, order.size()) >= stage.begin;
    if (!is_fed && (is_unwritten || edge->node->op->is<Const>())) return stage.sources.push_back(edge);
    crosses_stages.add(edge);
    stage.imports.push_back(edge);
    if (!ports.add(edge, port_count)) return;
    const auto ends_before = [at = position.at(edge->node)](const Stage& earlier) { return earlier.end <= at; };
    Stage& producer = *std::partition_point(stages.begin(), stages.end(), ends_before);
    producer.exports.push_back(edge);
    producer.export_ports.push_back(port_count++);
  }

  void find_expiring_ports() {
    List<std::size_t> last_stage(port_count);
    for (std::size_t i = 0; i < stages.size(); ++i) {
      for (const Edge edge : stages[i].imports) last_stage[ports.at(edge)] = i;
      if (is_last(stages[i])) break;
      const std::size_t outputs = order[stages[i].end - 1]->outputs.size();
      for (std::size_t k = 0; k < outputs; ++k) last_stage[stages[i].first_dynamic_port + k] = i;
    }
    for (std::size_t port = 0; port < port_count; ++port) stages[last_stage[port]].expiring_ports.push_back(port);
  }

  std::size_t after_last_wait_ = 0;
  NodeSet used_;
  NodeTable<std::size_t> first_write_;
  /// What the newest stage has brought in so far.
  EdgeSet imported_;
};

}  // namespace weft::detail
