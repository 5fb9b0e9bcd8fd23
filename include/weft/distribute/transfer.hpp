#pragma once

// Otherwise <mpi.h> brings the C++ bindings that MPI 3 removed, and needs their library.
#ifndef OMPI_SKIP_MPICXX
#define OMPI_SKIP_MPICXX 1
#endif
#ifndef MPICH_SKIP_MPICXX
#define MPICH_SKIP_MPICXX 1
#endif
#include <mpi.h>

#include <algorithm>
#include <array>
#include <cstddef>
#include <functional>
#include <memory>
#include <vector>

#include "weft/core/buffer.hpp"
#include "weft/kernel/thread_pool.hpp"

namespace weft::detail {

/// Messages that are under way, and memory for them.
struct Transfer {
  /// Calls `post(first, count, request)` for parts of a range, since MPI counts with an `int`.
  template <class Post> void post_in_parts(Range range, const Post& post) {
    constexpr std::size_t most = std::size_t{1} << 27U;
    for (std::size_t first = range.begin; first < range.end; first += most)
      post(first, static_cast<int>(std::min(most, range.end - first)), &requests.emplace_back());
  }

  /// Whether the messages posted so far have arrived. MPI moves them on only within such calls.
  bool has_arrived() {
    int all_done = 0;
    MPI_Testall(static_cast<int>(requests.size()), requests.data(), &all_done, MPI_STATUSES_IGNORE);
    if (all_done != 0) requests.clear();
    return all_done != 0;
  }

  Buffer memory, inbox;
  std::vector<MPI_Request> requests;
  /// What follows once those have arrived, if anything.
  std::function<void()> second_half;
};
using TransferPtr = std::shared_ptr<Transfer>;

template <class T> MPI_Datatype mpi_type() { return sizeof(T) == sizeof(float) ? MPI_FLOAT : MPI_DOUBLE; }

/// An all-reduce of a transfer's memory: each rank sums one slice, and then sends that to the others. Open MPI's own
/// in-place MPI_Iallreduce goes through a tree, whose root receives and adds whole buffers while the others wait.
template <class T> class SlicedSum {
 public:
  SlicedSum(Transfer& transfer, std::size_t count, MPI_Comm ranks) : transfer_(transfer), count_(count), ranks_(ranks) {
    MPI_Comm_rank(ranks, &rank_);
    MPI_Comm_size(ranks, &size_);
  }

  void start() const {
    const Range mine = slice(rank_);
    transfer_.inbox.reserve(static_cast<std::size_t>(size_ - 1) * mine.size() * sizeof(T));
    for (int distance = 1; distance < size_; ++distance) {
      const int to = (rank_ + distance) % size_;
      receive(term(distance), {0, mine.size()}, (rank_ + size_ - distance) % size_, terms_tag);
      send(slice(to), to, terms_tag);
    }
    transfer_.second_half = [*this] { share_sum(); };
  }

 private:
  // Messages with one tag keep their order, so all ranks must start either half of their sums in the same order.
  static constexpr int terms_tag = 1, sums_tag = 2;

  void share_sum() const {
    const Range mine = slice(rank_);
    T* const data = transfer_.memory.as<T>();
    for (int distance = 1; distance < size_; ++distance) add(term(distance), mine.size(), data + mine.begin);
    for (int distance = 1; distance < size_; ++distance) {
      const int from = (rank_ + size_ - distance) % size_;
      receive(data, slice(from), from, sums_tag);
      send(mine, (rank_ + distance) % size_, sums_tag);
    }
  }

  static void add(const T* terms, std::size_t count, T* sums) {
    std::size_t i = 0;
    // Compilers vectorize fixed chunks that cannot overlap.
    for (std::array<T, 16> chunk; i + chunk.size() <= count; i += chunk.size()) {
      for (std::size_t j = 0; j < chunk.size(); ++j) chunk[j] = sums[i + j] + terms[i + j];
      std::copy(chunk.begin(), chunk.end(), sums + i);
    }
    for (; i < count; ++i) sums[i] += terms[i];
  }

  /// No slice is so short that its messages would cost more than its sum, so a few numbers all go to one rank.
  Range slice(int rank) const {
    return share_of(count_, static_cast<std::size_t>(size_), static_cast<std::size_t>(rank), 256);
  }
  T* term(int distance) const {
    return transfer_.inbox.as<T>() + static_cast<std::size_t>(distance - 1) * slice(rank_).size();
  }

  void send(Range range, int to, int tag) const {
    transfer_.post_in_parts(range, [&](std::size_t first, int count, MPI_Request* request) {
      MPI_Isend(transfer_.memory.as<T>() + first, count, mpi_type<T>(), to, tag, ranks_, request);
    });
  }
  void receive(T* data, Range range, int from, int tag) const {
    transfer_.post_in_parts(range, [&](std::size_t first, int count, MPI_Request* request) {
      MPI_Irecv(data + first, count, mpi_type<T>(), from, tag, ranks_, request);
    });
  }

  Transfer& transfer_;
  std::size_t count_;
  MPI_Comm ranks_;
  int rank_ = 0, size_ = 1;
};

}  // namespace weft::detail
