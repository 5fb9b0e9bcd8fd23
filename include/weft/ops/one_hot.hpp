#pragma once

#include <cstdint>
#include <initializer_list>
#include <string>

#include "weft/ops/gather.hpp"
#include "weft/ops/range.hpp"
#include "weft/ops/reduce.hpp"
#include "weft/ops/shape_carrier.hpp"

// Indices and lengths as masks.
namespace weft {

/// The keyword arguments of `one_hot`.
struct OneHotOptions {
  double on_value = 1;
  double off_value = 0;
  /// Where the new axis goes.
  Dim axis = -1;
  std::string name{};
};

namespace detail {

/// Its inputs are int64 indices and the scalars for on and off. The depth is a `Length`.
struct OneHot {
  DType dtype;
  Dim depth, axis;
  WEFT_ATTRIBUTES(dtype, depth, axis)
};

}  // namespace detail

/// A new axis of size `depth` that is on at each index and off elsewhere; an index out of range turns nothing on.
template <Element T = float, detail::TensorOrValue Indices = std::initializer_list<int>, detail::IntegerOperand Depth>
Tensor<T> one_hot(const Indices& indices, const Depth& depth, const OneHotOptions& options = {}, Location where = {}) {
  using Given = detail::ElementOf<Indices>;
  static_assert(Numeric<Given> && !Floating<Given>, "weft: indices must be integers; convert them with weft::cast");
  detail::GraphStore& graph = detail::graph_among(where, indices, depth);
  const detail::OpScope scope(graph, Name(options.name, where).value_or("one_hot"));
  const detail::Edges inputs{
      detail::add_cast<std::int64_t, Given>(detail::to_edge<Given>(graph, indices, {"indices", where}), {}),
      detail::add_scalar(graph, dtype_of<T>, options.on_value, "on_value"),
      detail::add_scalar(graph, dtype_of<T>, options.off_value, "off_value")};
  const detail::Length size = detail::length_of(depth);
  return detail::add_op<Tensor<T>>(detail::op_for(detail::OneHot{dtype_of<T>, size.number, options.axis}),
                                   size.after(inputs), scope.result());
}

/// A new last axis of size `maxlen` that is true for the first `lengths` positions.
template <Element T = bool, Index Length, Dim... Dims, detail::IndexOperand Longest>
Tensor<T> sequence_mask(Tensor<Length, Dims...> lengths, const Longest& maxlen, Name name = {}) {
  const auto in_its_graph = lengths.graph().as_default();
  const detail::OpScope scope(detail::edge_of(lengths), name.value_or("SequenceMask"));
  const Tensor<Length> positions = cast<Length>(weft::range(maxlen));
  const Tensor<bool> mask = positions < expand_dims(lengths, -1);
  return identity(cast<T>(mask), scope.result());
}

/// `sequence_mask` up to the longest of the lengths.
template <Element T = bool, Index Length, Dim... Dims>
Tensor<T> sequence_mask(Tensor<Length, Dims...> lengths, Name name = {}) {
  const Scalar<Length> longest = maximum(reduce_max(lengths, name.location()), 0, name.location());
  return sequence_mask<T>(lengths, longest, name);
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/one_hot.ipp"
#endif
