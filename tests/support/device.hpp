// The device that the tests' sessions run on. It needs no test framework.
#pragma once

#include <weft/gpu.hpp>

#include <cstdlib>

namespace test {

/// All sessions share these, and with them the compiled kernels.
inline const weft::Devices& gpus() {
  static const weft::Devices found = weft::gpu::devices();
  return found;
}

/// Options for a session on the CPU, or on the device that WEFT_TEST_DEVICE names, such as "/gpu:0".
inline weft::SessionOptions on_test_device(int threads = 1) {
  const char* const device = std::getenv("WEFT_TEST_DEVICE");
  if (device == nullptr) return {.threads = threads};
  return {.threads = threads, .devices = gpus(), .default_device = device};
}

}  // namespace test
