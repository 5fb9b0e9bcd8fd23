#pragma once

#include <cstdint>
#include <utility>

#include "weft/ops/gather.hpp"

namespace weft {

/// What `unique` gives.
template <Storable T, Index Out> struct Unique {
  /// The distinct elements, in the order in which they first occur.
  Tensor<T, None> y;
  /// For each element of the input, its position in `y`.
  Tensor<Out, None> idx;
};

/// What `unique_with_counts` gives.
template <Storable T, Index Out> struct UniqueWithCounts {
  /// The distinct elements, in the order in which they first occur.
  Tensor<T, None> y;
  /// For each element of the input, its position in `y`.
  Tensor<Out, None> idx;
  /// How often each element of `y` occurs.
  Tensor<Out, None> count;
};

namespace detail {

/// Numbers the distinct elements of a vector. It gives each one's first position as int64, the number of each element,
/// and how often each one occurs.
struct NumberDistinct {
  DType out_type;
  WEFT_ATTRIBUTES(out_type)
};

/// The three results of `unique_with_counts`.
Edges add_unique(OpPtr number_distinct, Edge x, Name name);

}  // namespace detail

/// The distinct elements of a vector, where each element is among them, and their counts. No NaN equals another.
template <Index Out = std::int32_t, Storable T, Dim... Dims>
UniqueWithCounts<T, Out> unique_with_counts(Tensor<T, Dims...> x, Name name = {}) {
  const detail::Edges found = detail::add_unique(detail::op_for<T>(detail::NumberDistinct{dtype_of<Out>}),
                                                 detail::edge_of(x), name.value_or("UniqueWithCounts"));
  return {detail::Handles::wrap<Tensor<T, None>>(found[0]), detail::Handles::wrap<Tensor<Out, None>>(found[1]),
          detail::Handles::wrap<Tensor<Out, None>>(found[2])};
}

/// The distinct elements of a vector, and where each element is among them. No NaN equals another.
template <Index Out = std::int32_t, Storable T, Dim... Dims>
Unique<T, Out> unique(Tensor<T, Dims...> x, Name name = {}) {
  const UniqueWithCounts<T, Out> found = unique_with_counts<Out>(std::move(x), name.value_or("Unique"));
  return {found.y, found.idx};
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/unique.ipp"
#endif
