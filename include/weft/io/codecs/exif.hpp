#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string_view>

#include "weft/io/codecs/codec.hpp"

// A camera stores a photo as its sensor lay, and notes in EXIF which way is up. Editors often damage that note, so
// one that cannot be read counts as none, as it does in viewers.
namespace weft::detail {

/// The number of `size` bytes at `offset`, or 0 if that is past the end.
inline std::size_t exif_number(std::string_view bytes, std::size_t offset, std::size_t size, bool big_endian = true) {
  if (offset > bytes.size() || size > bytes.size() - offset) return 0;
  std::size_t number = 0;
  for (std::size_t i = 0; i < size; ++i)
    number = number << 8U | static_cast<std::uint8_t>(bytes[offset + (big_endian ? i : size - 1 - i)]);
  return number;
}

/// The EXIF block of a JPEG or PNG file, or nothing.
inline std::string_view find_exif(std::string_view file) {
  if (file.starts_with(png_signature)) {
    for (std::size_t at = png_signature.size(); at + 8 <= file.size(); at += 12 + exif_number(file, at, 4)) {
      if (file.substr(at + 4, 4) == "eXIf") return file.substr(at + 8, exif_number(file, at, 4));
    }
    return {};
  }
  constexpr std::string_view label("Exif\0\0", 6);
  constexpr std::size_t app1 = 0xE1, start_of_scan = 0xDA;
  for (std::size_t at = 2; at + 4 <= file.size();) {
    const std::size_t marker = exif_number(file, at + 1, 1);
    const std::size_t length = exif_number(file, at + 2, 2);
    if (file[at] != '\xFF' || marker == 0xFF) {  // padding
      ++at;
      continue;
    }
    if (marker == start_of_scan || length < 2) break;
    const std::string_view segment = file.substr(at + 4, length - 2);
    if (marker == app1 && segment.starts_with(label)) return segment.substr(label.size());
    at += 2 + length;
  }
  return {};
}

/// The orientation of a JPEG or PNG file, from 1 (upright) to 8.
inline int exif_orientation(std::string_view file) {
  constexpr std::size_t orientation_tag = 0x112, long_type = 4, entry_size = 12;
  const std::string_view exif = find_exif(file);
  if (!exif.starts_with("MM") && !exif.starts_with("II")) return 1;
  const auto number = [&](std::size_t at, std::size_t size) { return exif_number(exif, at, size, exif[0] == 'M'); };
  const std::size_t directory = number(4, 4);
  for (std::size_t i = 0; i < number(directory, 2); ++i) {
    const std::size_t entry = directory + 2 + i * entry_size;
    if (number(entry, 2) != orientation_tag) continue;
    const std::size_t value = number(entry + 8, number(entry + 2, 2) == long_type ? 4 : 2);
    return value >= 1 && value <= 8 ? static_cast<int>(value) : 1;
  }
  return 1;
}

/// A stored image as it is meant to be seen.
template <class T> xt::xarray<T> upright(xt::xarray<T> stored, int orientation) {
  if (orientation == 1) return stored;
  const bool transposes = orientation >= 5;
  const bool reverses_rows = orientation == 3 || orientation == 4 || orientation == 6 || orientation == 7;
  const bool reverses_columns = orientation == 2 || orientation == 3 || orientation >= 7;
  const std::size_t height = stored.shape(0), width = stored.shape(1), channels = stored.shape(2);
  auto seen = new_array<T>({transposes ? width : height, transposes ? height : width, channels});
  const T* pixel = stored.data();
  for (std::size_t row = 0; row < height; ++row) {
    const std::size_t y = reverses_rows ? height - 1 - row : row;
    for (std::size_t column = 0; column < width; ++column, pixel += channels) {
      const std::size_t x = reverses_columns ? width - 1 - column : column;
      std::copy_n(pixel, channels, seen.data() + (transposes ? x * height + y : y * width + x) * channels);
    }
  }
  return seen;
}

}  // namespace weft::detail
