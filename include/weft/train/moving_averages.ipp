#pragma once

#include <map>
#include <string>
#include <utility>

#include "weft/train/moving_averages.hpp"

namespace weft {

namespace detail {

WEFT_INLINE AnyVariable add_shadow(const std::string& name, const Closure<Edge()>& initial_value) {
  const Scoped<NamePrefix> top_level(&default_store(), {});
  return Handles::wrap<AnyVariable>(
      add_variable(default_store(), initial_value, {.trainable = false}, within(get_variable_scope().name, name)));
}

}  // namespace detail

namespace train {

WEFT_INLINE ExponentialMovingAverage::ExponentialMovingAverage(Hyperparameter decay,
                                                               ExponentialMovingAverageOptions options, Location where)
    : decay_(std::move(decay)), options_(std::move(options)) {
  if (decay_.number()) detail::require_in(detail::zero_to_one, "the decay", *decay_.number(), where);
}

WEFT_INLINE std::string ExponentialMovingAverage::average_name(const AnyTensor& source) const {
  const AnyVariable* found = averages_.find(detail::edge_of(source));
  return found == nullptr ? source.op().name() + "/" + options_.name : found->op().name();
}

WEFT_INLINE std::map<std::string, AnyVariable> ExponentialMovingAverage::variables_to_restore() const {
  std::map<std::string, AnyVariable> names;
  for (const AnyVariable& variable : global_variables()) {
    if (variable.trainable() || averages_.contains(detail::edge_of(variable))) {
      names[average_name(variable)] = variable;
    } else if (!names.contains(variable.op().name())) {
      names[variable.op().name()] = variable;
    }
  }
  return names;
}

}  // namespace train

}  // namespace weft
