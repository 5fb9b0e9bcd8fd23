#pragma once

#include <algorithm>
#include <cmath>
#include <limits>
#include <string>

#include "weft/linalg/algebra.hpp"
#include "weft/linalg/matrix_op.hpp"

#include <Eigen/LU>

// Systems of linear equations.
namespace weft {
namespace detail::matrices {

/// What the solves share. The inputs are the matrices and the right-hand sides.
struct SolveRule : MatrixRule {
  static Shapes shapes(const Shapes& inputs) {
    const Dim side = side_of(inputs[0]);
    if (!Shape{side}.is_compatible_with({inputs[1][-2]})) {
      fail("the matrix and the right-hand side need equally many rows, but have shapes ", inputs[0], " and ",
           inputs[1]);
    }
    return {{std::max(side, inputs[1][-2]), inputs[1][-1]}};
  }
};

/// The gradients of `x = inverse(a) b`, given the op that solves with the transpose of what `solve` does.
template <class T, class Solve> void solve_gradient(Backward& backward, const Solve& solve, const Solve& transposed) {
  const Tensor<T> x = backward.output<T>();
  const Tensor<T> mass = mass_of(backward.upstream<T>());
  const auto [of_b] = add_matrix_op<T>(transposed, {backward.node().inputs[0], backward.upstream_edge()});
  if (backward.wants(1)) give(backward, 1, mass, of_b);
  if (!backward.wants(0)) return;
  const Tensor<T> negated = -of_b;
  const Tensor<T> of_a = solve.adjoint ? times_transposed(x, negated) : times_transposed(negated, x);
  const Part part = solve.part();
  give(backward, 0, mass,
       part == Part::all ? of_a : matrix_band_part(of_a, part == Part::lower ? -1 : 0, part == Part::lower ? 0 : -1));
}

/// Substitution in a triangular matrix.
struct TriangularSolve : SolveRule {
  static constexpr auto type = "MatrixTriangularSolve";

  template <class T> class Worker {
   public:
    Worker(const TriangularSolve& rule, const Problem& problem)
        : is_lower_(rule.lower != rule.adjoint),
          adjoint_(rule.adjoint),
          checked_(rule.checked),
          a_(problem.rows, problem.rows),
          x_(problem.rows, problem.last_columns) {}

    void operator()(const Item<T>& item) {
      if (!item.repeats_matrix) load(item);
      x_ = item.input(1, x_.rows(), x_.cols());
      if (is_lower_) {
        a_.template triangularView<Eigen::Lower>().solveInPlace(x_);
      } else {
        a_.template triangularView<Eigen::Upper>().solveInPlace(x_);
      }
      item.output(0, x_.rows(), x_.cols()) = x_;
    }

   private:
    void load(const Item<T>& item) {
      if (adjoint_) {
        std::copy_n(item.inputs[0], a_.size(), a_.data());  // read by columns, the rows are the transpose
      } else {
        a_ = item.input(0, a_.rows(), a_.cols());
      }
      for (Dim i = 0; checked_ && i < a_.rows(); ++i) {
        if (a_(i, i) == 0) fail(item.subject(), " is singular: element ", i, " of its diagonal is 0");
      }
    }

    bool is_lower_, adjoint_, checked_;
    Matrix<T> a_, x_;
  };

  Part part() const { return lower ? Part::lower : Part::upper; }
  bool can_throw() const { return checked; }

  template <class T> void gradient(Backward& backward) const {
    solve_gradient<T>(backward, *this, {{}, lower, !adjoint});
  }

  bool lower = true, adjoint = false;
  /// Whether a singular matrix is an error. In a gradient it gives infinities and NaN, as a division by zero does.
  bool checked = false;
  WEFT_ATTRIBUTES(lower, adjoint, checked)
};

template <class T> Tensor<T> substitute(const Tensor<T>& a, const Tensor<T>& b, const TriangularSolve& rule) {
  return add_matrix_op<T>(rule, {edge_of(a), edge_of(b)})[0];
}

/// Whether elimination has left a pivot with no correct digit, because it is within the rounding of what was subtracted
/// from it. Unlike a bound on the condition number, this does not refuse a matrix whose rows are only badly scaled.
template <class T> bool has_lost_pivot(const Matrix<T>& lu) {
  for (Dim k = 0; k < lu.rows(); ++k) {
    T subtracted = 0;
    for (Dim j = 0; j < k; ++j) subtracted += std::abs(lu(k, j) * lu(j, k));
    if (std::abs(lu(k, k)) <= std::numeric_limits<T>::epsilon() * subtracted) return true;
  }
  return false;
}

/// LU factorization with partial pivoting, and substitution.
struct GeneralSolve : SolveRule {
  static constexpr auto type = "MatrixSolve";

