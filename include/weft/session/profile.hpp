#pragma once

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdio>
#include <ostream>
#include <vector>

#include "weft/core/table.hpp"
#include "weft/session/explanation.hpp"
#include "weft/session/run.hpp"

namespace weft {

/// A kernel with the time that it took in one run; inside a loop, over all its calls.
struct ProfiledKernel : PlannedKernel {
  double seconds = 0;
  std::size_t calls = 0;
};

/// Where the time of a run went.
struct Profile {
  /// The slowest comes first.
  std::vector<ProfiledKernel> kernels;
  /// The sum of their times.
  double seconds = 0;

  friend std::ostream& operator<<(std::ostream& out, const Profile& profile) {
    out << "        us  share  calls  kernel\n";
    for (const ProfiledKernel& kernel : profile.kernels) {
      std::array<char, 64> figures{};
      std::snprintf(figures.data(), figures.size(), "%10.1f %5.1f%% %6zu  ", kernel.seconds * 1e6,
                    profile.seconds > 0 ? 100 * kernel.seconds / profile.seconds : 0.0, kernel.calls);
      out << figures.data() << kernel.operations.back() << ": " << detail::comma_separated(kernel.types) << '\n';
    }
    return out;
  }
};

namespace detail {

/// Puts the time since the last step down to the one that has just ended.
class Profiler final : public Observer {
 public:
  void before_steps() override { last_ = Clock::now(); }

  void after_step(const Program& /*program*/, const Step& step, const Port* /*ports*/) override {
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

}  // namespace detail
}  // namespace weft
