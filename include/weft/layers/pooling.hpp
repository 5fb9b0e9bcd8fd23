#pragma once

#include <string>

#include "weft/layers/arg_scope.hpp"
#include "weft/ops/pooling.hpp"

namespace weft {
namespace layers {

/// The keyword arguments of all pooling layers.
struct PoolingOptions {
  static constexpr bool has_scoped_defaults = true;
  WindowPadding padding = detail::inherited(&PoolingOptions::padding, Padding::valid);
  /// Whether a mean counts explicit padding as zeros, as PyTorch's does by default. `same` padding never counts.
  bool count_include_pad = detail::inherited(&PoolingOptions::count_include_pad, true);
  std::string name{};
};

}  // namespace layers

namespace detail {

template <class T>
Tensor<T> pooling_layer(int axes, PoolPass pass, const Tensor<T>& inputs, const SpatialSizes& pool_size,
                        const SpatialSizes& strides, const layers::PoolingOptions& options, Location where) {
  const bool is_mean = pass == PoolPass::average;
  const std::string kind = concat(is_mean ? "average" : "max", "_pooling", axes, "d");
  const OpScope scope(edge_of(inputs, where), Name(options.name, where).value_or(kind));
  const bool counts_padding = is_mean && options.padding.is_explicit() && options.count_include_pad;
  return pooled(axes, inputs, {pass, pool_size, {strides, options.padding}, counts_padding}, where);
}

}  // namespace detail

namespace layers {

/// The largest element of each window of `[batch, time, channels]` sequences.
template <Floating T, Dim... Dims>
Tensor<T> max_pooling1d(Tensor<T, Dims...> inputs, Dim pool_size, Dim strides, const PoolingOptions& options = {},
                        Location where = {}) {
  return detail::pooling_layer<T>(1, detail::PoolPass::maximum, inputs, pool_size, strides, options, where);
}

/// The mean of each window of `[batch, time, channels]` sequences.
template <Floating T, Dim... Dims>
Tensor<T> average_pooling1d(Tensor<T, Dims...> inputs, Dim pool_size, Dim strides, const PoolingOptions& options = {},
                            Location where = {}) {
  return detail::pooling_layer<T>(1, detail::PoolPass::average, inputs, pool_size, strides, options, where);
}

/// The largest element of each window of `[batch, height, width, channels]` images.
template <Floating T, Dim... Dims>
Tensor<T> max_pooling2d(Tensor<T, Dims...> inputs, const Size2D& pool_size, const Size2D& strides,
                        const PoolingOptions& options = {}, Location where = {}) {
  return detail::pooling_layer<T>(2, detail::PoolPass::maximum, inputs, pool_size, strides, options, where);
}

/// The mean of each window of `[batch, height, width, channels]` images.
template <Floating T, Dim... Dims>
Tensor<T> average_pooling2d(Tensor<T, Dims...> inputs, const Size2D& pool_size, const Size2D& strides,
                            const PoolingOptions& options = {}, Location where = {}) {
  return detail::pooling_layer<T>(2, detail::PoolPass::average, inputs, pool_size, strides, options, where);
}

/// The largest element of each window of `[batch, depth, height, width, channels]` volumes.
template <Floating T, Dim... Dims>
Tensor<T> max_pooling3d(Tensor<T, Dims...> inputs, const Size3D& pool_size, const Size3D& strides,
                        const PoolingOptions& options = {}, Location where = {}) {
  return detail::pooling_layer<T>(3, detail::PoolPass::maximum, inputs, pool_size, strides, options, where);
}

/// The mean of each window of `[batch, depth, height, width, channels]` volumes.
template <Floating T, Dim... Dims>
Tensor<T> average_pooling3d(Tensor<T, Dims...> inputs, const Size3D& pool_size, const Size3D& strides,
                            const PoolingOptions& options = {}, Location where = {}) {
  return detail::pooling_layer<T>(3, detail::PoolPass::average, inputs, pool_size, strides, options, where);
}

}  // namespace layers
}  // namespace weft
