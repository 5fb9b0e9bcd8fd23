#include "support/test.hpp"

namespace test {

TEST_CASE_METHOD(Fresh, "an activation's name is an activation, for both dtypes") {
  namespace nn = tf::nn;
  const auto x = tf::constant({-1.5, 0.5, 7.0});
  const std::vector<std::pair<tf::Activation, tf::Tensor<double>>> pairs{{nn::relu, nn::relu(x, "named")},
                                                                         {nn::relu6, nn::relu6(x)},
                                                                         {nn::leaky_relu, nn::leaky_relu(x)},
                                                                         {nn::elu, nn::elu(x)},
                                                                         {nn::selu, nn::selu(x)},
                                                                         {nn::silu, nn::silu(x)},
                                                                         {nn::gelu, nn::gelu(x)},
                                                                         {nn::softmax, nn::softmax(x)},
                                                                         {nn::log_softmax, nn::log_softmax(x)},
                                                                         {tf::tanh, tanh(x, "found")},
                                                                         {nn::tanh, nn::tanh(x)},
                                                                         {tf::sigmoid, tf::sigmoid(x)},
                                                                         {nn::softplus, nn::softplus(x)}};
  for (const auto& [activation, called] : pairs) {
    CHECK(session.run(activation(x)) == session.run(called));
    CHECK(near(session.run(activation(tf::cast<float>(x))), session.run(called)));
  }
  const tf::Activation doubled([](auto y) { return y + y; });
  const auto y = tf::layers::dense(doubled(tf::ones({1, 1})), 2,
                                   {.activation = nn::relu, .kernel_initializer = tf::constant_initializer({-1, 3})});
  initialize();
  CHECK(near(session.run(y), {{0, 6}}));
}

TEST_CASE_METHOD(Fresh, "dropout takes its rate as an option, and warns if it is not told of training") {
  static std::vector<std::string> warnings;
  const auto before = tf::set_warning_handler([](const std::string& text) { warnings.push_back(text); });
  const tf::Tensor<float> x = tf::ones({400});
  const auto by_option = tf::layers::dropout(x, {.rate = 0.75, .seed = 3, .training = true});
  const auto by_position = tf::layers::dropout(x, 0.75, {.seed = 3, .training = true});
  {
    const tf::layers::ArgScope serving(tf::layers::DropoutOptions{.training = false});
    CHECK(tf::layers::dropout(x, {.rate = tf::constant(0.5)}).is(x));
  }
  CHECK(warnings.empty());
  CHECK(tf::layers::dropout(x, {.rate = 0.5}).is(x));
  tf::set_warning_handler(before);
  REQUIRE(warnings.size() == 1);
  CHECK_THAT(warnings[0], ContainsSubstring("without `.training`") && ContainsSubstring("networks.cpp"));
  const Floats dropped = session.run(by_option);
  CHECK(dropped == session.run(by_position));
  CHECK(std::abs(std::count(dropped.begin(), dropped.end(), 4.0F) - 100) < 35);
}

TEST_CASE_METHOD(Fresh, "layers for volumes, attention and normalization name and shape their variables") {
  namespace layers = tf::layers;
  auto volumes = layers::conv3d(tf::placeholder<float, None, 5, 6, 7, 1>(), 4, {1, 2, 3}, {.use_bias = false});
  volumes = layers::conv3d_transpose(layers::max_pooling3d(volumes, 2, 2), 2, 2, {.strides = {1, 2, 3}});
  CHECK(layers::group_normalization(volumes, 2).shape() == Shape{None, 3, 4, 6, 2});
  const layers::ArgScope not_for_attention(layers::DenseOptions{.use_bias = true});
  auto x = layers::conv1d_transpose(layers::depthwise_conv1d(tf::placeholder<float, None, None, 2>(), 2, 3), 8, 2);
  x = layers::multi_head_attention(layers::rms_normalization(x), 4, {.num_key_value_heads = 1, .use_bias = false});
  CHECK(x.shape() == Shape{None, None, 8});
  std::string names;
  for (const auto& variable : tf::global_variables())
    names += variable.op().name() + variable.shape().to_string() + " ";
  CHECK(names ==
        "conv3d/kernel(1, 2, 3, 1, 4) conv3d_transpose/kernel(2, 2, 2, 2, 4) conv3d_transpose/bias(2) "
        "group_normalization/gamma(2) group_normalization/beta(2) depthwise_conv1d/depthwise_kernel(3, 2, 2) "
        "depthwise_conv1d/bias(4) conv1d_transpose/kernel(2, 8, 4) conv1d_transpose/bias(8) "
        "rms_normalization/gamma(8) multi_head_attention/query/kernel(8, 8) multi_head_attention/key/kernel(8, 2) "
        "multi_head_attention/value/kernel(8, 2) multi_head_attention/output/kernel(8, 8) ");
  CHECK_FAILS(InvalidArgumentError, "8 features into 3 heads", layers::multi_head_attention(x, 3));
  CHECK_FAILS(InvalidArgumentError, "not a multiple", layers::multi_head_attention(x, 4, {.num_key_value_heads = 3}));
}

TEST_CASE_METHOD(Fresh, "the last query of causal attention needs no earlier ones") {
  std::mt19937 random(1);
  const tf::Tensor<float> x = tf::constant(uniform<float>(random, {2, 5, 4}));
  const auto last = [](const tf::Tensor<float>& all) { return tf::slice(all, {0, 4, 0}, {-1, 1, -1}); };
  const auto whole = tf::layers::multi_head_attention(x, 2, {.causal = true});
  const auto step = tf::layers::multi_head_attention(last(x), x, x, 2, {.causal = true, .reuse = tf::Reuse::yes});
  initialize();
  CHECK(near(session.run(step), session.run(last(whole)), cancelling()));
}

TEST_CASE_METHOD(Fresh, "cells without biases keep a state of zeros at zero input") {
  const tf::Tensor<float> x = tf::zeros({1, 2, 3});
  const auto lstm = tf::nn::dynamic_rnn(tf::rnn::BasicLSTMCell(2, {.use_bias = false}), x).outputs;
  const auto gru = tf::nn::dynamic_rnn(tf::rnn::GRUCell(2, {.use_bias = false}), x).outputs;
  CHECK(tf::global_variables().size() == 3);
  initialize();
  CHECK(near(session.run(lstm + gru), xt::zeros<double>({1, 2, 2})));
}

}  // namespace test
