#pragma once

#include <cstddef>
#include <string>

#include "weft/compiler/program.hpp"
#include "weft/session/explanation.hpp"

namespace weft::detail {

inline std::string device_name(int device) {
  return device == on_host ? "/device:CPU:0" : concat("/device:GPU:", device);
}

inline PlannedKernel describe(const Step& step) {
  PlannedKernel kernel;
  for (const Node* node : step.nodes) {
    kernel.operations.push_back(node->name);
    kernel.types.push_back(step.call.is_preparation() ? node->op->type + "Weights" : node->op->type);
  }
  for (const SlotRef& output : step.stored) kernel.outputs.push_back(output.shape);
  for (const SlotRef& output : step.stored_on_device) kernel.outputs.push_back(output.shape);
  if (step.role != Step::Role::computes)
    kernel.types.assign(step.nodes.size(), step.role == Step::Role::uploads ? "Upload" : "Download");
  kernel.device = device_name(step.device);
  kernel.location = step.nodes.front()->location;
  return kernel;
}

inline Explanation explain(const Plan& plan, const Program& first_stage) {
  Explanation explanation;
  explanation.arena_bytes = first_stage.block_bytes;
  for (std::size_t i = 0; i < plan.stages[0].exports.size(); ++i) {
    if (first_stage.is_direct[i]) explanation.arena_bytes += first_stage.slots[first_stage.results[i].index()].bytes;
  }
  for (std::size_t at = 0; at < first_stage.steps.size(); ++at) {
    const Step& step = first_stage.steps[at];
    if (step.role != Step::Role::computes) continue;
    (at < first_stage.first_regular ? explanation.derived : explanation.kernels).push_back(describe(step));
  }
  for (std::size_t i = 0; first_stage.offload && i < first_stage.offload->transfers.size(); ++i) {
    const auto& [node, from, to, bytes] = first_stage.offload->transfers[i];
    explanation.copies.push_back({node->name, device_name(from), device_name(to), bytes});
  }
  for (const Slot& slot : first_stage.slots) explanation.derived_bytes += slot.derived != nullptr ? slot.bytes : 0;
  for (std::size_t at = plan.stages[0].end; at < plan.order.size(); ++at) {
    if (&origin_of(*plan.order[at]) == plan.order[at]) explanation.planned_later.push_back(plan.order[at]->name);
  }
  for (const Node* node : plan.order) {
    const char* const change = plan.graph.rewritten.get(node);
    const Node* const equal = plan.graph.replacements.get(node);
    if (equal == nullptr) continue;
    (change != nullptr ? explanation.rewritten : explanation.merged)
        .emplace_back(node->name, change != nullptr ? change : equal->name);
  }
  return explanation;
}

}  // namespace weft::detail
