#pragma once

#include <string_view>

#include "weft/core/table.hpp"
#include "weft/graph/collections.hpp"
#include "weft/graph/walk.hpp"

// Assignments that belong to a training step, such as those of batch normalization's moving statistics.
namespace weft::detail {

struct StatisticsUpdates {
  static constexpr std::string_view key = "statistics";
  /// By the node whose use in a step calls for them.
  Table<const Node*, Nodes> assignments;
};

/// Has each optimizer step that depends on `cause` run the `assignment`, which also joins `GraphKeys::update_ops`.
inline void update_with_training(Edge cause, Edge assignment) {
  collect(GraphKeys::update_ops, assignment);
  cause->node->graph->with<StatisticsUpdates>(
      [&](StatisticsUpdates& updates) { updates.assignments[cause->node].push_back(assignment->node); });
}

inline Nodes statistics_updates_behind(const Edges& tensors) {
  return tensors[0]->node->graph->with<StatisticsUpdates>([&](const StatisticsUpdates& updates) {
    Nodes found;
    if (updates.assignments.empty()) return found;
    const auto inputs_of = [](const Node& node, Nodes& next) {
      for (const Edge input : node.inputs) next.push_back(input->node);
    };
    for (const Node* node : ancestors(nodes_of(tensors), inputs_of)) {
      if (const Nodes* own = updates.assignments.find(node)) found.insert(found.end(), own->begin(), own->end());
    }
    return found;
  });
}

}  // namespace weft::detail
