#pragma once

#include <string>

#include "weft/session/devices.hpp"

namespace weft {

/// The keyword arguments of a Session.
struct SessionOptions {
  /// The most threads that one run uses, the caller's included; 0 means one for each core.
  int threads = 0;
  /// Whether element-wise ops run together. Without it, each op is a kernel of its own in `explain` and `profile`.
  bool fuse = true;
  /// Whether a run stops at the first op that gives NaN or an infinity. It turns `fuse` off.
  bool check_numerics = false;
  /// Whether ops that ask for a device that is not there run on the CPU with a warning.
  bool allow_soft_placement = false;
  /// Whether each op's device is printed to `stderr` before the first run that follows its creation.
  bool log_device_placement = false;
  /// The GPUs that ops may ask for, from `gpu::devices()`.
  Devices devices{};
  /// The device of the ops that ask for none, such as "/gpu:0". By default they run where their inputs are.
  std::string default_device{};
};

}  // namespace weft
