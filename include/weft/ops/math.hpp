#pragma once

#include <concepts>
#include <type_traits>
#include <utility>

#include "weft/formula/activations.hpp"
#include "weft/formula/functions.hpp"
#include "weft/graph/apply.hpp"
#include "weft/ops/cast.hpp"
#include "weft/ops/integer_math.hpp"

// Element-wise functions of tensors, numbers and arrays, which broadcast, and of formulas.
namespace weft {

/// `x + y`.
template <Operand X, Operand Y> constexpr auto add(X&& x, Y&& y, Name name = {}) {
  return detail::elementwise<detail::Add>(name, std::forward<X>(x), std::forward<Y>(y));
}

/// `x - y`.
template <Operand X, Operand Y> constexpr auto subtract(X&& x, Y&& y, Name name = {}) {
  return detail::elementwise<detail::Sub>(name, std::forward<X>(x), std::forward<Y>(y));
}

/// `x * y`.
template <Operand X, Operand Y> constexpr auto multiply(X&& x, Y&& y, Name name = {}) {
  return detail::elementwise<detail::Mul>(name, std::forward<X>(x), std::forward<Y>(y));
}

/// `x / y`. As in TensorFlow, integers divide as doubles, and `uint8` as floats.
template <Operand X, Operand Y> constexpr auto divide(X&& x, Y&& y, Name name = {}) {
  if constexpr (detail::are_integers<X, Y>()) {
    using T = std::conditional_t<std::same_as<detail::CommonElement<X, Y>, std::uint8_t>, float, double>;
    return detail::elementwise<detail::Div>(name, detail::promote<T>(x, name), detail::promote<T>(y, name));
  } else {
    return detail::elementwise<detail::Div>(name, std::forward<X>(x), std::forward<Y>(y));
  }
}

/// `x` to the power `y`; a negative power of an integer throws.
template <Operand X, Operand Y> constexpr auto pow(X&& x, Y&& y, Name name = {}) {
  if constexpr (detail::computes_in_integers<X, Y>()) {
    return detail::checked_elementwise<&detail::integer_pow<detail::CommonElement<X, Y>>>("Pow", name, x, y);
  } else {
    return detail::elementwise<detail::Pow>(name, std::forward<X>(x), std::forward<Y>(y));
  }
}

/// The larger of `x` and `y`, or NaN if either is.
template <Operand X, Operand Y> constexpr auto maximum(X&& x, Y&& y, Name name = {}) {
  return detail::elementwise<detail::Maximum>(name, std::forward<X>(x), std::forward<Y>(y));
}

/// The smaller of `x` and `y`, or NaN if either is.
template <Operand X, Operand Y> constexpr auto minimum(X&& x, Y&& y, Name name = {}) {
  return detail::elementwise<detail::Minimum>(name, std::forward<X>(x), std::forward<Y>(y));
}

/// `(x - y) * (x - y)`.
template <Operand X, Operand Y> constexpr auto squared_difference(X&& x, Y&& y, Name name = {}) {
  return detail::elementwise<detail::SquaredDifference>(name, std::forward<X>(x), std::forward<Y>(y));
}

/// `-x`.
template <Operand X> constexpr auto negative(X&& x, Name name = {}) {
  return detail::elementwise<detail::Neg>(name, std::forward<X>(x));
}

/// The magnitude of `x`.
template <Operand X> constexpr auto abs(X&& x, Name name = {}) {
  return detail::elementwise<detail::Abs>(name, std::forward<X>(x));
}

/// -1, 0 or 1, by the sign of `x`.
template <Operand X> constexpr auto sign(X&& x, Name name = {}) {
  return detail::elementwise<detail::Sign>(name, std::forward<X>(x));
}

/// `x * x`.
template <Operand X> constexpr auto square(X&& x, Name name = {}) {
  return detail::elementwise<detail::Square>(name, std::forward<X>(x));
}

/// `1 / x`.
template <Operand X> constexpr auto reciprocal(X&& x, Name name = {}) {
  return detail::elementwise<detail::Reciprocal>(name, std::forward<X>(x));
}

/// The square root.
template <Operand X> constexpr auto sqrt(X&& x, Name name = {}) {
  return detail::elementwise<detail::Sqrt>(name, std::forward<X>(x));
}

/// `1 / sqrt(x)`.
template <Operand X> constexpr auto rsqrt(X&& x, Name name = {}) {
  return detail::elementwise<detail::Rsqrt>(name, std::forward<X>(x));
}

/// `e` to the power `x`.
template <Operand X> constexpr auto exp(X&& x, Name name = {}) {
  return detail::elementwise<detail::Exp>(name, std::forward<X>(x));
}

/// `exp(x) - 1`, accurate near 0.
template <Operand X> constexpr auto expm1(X&& x, Name name = {}) {
  return detail::elementwise<detail::Expm1>(name, std::forward<X>(x));
}

/// The natural logarithm.
template <Operand X> constexpr auto log(X&& x, Name name = {}) {
  return detail::elementwise<detail::Log>(name, std::forward<X>(x));
}

/// `log(1 + x)`, accurate near 0.
template <Operand X> constexpr auto log1p(X&& x, Name name = {}) {
  return detail::elementwise<detail::Log1p>(name, std::forward<X>(x));
}

/// The sine.
template <Operand X> constexpr auto sin(X&& x, Name name = {}) {
  return detail::elementwise<detail::Sin>(name, std::forward<X>(x));
}

/// The cosine.
template <Operand X> constexpr auto cos(X&& x, Name name = {}) {
  return detail::elementwise<detail::Cos>(name, std::forward<X>(x));
}

/// The error function.
template <Operand X> constexpr auto erf(X&& x, Name name = {}) {
  return detail::elementwise<detail::Erf>(name, std::forward<X>(x));
}

/// `1 - erf(x)`, accurate for a large `x`.
template <Operand X> constexpr auto erfc(X&& x, Name name = {}) {
  return detail::elementwise<detail::Erfc>(name, std::forward<X>(x));
}

/// The hyperbolic tangent.
template <Operand X> constexpr auto tanh(X&& x, Name name = {}) {
  return detail::elementwise<detail::Tanh>(name, std::forward<X>(x));
}

/// `1 / (1 + exp(-x))`.
template <Operand X> constexpr auto sigmoid(X&& x, Name name = {}) {
  return detail::elementwise<detail::Sigmoid>(name, std::forward<X>(x));
}

/// `log(1 + exp(x))`, without overflow.
template <Operand X> constexpr auto softplus(X&& x, Name name = {}) {
  return detail::elementwise<detail::Softplus>(name, std::forward<X>(x));
}

/// The nearest whole number that is not above `x`.
template <Operand X> constexpr auto floor(X&& x, Name name = {}) {
  return detail::elementwise<detail::Floor>(name, std::forward<X>(x));
}

/// The nearest whole number that is not below `x`.
template <Operand X> constexpr auto ceil(X&& x, Name name = {}) {
  return detail::elementwise<detail::Ceil>(name, std::forward<X>(x));
}

/// The nearest whole number, with halves to even.
template <Operand X> constexpr auto round(X&& x, Name name = {}) {
  return detail::elementwise<detail::Round>(name, std::forward<X>(x));
}

}  // namespace weft
