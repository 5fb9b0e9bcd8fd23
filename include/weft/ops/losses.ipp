#pragma once

#include "weft/ops/losses.hpp"

namespace weft {

namespace detail {

template <class T>
Tensor<T> weighted_loss(const Tensor<T>& each, const LossWeights& given, losses::Reduction reduction) {
  using enum losses::Reduction;
  const bool is_weighted = given.tensor || given.number != 1;
  const Tensor<T> weights = weights_for(each, given);
  Tensor<T> loss = is_weighted ? weighted(each, weights) : each;
  if (reduction != none) loss = reduce_sum(loss);
  if (reduction != none && reduction != sum) {
    const Tensor<T> total =
        !is_weighted || reduction == sum_over_batch_size
            ? count_along(each, Axes::all())
            : Tensor<T>(reduce_sum(reduction == mean ? weights : cast<T>(Tensor<bool>(not_equal(weights, 0)))));
    loss = divide_or_zero(loss, total, "value");
  }
  collect(GraphKeys::losses, edge_of(loss));
  return loss;
}

}  // namespace detail

}  // namespace weft
