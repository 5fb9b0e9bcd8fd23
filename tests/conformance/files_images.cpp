#include <weft/image/files.hpp>
#include <weft/io/example.hpp>
#include <weft/io/tfrecord.hpp>

#include "harness.hpp"

namespace conformance {
namespace {

void require_pixels(const std::string& name, const xt::xarray<std::uint8_t>& pixels, const Json& expected,
                    double levels) {
  const Value want = Value::parse(expected);
  if (tf::Shape(pixels.shape()) != want.shape)
    throw Failure(name + " has another shape than " + want.shape.to_string());
  for (std::size_t i = 0; i < pixels.size(); ++i) {
    if (std::abs(pixels.flat(i) - want.elements[i]) <= levels) continue;
    throw Failure(tf::detail::concat("element ", i, " of ", name, " is ", pixels.flat(i), ", not ", want.elements[i]));
  }
}

void check_images(const std::filesystem::path& path, const Json& expected) {
  tf::io::TFRecordReader reader(path.string());
  for (const Json& image : expected.at("images")) {
    const auto name = image.at("name").get<std::string>();
    const auto example = tf::io::Example::parse(reader.read().value());
    const std::string& encoded = example.bytes("encoded").at(0);
    if (name.ends_with(".png")) {
      require_pixels(name, tf::image::decode_png(encoded), image.at("pixels"), 0);
      continue;
    }
    // Only the accurate transform is the same in all of libjpeg-turbo's builds; the fast one depends on its SIMD code.
    require_pixels(name, tf::image::decode_jpeg(encoded), image.at("pixels"), 3);
    require_pixels(name, tf::image::decode_jpeg(encoded, {.dct_method = tf::image::DctMethod::integer_accurate}),
                   image.at("pixels_accurate_dct"), 0);
  }
  if (reader.read()) throw Failure("there are more images than TensorFlow read");
}

const FileCheck image_files("images\\.tfrecords$", &check_images);

}  // namespace
}  // namespace conformance
