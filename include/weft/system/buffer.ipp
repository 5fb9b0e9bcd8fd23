#pragma once

#ifdef __linux__
#include <sys/mman.h>
#endif

#include <cstddef>
#include <new>

#include "weft/core/config.hpp"
#include "weft/core/error.hpp"
#include "weft/system/buffer.hpp"

namespace weft::detail {

// With small pages, a first run spends half its time on page faults, and each later one misses the TLB.
#ifdef MADV_HUGEPAGE
inline constexpr std::size_t large_alignment = std::size_t{2} << 20U;

/// Only advice, so a refusal changes nothing.
inline void advise_huge_pages(void* memory, std::size_t bytes) { ::madvise(memory, bytes, MADV_HUGEPAGE); }
#else
// Windows and macOS take no advice for memory that is already allocated.
inline constexpr std::size_t large_alignment = alignment;
inline void advise_huge_pages(void* /*memory*/, std::size_t /*bytes*/) {}
#endif

inline std::align_val_t alignment_for(std::size_t bytes) {
  return std::align_val_t{bytes < large_alignment ? alignment : large_alignment};
}

WEFT_INLINE std::byte* Buffer::reserve(std::size_t bytes) {
  if (data_ && bytes <= data_.get_deleter().capacity) return data();
  data_.reset();
  data_.get_deleter().capacity = bytes;
  data_.reset(static_cast<std::byte*>(::operator new(bytes, alignment_for(bytes), std::nothrow)));
  if (!data_) fail<ResourceExhaustedError>("cannot allocate ", bytes, " bytes");
  if (bytes >= large_alignment) advise_huge_pages(data(), bytes / large_alignment * large_alignment);
  return data();
}

WEFT_INLINE void Buffer::Release::operator()(std::byte* data) const {
  ::operator delete(data, alignment_for(capacity));
}

}  // namespace weft::detail
