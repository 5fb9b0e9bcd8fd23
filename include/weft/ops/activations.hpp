#pragma once

#include <numbers>
#include <utility>

#include "weft/graph/fuse.hpp"
#include "weft/ops/math.hpp"

namespace weft::detail {

/// `x * gate(x)` for a gate that is 0 or 1 beyond 40, where an infinite `x` would meet a 0 in the value or the slope.
template <Formula X> constexpr auto gated(X x, auto gate) {
  const auto raised = call<Maximum>(-40_k, x);
  return raised * gate(call<Minimum>(40_k, raised));
}

struct Gelu : BuiltInFormula<1> {
  constexpr auto operator()(auto x) const {
    return gated(x, [](auto v) { return 0.5_k * call<Erfc>(v * k<-1 / std::numbers::sqrt2>); });
  }
};

/// `(1 + tanh(u)) / 2` is `sigmoid(2 * u)`, which keeps its tail.
struct ApproximateGelu : BuiltInFormula<1> {
  constexpr auto operator()(auto x) const {
    return gated(x, [](auto v) {
      return call<Sigmoid>(k<2 * std::numbers::sqrt2 * std::numbers::inv_sqrtpi> * (v + 0.044715_k * v * v * v));
    });
  }
};

}  // namespace weft::detail

namespace weft::nn {

using weft::sigmoid;
using weft::softplus;
using weft::tanh;

/// The keyword arguments of `gelu`.
struct GeluOptions {
  /// Whether to use the tanh form in place of `erf`.
  bool approximate = false;
};

/// `max(x, 0)`; NaN stays NaN.
template <Operand X> constexpr auto relu(X&& x, Name name = {}) {
  return detail::elementwise<detail::Relu>(name, std::forward<X>(x));
}

/// `min(max(x, 0), 6)`.
template <Operand X> constexpr auto relu6(X&& x, Name name = {}) {
  return detail::elementwise<detail::Relu6>(name, std::forward<X>(x));
}

/// `x` if it is positive, otherwise `exp(x) - 1`.
template <Operand X> constexpr auto elu(X&& x, Name name = {}) {
  return detail::elementwise<detail::Elu>(name, std::forward<X>(x));
}

/// The scaled `elu` of self-normalizing networks.
template <Operand X> constexpr auto selu(X&& x, Name name = {}) {
  return detail::elementwise<detail::Selu>(name, std::forward<X>(x));
}

/// `x * sigmoid(x)`, also known as swish.
template <Operand X> constexpr auto silu(X&& x, Name name = {}) {
  return detail::elementwise<detail::Silu>(name, std::forward<X>(x));
}

/// `x` if it is positive, otherwise `alpha * x`.
template <Operand X, Operand Alpha> constexpr auto leaky_relu(X&& x, Alpha&& alpha, Name name = {}) {
  return detail::elementwise<detail::LeakyRelu>(name, std::forward<X>(x), std::forward<Alpha>(alpha));
}

/// `leaky_relu` with TensorFlow's slope of 0.2.
template <Operand X> constexpr auto leaky_relu(X&& x, Name name = {}) {
  if constexpr (Formula<X>) {
    return leaky_relu(x, 0.2_k);
  } else {
    return leaky_relu(std::forward<X>(x), 0.2, name);
  }
}

/// `x` times the standard normal distribution function of `x`.
template <Formula X> constexpr auto gelu(X x) { return detail::Gelu{}(x); }

/// `x` times the standard normal distribution function of `x`, or its approximation by `tanh`.
template <Floating T, Dim... Dims>
Tensor<T, Dims...> gelu(Tensor<T, Dims...> x, GeluOptions options = {}, Location where = {}) {
  const detail::OpScope scope(detail::edge_of(x, where), {"Gelu", where});
  return options.approximate ? fuse(detail::ApproximateGelu{}, x) : fuse(detail::Gelu{}, x);
}

}  // namespace weft::nn
