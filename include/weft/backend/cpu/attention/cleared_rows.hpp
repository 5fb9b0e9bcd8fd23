#pragma once

#include <cmath>
#include <cstddef>

#include "weft/backend/cpu/attention/problem.hpp"

namespace weft::detail::inline WEFT_ISA {

/// Turns a result of attention into what it would be if the softmax had given 0 in place of NaN. A softmax is NaN in a
/// whole row or nowhere, and such a row becomes the sum of 0 times each value, which is NaN if one is not finite.
template <class T> void clear_nan_rows(const AttentionProblem& problem, const T* all_values, T* out) {
  for (std::size_t i = 0; i < problem.batch * problem.heads; ++i) {
    const QueryBlock head{i / problem.heads, i % problem.heads, {0, problem.queries}, problem.keys};
    const Matrix<T> result = problem.query_rows(out, head, problem.value_features);
    std::size_t first = 0;
    while (first < result.rows && !std::isnan(*result.at(first, 0))) ++first;
    const Matrix<const T> values = problem.key_rows(all_values, head, problem.value_features);
    for (std::size_t column = 0; first < result.rows && column < result.columns; ++column) {
      T cleared = 0;
      for (std::size_t key = 0; key < values.rows; ++key) cleared += T{0} * *values.at(key, column);
      for (std::size_t row = first; row < result.rows; ++row) {
        if (std::isnan(*result.at(row, column))) *result.at(row, column) = cleared;
      }
    }
  }
}

}  // namespace weft::detail::inline WEFT_ISA
