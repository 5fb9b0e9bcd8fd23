#pragma once

#include <cstddef>
#include <string>

#include "weft/linalg/algebra.hpp"
#include "weft/linalg/matrix_op.hpp"
#include "weft/linalg/qr.hpp"

#include <Eigen/SVD>

// The singular value decomposition.
namespace weft {
namespace detail::matrices {

/// The part of the gradient `g` of orthonormal columns that lies outside their span. Square ones span everything, and
/// give an exact zero, since the caller divides any rounding by the singular values.
template <class T> Tensor<T> outside_span(const Tensor<T>& columns, const Tensor<T>& g, const Tensor<T>& within) {
  const Tensor<bool> is_tall = count_along(columns, -2) > count_along(columns, -1);
  return where(is_tall, minus(g, times(columns, within)), 0);
}

/// The reduced decomposition, as the singular values and the left and right vectors.
struct Svd : MatrixRule {
  static constexpr auto type = "Svd";
  static constexpr std::size_t outputs = 3;
  static constexpr bool can_throw() { return true; }

  static Shapes shapes(const Shapes& inputs) {
    const Dim k = diagonal_of(inputs[0]);
    return {{k}, {inputs[0][-2], k}, {inputs[0][-1], k}};
  }

  template <class T> class Worker {
   public:
// Eigen 5 would have the options be template arguments, which Eigen 3.4 lacks and which would compile it all twice.
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wdeprecated-declarations"
    Worker(const Svd& /*rule*/, const Problem& problem)
        : a_(problem.rows, problem.columns),
          svd_(problem.rows, problem.columns,
               problem.needs_later_outputs ? Eigen::ComputeThinU | Eigen::ComputeThinV : 0) {}
#pragma GCC diagnostic pop

    void operator()(const Item<T>& item) {
      a_ = item.input(0, a_.rows(), a_.cols());
      svd_.compute(a_);
      if (svd_.info() != Eigen::Success) fail("the singular values of ", item.subject(), " did not converge");
      const Dim k = svd_.singularValues().size();
      item.output(0, k, 1) = svd_.singularValues();
      if (!svd_.computeU()) return;
      item.output(1, a_.rows(), k) = svd_.matrixU();
      item.output(2, a_.cols(), k) = svd_.matrixV();
    }

   private:
    Matrix<T> a_;
    Eigen::BDCSVD<Matrix<T>> svd_;
  };

  /// Turning `u` and `v` together is resisted by the gaps between the singular values, and turning them against each
  /// other by their sums. Kept apart like this, the second stays exact at repeated values, as `u v'` needs.
  template <class T> void gradient(Backward& backward) const {
    const Tensor<T> s = backward.output<T>(0), u = backward.output<T>(1), v = backward.output<T>(2);
    const Tensor<T> of_s = upstream_or_zeros<T>(backward, 0);
    if (backward.upstream_edge(1) == nullptr && backward.upstream_edge(2) == nullptr) {
      return give(backward, 0, mass_of(as_row(of_s)), times_transposed(scaled(u, as_row(of_s)), v));
    }
    const Tensor<T> of_u = upstream_or_zeros<T>(backward, 1), of_v = upstream_or_zeros<T>(backward, 2);
    const Tensor<T> within_u = transposed_times(u, of_u), within_v = transposed_times(v, of_v);
    const Tensor<T> floor = noise_floor(s, resolution);
    const Tensor<T> together = scaled(minus_transpose(plus(within_u, within_v)), inverse_gaps(s, floor));
    const Tensor<T> against =
        scaled(minus_transpose(minus(within_u, within_v)), reciprocal_above(plus(as_row(s), as_column(s)), floor));
    const Tensor<T> inner = matrix_set_diag(halved(plus(together, against)), of_s);

    const Tensor<T> inverse_s = reciprocal_above(as_row(s), floor);
    const Tensor<T> left = plus(times(u, inner), scaled(outside_span(u, of_u, within_u), inverse_s));
    const Tensor<T> right = scaled(outside_span(v, of_v, within_v), inverse_s);
    give(backward, 0, plus(mass_of(as_row(of_s)), plus(mass_of(of_u), mass_of(of_v))),
         plus(times_transposed(left, v), times_transposed(u, right)));
  }

  double resolution = 0;
  WEFT_ATTRIBUTES(resolution)
};

}  // namespace detail::matrices

namespace linalg {

/// The keyword arguments of `svd`.
struct SvdOptions {
  /// Whether `u` and `v` are square. Otherwise they have one column for each singular value.
  bool full_matrices = false;
  /// If false, `u` and `v` are empty handles. In any case a run computes them only if it needs them.
  bool compute_uv = true;
  std::string name{};
};

/// What `svd` gives. The matrix is `u`, times the diagonal matrix of `s`, times the transpose of `v`.
template <Floating T> struct SvdFactors {
  /// The singular values, largest first.
  Tensor<T> s;
  /// The left singular vectors as columns.
  Tensor<T> u;
  /// The right singular vectors as columns, not transposed.
  Tensor<T> v;
};

/// The singular value decomposition of each matrix.
template <Floating T, Dim... Dims>
SvdFactors<T> svd(Tensor<T, Dims...> matrix, const SvdOptions& options = {}, Location where = {}) {
  using namespace detail::matrices;
  const detail::OpScope scope(detail::edge_of(matrix), Name(options.name, where).value_or("svd"));
  const auto found = add_matrix_op<double>(Svd{{}, resolution_of<T>}, {detail::edge_of(widened(matrix))});
  const auto vectors = [&](const auto& reduced, const char* name) {
    return options.compute_uv ? narrowed<T>(options.full_matrices ? complete_basis(reduced) : reduced, name)
                              : Tensor<T>();
  };
  return {narrowed<T>(found[0], "s"), vectors(found[1], "u"), vectors(found[2], "v")};
}

}  // namespace linalg
}  // namespace weft
