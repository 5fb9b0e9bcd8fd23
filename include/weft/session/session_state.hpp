#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <thread>
#include <utility>

#include "weft/graph/device.hpp"
#include "weft/graph/placer.hpp"
#include "weft/session/run.hpp"

namespace weft {

/// The keyword arguments of a Session.
struct SessionOptions {
  /// The most threads that one run uses, the caller's included; 0 means one for each core.
  int threads = 0;
  /// Whether element-wise ops run together. Without it, each op is a kernel of its own in `explain` and `profile`.
  bool fuse = true;
  /// Whether a run stops at the first op that gives NaN or an infinity. It turns `fuse` off.
  bool check_numerics = false;
  /// Whether ops that ask for a device that is not there, such as any GPU, run on the CPU with a warning.
  bool allow_soft_placement = false;
  /// Whether each op's device is printed to `stderr` before the first run that follows its creation.
  bool log_device_placement = false;
};

namespace detail {

/// What all runs of a session share. Callables keep it alive.
struct SessionState {
  SessionState(Graph its_graph, const SessionOptions& its_options)
      : graph(std::move(its_graph)),
        options(its_options),
        resources(thread_count(options.threads), options.fuse && !options.check_numerics) {}

  static std::size_t thread_count(int asked) {
    if (asked < 0) fail("a session cannot have ", asked, " threads");
    return asked > 0 ? static_cast<std::size_t>(asked) : std::max(std::thread::hardware_concurrency(), 1U);
  }

  void require_open() const {
    if (closed) fail<FailedPreconditionError>("the session is closed");
  }

  Graph graph;
  SessionOptions options;
  Resources resources;
  VariableLock variables;
  StepGate steps;
  Placer placer;
  std::atomic<bool> closed{false};
};

/// An op that sees the session before each run that includes it, while that run has read nothing and holds no lock.
class PreparingOp : public Op {
 public:
  using Op::Op;
  virtual void before_run(const Node& node, SessionState& session) const = 0;
};

}  // namespace detail
}  // namespace weft
