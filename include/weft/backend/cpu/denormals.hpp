#pragma once

#include <cstdint>

#if defined(__SSE2__) || defined(_M_X64)
#include <xmmintrin.h>
#elif defined(_M_ARM64)
#include <intrin.h>
#endif

namespace weft::detail {

/// Treats denormal numbers as zero on this thread while it lives, as TensorFlow does: they cost up to 100 times
/// the time of normal ones, and decaying averages run into them.
class FlushDenormals {
 public:
  FlushDenormals() : saved_(read() & flush_bits) {
    if (saved_ != flush_bits) write(read() | flush_bits);
  }
  ~FlushDenormals() {
    if (saved_ != flush_bits) write((read() & ~flush_bits) | saved_);
  }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

 private:
#if defined(__SSE2__) || defined(_M_X64)
  using Mode = std::uint32_t;
  static constexpr Mode flush_bits = 0x8040;  // flush to zero, denormals are zero
  static Mode read() { return _mm_getcsr(); }
  static void write(Mode mode) { _mm_setcsr(mode); }
#elif defined(__aarch64__)
  using Mode = std::uint64_t;
  static constexpr Mode flush_bits = Mode{1} << 24U;
  static Mode read() {
    Mode mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void write(Mode mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#elif defined(_M_ARM64)
  using Mode = std::int64_t;
  static constexpr Mode flush_bits = Mode{1} << 24U;
  static Mode read() { return _ReadStatusReg(ARM64_FPCR); }
  static void write(Mode mode) { _WriteStatusReg(ARM64_FPCR, mode); }
#else
  using Mode = std::uint32_t;
  static constexpr Mode flush_bits = 0;
  static Mode read() { return 0; }
  static void write(Mode /*mode*/) {}
#endif

  Mode saved_;
};

}  // namespace weft::detail
