#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "weft/backend/cpu/reduction/row_sums.hpp"
#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/row_gradient.hpp"

namespace weft::detail {

inline bool scatters_rows(const Node& node) {
  const auto* scatter = node.op->as<ScatterSum>();
  if (scatter == nullptr || scatter->lookup.batch_dims != 0) return false;
  const Dim axis = scatter->lookup.axis.value_or(0);
  return axis == 0 || axis == -node.output()->shape.rank();
}

WEFT_NO_DEVIRTUALIZE WEFT_INLINE std::optional<RowGradient> row_gradient(Edge gradient) {
  if (!gradient->shape.is_fully_defined()) return std::nullopt;
  List<ScaledTerm> scatters;
  Nodes control_inputs;
  Set<Edge> seen;
  Edges bypassed;
  for (List<ScaledTerm> pending{{gradient, {}}}; !pending.empty();) {
    ScaledTerm next = std::move(pending.back());
    const Node& node = *next.term->node;
    pending.pop_back();
    // A term that is shared could make the list of rows exponentially long.
    if (next.term->shape != gradient->shape || !seen.add(next.term)) return std::nullopt;
    bypassed.push_back(next.term);
    if (scatters_rows(node)) {
      scatters.push_back(std::move(next));
    } else if (node.op->is<Add>()) {
      for (const Edge input : node.inputs) pending.push_back({input, next.scalings});
    } else if (const auto scaled = scaled_input(node)) {
      next.scalings.push_back(&node);
      pending.push_back({node.inputs[*scaled], std::move(next.scalings)});
    } else {
      return std::nullopt;
    }
    control_inputs.insert(control_inputs.end(), node.control_inputs.begin(), node.control_inputs.end());
  }
  // Whoever reads the rows would not see a value that is fed for one of these.
  for (const Edge term : bypassed) term->feedable = false;
  const auto& joiner = dynamic_cast<const RowJoiner&>(*scatters[0].term->node->op);
  return joiner.joined_rows(scatters, gradient->shape, std::move(control_inputs));
}

WEFT_INLINE std::optional<RowGradient> row_gradient_of(Edge table, Edge gradient) {
  return gradient != nullptr && table->shape.is_fully_defined() ? row_gradient(gradient) : std::nullopt;
}

template <> class OpFor<RowNumbers> final : public OpWith<RowNumbers> {
 public:
  explicit OpFor(const RowNumbers& given)
      : OpWith(given, "RowNumbers", {DType::int64, DType::int64}, {.uses = {Use::value, Use::shape}}) {}

  Shapes infer(const Shapes& inputs) const override { return {Shape{inputs[1][0]}, Shape{}}; }
  Kernel lower(const Binding& binding) const override {
    return Call{[count = binding.inputs[1][0]](const Frame& frame) {
      const std::int64_t first = *frame.input<std::int64_t>(0);
      for (Dim i = 0; i < count; ++i) frame.output<std::int64_t>(0)[i] = first + i;
      *frame.output<std::int64_t>(1) = first + count;
    }};
  }
};

WEFT_INLINE RowGradient all_or_no_rows(Edge gradient, Edge table) {
  GraphStore& graph = *table->node->graph;
  const Edge zero = add_scalar(graph, DType::int64, 0);
  const Edge values =
      gradient != nullptr ? gradient : add_fill(add_scalar(graph, table->dtype, 0), table->shape.with(0, 0), {});
  return {values, add_node(op_for(RowNumbers{}), {zero, values}, {}).output(), {}};
}

WEFT_INLINE Edge gradient_from_rows(Edge values, Edge indices, Edge table) {
  indices->feedable = false;
  return add_scatter_sum(values, indices, table, {});
}

template <> class OpFor<FirstOccurrences> final : public OpWith<FirstOccurrences> {
 public:
  explicit OpFor(const FirstOccurrences& given) : OpWith(given, "FirstOccurrences", {DType::int64}) {}

  Shapes infer(const Shapes& inputs) const override { return inputs; }
  Kernel lower(const Binding& binding) const override {
    const std::size_t count = count_of(binding.inputs[0]);
    const auto run = [count](const Frame& frame) {
      RowSums(frame.input<std::int64_t>(0), count, frame.scratch).first_positions(frame.output<std::int64_t>());
    };
    return Call{run, RowSums::scratch_bytes(count)};
  }
};

WEFT_INLINE Edge compacted(Edge x) {
  const auto rows = row_gradient(x);
  if (!rows) return x;
  const Edge positions =
      add_node(*x->node->graph, op_for(FirstOccurrences{}), {rows->indices}, {}, rows->control_inputs).output();
  positions->feedable = false;
  return add_scatter_sum(rows->values, positions, rows->values, {});
}

}  // namespace weft::detail
