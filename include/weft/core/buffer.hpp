#pragma once

#include <cstddef>
#include <cstring>
#include <memory>
#include <new>

#include "weft/core/error.hpp"

namespace weft::detail {

/// A cache line and the widest vector. It is fixed, so that builds for different CPUs agree on it.
inline constexpr std::size_t alignment = 64;

constexpr std::size_t ceil_div(std::size_t count, std::size_t step) { return (count + step - 1) / step; }
constexpr std::size_t round_up(std::size_t count, std::size_t step) { return ceil_div(count, step) * step; }

/// `memcpy` for which an empty tensor may have no address.
inline void copy_bytes(void* to, const void* from, std::size_t bytes) {
  if (bytes != 0) std::memcpy(to, from, bytes);
}

/// Aligned, uninitialized memory that only grows.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t bytes) { reserve(bytes); }

  /// Makes room for `bytes`, dropping the contents if it has to grow.
  std::byte* reserve(std::size_t bytes) {
    if (bytes > capacity_ || !data_) {
      data_.reset();
      data_.reset(static_cast<std::byte*>(::operator new(bytes, std::align_val_t{alignment}, std::nothrow)));
      if (!data_) fail<ResourceExhaustedError>("cannot allocate ", bytes, " bytes");
      capacity_ = bytes;
    }
    return data();
  }

  std::byte* data() const { return data_.get(); }
  template <class T> T* as() const { return reinterpret_cast<T*>(data()); }

 private:
  struct Release {
    void operator()(std::byte* data) const { ::operator delete(data, std::align_val_t{alignment}); }
  };
  std::unique_ptr<std::byte, Release> data_;
  std::size_t capacity_ = 0;
};

}  // namespace weft::detail
