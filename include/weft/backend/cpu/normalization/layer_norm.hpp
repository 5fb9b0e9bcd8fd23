#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>

#include "weft/backend/cpu/long_sum.hpp"
#include "weft/backend/cpu/scratch.hpp"
#include "weft/backend/cpu/thread_pool.hpp"
#include "weft/backend/cpu/whole_vectors.hpp"

namespace weft::detail::inline WEFT_ISA {

/// Layer normalization of the rows of a matrix that is not empty. Each row comes from memory once, forward or backward.
template <class T> class LayerNormKernel {
 public:
  LayerNormKernel(std::size_t rows, std::size_t columns, double epsilon, std::size_t threads)
      : rows_(rows),
        columns_(columns),
        padded_(round_up(columns, lanes<T>)),
        parts_(parts_for(static_cast<double>(rows * padded_) * 8 / lanes<T>, threads)),
        epsilon_(epsilon),
        each_(1 / static_cast<double>(columns)),
        totals_(own_.add<T>(2 * padded_)),
        long_sum_(own_.add<std::byte>(LongSum<T>::bytes_for(2 * padded_, ceil_div(rows, group_rows)))) {}

  /// Only the backward pass needs any.
  std::size_t scratch_bytes() const { return parts_ * own_.bytes(); }

  void forward(const T* x, const T* gamma, const T* beta, T* y, ThreadPool& pool) const {
    pool.run(parts_, [&](std::size_t part) {
      for_each_group(x, part, [&](Range rows, const Group& group) {
        for (std::size_t i = rows.begin; i < rows.end; ++i) {
          for_whole_vectors<T>(columns_, [=, row = group[i - rows.begin], out = y + i * columns_](auto some) {
            some.store(out, xsimd::fma(row.normalized(some), some.load(gamma), some.load(beta)));
          });
        }
      });
    });
  }

  void backward(const T* x, const T* gamma, const T* of_y, T* of_x, T* of_gamma, T* of_beta, std::byte* scratch,
                ThreadPool& pool) const {
    const auto totals_of = [&](std::size_t part) { return totals_.in(scratch + part * own_.bytes()); };
    pool.run(parts_, [&](std::size_t part) {
      std::fill_n(totals_of(part), 2 * padded_, T{0});
      LongSum<T> sum(totals_of(part), 2 * padded_, long_sum_.in(scratch + part * own_.bytes()));
      for_each_group(x, part, [&](Range rows, const Group& group) {
        sum.before_block();
        pass_back(group, rows.size(), gamma, of_y + rows.begin * columns_, of_x + rows.begin * columns_,
                  totals_of(part));
      });
      sum.finish();
    });
    T* const totals = totals_of(0);
    for (std::size_t part = 1; part < parts_; ++part)
      for_whole_vectors<T>(2 * padded_, [=, more = totals_of(part)](auto some) { some.add(totals, some.load(more)); });
    std::copy_n(totals, columns_, of_gamma);
    std::copy_n(totals + padded_, columns_, of_beta);
  }

 private:
  using V = Batch<T>;

  /// Each pass goes over several rows, whose sums across lanes then overlap.
  static constexpr std::size_t group_rows = 8;
  /// Sums stay in `T` for so many columns.
  static constexpr std::size_t block_columns = 64 * lanes<T>;

  /// The rounded mean of large, nearly equal values is as far off as they are apart, so `residual` has the rest.
  struct Row {
    template <class Some> V normalized(const Some& some) const { return (some.load(values) - mean - residual) * scale; }

    const T* values;
    T mean, residual, scale;
  };
  using Group = std::array<Row, group_rows>;

  /// The means over a row of two terms, which `terms(channels)` gives.
  template <class Terms> WEFT_ALWAYS_INLINE std::array<double, 2> means_of(const Terms& terms) const {
    std::array<double, 2> totals{};
    for (std::size_t first = 0; first < columns_; first += block_columns) {
      V one(T{0}), other(T{0});
      for_whole_vectors<T>(std::min(block_columns, columns_ - first), [&](auto some) {
        some.first += first;
        const std::array<V, 2> both = terms(some);
        one += without_spare_lanes(some, both[0]);
        other += without_spare_lanes(some, both[1]);
      });
      totals[0] += xsimd::reduce_add(one);
      totals[1] += xsimd::reduce_add(other);
    }
    return {totals[0] * each_, totals[1] * each_};
  }

  /// The mean square of a row's deviations, where their sum overflows in `T`.
  WEFT_COLD double wide_square(const Row& row) const {
    double square = 0;
    for (std::size_t c = 0; c < columns_; ++c) {
      const double distance = static_cast<double>(row.values[c]) - row.mean;
      square += distance * distance * each_;
    }
    return square;
  }

  void measure(const T* x, std::size_t count, Group& group) const {
    const auto moments_from = [this](const T* values, T origin) WEFT_ALWAYS_INLINE {
      return means_of([=](auto some) {
        const V distance = some.load(values) - origin;
        return std::array{distance, V(distance * distance)};
      });
    };
    for (std::size_t i = 0; i < count; ++i) {
      const T* const values = group[i].values = x + i * columns_;
      group[i].mean = static_cast<T>(values[0] + moments_from(values, values[0])[0]);
    }
    for (std::size_t i = 0; i < count; ++i) {
      auto [residual, square] = moments_from(group[i].values, group[i].mean);
      if (std::isinf(square)) square = wide_square(group[i]);
      group[i].residual = static_cast<T>(residual);
      group[i].scale = static_cast<T>(1 / std::sqrt(std::max(square - residual * residual, 0.0) + epsilon_));
    }
  }

  template <class Visit> void for_each_group(const T* x, std::size_t part, const Visit& visit) const {
    const Range mine = share_of(rows_, parts_, part, group_rows);
    Group group;
    for (std::size_t first = mine.begin; first < mine.end; first += group_rows) {
      const Range rows{first, std::min(first + group_rows, mine.end)};
      measure(x + first * columns_, rows.size(), group);
      visit(rows, group);
    }
  }

  /// `totals` has the gradient of gamma, and after it that of beta.
  void pass_back(const Group& group, std::size_t count, const T* gamma, const T* of_y, T* of_x, T* totals) const {
    std::array<std::array<double, 2>, group_rows> means;
    for (std::size_t i = 0; i < count; ++i) {
      means[i] = means_of([=, row = group[i], upstream = of_y + i * columns_, of_beta = totals + padded_](auto some) {
        const V slope = some.load(upstream), product = keep_zero(slope, slope * row.normalized(some));
        const Channels<V> whole{some.first};
        whole.add(totals, product);
        whole.add(of_beta, slope);
        return std::array{V(slope * some.load(gamma)), V(product * some.load(gamma))};
      });
    }
    for (std::size_t i = 0; i < count; ++i) {
      const V level(static_cast<T>(means[i][0])), tilt(static_cast<T>(means[i][1]));
      for_whole_vectors<T>(columns_, [=, row = group[i], at = i * columns_](auto some) {
        const V centred =
            some.load(of_y + at) * some.load(gamma) - level - keep_zero(tilt, tilt * row.normalized(some));
        some.store(of_x + at, keep_zero(centred, centred * row.scale));
      });
    }
  }

  std::size_t rows_, columns_, padded_, parts_;
  double epsilon_, each_;
  /// The memory of each thread.
  ScratchLayout own_;
  ScratchArray<T> totals_;
  ScratchArray<std::byte> long_sum_;
};

}  // namespace weft::detail::inline WEFT_ISA
