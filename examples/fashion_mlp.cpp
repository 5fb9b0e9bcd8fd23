// Trains a 784-256-128-10 perceptron on Fashion-MNIST.
#include <weft/weft.hpp>

#include <cmath>
#include <cstdio>
#include <iostream>
#include <numbers>
#include <string>

#include "support/arguments.hpp"
#include "support/fashion_mnist.hpp"
#include "support/progress.hpp"

namespace {

namespace tf = weft;
using tf::None;

template <tf::Dim Units, tf::Dim Inputs> auto dense(tf::Tensor<float, None, Inputs> x, const char* name) {
  const tf::VariableScope scope(name);
  return tf::matmul(x, tf::get_variable<float, Inputs, Units>("kernel")) +
         tf::get_variable<float, Units>("bias", tf::zeros_initializer());
}

void run(int argc, char** argv) {
  std::string folder;
  std::size_t epochs = 12;
  std::size_t batch = 128;
  std::size_t validation = 0;
  double peak_rate = 2e-3;
  unsigned seed = 1;
  int threads = 0;
  example::Arguments arguments("Trains a perceptron on Fashion-MNIST and prints its test accuracy.");
  arguments.option("--data", folder, "a folder with the four IDX files, plain or gzipped")
      .option("--epochs", epochs, "passes over the training images", 1)
      .option("--batch", batch, "images in a step", 1)
      .option("--rate", peak_rate, "Adam's first learning rate, which decays to 0")
      .option("--validation", validation, "hold out this many training images, and score on them instead")
      .option("--seed", seed, "for the weights and the order of the images")
      .option("--threads", threads, "0 for one on each core");
  if (!arguments.parse(argc, argv)) return;
  std::cout << tf::build_info() << '\n';
  example::FashionMnist data(folder);
  if (validation > 0) data.test = data.train.split_off(validation);

  tf::set_random_seed(seed);
  auto images = tf::placeholder<std::uint8_t, None, 784>("images");
  auto labels = tf::placeholder<std::int64_t, None>("labels");
  auto rate = tf::placeholder<float>(tf::Shape{}, "rate");
  auto first = tf::nn::relu(dense<256>(tf::cast<float>(images) / 255, "first"));
  auto second = tf::nn::relu(dense<128>(first, "second"));
  auto logits = dense<10>(second, "logits");
  auto loss = tf::reduce_mean(tf::nn::sparse_softmax_cross_entropy_with_logits(labels, logits));
  auto train = tf::train::AdamOptimizer(rate).minimize(loss);
  auto correct = tf::reduce_sum(tf::cast<int>(tf::argmax(logits, 1) == labels));

  tf::Session session({.threads = threads});
  session.run(tf::global_variables_initializer());
  auto step = session.make_callable(std::tuple{loss, train}, images, labels, rate);
  std::mt19937 random(seed);
  const std::size_t count = data.train.size();
  for (std::size_t epoch = 0; epoch < epochs; ++epoch) {
    data.train.shuffle(random);
    example::Progress progress("epoch " + std::to_string(epoch + 1) + "/" + std::to_string(epochs),
                               (count - 1) / batch + 1);
    for (std::size_t at = 0; at < count; at += batch) {
      const double done = static_cast<double>(epoch * count + at) / static_cast<double>(epochs * count);
      const auto [pixels, classes] = data.train.batch(at, batch);
      float batch_loss = 0;
      step.run_into(batch_loss, pixels, classes, peak_rate * (1 + std::cos(std::numbers::pi * done)) / 2);
      progress.step(batch_loss);
    }
  }

  const auto [pixels, classes] = data.test.batch(0, data.test.size());
  const double right = session.run(correct, {{images, pixels}, {labels, classes}})();
  std::printf("%s accuracy: %.4f\n", validation > 0 ? "validation" : "test",
              right / static_cast<double>(data.test.size()));
}

}  // namespace

int main(int argc, char** argv) { return example::guarded(run, argc, argv); }
