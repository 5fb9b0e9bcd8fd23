#pragma once

#include <initializer_list>
#include <string>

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

namespace detail::inline WEFT_ISA {

template <class T> Tensor<T> logsumexp(const Tensor<T>& x, const ReduceOptions& options, Location at) {
  const OpScope scope(edge_of(x, at), Name(options.name, at).value_or("ReduceLogSumExp"));
  const ReduceOptions kept{.axis = options.axis, .keepdims = true};
  const Tensor<T> largest = stop_gradient(reduce_max(x, kept));
  const Tensor<T> shift = where(is_finite(largest), largest, 0);
  const Tensor<T> total = reduce_sum(exp(x - shift), kept);
  return as_asked<T>(log(total) + shift, x, options, scope.result());
}

}  // namespace detail::inline WEFT_ISA

inline namespace WEFT_ISA {

/// `log(reduce_sum(exp(x)))`, without overflow.
WEFT_REDUCTION(reduce_logsumexp, Floating, detail::logsumexp)

}  // namespace WEFT_ISA

namespace nn::inline WEFT_ISA {

/// The mean and the biased variance over some axes.
template <Floating T, Dim... Dims>
Moments<T> moments(Tensor<T, Dims...> x, const Axes& axes, const MomentsOptions& options = {}, Location where = {}) {
  const detail::OpScope scope(detail::edge_of(x), Name(options.name, where).value_or("moments"));
  const Tensor<T> mean = reduce_mean(x, {.axis = axes, .keepdims = true});
  const ReduceOptions asked{.axis = axes, .keepdims = options.keepdims, .name = "variance"};
  return {detail::as_asked<T>(mean, x, asked, "mean"), reduce_mean(squared_difference(x, mean), asked)};
}

/// Half the sum of the squares.
template <Floating T, Dim... Dims> Scalar<T> l2_loss(Tensor<T, Dims...> x, Name name = {}) {
  const detail::OpScope scope(detail::edge_of(x), name.value_or("L2Loss"));
  return multiply(reduce_sum(square(Tensor<T>(x))), 0.5, scope.result());
}

}  // namespace nn::inline WEFT_ISA
}  // namespace weft
