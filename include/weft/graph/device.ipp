#pragma once

#include <optional>
#include <string_view>
#include <utility>

#include "weft/graph/device.hpp"

namespace weft {

WEFT_INLINE detail::Scoped<detail::DeviceRules> device(detail::DeviceRule rule) {
  auto scopes = detail::Scoped<detail::DeviceRules>::current(&detail::default_store());
  scopes.rules.insert(scopes.rules.begin(), std::move(rule));
  return {&detail::default_store(), std::move(scopes)};
}

WEFT_INLINE detail::Scoped<detail::DeviceRules> device(std::string_view name, Location where) {
  return device([asked = detail::DeviceSpec::parse(name, where)](
                    const detail::Node& /*node*/, detail::DeviceSpec& spec) { spec.complete_from(asked); });
}

WEFT_INLINE detail::Scoped<detail::DeviceRules> device(std::nullopt_t /*none*/) {
  return {&detail::default_store(), {}};
}

WEFT_INLINE detail::Scoped<detail::DeviceRules> colocate_with(const Operation& op) {
  return {node_of(op).graph, {.colocated = op.device()}};
}

}  // namespace weft
