#pragma once

#include <cstddef>

#include "weft/graph/builder.hpp"

namespace weft {
namespace detail {

template <class T> class BandPart final : public Op {
 public:
  BandPart(Dim lower, Dim upper) : Op("MatrixBandPart", {dtype_of<T>}), lower_(lower), upper_(upper) {}

  Shapes infer(const Shapes& inputs) const override {
    if (inputs[0].has_rank() && inputs[0].rank() < 2) fail("a matrix needs two axes, but the shape is ", inputs[0]);
    return inputs;
  }

  Kernel lower(const Binding& binding) const override {
    const Shape& shape = binding.inputs[0];
    return Call{[below = lower_, above = upper_, rows = shape[-2], columns = shape[-1],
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

 private:
  Dim lower_, upper_;
};

}  // namespace detail

/// Zeroes each matrix outside `num_lower` diagonals below the main one and `num_upper` above it; -1 keeps them all.
template <Element T, Dim... Dims>
Tensor<T, Dims...> matrix_band_part(Tensor<T, Dims...> x, Dim num_lower, Dim num_upper, Name name = {}) {
  return detail::add_op<Tensor<T, Dims...>>(detail::make_op<detail::BandPart<T>>(num_lower, num_upper),
                                            {detail::edge_of(x)}, name);
}

}  // namespace weft
