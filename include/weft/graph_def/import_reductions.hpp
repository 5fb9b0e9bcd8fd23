#pragma once

#include <initializer_list>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "weft/graph_def/row.hpp"
#include "weft/ops/assertion.hpp"

// Reductions, running sums and products of matrices.
namespace weft::detail::imports {

/// The axes in input 1. For all axes of a tensor of unknown rank, TensorFlow writes `range(0, rank(x))`.
inline Axes reduced_axes(const TfNode& n) {
  const Node& listing = *n[1].edge()->node;
  if (!n[0].has_rank() && is_op(listing, "Range")) {
    const Node& limit = *listing.inputs[1]->node;
    const auto is = [&](std::size_t input, Dim number) {
      return IntegerArgument(listing.inputs[input]).known().value == number;
    };
    if (is_op(limit, "Rank") && n[0].is(limit.inputs[0]) && is(0, 0) && is(2, 1)) return Axes::all();
  }
  return n.integers(1);
}

/// Integers are summed in their own dtype, and the root is truncated.
inline Value euclidean_norm(const Value& x, const Axes& axes, bool keepdims) {
  if (is_floating(x.dtype())) return reduce_norm(x, axes, keepdims);
  return cast(sqrt(cast(reduce_sum(square(x), axes, keepdims), DType::float64)), x.dtype());
}

/// The first three inputs are the coordinates, the values and the shape of a sparse matrix.
inline Value sparse_product(const TfNode& n) {
  std::vector<Value> places = unstack(cast(index_edge(n[0].set_shape({None, 2})), DType::int64), 1);
  n[2].set_shape({2});
  std::vector<Value> sizes = n.elements(2);
  if (n.attr("adjoint_a", false)) std::swap(places[0], places[1]), std::swap(sizes[0], sizes[1]);
  n[3].set_shape({None, None});
  const Value dense = n.attr("adjoint_b", false) ? transpose(n[3]) : n[3];
  const Value columns =
      provided_that((sizes[1] == size_along(dense, 0)).edge(), "the matrices' inner sizes differ", places[1].edge());
  const Value terms = expand_dims(n[1].set_shape({places[0].size(0)}), 1) * gather(dense, columns);
  return scatter_nd(zeros({sizes[0], size_along(dense, 1)}, dense.dtype()), expand_dims(places[0], 1), terms,
                    Combine::add);
}

inline Value product(const TfNode& n) {
  // These only tell a compiler which products belong to a gradient.
  n.ignore({"grad_a", "grad_b", "grad_x", "grad_y"});
  if (n.type() == "SparseMatMul") n.ignore({"a_is_sparse", "b_is_sparse"});  // hints that a dense matrix has many zeros
  if (!n.type().starts_with("Batch"))
    return matmul(n[0], n[1], n.attr("transpose_a", false), n.attr("transpose_b", false));
  if (n.type() != "BatchMatMulV3") return matmul(n[0], n[1], n.attr("adj_x", false), n.attr("adj_y", false));
  const auto dtype = n.attr<DType>("Tout");
  return matmul(cast(n[0], dtype), cast(n[1], dtype), n.attr("adj_x", false), n.attr("adj_y", false));
}

inline void add_reduction_ops(const Rows& rows) {
  using Node = const TfNode&;
  struct Reduction {
    const char* type;
    Value (*function)(const Value&, const Axes&, bool);
  };
  const std::initializer_list<Reduction> all{
      {"All", &reduce_all},   {"Any", &reduce_any},   {"EuclideanNorm", &euclidean_norm},
      {"Max", &reduce_max},   {"Mean", &reduce_mean}, {"Min", &reduce_min},
      {"Prod", &reduce_prod}, {"Sum", &reduce_sum}};
  for (const Reduction& op : all) {
    rows.add(op.type, [op](Node n) { return op.function(n[0], reduced_axes(n), n.attr("keep_dims", false)); });
  }
  rows.add("L2Loss", [](Node n) { return reduce_sum(square(n[0])) * 0.5; });
  rows.add({"ArgMax", "ArgMin"}, [](Node n) {
    const Value x = n[0].dtype() == DType::boolean ? cast(n[0], DType::uint8) : n[0];
    return arg_extreme(x, {n.type() == "ArgMax", n.integer(1)}, n.attr("output_type", DType::int64));
  });
  rows.add("Cumsum",
           [](Node n) { return cumsum(n[0], n.integer(1), n.attr("exclusive", false), n.attr("reverse", false)); });
  rows.add("Cumprod",
           [](Node n) { return cumprod(n[0], n.integer(1), n.attr("exclusive", false), n.attr("reverse", false)); });
  rows.add({"MatMul", "BatchMatMul", "BatchMatMulV2", "BatchMatMulV3", "SparseMatMul"}, &product);
  rows.add("SparseTensorDenseMatMul", &sparse_product);
  rows.add("Einsum", [](Node n) { return untyped::einsum(n.attr<std::string>("equation"), n.inputs()); });
}

}  // namespace weft::detail::imports
