#pragma once

#include <cstdint>
#include <string>
#include <tuple>

#include "weft/graph/collections.hpp"
#include "weft/ops/arguments.hpp"
#include "weft/ops/reduce.hpp"

namespace weft {
namespace detail {

/// A number, or a floating tensor that scales losses.
struct LossWeights {
  template <Number U> LossWeights(U value) : number(static_cast<double>(value)) {}
  template <TensorLike X>
    requires Floating<ValueOf<X>>
  LossWeights(const X& value) : tensor(value) {}

  double number = 1;
  AnyTensor tensor;
};

struct Huber : OnFloats {
  static constexpr auto name = "Huber";
  template <class V> static V value(V error, V delta) {
    const V half = simd::splat<V>(0.5);
    const V size = xsimd::abs(error);
    return simd::select(size <= delta, half * error * error, delta * (size - half * delta));
  }
  static constexpr auto gradient(auto g, auto /*y*/, auto error, auto delta) {
    return std::tuple{g * call<Maximum>(call<Minimum>(error, delta), -delta), no_gradient};
  }
};

}  // namespace detail

namespace losses {

/// How weighted losses become one number. A division by zero gives 0.
enum class Reduction : std::uint8_t {
  none,                    ///< they stay as they are
  sum,                     ///< their sum
  mean,                    ///< divided by the sum of the weights
  sum_over_batch_size,     ///< divided by their number
  sum_by_nonzero_weights,  ///< divided by the number of weights that are not 0
};

/// The keyword arguments of most losses.
struct LossOptions {
  /// A scalar, or a tensor of the losses' rank that broadcasts to them.
  detail::LossWeights weights = 1;
  Reduction reduction = Reduction::sum_by_nonzero_weights;
  std::string name{};
};

/// The keyword arguments of `huber_loss`.
struct HuberLossOptions {
  /// A scalar, or a tensor of the losses' rank that broadcasts to them.
  detail::LossWeights weights = 1;
  /// The error at which the loss turns from quadratic to linear.
  double delta = 1;
  Reduction reduction = Reduction::sum_by_nonzero_weights;
  std::string name{};
};

}  // namespace losses

namespace detail {

/// The shape of weights, which must have the rank of the second input unless they are a scalar.
struct WeightsShape {
  Shape operator()(const Shapes& inputs) const {
    if (inputs[0].rank() > 0 && inputs[1].has_rank() && inputs[0].rank() != inputs[1].rank()) {
      fail("weights of shape ", inputs[0], " need the rank of the losses, which have shape ", inputs[1]);
    }
    return inputs[0];
  }
};

template <class T> Tensor<T> weights_for(const Tensor<T>& each, const LossWeights& given) {
  const Edge like = edge_of(each);
  if (!given.tensor) return Handles::wrap<Tensor<T>>(full_like(like, given.number));
  const Edge checked = add_reshape("EnsureShape", {cast_floating<T>(edge_of(given.tensor)), like}, WeightsShape{});
  return Handles::wrap<Tensor<T>>(broadcast_like(checked, like));
}

/// A weight of 0 masks a value, even one that is not finite.
template <class T> Tensor<T> weighted(const Tensor<T>& each, const Tensor<T>& weights) {
  const Tensor<bool> counts = not_equal(weights, 0) || is_finite(each);
  return where(counts, each, 0) * weights;
}

template <class T> Tensor<T> divide_or_zero(const Tensor<T>& total, const Tensor<T>& count, Name name) {
  const Tensor<bool> is_empty = equal(count, 0);
  const Tensor<T> divisor = where(is_empty, 1, count);
  return where(is_empty, 0, Tensor<T>(total / divisor), name);
}

/// Weights and reduces the losses, and adds the result to the graph's collection of them.
template <class T>
Tensor<T> weighted_loss(const Tensor<T>& each, const LossWeights& given, losses::Reduction reduction);

template <class T> Tensor<T> prediction_error(const Tensor<T>& labels, const Tensor<T>& predictions) {
  return predictions - shaped_like(labels, predictions);
}

}  // namespace detail

namespace losses {

/// Weights and reduces any losses, and adds the result to `GraphKeys::losses`.
template <Floating T, Dim... Dims>
Tensor<T> compute_weighted_loss(Tensor<T, Dims...> each, const LossOptions& options = {}, Location where = {}) {
  const detail::OpScope scope(detail::edge_of(each), Name(options.name, where).value_or("weighted_loss"));
  return detail::built_in<&detail::weighted_loss<T>>(each, options.weights, options.reduction);
}

/// The weighted mean of `|predictions - labels|`, which also joins `GraphKeys::losses`.
template <Floating T, Dim... A, Dim... B>
Tensor<T> absolute_difference(Tensor<T, A...> labels, Tensor<T, B...> predictions, const LossOptions& options = {},
                              Location where = {}) {
  const detail::OpScope scope(detail::edge_of(predictions), Name(options.name, where).value_or("absolute_difference"));
  return detail::built_in<&detail::weighted_loss<T>>(abs(detail::prediction_error<T>(labels, predictions)),
                                                     options.weights, options.reduction);
}

/// The weighted mean of `(predictions - labels)²`, which also joins `GraphKeys::losses`.
template <Floating T, Dim... A, Dim... B>
Tensor<T> mean_squared_error(Tensor<T, A...> labels, Tensor<T, B...> predictions, const LossOptions& options = {},
                             Location where = {}) {
  const detail::OpScope scope(detail::edge_of(predictions), Name(options.name, where).value_or("mean_squared_error"));
  return detail::built_in<&detail::weighted_loss<T>>(square(detail::prediction_error<T>(labels, predictions)),
                                                     options.weights, options.reduction);
}

/// The weighted mean of a loss that is quadratic up to `delta` and linear beyond, which also joins `GraphKeys::losses`.
template <Floating T, Dim... A, Dim... B>
Tensor<T> huber_loss(Tensor<T, A...> labels, Tensor<T, B...> predictions, const HuberLossOptions& options = {},
                     Location where = {}) {
  if (!(options.delta >= 0))
    detail::fail("huber_loss needs a delta of at least 0, not ", options.delta, " (at ", where, ")");
  const detail::OpScope scope(detail::edge_of(predictions), Name(options.name, where).value_or("huber_loss"));
  const Tensor<T> error = detail::prediction_error<T>(labels, predictions);
  return detail::built_in<&detail::weighted_loss<T>>(detail::elementwise<detail::Huber>({}, error, options.delta),
                                                     options.weights, options.reduction);
}

}  // namespace losses
}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/losses.ipp"
#endif
