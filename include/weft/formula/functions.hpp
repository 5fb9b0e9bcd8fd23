#pragma once

#include <cmath>
#include <concepts>
#include <numbers>
#include <tuple>

#include "weft/formula/logic.hpp"
#include "weft/formula/vector_math.hpp"

namespace weft::detail {

/// The base of step functions, which TensorFlow gives no gradient.
struct Staircase : OnFloats {
  static constexpr auto gradient(auto /*g*/, auto /*y*/, auto /*x*/) { return std::tuple{no_gradient}; }
};

struct Floor : Staircase {
  static constexpr auto name = "Floor";
  static auto value(auto x) { return xsimd::floor(x); }
};

struct Ceil : Staircase {
  static constexpr auto name = "Ceil";
  static auto value(auto x) { return xsimd::ceil(x); }
};

struct Round : Staircase {
  static constexpr auto name = "Round";
  static auto value(auto x) { return xsimd::nearbyint(x); }
};

struct Sign {
  static constexpr auto name = "Sign";
  template <class V> static constexpr V value(V x) {
    const V zero = simd::splat<V>(0);
    const V one = simd::splat<V>(1);
    return simd::select(x > zero, one, simd::select(x < zero, V(zero - one), x));
  }
  static constexpr auto gradient(auto /*g*/, auto /*y*/, auto /*x*/) { return std::tuple{0_k}; }
};

struct Abs {
  static constexpr auto name = "Abs";
  static auto value(auto x) { return xsimd::abs(x); }
  static constexpr auto gradient(auto g, auto /*y*/, auto x) { return std::tuple{g * call<Sign>(x)}; }
};

struct Square {
  static constexpr auto name = "Square";
  static constexpr auto value(auto x) { return Mul::value(x, x); }
  static constexpr auto gradient(auto g, auto /*y*/, auto x) { return std::tuple{g * (2_k * x)}; }
};

struct SquaredDifference {
  static constexpr auto name = "SquaredDifference";
  static constexpr auto value(auto a, auto b) { return Square::value(Sub::value(a, b)); }
  static constexpr auto gradient(auto g, auto /*y*/, auto a, auto b) {
    const auto slope = g * (2_k * (a - b));
    return std::tuple{slope, -slope};
  }
};

struct Reciprocal : OnFloats {
  static constexpr auto name = "Reciprocal";
  template <class V> static constexpr V value(V x) { return simd::divide(simd::splat<V>(1), x); }
  static constexpr auto gradient(auto g, auto y, auto /*x*/) { return std::tuple{-g * y * y}; }
};

struct Sqrt : OnFloats {
  static constexpr auto name = "Sqrt";
  static auto value(auto x) { return simd::sqrt(x); }
  static constexpr auto gradient(auto g, auto y, auto /*x*/) { return std::tuple{0.5_k * g / y}; }
};

struct Rsqrt : OnFloats {
  static constexpr auto name = "Rsqrt";
  static auto value(auto x) { return Reciprocal::value(simd::sqrt(x)); }
  static constexpr auto gradient(auto g, auto y, auto /*x*/) { return std::tuple{-0.5_k * g * y * y * y}; }
};

struct Exp : Transcendental {
  static constexpr auto name = "Exp";
  static auto value(auto x) { return simd::exp(x); }
  static constexpr auto gradient(auto g, auto y, auto /*x*/) { return std::tuple{g * y}; }
};

struct Log : OnFloats {
  static constexpr auto name = "Log";
  static auto value(auto x) { return xsimd::log(x); }
  static constexpr auto gradient(auto g, auto /*y*/, auto x) { return std::tuple{g / x}; }
};

struct Expm1 : Transcendental {
  static constexpr auto name = "Expm1";
  template <class V> static V value(V x) {
    // For a positive x, exp(x) - 1 = -exp(x) * (exp(-x) - 1), which cancels nothing.
    const V mirrored = simd::expm1_nonpositive(-xsimd::abs(x));
    return simd::select(x > simd::splat<V>(0), -mirrored * simd::exp(x), mirrored);
  }
  static constexpr auto gradient(auto g, auto /*y*/, auto x) { return std::tuple{g * call<Exp>(x)}; }
};

struct Log1p : OnFloats {
  static constexpr auto name = "Log1p";
  static auto value(auto x) { return xsimd::log1p(x); }
  static constexpr auto gradient(auto g, auto /*y*/, auto x) { return std::tuple{g / (1_k + x)}; }
};

struct Cos;

struct Sin : OnFloats {
  static constexpr auto name = "Sin";
  static auto value(auto x) { return xsimd::sin(x); }
  static constexpr auto gradient(auto g, auto /*y*/, auto x) { return std::tuple{g * call<Cos>(x)}; }
};

struct Cos : OnFloats {
  static constexpr auto name = "Cos";
  static auto value(auto x) { return xsimd::cos(x); }
  static constexpr auto gradient(auto g, auto /*y*/, auto x) { return std::tuple{-g * call<Sin>(x)}; }
};

struct Erf : Transcendental {
  static constexpr auto name = "Erf";
  static auto value(auto x) { return simd::erf(x); }
  static constexpr auto gradient(auto g, auto /*y*/, auto x) {
    return std::tuple{g * (k<2 * std::numbers::inv_sqrtpi> * call<Exp>(-(x * x)))};
  }
};

struct Erfc : Transcendental {
  static constexpr auto name = "Erfc";
  static auto value(auto x) { return simd::erfc(x); }
  static constexpr auto gradient(auto g, auto /*y*/, auto x) {
    return std::tuple{g * (k<-2 * std::numbers::inv_sqrtpi> * call<Exp>(-(x * x)))};
  }
};

struct Pow : OnFloats {
  static constexpr auto name = "Pow";
  static auto value(auto x, auto p) { return simd::pow(x, p); }

  /// `p - 1`, except at (0, 0), where the slope is 0 and not 0 * inf.
  template <class P> static constexpr auto lower([[maybe_unused]] auto x, P p) {
    if constexpr (is_constant<P> && !equals<P, 0.0>) {
      return p - 1_k;
    } else {
      return call<Select>(p == 0_k && x == 0_k, 0_k, p - 1_k);
    }
  }

  // As in TensorFlow, the power has a slope only for a positive base.
  static constexpr auto gradient(auto g, auto y, auto x, auto p) {
    return std::tuple{g * p * call<Pow>(x, lower(x, p)), g * y * only_where(x > 0_k, call<Log>(x))};
  }
};

// On a tie the whole gradient goes to the first argument, as in TensorFlow.
struct Maximum {
  static constexpr auto name = "Maximum";
  static constexpr auto value(auto a, auto b) { return simd::max(a, b); }
  static constexpr auto gradient(auto g, auto /*y*/, auto a, auto b) {
    return std::tuple{call<Select>(a >= b, g, 0_k), call<Select>(a >= b, 0_k, g)};
  }
};

struct Minimum {
  static constexpr auto name = "Minimum";
  static constexpr auto value(auto a, auto b) { return simd::min(a, b); }
  static constexpr auto gradient(auto g, auto /*y*/, auto a, auto b) {
    return std::tuple{call<Select>(a <= b, g, 0_k), call<Select>(a <= b, 0_k, g)};
  }
};

}  // namespace weft::detail
