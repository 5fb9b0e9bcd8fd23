#pragma once

#include <cstddef>

#include "weft/graph/backprop.hpp"
#include "weft/graph/gradients.hpp"

namespace weft {

namespace detail {

inline Edge seed_for(Edge target, const AnyTensor& upstream, Location where) {
  if (!upstream) return full_like(target, 1);
  const Edge seed = edge_of(upstream);
  if (seed->dtype != target->dtype) {
    fail("the upstream gradient for '", target->name(), "' is ", to_string(seed->dtype), ", not ",
         to_string(target->dtype), " (at ", where, ")");
  }
  return broadcast_like(seed, target);
}

WEFT_INLINE Edges differentiate(const Edges& targets, const Edges& sources, const GradientOptions& options,
                                Location where, const BackpropWatcher& watcher) {
  if (targets.empty()) fail("gradients needs a tensor to differentiate (at ", where, ")");
  if (!options.grad_ys.empty() && options.grad_ys.size() != targets.size()) {
    fail("gradients got ", options.grad_ys.size(), " grad_ys for ", targets.size(), " targets (at ", where, ")");
  }
  for (const Edges* tensors : {&targets, &sources}) {
    for (const Edge tensor : *tensors) {
      if (tensor->node->graph == targets[0]->node->graph) continue;
      fail("gradients: '", tensor->name(), "' belongs to another graph (at ", where, ")");
    }
  }
  const OpScope scope(targets[0], {options.name, where});
  Backprop backprop(targets, sources, edges_of(options.stop_gradients, where));
  for (std::size_t i = 0; i < targets.size(); ++i) {
    backprop.accumulate(targets[i],
                        seed_for(targets[i], options.grad_ys.empty() ? AnyTensor() : options.grad_ys[i], where));
  }
  backprop.sweep(watcher);
  Edges results;
  for (const Edge source : sources) {
    Edge result = backprop.gradient(source);
    if (result == nullptr && options.unconnected_gradients == UnconnectedGradients::zero) result = full_like(source, 0);
    if (result != nullptr) refine_shape(result, source->shape, where);
    results.push_back(result);
  }
  return results;
}

}  // namespace detail

}  // namespace weft
