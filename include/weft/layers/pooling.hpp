#pragma once

#include <string>

#include "weft/layers/arg_scope.hpp"
#include "weft/ops/pooling.hpp"
#include "weft/ops/reshape.hpp"

namespace weft::layers {

/// The keyword arguments of all pooling layers.
struct PoolingOptions {
  static constexpr bool has_scoped_defaults = true;
  Padding padding = detail::inherited(&PoolingOptions::padding, Padding::valid);
  std::string name{};
};

/// The largest element of each window of `[batch, height, width, channels]` images.
template <Floating T, Dim... Dims>
Tensor<T> max_pooling2d(Tensor<T, Dims...> inputs, const Size2D& pool_size, const Size2D& strides,
                        const PoolingOptions& options = {}, Location where = {}) {
  const detail::OpScope scope(detail::edge_of(inputs), Name(options.name, where).value_or("max_pooling2d"));
  return nn::max_pool(inputs, pool_size, strides, options.padding);
}

/// The mean of each window of `[batch, height, width, channels]` images.
template <Floating T, Dim... Dims>
Tensor<T> average_pooling2d(Tensor<T, Dims...> inputs, const Size2D& pool_size, const Size2D& strides,
                            const PoolingOptions& options = {}, Location where = {}) {
  const detail::OpScope scope(detail::edge_of(inputs), Name(options.name, where).value_or("average_pooling2d"));
  return nn::avg_pool(inputs, pool_size, strides, options.padding);
}

/// The largest element of each window of `[batch, time, channels]` sequences.
template <Floating T, Dim... Dims>
Tensor<T> max_pooling1d(Tensor<T, Dims...> inputs, Dim pool_size, Dim strides, const PoolingOptions& options = {},
                        Location where = {}) {
  const detail::OpScope scope(detail::edge_of(inputs), Name(options.name, where).value_or("max_pooling1d"));
  return squeeze(nn::max_pool(expand_dims(inputs, 1), {1, pool_size}, {1, strides}, options.padding), 1);
}

/// The mean of each window of `[batch, time, channels]` sequences.
template <Floating T, Dim... Dims>
Tensor<T> average_pooling1d(Tensor<T, Dims...> inputs, Dim pool_size, Dim strides, const PoolingOptions& options = {},
                            Location where = {}) {
  const detail::OpScope scope(detail::edge_of(inputs), Name(options.name, where).value_or("average_pooling1d"));
  return squeeze(nn::avg_pool(expand_dims(inputs, 1), {1, pool_size}, {1, strides}, options.padding), 1);
}

}  // namespace weft::layers
