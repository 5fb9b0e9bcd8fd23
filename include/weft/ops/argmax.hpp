#pragma once

#include <cstddef>
#include <cstdint>
#include <limits>

#include "weft/graph/operand.hpp"
#include "weft/ops/described.hpp"

namespace weft {
namespace detail {

template <class T, class Position, bool Largest> class ArgExtreme final : public Op, public Described {
 public:
  explicit ArgExtreme(Dim axis) : Op(Largest ? "ArgMax" : "ArgMin", {dtype_of<Position>}), axis_(axis) {}

  Shapes infer(const Shapes& inputs) const override {
    const Shape shape = without_axis(inputs[0], axis_);
    const Dim length = inputs[0][static_cast<int>(axis_)];
    if (length == 0) fail("axis ", axis_, " of shape ", inputs[0], " is empty");
    if (length > std::numeric_limits<Position>::max())
      fail("axis ", axis_, " of shape ", inputs[0], " needs int64 positions");
    return {shape};
  }

  Kernel lower(const Binding& binding) const override {
    return Call{[split = AxisSplit(binding.inputs[0], axis_)](const Frame& frame) {
      auto* out = frame.output<Position>();
      for (std::size_t outer = 0; outer < split.outer; ++outer) {
        const T* slab = frame.input<T>(0) + outer * split.length * split.inner;
        for (std::size_t inner = 0; inner < split.inner; ++inner) *out++ = search(slab + inner, split);
      }
    }};
  }

  Settings settings() const override { return {{"dimension", axis_}}; }

 private:
  static Position search(const T* line, const AxisSplit& split) {
    std::size_t best = 0;
    T extreme = line[0];
    for (std::size_t i = 1; i < split.length && !simd::is_nan(extreme); ++i) {
      const T value = line[i * split.inner];
      if (Largest ? value <= extreme : value >= extreme) continue;
      best = i;
      extreme = value;
    }
    return static_cast<Position>(best);
  }

  Dim axis_;
};

}  // namespace detail

/// The position of the first largest element along an axis, or of the first NaN.
template <Index Position = std::int64_t, Numeric T, Dim... Dims>
Tensor<Position> argmax(Tensor<T, Dims...> x, Dim axis = 0, Name name = {}) {
  return detail::add_op<Tensor<Position>>(detail::make_op<detail::ArgExtreme<T, Position, true>>(axis),
                                          {detail::edge_of(x)}, name);
}

/// The position of the first smallest element along an axis, or of the first NaN.
template <Index Position = std::int64_t, Numeric T, Dim... Dims>
Tensor<Position> argmin(Tensor<T, Dims...> x, Dim axis = 0, Name name = {}) {
  return detail::add_op<Tensor<Position>>(detail::make_op<detail::ArgExtreme<T, Position, false>>(axis),
                                          {detail::edge_of(x)}, name);
}

}  // namespace weft
