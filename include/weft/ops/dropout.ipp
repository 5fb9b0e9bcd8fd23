#pragma once

#include <optional>

#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/dropout.hpp"

namespace weft {

namespace detail {

template <class T> class OpFor<DropoutRate, T> final : public OpWith<DropoutRate> {
 public:
  explicit OpFor(const DropoutRate& given) : OpWith(given, "DropoutRate", {dtype_of<T>}, {.fallible = true}) {}

  Shapes infer(const Shapes& inputs) const override { return inputs; }
  Kernel lower(const Binding& /*binding*/) const override {
    return Call{[](const Frame& frame) {
      require_dropout_rate(*frame.input<T>(0));
      *frame.output<T>() = *frame.input<T>(0);
    }};
  }
  void gradient(Backward& backward) const override { backward.give(0, backward.upstream_edge()); }
};

template <class T> Tensor<T> add_dropout(const Tensor<T>& x, const nn::DropoutOptions& options, Location where) {
  if (!options.rate) fail("dropout needs keep_prob or a rate (at ", where, ")");
  const Edge input = edge_of(x, where);
  GraphStore& graph = *input->node->graph;
  const auto in_its_graph = x.graph().as_default();
  const OpScope scope(graph, Name(options.name, where).value_or("dropout"));
  Tensor<T> chance = options.rate->as<T>("rate");
  if (const std::optional<double> number = options.rate->number()) {
    require_dropout_rate(static_cast<T>(*number), " (at ", where, ")");
  } else {
    chance = add_op<Tensor<T>>(op_for<T>(DropoutRate{}), {edge_of(chance)}, {});
  }
  const Random<DropoutNoise<T>> draw{options.noise_shape, {{0, 1}}, on_this_rank(seeds_for(graph, options.seed))};
  const auto noise = add_op<Tensor<T>>(op_for<T>(draw), {input}, "random_uniform");
  const Tensor<T> scale =
      1 / (options.rate->number() ? Tensor<T>(options.rate->complement<T>()) : Tensor<T>(1 - chance));
  return weft::where(noise >= chance, x * scale, 0, scope.result());
}

}  // namespace detail

}  // namespace weft
