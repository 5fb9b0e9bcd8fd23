#pragma once

#include <array>
#include <concepts>
#include <type_traits>
#include <utility>

#include "weft/graph/nest.hpp"
#include "weft/graph/subgraph.hpp"

namespace weft {
namespace detail {

/// What is known of a tensor that has one of two shapes.
inline Shape either_shape(const Shape& a, const Shape& b) {
  if (a.rank() != b.rank() || !a.has_rank()) return Shape::unknown();
  Shape shape;
  for (int axis = 0; axis < a.rank(); ++axis) shape.push_back(a[axis] == b[axis] ? a[axis] : None);
  return shape;
}

using Branches = std::array<Subgraph, 2>;

Edges add_cond(Edge predicate, Branches branches, Name name);

}  // namespace detail

/// What `if_true()` or `if_false()` gives, as `predicate` says: a tensor, a `TensorArray`, an operation, or tuples and
/// vectors of them. Only the ops built inside the chosen function run.
template <std::invocable IfTrue, std::invocable IfFalse>
auto cond(Scalar<bool> predicate, const IfTrue& if_true, const IfFalse& if_false, Name name = {}) {
  using A = std::invoke_result_t<IfTrue>;
  using B = std::invoke_result_t<IfFalse>;
  static_assert(std::same_as<detail::LooseNest<A>, detail::LooseNest<B>>,
                "weft: the branches of cond must give the same structure and dtypes");
  using Result = std::conditional_t<std::same_as<detail::PlainNest<A>, detail::PlainNest<B>>, detail::PlainNest<A>,
                                    detail::LooseNest<A>>;

  const detail::Edge condition = detail::edge_of(predicate);
  detail::GraphStore& graph = *condition->node->graph;
  const detail::Scoped<detail::NamePrefix> scope(&graph, detail::open_scope(graph, name.value_or("cond")));
  detail::Branches branches;
  const auto build = [&](const auto& function, detail::Subgraph& branch) {
    const detail::BodyBuilder builder(graph);
    auto results = function();
    branch = builder.finish(detail::flatten(results, graph, name.location()));
    return results;
  };
  const auto like = build(if_true, branches[0]);
  build(if_false, branches[1]);
  return detail::rebuild<Result>(
      like, detail::add_cond(condition, std::move(branches), {scope->text, name.location()}).data());
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/cond.ipp"
#endif
