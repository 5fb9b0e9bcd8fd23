#pragma once

#include <cstddef>
#include <vector>

#include "weft/train/optimizer.hpp"

namespace weft::detail {

WEFT_INLINE std::vector<AnyVariable> variables_to_train(const VariableSubset& var_list, Location where) {
  std::vector<AnyVariable> variables = var_list;
  if (var_list.is_all()) variables = trainable_variables();
  if (!variables.empty()) return variables;
  fail("there are no variables to train", var_list.is_all() ? "" : ", since var_list is empty", " (at ", where, ")");
}

template <class T>
train::GradientPairs<T> gradient_pairs(const Tensor<T>& loss, const train::ComputeGradientsOptions& options,
                                       Location where, const BackpropWatcher& watcher) {
  const auto in_its_graph = loss.graph().as_default();
  const std::vector<AnyVariable> candidates = variables_to_train(options.var_list, where);
  const Edges sources = edges_of(candidates, where);
  const Edges slopes = differentiate({edge_of(loss)}, sources, {}, where, watcher);
  train::GradientPairs<T> pairs;
  for (std::size_t i = 0; i < sources.size(); ++i) {
    if (sources[i]->dtype == dtype_of<T>) {
      pairs.emplace_back(as_gradient<Tensor<T>>(slopes[i], sources[i]), candidates[i].template as<T>());
    } else if (slopes[i] != nullptr) {
      fail("variable '", sources[i]->node->name, "' is ", to_string(sources[i]->dtype), " but the loss is ",
           to_string(dtype_of<T>), "; minimize a cast of the loss for each dtype, with a var_list (at ", where, ")");
    }
  }
  return pairs;
}

template <class Derived, class T>
Operation built_in_step(train::Optimizer<Derived>& optimizer, const train::GradientPairs<T>& pairs, const Edges& causes,
                        const train::ApplyGradientsOptions& options, Location where, bool (*is_remote)(Edge)) {
  return OptimizerAccess::build_step(optimizer, pairs, causes, options, where, is_remote);
}

}  // namespace weft::detail
