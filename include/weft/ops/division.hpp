#pragma once

#include <cmath>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/ops/math.hpp"

// Division that rounds toward minus infinity, as Python's does, and division that takes a zero divisor.
namespace weft {
namespace detail {

struct FloorDiv : OnFloats {
  static constexpr auto name = "FloorDiv";
  static constexpr auto node_name = "floordiv";
  template <class V> static V value(V a, V b) {
    const V quotient = simd::divide(a, b);
    const V whole = xsimd::floor(quotient);
    // Only a quotient that has been rounded to a whole number can be on the wrong side of it.
    if (xsimd::none(whole == quotient)) return whole;
    return simd::lanewise([](auto x, auto y) { return exactly(x, y); }, a, b);
  }
  template <class T> static T exactly(T a, T b) {
    const T quotient = a / b;
    if (!std::isfinite(quotient) || quotient != std::floor(quotient)) return std::floor(quotient);
    const T excess = quotient == 0 ? a : std::fma(-quotient, b, a);
    return excess != 0 && (excess < 0) != (b < 0) ? quotient - 1 : quotient;
  }
  static constexpr auto gradient(auto /*g*/, auto /*y*/, auto /*a*/, auto /*b*/) {
    return std::tuple{no_gradient, no_gradient};
  }
};

/// A remainder of truncating division, with the sign of the divisor.
template <class T> constexpr T floored(T remainder, T divisor) {
  return remainder != 0 && (remainder < 0) != (divisor < 0) ? static_cast<T>(remainder + divisor) : remainder;
}

struct FloorMod : OnFloats {
  static constexpr auto name = "FloorMod";
  // `a - floor(a / b) * b` would lose all digits for a large quotient.
  static auto value(auto a, auto b) {
    return simd::lanewise([](auto x, auto y) { return floored(std::fmod(x, y), y); }, a, b);
  }
  static constexpr auto gradient(auto g, auto /*y*/, auto a, auto b) {
    return std::tuple{g, -g * call<FloorDiv>(a, b)};
  }
};

struct DivNoNan : OnFloats {
  static constexpr auto name = "DivNoNan";
  static constexpr auto node_name = "div_no_nan";
  template <class V> static V value(V a, V b) {
    return simd::select(b == simd::splat<V>(0), simd::splat<V>(0), V(simd::divide(a, b)));
  }
  static constexpr auto gradient(auto g, auto y, auto /*a*/, auto b) {
    return std::tuple{call<DivNoNan>(g, b), -call<DivNoNan>(g, b) * y};
  }
};

template <class T> T integer_floordiv(T a, T b) {
  if (b == 0) fail("integer division by zero");
  if constexpr (std::is_signed_v<T>) {
    if (b == -1) return static_cast<T>(0 - static_cast<std::uint64_t>(a));  // the least integer wraps to itself
    if (a % b != 0 && (a < 0) != (b < 0)) return a / b - 1;
  }
  return static_cast<T>(a / b);
}

template <class T> T integer_floormod(T a, T b) {
  if (b == 0) fail("integer division by zero");
  if constexpr (std::is_signed_v<T>) {
    return b == -1 ? 0 : floored<T>(a % b, b);
  } else {
    return static_cast<T>(a % b);
  }
}

}  // namespace detail

/// `x / y`, but 0 with zero gradients where `y` is 0, whatever `x` is.
template <Operand X, Operand Y> constexpr auto divide_no_nan(X&& x, Y&& y, Name name = {}) {
  return detail::elementwise<detail::DivNoNan>(name, std::forward<X>(x), std::forward<Y>(y));
}

/// `floor(x / y)`; dividing an integer by zero throws.
template <Operand X, Operand Y> constexpr auto floordiv(X&& x, Y&& y, Name name = {}) {
  if constexpr (detail::computes_in_integers<X, Y>()) {
    constexpr auto function = &detail::integer_floordiv<detail::CommonElement<X, Y>>;
    return detail::checked_elementwise<function>("FloorDiv", name.value_or("floordiv"), x, y);
  } else {
    return detail::elementwise<detail::FloorDiv>(name, std::forward<X>(x), std::forward<Y>(y));
  }
}

/// The remainder of `floordiv`, which has the sign of `y`.
template <Operand X, Operand Y> constexpr auto floormod(X&& x, Y&& y, Name name = {}) {
  if constexpr (detail::computes_in_integers<X, Y>()) {
    constexpr auto function = &detail::integer_floormod<detail::CommonElement<X, Y>>;
    return detail::checked_elementwise<function>("FloorMod", name, x, y);
  } else {
    return detail::elementwise<detail::FloorMod>(name, std::forward<X>(x), std::forward<Y>(y));
  }
}

}  // namespace weft
