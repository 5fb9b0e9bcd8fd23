#pragma once

#include <cstddef>
#include <limits>

#include "weft/backend/kernel.hpp"
#include "weft/formula/simd.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/argmax.hpp"

namespace weft {

namespace detail {

template <class T, class Position> class OpFor<ArgExtreme, T, Position> final : public OpWith<ArgExtreme> {
 public:
  explicit OpFor(const ArgExtreme& given) : OpWith(given, given.largest ? "ArgMax" : "ArgMin", {dtype_of<Position>}) {}

  Shapes infer(const Shapes& inputs) const override {
    const Shape shape = without_axis(inputs[0], attrs.axis);
    const Dim length = inputs[0][static_cast<int>(attrs.axis)];
    if (length == 0) fail("axis ", attrs.axis, " of shape ", inputs[0], " is empty");
    if (length > std::numeric_limits<Position>::max())
      fail("axis ", attrs.axis, " of shape ", inputs[0], " needs int64 positions");
    return {shape};
  }

  Kernel lower(const Binding& binding) const override {
    return Call{[split = AxisSplit(binding.inputs[0], attrs.axis), largest = attrs.largest](const Frame& frame) {
      auto* out = frame.output<Position>();
      for (std::size_t outer = 0; outer < split.outer; ++outer) {
        const T* slab = frame.input<T>(0) + outer * split.length * split.inner;
        for (std::size_t inner = 0; inner < split.inner; ++inner)
          *out++ = largest ? search<true>(slab + inner, split) : search<false>(slab + inner, split);
      }
    }};
  }

 private:
  template <bool Largest> static Position search(const T* line, const AxisSplit& split) {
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
};

}  // namespace detail

}  // namespace weft
