// weft's side of torch_layers.py, which has a module for each of these layers.
#pragma once

#include <weft/checkpoint.hpp>
#include <weft/weft.hpp>

#include <functional>
#include <map>
#include <string>
#include <vector>

namespace interop {

namespace tf = weft;
namespace layers = weft::layers;
using Floats = tf::Tensor<float>;
using Layout = tf::io::TorchLayout;
using tf::io::AnyArray;

struct TorchLayer {
  std::string name;
  std::function<Floats(const Floats&)> build;
  /// From the module and the variable scope of that name.
  Layout layout{};
};

inline Layout conv_in(const std::string& scope) { return Layout().conv("", scope); }

inline std::vector<TorchLayer> convolutions() {
  return {
      {"conv1d",
       [](const Floats& x) { return layers::conv1d(x, 3, 4, {.strides = 2, .padding = 3, .dilation_rate = 2}); },
       conv_in("conv1d")},
      {"conv2d", [](const Floats& x) { return layers::conv2d(x, 3, 3, {.strides = 2, .padding = 1}); },
       conv_in("conv2d")},
      {"conv2d_wide",
       [](const Floats& x) { return layers::conv2d(x, 3, {1, 2}, {.strides = {2, 1}, .padding = {1, 3}}); },
       conv_in("conv2d")},
      {"conv3d",
       [](const Floats& x) { return layers::conv3d(x, 3, {3, 2, 1}, {.strides = {2, 1, 2}, .padding = {1, 1, 0}}); },
       conv_in("conv3d")},
      {"transposed1d",
       [](const Floats& x) {
         return layers::conv1d_transpose(x, 3, 5, {.strides = 3, .padding = 2, .output_padding = 2});
       },
       conv_in("conv1d_transpose")},
      {"transposed2d",
       [](const Floats& x) {
         return layers::conv2d_transpose(x, 3, 3, {.strides = 2, .padding = 1, .output_padding = 1});
       },
       conv_in("conv2d_transpose")},
      {"transposed2d_narrow",
       [](const Floats& x) { return layers::conv2d_transpose(x, 3, 2, {.strides = 3, .padding = {0, 2}}); },
       conv_in("conv2d_transpose")},
      {"transposed3d",
       [](const Floats& x) {
         return layers::conv3d_transpose(
             x, 2, 3, {.strides = 2, .padding = 1, .dilation_rate = {2, 1, 1}, .output_padding = {{1, 0, 1}}});
       },
       conv_in("conv3d_transpose")},
      {"depthwise1d", [](const Floats& x) { return layers::depthwise_conv1d(x, 1, 3, {.padding = 1}); },
       Layout().depthwise_conv("", "depthwise_conv1d")},
      {"depthwise2d",
       [](const Floats& x) { return layers::depthwise_conv2d(x, 2, {3, 2}, {.strides = 2, .padding = 1}); },
       Layout().depthwise_conv("", "depthwise_conv2d", {.depth_multiplier = 2})},
      {"subpixel", [](const Floats& x) { return layers::subpixel_conv2d(x, 3, 3, 2, {.padding = 1}); },
       Layout().conv("0", "conv2d", {.pixel_shuffle = 2})},
      {"shuffle",
       [](const Floats& x) { return tf::nn::pixel_shuffle(layers::conv2d(tf::nn::pixel_unshuffle(x, 2), 18, 1), 3); },
       Layout().conv("1", "conv2d")},
  };
}

inline std::vector<TorchLayer> poolings() {
  return {
      {"max1d", [](const Floats& x) { return layers::max_pooling1d(x, 3, 2, {.padding = 1}); }},
      {"max2d", [](const Floats& x) { return layers::max_pooling2d(x, 3, 2, {.padding = 1}); }},
      {"max3d", [](const Floats& x) { return layers::max_pooling3d(x, {3, 2, 2}, 2, {.padding = {1, 0, 1}}); }},
      {"average1d", [](const Floats& x) { return tf::nn::avg_pool1d(x, 4, 2, 2); }},
      {"average2d",
       [](const Floats& x) { return layers::average_pooling2d(x, 3, 2, {.padding = 1, .count_include_pad = false}); }},
      {"average3d", [](const Floats& x) { return layers::average_pooling3d(x, 3, 2, {.padding = 1}); }},
  };
}

template <class Cell> std::function<Floats(const Floats&)> unrolled(const Cell& cell) {
  return [cell](const Floats& x) { return tf::nn::dynamic_rnn(cell, x).outputs; };
}

inline Floats transformer_block(const Floats& x) {
  const layers::ArgScope as_torch(layers::LayerNormOptions{.epsilon = 1e-5});
  const Floats mixed = layers::layer_normalization(x + layers::multi_head_attention(x, 2));
  return layers::layer_normalization(mixed + layers::dense(layers::dense(mixed, 5, {.activation = tf::nn::gelu}), 4));
}

inline std::vector<TorchLayer> sequence_layers() {
  const Layout attention = Layout().attention("", "multi_head_attention");
  Layout block, blocks;
  block.attention("self_attn", "multi_head_attention").linear("linear1", "dense").linear("linear2", "dense_1");
  block.norm("norm1", "layer_normalization").norm("norm2", "layer_normalization_1");
  blocks.include("0", "first", block).include("1", "second", block);
  return {
      {"attention", [](const Floats& x) { return layers::multi_head_attention(x, 2, {.causal = true}); }, attention},
      {"cross_attention",
       [](const Floats& x) {
         return layers::multi_head_attention(x, tf::slice(x, {0, 2, 0}, {-1, -1, 3}),
                                             tf::slice(x, {0, 2, 2}, {-1, -1, 2}), 2, {.use_bias = false});
       },
       attention},
      {"grouped_attention",
       [](const Floats& x) { return layers::multi_head_attention(x, 4, {.head_size = 3, .num_key_value_heads = 2}); },
       Layout().include("", "multi_head_attention",
                        Layout().linear("q", "query").linear("k", "key").linear("v", "value").linear("o", "output"))},
      {"transformer",
       [](Floats x) {
         for (const char* name : {"first", "second"}) {
           const tf::VariableScope scope(name);
           x = transformer_block(x);
         }
         return x;
       },
       blocks},
      {"lstm", unrolled(tf::rnn::LSTMCell(3, {.use_bias = false})), Layout().lstm("", "rnn/lstm_cell")},
      {"gru", unrolled(tf::rnn::GRUCell(3, {.reset_after = true, .use_bias = false})),
       Layout().gru("", "rnn/gru_cell")},
  };
}

inline std::vector<TorchLayer> other_layers() {
  const auto times = [](float factor) { return [=](const AnyArray& x) -> AnyArray { return x.as<float>() * factor; }; };
  return {
      {"group_norm", [](const Floats& x) { return layers::group_normalization(x, 2, {.epsilon = 1e-5}); },
       Layout().norm("", "group_normalization")},
      {"rms_norm", [](const Floats& x) { return layers::rms_normalization(x); },
       Layout().norm("", "rms_normalization")},
      {"halved", [](const Floats& x) { return layers::dense(x, 3, {.use_bias = false}); },
       Layout().transform("weight", "fc.weight", times(0.5), times(2)).then(Layout().linear("fc", "dense"))},
  };
}

inline void run_torch_layers(const std::string& folder) {
  const tf::io::NamedArrays inputs = tf::io::read_safetensors(folder + "/inputs.safetensors");
  Layout layout;
  std::map<std::string, Floats> results;
  Floats loss = tf::constant(0.0F);
  for (const auto& family : {convolutions(), poolings(), sequence_layers(), other_layers()}) {
    for (const TorchLayer& layer : family) {
      const tf::VariableScope scope(layer.name);
      const Floats result = results[layer.name] = layer.build(tf::constant(inputs.at(layer.name).as<float>()));
      loss = loss + tf::reduce_mean(tf::sin(result));
      layout.include(layer.name, layer.name, layer.layout);
    }
  }
  // The decay moves even the bias of keys, which no softmax depends on.
  for (const auto& variable : tf::trainable_variables<float>()) loss = loss + 0.1 * tf::nn::l2_loss(Floats(variable));
  const tf::Operation step = tf::train::GradientDescentOptimizer(0.5).minimize(loss);
  tf::Session session;
  const auto write_results = [&](const std::string& file) {
    tf::io::NamedArrays outputs;
    for (const auto& [name, result] : results) outputs[name] = session.run(result);
    tf::io::write_safetensors(folder + file, outputs);
  };
  const auto unused =
      tf::train::restore_safetensors(session, folder + "/model.safetensors.index.json", {.layout = layout});
  if (!unused.empty()) throw tf::NotFoundError("no variable takes " + unused[0]);
  write_results("/restored.safetensors");
  session.run(step);
  write_results("/trained.safetensors");
  tf::train::save_safetensors(session, folder + "/weft.safetensors", {.layout = layout});
}

}  // namespace interop
