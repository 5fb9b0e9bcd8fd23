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

template <class X>
Tensor<std::uint8_t, None, None, None> add_decode(const char* type, const X& contents,
                                                  const image::DecodeOptions& options, Location where) {
  const auto shape = [options](const Shapes& inputs) {
    check_decoding(options);
    require_one_string(inputs[0]);
    return Shape{None, None, options.channels == 0 ? None : Dim{options.channels}};
  };
  const auto compute = [options](const Elements<Text>& text) {
    return image::decode_image(text.data->view(), options);
  };
  return {lift({type, shape, {.dynamic = true}}, compute, NotDifferentiable{}, {options.name, where}, contents), where};
}

inline Shape encoded_shape(const Shapes& inputs) {
  if (!inputs[0].is_compatible_with(Shape::unknown(3)))
    fail("an image to encode must be [height, width, channels], but has shape ", inputs[0]);
  return {};
}

}  // namespace detail

namespace io {

/// The bytes of the file that a string names, read anew in each run.
template <Dim... Dims> Scalar<std::string> read_file(Tensor<std::string, Dims...> filename, Name name = {}) {
  const auto shape = [](const detail::Shapes& inputs) {
    detail::require_one_string(inputs[0]);
    return Shape{};
  };
  const auto compute = [](const detail::Elements<detail::Text>& path) {
    return io::read_file(std::string(path.data->view()));
  };
  return detail::lift({"ReadFile", shape, {.stateful = true}}, compute, detail::NotDifferentiable{}, name, filename);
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
  const auto compute = [options](const detail::Elements<std::uint8_t>& x) {
    return detail::JpegEncoder().encode(x, options);
  };
  return detail::lift({"EncodeJpeg", &detail::encoded_shape}, compute, detail::NotDifferentiable{},
                      {options.name, where}, image);
}

/// The PNG file of a `[height, width, 1 to 4]` tensor.
template <Dim... Dims>
Scalar<std::string> encode_png(Tensor<std::uint8_t, Dims...> image, const EncodePngOptions& options = {},
                               Location where = {}) {
  const auto compute = [level = options.compression](const detail::Elements<std::uint8_t>& x) {
    return detail::PngEncoder().encode(x, level);
  };
  return detail::lift({"EncodePng", &detail::encoded_shape}, compute, detail::NotDifferentiable{},
                      {options.name, where}, image);
}

}  // namespace image

// TensorFlow has these in both namespaces.
namespace io {
using image::decode_image, image::decode_jpeg, image::decode_png, image::encode_jpeg, image::encode_png;
}  // namespace io
}  // namespace weft
