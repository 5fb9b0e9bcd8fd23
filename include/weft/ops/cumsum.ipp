#pragma once

#include <cstddef>
#include <cstdint>
#include <type_traits>

#include "weft/backend/cpu/reduction/running.hpp"
#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/cumsum.hpp"

namespace weft {

namespace detail {

template <class T> class OpFor<Cumsum, T> final : public OpWith<Cumsum> {
 public:
  explicit OpFor(const Cumsum& given) : OpWith(given, "Cumsum", {dtype_of<T>}) {}

  Shapes infer(const Shapes& inputs) const override {
    if (inputs[0].has_rank()) normalize_axis(attrs.axis, inputs[0]);
    return inputs;
  }
  Kernel lower(const Binding& binding) const override {
    const RunningState lines(binding.inputs[0], attrs.axis, attrs.reverse, binding.threads());
    return Call{[lines, exclusive = attrs.exclusive](const Frame& frame) {
      // Long float sums keep their digits in double. Integers wrap, which only unsigned ones may.
      using Total = std::conditional_t<Floating<T>, double, std::uint64_t>;
      lines.run(Total{0}, frame.output<T>(), frame.pool, [x = frame.input<T>(0), exclusive](Total& sum, std::size_t i) {
        const Total before = sum;
        sum += static_cast<Total>(x[i]);
        return exclusive ? before : sum;
      });
    }};
  }
  void gradient(Backward& backward) const override {
    backward.give(
        0, add_node(op_for<T>(Cumsum{attrs.axis, attrs.exclusive, !attrs.reverse}), {backward.upstream_edge()}, {})
               .output());
  }
};

}  // namespace detail

}  // namespace weft
