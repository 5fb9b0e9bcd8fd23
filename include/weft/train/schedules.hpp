#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <numbers>
#include <string>
#include <utility>
#include <vector>

#include "weft/ops/hyperparameter.hpp"
#include "weft/ops/operators.hpp"
#include "weft/train/in_double.hpp"

// Rates as functions of the global step. With `warmup_steps`, a rate first rises from 0 in a straight line, and its
// decay starts after that.
namespace weft {
namespace train {

/// The keyword arguments of `exponential_decay`.
struct ExponentialDecayOptions {
  /// Whether the rate drops once every `decay_steps`, and not a little with each step.
  bool staircase = false;
  std::int64_t warmup_steps = 0;
  std::string name{};
};

/// The keyword arguments of `polynomial_decay`.
struct PolynomialDecayOptions {
  double end_learning_rate = 0.0001;
  double power = 1;
  /// Whether `decay_steps` grows to its next multiple whenever it is passed.
  bool cycle = false;
  std::int64_t warmup_steps = 0;
  std::string name{};
};

/// The keyword arguments of `cosine_decay`.
struct CosineDecayOptions {
  /// The last rate, as a share of the first.
  double alpha = 0;
  std::int64_t warmup_steps = 0;
  std::string name{};
};

/// The keyword arguments of `piecewise_constant`, whose boundaries are global steps whatever the warm-up.
struct PiecewiseConstantOptions {
  std::int64_t warmup_steps = 0;
  std::string name{};
};

}  // namespace train

namespace detail {

/// `decay` of the steps since the warm-up, times the warm-up's ramp.
template <class Decay> struct WarmedUp {
  double operator()(double now) const {
    const auto ramp = static_cast<double>(warmup_steps);
    return now < ramp && ramp > 0 ? std::max(now, 0.0) / ramp * decay(now - ramp) : decay(now - ramp);
  }

  std::int64_t warmup_steps;
  Decay decay;
  WEFT_ATTRIBUTES(warmup_steps, decay)
};

/// `decay` of the number of whole and partial periods.
template <class Decay> struct ByPeriods {
  double operator()(double steps) const { return decay(std::max(steps, 0.0) / static_cast<double>(decay_steps)); }

  std::int64_t decay_steps;
  Decay decay;
  WEFT_ATTRIBUTES(decay_steps, decay)
};

struct ExponentialDecay {
  double operator()(double periods) const { return std::pow(decay_rate, staircase ? std::floor(periods) : periods); }

  double decay_rate;
  bool staircase;
  WEFT_ATTRIBUTES(decay_rate, staircase)
};

/// The share of the first rate that is left.
struct PolynomialDecay {
  double operator()(double periods) const {
    return std::pow(1 - (cycle ? periods / std::max(std::ceil(periods), 1.0) : std::min(periods, 1.0)), power);
  }

  double power;
  bool cycle;
  WEFT_ATTRIBUTES(power, cycle)
};

/// The part of the last rate that has taken the place of the first.
struct PolynomialFloor {
  double operator()(double periods) const { return end_learning_rate * (1 - left(periods)); }

  PolynomialDecay left;
  double end_learning_rate;
  WEFT_ATTRIBUTES(left, end_learning_rate)
};

struct CosineDecay {
  double operator()(double periods) const {
    return alpha + (1 - alpha) * (1 + std::cos(std::numbers::pi * std::min(periods, 1.0))) / 2;
  }

  double alpha;
  WEFT_ATTRIBUTES(alpha)
};

/// Its boundaries count from `offset` steps before its own first step.
struct PiecewiseConstant {
  double operator()(double steps) const {
    const auto passed = std::count_if(boundaries.begin(), boundaries.end(), [&](std::int64_t boundary) {
      return static_cast<double>(boundary) < steps + static_cast<double>(offset);
    });
    return values[static_cast<std::size_t>(passed)];
  }

