#pragma once

#include <algorithm>
#include <cstddef>

#include "weft/graph/constant.hpp"
#include "weft/graph/walk.hpp"
#include "weft/ops/cast.hpp"
#include "weft/ops/reduce.hpp"

// What a rank's loss is a mean over, and so what its gradient weighs. A factor that all ranks share does not matter.
namespace weft::detail {

/// The nodes that compute the `roots`, in creation order.
inline Nodes computation_of(Nodes roots) {
  return ancestors(std::move(roots), [](const Node& node, Nodes& next) {
    for (const Edge input : node.inputs) next.push_back(input->node);
    next.insert(next.end(), node.control_inputs.begin(), node.control_inputs.end());
  });
}

inline Edge count_elements(Edge tensor, Location where) {
  return add_node(op_for<double>(ReducedCount{DType::float64, Axes::all()}), {tensor}, where).output();
}

inline bool brings_examples(const Node* node) {
  return node->body == nullptr && (node->traits().must_be_fed || node->traits().dynamic);
}

inline bool depends_on_input(Edge tensor) {
  const Nodes nodes = computation_of({tensor->node});
  return std::any_of(nodes.begin(), nodes.end(), brings_examples);
}

/// The `count` in `where(count == 0, 1, count)`, or else the divisor itself. Weighted losses guard their divisor so,
/// but a rank that has no examples must weigh 0. The count is the branch that the condition tests.
inline Edge without_zero_guard(Edge divisor) {
  const Node& select = *divisor->node;
  if (!select.op->is<Select>()) return divisor;
  for (const Edge tested : select.inputs[0]->node->inputs) {
    const bool is_branch = tested == select.inputs[1] || tested == select.inputs[2];
    if (is_branch && depends_on_input(tested)) return tested;
  }
  return divisor;
}

/// The divisor of the mean that is nearest to the loss and depends on the batch, or null.
inline Edge divisor_of_mean(Edge loss, Location where) {
  Set<Edge> seen;
  Edges pending{loss};
  for (std::size_t at = 0; at < pending.size(); ++at) {
    const Node& node = *pending[at]->node;
    if (is_reduction<MeanRule>(node) && !node.inputs[0]->shape.is_fully_defined())
      return count_elements(node.inputs[0], where);
    if (node.op->is<Div>() && node.output()->shape.rank() == 0 && is_reduction<SumRule>(*node.inputs[0]->node) &&
        depends_on_input(node.inputs[1])) {
      return cast_floating<double>(without_zero_guard(node.inputs[1]), where);
    }
    for (const Edge input : node.inputs) {
      if (input->shape.is_fully_defined() && seen.add(input)) pending.push_back(input);
    }
  }
  return nullptr;
}

/// For a loss that shows no mean, the batch size is the one size that an input leaves open.
inline Edge count_examples(Edge loss, Location where) {
  if (const Edge divisor = divisor_of_mean(loss, where)) return divisor;
  Edge unclear = nullptr;
  for (const Node* node : computation_of({loss->node})) {
    for (std::size_t i = 0; brings_examples(node) && i < node->outputs.size(); ++i) {
      const Shape& shape = node->output(i)->shape;
      if (std::count(shape.begin(), shape.end(), None) == 1) return count_elements(node->output(i), where);
      const bool is_internal = !node->op->bodies().empty();
      if (!shape.is_fully_defined() && !is_internal && unclear == nullptr) unclear = node->output(i);
    }
  }
  if (unclear == nullptr) return add_scalar(*loss->node->graph, DType::float64, 1, where);
  fail("the loss is no mean, and '", unclear->name(), "' of shape ", unclear->shape,
       " does not show how many examples it has; give the DistributedOptimizer {.examples = count} (at ", where, ")");
}

}  // namespace weft::detail
