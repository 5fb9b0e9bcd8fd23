#pragma once

#include <array>
#include <cstdint>
#include <optional>

#include "weft/graph/placer.hpp"
#include "weft/ops/random_seed.hpp"

namespace weft {

namespace detail {

WEFT_INLINE SeedPair seeds_for(GraphStore& graph, Seed op_seed) {
  return graph.with<GraphSeed>([&](GraphSeed& state) -> SeedPair {
    if (!state.seed && !op_seed) return std::nullopt;
    constexpr std::int64_t modulus = 2147483647;
    const auto wrap = [](std::int64_t seed) {
      return static_cast<std::uint64_t>((seed % modulus + modulus) % modulus);
    };
    const std::uint64_t first = wrap(state.seed.value_or(87654321));
    const std::uint64_t second = wrap(op_seed ? *op_seed : state.next_op_seed++);
    return std::array{first, first == 0 && second == 0 ? std::uint64_t{modulus} : second};
  });
}

WEFT_INLINE SeedPair on_this_rank(SeedPair seeds) {
  if (seeds) (*seeds)[1] += static_cast<std::uint64_t>(cluster_task) << 32U;
  return seeds;
}

WEFT_INLINE SeedPair noise_seeds_for(GraphStore& graph, Seed op_seed) {
  return op_seed ? seeds_for(graph, op_seed) : on_this_rank(seeds_for(graph, op_seed));
}

}  // namespace detail

}  // namespace weft
