// The part of weft::compiled that is the same for every CPU. The build defines WEFT_HAS_* for each copy of the kernels.
#include <vector>

#include "weft/library/lookup.hpp"

extern "C" {
void weft_kernels_default(const weft::detail::BuiltInList& list);
void weft_kernels_native(const weft::detail::BuiltInList& list);
void weft_kernels_sse2(const weft::detail::BuiltInList& list);
void weft_kernels_avx2(const weft::detail::BuiltInList& list);
void weft_kernels_avx512(const weft::detail::BuiltInList& list);
}

std::vector<weft::detail::InstructionSet> weft::detail::instruction_sets() {
  std::vector<InstructionSet> sets;
#if defined(WEFT_HAS_AVX2) || defined(WEFT_HAS_AVX512)
  __builtin_cpu_init();  // A static object of the program may get here before the run-time library has done this.
  const bool has_avx2 = __builtin_cpu_supports("avx2") && __builtin_cpu_supports("fma");
#endif
#ifdef WEFT_HAS_DEFAULT
  sets.push_back({"default", true, &weft_kernels_default});
#endif
#ifdef WEFT_HAS_SSE2
  sets.push_back({"sse2", true, &weft_kernels_sse2});
#endif
#ifdef WEFT_HAS_AVX2
  sets.push_back({"avx2", has_avx2, &weft_kernels_avx2});
#endif
#ifdef WEFT_HAS_AVX512
  const bool has_avx512 = has_avx2 && __builtin_cpu_supports("avx512f") && __builtin_cpu_supports("avx512cd") &&
                          __builtin_cpu_supports("avx512dq") && __builtin_cpu_supports("avx512bw") &&
                          __builtin_cpu_supports("avx512vl");
  sets.push_back({"avx512", has_avx512, &weft_kernels_avx512});
#endif
#ifdef WEFT_HAS_NATIVE
  sets.push_back({"native", true, &weft_kernels_native});
#endif
  return sets;
}
