// Compressed data in memory. The first byte picks Snappy, gzip, zlib or deflate.
#include <weft/io/compression.hpp>
#include <weft/io/snappy.hpp>

#include <cstdlib>

namespace {

constexpr weft::io::Limits limits{.record_bytes = 1 << 16, .decompressed_bytes = 1 << 18, .nesting = 8};

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  try {
    weft::detail::ByteReader input(bytes);
    const auto kind = static_cast<weft::io::Compression>(input.fixed<std::uint8_t>() % 4);
    const std::string expanded = kind == weft::io::Compression::none
                                     ? weft::detail::snappy_decompress(input, limits)
                                     : weft::detail::decompress(input.rest(), kind, limits);
    if (expanded.size() > limits.decompressed_bytes) std::abort();
  } catch (const weft::Error&) {
    return 0;
  }
  return 0;
}
