#pragma once

#include <utility>

#include "weft/ops/scatter.hpp"

namespace weft::detail {

/// Combines rows into a variable in place, and gives its new value. Its inputs are the variable, the checked row
/// numbers, and the updates or one scalar for all. If it `has_coordinates`, the rows are those of `NdRows`, whose
/// indices follow.
struct ScatterVariable {
  Combine how;
  bool has_coordinates;
  WEFT_ATTRIBUTES(how, has_coordinates)
};

Edge add_variable_scatter(OpPtr scatter, Edge variable, Edge indices, Edge updates, Name name);

template <class T, class Indices, class Updates>
Edge scatter_variable(Edge variable, ScatterVariable scatter, const Indices& indices, const Updates& updates,
                      Name name) {
  GraphStore& graph = *variable->node->graph;
  OpPtr op = op_for<T>(scatter);
  const OpScope scope(graph, name.value_or(op->type));
  const Edge at = to_edge<ElementOf<Indices>>(graph, indices, "indices");
  return add_variable_scatter(std::move(op), variable, at, to_edge<T>(graph, updates, "updates"), scope.result());
}

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/variable/variable_scatter.ipp"
#endif
