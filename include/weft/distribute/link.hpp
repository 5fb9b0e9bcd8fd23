#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <mutex>
#include <string>
#include <string_view>
#include <thread>
#include <utility>
#include <vector>

#include "weft/core/dtype.hpp"
#include "weft/distribute/reduction.hpp"
#include "weft/system/threads.hpp"

namespace weft::detail {

inline constexpr int chief = 0;

/// This process's connection to the other ranks. All must start the same collectives in the same order. One that
/// cannot complete leaves no state to go on from, so it ends the job rather than throwing.
class Link {
 public:
  /// MPI must be initialized.
  explicit Link(double timeout_secs) : timeout_(timeout_secs) {
    MPI_Comm_dup(MPI_COMM_WORLD, &ranks_);
    MPI_Comm_set_errhandler(ranks_, MPI_ERRORS_ARE_FATAL);
    MPI_Comm_rank(ranks_, &rank_);
    MPI_Comm_size(ranks_, &size_);
    MPI_Irecv(&started_by_previous_, 1, MPI_UINT64_T, previous(), 0, ranks_, &farewell_);
    int threading = MPI_THREAD_SINGLE;
    MPI_Query_thread(&threading);
    if (size_ > 1 && threading >= MPI_THREAD_SERIALIZED) mover_ = start_thread([this] { keep_moving(); });
    // If the program finalizes MPI itself, that first deletes this attribute.
    const auto on_finalize = [](MPI_Comm /*self*/, int /*key*/, void* /*value*/, void* /*extra*/) {
      if (exists()) get().leave();
      return int{MPI_SUCCESS};
    };
    int key = MPI_KEYVAL_INVALID;
    MPI_Comm_create_keyval(MPI_COMM_NULL_COPY_FN, on_finalize, &key, nullptr);
    MPI_Comm_set_attr(MPI_COMM_SELF, key, nullptr);
    MPI_Comm_free_keyval(&key);
    instance() = this;
  }
  ~Link() { stop_moving(), instance() = nullptr; }
  Link(const Link&) = delete;
  Link& operator=(const Link&) = delete;

  static Link& get() {
    if (instance() == nullptr) fail<FailedPreconditionError>("there is no distribute::World; make one first in main");
    return *instance();
  }
  static bool exists() { return instance() != nullptr; }

  int rank() const { return rank_; }
  int size() const { return size_; }
  bool has_left() const { return ranks_ == MPI_COMM_NULL; }

  /// Starts to sum the doubles in the transfer's memory, in place.
  void start_sum(const TransferPtr& transfer) {
    start(transfer, [&] { RankReduction<double>(*transfer, ranks_).start_sum(); });
  }

  /// Starts a weighted mean of the floats or doubles in the transfer's memory, in place, for one rank or `every_rank`.
  void start_mean(const TransferPtr& transfer, DType dtype, double weight, int receiver) {
    if (!(weight >= 0) || std::isinf(weight)) fail("a rank's weight must be finite and at least 0, not ", weight);
    start(transfer, [&] {
      visit_dtype(dtype, floating_dtypes,
                  [&]<class T>(T /*zero*/) { RankReduction<T>(*transfer, ranks_).start_mean(weight, receiver); });
    });
  }

  void start_broadcast(const TransferPtr& transfer, void* data, std::size_t bytes, int sender) {
    start(transfer, [&] {
      transfer->post_in_parts({0, bytes}, [&](std::size_t first, int part, MPI_Request* request) {
        MPI_Ibcast(static_cast<std::byte*>(data) + first, part, MPI_BYTE, sender, ranks_, request);
      });
    });
  }

  /// `what` is for the message with which the job ends if another rank has left or does not answer.
  void wait(const TransferPtr& transfer, std::string_view what) {
    poll(what, timeout_, [&] {
      move_on();
      if (!is_under_way(transfer)) return true;
      if (previous_has_left() && started_by_previous_ < started_)
        end_job(concat("rank ", previous(), " has finished, but this rank still waits for ", what));
      return false;
    });
  }

