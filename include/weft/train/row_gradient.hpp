#pragma once

#include <cstddef>
#include <cstdint>
#include <optional>
#include <unordered_set>

#include "weft/ops/concat.hpp"
#include "weft/ops/gather.hpp"

// The gradient of a look-up touches few rows of its table, and optimizers apply it as such.
namespace weft::detail {

/// A gradient that is zero but for the `values` that add up at the rows `indices`, which are checked.
struct RowGradient {
  Edge values, indices;
  /// What the dense gradient would have waited for.
  Nodes control_inputs;
};

inline bool scatters_rows(const Node& node) {
  const auto* scatter = dynamic_cast<const ScatterSum*>(node.op.get());
  if (scatter == nullptr || scatter->lookup.batch_dims != 0) return false;
  const Dim axis = scatter->lookup.axis.value_or(0);
  return axis == 0 || axis == -node.output()->shape.rank();
}

/// One gradient with the rows of all `scatters`.
inline RowGradient joined_rows(const Nodes& scatters, const Shape& table, const Nodes& control_inputs) {
  if (scatters.size() == 1) return {scatters[0]->inputs[0], scatters[0]->inputs[1], control_inputs};
  const auto as_rows = [row = sub_shape(table, 1, table.rank())](const Shapes& shapes) {
    return join_shapes({shapes[1].num_elements()}, row);
  };
  Edges values, indices;
  for (const Node* scatter : scatters) {
    values.push_back(add_reshape("Reshape", {scatter->inputs[0], scatter->inputs[1]}, as_rows));
    indices.push_back(add_reshape_to(scatter->inputs[1], {None}, {}));
    indices.back()->feedable = false;
  }
  RowGradient rows{add_join(values, {0, false}), add_join(indices, {0, false}), control_inputs};
  rows.indices->feedable = false;
  return rows;
}

/// The rows of a variable's gradient, if it is that of a look-up along axis 0, or a sum of such.
inline std::optional<RowGradient> row_gradient(Edge gradient, Edge variable) {
  Nodes scatters, control_inputs;
  std::unordered_set<Edge> bypassed;
  for (Edges pending{gradient}; !pending.empty();) {
    const Edge term = pending.back();
    const Node& node = *term->node;
    pending.pop_back();
    // A term that is shared could make the list of rows exponentially long.
    if (term->shape != variable->shape || !bypassed.insert(term).second) return std::nullopt;
    if (scatters_rows(node)) {
      scatters.push_back(&node);
    } else if (node.op->type == "AddV2") {
      pending.insert(pending.end(), node.inputs.begin(), node.inputs.end());
    } else {
      return std::nullopt;
    }
    control_inputs.insert(control_inputs.end(), node.control_inputs.begin(), node.control_inputs.end());
  }
  // The update would not see a value that is fed for one of these.
  for (const Edge term : bypassed) term->feedable = false;
  return joined_rows(scatters, variable->shape, control_inputs);
}

/// Adds a scalar times each row of a gradient, or times its square, to a variable in place. It cannot throw.
template <class T> class AddToRows final : public Op {
 public:
  explicit AddToRows(bool squares)
      : Op("ScatterAdd", {dtype_of<T>}, {.uses = {Use::update}, .yields_variable = true}), squares_(squares) {}

  Shapes infer(const Shapes& inputs) const override {
    Lookup{}.result(inputs[0], inputs[2]).merge_with(inputs[1]);
    inputs[3].merge_with({});
    return {inputs[0]};
  }
  Kernel lower(const Binding& binding) const override {
    const LookupSizes sizes({}, binding.inputs[0], binding.inputs[2]);
    const auto run = [sizes, squares = squares_](const Frame& frame) {
      const RowSums sums(frame.input<std::int64_t>(2), sizes.count, frame.scratch);
      sums.merge(frame.input<T>(1), sizes.width, frame.variable<T>(0),
                 [squares, scale = *frame.input<T>(3)](T old, T g) { return old + scale * (squares ? g * g : g); });
    };
    return Call{run, RowSums::scratch_bytes(sizes.count)};
  }

 private:
  bool squares_;
};

/// The variable's value after the update.
template <class T>
Tensor<T> add_to_rows(Edge variable, const RowGradient& rows, const Scalar<T>& scale, bool squares = false) {
  const Node& node = add_node(*variable->node->graph, make_op<AddToRows<T>>(squares),
                              {variable, rows.values, rows.indices, edge_of(scale)}, {}, rows.control_inputs);
  return Handles::wrap<Tensor<T>>(node.output());
}

}  // namespace weft::detail
