#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/graph/device.hpp"
#include "weft/graph/fuse.hpp"
#include "weft/graph/gradients.hpp"
#include "weft/ops/hyperparameter.hpp"
#include "weft/ops/operators.hpp"
#include "weft/ops/row_gradient.hpp"
#include "weft/train/step.hpp"
#include "weft/variable/get_variable.hpp"
#include "weft/variable/lists.hpp"

namespace weft::detail {

/// Lets the library, and the optimizer that spans ranks, build an optimizer's step.
struct OptimizerAccess {
  template <class Optimizer, class... Arguments>
  static Operation step_along(Optimizer& optimizer, const Arguments&... arguments) {
    return optimizer.step_along(arguments...);
  }
  template <class Optimizer, class... Arguments>
  static Operation build_step(Optimizer& optimizer, const Arguments&... arguments) {
    return optimizer.build_step(arguments...);
  }
};

/// The formulas of a rule with so many arguments, and the loop that computes them all.
template <class T, int Arguments, class Rule> FormulaTable table_with_loop(const Rule& rule) {
  const auto formulas = trace_numbers<Arguments>(rule);
  FormulaTable table = table_of_rule<T, Arguments, Rule>(formulas);
  // A rule of a single op has no loop in its table.
  if constexpr (!std::is_base_of_v<BuiltInFormula<Arguments>, Rule>)
    table.loop = []<class... Fs>(std::tuple<Fs...> /*results*/) { return fused_loop<T, Fs...>; }(formulas);
  return table;
}

std::vector<AnyVariable> variables_to_train(const VariableSubset& var_list, Location where);

}  // namespace weft::detail

namespace weft::train {

/// Each variable with its gradient, which is empty if the loss does not depend on it.
template <Floating T> using GradientPairs = std::vector<std::pair<Tensor<T>, Variable<T>>>;

template <class Derived> class Optimizer;

/// The keyword arguments of `compute_gradients`.
struct ComputeGradientsOptions {
  /// The variables to train; by default, the graph's trainable ones.
  VariableSubset var_list = VariableSubset::all();
};

/// The keyword arguments of `apply_gradients`.
struct ApplyGradientsOptions {
  /// An integer variable to increment with each step.
  AnyVariable global_step{};
  std::string name{};
  /// Whether a step whose gradients hold NaN or an infinity changes nothing, not even `global_step`.
  bool skip_non_finite = false;
  /// Whether a step also moves the statistics of the batch normalizations that it depends on.
  bool update_statistics = true;
};

/// The keyword arguments of `minimize`.
struct MinimizeOptions {
  /// An integer variable to increment with each step.
  AnyVariable global_step{};
  /// The variables to train; by default, the graph's trainable ones.
  VariableSubset var_list = VariableSubset::all();
  std::string name{};
  /// Whether a step whose gradients hold NaN or an infinity changes nothing, not even `global_step`.
  bool skip_non_finite = false;
  /// Whether a step also moves the statistics of the batch normalizations that it depends on.
  bool update_statistics = true;
};

}  // namespace weft::train

namespace weft::detail {

/// `watcher` is told of each node that the backward sweep has passed.
template <class T>
train::GradientPairs<T> gradient_pairs(const Tensor<T>& loss, const train::ComputeGradientsOptions& options,
                                       Location where, const BackpropWatcher& watcher);

/// The base of weft's own optimizers, whose steps the library builds.
struct BuiltInOptimizer {};

template <class Derived, class T>
Operation built_in_step(train::Optimizer<Derived>& optimizer, const train::GradientPairs<T>& pairs, const Edges& causes,
                        const train::ApplyGradientsOptions& options, Location where, bool (*is_remote)(Edge));

}  // namespace weft::detail

