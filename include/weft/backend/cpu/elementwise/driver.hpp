#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <utility>

#include "weft/backend/cpu/elementwise/broadcast.hpp"
#include "weft/backend/cpu/reduction/reducer.hpp"
#include "weft/backend/cpu/thread_pool.hpp"
#include "weft/core/bytes.hpp"
#include "weft/core/shape_rules.hpp"
#include "weft/formula/loop.hpp"

namespace weft::detail {

/// Runs a chain of element-wise loops over one shape, a cache-sized block at a time. It owns what the loops leave
/// out: broadcasting, tails, trailing reductions and threads. A tensor's memory is named by its slot in the table
/// of addresses that `run` is given.
class Driver {
 public:
  /// In place of an operand: an input that no wanted output needs, or an output that nobody wants.
  static constexpr int unused = -1;

  explicit Driver(const Shape& shape) : shape_(shape), count_(count_of(shape)) {}

  /// An operand that is read from a tensor, whose shape must broadcast to the driver's.
  int read(int slot, std::size_t item_size, const Shape& shape) {
    const std::size_t count = count_of(shape);
    const Kind kind = count == count_ ? Kind::read : count == 1 ? Kind::pinned : Kind::expanded;
    return add({kind, slot, item_size, kind == Kind::expanded ? Broadcast(shape, shape_) : Broadcast()});
  }
  /// An operand that is written to a tensor.
  int write(int slot, std::size_t item_size) { return add({Kind::written, slot, item_size, {}}); }
  /// An operand that lives only in the cache, from one loop to another.
  int temporary(std::size_t item_size) { return add({Kind::temporary, unused, item_size, {}}); }

  void call(Loop loop, List<int> inputs, List<int> outputs) {
    granule_ = std::max(granule_, loop.lanes);
    calls_.push_back({loop, std::move(inputs), std::move(outputs), {}, 0, 0});
  }

  /// Reduces an operand to the tensor in `slot`, whose shape `kept` has 1 for each reduced axis.
  void fold(const Reducer& reducer, int operand, const Shape& kept, int slot) {
    calls_.push_back({{}, {operand}, {}, {&reducer, Broadcast(kept, shape_), slot}, count_of(kept), 0});
  }

  /// Fixes the block size and the split between threads, and returns the bytes of scratch that `run` needs.
  std::size_t prepare(std::size_t threads) {
    choose_block();
    part_bytes_ = round_up(operands_.size() * sizeof(LoopInput), alignment);
    const auto reserve = [this](std::size_t bytes) {
      return std::exchange(part_bytes_, part_bytes_ + round_up(bytes, alignment));
    };
    for (Operand& operand : operands_) {
      const bool whole_block = operand.kind == Kind::temporary || operand.kind == Kind::expanded;
      operand.offset = reserve(std::max(alignment, (whole_block ? block_ : granule_) * operand.item_size));
    }
    for (Call& call : calls_) {
      if (call.fold.reducer != nullptr) call.offset = reserve(call.totals * call.fold.reducer->total_size);
    }
    const double cycles_per_element = 0.2 * static_cast<double>(operands_.size() + calls_.size());
    parts_ = parts_for(static_cast<double>(count_) * cycles_per_element, threads);
    return parts_ * part_bytes_;
  }

  void run(void* const* addresses, std::byte* scratch, ThreadPool& pool) const {
    pool.run(parts_, [&](std::size_t part) {
      run_part(share_of(count_, parts_, part, block_), addresses, scratch + part * part_bytes_);
    });
    for (const Call& call : calls_) {
      const Reducer* reducer = call.fold.reducer;
      if (reducer == nullptr || call.totals == 0) continue;
      std::byte* totals = scratch + call.offset;
      for (std::size_t part = 1; part < parts_; ++part)
        reducer->merge(totals + part * part_bytes_, call.totals, totals);
      reducer->finish(totals, call.totals, count_ / call.totals, addresses[call.fold.slot]);
    }
  }

 private:
  enum class Kind : std::uint8_t { read, written, temporary, pinned, expanded };

  struct Operand {
    Kind kind;
    int slot;
    std::size_t item_size;
    Broadcast layout;
    bool same_in_every_block = false;
    std::size_t offset = 0;  // of its buffer in a part's scratch
  };

  struct Fold {
    const Reducer* reducer = nullptr;
    Broadcast layout;
    int slot = unused;
  };

  /// A loop, or else a fold.
  struct Call {
    Loop loop;
    List<int> inputs, outputs;
    Fold fold;
    std::size_t totals, offset;
  };

  int add(const Operand& operand) {
    operands_.push_back(operand);
    return static_cast<int>(operands_.size()) - 1;
  }

