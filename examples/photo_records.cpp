// Turns a folder of labelled JPEGs into TFRecords, and trains a small convolutional network from those.
#include <weft/data.hpp>
#include <weft/io.hpp>
#include <weft/weft.hpp>

#include <algorithm>
#include <cctype>
#include <cstdint>
#include <cstdio>
#include <filesystem>
#include <fstream>
#include <iostream>
#include <iterator>
#include <stdexcept>
#include <string>
#include <vector>

#include "support/arguments.hpp"
#include "support/fashion_mnist.hpp"
#include "support/progress.hpp"
#include "support/session_flags.hpp"

namespace {

namespace fs = std::filesystem;
namespace tf = weft;
using Label = xt::xarray<std::int64_t>;
using tf::None;

constexpr tf::Dim side = 32;

/// Writes the sample of Fashion-MNIST as JPEGs, in a subfolder for each label.
void write_sample(const fs::path& folder) {
  const std::vector<std::string> names{"top",    "trouser", "pullover", "dress", "coat",
                                       "sandal", "shirt",   "sneaker",  "bag",   "boot"};
  const example::Images sample = example::FashionMnist::read(WEFT_EXAMPLE_DATA "/fashion-mnist-sample", "train");
  auto photo = xt::xarray<std::uint8_t>::from_shape({example::Images::side, example::Images::side, 1});
  for (const std::string& name : names) fs::create_directories(folder / name);
  for (std::size_t i = 0; i < sample.size(); ++i) {
    std::ranges::copy(sample.batch(i, 1).first, photo.begin());
    const fs::path path = folder / names[sample.labels[i]] / (std::to_string(i) + ".jpg");
    if (!(std::ofstream(path, std::ios::binary) << tf::image::encode_jpeg(photo) << std::flush))
      throw std::runtime_error("cannot write " + path.string());
  }
}

/// The JPEGs in a folder's subfolders, whose sorted names are the labels.
struct Photos {
  explicit Photos(const fs::path& folder) {
    if (!fs::is_directory(folder)) throw std::invalid_argument("--photos: '" + folder.string() + "' is not a folder");
    std::vector<fs::path> found;
    for (const fs::directory_entry& label : fs::directory_iterator(folder)) {
      if (label.is_directory() && !is_hidden(label))
        std::ranges::copy_if(fs::directory_iterator(label), std::back_inserter(found), is_jpeg);
    }
    std::ranges::sort(found);
    for (const fs::path& path : found) {
      const std::string name = path.parent_path().filename().string();
      if (names.empty() || names.back() != name) names.push_back(name);
      paths.push_back(path.string());
      labels.push_back(std::ssize(names) - 1);
    }
    if (names.size() < 2)
      throw std::invalid_argument("'" + folder.string() + "' needs a subfolder of JPEGs for each of at least 2 labels");
  }

  static bool is_hidden(const fs::path& path) { return path.filename().string().starts_with('.'); }
  static bool is_jpeg(const fs::path& path) {
    std::string extension = path.extension().string();
    for (char& c : extension) c = static_cast<char>(std::tolower(static_cast<unsigned char>(c)));
    return !is_hidden(path) && (extension == ".jpg" || extension == ".jpeg");
  }

