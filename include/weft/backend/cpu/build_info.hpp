#pragma once

#include <cstddef>
#include <ostream>
#include <string_view>

#include "weft/core/built_in.hpp"
#include "weft/formula/simd.hpp"

namespace weft {

/// What the kernels were compiled for.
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

namespace detail {

inline namespace WEFT_ISA {
inline constexpr BuildInfo own_build_info{"0.2.0", xsimd::default_arch::name(), 32 * lanes<float>};
}  // namespace WEFT_ISA

/// The library defines this once for each instruction set.
template <class = void> BuildInfo kernels_build_info();

}  // namespace detail

/// Tells which instruction set the kernels use: with `weft::compiled` the one that was chosen for this CPU, and
/// otherwise that of the calling file.
#ifdef WEFT_COMPILED
inline BuildInfo build_info() { return detail::built_in<&detail::kernels_build_info<>>(); }
#else
inline namespace WEFT_ISA {
constexpr BuildInfo build_info() { return detail::own_build_info; }
}  // namespace WEFT_ISA
#endif
}  // namespace weft
