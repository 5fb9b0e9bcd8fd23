// The part of weft::compiled that is the same for every CPU. The build defines WEFT_HAS_* for each copy of the kernels.
#include <vector>

#include "weft/library/lookup.hpp"
#include "weft/system/cpu.hpp"

extern "C" {
void weft_kernels_default(const weft::detail::BuiltInList& list);
void weft_kernels_native(const weft::detail::BuiltInList& list);
void weft_kernels_sse2(const weft::detail::BuiltInList& list);
void weft_kernels_avx2(const weft::detail::BuiltInList& list);
void weft_kernels_avx512(const weft::detail::BuiltInList& list);
}

std::vector<weft::detail::InstructionSet> weft::detail::instruction_sets() {
  std::vector<InstructionSet> sets;
#ifdef WEFT_HAS_DEFAULT
  sets.push_back({"default", true, &weft_kernels_default});
#endif
#ifdef WEFT_HAS_SSE2
  sets.push_back({"sse2", true, &weft_kernels_sse2});
#endif
#ifdef WEFT_HAS_AVX2
  sets.push_back({"avx2", cpu_features().avx2, &weft_kernels_avx2});
#endif
#ifdef WEFT_HAS_AVX512
  sets.push_back({"avx512", cpu_features().avx512, &weft_kernels_avx512});
#endif
#ifdef WEFT_HAS_NATIVE
  sets.push_back({"native", true, &weft_kernels_native});
#endif
  return sets;
}
