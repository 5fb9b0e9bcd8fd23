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

template <class T> Tensor<T> weights_for(const Tensor<T>& each, const LossWeights& given) {
  const Edge like = edge_of(each);
  if (!given.tensor) return Handles::wrap<Tensor<T>>(full_like(like, given.number));
  const Edge weights = edge_of(given.tensor);
  const Edge converted =
      weights->dtype == DType::float32 ? add_cast<T, float>(weights, {}) : add_cast<T, double>(weights, {});
  const Edge checked = add_reshape("EnsureShape", {converted, like}, [](const Shapes& shapes) {
    if (shapes[0].rank() > 0 && shapes[1].has_rank() && shapes[0].rank() != shapes[1].rank()) {
      fail("weights of shape ", shapes[0], " need the rank of the losses, which have shape ", shapes[1]);
    }
    return shapes[0];
  });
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
Tensor<T> weighted_loss(const Tensor<T>& each, const LossWeights& given, losses::Reduction reduction) {
  using enum losses::Reduction;
  const bool is_weighted = given.tensor || given.number != 1;
  const Tensor<T> weights = weights_for(each, given);
  Tensor<T> loss = is_weighted ? weighted(each, weights) : each;
  if (reduction != none) loss = reduce_sum(loss);
  if (reduction != none && reduction != sum) {
    const Tensor<T> total =
        !is_weighted || reduction == sum_over_batch_size
            ? count_along(each, Axes::all())
            : Tensor<T>(reduce_sum(reduction == mean ? weights : cast<T>(Tensor<bool>(not_equal(weights, 0)))));
    loss = divide_or_zero(loss, total, "value");
  }
  collect(GraphKeys::losses, edge_of(loss));
  return loss;
}

template <class T> Tensor<T> prediction_error(const Tensor<T>& labels, const Tensor<T>& predictions) {
  return predictions - shaped_like(labels, predictions);
}

}  // namespace detail

namespace losses {

/// Weights and reduces any losses, and adds the result to `GraphKeys::losses`.
template <Floating T, Dim... Dims>
Tensor<T> compute_weighted_loss(Tensor<T, Dims...> each, const LossOptions& options = {}, Location where = {}) {
  const detail::OpScope scope(detail::edge_of(each), Name(options.name, where).value_or("weighted_loss"));
  return detail::weighted_loss<T>(each, options.weights, options.reduction);
}

/// The weighted mean of `|predictions - labels|`, which also joins `GraphKeys::losses`.
template <Floating T, Dim... A, Dim... B>
Tensor<T> absolute_difference(Tensor<T, A...> labels, Tensor<T, B...> predictions, const LossOptions& options = {},
                              Location where = {}) {
  const detail::OpScope scope(detail::edge_of(predictions), Name(options.name, where).value_or("absolute_difference"));
  return detail::weighted_loss<T>(abs(detail::prediction_error<T>(labels, predictions)), options.weights,
                                  options.reduction);
}

/// The weighted mean of `(predictions - labels)²`, which also joins `GraphKeys::losses`.
template <Floating T, Dim... A, Dim... B>
Tensor<T> mean_squared_error(Tensor<T, A...> labels, Tensor<T, B...> predictions, const LossOptions& options = {},
                             Location where = {}) {
  const detail::OpScope scope(detail::edge_of(predictions), Name(options.name, where).value_or("mean_squared_error"));
  return detail::weighted_loss<T>(square(detail::prediction_error<T>(labels, predictions)), options.weights,
                                  options.reduction);
}

/// The weighted mean of a loss that is quadratic up to `delta` and linear beyond, which also joins `GraphKeys::losses`.
template <Floating T, Dim... A, Dim... B>
Tensor<T> huber_loss(Tensor<T, A...> labels, Tensor<T, B...> predictions, const HuberLossOptions& options = {},
                     Location where = {}) {
  if (!(options.delta >= 0))
    detail::fail("huber_loss needs a delta of at least 0, not ", options.delta, " (at ", where, ")");
  const detail::OpScope scope(detail::edge_of(predictions), Name(options.name, where).value_or("huber_loss"));
  const Tensor<T> error = detail::prediction_error<T>(labels, predictions);
  return detail::weighted_loss<T>(detail::elementwise<detail::Huber>({}, error, options.delta), options.weights,
                                  options.reduction);
}

}  // namespace losses
}  // namespace weft
