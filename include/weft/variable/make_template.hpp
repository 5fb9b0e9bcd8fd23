#pragma once

#include <concepts>
#include <memory>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include "weft/variable/lists.hpp"
#include "weft/variable/scope.hpp"

namespace weft {
namespace detail {

/// What the copies of a template share.
struct TemplateState {
  /// Calls `build` in the template's variable scope.
  void call(const Closure<void()>& build);

  std::string name;
  Location location;
  /// Both are empty until the first call.
  std::optional<Graph> graph{};
  VariableScopeState scope{};
  /// Whether a call has returned.
  bool is_built = false;
  Edges variables{}, trainable_variables{};
};

}  // namespace detail

/// A function whose first call makes its variables, and whose later calls share them. Copies share them too.
template <std::copy_constructible Function> class Template {
 public:
  /// Programs get one from `make_template`.
  Template(Name name, Function function)
      : state_(
            std::make_shared<detail::TemplateState>(detail::TemplateState{std::string(name.text()), name.location()})),
        function_(std::move(function)) {}

  /// Calls the function.
  template <class... Arguments>
    requires std::invocable<const Function&, Arguments...>
  auto operator()(Arguments&&... arguments) const {
    const auto invoke = [&] { return function_(std::forward<Arguments>(arguments)...); };
    if constexpr (std::is_void_v<decltype(invoke())>) {
      state_->call(invoke);
    } else {
      std::optional<decltype(invoke())> result;
      state_->call([&] { result.emplace(invoke()); });
      return *std::move(result);
    }
  }

  /// The variables that it has made, in order: all as AnyVariable, or those of dtype `T` as `Variable<T>`.
  template <class T = void> auto variables() const { return detail::variables_among<T>(state_->variables); }
  /// Those of its variables that optimizers change by default.
  template <class T = void> auto trainable_variables() const {
    return detail::variables_among<T>(state_->trainable_variables);
  }

  /// The full name of its variable scope, which is empty before the first call.
  const std::string& variable_scope() const { return state_->scope.name; }

 private:
  std::shared_ptr<detail::TemplateState> state_;
  Function function_;
};

/// Wraps a function that calls `get_variable` or layers, so that all its calls share one set of variables. They are in
/// the variable scope `name`, which gets a suffix if it is taken.
template <std::copy_constructible Function> Template<Function> make_template(Name name, Function function) {
  return {name, std::move(function)};
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/variable/make_template.ipp"
#endif
