#pragma once

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <string>
#include <tuple>

#include "weft/core/table.hpp"
#include "weft/train/in_double.hpp"
#include "weft/train/optimizer.hpp"

namespace weft::detail {

struct AdamRule : BuiltInFormula<9> {
  constexpr auto operator()(auto value, auto m, auto v, auto g, auto rate, auto eps, auto kept, auto m_gain,
                            auto v_gain) const {
    const auto next_m = m + (g - m) * m_gain;
    const auto next_v = v + (g * g - v) * v_gain;
    return std::tuple{value * kept - rate * next_m / (weft::sqrt(next_v) + eps), next_m, next_v};
  }
};

/// Both bias corrections fold into two scalars, which leaves one root and one division for each element.
struct AdamScalars : BuiltInFormula<9> {
  constexpr auto operator()(auto rate, auto eps, auto decay, auto c1, auto c2, auto b1, auto b2, auto p1,
                            auto p2) const {
    const auto root = weft::sqrt(c2);
    return std::tuple{rate * root / c1, eps * root, 1_k - rate * decay, p1 * b1, p2 * b2};
  }
};

/// `1 - pow(beta, t)`, from a product of `t` rounded betas.
struct BiasCorrection {
  double operator()(double product) const {
    if (product < 1e-4) return 1 - product;  // By now the difference has all its digits.
    return -std::expm1(std::log(beta) * std::max(std::round(std::log(product) / std::log(rounded_beta)), 1.0));
  }

  double beta, rounded_beta;
  WEFT_ATTRIBUTES(beta, rounded_beta)
};

}  // namespace weft::detail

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

/// The keyword arguments of an AdamWOptimizer.
struct AdamWOptions {
  /// Each step also subtracts this times the learning rate times the variable.
  double weight_decay = 0.004;
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  EpsilonPlacement epsilon_placement = EpsilonPlacement::tensorflow;
  /// The variables that decay; by default, all.
  VariableSubset decay_var_list = VariableSubset::all();
  std::string name = "AdamW";
};

/// Kingma and Ba's Adam. Its slots are "m" and "v".
class AdamOptimizer : public Optimizer<AdamOptimizer>, detail::BuiltInOptimizer {
 public:
  /// An optimizer whose steps are about as large as `learning_rate`.
  explicit AdamOptimizer(Hyperparameter learning_rate = 0.001, const AdamOptions& options = {}, Location where = {});

 private:
  friend Optimizer;
  friend class AdamWOptimizer;

  AdamOptimizer(Hyperparameter learning_rate, const AdamWOptions& options, Location where, int /*with decay*/);

  static constexpr bool moves_all_rows = true;

  template <Floating T> void update(const GradientPairs<T>& pairs) {
    const ScalarVariable<T> beta1_power = shared_state<T>("beta1_power", rounded<T>(options_.beta1));
    const ScalarVariable<T> beta2_power = shared_state<T>("beta2_power", rounded<T>(options_.beta2));
    const Scalar<T> correction1 = bias_correction(beta1_power, options_.beta1);
    const Scalar<T> correction2 = bias_correction(beta2_power, options_.beta2);
    const Scalar<T> beta1 = constant<T>(rounded<T>(options_.beta1), "beta1");
    const Scalar<T> beta2 = constant<T>(rounded<T>(options_.beta2), "beta2");
    const Scalar<T> given_epsilon = constant<T>(options_.epsilon, "epsilon");
    const Scalar<T> one = constant<T>(1);
    const Scalar<T> gain1 = constant<T>(1 - options_.beta1);
    const Scalar<T> gain2 = constant<T>(1 - options_.beta2);

    const auto [step, corrected_epsilon, shrink, power1, power2] = fuse(
        detail::AdamScalars{}, learning_rate_.as<T>("learning_rate"), given_epsilon, constant<T>(options_.weight_decay),
        correction1, correction2, beta1, beta2, beta1_power.read_value(), beta2_power.read_value());
    assign(std::tuple{beta1_power, beta2_power}, std::tuple{power1, power2});
    const Scalar<T> epsilon =
        options_.epsilon_placement == EpsilonPlacement::pytorch ? corrected_epsilon : given_epsilon;

    detail::Set<detail::Edge> listed;
    for (const AnyVariable& variable : options_.decay_var_list) listed.add(detail::edge_of(variable));
    // As in TensorFlow, every row of an embedding moves, whether or not it was looked up.
    for (const auto& [gradient, variable] : pairs) {
      const bool decays = options_.decay_var_list.is_all() || listed.contains(detail::edge_of(variable));
      apply_rule(detail::AdamRule{}, std::tuple{variable, slot(variable, "m"), slot(variable, "v")}, gradient, step,
                 epsilon, decays ? shrink : one, gain1, gain2);
    }
  }

  /// `1 - pow(beta, t)` in step `t`. A checkpoint holds the power as TensorFlow does, as a product of rounded betas.
  /// That is too coarse to subtract from 1, so it serves only to count the steps.
  template <Floating T> static Scalar<T> bias_correction(const ScalarVariable<T>& power, double beta) {
    return detail::in_double<T>(detail::BiasCorrection{beta, rounded<T>(beta)}, detail::edge_of(power.read_value()));
  }

  /// A beta that rounded to 1 would count no steps.
  template <Floating T> static T rounded(double beta) {
    return std::min(static_cast<T>(beta), std::nextafter(T{1}, T{0}));
  }

  Hyperparameter learning_rate_;
  AdamWOptions options_;
};

/// Adam with Loshchilov and Hutter's decoupled weight decay, which as in Keras and PyTorch follows the learning rate.
class AdamWOptimizer : public AdamOptimizer {
 public:
  /// An optimizer whose steps and weight decay both scale with `learning_rate`.
  explicit AdamWOptimizer(Hyperparameter learning_rate = 0.001, const AdamWOptions& options = {}, Location where = {});
};

}  // namespace weft::train

#ifndef WEFT_COMPILED
#include "weft/train/adam.ipp"
#endif
