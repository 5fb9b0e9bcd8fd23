#pragma once

#if defined(__x86_64__) || defined(_M_X64)
#include <nmmintrin.h>
#endif

#include <array>
#include <bit>
#include <cstdint>
#include <cstring>
#include <string_view>

#include "weft/system/cpu.hpp"

namespace weft::detail {

inline constexpr auto crc32c_table = [] {
  std::array<std::uint32_t, 256> table{};
  for (std::uint32_t byte = 0; byte < 256; ++byte) {
    table[byte] = byte;
    for (int bit = 0; bit < 8; ++bit) table[byte] = (table[byte] >> 1) ^ (table[byte] % 2 * 0x82F63B78);
  }
  return table;
}();

#if defined(__x86_64__) || defined(_M_X64)
/// Takes the whole words of `bytes`. It is chosen at run time, so that every build defines `crc32c` alike.
#if defined(__GNUC__) || defined(__clang__)
[[gnu::target("sse4.2")]]
#endif
inline std::uint32_t crc32c_words(std::string_view& bytes, std::uint64_t state) {
  for (std::uint64_t word = 0; bytes.size() >= sizeof word; bytes.remove_prefix(sizeof word)) {
    std::memcpy(&word, bytes.data(), sizeof word);
    state = _mm_crc32_u64(state, word);
  }
  return static_cast<std::uint32_t>(state);
}
#endif

/// Castagnoli's checksum of `bytes`, continuing from that of the bytes `before`.
inline std::uint32_t crc32c(std::string_view bytes, std::uint32_t before = 0) {
  std::uint32_t state = ~before;
#if defined(__x86_64__) || defined(_M_X64)
  static const bool has_instruction = cpu_features().sse42;
  if (has_instruction) state = crc32c_words(bytes, state);
#endif
  for (const char byte : bytes) state = (state >> 8) ^ crc32c_table[(state ^ static_cast<std::uint8_t>(byte)) & 0xFF];
  return ~state;
}

/// A checksum as TensorFlow stores it, so that data which holds checksums can be checked as well as any other.
constexpr std::uint32_t masked(std::uint32_t checksum) { return std::rotr(checksum, 15) + 0xA282EAD8; }

}  // namespace weft::detail
