#pragma once

#include <algorithm>
#include <chrono>
#include <cmath>
#include <cstddef>
#include <cstdio>
#include <fstream>
#include <functional>
#include <string>
#include <vector>

#include "data.hpp"

// The timing protocol and the report of peers/README.md.
namespace bench {

struct Program {
  /// Takes a step on a batch, and gives the number that it reads back.
  std::function<float(std::size_t)> step;
  /// What to report for step 11, if not that number.
  std::function<double()> checksum{};
  /// The arithmetic of a step, if it is to be reported.
  std::function<double()> gflop{};
};

class Stopwatch {
 public:
  double seconds() const { return std::chrono::duration<double>(std::chrono::steady_clock::now() - start_).count(); }

 private:
  std::chrono::steady_clock::time_point start_ = std::chrono::steady_clock::now();
};

inline double median(std::vector<double> values) {
  std::ranges::sort(values);
  return (values[(values.size() - 1) / 2] + values[values.size() / 2]) / 2;
}

inline double peak_rss_mb() {
  std::ifstream status("/proc/self/status");
  double kilobytes = 0;
  for (std::string word; status >> word;) {
    if (word == "VmHWM:") status >> kilobytes;
  }
  return kilobytes / 1024;
}

inline void measure(const std::string& workload, int threads, double seconds, const std::function<Program()>& build) {
  const Stopwatch since_start;
  const Program program = build();
  std::size_t steps_taken = 0;
  const auto step = [&] { return program.step(steps_taken++ % batches); };
  const double first = step();
  const double first_step_seconds = since_start.seconds();
  double eleventh = 0;
  while (steps_taken < 11) eleventh = step();
  if (program.checksum) eleventh = program.checksum();

  const auto time_blocks = [&](std::size_t steps, double duration, std::size_t least_blocks) {
    std::vector<double> times;
    for (const Stopwatch total; times.size() < least_blocks || total.seconds() < duration;) {
      const Stopwatch block;
      for (std::size_t i = 0; i < steps; ++i) step();
      times.push_back(block.seconds() / static_cast<double>(steps));
    }
    return median(times);
  };
  const double warm = time_blocks(1, seconds / 4, 1);
  const double step_seconds =
      time_blocks(static_cast<std::size_t>(std::max(1.0, std::round(seconds / 20 / warm))), seconds, 5);
  std::printf(R"({"system": "weft", "workload": "%s", "threads": %d, "step_us": %.2f, "first_step_ms": %.1f, )"
              R"("peak_rss_mb": %.1f, "loss_first": %.9g, "loss_after_10": %.9g)",
              workload.c_str(), threads, step_seconds * 1e6, first_step_seconds * 1e3, peak_rss_mb(), first, eleventh);
  if (program.gflop) std::printf(R"(, "gflop": %.6g)", program.gflop());
  std::printf("}\n");
}

}  // namespace bench
