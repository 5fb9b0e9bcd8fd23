#pragma once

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
  }
  void unlock_shared() { mutex_.unlock_shared(); }
  void unlock() { mutex_.unlock(); }

 private:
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
  Run(VariableLock& lock, bool uses_variables, std::span<UndoCopy> undo, Observer* watcher)
      : observer(watcher), reading_(lock, std::defer_lock), writing_(lock, std::defer_lock), undo_(undo) {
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
    for (UndoCopy& copy : undo_) {
      copy.initialized = copy.cell->initialized;
      if (copy.initialized) copy_bytes(copy.memory.data(), copy.cell->memory.data(), copy.cell->bytes);
    }
  }

  void succeed() { undo_ = {}; }

  /// An element for a string tensor, which lasts as long as this run.
  Text keep(std::string bytes) { return {&strings_.emplace_front(std::move(bytes))}; }

  Observer* const observer;

 private:
  std::shared_lock<VariableLock> reading_;
  std::unique_lock<VariableLock> writing_;
  std::span<UndoCopy> undo_;
  std::forward_list<std::string> strings_;
};

}  // namespace weft::detail
