#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <string>

#include "weft/linalg/algebra.hpp"
#include "weft/linalg/matrix_op.hpp"
#include "weft/linalg/solve.hpp"

#include <Eigen/QR>

// Orthonormal bases.
namespace weft {
namespace detail::matrices {

/// The length of the main diagonal, or `None`.
inline Dim diagonal_of(const Shape& matrices) { return std::min(matrices[-2], matrices[-1]); }

/// Householder's reflections of a matrix, and the first columns of their product.
template <class T> class Reflections {
 public:
  Reflections(const Problem& problem, Dim kept_columns)
      : qr_(problem.rows, problem.columns),
        a_(problem.rows, problem.columns),
        q_(problem.rows, kept_columns),
        workspace_(std::max(problem.rows, problem.columns)) {}

  void compute(const Item<T>& item) {
    q_.setIdentity();
    if (a_.size() == 0) return;
    a_ = item.input(0, a_.rows(), a_.cols());
    // Eigen squares the elements as they are. Scaling by a power of two keeps that in range, and rounds nothing.
    const T largest = a_.cwiseAbs().maxCoeff();
    unit_ = std::isnormal(largest) ? std::ldexp(T{1}, std::ilogb(largest)) : 1;
    a_ /= unit_;
    qr_.compute(a_);
    qr_.householderQ().applyThisOnTheLeft(q_, workspace_, q_.rows() == q_.cols());
  }

  const Matrix<T>& q() const { return q_; }
  T r(Dim row, Dim column) const { return row <= column ? qr_.matrixQR()(row, column) * unit_ : 0; }

 private:
  Eigen::HouseholderQR<Matrix<T>> qr_;
  Matrix<T> a_, q_;
  Eigen::Matrix<T, 1, Eigen::Dynamic> workspace_;
  T unit_ = 1;
};

/// The reduced factorization: `q` has as many columns as the diagonal is long.
struct Qr : MatrixRule {
  static constexpr auto type = "Qr";
  static constexpr std::size_t outputs = 2;

  static Shapes shapes(const Shapes& inputs) {
    const Dim k = diagonal_of(inputs[0]);
    return {{inputs[0][-2], k}, {k, inputs[0][-1]}};
  }

  template <class T> class Worker {
   public:
    Worker(const Qr& /*rule*/, const Problem& problem) : problem_(problem), reflections_(problem, problem.diagonal()) {}

    void operator()(const Item<T>& item) {
      reflections_.compute(item);
      item.output(0, problem_.rows, problem_.diagonal()) = reflections_.q();
      T* r = item.outputs[1];
      for (Dim row = 0; row < problem_.diagonal(); ++row) {
        for (Dim column = 0; column < problem_.columns; ++column) *r++ = reflections_.r(row, column);
      }
    }

   private:
    Problem problem_;
    Reflections<T> reflections_;
  };

  /// Only the leading square `u` of `r` determines `q`. A change of `q` is a rotation within its span, which must keep
  /// `r` triangular, and a part outside its span.
  template <class T> static void gradient(Backward& backward) {
    const Tensor<T> q = backward.output<T>(0), r = backward.output<T>(1);
    const Tensor<T> of_q = upstream_or_zeros<T>(backward, 0);
    const Tensor<T> of_r = matrix_band_part(upstream_or_zeros<T>(backward, 1), 0, -1);
    const Tensor<T> leading = eye_like(r);
    const Tensor<T> u = times_transposed(r, leading);
    const Tensor<T> within = transposed_times(q, of_q);
    const Tensor<T> rotation = lower_triangle(minus_transpose(minus(within, times_transposed(of_r, r))));
    const Tensor<T> of_turn = plus(of_q, times(q, minus(rotation, within)));
    const Tensor<T> through_q = transposed_times(substitute(u, matrix_transpose(of_turn), {{}, false}), leading);
    give(backward, 0, plus(mass_of(of_q), mass_of(of_r)), plus(times(q, of_r), through_q));
  }
};

/// Adds columns to a matrix of orthonormal columns until it is square and orthogonal.
struct CompleteBasis : MatrixRule {
  static constexpr auto type = "CompleteBasis";

  static Shapes shapes(const Shapes& inputs) { return {{inputs[0][-2], inputs[0][-2]}}; }

  template <class T> class Worker {
   public:
    Worker(const CompleteBasis& /*rule*/, const Problem& problem)
        : problem_(problem), reflections_(problem, problem.rows) {}

    void operator()(const Item<T>& item) {
      auto basis = item.output(0, problem_.rows, problem_.rows);
      if (problem_.columns < problem_.rows) {
        reflections_.compute(item);
        basis = reflections_.q();
      }
      basis.leftCols(problem_.columns) = item.input(0, problem_.rows, problem_.columns);
    }

   private:
    Problem problem_;
    Reflections<T> reflections_;
  };

  /// The added columns are one choice among many, and turn only as far as they must to stay orthogonal to the others.
  template <class T> static void gradient(Backward& backward) {
    const Tensor<T> given = backward.input<T>(), g = backward.upstream<T>();
    const Tensor<T> leading = eye_like(given);
    const Tensor<T> of_given = times(g, leading);
    const Tensor<T> of_added = minus(g, times_transposed(of_given, leading));
    give(backward, 0, mass_of(g), minus(of_given, times(backward.output<T>(), transposed_times(of_added, given))));
  }
};

template <class T> Tensor<T> complete_basis(const Tensor<T>& columns) {
  return add_matrix_op<T>(CompleteBasis{}, {edge_of(columns)})[0];
}

}  // namespace detail::matrices

namespace linalg {

/// The keyword arguments of `qr`.
struct QrOptions {
  /// Whether `q` is square. Otherwise it has as many columns as the matrix's shorter side.
  bool full_matrices = false;
  std::string name{};
};

/// What `qr` gives. The matrix is `matmul(q, r)`.
template <Floating T> struct QrFactors {
  /// Orthonormal columns.
  Tensor<T> q;
  /// Upper triangular; its diagonal may have either sign.
  Tensor<T> r;
};

/// The QR factorization of each matrix.
template <Floating T, Dim... Dims>
QrFactors<T> qr(Tensor<T, Dims...> matrix, const QrOptions& options = {}, Location where = {}) {
  using namespace detail::matrices;
  const detail::OpScope scope(detail::edge_of(matrix), Name(options.name, where).value_or("qr"));
  const auto [q, r] = add_matrix_op<double>(Qr{}, {detail::edge_of(widened(matrix))});
  if (!options.full_matrices) return {narrowed<T>(q, "q"), narrowed<T>(r, "r")};
  return {narrowed<T>(complete_basis(q), "q"), narrowed<T>(times(eye_like(q), r), "r")};
}

}  // namespace linalg
}  // namespace weft
