#pragma once

#include <string_view>
#include <vector>

#include "weft/graph/collections.hpp"
#include "weft/graph/constant.hpp"
#include "weft/graph/subgraph.hpp"
#include "weft/ops/described.hpp"

// The moving statistics of batch normalizations, whose updates belong to a training step.
namespace weft::detail {

struct MovingStatistics {
  /// The assignments to the mean and to the variance.
  Edges assignments;
  /// What those variables held just before.
  Edges earlier;
  double momentum;
  /// What a run must include for them to move: the assignments, or the trigger of a body's.
  Edges triggers;
};

struct StatisticsUpdates {
  static constexpr std::string_view key = "statistics";
  /// By the node whose use in a step calls for them.
  Table<const Node*, std::vector<MovingStatistics>> by_cause;
};

/// Whether the run includes another node.
class IsInRun final : public Op {
 public:
  explicit IsInRun(const Node& other) : Op("IsInRun", {DType::boolean}), other_(other) {}

  Shapes infer(const Shapes& /*inputs*/) const override { return {Shape{}}; }

  Kernel lower(const Binding& binding) const override {
    return Call{[is_in = binding.planned.contains(&other_)](const Frame& frame) { *frame.output<bool>() = is_in; }};
  }

 private:
  const Node& other_;
};

/// Nothing can ask for an assignment in a branch or loop, so it always runs, but acts only if the run has its trigger.
struct UpdateSwitch {
  explicit UpdateSwitch(GraphStore& graph) {
    const Scoped<ControlInputs> independent(&graph, {});
    const Scoped<CurrentBody> top_level(&graph, {});
    trigger = add_scalar(graph, DType::boolean, 1, "update_statistics");
    is_on = add_node(graph, make_op<IsInRun>(*trigger->node), {}, {}).output();
  }

  Edge trigger, is_on;
};

/// Has each optimizer step that depends on `cause` run the triggers, which also join `GraphKeys::update_ops`.
inline void update_with_training(Edge cause, const MovingStatistics& statistics) {
  for (const Edge trigger : statistics.triggers) collect(GraphKeys::update_ops, trigger);
  cause->node->graph->with<StatisticsUpdates>(
      [&](StatisticsUpdates& updates) { updates.by_cause[cause->node].push_back(statistics); });
}

/// Those that the tensors depend on, also in branches and loops, in the order of their updates.
inline std::vector<MovingStatistics> statistics_behind(const Edges& tensors) {
  return tensors[0]->node->graph->with<StatisticsUpdates>([&](const StatisticsUpdates& updates) {
    std::vector<MovingStatistics> found;
    if (updates.by_cause.empty()) return found;
    const auto inputs_of = [](const Node& node, Nodes& next) {
      for (const Edge input : node.inputs) next.push_back(input->node);
      const auto* owner = dynamic_cast<const Described*>(node.op.get());
      for (const Subgraph* body : owner != nullptr ? owner->bodies() : std::vector<const Subgraph*>()) {
        for (const Edge result : body->results) next.push_back(result->node);
      }
    };
    for (const Node* node : ancestors(nodes_of(tensors), inputs_of)) {
      if (const auto* own = updates.by_cause.find(node)) found.insert(found.end(), own->begin(), own->end());
    }
    return found;
  });
}

}  // namespace weft::detail
