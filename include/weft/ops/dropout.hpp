#pragma once

#include <optional>
#include <string>

#include "weft/ops/hyperparameter.hpp"
#include "weft/ops/operators.hpp"
#include "weft/ops/random.hpp"

namespace weft {
namespace nn {

/// The keyword arguments of `dropout`.
struct DropoutOptions {
  /// The probability of dropping an element, in place of `keep_prob`.
  std::optional<Hyperparameter> rate{};
  /// The shape of the mask, which is broadcast to the input; `None` stands for the input's own size.
  Shape noise_shape = Shape::unknown();
  Seed seed{};
  std::string name{};
};

}  // namespace nn

namespace detail {

template <class T, class... Context> void require_dropout_rate(T rate, const Context&... context) {
  if (!(rate >= 0 && rate < 1))
    fail("the dropout rate, or 1 - keep_prob, must be in [0, 1), but is ", rate, context...);
}

/// Uniform in [0, 1). Its name tells an exporter that.
template <class T> struct DropoutNoise : Uniform<T> {
  static constexpr auto name = "DropoutNoise";
};

/// Passes on a rate that is known only in a run, after checking it.
template <class T> class DropoutRate final : public Op {
 public:
  DropoutRate() : Op("DropoutRate", {dtype_of<T>}, {.fallible = true}) {}

  Shapes infer(const Shapes& inputs) const override { return inputs; }
  Kernel lower(const Binding& /*binding*/) const override {
    return Call{[](const Frame& frame) {
      require_dropout_rate(*frame.input<T>(0));
      *frame.output<T>() = *frame.input<T>(0);
    }};
  }
  void gradient(Backward& backward) const override { backward.give(0, backward.upstream_edge()); }
};

}  // namespace detail

namespace nn {

/// Sets each element to zero with probability `options.rate`, and scales the rest by `1 / (1 - rate)`.
template <Floating T, Dim... Dims>
Tensor<T, Dims...> dropout(Tensor<T, Dims...> x, const DropoutOptions& options, Location where = {}) {
  if (!options.rate) detail::fail("dropout needs keep_prob or a rate (at ", where, ")");
  const detail::Edge input = detail::edge_of(x, where);
  detail::GraphStore& graph = *input->node->graph;
  const auto in_its_graph = x.graph().as_default();
  const detail::OpScope scope(graph, Name(options.name, where).value_or("dropout"));
  Tensor<T> chance = options.rate->as<T>("rate");
  if (const std::optional<double> number = options.rate->number()) {
    detail::require_dropout_rate(static_cast<T>(*number), " (at ", where, ")");
  } else {
    chance = detail::add_op<Tensor<T>>(detail::make_op<detail::DropoutRate<T>>(), {detail::edge_of(chance)}, {});
  }
  using Noise = detail::Random<T, detail::DropoutNoise<T>>;
  const auto noise =
      detail::add_op<Tensor<T>>(detail::make_op<Noise>(options.noise_shape, detail::DropoutNoise<T>{{0, 1}},
                                                       detail::on_this_rank(detail::seeds_for(graph, options.seed))),
                                {input}, "random_uniform");
  const Tensor<T> scale =
      1 / (options.rate->number() ? Tensor<T>(options.rate->complement<T>()) : Tensor<T>(1 - chance));
  return weft::where(noise >= chance, Tensor<T>(x) * scale, 0, scope.result());
}

/// Keeps each element with probability `keep_prob`, a number or a scalar tensor, as in TensorFlow 1.
template <Floating T, Dim... Dims, std::convertible_to<Hyperparameter> KeepProb>
Tensor<T, Dims...> dropout(Tensor<T, Dims...> x, const KeepProb& keep_prob, DropoutOptions options = {},
                           Location where = {}) {
  if (options.rate) detail::fail("dropout takes keep_prob or a rate, not both (at ", where, ")");
  const detail::Scoped<detail::Site> site(detail::edge_of(x, where)->node->graph, {where});
  const Hyperparameter& keep = keep_prob;
  options.rate = keep.number() ? Hyperparameter(1 - *keep.number()) : Hyperparameter(1 - keep.as<T>(), where);
  return dropout(x, options, where);
}

}  // namespace nn
}  // namespace weft
