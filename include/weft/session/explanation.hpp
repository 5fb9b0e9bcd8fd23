#pragma once

#include <cstddef>
#include <iosfwd>
#include <string>
#include <utility>
#include <vector>

#include "weft/core/location.hpp"
#include "weft/core/shape.hpp"

namespace weft {

/// One call in a run's plan.
struct PlannedKernel {
  /// The names of the operations that it computes together.
  std::vector<std::string> operations;
  /// The types of those operations.
  std::vector<std::string> types;
  /// The shapes of the results that it writes to memory.
  std::vector<Shape> outputs;
  /// The line that built its first operation.
  Location location;
  /// Where it runs, such as "/device:CPU:0" or "/device:GPU:0".
  std::string device;
};

/// A value that each run moves between the CPU and a GPU.
struct PlannedCopy {
  /// The operation or variable whose value it is.
  std::string operation;
  /// The device that has it.
  std::string from;
  /// The device that needs it.
  std::string to;
  /// Its size.
  std::size_t bytes = 0;
};

/// How a session would carry out a run.
struct Explanation {
  /// The kernels, in order.
  std::vector<PlannedKernel> kernels;
  /// The memory that the run needs for its intermediate values.
  std::size_t arena_bytes = 0;
  /// The operations after the first one whose shape depends on data; they are planned as the run reaches them.
  std::vector<std::string> planned_later;
  /// Each operation that is not computed, with the equal one whose results it shares.
  std::vector<std::pair<std::string, std::string>> merged;
  /// Each operation that a rewrite has changed, with what that did.
  std::vector<std::pair<std::string, std::string>> rewritten;
  /// The kernels that run only at first and when a variable has changed, such as those that pack weights.
  std::vector<PlannedKernel> derived;
  /// The memory in which the session keeps their results.
  std::size_t derived_bytes = 0;
  /// The copies between devices, in order.
  std::vector<PlannedCopy> copies;

  friend std::ostream& operator<<(std::ostream& out, const Explanation& plan);
};

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/session/explanation.ipp"
#endif
