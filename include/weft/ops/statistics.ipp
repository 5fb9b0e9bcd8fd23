#pragma once

#include <limits>

#include "weft/ops/statistics.hpp"

namespace weft {

namespace detail {

/// `log(reduce_sum(exp(x)))` for an `x` whose largest elements are 0. Their ones stay out of the sum, which so keeps
/// the digits of the rest. If all are -inf, no gradient flows.
template <class T> Tensor<T> log_sum_of_shifted(const Tensor<T>& x, const ReduceOptions& options) {
  const Tensor<T> ones = cast<T>(Tensor<bool>(equal(x, 0)));
  const Tensor<T> beyond_one = reduce_sum(exp(x) - ones, options) + (reduce_sum(ones, options) - 1);
  const Tensor<bool> is_empty = equal(beyond_one, -1);
  return where(is_empty, -std::numeric_limits<T>::infinity(), log1p(beyond_one));
}

template <class T> Tensor<T> logsumexp(const Tensor<T>& x, const ReduceOptions& options, Location at) {
  const OpScope scope(edge_of(x, at), Name(options.name, at).value_or("ReduceLogSumExp"));
  const ReduceOptions kept{.axis = options.axis, .keepdims = true};
  const Tensor<T> largest = stop_gradient(reduce_max(x, kept));
  const Tensor<T> shift = where(is_finite(largest), largest, 0);
  return as_asked<T>(log_sum_of_shifted<T>(x - shift, kept) + shift, x, options, scope.result());
}

}  // namespace detail

}  // namespace weft
