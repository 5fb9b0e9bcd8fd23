#pragma once

#include <chrono>
#include <cstddef>
#include <string>
#include <utility>

namespace example {

/// The progress of one epoch: a bar on a terminal, and only the closing line anywhere else.
class Progress {
 public:
  Progress(std::string label, std::size_t steps) : label_(std::move(label)), steps_(steps) {}

  /// Counts one step and its loss.
  void step(double loss);

  /// Closes the line if the work ended early.
  void finish() const;

 private:
  using Clock = std::chrono::steady_clock;

  void draw(bool is_last) const;

  std::string label_;
  std::size_t steps_, done_ = 0;
  double total_loss_ = 0;
  Clock::time_point start_ = Clock::now(), drawn_;
};

}  // namespace example
