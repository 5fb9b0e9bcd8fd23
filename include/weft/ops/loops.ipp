#pragma once

#include <cstddef>
#include <utility>

#include "weft/ops/loops.hpp"

namespace weft {

namespace detail {

WEFT_INLINE Edges carry_parameters(BodyBuilder& builder, const Edges& initial) {
  for (const Edge carry : initial) builder.parameter(carry->dtype, carry->shape);
  return builder.parameters();
}

WEFT_INLINE Edges outputs_from(const Node& node, std::size_t first) {
  Edges edges;
  for (std::size_t i = first; i < node.outputs.size(); ++i) edges.push_back(node.output(i));
  return edges;
}

WEFT_INLINE Edges add_map(const EdgeFunction& function, const Edges& elems, const MapOptions& options, Location where) {
  if (elems.empty()) fail("map_fn needs a sequence (at ", where, ")");
  GraphStore& graph = graph_of(elems);
  const Scoped<NamePrefix> scope(&graph, open_scope(graph, Name(options.name, where).value_or("map")));
  LoopSpec spec{.body = {}, .differentiable = options.back_prop};
  {
    BodyBuilder builder(graph);
    for (const Edge sequence : elems) slice_parameter(builder, sequence);
    spec.body = builder.finish(function(builder.parameters()));
  }
  const std::size_t count = spec.body.results.size();
  Edges stacks = outputs_from(add_loop(std::move(spec), elems, {scope->text, where}), 0);
  stacks.resize(count);
  return stacks;
}

}  // namespace detail

}  // namespace weft
