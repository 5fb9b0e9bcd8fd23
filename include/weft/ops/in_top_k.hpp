#pragma once

#include "weft/graph/builder.hpp"

namespace weft {
namespace detail {

struct InTopK {
  Dim count;
  WEFT_ATTRIBUTES(count)
};

}  // namespace detail

namespace nn {

/// For each row of `predictions`, whether fewer than `k` classes score above the class that `targets` numbers. It is
/// false if the row has a NaN, or the target's score is infinite.
template <Floating T, Dim... A, Index Target, Dim... B>
Tensor<bool, B...> in_top_k(Tensor<T, A...> predictions, Tensor<Target, B...> targets, Dim k, Name name = {}) {
  return detail::add_op<Tensor<bool, B...>>(detail::op_for<T>(detail::InTopK{k}),
                                            {detail::edge_of(predictions), detail::edge_of(targets)}, name);
}

}  // namespace nn
}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/in_top_k.ipp"
#endif
