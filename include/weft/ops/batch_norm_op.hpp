#pragma once

#include <cstdint>

#include "weft/ops/normalization.hpp"
#include "weft/ops/reshape.hpp"

// Batch normalization along the last axis as one op, for a layer that may be training.
namespace weft::detail {

/// The last three are for a layer whose `training` is a tensor.
enum BatchNormInput : std::uint8_t { norm_x, norm_gamma, norm_beta, norm_mean, norm_variance, norm_training };

/// It gives the normalized input, and the mean and the variance that it used: the batch's, or the given ones if it is
/// not training. For the gradient it saves what rounding took from the mean.
struct BatchNorm {
  double epsilon;
  bool has_flag;
  WEFT_ATTRIBUTES(epsilon, has_flag)
};

struct BatchNormGrad {
  BatchNorm forward;
  WEFT_ATTRIBUTES(forward)
};

/// A vector, if it is not empty, with so many more axes of size 1.
template <class T> Tensor<T> with_last_axes(Tensor<T> vector, int count) {
  for (; bool(vector) && count > 0; --count) vector = expand_dims(vector, -1);
  return vector;
}

/// The results of that op from plain ops, along any axis of an input whose rank is known.
template <class T> Edges plain_batch_norm(const BatchNorm& attrs, const Edges& inputs, int axis);

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/ops/batch_norm_op.ipp"
#endif
