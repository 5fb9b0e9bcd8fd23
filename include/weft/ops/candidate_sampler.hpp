#pragma once

#include <cstdint>

#include "weft/ops/sampling.hpp"

// Drawing a few of many classes, for the losses that compare the true classes only with those.
namespace weft {
namespace nn {

/// What a candidate sampler gives.
struct SampledValues {
  /// The classes that were drawn, as a vector.
  Tensor<std::int64_t> sampled_candidates;
  /// For each true class, how often such a draw is expected to hold it.
  Tensor<float> true_expected_count;
  /// The same for each class that was drawn.
  Tensor<float> sampled_expected_count;
};

}  // namespace nn

namespace detail {

struct CandidateSampler {
  bool is_log_uniform;
  Dim num_true, num_sampled;
  bool unique;
  Dim range_max;
  SeedPair seeds{};
  WEFT_ATTRIBUTES(is_log_uniform, num_true, num_sampled, unique, range_max, seeds)
};

nn::SampledValues add_candidate_sampler(Edge true_classes, CandidateSampler sampler, Seed seed, Name name);

}  // namespace detail

namespace nn {

/// Draws `num_sampled` of the classes in `[0, range_max)` with equal chances, and if `unique` none twice.
/// `true_classes` is `[batch, num_true]`.
template <Index Label, Dim... Dims>
SampledValues uniform_candidate_sampler(Tensor<Label, Dims...> true_classes, Dim num_true, Dim num_sampled, bool unique,
                                        Dim range_max, const SamplingOptions& options = {}, Location where = {}) {
  return detail::add_candidate_sampler(detail::edge_of(true_classes, where),
                                       {false, num_true, num_sampled, unique, range_max}, options.seed,
                                       {options.name, where});
}

/// `uniform_candidate_sampler` with Zipf's law, for classes that are sorted by falling frequency. Class `c` has the
/// chance `log((c + 2) / (c + 1)) / log(range_max + 1)`.
template <Index Label, Dim... Dims>
SampledValues log_uniform_candidate_sampler(Tensor<Label, Dims...> true_classes, Dim num_true, Dim num_sampled,
                                            bool unique, Dim range_max, const SamplingOptions& options = {},
                                            Location where = {}) {
  return detail::add_candidate_sampler(detail::edge_of(true_classes, where),
                                       {true, num_true, num_sampled, unique, range_max}, options.seed,
                                       {options.name, where});
}

}  // namespace nn
}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/candidate_sampler.ipp"
#endif
