#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <optional>
#include <random>
#include <string>

#include "weft/image/random.hpp"
#include "weft/image/resize.hpp"

// What TF-Slim's networks expect of their input. A crop, a resize and a flip together are one choice of taps, so the
// photo is read once and nothing of its size is made.
namespace weft {
namespace image {

/// The keyword arguments of `inception_preprocessing` and `vgg_preprocessing`.
struct PreprocessingOptions {
  /// Whether to distort the image at random.
  bool is_training = false;
  /// As in `RandomOptions`.
  Seed seed{};
  std::mt19937* generator = nullptr;
  std::string name{};
};

}  // namespace image

namespace detail {

/// TensorFlow 1's bilinear resize of the `from` pixels that start at `first`.
inline Taps<float> legacy_taps(Dim first, Dim from, Dim to) {
  Taps<float> taps = Resampling{}.taps<float>(from, to);
  for (Tap<float>& tap : taps) tap.first += static_cast<std::size_t>(first);
  return taps;
}

/// A box with at least a tenth of the area and sides in a ratio from 3:4 to 4:3, or else the whole image.
inline Box distorted_box(Dim height, Dim width, Draws& draws) {
  for (int attempt = 0; attempt < 100; ++attempt) {
    const double ratio = draws.between(0.75, 1.33);
    const auto least = static_cast<Dim>(std::ceil(std::sqrt(0.1 * static_cast<double>(height * width) / ratio)));
    const Dim most = std::min(height, static_cast<Dim>(static_cast<double>(width) / ratio));
    if (least > most) continue;
    const Dim rows = least + draws.up_to(most - least);
    const Dim columns = std::lround(static_cast<double>(rows) * ratio);
    return {draws.up_to(height - rows), draws.up_to(width - columns), rows, columns};
  }
  return {0, 0, height, width};
}

inline Shape preprocessed_shape(const Shape& image, const Size2D& size) {
  return resized_shape(image.merge_with({None, None, 3}), size);
}

struct InceptionPreprocessing {
  static constexpr auto type = "InceptionPreprocessing";

  Shape shape(const Shapes& inputs) const { return preprocessed_shape(inputs[0], size); }
  template <class T> xt::xarray<float> operator()(const Elements<T>& x, std::optional<Draws> draws = {}) const {
    const Box box = draws ? distorted_box(x.shape[0], x.shape[1], *draws) : central_box(x.shape, 0.875);
    Taps<float> columns = legacy_taps(box.left, box.width, size.width());
    if (draws && draws->coin()) std::reverse(columns.begin(), columns.end());
    xt::xarray<float> out = resampled(x, legacy_taps(box.top, box.height, size.height()), columns);
    for (float& shade : out.storage()) shade *= convert_shade<float>(T{1});
    if (draws) {
      const bool brightens_first = draws->up_to(3) == 0;
      const double delta = draws->between(-32.0 / 255, 32.0 / 255);
      if (brightens_first) out = brightened(Elements(out), delta);
      out = with_saturation(Elements(out), draws->between(0.5, 1.5));
      if (!brightens_first) out = brightened(Elements(out), delta);
      for (float& shade : out.storage()) shade = std::clamp(shade, 0.0F, 1.0F);
    }
    for (float& shade : out.storage()) shade = (shade - 0.5F) * 2;
    return out;
  }

  Size2D size;
  WEFT_ATTRIBUTES(size)
};

struct VggPreprocessing {
  static constexpr auto type = "VggPreprocessing";

  Shape shape(const Shapes& inputs) const { return preprocessed_shape(inputs[0], size); }
  template <class T> xt::xarray<float> operator()(const Elements<T>& x, std::optional<Draws> draws = {}) const {
    const Dim shorter = 256 + (draws ? draws->up_to(256) : 0);
    const float scale = static_cast<float>(shorter) / static_cast<float>(std::min(x.shape[0], x.shape[1]));
    const auto taps = [&](Dim from, Dim kept) {
      const Dim to = std::lrint(static_cast<float>(from) * scale);
      if (to < kept) fail("cannot crop ", kept, " pixels from a side that was resized to ", to);
      if (to > Dim{1} << 20U) fail("an image of shape ", x.shape, " is too thin to be resized by its shorter side");
      const Taps<float> all = legacy_taps(0, from, to);
      const auto first = all.begin() + (draws ? draws->up_to(to - kept) : (to - kept) / 2);
      return Taps<float>(first, first + kept);
    };
    Taps<float> columns = taps(x.shape[1], size.width());
    if (draws && draws->coin()) std::reverse(columns.begin(), columns.end());
    xt::xarray<float> out = resampled(x, taps(x.shape[0], size.height()), columns);
    constexpr std::array imagenet_means{123.68F, 116.78F, 103.94F};
    for (std::size_t i = 0; i < out.size(); ++i) out.data()[i] -= imagenet_means[i % 3];
    return out;
  }

  Size2D size;
  WEFT_ATTRIBUTES(size)
};

/// Only in training does the recipe get draws.
template <class Recipe, class X>
auto preprocess(const Recipe& recipe, const X& image, const image::PreprocessingOptions& options, Location where) {
  if (!options.is_training) return lift(recipe, {options.name, where}, image);
  return lift_random(recipe, image, {options.seed, options.generator, options.name}, where);
}

}  // namespace detail

namespace image {

/// An RGB image for Inception and MobileNet: its central 87.5%, resized, with shades from -1 to 1.
template <detail::ImageLike X>
auto inception_preprocessing(const X& image, const Size2D& size, const PreprocessingOptions& options = {},
                             Location where = {}) {
  return detail::preprocess(detail::InceptionPreprocessing{size}, image, options, where);
}

/// An RGB image from 0 to 255 for VGG and ResNet: its shorter side made 256, cropped, less ImageNet's mean colour.
template <detail::ImageLike X>
auto vgg_preprocessing(const X& image, const Size2D& size, const PreprocessingOptions& options = {},
                       Location where = {}) {
  return detail::preprocess(detail::VggPreprocessing{size}, image, options, where);
}

}  // namespace image
}  // namespace weft
