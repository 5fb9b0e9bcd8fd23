#pragma once

#include "weft/ops/window_ops.hpp"

namespace weft {
namespace detail {

template <class T> OpPtr pool_op(const Pool& attributes) { return op_for<T>(attributes); }

template <class T> Tensor<T> pooled(int axes, const Tensor<T>& input, const Pool& attributes, Name name) {
  return Handles::wrap<Tensor<T>>(add_pool(&pool_op<T>, axes, attributes, edge_of(input, name.location()), name));
}

}  // namespace detail

namespace nn {

/// The largest element of each window of NHWC images, or NaN if there is one; the first of a tie gets the gradient.
template <Floating T, Dim... Dims>
Tensor<T> max_pool(Tensor<T, Dims...> input, const Size2D& ksize, const Size2D& strides, const WindowPadding& padding,
                   Name name = {}) {
  return detail::pooled<T>(2, input, {detail::PoolPass::maximum, ksize, {strides, padding}}, name);
}

/// The mean of each window of NHWC images. `same` padding does not count, but explicit zeros do, as in PyTorch.
template <Floating T, Dim... Dims>
Tensor<T> avg_pool(Tensor<T, Dims...> input, const Size2D& ksize, const Size2D& strides, const WindowPadding& padding,
                   Name name = {}) {
  return detail::pooled<T>(2, input, {detail::PoolPass::average, ksize, {strides, padding}, padding.is_explicit()},
                           name);
}

/// `max_pool` along `[batch, width, channels]` sequences.
template <Floating T, Dim... Dims>
Tensor<T> max_pool1d(Tensor<T, Dims...> input, const SpatialSizes& ksize, const SpatialSizes& strides,
                     const WindowPadding& padding, Name name = {}) {
  return detail::pooled<T>(1, input, {detail::PoolPass::maximum, ksize, {strides, padding}}, name);
}

/// `avg_pool` along `[batch, width, channels]` sequences.
template <Floating T, Dim... Dims>
Tensor<T> avg_pool1d(Tensor<T, Dims...> input, const SpatialSizes& ksize, const SpatialSizes& strides,
                     const WindowPadding& padding, Name name = {}) {
  return detail::pooled<T>(1, input, {detail::PoolPass::average, ksize, {strides, padding}, padding.is_explicit()},
                           name);
}

/// `max_pool` over NDHWC volumes.
template <Floating T, Dim... Dims>
Tensor<T> max_pool3d(Tensor<T, Dims...> input, const Size3D& ksize, const Size3D& strides, const WindowPadding& padding,
                     Name name = {}) {
  return detail::pooled<T>(3, input, {detail::PoolPass::maximum, ksize, {strides, padding}}, name);
}

/// `avg_pool` over NDHWC volumes.
template <Floating T, Dim... Dims>
Tensor<T> avg_pool3d(Tensor<T, Dims...> input, const Size3D& ksize, const Size3D& strides, const WindowPadding& padding,
                     Name name = {}) {
  return detail::pooled<T>(3, input, {detail::PoolPass::average, ksize, {strides, padding}, padding.is_explicit()},
                           name);
}

}  // namespace nn
}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/pooling.ipp"
#endif
