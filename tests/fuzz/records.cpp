// Record files and compressed data. The first byte picks the compression.
#include <weft/io/encoding/compression.hpp>
#include <weft/io/encoding/snappy.hpp>
#include <weft/io/tfrecord.hpp>

#include <cstdlib>

#include "harness.hpp"

namespace {

using weft::io::Compression;

void record_file(std::string_view bytes) {
  weft::detail::ByteReader input(bytes);
  const auto kind = static_cast<Compression>(input.fixed<std::uint8_t>() % 4);
  weft::io::TFRecordReader reader(fuzz::on_disk(input.rest()), {.compression = kind, .limits = fuzz::limits});
  const auto first = reader.read();
  while (reader.read()) continue;
  reader.seek(0);
  if (reader.read() != first) std::abort();
}

/// Snappy takes the place of no compression.
void compressed(std::string_view bytes) {
  weft::detail::ByteReader input(bytes);
  const auto kind = static_cast<Compression>(input.fixed<std::uint8_t>() % 4);
  const std::string expanded = kind == Compression::none ? weft::detail::snappy_decompress(input, fuzz::limits)
                                                         : weft::detail::decompress(input.rest(), kind, fuzz::limits);
  if (expanded.size() > fuzz::limits.decompressed_bytes) std::abort();
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return fuzz::offer(data, size, {record_file, compressed});
}
