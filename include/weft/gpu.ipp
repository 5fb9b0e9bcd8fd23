#pragma once

#include <cstdlib>
#include <string>

#include "weft/gpu.hpp"
#include "weft/gpu/accelerator.hpp"
#include "weft/gpu/config.hpp"
#include "weft/gpu/drivers/choice.hpp"

namespace weft::gpu {

WEFT_GPU_INLINE Devices devices() {
  const char* const choice = std::getenv("WEFT_GPU");
  Devices found;
  for (const auto& info : detail::gpu::find_devices(choice != nullptr ? choice : "", found.why_empty))
    found.push_back(detail::gpu::make_device(info));
  return found;
}

}  // namespace weft::gpu
