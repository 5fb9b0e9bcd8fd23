#pragma once

#include <weft/gpu.hpp>

#include <string>

#include "support/arguments.hpp"

namespace example {

/// The options `--threads` and `--device`.
struct SessionFlags {
  explicit SessionFlags(Arguments& arguments, int default_threads = 0) : threads(default_threads) {
    arguments.option("--threads", threads, "0 for one on each core")
        .option("--device", device, "where the model runs, such as gpu:0; by default on the CPU");
  }

  weft::SessionOptions options() const {
    if (device.empty()) return {.threads = threads};
    return {.threads = threads, .devices = weft::gpu::devices(), .default_device = device};
  }

  int threads;
  std::string device;
};

}  // namespace example
