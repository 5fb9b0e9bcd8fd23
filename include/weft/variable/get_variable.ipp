#pragma once

#include <string>
#include <string_view>

#include "weft/variable/get_variable.hpp"

namespace weft {

namespace detail {

/// The variable to share under a full name, or null if one is to be made.
inline Edge shared_variable(const std::string& name, DType dtype, const Shape& shape, Reuse reuse, Location where) {
  const Edge found =
      default_store().with<VariableStore>([&](const VariableStore& store) { return store.variables.get(name); });
  if (found == nullptr && reuse == Reuse::yes) {
    fail<NotFoundError>("variable '", name, "' does not exist, or get_variable did not make it (at ", where, ")");
  }
  if (found != nullptr && reuse == Reuse::no) {
    fail<AlreadyExistsError>("variable '", name, "' was already made at ", found->node->location,
                             "; to share it, use a VariableScope with Reuse::yes or Reuse::automatic (at ", where, ")");
  }
  if (found != nullptr && (found->dtype != dtype || !found->shape.is_compatible_with(shape))) {
    fail("cannot share variable '", name, "' as ", to_string(dtype), " ", shape, ": it is ", to_string(found->dtype),
         " ", found->shape, " (at ", where, ")");
  }
  return found;
}

WEFT_INLINE Edge get_variable(std::string_view name, DType dtype, const Shape& shape, Initializer initializer,
                              const GetVariableOptions& options, Location where, bool initializer_has_shape) {
  GraphStore& graph = default_store();
  const VariableScopeState scope = get_variable_scope();
  const std::string full_name = within(scope.name, name);
  if (const Edge shared = shared_variable(full_name, dtype, shape, scope.reuse, where)) return shared;
  if (!shape.is_fully_defined() && !initializer_has_shape) {
    fail("the new variable '", full_name, "' needs a fully defined shape, not ", shape, " (at ", where, ")");
  }
  if (!initializer) initializer = scope.initializer;
  if (!initializer) initializer = is_floating(dtype) ? glorot_uniform_initializer() : zeros_initializer();
  const auto initial_value = [&] {
    const OpScope inner(graph, {"Initializer", where});
    const Edge value = edge_of(
        concerning(concat("the initializer of '", full_name, "'"), where, [&] { return initializer(shape, dtype); }),
        where);
    if (value->dtype != dtype) {
      fail("the initializer of '", full_name, "' gives ", to_string(value->dtype), ", not ", to_string(dtype), " (at ",
           where, ")");
    }
    refine_shape(value, shape, where);
    return value;
  };

  // Only variable scopes count in a variable's name.
  const Scoped<NamePrefix> top_level(&graph, {});
  const Edge variable =
      add_variable(graph, initial_value, {{}, options.trainable, options.collections}, {full_name, where});
  graph.with<VariableStore>([&](VariableStore& store) { store.variables.add(full_name, variable); });
  if (const Regularizer& regularizer = options.regularizer ? options.regularizer : scope.regularizer) {
    const Scoped<ControlInputs> independent(&graph, {});
    const Scoped<CurrentBody> outside_loops(&graph, {});
    const Scoped<NamePrefix> names(&graph, {variable->node->name + "/Regularizer/"});
    if (const AnyTensor loss = regularizer(Handles::wrap(variable)))
      collect(GraphKeys::regularization_losses, edge_of(loss));
  }
  return variable;
}

}  // namespace detail

}  // namespace weft
