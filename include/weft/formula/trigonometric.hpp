#pragma once

#include <cmath>
#include <limits>
#include <tuple>

#include "weft/formula/special.hpp"

// The tangent, and the inverse trigonometric and hyperbolic functions. tests/formula/trigonometric.cpp holds them to
// the standard library's results.
namespace weft::detail {

/// Calls a function of xsimd that divides or takes roots. For floats on NEON it only estimates those, so there each
/// lane goes to the standard library.
template <class Function, class V> V with_exact_division(const Function& function, const V& x) {
  if constexpr (simd::is_neon_float<V>) {
    return simd::lanewise(function, x);
  } else {
    return function(x);
  }
}

/// `1 - x * x`, which keeps its digits near 1 as a product, and those of its slope near 0 as an op of its own.
struct OneMinusSquare : OnFloats {
  static constexpr auto name = "OneMinusSquare";
  template <class V> static V value(V x) { return (simd::splat<V>(1) - x) * (simd::splat<V>(1) + x); }
  static constexpr auto gradient(auto g, auto /*y*/, auto x) { return std::tuple{g * (-2_k * x)}; }
};

struct Tan : OnFloats {
  static constexpr auto name = "Tan";
  template <class V> static V value(V x) {
    const V y = with_exact_division([](auto v) { return xsimd::tan(v); }, x);
    // Right beside a zero or a pole, xsimd's reduction by pi / 2 has too few digits.
    const V margin = simd::splat<V>(64 * std::numeric_limits<simd::Lane<V>>::epsilon()) * xsimd::abs(x);
    const auto is_close = xsimd::abs(y) < margin || xsimd::abs(y) * margin > simd::splat<V>(1);
    if (xsimd::none(is_close)) return y;
    return simd::select(is_close, simd::lanewise([](auto lane) { return std::tan(lane); }, x), y);
  }
  static constexpr auto gradient(auto g, auto y, auto /*x*/) { return std::tuple{g * (1_k + y * y)}; }
};

struct Asin : OnFloats {
  static constexpr auto name = "Asin";
  static auto value(auto x) {
    return with_exact_division([](auto v) { return xsimd::asin(v); }, x);
  }
  static constexpr auto gradient(auto g, auto /*y*/, auto x) {
    return std::tuple{g * call<Rsqrt>(call<OneMinusSquare>(x))};
  }
};

struct Acos : OnFloats {
  static constexpr auto name = "Acos";
  static auto value(auto x) {
    return with_exact_division([](auto v) { return xsimd::acos(v); }, x);
  }
  static constexpr auto gradient(auto g, auto /*y*/, auto x) {
    return std::tuple{-g * call<Rsqrt>(call<OneMinusSquare>(x))};
  }
};

struct Atan : OnFloats {
  static constexpr auto name = "Atan";
  static auto value(auto x) {
    return with_exact_division([](auto v) { return xsimd::atan(v); }, x);
  }
  static constexpr auto gradient(auto g, auto /*y*/, auto x) { return std::tuple{g / (1_k + x * x)}; }
};

struct Cosh;

struct Sinh : Transcendental {
  static constexpr auto name = "Sinh";
  static auto value(auto x) { return simd::sinh(x); }
  static constexpr auto gradient(auto g, auto /*y*/, auto x) { return std::tuple{g * call<Cosh>(x)}; }
};

struct Cosh : Transcendental {
  static constexpr auto name = "Cosh";
  static auto value(auto x) { return simd::cosh(x); }
  static constexpr auto gradient(auto g, auto /*y*/, auto x) { return std::tuple{g * call<Sinh>(x)}; }
};

/// `1 / sqrt(1 + x * x)`, also where the square would overflow.
struct AsinhSlope : OnFloats {
  static constexpr auto name = "AsinhSlope";
  template <class V> static V value(V x) {
    const auto swamps_one = xsimd::abs(x) > simd::splat<V>(1 / std::numeric_limits<simd::Lane<V>>::epsilon());
    return Reciprocal::value(simd::select(swamps_one, V(xsimd::abs(x)), V(simd::sqrt(simd::splat<V>(1) + x * x))));
  }
  static constexpr auto gradient(auto g, auto y, auto x) { return std::tuple{-g * y * call<OverSquaredNorm>(x, 1_k)}; }
};

struct Asinh : OnFloats {
  static constexpr auto name = "Asinh";
  static auto value(auto x) {
    return with_exact_division([](auto v) { return xsimd::asinh(v); }, x);
  }
  static constexpr auto gradient(auto g, auto /*y*/, auto x) { return std::tuple{g * call<AsinhSlope>(x)}; }
};

struct Acosh : OnFloats {
  static constexpr auto name = "Acosh";
  template <class V> static V value(V x) {
    // xsimd 13.2 gives no NaN for a large negative argument.
    return simd::select(x < simd::splat<V>(1), simd::splat<V>(std::numeric_limits<double>::quiet_NaN()),
                        with_exact_division([](auto v) { return xsimd::acosh(v); }, x));
  }
  // With two roots, no square overflows.
  static constexpr auto gradient(auto g, auto /*y*/, auto x) {
    return std::tuple{g * (call<Rsqrt>(x - 1_k) * call<Rsqrt>(x + 1_k))};
  }
};

struct Atanh : OnFloats {
  static constexpr auto name = "Atanh";
  static auto value(auto x) {
    return with_exact_division([](auto v) { return xsimd::atanh(v); }, x);
  }
  static constexpr auto gradient(auto g, auto /*y*/, auto x) { return std::tuple{g / call<OneMinusSquare>(x)}; }
};

}  // namespace weft::detail
