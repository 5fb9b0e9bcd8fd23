// A record file. The first byte picks the compression.
#include <weft/io/tfrecord.hpp>

#include <cstdlib>

#include "on_disk.hpp"

namespace {

constexpr weft::io::Limits limits{.record_bytes = 1 << 16, .decompressed_bytes = 1 << 18, .nesting = 8};

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  try {
    weft::detail::ByteReader input(bytes);
    const auto compression = static_cast<weft::io::Compression>(input.fixed<std::uint8_t>() % 4);
    weft::io::TFRecordReader reader(fuzz::on_disk(input.rest()), {.compression = compression, .limits = limits});
    const auto first = reader.read();
    while (reader.read()) continue;
    reader.seek(0);
    if (reader.read() != first) std::abort();
  } catch (const weft::Error&) {
    return 0;
  }
  return 0;
}
