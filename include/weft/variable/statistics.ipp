#pragma once

#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/graph/subgraph.hpp"
#include "weft/graph/walk.hpp"
#include "weft/variable/statistics.hpp"

namespace weft::detail {

template <> class OpFor<IsInRun> final : public OpWith<IsInRun> {
 public:
  explicit OpFor(const IsInRun& given) : OpWith(given, "IsInRun", {DType::boolean}) {}

  Shapes infer(const Shapes& /*inputs*/) const override { return {Shape{}}; }

  Kernel lower(const Binding& binding) const override {
    return Call{[is_in = binding.is_planned(attrs.other)](const Frame& frame) { *frame.output<bool>() = is_in; }};
  }
};

WEFT_INLINE UpdateSwitch::UpdateSwitch(GraphStore& graph) {
  const Scoped<ControlInputs> independent(&graph, {});
  const Scoped<CurrentBody> top_level(&graph, {});
  trigger = add_scalar(graph, DType::boolean, 1, "update_statistics");
  is_on = add_node(graph, op_for(IsInRun{trigger->node}), {}, {}).output();
}

WEFT_INLINE void update_with_training(Edge cause, const MovingStatistics& statistics) {
  for (const Edge trigger : statistics.triggers) collect(GraphKeys::update_ops, trigger);
  cause->node->graph->with<StatisticsUpdates>(
      [&](StatisticsUpdates& updates) { updates.by_cause[cause->node].push_back(statistics); });
}

WEFT_INLINE List<MovingStatistics> statistics_behind(const Edges& tensors) {
  return tensors[0]->node->graph->with<StatisticsUpdates>([&](const StatisticsUpdates& updates) {
    List<MovingStatistics> found;
    if (updates.by_cause.empty()) return found;
    const auto inputs_of = [](const Node& node, Nodes& next) {
      for (const Edge input : node.inputs) next.push_back(input->node);
      for (const Subgraph* body : node.op->bodies()) {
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
