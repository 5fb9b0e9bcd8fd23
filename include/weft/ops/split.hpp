#pragma once

#include <concepts>
#include <string>
#include <vector>

#include "weft/ops/concat.hpp"

namespace weft {

/// The keyword arguments of `unstack`.
struct UnstackOptions {
  /// The size of the axis, which must be given if the graph does not know it.
  Dim num = None;
  Dim axis = 0;
  std::string name{};
};

namespace detail {

Edges split_equally(Edge x, Dim parts, Dim axis, Name name);

Edges split_by_sizes(Edge x, const IntegerList& sizes, Dim axis, Name name);

Edges add_unstack(Edge x, Dim num, Dim axis, Name name);

}  // namespace detail

/// Cuts an axis into `count` equal parts.
template <Storable T, Dim... Dims, std::integral Count>
std::vector<Tensor<T>> split(Tensor<T, Dims...> x, Count count, Dim axis = 0, Name name = {}) {
  return detail::wrap_all<Tensor<T>>(
      detail::split_equally(detail::edge_of(x), static_cast<Dim>(count), axis, name.value_or("split")));
}

/// Cuts an axis into parts of the given sizes, of which one may be -1 to take the rest.
template <Storable T, Dim... Dims>
std::vector<Tensor<T>> split(Tensor<T, Dims...> x, const detail::IntegerList& sizes, Dim axis = 0, Name name = {}) {
  return detail::wrap_all<Tensor<T>>(detail::split_by_sizes(detail::edge_of(x), sizes, axis, name.value_or("split")));
}

/// The slices along an axis, each without that axis.
template <Storable T, Dim... Dims>
std::vector<Tensor<T>> unstack(Tensor<T, Dims...> x, const UnstackOptions& options = {}, Location where = {}) {
  return detail::wrap_all<Tensor<T>>(detail::add_unstack(detail::edge_of(x), options.num, options.axis,
                                                         Name(options.name, where).value_or("unstack")));
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/split.ipp"
#endif
