#pragma once

#include <cstddef>
#include <memory>

#include "weft/core/bytes.hpp"

namespace weft::detail {

/// The memory of one run at a time: its programs' slots, the values that pass between stages, branches and loops, and
/// its undo log. What does not fit comes from the heap, and `reset` then grows the arena, so that the same run
/// allocates nothing the next time.
class Arena {
 public:
  /// A counted reference to some memory. It is plain data, because a run that throws leaves its blocks to `reset`.
  struct Block {
    std::byte* data = nullptr;
    std::size_t index = 0;
  };

  Arena();
  ~Arena();
  Arena(const Arena&) = delete;
  Arena& operator=(const Arena&) = delete;

  /// Aligned, uninitialized memory.
  Block allocate(std::size_t bytes);
  /// Another reference to a block, which may be empty.
  Block share(const Block& block);
  /// Drops a reference and empties it, unless it is empty already.
  void release(Block& block);

  /// Grows to at least `bytes` now, if no block is in use.
  void reserve(std::size_t bytes);
  /// Ends a run, and with it all blocks.
  void reset() noexcept;

 private:
  struct State;
  std::unique_ptr<State> state_;
};

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/backend/arena.ipp"
#endif
