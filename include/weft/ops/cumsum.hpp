#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>

#include "weft/backend/cpu/reduction/running.hpp"
#include "weft/graph/builder.hpp"
#include "weft/ops/described.hpp"

namespace weft {

/// The keyword arguments of `cumsum`.
struct CumsumOptions {
  Dim axis = 0;
  /// Whether each sum stops before its own element.
  bool exclusive = false;
  /// Whether the sums start from the far end.
  bool reverse = false;
  std::string name{};
};

namespace detail {

template <class T> class Cumsum final : public Op, public Described {
 public:
  Cumsum(Dim axis, bool exclusive, bool reverse)
      : Op("Cumsum", {dtype_of<T>}), axis_(axis), exclusive_(exclusive), reverse_(reverse) {}

  Shapes infer(const Shapes& inputs) const override {
    if (inputs[0].has_rank()) normalize_axis(axis_, inputs[0]);
    return inputs;
  }
  Kernel lower(const Binding& binding) const override {
    const RunningState lines(binding.inputs[0], axis_, reverse_, binding.threads());
    return Call{[lines, exclusive = exclusive_](const Frame& frame) {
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
    backward.give(0, add_node(make_op<Cumsum>(axis_, exclusive_, !reverse_), {backward.upstream_edge()}, {}).output());
  }

  Settings settings() const override { return {{"axis", axis_}, {"exclusive", exclusive_}, {"reverse", reverse_}}; }

 private:
  Dim axis_;
  bool exclusive_, reverse_;
};

}  // namespace detail

/// The running sums along an axis. Floats are added up in double precision.
template <Numeric T, Dim... Dims>
Tensor<T, Dims...> cumsum(Tensor<T, Dims...> x, const CumsumOptions& options = {}, Location where = {}) {
  return detail::add_op<Tensor<T, Dims...>>(
      detail::make_op<detail::Cumsum<T>>(options.axis, options.exclusive, options.reverse), {detail::edge_of(x)},
      {options.name, where});
}

}  // namespace weft
