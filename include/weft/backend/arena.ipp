#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <utility>

#include "weft/backend/arena.hpp"
#include "weft/backend/arena_layout.hpp"
#include "weft/core/config.hpp"
#include "weft/system/buffer.hpp"

namespace weft::detail {

struct Arena::State {
  /// Heap memory for a block that lies beyond the capacity.
  struct Overflow {
    Buffer memory;
    std::size_t bytes = 0;
  };

  struct Record {
    std::size_t offset = 0, bytes = 0, references = 0;
    Overflow overflow{};
    std::size_t next_unused = 0;
  };

  static constexpr std::size_t most_spares = 16;

  /// The extra quarter spares inputs of rising length most moves. Pages that no run touches take no memory.
  void grow(std::size_t bytes) {
    capacity = 0;
    spares.clear();
    try {
      memory.reserve(bytes + bytes / 4);
      capacity = bytes + bytes / 4;
    } catch (const ResourceExhaustedError&) {
      memory.reserve(bytes);
      capacity = bytes;
    }
  }

  /// Reuses a spare of about that size. Handing each back to the heap would let the small allocations of compiling
  /// split them, and a first run would then take new memory for each stage.
  Overflow take_overflow(std::size_t bytes) {
    const auto fits = [bytes](const Overflow& spare) { return spare.bytes >= bytes && spare.bytes / 2 <= bytes; };
    Overflow* const found = spares.begin() + spares.index_where(fits);
    if (found == spares.end()) {
      spares.remove_if([bytes](const Overflow& spare) { return spare.bytes < bytes && spare.bytes > bytes / 16; });
      return {Buffer(bytes), bytes};
    }
    Overflow taken = std::move(*found);
    spares.erase(found);
    return taken;
  }

  void keep_spare(Overflow overflow) {
    if (spares.size() == most_spares) spares.erase(spares.begin());
    spares.push_back(std::move(overflow));
  }

  List<Overflow> spares;
  Buffer memory;
  std::size_t capacity = 0;
  /// The end of the highest block of this run.
  std::size_t needed = 0;
  /// It places blocks as if the capacity had no limit, so a run's layout is the same before and after growing.
  ArenaLayout layout;
  List<Record> records;
  /// The head of the list of unused records, which ends at `records.size()`.
  std::size_t unused = 0;
};

WEFT_INLINE Arena::Arena() : state_(std::make_unique<State>()) {
  state_->spares.reserve(State::most_spares);  // so that `release` cannot throw
}

WEFT_INLINE Arena::~Arena() = default;

WEFT_INLINE Arena::Block Arena::allocate(std::size_t bytes) {
  State& state = *state_;
  bytes = std::max<std::size_t>(bytes, 1);
  reserve(bytes);
  if (state.unused == state.records.size()) state.records.push_back({.next_unused = state.unused + 1});
  State::Record& record = state.records[state.unused];
  record.offset = state.layout.allocate(bytes);
  record.bytes = bytes;
  record.references = 1;
  const std::size_t end = record.offset + bytes;
  if (end > state.capacity) record.overflow = state.take_overflow(bytes);
  std::byte* data = end > state.capacity ? record.overflow.memory.data() : state.memory.data() + record.offset;
  state.needed = std::max(state.needed, end);
  return {data, std::exchange(state.unused, record.next_unused)};
}

WEFT_INLINE Arena::Block Arena::share(const Block& block) {
  if (block.data != nullptr) ++state_->records[block.index].references;
  return block;
}

WEFT_INLINE void Arena::release(Block& block) {
  if (std::exchange(block.data, nullptr) == nullptr) return;
  State::Record& record = state_->records[block.index];
  if (--record.references != 0) return;
  state_->layout.release(record.offset, record.bytes);
  record.next_unused = std::exchange(state_->unused, block.index);
  if (record.overflow.bytes != 0) state_->keep_spare(std::exchange(record.overflow, {}));
}

WEFT_INLINE void Arena::reserve(std::size_t bytes) {
  if (bytes > state_->capacity && state_->layout.empty()) state_->grow(bytes);
}

WEFT_INLINE void Arena::reset() noexcept {
  if (state_->records.empty()) return;
  state_->records.clear();
  state_->spares.clear();
  state_->unused = 0;
  state_->layout.clear();
  try {
    reserve(std::exchange(state_->needed, 0));
  } catch (...) {  // NOLINT(bugprone-empty-catch): the next run takes its blocks from the heap, or reports the lack
  }
}

}  // namespace weft::detail
