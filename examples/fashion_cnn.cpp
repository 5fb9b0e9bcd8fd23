// Trains a network with two convolutions on Fashion-MNIST.
#include <weft/weft.hpp>

#include <iostream>

#include "support/fashion_task.hpp"

namespace {

namespace tf = weft;
namespace layers = tf::layers;

void run(int argc, char** argv) {
  example::Arguments arguments("Trains a convolutional network on Fashion-MNIST and prints its test accuracy.");
  example::FashionTask task(arguments, 8, 64, 2e-3);
  double dropout = 0.3;
  arguments.option("--dropout", dropout, "the share of features that a step leaves out");
  if (!arguments.parse(argc, argv)) return;
  task.load();

  const layers::ArgScope defaults(layers::ConvOptions{.padding = tf::Padding::same, .use_bias = false},
                                  layers::BatchNormOptions{.momentum = 0.9, .training = task.training},
                                  layers::DropoutOptions{.training = task.training});
  const auto block = [](const tf::Tensor<float>& x, tf::Dim filters) -> tf::Tensor<float> {
    return tf::nn::relu(layers::batch_normalization(layers::max_pooling2d(layers::conv2d(x, filters, 3), 2, 2)));
  };
  tf::Tensor<float> x = tf::reshape(tf::cast<float>(task.images) / 255, {-1, 28, 28, 1});
  x = layers::flatten(layers::stack(x, block, {32, 64}, "features"));
  x = tf::nn::relu(layers::dense(layers::dropout(x, dropout), 128));
  auto logits = layers::dense(layers::dropout(x, dropout), 10);
  auto loss = tf::losses::sparse_softmax_cross_entropy(task.labels, logits);
  std::cout << layers::variable_table(tf::trainable_variables());

  // `minimize` also updates the statistics of the batch normalizations.
  task.fit(logits, loss, tf::train::AdamOptimizer(task.rate()).minimize(loss, {.global_step = task.global_step}));
}

}  // namespace

int main(int argc, char** argv) { return example::guarded(run, argc, argv); }
