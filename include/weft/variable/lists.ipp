#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <vector>

#include "weft/variable/lists.hpp"

namespace weft {

WEFT_INLINE detail::Edges detail::variables_in(GraphStore& graph, std::string_view key, NamePattern scope) {
  Edges variables;
  for (const Collected& item : collected(graph, key, scope)) {
    if (item.tensor == nullptr || !item.node->traits().is_variable)
      fail("collection '", key, "' holds more than variables");
    variables.push_back(item.tensor);
  }
  return variables;
}

WEFT_INLINE Operation global_variables_initializer(Location where) {
  return variables_initializer(global_variables(), where);
}

WEFT_INLINE Operation local_variables_initializer(Location where) {
  return variables_initializer(local_variables(), where);
}

WEFT_INLINE Scalar<bool> is_variable_initialized(const AnyVariable& variable, Name name) {
  return detail::add_op<Scalar<bool>>(detail::op_for(detail::IsVariableInitialized{}),
                                      {detail::edge_of(variable, name.location())}, name);
}

WEFT_INLINE std::vector<std::string> UninitializedVariables::finish(
    const std::vector<xt::xarray<bool>>& initialized) const {
  std::vector<std::string> missing;
  for (std::size_t i = 0; i < names.size(); ++i) {
    if (!initialized[i]()) missing.push_back(names[i]);
  }
  return missing;
}

WEFT_INLINE UninitializedVariables report_uninitialized_variables(Location where) {
  std::vector<AnyVariable> all = global_variables();
  for (const AnyVariable& variable : local_variables()) all.push_back(variable);
  return report_uninitialized_variables(all, where);
}

}  // namespace weft
