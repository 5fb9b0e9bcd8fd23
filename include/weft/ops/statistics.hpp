#pragma once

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

template <class T> Tensor<T> logsumexp(const Tensor<T>& x, const ReduceOptions& options, Location at);

}  // namespace detail

/// `log(reduce_sum(exp(x)))`, without overflow.
WEFT_REDUCTION(reduce_logsumexp, Floating, detail::built_in<&detail::logsumexp<T>>)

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

#ifndef WEFT_COMPILED
#include "weft/ops/statistics.ipp"
#endif
