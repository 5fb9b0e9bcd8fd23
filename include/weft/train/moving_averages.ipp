#pragma once

#include <functional>
#include <map>
#include <string>
#include <utility>

#include "weft/train/moving_averages.hpp"

namespace weft {

namespace detail {

WEFT_INLINE AnyVariable add_shadow(const std::string& name, const std::function<Edge()>& initial_value) {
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
  const auto found = averages_.find(detail::edge_of(source));
  return found == averages_.end() ? source.op().name() + "/" + options_.name : found->second.op().name();
}

WEFT_INLINE std::map<std::string, AnyVariable> ExponentialMovingAverage::variables_to_restore() const {
  std::map<std::string, AnyVariable> names;
  for (const AnyVariable& variable : global_variables()) {
    if (variable.trainable() || averages_.contains(detail::edge_of(variable))) {
      names.insert_or_assign(average_name(variable), variable);
    } else {
      names.emplace(variable.op().name(), variable);
    }
  }
  return names;
}

}  // namespace train

}  // namespace weft
