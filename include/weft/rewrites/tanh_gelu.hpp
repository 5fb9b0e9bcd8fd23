#pragma once

#include <numbers>

#include "weft/formula/activations.hpp"
#include "weft/formula/arithmetic.hpp"
#include "weft/graph/elementwise.hpp"

namespace weft::detail {

/// GELU's form with `tanh`, through a sigmoid, which takes half as long. Unlike `nn::gelu`, and like the plain ops that
/// it stands for, it is NaN at minus infinity.
struct TanhGelu : Transcendental {
  static constexpr auto name = "Gelu";
  /// The coefficients of the polynomial inside `tanh`.
  static constexpr double linear = std::numbers::sqrt2 * std::numbers::inv_sqrtpi, cubic = 0.044715 * linear;

  template <class V> static V value(V x) {
    using T = simd::Lane<V>;
    return x * simd::sigmoid(x * (V(static_cast<T>(2 * linear)) + V(static_cast<T>(2 * cubic)) * x * x));
  }
};

template <class T> const Op& tanh_gelu_op() {
  using F = SingleOp<TanhGelu, T, 1>;
  if constexpr (is_compiled) {
    return built_in<&library_op<T, F>>();
  } else {
    return compile_op<T>(F{});
  }
}

}  // namespace weft::detail
