#pragma once

#include "weft/graph/builder.hpp"

namespace weft {
namespace detail {

struct BandPart {
  Dim lower, upper;
  WEFT_ATTRIBUTES(lower, upper)
};

}  // namespace detail

/// Zeroes each matrix outside `num_lower` diagonals below the main one and `num_upper` above it; -1 keeps them all.
template <Element T, Dim... Dims>
Tensor<T, Dims...> matrix_band_part(Tensor<T, Dims...> x, Dim num_lower, Dim num_upper, Name name = {}) {
  return detail::add_op<Tensor<T, Dims...>>(detail::op_for<T>(detail::BandPart{num_lower, num_upper}),
                                            {detail::edge_of(x)}, name);
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/band_part.ipp"
#endif
