#pragma once

#include <atomic>
#include <forward_list>
#include <mutex>

#include "weft/backend/arena.hpp"

namespace weft::detail {

/// A session's memory for runs: one arena for each run that is under way at once.
class ArenaPool {
 public:
  struct Entry {
    Arena arena;
    std::atomic<bool> is_lent{false};
  };

  /// An arena for as long as it lives.
  class Loan {
   public:
    /// Takes `preferred` if it is free, and else sets it to another. So threads that run at once settle on an arena
    /// each, which has grown to fit their runs, and take it without a lock.
    Loan(ArenaPool& pool, Entry*& preferred) {
      if (preferred == nullptr || !try_take(*preferred)) preferred = &pool.take_any();
      entry_ = preferred;
    }
    ~Loan() {
      entry_->arena.reset();
      entry_->is_lent.store(false, std::memory_order_release);
    }
    Loan(const Loan&) = delete;
    Loan& operator=(const Loan&) = delete;

    Arena& arena() const { return entry_->arena; }

   private:
    Entry* entry_;
  };

 private:
  static bool try_take(Entry& entry) { return !entry.is_lent.exchange(true, std::memory_order_acquire); }

  Entry& take_any() {
    const std::lock_guard lock(mutex_);
    auto last = entries_.before_begin();
    for (auto entry = entries_.begin(); entry != entries_.end(); last = entry++) {
      if (try_take(*entry)) return *entry;
    }
    Entry& added = *entries_.emplace_after(last);
    added.is_lent = true;
    return added;
  }

  std::mutex mutex_;
  /// The oldest comes first, so runs that do not overlap all use that one.
  std::forward_list<Entry> entries_;
};

}  // namespace weft::detail
