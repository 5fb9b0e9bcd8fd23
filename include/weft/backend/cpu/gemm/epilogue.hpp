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
    if (operands_[Term::low] != nullptr) low_ = static_cast<double>(*operands_[Term::low]);
    if (operands_[Term::high] != nullptr) high_ = static_cast<double>(*operands_[Term::high]);
  }

  /// `block` is a part of the output. Each element must be passed once.
  void apply(const Matrix<T>& block) const {
    if constexpr (std::is_floating_point_v<T>) {
      if (result_ != nullptr && block.columns != 0) apply_in_parts(block);
    }
  }

 private:
  using Term = EpilogueTerms::Term;
  using V = Batch<T>;

  [[gnu::noinline]] void apply_in_parts(const Matrix<T>& block) const {
    const std::size_t first = static_cast<std::size_t>(block.data - result_) % columns_;
    const std::size_t step = std::max<std::size_t>(block_size / block.columns, tile_rows);
    for (std::size_t top = 0; top < block.rows; top += step) {
      for_whole_vectors<T>(block.columns, [&](auto some) {
        apply_to_columns(some, block.data + top * columns_, std::min(step, block.rows - top), first);
      });
    }
  }

  /// Goes down one vector of the columns of a block, which starts at `corner`, in the output's column `first`.
  template <class Some> void apply_to_columns(Some some, T* corner, std::size_t rows, std::size_t first) const {
    const auto term = [&](Term which, T neutral) {
      return operands_[which] != nullptr ? some.load(operands_[which] + first) : V(neutral);
    };
    const V bias = term(Term::bias, T{-0.0}), center = term(Term::center, 0), shift = term(Term::shift, T{-0.0});
    const double low = low_, high = high_;
    const bool has_nan_bound = std::isnan(low) || std::isnan(high);
    const V scale = has_nan_bound ? V(std::numeric_limits<T>::quiet_NaN()) : term(Term::scale, 1);
    const std::size_t stride = columns_;
    const T* const residual =
        operands_[Term::residual] != nullptr ? operands_[Term::residual] + (corner - result_) : nullptr;
    for (std::size_t i = 0; i < rows * stride; i += stride) {
      V value = (some.load(corner + i) + bias - center) * scale + shift;
      if (residual != nullptr) value += some.load(residual + i);
      some.store(corner + i, simd::at_most(simd::at_least(value, low), high));
    }
  }

  const T* result_ = nullptr;
  std::size_t columns_ = 0;
  std::array<const T*, Term::count> operands_{};
  double low_ = -std::numeric_limits<double>::infinity(), high_ = std::numeric_limits<double>::infinity();
};

}  // namespace weft::detail::inline WEFT_ISA
