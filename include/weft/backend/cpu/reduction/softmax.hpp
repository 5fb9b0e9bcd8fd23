#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <limits>

#include "weft/backend/cpu/reduction/reducer.hpp"
#include "weft/backend/cpu/thread_pool.hpp"
#include "weft/formula/vector_math.hpp"

namespace weft::detail::inline WEFT_ISA {

/// `out[i] = function(in[i])` for a function of vectors; `out` may be `in`.
template <class T, class Function> void transform(const T* in, std::size_t count, T* out, const Function& function) {
  std::size_t i = 0;
  for (; i + lanes<T> <= count; i += lanes<T>) function(Batch<T>::load_unaligned(in + i)).store_unaligned(out + i);
  if constexpr (requires { requires Function::takes_numbers; }) {
    for (; i < count; ++i) out[i] = function(in[i]);
  } else if (i < count) {
    std::array<T, lanes<T>> tail{};
    std::copy(in + i, in + count, tail.data());
    function(Batch<T>::load_unaligned(tail.data())).store_unaligned(tail.data());
    std::copy_n(tail.data(), count - i, out + i);
  }
}

/// The element-wise `Op` with a fixed second argument.
template <class Op, class T> struct With {
  static constexpr bool takes_numbers = true;
  template <class V> V operator()(const V& x) const { return Op::value(x, V(second)); }
  T second;
};

/// What normalizes a row: `softmax = exp(logit - max) / sum`.
template <class T> struct RowScale {
  /// Whether one class has nearly all of the probability, so that 1 minus its own would keep few digits.
  bool is_confident() const { return sum < T{1.125}; }

  /// In such a row, the probability of all other classes.
  static T of_others(const T* probabilities, std::size_t classes) {
    double total = 0;
    for (std::size_t i = 0; i < classes; i += 2048)
      total += fold_row<AddMinor>(probabilities + i, std::min<std::size_t>(2048, classes - i), T{0});
    return static_cast<T>(total);
  }

  /// `-log(1 - others)` as `2 atanh(s)`, whose series is short there and far quicker than `log1p`.
  static T log_sum_for(T others) {
    const T s = others / (2 - others);
    return s * simd::polynomial<simd::AtanhSeries, (sizeof(T) == 4 ? 4 : 8)>(s * s);
  }

  T log_sum(const T* probabilities, std::size_t classes) const {
    return is_confident() ? log_sum_for(of_others(probabilities, classes)) : std::log(sum);
  }

  T max, sum;

 private:
  struct AddMinor {
    template <class V> static V value(const V& total, const V& p) {
      return total + simd::select(p < simd::splat<V>(0.5), p, simd::splat<V>(0));
    }
  };
};

/// Softmax along contiguous rows.
template <class T> class Softmax {
 public:
  Softmax(std::size_t rows, std::size_t classes, std::size_t threads)
      : rows_(rows), classes_(classes), parts_(parts_for(4 * static_cast<double>(rows * classes), threads)) {}

  /// Writes the probabilities, and calls `finish(row, scale)` while each row is still in the cache.
  template <class Finish> void run(const T* logits, T* out, ThreadPool& pool, const Finish& finish) const {
    const std::size_t group = std::clamp<std::size_t>(block / std::max<std::size_t>(classes_, 1), 1, most_rows);
    pool.run(parts_, [&](std::size_t part) {
      const Range rows = share_of(rows_, parts_, part, group);
      std::array<RowScale<T>, most_rows> scales;
      for (std::size_t first = rows.begin; first < rows.end; first += group) {
        const std::size_t count = std::min(group, rows.end - first);
        normalize(logits + first * classes_, count, out + first * classes_, scales.data());
        for (std::size_t row = 0; row < count; ++row) finish(first + row, scales[row]);
      }
    });
  }

 private:
  static constexpr std::size_t block = 2048;
  static constexpr std::size_t most_rows = 128;

  // The exponential sweeps several rows at once, so that short rows fill the vectors too.
  void normalize(const T* logits, std::size_t rows, T* out, RowScale<T>* scales) const {
    for (std::size_t row = 0; row < rows; ++row) {
      const T* in = logits + row * classes_;
      scales[row].max = fold_row<Larger>(in, classes_, -std::numeric_limits<T>::infinity());
      transform(in, classes_, out + row * classes_, With<Sub, T>{scales[row].max});
    }
    transform(out, rows * classes_, out, [](Batch<T> x) { return simd::exp_nonpositive(x); });
    for (std::size_t row = 0; row < rows; ++row) {
      T* values = out + row * classes_;
      double sum = 0;
      for (std::size_t i = 0; i < classes_; i += block)
        sum += fold_row<Add>(values + i, std::min(block, classes_ - i), T{0});
      scales[row].sum = static_cast<T>(sum);
      transform(values, classes_, values, With<Mul, T>{1 / scales[row].sum});
    }
  }

  // A NaN need not win here, since it reaches the sum anyway.
  struct Larger {
    template <class V> static V value(const V& a, const V& b) { return xsimd::max(a, b); }
  };

  std::size_t rows_, classes_, parts_;
};

}  // namespace weft::detail::inline WEFT_ISA
