#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <numeric>
#include <utility>
#include <vector>

#include "weft/core/table.hpp"
#include "weft/session/explain.hpp"
#include "weft/session/observer.hpp"
#include "weft/session/profile.hpp"

namespace weft::detail {

/// Puts the time since the last step down to the one that has just ended.
class Profiler final : public Observer {
 public:
  void before_steps() override {
    last_ = Clock::now();
    if (profile_.timeline.empty()) first_ = last_;
  }

  void after_step(const LoadedProgram& /*program*/, const Step& step, const Port* /*ports*/) override {
    const double seconds = Seconds(Clock::now() - last_).count();
    Table<const Node*, std::size_t>& rows =
        step.call.is_preparation() ? preparation_rows_ : rows_[static_cast<std::size_t>(step.role)];
    if (rows.add(step.nodes.back(), profile_.kernels.size())) profile_.kernels.push_back({describe(step)});
    const std::size_t position = rows.at(step.nodes.back());
    if (profile_.timeline.size() < most_calls)
      profile_.timeline.push_back({position, Seconds(last_ - first_).count(), seconds});
    ProfiledKernel& row = profile_.kernels[position];
    row.seconds += seconds;
    row.flops += step.call.flops;
    ++row.calls;
    profile_.seconds += seconds;
    last_ = Clock::now();
  }

  Profile result() {
    std::vector<ProfiledKernel> kernels = std::exchange(profile_.kernels, {});
    List<std::size_t> order(kernels.size()), positions(kernels.size());
    std::iota(order.begin(), order.end(), 0);
    std::sort(order.begin(), order.end(),
              [&](std::size_t a, std::size_t b) { return kernels[a].seconds > kernels[b].seconds; });
    for (const std::size_t row : order) {
      positions[row] = profile_.kernels.size();
      profile_.kernels.push_back(std::move(kernels[row]));
    }
    for (ProfiledCall& call : profile_.timeline) call.kernel = positions[call.kernel];
    return std::move(profile_);
  }

 private:
  using Clock = std::chrono::steady_clock;
  using Seconds = std::chrono::duration<double>;

  static constexpr std::size_t most_calls = 1'000'000;

  Profile profile_;
  /// For each role of a step.
  std::array<Table<const Node*, std::size_t>, 3> rows_;
  Table<const Node*, std::size_t> preparation_rows_;
  Clock::time_point first_, last_;
};

}  // namespace weft::detail
