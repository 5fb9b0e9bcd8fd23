#pragma once

#include <cstdint>

#include "weft/ops/row_gradient.hpp"

namespace weft::detail {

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
