// A physics-informed network solves the damped oscillator u'' + 2 d u' + w^2 u = 0 with u(0) = 1 and u'(0) = 0.
#include <weft/weft.hpp>
#include <xtensor/generators/xbuilder.hpp>

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <iostream>

#include "support/arguments.hpp"
#include "support/progress.hpp"
#include "support/session_flags.hpp"

namespace {

namespace tf = weft;

constexpr double damping = 1.5, frequency = 10;

double solution(double t) {
  const double turn = std::sqrt(frequency * frequency - damping * damping);
  return std::exp(-damping * t) * (std::cos(turn * t) + damping / turn * std::sin(turn * t));
}

xt::xarray<double> times(std::size_t count) {
  return xt::linspace<double>(0, 1, count).reshape({count, std::size_t{1}});
}

void run(int argc, char** argv) {
  std::size_t iterations = 3000, points = 64;
  tf::Dim width = 20;
  unsigned seed = 1;
  example::Arguments arguments("Fits a network to a differential equation with L-BFGS, and prints its error.");
  arguments.option("--iterations", iterations, "the most that L-BFGS may take", 1)
      .option("--points", points, "times at which the equation must hold", 2)
      .option("--width", width, "units in each of the two hidden layers", 1)
      .option("--seed", seed, "for the weights");
  example::SessionFlags flags(arguments, 1);
  if (!arguments.parse(argc, argv)) return;

  tf::set_random_seed(seed);
  auto t = tf::placeholder<double, tf::None, 1>("t");
  tf::Tensor<double> hidden = 4 * t - 2;
  for (int layer = 0; layer < 2; ++layer) hidden = tf::tanh(tf::layers::dense(hidden, width));
  // This form meets the initial conditions whatever the network gives.
  const tf::Tensor<double> u = 1 + t * t * tf::layers::dense(hidden, 1) * 10;
  auto [speed] = tf::gradients(u, t);
  auto [acceleration] = tf::gradients(speed, t);
  auto residual = (acceleration + 2 * damping * speed) / (frequency * frequency) + u;
  const tf::train::LBFGSOptimizer optimizer(tf::reduce_mean(tf::square(residual)),
                                            {.max_iterations = iterations, .history = 50});

  tf::Session session(flags.options());
  session.run(tf::global_variables_initializer());
  example::Progress progress("L-BFGS", iterations);
  const auto result = optimizer.minimize(session, {{t, times(points)}}, [&](const tf::train::LBFGSResult& so_far) {
    progress.step(so_far.loss);
    return true;
  });
  progress.finish();
  std::cout << "stopped after " << result.iterations << " iterations at a loss of " << result.loss << ", because "
            << to_string(result.reason) << '\n';

  const xt::xarray<double> unseen = times(1001);
  const xt::xarray<double> found = session.run(u, {{t, unseen}});
  double error = 0;
  for (std::size_t i = 0; i < unseen.size(); ++i) {
    const double miss = std::abs(found.flat(i) - solution(unseen.flat(i)));
    if (miss > error || std::isnan(miss)) error = miss;
  }
  std::printf("largest error: %.2e\n", error);
}

}  // namespace

int main(int argc, char** argv) { return example::guarded(run, argc, argv); }
