#pragma once

#include <cstddef>
#include <optional>
#include <string_view>

#include "weft/variable/make_template.hpp"

namespace weft::detail {

/// The variables that join a collection while this lives.
class NewVariables {
 public:
  NewVariables(GraphStore& graph, std::string_view key)
      : graph_(graph), key_(key), known_(variables_in(graph, key).size()) {}

  Edges list() const {
    Edges all = variables_in(graph_, key_);
    all.erase(all.begin(), all.begin() + static_cast<std::ptrdiff_t>(known_));
    return all;
  }

 private:
  GraphStore& graph_;
  std::string_view key_;
  std::size_t known_;
};

WEFT_INLINE void TemplateState::call(const Closure<void()>& build) {
  if (name.empty()) fail("a template needs a name (at ", location, ")");
  std::optional<VariableScope> entered;
  const auto in_its_graph = graph.value_or(get_default_graph()).as_default();
  if (graph) {
    // A first call that threw has made only some of the variables.
    entered.emplace(scope, is_built ? Reuse::yes : Reuse::automatic);
  } else {
    scope = entered.emplace(location, VariableScopeOptions{.default_name = name}).state();
    graph = get_default_graph();
  }
  const NewVariables global(store_of(*graph), GraphKeys::global_variables);
  const NewVariables local(store_of(*graph), GraphKeys::local_variables);
  const NewVariables trainable(store_of(*graph), GraphKeys::trainable_variables);
  const auto adopt = [&] {
    if (is_built) return;
    for (const Edges& made : {global.list(), local.list()}) variables.insert(variables.end(), made.begin(), made.end());
    for (const Edge made : trainable.list()) trainable_variables.push_back(made);
  };
  try {
    build();
  } catch (...) {
    adopt();
    throw;
  }
  if (const Edges unshared = trainable.list(); is_built && !unshared.empty()) {
    fail<FailedPreconditionError>("a later call of template '", scope.name, "' made variable '",
                                  unshared[0]->node->name, "'; use get_variable, so that the calls share it (built at ",
                                  unshared[0]->node->location, ")");
  }
  adopt();
  is_built = true;
}

}  // namespace weft::detail