  template <class T> class Worker {
   public:
    Worker(const GeneralSolve& rule, const Problem& problem)
        : adjoint_(rule.adjoint), checked_(rule.checked), lu_(problem.rows), x_(problem.rows, problem.last_columns) {}

    void operator()(const Item<T>& item) {
      const Dim n = x_.rows();
      if (!item.repeats_matrix) {
        if (adjoint_) {
          lu_.compute(item.input(0, n, n).transpose());
        } else {
          lu_.compute(item.input(0, n, n));
        }
        if (checked_ && has_lost_pivot(lu_.matrixLU())) fail(item.subject(), " is singular");
      }
      // Eigen's own `solve` would allocate a copy of the right-hand side.
      const auto b = item.input(1, n, x_.cols());
      for (Dim i = 0; i < n; ++i) x_.row(lu_.permutationP().indices()(i)) = b.row(i);
      lu_.matrixLU().template triangularView<Eigen::UnitLower>().solveInPlace(x_);
      lu_.matrixLU().template triangularView<Eigen::Upper>().solveInPlace(x_);
      item.output(0, n, x_.cols()) = x_;
    }

   private:
    bool adjoint_, checked_;
    Eigen::PartialPivLU<Matrix<T>> lu_;
    Matrix<T> x_;
  };

  bool can_throw() const { return checked; }

  template <class T> void gradient(Backward& backward) const { solve_gradient<T>(backward, *this, {{}, !adjoint}); }

  bool adjoint = false;
  /// As in `TriangularSolve`.
  bool checked = false;
  WEFT_ATTRIBUTES(adjoint, checked)
};

template <class T> Tensor<T> eliminate(const Tensor<T>& a, const Tensor<T>& b, const GeneralSolve& rule) {
  return add_matrix_op<T>(rule, {edge_of(a), edge_of(b)})[0];
}

}  // namespace detail::matrices

namespace linalg {

/// The keyword arguments of `solve` and `inv`.
struct SolveOptions {
  /// Whether to use the transpose of the matrix.
  bool adjoint = false;
  std::string name{};
};

/// The keyword arguments of `triangular_solve`.
struct TriangularSolveOptions {
  /// Whether the lower triangle is read, or the upper one.
  bool lower = true;
  /// Whether to use the transpose of that triangle.
  bool adjoint = false;
  std::string name{};
};

/// The `x` for which `matmul(matrix, x)` is `rhs`; the batch axes broadcast, and a singular matrix is an error.
template <Floating T, Dim... A, Dim... B>
Tensor<T> solve(Tensor<T, A...> matrix, Tensor<T, B...> rhs, const SolveOptions& options = {}, Location where = {}) {
  using namespace detail::matrices;
  const detail::OpScope scope(detail::edge_of(matrix), Name(options.name, where).value_or("solve"));
  return narrowed<T>(eliminate(widened(matrix), widened(rhs), {{}, options.adjoint, true}), scope.result());
}

/// Solves with one triangle of `matrix`, and does not read the other; a zero on the diagonal is an error.
template <Floating T, Dim... A, Dim... B>
Tensor<T> triangular_solve(Tensor<T, A...> matrix, Tensor<T, B...> rhs, const TriangularSolveOptions& options = {},
                           Location where = {}) {
  using namespace detail::matrices;
  const detail::OpScope scope(detail::edge_of(matrix), Name(options.name, where).value_or("triangular_solve"));
  return narrowed<T>(substitute(widened(matrix), widened(rhs), {{}, options.lower, options.adjoint, true}),
                     scope.result());
}

/// The inverse of each matrix; a singular one is an error.
template <Floating T, Dim... Dims>
Tensor<T, Dims...> inv(Tensor<T, Dims...> matrix, const SolveOptions& options = {}, Location where = {}) {
  using namespace detail::matrices;
  const detail::OpScope scope(detail::edge_of(matrix), Name(options.name, where).value_or("inv"));
  const auto a = widened(matrix);
  return narrowed<T>(eliminate(a, eye_like(a), {{}, options.adjoint, true}), scope.result());
}

}  // namespace linalg
}  // namespace weft
