#pragma once

#include <cmath>
#include <string>

#include "weft/ops/operators.hpp"
#include "weft/ops/random.hpp"

namespace weft {
namespace nn {

/// The keyword arguments of `dropout`.
struct DropoutOptions {
  /// The shape of the mask, which is broadcast to the input; `None` stands for the input's own size.
  Shape noise_shape = Shape::unknown();
  Seed seed{};
  std::string name{};
};

}  // namespace nn

namespace detail {

template <class T> void require_dropout_rate(T rate) {
  if (std::isnan(rate) || rate < 0 || rate >= 1) fail("the dropout rate must be in [0, 1), but is ", rate);
}

/// Passes on a rate that is known only in a run, after checking it.
template <class T> class DropoutRate final : public Op {
 public:
  DropoutRate() : Op("DropoutRate", {dtype_of<T>}, {.fallible = true}) {}

  Shapes infer(const Shapes& inputs) const override {
    if (!inputs[0].is_compatible_with({})) fail("the dropout rate must be a scalar, but has shape ", inputs[0]);
    return {Shape{}};
  }
  Kernel lower(const Binding& /*binding*/) const override {
    return Call{[](const Frame& frame) {
      require_dropout_rate(*frame.input<T>(0));
      *frame.output<T>() = *frame.input<T>(0);
    }};
  }
  void gradient(Backward& backward) const override { backward.give(0, backward.upstream_edge()); }
};

}  // namespace detail

namespace nn::inline WEFT_ISA {

/// Sets each element to zero with probability `rate`, a number or a scalar tensor, and scales the rest by
/// `1 / (1 - rate)`.
template <Floating T, Dim... Dims, class Rate>
  requires TensorLike<Rate> || detail::Number<Rate>
Tensor<T, Dims...> dropout(Tensor<T, Dims...> x, Rate rate, const DropoutOptions& options = {}, Location where = {}) {
  const detail::Edge input = detail::edge_of(x, where);
  detail::GraphStore& graph = *input->node->graph;
  const detail::OpScope scope(graph, Name(options.name, where).value_or("dropout"));
  Tensor<T> chance = detail::to_tensor<T>(graph, rate, {"rate", where});
  if constexpr (TensorLike<Rate>) {
    chance = detail::add_op<Tensor<T>>(detail::make_op<detail::DropoutRate<T>>(), {detail::edge_of(chance)}, {});
  } else {
    try {
      detail::require_dropout_rate(static_cast<T>(rate));
    } catch (Error& error) {
      error.add_context("", detail::concat(" (at ", where, ")"));
      throw;
    }
  }
  using Noise = detail::Random<T, detail::Uniform<T>>;
  const auto noise = detail::add_op<Tensor<T>>(
      detail::make_op<Noise>(options.noise_shape, detail::Uniform<T>{0, 1}, detail::seeds_for(graph, options.seed)),
      {input}, "random_uniform");
  const Tensor<T> scale = 1 / (1 - chance);
  return weft::where(noise >= chance, Tensor<T>(x) * scale, 0, scope.result());
}

}  // namespace nn::inline WEFT_ISA
}  // namespace weft
