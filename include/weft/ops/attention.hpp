#pragma once

#include <optional>
#include <string>

#include "weft/ops/attention_op.hpp"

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

/// `softmax(scale * query · key + bias) · value` on `[batch, position, head, feature]` tensors. With fewer heads of
/// keys and values, each serves a group of neighbouring query heads. A query that may see no key gives zeros.
template <Floating T, Dim... Q, Dim... K, Dim... V>
Tensor<T> attention(Tensor<T, Q...> query, Tensor<T, K...> key, Tensor<T, V...> value,
                    const AttentionOptions& options = {}, Location where = {}) {
  const detail::Attention attrs{options.scale, options.causal, bool(options.bias), bool(AnyTensor(options.mask))};
  detail::Edges inputs{detail::edge_of(query, where), detail::edge_of(key, where), detail::edge_of(value, where)};
  if (attrs.has_bias) inputs.push_back(detail::edge_of(options.bias.as<T>(where), where));
  if (attrs.has_mask) inputs.push_back(detail::edge_of(options.mask, where));
  return detail::add_op<Tensor<T>>(detail::op_for<T>(attrs), inputs, Name(options.name, where).value_or("attention"));
}

}  // namespace nn
}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/attention.ipp"
#endif
