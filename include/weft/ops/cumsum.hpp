#pragma once

#include <string>

#include "weft/graph/builder.hpp"

namespace weft {

/// The keyword arguments of `cumsum` and `cumprod`.
struct CumsumOptions {
  Dim axis = 0;
  /// Whether each sum or product stops before its own element.
  bool exclusive = false;
  /// Whether they start from the far end.
  bool reverse = false;
  std::string name{};
};

namespace detail {

struct Cumsum {
  Dim axis;
  bool exclusive, reverse;
  WEFT_ATTRIBUTES(axis, exclusive, reverse)
};

struct Cumprod {
  Dim axis;
  bool exclusive, reverse;
  WEFT_ATTRIBUTES(axis, exclusive, reverse)
};

}  // namespace detail

/// The running sums along an axis. Floats are added up in double precision.
template <Numeric T, Dim... Dims>
Tensor<T, Dims...> cumsum(Tensor<T, Dims...> x, const CumsumOptions& options = {}, Location where = {}) {
  return detail::add_op<Tensor<T, Dims...>>(
      detail::op_for<T>(detail::Cumsum{options.axis, options.exclusive, options.reverse}), {detail::edge_of(x)},
      {options.name, where});
}

/// The running products along an axis, whose derivatives are right at zeros too.
template <Numeric T, Dim... Dims>
Tensor<T, Dims...> cumprod(Tensor<T, Dims...> x, const CumsumOptions& options = {}, Location where = {}) {
  return detail::add_op<Tensor<T, Dims...>>(
      detail::op_for<T>(detail::Cumprod{options.axis, options.exclusive, options.reverse}), {detail::edge_of(x)},
      {options.name, where});
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/cumsum.ipp"
#endif
