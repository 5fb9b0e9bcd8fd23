#include "page.hpp"

namespace test {

TEST_CASE_METHOD(TrainingPage, "training: clipping") {
  // [clip]
  tf::train::GradientDescentOptimizer optimizer(0.1);
  auto pairs = optimizer.compute_gradients(loss);
  for (auto& [gradient, variable] : pairs) gradient = tf::clip_by_norm(gradient, 1);
  const auto clipped_step = optimizer.apply_gradients(pairs);
  // [clip]
  session.run(clipped_step);
  CHECK(near(session.run(weight), {0.1}));
}

TEST_CASE_METHOD(Page, "training: default options") {
  const tf::Tensor<float> images = tf::ones({2, 8, 8, 3});
  const auto training = tf::placeholder<bool>(Shape{});
  // [arg_scope]
  const tf::layers::ArgScope defaults(tf::layers::ConvOptions{.padding = tf::Padding::same, .use_bias = false},
                                      tf::layers::BatchNormOptions{.momentum = 0.9, .training = training});
  const auto features = tf::nn::relu(tf::layers::batch_normalization(tf::layers::conv2d(images, 16, 3)));
  // [arg_scope]
  CHECK(features.shape() == Shape{2, 8, 8, 16});
  CHECK(tf::trainable_variables().size() == 3);
}

TEST_CASE_METHOD(Page, "training: padding") {
  const tf::Tensor<float> images = tf::ones({2, 8, 8, 3});
  // [padding]
  // PyTorch's Conv2d(3, 16, 3, stride=2, padding=1), and ConvTranspose2d(16, 3, 3, 2, 1, output_padding=1)
  const auto down = tf::layers::conv2d(images, 16, 3, {.strides = 2, .padding = 1, .activation = tf::nn::relu});
  const auto up = tf::layers::conv2d_transpose(down, 3, 3, {.strides = 2, .padding = 1, .output_padding = 1});
  // [padding]
  CHECK(down.shape() == Shape{2, 4, 4, 16});
  CHECK(up.shape() == images.shape());
}

TEST_CASE_METHOD(Page, "training: attention") {
  // [attention]
  const auto tokens = tf::placeholder<float, tf::None, tf::None, 64>("tokens");  // batch, position, features
  const auto mixed = tf::layers::multi_head_attention(tokens, 8, {.num_key_value_heads = 2, .causal = true});

  const auto query = tf::placeholder<float, tf::None, 1, 8, 16>("query");  // batch, position, head, feature
  const auto keys = tf::placeholder<float, tf::None, tf::None, 2, 16>("keys");
  const auto values = tf::placeholder<float, tf::None, tf::None, 2, 16>("values");
  const auto next = tf::nn::attention(query, keys, values, {.causal = true});  // one step with a cache
  // [attention]
  CHECK(mixed.shape() == Shape{None, None, 64});
  CHECK(next.shape() == Shape{None, 1, 8, 16});
}

TEST_CASE_METHOD(Page, "training: a recurrent network") {
  // [rnn]
  const auto sequences = tf::placeholder<float, tf::None, tf::None, 8>("sequences");  // batch, time, features
  const auto [outputs, state] = tf::nn::dynamic_rnn(tf::rnn::LSTMCell(32), sequences);
  const auto logits = tf::layers::dense(state.h, 10);
  // [rnn]
  CHECK(outputs.shape() == Shape{None, None, 32});
  CHECK(logits.shape() == Shape{None, 10});
}

}  // namespace test
