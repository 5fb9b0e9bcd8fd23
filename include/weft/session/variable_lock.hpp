#pragma once

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <mutex>
#include <shared_mutex>
#include <utility>

#include "weft/compiler/footprint.hpp"
#include "weft/session/undo_log.hpp"

namespace weft::detail {

/// A mutex that a waiting thread gets next, so that a training loop cannot starve readers, nor readers the loop.
template <class Mutex> class Fair {
 public:
  void lock() {
    const std::lock_guard queue(turnstile_);
    mutex_.lock();
  }
  void lock_shared()
    requires requires(Mutex mutex) { mutex.lock_shared(); }
  {
    const std::lock_guard queue(turnstile_);
    mutex_.lock_shared();
  }
  void unlock() { mutex_.unlock(); }
  void unlock_shared()
    requires requires(Mutex mutex) { mutex.unlock_shared(); }
  {
    mutex_.unlock_shared();
  }

 private:
  Mutex mutex_;
  std::mutex turnstile_;
};

/// While it lives, this thread computes an element of a dataset, for which some run may be waiting.
class InsideDataset {
 public:
  InsideDataset() { ++depth(); }
  ~InsideDataset() { --depth(); }
  InsideDataset(const InsideDataset&) = delete;
  InsideDataset& operator=(const InsideDataset&) = delete;

  static bool now() { return depth() != 0; }

 private:
  static int& depth();
};

/// Guards a session's variables. Runs that write take turns, from their first read to their last write, so they are as
/// if one after another. Readers are shut out only during the writes.
///
/// A writer that waits for an iterator in the middle of its turn is parked. Others then see the variables without its
/// writes, and a writer that changes none of its variables may go first.
class VariableLock {
 public:
  struct Parked {
    const Footprint& footprint;
    UndoLog& log;
    bool is_hidden = false;
  };

  explicit VariableLock(VariableVersions& versions) : versions_(versions) {}

  void lock_shared() {
    values_.lock_shared();
    hide_parked_writes();
  }
  void unlock_shared() { values_.unlock_shared(); }

  /// For writing any variables from outside a run.
  void lock() {
    take_turn(nullptr);
    begin_writes();
    versions_.of_all = ++versions_.latest;
  }
  void unlock() {
    end_writes();
    end_turn();
  }

  /// A null `footprint` stands for all variables.
  void take_turn(const Footprint* footprint) {
    std::unique_lock turn(turn_);
    while (const Node* contested = contested_by(footprint)) {
      if (InsideDataset::now()) {
        fail<FailedPreconditionError>("a dataset's function cannot run this while a step waits for its element in the ",
                                      "middle of using variable '", contested->name, "', since one of them writes it");
      }
      resumed_.wait(turn);
    }
    hide_parked_writes();
    turn.release();
  }
  void end_turn() { turn_.unlock(); }

  /// Within a turn.
  void begin_writes() {
    values_.lock();
    ++writers_;
  }
  void end_writes() { values_.unlock(); }

  /// How many times writes have begun. Only the writer may ask.
  std::uint64_t writers() const { return writers_; }

  /// Ends a turn until `resume`. Hiding the writes is left to whoever comes meanwhile, since mostly nobody does.
  void park(Parked& run, bool is_writing) {
    {
      const std::lock_guard lock(parked_mutex_);
      parked_.push_back(&run);
      has_writes_to_hide_ = has_writes_to_hide_ || !run.log.empty();
    }
    if (is_writing) end_writes();
    end_turn();
  }

  void resume(Parked& run, bool is_writing) {
    turn_.lock();
    if (is_writing) begin_writes();
    {
      const std::lock_guard lock(parked_mutex_);
      parked_.remove(&run);
    }
    hide_parked_writes();
    if (run.is_hidden) run.log.redo();
    resumed_.notify_all();
  }

 private:
  const Node* contested_by(const Footprint* footprint) const {
    for (const Parked* other : parked_) {
      if (footprint == nullptr) return other->footprint.written[0];
      if (const Node* variable = footprint->written_among(other->footprint)) return variable;
      // This run may be parked too. The other could then finish first, and change what this one has read.
      if (const Node* variable = footprint->waits_midway ? other->footprint.written_among(*footprint) : nullptr)
        return variable;
    }
    return nullptr;
  }

  void hide_parked_writes() {
    if (!has_writes_to_hide_) return;
    const std::lock_guard lock(parked_mutex_);
    for (Parked* run : parked_) {
      if (!std::exchange(run->is_hidden, true)) run->log.undo();
    }
    has_writes_to_hide_ = false;
  }

  VariableVersions& versions_;
  Fair<std::mutex> turn_;
  Fair<std::shared_mutex> values_;
  std::uint64_t writers_ = 0;
  /// Changing it takes both the turn and its mutex.
  List<Parked*> parked_;
  std::mutex parked_mutex_;
  std::atomic<bool> has_writes_to_hide_{false};
  std::condition_variable_any resumed_;
};

/// Steps that move both variables and other state share it, and a checkpoint takes it to be between them.
using StepGate = Fair<std::shared_mutex>;

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/session/variable_lock.ipp"
#endif
