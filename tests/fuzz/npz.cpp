// Reads the input as a .npz file.
#include <weft/io/npz.hpp>

#include "on_disk.hpp"

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  constexpr weft::io::Limits limits{.record_bytes = 1U << 16U, .decompressed_bytes = 1U << 18U};
  try {
    weft::io::read_npz(fuzz::on_disk({reinterpret_cast<const char*>(data), size}), {.limits = limits});
  } catch (const weft::Error&) {
    return 0;
  }
  return 0;
}
