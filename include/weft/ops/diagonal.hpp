#pragma once

#include <concepts>
#include <optional>
#include <string>

#include "weft/ops/reduce.hpp"
#include "weft/ops/shape.hpp"
#include "weft/ops/transpose.hpp"

// Diagonals of matrices and tensors. A diagonal is a strided view, so these ops read and write views.
namespace weft {

/// The keyword arguments of `eye`.
struct EyeOptions {
  detail::KeywordsOnly keywords{};
  /// By default, as many as there are rows.
  std::optional<Dim> num_columns{};
  /// The axes before those of the matrix, along which it repeats.
  Shape batch_shape{};
  std::string name{};
};

namespace detail {

/// Diagonal `k` of each matrix.
struct MatrixDiagonal {
  static constexpr auto type = "MatrixDiagPart";

  StridedView operator()(const Shape& shape) const;

  Dim k = 0;
  WEFT_ATTRIBUTES(k)
};

/// The elements whose positions along the first half of the axes equal those along the second half.
struct TensorDiagonal {
  static constexpr auto type = "DiagPart";

  StridedView operator()(const Shape& shape) const;
};

/// The transpose of the last two axes, whatever the rank.
struct SwapMatrixAxes {
  static constexpr auto type = "Transpose";
  static constexpr Rewrite rewrite = &simplify_transposes;

  StridedView operator()(const Shape& shape) const;
};

/// Zeros in the smallest shape that has the input as a diagonal: diagonal `k` of matrices, or else that of a tensor.
struct ZerosAroundDiagonal {
  DType dtype;
  std::optional<Dim> k;
  WEFT_ATTRIBUTES(dtype, k)
};

/// The first input, with the second as diagonal `k` of its matrices.
struct SetDiagonal {
  DType dtype;
  Dim k = 0;
  WEFT_ATTRIBUTES(dtype, k)
};

/// Throws if a shape is known to have fewer than two axes.
void require_matrices(const Shape& shape);

/// Puts `diagonal` among zeros, as diagonal `k` of matrices, or without `k` as that of a tensor.
Edge embed_diagonal(Edge diagonal, std::optional<Dim> k, Name name);

/// Ones on the diagonal of each matrix, in the dtype and shape of `like`.
Edge identity_like(Edge like, Name name = {});

Edge add_eye(DType dtype, Dim rows, const EyeOptions& options, Location where);

}  // namespace detail

/// An identity matrix, or a batch of them.
template <Element T = float> Tensor<T> eye(Dim num_rows, const EyeOptions& options = {}, Location where = {}) {
  return detail::Handles::wrap<Tensor<T>>(detail::add_eye(dtype_of<T>, num_rows, options, where));
}

/// A matrix with ones on its diagonal and zeros elsewhere.
template <Element T = float> Tensor<T> eye(Dim num_rows, std::integral auto num_columns, Location where = {}) {
  return eye<T>(num_rows, {.num_columns = static_cast<Dim>(num_columns)}, where);
}

/// An identity matrix whose size is a scalar tensor.
template <Element T = float, Index Size, Dim... Rank> Tensor<T> eye(Tensor<Size, Rank...> num_rows, Name name = {}) {
  const detail::OpScope scope(detail::edge_of(num_rows), name.value_or("eye"));
  return detail::Handles::wrap<Tensor<T>>(
      detail::embed_diagonal(detail::edge_of(ones<T>(reshape(num_rows, {1}))), 0, scope.result()));
}

/// Square matrices with the last axis of `diagonal` as their diagonal `k`, which is above the main one if positive.
template <Element T, Dim... Dims> Tensor<T> matrix_diag(Tensor<T, Dims...> diagonal, Dim k = 0, Name name = {}) {
  return detail::Handles::wrap<Tensor<T>>(
      detail::embed_diagonal(detail::edge_of(diagonal), k, name.value_or("MatrixDiag")));
}

/// Diagonal `k` of each matrix, which is above the main one if positive.
template <Storable T, Dim... Dims> Tensor<T> matrix_diag_part(Tensor<T, Dims...> x, Dim k = 0, Name name = {}) {
  return detail::Handles::wrap<Tensor<T>>(detail::read_view(detail::edge_of(x), detail::MatrixDiagonal{k}, name));
}

/// `x` with `diagonal` in place of diagonal `k` of each matrix.
template <Storable T, Dim... Dims, Dim... DiagonalDims>
Tensor<T, Dims...> matrix_set_diag(Tensor<T, Dims...> x, Tensor<T, DiagonalDims...> diagonal, Dim k = 0,
                                   Name name = {}) {
  return detail::add_op<Tensor<T, Dims...>>(detail::op_for(detail::SetDiagonal{dtype_of<T>, k}),
                                            {detail::edge_of(x), detail::edge_of(diagonal)}, name);
}

/// The tensor of twice the rank whose element `[i..., i...]` is `diagonal[i...]`, and whose others are zero.
template <Element T, Dim... Dims> Tensor<T> diag(Tensor<T, Dims...> diagonal, Name name = {}) {
  return detail::Handles::wrap<Tensor<T>>(
      detail::embed_diagonal(detail::edge_of(diagonal), std::nullopt, name.value_or("Diag")));
}

/// The elements `x[i..., i...]` of a tensor whose shape is one list of sizes twice, such as a square matrix.
template <Storable T, Dim... Dims> Tensor<T> diag_part(Tensor<T, Dims...> x, Name name = {}) {
  return detail::Handles::wrap<Tensor<T>>(detail::read_view(detail::edge_of(x), detail::TensorDiagonal{}, name));
}

/// The sum of the main diagonal of each matrix.
template <Numeric T, Dim... Dims> Tensor<T> trace(Tensor<T, Dims...> x, Name name = {}) {
  const detail::OpScope scope(detail::edge_of(x), name.value_or("Trace"));
  return reduce_sum(matrix_diag_part(x), {.axis = -1, .name = std::string(scope.result().text())});
}

/// `x` with its last two axes swapped.
template <Storable T, Dim... Dims> Tensor<T> matrix_transpose(Tensor<T, Dims...> x, Name name = {}) {
  return detail::Handles::wrap<Tensor<T>>(
      detail::read_view(detail::edge_of(x), detail::SwapMatrixAxes{}, name.value_or("matrix_transpose")));
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/diagonal.ipp"
#endif
