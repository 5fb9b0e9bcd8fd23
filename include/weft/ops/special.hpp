#pragma once

#include <utility>

#include "weft/formula/special.hpp"
#include "weft/formula/trigonometric.hpp"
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

/// The tangent.
template <Operand X> constexpr auto tan(X&& x, Name name = {}) {
  return detail::elementwise<detail::Tan>(name, std::forward<X>(x));
}

/// The inverse sine, or NaN outside [-1, 1].
template <Operand X> constexpr auto asin(X&& x, Name name = {}) {
  return detail::elementwise<detail::Asin>(name, std::forward<X>(x));
}

/// The inverse cosine, or NaN outside [-1, 1].
template <Operand X> constexpr auto acos(X&& x, Name name = {}) {
  return detail::elementwise<detail::Acos>(name, std::forward<X>(x));
}

/// The inverse tangent.
template <Operand X> constexpr auto atan(X&& x, Name name = {}) {
  return detail::elementwise<detail::Atan>(name, std::forward<X>(x));
}

/// The hyperbolic sine.
template <Operand X> constexpr auto sinh(X&& x, Name name = {}) {
  return detail::elementwise<detail::Sinh>(name, std::forward<X>(x));
}

/// The hyperbolic cosine.
template <Operand X> constexpr auto cosh(X&& x, Name name = {}) {
  return detail::elementwise<detail::Cosh>(name, std::forward<X>(x));
}

/// The inverse hyperbolic sine.
template <Operand X> constexpr auto asinh(X&& x, Name name = {}) {
  return detail::elementwise<detail::Asinh>(name, std::forward<X>(x));
}

/// The inverse hyperbolic cosine, or NaN below 1.
template <Operand X> constexpr auto acosh(X&& x, Name name = {}) {
  return detail::elementwise<detail::Acosh>(name, std::forward<X>(x));
}

/// The inverse hyperbolic tangent, or NaN outside [-1, 1].
template <Operand X> constexpr auto atanh(X&& x, Name name = {}) {
  return detail::elementwise<detail::Atanh>(name, std::forward<X>(x));
}

/// The angle of the point `(x, y)`, whose derivatives at the origin are 0.
template <Operand Y, Operand X> constexpr auto atan2(Y&& y, X&& x, Name name = {}) {
  return detail::elementwise<detail::Atan2>(name, std::forward<Y>(y), std::forward<X>(x));
}

}  // namespace weft
