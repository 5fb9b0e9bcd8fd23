#pragma once

#include <cstdint>
#include <string>

#include "weft/io/encoding/bytes.hpp"
#include "weft/io/limits.hpp"

namespace weft::detail {

/// Expands Snappy's raw format: a size, and then literals and copies of earlier output.
inline std::string snappy_decompress(ByteReader input, const io::Limits& limits) {
  const auto number = [&](std::uint64_t bytes) {
    std::uint64_t value = 0;
    input.take(bytes).copy(reinterpret_cast<char*>(&value), bytes);
    return value;
  };
  const std::uint64_t size = input.varint();
  check_limit("a block's decompressed size", size, limits.decompressed_bytes, "decompressed_bytes");
  std::string output;
  while (!input.empty() && output.size() <= size) {
    const std::uint64_t tag = number(1), kind = tag & 3, rest = tag >> 2;
    if (kind == 0) {
      output += input.take(1 + (rest < 60 ? rest : number(rest - 59)));
      continue;
    }
    const std::uint64_t distance = kind == 1 ? rest >> 3 << 8 | number(1) : number(kind == 2 ? 2 : 4);
    if (distance == 0 || distance > output.size()) input.refuse("the compressed data is damaged");
    // Byte by byte, since a copy may overlap its own result.
    for (auto left = kind == 1 ? 4 + (rest & 7) : 1 + rest; left != 0; --left)
      output += output[output.size() - distance];
  }
  if (output.size() != size) input.refuse("the compressed data does not have its stated size");
  return output;
}

}  // namespace weft::detail
