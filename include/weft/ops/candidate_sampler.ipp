#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>

#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/candidate_sampler.hpp"
#include "weft/ops/index_input.hpp"
#include "weft/ops/random_op.hpp"

namespace weft::detail {

/// The true classes are a matrix with `num_true` columns, or a vector if that is 1.
inline void require_true_classes(const Shape& shape, Dim num_true) {
  if (num_true < 1) fail("num_true must be at least 1, not ", num_true);
  if (!shape.is_compatible_with({None, num_true}) && !(num_true == 1 && shape.rank() == 1))
    fail("the true classes have shape ", shape, ", but must be [batch, num_true] with a num_true of ", num_true);
}

/// It spends its random bits as TensorFlow does, so that a seed gives the same classes.
template <> class OpFor<CandidateSampler> final : public OpWith<CandidateSampler, RandomOp> {
 public:
  explicit OpFor(const CandidateSampler& given)
      : OpWith(given, given.is_log_uniform ? "LogUniformCandidateSampler" : "UniformCandidateSampler",
               {DType::int64, DType::float32, DType::float32}, {.fallible = true, .stateful = true}, given.seeds),
        log_range_(std::log1p(static_cast<double>(given.range_max))) {}

  Shapes infer(const Shapes& inputs) const override {
    require_true_classes(inputs[0], attrs.num_true);
    if (attrs.num_sampled < 1 || attrs.range_max < 1 || (attrs.unique && attrs.num_sampled > attrs.range_max))
      fail("cannot draw ", attrs.num_sampled, attrs.unique ? " different" : "", " classes of ", attrs.range_max);
    return {{attrs.num_sampled}, inputs[0], {attrs.num_sampled}};
  }

  Kernel lower(const Binding& binding) const override {
    constexpr std::size_t blocks_per_class = 512;
    const std::size_t count = count_of(binding.outputs[0]);
    const std::size_t slots = attrs.unique ? std::bit_ceil(2 * count) : 0;
    const auto run = [this, count, slots, stream = stream_for(binding), labels = IndexInput(binding, 0),
                      label_count = count_of(binding.inputs[0])](const Frame& frame) {
      Philox bits = stream->reserve(blocks_per_class * count);
      const std::span seen(reinterpret_cast<std::int64_t*>(frame.scratch), slots);
      std::fill(seen.begin(), seen.end(), no_class);
      auto* drawn = frame.output<std::int64_t>(0);
      Dim tries = 0;
      for (std::size_t i = 0; i < count; ++tries) {
        drawn[i] = attrs.is_log_uniform ? draw_log_uniform(bits) : draw_uniform(bits);
        if (!attrs.unique || insert(seen, drawn[i])) ++i;
      }
      for (std::size_t i = 0; i < label_count; ++i) {
        const std::int64_t label = labels.at(frame, i);
        if (label < 0 || label >= attrs.range_max) fail("true class ", label, " is not in [0, ", attrs.range_max, ")");
        frame.output<float>(1)[i] = expected_count(label, tries);
      }
      for (std::size_t i = 0; i < count; ++i) frame.output<float>(2)[i] = expected_count(drawn[i], tries);
    };
    return Call{run, slots * sizeof(std::int64_t)};
  }

 private:
  static constexpr std::int64_t no_class = -1;

  /// Adds a class to a hash set with linear probing, and tells whether it is new.
  static bool insert(std::span<std::int64_t> slots, std::int64_t drawn) {
    // Fibonacci hashing, since the small classes that are drawn most would form one long run.
    std::size_t slot = (static_cast<std::uint64_t>(drawn) * 0x9E3779B97F4A7C15U) >> 32U;
    for (;; ++slot) {
      std::int64_t& held = slots[slot & (slots.size() - 1)];
      if (held == drawn) return false;
      if (held != no_class) continue;
      held = drawn;
      return true;
    }
  }

  std::int64_t draw_uniform(Philox& bits) const {
    const auto range = static_cast<std::uint64_t>(attrs.range_max);
    // Without the lowest few values, the others are a whole multiple of the range.
    const std::uint64_t first_fair = (std::numeric_limits<std::uint64_t>::max() - range + 1) % range;
    std::uint64_t value = bits.next_long();
    while (value < first_fair) value = bits.next_long();
    return static_cast<std::int64_t>(value % range);
  }

  std::int64_t draw_log_uniform(Philox& bits) const {
    return (convert<std::int64_t>(std::exp(bits.uniform<double>() * log_range_)) - 1) % attrs.range_max;
  }

  /// If some draws were repeats and dropped, this is the chance that any of the `tries` gave the class.
  float expected_count(std::int64_t of, Dim tries) const {
    const double chance = attrs.is_log_uniform ? std::log1p(1 / (static_cast<double>(of) + 1)) / log_range_
                                               : 1 / static_cast<double>(attrs.range_max);
    const auto draws = static_cast<double>(tries);
    return static_cast<float>(tries == attrs.num_sampled ? draws * chance : -std::expm1(draws * std::log1p(-chance)));
  }

  double log_range_;
};

WEFT_INLINE nn::SampledValues add_candidate_sampler(Edge true_classes, CandidateSampler sampler, Seed seed, Name name) {
  sampler.seeds = noise_seeds_for(*true_classes->node->graph, seed);
  const Node& node = add_node(op_for(sampler), {true_classes}, name);
  return {Handles::wrap<Tensor<std::int64_t>>(node.output(0)), Handles::wrap<Tensor<float>>(node.output(1)),
          Handles::wrap<Tensor<float>>(node.output(2))};
}

}  // namespace weft::detail
