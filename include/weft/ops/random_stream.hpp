#pragma once

#include <array>
#include <atomic>
#include <cstdint>
#include <functional>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <utility>
#include "weft/graph/placer.hpp"

#include "weft/backend/cpu/philox.hpp"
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

inline SeedPair seeds_for(GraphStore& graph, Seed op_seed) {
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

/// Ranks have other examples, so they need other noise. The chief keeps that of a single process.
inline SeedPair on_this_rank(SeedPair seeds) {
  if (seeds) (*seeds)[1] += static_cast<std::uint64_t>(cluster_task) << 32U;
  return seeds;
}

/// The seeds of an op that draws noise. Only with a seed of its own does it draw the same on all ranks.
inline SeedPair noise_seeds_for(GraphStore& graph, Seed op_seed) {
  return op_seed ? seeds_for(graph, op_seed) : on_this_rank(seeds_for(graph, op_seed));
}

/// An op's place in its stream of random bits, in one session.
struct RandomStream {
  explicit RandomStream(const SeedPair& seeds)
      : key(seeds ? (*seeds)[0] : unseeded()), stream(seeds ? (*seeds)[1] : unseeded()) {}

  /// Sets some blocks aside for one run.
  Philox reserve(std::uint64_t blocks) { return {key, stream, used.fetch_add(blocks)}; }

  static std::uint64_t unseeded() {
    static thread_local std::random_device device;  // slow to open
    return std::uint64_t{device()} << 32U | device();
  }

  std::atomic<std::uint64_t> key, stream, used{0};
};

/// An op that draws from a stream of its own, whose place a checkpoint holds.
class RandomOp : public Op, public Resumable {
 public:
  RandomOp(const char* op_type, DType dtype, OpTraits op_traits, SeedPair seeds)
      : Op(op_type, {dtype}, std::move(op_traits)), seeds_(seeds) {}

  std::string save(const Node& node, Resources& resources) const override {
    const RandomStream& bits = resources.state<RandomStream>(node, seeds_);
    const Saved saved{.key = bits.key, .stream = bits.stream, .used = bits.used};
    return {reinterpret_cast<const char*>(&saved), sizeof saved};
  }

  std::function<void()> prepare_restore(const Node& node, Resources& resources, std::string_view bytes) const override {
    Saved saved{.version = 0};
    if (bytes.size() == sizeof saved) copy_bytes(&saved, bytes.data(), sizeof saved);
    if (saved.version != Saved{}.version) fail<DataLossError>("this is not the state of a random op");
    return [this, saved, &bits = resources.state<RandomStream>(node, seeds_)] {
      bits.used = saved.used;
      if (seeds_) return;  // A program that was given another seed uses that.
      bits.key = saved.key;
      bits.stream = saved.stream;
    };
  }

 protected:
  RandomStream* stream_for(const Binding& binding) const {
    return &binding.resources.state<RandomStream>(binding.node, seeds_);
  }

 private:
  struct Saved {
    std::uint64_t version = 1, key = 0, stream = 0, used = 0;
  };

  SeedPair seeds_;
};

}  // namespace detail
}  // namespace weft
