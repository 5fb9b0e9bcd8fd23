#pragma once

#include <algorithm>
#include <cstddef>

#include "weft/backend/kernel.hpp"
#include "weft/graph/constant.hpp"
#include "weft/graph/walk.hpp"
#include "weft/ops/cast.hpp"

// What a rank's loss is a mean over, and so what its gradient weighs. A factor that all ranks share does not matter.
namespace weft::detail {

/// The nodes that compute the `roots`, in creation order.
inline Nodes computation_of(Nodes roots) {
  return ancestors(std::move(roots), [](const Node& node, Nodes& next) {
    for (const Edge input : node.inputs) next.push_back(input->node);
    next.insert(next.end(), node.control_inputs.begin(), node.control_inputs.end());
  });
}

/// The number of its input's elements, as a float64.
class CountExamples final : public Op {
 public:
  CountExamples() : Op("CountExamples", {DType::float64}, {.uses = {Use::shape}}) {}

  Shapes infer(const Shapes& /*inputs*/) const override { return {Shape{}}; }

  Kernel lower(const Binding& binding) const override {
    return Call{[count = count_of(binding.inputs[0])](const Frame& frame) {
      *frame.output<double>() = static_cast<double>(count);
    }};
  }
};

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
  if (select.op->type != Select::name) return divisor;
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
    const std::string& type = node.op->type;
    if (type == "Mean" && !node.inputs[0]->shape.is_fully_defined())
      return add_node(make_op<CountExamples>(), {node.inputs[0]}, where).output();
    if (type == "RealDiv" && node.output()->shape.rank() == 0 && node.inputs[0]->node->op->type == "Sum" &&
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
      if (std::count(shape.begin(), shape.end(), None) == 1)
        return add_node(make_op<CountExamples>(), {node->output(i)}, where).output();
      const bool is_internal = node->op->type == "If" || node->op->type == "While" || node->op->type == "Scan";
      if (!shape.is_fully_defined() && !is_internal && unclear == nullptr) unclear = node->output(i);
    }
  }
  if (unclear == nullptr) return add_scalar(*loss->node->graph, DType::float64, 1, where);
  fail("the loss is no mean, and '", unclear->name(), "' of shape ", unclear->shape,
       " does not show how many examples it has; give the DistributedOptimizer {.examples = count} (at ", where, ")");
}

}  // namespace weft::detail
