#pragma once

#ifdef __linux__
#include <sys/mman.h>
#endif

#include <cstddef>

namespace weft::detail {

/// Only advice, so a refusal changes nothing. Windows and macOS take none for memory that is already allocated.
inline void advise_huge_pages([[maybe_unused]] void* memory, [[maybe_unused]] std::size_t bytes) {
#ifdef MADV_HUGEPAGE
  ::madvise(memory, bytes, MADV_HUGEPAGE);
#endif
}

}  // namespace weft::detail
