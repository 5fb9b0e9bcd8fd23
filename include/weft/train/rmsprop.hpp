#pragma once

#include <string>
#include <tuple>
#include <utility>

#include "weft/train/optimizer.hpp"

namespace weft::detail {

struct RMSPropRule : BuiltInFormula<8> {
  constexpr auto operator()(auto value, auto square, auto speed, auto g, auto rate, auto gain, auto kept,
                            auto eps) const {
    const auto next_square = square + (g * g - square) * gain;
    const auto next_speed = speed * kept + rate * g / weft::sqrt(next_square + eps);
    return std::tuple{value - next_speed, next_square, next_speed};
  }
};

struct CenteredRMSPropRule : BuiltInFormula<9> {
  constexpr auto operator()(auto value, auto square, auto mean, auto speed, auto g, auto rate, auto gain, auto kept,
                            auto eps) const {
    const auto next_square = square + (g * g - square) * gain;
    const auto next_mean = mean + (g - mean) * gain;
    // Rounding can take the variance of a steady gradient below zero.
    const auto variance = weft::maximum(next_square - next_mean * next_mean, 0_k);
    const auto next_speed = speed * kept + rate * g / weft::sqrt(variance + eps);
    return std::tuple{value - next_speed, next_square, next_mean, next_speed};
  }
};

}  // namespace weft::detail

namespace weft::train {

/// The keyword arguments of an RMSPropOptimizer.
struct RMSPropOptions {
  double decay = 0.9;
  double momentum = 0;
  double epsilon = 1e-10;
  /// Whether to divide by the deviation of the gradients, and not their root mean square.
  bool centered = false;
  std::string name = "RMSProp";
};

/// Divides each step by the root of a moving mean of squared gradients. Its slots are "rms", which starts at 1, "mg"
/// if it is centered, and "momentum".
class RMSPropOptimizer : public Optimizer<RMSPropOptimizer>, detail::BuiltInOptimizer {
 public:
  /// An optimizer that steps by `learning_rate` times the normalized gradient.
  explicit RMSPropOptimizer(Hyperparameter learning_rate, const RMSPropOptions& options = {}, Location where = {})
      : Optimizer(options.name), learning_rate_(std::move(learning_rate)), options_(options) {
    detail::require_in(detail::zero_to_below_one, "RMSProp's decay", options.decay, where);
    detail::require_in(detail::not_negative, "RMSProp's epsilon", options.epsilon, where);
  }

 private:
  friend Optimizer;

  template <Floating T> void update(const GradientPairs<T>& pairs) {
    const Scalar<T> rate = learning_rate_.as<T>("learning_rate");
    const Scalar<T> gain = constant<T>(1 - options_.decay);
    const Scalar<T> momentum = constant<T>(options_.momentum, "momentum");
    const Scalar<T> epsilon = constant<T>(options_.epsilon, "epsilon");
    for (const auto& [gradient, variable] : pairs) {
      const Variable<T> rms = slot(variable, "rms", 1);
      if (options_.centered) {
        const std::tuple state{variable, rms, slot(variable, "mg"), slot(variable, "momentum")};
        apply_rule(detail::CenteredRMSPropRule{}, state, gradient, rate, gain, momentum, epsilon);
      } else {
        apply_rule(detail::RMSPropRule{}, std::tuple{variable, rms, slot(variable, "momentum")}, gradient, rate, gain,
                   momentum, epsilon);
      }
    }
  }

  Hyperparameter learning_rate_;
  RMSPropOptions options_;
};

}  // namespace weft::train
