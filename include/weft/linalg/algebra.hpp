#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>

#include "weft/ops/band_part.hpp"
#include "weft/ops/cast.hpp"
#include "weft/ops/diagonal.hpp"
#include "weft/ops/logic.hpp"
#include "weft/ops/math.hpp"
#include "weft/ops/matmul.hpp"
#include "weft/ops/reduce.hpp"

// What the factorizations and their gradient rules are written with. Each step is a single op and no longer formula,
// since the compiled library has the loops of those.
namespace weft::detail::matrices {

/// The ops compute in double whatever they are given. Eigen is then compiled once, and a float matrix with a condition
/// number of a million still gives results and gradients with all their digits.
template <class T, Dim... Dims> Tensor<double> widened(const Tensor<T, Dims...>& x) {
  return Handles::wrap<Tensor<double>>(add_cast<double, T>(edge_of(x), {}));
}

/// A result in the caller's dtype, under a name.
template <class T> Tensor<T> narrowed(const Tensor<double>& x, Name name) {
  if constexpr (dtype_of<T> == DType::float64) {
    return identity(x, name);
  } else {
    return cast<T>(x, name);
  }
}

/// The product `a b`.
template <class T> Tensor<T> times(const Tensor<T>& a, const Tensor<T>& b) {
  return Handles::wrap<Tensor<T>>(add_matmul<T>(edge_of(a), edge_of(b), false, false));
}

/// The product `a' b`, where a prime is the transpose.
template <class T> Tensor<T> transposed_times(const Tensor<T>& a, const Tensor<T>& b) {
  return Handles::wrap<Tensor<T>>(add_matmul<T>(edge_of(a), edge_of(b), true, false));
}

/// The product `a b'`.
template <class T> Tensor<T> times_transposed(const Tensor<T>& a, const Tensor<T>& b) {
  return Handles::wrap<Tensor<T>>(add_matmul<T>(edge_of(a), edge_of(b), false, true));
}

template <class T> Tensor<T> plus(const Tensor<T>& a, const Tensor<T>& b) { return a + b; }
template <class T> Tensor<T> minus(const Tensor<T>& a, const Tensor<T>& b) { return a - b; }
/// The element-wise product.
template <class T> Tensor<T> scaled(const Tensor<T>& a, const Tensor<T>& b) { return a * b; }
template <class T> Tensor<T> halved(const Tensor<T>& a) { return a * 0.5; }

template <class T> Tensor<T> lower_triangle(const Tensor<T>& a) { return matrix_band_part(a, -1, 0); }
template <class T> Tensor<T> plus_transpose(const Tensor<T>& a) { return plus(a, matrix_transpose(a)); }
template <class T> Tensor<T> minus_transpose(const Tensor<T>& a) { return minus(a, matrix_transpose(a)); }
template <class T> Tensor<T> eye_like(const Tensor<T>& a) {
  return Handles::wrap<Tensor<T>>(identity_like(edge_of(a)));
}

/// Vectors as matrices of one row, and of one column.
template <class T> Tensor<T> as_row(const Tensor<T>& vectors) { return expand_dims(vectors, -2); }
template <class T> Tensor<T> as_column(const Tensor<T>& vectors) { return expand_dims(vectors, -1); }

/// The gradient of an output, or zeros if none has reached it.
template <class T> Tensor<T> upstream_or_zeros(const Backward& backward, std::size_t i) {
  return backward.upstream_edge(i) != nullptr ? backward.upstream<T>(i) : zeros_like(backward.output<T>(i));
}

/// For each matrix, a 1 by 1 matrix that is zero only if all its elements are.
template <class T> Tensor<T> mass_of(const Tensor<T>& matrices) {
  const Tensor<T> magnitudes = abs(matrices);
  return reduce_sum(magnitudes, {.axis = {-2, -1}, .keepdims = true});
}

/// Gives an input its `gradient`, but zeros for each matrix whose incoming gradients have no `mass`. A singular or NaN
/// matrix whose result `where` did not take then spoils nothing.
template <class T> void give(Backward& backward, std::size_t input, const Tensor<T>& mass, const Tensor<T>& gradient) {
  const Tensor<T> kept = elementwise<KeepZero>({}, mass, gradient);
  backward.give(input, sum_like(edge_of(kept), backward.node().inputs[input]));
}

/// The share of the largest eigenvalue or singular value below which a difference is rounding: that of the caller's
/// dtype, or that which the factorization adds.
template <class T>
inline constexpr double resolution_of =
    std::max(4 * double{std::numeric_limits<T>::epsilon()}, 64 * std::numeric_limits<double>::epsilon());

/// For each vector of values, a 1 by 1 matrix with the smallest difference between them that is not rounding.
template <class T> Tensor<T> noise_floor(const Tensor<T>& values, double resolution) {
  const Tensor<T> magnitudes = abs(as_row(stop_gradient(values)));
  return reduce_max(magnitudes, {.axis = -1, .keepdims = true}) * resolution;
}

/// `1 / x`, but 0 where the magnitude of `x` is at most `floor`.
template <class T> Tensor<T> reciprocal_above(const Tensor<T>& x, const Tensor<T>& floor) {
  const Tensor<T> magnitude = abs(x);
  const Tensor<bool> is_noise = magnitude <= floor;
  const Tensor<T> divisor = where(is_noise, 1, x);
  const Tensor<T> inverse = reciprocal(divisor);
  return where(is_noise, 0, inverse);
}

/// The matrix of `1 / (values[j] - values[i])`, with zeros where the two are equal but for rounding. A function that
/// does not depend on the choice of vectors for a repeated value has a zero to divide there.
template <class T> Tensor<T> inverse_gaps(const Tensor<T>& values, const Tensor<T>& floor) {
  return reciprocal_above(minus(as_row(values), as_column(values)), floor);
}

}  // namespace weft::detail::matrices
