// Solves and factorizations for an import; link weft::linalg.
#pragma once

#include "weft/system/hide_macros.hpp"

#include "weft/graph_def/row.hpp"
#include "weft/linalg/cholesky.hpp"
#include "weft/linalg/determinant.hpp"
#include "weft/linalg/eigh.hpp"
#include "weft/linalg/qr.hpp"
#include "weft/linalg/solve.hpp"
#include "weft/linalg/svd.hpp"

namespace weft {
namespace detail::imports {

/// Adds a row that takes the node, and its first input as a tensor of float or double.
template <class Row> void add_matrix_row(const Rows& rows, const char* type, Row row) {
  rows.add(type, [type, row](const TfNode& n) {
    return dispatch(type, n[0].dtype(), floating_dtypes,
                    [&]<class T>(T /*zero*/) -> Results { return row(n, n[0].as<T>()); });
  });
}

}  // namespace detail::imports

/// TensorFlow's solves and factorizations, as in `standard_ops().add(linalg_ops())`.
inline OpTable linalg_ops() {
  using detail::imports::add_matrix_row, detail::imports::Results;
  using Node = const detail::imports::TfNode&;
  OpTable table;
  const detail::imports::Rows rows(table);
  add_matrix_row(rows, "Cholesky", [](Node /*n*/, const auto& a) { return Results{linalg::cholesky(a)}; });
  add_matrix_row(rows, "MatrixDeterminant", [](Node /*n*/, const auto& a) { return Results{linalg::det(a)}; });
  add_matrix_row(rows, "LogMatrixDeterminant", [](Node /*n*/, const auto& a) {
    const auto [sign, logarithm] = linalg::slogdet(a);
    return Results{sign, logarithm};
  });
  add_matrix_row(rows, "MatrixInverse",
                 [](Node n, const auto& a) { return Results{linalg::inv(a, {.adjoint = n.attr("adjoint", false)})}; });
  add_matrix_row(rows, "MatrixSolve", []<class T>(Node n, const Tensor<T>& a) {
    return Results{linalg::solve(a, n[1].as<T>(), {.adjoint = n.attr("adjoint", false)})};
  });
  add_matrix_row(rows, "MatrixTriangularSolve", []<class T>(Node n, const Tensor<T>& a) {
    return Results{linalg::triangular_solve(a, n[1].as<T>(),
                                            {.lower = n.attr("lower", true), .adjoint = n.attr("adjoint", false)})};
  });
  add_matrix_row(rows, "Qr", [](Node n, const auto& a) {
    const auto [q, r] = linalg::qr(a, {.full_matrices = n.attr("full_matrices", false)});
    return Results{q, r};
  });
  // Vectors that are not asked for are empty tensors.
  add_matrix_row(rows, "SelfAdjointEigV2", []<class T>(Node n, const Tensor<T>& a) {
    if (!n.attr("compute_v", true)) return Results{linalg::eigvalsh(a), zeros<T>({0})};
    const auto [e, v] = linalg::eigh(a);
    return Results{e, v};
  });
  add_matrix_row(rows, "Svd", []<class T>(Node n, const Tensor<T>& a) {
    const bool has_vectors = n.attr("compute_uv", true);
    const auto [s, u, v] = linalg::svd(a, {.full_matrices = n.attr("full_matrices", false), .compute_uv = has_vectors});
    return has_vectors ? Results{s, u, v} : Results{s, zeros<T>({0}), zeros<T>({0})};
  });
  return table;
}

}  // namespace weft

#include "weft/system/restore_macros.hpp"
