#pragma once

#include <algorithm>
#include <cstddef>

#include "weft/backend/cpu/gemm/gemm_tile.hpp"
#include "weft/backend/cpu/thread_pool.hpp"

// How a recurrent layer divides its work. Each thread takes a group of sequences through all their steps. Products that
// do not wait for the recurrence are made for a chunk of steps at once, whose operands never leave the cache.
namespace weft::detail::inline WEFT_ISA {

inline constexpr std::size_t most_group_rows = 12 * tile_rows, most_chunk_rows = 128;

/// Some steps of some sequences, whose rows are counted step by step.
struct Chunk {
  std::size_t rows() const { return steps.size() * sequences.size(); }
  /// Where a row lies in a `[time, batch]` tensor.
  std::size_t row(std::size_t i) const {
    return (steps.begin + i / sequences.size()) * batch + sequences.begin + i % sequences.size();
  }

  Range steps, sequences;
  std::size_t batch;
};

/// Calls `visit(chunk)` for all steps of one thread's sequences, a group after another.
template <class Visit>
void for_each_chunk(std::size_t steps, std::size_t batch, Range mine, bool backwards, const Visit& visit) {
  for (std::size_t i = mine.begin; i < mine.end && steps > 0; i += most_group_rows) {
    const Range group{i, std::min(i + most_group_rows, mine.end)};
    const std::size_t chunks = ceil_div(steps, most_chunk_rows / group.size());
    for (std::size_t k = 0; k < chunks; ++k)
      visit(Chunk{share_of(steps, chunks, backwards ? chunks - 1 - k : k), group, batch});
  }
}

}  // namespace weft::detail::inline WEFT_ISA
