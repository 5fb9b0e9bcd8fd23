#pragma once

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>

#include "weft/io/codecs/exif.hpp"
#include "weft/io/codecs/jpeg_decoder.hpp"
#include "weft/io/codecs/png.hpp"
#include "weft/io/encoding/formats.hpp"
#include "weft/io/file.hpp"

// Image files as arrays of `[height, width, channels]`.
namespace weft {
namespace detail {

inline void check_decoding(const image::DecodeOptions& options) {
  if (options.channels < 0 || options.channels > 4) fail("channels must be from 0 to 4, not ", options.channels);
  if (options.ratio != 1 && options.ratio != 2 && options.ratio != 4 && options.ratio != 8) {
    fail("the ratio must be 1, 2, 4 or 8, not ", options.ratio);
  }
}

[[noreturn]] inline void refuse_image_format(std::string_view bytes) {
  if (jpeg_signature.starts_with(bytes) || png_signature.starts_with(bytes)) {
    fail<DataLossError>(bytes.empty() ? "the image is empty"
                                      : concat("the image is cut short at offset ", bytes.size()));
  }
  fail(not_a("a JPEG or PNG image", bytes));
}

}  // namespace detail

namespace image {

/// The pixels of a JPEG or PNG file's bytes, as they are stored.
template <detail::Sample T = std::uint8_t>
xt::xarray<T> decode_image(std::string_view contents, const DecodeOptions& options = {}) {
  detail::check_decoding(options);
  if (contents.starts_with(detail::png_signature))
    return detail::PngDecoder(contents).decode<T>(options.channels, options.limits);
  if (!contents.starts_with(detail::jpeg_signature)) detail::refuse_image_format(contents);
  auto pixels = detail::JpegDecoder(contents).decode(options);
  if constexpr (std::same_as<T, std::uint8_t>) {
    return pixels;
  } else {
    auto wide = detail::new_array<T>(pixels.shape());
    std::transform(pixels.data(), pixels.data() + pixels.size(), wide.data(),
                   [](T x) { return static_cast<T>(x * 257); });
    return wide;
  }
}

/// `decode_image`. As in TensorFlow it takes either format, since many a ".jpg" is a PNG.
inline xt::xarray<std::uint8_t> decode_jpeg(std::string_view contents, const DecodeOptions& options = {}) {
  return decode_image(contents, options);
}

/// `decode_image`; `decode_png<std::uint16_t>` keeps all 16 bits.
template <detail::Sample T = std::uint8_t>
xt::xarray<T> decode_png(std::string_view contents, const DecodeOptions& options = {}) {
  return decode_image<T>(contents, options);
}

/// The keyword arguments of `read_image`.
struct ReadOptions {
  /// 1 for grey, 2 for grey and alpha, 3 for RGB, 4 for RGBA, or 0 for what the file has.
  int channels = 0;
  /// Whether a photo is turned upright as its EXIF data says.
  bool apply_orientation = true;
  io::Limits limits{};
};

/// The pixels of a JPEG or PNG file as a viewer shows them: upright, and decoded accurately.
template <detail::Sample T = std::uint8_t> xt::xarray<T> read_image(const Path& path, const ReadOptions& options = {}) {
  const std::string contents = io::read_file(path);
  const DecodeOptions accurately{
      .channels = options.channels, .dct_method = DctMethod::integer_accurate, .limits = options.limits};
  return detail::upright(detail::with_place(path, [&] { return decode_image<T>(contents, accurately); }),
                         options.apply_orientation ? detail::exif_orientation(contents) : 1);
}

/// The keyword arguments of `write_image`.
struct WriteOptions {
  /// Of a JPEG, from 0 to 100.
  int quality = 95;
  /// Of a PNG, from 0 to 9. Higher levels take several times as long, and gain little on photos.
  int compression = 3;
};

/// Writes a `[height, width, channels]` array as the PNG or JPEG that the path's extension asks for.
template <detail::XExpression A>
  requires detail::Sample<typename A::value_type>
void write_image(const Path& path, const A& image, const WriteOptions& options = {}) {
  const std::string& name = path;
  const std::string extension = detail::lower_case(name.substr(std::min(name.rfind('.'), name.size())));
  if (extension == ".png") return io::write_file(path, encode_png(image, {.compression = options.compression}));
  if (extension != ".jpg" && extension != ".jpeg")
    detail::fail(path, ": an image's name must end in .png, .jpg or .jpeg");
  if constexpr (sizeof(typename A::value_type) == 1) {
    io::write_file(path, encode_jpeg(image, {.quality = options.quality}));
  } else {
    detail::fail(path, ": a JPEG cannot hold 16 bits; write a PNG, or use convert_image_dtype");
  }
}

}  // namespace image
}  // namespace weft
