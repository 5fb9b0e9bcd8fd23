#pragma once

#include <memory>
#include <string>
#include <vector>

namespace weft {

struct SessionOptions;

namespace detail {

class Accelerator;

/// The back end's record of a GPU. A session gets at the back end through it, and so needs none of its code.
struct Hardware {
  std::unique_ptr<Accelerator> (*accelerator_for)(const SessionOptions& options);
};

}  // namespace detail

/// A GPU that `gpu::devices()` has found. Copies are the same GPU, and share its compiled kernels.
struct Device {
  /// Its driver and model, such as "CUDA: NVIDIA H100".
  std::string description;
  /// What the back end knows of it.
  std::shared_ptr<detail::Hardware> hardware;
};

/// A vector of GPUs, which a session calls "/gpu:0", "/gpu:1" and so on.
struct Devices : std::vector<Device> {
  using vector::vector;

  /// Why none was found, if none was.
  std::string why_empty{};
};

}  // namespace weft
