// The L-BFGS iteration, its settings and its result.
#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <deque>
#include <functional>
#include <numeric>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/train/line_search.hpp"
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

/// Limited-memory BFGS on plain numbers.
class Lbfgs {
 public:
  using Vector = std::vector<double>;
  /// Gives the value at a point, and writes the gradient.
  using Objective = std::function<double(const Vector& point, Vector& gradient)>;
  using Callback = std::function<bool(const train::LBFGSResult&)>;

  /// `point` is always the best so far, also after an exception.
  Lbfgs(Objective objective, Vector& point, const train::LBFGSOptions& options)
      : objective_(std::move(objective)), options_(options), point_(point), gradient_(point.size()) {}

  train::LBFGSResult run(const Callback& goes_on) {
    using enum train::StopReason;
    const auto stop = [&](train::StopReason reason) { return result_.reason = reason, result_; };
    accept(evaluate(point_, gradient_));
    if (!std::isfinite(result_.loss + dot(gradient_, gradient_))) return stop(not_finite);
    while (result_.gradient_norm > options_.gradient_tolerance) {
      if (result_.iterations == options_.max_iterations) return stop(iteration_limit);
      const double before = result_.loss;
      // The history can mislead, so the gradient alone gets a last try.
      if (!step() && (std::exchange(history_, {}).empty() || !step())) return stop(line_search_failed);
      ++result_.iterations;
      if (goes_on && !goes_on(result_)) return stop(callback);
      const bool has_settled = before - result_.loss <= options_.loss_tolerance * std::abs(before);
      if (has_settled && result_.gradient_norm > options_.gradient_tolerance) return stop(loss_has_settled);
    }
    return stop(gradient_is_small);
  }

 private:
  struct Change {
    Vector of_point, of_gradient;
    double product;
  };

  static double dot(const Vector& a, const Vector& b) { return std::inner_product(a.begin(), a.end(), b.begin(), 0.0); }
  static Vector plus(Vector a, double scale, const Vector& b) {
    for (std::size_t i = 0; i < a.size(); ++i) a[i] += scale * b[i];
    return a;
  }

  double evaluate(const Vector& point, Vector& gradient) {
    ++result_.evaluations;
    return objective_(point, gradient);
  }

  void accept(double loss) {
    result_.loss = loss;
    result_.gradient_norm = 0;
    for (const double slope : gradient_) result_.gradient_norm = std::max(result_.gradient_norm, std::abs(slope));
  }

  /// The two-loop recursion: minus the estimated inverse Hessian times the gradient.
  Vector direction() const {
    Vector q = gradient_;
    Vector shares(history_.size());
    for (std::size_t i = history_.size(); i-- > 0;) {
      shares[i] = dot(history_[i].of_point, q) / history_[i].product;
      q = plus(std::move(q), -shares[i], history_[i].of_gradient);
    }
    const double scale = history_.empty()
                             ? 1 / std::max(1.0, std::sqrt(dot(q, q)))
                             : history_.back().product / dot(history_.back().of_gradient, history_.back().of_gradient);
    for (double& element : q) element *= -scale;
    for (std::size_t i = 0; i < history_.size(); ++i) {
      const double share = dot(history_[i].of_gradient, q) / history_[i].product;
      q = plus(std::move(q), -shares[i] - share, history_[i].of_point);
    }
    return q;
  }

  bool step() {
    const Vector along = direction();
    const LinePoint start{0, result_.loss, dot(gradient_, along)};
    if (!(start.slope < 0)) return false;
    Vector point;
    Vector gradient(point_.size());
    const auto at = [&](double distance) {
      point = plus(point_, distance, along);
      const double value = evaluate(point, gradient);
      return LinePoint{distance, value, dot(gradient, along)};
    };
    const auto found = search_line(at, start, 1);
    if (!found) return false;
    Change change{plus(point, -1, point_), plus(gradient, -1, gradient_), 0};
    change.product = dot(change.of_point, change.of_gradient);
    if (change.product > 0) history_.push_back(std::move(change));
    if (history_.size() > options_.history) history_.pop_front();
    point_ = std::move(point);
    gradient_ = std::move(gradient);
    accept(found->value);
    return true;
  }

  Objective objective_;
  const train::LBFGSOptions& options_;
  Vector& point_;
  Vector gradient_;
  std::deque<Change> history_;
  train::LBFGSResult result_;
};

}  // namespace detail

}  // namespace weft
