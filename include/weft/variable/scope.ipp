#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>

#include "weft/variable/scope.hpp"

namespace weft {

namespace detail {

WEFT_INLINE void EnteredScopes::enter(const std::string& scope) {
  if (!contains(scope)) last_suffix_[scope] = 0;
  entered_[scope] = ++clock_;
}

WEFT_INLINE std::string EnteredScopes::free_name(const std::string& base) {
  if (!contains(base)) return base;
  // The search goes on where the last one ended, since what is taken stays so for as long as `base` does.
  std::size_t& suffix = last_suffix_[base];
  while (contains(concat(base, "_", suffix + 1))) ++suffix;
  return concat(base, "_", suffix + 1);
}

WEFT_INLINE bool EnteredScopes::contains(std::string_view scope) const {
  const std::size_t entered = entered_.get(scope);
  for (std::size_t end = 0; end < scope.size(); ++end) {
    if (scope[end] == '/' && left_.get(scope.substr(0, end)) > entered) return false;
  }
  return entered != 0;
}

WEFT_INLINE std::string within(const std::string& scope, std::string_view name) {
  return scope.empty() || name.empty() ? concat(scope, name) : concat(scope, "/", name);
}

}  // namespace detail

WEFT_INLINE VariableScopeState get_variable_scope() {
  return detail::Scoped<VariableScopeState>::current(&detail::default_store());
}

WEFT_INLINE VariableScope::VariableScope(Name name, const VariableScopeOptions& options)
    : VariableScope(nested(name.text(), options), name.value_or(options.default_name), options) {}

WEFT_INLINE VariableScope::VariableScope(const VariableScopeState& state, const VariableScopeOptions& options)
    : VariableScope(state, std::string_view(state.name).substr(state.name.rfind('/') + 1), options) {}

WEFT_INLINE VariableScope::~VariableScope() {
  store_of(graph_).with<detail::VariableStore>([&](detail::VariableStore& store) { store.scopes.leave(name()); });
}

WEFT_INLINE VariableScope::VariableScope(VariableScopeState state, Name op_scope, const VariableScopeOptions& options)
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

WEFT_INLINE VariableScopeState VariableScope::nested(std::string_view name, const VariableScopeOptions& options) {
  VariableScopeState state = get_variable_scope();
  state.name = detail::within(state.name, name.empty() ? options.default_name : name);
  if (!name.empty() || options.default_name.empty()) return state;
  detail::default_store().with<detail::VariableStore>(
      [&](detail::VariableStore& store) { state.name = store.scopes.free_name(state.name); });
  return state;
}

}  // namespace weft
