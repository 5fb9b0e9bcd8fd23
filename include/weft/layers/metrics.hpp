#pragma once

#include <string>
#include <type_traits>

#include "weft/layers/layer.hpp"
#include "weft/ops/losses.hpp"

// Means over many runs. Their totals are local variables, so initializing those starts a new count.
namespace weft {
namespace metrics {

/// The keyword arguments of a metric.
struct MetricOptions {
  /// A scalar, or a tensor of the values' rank that broadcasts to them.
  detail::LossWeights weights = 1;
  std::string name{};
};

/// A streaming mean, in double so that long streams keep their digits. It is 0 while nothing is counted.
struct Metric {
  /// The mean so far.
  Scalar<double> value;
  /// Counts this run's values, and gives the new mean.
  Scalar<double> update_op;
};

}  // namespace metrics

namespace detail {

template <class T>
metrics::Metric streaming_mean(const Tensor<T>& each, const char* kind, const metrics::MetricOptions& options,
                               Location where) {
  const LayerScope scope(each, kind, options.name, Reuse::no, where);
  const Tensor<T> weights = weights_for(each, options.weights);
  const auto counter = [](const char* name) {
    return ScalarVariable<T>(0.0, {name, false, {std::string(GraphKeys::local_variables)}});
  };
  const ScalarVariable<T> total = counter("total");
  const ScalarVariable<T> count = counter("count");
  const Tensor<T> new_total = total.assign_add(reduce_sum(weighted(each, weights)));
  const Tensor<T> new_count = count.assign_add(reduce_sum(weights));
  return {divide_or_zero<T>(total, count, "value"), divide_or_zero(new_total, new_count, "update_op")};
}

}  // namespace detail

namespace metrics {

/// The weighted mean of all values that its `update_op` has seen.
template <Element T, Dim... Dims>
Metric mean(Tensor<T, Dims...> values, const MetricOptions& options = {}, Location where = {}) {
  return detail::streaming_mean<double>(cast<double>(values, where), "mean", options, where);
}

/// The weighted share of the predictions that have equalled their labels.
template <Element T, Dim... A, Element U, Dim... B>
Metric accuracy(Tensor<T, A...> labels, Tensor<U, B...> predictions, const MetricOptions& options = {},
                Location where = {}) {
  const detail::CallSite site(labels, where);
  // A common dtype, since narrowing a prediction could make it equal a label.
  using Common = std::common_type_t<T, U>;
  const Tensor<Common> guesses = cast<Common>(predictions);
  const Tensor<bool> is_right = equal(detail::shaped_like<Common>(cast<Common>(labels), guesses), guesses);
  return detail::streaming_mean<double>(cast<double>(is_right), "accuracy", options, where);
}

}  // namespace metrics
}  // namespace weft
