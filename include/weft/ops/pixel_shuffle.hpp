#pragma once

#include "weft/ops/depth_to_space.hpp"

namespace weft {
namespace detail {

/// Transposes the channels of each pixel, between `[block * block, channels]` and PyTorch's `[channels, block *
/// block]`.
Edge transpose_channels(Edge images, Dim block, bool to_torch_order, Name name = {});

}  // namespace detail

namespace nn {

/// PyTorch's `PixelShuffle` on NHWC images: `depth_to_space`, but neighbouring channels go to one block of pixels.
template <Element T, Dim... Dims> Tensor<T> pixel_shuffle(Tensor<T, Dims...> input, Dim block_size, Name name = {}) {
  const detail::OpScope scope(detail::edge_of(input), name.value_or("pixel_shuffle"));
  const detail::Edge ordered = detail::transpose_channels(detail::edge_of(input), block_size, false);
  return depth_to_space(detail::Handles::wrap<Tensor<T>>(ordered), block_size, scope.result());
}

/// PyTorch's `PixelUnshuffle` on NHWC images, which undoes `pixel_shuffle`.
template <Element T, Dim... Dims> Tensor<T> pixel_unshuffle(Tensor<T, Dims...> input, Dim block_size, Name name = {}) {
  const detail::OpScope scope(detail::edge_of(input), name.value_or("pixel_unshuffle"));
  return detail::Handles::wrap<Tensor<T>>(
      detail::transpose_channels(detail::edge_of(space_to_depth(input, block_size)), block_size, true, scope.result()));
}

}  // namespace nn
}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/pixel_shuffle.ipp"
#endif
