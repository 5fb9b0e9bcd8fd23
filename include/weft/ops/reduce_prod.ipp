#pragma once

#include <cstddef>
#include <span>

#include "weft/backend/cpu/reduction/reducer.hpp"
#include "weft/backend/cpu/reduction/running.hpp"
#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/reduce_prod.hpp"

namespace weft {

namespace detail {

template <class T> class OpFor<Recurrence, T> final : public OpWith<Recurrence> {
 public:
  explicit OpFor(const Recurrence& given) : OpWith(given, "LinearRecurrence", {dtype_of<T>}) {}

  Shapes infer(const Shapes& inputs) const override { return {inputs.front().merge_with(inputs.back())}; }
  Kernel lower(const Binding& binding) const override {
    const RunningState lines(binding.inputs[0], attrs.axis, attrs.reverse, binding.threads());
    return Call{[lines, initial = attrs.initial, has_b = binding.inputs.size() == 2](const Frame& frame) {
      const T* a = frame.input<T>(0);
      const T* b = has_b ? frame.input<T>(1) : nullptr;
      lines.run(initial, frame.output<T>(), frame.pool, [a, b](double& state, std::size_t i) {
        const double before = state;
        // With `b` the state is a gradient, which stays zero through an infinite `a`.
        state = b == nullptr ? a[i] * state : (state == 0 ? 0 : a[i] * state) + b[i];
        return before;
      });
    }};
  }
  void gradient(Backward& backward) const override {
    const Edges& inputs = backward.node().inputs;
    const auto of_next_state = add_op<Tensor<T>>(op_for<T>(Recurrence{attrs.axis, !attrs.reverse, 0}),
                                                 {inputs[0], backward.upstream_edge()}, {});
    backward.give(0, times_upstream(of_next_state, backward.output<T>()));
    if (inputs.size() == 2) backward.give(1, of_next_state);
  }
};

/// For each element, the product of the others along an axis.
template <class T> Tensor<T> product_of_others(const Tensor<T>& x, Dim axis) {
  const auto before = add_op<Tensor<T>>(op_for<T>(Recurrence{axis, false, 1}), {edge_of(x)}, {});
  const auto after = add_op<Tensor<T>>(op_for<T>(Recurrence{axis, true, 1}), {edge_of(x)}, {});
  return before * after;
}

/// A product over several axes is one over the first, and then one over the rest.
template <class T> Tensor<T> through_axes(const Tensor<T>& g, const Tensor<T>& x, std::span<const Dim> axes) {
  if (axes.empty()) return g;
  const Tensor<T> of_partial =
      axes.size() == 1 ? g : through_axes(g, reduce<ProdRule>(x, {.axis = axes[0], .keepdims = true}), axes.subspan(1));
  return times_upstream(of_partial, product_of_others(x, axes[0]));
}

template <class T> const Reducer& reducer_of(ProdRule /*rule*/) { return reducer<Mul, T>; }

template <class T>
Edge gradient_of(ProdRule /*rule*/, const Tensor<T>& g, const Tensor<T>& /*y*/, const Tensor<T>& x, const Axes& axes) {
  if (!axes.is_all()) return edge_of(through_axes(g, x, axes.list()));
  const Edge others = reshape_like(edge_of(product_of_others(reshape(x, {None}), 0)), edge_of(x));
  return edge_of(times_upstream(g, Handles::wrap<Tensor<T>>(others)));
}

}  // namespace detail

}  // namespace weft
