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
#include <cstddef>
#include <functional>
#include <memory>
#include <numeric>
#include <vector>

#include "weft/backend/cpu/thread_pool.hpp"
#include "weft/system/buffer.hpp"

namespace weft::detail {

/// Messages that are under way, and memory for them.
struct Transfer {
  /// The memory is whole cache lines, which start as zeros.
  explicit Transfer(std::size_t least_bytes = 0) : bytes(round_up(least_bytes, alignment)), memory(bytes) {
    std::fill_n(memory.data(), bytes, std::byte{});
  }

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

  double total_weight() const { return std::accumulate(weights.begin(), weights.end(), 0.0); }

  std::size_t bytes;
  Buffer memory, inbox;
  /// Of a mean, each rank's weight; a sum has none.
  std::vector<double> weights;
  std::vector<MPI_Request> requests;
  /// What follows once those have arrived, if anything.
  std::function<void()> second_half;
};
using TransferPtr = std::shared_ptr<Transfer>;

}  // namespace weft::detail
