#pragma once

#include <algorithm>
#include <atomic>
#include <condition_variable>
#include <cstddef>
#include <deque>
#include <memory>
#include <mutex>
#include <optional>
#include <thread>
#include <utility>
#include <vector>

#include "weft/data/simple_stages.hpp"
#include "weft/session/variable_lock.hpp"
#include "weft/system/threads.hpp"

namespace weft::detail {

/// Threads that work ahead of the reader: they take turns at the input, and transform their elements side by side.
/// Each has its place in line from the start, so elements and errors come out in the input's order.
class Prefetcher {
 public:
  Prefetcher(CursorPtr input, Structure structure, std::size_t threads, std::size_t capacity, Transform transform)
      : input_(std::move(input)),
        structure_(std::move(structure)),
        threads_(threads),
        capacity_(capacity),
        transform_(std::move(transform)) {}

  Prefetcher(const Prefetcher&) = delete;
  Prefetcher& operator=(const Prefetcher&) = delete;

  ~Prefetcher() {
    {
      const std::lock_guard lock(mutex_);
      stopping_ = true;
    }
    may_pull_.notify_all();
    for (std::thread& worker : workers_) worker.join();
  }

  Next next() {
    workers_.reserve(threads_);
    while (workers_.size() < threads_) workers_.push_back(start_thread([this] { work(); }));
    std::unique_lock lock(mutex_);
    Interruptible::wait(finished_, lock, [this] { return !line_.empty() && line_.front(); });
    Outcome outcome = std::move(*line_.front());
    line_.pop_front();
    lock.unlock();
    may_pull_.notify_one();
    return std::move(outcome).take();
  }

  void exchange(Archive& archive) {
    std::unique_lock lock(mutex_);
    paused_ = true;
    finished_.wait(lock, [this] { return std::find(line_.begin(), line_.end(), std::nullopt) == line_.end(); });
    paused_ = false;  // The lock holds the workers back from here on.
    may_pull_.notify_all();
    archive.exchange_list(line_, [&](Place& place) { archive.exchange(place ? *place : place.emplace(), structure_); });
    input_->exchange(archive);
  }

 private:
  /// Empty while a worker is on it.
  using Place = std::optional<Outcome>;

  void work() {
    const InsideDataset inside;
    const Interruptible until_stopped(stopping_, "the iterator is gone");
    try {
      while (true) fill_next_place();
    } catch (const Interrupted&) {
      return;
    }
  }

  void fill_next_place() {
    std::unique_lock lock(mutex_);
    may_pull_.wait(lock, [this] { return stopping_ || (!input_is_taken_ && !paused_ && line_.size() < capacity_); });
    Interruptible::check();
    input_is_taken_ = true;
    Place& place = line_.emplace_back();
    lock.unlock();
    Outcome outcome = Outcome::of([this] { return input_->next(); });

    lock.lock();
    input_is_taken_ = outcome.is_end();  // nobody needs it again
    if (transform_ && outcome.element) {
      lock.unlock();
      may_pull_.notify_one();
      outcome = Outcome::of([&] { return transform_(*outcome.element); });
      lock.lock();
    }
    place = std::move(outcome);
    finished_.notify_all();
  }

  const CursorPtr input_;
  const Structure structure_;
  const std::size_t threads_, capacity_;
  const Transform transform_;
  std::mutex mutex_;
  std::condition_variable may_pull_, finished_;
  std::deque<Place> line_;
  bool input_is_taken_ = false, paused_ = false;
  std::atomic<bool> stopping_{false};
  std::vector<std::thread> workers_;
};

class PrefetchCursor final : public Cursor {
 public:
  PrefetchCursor(const char* kind, ProcessOwned<Prefetcher> prefetcher)
      : Cursor(kind), prefetcher_(std::move(prefetcher)) {}

 private:
  Next advance() override { return own().next(); }
  void exchange_state(Archive& archive) override { own().exchange(archive); }

  Prefetcher& own() {
    if (prefetcher_.get_deleter().is_inherited()) {
      if (has_started_)
        fail<FailedPreconditionError>("the threads of this pass stayed in the parent process; start a new pass");
      prefetcher_ = ProcessOwned<Prefetcher>(prefetcher_.release());
    }
    has_started_ = true;
    return *prefetcher_;
  }

  ProcessOwned<Prefetcher> prefetcher_;
  bool has_started_ = false;
};

inline StagePtr prefetch_stage(const StagePtr& input, const Structure& structure, std::size_t threads,
                               std::size_t capacity, const Transform& transform = {}) {
  return make_stage(structure, {input}, {}, [=](const Pass& pass) -> CursorPtr {
    return std::make_unique<PrefetchCursor>(
        transform ? "parallel map" : "prefetch",
        ProcessOwned<Prefetcher>(new Prefetcher(input->open(pass), structure, threads, capacity, transform)));
  });
}

}  // namespace weft::detail
