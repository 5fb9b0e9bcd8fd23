// Decodes the input as a JPEG or PNG. Its length picks the options.
#include <weft/image/files.hpp>

#include <cstddef>
#include <cstdint>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const std::string_view contents(reinterpret_cast<const char*>(data), size);
  const weft::image::DecodeOptions options{
      .channels = static_cast<int>(size % 5), .ratio = 1 << (size / 5 % 4), .limits = {.pixels = 1U << 14U}};
  try {
    weft::image::decode_image(contents, options);
    weft::image::decode_image<std::uint16_t>(contents, options);
  } catch (const weft::Error&) {
    return 0;
  }
  return 0;
}
