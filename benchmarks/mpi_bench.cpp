// The cnn workload of peers/README.md with a batch of 64 on each rank. One rank is the baseline: plain Adam, no MPI
// call.
#include <weft/distribute.hpp>
#include <weft/weft.hpp>

#include <cstddef>
#include <cstdio>
#include <string>
#include <tuple>
#include <vector>

#include "protocol.hpp"
#include "support/arguments.hpp"

namespace {

namespace tf = weft;
using Tensor = tf::Tensor<float>;

constexpr std::size_t batch = 64;

Tensor cnn(Tensor x) {
  const tf::Activation relu = [](const Tensor& z) -> Tensor { return tf::nn::relu(z); };
  const auto weight = [](std::size_t layer, const bench::Sizes& shape) {
    return tf::constant_initializer(bench::weight(layer, shape));
  };
  for (const std::size_t layer : {0, 1}) {
    const bench::Sizes shape = layer == 0 ? bench::Sizes{5, 5, 1, 32} : bench::Sizes{5, 5, 32, 64};
    x = tf::layers::conv2d(
        x, tf::Shape(shape)[3], 5,
        {.padding = tf::Padding::same, .activation = relu, .kernel_initializer = weight(layer, shape)});
    x = tf::layers::max_pooling2d(x, 2, 2);
  }
  x = tf::layers::dense(tf::layers::flatten(x), 256,
                        {.activation = relu, .kernel_initializer = weight(2, {3136, 256})});
  return tf::layers::dense(x, 10, {.kernel_initializer = weight(3, {256, 10})});
}

void run(int argc, char** argv) {
  std::size_t steps = 200;
  int ps_tasks = 0;
  example::Arguments arguments("Times the cnn workload on single-threaded ranks, and prints a line of JSON.");
  arguments.option("--steps", steps, "the timed steps", 1)
      .option("--ps-tasks", ps_tasks, "parameter servers; 0 for all-reduce");
  if (!arguments.parse(argc, argv)) return;

  const tf::distribute::World world;
  const auto placed = ps_tasks > 0 ? tf::device(tf::train::replica_device_setter({ps_tasks})) : tf::device("");
  const auto data = bench::Data::with_labels({batch, 28, 28, 1});
  const Tensor x = tf::placeholder<float>({batch, 28, 28, 1});
  const auto labels = tf::placeholder<int, tf::None>();
  const auto loss = tf::reduce_mean(tf::nn::sparse_softmax_cross_entropy_with_logits(labels, cnn(x)));
  tf::train::AdamOptimizer adam(1e-3, {.epsilon_placement = tf::train::EpsilonPlacement::pytorch});
  const auto train =
      world.size() == 1 ? adam.minimize(loss) : tf::distribute::DistributedOptimizer(adam).minimize(loss);

  tf::Session session({.threads = 1});
  session.run(tf::global_variables_initializer());
  const auto step = session.make_callable(std::tuple{loss, train}, x, labels);
  float last_loss = 0;
  const auto seconds_for = [&](std::size_t count) {
    const bench::Stopwatch watch;
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t n =
          (i * static_cast<std::size_t>(world.size()) + static_cast<std::size_t>(world.rank())) % bench::batches;
      step.run_into(last_loss, data.inputs[n], data.labels[n]);
    }
    return watch.seconds();
  };
  seconds_for(10);
  const double step_seconds = seconds_for(steps) / static_cast<double>(steps);
  if (!world.is_chief()) return;
  std::printf(R"({"ranks": %d, "ps_tasks": %d, "step_ms": %.2f, "examples_per_second": %.0f, "loss": %.6g})"
              "\n",
              world.size(), ps_tasks, step_seconds * 1e3, world.size() * static_cast<double>(batch) / step_seconds,
              last_loss);
}

}  // namespace

int main(int argc, char** argv) { return example::guarded(run, argc, argv); }
