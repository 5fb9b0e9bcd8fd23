#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <limits>

#include "weft/backend/cpu/normalization/column_passes.hpp"

// Batch normalization of the columns of a matrix, in two passes forward and two backward.
namespace weft::detail::inline WEFT_ISA {

/// The statistics of the columns. The rounded mean of large, nearly equal values is as far off as they are apart, so
/// the `residual` has what rounding took from it.
template <class T> struct ColumnStatistics {
  T *mean, *variance, *residual;
};

template <class T> class BatchNormForward {
 public:
  BatchNormForward(std::size_t rows, std::size_t columns, double epsilon, std::size_t threads)
      : passes_(rows, columns, threads),
        epsilon_(epsilon),
        origins_(own_.add<T>(passes_.padded)),
        sums_(own_.add<T>(2 * passes_.padded)),
        moments_(own_.add<Moments>(columns)) {}

  std::size_t scratch_bytes() const { return passes_.parts * own_.bytes(); }

  void measure(const T* x, const ColumnStatistics<T>& out, std::byte* scratch, ThreadPool& pool) const {
    pool.run(passes_.parts, [&](std::size_t part) { measure_part(x, part, scratch + part * own_.bytes()); });
    const auto rows = static_cast<double>(passes_.rows);
    for (std::size_t c = 0; c < passes_.columns; ++c) {
      Moments all = moments_.in(scratch)[c];
      for (std::size_t part = 1; part < passes_.parts; ++part) {
        const Range its = share_of(passes_.rows, passes_.parts, part);
        if (its.size() != 0)
          all.merge(moments_.in(scratch + part * own_.bytes())[c], static_cast<double>(its.begin),
                    static_cast<double>(its.size()));
      }
      out.mean[c] = rows > 0 ? static_cast<T>(all.origin + all.offset) : std::numeric_limits<T>::quiet_NaN();
      out.residual[c] = static_cast<T>(all.origin - out.mean[c] + all.offset);
      out.variance[c] = static_cast<T>(all.squares / rows);
    }
  }

  void normalize(const T* x, const ColumnStatistics<T>& statistics, const T* gamma, const T* beta, T* y,
                 std::byte* scratch, ThreadPool& pool) const {
    T* const factors = sums_.in(scratch);
    T* const offsets = factors + passes_.padded;
    for_whole_vectors<T>(passes_.columns, [&](auto some) {
      const V spread = simd::sqrt(some.load(statistics.variance) + static_cast<T>(epsilon_));
      const V factor = simd::divide(some.load(gamma), spread), residual = some.load(statistics.residual);
      const Channels<V> whole{some.first};
      whole.store(factors, factor);
      whole.store(offsets, some.load(beta) - keep_zero(residual, residual * factor));
    });
    passes_.map(y, pool, [=, means = statistics.mean](auto some) {
      return [=, mean = some.load(means), factor = some.load(factors), offset = some.load(offsets)](std::size_t at) {
        return xsimd::fma(some.load(x + at) - mean, factor, offset);
      };
    });
  }

 private:
  using V = Batch<T>;

  /// The mean of some values as `origin + offset`, and the sum of their squared distances from it.
  struct Moments {
    /// Chan's formula, for `count` values and `more` others.
    void merge(const Moments& others, double count, double more) {
      if (count == 0) return void(*this = others);
      const double gap = (others.origin - origin) + (others.offset - offset), share = more / (count + more);
      offset += gap * share;
      squares += others.squares + gap * gap * count * share;
    }

    double origin = 0, offset = 0, squares = 0;
  };

  /// Each block is measured from the mean so far, from which it cannot be far without adding as much to the variance,
  /// so nothing cancels. The first has only a few rows, and is measured from the first of them.
  void measure_part(const T* x, std::size_t part, std::byte* mine) const {
    T* const origins = origins_.in(mine);
    T* const sums = sums_.in(mine);
    Moments* const moments = moments_.in(mine);
    const std::size_t columns = passes_.columns;
    std::fill_n(moments, columns, Moments{});
    double count = 0;
    const auto add = [&](Range block) {
      passes_.sum(block, sums, [=](auto some) {
        return [=, origin = some.load(origins)](std::size_t at) {
          const V distance = some.load(x + at) - origin;
          return std::array{distance, V(distance * distance)};
        };
      });
      const auto more = static_cast<double>(block.size());
      const double each = 1 / more;
      for (std::size_t c = 0; c < columns; ++c) {
        const double offset = sums[c] * each;
        double squares = sums[passes_.padded + c];
        if (std::isinf(squares)) squares = wide_squares(x + c, block, origins[c]);
        moments[c].merge({origins[c], offset, std::max(squares - sums[c] * offset, 0.0)}, count, more);
        origins[c] = static_cast<T>(moments[c].origin + moments[c].offset);
      }
      count += more;
    };
    passes_.for_each_block(part, [&](Range block) {
      if (count == 0) {
        std::copy_n(x + block.begin * columns, columns, origins);
        add({block.begin, std::min(block.begin + 16, block.end)});
        block.begin += static_cast<std::size_t>(count);
      }
      if (block.size() != 0) add(block);
    });
  }

  /// A column's squared distances from an origin, where their sum overflows in `T`.
  WEFT_COLD double wide_squares(const T* column, Range block, double origin) const {
    double squares = 0;
    for (std::size_t row = block.begin; row < block.end; ++row) {
      const double distance = column[row * passes_.columns] - origin;
      squares += distance * distance;
    }
    return squares;
  }

  ColumnPasses<T> passes_;
  double epsilon_;
  /// The memory of each thread.
  ScratchLayout own_;
  ScratchArray<T> origins_, sums_;
  ScratchArray<Moments> moments_;
};

template <class T> class BatchNormBackward {
 public:
  /// It takes the gradients of the result, the mean and the variance, and gives those of the inputs, of which `of_x`
  /// may be null. So may those of the given statistics, which are zero unless they were used.
  struct Gradients {
    const T *of_y, *of_mean, *of_variance;
    T *of_x, *of_gamma, *of_beta, *of_given_mean, *of_given_variance;
  };

  BatchNormBackward(std::size_t rows, std::size_t columns, double epsilon, std::size_t threads)
      : passes_(rows, columns, threads),
        epsilon_(epsilon),
        sums_(own_.add<T>(3 * passes_.padded)),
        totals_(own_.add<double>(2 * passes_.padded)) {}

  std::size_t scratch_bytes() const { return passes_.parts * own_.bytes(); }

  /// `is_measured` tells whether the statistics are those of `x`.
  void run(const T* x, const T* gamma, const ColumnStatistics<const T>& statistics, bool is_measured,
           const Gradients& data, std::byte* scratch, ThreadPool& pool) const {
    const std::size_t padded = passes_.padded;
    const double* const totals = sum_columns(x, statistics.mean, data.of_y, scratch, pool);
    // The gradient of `x` is `factor * of_y + slope * (x - mean) + level`.
    T* const factors = sums_.in(scratch);
    T *const slopes = factors + padded, *const levels = slopes + padded;
    const double each = 1 / static_cast<double>(std::max<std::size_t>(passes_.rows, 1));
    const auto times = [](double gradient, double partial) { return gradient == 0 ? 0 : gradient * partial; };
    for (std::size_t c = 0; c < passes_.columns; ++c) {
      const double residual = statistics.residual[c], scale = 1 / std::sqrt(statistics.variance[c] + epsilon_);
      const double factor = scale * gamma[c], of_factor = totals[padded + c] - times(totals[c], residual);
      const double of_mean = data.of_mean[c] - times(totals[c], factor);
      const double of_variance = data.of_variance[c] - times(of_factor, factor * scale * scale / 2);
      data.of_beta[c] = static_cast<T>(totals[c]);
      data.of_gamma[c] = static_cast<T>(times(of_factor, scale));
      factors[c] = static_cast<T>(factor);
      slopes[c] = static_cast<T>(is_measured ? 2 * of_variance * each : 0);
      levels[c] = static_cast<T>(is_measured ? of_mean * each - times(slopes[c], residual) : 0);
      if (data.of_given_mean == nullptr) continue;
      data.of_given_mean[c] = static_cast<T>(is_measured ? 0 : of_mean);
      data.of_given_variance[c] = static_cast<T>(is_measured ? 0 : of_variance);
    }
    if (data.of_x == nullptr) return;
    passes_.map(data.of_x, pool, [=, of_y = data.of_y, means = statistics.mean](auto some) {
      return [=, mean = some.load(means), factor = some.load(factors), slope = some.load(slopes),
              level = some.load(levels)](std::size_t at) {
        return times_gradient(some.load(of_y + at), factor) + (times_gradient(slope, some.load(x + at) - mean) + level);
      };
    });
  }

 private:
  using V = Batch<T>;

  static V times_gradient(const V& gradient, const V& factor) { return keep_zero(gradient, gradient * factor); }

  /// The sums of `of_y`, and after them those of `of_y * (x - mean)`.
  const double* sum_columns(const T* x, const T* means, const T* of_y, std::byte* scratch, ThreadPool& pool) const {
    const std::size_t size = 2 * passes_.padded;
    pool.run(passes_.parts, [&](std::size_t part) {
      T* const sums = sums_.in(scratch + part * own_.bytes());
      double* const totals = totals_.in(scratch + part * own_.bytes());
      std::fill_n(totals, size, 0.0);
      passes_.for_each_block(part, [&](Range block) {
        passes_.sum(block, sums, [=](auto some) {
          return [=, mean = some.load(means)](std::size_t at) {
            const V slope = some.load(of_y + at);
            return std::array{slope, times_gradient(slope, some.load(x + at) - mean)};
          };
        });
        for (std::size_t i = 0; i < size; ++i) totals[i] += sums[i];
      });
    });
    double* const totals = totals_.in(scratch);
    for (std::size_t part = 1; part < passes_.parts; ++part) {
      for (std::size_t i = 0; i < size; ++i) totals[i] += totals_.in(scratch + part * own_.bytes())[i];
    }
    return totals;
  }

  ColumnPasses<T> passes_;
  double epsilon_;
  /// The memory of each thread.
  ScratchLayout own_;
  ScratchArray<T> sums_;
  ScratchArray<double> totals_;
};

}  // namespace weft::detail::inline WEFT_ISA
