#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <forward_list>
#include <mutex>
#include <shared_mutex>
#include <string>
#include <utility>

#include "weft/session/variable_lock.hpp"

namespace weft::detail {

class Observer;
class Rehearsal;

/// One run as a transaction on the variables. It takes its writes back unless it ends in `succeed`.
class Run {
  enum class Hold : std::uint8_t { nothing, reads, turn, writes };

 public:
  /// While it lives, the run waits for an iterator, and other runs may use the variables.
  class IteratorWait {
   public:
    explicit IteratorWait(Run& run) : run_(run), parked_{run.footprint_, run.undo_log} {
      run.undo_log.prepare_redo();
      if (run_.hold_ == Hold::reads) run_.lock_.unlock_shared();
      if (run_.hold_ >= Hold::turn) run_.lock_.park(parked_, run_.hold_ == Hold::writes);
    }
    ~IteratorWait() {
      if (run_.hold_ == Hold::reads) run_.lock_.lock_shared();
      if (run_.hold_ >= Hold::turn) run_.lock_.resume(parked_, run_.hold_ == Hold::writes);
    }
    IteratorWait(const IteratorWait&) = delete;
    IteratorWait& operator=(const IteratorWait&) = delete;

   private:
    Run& run_;
    VariableLock::Parked parked_;
    InsideDataset inside_;
  };

  /// A run that waits for a queue waits for another run, which must be free to do anything. If that one writes, it
  /// builds on this run's writes so far, which then cannot be taken back.
  class QueueWait {
   public:
    explicit QueueWait(Run& run) : run_(run), hold_(run.hold_), was_in_gate_(run.in_gate_) {}

    void begin() {
      if (run_.hold_ == Hold::writes) writers_ = run_.lock_.writers();
      run_.release();
      if (run_.in_gate_) run_.in_gate_.unlock();
    }

    void end() {
      if (was_in_gate_ && !run_.in_gate_) run_.in_gate_.lock();
      if (hold_ == run_.hold_) return;
      run_.begin_reading();
      if (hold_ != Hold::writes) return;
      run_.lock_.begin_writes();
      run_.hold_ = Hold::writes;
      if (run_.lock_.writers() != writers_ + 1) run_.undo_log.restart(run_.lock_.writers(), run_.arena);
    }

   private:
    Run& run_;
    Hold hold_;
    bool was_in_gate_;
    std::uint64_t writers_ = 0;
  };

  Run(VariableLock& lock, StepGate& gate, const Footprint& footprint, Arena& its_arena, UndoLog& log, Observer* watcher,
      const std::atomic<bool>& closed)
      : arena(its_arena),
        undo_log(log),
        observer(watcher),
        session_closed(closed),
        lock_(lock),
        in_gate_(gate, std::defer_lock),
        footprint_(footprint) {
    // A checkpoint that waits at the gate may be waiting for this dataset too.
    if (footprint.is_stateful && !footprint.written.empty() && !InsideDataset::now()) in_gate_.lock();
  }

  ~Run() {
    if (hold_ == Hold::writes) undo_log.undo();
    undo_log.clear();
    release();
  }

  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  void begin_reading() {
    if (hold_ != Hold::nothing || footprint_.used.empty()) return;
    footprint_.written.empty() ? lock_.lock_shared() : lock_.take_turn(&footprint_);
    hold_ = footprint_.written.empty() ? Hold::reads : Hold::turn;
  }

  void begin_writing() {
    if (hold_ == Hold::writes) return;
    lock_.begin_writes();
    hold_ = Hold::writes;
    undo_log.restart(lock_.writers(), arena);
  }

  void succeed() { undo_log.clear(); }

  /// An element for a string tensor, which lasts as long as this run.
  Text keep(std::string bytes) { return {&strings_.emplace_front(std::move(bytes))}; }

  Arena& arena;
  UndoLog& undo_log;
  Observer* const observer;
  /// Null in a real run.
  const Rehearsal* rehearsal = nullptr;
  /// A kernel that waits gives up when this is set.
  const std::atomic<bool>& session_closed;

 private:
  void release() {
    if (hold_ == Hold::reads) lock_.unlock_shared();
    if (hold_ == Hold::writes) lock_.end_writes();
    if (hold_ >= Hold::turn) lock_.end_turn();
    hold_ = Hold::nothing;
  }

  VariableLock& lock_;
  std::shared_lock<StepGate> in_gate_;
  const Footprint& footprint_;
  Hold hold_ = Hold::nothing;
  std::forward_list<std::string> strings_;
};

}  // namespace weft::detail
