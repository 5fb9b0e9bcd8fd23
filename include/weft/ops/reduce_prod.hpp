#pragma once

#include "weft/ops/reduce.hpp"

namespace weft {
namespace detail {

/// `g * x`, but zero where `g` is, whatever `x` is.
template <class T> Tensor<T> times_upstream(const Tensor<T>& g, const Tensor<T>& x) {
  const Tensor<T> product = g * x;
  return elementwise<KeepZero>({}, g, product);
}

/// Along an axis, gives a state and then sets it to `a * state + b`. Its gradient is the same op in the other
/// direction, so products have derivatives of every order that divide by nothing.
struct Recurrence {
  Dim axis;
  bool reverse;
  double initial;
  WEFT_ATTRIBUTES(axis, reverse, initial)
};

struct ProdRule {
  static constexpr auto name = "Prod";
};

}  // namespace detail

/// The product, whose derivatives are right at zeros too.
WEFT_REDUCTION(reduce_prod, Numeric, detail::reduce<detail::ProdRule>)

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/reduce_prod.ipp"
#endif
