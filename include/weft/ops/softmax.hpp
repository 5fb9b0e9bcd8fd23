#pragma once

#include <string>

#include "weft/ops/reduce.hpp"
#include "weft/ops/statistics.hpp"

namespace weft {
namespace nn {

/// The keyword arguments of softmax and its cross entropy.
struct SoftmaxOptions {
  /// The axis of the classes.
  Dim axis = -1;
  std::string name{};
};

}  // namespace nn

namespace detail {

/// Softmax, or its logarithm, along the last axis.
struct SoftmaxOfRows {
  bool logarithm;
  WEFT_ATTRIBUTES(logarithm)
};

/// Defined in rewrites/attention.ipp.
template <class T> void fuse_attention(PrunedGraph& graph);

/// Only a user's own softmax has a `rewrite`, so that the gradient of a loss does not compile the kernels of attention.
template <bool Logarithm, class T>
Tensor<T> softmax_of_last_axis(const Tensor<T>& logits, Name name = {}, Rewrite rewrite = nullptr) {
  const OpPtr op = op_for<T, std::bool_constant<Logarithm>>(SoftmaxOfRows{Logarithm});
  op->rewrite = rewrite;
  return add_op<Tensor<T>>(op, {edge_of(logits, name.location())}, name);
}

template <bool Logarithm, class T>
Tensor<T> softmax_along(const Tensor<T>& logits, const nn::SoftmaxOptions& options, Location at);

}  // namespace detail

namespace nn {

/// `exp(logits)`, scaled to sum to 1 along the last axis.
template <Floating T, Dim... Dims> Tensor<T, Dims...> softmax(Tensor<T, Dims...> logits, Location where = {}) {
  detail::Rewrite rewrite = nullptr;
  if constexpr (detail::static_shape<Dims...>.rank() != 2) rewrite = detail::built_in<&detail::fuse_attention<T>>;
  return detail::softmax_of_last_axis<false, T>(logits, where, rewrite);
}

/// `exp(logits)`, scaled to sum to 1 along an axis.
template <Floating T, Dim... Dims>
Tensor<T, Dims...> softmax(Tensor<T, Dims...> logits, const SoftmaxOptions& options, Location where = {}) {
  return detail::built_in<&detail::softmax_along<false, T>>(logits, options, where);
}

/// `log(softmax(logits))` along the last axis, without underflow.
template <Floating T, Dim... Dims> Tensor<T, Dims...> log_softmax(Tensor<T, Dims...> logits, Location where = {}) {
  return detail::softmax_of_last_axis<true, T>(logits, where);
}

/// `log(softmax(logits))` along an axis, without underflow.
template <Floating T, Dim... Dims>
Tensor<T, Dims...> log_softmax(Tensor<T, Dims...> logits, const SoftmaxOptions& options, Location where = {}) {
  return detail::built_in<&detail::softmax_along<true, T>>(logits, options, where);
}

}  // namespace nn
}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/softmax.ipp"
#endif
