#pragma once

#include <utility>

#include "weft/graph/apply.hpp"

namespace weft {

/// Whether `x == y`.
template <Operand X, Operand Y> constexpr auto equal(X&& x, Y&& y, Name name = {}) {
  return detail::elementwise<detail::Equal>(name, std::forward<X>(x), std::forward<Y>(y));
}

/// Whether `x != y`.
template <Operand X, Operand Y> constexpr auto not_equal(X&& x, Y&& y, Name name = {}) {
  return detail::elementwise<detail::NotEqual>(name, std::forward<X>(x), std::forward<Y>(y));
}

/// Whether `x < y`.
template <Operand X, Operand Y> constexpr auto less(X&& x, Y&& y, Name name = {}) {
  return detail::elementwise<detail::Less>(name, std::forward<X>(x), std::forward<Y>(y));
}

/// Whether `x <= y`.
template <Operand X, Operand Y> constexpr auto less_equal(X&& x, Y&& y, Name name = {}) {
  return detail::elementwise<detail::LessEqual>(name, std::forward<X>(x), std::forward<Y>(y));
}

/// Whether `x > y`.
template <Operand X, Operand Y> constexpr auto greater(X&& x, Y&& y, Name name = {}) {
  return detail::elementwise<detail::Greater>(name, std::forward<X>(x), std::forward<Y>(y));
}

/// Whether `x >= y`.
template <Operand X, Operand Y> constexpr auto greater_equal(X&& x, Y&& y, Name name = {}) {
  return detail::elementwise<detail::GreaterEqual>(name, std::forward<X>(x), std::forward<Y>(y));
}

/// Whether both hold.
template <Operand X, Operand Y> constexpr auto logical_and(X&& x, Y&& y, Name name = {}) {
  return detail::elementwise<detail::LogicalAnd>(name, std::forward<X>(x), std::forward<Y>(y));
}

/// Whether either holds.
template <Operand X, Operand Y> constexpr auto logical_or(X&& x, Y&& y, Name name = {}) {
  return detail::elementwise<detail::LogicalOr>(name, std::forward<X>(x), std::forward<Y>(y));
}

/// Whether `x` does not hold.
template <Operand X> constexpr auto logical_not(X&& x, Name name = {}) {
  return detail::elementwise<detail::LogicalNot>(name, std::forward<X>(x));
}

/// Whether `x` is NaN.
template <Operand X> constexpr auto is_nan(X&& x, Name name = {}) {
  return detail::elementwise<detail::IsNan>(name, std::forward<X>(x));
}

/// Whether `x` is neither NaN nor infinite.
template <Operand X> constexpr auto is_finite(X&& x, Name name = {}) {
  return detail::elementwise<detail::IsFinite>(name, std::forward<X>(x));
}

/// `x` where `condition` holds and `y` elsewhere, all three broadcast. No gradient flows through the side not taken.
template <Operand C, Operand X, Operand Y> constexpr auto where(C&& condition, X&& x, Y&& y, Name name = {}) {
  return detail::elementwise<detail::Select>(name, std::forward<C>(condition), std::forward<X>(x), std::forward<Y>(y));
}

/// TensorFlow 1's name for the `where` that broadcasts.
template <Operand C, Operand X, Operand Y> constexpr auto where_v2(C&& condition, X&& x, Y&& y, Name name = {}) {
  return weft::where(std::forward<C>(condition), std::forward<X>(x), std::forward<Y>(y), name);
}

}  // namespace weft
