#pragma once

#include <array>
#include <cstdint>
#include <optional>
#include <string_view>

#include "weft/graph/builder.hpp"

namespace weft {

/// The seed of one random op. With neither this nor the graph's seed, each session draws other values.
using Seed = std::optional<std::int64_t>;

namespace detail {

struct GraphSeed {
  static constexpr std::string_view key = "seed";
  Seed seed;
  std::int64_t next_op_seed = 0;
};

/// The two numbers that key an op's generator, derived from the graph's seed and the op's as in TensorFlow.
using SeedPair = std::optional<std::array<std::uint64_t, 2>>;

SeedPair seeds_for(GraphStore& graph, Seed op_seed);

/// Ranks have other examples, so they need other noise. The chief keeps that of a single process.
SeedPair on_this_rank(SeedPair seeds);

/// The seeds of an op that draws noise. Only with a seed of its own does it draw the same on all ranks.
SeedPair noise_seeds_for(GraphStore& graph, Seed op_seed);

}  // namespace detail
}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/random_seed.ipp"
#endif
