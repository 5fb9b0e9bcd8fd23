#pragma once

#include <optional>

#include "weft/graph/builder.hpp"

// Attention as one op, and its gradient as another, neither of which holds all scores at once.
namespace weft::detail {

/// It takes the query, the key and the value, then the bias and the mask if it has them.
struct Attention {
  std::optional<double> scale{};
  bool causal = false, has_bias = false, has_mask = false;
  /// Whether the query, the key, the value and the result are `[batch, head, position, feature]`.
  bool heads_first = false;
  /// If not, it is a plain softmax: the bias is only added, and a query that sees no key gives NaN. It then takes no
  /// mask beside a bias.
  bool hides = true;
  /// Whether weights that are NaN count as 0. Only a rewrite sets it: the gradient and the definition do not know it.
  bool clears_nan = false;
  WEFT_ATTRIBUTES(scale, causal, has_bias, has_mask, heads_first, hides, clears_nan)
};

/// It gives the gradients of the query, the key and the value, and if asked that of the bias.
struct AttentionGrad {
  Attention forward;
  bool of_bias;
  WEFT_ATTRIBUTES(forward, of_bias)
};

/// The definition in plain ops.
template <class T> Edge add_attention(const Attention& attrs, const Edges& inputs);

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/ops/attention_op.ipp"
#endif
