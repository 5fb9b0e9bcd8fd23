#pragma once

#include <cstddef>
#include <initializer_list>
#include <optional>
#include <string>

#include "weft/graph/operand.hpp"

// Looking slices up by index, and adding them back: each is the other's gradient.
namespace weft {

/// The keyword arguments of `gather`.
struct GatherOptions {
  /// The axis that is indexed; by default, the first after the batch axes.
  std::optional<Dim> axis{};
  /// How many leading axes the indices share with the params; counted from the indices' rank if negative.
  Dim batch_dims = 0;
  std::string name{};
};

namespace detail {

/// Which axes of the params a look-up shares with its indices, and which it indexes.
struct Lookup {
  int batch_rank(const Shape& indices) const;
  int axis_of(const Shape& params, const Shape& indices) const;

  Shape result(const Shape& params, const Shape& indices) const;

  std::optional<Dim> axis;
  Dim batch_dims = 0;
  WEFT_ATTRIBUTES(axis, batch_dims)
};

/// The params as (batches, tables, length, width), and the indices as (batches, count).
struct LookupSizes {
  LookupSizes(const Lookup& lookup, const Shape& params, const Shape& indices);
  std::size_t batches, tables, length, width, count;
};

/// Its first input as int64, once each index is known to lie in the second. The ops that use them then cannot fail.
struct CheckIndices {
  Lookup lookup;
  WEFT_ATTRIBUTES(lookup)
};

Edge check_indices(Edge indices, Edge params, Lookup lookup);

/// Zeros in the shape of the third input, to which the first is added at the checked indices in the second. An
/// optimizer reads those inputs in place of the result, which is then never computed.
struct ScatterSum {
  DType dtype;
  Lookup lookup;
  WEFT_ATTRIBUTES(dtype, lookup)
};

Edge add_scatter_sum(Edge values, Edge checked, Edge like, Lookup lookup);

struct Gather {
  DType dtype;
  Lookup lookup;
  WEFT_ATTRIBUTES(dtype, lookup)
};

Edge add_gather(Edge params, Edge checked, Lookup lookup, Name name = {});

/// A tensor, a number or an array of int32 or int64.
template <class X>
concept IndexOperand = TensorOrValue<X> && Index<ElementOf<X>>;

}  // namespace detail

/// The slices of `params` at `indices` along an axis, which the axes of the indices replace.
template <Storable T, Dim... Dims, detail::IndexOperand Indices = std::initializer_list<int>>
Tensor<T> gather(Tensor<T, Dims...> params, const Indices& indices, const GatherOptions& options = {},
                 Location where = {}) {
  const detail::Edge table = detail::edge_of(params, where);
  const detail::OpScope scope(table, Name(options.name, where).value_or("GatherV2"));
  const detail::Lookup lookup{options.axis, options.batch_dims};
  const detail::Edge given =
      detail::to_edge<detail::ElementOf<Indices>>(*table->node->graph, indices, {"indices", where});
  return detail::Handles::wrap<Tensor<T>>(
      detail::add_gather(table, detail::check_indices(given, table, lookup), lookup, scope.result()));
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/gather.ipp"
#endif
