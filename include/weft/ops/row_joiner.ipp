#pragma once

#include <cstddef>
#include <optional>
#include <utility>

#include "weft/formula/arithmetic.hpp"
#include "weft/ops/concat.hpp"
#include "weft/ops/reshape.hpp"
#include "weft/ops/row_joiner.hpp"

namespace weft::detail {

WEFT_INLINE std::optional<std::size_t> scaled_input(const Node& node) {
  // A variable might have another value by the time that the rows are scaled.
  const auto is_factor = [](Edge edge) { return edge->shape.rank() == 0 && !edge->node->traits().is_variable; };
  if ((node.op->is<Mul>() || node.op->is<Div>()) && is_factor(node.inputs[1])) return 0;
  if (node.op->is<Mul>() && is_factor(node.inputs[0])) return 1;
  return std::nullopt;
}

/// A list with one `row` for each element of the second input.
struct RowPerIndex {
  Shape operator()(const Shapes& inputs) const { return join_shapes({inputs[1].num_elements()}, row); }

  Shape row;
  WEFT_ATTRIBUTES(row)
};

WEFT_INLINE RowGradient RowJoiner::joined_rows(const List<ScaledTerm>& scatters, const Shape& table,
                                               Nodes control_inputs) const {
  const RowPerIndex as_rows{sub_shape(table, 1, table.rank())};
  Edges values, indices;
  for (const auto& [scatter, scalings] : scatters) {
    const Edges& given = scatter->node->inputs;
    values.push_back(add_reshape("Reshape", {given[0], given[1]}, as_rows));
    for (std::size_t i = scalings.size(); i-- > 0;) {
      const Node& scaling = *scalings[i];
      Edges inputs = scaling.inputs;
      inputs[*scaled_input(scaling)] = values.back();
      values.back() = add_node(scaling.op, std::move(inputs), {}).output();
    }
    indices.push_back(add_reshape_to(given[1], {None}, {}));
    indices.back()->feedable = false;
  }
  const auto joined = [](const Edges& parts) { return parts.size() == 1 ? parts[0] : add_join(parts, {0, false}); };
  RowGradient rows{joined(values), joined(indices), std::move(control_inputs)};
  rows.indices->feedable = false;
  return rows;
}

}  // namespace weft::detail
