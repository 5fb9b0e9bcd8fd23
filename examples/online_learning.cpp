// Learns a distorting amplifier sample by sample, as an audio callback would: one thread, and no allocation.
#include <weft/weft.hpp>

#include <algorithm>
#include <array>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <numeric>
#include <random>
#include <vector>

#include "support/allocations.hpp"
#include "support/arguments.hpp"
#include "support/draws.hpp"
#include "support/progress.hpp"

namespace {

namespace tf = weft;
using Window = std::array<float, 8>;

/// The unknown system, which sees its latest inputs.
float amplifier(const Window& x) { return std::tanh(1.5f * x[0] - 0.8f * x[1] + 0.3f * x[3]) + 0.2f * x[0] * x[2]; }

void run(int argc, char** argv) {
  std::size_t samples = 200'000;
  double rate = 0.002;
  example::Arguments arguments("Trains on one sample at a time, and prints the latency of a step.");
  arguments.option("--samples", samples, "the length of the signal", 100).option("--rate", rate, "the learning rate");
  if (!arguments.parse(argc, argv)) return;

  tf::set_random_seed(1);
  auto window = tf::placeholder<float, 1, 8>("window");
  auto heard = tf::placeholder<float>(tf::Shape{}, "heard");
  auto guess = tf::layers::dense<1>(tf::tanh(tf::layers::dense<32>(window)));
  auto loss = tf::reduce_sum(tf::square(guess - heard));
  auto train = tf::train::MomentumOptimizer(rate, 0.9).minimize(loss, {.skip_non_finite = true});

  tf::Session session({.threads = 1});
  session.run(tf::global_variables_initializer());
  const auto step = session.make_callable(std::tuple{loss, train}, window, heard);
  std::vector<float> errors(samples), microseconds(samples);
  Window recent{};
  step.run_into(errors[0], recent, amplifier(recent));  // the first call plans the run

  std::mt19937 random(1);
  example::Progress progress("learning", samples);
  std::size_t allocations = 0;
  for (std::size_t i = 0; i < samples; ++i) {
    std::shift_right(recent.begin(), recent.end(), 1);
    recent[0] = static_cast<float>(example::uniform(random, -1, 1));
    const float target = amplifier(recent);
    const auto start = std::chrono::steady_clock::now();
    allocations += example::allocations_in([&] { step.run_into(errors[i], recent, target); });
    microseconds[i] = std::chrono::duration<float, std::micro>(std::chrono::steady_clock::now() - start).count();
    progress.step(errors[i]);
  }

  const auto hundredth = std::ssize(errors) / 100;
  const auto error_from = [&](auto first) {
    return std::sqrt(std::accumulate(first, first + hundredth, 0.0) / static_cast<double>(hundredth));
  };
  std::ranges::sort(microseconds);
  std::printf("error: %.4f at first, %.4f at last\n", error_from(errors.begin()), error_from(errors.rbegin()));
  std::printf("allocations: %zu\n", allocations);
  std::printf("latency: median %.2f us, 99.9th percentile %.2f us, worst %.2f us\n", microseconds[samples / 2],
              microseconds[samples * 999 / 1000], microseconds.back());
}

}  // namespace

int main(int argc, char** argv) { return example::guarded(run, argc, argv); }
