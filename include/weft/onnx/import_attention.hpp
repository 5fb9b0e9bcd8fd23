#pragma once

#include <cmath>
#include <cstddef>
#include <limits>
#include <optional>
#include <string>
#include <vector>

#include "weft/model/networks.hpp"
#include "weft/onnx/choice.hpp"
#include "weft/onnx/node.hpp"
#include "weft/ops/attention_shapes.hpp"
#include "weft/ops/last_axis.hpp"

// Tensors here are [batch, head, position, feature] unless a comment says otherwise.
namespace weft::detail::onnx {

inline constexpr double hidden_score = -std::numeric_limits<double>::infinity();

inline Value swap_heads_and_positions(const Value& x) { return transpose(x, {0, 2, 1, 3}); }

/// Cuts the last axis into so many heads.
inline Value split_heads(const Value& x, Dim heads) {
  return add_reshape("Reshape", {x.edge()}, SplitLastAxis{checked_count(heads, "the number of heads"), None});
}

inline Value join_heads(const Value& x) { return add_reshape("Reshape", {x.edge()}, JoinLastAxes{}); }

/// An input with four axes. One with three is `[batch, position, all features]`, and an attribute counts its heads.
inline Value with_heads(const OnnxNode& n, std::size_t input, const char* count) {
  if (n[input].rank() == 3) return swap_heads_and_positions(split_heads(n[input], n.attr<Dim>(count)));
  const Dim heads = n.attr<Dim>(count, 0);
  return n[input].set_shape({None, heads > 0 ? heads : None, None, None});
}

/// Undoes `with_heads`.
inline Value shaped_as_input(const OnnxNode& n, const Value& y) {
  return n[0].rank() == 3 ? join_heads(swap_heads_and_positions(y)) : y;
}

/// Multiplies each head of `x` by the head of `shared` that serves its group.
inline Value grouped_product(const Value& x, const Value& shared, bool transposes_shared) {
  const Value grouped = add_reshape("Reshape", {x.edge(), shared.edge()}, GroupedHeads{});
  return add_reshape("Reshape", {matmul(grouped, shared, false, transposes_shared).edge(), x.edge()}, SeparateHeads{});
}

inline Value scaled_scores(const OnnxNode& n, const Value& query, const Value& key) {
  if (n.has_attr("scale")) return grouped_product(query * n.attr<float>("scale"), key, true);
  return grouped_product(query * rsqrt(cast(size_along(query, 3), query.dtype())), key, true);
}

/// ONNX's number for double. Any other precision is that of float or less, and weft computes those in float.
inline bool wants_softmax_in_double(const OnnxNode& n) { return n.attr<Dim>("softmax_precision", 1) == 11; }

/// A softmax that gives zeros for a query from which all keys are hidden.
inline Value attention_weights(const OnnxNode& n, const Value& scores) {
  const Value sees_a_key = reduce_any(scores != hidden_score, -1, true);
  const Value regular =
      cast(where(sees_a_key, scores, 0), wants_softmax_in_double(n) ? DType::float64 : scores.dtype());
  return where(sees_a_key, cast(softmax(regular), scores.dtype()), 0);
}

/// The node's mask or bias. Since opset 24, one that is too short hides the keys that it does not reach.
inline Value given_mask(const OnnxNode& n, const Value& key) {
  const Value mask = n[3].rank() == 0 ? expand_dims(n[3], 0) : n[3];
  if (n.opset() < 24 || (mask.size(-1) != None && mask.size(-1) == key.size(2))) return mask;
  std::vector<ValueOrNumber> margins(2 * static_cast<std::size_t>(mask.rank()), 0);
  margins.back() = size_along(key, 2) - size_along(mask, -1);
  return pad(mask, margins, PadMode::constant, mask.dtype() == DType::boolean ? 0 : hidden_score);
}

/// Which keys each query may see by its position, or nothing if it may see all.
inline Value visible_keys(const OnnxNode& n, const Value& query, const Value& key) {
  const Dim left = n.attr<Dim>("left_window_size", -1), given_right = n.attr<Dim>("right_window_size", -1);
  if (left < -1 || given_right < -1) fail("the size of a window must be -1 or more");
  const Dim right = n.attr<bool>("is_causal", false) ? 0 : given_right;
  if (left < 0 && right < 0 && !n.has(6)) return {};
  const Value keys = range(size_along(key, 2));
  Value queries = expand_dims(range(size_along(query, 2)), 1), visible;
  if (n.has(4)) queries = queries + size_along(n[4], 2);
  if (n.has(6)) {
    // The queries are the last of the keys that each sequence has filled.
    const Value filled = reshape(n[6], {-1, 1, 1, 1});
    if (!n.has(4)) queries = queries + (filled - size_along(query, 2));
    visible = keys < filled;
  }
  const auto require = [&](const Value& holds) { visible = visible.has_value() ? visible && holds : holds; };
  if (left >= 0) require(queries - keys <= left);
  if (right >= 0) require(keys - queries <= right);
  return visible;
}

inline Values import_attention(const OnnxNode& n) {
  const auto after_cache = [&](std::size_t cache, const Value& x) {
    return n.has(cache) ? concat({n[cache], x}, 2) : x;
  };
  const Value query = with_heads(n, 0, "q_num_heads"), key = after_cache(4, with_heads(n, 1, "kv_num_heads"));
  const Value value = after_cache(5, with_heads(n, 2, "kv_num_heads"));
  Value visible = visible_keys(n, query, key), bias;
  if (n.has(3)) {
    const Value mask = given_mask(n, key);
    if (mask.dtype() != DType::boolean) bias = cast(mask, query.dtype());
    if (mask.dtype() == DType::boolean) visible = visible.has_value() ? visible && mask : mask;
  }
  const double cap = n.attr<float>("softcap", 0);
  const Dim shown = n.attr<Dim>("qk_matmul_output_mode", 0);
  if (shown < 0 || shown > 3) fail<UnimplementedError>("weft knows no qk_matmul_output_mode ", shown);

  if (!wants_softmax_in_double(n) && cap <= 0 && !n.wants(3) && value.dtype() == query.dtype()) {
    nn::AttentionOptions options{.bias = bias};
    if (visible.has_value()) options.mask = visible.as<bool>();
    if (n.has_attr("scale")) options.scale = n.attr<float>("scale");
    const Value mixed = attention(swap_heads_and_positions(query), swap_heads_and_positions(key),
                                  swap_heads_and_positions(value), options);
    return {shaped_as_input(n, swap_heads_and_positions(mixed)), key, value};
  }
  // The scores as they are, then capped, then masked, and then as weights.
  std::vector stages{scaled_scores(n, query, key)};
  stages.push_back(cap > 0 ? cap * tanh(stages[0] / cap) : stages[0]);
  const Value biased = bias.has_value() ? stages[1] + bias : stages[1];
  stages.push_back(visible.has_value() ? where(visible, biased, hidden_score) : biased);
  stages.push_back(attention_weights(n, stages[2]));
  const Value mixed = grouped_product(stages[3], cast(value, query.dtype()), false);
  return {shaped_as_input(n, mixed), key, value, stages[static_cast<std::size_t>(shown)]};
}

/// Attention in which graphs of the node may change the scores and the weights.
inline Value import_flex_attention(const OnnxNode& n) {
  const auto modified = [&](const char* key, const Value& x) {
    return n.has_attr(key) ? n.attr<NestedGraph>(key)(x).at(0) : x;
  };
  const auto input = [&](std::size_t i) { return n[i].set_shape(Shape::unknown(4)); };
  const Value scores = scaled_scores(n, input(0), input(1));
  const Value wide = wants_softmax_in_double(n) ? cast(scores, DType::float64) : scores;
  const Value weights = modified("prob_mod", attention_weights(n, modified("score_mod", wide)));
  return grouped_product(cast(weights, scores.dtype()).set_shape(scores.shape()), input(2), false);
}

inline Value import_rotary_embedding(const OnnxNode& n) {
  const Value x = with_heads(n, 0, "num_heads");
  const Dim width = checked_count(n.attr<Dim>("rotary_embedding_dim", 0), "rotary_embedding_dim", 0);
  const bool is_interleaved = n.attr<bool>("interleaved", false);
  const auto factors = [&](std::size_t cache) {
    const Value table = n.has(3) ? gather(n.statistic(cache), n[3]) : n.statistic(cache);
    return expand_dims(table.set_shape(Shape::unknown(3)), 1);
  };
  const Value rotated = width > 0 ? slice_along(x, 3, 0, width) : x, cosines = factors(1), sines = factors(2);
  const int pair_axis = is_interleaved ? 4 : 3;
  const SplitLastAxis into_pairs = is_interleaved ? SplitLastAxis{None, 2} : SplitLastAxis{2, None};
  const std::vector<Value> pair = unstack(add_reshape("Reshape", {rotated.edge()}, into_pairs), pair_axis);
  const Value y =
      join_heads(stack({cosines * pair[0] - sines * pair[1], sines * pair[0] + cosines * pair[1]}, pair_axis));
  return shaped_as_input(n, width > 0 ? concat({y, slice_along(x, 3, width, past_last)}, 3) : y);
}

/// A recurrence whose state is a `[key features, value features]` matrix for each head.
inline Values import_linear_attention(const OnnxNode& n) {
  const std::string rule = choice(n, "update_rule", {"gated_delta", "linear", "gated", "delta"});
  const bool decays = rule.starts_with("gated"), corrects = rule.ends_with("delta");
  if (decays != n.has(4) || corrects != n.has(5)) fail("the decay and beta that are given do not fit the rule ", rule);
  n.ignore("chunk_size");  // It only tunes an implementation.
  const Dim key_heads = checked_count(n.attr<Dim>("kv_num_heads"), "kv_num_heads");
  const Dim query_heads = checked_count(n.attr<Dim>("q_num_heads"), "q_num_heads");
  const Dim value_heads = checked_count(n.attr<Dim>("v_num_heads", 0), "v_num_heads", 0);
  const Dim heads = value_heads > 0 ? value_heads : key_heads;
  if (query_heads % key_heads != 0 || heads % key_heads != 0) fail("the heads are not a multiple of kv_num_heads");

  // Each sequence is [position, batch, head, rows, columns].
  const auto steps = [&](std::size_t input, Dim count) {
    return split_heads(transpose(n[input].set_shape(Shape::unknown(3)), {1, 0, 2}), count);
  };
  const auto for_each_head = [&](const Value& x) {
    return heads == key_heads ? x : gather(x, floordiv(range(heads), heads / key_heads), 2);
  };
  const Value queries = for_each_head(split_heads(steps(0, key_heads), query_heads / key_heads));
  const Value keys = expand_dims(for_each_head(steps(1, key_heads)), 3), values = expand_dims(steps(2, heads), 3);
  std::vector sequences{queries, keys, values};
  if (decays) sequences.push_back(expand_dims(exp(steps(4, heads)), 4));
  if (corrects) sequences.push_back(expand_dims(move_axis(steps(5, 1), 3, 2), 4));

  const Value blank = zeros({size_along(keys, 1), heads, size_along(keys, 4), size_along(values, 4)}, keys.dtype());
  const auto step = [&](const std::vector<Value>& carried, const std::vector<Value>& now) {
    const Value kept = decays ? carried[0] * now[3] : carried[0];
    const Value written = corrects ? now.back() * (now[2] - matmul(now[1], kept)) : now[2];
    const Value state = kept + matmul(now[1], written, true, false);
    std::vector results{state, matmul(now[0], state)};
    if (n.wants(2)) results.push_back(state);
    return results;
  };
  const std::vector<Value> results =
      scan_steps(step, {n.has(3) ? with_same_shape(n[3].edge(), blank.edge()) : blank}, sequences);
  const double scale = n.attr<float>("scale", 0);
  const Value factor = scale != 0 ? scalar_like(keys, scale) : rsqrt(cast(size_along(keys, 4), keys.dtype()));
  const Value y = transpose(join_heads(join_heads(results[1])), {1, 0, 2}) * factor;
  return {y, results[0], n.wants(2) ? move_axis(results[2], 0, 1) : Value()};
}

inline void add_attention_ops(OnnxTable& table) {
  table["Attention"] = import_attention;
  table["ai.onnx.preview.FlexAttention"] = [](const OnnxNode& n) -> Values { return import_flex_attention(n); };
  table["RotaryEmbedding"] = [](const OnnxNode& n) -> Values { return import_rotary_embedding(n); };
  table["LinearAttention"] = import_linear_attention;
}

}  // namespace weft::detail::onnx
