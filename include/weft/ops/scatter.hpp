#pragma once

#include <cstdint>
#include <string>

#include "weft/ops/gather.hpp"
#include "weft/ops/shape_carrier.hpp"

// Reading and writing slices by indices into several leading axes. Those axes are merged into one, so that the kernels
// see only numbered rows.
namespace weft {

/// The keyword arguments of `gather_nd`.
struct GatherNdOptions {
  /// How many leading axes the indices share with the params.
  Dim batch_dims = 0;
  std::string name{};
};

namespace detail {

/// How a new element meets the one that is there.
enum class Combine : std::uint8_t { update, add, sub, mul, min, max };

/// Checks the coordinates along the last axis of its first input against the shape of its second. It gives their row
/// numbers once the indexed axes are merged.
struct NdRows {
  Dim batch_dims = 0;
  WEFT_ATTRIBUTES(batch_dims)
};

/// The shape of the first input with those axes merged that the second indexes.
struct MergedIndexedAxes {
  Shape operator()(const Shapes& inputs) const;

  Dim batch_dims = 0;
  WEFT_ATTRIBUTES(batch_dims)
};

Edge add_nd_rows(Edge indices, Edge params, Dim batch_dims = 0);

Edge add_gather_nd(Edge params, Edge indices, Dim batch_dims, Name name);

/// Its first input, with the rows of its third combined into those that its checked second lists.
struct Scatter {
  Combine how;
  WEFT_ATTRIBUTES(how)
};

/// Its first input with zeros for each row whose checked index, in the second, comes again later. The third is the
/// table.
struct KeepLastRows {
  DType dtype;
  WEFT_ATTRIBUTES(dtype)
};

Edge add_scatter_nd(OpPtr scatter, Edge tensor, Edge indices, Edge updates, Name name);

Edge add_scatter_onto_zeros(OpPtr scatter, Edge indices, Edge updates, const IntegerArguments& shape, Name name);

template <class T, class Indices, class Updates>
Edge scatter_nd_into(Edge tensor, Combine how, const Indices& indices, const Updates& updates, Name name) {
  GraphStore& graph = *tensor->node->graph;
  const OpScope scope(graph, name);
  const Edge at = to_edge<ElementOf<Indices>>(graph, indices, "indices");
  return add_scatter_nd(op_for<T>(Scatter{how}), tensor, at, to_edge<T>(graph, updates, "updates"), scope.result());
}

}  // namespace detail

/// The slices of `params` at the coordinates that run along the last axis of `indices`.
template <Storable T, Dim... Dims, detail::IndexOperand Indices = xt::xarray<int>>
Tensor<T> gather_nd(Tensor<T, Dims...> params, const Indices& indices, const GatherNdOptions& options = {},
                    Location where = {}) {
  const detail::Edge table = detail::edge_of(params, where);
  const detail::OpScope scope(table, Name(options.name, where).value_or("GatherNd"));
  const detail::Edge at = detail::to_edge<detail::ElementOf<Indices>>(*table->node->graph, indices, {"indices", where});
  return detail::Handles::wrap<Tensor<T>>(detail::add_gather_nd(table, at, options.batch_dims, scope.result()));
}

/// Zeros in `shape`, to which the slices of `updates` are added at the coordinates in `indices`.
template <detail::IndexOperand Indices = xt::xarray<int>, Numeric T, Dim... Dims>
Tensor<T> scatter_nd(const Indices& indices, Tensor<T, Dims...> updates, const detail::IntegerArguments& shape,
                     Name name = {}) {
  const detail::Edge values = detail::edge_of(updates, name.location());
  detail::GraphStore& graph = *values->node->graph;
  const detail::OpScope scope(graph, name.value_or("ScatterNd"));
  const detail::Edge at = detail::to_edge<detail::ElementOf<Indices>>(graph, indices, "indices");
  return detail::Handles::wrap<Tensor<T>>(detail::add_scatter_onto_zeros(
      detail::op_for<T>(detail::Scatter{detail::Combine::add}), at, values, shape, scope.result()));
}

/// A copy of `tensor` with the slices at the coordinates in `indices` replaced; of equal indices, the last wins.
template <Element T, Dim... Dims, detail::IndexOperand Indices = xt::xarray<int>,
          detail::TensorOrValue X = xt::xarray<T>>
Tensor<T, Dims...> tensor_scatter_nd_update(Tensor<T, Dims...> tensor, const Indices& indices, const X& updates,
                                            Name name = {}) {
  return detail::Handles::wrap<Tensor<T, Dims...>>(detail::scatter_nd_into<T>(
      detail::edge_of(tensor), detail::Combine::update, indices, updates, name.value_or("TensorScatterUpdate")));
}

/// A copy of `tensor` with `updates` added to the slices at the coordinates in `indices`.
template <Numeric T, Dim... Dims, detail::IndexOperand Indices = xt::xarray<int>,
          detail::TensorOrValue X = xt::xarray<T>>
Tensor<T, Dims...> tensor_scatter_nd_add(Tensor<T, Dims...> tensor, const Indices& indices, const X& updates,
                                         Name name = {}) {
  return detail::Handles::wrap<Tensor<T, Dims...>>(detail::scatter_nd_into<T>(
      detail::edge_of(tensor), detail::Combine::add, indices, updates, name.value_or("TensorScatterAdd")));
}

/// A copy of `tensor` with `updates` subtracted from the slices at the coordinates in `indices`.
template <Numeric T, Dim... Dims, detail::IndexOperand Indices = xt::xarray<int>,
          detail::TensorOrValue X = xt::xarray<T>>
Tensor<T, Dims...> tensor_scatter_nd_sub(Tensor<T, Dims...> tensor, const Indices& indices, const X& updates,
                                         Name name = {}) {
  return detail::Handles::wrap<Tensor<T, Dims...>>(detail::scatter_nd_into<T>(
      detail::edge_of(tensor), detail::Combine::sub, indices, updates, name.value_or("TensorScatterSub")));
}

/// A copy of `tensor` in which the slices at the coordinates in `indices` are at most the `updates`.
template <Numeric T, Dim... Dims, detail::IndexOperand Indices = xt::xarray<int>,
          detail::TensorOrValue X = xt::xarray<T>>
Tensor<T, Dims...> tensor_scatter_nd_min(Tensor<T, Dims...> tensor, const Indices& indices, const X& updates,
                                         Name name = {}) {
  return detail::Handles::wrap<Tensor<T, Dims...>>(detail::scatter_nd_into<T>(
      detail::edge_of(tensor), detail::Combine::min, indices, updates, name.value_or("TensorScatterMin")));
}

/// A copy of `tensor` in which the slices at the coordinates in `indices` are at least the `updates`.
template <Numeric T, Dim... Dims, detail::IndexOperand Indices = xt::xarray<int>,
          detail::TensorOrValue X = xt::xarray<T>>
Tensor<T, Dims...> tensor_scatter_nd_max(Tensor<T, Dims...> tensor, const Indices& indices, const X& updates,
                                         Name name = {}) {
  return detail::Handles::wrap<Tensor<T, Dims...>>(detail::scatter_nd_into<T>(
      detail::edge_of(tensor), detail::Combine::max, indices, updates, name.value_or("TensorScatterMax")));
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/scatter.ipp"
#endif
