#pragma once

#include <array>
#include <concepts>
#include <csetjmp>
#include <cstddef>
#include <cstdint>
#include <cstdio>
#include <cstdlib>
#include <string>

// These need <cstdio> first, and the second needs the first.
// clang-format off
#include <jpeglib.h>
#include <jerror.h>
// clang-format on

#include "weft/io/codecs/codec.hpp"

namespace weft {
namespace image {

/// The keyword arguments of `encode_jpeg`.
struct EncodeJpegOptions {
  /// From 0 to 100.
  int quality = 95;
  bool progressive = false;
  /// Whether to spend time on making the file smaller, at the same quality.
  bool optimize_size = false;
  /// Whether colour is stored at half the resolution.
  bool chroma_downsampling = true;
  std::string name{};
};

}  // namespace image

namespace detail {

/// Turns libjpeg's errors into a result. An exception may not cross C frames, so they come back by `longjmp`.
struct JpegErrors : jpeg_error_mgr {
  JpegErrors() : jpeg_error_mgr() {
    jpeg_std_error(this);
    error_exit = [](j_common_ptr info) { std::longjmp(static_cast<JpegErrors*>(info->err)->landing, 1); };
  }

  /// A jump skips destructors, so `calls` must not make an object that has one.
  template <class Calls> bool succeeds(const Calls& calls) {
    if (setjmp(landing) != 0) return false;
    calls();
    return true;
  }

  static std::string message(j_common_ptr info) {
    std::array<char, JMSG_LENGTH_MAX> text{};
    info->err->format_message(info, text.data());
    return text.data();
  }

  std::jmp_buf landing{};
};

class JpegEncoder {
 public:
  JpegEncoder() { info_.err = &errors_; }
  ~JpegEncoder() {
    if (info_.dest != nullptr) info_.dest->term_destination(&info_);  // tells where the bytes have moved to
    jpeg_destroy_compress(&info_);
    std::free(bytes_);
  }
  JpegEncoder(const JpegEncoder&) = delete;
  JpegEncoder& operator=(const JpegEncoder&) = delete;

  std::string encode(const Elements<std::uint8_t>& image, const image::EncodeJpegOptions& options) {
    require_encodable(image.shape, "JPEG", JPEG_MAX_DIMENSION);
    if (image.size(2) != 1 && image.size(2) != 3) fail("a JPEG has 1 or 3 channels, not ", image.size(2));
    if (options.quality < 0 || options.quality > 100) fail("the quality must be from 0 to 100, not ", options.quality);
    const bool is_done = errors_.succeeds([&] {
      jpeg_create_compress(&info_);
      jpeg_mem_dest(&info_, &bytes_, &size_);
      configure(image, options);
      jpeg_start_compress(&info_, TRUE);
      while (info_.next_scanline < info_.image_height) {
        auto* row = const_cast<JSAMPROW>(image.data + image.size(1) * image.size(2) * info_.next_scanline);
        jpeg_write_scanlines(&info_, &row, 1);
      }
      jpeg_finish_compress(&info_);
    });
    if (is_done) return {reinterpret_cast<const char*>(bytes_), size_};
    fail<ResourceExhaustedError>("cannot encode a JPEG: ", JpegErrors::message(reinterpret_cast<j_common_ptr>(&info_)));
  }

 private:
  void configure(const Elements<std::uint8_t>& image, const image::EncodeJpegOptions& options) {
    info_.image_height = static_cast<JDIMENSION>(image.size(0));
    info_.image_width = static_cast<JDIMENSION>(image.size(1));
    info_.input_components = static_cast<int>(image.size(2));
    info_.in_color_space = image.size(2) == 1 ? JCS_GRAYSCALE : JCS_RGB;
    jpeg_set_defaults(&info_);
    jpeg_set_quality(&info_, options.quality, TRUE);
    info_.density_unit = 1;  // TensorFlow's 300 dots to the inch
    info_.X_density = info_.Y_density = 300;
    info_.optimize_coding = options.optimize_size ? TRUE : FALSE;
    if (!options.chroma_downsampling) info_.comp_info[0].h_samp_factor = info_.comp_info[0].v_samp_factor = 1;
    if (options.progressive) jpeg_simple_progression(&info_);
  }

  JpegErrors errors_;
  jpeg_compress_struct info_{};
  unsigned char* bytes_ = nullptr;
  unsigned long size_ = 0;
};

}  // namespace detail

namespace image {

/// The JPEG file of a `[height, width, 1 or 3]` array of bytes.
template <detail::XExpression A>
  requires std::same_as<typename A::value_type, std::uint8_t>
std::string encode_jpeg(const A& image, const EncodeJpegOptions& options = {}) {
  return detail::JpegEncoder().encode(detail::Elements(image), options);
}

}  // namespace image
}  // namespace weft
