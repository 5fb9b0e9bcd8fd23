#include <zlib.h>
#include <weft/image.hpp>
#include <weft/io/npz.hpp>

#include "support/files.hpp"
#include "support/test.hpp"

namespace test::image_files {

using namespace std::string_literals;
using Bytes = xt::xarray<std::uint8_t>;

std::string fixture(const std::string& name) { return WEFT_TEST_DIR "/images/data/" + name; }
std::string contents(const std::string& name) { return tf::io::read_file(fixture(name)); }
Ints seen(const std::string& name) { return tf::io::NpzFile(fixture("seen.npz")).read<int>(name); }

/// The largest difference in levels.
int distance(const Ints& a, const Ints& b) {
  REQUIRE(Shape(a.shape()) == Shape(b.shape()));
  int largest = 0;
  for (std::size_t i = 0; i < a.size(); ++i) largest = std::max(largest, std::abs(a.flat(i) - b.flat(i)));
  return largest;
}

TEST_CASE("every kind of JPEG and PNG is read as Pillow shows it") {
  const tf::io::NpzFile all(fixture("seen.npz"));
  CHECK(all.names().size() == 18);
  for (const std::string& name : all.names()) {
    INFO(name);
    const Ints read = name.starts_with("deep") ? Ints(tf::image::read_image<std::uint16_t>(fixture(name)))
                                               : Ints(tf::image::read_image(fixture(name)));
    // Pillow rounds the product of two inks, and TensorFlow truncates it.
    CHECK(distance(read, seen(name)) <= (name == "cmyk.jpg" ? 1 : 0));
  }
  CHECK(distance(tf::image::read_image(fixture("turned_6.jpg"), {.apply_orientation = false}), seen("baseline.jpg")) ==
        0);
  CHECK(tf::image::decode_jpeg(contents("turned_6.jpg")) == tf::image::decode_jpeg(contents("baseline.jpg")));
}

TEST_CASE("any file gives the channels and depth that are asked for") {
  const tf::io::NpzFile all(fixture("seen.npz"));
  for (const std::string& name : all.names()) {
    INFO(name);
    const auto with = [&](int channels) { return tf::image::read_image(fixture(name), {.channels = channels}); };
    const Bytes own = with(0), grey = with(1), grey_alpha = with(2), rgb = with(3), rgba = with(4);
    const auto wide = tf::image::read_image<std::uint16_t>(fixture(name), {.channels = 4});
    const std::size_t count = own.shape(2);
    bool agree = true;
    for (std::size_t i = 0; i < grey.size(); ++i) {
      const int alpha = count % 2 == 0 ? own.flat(i * count + count - 1) : 255;
      const double luma = 0.299 * rgb.flat(3 * i) + 0.587 * rgb.flat(3 * i + 1) + 0.114 * rgb.flat(3 * i + 2);
      agree = agree && grey_alpha.flat(2 * i) == grey.flat(i) && grey_alpha.flat(2 * i + 1) == alpha &&
              rgba.flat(4 * i + 3) == alpha;
      // A JPEG's grey is its stored luma, from which RGB departs where a colour was clipped.
      agree = agree && (std::abs(grey.flat(i) - luma) < 1.5 || name.ends_with(".jpg"));
      for (std::size_t c = 0; c < 3; ++c) {
        const int shade = own.flat(i * count + (count < 3 ? 0 : c));
        agree = agree && rgb.flat(3 * i + c) == shade && rgba.flat(4 * i + c) == shade &&
                wide.flat(4 * i + c) / 256 == shade;
      }
    }
    CHECK(agree);
  }
  CHECK(Shape(tf::image::decode_jpeg(contents("baseline.jpg"), {.ratio = 4}).shape()) == Shape{3, 4, 3});
  CHECK_FAILS(InvalidArgumentError, "channels must be", tf::image::decode_png(contents("rgba.png"), {.channels = 5}));
}

TEST_CASE("an image that is cut short or damaged is an error with its path and offset") {
  for (const std::string name : {"baseline.jpg", "progressive.jpg", "palette_alpha.png"}) {
    const std::string whole = contents(name);
    for (std::size_t size = 1; size < whole.size(); ++size)
      CHECK_FAILS(DataLossError, "offset", tf::image::decode_image(whole.substr(0, size)));
    for (std::size_t at = 8; name.ends_with(".png") && at < whole.size(); ++at) {
      std::string damaged = whole;
      damaged[at] ^= 16;
      try {
        const Bytes pixels = tf::image::decode_image(damaged);
        CHECK(pixels == tf::image::decode_image(whole));  // The damage is in the closing chunk.
      } catch (const tf::DataLossError& error) {
        CHECK_THAT(error.what(), ContainsSubstring("offset"));
      }
    }
  }
  const TemporaryFolder folder;
  const std::string jpeg = contents("baseline.jpg");
  tf::io::write_file(folder / "holed.jpg", jpeg.substr(0, jpeg.size() - 30) + "\xFF\xD9");
  CHECK_FAILS(DataLossError, "holed.jpg: the JPEG is damaged near offset", tf::image::read_image(folder / "holed.jpg"));
  CHECK_FAILS(DataLossError, "empty", tf::image::decode_image(""));
  CHECK_FAILS(InvalidArgumentError, "WebP", tf::image::decode_image("RIFF1234WEBPVP8"));
  CHECK_FAILS(InvalidArgumentError, "not a JPEG or PNG image, but a web page", tf::image::decode_image("<html>"));
}

TEST_CASE("the padding and trailers that cameras leave in a JPEG do no harm") {
  const std::string jpeg = contents("baseline.jpg");
  const Bytes pixels = tf::image::decode_jpeg(jpeg);
  CHECK(tf::image::decode_jpeg(jpeg + "a video") == pixels);
  CHECK(tf::image::decode_jpeg(std::string(jpeg).insert(jpeg.size() - 2, 20, '\0')) == pixels);
  CHECK(tf::image::decode_jpeg(std::string(jpeg).insert(jpeg.find("\xFF\xDB"), "junk")) == pixels);
  CHECK(tf::image::decode_jpeg(std::string(jpeg).insert(jpeg.size() - 2, 20, 'x')) == pixels);
}

/// The PNG with one more chunk after its header.
std::string with_chunk(std::string png, const std::string& type, const std::string& data, bool is_damaged = false) {
  const auto big_endian = [](std::size_t x) {
    return std::string{char(x >> 24), char(x >> 16), char(x >> 8), char(x)};
  };
  const std::string body = type + data;
  const uLong checksum = crc32_z(0, reinterpret_cast<const Bytef*>(body.data()), body.size());
  return png.insert(33, big_endian(data.size()) + body + big_endian(checksum + is_damaged));
}

TEST_CASE("a PNG's damaged text does no harm, and its gamma counts on the way to grey") {
  const Bytes colours{{{255, 0, 0}, {0, 255, 0}, {10, 100, 200}, {77, 77, 77}}};
  const std::string png = tf::image::encode_png(colours);
  CHECK(tf::image::decode_png(with_chunk(png, "tEXt", "a\0b"s, true)) == colours);
  CHECK_FAILS(DataLossError, "tRNS", tf::image::decode_png(with_chunk(png, "tRNS", std::string(6, '\0'), true)));

  // The greys are TensorFlow's.
  const auto grey = [](const std::string& file) {
    Ints pixels = tf::image::decode_png(file, {.channels = 1});
    pixels.reshape({4});
    return pixels;
  };
  const std::string gamma = with_chunk(png, "gAMA", "\0\0\xB1\x8F"s);
  CHECK(grey(png) == Ints{76, 149, 84, 77});
  CHECK(grey(gamma) == Ints{147, 200, 105, 77});
  CHECK(grey(with_chunk(png, "sRGB", "\0"s)) == grey(gamma));
  CHECK(tf::image::decode_png(gamma) == colours);
}

TEST_CASE("too many pixels are refused from the header") {
  std::string jpeg = contents("progressive.jpg");
  jpeg.replace(jpeg.find("\xFF\xC2") + 5, 4, "\xF0\0\xF0\0"s);
  CHECK_FAILS(ResourceExhaustedError, "61440 by 61440", tf::image::decode_jpeg(jpeg));
  CHECK_FAILS(ResourceExhaustedError, "Limits::pixels",
              tf::image::read_image(fixture("rgba.png"), {.limits = {.pixels = 129}}));
  CHECK(tf::image::read_image(fixture("rgba.png"), {.limits = {.pixels = 130}}).size() == 520);
}

TEST_CASE("images are written as their names say") {
  const TemporaryFolder folder;
  for (const std::string name : {"one_bit.png", "grey_alpha.png", "palette.png", "rgba.png"}) {
    const Bytes pixels = seen(name);
    tf::image::write_image(folder / "out.PNG", pixels);
    CHECK(tf::image::read_image(folder / "out.PNG") == pixels);
  }
  const xt::xarray<std::uint16_t> deep = seen("deep_interlaced.png");
  CHECK(tf::image::decode_png<std::uint16_t>(tf::image::encode_png(deep)) == deep);

  const Bytes photo = seen("baseline.jpg");
  tf::image::write_image(folder / "out.jpeg", photo);
  const auto quality_of = [&](const Bytes& pixels) { return tf::image::psnr(pixels, photo, 255)(); };
  const auto encoded = [&](const tf::image::EncodeJpegOptions& options) {
    return tf::image::decode_jpeg(tf::image::encode_jpeg(photo, options));
  };
  CHECK(quality_of(tf::image::read_image(folder / "out.jpeg")) > 30);
  CHECK(quality_of(encoded({.chroma_downsampling = false})) > quality_of(encoded({})));
  CHECK(quality_of(encoded({.quality = 20})) < quality_of(encoded({})));
  CHECK(encoded({.progressive = true, .optimize_size = true}) == encoded({}));

  CHECK_FAILS(InvalidArgumentError, "must end in .png", tf::image::write_image(folder / "out.gif", photo));
  CHECK_FAILS(InvalidArgumentError, "16 bits", tf::image::write_image(folder / "out.jpg", deep));
  CHECK_FAILS(InvalidArgumentError, "1 or 3 channels", tf::image::encode_jpeg(Bytes(seen("rgba.png"))));
  CHECK_FAILS(InvalidArgumentError, "[height, width, channels]", tf::image::encode_png(Bytes{{1, 2}}));
}

TEST_CASE("the JPEG and PNG files of the first release open") {
  CHECK(distance(tf::image::read_image(stored_file("picture.png")), seen("rgba.png")) == 0);
  CHECK(tf::image::psnr(tf::image::read_image(stored_file("picture.jpg")), Bytes(seen("baseline.jpg")), 255)() > 30);
}

TEST_CASE_METHOD(Fresh, "a graph reads, decodes and encodes files of any size") {
  auto path = tf::placeholder<std::string>("path");
  auto pixels = tf::image::decode_jpeg(tf::io::read_file(path), {.channels = 3});
  CHECK(pixels.shape() == Shape{None, None, 3});
  CHECK(pixels.op().type() == "DecodeJpeg");
  auto copy = tf::io::decode_png(tf::io::encode_png(pixels));
  auto jpeg = tf::image::encode_jpeg(pixels, {.quality = 50});
  for (const std::string name : {"grey.jpg", "rgba.png", "cmyk.jpg"}) {
    const Bytes expected = tf::image::decode_image(contents(name), {.channels = 3});
    CHECK(session.run(copy, {{path, fixture(name)}}) == expected);
    CHECK(session.run(jpeg, {{path, fixture(name)}})() == tf::image::encode_jpeg(expected, {.quality = 50}));
  }
  CHECK_FAILS(NotFoundError, "absent.jpg", session.run(pixels, {{path, fixture("absent.jpg")}}));
  CHECK_FAILS(InvalidArgumentError, "DecodeJpeg", session.run(pixels, {{path, fixture("seen.npz")}}));
  CHECK_FAILS(InvalidArgumentError, "one string", tf::image::decode_image(tf::constant({"a", "b"})));
}

}  // namespace test::image_files
