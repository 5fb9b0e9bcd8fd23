#pragma once

#include <algorithm>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <mutex>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "weft/backend/cpu/philox.hpp"
#include "weft/data/components.hpp"
#include "weft/data/interruptible.hpp"

namespace weft::detail {

/// The elements of a queue in one session, and the threads that wait for them or for room.
class QueueState {
 public:
  /// With `random` bits, any element may leave next, and `min_after_dequeue` of them stay until the queue closes.
  QueueState(std::string name, std::size_t capacity, std::size_t min_after_dequeue, std::optional<Philox> random)
      : name_(std::move(name)), capacity_(capacity), min_after_dequeue_(min_after_dequeue), random_(random) {}

  void enqueue(std::vector<Components> elements) {
    std::unique_lock lock(mutex_);
    if (closed_) fail<CancelledError>("queue '", name_, "' is closed");
    const Counted pending(*this, enqueuing_, 1);
    for (Components& element : elements) {
      Interruptible::wait(changed_, lock, [this] { return cancelled_ || has_room(); });
      if (cancelled_) fail<CancelledError>("queue '", name_, "' was closed, and its pending enqueues cancelled");
      elements_.push_back(std::move(element));
      changed_.notify_all();
    }
  }

  /// `count` elements, or from a closed queue at least `least`. `has_runner` says that only a runner will bring them.
  std::vector<Components> dequeue(std::size_t count, std::size_t least, bool has_runner) {
    std::unique_lock lock(mutex_);
    const Counted asked(*this, wanted_, count);
    const auto ready = [&] { return elements_.size() >= count + min_after_dequeue_ || (closed_ && enqueuing_ == 0); };
    // Another thread may be just about to start the runners.
    const auto deadline = std::chrono::steady_clock::now() + std::chrono::seconds(1);
    Interruptible::wait(changed_, lock, [&] {
      return ready() || (has_runner && runners_.empty() && std::chrono::steady_clock::now() > deadline);
    });
    if (!ready()) {
      fail<FailedPreconditionError>("queue '", name_, "' would wait for ever, since its runners were never started in ",
                                    "this session; call train::start_queue_runners(session, coordinator) first");
    }
    if (elements_.size() < least) {
      fail<OutOfRangeError>("queue '", name_, "' is closed and has ", elements_.size(), " of the ", count,
                            " elements asked for", cause_.empty() ? "" : ", because a thread failed: ", cause_);
    }
    std::vector<Components> taken;
    while (taken.size() < count && !elements_.empty()) {
      if (random_) std::swap(elements_.front(), elements_[random_->next_long() % elements_.size()]);
      taken.push_back(std::move(elements_.front()));
      elements_.pop_front();
    }
    return taken;
  }

  void close(bool cancel_pending_enqueues, const std::string& cause = {}) {
    const std::lock_guard lock(mutex_);
    if (!closed_) cause_ = cause;
    closed_ = true;
    cancelled_ = cancelled_ || cancel_pending_enqueues;
    changed_.notify_all();
  }

  std::size_t size() {
    const std::lock_guard lock(mutex_);
    return elements_.size();
  }

  bool is_closed() {
    const std::lock_guard lock(mutex_);
    return closed_;
  }

  /// Notes that a runner starts, and gives false if it has done so before.
  bool admit_runner(std::size_t id) {
    const std::lock_guard lock(mutex_);
    if (std::find(runners_.begin(), runners_.end(), id) != runners_.end()) return false;
    runners_.push_back(id);
    return true;
  }

 private:
  /// Adds to a count that waiting threads depend on, for as long as it lives inside the lock.
  class Counted {
   public:
    Counted(QueueState& queue, std::size_t& count, std::size_t amount) : queue_(queue), count_(count), amount_(amount) {
      count_ += amount_;
      queue_.changed_.notify_all();
    }
    ~Counted() {
      count_ -= amount_;
      queue_.changed_.notify_all();
    }
    Counted(const Counted&) = delete;
    Counted& operator=(const Counted&) = delete;

   private:
    QueueState& queue_;
    std::size_t& count_;
    std::size_t amount_;
  };

  // Elements stay in the queue until a whole batch can leave, so a waiting batch may stretch it.
  bool has_room() const { return elements_.size() < std::max(capacity_, wanted_ + min_after_dequeue_); }

  const std::string name_;
  const std::size_t capacity_, min_after_dequeue_;
  std::optional<Philox> random_;
  std::mutex mutex_;
  std::condition_variable changed_;
  std::deque<Components> elements_;
  std::size_t wanted_ = 0, enqueuing_ = 0;
  bool closed_ = false, cancelled_ = false;
  std::string cause_;
  std::vector<std::size_t> runners_;
};

}  // namespace weft::detail
