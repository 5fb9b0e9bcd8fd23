#pragma once

#include <string>

#include "weft/variable/variable.hpp"

namespace weft {

namespace detail {

WEFT_INLINE Edge add_variable(GraphStore& graph, const Closure<Edge()>& initial_value, const VariableOptions& options,
                              Name name) {
  graph.require_not_finalized();
  const Scoped<ControlInputs> independent(&graph, {});
  const Scoped<CurrentBody> top_level(&graph, {});
  const OpScope scope(graph, name);
  const Edge initial = guard_initial_value(initial_value(), name.location());
  const Edge variable =
      add_node(graph, make_op<VariableOp>(initial->dtype, initial->shape, options.trainable), {}, scope.result())
          .output();
  VariableOp::of(variable).initial_value = initial;
  VariableOp::of(variable).initializer = add_assign(variable, initial, {})->node;
  for (const std::string& collection : options.collections) collect(collection, variable);
  if (options.trainable) collect(GraphKeys::trainable_variables, variable);
  return variable;
}

}  // namespace detail

}  // namespace weft
