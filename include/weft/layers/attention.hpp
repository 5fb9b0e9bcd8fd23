#pragma once

#include <optional>
#include <string>

#include "weft/layers/layer.hpp"
#include "weft/ops/attention.hpp"

namespace weft {
namespace layers {

/// The keyword arguments of `multi_head_attention`.
struct MultiHeadAttentionOptions {
  static constexpr bool has_scoped_defaults = true;
  /// The features of one head; by default the query's, divided by the number of heads.
  std::optional<Dim> head_size = detail::inherited(&MultiHeadAttentionOptions::head_size);
  /// The heads of keys and values, each of which serves a group of query heads; by default as many as those.
  std::optional<Dim> num_key_value_heads = detail::inherited(&MultiHeadAttentionOptions::num_key_value_heads);
  /// The features of the result; by default the query's.
  std::optional<Dim> output_size = detail::inherited(&MultiHeadAttentionOptions::output_size);
  /// True where a query may see a key. It is broadcast to `[batch, heads, queries, keys]`.
  Tensor<bool> mask = detail::inherited(&MultiHeadAttentionOptions::mask);
  /// Is added to the scaled scores, and broadcast as the mask is.
  AnyTensor attention_bias = detail::inherited(&MultiHeadAttentionOptions::attention_bias);
  /// Whether later keys are hidden. Fewer queries than keys are the last positions.
  bool causal = detail::inherited(&MultiHeadAttentionOptions::causal);
  /// Whether the four projections have biases.
  bool use_bias = detail::inherited(&MultiHeadAttentionOptions::use_bias, true);
  /// By default the variable scope's, or else Glorot's uniform one.
  Initializer kernel_initializer = detail::inherited(&MultiHeadAttentionOptions::kernel_initializer);
  /// By default zeros.
  Initializer bias_initializer = detail::inherited(&MultiHeadAttentionOptions::bias_initializer);
  Regularizer kernel_regularizer = detail::inherited(&MultiHeadAttentionOptions::kernel_regularizer);
  Regularizer bias_regularizer = detail::inherited(&MultiHeadAttentionOptions::bias_regularizer);
  bool trainable = detail::inherited(&MultiHeadAttentionOptions::trainable, true);
  std::string name{};
  Reuse reuse = detail::inherited(&MultiHeadAttentionOptions::reuse, Reuse::no);
};

}  // namespace layers

namespace detail {

template <class T>
Tensor<T> attention_layer(const Tensor<T>& query, const Tensor<T>& key, const Tensor<T>& value, Dim num_heads,
                          const layers::MultiHeadAttentionOptions& options, Location where);

}  // namespace detail

namespace layers {

/// `nn::attention` on `[batch, position, features]` tensors, between the dense layers "query", "key" and "value" and
/// the dense layer "output".
template <Floating T, Dim... Q, Dim... K, Dim... V>
Tensor<T> multi_head_attention(Tensor<T, Q...> query, Tensor<T, K...> key, Tensor<T, V...> value, Dim num_heads,
                               const MultiHeadAttentionOptions& options = {}, Location where = {}) {
  return detail::built_in<&detail::attention_layer<T>>(query, key, value, num_heads, options, where);
}

/// Self-attention: `inputs` are the query, the key and the value.
template <Floating T, Dim... Dims>
Tensor<T> multi_head_attention(Tensor<T, Dims...> inputs, Dim num_heads, const MultiHeadAttentionOptions& options = {},
                               Location where = {}) {
  return detail::built_in<&detail::attention_layer<T>>(inputs, inputs, inputs, num_heads, options, where);
}

}  // namespace layers
}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/layers/attention.ipp"
#endif
