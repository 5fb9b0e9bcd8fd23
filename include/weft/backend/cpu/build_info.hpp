#pragma once

#include <cstddef>
#include <ostream>
#include <string_view>

#include "weft/formula/simd.hpp"

namespace weft {

/// What a translation unit's kernels were compiled for.
struct BuildInfo {
  std::string_view version;
  /// xsimd's name for it, such as "sse2" or "fma3+avx2".
  std::string_view instruction_set;
  std::size_t vector_bits;

  friend std::ostream& operator<<(std::ostream& out, const BuildInfo& info) {
    return out << "weft " << info.version << ", " << info.instruction_set << " (" << info.vector_bits
               << "-bit vectors)";
  }
};

inline namespace WEFT_ISA {

/// Tells which instruction set the calling file's kernels use.
constexpr BuildInfo build_info() { return {"0.1.0", xsimd::default_arch::name(), 32 * detail::lanes<float>}; }

}  // namespace WEFT_ISA
}  // namespace weft
