// Reads any bytes as the lines of a file, plain and gzipped.
#include <sys/mman.h>
#include <unistd.h>
#include <weft/data/file_readers.hpp>

#include <cstddef>
#include <cstdint>
#include <cstdlib>
#include <string>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  static const int file = ::memfd_create("lines", 0);
  if (::ftruncate(file, 0) != 0 || ::pwrite(file, data, size, 0) != static_cast<ssize_t>(size)) std::abort();
  for (const auto compression : {weft::io::Compression::none, weft::io::Compression::gzip}) {
    try {
      weft::detail::LineReader reader("/proc/self/fd/" + std::to_string(file), compression, {.record_bytes = 64});
      for (int lines = 0; lines < 10'000 && reader.read(); ++lines) reader.resume(reader.position(0));
    } catch (const weft::Error&) {
      continue;
    }
  }
  return 0;
}
