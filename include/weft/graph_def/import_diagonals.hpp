#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <vector>

#include "weft/graph_def/row.hpp"
#include "weft/ops/diagonal.hpp"

// The diagonals and bands of matrices.
namespace weft::detail::imports {

/// The number of the one diagonal that an input names. The first versions of these ops have no such input.
inline Dim diagonal_number(const TfNode& n, std::size_t input) {
  if (!n.type().ends_with("V2") && !n.type().ends_with("V3")) return 0;
  n.ignore({"align"});  // it places diagonals of unequal lengths
  const std::vector<Dim> k = n.integers(input);
  if (k.empty() || k.size() > 2) fail("k must be one or two numbers, but has shape ", n[input].shape());
  if (k.front() != k.back()) fail<UnimplementedError>("weft takes one diagonal, not those from ", k[0], " to ", k[1]);
  return k[0];
}

inline Value with_diagonal(const Value& x, const Value& diagonal, Dim k) {
  require_same_dtype(x, diagonal);
  return add_value(op_for(SetDiagonal{x.dtype(), k}), {x, diagonal});
}

/// A size of -1 is the least that holds the diagonal. If both are, the matrices are square.
inline Value matrices_around_diagonal(const TfNode& n) {
  const Dim k = diagonal_number(n, 1), rows = n.integer(2), columns = n.integer(3);
  if (rows == -1 && columns == -1)
    return with_diagonal(broadcast_like(n.scalar(4), Value(embed_diagonal(n[0].edge(), k, {}))), n[0], k);
  std::vector<Value> sizes = sizes_of(n[0]);
  const Value length = size_along(n[0], -1);
  sizes.back() = rows == -1 ? length - std::min<Dim>(k, 0) : scalar_like(length, rows);
  sizes.push_back(columns == -1 ? length + std::max<Dim>(k, 0) : scalar_like(length, columns));
  return with_diagonal(fill(sizes, n[4]), n[0], k);
}

inline Value band_as_listed(const TfNode& n) {
  if (n.is_known(1) && n.is_known(2)) return band_part(n[0], n.integer(1), n.integer(2));
  const Value lower = n.wide(1), upper = n.wide(2), below = positions_along(n[0], -2) - positions_along(n[0], -1);
  return where((lower < 0 || below <= lower) && (upper < 0 || -below <= upper), n[0], 0);
}

inline void add_diagonal_ops(const Rows& rows) {
  using Node = const TfNode&;
  rows.add("Diag", [](Node n) { return Value(embed_diagonal(n[0].edge(), std::nullopt, {})); });
  rows.add("DiagPart", [](Node n) { return Value(read_view(n[0].edge(), TensorDiagonal{})); });
  rows.add("MatrixDiag", [](Node n) { return Value(embed_diagonal(n[0].edge(), 0, {})); });
  rows.add({"MatrixDiagV2", "MatrixDiagV3"}, &matrices_around_diagonal);
  rows.add({"MatrixDiagPart", "MatrixDiagPartV2", "MatrixDiagPartV3"},
           [](Node n) { return Value(read_view(n[0].edge(), MatrixDiagonal{diagonal_number(n, 1)})); });
  rows.add({"MatrixSetDiag", "MatrixSetDiagV2", "MatrixSetDiagV3"},
           [](Node n) { return with_diagonal(n[0], n[1], diagonal_number(n, 2)); });
  rows.add("MatrixBandPart", &band_as_listed);
}

}  // namespace weft::detail::imports
