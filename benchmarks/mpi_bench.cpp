// The cnn workload of peers/README.md with a batch of 64 on each rank. Each round times all ranks together, and then
// the chief alone with plain Adam, so that both see the same machine. Last, all ranks train alone but wait for each
// other after every step. That is the ceiling: what the machine would give if gradients cost nothing to exchange.
#include <weft/distribute.hpp>
#include <weft/weft.hpp>

#include <algorithm>
#include <chrono>
#include <cstddef>
#include <cstdio>
#include <thread>
#include <tuple>
#include <vector>

#include "models.hpp"
#include "protocol.hpp"
#include "support/arguments.hpp"

namespace {

namespace tf = weft;

struct Team {
  int rank = 0, size = 1, ps_tasks = 0;
  /// Whose ranks to wait for after each step.
  const tf::distribute::World* barrier = nullptr;
};

struct Timing {
  double step_seconds = 0;
  float loss = 0;
};

/// Trains a new model, since the time of a step depends on how sparse training has made the gradients.
Timing time_training(const bench::Data& data, std::size_t steps, Team team) {
  const tf::Graph graph;
  const auto as_default = graph.as_default();
  const auto placed =
      team.ps_tasks > 0 ? tf::device(tf::train::replica_device_setter({team.ps_tasks})) : tf::device("");
  const bench::Tensor x = bench::input_for(data.inputs[0]);
  const auto labels = tf::placeholder<int, tf::None>();
  const auto loss = tf::reduce_mean(
      tf::nn::sparse_softmax_cross_entropy_with_logits(labels, bench::cnn_logits(x, bench::cnn_weights())));
  const auto train = team.size == 1 ? bench::adam().minimize(loss)
                                    : tf::distribute::DistributedOptimizer(bench::adam()).minimize(loss);

  tf::Session session({.threads = 1});
  session.run(tf::global_variables_initializer());
  const auto step = session.make_callable(std::tuple{loss, train}, x, labels);
  Timing timing;
  const auto seconds_for = [&](std::size_t count) {
    const bench::Stopwatch watch;
    for (std::size_t i = 0; i < count; ++i) {
      const std::size_t n =
          (i * static_cast<std::size_t>(team.size) + static_cast<std::size_t>(team.rank)) % bench::batches;
      step.run_into(timing.loss, data.inputs[n], data.labels[n]);
      if (team.barrier != nullptr) team.barrier->barrier();
    }
    return watch.seconds();
  };
  seconds_for(10);
  timing.step_seconds = seconds_for(steps) / static_cast<double>(steps);
  return timing;
}

void run(int argc, char** argv) {
  std::size_t steps = 200, rounds = 1;
  int ps_tasks = 0;
  example::Arguments arguments("Times the cnn workload on single-threaded ranks, and prints a line of JSON.");
  arguments.option("--steps", steps, "the timed steps of a round", 1)
      .option("--rounds", rounds, "how many rounds to take the median of", 1)
      .option("--ps-tasks", ps_tasks, "parameter servers; 0 for all-reduce");
  if (!arguments.parse(argc, argv)) return;

  const tf::distribute::World world;
  const bench::Data data = bench::cnn_data();
  std::vector<double> together, alone, speed_ups, ceilings;
  float loss = 0;
  for (std::size_t round = 0; round < rounds; ++round) {
    const bench::Stopwatch watch;
    const Timing all = time_training(data, steps, {world.rank(), world.size(), ps_tasks});
    // A rank at a barrier keeps its core busy, which could slow the chief down and flatter the ratio.
    if (!world.is_chief()) std::this_thread::sleep_for(std::chrono::duration<double>(watch.seconds()));
    const Timing one = world.is_chief() && world.size() > 1 ? time_training(data, steps, {}) : all;
    world.barrier();
    const Timing waiting = world.size() > 1 ? time_training(data, steps, {.barrier = &world}) : all;

    together.push_back(all.step_seconds);
    alone.push_back(one.step_seconds);
    speed_ups.push_back(world.size() * one.step_seconds / all.step_seconds);
    ceilings.push_back(world.size() * one.step_seconds / waiting.step_seconds);
    loss = all.loss;
  }
  if (!world.is_chief()) return;
  const double step_seconds = bench::median(together);
  std::printf(R"({"ranks": %d, "ps_tasks": %d, "step_ms": %.2f, "examples_per_second": %.0f, "loss": %.6g, )"
              R"("alone_step_ms": %.2f, "speed_up": %.3f, "least_speed_up": %.3f, "most_speed_up": %.3f, )"
              R"("ceiling": %.3f})"
              "\n",
              world.size(), ps_tasks, step_seconds * 1e3,
              world.size() * static_cast<double>(data.labels[0].size()) / step_seconds, loss,
              bench::median(alone) * 1e3, bench::median(speed_ups), std::ranges::min(speed_ups),
              std::ranges::max(speed_ups), bench::median(ceilings));
}

}  // namespace

int main(int argc, char** argv) { return example::guarded(run, argc, argv); }
