#pragma once

#include <cstdint>
#include <optional>
#include <string>
#include <type_traits>

#include "weft/layers/layer.hpp"
#include "weft/ops/losses.hpp"

// Scores over many runs. Their totals are local variables, so initializing those starts a new count.
namespace weft {
namespace metrics {

/// The keyword arguments of a metric.
struct MetricOptions {
  /// A scalar, or a tensor of the values' rank that broadcasts to them. A weight of 0 masks a value, even NaN.
  detail::LossWeights weights = 1;
  std::string name{};
};

/// The keyword arguments of `precision` and `recall`.
struct ThresholdOptions {
  /// A scalar, or a tensor of the predictions' rank that broadcasts to them.
  detail::LossWeights weights = 1;
  /// If given, a prediction is positive if it is above this. Otherwise any but 0 is.
  std::optional<double> threshold{};
  std::string name{};
};

/// The curve under which `auc` measures.
enum class Curve : std::uint8_t {
  roc,  ///< recall against the rate of false positives
  pr,   ///< precision against recall
};

/// How `auc` joins the points of its curve.
enum class Summation : std::uint8_t {
  trapezoidal,            ///< by straight lines
  careful_interpolation,  ///< by interpolating the counts, which does not overrate `Curve::pr` as straight lines do
  minoring,               ///< at the lower of two neighbours
  majoring,               ///< at the higher of them
};

/// The keyword arguments of `auc`.
struct AucOptions {
  /// A scalar, or a tensor of the predictions' rank that broadcasts to them.
  detail::LossWeights weights = 1;
  /// The number of points of the curve, whose thresholds are spread evenly from 0 to 1.
  Dim num_thresholds = 200;
  Curve curve = Curve::roc;
  Summation summation_method = Summation::trapezoidal;
  std::string name{};
};

/// A streaming score, in double so that long streams keep their digits. It is 0 while nothing is counted.
struct Metric {
  /// The score so far.
  Scalar<double> value;
  /// Counts this run's values, and gives the new score.
  Scalar<double> update_op;
};

}  // namespace metrics

namespace detail {

template <class T>
metrics::Metric streaming_mean(const Tensor<T>& each, const char* kind, const metrics::MetricOptions& options,
                               Location where);

enum class ErrorMeasure : std::uint8_t { absolute, squared, root_squared };

template <class T>
metrics::Metric streaming_error(const Tensor<T>& labels, const Tensor<T>& predictions, ErrorMeasure measure,
                                const metrics::MetricOptions& options, Location where);

template <class T>
metrics::Metric streaming_rate(const Tensor<T>& labels, const Tensor<T>& predictions, bool is_recall,
                               const metrics::ThresholdOptions& options, Location where);

template <class T>
metrics::Metric streaming_auc(const Tensor<T>& labels, const Tensor<T>& predictions, const metrics::AucOptions& options,
                              Location where);

}  // namespace detail

namespace metrics {

/// The weighted mean of all values that its `update_op` has seen.
template <Element T, Dim... Dims>
Metric mean(Tensor<T, Dims...> values, const MetricOptions& options = {}, Location where = {}) {
  return detail::built_in<&detail::streaming_mean<detail::Deferred<double, T>>>(cast<double>(values, where), "mean",
                                                                                options, where);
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
  return detail::built_in<&detail::streaming_mean<detail::Deferred<double, T>>>(cast<double>(is_right), "accuracy",
                                                                                options, where);
}

/// The weighted mean of `|predictions - labels|`.
template <Element T, Dim... A, Element U, Dim... B>
Metric mean_absolute_error(Tensor<T, A...> labels, Tensor<U, B...> predictions, const MetricOptions& options = {},
                           Location where = {}) {
  return detail::built_in<&detail::streaming_error<detail::Deferred<double, T>>>(
      cast<double>(labels, where), cast<double>(predictions, where), detail::ErrorMeasure::absolute, options, where);
}

/// The weighted mean of `(predictions - labels)²`.
template <Element T, Dim... A, Element U, Dim... B>
Metric mean_squared_error(Tensor<T, A...> labels, Tensor<U, B...> predictions, const MetricOptions& options = {},
                          Location where = {}) {
  return detail::built_in<&detail::streaming_error<detail::Deferred<double, T>>>(
      cast<double>(labels, where), cast<double>(predictions, where), detail::ErrorMeasure::squared, options, where);
}

/// The square root of `mean_squared_error`.
template <Element T, Dim... A, Element U, Dim... B>
Metric root_mean_squared_error(Tensor<T, A...> labels, Tensor<U, B...> predictions, const MetricOptions& options = {},
                               Location where = {}) {
  return detail::built_in<&detail::streaming_error<detail::Deferred<double, T>>>(
      cast<double>(labels, where), cast<double>(predictions, where), detail::ErrorMeasure::root_squared, options,
      where);
}

/// The weighted share of the positive predictions whose label is positive, which any label but 0 is.
template <Element T, Dim... A, Element U, Dim... B>
Metric precision(Tensor<T, A...> labels, Tensor<U, B...> predictions, const ThresholdOptions& options = {},
                 Location where = {}) {
  return detail::built_in<&detail::streaming_rate<detail::Deferred<double, T>>>(
      cast<double>(labels, where), cast<double>(predictions, where), /*is_recall=*/false, options, where);
}

/// The weighted share of the positive labels, which are all but 0, whose prediction is positive.
template <Element T, Dim... A, Element U, Dim... B>
Metric recall(Tensor<T, A...> labels, Tensor<U, B...> predictions, const ThresholdOptions& options = {},
              Location where = {}) {
  return detail::built_in<&detail::streaming_rate<detail::Deferred<double, T>>>(
      cast<double>(labels, where), cast<double>(predictions, where), /*is_recall=*/true, options, where);
}

/// The area under the ROC or precision-recall curve of predictions in [0, 1]. Any label but 0 is positive.
template <Element T, Dim... A, Floating U, Dim... B>
Metric auc(Tensor<T, A...> labels, Tensor<U, B...> predictions, const AucOptions& options = {}, Location where = {}) {
  return detail::built_in<&detail::streaming_auc<detail::Deferred<double, T>>>(
      cast<double>(labels, where), cast<double>(predictions, where), options, where);
}

}  // namespace metrics
}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/layers/metrics.ipp"
#endif
