#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <type_traits>

#include "weft/backend/cpu/reduction/running.hpp"
#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/cumsum.hpp"
#include "weft/ops/reduce_prod.hpp"

namespace weft {

namespace detail {

/// The running results of `Combine` along an axis, from its neutral element on.
template <class Attributes, class T, class Combine, int Neutral> class Cumulative : public OpWith<Attributes> {
 public:
  Cumulative(const Attributes& given, const char* op_type) : OpWith<Attributes>(given, op_type, {dtype_of<T>}) {}

  Shapes infer(const Shapes& inputs) const override {
    if (inputs[0].has_rank()) normalize_axis(this->attrs.axis, inputs[0]);
    return inputs;
  }
  Kernel lower(const Binding& binding) const override {
    const RunningState lines(binding.inputs[0], this->attrs.axis, this->attrs.reverse, binding.threads());
    return Call{[lines, exclusive = this->attrs.exclusive](const Frame& frame) {
      // Long float sums keep their digits in double. Integers wrap, which only unsigned ones may.
      using Total = std::conditional_t<Floating<T>, double, std::uint64_t>;
      const auto step = [x = frame.input<T>(0), exclusive](Total& total, std::size_t i) {
        const Total before = total;
        total = Combine{}(total, static_cast<Total>(x[i]));
        return exclusive ? before : total;
      };
      lines.run(Total{Neutral}, frame.output<T>(), frame.pool, step);
    }};
  }
};

template <class T> class OpFor<Cumsum, T> final : public Cumulative<Cumsum, T, std::plus<>, 0> {
 public:
  explicit OpFor(const Cumsum& given) : Cumulative<Cumsum, T, std::plus<>, 0>(given, "Cumsum") {}

  void gradient(Backward& backward) const override {
    const auto [axis, exclusive, reverse] = this->attrs;
    backward.give(0, add_node(op_for<T>(Cumsum{axis, exclusive, !reverse}), {backward.upstream_edge()}, {}).output());
  }
};

template <class T> class OpFor<Cumprod, T> final : public Cumulative<Cumprod, T, std::multiplies<>, 1> {
 public:
  explicit OpFor(const Cumprod& given) : Cumulative<Cumprod, T, std::multiplies<>, 1>(given, "Cumprod") {}

  // An element's slope is the product before it, times a recurrence over those after it. That divides by nothing.
  void gradient([[maybe_unused]] Backward& backward) const override {
    if constexpr (Floating<T>) {
      const auto [axis, exclusive, reverse] = this->attrs;
      const Edge x = backward.node().inputs[0], g = backward.upstream_edge();
      const auto times = [](Edge upstream, Edge factor) {
        return add_floating_op<KeepZero>(upstream, add_floating_op<Mul>(upstream, factor));
      };
      const Edge before =
          exclusive ? backward.node().output() : add_node(op_for<T>(Cumprod{axis, true, reverse}), {x}, {}).output();
      const Edge after =
          add_node(op_for<T>(Recurrence{axis, !reverse, 0}), {x, exclusive ? g : times(g, x)}, {}).output();
      backward.give(0, times(exclusive ? after : add_floating_op<Add>(after, g), before));
    }
  }
};

}  // namespace detail

}  // namespace weft
