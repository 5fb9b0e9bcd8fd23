#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numbers>

#include "weft/linalg/algebra.hpp"
#include "weft/linalg/cofactors.hpp"
#include "weft/linalg/matrix_op.hpp"
#include "weft/linalg/solve.hpp"

#include <Eigen/LU>

namespace weft {
namespace detail::matrices {

/// The determinant as `fraction * 2^exponent`, which cannot overflow on the way.
template <class T> class ScaledDeterminant {
 public:
  explicit ScaledDeterminant(Dim n) : lu_(n) {}

  void compute(const Item<T>& item) {
    const Dim n = lu_.rows();
    fraction = 1;
    exponent = 0;
    if (n == 0) return;
    lu_.compute(item.input(0, n, n));
    if (Diagonalize::is_odd(lu_.permutationP().indices())) fraction = -1;
    for (Dim i = 0; i < n; ++i) {
      int of_pivot = 0, of_product = 0;
      fraction = std::frexp(fraction * std::frexp(lu_.matrixLU()(i, i), &of_pivot), &of_product);
      exponent += of_pivot + of_product;
    }
  }

  T fraction = 1;
  int exponent = 0;

 private:
  Eigen::PartialPivLU<Matrix<T>> lu_;
};

struct Determinant : MatrixRule {
  static constexpr auto type = "MatrixDeterminant";

  static Shapes shapes(const Shapes& inputs) {
    side_of(inputs[0]);
    return {Shape{}};
  }

  template <class T> class Worker {
   public:
    Worker(const Determinant& /*rule*/, const Problem& problem) : scaled_(problem.rows) {}

    void operator()(const Item<T>& item) {
      scaled_.compute(item);
      *item.outputs[0] = std::ldexp(scaled_.fraction, scaled_.exponent);
    }

   private:
    ScaledDeterminant<T> scaled_;
  };

  template <class T> static void gradient(Backward& backward) {
    const Tensor<T> g = as_column(as_column(backward.upstream<T>()));
    give(backward, 0, g, scaled(g, cofactors(backward.input<T>())));
  }
};

/// Gives the sign of the determinant, and the logarithm of its magnitude.
struct LogDeterminant : MatrixRule {
  static constexpr auto type = "LogMatrixDeterminant";
  static constexpr std::size_t outputs = 2;

  static Shapes shapes(const Shapes& inputs) { return Shapes(2, Determinant::shapes(inputs)[0]); }

  template <class T> class Worker {
   public:
    Worker(const LogDeterminant& /*rule*/, const Problem& problem) : scaled_(problem.rows) {}

    void operator()(const Item<T>& item) {
      scaled_.compute(item);
      const T fraction = scaled_.fraction;
      *item.outputs[0] = fraction > 0 ? 1 : fraction < 0 ? -1 : std::abs(fraction);
      // A magnitude near 1 keeps its digits only if no multiple of log(2) is taken from its logarithm.
      const int kept = std::clamp(scaled_.exponent, -64, 64);
      *item.outputs[1] =
          std::log(std::ldexp(std::abs(fraction), kept)) + (scaled_.exponent - kept) * std::numbers::ln2_v<T>;
    }

   private:
    ScaledDeterminant<T> scaled_;
  };

  template <class T> static void gradient(Backward& backward) {
    if (backward.upstream_edge(1) == nullptr) return;
    const Tensor<T> a = backward.input<T>();
    const Tensor<T> g = as_column(as_column(backward.upstream<T>(1)));
    give(backward, 0, g, scaled(g, eliminate(a, eye_like(a), {{}, true})));
  }
};

}  // namespace detail::matrices

namespace linalg {

/// What `slogdet` gives. The determinant is `sign * exp(log_abs_determinant)`.
template <Floating T> struct SignedLogDeterminant {
  /// 1, -1, or 0 for a singular matrix.
  Tensor<T> sign;
  Tensor<T> log_abs_determinant;
};

/// The determinant of each matrix, whose derivatives are right at singular matrices too.
template <Floating T, Dim... Dims> Tensor<T> det(Tensor<T, Dims...> matrix, Name name = {}) {
  using namespace detail::matrices;
  const detail::OpScope scope(detail::edge_of(matrix), name.value_or("det"));
  return narrowed<T>(add_matrix_op<double>(Determinant{}, {detail::edge_of(widened(matrix))})[0], scope.result());
}

/// The sign of each determinant and the logarithm of its magnitude, which neither overflows nor underflows.
template <Floating T, Dim... Dims> SignedLogDeterminant<T> slogdet(Tensor<T, Dims...> matrix, Name name = {}) {
  using namespace detail::matrices;
  const detail::OpScope scope(detail::edge_of(matrix), name.value_or("slogdet"));
  const auto found = add_matrix_op<double>(LogDeterminant{}, {detail::edge_of(widened(matrix))});
  return {narrowed<T>(found[0], "sign"), narrowed<T>(found[1], "log_abs_determinant")};
}

}  // namespace linalg
}  // namespace weft
