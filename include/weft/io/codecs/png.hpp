#pragma once

#include <png.h>

#include <algorithm>
#include <array>
#include <bit>
#include <csetjmp>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <new>
#include <string>
#include <string_view>

#include "weft/io/codecs/codec.hpp"

namespace weft {
namespace image {

/// The keyword arguments of `encode_png`.
struct EncodePngOptions {
  /// zlib's level: from 0 for none to 9 for the smallest file, or -1 for its default.
  int compression = -1;
  std::string name{};
};

}  // namespace image

namespace detail {

/// Turns libpng's errors into a result. An exception may not cross C frames, so they come back by `longjmp`.
struct PngErrors {
  [[noreturn]] static void on_error(png_structp png, const char* text) {
    auto& errors = *static_cast<PngErrors*>(png_get_error_ptr(png));
    std::snprintf(errors.message.data(), errors.message.size(), "%s", text);
    std::longjmp(errors.landing, 1);
  }
  static void on_warning(png_structp /*png*/, const char* /*text*/) {}

  /// A jump skips destructors, so `calls` must not make an object that has one.
  template <class Calls> bool succeeds(const Calls& calls) {
    if (setjmp(landing) != 0) return false;
    calls();
    return true;
  }

  std::array<char, 256> message{};
  std::jmp_buf landing{};
};

class PngDecoder {
 public:
  explicit PngDecoder(std::string_view bytes) : bytes_(bytes) {}
  ~PngDecoder() { png_destroy_read_struct(&png_, &info_, nullptr); }
  PngDecoder(const PngDecoder&) = delete;
  PngDecoder& operator=(const PngDecoder&) = delete;

  template <Sample T> xt::xarray<T> decode(int channels, const io::Limits& limits) {
    attempt([&] {
      png_ = png_create_read_struct(PNG_LIBPNG_VER_STRING, &errors_, &PngErrors::on_error, &on_warning);
      info_ = png_create_info_struct(png_);
      if (info_ == nullptr) return;
      png_set_read_fn(png_, this, &read);
      png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
      png_set_crc_action(png_, PNG_CRC_ERROR_QUIT, PNG_CRC_WARN_DISCARD);
      // Skips text and colour profiles, which can inflate to any size.
      png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_NEVER, nullptr, -1);
      // Colour becomes grey by the light that it stands for, which the gamma tells.
      png_set_keep_unknown_chunks(png_, PNG_HANDLE_CHUNK_AS_DEFAULT, reinterpret_cast<png_const_bytep>("gAMA\0sRGB"),
                                  2);
      png_read_info(png_, info_);
    });
    if (info_ == nullptr) fail<ResourceExhaustedError>("cannot start libpng");
    const std::size_t height = png_get_image_height(png_, info_);
    const std::size_t width = png_get_image_width(png_, info_);
    require_pixels_allowed(height, width, limits);
    auto pixels = new_array<T>({height, width, channels != 0 ? channels : own_channels()});
    const std::size_t line = pixels.size() / height;
    attempt([&] {
      convert_to(line / width, sizeof(T));
      const int passes = png_set_interlace_handling(png_);
      png_read_update_info(png_, info_);
      if (png_get_rowbytes(png_, info_) != line * sizeof(T)) png_error(png_, "its rows have an unexpected size");
      for (int pass = 0; pass < passes; ++pass) {
        for (std::size_t y = 0; y < height; ++y)
          png_read_row(png_, reinterpret_cast<png_bytep>(pixels.data() + y * line), nullptr);
      }
      png_read_end(png_, nullptr);
    });
    return pixels;
  }

 private:
  /// A damaged chunk that is optional is left out, unless it is, or was before the damage, the one for transparency.
  static void on_warning(png_structp png, const char* text) {
    const std::uint32_t changed = png_get_io_chunk_type(png) ^ 0x74524E53U;  // "tRNS"
    int letters = 0;
    for (int shift = 0; shift < 32; shift += 8) letters += (changed >> shift & 0xFFU) != 0 ? 1 : 0;
    if (letters <= 1 && std::string_view(text).ends_with("CRC error")) png_error(png, text);
  }

  static void read(png_structp png, png_bytep out, std::size_t count) {
    auto& self = *static_cast<PngDecoder*>(png_get_io_ptr(png));
    self.is_cut_short_ = count > self.bytes_.size() - self.offset_;
    if (self.is_cut_short_) png_error(png, "");
    self.offset_ += self.bytes_.copy(reinterpret_cast<char*>(out), count, self.offset_);
  }

  template <class Calls> void attempt(const Calls& calls) {
    if (errors_.succeeds(calls)) return;
    if (is_cut_short_) fail<DataLossError>("the PNG is cut short at offset ", bytes_.size());
    fail<DataLossError>("the PNG is damaged near offset ", offset_, ": ", errors_.message.data());
  }

