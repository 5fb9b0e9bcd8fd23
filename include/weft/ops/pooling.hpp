#pragma once

#include <cstdint>

#include "weft/ops/sliding_window.hpp"

namespace weft {
namespace detail {

/// A pooling or one of its gradients. The first input is always the images; a gradient's second is what flows through.
enum class PoolPass : std::uint8_t { maximum, put_at_maximum, take_at_maximum, average, spread };

struct Pool {
  PoolPass pass;
  Size2D ksize;
  Slide slide;
  WEFT_ATTRIBUTES(pass, ksize, slide)
};

}  // namespace detail

namespace nn {

/// The largest element of each window of NHWC images, or NaN if there is one; the first of a tie gets the gradient.
template <Floating T, Dim... Dims>
Tensor<T> max_pool(Tensor<T, Dims...> input, const Size2D& ksize, const Size2D& strides, Padding padding,
                   Name name = {}) {
  return detail::add_op<Tensor<T>>(
      detail::op_for<T>(detail::Pool{detail::PoolPass::maximum, ksize, {strides, padding}}), {detail::edge_of(input)},
      name);
}

/// The mean of each window of NHWC images, in which padding does not count.
template <Floating T, Dim... Dims>
Tensor<T> avg_pool(Tensor<T, Dims...> input, const Size2D& ksize, const Size2D& strides, Padding padding,
                   Name name = {}) {
  return detail::add_op<Tensor<T>>(
      detail::op_for<T>(detail::Pool{detail::PoolPass::average, ksize, {strides, padding}}), {detail::edge_of(input)},
      name);
}

}  // namespace nn
}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/pooling.ipp"
#endif
