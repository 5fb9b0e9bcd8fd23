#pragma once

#include <string>
#include <utility>
#include <vector>

#include "weft/train/optimizer.hpp"

namespace weft::train {

/// The keyword arguments of a GradientDescentOptimizer.
struct GradientDescentOptions {
  std::string name = "GradientDescent";
};

/// Subtracts `learning_rate` times its gradient from each variable.
class GradientDescentOptimizer : public Optimizer<GradientDescentOptimizer> {
 public:
  explicit GradientDescentOptimizer(Hyperparameter learning_rate, const GradientDescentOptions& options = {})
      : Optimizer(options.name), learning_rate_(std::move(learning_rate)) {}

 private:
  friend Optimizer;

  template <Floating T> std::vector<Operation> updates(const GradientPairs<T>& pairs) {
    const Scalar<T> rate = learning_rate_.as<T>("learning_rate");
    std::vector<Operation> steps;
    for (const auto& [gradient, variable] : pairs) {
      if (const auto rows = detail::row_gradient(detail::edge_of(gradient))) {
        steps.push_back(detail::add_to_rows<T>(detail::edge_of(variable), *rows, -rate));
      } else {
        steps.push_back(variable.assign(variable.read_value() - rate * gradient));
      }
    }
    return steps;
  }

  Hyperparameter learning_rate_;
};

}  // namespace weft::train
