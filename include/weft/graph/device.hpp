#pragma once

#include <optional>
#include <string_view>
#include <utility>

#include "weft/graph/device_spec.hpp"
#include "weft/graph/graph.hpp"

namespace weft {

/// While the result lives, a rule such as `replica_device_setter()` places the default graph's new ops.
[[nodiscard]] inline detail::Scoped<detail::DeviceRules> device(detail::DeviceRule rule) {
  auto scopes = detail::Scoped<detail::DeviceRules>::current(&detail::default_store());
  scopes.rules.insert(scopes.rules.begin(), std::move(rule));
  return {&detail::default_store(), std::move(scopes)};
}

/// While the result lives, the default graph's new ops ask for this device. Outer scopes fill in what it leaves open.
[[nodiscard]] inline detail::Scoped<detail::DeviceRules> device(std::string_view name, Location where = {}) {
  return device([asked = detail::DeviceSpec::parse(name, where)](
                    const detail::Node& /*node*/, detail::DeviceSpec& spec) { spec.complete_from(asked); });
}

/// While the result lives, the default graph's outer device scopes do not count.
[[nodiscard]] inline detail::Scoped<detail::DeviceRules> device(std::nullopt_t /*none*/) {
  return {&detail::default_store(), {}};
}

/// While the result lives, new ops get the device of `op`, whatever the device scopes say.
[[nodiscard]] inline detail::Scoped<detail::DeviceRules> colocate_with(const Operation& op) {
  return {node_of(op).graph, {.colocated = op.device()}};
}

}  // namespace weft
