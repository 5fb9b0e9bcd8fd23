#pragma once

#include <utility>

#include "weft/formula/special.hpp"
#include "weft/graph/apply.hpp"

namespace weft {

/// The logarithm of the magnitude of the gamma function.
template <Operand X> constexpr auto lgamma(X&& x, Name name = {}) {
  return detail::elementwise<detail::Lgamma>(name, std::forward<X>(x));
}

/// The derivative of `lgamma`.
template <Operand X> constexpr auto digamma(X&& x, Name name = {}) {
  return detail::elementwise<detail::Digamma>(name, std::forward<X>(x));
}

/// The `n`th derivative of `digamma`, or NaN unless `n` is a whole number from 0 to 170.
template <Operand N, Operand X> constexpr auto polygamma(N&& n, X&& x, Name name = {}) {
  return detail::elementwise<detail::Polygamma>(name, std::forward<N>(n), std::forward<X>(x));
}

/// The angle of the point `(x, y)`, whose derivatives at the origin are 0.
template <Operand Y, Operand X> constexpr auto atan2(Y&& y, X&& x, Name name = {}) {
  return detail::elementwise<detail::Atan2>(name, std::forward<Y>(y), std::forward<X>(x));
}

}  // namespace weft