  std::vector<std::string> names, paths;
  std::vector<std::int64_t> labels;
};

std::string to_record(const std::string& path, const Label& label) {
  const auto photo = tf::image::read_image(path, {.channels = 3});
  const xt::xarray<std::uint8_t> small = xt::round(tf::image::resize(photo, side, {.antialias = true}));
  return tf::io::Example()
      .set_bytes("jpeg", {tf::image::encode_jpeg(small)})
      .set_int64s("label", {label()})
      .serialize();
}

auto from_record(const std::string& record) {
  const auto [jpeg, label] = tf::io::parse_single_example(record, tf::io::FixedLenFeature<std::string>{"jpeg"},
                                                          tf::io::FixedLenFeature<std::int64_t>{"label"});
  return std::tuple{tf::image::decode_jpeg(jpeg()), label};
}

/// Writes every fifth readable photo to `test_file` and the rest to `train_file`, and gives the number of those.
std::size_t write_records(const Photos& photos, const std::string& train_file, const std::string& test_file) {
  const auto records = tf::data::from_tensor_slices(photos.paths, photos.labels)
                           .shuffle(photos.paths.size())
                           .map(to_record, {.num_parallel_calls = 4})
                           .ignore_errors({.log_warning = true});
  tf::io::TFRecordWriter train(train_file), test(test_file);
  std::size_t count = 0;
  for (const std::string& record : records) (++count % 5 == 0 ? test : train).write(record);
  train.close();
  test.close();
  if (count < 5)
    throw std::invalid_argument("only " + std::to_string(count) + " photos could be read, but 5 are needed");
  std::cout << "records: " << count - count / 5 << " in " << train_file << ", " << count / 5 << " in " << test_file
            << '\n';
  return count - count / 5;
}

void run(int argc, char** argv) {
  std::string folder;
  std::string out = "records";
  std::size_t epochs = 10;
  std::size_t batch = 32;
  unsigned seed = 1;
  example::Arguments arguments("Turns labelled JPEGs into TFRecords, trains on them and prints the test accuracy.");
  arguments.option("--photos", folder, "a folder with a subfolder of JPEGs for each label; by default one is made")
      .option("--out", out, "the folder for the records")
      .option("--epochs", epochs, "passes over the training records", 1)
      .option("--batch", batch, "photos in a step", 1)
      .option("--seed", seed, "for the split, the weights and the order of the photos");
  example::SessionFlags flags(arguments);
  if (!arguments.parse(argc, argv)) return;
  tf::set_random_seed(seed);

  if (folder.empty()) write_sample(folder = out + "/fashion-mnist");
  const Photos photos(folder);
  std::cout << "photos: " << photos.paths.size() << " with " << photos.names.size() << " labels in " << folder << '\n';
  fs::create_directories(out);
  const std::string train_file = out + "/train.tfrecords", test_file = out + "/test.tfrecords";
  const std::size_t steps = (write_records(photos, train_file, test_file) - 1) / batch + 1;

  const auto input = tf::data::Iterator<std::uint8_t, std::int64_t>::from_structure({{None, side, side, 3}, {None}});
  const auto start_training = input.make_initializer(
      tf::data::TFRecordDataset(train_file).shuffle(1000).map(from_record).batch(batch).repeat().prefetch(2));
  const auto start_testing = input.make_initializer(tf::data::TFRecordDataset(test_file).map(from_record).batch(256));
  const auto [images, labels] = input.get_next();

  tf::Tensor<float> x = tf::cast<float>(images) / 255;
  for (const int filters : {16, 32})
    x = tf::layers::conv2d(x, filters, 5, {.strides = 2, .activation = tf::activations::relu});
  const auto logits = tf::layers::dense(tf::layers::flatten(x), std::ssize(photos.names));
  const auto loss = tf::reduce_mean(tf::nn::sparse_softmax_cross_entropy_with_logits(labels, logits));
  const auto train = tf::train::AdamOptimizer(2e-3).minimize(loss);
  const auto is_right = tf::cast<int>(tf::argmax(logits, 1) == labels);

  tf::Session session(flags.options());
  session.run(std::tuple{tf::global_variables_initializer(), start_training});
  for (std::size_t epoch = 1; epoch <= epochs; ++epoch) {
    example::Progress progress("epoch " + std::to_string(epoch) + "/" + std::to_string(epochs), steps);
    for (std::size_t step = 0; step < steps; ++step) progress.step(std::get<0>(session.run(std::tuple{loss, train}))());
  }

  session.run(start_testing);
  double right = 0, seen = 0;
  try {
    while (true) {
      for (const int hit : session.run(is_right)) right += hit, ++seen;
    }
  } catch (const tf::OutOfRangeError&) {
    std::printf("test accuracy: %.4f\n", right / seen);
  }
}

}  // namespace

int main(int argc, char** argv) { return example::guarded(run, argc, argv); }
