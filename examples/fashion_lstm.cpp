// Trains LSTMs that read each image of Fashion-MNIST row by row.
#include <weft/weft.hpp>

#include <cstddef>
#include <vector>

#include "support/fashion_task.hpp"

namespace {

namespace tf = weft;

void run(int argc, char** argv) {
  example::Arguments arguments("Trains a recurrent network on Fashion-MNIST and prints its test accuracy.");
  example::FashionTask task(arguments, 12, 64, 5e-3);
  std::size_t layers = 1;
  tf::Dim units = 128;
  arguments.option("--layers", layers, "LSTMs on top of each other", 1)
      .option("--units", units, "the width of each", 1);
  if (!arguments.parse(argc, argv)) return;
  task.load();

  const tf::rnn::MultiRNNCell stack(std::vector(layers, tf::rnn::LSTMCell(units)));
  auto rows = tf::reshape(tf::cast<float>(task.images) / 127.5 - 1, {-1, 28, 28});
  auto logits = tf::layers::dense(tf::nn::dynamic_rnn(stack, rows).state.back().h, 10);
  auto loss = tf::losses::sparse_softmax_cross_entropy(task.labels, logits);

  tf::train::AdamOptimizer optimizer(task.rate());
  auto pairs = optimizer.compute_gradients(loss);
  for (auto& [gradient, variable] : pairs) gradient = tf::clip_by_norm(gradient, 1);
  task.fit(logits, loss, optimizer.apply_gradients(pairs, {.global_step = task.global_step}));
}

}  // namespace

int main(int argc, char** argv) { return example::guarded(run, argc, argv); }
