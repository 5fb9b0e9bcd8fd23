#pragma once

#include <weft/image.hpp>

#include <algorithm>
#include <cctype>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <filesystem>
#include <functional>
#include <random>
#include <stdexcept>
#include <string>
#include <utility>
#include <vector>

// The picture handling of the super-resolution example. Values are in [0, 255].
namespace example {

/// `[height, width, channels]`.
using Photo = xt::xarray<std::uint8_t>;
/// `[batch, height, width, channels]`.
using Floats = xt::xarray<float>;

/// The JPEG and PNG files of a folder, in the order of their names.
inline std::vector<Photo> read_photos(const std::string& folder, int channels, std::size_t least_side) {
  if (!std::filesystem::is_directory(folder)) throw std::runtime_error(folder + " is not a folder");
  std::vector<std::filesystem::path> paths;
  for (const auto& entry : std::filesystem::directory_iterator(folder)) {
    std::string type = entry.path().extension().string();
    for (char& letter : type) letter = static_cast<char>(std::tolower(static_cast<unsigned char>(letter)));
    if (type == ".png" || type == ".jpg" || type == ".jpeg") paths.push_back(entry.path());
  }
  if (paths.empty()) throw std::runtime_error(folder + " has no JPEG or PNG files");
  std::ranges::sort(paths);
  std::vector<Photo> photos;
  for (const auto& path : paths) {
    const Photo& photo = photos.emplace_back(weft::image::read_image(path.string(), {.channels = channels}));
    if (std::min(photo.shape(0), photo.shape(1)) < least_side)
      throw std::runtime_error(path.string() + " needs at least " + std::to_string(least_side) +
                               " pixels on each side");
  }
  return photos;
}

template <class Images> Floats bicubic(const Images& images, std::size_t height, std::size_t width) {
  return weft::image::resize(images, {height, width},
                             {.method = weft::image::ResizeMethod::bicubic, .antialias = true});
}

inline Floats without_border(const Floats& images, std::size_t border) {
  const auto size = [&](std::size_t axis) { return static_cast<weft::Dim>(images.shape(axis) - 2 * border); };
  return weft::image::resize_with_crop_or_pad(images, size(1), size(2));
}

inline std::uint8_t to_byte(float value) {
  return static_cast<std::uint8_t>(std::lround(std::clamp(value, 0.f, 255.f)));
}

/// One image with one channel, from the elements of an RGB one.
template <class Array> Floats brightness(const Array& rgb) {
  auto grey = Floats::from_shape({1, rgb.shape(rgb.dimension() - 3), rgb.shape(rgb.dimension() - 2), 1});
  for (std::size_t i = 0; i < grey.size(); ++i)
    grey.flat(i) = 0.299f * rgb.flat(3 * i) + 0.587f * rgb.flat(3 * i + 1) + 0.114f * rgb.flat(3 * i + 2);
  return grey;
}

inline double brightness_psnr(const Photo& a, const Photo& b) {
  return weft::image::psnr(brightness(a), brightness(b), 255)(0);
}

/// Squares from anywhere in grey photos, each turned or mirrored at random.
inline Floats random_patches(const std::vector<Photo>& photos, std::size_t count, std::size_t side,
                             std::mt19937& random) {
  auto patches = Floats::from_shape({count, side, side, 1});
  for (float* out = patches.data(); count-- > 0;) {
    const Photo& photo = photos[random() % photos.size()];
    const std::size_t top = random() % (photo.shape(0) - side + 1), left = random() % (photo.shape(1) - side + 1);
    const auto turn = random();
    for (std::size_t i = 0; i < side * side; ++i) {
      std::size_t y = (turn & 1U) != 0 ? i / side : side - 1 - i / side,
                  x = (turn & 2U) != 0 ? i % side : side - 1 - i % side;
      if ((turn & 4U) != 0) std::swap(y, x);
      *out++ = photo.flat((top + y) * photo.shape(1) + left + x);
    }
  }
  return patches;
}

/// A photo cut to a multiple of `scale`, and that photo `scale` times smaller.
inline std::pair<Photo, Photo> with_shrunk(const Photo& photo, std::size_t scale) {
  const std::size_t height = photo.shape(0) / scale, width = photo.shape(1) / scale;
  const Photo whole = weft::image::resize_with_crop_or_pad(photo, static_cast<weft::Dim>(height * scale),
                                                           static_cast<weft::Dim>(width * scale));
  const Floats exact = bicubic(whole, height, width);
  Photo shrunk = Photo::from_shape(exact.shape());
  std::ranges::transform(exact.storage(), shrunk.data(), to_byte);
  return {whole, shrunk};
}

/// Enlarges an RGB photo a tile at a time, so that only the result takes much memory. If there is `detail`, it turns
/// the brightness of a tile and a margin into what is added to the tile's bicubic enlargement.
inline Photo enlarge(const Photo& photo, std::size_t scale, std::size_t margin,
                     const std::function<Floats(const Floats&)>& detail) {
  constexpr std::size_t side = 128;
  const std::size_t height = photo.shape(0), width = photo.shape(1), padded = side + 2 * margin;
  auto result = Photo::from_shape({height * scale, width * scale, 3});
  auto tile = Floats::from_shape({1, padded, padded, 3});
  for (std::size_t top = 0; top < height; top += side) {
    for (std::size_t left = 0; left < width; left += side) {
      // Beyond its edges, a photo repeats them.
      for (std::size_t i = 0; i < padded * padded; ++i) {
        const std::size_t y = std::clamp(top + i / padded, margin, margin + height - 1) - margin;
        const std::size_t x = std::clamp(left + i % padded, margin, margin + width - 1) - margin;
        std::copy_n(&photo(y, x, 0), 3, tile.data() + 3 * i);
      }
      const Floats smooth = without_border(bicubic(tile, padded * scale, padded * scale), margin * scale);
      const Floats added = detail ? detail(brightness(tile)) : Floats();
      for (std::size_t y = 0; y < std::min(side, height - top) * scale; ++y) {
        std::uint8_t* row = &result(top * scale + y, left * scale, 0);
        for (std::size_t i = 0, first = y * side * scale; i < std::min(side, width - left) * scale * 3; ++i)
          row[i] = to_byte(smooth.flat(3 * first + i) + (detail ? added.flat(first + i / 3) : 0));
      }
    }
  }
  return result;
}

/// Photos of one size, from left to right.
inline Photo side_by_side(const std::vector<Photo>& photos) {
  const std::size_t height = photos[0].shape(0), width = photos[0].shape(1);
  auto all = Photo::from_shape({height, width * photos.size(), 3});
  for (std::size_t y = 0; y < height; ++y) {
    for (std::size_t i = 0; i < photos.size(); ++i) std::copy_n(&photos[i](y, 0, 0), 3 * width, &all(y, i * width, 0));
  }
  return all;
}

}  // namespace example
