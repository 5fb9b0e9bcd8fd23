#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "weft/ops/arguments.hpp"
#include "weft/variable/scope.hpp"
#include "weft/variable/variable.hpp"

namespace weft {

/// The keyword arguments of `get_variable`.
struct GetVariableOptions {
  /// Whether optimizers change it.
  bool trainable = true;
  /// In place of the scope's.
  Regularizer regularizer{};
  /// The collections that it joins, besides that of the trainable variables.
  std::vector<std::string> collections{std::string(GraphKeys::global_variables)};
};

namespace detail {

/// `shape` may be partial if the initializer brings its own.
Edge get_variable(std::string_view name, DType dtype, const Shape& shape, Initializer initializer,
                  const GetVariableOptions& options, Location where, bool initializer_has_shape = false);

}  // namespace detail

/// Makes or, as the variable scope says, finds the variable of a name, with the shape of its type.
template <Element T, Dim... Dims>
Variable<T, Dims...> get_variable(std::string_view name, const Initializer& initializer = {},
                                  const GetVariableOptions& options = {}, Location where = {}) {
  return detail::Handles::wrap<Variable<T, Dims...>>(
      detail::get_variable(name, dtype_of<T>, detail::static_shape<Dims...>, initializer, options, where));
}

/// Makes or finds a variable whose shape is given at run time; `Shape{}` asks for a scalar.
template <Element T>
Variable<T> get_variable(std::string_view name, const Shape& shape, const Initializer& initializer = {},
                         const GetVariableOptions& options = {}, Location where = {}) {
  return detail::Handles::wrap<Variable<T>>(
      detail::get_variable(name, dtype_of<T>, shape, initializer, options, where));
}

/// Makes or finds a variable that takes its dtype and shape from an initial value.
template <Element T, Dim... Dims>
Variable<T, Dims...> get_variable(std::string_view name, Tensor<T, Dims...> initial_value,
                                  const GetVariableOptions& options = {}, Location where = {}) {
  const Initializer given = [&](const Shape& /*shape*/, DType /*dtype*/) { return initial_value; };
  return detail::Handles::wrap<Variable<T, Dims...>>(
      detail::get_variable(name, dtype_of<T>, initial_value.shape(), given, options, where, true));
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/variable/get_variable.ipp"
#endif
