#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <functional>
#include <memory>
#include <span>
#include <string>

#include "weft/core/dtype.hpp"

// All that differs between CUDA and OpenCL.
namespace weft::detail::gpu {

/// A place in a device's memory. OpenCL has no pointers to it, so the buffer and the offset in bytes stay apart.
struct Address {
  void* buffer = nullptr;
  std::size_t offset = 0;
};

/// A kernel's argument: a number or a buffer.
struct Argument {
  static Argument from_bytes(const void* data, std::size_t size) {
    Argument argument{0, size};
    std::memcpy(&argument.bits, data, size);
    return argument;
  }
  template <class T> static Argument of(T value) { return from_bytes(static_cast<const void*>(&value), sizeof(T)); }

  std::uint64_t bits = 0;
  std::size_t bytes = 0;
};

/// `c = a * b`, or `c += a * b`, for a batch of matrices whose rows or columns are contiguous.
struct BlasProduct {
  struct Operand {
    Address data;
    /// The distance in elements between rows, or if it `is_transposed` between columns, and between matrices.
    std::size_t leading, batch_stride;
    bool is_transposed;
  };

  DType dtype;
  std::size_t batch, m, n, k;
  Operand a, b, c;
  bool accumulates;
};

/// One device with one queue, which carries out its commands in order. `compile`, `load` and `wait` may be called from
/// any thread at any time, and the rest from one thread at a time.
class DeviceDriver {
 public:
  DeviceDriver() = default;
  DeviceDriver(const DeviceDriver&) = delete;
  DeviceDriver& operator=(const DeviceDriver&) = delete;
  virtual ~DeviceDriver() = default;

  /// Memory on the device, which is there for certain when this returns.
  virtual void* allocate(std::size_t bytes) = 0;
  virtual void release(void* buffer) noexcept = 0;
  /// Host memory that the device copies to and from without holding up the caller.
  virtual void* allocate_staging(std::size_t bytes) = 0;
  virtual void release_staging(void* memory) noexcept = 0;

  /// The binary of a source with a function `weft_kernel`; see kernels/source.hpp for its language.
  virtual std::string compile(const std::string& source) = 0;
  /// The kernel of a binary, which lasts as long as the driver.
  virtual void* load(const std::string& binary) = 0;

  // These only join the queue. The host's memory must stay as it is until the next `wait`.
  virtual void upload(Address to, const void* from, std::size_t bytes) = 0;
  virtual void download(void* to, Address from, std::size_t bytes) = 0;
  virtual void launch(void* kernel, std::size_t groups, std::size_t group_size, std::span<Argument> arguments) = 0;
  /// Only for a device that `has_blas`.
  virtual void multiply(const BlasProduct& product) = 0;

  virtual void wait() = 0;
};

/// What is known of a device before it is opened.
struct DeviceInfo {
  std::string description;
  /// All besides the source that a binary depends on: the model, the compiler's version and its options.
  std::string compiler;
  bool has_doubles = true, has_blas = false;
  /// The threads of each work-group: 256, or 64 on a device that cannot have so many.
  std::size_t group_size = 256;
  /// The multiprocessors that a launch should keep busy. OpenCL's compute units do not compare, so it keeps this.
  std::size_t processors = 128;
  std::size_t memory_bytes = 0;
  /// Up to this size a kernel's indices have 32 bits, with room to add two of them.
  std::size_t most_small_index = (std::size_t{1} << 30U) - 1024;
  std::function<std::unique_ptr<DeviceDriver>()> open{};
};

}  // namespace weft::detail::gpu
