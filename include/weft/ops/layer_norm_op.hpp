#pragma once

#include "weft/ops/normalization.hpp"

// Layer normalization along the last axis as one op.
namespace weft::detail {

/// It takes the input, gamma and beta.
struct LayerNorm {
  double epsilon;
  WEFT_ATTRIBUTES(epsilon)
};

struct LayerNormGrad {
  LayerNorm forward;
  WEFT_ATTRIBUTES(forward)
};

/// The same from plain ops, along any axes. Gamma and beta may be empty.
template <class T>
Tensor<T> plain_layer_norm(const Tensor<T>& x, const Axes& axes, const Tensor<T>& gamma, const Tensor<T>& beta,
                           double epsilon) {
  const Deviations<T> spread(x, axes);
  return nn::batch_normalization(spread.deviations, spread.residual, spread.variance, beta, gamma, epsilon);
}

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/ops/layer_norm_op.ipp"
#endif
