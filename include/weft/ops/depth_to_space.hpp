#pragma once

#include "weft/ops/sliding_window.hpp"

namespace weft {
namespace detail {

/// Moves square blocks of pixels out of the channels or into them; each way is the other's gradient.
struct MoveBlocks {
  bool to_space;
  Dim block;
  WEFT_ATTRIBUTES(to_space, block)
};

}  // namespace detail

namespace nn {

/// Spreads the channels of each pixel of NHWC images over a square block of pixels.
template <Element T, Dim... Dims> Tensor<T> depth_to_space(Tensor<T, Dims...> input, Dim block_size, Name name = {}) {
  return detail::add_op<Tensor<T>>(detail::op_for<T>(detail::MoveBlocks{true, block_size}), {detail::edge_of(input)},
                                   name);
}

/// Gathers each square block of pixels of NHWC images into the channels of one.
template <Element T, Dim... Dims> Tensor<T> space_to_depth(Tensor<T, Dims...> input, Dim block_size, Name name = {}) {
  return detail::add_op<Tensor<T>>(detail::op_for<T>(detail::MoveBlocks{false, block_size}), {detail::edge_of(input)},
                                   name);
}

}  // namespace nn

using nn::depth_to_space;
using nn::space_to_depth;

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/depth_to_space.ipp"
#endif
