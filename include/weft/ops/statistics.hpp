#pragma once

#include <initializer_list>
#include <limits>
#include <string>
#include "weft/ops/cast.hpp"

#include "weft/ops/reduce.hpp"

// Reductions that are built from others.
namespace weft {
namespace nn {

/// The keyword arguments of `moments`.
struct MomentsOptions {
  bool keepdims = false;
  std::string name{};
};

/// What `moments` gives.
template <Floating T> struct Moments {
  Tensor<T> mean, variance;
};

}  // namespace nn

namespace detail {

/// `log(reduce_sum(exp(x)))` for an `x` whose largest elements are 0. Their ones stay out of the sum, which so keeps
/// the digits of the rest. If all are -inf, no gradient flows.
template <class T> Tensor<T> log_sum_of_shifted(const Tensor<T>& x, const ReduceOptions& options) {
  const Tensor<T> ones = cast<T>(Tensor<bool>(equal(x, 0)));
  const Tensor<T> beyond_one = reduce_sum(exp(x) - ones, options) + (reduce_sum(ones, options) - 1);
  const Tensor<bool> is_empty = equal(beyond_one, -1);
  return where(is_empty, -std::numeric_limits<T>::infinity(), log1p(beyond_one));
}

/// The moments of `x`. The rounded mean of large, nearly equal values is as far off as they are apart, so the rest is
/// taken from their `deviations`: `x - origin`, whose own mean is `residual`. All have the reduced axes as size 1.
template <class T> struct Deviations {
  Deviations(const Tensor<T>& x, const Axes& axes)
      : mean(reduce_mean(x, {.axis = axes, .keepdims = true})),
        origin(stop_gradient(mean)),
        deviations(x - origin),
        residual(reduce_mean(deviations, {.axis = axes, .keepdims = true})),
        variance(reduce_mean(squared_difference(deviations, residual), {.axis = axes, .keepdims = true})) {}

  Tensor<T> mean, origin, deviations, residual, variance;
};

template <class T> Tensor<T> logsumexp(const Tensor<T>& x, const ReduceOptions& options, Location at) {
  const OpScope scope(edge_of(x, at), Name(options.name, at).value_or("ReduceLogSumExp"));
  const ReduceOptions kept{.axis = options.axis, .keepdims = true};
  const Tensor<T> largest = stop_gradient(reduce_max(x, kept));
  const Tensor<T> shift = where(is_finite(largest), largest, 0);
  return as_asked<T>(log_sum_of_shifted<T>(x - shift, kept) + shift, x, options, scope.result());
}

}  // namespace detail

/// `log(reduce_sum(exp(x)))`, without overflow.
WEFT_REDUCTION(reduce_logsumexp, Floating, detail::logsumexp)

namespace nn {

/// The mean and the biased variance over some axes.
template <Floating T, Dim... Dims>
Moments<T> moments(Tensor<T, Dims...> x, const Axes& axes, const MomentsOptions& options = {}, Location where = {}) {
  const detail::OpScope scope(detail::edge_of(x), Name(options.name, where).value_or("moments"));
  const detail::Deviations<T> spread(x, axes);
  const ReduceOptions asked{.axis = axes, .keepdims = options.keepdims};
  return {detail::as_asked<T>(spread.mean, x, asked, "mean"),
          detail::as_asked<T>(spread.variance, x, asked, "variance")};
}

/// Half the sum of the squares.
template <Floating T, Dim... Dims> Scalar<T> l2_loss(Tensor<T, Dims...> x, Name name = {}) {
  const detail::OpScope scope(detail::edge_of(x), name.value_or("L2Loss"));
  return multiply(reduce_sum(square(Tensor<T>(x))), 0.5, scope.result());
}

}  // namespace nn
}  // namespace weft
