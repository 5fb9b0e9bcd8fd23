#pragma once

#include <weft/weft.hpp>

#include <cmath>

namespace bench {

/// A decoder in plain layers. It gives the logits of the next token for each of `tokens`, which is [batch, length].
inline weft::Tensor<float> transformer(const weft::Tensor<int>& tokens, weft::Dim vocabulary, weft::Dim width,
                                       weft::Dim heads, int blocks) {
  namespace tf = weft;
  using Tensor = tf::Tensor<float>;
  const tf::Dim length = tokens.shape()[1], head_width = width / heads;
  const Tensor mask = (tf::matrix_band_part(tf::ones({length, length}), -1, 0) - 1) * 1e9;
  Tensor x = tf::layers::embedding(tokens, vocabulary, width) + tf::get_variable<float>("positions", {length, width});
  for (int block = 0; block < blocks; ++block) {
    const Tensor normalized = tf::layers::layer_normalization(x);
    const auto project = [&] {
      return tf::transpose(tf::reshape(tf::layers::dense(normalized, width), {-1, length, heads, head_width}),
                           {0, 2, 1, 3});
    };
    const Tensor query = project(), key = project(), value = project();
    const Tensor weights =
        tf::nn::softmax(tf::matmul(query, key, {.transpose_b = true}) / std::sqrt(head_width) + mask);
    x = x + tf::layers::dense(tf::reshape(tf::transpose(tf::matmul(weights, value), {0, 2, 1, 3}), {-1, length, width}),
                              width);
    x = x + tf::layers::dense(tf::nn::gelu(tf::layers::dense(tf::layers::layer_normalization(x), 4 * width)), width);
  }
  return tf::layers::dense(tf::layers::layer_normalization(x), vocabulary);
}

}  // namespace bench
