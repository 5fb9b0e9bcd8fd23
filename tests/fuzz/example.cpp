// An Example, which must be the same after it is written and read again.
#include <weft/io/example.hpp>

#include <cstdlib>

namespace {

constexpr weft::io::Limits limits{.record_bytes = 1 << 16, .decompressed_bytes = 1 << 18, .nesting = 8};

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view bytes(reinterpret_cast<const char*>(data), size);
  try {
    const std::string written = weft::io::Example::parse(bytes, limits).serialize();
    if (weft::io::Example::parse(written).serialize() != written) std::abort();
  } catch (const weft::Error&) {
    return 0;
  }
  return 0;
}
