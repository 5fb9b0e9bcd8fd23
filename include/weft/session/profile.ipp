#pragma once

#include <array>
#include <cstdio>
#include <ostream>

#include "weft/core/config.hpp"
#include "weft/core/text.hpp"
#include "weft/session/profile.hpp"

namespace weft {

WEFT_INLINE std::ostream& operator<<(std::ostream& out, const Profile& profile) {
  out << "        us  share  calls  kernel\n";
  for (const ProfiledKernel& kernel : profile.kernels) {
    std::array<char, 64> figures{};
    std::snprintf(figures.data(), figures.size(), "%10.1f %5.1f%% %6zu  ", kernel.seconds * 1e6,
                  profile.seconds > 0 ? 100 * kernel.seconds / profile.seconds : 0.0, kernel.calls);
    out << figures.data() << kernel.operations.back() << ": " << detail::comma_separated(kernel.types) << '\n';
  }
  return out;
}

}  // namespace weft
