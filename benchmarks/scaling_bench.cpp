// What ten times the batch, the sequence length or the depth costs in time and memory: building the graph, planning and
// three training steps, each size in a process of its own.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weft/weft.hpp>

#include <algorithm>
#include <cstdio>
#include <stdexcept>
#include <vector>

#include "protocol.hpp"
#include "support/arguments.hpp"

namespace {

namespace tf = weft;
using Model = tf::Tensor<float> (*)(tf::Dim size);

tf::Tensor<float> perceptron(tf::Dim batch, tf::Dim width, tf::Dim depth) {
  tf::Tensor<float> x = tf::random_uniform<float>({batch, width});
  for (tf::Dim layer = 0; layer < depth; ++layer) x = x + tf::tanh(tf::layers::dense(x, width)) / 64;
  return x;
}

template <class Cell> tf::Tensor<float> recurrent(tf::Dim length) {
  return tf::nn::dynamic_rnn(Cell(64), tf::random_uniform<float>({16, length, 32})).outputs;
}

struct Cost {
  double seconds, megabytes;
};

Cost train(Model model, tf::Dim size) {
  const double before = bench::peak_rss_mb();
  const bench::Stopwatch watch;
  const tf::Operation step = tf::train::AdamOptimizer().minimize(tf::reduce_mean(tf::square(model(size))));
  tf::Session session({.threads = 1});
  session.run(tf::global_variables_initializer());
  for (int i = 0; i < 3; ++i) session.run(step);
  return {watch.seconds(), bench::peak_rss_mb() - before};
}

/// The least of three tries.
Cost cost_of(Model model, tf::Dim size) {
  static void* const shared = mmap(nullptr, sizeof(Cost), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) throw std::runtime_error("cannot share memory with a child process");
  auto& reported = *static_cast<Cost*>(shared);
  Cost least{1e9, 1e9};
  for (int attempt = 0; attempt < 3; ++attempt) {
    if (fork() == 0) {
      reported = train(model, size);
      _exit(0);
    }
    int status = 1;
    if (wait(&status) < 0 || status != 0) throw std::runtime_error("a child process failed");
    least = {std::min(least.seconds, reported.seconds), std::min(least.megabytes, reported.megabytes)};
  }
  return least;
}

void report(const char* what, tf::Dim size, Model model) {
  const Cost small = cost_of(model, size), large = cost_of(model, 10 * size);
  std::printf("%-12s %6d to %6d: time %5.1fx (%.3f s), memory %5.1fx (%.0f MB)\n", what, static_cast<int>(size),
              static_cast<int>(10 * size), large.seconds / small.seconds, large.seconds,
              large.megabytes / small.megabytes, large.megabytes);
  std::fflush(stdout);
}

void run(int argc, char** argv) {
  if (!example::Arguments("Prints what ten times the size of a model or its input costs.").parse(argc, argv)) return;
  report("batch", 1000, [](tf::Dim batch) { return perceptron(batch, 256, 3); });
  report("LSTM length", 200, recurrent<tf::rnn::LSTMCell>);
  report("GRU length", 200, recurrent<tf::rnn::GRUCell>);
  for (const tf::Dim layers : {100, 1000})
    report("depth", layers, [](tf::Dim depth) { return perceptron(32, 32, depth); });
}

}  // namespace

int main(int argc, char** argv) { return example::guarded(run, argc, argv); }
