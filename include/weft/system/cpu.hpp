#pragma once

#if defined(_MSC_VER) && defined(_M_X64)
#include <intrin.h>
#endif

#include <array>

namespace weft::detail {

/// The extensions of x86-64 that this CPU has and that its operating system has switched on.
struct CpuFeatures {
  bool sse42 = false;
  /// With FMA.
  bool avx2 = false;
  /// With its parts CD, DQ, BW and VL.
  bool avx512 = false;
};

inline CpuFeatures cpu_features() {
  CpuFeatures has;
#if defined(_MSC_VER) && defined(_M_X64)
  std::array<int, 4> basic{}, extended{};
  __cpuid(basic.data(), 1);
  __cpuidex(extended.data(), 7, 0);
  const auto all = [](auto bits, unsigned wanted) { return (static_cast<unsigned>(bits) & wanted) == wanted; };
  constexpr unsigned sse42 = 1U << 20U, fma_and_xsave = 1U << 12U | 1U << 27U, avx2 = 1U << 5U, avx512 = 0xD0030000;
  constexpr unsigned saves_ymm = 0x06, saves_zmm = 0xE6;
  has.sse42 = all(basic[2], sse42);
  has.avx2 = all(basic[2], fma_and_xsave) && all(extended[1], avx2) && all(_xgetbv(0), saves_ymm);
  has.avx512 = has.avx2 && all(extended[1], avx512) && all(_xgetbv(0), saves_zmm);
#elif defined(__x86_64__)
  __builtin_cpu_init();  // A static object of the program may get here before the run-time library has done this.
  has.sse42 = __builtin_cpu_supports("sse4.2");
  has.avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
  has.avx512 = has.avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512cd") &&
               __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
               __builtin_cpu_supports("avx512vl");
#endif
  return has;
}

}  // namespace weft::detail
