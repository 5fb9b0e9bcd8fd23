// Eigen is slow to compile, so the test programs share one copy of the ops that use it, from matrix_ops.cpp.
#pragma once

#include <weft/linalg.hpp>

#define WEFT_TEST_MATRIX_OPS(declare)              \
  namespace weft::detail::matrices {               \
  declare class MatrixOp<Cholesky, double>;        \
  declare class MatrixOp<CompleteBasis, double>;   \
  declare class MatrixOp<Determinant, double>;     \
  declare class MatrixOp<GeneralSolve, double>;    \
  declare class MatrixOp<LogDeterminant, double>;  \
  declare class MatrixOp<Qr, double>;              \
  declare class MatrixOp<Svd, double>;             \
  declare class MatrixOp<SymmetricEigen, double>;  \
  declare class MatrixOp<TriangularSolve, double>; \
  }

WEFT_TEST_MATRIX_OPS(extern template)
