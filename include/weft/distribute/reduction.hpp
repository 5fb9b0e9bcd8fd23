#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <optional>
#include <vector>

#include "weft/backend/cpu/denormals.hpp"
#include "weft/distribute/transfer.hpp"

namespace weft::detail {

inline constexpr int every_rank = -1;

template <class T> struct WeightedTerm {
  const T* values;
  double factor;
};

/// Writes a sum of whole cache lines, over one of its terms if need be. A factor of 0 masks values even if they are not
/// finite, as those of an empty batch may be.
template <class T> void weighted_sum(const std::vector<WeightedTerm<T>>& terms, std::size_t count, T* result) {
  constexpr std::size_t line = alignment / sizeof(T), block = 16 * line;
  for (std::size_t first = 0; first < count; first += block) {
    const std::size_t size = std::min(block, count - first);
    std::array<T, block> sums{};
    for (const WeightedTerm<T>& term : terms) {
      if (term.factor == 0) continue;
      const auto factor = static_cast<T>(term.factor);
      // Compilers vectorize a loop of fixed length.
      for (std::size_t i = 0; i < size; i += line) {
        for (std::size_t j = 0; j < line; ++j) sums[i + j] += factor * term.values[first + i + j];
      }
    }
    std::copy_n(sums.begin(), size, result + first);
  }
}

/// Sums or averages the ranks' memory of a transfer, in place.
template <class T> class RankReduction {
 public:
  RankReduction(Transfer& transfer, MPI_Comm ranks) : transfer_(transfer), ranks_(ranks) {
    MPI_Comm_rank(ranks, &rank_);
    MPI_Comm_size(ranks, &size_);
  }

  /// Each rank sums one slice, and then sends that to the others. Open MPI's own in-place MPI_Iallreduce goes through a
  /// tree, whose root receives and adds whole buffers while the others wait.
  void start_sum() const {
    const Range mine = slice(rank_);
    transfer_.inbox.reserve(static_cast<std::size_t>(size_ - 1) * mine.size() * sizeof(T));
    for (int distance = 1; distance < size_; ++distance) {
      const int to = (rank_ + distance) % size_, from = (rank_ + size_ - distance) % size_;
      receive(term_from(from), {0, mine.size()}, from, terms_tag);
      send(slice(to), to, terms_tag);
    }
    transfer_.second_half = [*this] { share_sum(); };
  }

  /// The mean is 0 if no rank has weight. Ranks that do not receive it are left with anything.
  void start_mean(double weight, int receiver) const {
    transfer_.weights.assign(static_cast<std::size_t>(size_), weight);
    MPI_Iallgather(MPI_IN_PLACE, 1, MPI_DOUBLE, transfer_.weights.data(), 1, MPI_DOUBLE, ranks_,
                   &transfer_.requests.emplace_back());
    receiver == every_rank ? start_sum() : start_mean_for(receiver, weight);
  }

 private:
  // Messages with one tag keep their order, so all ranks must start either half of their sums in the same order.
  static constexpr int terms_tag = 1, sums_tag = 2;

  /// Slices would have each rank send to all others once for each receiver, so this goes through MPI's tree.
  void start_mean_for(int receiver, double weight) const {
    scale(weight);
    const bool receives = receiver == rank_;
    transfer_.post_in_parts({0, count()}, [&](std::size_t first, int part, MPI_Request* request) {
      MPI_Ireduce(receives ? MPI_IN_PLACE : data() + first, receives ? data() + first : nullptr, part, type(), MPI_SUM,
                  receiver, ranks_, request);
    });
    if (receives) transfer_.second_half = [*this] { scale(fraction(1, transfer_.total_weight())); };
  }

  void share_sum() const {
    const double total = transfer_.total_weight();
    std::vector<WeightedTerm<T>> terms;
    for (int from = 0; from < size_; ++from) {
      const double factor = is_mean() ? fraction(transfer_.weights[static_cast<std::size_t>(from)], total) : 1;
      terms.push_back({term_from(from), factor});
    }
    combine(terms, slice(rank_));
    for (int distance = 1; distance < size_; ++distance) {
      const int from = (rank_ + size_ - distance) % size_;
      receive(data(), slice(from), from, sums_tag);
      send(slice(rank_), (rank_ + distance) % size_, sums_tag);
    }
  }

  void scale(double factor) const { combine({{data(), factor}}, {0, count()}); }

  void combine(const std::vector<WeightedTerm<T>>& terms, Range range) const {
    std::optional<FlushDenormals> as_in_a_run;  // so that the thread which gets here first does not change the bits
    if (is_mean()) as_in_a_run.emplace();
    weighted_sum(terms, range.size(), data() + range.begin);
  }

  static double fraction(double weight, double total) { return total == 0 ? 0 : weight / total; }

  bool is_mean() const { return !transfer_.weights.empty(); }
  T* data() const { return transfer_.memory.as<T>(); }
  std::size_t count() const { return transfer_.bytes / sizeof(T); }
  static MPI_Datatype type() { return sizeof(T) == sizeof(float) ? MPI_FLOAT : MPI_DOUBLE; }

  /// No slice is so short that its messages would cost more than its sum, so a few numbers all go to one rank.
  Range slice(int rank) const {
    return share_of(count(), static_cast<std::size_t>(size_), static_cast<std::size_t>(rank), 256);
  }

  /// A rank's values for this rank's slice.
  T* term_from(int rank) const {
    const Range mine = slice(rank_);
    if (rank == rank_) return data() + mine.begin;
    return transfer_.inbox.as<T>() + static_cast<std::size_t>(rank < rank_ ? rank : rank - 1) * mine.size();
  }

  void send(Range range, int to, int tag) const {
    transfer_.post_in_parts(range, [&](std::size_t first, int part, MPI_Request* request) {
      MPI_Isend(data() + first, part, type(), to, tag, ranks_, request);
    });
  }
  void receive(T* into, Range range, int from, int tag) const {
    transfer_.post_in_parts(range, [&](std::size_t first, int part, MPI_Request* request) {
      MPI_Irecv(into + first, part, type(), from, tag, ranks_, request);
    });
  }

  Transfer& transfer_;
  MPI_Comm ranks_;
  int rank_ = 0, size_ = 1;
};

}  // namespace weft::detail
