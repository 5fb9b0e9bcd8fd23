#pragma once

#include <algorithm>
#include <cstddef>
#include <list>
#include <mutex>

#include "weft/gpu/queue.hpp"

namespace weft::detail::gpu {

/// A session's memory for runs on one device: a block for each program that is under way at once.
class BlockPool {
 public:
  struct Block {
    Queue::Memory memory, staging;
    std::size_t bytes = 0, staging_bytes = 0;
    bool is_lent = false;
  };

  /// The smallest idle block that is large enough, or else the largest, grown.
  Block& borrow(Queue& queue, std::size_t bytes, std::size_t staging_bytes) {
    const std::lock_guard lock(mutex_);
    Block* best = nullptr;
    for (Block& block : blocks_) {
      if (block.is_lent) continue;
      const bool is_better =
          best == nullptr ||
          (best->bytes < bytes ? block.bytes > best->bytes : block.bytes >= bytes && block.bytes < best->bytes);
      if (is_better) best = &block;
    }
    Block& block = best != nullptr ? *best : blocks_.emplace_back();
    grow(block.memory, block.bytes, bytes, [&] { return queue.allocate(bytes); });
    grow(block.staging, block.staging_bytes, staging_bytes, [&] { return queue.allocate_staging(staging_bytes); });
    block.is_lent = true;
    return block;
  }

  void give_back(Block& block) {
    const std::lock_guard lock(mutex_);
    block.is_lent = false;
  }

 private:
  template <class Allocate>
  static void grow(Queue::Memory& memory, std::size_t& capacity, std::size_t bytes, const Allocate& allocate) {
    if (memory && capacity >= bytes) return;
    memory.reset();
    capacity = 0;
    memory = allocate();
    capacity = bytes;
  }

  std::mutex mutex_;
  std::list<Block> blocks_;
};

}  // namespace weft::detail::gpu
