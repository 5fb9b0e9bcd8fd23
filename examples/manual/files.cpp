#include <weft/io.hpp>

#include "page.hpp"

namespace test {

namespace image = weft::image;
namespace io = weft::io;

TEST_CASE_METHOD(Page, "files: images") {
  std::filesystem::copy(reference_file("convnet_input.jpg"), "cat.jpg");
  // [images]
  const auto photo = image::convert_image_dtype<float>(image::read_image("cat.jpg", {.channels = 3}));
  const auto small = image::resize(photo, {240, 320}, {.method = image::ResizeMethod::bicubic, .antialias = true});
  image::write_image("small.png", image::convert_image_dtype<std::uint8_t>(small));

  const auto path = tf::placeholder<std::string>("path");
  const auto input = image::inception_preprocessing(image::decode_jpeg(io::read_file(path), {.channels = 3}), 299);
  // [images]
  CHECK(Shape(image::read_image("small.png").shape()) == Shape{240, 320, 3});
  CHECK(Shape(session.run(input, {{path, "cat.jpg"}}).shape()) == Shape{299, 299, 3});
}

TEST_CASE_METHOD(Page, "files: arrays") {
  std::filesystem::copy(WEFT_TEST_DIR "/../examples/data/fashion-mnist-sample/t10k-labels-idx1-ubyte.gz", "labels.gz");
  // [arrays]
  const xt::xarray<std::uint8_t> labels = io::read_idx<std::uint8_t>("labels.gz");
  io::write_npy("labels.npy", labels);
  const xt::xarray<float> y = io::read_npy<float>("labels.npy");
  io::write_npz("data.npz", {{"labels", labels}, {"y", y}}, {.compressed = true});
  const io::AnyArray any = io::NpzFile("data.npz").read("y");  // or read_npz, for all by name
  // [arrays]
  CHECK(any.as<std::uint8_t>() == labels);
}

TEST_CASE_METHOD(Page, "files: tables") {
  io::write_file("houses.csv", "street,area,rooms,price\nElm,80,3,200\nOak,60,,150\n");
  double total = 0;
  // [csv]
  const auto table = io::read_csv("houses.csv", {.select_columns = {"area", "rooms", "price"}});
  const xt::xarray<float> features = table.columns<float>({"area", "rooms"}, 0.0F);  // 0 where a value is missing
  const xt::xarray<double> prices = table.column<double>("price");

  for (io::CsvReader rows("houses.csv"); rows.next();) total += rows.get<double>("price");  // in constant memory
  // [csv]
  CHECK(near(features, {{80, 3}, {60, 0}}));
  CHECK(near(prices, {200, 150}));
  CHECK(total == 350);
}

TEST_CASE_METHOD(Page, "files: records") {
  io::write_file("cat.jpg", "any bytes");
  std::vector<std::int64_t> labels;
  // [records]
  io::TFRecordWriter writer("train.tfrecords", {.compression = io::Compression::gzip});
  writer.write(io::Example().set_int64s("label", {7}).set_bytes("image", {io::read_file("cat.jpg")}).serialize());
  writer.close();

  io::TFRecordReader reader("train.tfrecords", {.compression = io::Compression::gzip});
  while (const auto record = reader.read()) labels.push_back(io::Example::parse(*record).int64s("label")[0]);
  // [records]
  CHECK(labels == std::vector<std::int64_t>{7});
}

}  // namespace test
