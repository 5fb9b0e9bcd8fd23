#pragma once

#include "support/derivatives.hpp"
#include "support/matrix_ops.hpp"

namespace test {

namespace linalg = weft::linalg;
using Matrices = tf::Tensor<double>;

/// `a b'`, where a prime is the transpose.
inline Matrices outer_product(const Matrices& a, const Matrices& b) { return tf::matmul(a, b, {.transpose_b = true}); }

/// Matrices of `n` rows that are far from singular, if the elements of `x` are small.
inline Matrices dominant(const Matrices& x, tf::Dim n) { return x + tf::matrix_diag(tf::fill({n}, 4.0)); }

inline Matrices positive_definite(const Matrices& x, tf::Dim n) { return dominant(outer_product(x, x), n); }

/// All elements of some tensors as one vector.
inline Matrices flattened(const Inputs& parts) {
  Inputs vectors;
  for (const Matrices& part : parts) vectors.push_back(tf::reshape(part, {-1}));
  return tf::concat(vectors, 0);
}

inline Matrices slope_of(const Matrices& y, const Matrices& x) { return std::get<0>(tf::gradients(y, x)); }

inline constexpr Tolerance rounding = cancelling(1e-11);

}  // namespace test
