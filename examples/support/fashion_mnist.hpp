#pragma once

#include <weft/io/idx.hpp>

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <iostream>
#include <random>
#include <span>
#include <stdexcept>
#include <string>
#include <vector>

namespace example {

/// Grey images of 28 by 28 pixels, each with one of 10 labels.
struct Images {
  static constexpr std::size_t side = 28, pixels_each = side * side, classes = 10;

  std::size_t size() const { return labels.size(); }

  /// The pixels and the labels of up to `count` images from `first`.
  auto batch(std::size_t first, std::size_t count) const {
    count = std::min(count, size() - first);
    return std::pair{std::span(pixels).subspan(first * pixels_each, count * pixels_each),
                     std::span(labels).subspan(first, count)};
  }

  void shuffle(std::mt19937& random) {
    for (std::size_t i = size(); i > 1; --i) {
      const std::size_t other = random() % i;
      if (other == i - 1) continue;
      std::swap(labels[i - 1], labels[other]);
      std::swap_ranges(&pixels[other * pixels_each], &pixels[other * pixels_each] + pixels_each,
                       &pixels[(i - 1) * pixels_each]);
    }
  }

  /// Moves the last `count` images to a set of their own.
  Images split_off(std::size_t count) {
    if (count >= size())
      throw std::invalid_argument("cannot hold out " + std::to_string(count) + " of " + std::to_string(size()) +
                                  " images");
    const auto [rest_pixels, rest_labels] = batch(size() - count, count);
    Images rest{{rest_pixels.begin(), rest_pixels.end()}, {rest_labels.begin(), rest_labels.end()}};
    labels.resize(size() - count);
    pixels.resize(size() * pixels_each);
    return rest;
  }

  std::vector<std::uint8_t> pixels, labels;
};

/// The bytes of an IDX file, plain or gzipped, whose items have the shape `item`.
inline std::vector<std::uint8_t> read_idx(std::filesystem::path path, const std::vector<std::size_t>& item) {
  if (!std::filesystem::exists(path)) path += ".gz";
  if (!std::filesystem::exists(path))
    throw std::runtime_error(path.string() +
                             " cannot be opened; --data needs a folder with Fashion-MNIST's four files");
  const xt::xarray<std::uint8_t> items = weft::io::read_idx<std::uint8_t>(path.string());
  if (items.dimension() != 1 + item.size() || !std::equal(item.begin(), item.end(), items.shape().begin() + 1))
    throw std::runtime_error(path.string() + " holds an array of the wrong shape, " +
                             weft::Shape(items.shape()).to_string());
  return {items.data(), items.data() + items.size()};
}

struct FashionMnist {
  /// From `folder`; if that is empty, from Debian's package or else from the repository's sample. Says which.
  explicit FashionMnist(std::filesystem::path folder) {
    const std::filesystem::path debian = "/usr/share/datasets/fashion-mnist";
    const bool is_sample = folder.empty() && !std::filesystem::is_directory(debian);
    if (folder.empty()) folder = is_sample ? WEFT_EXAMPLE_DATA "/fashion-mnist-sample" : debian;
    train = read(folder, "train");
    test = read(folder, "t10k");
    std::cout << "data: " << train.size() << " training and " << test.size() << " test images from " << folder.string()
              << '\n';
    if (is_sample)
      std::cout
          << "This is a small sample. For all of Fashion-MNIST, pass --data DIR or install dataset-fashion-mnist.\n";
  }

  static Images read(const std::filesystem::path& folder, const std::string& part) {
    Images images{read_idx(folder / (part + "-images-idx3-ubyte"), {Images::side, Images::side}),
                  read_idx(folder / (part + "-labels-idx1-ubyte"), {})};
    if (images.size() == 0 || images.pixels.size() != images.size() * Images::pixels_each ||
        std::ranges::max(images.labels) >= Images::classes) {
      throw std::runtime_error("the " + part + " files in " + folder.string() +
                               " do not have one label from 0 to 9 for each image");
    }
    return images;
  }

  Images train, test;
};

}  // namespace example
