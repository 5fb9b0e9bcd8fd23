#pragma once

#include <tuple>

#include "weft/formula/logic.hpp"
#include "weft/formula/vector_math.hpp"

// Where it can, a gradient reads the result `y` and not the argument, which the run then need not keep.
namespace weft::detail {

struct Tanh : Transcendental {
  static constexpr auto name = "Tanh";
  static auto value(auto x) { return simd::tanh(x); }
  static constexpr auto gradient(auto g, auto y, auto /*x*/) { return std::tuple{g * (1_k - y * y)}; }
};

struct Sigmoid : Transcendental {
  static constexpr auto name = "Sigmoid";
  static auto value(auto x) { return simd::sigmoid(x); }
  static constexpr auto gradient(auto g, auto y, auto /*x*/) { return std::tuple{g * y * (1_k - y)}; }
};

struct Softplus : Transcendental {
  static constexpr auto name = "Softplus";
  static auto value(auto x) { return simd::softplus(x); }
  static constexpr auto gradient(auto g, auto /*y*/, auto x) { return std::tuple{g * call<Sigmoid>(x)}; }
};

struct Silu : Transcendental {
  static constexpr auto name = "Silu";
  static auto value(auto x) { return x * simd::sigmoid(x); }
  static constexpr auto gradient(auto g, auto y, auto x) {
    const auto gate = call<Sigmoid>(x);
    return std::tuple{g * (gate + y * (1_k - gate))};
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
    return simd::select(x > simd::splat<V>(0), x, V(alpha * x));
  }
  static constexpr auto gradient(auto g, auto /*y*/, auto x, auto alpha) {
    return std::tuple{call<Select>(x > 0_k, g, g * alpha), call<Select>(x > 0_k, 0_k, g * x)};
  }
};

struct Elu : Transcendental {
  static constexpr auto name = "Elu";
  template <class V> static V value(V x) { return simd::select(x < simd::splat<V>(0), simd::expm1_nonpositive(x), x); }
  static constexpr auto gradient(auto g, auto y, auto /*x*/) {
    return std::tuple{call<Select>(y < 0_k, g * (y + 1_k), g)};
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
  static constexpr auto gradient(auto g, auto y, auto /*x*/) {
    return std::tuple{g * call<Select>(y < 0_k, y + k<depth>, k<scale>)};
  }
};

}  // namespace weft::detail
