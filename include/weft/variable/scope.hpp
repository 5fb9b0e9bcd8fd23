#pragma once

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <utility>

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
  void enter(const std::string& scope) {
    if (!contains(scope)) last_suffix_[scope] = 0;
    entered_[scope] = ++clock_;
  }
  void leave(const std::string& scope) { left_[scope] = ++clock_; }

  /// `base`, or that with the least suffix which has not been entered.
  std::string free_name(const std::string& base) {
    if (!contains(base)) return base;
    // The search goes on where the last one ended, since what is taken stays so for as long as `base` does.
    std::size_t& suffix = last_suffix_[base];
    while (contains(concat(base, "_", suffix + 1))) ++suffix;
    return concat(base, "_", suffix + 1);
  }

 private:
  bool contains(std::string_view scope) const {
    const std::size_t entered = entered_.get(scope);
    for (std::size_t end = 0; end < scope.size(); ++end) {
      if (scope[end] == '/' && left_.get(scope.substr(0, end)) > entered) return false;
    }
    return entered != 0;
  }

  Table<std::string, std::size_t> entered_, left_, last_suffix_;
  std::size_t clock_ = 0;
};

/// The variables that `get_variable` made, and their scopes.
struct VariableStore {
  static constexpr std::string_view key = "variables";
  Table<std::string, Edge> variables;
  EnteredScopes scopes;
};

inline std::string within(const std::string& scope, std::string_view name) {
  return scope.empty() || name.empty() ? concat(scope, name) : concat(scope, "/", name);
}

}  // namespace detail

/// The variable scope in force in the default graph.
inline VariableScopeState get_variable_scope() {
  return detail::Scoped<VariableScopeState>::current(&detail::default_store());
}

/// While it lives, `get_variable` puts its name before those of variables, and new ops get a name scope.
class VariableScope {
 public:
  /// Enters the scope `name` inside the present one.
  explicit VariableScope(Name name, const VariableScopeOptions& options = {})
      : VariableScope(nested(name.text(), options), name.value_or(options.default_name), options) {}
  /// Enters the scope `name`, and sets whether its variables are reused.
  template <std::same_as<Reuse> R>
  VariableScope(Name name, R reuse) : VariableScope(name, VariableScopeOptions{.reuse = reuse}) {}

  /// Enters a scope again, under its full name.
  explicit VariableScope(const VariableScopeState& state, const VariableScopeOptions& options = {})
      : VariableScope(state, std::string_view(state.name).substr(state.name.rfind('/') + 1), options) {}
  /// Enters an earlier scope again, and sets whether its variables are reused.
  template <std::same_as<Reuse> R>
  VariableScope(const VariableScopeState& state, R reuse)
      : VariableScope(state, VariableScopeOptions{.reuse = reuse}) {}

  VariableScope(const VariableScope&) = delete;
  VariableScope& operator=(const VariableScope&) = delete;

  /// Forgets the scopes within, so that default names repeat when this one is entered again.
  ~VariableScope() {
    store_of(graph_).with<detail::VariableStore>([&](detail::VariableStore& store) { store.scopes.leave(name()); });
  }

  /// The full name.
  const std::string& name() const { return state_->name; }
  /// What is needed to enter this scope again.
  const VariableScopeState& state() const { return *state_; }
  /// Makes `get_variable` find variables from now on.
  void reuse_variables() { state_->reuse = Reuse::yes; }

 private:
  VariableScope(VariableScopeState state, Name op_scope, const VariableScopeOptions& options)
      : graph_(get_default_graph()),
        prefix_(&store_of(graph_), op_scope.text().empty()
                                       ? detail::Scoped<detail::NamePrefix>::current(&store_of(graph_))
                                       : detail::open_scope(store_of(graph_), op_scope)),
        state_(&store_of(graph_), std::move(state)) {
    if (options.reuse != Reuse::no) state_->reuse = options.reuse;
    if (options.initializer) state_->initializer = options.initializer;
    if (options.regularizer) state_->regularizer = options.regularizer;
    store_of(graph_).with<detail::VariableStore>([&](detail::VariableStore& store) { store.scopes.enter(name()); });
  }

  static VariableScopeState nested(std::string_view name, const VariableScopeOptions& options) {
    VariableScopeState state = get_variable_scope();
    state.name = detail::within(state.name, name.empty() ? options.default_name : name);
    if (!name.empty() || options.default_name.empty()) return state;
    detail::default_store().with<detail::VariableStore>(
        [&](detail::VariableStore& store) { state.name = store.scopes.free_name(state.name); });
    return state;
  }

  Graph graph_;
  detail::Scoped<detail::NamePrefix> prefix_;
  detail::Scoped<VariableScopeState> state_;
};

}  // namespace weft
