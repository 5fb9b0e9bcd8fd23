#pragma once

#include <atomic>
#include <cstdint>
#include <string>
#include <string_view>

#include "weft/backend/cpu/philox.hpp"
#include "weft/backend/kernel.hpp"
#include "weft/ops/random_seed.hpp"

namespace weft::detail {

/// An op's place in its stream of random bits, in one session.
struct RandomStream {
  explicit RandomStream(const SeedPair& seeds);

  /// Sets some blocks aside for one run.
  Philox reserve(std::uint64_t blocks) { return {key, stream, used.fetch_add(blocks)}; }

  static std::uint64_t unseeded();

  std::atomic<std::uint64_t> key, stream, used{0};
};

/// An op that draws from a stream of its own, whose place a checkpoint holds.
class RandomOp : public Op, public Resumable {
 public:
  RandomOp(std::string_view op_type, List<DType> output_dtypes, OpTraits op_traits, SeedPair seeds);

  WEFT_INLINE std::string save(const Node& node, Resources& resources) const override;

  WEFT_INLINE Closure<void()> prepare_restore(const Node& node, Resources& resources,
                                              std::string_view bytes) const override;

  RandomStream* stream_of(const Node& node, Resources& resources) const;

 protected:
  RandomStream* stream_for(const Binding& binding) const { return stream_of(binding.node, binding.resources); }

 private:
  struct Saved {
    std::uint64_t version = 1, key = 0, stream = 0, used = 0;
  };

  SeedPair seeds_;
};

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/ops/random_op.ipp"
#endif
