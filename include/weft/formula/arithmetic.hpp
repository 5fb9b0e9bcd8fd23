#pragma once

#include <tuple>
#include <type_traits>

#include "weft/formula/formula.hpp"
#include "weft/formula/literal.hpp"
#include "weft/formula/simd.hpp"

// An op is its name, its value and its gradient. In a gradient rule `g` flows in, `y` is the op's result, and
// the op's arguments follow.
namespace weft::detail {

struct Add {
  static constexpr auto name = "AddV2";
  static constexpr auto node_name = "Add";
  static constexpr auto symbol = "+";
  static constexpr auto value(auto a, auto b) { return simd::wrapping(std::plus(), a, b); }
  static constexpr auto gradient(auto g, auto /*y*/, auto /*a*/, auto /*b*/) { return std::tuple{g, g}; }
};

struct Sub {
  static constexpr auto name = "Sub";
  static constexpr auto symbol = "-";
  static constexpr auto value(auto a, auto b) { return simd::wrapping(std::minus(), a, b); }
  static constexpr auto gradient(auto g, auto /*y*/, auto /*a*/, auto /*b*/) { return std::tuple{g, -g}; }
};

struct Mul {
  static constexpr auto name = "Mul";
  static constexpr auto symbol = "*";
  static constexpr auto value(auto a, auto b) { return simd::wrapping(std::multiplies(), a, b); }
  static constexpr auto gradient(auto g, auto /*y*/, auto a, auto b) { return std::tuple{g * b, g * a}; }
};

struct Div : OnFloats {
  static constexpr auto name = "RealDiv";
  static constexpr auto node_name = "truediv";
  static constexpr auto symbol = "/";
  static constexpr auto value(auto a, auto b) { return simd::divide(a, b); }
  static constexpr auto gradient(auto g, auto y, auto /*a*/, auto b) { return std::tuple{g / b, -(g / b) * y}; }
};

struct Neg {
  static constexpr auto name = "Neg";
  static constexpr auto symbol = "-";
  template <class V> static constexpr V value(V a) {
    if constexpr (std::is_integral_v<simd::Lane<V>>) {
      return static_cast<V>(Sub::value(simd::splat<V>(0), a));
    } else {
      return -a;
    }
  }
  static constexpr auto gradient(auto g, auto /*y*/, auto /*a*/) { return std::tuple{-g}; }
};

template <class F, double Value> inline constexpr bool equals = std::is_same_v<F, Constant<Value>>;

// Folding drops only what cannot change a value. `0 * x` stays, because x may be infinite or NaN.

template <Formula A, Formula B> constexpr auto operator+([[maybe_unused]] A a, [[maybe_unused]] B b) {
  if constexpr (is_constant<A> && is_constant<B>) {
    return k<A::value + B::value>;
  } else if constexpr (equals<A, 0.0>) {
    return b;
  } else if constexpr (equals<B, 0.0>) {
    return a;
  } else {
    return call<Add>(a, b);
  }
}

template <Formula A> constexpr auto operator-([[maybe_unused]] A a) {
  if constexpr (is_constant<A>) {
    return k<0.0 - A::value>;
  } else {
    return call<Neg>(a);
  }
}

template <Formula A> constexpr A operator-(Apply<Neg, A> /*unused*/) { return {}; }

template <Formula A, Formula B> constexpr auto operator-([[maybe_unused]] A a, [[maybe_unused]] B b) {
  if constexpr (is_constant<A> && is_constant<B>) {
    return k<A::value - B::value>;
  } else if constexpr (equals<B, 0.0>) {
    return a;
  } else {
    return call<Sub>(a, b);
  }
}

template <Formula A, Formula B> constexpr auto operator*([[maybe_unused]] A a, [[maybe_unused]] B b) {
  if constexpr (is_constant<A> && is_constant<B>) {
    return k<A::value * B::value + 0.0>;
  } else if constexpr (equals<A, 1.0>) {
    return b;
  } else if constexpr (equals<B, 1.0>) {
    return a;
  } else {
    return call<Mul>(a, b);
  }
}

template <Formula A, Formula B> constexpr auto operator/([[maybe_unused]] A a, [[maybe_unused]] B b) {
  if constexpr (equals<B, 1.0>) {
    return a;
  } else if constexpr (is_constant<A> && is_constant<B> && !equals<B, 0.0>) {
    return k<A::value / B::value + 0.0>;
  } else {
    return call<Div>(a, b);
  }
}

}  // namespace weft::detail
