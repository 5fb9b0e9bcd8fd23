#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <string>
#include <string_view>

#include "weft/core/error.hpp"
#include "weft/io/encoding/unicode.hpp"

// Names the format of a file that was given to the wrong reader.
namespace weft::detail {

inline constexpr std::string_view gzip_signature = "\x1F\x8B";
inline constexpr std::string_view git_lfs_signature = "version https://git-lfs";

inline bool is_gzip(std::string_view first_bytes) { return first_bytes.starts_with(gzip_signature); }

/// What a file that starts with these bytes seems to be, or nothing.
inline std::string_view format_of(std::string_view first_bytes) {
  using namespace std::string_view_literals;
  struct Format {
    std::size_t offset;
    std::string_view signature, name;
  };
  static constexpr auto formats = std::to_array<Format>({
      {0, "PK\3\4", "a zip archive (such as .npz, .pt, .keras or .xlsx)"},
      {0, gzip_signature, "a gzip file"},
      {0, "\x28\xB5\x2F\xFD", "a Zstandard file"},
      {0, "\xFD\x37zXZ", "an xz file"},
      {4, "1AY&SY", "a bzip2 file"},
      {0, "\x93NUMPY", "a .npy file"},
      {0, "\x89HDF", "an HDF5 file (such as Keras's .h5)"},
      {0, "GGUF\3", "a GGUF file"},
      {4, "TFL3", "a TensorFlow Lite model"},
      {4, "\0\0\0\0{\""sv, "a safetensors file"},
      {0, "\x80\x02", "a Python pickle (such as an old .pt)"},
      {0, "\x80\x03", "a Python pickle"},
      {0, "\x80\x04", "a Python pickle"},
      {0, "\x80\x05", "a Python pickle"},
      {0, "PAR1\x15", "a Parquet file"},
      {0, "SQLite format 3", "an SQLite database"},
      {0, "\xD0\xCF\x11\xE0", "an Office document (such as an .xls workbook)"},
      {0, "%PDF-", "a PDF document"},
      {0, "\x89PNG", "a PNG image"},
      {0, "\xFF\xD8\xFF", "a JPEG image"},
      {0, "GIF87a", "a GIF image"},
      {0, "GIF89a", "a GIF image"},
      {0, "II*\0"sv, "a TIFF image"},
      {0, "MM\0*"sv, "a TIFF image"},
      {8, "WEBPVP8", "a WebP image"},
      {4, "ftypavi", "an AVIF image"},
      {4, "ftyphei", "a HEIC image"},
      {0, git_lfs_signature, "a Git LFS pointer, whose file `git lfs pull` fetches"},
      {0, "<!DOCTYPE html", "a web page"},
      {0, "<!doctype html", "a web page"},
      {0, "<html", "a web page"},
  });
  const auto has = [&](std::size_t offset, std::string_view signature) {
    return first_bytes.substr(std::min(offset, first_bytes.size())).starts_with(signature);
  };
  for (const auto& [offset, signature, name] : formats) {
    if (has(offset, signature)) return name;
  }
  if (has(0, "BM") && has(6, "\0\0\0\0"sv)) return "a BMP image";
  return {};
}

/// Says that a file with these first bytes is not the `wanted` kind, and what it is instead.
inline std::string not_a(std::string_view wanted, std::string_view first_bytes) {
  const std::string_view format = format_of(first_bytes);
  if (!format.empty()) return concat("this is not ", wanted, ", but ", format);
  return concat("this is not ", wanted, "; it starts with ", excerpt(first_bytes.substr(0, 16)));
}

}  // namespace weft::detail