  void choose_block() {
    constexpr std::size_t cache_share = 24 * std::size_t{1024};
    std::size_t element_bytes = 1;
    for (const Operand& operand : operands_) element_bytes += operand.kind == Kind::pinned ? 0 : operand.item_size;
    const std::size_t most = std::clamp<std::size_t>(cache_share / element_bytes, 256, 2048);

    // If a block is a whole number of rows, a broadcast row is tiled once and serves every block.
    std::size_t step = granule_;
    for (const Operand& operand : operands_) {
      const std::size_t row = operand.layout.row_length();
      if (row != 0 && row <= most && std::lcm(step, row) <= most) step = std::lcm(step, row);
    }
    block_ = std::min(most / step * step, round_up(std::max<std::size_t>(count_, 1), step));
    for (Operand& operand : operands_) {
      const std::size_t row = operand.layout.row_length();
      operand.same_in_every_block = row != 0 && block_ % row == 0;
    }
  }

  void run_part(Range range, void* const* addresses, std::byte* scratch) const {
    for (const Call& call : calls_) {
      if (call.fold.reducer != nullptr) call.fold.reducer->start(scratch + call.offset, call.totals);
    }
    for (std::size_t begin = range.begin; begin < range.end;) {
      const std::size_t left = std::min(block_, range.end - begin);
      const std::size_t count = left < granule_ ? left : left & ~(granule_ - 1);
      run_block({begin, begin + count}, begin == range.begin, addresses, scratch);
      begin += count;
    }
  }

  void run_block(Range block, bool first, void* const* addresses, std::byte* scratch) const {
    // Less than a vector goes through buffers, since the memory after a user's array is not ours to touch.
    const bool tail = block.size() < granule_;
    auto* current = reinterpret_cast<LoopInput*>(scratch);
    for (std::size_t i = 0; i < operands_.size(); ++i) {
      current[i] = locate(operands_[i], block, first, tail, addresses, scratch);
    }
    for (const Call& call : calls_) {
      if (call.fold.reducer == nullptr) {
        run_loop(call, block.size(), current);
      } else {
        call.fold.reducer->fold(current[call.inputs[0]].data, call.fold.layout, block.begin, block.size(),
                                scratch + call.offset);
      }
    }
    if (!tail) return;
    for (const Operand& operand : operands_) {
      if (operand.kind != Kind::written) continue;
      std::memcpy(static_cast<std::byte*>(addresses[operand.slot]) + block.begin * operand.item_size,
                  scratch + operand.offset, block.size() * operand.item_size);
    }
  }

  /// Makes an operand ready for a block, and tells where it is.
  LoopInput locate(const Operand& operand, Range block, bool first, bool tail, void* const* addresses,
                   std::byte* scratch) const {
    constexpr std::size_t moving = ~std::size_t{0};
    std::byte* buffer = scratch + operand.offset;
    const std::size_t size = operand.item_size;
    // Spare lanes are zero, so that stale bytes never steer a branch or pass for a bool.
    if (tail && operand.kind != Kind::pinned) std::memset(buffer, 0, granule_ * size);
    if (operand.kind == Kind::temporary) return {buffer, moving};
    const auto* tensor = static_cast<const std::byte*>(addresses[operand.slot]);
    if (operand.kind == Kind::pinned) {
      if (first) Broadcast::repeat_item(tensor, size, alignment / size, buffer);
      return {buffer, 0};
    }
    if (operand.kind != Kind::expanded && !tail) return {tensor + block.begin * size, moving};
    if (operand.kind == Kind::read) {
      std::memcpy(buffer, tensor + block.begin * size, block.size() * size);
    } else if (operand.kind == Kind::expanded && (first || tail || !operand.same_in_every_block)) {
      operand.layout.expand(tensor, size, block.begin, block.size(), buffer);
    }
    return {buffer, moving};
  }

  static void run_loop(const Call& call, std::size_t count, const LoopInput* current) {
    alignas(alignment) static constexpr std::array<std::byte, alignment> zeros{};
    std::array<LoopInput, max_loop_operands> inputs;
    std::array<void*, max_loop_operands> outputs;
    for (std::size_t i = 0; i < call.inputs.size(); ++i) {
      inputs[i] = call.inputs[i] == unused ? LoopInput{zeros.data(), 0} : current[call.inputs[i]];
    }
    for (std::size_t i = 0; i < call.outputs.size(); ++i) {
      outputs[i] = call.outputs[i] == unused ? nullptr : const_cast<void*>(current[call.outputs[i]].data);
    }
    const std::size_t spare = call.loop.lanes - 1;
    call.loop.run((count + spare) & ~spare, inputs.data(), outputs.data());
  }

  Shape shape_;
  std::size_t count_;
  List<Operand> operands_;
  List<Call> calls_;
  std::size_t granule_ = 1;  // the widest loop's lanes, a power of two
  std::size_t block_ = 0, parts_ = 1, part_bytes_ = 0;
};

}  // namespace weft::detail
