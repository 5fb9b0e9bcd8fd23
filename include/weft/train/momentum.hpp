#pragma once

#include <string>
#include <tuple>
#include <utility>

#include "weft/train/optimizer.hpp"

namespace weft::detail {

struct MomentumRule : BuiltInFormula<5> {
  constexpr auto operator()(auto value, auto sum, auto g, auto rate, auto kept) const {
    const auto next = sum * kept + g;
    return std::tuple{value - rate * next, next};
  }
};

struct NesterovRule : BuiltInFormula<5> {
  constexpr auto operator()(auto value, auto sum, auto g, auto rate, auto kept) const {
    const auto next = sum * kept + g;
    return std::tuple{value - rate * (next * kept + g), next};
  }
};

}  // namespace weft::detail

namespace weft::train {

/// The keyword arguments of a MomentumOptimizer.
struct MomentumOptions {
  /// Whether to step from where the momentum is about to lead, in Sutskever's form.
  bool use_nesterov = false;
  std::string name = "Momentum";
};

/// Descends along a decaying sum of the gradients, which is its slot "momentum".
class MomentumOptimizer : public Optimizer<MomentumOptimizer>, detail::BuiltInOptimizer {
 public:
  /// An optimizer that keeps the share `momentum` of its velocity in each step.
  MomentumOptimizer(Hyperparameter learning_rate, Hyperparameter momentum, const MomentumOptions& options = {})
      : Optimizer(options.name),
        learning_rate_(std::move(learning_rate)),
        momentum_(std::move(momentum)),
        use_nesterov_(options.use_nesterov) {}

 private:
  friend Optimizer;

  template <Floating T> void update(const GradientPairs<T>& pairs) {
    const Scalar<T> rate = learning_rate_.as<T>("learning_rate");
    const Scalar<T> momentum = momentum_.as<T>("momentum");
    for (const auto& [gradient, variable] : pairs) {
      const std::tuple state{variable, slot(variable, "momentum")};
      if (use_nesterov_) {
        apply_rule(detail::NesterovRule{}, state, gradient, rate, momentum);
      } else {
        apply_rule(detail::MomentumRule{}, state, gradient, rate, momentum);
      }
    }
  }

  Hyperparameter learning_rate_, momentum_;
  bool use_nesterov_;
};

}  // namespace weft::train