  /// Waits until all ranks have finished. Each tells the next, so that none waits for one that has left.
  void leave() {
    if (has_left()) return;
    stop_moving();
    MPI_Send(&started_, 1, MPI_UINT64_T, (rank_ + 1) % size_, 0, ranks_);
    poll("the end", 0, [this] {
      move_on();  // the others may still need the second half of a run that threw
      return previous_has_left();
    });
    if (started_by_previous_ != started_)
      end_job(concat("rank ", previous(), " took part in ", started_by_previous_, " exchanges, but this rank in ",
                     started_));
    while (!under_way_.empty()) wait(TransferPtr(under_way_.back()), "the rest of a run that threw");
    MPI_Comm_free(&ranks_);
  }

 private:
  static Link*& instance() {
    static Link* link = nullptr;
    return link;
  }

  int previous() const { return (rank_ + size_ - 1) % size_; }

  bool is_under_way(const TransferPtr& transfer) const {
    return std::find(under_way_.begin(), under_way_.end(), transfer) != under_way_.end();
  }

  bool previous_has_left() {
    int is_gone = 0;
    MPI_Test(&farewell_, &is_gone, MPI_STATUS_IGNORE);
    return is_gone != 0;
  }

  [[noreturn]] void end_job(const std::string& reason) const {
    std::fprintf(stderr, "weft: rank %d ends the job: %s\n", rank_, reason.c_str());
    MPI_Abort(MPI_COMM_WORLD, EXIT_FAILURE);
    std::abort();
  }

  template <class Post> void start(const TransferPtr& transfer, const Post& post) {
    const std::lock_guard lock(mutex_);
    if (has_left()) fail<FailedPreconditionError>("the ranks cannot exchange values after MPI_Finalize");
    post();
    ++started_;
    if (!is_under_way(transfer)) under_way_.push_back(transfer);
    wake_.notify_one();
  }

  /// Starts second halves, in the order of the first ones, and forgets the transfers that are done.
  void move_on() {
    bool is_in_turn = true;
    for (std::size_t i = 0; i < under_way_.size();) {
      Transfer& transfer = *under_way_[i];
      if (transfer.second_half && is_in_turn && transfer.has_arrived()) std::exchange(transfer.second_half, {})();
      is_in_turn = is_in_turn && !transfer.second_half;
      if (!transfer.second_half && transfer.has_arrived()) {
        under_way_.erase(under_way_.begin() + static_cast<std::ptrdiff_t>(i));
      } else {
        ++i;
      }
    }
  }

  /// A timeout of 0 is none. It never sleeps, since MPI moves a large message in small pieces, one for each call.
  template <class IsDone> void poll(std::string_view what, double timeout, const IsDone& is_done) {
    const auto begin = std::chrono::steady_clock::now();
    for (std::unique_lock lock(mutex_); !is_done();) {
      const std::chrono::duration<double> waited = std::chrono::steady_clock::now() - begin;
      if (timeout > 0 && waited.count() > timeout)
        end_job(concat("it has waited ", timeout, " s for ", what, "; another rank hangs, or runs other steps"));
      lock.unlock();
      std::this_thread::yield();
      lock.lock();
    }
  }

  /// Keeps the transfers going while the backward pass runs.
  void keep_moving() {
    using namespace std::chrono_literals;
    for (std::unique_lock lock(mutex_); !is_stopping_;) {
      if (under_way_.empty()) {
        wake_.wait(lock);
      } else if (wake_.wait_for(lock, 250us) == std::cv_status::timeout) {
        move_on();
      }
    }
  }

  void stop_moving() {
    if (!mover_.joinable()) return;
    std::unique_lock lock(mutex_);
    is_stopping_ = true;
    lock.unlock();
    wake_.notify_one();
    mover_.join();
  }

  double timeout_;
  MPI_Comm ranks_ = MPI_COMM_NULL;
  int rank_ = 0, size_ = 1;
  std::uint64_t started_ = 0, started_by_previous_ = 0;
  MPI_Request farewell_ = MPI_REQUEST_NULL;
  std::vector<TransferPtr> under_way_;  // MPI may write to them after their session has gone
  std::mutex mutex_;                    // for all calls of MPI
  std::condition_variable wake_;
  bool is_stopping_ = false;
  std::thread mover_;
};

}  // namespace weft::detail
