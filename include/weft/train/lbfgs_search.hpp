// The L-BFGS iteration, its settings and its result.
#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string_view>
#include <vector>

#include "weft/variable/lists.hpp"

namespace weft {
namespace train {

/// Why L-BFGS stopped.
enum class StopReason : std::uint8_t {
  gradient_is_small,
  loss_has_settled,
  iteration_limit,
  line_search_failed,
  not_finite,
  callback,
};

/// A stop reason in words.
constexpr std::string_view to_string(StopReason reason) {
  switch (reason) {
    case StopReason::gradient_is_small: return "the gradient is within its tolerance";
    case StopReason::loss_has_settled: return "the loss changes by less than its tolerance";
    case StopReason::iteration_limit: return "it reached the limit on iterations";
    case StopReason::line_search_failed: return "the line search found no lower loss";
    case StopReason::not_finite: return "the loss or its gradient is not finite at the start";
    default: return "the callback asked it to";
  }
}

/// How far L-BFGS has come.
struct LBFGSResult {
  /// Whether a tolerance was met.
  bool converged() const { return reason == StopReason::gradient_is_small || reason == StopReason::loss_has_settled; }

  StopReason reason = StopReason::iteration_limit;
  std::size_t iterations = 0, evaluations = 0;
  double loss = 0;
  /// The largest magnitude in the gradient.
  double gradient_norm = 0;
};

/// The keyword arguments of an LBFGSOptimizer.
struct LBFGSOptions {
  /// The variables to train; by default, the graph's trainable ones.
  VariableSubset var_list = VariableSubset::all();
  std::size_t max_iterations = 1000;
  /// How many past steps shape the next.
  std::size_t history = 10;
  /// On the largest magnitude in the gradient.
  double gradient_tolerance = 1e-8;
  /// On the fall of the loss in one iteration, relative to the loss.
  double loss_tolerance = 0;
};

}  // namespace train

namespace detail {

/// Gives the value at a point, and writes the gradient.
using LbfgsObjective = Closure<double(const std::vector<double>& point, std::vector<double>& gradient)>;

/// Limited-memory BFGS on plain numbers. `point` is always the best so far, also after an exception.
train::LBFGSResult search_lbfgs(LbfgsObjective objective, std::vector<double>& point,
                                const train::LBFGSOptions& options,
                                const std::function<bool(const train::LBFGSResult&)>& goes_on);

}  // namespace detail

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/train/lbfgs_search.ipp"
#endif
