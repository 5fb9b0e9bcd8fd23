#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <vector>

#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/layers/metrics.hpp"

// The two ops behind precision, recall and AUC. One counts predictions by label and by the thresholds that they exceed,
// and the other scores those counts. All their tensors are of doubles.
namespace weft::detail {

/// From labels, predictions and weights of one shape, a row for the negative labels and one for the positive. Column
/// `i` has the weight of the predictions that exceed exactly `i` thresholds. A NaN that has a weight spoils all.
struct ConfusionCounts {
  /// Ascending, and compared as floats so that a prediction of 0.1F does not exceed 0.1. With none, column 1 has the
  /// predictions that are not 0.
  std::vector<float> thresholds{};
  bool of_probabilities = false;
  WEFT_ATTRIBUTES(thresholds, of_probabilities)
};

template <> class OpFor<ConfusionCounts> final : public OpWith<ConfusionCounts> {
 public:
  explicit OpFor(const ConfusionCounts& given)
      : OpWith(given, "ConfusionCounts", {DType::float64}, {.fallible = given.of_probabilities}) {}

  Shapes infer(const Shapes& /*inputs*/) const override { return {{2, columns()}}; }

  Kernel lower(const Binding& binding) const override {
    return Call{[this, count = count_of(binding.inputs[1])](const Frame& frame) {
      auto* counts = frame.output<double>();
      std::fill_n(counts, 2 * columns(), 0);
      for (std::size_t i = 0; i < count; ++i) {
        const double label = frame.input<double>(0)[i];
        const double prediction = frame.input<double>(1)[i];
        const double weight = frame.input<double>(2)[i];
        if (weight == 0) continue;
        if (attrs.of_probabilities && (prediction < 0 || prediction > 1))
          fail("predictions[", i, "] = ", prediction, " is not in [0, 1]; take the sigmoid of logits first");
        const bool is_broken = std::isnan(label) || std::isnan(prediction);
        counts[(label != 0 ? columns() : 0) + column_of(prediction)] +=
            is_broken ? std::numeric_limits<double>::quiet_NaN() : weight;
      }
    }};
  }

 private:
  std::size_t columns() const { return std::max<std::size_t>(attrs.thresholds.size(), 1) + 1; }

  std::size_t column_of(double prediction) const {
    const std::vector<float>& all = attrs.thresholds;
    if (all.empty()) return prediction != 0 ? 1 : 0;
    return static_cast<std::size_t>(std::lower_bound(all.begin(), all.end(), static_cast<float>(prediction)) -
                                    all.begin());
  }
};

/// A score from the result of `ConfusionCounts`, or from a sum of those.
struct ConfusionScore {
  enum class Measure : std::uint8_t { precision, recall, roc_area, pr_area };

  Measure measure;
  metrics::Summation summation = metrics::Summation::trapezoidal;
  WEFT_ATTRIBUTES(measure, summation)
};

template <> class OpFor<ConfusionScore> final : public OpWith<ConfusionScore> {
 public:
  explicit OpFor(const ConfusionScore& given) : OpWith(given, "ConfusionScore", {DType::float64}) {}

  Shapes infer(const Shapes& /*inputs*/) const override { return {Shape{}}; }

  Kernel lower(const Binding& binding) const override {
    return Call{[this, columns = static_cast<std::size_t>(binding.inputs[0][1])](const Frame& frame) {
      const auto* counts = frame.input<double>(0);
      *frame.output<double>() = score(counts, counts + columns, columns);
    }};
  }

 private:
  using enum ConfusionScore::Measure;

  /// The weight of each label, among all predictions or among those above a threshold.
  struct Labels {
    double total() const { return positive + negative; }
    double positive = 0, negative = 0;
  };

  static double share(double part, double whole) { return whole == 0 ? 0 : part / whole; }

  double score(const double* negatives, const double* positives, std::size_t columns) const {
    const Labels all{std::accumulate(positives, positives + columns, 0.0),
                     std::accumulate(negatives, negatives + columns, 0.0)};
    if (std::isnan(all.total())) return all.total();
    Labels above{positives[columns - 1], negatives[columns - 1]};
    if (attrs.measure == precision) return share(above.positive, above.total());
    if (attrs.measure == recall) return share(above.positive, all.positive);
    double area = 0;
    for (std::size_t column = columns - 2; column > 0; --column) {
      const Labels next{above.positive + positives[column], above.negative + negatives[column]};
      area += area_between(above, next, all);
      above = next;
    }
    return area;
  }

  double area_between(Labels from, Labels to, Labels all) const {
    using metrics::Summation;
    if (attrs.measure == pr_area && attrs.summation == Summation::careful_interpolation)
      return share(precision_integral(from, to), all.positive);
    // TensorFlow's guard against 0 / 0, by which the curve of precision starts at 1.
    constexpr double guard = 1e-6;
    const auto recall_at = [&](Labels point) { return (point.positive + guard) / (all.positive + guard); };
    const auto x = [&](Labels point) {
      return attrs.measure == roc_area ? point.negative / (all.negative + guard) : recall_at(point);
    };
    const auto y = [&](Labels point) {
      return attrs.measure == roc_area ? recall_at(point) : (point.positive + guard) / (point.total() + guard);
    };
    const double height = attrs.summation == Summation::minoring   ? std::min(y(from), y(to))
                          : attrs.summation == Summation::majoring ? std::max(y(from), y(to))
                                                                   : (y(from) + y(to)) / 2;
    return (x(to) - x(from)) * height;
  }

  /// The integral of precision over the true positives, if those are a linear function of all positive predictions
  /// between two thresholds (Davis and Goadrich, 2006).
  static double precision_integral(Labels from, Labels to) {
    const double gained = to.positive - from.positive;
    const double slope = share(gained, to.total() - from.total());
    const double intercept = from.positive - slope * from.total();
    return slope * (gained + (from.total() > 0 ? intercept * std::log(to.total() / from.total()) : 0));
  }
};

}  // namespace weft::detail
