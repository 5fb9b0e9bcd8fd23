#pragma once

#include <string>
#include <tuple>
#include <utility>

#include "weft/train/optimizer.hpp"

namespace weft::detail {

struct AdadeltaRule : BuiltInFormula<7> {
  constexpr auto operator()(auto value, auto slopes, auto steps, auto g, auto rate, auto gain, auto eps) const {
    const auto next_slopes = slopes + (g * g - slopes) * gain;
    const auto step = weft::sqrt((steps + eps) / (next_slopes + eps)) * g;
    return std::tuple{value - rate * step, next_slopes, steps + (step * step - steps) * gain};
  }
};

}  // namespace weft::detail

namespace weft::train {

/// The keyword arguments of an AdadeltaOptimizer.
struct AdadeltaOptions {
  double rho = 0.95;
  double epsilon = 1e-8;
  std::string name = "Adadelta";
};

/// Zeiler's Adadelta. Its slots "accum" and "accum_update" are moving means of squared gradients and squared steps.
class AdadeltaOptimizer : public Optimizer<AdadeltaOptimizer>, detail::BuiltInOptimizer {
 public:
  /// An optimizer that scales Adadelta's steps by `learning_rate`.
  explicit AdadeltaOptimizer(Hyperparameter learning_rate = 0.001, const AdadeltaOptions& options = {},
                             Location where = {})
      : Optimizer(options.name), learning_rate_(std::move(learning_rate)), options_(options) {
    detail::require_in(detail::zero_to_below_one, "Adadelta's rho", options.rho, where);
    detail::require_in(detail::not_negative, "Adadelta's epsilon", options.epsilon, where);
  }

 private:
  friend Optimizer;

  template <Floating T> void update(const GradientPairs<T>& pairs) {
    const Scalar<T> rate = learning_rate_.as<T>("learning_rate");
    const Scalar<T> gain = constant<T>(1 - options_.rho);
    const Scalar<T> epsilon = constant<T>(options_.epsilon, "epsilon");
    for (const auto& [gradient, variable] : pairs) {
      const std::tuple state{variable, slot(variable, "accum"), slot(variable, "accum_update")};
      apply_rule(detail::AdadeltaRule{}, state, gradient, rate, gain, epsilon);
    }
  }

  Hyperparameter learning_rate_;
  AdadeltaOptions options_;
};

}  // namespace weft::train
