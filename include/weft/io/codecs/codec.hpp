#pragma once

#include <concepts>
#include <cstdint>
#include <string_view>

#include "weft/io/arrays/elements.hpp"
#include "weft/io/limits.hpp"

// What the image formats share.
namespace weft::detail {

/// The types that image files hold. Tensors have no 16-bit dtype, so that one is for arrays only.
template <class T>
concept Sample = std::same_as<T, std::uint8_t> || std::same_as<T, std::uint16_t>;

inline constexpr std::string_view jpeg_signature = "\xFF\xD8\xFF", png_signature = "\x89PNG\r\n\x1A\n";

inline void require_pixels_allowed(std::uint64_t height, std::uint64_t width, const io::Limits& limits) {
  check_limit(concat("the image's count of pixels (", height, " by ", width, ")"), height * width, limits.pixels,
              "pixels");
}

/// Throws unless a format whose longest side is `longest` can hold an image of this shape.
inline void require_encodable(const Shape& shape, std::string_view format, Dim longest) {
  if (shape.rank() != 3) fail("an image to encode must be [height, width, channels], but has shape ", shape);
  if (shape[0] < 1 || shape[1] < 1 || shape[0] > longest || shape[1] > longest) {
    fail("the sides of a ", format, " are from 1 to ", longest, " pixels, but the image has shape ", shape);
  }
}

}  // namespace weft::detail
