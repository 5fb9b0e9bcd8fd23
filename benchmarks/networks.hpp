#pragma once

#include <weft/weft.hpp>

#include <algorithm>
#include <array>
#include <initializer_list>
#include <span>
#include <string>

// The networks of peers/README.md's model families, in weft's layers. peers/networks.py has the same, and creates its
// variables in the same order.
namespace bench::networks {

namespace tf = weft;
namespace layers = weft::layers;
using Tensor = tf::Tensor<float>;
using tf::Dim;

inline constexpr Dim classes = 10;

inline Tensor perceptron(Tensor x, std::span<const Dim> widths) {
  for (const Dim width : widths) x = layers::dense(x, width, {.activation = tf::nn::relu});
  return layers::dense(x, classes);
}

inline Tensor layer_norm(const Tensor& x) { return layers::layer_normalization(x, {.epsilon = 1e-5}); }

inline Tensor feed_forward(const Tensor& x) {
  const Dim width = x.shape()[-1];
  return layers::dense(tf::nn::gelu(layers::dense(x, 4 * width)), width);
}

inline Tensor gpt(const tf::Tensor<int>& tokens, Dim width, Dim heads, Dim blocks, Dim vocabulary) {
  Tensor x = layers::embedding(tokens, vocabulary, width);
  x = x + tf::get_variable<float>("positions", {tokens.shape()[1], width});
  for (Dim block = 0; block < blocks; ++block) {
    x = x + layers::multi_head_attention(layer_norm(x), heads, {.causal = true});
    x = x + feed_forward(layer_norm(x));
  }
  return layers::dense(layer_norm(x), vocabulary);
}

inline Tensor encoder(Tensor x, Dim heads, Dim blocks) {
  for (Dim block = 0; block < blocks; ++block) {
    x = layer_norm(x + layers::multi_head_attention(x, heads));
    x = layer_norm(x + feed_forward(x));
  }
  return x;
}

/// `x` is the queries, and the keys and values are variables.
inline Tensor attention(const Tensor& x, bool causal) {
  const Tensor keys = tf::get_variable<float>("keys", x.shape());
  const Tensor values = tf::get_variable<float>("values", x.shape());
  return tf::nn::attention(x, keys, values, {.causal = causal});
}

inline Tensor gru(Tensor x, Dim units, Dim depth) {
  for (Dim layer = 0; layer < depth; ++layer)
    x = tf::nn::dynamic_rnn(tf::rnn::GRUCell(units, {.reset_after = true}), x, {.scope = "gru" + std::to_string(layer)})
            .outputs;
  return x;
}

/// Convolutions with batch normalization.
struct Convolutional {
  /// With no `channels`, it is depthwise.
  Tensor conv(const Tensor& x, Dim channels, Dim window, Dim stride) const {
    const layers::ConvOptions options{.strides = stride, .padding = window / 2, .use_bias = false};
    const Tensor y =
        channels == 0 ? layers::depthwise_conv2d(x, 1, window, options) : layers::conv2d(x, channels, window, options);
    return layers::batch_normalization(y, {.momentum = 0.9, .epsilon = 1e-5, .training = training});
  }

  static Tensor head(const Tensor& x) { return layers::dense(tf::reduce_mean(x, {1, 2}), classes); }

  /// For large images it has the stem and the four stages of ResNet-18, and otherwise CIFAR's three stages.
  Tensor resnet(Tensor x, Dim width, Dim blocks, bool large) const {
    x = tf::nn::relu(large ? conv(x, width, 7, 2) : conv(x, width, 3, 1));
    if (large) x = layers::max_pooling2d(x, 3, 2, {.padding = 1});
    for (int stage = 0; stage < (large ? 4 : 3); ++stage, width *= 2) {
      for (Dim block = 0; block < blocks; ++block) {
        const Dim stride = stage > 0 && block == 0 ? 2 : 1;
        const Tensor y = conv(tf::nn::relu(conv(x, width, 3, stride)), width, 3, 1);
        x = tf::nn::relu(y + (stride == 1 ? x : conv(x, width, 1, stride)));
      }
    }
    return head(x);
  }

  /// MobileNetV2, with so many `percent` of its channels.
  Tensor mobilenet(Tensor x, Dim percent) const {
    const auto scaled = [percent](Dim channels) { return std::max<Dim>((channels * percent + 400) / 800, 1) * 8; };
    x = tf::nn::relu6(conv(x, scaled(32), 3, 2));
    for (const auto& [expansion, channels, blocks, first_stride] :
         std::initializer_list<std::array<Dim, 4>>{{1, 16, 1, 1},
                                                   {6, 24, 2, 2},
                                                   {6, 32, 3, 2},
                                                   {6, 64, 4, 2},
                                                   {6, 96, 3, 1},
                                                   {6, 160, 3, 2},
                                                   {6, 320, 1, 1}}) {
      for (Dim block = 0; block < blocks; ++block) {
        Tensor y = expansion == 1 ? x : Tensor(tf::nn::relu6(conv(x, expansion * x.shape()[3], 1, 1)));
        y = conv(tf::nn::relu6(conv(y, 0, 3, block == 0 ? first_stride : 1)), scaled(channels), 1, 1);
        x = block == 0 ? y : Tensor(x + y);
      }
    }
    return head(tf::nn::relu6(conv(x, 1280, 1, 1)));
  }

  bool training;
};

}  // namespace bench::networks
