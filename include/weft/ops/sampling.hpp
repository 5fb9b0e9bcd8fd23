#pragma once

#include <cstdint>
#include <limits>
#include <string>

#include "weft/ops/operators.hpp"
#include "weft/ops/random.hpp"

// Random ops that take a tensor. Each value has bits of its own, so the threads change nothing.
namespace weft {

namespace detail {

/// If there is a second input, that has the shape.
struct RandomGamma {
  Shape shape;
  SeedPair seeds;
  WEFT_ATTRIBUTES(shape, seeds)
};

/// The number of samples is a `Length`.
struct Categorical {
  Dim samples;
  SeedPair seeds;
  WEFT_ATTRIBUTES(samples, seeds)
};

struct RandomShuffle {
  DType dtype;
  SeedPair seeds;
  WEFT_ATTRIBUTES(dtype, seeds)
};

}  // namespace detail

/// Draws `shape` values for each pair of a concentration `alpha` and a rate `beta`, whose axes come last.
template <detail::TensorOrValue A, detail::TensorOrValue B>
  requires Floating<detail::CommonElement<A, B>>
auto random_gamma(const detail::ShapeArgument& shape, const A& alpha, const B& beta,
                  const SamplingOptions& options = {}, Location where = {}) {
  using T = detail::CommonElement<A, B>;
  detail::GraphStore& graph = shape.has_tensors() ? shape.graph() : detail::graph_among(where, alpha, beta);
  const detail::OpScope scope(graph, Name(options.name, where).value_or("random_gamma"));
  const Tensor<T> rate = detail::to_tensor<T>(graph, beta, "beta");
  const Tensor<T> zero = detail::Handles::wrap<Tensor<T>>(detail::full_like(detail::edge_of(rate), 0));
  const Tensor<T> concentration = detail::to_tensor<T>(graph, alpha, "alpha") + zero;
  detail::Edges inputs{detail::edge_of(concentration)};
  if (shape.has_tensors()) inputs.push_back(shape.carrier());
  const auto drawn = detail::add_op<Tensor<T>>(
      detail::op_for<T>(detail::RandomGamma{shape.numbers(), detail::noise_seeds_for(graph, options.seed)}), inputs,
      {});
  // A small alpha underflows; this keeps the logarithm of a value finite.
  return Tensor<T>(maximum(drawn / rate, std::numeric_limits<T>::min(), scope.result()));
}

/// `random_gamma` with a rate of 1.
template <detail::TensorOrValue A>
  requires Floating<detail::ElementOf<A>>
auto random_gamma(const detail::ShapeArgument& shape, const A& alpha, const SamplingOptions& options = {},
                  Location where = {}) {
  return random_gamma(shape, alpha, 1, options, where);
}

namespace random {

/// Draws `num_samples` classes for each row of `[batch, classes]` unnormalized log probabilities.
template <Floating T, Dim... Dims, detail::IntegerOperand Count>
Tensor<std::int64_t> categorical(Tensor<T, Dims...> logits, const Count& num_samples,
                                 const SamplingOptions& options = {}, Location where = {}) {
  const detail::Edge input = detail::edge_of(logits, where);
  const detail::SeedPair seeds = detail::noise_seeds_for(*input->node->graph, options.seed);
  const detail::OpScope scope(input, Name(options.name, where).value_or("categorical"));
  const detail::Length count = detail::length_of(num_samples);
  return detail::add_op<Tensor<std::int64_t>>(detail::op_for<T>(detail::Categorical{count.number, seeds}),
                                              count.after({input}), scope.result());
}

}  // namespace random

/// The older name of `random::categorical`.
template <Floating T, Dim... Dims, detail::IntegerOperand Count>
Tensor<std::int64_t> multinomial(Tensor<T, Dims...> logits, const Count& num_samples,
                                 const SamplingOptions& options = {}, Location where = {}) {
  return random::categorical(logits, num_samples, {options.seed, options.name.empty() ? "multinomial" : options.name},
                             where);
}

/// The slices of `value` along its first axis, in a new order in each run.
template <Storable T, Dim... Dims>
Tensor<T, Dims...> random_shuffle(Tensor<T, Dims...> value, const SamplingOptions& options = {}, Location where = {}) {
  const detail::Edge input = detail::edge_of(value, where);
  const detail::SeedPair seeds = detail::seeds_for(*input->node->graph, options.seed);
  return detail::add_op<Tensor<T, Dims...>>(detail::op_for(detail::RandomShuffle{dtype_of<T>, seeds}), {input},
                                            {options.name, where});
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/sampling.ipp"
#endif
