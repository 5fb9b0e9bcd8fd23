#pragma once

#include <cstdint>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "weft/train/optimizer.hpp"

namespace weft::train {

/// Where Adam adds epsilon to the root of its second moment.
enum class EpsilonPlacement : std::uint8_t {
  tensorflow,  ///< before the bias correction
  pytorch,     ///< after it, as in Kingma and Ba's Algorithm 1
};

/// The keyword arguments of an AdamOptimizer.
struct AdamOptions {
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  EpsilonPlacement epsilon_placement = EpsilonPlacement::tensorflow;
  std::string name = "Adam";
};

/// Kingma and Ba's Adam. Its slots are "m" and "v".
class AdamOptimizer : public Optimizer<AdamOptimizer> {
 public:
  explicit AdamOptimizer(Hyperparameter learning_rate = 0.001, const AdamOptions& options = {})
      : Optimizer(options.name), learning_rate_(std::move(learning_rate)), options_(options) {
    for (const double beta : {options.beta1, options.beta2}) {
      if (!(beta >= 0 && beta < 1)) detail::fail("Adam's betas must be in [0, 1), but one is ", beta);
    }
  }

 private:
  friend Optimizer;

  template <Floating T> std::vector<Operation> updates(const GradientPairs<T>& pairs) {
    const ScalarVariable<T> beta1_power = shared_state<T>("beta1_power", options_.beta1);
    const ScalarVariable<T> beta2_power = shared_state<T>("beta2_power", options_.beta2);
    const Scalar<T> power1 = beta1_power.read_value();
    const Scalar<T> power2 = beta2_power.read_value();
    const Scalar<T> beta1 = constant<T>(options_.beta1, "beta1");
    const Scalar<T> beta2 = constant<T>(options_.beta2, "beta2");
    const Scalar<T> given_epsilon = constant<T>(options_.epsilon, "epsilon");

    // Both bias corrections fold into two scalars, which leaves one root and one division for each element.
    const auto scalars = [](auto rate, auto eps, auto b1, auto b2, auto p1, auto p2) {
      const auto correction = weft::sqrt(1_k - p2);
      return std::tuple{rate * correction / (1_k - p1), eps * correction, 1_k - b1, 1_k - b2, p1 * b1, p2 * b2};
    };
    const auto [step, corrected_epsilon, gain1, gain2, next_power1, next_power2] =
        fuse(scalars, learning_rate_.as<T>("learning_rate"), given_epsilon, beta1, beta2, power1, power2);
    const Scalar<T> epsilon =
        options_.epsilon_placement == EpsilonPlacement::pytorch ? corrected_epsilon : given_epsilon;
    std::vector<Operation> steps{beta1_power.assign(next_power1), beta2_power.assign(next_power2)};

    static constexpr auto move = [](auto value, auto m, auto v, auto rate, auto eps) {
      return value - rate * m / (weft::sqrt(v) + eps);
    };
    const auto adam = [](auto value, auto m, auto v, auto g, auto rate, auto eps, auto m_gain, auto v_gain) {
      const auto next_m = m + (g - m) * m_gain;
      const auto next_v = v + (g * g - v) * v_gain;
      return std::tuple{move(value, next_m, next_v, rate, eps), next_m, next_v};
    };
    for (const auto& [gradient, variable] : pairs) {
      const Variable<T> m = slot(variable, "m");
      const Variable<T> v = slot(variable, "v");
      if (const auto rows = detail::row_gradient(detail::edge_of(gradient))) {
        // As in TensorFlow, every row's moments decay and every row moves, whether or not it was looked up.
        steps.insert(steps.end(), {m.assign(m.read_value() * beta1), v.assign(v.read_value() * beta2)});
        const Tensor<T> new_m = detail::add_to_rows(detail::edge_of(m), *rows, gain1);
        const Tensor<T> new_v = detail::add_to_rows(detail::edge_of(v), *rows, gain2, true);
        steps.push_back(variable.assign(fuse(move, variable.read_value(), new_m, new_v, step, epsilon)));
        continue;
      }
      const std::tuple now{variable.read_value(), m.read_value(), v.read_value()};
      const auto [next, next_m, next_v] =
          fuse(adam, std::get<0>(now), std::get<1>(now), std::get<2>(now), gradient, step, epsilon, gain1, gain2);
      steps.insert(steps.end(), {variable.assign(next), m.assign(next_m), v.assign(next_v)});
    }
    return steps;
  }

  Hyperparameter learning_rate_;
  AdamOptions options_;
};

}  // namespace weft::train
