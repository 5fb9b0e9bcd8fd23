#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <cstring>
#include <utility>

#include "weft/graph/region.hpp"

namespace weft::detail {

WEFT_INLINE OpPtr borrow(const Op& op) { return {OpPtr(), &op}; }

WEFT_INLINE void attach(Region region, GraphStore& graph) {
  const Region* kept = graph.keep(std::move(region));
  for (const Edge output : kept->outputs) {
    if (output != nullptr) output->node->region.store(kept, std::memory_order_release);
  }
}

WEFT_INLINE void attach_if_matching(const FormulaTable& table, std::size_t input_count, Edge result) {
  if (result->node->region.load(std::memory_order_acquire) != nullptr) return;
  Region region{&table, Edges(input_count), Edges(table.steps.size()), {result}};
  region.steps.back() = result;
  for (std::size_t i = table.steps.size(); i-- > 0;) {
    const FormulaStep& step = table.steps[i];
    const Node& node = *region.steps[i]->node;
    if (step.op == nullptr) {
      region.inputs[static_cast<std::size_t>(step.input)] = region.steps[i];
      continue;
    }
    if (!node.op->equals(step.op())) return;
    for (std::size_t k = 0; k < step.arity; ++k) region.steps[static_cast<std::size_t>(step.args[k])] = node.inputs[k];
  }
  attach(std::move(region), *result->node->graph);
}

WEFT_INLINE Edges record_formula(const FormulaTable& table, const Edges& inputs, const List<bool>& wanted,
                                 const Edges& forward) {
  GraphStore& graph = graph_of(inputs);
  List<bool> needed(table.steps.size());
  for (std::size_t j = 0; j < table.outputs.size(); ++j) {
    if (wanted[j] && table.outputs[j] >= 0) needed[static_cast<std::size_t>(table.outputs[j])] = true;
  }
  for (std::size_t i = table.steps.size(); i-- > 0;) {
    if (!needed[i]) continue;
    for (const auto arg : table.steps[i].arguments()) needed[static_cast<std::size_t>(arg)] = true;
  }

  Region region{&table, inputs, Edges(table.steps.size()), Edges(table.outputs.size())};
  for (std::size_t i = 0; i < table.steps.size(); ++i) {
    const FormulaStep& step = table.steps[i];
    if (!needed[i]) continue;
    if (step.input >= 0) {
      region.steps[i] = inputs[static_cast<std::size_t>(step.input)];
    } else if (step.forward >= 0) {
      region.steps[i] = forward[static_cast<std::size_t>(step.forward)];
    } else if (step.op == nullptr) {
      region.steps[i] = add_scalar(graph, table.dtype, step.constant);
    } else {
      Edges arguments;
      for (const auto arg : step.arguments()) arguments.push_back(region.steps[static_cast<std::size_t>(arg)]);
      region.steps[i] = add_node(graph, borrow(step.op()), std::move(arguments), {}).output();
    }
  }

  Edges results(table.outputs.size());
  for (std::size_t j = 0; j < results.size(); ++j) {
    if (!wanted[j] || table.outputs[j] < 0) continue;
    const auto at = static_cast<std::size_t>(table.outputs[j]);
    results[j] = region.steps[at];
    const bool is_new = table.steps[at].op != nullptr && table.steps[at].forward < 0;
    if (is_new && !region.outputs.contains(results[j])) {
      region.outputs[j] = results[j];
    }
  }
  if (table.loop.run != nullptr || table.adjoint != nullptr) attach(std::move(region), graph);
  return results;
}

WEFT_INLINE Edges record_adjoint(const FormulaTable& adjoint, const Edges& inputs, const Edges& forward, Edge result,
                                 Edge upstream, const List<bool>& wanted) {
  Edges operands = inputs;
  operands.insert(operands.end(), {result, upstream});
  Edges partials = record_formula(adjoint, operands, wanted, forward);
  for (std::size_t j = 0; j < partials.size(); ++j) {
    if (partials[j] == nullptr) continue;
    const bool reads_upstream =
        (adjoint.steps[static_cast<std::size_t>(adjoint.outputs[j])].inputs >> (operands.size() - 1)) != 0;
    if (!reads_upstream) partials[j] = broadcast_like(partials[j], result);
    const auto could_widen = [&](Edge other) { return other != inputs[j] && other->shape.rank() != 0; };
    if (inputs.any_of(could_widen)) partials[j] = sum_like(partials[j], inputs[j]);
  }
  return partials;
}

}  // namespace weft::detail
