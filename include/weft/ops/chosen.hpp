#pragma once

#include "weft/ops/logic.hpp"

namespace weft::detail {

/// Where an element of `x` is the minimum or maximum that it went into. Such ties share the gradient equally.
template <class T> Tensor<bool> is_chosen(const Tensor<T>& x, const Tensor<T>& extreme) {
  const Tensor<bool> same = equal(x, extreme), broken = is_nan(x);
  return logical_or(same, broken);
}

}  // namespace weft::detail
