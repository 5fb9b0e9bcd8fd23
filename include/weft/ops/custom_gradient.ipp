#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>

#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/graph/walk.hpp"
#include "weft/ops/custom_gradient.hpp"

namespace weft {

namespace detail {

template <> class OpFor<CustomGradient> final : public OpWith<CustomGradient> {
 public:
  explicit OpFor(const CustomGradient& given) : OpWith(given, "CustomGradient", {given.dtype}) {}
  Shapes infer(const Shapes& inputs) const override { return {inputs[0]}; }
  Kernel lower(const Binding& /*binding*/) const override { return Alias{}; }
};

WEFT_INLINE void refuse_hidden_variables(Edge result, const Edges& arguments, std::size_t first_id, Location where) {
  ancestors({result->node}, [&](const Node& node, Nodes& next) {
    const bool is_argument =
        std::any_of(arguments.begin(), arguments.end(), [&](Edge argument) { return argument->node == &node; });
    if (is_argument || node.op->type == "StopGradient") return;
    if (node.traits().is_variable && is_floating(node.output()->dtype)) {
      fail("a function with a custom gradient uses variable '", node.name,
           "'; pass it as an argument, or through stop_gradient (at ", where, ")");
    }
    for (std::size_t i = 0; node.id >= first_id && i < node.inputs.size(); ++i) {
      if (node.op->use(i) != Use::shape) next.push_back(node.inputs[i]->node);
    }
  });
}

WEFT_INLINE Edge add_custom_gradient(Edge result, Edges arguments, const GradientRules::Rule& rule, Location where) {
  GraphStore& graph = *result->node->graph;
  const std::string name = graph.unique_name("CustomGradientRule");
  GradientRules::add(graph, name, rule);
  const Scoped<GradientOverrides> by_rule(&graph, GradientOverrides::only("CustomGradient", name));
  arguments.insert(arguments.begin(), result);
  return add_node(op_for(CustomGradient{result->dtype}), std::move(arguments), where).output();
}

}  // namespace detail

}  // namespace weft
