#pragma once

#include <cstddef>

#include "weft/linalg/algebra.hpp"
#include "weft/linalg/matrix_op.hpp"

#include <Eigen/Eigenvalues>

// Eigenvalues and eigenvectors of symmetric matrices.
namespace weft {
namespace detail::matrices {

struct SymmetricEigen : MatrixRule {
  static constexpr auto type = "SelfAdjointEigV2";
  static constexpr std::size_t outputs = 2;
  static constexpr Part part() { return Part::lower; }
  static constexpr bool can_throw() { return true; }

  static Shapes shapes(const Shapes& inputs) {
    const Dim n = side_of(inputs[0]);
    return {{n}, {n, n}};
  }

  template <class T> class Worker {
   public:
    Worker(const SymmetricEigen& /*rule*/, const Problem& problem)
        : n_(problem.rows), needs_vectors_(problem.needs_later_outputs), solver_(problem.rows) {}

    void operator()(const Item<T>& item) {
      solver_.compute(item.input(0, n_, n_), needs_vectors_ ? Eigen::ComputeEigenvectors : Eigen::EigenvaluesOnly);
      if (solver_.info() != Eigen::Success) fail("the eigenvalues of ", item.subject(), " did not converge");
      item.output(0, n_, 1) = solver_.eigenvalues();
      if (needs_vectors_) item.output(1, n_, n_) = solver_.eigenvectors();
    }

   private:
    Dim n_;
    bool needs_vectors_;
    Eigen::SelfAdjointEigenSolver<Matrix<T>> solver_;
  };

  /// As in TensorFlow, the gradient is that of the lower triangle, each element of which stands for two.
  template <class T> void gradient(Backward& backward) const {
    const Tensor<T> values = backward.output<T>(0), vectors = backward.output<T>(1);
    const Tensor<T> of_values = upstream_or_zeros<T>(backward, 0);
    Tensor<T> in_eigenbasis = matrix_diag(of_values);
    Tensor<T> mass = mass_of(as_row(of_values));
    if (const Tensor<T> of_vectors = backward.upstream<T>(1)) {
      const Tensor<T> gaps = inverse_gaps(values, noise_floor(values, resolution));
      in_eigenbasis = plus(in_eigenbasis, scaled(gaps, transposed_times(vectors, of_vectors)));
      mass = plus(mass, mass_of(of_vectors));
    }
    const Tensor<T> whole = times_transposed(times(vectors, in_eigenbasis), vectors);
    give(backward, 0, mass, matrix_set_diag(lower_triangle(plus_transpose(whole)), matrix_diag_part(whole)));
  }

  double resolution = 0;
  WEFT_ATTRIBUTES(resolution)
};

}  // namespace detail::matrices

namespace linalg {

/// What `eigh` gives.
template <Floating T> struct Eigenpairs {
  /// The eigenvalues, smallest first.
  Tensor<T> e;
  /// The orthonormal eigenvectors as columns, each with either sign.
  Tensor<T> v;
};

/// The eigenvalues and eigenvectors of each symmetric matrix, of which only the lower triangle is read.
template <Floating T, Dim... Dims> Eigenpairs<T> eigh(Tensor<T, Dims...> matrix, Name name = {}) {
  using namespace detail::matrices;
  const detail::OpScope scope(detail::edge_of(matrix), name.value_or("eigh"));
  const auto found = add_matrix_op<double>(SymmetricEigen{{}, resolution_of<T>}, {detail::edge_of(widened(matrix))});
  return {narrowed<T>(found[0], "e"), narrowed<T>(found[1], "v")};
}

/// The eigenvalues of each symmetric matrix, smallest first.
template <Floating T, Dim... Dims> Tensor<T> eigvalsh(Tensor<T, Dims...> matrix, Name name = {}) {
  using namespace detail::matrices;
  const detail::OpScope scope(detail::edge_of(matrix), name.value_or("eigvalsh"));
  const auto found = add_matrix_op<double>(SymmetricEigen{{}, resolution_of<T>}, {detail::edge_of(widened(matrix))});
  return narrowed<T>(found[0], scope.result());
}

}  // namespace linalg
}  // namespace weft
