#pragma once

#include <cstdint>
#include <random>
#include <string>
#include <string_view>
#include <utility>

#include "weft/ops/random_op.hpp"
#include "weft/system/threads.hpp"

namespace weft::detail {

WEFT_INLINE RandomStream::RandomStream(const SeedPair& seeds)
    : key(seeds ? (*seeds)[0] : unseeded()), stream(seeds ? (*seeds)[1] : unseeded()) {}

WEFT_INLINE std::uint64_t RandomStream::unseeded() {
  auto& device = of_this_thread<std::random_device>();  // slow to open
  return std::uint64_t{device()} << 32U | device();
}

WEFT_INLINE RandomOp::RandomOp(std::string_view op_type, List<DType> output_dtypes, OpTraits op_traits, SeedPair seeds)
    : Op(op_type, std::move(output_dtypes), std::move(op_traits)), seeds_(seeds) {}

WEFT_INLINE std::string RandomOp::save(const Node& node, Resources& resources) const {
  const RandomStream& bits = resources.state<RandomStream>(node, seeds_);
  const Saved saved{.key = bits.key, .stream = bits.stream, .used = bits.used};
  return {reinterpret_cast<const char*>(&saved), sizeof saved};
}

WEFT_INLINE Closure<void()> RandomOp::prepare_restore(const Node& node, Resources& resources,
                                                      std::string_view bytes) const {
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

WEFT_INLINE RandomStream* RandomOp::stream_of(const Node& node, Resources& resources) const {
  return &resources.state<RandomStream>(node, seeds_);
}

}  // namespace weft::detail
