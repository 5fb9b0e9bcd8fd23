#pragma once

#include <tuple>

#include "weft/formula/functions.hpp"
#include "weft/formula/logic.hpp"
#include "weft/formula/vector_math.hpp"

// A gradient reads the result `y`, so that the run need not keep the argument, unless `y` has lost the slope's digits.
namespace weft::detail {

/// The slope at `x`, where the tanh is `at_x`. All of its own gradient goes to `x`.
struct TanhSlope : Transcendental {
  static constexpr auto name = "TanhSlope";
  static auto value(auto x, auto at_x) { return simd::tanh_slope(x, at_x); }
  static constexpr auto gradient(auto g, auto y, auto /*x*/, auto at_x) {
    return std::tuple{g * (-2_k * y * at_x), no_gradient};
  }
};

struct Tanh : Transcendental {
  static constexpr auto name = "Tanh";
  static auto value(auto x) { return simd::tanh(x); }
  static constexpr auto gradient(auto g, auto y, auto x) { return std::tuple{g * call<TanhSlope>(x, y)}; }
};

struct Sigmoid : Transcendental {
  static constexpr auto name = "Sigmoid";
  static auto value(auto x) { return simd::sigmoid(x); }
  static constexpr auto gradient(auto g, auto y, auto x) { return std::tuple{g * y * call<Sigmoid>(-x)}; }
};

struct Softplus : Transcendental {
  static constexpr auto name = "Softplus";
  static auto value(auto x) { return simd::softplus(x); }
  static constexpr auto gradient(auto g, auto /*y*/, auto x) { return std::tuple{g * call<Sigmoid>(x)}; }
};

struct Silu : Transcendental {
  static constexpr auto name = "Silu";
  /// Beyond this the gate is 0 or 1, and an infinite `x` times that 0 would be NaN.
  static constexpr double saturated = 1000;
  static auto value(auto x) { return simd::at_least(x, -saturated) * simd::sigmoid(x); }
  static constexpr auto gradient(auto g, auto /*y*/, auto x) {
    const auto finite = call<Minimum>(k<saturated>, call<Maximum>(k<-saturated>, x));
    return std::tuple{g * call<Sigmoid>(x) * (1_k + finite * call<Sigmoid>(-x))};
  }
};

struct Relu {
  static constexpr auto name = "Relu";
  static constexpr auto value(auto x) { return simd::at_least(x, 0); }
  static constexpr auto gradient(auto g, auto y, auto /*x*/) { return std::tuple{only_where(y > 0_k, g)}; }
};

struct Relu6 {
  static constexpr auto name = "Relu6";
  static constexpr auto value(auto x) { return simd::at_most(simd::at_least(x, 0), 6); }
  static constexpr auto gradient(auto g, auto y, auto /*x*/) { return std::tuple{only_where(y > 0_k && y < 6_k, g)}; }
};

struct LeakyRelu : OnFloats {
  static constexpr auto name = "LeakyRelu";
  template <class V> static constexpr V value(V x, V alpha) {
    const V zero = simd::splat<V>(0);
    return simd::select(x > zero, x, simd::select(alpha == zero && x < zero, zero, V(alpha * x)));
  }
  static constexpr auto gradient(auto g, auto /*y*/, auto x, auto alpha) {
    return std::tuple{call<Select>(x > 0_k, g, g * alpha), call<Select>(x > 0_k, 0_k, g * x)};
  }
};

struct Elu : Transcendental {
  static constexpr auto name = "Elu";
  template <class V> static V value(V x) { return simd::select(x < simd::splat<V>(0), simd::expm1_nonpositive(x), x); }
  static constexpr auto gradient(auto g, auto /*y*/, auto x) {
    return std::tuple{call<Select>(x < 0_k, g * call<Exp>(x), g)};
  }
};

struct Selu : Transcendental {
  static constexpr auto name = "Selu";
  static constexpr double scale = 1.0507009873554804934;
  static constexpr double depth = 1.7580993408473768599;
  template <class V> static V value(V x) {
    return simd::select(x < simd::splat<V>(0), simd::splat<V>(depth) * simd::expm1_nonpositive(x),
                        simd::splat<V>(scale) * x);
  }
  static constexpr auto gradient(auto g, auto /*y*/, auto x) {
    return std::tuple{g * call<Select>(x < 0_k, k<depth> * call<Exp>(x), k<scale>)};
  }
};

}  // namespace weft::detail
