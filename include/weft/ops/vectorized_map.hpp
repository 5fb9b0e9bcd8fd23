#pragma once

#include <utility>

#include "weft/graph/subgraph.hpp"
#include "weft/ops/loops.hpp"

namespace weft {
namespace detail {

/// The results of `body` for each slice of the `batches`, stacked.
Edges vectorize(Subgraph body, const Edges& batches, Name name);

}  // namespace detail

/// Applies `function` to each slice of `elems` along the first axis and stacks the results, as `map_fn` does, but
/// with each op working on all slices at once. Argument and result may be tensors, or tuples and vectors of them.
template <class Function, detail::Nested Elements>
auto vectorized_map(const Function& function, const Elements& elems, Name name = {}) {
  detail::GraphStore& graph = detail::graph_for(elems);
  const detail::OpScope scope(graph, name.value_or("vectorized_map"));
  const detail::Edges batches = detail::flatten(elems, graph, name.location());
  detail::Subgraph body;
  const auto results = [&] {
    detail::BodyBuilder builder(graph);
    for (const detail::Edge batch : batches) detail::slice_parameter(builder, batch);
    auto given = function(detail::rebuild<detail::LooseNest<Elements>>(elems, builder.parameters().data()));
    body = builder.finish(detail::flatten(given, graph, name.location()));
    return given;
  }();
  return detail::rebuild<detail::LooseNest<decltype(results)>>(
      results, detail::vectorize(std::move(body), batches, name.location()).data());
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/vectorized_map.ipp"
#endif
