// A perceptron's gradients for each of 64 examples: through `vectorized_map`, and through two kinds of loop.
#include <weft/weft.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdio>
#include <functional>
#include <span>
#include <vector>

#include "protocol.hpp"
#include "support/arguments.hpp"

namespace {

namespace tf = weft;
using Tensor = tf::Tensor<float>;

constexpr std::size_t examples = 64;

/// The least time of each action, over rounds in which they take turns.
std::vector<double> seconds_of(const std::vector<std::function<void()>>& actions) {
  std::vector<double> least(actions.size(), 1e9);
  for (int round = 0; round < 200; ++round) {
    for (std::size_t i = 0; i < actions.size(); ++i) {
      actions[i]();
      const bench::Stopwatch watch;
      actions[i]();
      least[i] = std::min(least[i], watch.seconds());
    }
  }
  return least;
}

void report(tf::Dim inputs, tf::Dim hidden) {
  const tf::Graph graph;
  const auto as_default = graph.as_default();
  const auto loss = tf::make_template("model", [&](const Tensor& x) -> Tensor {
    return tf::reduce_sum(tf::square(tf::layers::dense(tf::tanh(tf::layers::dense(x, hidden)), 10)));
  });
  const auto slopes = [&](const Tensor& x) {
    const Tensor y = loss(x);
    return tf::gradients(y, loss.variables<float>());
  };
  const Tensor one = tf::placeholder<float>({1, inputs}), batch = tf::placeholder<float>({examples, 1, inputs});
  tf::Session session({.threads = 1});
  const auto single = session.make_callable(slopes(one), one);
  const auto mapped = session.make_callable(tf::vectorized_map(slopes, batch), batch);
  const auto looped = session.make_callable(tf::map_fn(slopes, batch), batch);
  session.run(tf::global_variables_initializer());

  const auto width = static_cast<std::size_t>(inputs);
  const std::vector<float> x(examples * width, 0.5F);
  auto all = mapped(x);
  std::vector each(examples, single(std::span(x).first(width)));
  const auto call_for_each = [&] {
    for (std::size_t i = 0; i < examples; ++i) single.run_into(each[i], std::span(x).subspan(i * width, width));
  };
  const std::vector<double> seconds =
      seconds_of({[&] { mapped.run_into(all, x); }, [&] { looped.run_into(all, x); }, call_for_each});
  std::printf("%3d-%3d-10: %7.1f us, %4.1fx as fast as map_fn, %4.1fx as fast as a call for each\n",
              static_cast<int>(inputs), static_cast<int>(hidden), 1e6 * seconds[0], seconds[1] / seconds[0],
              seconds[2] / seconds[0]);
}

void run(int argc, char** argv) {
  if (!example::Arguments("Times gradients for each example, with and without a loop.").parse(argc, argv)) return;
  report(8, 16);
  report(32, 64);
  report(784, 128);
}

}  // namespace

int main(int argc, char** argv) { return example::guarded(run, argc, argv); }
