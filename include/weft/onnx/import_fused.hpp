#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "weft/model/networks.hpp"
#include "weft/onnx/choice.hpp"
#include "weft/onnx/import_activations.hpp"
#include "weft/onnx/import_attention.hpp"
#include "weft/onnx/import_convolution.hpp"
#include "weft/onnx/import_normalization.hpp"
#include "weft/onnx/import_reductions.hpp"
#include "weft/onnx/node.hpp"
#include "weft/onnx/window.hpp"

// The ops that ONNX Runtime's optimizers fuse. They are no part of the standard, but many published models have them.
namespace weft::detail::onnx {

/// `x` plus an optional input.
inline Value plus_input(const OnnxNode& n, std::size_t input, const Value& x) {
  return n.has(input) ? x + n[input] : x;
}

/// Applies the op that the attribute `activation` names, whose own attributes are the `settings`.
inline Value fused_activation(const OnnxNode& n, const Value& x, const std::vector<float>& settings) {
  const std::string name = choice(n, "activation", {"", "Relu", "Sigmoid", "Tanh", "LeakyRelu", "HardSigmoid", "Clip"});
  const auto setting = [&](std::size_t i) {
    if (i >= settings.size()) fail("the activation ", name, " lacks a setting");
    return settings[i];
  };
  if (name == "Relu") return relu(x);
  if (name == "Sigmoid") return sigmoid(x);
  if (name == "Tanh") return tanh(x);
  if (name == "LeakyRelu") return leaky_relu(x, setting(0));
  if (name == "HardSigmoid") return clip(x * setting(0) + setting(1), 0, 1);
  return name == "Clip" ? clip(x, setting(0), setting(1)) : x;
}

inline Values import_fused_convolution(const OnnxNode& n) {
  Value y = with_bias(n, 2, convolved(n, n[0], n[1]));
  if (n.has(3)) y = y + convolved_input(n[3], n[1]);
  return channels_first(fused_activation(n, y, n.attr<std::vector<float>>("activation_params", {})));
}

inline Values import_fused_gemm(const OnnxNode& n) {
  std::vector<float> settings;
  for (const char* key : {"activation_alpha", "activation_beta"}) {
    if (!n.has_attr(key)) break;
    settings.push_back(n.attr<float>(key));
  }
  return fused_activation(n, import_gemm(n)[0], settings);
}

inline Values import_fused_matmul(const OnnxNode& n) {
  const auto operand = [&](std::size_t i, const char* rows_come_first) {
    return n.attr<bool>(rows_come_first, false) ? move_axis(n[i], 0, -2) : n[i];
  };
  const Value a = operand(0, "transBatchA"), b = operand(1, "transBatchB");
  return scaled_by(numpy_matmul(a, b, n.attr<bool>("transA", false), n.attr<bool>("transB", false)),
                   n.attr<float>("alpha", 1));
}

inline double fused_epsilon(const OnnxNode& n) { return n.attr<float>("epsilon", 1e-12F); }

/// Normalizes the sum of a layer's result, its bias and its input. That sum is the last output.
inline Values import_skip_normalization(const OnnxNode& n, bool centres) {
  if (n.wants(1) || n.wants(2)) fail<UnimplementedError>("weft does not give its mean and deviation");
  const Value sum = plus_input(n, centres ? 4 : 3, n[0]) + n[1];
  const Value y = centres ? layer_normalization(sum, n.has(3) ? n[3] : Value(), n[2], fused_epsilon(n))
                          : rms_normalization(sum, {-1, n[2], fused_epsilon(n)});
  return {y, Value(), Value(), sum};
}

/// BERT's embeddings of words, positions and segments. The second output is the length of each sequence.
inline Values import_embedding_normalization(const OnnxNode& n) {
  const Value words = n[0].set_shape({None, None});
  n.ignore("mask_index_type");  // It says only whether the second output is used.
  Value sum = gather(n[2], words) + gather(n[3], n.has(8) ? n[8] : range(size_along(words, 1)));
  if (n.has(1)) sum = sum + gather(n[4], n[1]);
  const Value lengths =
      n.has(7) ? reduce_sum(cast(n[7] == 1, DType::int32), 1) : zeros({size_along(words, 0)}, DType::int32);
  return {layer_normalization(sum, n[6], n[5], fused_epsilon(n)), lengths, sum};
}

/// Which keys count, from a length for each sequence, or a flag for each key, or one for each query and key.
inline Value unmasked_keys(const Value& mask, const Value& x) {
  if (mask.rank() > 3) fail<UnimplementedError>("weft takes a mask of at most 3 axes");
  if (mask.rank() > 1) return expand_dims(mask.rank() == 2 ? expand_dims(mask, 1) : mask, 1) > 0;
  return range(size_along(x, 1)) < cast(reshape(mask, {size_along(x, 0), 1, 1, 1}), DType::int64);
}

/// Self-attention with its three projections, whose weights lie side by side.
inline Values import_fused_attention(const OnnxNode& n) {
  if (n.has(4) || n.has(6) || n.wants(1) || n.attr<bool>("do_rotary", false) ||
      n.attr<bool>("past_present_share_buffer", false))
    fail<UnimplementedError>("weft takes it only without a cache and without rotary positions");
  const Value x = n[0].set_shape(Shape::unknown(3)), projected = plus_input(n, 2, matmul(x, n[1]));
  std::vector<Value> parts =
      n.has_attr("qkv_hidden_sizes")
          ? split_sized(projected, static_cast<std::vector<Dim>>(listed_counts(n, "qkv_hidden_sizes", 3, 1)), 2)
          : split(projected, 3, 2);
  for (Value& part : parts) part = split_heads(part, n.attr<Dim>("num_heads"));

  const Value penalty = scalar_like(x, n.attr<float>("mask_filter_value", -10000));
  Value bias = n.has(5) ? n[5] : Value();
  if (n.has(3)) bias = plus_input(n, 5, where(unmasked_keys(n[3], x), 0, penalty));
  nn::AttentionOptions options{.bias = bias};
  if (const float scale = n.attr<float>("scale", 0); scale != 0) options.scale = scale;
  if (n.attr<bool>("unidirectional", false)) {
    const Value positions = range(size_along(x, 1));
    options.mask = (positions <= expand_dims(positions, 1)).as<bool>();
  }
  return join_heads(attention(parts[0], parts[1], parts[2], options));
}

inline void add_fused_ops(OnnxTable& table) {
  const auto row = [&table](const std::string& type) -> auto& { return table["com.microsoft." + type]; };
  row("Gelu") = [](const OnnxNode& n) -> Values { return gelu(n[0]); };
  row("BiasGelu") = [](const OnnxNode& n) -> Values { return gelu(n[0] + n[1]); };
  row("FastGelu") = [](const OnnxNode& n) -> Values { return gelu(plus_input(n, 1, n[0]), true); };
  row("QuickGelu") = [](const OnnxNode& n) -> Values { return swish(n[0], n.attr<float>("alpha", 1.702F)); };
  row("FusedConv") = &import_fused_convolution;
  row("FusedGemm") = &import_fused_gemm;
  row("FusedMatMul") = &import_fused_matmul;
  row("SkipLayerNormalization") = [](const OnnxNode& n) { return import_skip_normalization(n, true); };
  row("SkipSimplifiedLayerNormalization") = [](const OnnxNode& n) { return import_skip_normalization(n, false); };
  row("EmbedLayerNormalization") = &import_embedding_normalization;
  row("Attention") = &import_fused_attention;
  // ONNX Runtime writes this one in the standard domain.
  table["SimplifiedLayerNormalization"] = &import_rms_normalization;
}

}  // namespace weft::detail::onnx
