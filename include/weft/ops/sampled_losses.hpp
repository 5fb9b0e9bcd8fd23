#pragma once

#include <cstdint>
#include <optional>
#include <string>

#include "weft/ops/candidate_sampler.hpp"
#include "weft/ops/cast.hpp"
#include "weft/ops/cross_entropy.hpp"
#include "weft/ops/reduce.hpp"

// Losses for so many classes that a step should touch only the true ones and a sample of the others.
namespace weft {
namespace nn {

/// The keyword arguments of `nce_loss` and `sampled_softmax_loss`.
struct SampledLossOptions {
  /// The number of true classes of each example.
  Dim num_true = 1;
  /// The classes to compare with. By default `log_uniform_candidate_sampler` draws different ones in each run, which
  /// suits classes that are sorted by falling frequency.
  SampledValues sampled_values{};
  /// Whether a sampled class is left out for the examples whose true class it is. By default only
  /// `sampled_softmax_loss` does that.
  std::optional<bool> remove_accidental_hits{};
  Seed seed{};
  std::string name{};
};

}  // namespace nn

namespace detail {

/// For each example, the columns of its true classes and then those of the sampled ones.
template <class T> struct SampledLogits {
  Tensor<T> labels, logits;
};

template <class T>
SampledLogits<T> sampled_logits(const Tensor<T>& weights, const Tensor<T>& biases, const Tensor<std::int64_t>& labels,
                                const Tensor<T>& inputs, Dim num_sampled, Dim num_classes, bool removes_hits,
                                const nn::SampledLossOptions& options);

}  // namespace detail

namespace nn {

/// For each row of `inputs`, the loss of noise-contrastive estimation with the logits `inputs · weightsᵀ + biases`.
/// `weights` is `[num_classes, depth]` and `labels` is `[batch, num_true]` or `[batch]`. Optimizers update only the
/// rows of the true and the sampled classes.
template <Floating T, Dim... W, Dim... B, Index Label, Dim... L, Dim... X>
Tensor<T, None> nce_loss(Tensor<T, W...> weights, Tensor<T, B...> biases, Tensor<Label, L...> labels,
                         Tensor<T, X...> inputs, Dim num_sampled, Dim num_classes,
                         const SampledLossOptions& options = {}, Location where = {}) {
  const detail::OpScope scope(detail::edge_of(inputs), Name(options.name, where).value_or("nce_loss"));
  const detail::SampledLogits<T> sampled = detail::built_in<&detail::sampled_logits<T>>(
      weights, biases, cast<std::int64_t>(labels), inputs, num_sampled, num_classes,
      options.remove_accidental_hits.value_or(false), options);
  return reduce_sum(sigmoid_cross_entropy_with_logits(sampled.labels, sampled.logits), 1,
                    {.name = std::string(scope.result().text())});
}

/// For each row of `inputs`, an estimate of the softmax cross entropy from a sample of the classes. It takes what
/// `nce_loss` takes. It is too low on average, so evaluate with the full softmax.
template <Floating T, Dim... W, Dim... B, Index Label, Dim... L, Dim... X>
Tensor<T, None> sampled_softmax_loss(Tensor<T, W...> weights, Tensor<T, B...> biases, Tensor<Label, L...> labels,
                                     Tensor<T, X...> inputs, Dim num_sampled, Dim num_classes,
                                     const SampledLossOptions& options = {}, Location where = {}) {
  const detail::OpScope scope(detail::edge_of(inputs), Name(options.name, where).value_or("sampled_softmax_loss"));
  const detail::SampledLogits<T> sampled =
      detail::built_in<&detail::sampled_logits<T>>(weights, biases, cast<std::int64_t>(labels), inputs, num_sampled,
                                                   num_classes, options.remove_accidental_hits.value_or(true), options);
  return detail::cross_entropy(sampled.labels, sampled.logits, scope.result());
}

}  // namespace nn
}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/sampled_losses.ipp"
#endif
