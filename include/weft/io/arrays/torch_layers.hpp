#pragma once

#include <array>
#include <cstddef>
#include <numeric>
#include <span>
#include <string>
#include <utility>
#include <vector>

#include "weft/io/arrays/layer_transfer.hpp"
#include "weft/io/arrays/rearrange.hpp"

// How PyTorch and weft lay out the weights of each kind of layer.
namespace weft::detail {

inline io::AnyArray transposed(const io::AnyArray& matrix) { return with_axes(matrix, {1, 0}); }

/// `[out, channels, pixels]` there, and `[pixels, channels, out]` here.
inline void transfer_linear(LayerTransfer& layer, Dim channels) {
  const io::AnyArray weights = layer.take(layer.to_torch ? "kernel" : "weight", {None, None});
  const Dim rows = weights.shape()[0], columns = weights.shape()[1], inputs = layer.to_torch ? rows : columns;
  layer.require(channels > 0 && inputs % channels == 0, concat("for inputs of ", channels, " channels"), weights);
  const Dim pixels = inputs / channels;
  const Shape split = layer.to_torch ? Shape{pixels, channels, columns} : Shape{rows, channels, pixels};
  layer.put(layer.to_torch ? "weight" : "kernel",
            with_shape(with_axes(with_shape(weights, split), {2, 1, 0}), {columns, rows}));
  layer.pass("bias", "bias");
}

/// Turns `[out, in, window...]` into `[window..., in, out]`, or if `to_torch` back.
inline io::AnyArray with_window_moved(const io::AnyArray& weights, bool to_torch) {
  const int rank = weights.shape().rank();
  std::vector<int> order(static_cast<std::size_t>(rank - 2));
  std::iota(order.begin(), order.end(), to_torch ? 0 : 2);
  to_torch ? order.insert(order.begin(), {rank - 1, rank - 2}) : order.insert(order.end(), {1, 0});
  return with_axes(weights, order);
}

/// A transposed convolution swaps `in` and `out` on both sides. Before a pixel shuffle, the output channels are
/// `[channel, pixel of the block]` there, and `[pixel of the block, channel]` here.
inline void transfer_convolution(LayerTransfer& layer, Dim shuffle) {
  const auto shuffled = [&](io::AnyArray array) {
    if (shuffle == 1) return array;
    const Dim rows = array.shape()[0];
    layer.require(shuffle > 0 && shuffle <= rows / shuffle && rows % (shuffle * shuffle) == 0,
                  concat("for a pixel shuffle by ", shuffle), array);
    return with_rows_transposed(array, layer.to_torch ? shuffle * shuffle : rows / (shuffle * shuffle));
  };
  const io::AnyArray weights = layer.take(layer.to_torch ? "kernel" : "weight");
  layer.require(weights.shape().rank() >= 3, "of at least 3 axes", weights);
  layer.to_torch ? layer.put("weight", shuffled(with_window_moved(weights, true)))
                 : layer.put("kernel", with_window_moved(shuffled(weights), false));
  if (layer.has("bias")) layer.put("bias", shuffled(layer.take("bias", {None})));
}

/// `[channels * multiplier, 1, window...]` there, and `[window..., channels, multiplier]` here.
inline void transfer_depthwise(LayerTransfer& layer, Dim multiplier) {
  const io::AnyArray weights = layer.take(layer.to_torch ? "depthwise_kernel" : "weight");
  const Shape& shape = weights.shape();
  layer.require(shape.rank() >= 3, "of at least 3 axes", weights);
  if (layer.to_torch) {
    const Shape joined = shape.with(-2, 1).with(-1, shape[-2] * shape[-1]);
    layer.put("weight", with_window_moved(with_shape(weights, joined), true));
  } else {
    layer.require(shape[1] == 1 && multiplier > 0 && shape[0] % multiplier == 0,
                  concat("a depthwise filter with a multiplier of ", multiplier), weights);
    const io::AnyArray moved = with_window_moved(weights, false);
    layer.put("depthwise_kernel",
              with_shape(moved, moved.shape().with(-2, shape[0] / multiplier).with(-1, multiplier)));
  }
  layer.pass("bias", "bias");
}

inline void transfer_normalization(LayerTransfer& layer) {
  // Statistics or a scale must be there, so that a wrong name is found out.
  if (!layer.has(layer.to_torch ? "moving_mean" : "running_mean")) {
    layer.put(layer.to_torch ? "weight" : "gamma", layer.take(layer.to_torch ? "gamma" : "weight"));
  }
  layer.pass("weight", "gamma");
  layer.pass("bias", "beta");
  layer.pass("running_mean", "moving_mean");
  layer.pass("running_var", "moving_variance");
}

inline constexpr std::array attention_inputs{"query/", "key/", "value/"};

/// The projections of the query, the key and the value are three dense layers here. There they are the rows of one
/// bias, and of one matrix if all three inputs have as many features.
inline void transfer_attention_inputs(LayerTransfer& layer) {
  constexpr std::array separate{"q_proj_weight", "k_proj_weight", "v_proj_weight"};
  const auto name_of = [](std::size_t i, const char* variable) { return concat(attention_inputs[i], variable); };
  if (layer.to_torch) {
    std::vector<io::AnyArray> weights, biases;
    for (std::size_t i = 0; i < 3; ++i) {
      const io::AnyArray kernel = layer.take(name_of(i, "kernel"), {None, None});
      const Dim features = i == 0 ? kernel.shape()[0] : weights[0].shape()[0];
      layer.require(kernel.shape()[1] == features, "as wide as the query, as all of PyTorch's projections are", kernel);
      weights.push_back(transposed(kernel));
      if (!biases.empty() || layer.has(name_of(0, "bias")))
        biases.push_back(layer.take(name_of(i, "bias"), {features}));
    }
    if (!biases.empty()) layer.put("in_proj_bias", join_rows(biases));
    if (weights[0].shape() == weights[1].shape() && weights[0].shape() == weights[2].shape())
      return layer.put("in_proj_weight", join_rows(weights));
    for (std::size_t i = 0; i < 3; ++i) layer.put(separate[i], weights[i]);
    return;
  }
  if (layer.has("bias_k")) layer.refuse<UnimplementedError>("bias_k", "weft's attention has no add_bias_kv");
  const auto put_thirds = [&](const io::AnyArray& packed, const char* variable) {
    layer.require(packed.shape()[0] % 3 == 0, "three projections of one size", packed);
    const Dim rows = packed.shape()[0] / 3;
    for (std::size_t i = 0; i < 3; ++i) {
      const io::AnyArray third = take_rows(packed, static_cast<Dim>(i) * rows, rows);
      layer.put(name_of(i, variable), third.shape().rank() == 2 ? transposed(third) : third);
    }
  };
  if (layer.has(separate[0])) {
    for (std::size_t i = 0; i < 3; ++i)
      layer.put(name_of(i, "kernel"), transposed(layer.take(separate[i], {None, None})));
  } else {
    put_thirds(layer.take("in_proj_weight", {None, None}), "kernel");
  }
  if (layer.has("in_proj_bias")) put_thirds(layer.take("in_proj_bias", {None}), "bias");
}

/// A user's function on the arrays called `from`, whose results are called `to`.
template <class Function>
void transfer_by(LayerTransfer& layer, const Function& function, const std::vector<std::string>& from,
                 const std::vector<std::string>& to) {
  if (!function) layer.refuse<UnimplementedError>(from[0], "its transform has no function for this direction");
  std::vector<io::AnyArray> arrays;
  for (const std::string& name : from) arrays.push_back(layer.take_any(name));
  std::vector<io::AnyArray> results = function(arrays);
  if (results.size() != to.size()) layer.refuse(from[0], "its transform must give one array for each name");
  for (std::size_t i = 0; i < to.size(); ++i) layer.put(to[i], std::move(results[i]));
}

/// Writes the two biases of a recurrent module, or if it has none checks that none are lost.
inline void put_recurrent_biases(LayerTransfer& layer, const std::string& suffix, bool has_bias, io::AnyArray of_input,
                                 io::AnyArray of_state) {
  if (has_bias) {
    layer.put("bias_ih" + suffix, std::move(of_input));
    layer.put("bias_hh" + suffix, std::move(of_state));
  } else if (!is_all_zeros(of_input) || !is_all_zeros(of_state)) {
    layer.refuse("bias",
                 "the cell has learned a bias, which PyTorch's module lacks; give the cell `.use_bias = false`");
  }
}

/// Adds to each element of a vector of floats a function of its position.
template <class Term> io::AnyArray with_added(io::AnyArray vector, const Term& term) {
  const auto add = [&]<class T>(std::span<T> values) {
    for (std::size_t i = 0; i < values.size(); ++i) values[i] = static_cast<T>(values[i] + term(i));
  };
  vector.dtype() == DType::float64 ? add(vector.values<double>()) : add(vector.values<float>());
  return vector;
}

/// Two matrices and two biases with the gates i, f, g, o there. Here one of each with i, g, f, o, and the cell adds
/// `forget_bias` when it runs.
inline void transfer_lstm(LayerTransfer& layer, const std::string& suffix, double forget_bias, bool has_bias) {
  const auto regated = [](const io::AnyArray& array) { return with_row_blocks(array, {0, 2, 1, 3}); };
  const io::AnyArray first = layer.take(layer.to_torch ? "kernel" : "weight_ih" + suffix, {None, None});
  const Dim gates = first.shape()[layer.to_torch ? 1 : 0], units = gates / 4, inputs = first.shape()[0] - units;
  layer.require(gates % 4 == 0 && inputs >= 0, "the weights of an LSTM", first);
  // Rounded as the cell rounds it, so that a bias which only cancels it comes back as exactly zero.
  const double added = first.dtype() == DType::float32 ? static_cast<float>(forget_bias) : forget_bias;
  const auto forget = [&](std::size_t i) { return static_cast<Dim>(i) / units == 1 ? added : 0; };
  if (layer.to_torch) {
    layer.put("weight_ih" + suffix, regated(transposed(take_rows(first, 0, inputs))));
    layer.put("weight_hh" + suffix, regated(transposed(take_rows(first, inputs, units))));
    if (!layer.has("bias")) return;
    return put_recurrent_biases(layer, suffix, has_bias, with_added(regated(layer.take("bias", {gates})), forget),
                                {first.dtype(), {gates}});
  }
  if (layer.has("weight_hr" + suffix))
    layer.refuse<UnimplementedError>("weight_hr" + suffix, "`lstm` pairs no projection");
  const io::AnyArray recurrent = layer.take("weight_hh" + suffix, {gates, units});
  layer.put("kernel", join_rows({transposed(regated(first)), transposed(regated(recurrent))}));
  const bool lacks_bias = !layer.has("bias_ih" + suffix) && !layer.has("bias_hh" + suffix);
  const xt::xarray<double> second = layer.take_or_zeros("bias_hh" + suffix, {gates}).as<double>();
  layer.put("bias",
            regated(with_added(layer.take_or_zeros("bias_ih" + suffix, {gates}),
                               [&](std::size_t i) { return second.flat(i) - forget(i); })),
            lacks_bias);
}

/// The gates are r, z, n there and z, r, n here, where the two biases are the rows of one.
inline void transfer_gru(LayerTransfer& layer, const std::string& suffix, bool has_bias) {
  const auto regated = [](const io::AnyArray& array) { return with_row_blocks(array, {1, 0, 2}); };
  const io::AnyArray first = layer.take(layer.to_torch ? "kernel" : "weight_ih" + suffix, {None, None});
  const Dim gates = first.shape()[layer.to_torch ? 1 : 0], units = gates / 3;
  layer.require(gates % 3 == 0, "the weights of a GRU", first);
  if (layer.to_torch) {
    layer.put("weight_ih" + suffix, regated(transposed(first)));
    layer.put("weight_hh" + suffix, regated(transposed(layer.take("recurrent_kernel", {units, gates}))));
    if (!layer.has("bias")) return;
    const io::AnyArray biases = with_shape(layer.take("bias", {2, gates}), {2 * gates});
    return put_recurrent_biases(layer, suffix, has_bias, regated(take_rows(biases, 0, gates)),
                                regated(take_rows(biases, gates, gates)));
  }
  layer.put("kernel", transposed(regated(first)));
  layer.put("recurrent_kernel", transposed(regated(layer.take("weight_hh" + suffix, {gates, units}))));
  const bool lacks_bias = !layer.has("bias_ih" + suffix) && !layer.has("bias_hh" + suffix);
  const auto bias = [&](const std::string& name) { return regated(layer.take_or_zeros(name + suffix, {gates})); };
  layer.put("bias", with_shape(join_rows({bias("bias_ih"), bias("bias_hh")}), {2, gates}), lacks_bias);
}

}  // namespace weft::detail
