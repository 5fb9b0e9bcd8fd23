// What ten times the batch, the sequence length, the depth or a table costs in time and memory: building the graph,
// planning and three training steps, and then one more step alone. Each size runs in a process of its own.
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <weft/weft.hpp>

#include <algorithm>
#include <cstdio>
#include <stdexcept>
#include <tuple>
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

/// Reads one row, or with `Axis` 1 one column, of a variable in each step of a loop.
template <int Axis> tf::Tensor<float> indexing_loop(tf::Dim length) {
  const tf::Variable x(tf::ones<float>(Axis == 0 ? tf::Shape{length, 256} : tf::Shape{256, length}));
  const auto step = [&](auto i, tf::Tensor<float> h) {
    return std::tuple{i + 1, tf::Tensor<float>(tf::tanh(h + tf::gather(x, i, {.axis = Axis})))};
  };
  const auto goes_on = [&](auto i, auto /*h*/) { return i < static_cast<int>(length); };
  return std::get<1>(tf::while_loop(goes_on, step, std::tuple{0, tf::Tensor<float>(tf::zeros({256}))}));
}

tf::Tensor<float> unrolled_slices(tf::Dim length) {
  const tf::Variable x(tf::ones<float>({length, 256}));
  tf::Tensor<float> h = tf::zeros({1, 256});
  for (tf::Dim i = 0; i < length; ++i) h = tf::tanh(h + tf::slice(x, {i, 0}, {1, 256}));
  return h;
}

tf::Tensor<float> two_rows(tf::Dim rows) { return tf::gather(tf::Variable(tf::ones<float>({rows, 64})), {1, 2}); }

tf::Operation adam(const tf::Tensor<float>& loss) { return tf::train::AdamOptimizer().minimize(loss); }

tf::Operation momentum_in_a_branch(const tf::Tensor<float>& loss) {
  return tf::cond(
      loss > 0, [&] { return tf::train::MomentumOptimizer(1e-6, 0.9).minimize(loss); }, [] { return tf::no_op(); });
}

struct Job {
  Model model;
  tf::Operation (*minimize)(const tf::Tensor<float>& loss) = adam;
};

struct Cost {
  double seconds, step_seconds, megabytes;
};

Cost train(const Job& job, tf::Dim size) {
  const double before = bench::peak_rss_mb();
  const bench::Stopwatch watch;
  const tf::Operation step = job.minimize(tf::reduce_mean(tf::square(job.model(size))));
  tf::Session session({.threads = 1});
  session.run(tf::global_variables_initializer());
  for (int i = 0; i < 3; ++i) session.run(step);
  const double seconds = watch.seconds();
  const bench::Stopwatch steady;
  session.run(step);
  return {seconds, steady.seconds(), bench::peak_rss_mb() - before};
}

/// The least of three tries.
Cost cost_of(const Job& job, tf::Dim size) {
  static void* const shared = mmap(nullptr, sizeof(Cost), PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
  if (shared == MAP_FAILED) throw std::runtime_error("cannot share memory with a child process");
  auto& reported = *static_cast<Cost*>(shared);
  Cost least{1e9, 1e9, 1e9};
  for (int attempt = 0; attempt < 3; ++attempt) {
    if (fork() == 0) {
      reported = train(job, size);
      _exit(0);
    }
    int status = 1;
    if (wait(&status) < 0 || status != 0) throw std::runtime_error("a child process failed");
    least = {std::min(least.seconds, reported.seconds), std::min(least.step_seconds, reported.step_seconds),
             std::min(least.megabytes, reported.megabytes)};
  }
  return least;
}

void report(const char* what, tf::Dim size, const Job& job) {
  const Cost small = cost_of(job, size), large = cost_of(job, 10 * size);
  std::printf("%-18s %6d to %7d: time %5.1fx (%.3f s), step %5.1fx (%.3f ms), memory %5.1fx (%.0f MB)\n", what,
              static_cast<int>(size), static_cast<int>(10 * size), large.seconds / small.seconds, large.seconds,
              large.step_seconds / small.step_seconds, 1e3 * large.step_seconds, large.megabytes / small.megabytes,
              large.megabytes);
  std::fflush(stdout);
}

void run(int argc, char** argv) {
  if (!example::Arguments("Prints what ten times the size of a model or its input costs.").parse(argc, argv)) return;
  report("batch", 1000, {[](tf::Dim batch) { return perceptron(batch, 256, 3); }});
  report("LSTM length", 200, {recurrent<tf::rnn::LSTMCell>});
  report("GRU length", 200, {recurrent<tf::rnn::GRUCell>});
  for (const tf::Dim layers : {100, 1000})
    report("depth", layers, {[](tf::Dim depth) { return perceptron(32, 32, depth); }});
  report("rows in a loop", 200, {indexing_loop<0>});
  report("columns in a loop", 200, {indexing_loop<1>});
  report("unrolled slices", 200, {unrolled_slices});
  report("table, in a branch", 20'000, {two_rows, momentum_in_a_branch});
}

}  // namespace

int main(int argc, char** argv) { return example::guarded(run, argc, argv); }
