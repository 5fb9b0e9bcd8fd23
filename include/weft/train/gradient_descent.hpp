#pragma once

#include <string>
#include <tuple>
#include <utility>

#include "weft/train/optimizer.hpp"

namespace weft::detail {

struct DescentRule : BuiltInFormula<3> {
  constexpr auto operator()(auto value, auto g, auto rate) const { return std::tuple{value - rate * g}; }
};

}  // namespace weft::detail

namespace weft::train {

/// The keyword arguments of a GradientDescentOptimizer.
struct GradientDescentOptions {
  std::string name = "GradientDescent";
};

/// Subtracts `learning_rate` times its gradient from each variable.
class GradientDescentOptimizer : public Optimizer<GradientDescentOptimizer>, detail::BuiltInOptimizer {
 public:
  /// An optimizer that steps by `learning_rate` times the gradient.
  explicit GradientDescentOptimizer(Hyperparameter learning_rate, const GradientDescentOptions& options = {})
      : Optimizer(options.name), learning_rate_(std::move(learning_rate)) {}

 private:
  friend Optimizer;

  template <Floating T> void update(const GradientPairs<T>& pairs) {
    const Scalar<T> rate = learning_rate_.as<T>("learning_rate");
    for (const auto& [gradient, variable] : pairs)
      apply_rule(detail::DescentRule{}, std::tuple{variable}, gradient, rate);
  }

  Hyperparameter learning_rate_;
};

}  // namespace weft::train
