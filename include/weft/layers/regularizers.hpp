#pragma once

#include "weft/ops/hyperparameter.hpp"
#include "weft/ops/statistics.hpp"
#include "weft/variable/scope.hpp"

// These are templates so that only programs that call them compile their kernels.
namespace weft {
namespace detail {

/// A regularizer of floating variables, which a scale of 0 turns off.
template <class Penalty> Regularizer scaled_penalty(bool is_off, Penalty penalty) {
  return [=](const AnyTensor& variable) -> AnyTensor {
    if (is_off || !is_floating(variable.dtype())) return {};
    if (variable.dtype() == DType::float32) return penalty(variable.as<float>());
    return penalty(variable.as<double>());
  };
}

}  // namespace detail

namespace layers {

/// `scale` times the sum of a variable's magnitudes.
template <detail::Number U> Regularizer l1_regularizer(U scale, Location where = {}) {
  detail::require_in(detail::not_negative, "a regularizer's scale", scale, where);
  return detail::scaled_penalty(scale == 0, [=](auto x) { return multiply(reduce_sum(abs(x)), scale); });
}

/// `scale` times half the sum of a variable's squares, as in Slim.
template <detail::Number U> Regularizer l2_regularizer(U scale, Location where = {}) {
  detail::require_in(detail::not_negative, "a regularizer's scale", scale, where);
  return detail::scaled_penalty(scale == 0, [=](auto x) { return multiply(nn::l2_loss(x), scale); });
}

/// The sum of `l1_regularizer` and `l2_regularizer`.
template <detail::Number U, detail::Number V>
Regularizer l1_l2_regularizer(U scale_l1, V scale_l2, Location where = {}) {
  const Regularizer l1 = l1_regularizer(scale_l1, where);
  const Regularizer l2 = l2_regularizer(scale_l2, where);
  if (scale_l1 == 0 || scale_l2 == 0) return scale_l1 == 0 ? l2 : l1;
  return detail::scaled_penalty(false, [=]<class X>(X x) { return add(X(l1(x)), X(l2(x))); });
}

}  // namespace layers
}  // namespace weft
