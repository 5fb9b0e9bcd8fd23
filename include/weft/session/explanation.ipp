#pragma once

#include <ostream>

#include "weft/core/config.hpp"
#include "weft/core/text.hpp"
#include "weft/session/explanation.hpp"

namespace weft {

WEFT_INLINE std::ostream& operator<<(std::ostream& out, const Explanation& plan) {
  out << plan.kernels.size() << (plan.kernels.size() == 1 ? " kernel" : " kernels") << ", arena of " << plan.arena_bytes
      << " bytes\n";
  for (const PlannedKernel& kernel : plan.kernels) {
    out << "  " << kernel.operations.back() << ": " << detail::comma_separated(kernel.types) << " -> "
        << detail::comma_separated(kernel.outputs) << (kernel.device == "/device:CPU:0" ? "" : " on " + kernel.device)
        << '\n';
  }
  for (const auto& [operation, from, to, bytes] : plan.copies)
    out << "  " << operation << " is copied from " << from << " to " << to << ", " << bytes << " bytes\n";
  for (const auto& [operation, equal] : plan.merged) out << "  " << operation << " is the same as " << equal << '\n';
  for (const auto& [operation, change] : plan.rewritten) out << "  " << operation << ' ' << change << '\n';
  if (!plan.derived.empty())
    out << "  " << plan.derived.size() << " more derive " << plan.derived_bytes << " bytes, which the session keeps\n";
  if (!plan.planned_later.empty()) out << "  and " << plan.planned_later.size() << " ops whose shapes depend on data\n";
  return out;
}

}  // namespace weft
