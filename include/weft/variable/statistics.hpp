#pragma once

#include <string_view>

#include "weft/graph/collections.hpp"
#include "weft/graph/constant.hpp"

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
  Table<const Node*, List<MovingStatistics>> by_cause;
};

/// Whether the run includes another node.
struct IsInRun {
  const Node* other;
  WEFT_ATTRIBUTES(other)
};

/// Nothing can ask for an assignment in a branch or loop, so it always runs, but acts only if the run has its trigger.
struct UpdateSwitch {
  explicit UpdateSwitch(GraphStore& graph);

  Edge trigger, is_on;
};

/// Has each optimizer step that depends on `cause` run the triggers, which also join `GraphKeys::update_ops`.
void update_with_training(Edge cause, const MovingStatistics& statistics);

/// Those that the tensors depend on, also in branches and loops, in the order of their updates.
List<MovingStatistics> statistics_behind(const Edges& tensors);

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/variable/statistics.ipp"
#endif
