#pragma once

#include <optional>
#include <string>

#include "weft/graph/builder.hpp"

namespace weft {
namespace nn {

/// The keyword arguments of `attention`.
struct AttentionOptions {
  /// True where a query may see a key. It is broadcast to `[batch, heads, queries, keys]`.
  Tensor<bool> mask{};
  /// Is added to the scaled scores, and broadcast as the mask is. Minus infinity hides a key.
  AnyTensor bias{};
  /// The factor of the scores; by default one over the square root of the keys' features.
  std::optional<double> scale{};
  /// Whether later keys are hidden. Fewer queries than keys are the last positions, as in decoding with a cache.
  bool causal = false;
  std::string name{};
};

}  // namespace nn

namespace detail {

template <class T>
Tensor<T> add_attention(const Tensor<T>& query, const Tensor<T>& key, const Tensor<T>& value,
                        const nn::AttentionOptions& options, Location at);

}  // namespace detail

namespace nn {

/// `softmax(scale * query · key + bias) · value` on `[batch, position, head, feature]` tensors. With fewer heads of
/// keys and values, each serves a group of neighbouring query heads. A query that may see no key gives zeros.
template <Floating T, Dim... Q, Dim... K, Dim... V>
Tensor<T> attention(Tensor<T, Q...> query, Tensor<T, K...> key, Tensor<T, V...> value,
                    const AttentionOptions& options = {}, Location where = {}) {
  return detail::built_in<&detail::add_attention<T>>(query, key, value, options, where);
}

}  // namespace nn
}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/attention.ipp"
#endif
