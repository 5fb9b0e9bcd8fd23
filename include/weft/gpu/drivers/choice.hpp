#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "weft/gpu/drivers/cuda.hpp"
#include "weft/gpu/drivers/opencl.hpp"

namespace weft::detail::gpu {

/// The devices of the first driver that `choice`, a value of WEFT_GPU, allows and that has any. Otherwise `why_none`
/// gets what each driver lacks.
inline std::vector<DeviceInfo> find_devices(std::string_view choice, std::string& why_none) {
  std::vector<DeviceInfo> found;
  std::string lacks;
  const auto ask = [&](const char* driver, const auto& find) {
    try {
      if (found.empty()) found = find();
    } catch (const Error& error) {
      lacks += concat(lacks.empty() ? "" : "; ", driver, ": ", error.what());
    }
  };
  if (choice.empty() || choice == "cuda") ask("CUDA", Cuda::find);
  if (choice.empty() || choice == "opencl") ask("OpenCL", [] { return OpenCl::find(cl::type_gpu); });
  if (choice == "opencl:cpu") ask("OpenCL", [] { return OpenCl::find(cl::type_cpu); });
  if (choice == "none") lacks = "WEFT_GPU is 'none'";
  if (found.empty() && lacks.empty()) fail("WEFT_GPU must be cuda, opencl, opencl:cpu or none, not '", choice, "'");
  if (found.empty()) why_none = lacks;
  return found;
}

}  // namespace weft::detail::gpu
