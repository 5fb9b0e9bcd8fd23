#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>

#include "weft/core/table.hpp"
#include "weft/variable/initializers.hpp"

namespace weft {

/// Whether `get_variable` makes a variable or finds one.
enum class Reuse : std::uint8_t {
  no,         ///< as the enclosing scope does; at the top, it makes one and refuses a name that is taken
  yes,        ///< it finds one, and refuses a new name
  automatic,  ///< it finds one if it can, and otherwise makes one
};

/// Turns a new variable into a loss for `GraphKeys::regularization_losses`, or into an empty tensor for none.
using Regularizer = std::function<AnyTensor(const AnyTensor&)>;

/// The keyword arguments of a VariableScope.
struct VariableScopeOptions {
  Reuse reuse = Reuse::no;
  /// For the variables within that name none.
  Initializer initializer{};
  Regularizer regularizer{};
  /// If the scope has no name, it takes this one, with a suffix if it was used before.
  std::string default_name{};
};

/// The name and settings of a variable scope, with which it can be entered again from anywhere.
struct VariableScopeState {
  std::string name{};
  Reuse reuse = Reuse::no;
  Initializer initializer{};
  Regularizer regularizer{};
};

namespace detail {

/// Which variable scopes have been entered. Leaving one forgets those within it, so that their default names repeat.
class EnteredScopes {
 public:
  void enter(const std::string& scope);
  void leave(const std::string& scope) { left_[scope] = ++clock_; }

  /// `base`, or that with the least suffix which has not been entered.
  std::string free_name(const std::string& base);

 private:
  bool contains(std::string_view scope) const;

  Table<std::string, std::size_t> entered_, left_, last_suffix_;
  std::size_t clock_ = 0;
};

/// The variables that `get_variable` made, and their scopes.
struct VariableStore {
  static constexpr std::string_view key = "variables";
  Table<std::string, Edge> variables;
  EnteredScopes scopes;
};

std::string within(const std::string& scope, std::string_view name);

}  // namespace detail

/// The variable scope in force in the default graph.
VariableScopeState get_variable_scope();

/// While it lives, `get_variable` puts its name before those of variables, and new ops get a name scope.
class VariableScope {
 public:
  /// Enters the scope `name` inside the present one.
  explicit VariableScope(Name name, const VariableScopeOptions& options = {});
  /// Enters the scope `name`, and sets whether its variables are reused.
  template <std::same_as<Reuse> R>
  VariableScope(Name name, R reuse) : VariableScope(name, VariableScopeOptions{.reuse = reuse}) {}

  /// Enters a scope again, under its full name.
  explicit VariableScope(const VariableScopeState& state, const VariableScopeOptions& options = {});
  /// Enters an earlier scope again, and sets whether its variables are reused.
  template <std::same_as<Reuse> R>
  VariableScope(const VariableScopeState& state, R reuse)
      : VariableScope(state, VariableScopeOptions{.reuse = reuse}) {}

  VariableScope(const VariableScope&) = delete;
  VariableScope& operator=(const VariableScope&) = delete;

  /// Forgets the scopes within, so that default names repeat when this one is entered again.
  ~VariableScope();

  /// The full name.
  const std::string& name() const { return state_->name; }
  /// What is needed to enter this scope again.
  const VariableScopeState& state() const { return *state_; }
  /// Makes `get_variable` find variables from now on.
  void reuse_variables() { state_->reuse = Reuse::yes; }

 private:
  VariableScope(VariableScopeState state, Name op_scope, const VariableScopeOptions& options);

  static VariableScopeState nested(std::string_view name, const VariableScopeOptions& options);

  Graph graph_;
  detail::Scoped<detail::NamePrefix> prefix_;
  detail::Scoped<VariableScopeState> state_;
};

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/variable/scope.ipp"
#endif
