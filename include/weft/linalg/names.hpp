#pragma once

#include "weft/ops/band_part.hpp"
#include "weft/ops/diagonal.hpp"
#include "weft/ops/matmul.hpp"
#include "weft/ops/norm.hpp"

// The names that tf.linalg has for ops of <weft/weft.hpp>.
namespace weft::linalg {

using weft::eye;
using weft::matmul;
using weft::matrix_transpose;
using weft::norm;
using weft::trace;

/// `matrix_band_part`.
template <Element T, Dim... Dims>
Tensor<T, Dims...> band_part(Tensor<T, Dims...> x, Dim num_lower, Dim num_upper, Name name = {}) {
  return matrix_band_part(x, num_lower, num_upper, name);
}

/// `matrix_diag`.
template <Element T, Dim... Dims> Tensor<T> diag(Tensor<T, Dims...> diagonal, Dim k = 0, Name name = {}) {
  return matrix_diag(diagonal, k, name);
}

/// `matrix_diag_part`.
template <Storable T, Dim... Dims> Tensor<T> diag_part(Tensor<T, Dims...> x, Dim k = 0, Name name = {}) {
  return matrix_diag_part(x, k, name);
}

/// `matrix_set_diag`.
template <Storable T, Dim... Dims, Dim... DiagonalDims>
Tensor<T, Dims...> set_diag(Tensor<T, Dims...> x, Tensor<T, DiagonalDims...> diagonal, Dim k = 0, Name name = {}) {
  return matrix_set_diag(x, diagonal, k, name);
}

}  // namespace weft::linalg
