// JPEG and PNG files.
#include <weft/image/files.hpp>
#include <weft/io/codecs/exif.hpp>

#include "harness.hpp"

namespace {

/// The input's length picks the options.
void pixels(std::string_view bytes) {
  const std::size_t size = bytes.size();
  const weft::image::DecodeOptions options{
      .channels = static_cast<int>(size % 5), .ratio = 1 << (size / 5 % 4), .limits = fuzz::limits};
  weft::image::decode_image(bytes, options);
  weft::image::decode_image<std::uint16_t>(bytes, options);
}

void orientation(std::string_view bytes) {
  const xt::xarray<std::uint8_t> image(xt::dynamic_shape<std::size_t>{2, 3, 2}, 0);
  weft::detail::upright(image, weft::detail::exif_orientation(bytes));
}

}  // namespace

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  return fuzz::offer(data, size, {pixels, orientation});
}
