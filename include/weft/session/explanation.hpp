#pragma once

#include <cstddef>
#include <ostream>
#include <string>
#include <vector>

#include "weft/session/program.hpp"

namespace weft {

/// One call in a run's plan.
struct PlannedKernel {
  /// The names of the operations that it computes together.
  std::vector<std::string> operations;
  /// The types of those operations.
  std::vector<std::string> types;
  /// The shapes of the results that it writes to memory.
  std::vector<Shape> outputs;
};

/// How a session would carry out a run.
struct Explanation {
  /// The kernels, in order.
  std::vector<PlannedKernel> kernels;
  /// The memory that the run needs for its intermediate values.
  std::size_t arena_bytes = 0;
  /// The operations after the first one whose shape depends on data; they are planned as the run reaches them.
  std::vector<std::string> planned_later;

  friend std::ostream& operator<<(std::ostream& out, const Explanation& plan) {
    out << plan.kernels.size() << (plan.kernels.size() == 1 ? " kernel" : " kernels") << ", arena of "
        << plan.arena_bytes << " bytes\n";
    for (const PlannedKernel& kernel : plan.kernels) {
      out << "  " << kernel.operations.back() << ": " << detail::comma_separated(kernel.types) << " -> "
          << detail::comma_separated(kernel.outputs) << '\n';
    }
    if (!plan.planned_later.empty())
      out << "  and " << plan.planned_later.size() << " ops whose shapes depend on data\n";
    return out;
  }
};

namespace detail {

inline PlannedKernel describe(const Step& step) {
  PlannedKernel kernel;
  for (const Node* node : step.nodes) {
    kernel.operations.push_back(node->name);
    kernel.types.push_back(node->op->type);
  }
  for (const View& output : step.stored) kernel.outputs.push_back(output.shape);
  return kernel;
}

inline Explanation explain(const Plan& plan, const Program& first_stage) {
  Explanation explanation;
  explanation.arena_bytes = first_stage.arena_bytes;
  for (const Step& step : first_stage.steps) explanation.kernels.push_back(describe(step));
  for (std::size_t at = plan.stages[0].end; at < plan.order.size(); ++at) {
    explanation.planned_later.push_back(plan.order[at]->name);
  }
  return explanation;
}

}  // namespace detail
}  // namespace weft
