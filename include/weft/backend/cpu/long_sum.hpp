#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

#include "weft/backend/cpu/gemm/gemm_pack.hpp"

namespace weft::detail::inline WEFT_ISA {

/// Keeps the digits of sums to which a kernel adds block after block. Each addition to a float rounds at the size of
/// the whole sum, so now and then the sums move into doubles, and start again from zero.
template <class T> class LongSum {
 public:
  /// The scratch for `size` sums of at most so many `blocks`, which is none unless they are many.
  static constexpr std::size_t bytes_for(std::size_t size, std::size_t blocks) {
    return blocks > period ? round_up(size * sizeof(double), alignment) : 0;
  }

  LongSum(const Matrix<T>& sums, std::byte* scratch) : sums_(sums), earlier_(reinterpret_cast<double*>(scratch)) {}
  LongSum(T* sums, std::size_t size, std::byte* scratch) : LongSum(Matrix<T>::row_major(sums, 1, size), scratch) {}

  void before_block() {
    if (blocks_ != 0 && blocks_ % period == 0) set_aside();
    ++blocks_;
  }

  void finish() {
    if (blocks_ > period) for_each([](T& sum, double& earlier) { sum = static_cast<T>(earlier + sum); });
  }

 private:
  static constexpr std::size_t period = 256;

  void set_aside() {
    if (blocks_ == period) std::fill_n(earlier_, sums_.rows * sums_.columns, 0.0);
    for_each([](T& sum, double& earlier) { earlier += std::exchange(sum, T{0}); });
  }

  template <class Visit> void for_each(const Visit& visit) {
    for (std::size_t row = 0; row < sums_.rows; ++row) {
      for (std::size_t column = 0; column < sums_.columns; ++column)
        visit(*sums_.at(row, column), earlier_[row * sums_.columns + column]);
    }
  }

  Matrix<T> sums_;
  double* earlier_;
  std::size_t blocks_ = 0;
};

}  // namespace weft::detail::inline WEFT_ISA
