#pragma once

#include <concepts>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

#include "weft/graph/fuse.hpp"
#include "weft/graph/gradients.hpp"
#include "weft/ops/hyperparameter.hpp"
#include "weft/ops/operators.hpp"
#include "weft/train/row_update.hpp"
#include "weft/variable/get_variable.hpp"
#include "weft/variable/lists.hpp"

namespace weft::train {

/// Each variable with its gradient, which is empty if the loss does not depend on it.
template <Floating T> using GradientPairs = std::vector<std::pair<Tensor<T>, Variable<T>>>;

/// The keyword arguments of `compute_gradients`.
struct ComputeGradientsOptions {
  /// The variables to train; by default, the graph's trainable ones.
  std::vector<AnyVariable> var_list{};
};

/// The keyword arguments of `apply_gradients`.
struct ApplyGradientsOptions {
  /// An integer variable to increment with each step.
  AnyVariable global_step{};
  std::string name{};
};

/// The keyword arguments of `minimize`.
struct MinimizeOptions {
  /// An integer variable to increment with each step.
  AnyVariable global_step{};
  /// The variables to train; by default, the graph's trainable ones.
  std::vector<AnyVariable> var_list{};
  std::string name{};
};

/// The base of optimizers. `Derived` has a member `template <Floating T> std::vector<Operation> updates(const
/// GradientPairs<T>&)`, which gets the pairs that have a gradient.
template <class Derived> class Optimizer {
 public:
  /// An operation that takes one step to lower `loss`.
  template <Floating T, Dim... Dims>
  Operation minimize(Tensor<T, Dims...> loss, const MinimizeOptions& options = {}, Location where = {}) {
    return apply_gradients(compute_gradients(loss, {options.var_list}, where), {options.global_step, options.name},
                           where);
  }

  /// The first half of `minimize`: the gradients, which may be edited before they are applied.
  template <Floating T, Dim... Dims>
  GradientPairs<T> compute_gradients(Tensor<T, Dims...> loss, const ComputeGradientsOptions& options = {},
                                     Location where = {}) const {
    const auto in_its_graph = loss.graph().as_default();
    const std::vector<AnyVariable> candidates = options.var_list.empty() ? trainable_variables() : options.var_list;
    if (candidates.empty()) detail::fail("there are no variables to train (at ", where, ")");
    const detail::Edges sources = detail::edges_of(candidates, where);
    const detail::Edges slopes = detail::differentiate({detail::edge_of(loss)}, sources, {}, where);
    GradientPairs<T> pairs;
    for (std::size_t i = 0; i < sources.size(); ++i) {
      if (sources[i]->dtype == dtype_of<T>) {
        pairs.emplace_back(detail::as_gradient<Tensor<T>>(slopes[i], sources[i]), candidates[i].template as<T>());
      } else if (slopes[i] != nullptr) {
        detail::fail("variable '", sources[i]->node->name, "' is ", to_string(sources[i]->dtype), " but the loss is ",
                     to_string(dtype_of<T>), "; minimize a cast of the loss for each dtype, with a var_list (at ",
                     where, ")");
      }
    }
    return pairs;
  }

  /// The second half of `minimize`: an operation that updates each variable that has a gradient.
  template <Floating T>
  Operation apply_gradients(const GradientPairs<T>& pairs, const ApplyGradientsOptions& options = {},
                            Location where = {}) {
    GradientPairs<T> connected;
    std::vector<std::string> names;
    for (const auto& [gradient, variable] : pairs) {
      names.push_back(variable.op().name());
      if (!gradient) continue;
      gradient.set_shape(variable.shape(), where);
      connected.emplace_back(gradient, variable);
    }
    if (connected.empty()) {
      detail::fail("the loss depends on none of the variables [", detail::comma_separated(names), "] (at ", where, ")");
    }
    const Graph graph = connected[0].second.graph();
    const auto in_its_graph = graph.as_default();
    outer_names_ = detail::Scoped<detail::NamePrefix>::current(&store_of(graph));
    const detail::OpScope scope(store_of(graph), Name(options.name, where).value_or(name_));
    std::vector<Operation> steps = static_cast<Derived&>(*this).updates(connected);
    if (options.global_step) steps.push_back(increment(options.global_step, where));
    return group(steps, scope.result());
  }

  /// The state that this optimizer keeps for a variable under a name, such as Adam's "m"; empty if it has none.
  template <Floating T, Dim... Dims>
  Variable<T> get_slot(const Variable<T, Dims...>& variable, const std::string& name) const {
    const auto found = state_.find({detail::edge_of(variable), name});
    return found == state_.end() ? Variable<T>() : found->second.template as<T>();
  }

  /// The variables that this optimizer has made.
  const std::vector<AnyVariable>& variables() const { return variables_; }

 protected:
  explicit Optimizer(std::string name) : name_(std::move(name)) {}

  /// The slot of a variable, which is made on first use and called "variable/Optimizer" as in TensorFlow.
  template <Floating T>
  Variable<T> slot(const Variable<T>& variable, const std::string& name, double initial_value = 0) {
    const std::string scope = detail::within(get_variable_scope().name, variable.op().name());
    return state<T>({detail::edge_of(variable), name}, {}, detail::within(scope, name_), variable.shape(),
                    initial_value);
  }

  /// A scalar that all variables of dtype `T` in the graph share, which is made on first use.
  template <Floating T> ScalarVariable<T> shared_state(const std::string& name, double initial_value) {
    return state<T>({&detail::default_store(), detail::concat(name, to_string(dtype_of<T>))}, outer_names_, name,
                    Shape{}, initial_value);
  }

 private:
  using Key = std::pair<const void*, std::string>;

  template <class T>
  Variable<T> state(const Key& key, const detail::NamePrefix& prefix, const std::string& name, const Shape& shape,
                    double initial_value) {
    if (!state_.contains(key)) {
      detail::GraphStore& graph = detail::default_store();
      const detail::Scoped<detail::NamePrefix> names(&graph, prefix);
      const auto initial = [&] { return detail::add_filled(dtype_of<T>, shape, initial_value, "Initializer"); };
      variables_.push_back(
          detail::Handles::wrap<AnyVariable>(detail::add_variable(graph, initial, {.trainable = false}, name)));
      state_.emplace(key, variables_.back());
    }
    return state_.at(key).template as<T>();
  }

  static Operation increment(const AnyVariable& step, Location where) {
    if (step.dtype() == DType::int32) return step.as<std::int32_t>().assign_add(1);
    return step.as<std::int64_t>(where).assign_add(1);
  }

  std::string name_;
  detail::NamePrefix outer_names_;
  std::map<Key, AnyVariable> state_;
  std::vector<AnyVariable> variables_;
};

}  // namespace weft::train
