#pragma once

#include <type_traits>

#include "weft/backend/cpu/reduction/mean.hpp"
#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/reduce.hpp"

namespace weft {

namespace detail {

template <class T> class OpFor<ReducedCount, T> final : public OpWith<ReducedCount> {
 public:
  explicit OpFor(const ReducedCount& given) : OpWith(given, "ReducedCount", {given.dtype}, {.uses = {Use::shape}}) {}
  Shapes infer(const Shapes& /*inputs*/) const override { return {Shape{}}; }
  Kernel lower(const Binding& binding) const override {
    const Shape& shape = binding.inputs[0];
    const unsigned mask = attrs.axes.mask_for(shape);
    double count = 1;
    for (int axis = 0; axis < shape.rank(); ++axis)
      count *= has_axis(mask, axis) ? static_cast<double>(shape[axis]) : 1;
    return Call{[count](const Frame& frame) { *frame.output<T>() = static_cast<T>(count); }};
  }
};

template <class T> const Reducer& reducer_of(SumRule /*rule*/) { return reducer<Add, T>; }

template <class T> const Reducer& reducer_of(MeanRule /*rule*/) { return mean_reducer<T>; }

template <class T, class Selector> const Reducer& reducer_of(ExtremeRule<Selector> /*rule*/) {
  return reducer<Selector, T>;
}

template <class T, bool All> const Reducer& reducer_of(LogicalRule<All> /*rule*/) {
  return reducer<std::conditional_t<All, Minimum, Maximum>, T>;
}

/// The gradient `g` of the result `y`, passed back to `x`. Both have the reduced axes as size 1.
template <class T>
Edge gradient_of(SumRule /*rule*/, const Tensor<T>& g, const Tensor<T>& /*y*/, const Tensor<T>& x,
                 const Axes& /*axes*/) {
  return broadcast_like(edge_of(g), edge_of(x));
}

template <class T>
Edge gradient_of(MeanRule /*rule*/, const Tensor<T>& g, const Tensor<T>& /*y*/, const Tensor<T>& x, const Axes& axes) {
  const Tensor<T> count = count_along(x, axes);
  return broadcast_like(edge_of(g / count), edge_of(x));
}

/// Ties share the gradient equally.
template <class T, class Selector>
Edge gradient_of(ExtremeRule<Selector> /*rule*/, const Tensor<T>& g, const Tensor<T>& y, const Tensor<T>& x,
                 const Axes& axes) {
  const Tensor<bool> chosen = equal(x, y) || is_nan(x);
  const Tensor<T> ties = reduce<SumRule, T>(cast<T>(chosen), {.axis = axes, .keepdims = true});
  return edge_of(where(chosen, g / ties, 0));
}

template <class T, class Rule> class OpFor<Reduce, T, Rule> final : public OpWith<Reduce> {
 public:
  explicit OpFor(const Reduce& given) : OpWith(given, Rule::name, {dtype_of<T>}) {}

  Shapes infer(const Shapes& inputs) const override { return {reduced_shape(inputs[0], attrs.axes, attrs.keepdims)}; }
  Kernel lower(const Binding& binding) const override {
    return Fold{&reducer_of<T>(Rule{}), reduced_shape(binding.inputs[0], attrs.axes, true)};
  }
  void gradient([[maybe_unused]] Backward& backward) const override {
    if constexpr (Floating<T>) {
      const Tensor<T> x = backward.input<T>();
      const auto aligned = [&](const Tensor<T>& t) {
        return attrs.keepdims || attrs.axes.is_all() ? t : keeping_dims(t, x, attrs.axes);
      };
      backward.give(0,
                    gradient_of(Rule{}, aligned(backward.upstream<T>()), aligned(backward.output<T>()), x, attrs.axes));
    }
  }
};

}  // namespace detail

}  // namespace weft
