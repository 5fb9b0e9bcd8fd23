#pragma once

#include <cstddef>
#include <utility>

#include "weft/compiler/dataflow.hpp"
#include "weft/compiler/fusion.hpp"

namespace weft::detail {

/// Lets the adjoint at `last` also give the result of the formula at `first`, unless its upstream gradient depends on
/// that result. What lies between them and reads the result moves behind the adjoint.
inline bool join_passes(Instructions& step, std::size_t first, std::size_t last, Dataflow& flow) {
  Instruction& forward = step[first];
  Instruction& adjoint = step[last];
  const std::size_t inputs = forward.inputs.size();
  if (forward.writes || adjoint.writes) return false;
  Instructions waiting{forward}, order(step.begin(), step.begin() + static_cast<std::ptrdiff_t>(first));
  for (std::size_t i = first + 1; i < last; ++i) {
    if (step[i].writes) return false;
    (reads_output_of(step[i], waiting) ? waiting : order).push_back(step[i]);
  }
  Instruction joint = adjoint;
  joint.inputs[inputs] = {};
  if (reads_output_of(joint, waiting)) return false;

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
  order.insert(order.end(), step.begin() + static_cast<std::ptrdiff_t>(last) + 1, step.end());
  step = std::move(order);
  return true;
}

/// Where a step computes a formula and its adjoint, lets one loop do both, so that their costly steps are done once.
inline void compute_results_with_adjoints(Instructions& step, Dataflow& flow) {
  for (std::size_t last = 1; last < step.size(); ++last) {
    const Region* adjoint = step[last].region;
    if (adjoint == nullptr || adjoint->table->with_result.run == nullptr) continue;
    const Edge result = adjoint->inputs[adjoint->inputs.size() - 2];
    const auto is_forward = [&](const Instruction& instruction) {
      return instruction.region != nullptr && instruction.region->table->adjoint == adjoint->table &&
             instruction.region->outputs[0] == result;
    };
    const std::size_t first = step.index_where(is_forward);
    if (first < last && join_passes(step, first, last, flow)) --last;
  }
}

}  // namespace weft::detail
