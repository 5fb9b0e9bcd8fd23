#pragma once

#include <concepts>

#include "weft/ops/loops.hpp"

namespace weft {
namespace detail {

Edges add_jvp(const Edges& targets, const Edges& sources, const Edges& tangents, Name name);

}  // namespace detail

/// How fast `y` changes when `x` moves in the direction `tangent`: the Jacobian times that vector. Each argument may be
/// a tensor, or tuples and vectors of tensors, and the result has the structure of `y`.
template <detail::Nested Y, detail::Nested X, detail::Nested Tangent>
detail::PlainNest<Y> jvp(const Y& y, const X& x, const Tangent& tangent, Name name = {}) {
  static_assert(std::same_as<detail::LooseNest<X>, detail::LooseNest<Tangent>>,
                "weft: jvp needs a tangent of the same dtype for each tensor of x");
  detail::GraphStore& graph = detail::graph_for(y, x);
  const auto edges = [&](const auto& structure) { return detail::flatten(structure, graph, name.location()); };
  const detail::Edges targets = edges(y), sources = edges(x);
  return detail::rebuild<detail::PlainNest<Y>>(y, detail::add_jvp(targets, sources, edges(tangent), name).data());
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/jvp.ipp"
#endif
