#pragma once

#include <cstddef>

#include "weft/graph/loop_spec.hpp"

namespace weft::detail {

WEFT_INLINE Edges LoopSpec::stacked() const {
  Edges edges(body.results.begin() + static_cast<std::ptrdiff_t>(carries), body.results.end());
  edges.insert(edges.end(), body.parameters.begin(), body.parameters.begin() + static_cast<std::ptrdiff_t>(carries));
  edges.insert(edges.end(), body.unrepeatable.begin(), body.unrepeatable.end());
  return edges;
}

WEFT_INLINE bool LoopSpec::is_boxed(std::size_t stack) const {
  const std::size_t output = carries + stack;
  if (output < body.results.size()) return false;
  if (stack < body.results.size()) return varies(output - body.results.size());
  const Edge saved = body.unrepeatable[stack - body.results.size()];
  const auto may_vary = [&](const Node* node) { return node->traits().dynamic && node->id <= saved->node->id; };
  return !saved->shape.is_fully_defined() && (!varying.empty() || body.nodes.any_of(may_vary));
}

WEFT_INLINE bool LoopSpec::varies(std::size_t carry) const { return varying.contains(carry); }

WEFT_INLINE bool LoopSpec::is_sum(std::size_t carry) const { return sums.contains(carry); }

WEFT_INLINE bool LoopSpec::is_joined(std::size_t result) const {
  return joined.any_of([result](const Joined& one) { return one.result == result; });
}

WEFT_INLINE Edge slice_parameter(BodyBuilder& builder, Edge sequence) {
  return builder.parameter(sequence->dtype,
                           sequence->shape.rank() > 0 ? without_axis(sequence->shape, 0) : Shape::unknown());
}

}  // namespace weft::detail
