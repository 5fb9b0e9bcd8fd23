#pragma once

#include <concepts>
#include <map>
#include <string>
#include <vector>

#include "weft/train/schedules.hpp"
#include "weft/variable/get_variable.hpp"
#include "weft/variable/lists.hpp"

namespace weft {
namespace train {

/// The keyword arguments of `assign_moving_average`.
struct MovingAverageOptions {
  /// Whether to give the mean of the values so far, whatever the variable started from. That takes two more variables,
  /// "biased" and "local_step".
  bool zero_debias = true;
  std::string name{};
};

/// The keyword arguments of an ExponentialMovingAverage.
struct ExponentialMovingAverageOptions {
  /// A scalar count `n`, such as the global step, which limits the decay to `(1 + n) / (10 + n)`.
  AnyTensor num_updates{};
  /// For the averages of tensors that are not variables, which start at zero.
  bool zero_debias = false;
  std::string name = "ExponentialMovingAverage";
};

}  // namespace train

namespace detail {

/// A variable of the variable scope, whose name gets a suffix if it is taken.
AnyVariable add_shadow(const std::string& name, const Closure<Edge()>& initial_value);

template <class T> Variable<T> add_zero_shadow(const std::string& name, const Shape& shape) {
  return add_shadow(name, [&] { return add_filled(dtype_of<T>, shape, 0, "Initializer"); }).template as<T>();
}

template <class T> Tensor<T> move_toward(const Variable<T>& average, const Tensor<T>& value, const Scalar<T>& gain) {
  return average.assign_sub((average.read_value() - value) * gain);
}

/// The most that an average may keep after so many updates, so that it soon forgets its initial value.
struct DecayLimit {
  double operator()(double count) const { return (1 + count) / (10 + count); }
};

}  // namespace detail

namespace train {

/// A tensor that, when run, moves `variable` by `1 - decay` of the way to `value`, and gives its new value.
template <Floating T, Dim... Dims, detail::TensorOrValue X>
Tensor<T, Dims...> assign_moving_average(const Variable<T, Dims...>& variable, const X& value,
                                         const Hyperparameter& decay, const MovingAverageOptions& options = {},
                                         Location where = {}) {
  if (decay.number()) detail::require_in(detail::zero_to_one, "the decay", *decay.number(), where);
  const auto in_its_graph = variable.graph().as_default();
  const detail::OpScope scope(detail::default_store(), Name(options.name, where).value_or("AssignMovingAvg"));
  const Tensor<T> target = detail::to_tensor<T>(detail::default_store(), value);
  target.set_shape(variable.shape(), where);
  const Scalar<T> gain = decay.complement<T>();
  if (!options.zero_debias) return detail::move_toward<T>(variable, target, gain);

  const auto biased = detail::add_zero_shadow<T>(variable.op().name() + "/biased", variable.shape());
  const auto steps = detail::add_zero_shadow<T>(variable.op().name() + "/local_step", Shape{});
  const Tensor<T> weight = cast<T>(1 - pow(decay.as<double>("decay"), cast<double>(steps.assign_add(1))));
  return variable.assign(detail::move_toward(biased, target, gain) / weight, scope.result());
}

/// Keeps a moving average of each of some variables or tensors, in a variable of its own.
class ExponentialMovingAverage {
 public:
  /// Averages that keep the share `decay` of their value in each update.
  explicit ExponentialMovingAverage(Hyperparameter decay, ExponentialMovingAverageOptions options = {},
                                    Location where = {});

  /// An operation that updates the averages of the `sources`, by default the trainable variables. A variable's average
  /// starts at its initial value.
  template <std::convertible_to<AnyTensor> X = AnyTensor>
  Operation apply(const std::vector<X>& sources, Location where = {}) {
    if (sources.empty()) detail::fail("there is nothing to average (at ", where, ")");
    const auto in_its_graph = sources[0].graph().as_default();
    const detail::OpScope scope(detail::default_store(), {options_.name, where});
    std::vector<Operation> updates;
    for (const X& given : sources) {
      const AnyTensor source = detail::Handles::wrap(detail::edge_of(given, where));
      if constexpr (TensorLike<X>) {
        updates.push_back(update(source.as<detail::ValueOf<X>>(where)));
      } else {
        updates.push_back(source.dtype() == DType::float64 ? update(source.as<double>())
                                                           : update(source.as<float>(where)));
      }
    }
    return group(updates, scope.result());
  }
  /// The same for all trainable variables.
  template <class V = AnyVariable> Operation apply(Location where = {}) {
    return apply<V>(trainable_variables(), where);
  }

  /// The variable that holds the average of `source`; empty if `apply` has not seen it.
  template <Floating T, Dim... Dims> Variable<T, Dims...> average(Tensor<T, Dims...> source) const {
    const AnyVariable* found = averages_.find(detail::edge_of(source));
    return found == nullptr ? Variable<T, Dims...>() : found->as<T, Dims...>();
  }

  /// The name under which a checkpoint holds the average of `source`.
  std::string average_name(const AnyTensor& source) const;

  /// For a Saver, the name to restore each variable from: that of its average if it is trainable or has one.
  std::map<std::string, AnyVariable> variables_to_restore() const;

 private:
  template <Floating T> Operation update(const Tensor<T>& source) {
    const detail::Edge edge = detail::edge_of(source);
    const bool is_variable = edge->node->traits().is_variable;
    if (!averages_.contains(edge)) {
      const std::string name = average_name(source);
      averages_[edge] = is_variable ? detail::add_shadow(name, [edge] { return edge; })
                                    : AnyVariable(detail::add_zero_shadow<T>(name, source.shape()));
    }
    return assign_moving_average(average(source), source, decay(),
                                 {.zero_debias = options_.zero_debias && !is_variable});
  }

  /// A template, so that only programs that use it compile its kernel.
  template <std::same_as<double> T = double> Hyperparameter decay() const {
    if (!options_.num_updates) return decay_;

    return minimum(decay_.as<T>("decay"),
                   detail::in_double<T>(detail::DecayLimit{}, detail::edge_of(options_.num_updates)));
  }

  Hyperparameter decay_;
  ExponentialMovingAverageOptions options_;
  detail::Table<detail::Edge, AnyVariable> averages_;
};

}  // namespace train
}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/train/moving_averages.ipp"
#endif
