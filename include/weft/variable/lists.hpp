#pragma once

#include <concepts>
#include <string>
#include <string_view>
#include <vector>

#include "weft/core/subset.hpp"
#include "weft/variable/variable.hpp"

// The variables of a graph, by collection.
namespace weft {

/// Some variables, as a keyword argument such as `var_list`.
using VariableSubset = Subset<std::vector<AnyVariable>>;

namespace detail {

template <class T> struct ListedVariable {
  using type = Variable<T>;
  static bool admits(DType dtype) { return dtype == dtype_of<T>; }
};
template <> struct ListedVariable<void> {
  using type = AnyVariable;
  static bool admits(DType /*dtype*/) { return true; }
};

/// The variables in a collection.
Edges variables_in(GraphStore& graph, std::string_view key, NamePattern scope = {});

template <class T> std::vector<typename ListedVariable<T>::type> variables_among(const Edges& all) {
  std::vector<typename ListedVariable<T>::type> variables;
  for (const Edge variable : all) {
    if (ListedVariable<T>::admits(variable->dtype))
      variables.push_back(Handles::wrap<typename ListedVariable<T>::type>(variable));
  }
  return variables;
}

template <class T> auto variables_in(GraphStore& graph, std::string_view key, NamePattern scope) {
  return variables_among<T>(variables_in(graph, key, scope));
}

}  // namespace detail

/// The default graph's variables as AnyVariable, or those of dtype `T` as `Variable<T>`; see `get_collection` for
/// `scope`.
template <class T = void> auto global_variables(NamePattern scope = {}) {
  return detail::variables_in<T>(detail::default_store(), GraphKeys::global_variables, scope);
}

/// The variables that optimizers change by default.
template <class T = void> auto trainable_variables(NamePattern scope = {}) {
  return detail::variables_in<T>(detail::default_store(), GraphKeys::trainable_variables, scope);
}

/// The variables that belong to one process, such as counters, and are not saved.
template <class T = void> auto local_variables(NamePattern scope = {}) {
  return detail::variables_in<T>(detail::default_store(), GraphKeys::local_variables, scope);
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
Operation global_variables_initializer(Location where = {});

/// An operation that initializes the local variables that exist now.
Operation local_variables_initializer(Location where = {});

/// Whether a variable has a value in the session.
Scalar<bool> is_variable_initialized(const AnyVariable& variable, Name name = {});

/// What `report_uninitialized_variables` gives; running it gives the names.
struct UninitializedVariables {
  /// Turns the fetched flags into the names of the variables that are not initialized, for the session.
  std::vector<std::string> finish(const std::vector<xt::xarray<bool>>& initialized) const;

  std::vector<Scalar<bool>> fetch;
  std::vector<std::string> names;
};

/// A fetch that lists those of the variables that have no value.
template <std::convertible_to<AnyVariable> V = AnyVariable>
UninitializedVariables report_uninitialized_variables(const std::vector<V>& variables, Location where = {}) {
  UninitializedVariables report;
  for (const V& variable : variables) {
    report.fetch.push_back(is_variable_initialized(variable, where));
    report.names.push_back(variable.op().name());
  }
  return report;
}

/// A fetch that lists the global and local variables that have no value.
UninitializedVariables report_uninitialized_variables(Location where = {});

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/variable/lists.ipp"
#endif
