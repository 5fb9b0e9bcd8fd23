#pragma once

#include <cstddef>
#include <memory>
#include <string>

#include "weft/gpu/device_program.hpp"

// Where the back end meets a session.
namespace weft::detail::gpu {

class GpuAccelerator final : public Accelerator {
 public:
  explicit GpuAccelerator(const SessionOptions& options) : devices_(options) {}

  bool asks_for_gpu(const Node& node) const override { return devices_.asked_by(node) >= 0; }
  std::unique_ptr<DeviceCopies> copies_of(std::byte* memory, std::size_t bytes) const override {
    return std::make_unique<Mirror>(memory, bytes);
  }
  std::unique_ptr<Offload> offload(Resources& resources) override {
    return std::make_unique<DeviceProgram>(devices_, resources);
  }

 private:
  SessionDevices devices_;
};

inline Device make_device(const DeviceInfo& info, const std::string& cache_folder = KernelCache::default_folder()) {
  const auto accelerator_for = [](const SessionOptions& options) -> std::unique_ptr<Accelerator> {
    return std::make_unique<GpuAccelerator>(options);
  };
  return {info.description, std::make_shared<Gpu>(Hardware{accelerator_for}, info, cache_folder)};
}

}  // namespace weft::detail::gpu
