#pragma once

#include <cstddef>
#include <string>

#include "weft/layers/confusion.ipp"
#include "weft/layers/metrics.hpp"
#include "weft/ops/math.hpp"

namespace weft::detail {

template <class T> Variable<T> metric_variable(const char* name, const Shape& shape) {
  // An array and not a tensor, which would wait for the caller's control dependencies.
  const xt::xarray<T> zeros(xt::dynamic_shape<std::size_t>(shape.begin(), shape.end()), T{0});
  return Variable<T>(zeros, {name, false, {std::string(GraphKeys::local_variables)}});
}

template <class T>
metrics::Metric streaming_mean(const Tensor<T>& each, const char* kind, const metrics::MetricOptions& options,
                               Location where) {
  const LayerScope scope(each, kind, options.name, Reuse::no, where);
  const Tensor<T> weights = weights_for(each, options.weights);
  const Variable<T> total = metric_variable<T>("total", {});
  const Variable<T> count = metric_variable<T>("count", {});
  const Tensor<T> new_total = total.assign_add(reduce_sum(weighted(each, weights)));
  const Tensor<T> new_count = count.assign_add(reduce_sum(weights));
  return {divide_or_zero<T>(total, count, "value"), divide_or_zero(new_total, new_count, "update_op")};
}

template <class T>
metrics::Metric streaming_error(const Tensor<T>& labels, const Tensor<T>& predictions, ErrorMeasure measure,
                                const metrics::MetricOptions& options, Location where) {
  const CallSite site(labels, where);
  const Tensor<T> error = prediction_error(labels, predictions);
  if (measure == ErrorMeasure::absolute)
    return streaming_mean<T>(weft::abs(error), "mean_absolute_error", options, where);
  const Tensor<T> squared = weft::square(error);
  if (measure == ErrorMeasure::squared) return streaming_mean(squared, "mean_squared_error", options, where);
  const auto [value, update_op] = streaming_mean(squared, "root_mean_squared_error", options, where);
  return {weft::sqrt(value), weft::sqrt(update_op)};
}

/// Adds up the `counts` in a variable, and gives its `score`.
template <class T>
metrics::Metric streaming_score(const Tensor<T>& labels, const Tensor<T>& predictions, const LossWeights& given,
                                const ConfusionCounts& counts, const ConfusionScore& score) {
  const Edges inputs{edge_of(shaped_like(labels, predictions)), edge_of(predictions),
                     edge_of(weights_for(predictions, given))};
  const auto of_run = add_op<Tensor<T>>(op_for(counts), inputs, {});
  const Variable<T> total = metric_variable<T>("counts", of_run.shape());
  return {add_op<Scalar<T>>(op_for(score), {edge_of(total)}, "value"),
          add_op<Scalar<T>>(op_for(score), {edge_of(total.assign_add(of_run))}, "update_op")};
}

template <class T>
metrics::Metric streaming_rate(const Tensor<T>& labels, const Tensor<T>& predictions, bool is_recall,
                               const metrics::ThresholdOptions& options, Location where) {
  const LayerScope scope(predictions, is_recall ? "recall" : "precision", options.name, Reuse::no, where);
  ConfusionCounts counts;
  if (options.threshold) counts.thresholds.push_back(static_cast<float>(*options.threshold));
  using enum ConfusionScore::Measure;
  return streaming_score(labels, predictions, options.weights, counts, {is_recall ? recall : precision});
}

template <class T>
metrics::Metric streaming_auc(const Tensor<T>& labels, const Tensor<T>& predictions, const metrics::AucOptions& options,
                              Location where) {
  const LayerScope scope(predictions, "auc", options.name, Reuse::no, where);
  if (options.num_thresholds < 2)
    fail("auc needs a num_thresholds of at least 2, not ", options.num_thresholds, " (at ", where, ")");
  ConfusionCounts counts{.of_probabilities = true};
  counts.thresholds.resize(count_of({options.num_thresholds}));
  const auto intervals = static_cast<double>(options.num_thresholds - 1);
  for (std::size_t i = 0; i < counts.thresholds.size(); ++i)
    counts.thresholds[i] = static_cast<float>(static_cast<double>(i) / intervals);
  counts.thresholds.front() = -1;  // so that the curve reaches the point at which even a 0 is positive
  using enum ConfusionScore::Measure;
  return streaming_score(labels, predictions, options.weights, counts,
                         {options.curve == metrics::Curve::roc ? roc_area : pr_area, options.summation_method});
}

}  // namespace weft::detail
