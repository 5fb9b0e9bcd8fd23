#pragma once

#include <cstddef>

#include "weft/graph/broadcasting.hpp"
#include "weft/graph/gradients.hpp"
#include "weft/ops/jvp.hpp"
#include "weft/ops/reshape.hpp"

namespace weft::detail {

// The gradient that an upstream gradient `u` causes is `u` times the Jacobian. That is linear in `u`, so its own
// gradient by `u` is the Jacobian times a vector, whatever `u` is. No op thus needs a rule for forward mode.
WEFT_INLINE Edges add_jvp(const Edges& targets, const Edges& sources, const Edges& tangents, Name name) {
  const Location where = name.location();
  if (tangents.size() != sources.size())
    fail("jvp got ", tangents.size(), " tangents for ", sources.size(), " tensors (at ", where, ")");
  for (const Edges* tensors : {&targets, &sources}) {
    for (const Edge tensor : *tensors) {
      if (!is_floating(tensor->dtype)) fail("jvp: '", tensor->name(), "' is not of a floating dtype (at ", where, ")");
    }
  }
  if (targets.empty()) return {};
  const OpScope scope(targets[0], name.value_or("jvp"));
  Edges upstream;
  for (const Edge target : targets)
    upstream.push_back(add_node(op_for(Identity{target->dtype}), {full_like(target, 1)}, "upstream").output());
  const Edges slopes = differentiate(
      targets, sources, {.grad_ys = wrap_all(upstream), .unconnected_gradients = UnconnectedGradients::zero}, where);
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (tangents[i]->shape.is_compatible_with(sources[i]->shape)) continue;
    fail("jvp: the tangent of '", sources[i]->name(), "' has shape ", tangents[i]->shape, ", not ", sources[i]->shape,
         " (at ", where, ")");
  }
  return differentiate(slopes, upstream,
                       {.grad_ys = wrap_all(tangents), .unconnected_gradients = UnconnectedGradients::zero}, where);
}

}  // namespace weft::detail
