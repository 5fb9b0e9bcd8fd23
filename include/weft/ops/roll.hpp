#pragma once

#include "weft/core/axes.hpp"
#include "weft/ops/integer_arguments.hpp"

namespace weft {
namespace detail {

/// Shifts its first input cyclically. Its second has a shift for each of the axes, or is a scalar for one.
struct Roll {
  DType dtype;
  IntegerList axes;
  /// Which of the axes this op shifts.
  int entry;
  bool backwards = false;
  WEFT_ATTRIBUTES(dtype, axes, entry, backwards)
};

/// One shift or a list of them.
struct Shifts : IntegerArguments {
  using IntegerArguments::IntegerArguments;
  template <PlainInteger Integer> Shifts(Integer shift) : IntegerArguments{IntegerArgument(shift)} {}
};

Edge add_roll(Edge x, const IntegerArguments& shifts, const Axes& axes, Name name);

}  // namespace detail

/// `x` with its elements moved `shift` places up each listed axis; those that pass the end come back in at the start.
template <Storable T, Dim... Dims>
Tensor<T, Dims...> roll(Tensor<T, Dims...> x, const detail::Shifts& shift, const Axes& axis, Name name = {}) {
  return detail::Handles::wrap<Tensor<T, Dims...>>(detail::add_roll(detail::edge_of(x), shift, axis, name));
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/roll.ipp"
#endif
