// Trains a 784-256-128-10 perceptron on Fashion-MNIST.
#include <weft/weft.hpp>

#include "support/fashion_task.hpp"

namespace {

namespace tf = weft;
using tf::None;

// The sizes are in the types, so a layer that does not fit the one before it does not compile.
template <tf::Dim Units, tf::Dim Inputs> auto dense(tf::Tensor<float, None, Inputs> x, const char* name) {
  const tf::VariableScope scope(name);
  return tf::matmul(x, tf::get_variable<float, Inputs, Units>("kernel")) +
         tf::get_variable<float, Units>("bias", tf::zeros_initializer());
}

void run(int argc, char** argv) {
  example::Arguments arguments("Trains a perceptron on Fashion-MNIST and prints its test accuracy.");
  example::FashionTask task(arguments, 8, 128, 2e-3);
  if (!arguments.parse(argc, argv)) return;
  task.load();

  auto first = tf::nn::relu(dense<256>(tf::cast<float>(task.images) / 255, "first"));
  auto second = tf::nn::relu(dense<128>(first, "second"));
  auto logits = dense<10>(second, "logits");
  auto loss = tf::reduce_mean(tf::nn::sparse_softmax_cross_entropy_with_logits(task.labels, logits));
  task.fit(logits, loss, tf::train::AdamOptimizer(task.rate()).minimize(loss, {.global_step = task.global_step}));
}

}  // namespace

int main(int argc, char** argv) { return example::guarded(run, argc, argv); }
