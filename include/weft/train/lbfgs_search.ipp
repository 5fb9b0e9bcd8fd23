#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <functional>
#include <numeric>
#include <utility>
#include <vector>

#include "weft/train/lbfgs_search.hpp"
#include "weft/train/line_search.hpp"

namespace weft::detail {

class Lbfgs {
 public:
  using Vector = std::vector<double>;
  using Callback = std::function<bool(const train::LBFGSResult&)>;

  Lbfgs(LbfgsObjective objective, Vector& point, const train::LBFGSOptions& options)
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
    if (history_.size() > options_.history) history_.erase(history_.begin());
    point_ = std::move(point);
    gradient_ = std::move(gradient);
    accept(found->value);
    return true;
  }

  LbfgsObjective objective_;
  const train::LBFGSOptions& options_;
  Vector& point_;
  Vector gradient_;
  List<Change> history_;
  train::LBFGSResult result_;
};

WEFT_INLINE train::LBFGSResult search_lbfgs(LbfgsObjective objective, std::vector<double>& point,
                                            const train::LBFGSOptions& options, const Lbfgs::Callback& goes_on) {
  return Lbfgs(std::move(objective), point, options).run(goes_on);
}

}  // namespace weft::detail
