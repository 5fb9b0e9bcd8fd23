#pragma once

#include <cmath>
#include <vector>

#include "weft/ops/norm.hpp"
#include "weft/ops/row_gradient.hpp"

namespace weft {

namespace detail {

/// What to divide by, so that the powers of numbers up to `largest` neither overflow nor vanish.
template <class T, bool PowerOfTwo> T unit_for(T largest) {
  if (!(largest > 0) || std::isinf(largest)) return 1;
  return PowerOfTwo ? std::ldexp(T{1}, std::ilogb(largest)) : largest;
}

/// Dividing by a power of two rounds nothing. A norm does not depend on its unit, so that has no gradient.
template <bool PowerOfTwo, class T> Tensor<T> unit_of(const Tensor<T>& largest) {
  return add_op<Tensor<T>>(scalar_op<&unit_for<T, PowerOfTwo>, T, T>("Unit", false), {edge_of(largest)}, {});
}

template <class T> Tensor<T> largest_magnitude(const Tensor<T>& x, const ReduceOptions& options) {
  return reduce_max(abs(x), options);
}

template <class T> Tensor<T> sum_of_squares(const Tensor<T>& x, const Tensor<T>& unit, const ReduceOptions& options) {
  return reduce_sum(square(x / unit), options);
}

/// `unit * root(total)`, whose derivatives at 0 are 0.
template <class T, class Root> Tensor<T> scaled_root(const Tensor<T>& total, const Tensor<T>& unit, const Root& root) {
  const Tensor<bool> is_zero = equal(total, 0);
  const Tensor<T> regular = root(Tensor<T>(where(is_zero, 1, total)));
  return Tensor<T>(where(is_zero, 0, regular)) * unit;
}

template <class T> Tensor<T> scaled_sqrt(const Tensor<T>& total, const Tensor<T>& unit) {
  return scaled_root(total, unit, [](const Tensor<T>& x) { return weft::sqrt(x); });
}

template <class T> Tensor<T> euclidean_norm(const Tensor<T>& x, const Axes& axes) {
  const ReduceOptions kept{.axis = axes, .keepdims = true};
  const Tensor<T> unit = unit_of<true>(largest_magnitude(x, kept));
  return scaled_sqrt(sum_of_squares(x, unit, kept), unit);
}

template <class T> Tensor<T> vector_norm(const Tensor<T>& x, double ord, const Axes& axes) {
  if (ord == 2) return euclidean_norm(x, axes);
  const ReduceOptions kept{.axis = axes, .keepdims = true};
  const Tensor<T> magnitude = abs(x);
  if (ord == 1) return reduce_sum(magnitude, kept);
  const Tensor<T> largest = reduce_max(magnitude, kept);
  if (std::isinf(ord)) return maximum(largest, 0);  // that of an empty vector is 0
  const Tensor<T> unit = unit_of<false>(largest);
  const auto power = [](const Tensor<T>& base, double p) { return Tensor<T>(weft::pow(base, p)); };
  return scaled_root(reduce_sum(power(magnitude / unit, ord), kept), unit,
                     [&](const Tensor<T>& total) { return power(total, 1 / ord); });
}

template <class T> Tensor<T> joint_norm(std::vector<Tensor<T>> parts, Name name) {
  Tensor<T> largest;
  for (Tensor<T>& part : parts) {
    part = Handles::wrap<Tensor<T>>(compacted(edge_of(part)));
    const Tensor<T> its_largest = largest_magnitude(part, {});
    largest = largest ? Tensor<T>(maximum(largest, its_largest)) : its_largest;
  }
  const Tensor<T> unit = unit_of<true>(largest);
  for (Tensor<T>& part : parts) part = sum_of_squares(part, unit, {});
  return identity(scaled_sqrt(add_n(parts), unit), name);
}

}  // namespace detail

}  // namespace weft
