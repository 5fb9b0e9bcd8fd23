// Reads any bytes as the lines of a file, plain and gzipped.
#include <weft/data/file_readers.hpp>

#include "on_disk.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string path = fuzz::on_disk({reinterpret_cast<const char*>(data), size});
  for (const auto compression : {weft::io::Compression::none, weft::io::Compression::gzip}) {
    try {
      weft::detail::LineReader reader(path, compression, {.record_bytes = 64});
      for (int lines = 0; lines < 10'000 && reader.read(); ++lines) reader.resume(reader.position(0));
    } catch (const weft::Error&) {
      continue;
    }
  }
  return 0;
}
