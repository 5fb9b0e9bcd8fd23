#pragma once

#include <string>

#include "weft/graph/node.hpp"

namespace weft::detail {

WEFT_INLINE void Node::blame(Error& error) const {
  error.add_context(concat(op->type, " '", name, "': "), concat(" (built at ", location, ")"));
}

WEFT_INLINE std::string Output::name() const { return concat(node->name, ":", index); }

WEFT_INLINE Shapes shapes_of(const Edges& edges) {
  Shapes shapes;
  shapes.reserve(edges.size());
  for (const Edge edge : edges) shapes.push_back(edge->shape);
  return shapes;
}

WEFT_INLINE void refine_shape(Edge edge, const Shape& shape, Location where) {
  if (!edge->shape.is_compatible_with(shape)) {
    fail("tensor '", edge->name(), "' has shape ", edge->shape, ", not ", shape, " (at ", where, ")");
  }
  const Shape merged = edge->shape.merge_with(shape);
  if (merged != edge->shape) edge->shape = merged;
}

}  // namespace weft::detail
