#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <vector>

#include "weft/linalg/algebra.hpp"
#include "weft/linalg/matrix_op.hpp"

#include <Eigen/LU>

// The derivatives of the determinant. The usual `det(a) inverse(a')` fails at a singular matrix, though the determinant
// is a polynomial. So the matrix is first made diagonal, and there each derivative is a sum of products.
namespace weft::detail::matrices {

/// Gives matrices `left` and `right` for which `left a right` is diagonal and has the determinant of `a`. The second
/// fact holds for any `a`, so they are constants to a gradient.
struct Diagonalize : MatrixRule {
  static constexpr auto type = "Diagonalize";
  static constexpr std::size_t outputs = 2;

  static Shapes shapes(const Shapes& inputs) { return Shapes(2, {side_of(inputs[0]), side_of(inputs[0])}); }

  template <class T> class Worker {
   public:
    Worker(const Diagonalize& /*rule*/, const Problem& problem)
        : lu_(problem.rows, problem.rows), upper_(problem.rows, problem.rows), inverse_(problem.rows, problem.rows) {}

    /// With full pivoting `p a q = l d u`, where `l` and `u` have unit diagonals and no element above 1, whatever the
    /// rank. So `left` is `inverse(l) p`, and `right` is `q inverse(u)`.
    void operator()(const Item<T>& item) {
      const Dim n = upper_.rows();
      lu_.compute(item.input(0, n, n));
      const auto& p = lu_.permutationP().indices();
      const auto& q = lu_.permutationQ().indices();
      auto left = item.output(0, n, n);
      auto right = item.output(1, n, n);

      inverse_.setIdentity();
      lu_.matrixLU().template triangularView<Eigen::UnitLower>().solveInPlace(inverse_);
      for (Dim i = 0; i < n; ++i) left.col(i) = inverse_.col(p(i));
      if (is_odd(p) != is_odd(q)) left.row(0) *= -1;

      upper_ = lu_.matrixLU();
      for (Dim i = 0; i < n; ++i) {
        const T pivot = upper_(i, i);
        if (pivot != 0) upper_.row(i) /= pivot;  // the row of a zero pivot is zero
      }
      inverse_.setIdentity();
      upper_.template triangularView<Eigen::UnitUpper>().solveInPlace(inverse_);
      for (Dim i = 0; i < n; ++i) right.row(q(i)) = inverse_.row(i);
    }

   private:
    Eigen::FullPivLU<Matrix<T>> lu_;
    Matrix<T> upper_, inverse_;
  };

  /// Whether a permutation has an odd number of inversions. Eigen's own test allocates.
  template <class Indices> static bool is_odd(const Indices& permutation) {
    bool odd = false;
    for (Dim i = 0; i < permutation.size(); ++i) {
      for (Dim j = 0; j < i; ++j) odd = odd != (permutation(j) > permutation(i));
    }
    return odd;
  }

  template <class T> static void gradient(Backward& /*backward*/) {}
};

/// The cofactors of the first input, whose value must be diagonal, differentiated once in the direction of each other
/// input. With `k` directions that takes time of the order `n^(k + 1)`.
struct DiagonalCofactors : MatrixRule {
  static constexpr auto type = "DiagonalCofactors";

  static Shapes shapes(const Shapes& inputs) { return {{side_of(inputs[0]), side_of(inputs[0])}}; }

  /// The derivative of the determinant in `m` directions sums over all sets of `m` positions: the product of the rest
  /// of the diagonal, times the minor on those positions, with each of its factors from another direction. The result
  /// is the slope of that in the last direction.
  template <class T> class Worker {
   public:
    Worker(const DiagonalCofactors& rule, const Problem& problem)
        : n_(problem.rows), order_(rule.directions + 1), tail_(static_cast<std::size_t>(n_) + 1, 1), chosen_(order_) {}

    void operator()(const Item<T>& item) {
      for (Dim i = n_; i-- > 0;) tail(i) = diagonal(item, i) * tail(i + 1);
      std::fill_n(item.outputs[0], n_ * n_, T{0});
      choose(item, 0, 0, 1);
    }

   private:
    /// A set of the chosen positions.
    using Set = std::uint64_t;

    T diagonal(const Item<T>& item, Dim i) const { return item.inputs[0][i * (n_ + 1)]; }
    /// The product of the diagonal from position `i` on.
    T& tail(Dim i) { return tail_[static_cast<std::size_t>(i)]; }

    /// Chooses the remaining positions from `first` on. `skipped` is the product of those passed over so far.
    void choose(const Item<T>& item, std::size_t count, Dim first, T skipped) {
      if (count == order_) return expand(item, 1, 0, 0, skipped * tail(first));
      for (Dim i = first; i < n_; skipped *= diagonal(item, i++)) {
        chosen_[count] = i;
        choose(item, count + 1, i + 1, skipped);
      }
    }

    /// Laplace's expansion of the minor, without the rows and columns that earlier directions have used.
    void expand(const Item<T>& item, std::size_t direction, Set used_rows, Set used_columns, T weight) const {
      for (std::size_t row = 0; row < order_; ++row) {
        if ((used_rows >> row & 1) != 0) continue;
        T term = weight;
        for (std::size_t column = 0; column < order_; ++column) {
          if ((used_columns >> column & 1) != 0) continue;
          const Dim at = chosen_[row] * n_ + chosen_[column];
          if (direction == order_) {
            item.outputs[0][at] += term;
          } else {
            expand(item, direction + 1, used_rows | Set{1} << row, used_columns | Set{1} << column,
                   term * item.inputs[direction][at]);
          }
          term = -term;
        }
        weight = -weight;
      }
    }

    Dim n_;
    std::size_t order_;
    std::vector<T> tail_;
    std::vector<Dim> chosen_;
  };

  /// A derivative is symmetric and linear in its directions, so the incoming gradient is one more, or replaces one.
  template <class T> void gradient(Backward& backward) const {
    for (std::size_t i = 0; i <= directions; ++i) {
      if (!backward.wants(i)) continue;
      Edges inputs = backward.node().inputs;
      (i == 0 ? inputs.emplace_back() : inputs[i]) = backward.upstream_edge();
      backward.give(i, add_matrix_op<T>(DiagonalCofactors{{}, inputs.size() - 1}, inputs)[0]);
    }
  }

  std::size_t directions = 0;
  WEFT_ATTRIBUTES(directions)
};

/// The gradient of the determinant of each matrix.
template <class T> Tensor<T> cofactors(const Tensor<T>& a) {
  const auto [left, right] = add_matrix_op<T>(Diagonalize{}, {edge_of(stop_gradient(a))});
  const auto [of_diagonal] = add_matrix_op<T>(DiagonalCofactors{}, {edge_of(times(times(left, a), right))});
  return times_transposed(transposed_times(left, of_diagonal), right);
}

}  // namespace weft::detail::matrices
