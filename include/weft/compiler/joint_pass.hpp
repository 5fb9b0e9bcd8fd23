#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

#include "weft/compiler/dataflow.hpp"
#include "weft/compiler/grouping.hpp"

namespace weft::detail {

/// Lets the adjoint at `last` also give the result of the formula at `first`, unless its upstream gradient depends on
/// that result. What lies between them and reads the result moves behind the adjoint.
inline bool join_passes(Group& group, std::size_t first, std::size_t last, Dataflow& flow) {
  Unit& forward = group[first];
  Unit& adjoint = group[last];
  const std::size_t inputs = forward.inputs.size();
  if (forward.writes || adjoint.writes) return false;
  Group waiting{forward}, order(group.begin(), group.begin() + static_cast<std::ptrdiff_t>(first));
  for (std::size_t i = first + 1; i < last; ++i) {
    if (group[i].writes) return false;
    (feeds(waiting, group[i], false) ? waiting : order).push_back(group[i]);
  }
  Unit joint = adjoint;
  joint.inputs[inputs] = {};
  if (feeds(waiting, joint, false)) return false;

  for (std::size_t i = 0; i <= inputs; ++i) {
    if (adjoint.inputs[i].is_used()) --flow.reads[adjoint.inputs[i].index()];
    if (i < inputs) joint.inputs[i] = forward.inputs[i];
  }
  joint.kernel = Map{adjoint.region->table->with_result};
  joint.outputs.push_back(forward.outputs[0]);
  joint.nodes.insert(joint.nodes.begin(), forward.nodes.begin(), forward.nodes.end());
  joint.region = nullptr;
  waiting[0] = std::move(joint);
  order.insert(order.end(), waiting.begin(), waiting.end());
  order.insert(order.end(), group.begin() + static_cast<std::ptrdiff_t>(last) + 1, group.end());
  group = std::move(order);
  return true;
}

/// Where a group computes a formula and its adjoint, has one loop do both, so that their costly steps are done once.
inline void compute_results_with_adjoints(Group& group, Dataflow& flow) {
  for (std::size_t last = 1; last < group.size(); ++last) {
    const Region* adjoint = group[last].region;
    if (adjoint == nullptr || adjoint->table->with_result.run == nullptr) continue;
    const Edge result = adjoint->inputs[adjoint->inputs.size() - 2];
    const auto is_forward = [&](const Unit& unit) {
      return unit.region != nullptr && unit.region->table->adjoint == adjoint->table &&
             unit.region->outputs[0] == result;
    };
    const auto first = static_cast<std::size_t>(std::find_if(group.begin(), group.end(), is_forward) - group.begin());
    if (first < last && join_passes(group, first, last, flow)) --last;
  }
}

}  // namespace weft::detail
