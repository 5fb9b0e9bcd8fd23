#pragma once

#include <atomic>
#include <cstddef>
#include <cstdint>
#include <forward_list>
#include <mutex>
#include <shared_mutex>
#include <span>
#include <string>
#include <utility>

#include "weft/session/program.hpp"

namespace weft::detail {

/// Guards a session's variables: any number of runs read them, and one at a time writes.
class VariableLock {
 public:
  void lock_shared() {
    const std::lock_guard queue(turnstile_);
    mutex_.lock_shared();
  }
  void lock() {
    const std::lock_guard queue(turnstile_);
    mutex_.lock();
    ++writers_;
  }
  void unlock_shared() { mutex_.unlock_shared(); }
  void unlock() { mutex_.unlock(); }

  /// How many times the lock was taken for writing. Only its holder may ask.
  std::uint64_t writers() const { return writers_; }

 private:
  std::uint64_t writers_ = 0;
  std::shared_mutex mutex_;
  std::mutex turnstile_;  // a waiting writer holds it, so that a stream of readers cannot starve training
};

/// A variable as it was before a run's writes.
struct UndoCopy {
  explicit UndoCopy(VariableCell& variable) : cell(&variable), memory(variable.bytes) {}

  VariableCell* cell;
  Buffer memory;
  bool initialized = false;
};

/// Sees each step of a run after it is done.
class Observer {
 public:
  Observer() = default;
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;
  virtual ~Observer() = default;

  virtual void before_steps() = 0;
  /// `ports` holds the outputs of a step whose shapes depend on data.
  virtual void after_step(const Program& program, const Step& step, const Port* ports) = 0;
};

/// One run as a transaction on the variables: it reads under a shared lock, writes under an exclusive one, and takes
/// its writes back unless it ends in `succeed`.
class Run {
 public:
  /// While it lives, other runs may use the variables: a kernel must not wait for another thread without one. If
  /// another run writes meanwhile, it builds on this run's writes so far, which then cannot be taken back.
  class Pause {
   public:
    explicit Pause(Run& run) : run_(run), was_reading_(run.reading_), was_writing_(run.writing_) {
      if (was_reading_) run_.reading_.unlock();
      if (!was_writing_) return;
      writers_ = run_.writing_.mutex()->writers();
      run_.writing_.unlock();
    }
    ~Pause() {
      if (was_reading_) run_.reading_.lock();
      if (!was_writing_) return;
      run_.writing_.lock();
      if (run_.writing_.mutex()->writers() != writers_ + 1) run_.make_undo_copies();
    }
    Pause(const Pause&) = delete;
    Pause& operator=(const Pause&) = delete;

   private:
    Run& run_;
    bool was_reading_, was_writing_;
    std::uint64_t writers_ = 0;
  };

  Run(VariableLock& lock, bool uses_variables, std::span<UndoCopy> undo, Observer* watcher,
      const std::atomic<bool>& closed)
      : observer(watcher),
        session_closed(closed),
        reading_(lock, std::defer_lock),
        writing_(lock, std::defer_lock),
        undo_(undo) {
    if (uses_variables) reading_.lock();
  }

  ~Run() {
    if (!writing_) return;
    for (UndoCopy& copy : undo_) {
      if (copy.initialized) copy_bytes(copy.cell->memory.data(), copy.memory.data(), copy.cell->bytes);
      copy.cell->initialized = copy.initialized;
    }
  }

  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  void begin_writing() {
    if (writing_) return;
    reading_.unlock();
    writing_.lock();
    make_undo_copies();
  }

  void succeed() { undo_ = {}; }

  /// An element for a string tensor, which lasts as long as this run.
  Text keep(std::string bytes) { return {&strings_.emplace_front(std::move(bytes))}; }

  Observer* const observer;
  /// A kernel that waits gives up when this is set.
  const std::atomic<bool>& session_closed;

 private:
  void make_undo_copies() {
    for (UndoCopy& copy : undo_) {
      copy.initialized = copy.cell->initialized;
      if (copy.initialized) copy_bytes(copy.memory.data(), copy.cell->memory.data(), copy.cell->bytes);
    }
  }

  std::shared_lock<VariableLock> reading_;
  std::unique_lock<VariableLock> writing_;
  std::span<UndoCopy> undo_;
  std::forward_list<std::string> strings_;
};

}  // namespace weft::detail
