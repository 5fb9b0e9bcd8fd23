#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <vector>

#include "weft/io/codecs/jpeg.hpp"

namespace weft {
namespace image {

/// How a JPEG's blocks become pixels. The two differ by a few levels.
enum class DctMethod : std::uint8_t { integer_fast, integer_accurate };

/// The keyword arguments of the decoding functions.
struct DecodeOptions {
  /// 1 for grey, 2 for grey and alpha, 3 for RGB, 4 for RGBA, or 0 for what the file has.
  int channels = 0;
  /// For a JPEG: shrinks each side by 1, 2, 4 or 8, which is much quicker than resizing afterwards.
  int ratio = 1;
  /// For a JPEG: whether colour that was stored at a lower resolution is interpolated.
  bool fancy_upscaling = true;
  DctMethod dct_method = DctMethod::integer_fast;
  io::Limits limits{};
  std::string name{};
};

}  // namespace image

namespace detail {

class JpegDecoder {
 public:
  explicit JpegDecoder(std::string_view bytes) : bytes_(bytes) {
    info_.err = &errors_;
    errors_.emit_message = &on_message;
    progress_.progress_monitor = [](j_common_ptr info) {
      if (reinterpret_cast<j_decompress_ptr>(info)->input_scan_number > max_scans) info->err->error_exit(info);
    };
  }
  ~JpegDecoder() { jpeg_destroy_decompress(&info_); }
  JpegDecoder(const JpegDecoder&) = delete;
  JpegDecoder& operator=(const JpegDecoder&) = delete;

  xt::xarray<std::uint8_t> decode(const image::DecodeOptions& options) {
    attempt([&] {
      jpeg_create_decompress(&info_);
      info_.progress = &progress_;
      info_.client_data = this;
      jpeg_mem_src(&info_, reinterpret_cast<const unsigned char*>(bytes_.data()), bytes_.size());
      jpeg_read_header(&info_, TRUE);
    });
    require_pixels_allowed(info_.image_height, info_.image_width, options.limits);
    const int channels = options.channels != 0 ? options.channels : info_.num_components == 1 ? 1 : 3;
    info_.out_color_space = info_.num_components == 4 ? JCS_CMYK : channels < 3 ? JCS_GRAYSCALE : JCS_RGB;
    info_.scale_denom = static_cast<unsigned>(options.ratio);
    info_.do_fancy_upsampling = options.fancy_upscaling ? TRUE : FALSE;
    info_.dct_method = options.dct_method == image::DctMethod::integer_fast ? JDCT_IFAST : JDCT_ISLOW;
    attempt([&] { jpeg_start_decompress(&info_); });

    auto pixels = new_array<std::uint8_t>({info_.output_height, info_.output_width, channels});
    const bool is_direct = info_.out_color_space != JCS_CMYK && channels == info_.output_components;
    std::vector<std::uint8_t> line(std::size_t{info_.output_width} * 4);
    attempt([&] {
      while (info_.output_scanline < info_.output_height) {
        std::uint8_t* out = pixels.data() + pixels.size() / info_.output_height * info_.output_scanline;
        JSAMPROW row = is_direct ? out : line.data();
        jpeg_read_scanlines(&info_, &row, 1);
        if (!is_direct) convert_line(row, out, channels);
      }
      jpeg_finish_decompress(&info_);
    });
    return pixels;
  }

 private:
  /// Each scan passes over the whole image, so a small file of very many would take hours. Encoders write about 10.
  static constexpr int max_scans = 500;

  /// Of most damage libjpeg only warns, and goes on in grey.
  static void on_message(j_common_ptr info, int level) {
    if (level < 0 && !static_cast<const JpegDecoder*>(info->client_data)->is_harmless()) info->err->error_exit(info);
  }

  /// Whether a warning is of a quirk that cameras have, and that changes no pixel.
  bool is_harmless() const {
    const int code = errors_.msg_code;
    return code == JWRN_EXTRANEOUS_DATA || code == JWRN_JFIF_MAJOR || code == JWRN_NOT_SEQUENTIAL;
  }

  std::size_t offset() const { return bytes_.size() - (info_.src == nullptr ? 0 : info_.src->bytes_in_buffer); }

  template <class Calls> void attempt(const Calls& calls) {
    if (errors_.succeeds(calls)) return;
    if (info_.input_scan_number > max_scans) fail<ResourceExhaustedError>("a JPEG has over ", max_scans, " scans");
    const std::string cause = JpegErrors::message(reinterpret_cast<j_common_ptr>(&info_));
    switch (errors_.msg_code) {
      case JWRN_JPEG_EOF: fail<DataLossError>("the JPEG is cut short at offset ", bytes_.size());
      case JERR_OUT_OF_MEMORY: fail<ResourceExhaustedError>("cannot decode the JPEG: ", cause);
      case JERR_BAD_PRECISION:
      case JERR_SOF_UNSUPPORTED: fail<UnimplementedError>("cannot decode this kind of JPEG: ", cause);
      default: fail<DataLossError>("the JPEG is damaged near offset ", offset(), ": ", cause);
    }
  }

  /// What libjpeg leaves to us: ink to light, and an opaque alpha.
  void convert_line(const std::uint8_t* in, std::uint8_t* out, int channels) const {
    const bool is_ink = info_.out_color_space == JCS_CMYK;
    // Photoshop, which marks its files, stores 255 for no ink.
    const auto light = [&](int ink) { return info_.saw_Adobe_marker != 0 ? ink : 255 - ink; };
    for (JDIMENSION x = 0; x < info_.output_width; ++x, in += info_.output_components, out += channels) {
      const auto colour = [&](int c) { return is_ink ? light(in[c]) * light(in[3]) / 255 : in[c]; };
      if (channels >= 3) {
        for (int c = 0; c < 3; ++c) out[c] = static_cast<std::uint8_t>(colour(c));
      } else {
        out[0] = is_ink ? static_cast<std::uint8_t>((299 * colour(0) + 587 * colour(1) + 114 * colour(2)) / 1000) : *in;
      }
      if (channels % 2 == 0) out[channels - 1] = 255;
    }
  }

  std::string_view bytes_;
  JpegErrors errors_;
  jpeg_progress_mgr progress_{};
  jpeg_decompress_struct info_{};
};

}  // namespace detail
}  // namespace weft
