#pragma once

#include <cstdint>
#include <string>

#include "weft/image/files.hpp"
#include "weft/image/lift.hpp"

// Reading, decoding and encoding as ops of the graph.
namespace weft {
namespace detail {

inline void require_one_string(const Shape& shape) {
  if (!shape.is_compatible_with({})) fail("the input must be one string, but has shape ", shape);
}

struct ReadFile {
  static constexpr auto type = "ReadFile";

  /// The file may change between two reads.
  static OpTraits traits() { return {.stateful = true}; }
  static Shape shape(const Shapes& inputs) {
    require_one_string(inputs[0]);
    return {};
  }
  std::string operator()(const Elements<Text>& path) const { return io::read_file(std::string(path.data->view())); }
};

struct DecodeImage {
  struct Limits : io::Limits {
    WEFT_ATTRIBUTES(record_bytes, decompressed_bytes, pixels, nesting)
  };

  static OpTraits traits() { return {.dynamic = true}; }
  Shape shape(const Shapes& inputs) const {
    check_decoding(options());
    require_one_string(inputs[0]);
    return {None, None, channels == 0 ? None : Dim{channels}};
  }
  auto operator()(const Elements<Text>& bytes) const { return image::decode_image(bytes.data->view(), options()); }

  image::DecodeOptions options() const { return {channels, ratio, fancy_upscaling, dct_method, limits}; }

  const char* type;
  int channels, ratio;
  bool fancy_upscaling;
  image::DctMethod dct_method;
  Limits limits;
  WEFT_ATTRIBUTES(type, channels, ratio, fancy_upscaling, dct_method, limits)
};

template <class X>
Tensor<std::uint8_t, None, None, None> add_decode(const char* type, const X& contents,
                                                  const image::DecodeOptions& options, Location where) {
  const auto& [channels, ratio, fancy_upscaling, dct_method, limits, name] = options;
  return {lift(DecodeImage{type, channels, ratio, fancy_upscaling, dct_method, {limits}}, {name, where}, contents),
          where};
}

inline Shape encoded_shape(const Shapes& inputs) {
  if (!inputs[0].is_compatible_with(Shape::unknown(3)))
    fail("an image to encode must be [height, width, channels], but has shape ", inputs[0]);
  return {};
}

struct EncodeJpeg {
  static constexpr auto type = "EncodeJpeg";

  static Shape shape(const Shapes& inputs) { return encoded_shape(inputs); }
  std::string operator()(const Elements<std::uint8_t>& x) const {
    return JpegEncoder().encode(x, {quality, progressive, optimize_size, chroma_downsampling});
  }

  int quality;
  bool progressive, optimize_size, chroma_downsampling;
  WEFT_ATTRIBUTES(quality, progressive, optimize_size, chroma_downsampling)
};

struct EncodePng {
  static constexpr auto type = "EncodePng";

  static Shape shape(const Shapes& inputs) { return encoded_shape(inputs); }
  std::string operator()(const Elements<std::uint8_t>& x) const { return PngEncoder().encode(x, compression); }

  int compression;
  WEFT_ATTRIBUTES(compression)
};

}  // namespace detail

namespace io {

/// The bytes of the file that a string names, read anew in each run.
template <Dim... Dims> Scalar<std::string> read_file(Tensor<std::string, Dims...> filename, Name name = {}) {
  return detail::lift(detail::ReadFile{}, name, filename);
}

}  // namespace io

namespace image {

/// The pixels of a JPEG or PNG file's bytes, as they are stored.
template <Dim... Dims>
auto decode_image(Tensor<std::string, Dims...> contents, const DecodeOptions& options = {}, Location where = {}) {
  return detail::add_decode("DecodeImage", Tensor<std::string>(contents), options, where);
}

/// `decode_image`, as an op of type "DecodeJpeg".
template <Dim... Dims>
auto decode_jpeg(Tensor<std::string, Dims...> contents, const DecodeOptions& options = {}, Location where = {}) {
  return detail::add_decode("DecodeJpeg", Tensor<std::string>(contents), options, where);
}

/// `decode_image`, as an op of type "DecodePng".
template <Dim... Dims>
auto decode_png(Tensor<std::string, Dims...> contents, const DecodeOptions& options = {}, Location where = {}) {
  return detail::add_decode("DecodePng", Tensor<std::string>(contents), options, where);
}

/// The JPEG file of a `[height, width, 1 or 3]` tensor.
template <Dim... Dims>
Scalar<std::string> encode_jpeg(Tensor<std::uint8_t, Dims...> image, const EncodeJpegOptions& options = {},
                                Location where = {}) {
  const auto& [quality, progressive, optimize_size, chroma_downsampling, name] = options;
  return detail::lift(detail::EncodeJpeg{quality, progressive, optimize_size, chroma_downsampling}, {name, where},
                      image);
}

/// The PNG file of a `[height, width, 1 to 4]` tensor.
template <Dim... Dims>
Scalar<std::string> encode_png(Tensor<std::uint8_t, Dims...> image, const EncodePngOptions& options = {},
                               Location where = {}) {
  return detail::lift(detail::EncodePng{options.compression}, {options.name, where}, image);
}

}  // namespace image

// TensorFlow has these in both namespaces.
namespace io {
using image::decode_image, image::decode_jpeg, image::decode_png, image::encode_jpeg, image::encode_png;
}  // namespace io
}  // namespace weft