  int own_channels() const {
    if (png_get_color_type(png_, info_) != PNG_COLOR_TYPE_PALETTE) return png_get_channels(png_, info_);
    return png_get_valid(png_, info_, PNG_INFO_tRNS) != 0 ? 4 : 3;
  }

  void convert_to(std::size_t channels, std::size_t sample_size) {
    const bool has_colour = (png_get_color_type(png_, info_) & PNG_COLOR_MASK_COLOR) != 0;
    png_set_expand(png_);
    sample_size == 1 ? png_set_strip_16(png_) : png_set_expand_16(png_);
    channels % 2 == 0 ? png_set_add_alpha(png_, 0xFFFF, PNG_FILLER_AFTER) : png_set_strip_alpha(png_);
    if (channels >= 3 && !has_colour) png_set_gray_to_rgb(png_);
    if (channels < 3 && has_colour) png_set_rgb_to_gray_fixed(png_, PNG_ERROR_ACTION_NONE, 29900, 58700);
    // png_set_swap does nothing for a file of 8 bits, whose widened samples have two equal bytes.
    if (std::endian::native == std::endian::little) png_set_swap(png_);
  }

  std::string_view bytes_;
  std::size_t offset_ = 0;
  bool is_cut_short_ = false;
  PngErrors errors_;
  png_structp png_ = nullptr;
  png_infop info_ = nullptr;
};

class PngEncoder {
 public:
  PngEncoder() = default;
  ~PngEncoder() { png_destroy_write_struct(&png_, &info_); }
  PngEncoder(const PngEncoder&) = delete;
  PngEncoder& operator=(const PngEncoder&) = delete;

  template <Sample T> std::string encode(const Elements<T>& image, int compression) {
    static constexpr std::array types{PNG_COLOR_TYPE_GRAY, PNG_COLOR_TYPE_GA, PNG_COLOR_TYPE_RGB, PNG_COLOR_TYPE_RGBA};
    require_encodable(image.shape, "PNG", PNG_UINT_31_MAX);
    if (image.size(2) < 1 || image.size(2) > 4) fail("a PNG has from 1 to 4 channels, not ", image.size(2));
    if (compression < -1 || compression > 9) fail("the compression must be from -1 to 9, not ", compression);
    std::string bytes;
    const bool is_done = errors_.succeeds([&] {
      png_ = png_create_write_struct(PNG_LIBPNG_VER_STRING, &errors_, &PngErrors::on_error, &PngErrors::on_warning);
      info_ = png_create_info_struct(png_);
      if (info_ == nullptr) return;
      png_set_write_fn(png_, &bytes, &write, [](png_structp /*png*/) {});
      png_set_user_limits(png_, PNG_UINT_31_MAX, PNG_UINT_31_MAX);
      png_set_compression_level(png_, compression);
      png_set_IHDR(png_, info_, static_cast<png_uint_32>(image.size(1)), static_cast<png_uint_32>(image.size(0)),
                   8 * sizeof(T), types[image.size(2) - 1], PNG_INTERLACE_NONE, PNG_COMPRESSION_TYPE_DEFAULT,
                   PNG_FILTER_TYPE_DEFAULT);
      png_write_info(png_, info_);
      if (std::endian::native == std::endian::little) png_set_swap(png_);
      for (std::size_t y = 0; y < image.size(0); ++y)
        png_write_row(png_, reinterpret_cast<png_const_bytep>(image.data + y * image.size(1) * image.size(2)));
      png_write_end(png_, nullptr);
    });
    if (!is_done || info_ == nullptr) fail<ResourceExhaustedError>("cannot encode a PNG: ", errors_.message.data());
    return bytes;
  }

 private:
  static void write(png_structp png, png_bytep data, std::size_t count) {
    bool has_room = true;
    try {
      static_cast<std::string*>(png_get_io_ptr(png))->append(reinterpret_cast<const char*>(data), count);
    } catch (const std::bad_alloc&) {
      has_room = false;
    }
    if (!has_room) png_error(png, "out of memory");
  }

  PngErrors errors_;
  png_structp png_ = nullptr;
  png_infop info_ = nullptr;
};

}  // namespace detail

namespace image {

/// The PNG file of a `[height, width, 1 to 4]` array of 8-bit or 16-bit samples.
template <detail::XExpression A>
  requires detail::Sample<typename A::value_type>
std::string encode_png(const A& image, const EncodePngOptions& options = {}) {
  return detail::PngEncoder().encode(detail::Elements(image), options.compression);
}

}  // namespace image
}  // namespace weft
