#pragma once

#include <cstddef>
#include <memory>

#include "weft/core/bytes.hpp"

namespace weft::detail {

/// Aligned, uninitialized memory that only grows.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t bytes) { reserve(bytes); }

  /// Makes room for `bytes`, dropping the contents if it has to grow.
  std::byte* reserve(std::size_t bytes);

  std::byte* data() const { return data_.get(); }
  template <class T> T* as() const { return reinterpret_cast<T*>(data()); }

 private:
  struct Release {
    void operator()(std::byte* data) const;
    std::size_t capacity;
  };
  std::unique_ptr<std::byte, Release> data_{nullptr, Release{0}};
};

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/system/buffer.ipp"
#endif
