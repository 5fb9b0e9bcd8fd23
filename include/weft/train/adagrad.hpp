#pragma once

#include <string>
#include <tuple>
#include <utility>

#include "weft/train/optimizer.hpp"

namespace weft::detail {

struct AdagradRule : BuiltInFormula<4> {
  constexpr auto operator()(auto value, auto sum, auto g, auto rate) const {
    const auto next = sum + g * g;
    return std::tuple{value - rate * g / weft::sqrt(next), next};
  }
};

}  // namespace weft::detail

namespace weft::train {

/// The keyword arguments of an AdagradOptimizer.
struct AdagradOptions {
  double initial_accumulator_value = 0.1;
  std::string name = "Adagrad";
};

/// Divides each step by the root of the sum of all squared gradients, which is its slot "accumulator".
class AdagradOptimizer : public Optimizer<AdagradOptimizer>, detail::BuiltInOptimizer {
 public:
  /// An optimizer whose steps start at `learning_rate` and shrink as gradients add up.
  explicit AdagradOptimizer(Hyperparameter learning_rate, const AdagradOptions& options = {}, Location where = {})
      : Optimizer(options.name), learning_rate_(std::move(learning_rate)), initial_(options.initial_accumulator_value) {
    if (!(initial_ > 0))
      detail::fail("Adagrad's initial_accumulator_value must be positive, not ", initial_, " (at ", where, ")");
  }

 private:
  friend Optimizer;

  template <Floating T> void update(const GradientPairs<T>& pairs) {
    const Scalar<T> rate = learning_rate_.as<T>("learning_rate");
    for (const auto& [gradient, variable] : pairs)
      apply_rule(detail::AdagradRule{}, std::tuple{variable, slot(variable, "accumulator", initial_)}, gradient, rate);
  }

  Hyperparameter learning_rate_;
  double initial_;
};

}  // namespace weft::train
