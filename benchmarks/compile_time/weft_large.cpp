// A large user's file: it trains a transformer and a ResNet, and keeps checkpoints of both.
#include <weft/checkpoint.hpp>
#include <weft/weft.hpp>

#include <cstdio>
#include <string>
#include <tuple>

#include "../transformer.hpp"

namespace {

namespace tf = weft;
using Tensor = tf::Tensor<float>;

Tensor normalized_convolution(const Tensor& x, tf::Dim filters, tf::Dim size, tf::Dim stride) {
  const Tensor y =
      tf::layers::conv2d(x, filters, size, {.strides = stride, .padding = tf::Padding::same, .use_bias = false});
  return tf::layers::batch_normalization(y, {.training = true});
}

Tensor resnet(const Tensor& images) {
  Tensor x = tf::layers::max_pooling2d(tf::nn::relu(normalized_convolution(images, 16, 7, 2)), 3, 2);
  for (const tf::Dim filters : {32, 64, 128}) {
    const Tensor inner = tf::nn::relu(normalized_convolution(x, filters, 3, 2));
    x = tf::nn::relu(normalized_convolution(inner, filters, 3, 1) + normalized_convolution(x, filters, 1, 2));
  }
  return tf::layers::dense(tf::layers::dropout(tf::reduce_mean(x, {1, 2}), 0.1, {.training = true}), 10);
}

void train(const Tensor& loss, const tf::Operation& step, const std::string& prefix) {
  tf::Session session;
  session.run(tf::global_variables_initializer());
  tf::train::Saver saver;
  for (int i = 0; i < 3; ++i) std::printf("%f\n", std::get<0>(session.run(std::tuple{loss, step}))());
  saver.restore(session, saver.save(session, prefix));
}

}  // namespace

int main() {
  const auto tokens = tf::random_uniform<int>({8, 32}, {.maxval = 256});
  const Tensor text_loss = tf::losses::sparse_softmax_cross_entropy(tokens, bench::transformer(tokens, 256, 64, 4, 2));
  const auto global_step = tf::train::get_or_create_global_step();
  tf::train::AdamWOptimizer adam(tf::train::cosine_decay(1e-3, global_step, 1000, {.warmup_steps = 10}));
  train(text_loss, adam.minimize(text_loss, {.global_step = global_step}), "transformer/model");

  tf::reset_default_graph();
  const auto labels = tf::random_uniform<int>({8}, {.maxval = 10});
  const Tensor image_loss = tf::losses::sparse_softmax_cross_entropy(labels, resnet(tf::random_normal({8, 64, 64, 3})));
  train(image_loss, tf::train::MomentumOptimizer(0.1, 0.9).minimize(image_loss), "resnet/model");
}