  std::vector<std::int64_t> boundaries;
  std::vector<double> values;
  std::int64_t offset;
  WEFT_ATTRIBUTES(boundaries, values, offset)
};

template <class T, class Decay>
Scalar<T> warmed_up(Edge step, std::int64_t warmup_steps, const Decay& decay, Name name) {
  if (warmup_steps < 0) fail("warmup_steps must be at least 0, not ", warmup_steps, " (at ", name.location(), ")");
  return in_double<T>(WarmedUp<Decay>{warmup_steps, decay}, step, name);
}

template <class T, class Decay>
Scalar<T> by_periods(Edge step, std::int64_t decay_steps, std::int64_t warmup_steps, const Decay& decay,
                     Location where) {
  if (decay_steps < 1) fail("decay_steps must be positive, not ", decay_steps, " (at ", where, ")");
  return warmed_up<T>(step, warmup_steps, ByPeriods<Decay>{decay_steps, decay}, where);
}

/// A floating number or scalar tensor.
template <class X>
concept Rate = (Number<X> || TensorLike<X>) && Floating<ElementOf<X>>;

template <Rate X> Scalar<ElementOf<X>> rate_beside(Edge step, const X& rate, Location where) {
  return {to_tensor<ElementOf<X>>(*step->node->graph, rate, {"learning_rate", where}), where};
}

}  // namespace detail

namespace train {

/// `learning_rate * pow(decay_rate, global_step / decay_steps)`, in the dtype of `learning_rate`.
template <detail::Rate X, class T = detail::ElementOf<X>>
Scalar<T> exponential_decay(const X& learning_rate, AnyTensor global_step, std::int64_t decay_steps, double decay_rate,
                            const ExponentialDecayOptions& options = {}, Location where = {}) {
  detail::require_in(detail::not_negative, "the decay rate", decay_rate, where);
  const detail::Edge step = detail::edge_of(global_step, where);
  const detail::OpScope scope(step, Name(options.name, where).value_or("ExponentialDecay"));
  const detail::ExponentialDecay decay{decay_rate, options.staircase};
  const Scalar<T> factor = detail::by_periods<T>(step, decay_steps, options.warmup_steps, decay, where);
  return multiply(detail::rate_beside(step, learning_rate, where), factor, scope.result());
}

/// Falls from `learning_rate` to `end_learning_rate` as `pow(1 - global_step / decay_steps, power)` does to 0.
template <detail::Rate X, class T = detail::ElementOf<X>>
Scalar<T> polynomial_decay(const X& learning_rate, AnyTensor global_step, std::int64_t decay_steps,
                           const PolynomialDecayOptions& options = {}, Location where = {}) {
  detail::require_in(detail::not_negative, "the power", options.power, where);
  const detail::Edge step = detail::edge_of(global_step, where);
  const detail::OpScope scope(step, Name(options.name, where).value_or("PolynomialDecay"));
  const detail::PolynomialDecay left{options.power, options.cycle};
  const detail::PolynomialFloor floor{left, options.end_learning_rate};
  const Scalar<T> factor = detail::by_periods<T>(step, decay_steps, options.warmup_steps, left, where);
  const Scalar<T> share = multiply(detail::rate_beside(step, learning_rate, where), factor);
  return add(share, detail::by_periods<T>(step, decay_steps, options.warmup_steps, floor, where), scope.result());
}

/// Falls from `learning_rate` along half a cosine, and stays at its end after `decay_steps`.
template <detail::Rate X, class T = detail::ElementOf<X>>
Scalar<T> cosine_decay(const X& learning_rate, AnyTensor global_step, std::int64_t decay_steps,
                       const CosineDecayOptions& options = {}, Location where = {}) {
  const detail::Edge step = detail::edge_of(global_step, where);
  const detail::OpScope scope(step, Name(options.name, where).value_or("CosineDecay"));
  const detail::CosineDecay decay{options.alpha};
  const Scalar<T> factor = detail::by_periods<T>(step, decay_steps, options.warmup_steps, decay, where);
  return multiply(detail::rate_beside(step, learning_rate, where), factor, scope.result());
}

/// `values[i]` for the first `i` at which `global_step <= boundaries[i]`, and otherwise the last value.
template <Floating T>
Scalar<T> piecewise_constant(AnyTensor global_step, const std::vector<std::int64_t>& boundaries,
                             const std::vector<T>& values, const PiecewiseConstantOptions& options = {},
                             Location where = {}) {
  if (values.size() != boundaries.size() + 1 || !std::is_sorted(boundaries.begin(), boundaries.end())) {
    detail::fail("piecewise_constant needs rising boundaries and one more value, but got [",
                 detail::comma_separated(boundaries), "] and ", values.size(), " values (at ", where, ")");
  }
  const detail::PiecewiseConstant value{boundaries, {values.begin(), values.end()}, options.warmup_steps};
  return detail::warmed_up<T>(detail::edge_of(global_step, where), options.warmup_steps, value,
                              Name(options.name, where).value_or("PiecewiseConstant"));
}

/// The same for values in braces.
template <Floating T>
Scalar<T> piecewise_constant(AnyTensor global_step, const std::vector<std::int64_t>& boundaries,
                             std::initializer_list<T> values, const PiecewiseConstantOptions& options = {},
                             Location where = {}) {
  return piecewise_constant(std::move(global_step), boundaries, std::vector<T>(values), options, where);
}

}  // namespace train
}  // namespace weft
