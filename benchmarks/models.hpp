#pragma once

#include <weft/weft.hpp>

#include <cstddef>
#include <vector>

#include "data.hpp"

// The parts of the workloads in peers/README.md that several benchmarks build.
namespace bench {

using Tensor = weft::Tensor<float>;

inline std::vector<Floats> weights_of(const std::vector<Sizes>& shapes) {
  std::vector<Floats> weights;
  for (const Sizes& shape : shapes) weights.push_back(weight(weights.size(), shape));
  return weights;
}

inline Tensor input_for(const Floats& batch) { return weft::placeholder<float>(weft::Shape(batch.shape())); }

inline weft::train::AdamOptimizer adam() {
  return weft::train::AdamOptimizer(1e-3, {.epsilon_placement = weft::train::EpsilonPlacement::pytorch});
}

inline Tensor dense(const Tensor& x, const Floats& kernel, const weft::Activation& activation = {}) {
  return weft::layers::dense(x, weft::Shape(kernel.shape())[1],
                             {.activation = activation, .kernel_initializer = weft::constant_initializer(kernel)});
}

inline Tensor conv(const Tensor& x, const Floats& kernel, const weft::Activation& activation = {}) {
  const weft::Shape shape(kernel.shape());
  return weft::layers::conv2d(x, shape[3], shape[0],
                              {.padding = weft::Padding::same,
                               .activation = activation,
                               .kernel_initializer = weft::constant_initializer(kernel)});
}

inline std::vector<Floats> cnn_weights() { return weights_of({{5, 5, 1, 32}, {5, 5, 32, 64}, {3136, 256}, {256, 10}}); }
inline Data cnn_data() { return Data::with_labels({64, 28, 28, 1}); }

inline Tensor cnn_logits(Tensor x, const std::vector<Floats>& weights) {
  const auto relu = [](const Tensor& z) -> Tensor { return weft::nn::relu(z); };
  for (const std::size_t layer : {0, 1}) x = weft::layers::max_pooling2d(conv(x, weights[layer], relu), 2, 2);
  return dense(dense(weft::layers::flatten(x), weights[2], relu), weights[3]);
}

}  // namespace bench
