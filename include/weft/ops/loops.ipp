#pragma once

#include <cstddef>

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

}  // namespace detail

}  // namespace weft
