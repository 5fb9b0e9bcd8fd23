#pragma once

#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/band_part.hpp"

namespace weft {

namespace detail {

template <class T> class OpFor<BandPart, T> final : public OpWith<BandPart> {
 public:
  explicit OpFor(const BandPart& given) : OpWith(given, "MatrixBandPart", {dtype_of<T>}) {}

  Shapes infer(const Shapes& inputs) const override {
    if (inputs[0].has_rank() && inputs[0].rank() < 2) fail("a matrix needs two axes, but the shape is ", inputs[0]);
    return inputs;
  }

  Kernel lower(const Binding& binding) const override {
    const Shape& shape = binding.inputs[0];
    return Call{[below = attrs.lower, above = attrs.upper, rows = shape[-2], columns = shape[-1],
                 count = static_cast<Dim>(count_of(shape))](const Frame& frame) {
      const T* x = frame.input<T>(0);
      T* y = frame.output<T>();
      for (Dim first = 0; first < count; first += columns) {
        const Dim row = first / columns % rows;
        for (Dim column = 0; column < columns; ++column) {
          const bool is_kept = (below < 0 || row - column <= below) && (above < 0 || column - row <= above);
          y[first + column] = is_kept ? x[first + column] : T{};
        }
      }
    }};
  }

  // The op is a mask, and so is its own gradient.
  void gradient(Backward& backward) const override {
    backward.give(0, add_node(backward.node().op, {backward.upstream_edge()}, {}).output());
  }
};

}  // namespace detail

}  // namespace weft
