#pragma once

#include <string_view>
#include <type_traits>
#include <vector>

#include "weft/variable/variable.hpp"

// The variables of a graph, by collection.
namespace weft {
namespace detail {

template <class T> struct ListedVariable {
  using type = Variable<T>;
  static bool admits(DType dtype) { return dtype == dtype_of<T>; }
};
template <> struct ListedVariable<void> {
  using type = AnyVariable;
  static bool admits(DType /*dtype*/) { return true; }
};

template <class T> std::vector<typename ListedVariable<T>::type> variables_in(GraphStore& graph, std::string_view key) {
  std::vector<typename ListedVariable<T>::type> variables;
  for (const Collected& item : collected(graph, key)) {
    if (item.tensor == nullptr || !item.node->traits().is_variable)
      fail("collection '", key, "' holds more than variables");
    if (ListedVariable<T>::admits(item.tensor->dtype))
      variables.push_back(Handles::wrap<typename ListedVariable<T>::type>(item.tensor));
  }
  return variables;
}

}  // namespace detail

/// The default graph's variables as AnyVariable, or those of dtype `T` as `Variable<T>`.
template <class T = void> auto global_variables() {
  return detail::variables_in<T>(detail::default_store(), GraphKeys::global_variables);
}

/// The variables that optimizers change by default.
template <class T = void> auto trainable_variables() {
  return detail::variables_in<T>(detail::default_store(), GraphKeys::trainable_variables);
}

/// The variables that belong to one process, such as counters, and are not saved.
template <class T = void> auto local_variables() {
  return detail::variables_in<T>(detail::default_store(), GraphKeys::local_variables);
}

/// An operation that initializes the listed variables.
template <std::convertible_to<AnyVariable> V = AnyVariable>
Operation variables_initializer(const std::vector<V>& variables, Name name = {}) {
  std::vector<Operation> initializers;
  initializers.reserve(variables.size());
  for (const V& variable : variables) initializers.push_back(variable.initializer());
  return group(initializers, name.value_or("init"));
}

/// An operation that initializes the global variables that exist now.
inline Operation global_variables_initializer(Location where = {}) {
  return variables_initializer(global_variables(), where);
}

/// An operation that initializes the local variables that exist now.
inline Operation local_variables_initializer(Location where = {}) {
  return variables_initializer(local_variables(), where);
}

}  // namespace weft
