#pragma once

#include <cstdio>
#include <string>
#include <vector>

#include "weft/graph/builder.hpp"

namespace weft {

/// The keyword arguments of `print`.
struct PrintOptions {
  /// The text at the start of the line.
  std::string message{};
  /// Only so many runs in each session print, or all if it is negative.
  Dim first_n = -1;
  /// The most elements of each tensor to show, or all if it is negative.
  Dim summarize = 3;
  /// Where the line goes. A file must stay open while sessions run the op.
  std::FILE* output_stream = stderr;
  std::string name{};
};

namespace detail {

Edge add_print(Edge x, const Edges& data, const PrintOptions& options, Location where);

}  // namespace detail

/// The value of `x`. Each run that computes it also prints a line with the tensors of `data`.
template <Storable T, Dim... Dims>
Tensor<T, Dims...> print(Tensor<T, Dims...> x, const std::vector<AnyTensor>& data, const PrintOptions& options = {},
                         Location where = {}) {
  return detail::Handles::wrap<Tensor<T, Dims...>>(
      detail::add_print(detail::edge_of(x, where), detail::edges_of(data, where), options, where));
}

/// The value of `x`. Each run that computes it also prints it.
template <Storable T, Dim... Dims>
Tensor<T, Dims...> print(Tensor<T, Dims...> x, const PrintOptions& options = {}, Location where = {}) {
  return weft::print(x, std::vector<AnyTensor>{x}, options, where);
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/print.ipp"
#endif
