#pragma once

#include <optional>
#include <string_view>

#include "weft/graph/device_spec.hpp"
#include "weft/graph/graph.hpp"

namespace weft {

/// While the result lives, a rule such as `replica_device_setter()` places the default graph's new ops.
[[nodiscard]] detail::Scoped<detail::DeviceRules> device(detail::DeviceRule rule);

/// While the result lives, the default graph's new ops ask for this device. Outer scopes fill in what it leaves open.
[[nodiscard]] detail::Scoped<detail::DeviceRules> device(std::string_view name, Location where = {});

/// While the result lives, the default graph's outer device scopes do not count.
[[nodiscard]] detail::Scoped<detail::DeviceRules> device(std::nullopt_t /*none*/);

/// While the result lives, new ops get the device of `op`, whatever the device scopes say.
[[nodiscard]] detail::Scoped<detail::DeviceRules> colocate_with(const Operation& op);

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/graph/device.ipp"
#endif
