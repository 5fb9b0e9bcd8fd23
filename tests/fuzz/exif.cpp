// Looks for the orientation in the input, and turns an image by it.
#include <weft/io/exif.hpp>

#include <cstddef>
#include <cstdint>

// NOLINTNEXTLINE(readability-identifier-naming)
extern "C" int LLVMFuzzerTestOneInput(const std::uint8_t* data, std::size_t size) {
  const int orientation = weft::detail::exif_orientation({reinterpret_cast<const char*>(data), size});
  weft::detail::upright(xt::xarray<std::uint8_t>(xt::dynamic_shape<std::size_t>{2, 3, 2}, 0), orientation);
  return 0;
}
