#pragma once

#include "weft/linalg/algebra.hpp"
#include "weft/linalg/matrix_op.hpp"
#include "weft/linalg/solve.hpp"

#include <Eigen/Cholesky>

// Symmetric positive definite matrices.
namespace weft {
namespace detail::matrices {

struct Cholesky : MatrixRule {
  static constexpr auto type = "Cholesky";
  static constexpr Part part() { return Part::lower; }
  static constexpr bool can_throw() { return true; }

  static Shapes shapes(const Shapes& inputs) { return {{side_of(inputs[0]), side_of(inputs[0])}}; }

  template <class T> class Worker {
   public:
    Worker(const Cholesky& /*rule*/, const Problem& problem) : llt_(problem.rows) {}

    void operator()(const Item<T>& item) {
      const Dim n = llt_.rows();
      llt_.compute(item.input(0, n, n));
      // If the factor overflows on the way, Eigen meets a NaN and not a negative pivot.
      if (llt_.info() != Eigen::Success || !(llt_.matrixLLT()(n - 1, n - 1) > 0)) {
        fail(item.subject(), " is not positive definite");
      }
      item.output(0, n, n) = llt_.matrixL();
    }

   private:
    Eigen::LLT<Matrix<T>> llt_;
  };

  /// `inverse(l') s inverse(l)`, where `s` is half the lower triangle of `l' g`, mirrored. As in TensorFlow it is
  /// symmetric, so that a step of descent keeps a matrix symmetric.
  template <class T> static void gradient(Backward& backward) {
    const Tensor<T> l = backward.output<T>();
    const Tensor<T> g = lower_triangle(backward.upstream<T>());
    const Tensor<T> half = halved(lower_triangle(transposed_times(l, g)));
    const Tensor<T> s = matrix_set_diag(plus_transpose(half), matrix_diag_part(half));
    const TriangularSolve transposed{{}, true, true};
    give(backward, 0, mass_of(g), substitute(l, matrix_transpose(substitute(l, s, transposed)), transposed));
  }
};

template <class T> Tensor<T> cholesky_factor(const Tensor<T>& a) {
  return add_matrix_op<T>(Cholesky{}, {edge_of(a)})[0];
}

template <class T> Tensor<T> cholesky_log_determinant(const Tensor<T>& a) {
  const Tensor<T> logs = weft::log(matrix_diag_part(cholesky_factor(a)));
  return reduce_sum(logs, -1) * 2;
}

}  // namespace detail::matrices

namespace linalg {

/// The lower triangular `l` whose product with its transpose is `matrix`, of which only the lower triangle is read; one
/// that is not positive definite is an error.
template <Floating T, Dim... Dims> Tensor<T, Dims...> cholesky(Tensor<T, Dims...> matrix, Name name = {}) {
  using namespace detail::matrices;
  const detail::OpScope scope(detail::edge_of(matrix), name.value_or("cholesky"));
  return narrowed<T>(cholesky_factor(widened(matrix)), scope.result());
}

/// Solves with the matrix whose Cholesky factor is `chol`.
template <Floating T, Dim... A, Dim... B>
Tensor<T> cholesky_solve(Tensor<T, A...> chol, Tensor<T, B...> rhs, Name name = {}) {
  using namespace detail::matrices;
  const detail::OpScope scope(detail::edge_of(chol), name.value_or("cholesky_solve"));
  const auto l = widened(chol);
  const auto halfway = substitute(l, widened(rhs), {{}, true, false, true});
  return narrowed<T>(substitute(l, halfway, {{}, true, true, true}), scope.result());
}

/// The logarithm of the determinant of each symmetric positive definite matrix; `slogdet` takes any other.
template <Floating T, Dim... Dims> Tensor<T> logdet(Tensor<T, Dims...> matrix, Name name = {}) {
  using namespace detail::matrices;
  const detail::OpScope scope(detail::edge_of(matrix), name.value_or("logdet"));
  return narrowed<T>(cholesky_log_determinant(widened(matrix)), scope.result());
}

}  // namespace linalg
}  // namespace weft
