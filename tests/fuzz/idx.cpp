// Reads the input as an IDX file, in its own dtype and converted.
#include <weft/io/idx.hpp>

#include "on_disk.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  constexpr weft::io::Limits limits{.record_bytes = 1U << 16U, .decompressed_bytes = 1U << 18U};
  const std::string path = fuzz::on_disk({reinterpret_cast<const char*>(data), size});
  try {
    weft::io::read_idx(path, {.limits = limits});
    weft::io::read_idx<int>(path, {.limits = limits});
  } catch (const weft::Error&) {
    return 0;
  }
  return 0;
}
