#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <limits>
#include <type_traits>

#include "weft/backend/cpu/gemm/gemm_pack.hpp"
#include "weft/backend/cpu/whole_vectors.hpp"
#include "weft/backend/kernel.hpp"

namespace weft::detail::inline WEFT_ISA {

/// Finishes the results of a product while they are in the cache; see `EpilogueTerms`. A batch norm is applied here and
/// not folded into the weights, which would need a copy of them and turn infinite results into NaN.
template <class T> class Epilogue {
 public:
  using V = Batch<T>;

  /// A kernel should pass on about this much at a time.
  static constexpr std::size_t block_size = 16 * std::size_t{1024} / sizeof(T);

  /// For `Call::epilogue_columns`. Rows shorter than the widest vector are left to element-wise loops.
  static constexpr std::size_t offered_for(std::size_t columns) {
    return std::is_floating_point_v<T> && columns >= 16 ? columns : 0;
  }

  /// Does nothing.
  Epilogue() = default;

  /// The epilogue of a call whose output has so many columns, if it has one.
  Epilogue(const Frame& frame, std::size_t columns) : columns_(columns) {
    const EpilogueTerms* terms = frame.epilogue;
    if (terms == nullptr) return;
    result_ = frame.output<T>();
    for (std::size_t term = 0; term < Term::count; ++term)
      operands_[term] = terms->inputs[term] != 0 ? frame.input<T>(terms->inputs[term]) : nullptr;
    if (terms->is_rectified) low_ = 0;
    if (terms->is_capped_at_six) high_ = 6;
    if (operands_[Term::low] != nullptr) low_ = *operands_[Term::low];
    if (operands_[Term::high] != nullptr) high_ = *operands_[Term::high];
  }

  /// The epilogue of one vector of columns.
  struct Columns {
    /// Finishes a value that is about to be stored at `at`.
    template <class Some> WEFT_ALWAYS_INLINE V finish(Some some, const T* at, V value) const {
      value = xsimd::fma(value + offset, scale, shift);
      if (residual != nullptr) value += some.load(residual + (at - result));
      return simd::at_most(simd::at_least(value, low), high);
    }

    V offset, scale, shift;
    T low, high;
    const T *result, *residual;
  };

  bool is_empty() const { return !std::is_floating_point_v<T> || result_ == nullptr; }

  /// The output's column in which an element lies.
  std::size_t column_of(const T* element) const { return static_cast<std::size_t>(element - result_) % columns_; }

  /// `some` columns, counted from the output's column `first`.
  template <class Some> WEFT_ALWAYS_INLINE Columns of_columns(Some some, std::size_t first) const {
    const auto term = [&](Term which, T neutral) {
      return operands_[which] != nullptr ? some.load(operands_[which] + first) : V(neutral);
    };
    const bool has_nan_bound = std::isnan(low_) || std::isnan(high_);
    return {term(Term::bias, T{-0.0}) - term(Term::center, 0),
            has_nan_bound ? V(std::numeric_limits<T>::quiet_NaN()) : term(Term::scale, 1),
            term(Term::shift, T{-0.0}),
            low_,
            high_,
            result_,
            operands_[Term::residual]};
  }

  /// `block` is a part of the output. Each element must be finished once, here or through `of_columns`.
  void apply(const Matrix<T>& block) const {
    if constexpr (std::is_floating_point_v<T>) {
      if (!is_empty() && block.rows != 0 && block.columns != 0) apply_in_parts(block);
    }
  }

 private:
  using Term = EpilogueTerms::Term;

  WEFT_NEVER_INLINE void apply_in_parts(const Matrix<T>& block) const {
    const std::size_t first = column_of(block.data), stride = columns_;
    const std::size_t step = std::max<std::size_t>(block_size / block.columns, tile_rows);
    for (std::size_t top = 0; top < block.rows; top += step) {
      T* const corner = block.data + top * stride;
      const std::size_t end = std::min(step, block.rows - top) * stride;
      for_whole_vectors<T>(block.columns, [&, corner, end](auto some) {
        const Columns columns = of_columns(some, first);
        for (std::size_t i = 0; i < end; i += stride)
          some.store(corner + i, columns.finish(some, corner + i, some.load(corner + i)));
      });
    }
  }

  const T* result_ = nullptr;
  std::size_t columns_ = 0;
  std::array<const T*, Term::count> operands_{};
  T low_ = -std::numeric_limits<T>::infinity(), high_ = std::numeric_limits<T>::infinity();
};

}  // namespace weft::detail::inline WEFT_ISA
