#pragma once

#include <cstdint>
#include <string>
#include <utility>

#include "weft/graph/operand.hpp"

// Sorting, and searching what is sorted. NaN counts as the largest number.
namespace weft {

/// The order that a sort gives.
enum class Direction : std::uint8_t { ascending, descending };

/// The keyword arguments of `sort` and `argsort`.
struct SortOptions {
  Dim axis = -1;
  Direction direction = Direction::ascending;
  std::string name{};
};

/// Whether `searchsorted` puts a value before the elements that equal it, or after them.
enum class Side : std::uint8_t { left, right };

/// The keyword arguments of `searchsorted`.
struct SearchSortedOptions {
  Side side = Side::left;
  std::string name{};
};

namespace detail {

/// The int32 positions that sort each line along an axis.
struct SortOrder {
  Dim axis;
  Direction direction;
  WEFT_ATTRIBUTES(axis, direction)
};

/// Puts each line of its first input in the order that its second gives, or back from it: each is the other's gradient.
struct Permute {
  DType dtype;
  Dim axis;
  bool inverse = false;
  WEFT_ATTRIBUTES(dtype, axis, inverse)
};

Edge add_sort(OpPtr sort_order, Edge x, Name name);

struct SearchSorted {
  DType out_type;
  Side side;
  WEFT_ATTRIBUTES(out_type, side)
};

}  // namespace detail

/// The positions that sort `x` along an axis. Equal elements keep their order, and NaN counts as largest.
template <Numeric T, Dim... Dims>
Tensor<std::int32_t, Dims...> argsort(Tensor<T, Dims...> x, const SortOptions& options = {}, Location where = {}) {
  return detail::add_op<Tensor<std::int32_t, Dims...>>(
      detail::op_for<T>(detail::SortOrder{options.axis, options.direction}), {detail::edge_of(x, where)},
      Name(options.name, where).value_or("argsort"));
}

/// `argsort` with its axis by position.
template <Numeric T, Dim... Dims, detail::PlainInteger Axis>
Tensor<std::int32_t, Dims...> argsort(Tensor<T, Dims...> x, Axis axis, Direction direction = Direction::ascending,
                                      Location where = {}) {
  return weft::argsort(std::move(x), {static_cast<Dim>(axis), direction}, where);
}

/// `x` sorted along an axis; NaN counts as largest.
template <Numeric T, Dim... Dims>
Tensor<T, Dims...> sort(Tensor<T, Dims...> x, const SortOptions& options = {}, Location where = {}) {
  return detail::Handles::wrap<Tensor<T, Dims...>>(
      detail::add_sort(detail::op_for<T>(detail::SortOrder{options.axis, options.direction}), detail::edge_of(x, where),
                       {options.name, where}));
}

/// `sort` with its axis by position.
template <Numeric T, Dim... Dims, detail::PlainInteger Axis>
Tensor<T, Dims...> sort(Tensor<T, Dims...> x, Axis axis, Direction direction = Direction::ascending,
                        Location where = {}) {
  return weft::sort(std::move(x), {static_cast<Dim>(axis), direction}, where);
}

/// For each of the `values`, where it would go in the last axis of `sorted`, which ascends. The two share all other
/// axes, unless `sorted` is a vector.
template <Index Out = std::int32_t, Numeric T, Dim... Dims, detail::TensorOrValue Values = xt::xarray<T>>
detail::TensorFor<Values, Out> searchsorted(Tensor<T, Dims...> sorted, const Values& values,
                                            const SearchSortedOptions& options = {}, Location where = {}) {
  const detail::Edge lines = detail::edge_of(sorted, where);
  const detail::OpScope scope(lines, Name(options.name, where).value_or("searchsorted"));
  const detail::Edge sought = detail::to_edge<T>(*lines->node->graph, values, {"values", where});
  return detail::add_op<detail::TensorFor<Values, Out>>(
      detail::op_for<T>(detail::SearchSorted{dtype_of<Out>, options.side}), {lines, sought}, scope.result());
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/sort.ipp"
#endif
