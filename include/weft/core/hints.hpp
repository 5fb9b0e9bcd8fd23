// Advice to the optimizer, in each compiler's spelling.
#pragma once

#include <cstddef>
#include <cstdint>

#if defined(_MSC_VER) && !defined(__clang__)
#include <intrin.h>
#define WEFT_ALWAYS_INLINE [[msvc::forceinline]]
#define WEFT_NEVER_INLINE [[msvc::noinline]]
#define WEFT_FLATTEN [[msvc::flatten]]
#define WEFT_COLD
#else
#define WEFT_ALWAYS_INLINE __attribute__((always_inline))
#define WEFT_NEVER_INLINE __attribute__((noinline))
#define WEFT_FLATTEN __attribute__((flatten))
#define WEFT_COLD __attribute__((cold))
#endif

// For a virtual call, g++ optimizes every override in case it can tell the target. Header-only, those are of all ops,
// used or not. So the few functions through which every program reaches its ops have this.
#if defined(__GNUC__) && !defined(__clang__)
#define WEFT_NO_DEVIRTUALIZE __attribute__((optimize("no-devirtualize")))
#else
#define WEFT_NO_DEVIRTUALIZE
#endif

namespace weft::detail {

/// Asks for memory to be brought into the cache of this level, 1 or 2. The address need not be valid.
template <int Level = 1> WEFT_ALWAYS_INLINE inline void prefetch(const void* address) {
#if !defined(_MSC_VER) || defined(__clang__)
  __builtin_prefetch(address, 0, 4 - Level);
#elif defined(_M_ARM64)
  __prefetch(address);
#else
  _mm_prefetch(static_cast<const char*>(address), Level == 1 ? _MM_HINT_T0 : _MM_HINT_T1);
#endif
}

/// The same for so many bytes after an address. That may lie beyond its array, so it is never a pointer.
template <int Level = 1> WEFT_ALWAYS_INLINE inline void prefetch_beyond(const void* address, std::size_t bytes) {
  const std::uintptr_t beyond = reinterpret_cast<std::uintptr_t>(address) + bytes;
  prefetch<Level>(reinterpret_cast<const void*>(beyond));  // NOLINT(performance-no-int-to-ptr)
}

}  // namespace weft::detail
