// Parses the input as one event. A file's framing and checksums are the TFRecord target's.
#include <weft/summary/reader.hpp>

#include <cstddef>
#include <cstdint>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  constexpr weft::io::Limits limits{.record_bytes = 1U << 16U, .decompressed_bytes = 1U << 18U, .nesting = 10};
  try {
    weft::summary::Event::parse({reinterpret_cast<const char*>(data), size}, limits);
  } catch (const weft::Error&) {
    return 0;
  }
  return 0;
}
