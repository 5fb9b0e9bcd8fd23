#pragma once

#include <array>
#include <cmath>
#include <cstdio>
#include <ostream>
#include <string>
#include <string_view>

#include "weft/core/config.hpp"
#include "weft/core/text.hpp"
#include "weft/session/profile.hpp"

namespace weft {
namespace detail {

inline std::string json_string(std::string_view text) {
  constexpr std::string_view hex = "0123456789abcdef";
  std::string quoted = "\"";
  for (const char letter : text) {
    const auto code = static_cast<unsigned char>(letter);
    if (code >= ' ' && letter != '"' && letter != '\\') {
      quoted += letter;
    } else {
      quoted += {'\\', 'u', '0', '0', hex[code / 16U], hex[code % 16U]};
    }
  }
  return quoted + '"';
}

/// A number to three decimals, with a point whatever the locale.
inline std::string json_number(double number) {
  const long long thousandths = std::llround(number * 1000);
  return std::to_string(thousandths / 1000) + '.' + std::to_string(1000 + thousandths % 1000).substr(1);
}

}  // namespace detail

WEFT_INLINE std::string Profile::chrome_trace() const {
  using detail::json_number, detail::json_string;
  std::string events;
  for (const ProfiledCall& call : timeline) {
    const ProfiledKernel& kernel = kernels.at(call.kernel);
    events += detail::concat(
        events.empty() ? "\n" : ",\n", R"({"ph":"X","pid":0,"tid":0,"name":)", json_string(kernel.operations.back()),
        R"(,"ts":)", json_number(call.start * 1e6), R"(,"dur":)", json_number(call.seconds * 1e6), R"(,"args":{"ops":)",
        json_string(detail::comma_separated(kernel.types)), R"(,"shapes":)",
        json_string(detail::comma_separated(kernel.outputs)), R"(,"line":)", json_string(kernel.location.to_string()),
        R"(,"GFLOP/s":)", json_number(kernel.gflops()), "}}");
  }
  return R"({"traceEvents":[)" + events + "\n]}\n";
}

WEFT_INLINE std::ostream& operator<<(std::ostream& out, const Profile& profile) {
  out << "        us  share  GFLOP/s  calls  kernel\n";
  for (const ProfiledKernel& kernel : profile.kernels) {
    std::array<char, 32> speed{'-'};
    if (kernel.flops > 0) std::snprintf(speed.data(), speed.size(), "%.1f", kernel.gflops());
    std::array<char, 96> figures{};
    std::snprintf(figures.data(), figures.size(), "%10.1f %5.1f%% %8s %6zu  ", kernel.seconds * 1e6,
                  profile.seconds > 0 ? 100 * kernel.seconds / profile.seconds : 0.0, speed.data(), kernel.calls);
    out << figures.data() << kernel.operations.back() << ": " << detail::comma_separated(kernel.types) << " -> "
        << detail::comma_separated(kernel.outputs) << " at " << kernel.location.to_string() << '\n';
  }
  return out;
}

}  // namespace weft
