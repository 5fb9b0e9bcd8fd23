#pragma once

#include <algorithm>
#include <cstddef>
#include <thread>
#include <utility>

#include "weft/core/config.hpp"
#include "weft/session/session_state.hpp"

namespace weft::detail {

WEFT_INLINE std::size_t session_threads(int asked) {
  if (asked < 0) fail("a session cannot have ", asked, " threads");
  return asked > 0 ? static_cast<std::size_t>(asked) : std::max(std::thread::hardware_concurrency(), 1U);
}

WEFT_INLINE SessionState::SessionState(Graph its_graph, const SessionOptions& its_options)
    : graph(std::move(its_graph)),
      options(its_options),
      resources(session_threads(options.threads), options.fuse && !options.check_numerics),
      variables(resources.versions),
      placer({options.devices.size(), options.devices.why_empty, options.default_device, options.allow_soft_placement,
              options.log_device_placement}) {
  for (const Device& device : options.devices) {
    if (!device.hardware) fail("a session's devices must come from gpu::devices()");
  }
  if (!options.devices.empty()) resources.accelerator = options.devices[0].hardware->accelerator_for(options);
}

WEFT_INLINE void SessionState::require_open() const {
  if (closed) fail<FailedPreconditionError>("the session is closed");
}

}  // namespace weft::detail
