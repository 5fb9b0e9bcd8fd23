#pragma once

#include <algorithm>
#include <chrono>
#include <cstddef>

#include "weft/core/table.hpp"
#include "weft/session/explain.hpp"
#include "weft/session/observer.hpp"
#include "weft/session/profile.hpp"

namespace weft::detail {

/// Puts the time since the last step down to the one that has just ended.
class Profiler final : public Observer {
 public:
  void before_steps() override { last_ = Clock::now(); }

  void after_step(const LoadedProgram& /*program*/, const Step& step, const Port* /*ports*/) override {
    const double seconds = std::chrono::duration<double>(Clock::now() - last_).count();
    if (rows_.add(step.nodes.back(), profile_.kernels.size())) profile_.kernels.push_back({describe(step)});
    ProfiledKernel& row = profile_.kernels[rows_.at(step.nodes.back())];
    row.seconds += seconds;
    ++row.calls;
    profile_.seconds += seconds;
    last_ = Clock::now();
  }

  Profile result() {
    std::sort(profile_.kernels.begin(), profile_.kernels.end(),
              [](const auto& a, const auto& b) { return a.seconds > b.seconds; });
    return profile_;
  }

 private:
  using Clock = std::chrono::steady_clock;

  Profile profile_;
  Table<const Node*, std::size_t> rows_;
  Clock::time_point last_;
};

}  // namespace weft::detail
