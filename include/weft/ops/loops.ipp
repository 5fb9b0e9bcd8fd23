#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "weft/ops/appended_rows.hpp"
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

/// The shape of each carry in the body. Those that may vary are noted in `spec`.
inline Shapes carry_shapes(const Edges& initial, std::size_t count, const std::vector<Shape>& invariants,
                           LoopSpec& spec, Location where) {
  if (!invariants.empty() && invariants.size() != count)
    fail("there are ", invariants.size(), " shape_invariants for ", count, " loop variables (at ", where, ")");
  Shapes shapes = shapes_of(initial);
  for (std::size_t i = 0; i < invariants.size(); ++i) {
    if (initial[i]->dtype == DType::variant) continue;
    if (!invariants[i].is_compatible_with(shapes[i]))
      fail("loop variable ", i, " starts with shape ", shapes[i], ", but its invariant is ", invariants[i], " (at ",
           where, ")");
    refine_shape(initial[i], invariants[i], where);
    shapes[i] = invariants[i];
    if (!shapes[i].is_fully_defined()) spec.varying.push_back(i);
  }
  return shapes;
}

WEFT_INLINE Edges add_while(const EdgeFunction& condition, const EdgeFunction& body, Edges initial, std::size_t count,
                            const WhileOptions& options, Name name) {
  LoopSpec spec{.body = {}, .carries = initial.size(), .differentiable = options.back_prop};
  const Shapes shapes = carry_shapes(initial, count, options.shape_invariants, spec, name.location());
  const auto build = [&](const EdgeFunction& function, Subgraph& subgraph) {
    BodyBuilder builder(graph_of(initial));
    for (std::size_t i = 0; i < initial.size(); ++i) builder.parameter(initial[i]->dtype, shapes[i]);
    subgraph = builder.finish(function(builder.parameters()));
    return builder.body();
  };
  Body* const condition_body = build(condition, spec.condition.emplace());
  Body* const step_body = build(body, spec.body);

  List<AppendedRows> appended;
  for (const std::size_t carry : spec.varying) {
    if (const auto rows = AppendedRows::find(spec, carry)) appended.push_back(*rows);
  }
  for (AppendedRows& rows : appended) rows.rewrite(spec, initial, condition_body, step_body);
  const Node& loop = add_loop(std::move(spec), std::move(initial), name);
  Edges last = outputs_from(loop, 0);
  for (const AppendedRows& rows : appended) last[rows.carry()] = rows.last_value(loop, options.back_prop);
  return last;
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
