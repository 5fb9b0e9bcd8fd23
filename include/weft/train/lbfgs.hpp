#pragma once

#include <algorithm>
#include <functional>
#include <span>
#include <tuple>
#include <utility>
#include <vector>

#include "weft/train/gradient_descent.hpp"
#include "weft/train/lbfgs_search.hpp"

namespace weft::train {

/// Minimizes a smooth loss that is the same in every run, by L-BFGS with a strong Wolfe line search. It drives the
/// session itself, as TensorFlow's ScipyOptimizerInterface does.
template <Floating T> class LBFGSOptimizer {
 public:
  /// Adds the gradients to the graph.
  explicit LBFGSOptimizer(Scalar<T> loss, LBFGSOptions options = {}, Location where = {})
      : loss_(std::move(loss)), options_(std::move(options)) {
    const auto in_its_graph = loss_.graph().as_default();
    const detail::OpScope scope(detail::edge_of(loss_), {"LBFGS", where});
    std::vector<Operation> assignments;
    for (const auto& [gradient, variable] :
         GradientDescentOptimizer(0).compute_gradients(loss_, {options_.var_list}, where)) {
      if (!gradient) continue;
      variables_.push_back(variable);
      gradients_.push_back(gradient);
      assignments.push_back(variable.assign(values_.emplace_back(placeholder<T>(variable.shape()))));
    }
    if (assignments.empty()) detail::fail("the loss depends on none of the variables (at ", where, ")");
    assign_ = group(assignments);
  }

  /// Leaves the variables at the lowest loss found, also if a run throws. `callback` sees each iteration, and stops the
  /// search by giving false.
  LBFGSResult minimize(Session& session, const Feeds& feeds = {},
                       const std::function<bool(const LBFGSResult&)>& callback = {}, Location where = {}) const {
    std::vector<double> best;
    for (const auto& value : session.run(variables_, {}, where)) best.insert(best.end(), value.begin(), value.end());
    const auto objective = [&](const std::vector<double>& point, std::vector<double>& gradient) -> double {
      load(point, session);
      const auto [loss, slopes] = session.run(std::tuple{loss_, gradients_}, feeds, where);
      auto next = gradient.begin();
      for (const auto& slope : slopes) next = std::copy(slope.begin(), slope.end(), next);
      return loss();
    };
    try {
      const LBFGSResult result = detail::search_lbfgs(objective, best, options_, callback);
      load(best, session);
      return result;
    } catch (...) {
      load(best, session);
      throw;
    }
  }

 private:
  void load(std::span<const double> point, Session& session) const {
    Feeds values;
    for (const Tensor<T>& value : values_) {
      values.emplace_back(value, point.first(detail::count_of(value.shape())));
      point = point.subspan(detail::count_of(value.shape()));
    }
    session.run(assign_, values);
  }

  Scalar<T> loss_;
  LBFGSOptions options_;
  std::vector<Tensor<T>> variables_, gradients_, values_;
  Operation assign_;
};

template <TensorLike X> LBFGSOptimizer(const X&, LBFGSOptions = {}) -> LBFGSOptimizer<detail::ValueOf<X>>;

}  // namespace weft::train
