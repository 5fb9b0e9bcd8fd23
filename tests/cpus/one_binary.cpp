// Uses each family of kernels, and prints the instruction set that ran them if the results are right.
#include <weft/weft.hpp>

#include <cmath>
#include <iostream>
#include <vector>

namespace tf = weft;
using Tensor = tf::Tensor<float>;

namespace {

/// Each inner pixel of a 3 x 3 convolution of ones is the number of its terms. This size goes through Winograd.
bool convolves() {
  const Tensor features = tf::nn::conv2d(tf::ones({1, 18, 18, 16}), tf::ones({3, 3, 16, 16}));
  return tf::Session().run(tf::reduce_all(tf::abs(features - 144) < 1e-3))();
}

bool learns() {
  const tf::Tensor<int> labels = tf::constant({0, 1, 2, 3});
  Tensor x = tf::random_normal({4, 4, 4, 2}, {.seed = 1});
  x = tf::get_variable("images", x, {.trainable = false});
  x = tf::layers::max_pooling2d(tf::nn::gelu(tf::layers::conv2d(x, 8, 3, {.padding = tf::Padding::same})), 2, 2);
  x = tf::nn::dynamic_rnn(tf::rnn::LSTMCell(8), tf::reshape(tf::layers::layer_normalization(x), {4, 4, 8})).state.h;
  const auto loss = tf::losses::sparse_softmax_cross_entropy(labels, tf::layers::dense(x, 4));
  const auto step = tf::train::AdamOptimizer(0.03).minimize(loss);
  tf::Session session;
  session.run(tf::global_variables_initializer());
  const float before = session.run(loss)();
  for (int i = 0; i < 30; ++i) session.run(step);
  return session.run(loss)() < before / 4;
}

/// An error from within a copy of the kernels has the type that the program knows.
bool throws() {
  try {
    tf::Session().run(tf::nn::sparse_softmax_cross_entropy_with_logits(tf::constant({7}), tf::ones({1, 3})));
  } catch (const tf::InvalidArgumentError&) {
    return true;
  }
  return false;
}

/// A scope that the program opens holds for the nodes that the library builds.
bool shares_scopes() {
  const tf::NameScope scope("outer");
  return tf::nn::dropout(tf::ones({2}), 0.5).name().starts_with("outer/dropout");
}

}  // namespace

int main() try {
  if (convolves() && learns() && throws() && shares_scopes()) std::cout << tf::build_info().instruction_set;
} catch (const tf::Error& error) {
  std::cout << error.what();
}
