#pragma once

#include <cstddef>

#include "weft/core/bytes.hpp"

namespace weft::detail {

/// An array in a kernel's scratch memory, whose address is known only in a run.
template <class T> struct ScratchArray {
  T* in(std::byte* scratch) const { return reinterpret_cast<T*>(scratch + offset); }

  std::size_t offset = 0;
};

/// Lays out such arrays one after another, each aligned.
class ScratchLayout {
 public:
  template <class T> ScratchArray<T> add(std::size_t count) {
    const ScratchArray<T> array{bytes_};
    bytes_ += round_up(count * sizeof(T), alignment);
    return array;
  }

  std::size_t bytes() const { return bytes_; }

 private:
  std::size_t bytes_ = 0;
};

}  // namespace weft::detail
