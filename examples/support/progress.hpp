#pragma once

#include <chrono>
#include <cstddef>
#include <cstdio>
#include <string>
#include <utility>

#if __has_include(<unistd.h>)
#include <unistd.h>
#endif

namespace example {

/// The progress of one epoch: a bar on a terminal, and only the closing line anywhere else.
class Progress {
 public:
  Progress(std::string label, std::size_t steps) : label_(std::move(label)), steps_(steps) {}

  /// Counts one step and its loss.
  void step(double loss) {
    total_loss_ += loss;
    if (++done_ == steps_) return draw("\n");
    if (is_terminal() && Clock::now() - drawn_ >= std::chrono::milliseconds(50)) draw("");
  }

  /// Closes the line if the work ended early.
  void finish() {
    if (done_ > 0 && done_ < steps_) draw("\n");
  }

 private:
  using Clock = std::chrono::steady_clock;

  static bool is_terminal() {
#if __has_include(<unistd.h>)
    static const bool terminal = isatty(STDOUT_FILENO) != 0;
    return terminal;
#else
    return false;
#endif
  }

  void draw(const char* end) {
    drawn_ = Clock::now();
    constexpr std::size_t width = 30;
    const std::size_t filled = width * done_ / steps_;
    const std::string bar = " [" + std::string(filled, '#') + std::string(width - filled, '.') + "]";
    std::printf("%s%s%s  loss %.4f  %.1f s%s", is_terminal() ? "\r" : "", label_.c_str(),
                is_terminal() ? bar.c_str() : "", total_loss_ / static_cast<double>(done_),
                std::chrono::duration<double>(drawn_ - start_).count(), end);
    std::fflush(stdout);
  }

  std::string label_;
  std::size_t steps_, done_ = 0;
  double total_loss_ = 0;
  Clock::time_point start_ = Clock::now(), drawn_;
};

}  // namespace example