namespace weft::train {

/// The base of optimizers. `Derived` has a member `template <Floating T> void update(const GradientPairs<T>&)`, which
/// gets the pairs that have a gradient, and calls `apply_rule` for each.
template <class Derived> class Optimizer {
 public:
  /// An operation that takes one step to lower `loss`.
  template <Floating T, Dim... Dims>
  Operation minimize(Tensor<T, Dims...> loss, const MinimizeOptions& options = {}, Location where = {}) {
    return step_along(compute_gradients(loss, {options.var_list}, where), {detail::edge_of(loss)},
                      {options.global_step, options.name, options.skip_non_finite, options.update_statistics}, where);
  }

  /// The first half of `minimize`: the gradients, which may be edited before they are applied.
  template <Floating T, Dim... Dims>
  GradientPairs<T> compute_gradients(Tensor<T, Dims...> loss, const ComputeGradientsOptions& options = {},
                                     Location where = {}) const {
    return detail::built_in<&detail::gradient_pairs<T>>(loss, options, where, {});
  }

  /// The second half of `minimize`: an operation that updates each variable that has a gradient.
  template <Floating T>
  Operation apply_gradients(const GradientPairs<T>& pairs, const ApplyGradientsOptions& options = {},
                            Location where = {}) {
    return step_along(pairs, {}, options, where);
  }

  /// The state that this optimizer keeps for a variable under a name, such as Adam's "m"; empty if it has none.
  template <Floating T, Dim... Dims>
  Variable<T> get_slot(const Variable<T, Dims...>& variable, const std::string& name) const {
    const std::size_t* position = positions_.find(key_of(detail::edge_of(variable), name));
    return position == nullptr ? Variable<T>() : variables_[*position].template as<T>();
  }

  /// The variables that this optimizer has made.
  const std::vector<AnyVariable>& variables() const { return variables_; }

 protected:
  /// `Derived` may declare this true, so that rows of an embedding that were not looked up step with a zero gradient.
  static constexpr bool moves_all_rows = false;

  /// An optimizer whose ops and slots are named after `name`.
  explicit Optimizer(std::string name) : name_(std::move(name)) {}

  /// Updates a variable and its slots in one pass. `rule` takes formulas for the `state`, the gradient and the
  /// `scalars`, and gives a tuple of the next state. The gradient of an embedding updates only the rows that it has.
  template <Floating T, class Rule, class... State, std::convertible_to<Scalar<T>>... Scalars>
  void apply_rule(const Rule& rule, const std::tuple<Variable<T>, State...>& state, const Tensor<T>& gradient,
                  const Scalars&... scalars) {
    const auto with_state = [&](const auto&... variables) {
      const auto rows = detail::row_gradient(detail::edge_of(gradient));
      if (!rows) return assign(state, fuse(rule, variables.read_value()..., gradient, Scalar<T>(scalars)...));
      step_->update_rows(detail::table_with_loop<T, sizeof...(variables) + 1 + sizeof...(scalars)>(rule),
                         {detail::edge_of(variables)...}, *rows, {detail::edge_of(Scalar<T>(scalars))...},
                         Derived::moves_all_rows);
    };
    std::apply(with_state, state);
  }

  /// Makes each variable's assignment of its value a part of the step.
  template <class... Variables, class... Values>
  void assign(const std::tuple<Variables...>& variables, const std::tuple<Values...>& values) {
    static_assert(sizeof...(Variables) == sizeof...(Values), "weft: a rule must give one value for each variable");
    [&]<std::size_t... I>(std::index_sequence<I...>) {
      (step_->assign(detail::edge_of(std::get<I>(variables)), detail::edge_of(std::get<I>(values))), ...);
    }(std::index_sequence_for<Values...>{});
  }

  /// The slot of a variable, which is made on first use and called "variable/Optimizer" as in TensorFlow.
  template <Floating T>
  Variable<T> slot(const Variable<T>& variable, const std::string& name, double initial_value = 0) {
    const auto beside_it = colocate_with(variable);
    const std::string scope = detail::within(get_variable_scope().name, variable.op().name());
    return state<T>(key_of(detail::edge_of(variable), name), {}, detail::within(scope, name_), variable.shape(),
                    initial_value);
  }

  /// A scalar that all variables of dtype `T` in the graph share, which is made on first use.
  template <Floating T> ScalarVariable<T> shared_state(const std::string& name, double initial_value) {
    return state<T>(key_of(&detail::default_store(), detail::concat(name, to_string(dtype_of<T>))), outer_names_, name,
                    Shape{}, initial_value);
  }

 private:
  friend detail::OptimizerAccess;

  /// State belongs to a variable or to a graph.
  static std::string key_of(const void* owner, const std::string& name) {
    return detail::concat(reinterpret_cast<std::uintptr_t>(owner), " ", name);
  }

  /// `causes` are what the step depends on besides its gradients. It leaves out the variables that `is_remote` picks.
  template <class T>
  Operation step_along(const GradientPairs<T>& pairs, const detail::Edges& causes, const ApplyGradientsOptions& options,
                       Location where, bool (*is_remote)(detail::Edge) = nullptr) {
    if constexpr (std::is_base_of_v<detail::BuiltInOptimizer, Derived>) {
      return detail::built_in<&detail::built_in_step<Derived, T>>(*this, pairs, causes, options, where, is_remote);
    } else {
      return build_step(pairs, causes, options, where, is_remote);
    }
  }

  template <class T>
  Operation build_step(const GradientPairs<T>& pairs, detail::Edges causes, const ApplyGradientsOptions& options,
                       Location where, bool (*is_remote)(detail::Edge)) {
    GradientPairs<T> connected;
    detail::Edges gradients;
    std::vector<std::string> names;
    for (const auto& [gradient, variable] : pairs) {
      names.push_back(variable.op().name());
      if (!gradient) continue;
      gradient.set_shape(variable.shape(), where);
      if (is_remote == nullptr || !is_remote(detail::edge_of(variable))) connected.emplace_back(gradient, variable);
      gradients.push_back(detail::edge_of(gradient));
    }
    if (gradients.empty()) {
      detail::fail("the loss depends on none of the variables [", detail::comma_separated(names), "] (at ", where, ")");
    }
    const Graph graph = pairs[0].second.graph();
    const auto in_its_graph = graph.as_default();
    outer_names_ = detail::Scoped<detail::NamePrefix>::current(&store_of(graph));
    const detail::OpScope scope(store_of(graph), Name(options.name, where).value_or(name_));

    step_.emplace();
    if (options.skip_non_finite) step_->take_only_if_finite(gradients);
    static_cast<Derived&>(*this).update(connected);
    causes.insert(causes.end(), gradients.begin(), gradients.end());
    if (options.update_statistics) step_->update_statistics_behind(causes);
    if (options.global_step) step_->count(detail::edge_of(options.global_step), where);
    return step_->finish(scope.result());
  }

  template <class T>
  Variable<T> state(const std::string& key, const detail::NamePrefix& prefix, const std::string& name,
                    const Shape& shape, double initial_value) {
    if (!positions_.contains(key)) {
      detail::GraphStore& graph = detail::default_store();
      const detail::Scoped<detail::NamePrefix> names(&graph, prefix);
      const auto initial = [&] { return detail::add_filled(dtype_of<T>, shape, initial_value, "Initializer"); };
      variables_.push_back(
          detail::Handles::wrap<AnyVariable>(detail::add_variable(graph, initial, {.trainable = false}, name)));
      positions_.add(key, variables_.size() - 1);
    }
    return variables_[positions_.at(key)].template as<T>();
  }

  std::string name_;
  detail::NamePrefix outer_names_;
  std::optional<detail::TrainingStep> step_;
  std::vector<AnyVariable> variables_;
  detail::Table<std::string, std::size_t> positions_;
};

}  // namespace weft::train

#ifndef WEFT_COMPILED
#include "weft/train/optimizer.ipp"
#endif
