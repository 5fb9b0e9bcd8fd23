#pragma once

#include <cstddef>
#include <iosfwd>
#include <string>
#include <vector>

#include "weft/session/explanation.hpp"

namespace weft {

/// A kernel with the time that it took in one run; inside a loop, over all its calls.
struct ProfiledKernel : PlannedKernel {
  double seconds = 0;
  std::size_t calls = 0;
  /// The arithmetic of those calls: 2 for each multiply-add that defines a product or convolution, and 1 for each op
  /// and element of an element-wise loop or reduction. It is 0 for other kernels.
  double flops = 0;

  /// Billions of those operations in a second.
  double gflops() const { return seconds > 0 ? flops / seconds / 1e9 : 0; }
};

/// One call of a kernel.
struct ProfiledCall {
  /// Its position in `Profile::kernels`.
  std::size_t kernel = 0;
  /// When it began, in seconds since the run's first kernel did.
  double start = 0;
  double seconds = 0;
};

/// Where the time of a run went.
struct Profile {
  /// The slowest comes first.
  std::vector<ProfiledKernel> kernels;
  /// The sum of their times.
  double seconds = 0;
  /// The calls in order, up to the first million.
  std::vector<ProfiledCall> timeline;

  /// The timeline as JSON in Chrome's trace event format, which Perfetto and `chrome://tracing` open.
  std::string chrome_trace() const;

  friend std::ostream& operator<<(std::ostream& out, const Profile& profile);
};

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/session/profile.ipp"
#endif
