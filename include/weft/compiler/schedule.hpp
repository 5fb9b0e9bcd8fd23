#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>

#include "weft/compiler/pruned_graph.hpp"

namespace weft::detail {

/// The order in which a request's nodes run. It has three parts, each in creation order: the prologue, which waits for
/// input and needs no variable; the early nodes, which other runs can read alongside; and the late nodes, which write
/// variables or see those writes, and so run under the write lock.
struct Schedule {
  Nodes order;
  /// Where the early and the late part begin.
  std::size_t first_early = 0, first_late = 0;
};

/// The ops that wait for input and what they need, up to the first such op that depends on a variable.
inline NodeSet find_prologue(const PrunedGraph& graph) {
  if (!graph.waits) return {};
  NodeSet needs_variables;
  Nodes waiting;
  for (const Node* node : graph.nodes) {
    bool needs = node->traits().is_variable || names_variables(*node);
    graph.for_each_predecessor(*node, [&](const Node* input) { needs = needs || needs_variables.contains(input); });
    if (needs) needs_variables.add(node);
    if (!node->traits().waits) continue;
    if (needs) break;
    waiting.push_back(node);
  }
  return NodeSet(ancestors(std::move(waiting), [&](const Node& node, Nodes& next) {
    graph.for_each_predecessor(node, [&](const Node* input) { next.push_back(input); });
  }));
}

/// Decides which nodes are late. Besides those that must be, it delays two kinds that only late nodes read:
/// element-wise work, which then fuses with the write, and values made from nothing, such as initial values, which
/// then need no memory of their own.
class LateNodes {
 public:
  LateNodes(const PrunedGraph& graph, const Edges& fetches) : graph_(graph) {
    states_.reserve(graph.nodes.size());
    for_each_node(graph.nodes, [this](const Node& node) { classify(node); });
    for (const Edge fetch : fetches) states_[fetch->node].is_needed_early = true;
    for_each_node_backwards(graph.nodes, 0, graph.nodes.size(), [this](const Node& node) { delay_if_possible(node); });
    for_each_node(graph.nodes, [this](const Node& node) { limit_held_values(node); });
  }

  bool contains(const Node* node) const { return states_.at(node).must_be_late || states_.at(node).is_delayed; }

 private:
  /// A delayed node keeps its early inputs in memory. Two allow for an update from two gradients in one pass, while a
  /// longer sum, such as the gradient of a shared weight, is added up early, as its terms arrive.
  static constexpr std::size_t most_held = 2;

  struct State {
    bool must_be_late = false, is_made_from_nothing = false, is_needed_early = false, is_delayed = false;
    /// The early values that this delayed node keeps alive, followed by nulls.
    std::array<Edge, most_held> held{};
  };

  void classify(const Node& node) {
    const OpTraits& traits = node.traits();
    const auto is_fed = [this](Edge input) { return graph_.is_fed(input); };
    State state{.must_be_late = names_variables(node), .is_needed_early = graph_.forced.contains(&node)};
    state.is_made_from_nothing = !traits.is_variable && !traits.fallible && !traits.dynamic && !state.must_be_late &&
                                 node.inputs.none_of(is_fed);
    graph_.for_each_predecessor(node, [&](const Node* input) {
      const State before = states_.get(input);
      state.must_be_late = state.must_be_late || before.must_be_late;
      state.is_made_from_nothing = state.is_made_from_nothing && before.is_made_from_nothing;
    });
    states_.add(&node, state);
  }

  void delay_if_possible(const Node& node) {
    State& state = states_[&node];
    if (state.must_be_late) return;
    const bool is_worth_delaying = state.is_made_from_nothing || (node.traits().elementwise && !node.traits().fallible);
    state.is_delayed = is_worth_delaying && !state.is_needed_early;
    if (state.is_delayed) return;
    graph_.for_each_predecessor(node, [this](const Node* input) { states_[input].is_needed_early = true; });
  }

  void limit_held_values(const Node& node) {
    if (!states_.at(&node).is_delayed) return;
    std::array<Edge, most_held> held{};
    bool fits = true;
    const auto hold = [&](Edge value) {
      const auto is_place = [value](Edge place) { return place == nullptr || place == value; };
      const auto place = std::find_if(held.begin(), held.end(), is_place);
      fits = fits && place != held.end();
      if (fits) *place = value;
    };
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      const Edge input = node.inputs[i];
      if (node.op->use(i) != Use::value || !takes_run_memory(input)) continue;
      const State& producer = states_.at(input->node);
      if (!producer.is_delayed) hold(input);
      for (std::size_t k = 0; producer.is_delayed && k < most_held && producer.held[k] != nullptr; ++k)
        hold(producer.held[k]);
    }
    states_[&node].held = held;
    if (!fits) make_early(node);
  }

  bool takes_run_memory(Edge value) const {
    const bool is_constant_or_variable = value->node->inputs.empty() && !value->node->traits().stateful;
    return !graph_.is_fed(value) && !is_constant_or_variable && value->shape.rank() != 0;
  }

  void make_early(const Node& node) {
    for (Nodes pending{&node}; !pending.empty();) {
      const Node* next = pending.back();
      pending.pop_back();
      if (!std::exchange(states_[next].is_delayed, false)) continue;
      graph_.for_each_predecessor(*next, [&](const Node* input) { pending.push_back(input); });
    }
  }

  const PrunedGraph& graph_;
  NodeTable<State> states_;
};

inline Schedule schedule_nodes(const PrunedGraph& graph, const Edges& fetches) {
  const NodeSet prologue = find_prologue(graph);
  const LateNodes late(graph, fetches);
  std::array<Nodes, 3> parts;
  for_each_node(graph.nodes, [&](const Node& node) {
    parts[prologue.contains(&node) ? 0 : late.contains(&node) ? 2 : 1].push_back(&node);
  });
  Schedule schedule{{}, parts[0].size(), parts[0].size() + parts[1].size()};
  for (const Nodes& part : parts) schedule.order.insert(schedule.order.end(), part.begin(), part.end());
  return schedule;
}

}  // namespace weft::detail
