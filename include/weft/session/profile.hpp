#pragma once

#include <cstddef>
#include <iosfwd>
#include <vector>

#include "weft/session/explanation.hpp"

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

  friend std::ostream& operator<<(std::ostream& out, const Profile& profile);
};

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/session/profile.ipp"
#endif
