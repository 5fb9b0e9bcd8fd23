#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <limits>
#include <vector>

#include "weft/image/lift.hpp"
#include "weft/ops/normalization.hpp"

// The values of pixels. White is 1 in a floating image, and the dtype's maximum in an integer one.
namespace weft {
namespace detail {

/// A number, or a floating tensor that holds one.
template <class X>
concept Amount = Number<X> || (TensorLike<X> && Floating<ValueOf<X>>);

/// The same shade in another dtype. An integer saturates.
template <class To, class From> To convert_shade(From shade) {
  constexpr int from_bits = std::numeric_limits<From>::digits, to_bits = std::numeric_limits<To>::digits;
  if constexpr (std::floating_point<From> && std::floating_point<To>) {
    return static_cast<To>(shade);
  } else if constexpr (std::floating_point<To>) {
    return static_cast<To>(shade) / static_cast<To>(std::numeric_limits<From>::max());
  } else if constexpr (std::floating_point<From>) {
    return convert<To>(shade * (static_cast<From>(std::numeric_limits<To>::max()) + From{0.5}));
  } else {
    if (std::unsigned_integral<To>) shade = std::max(shade, From{0});
    if constexpr (from_bits >= to_bits) {
      return static_cast<To>(shade >> (from_bits - to_bits));
    } else {
      // The bits repeat to fill the wider type, so that white stays white.
      auto wide = static_cast<To>(static_cast<To>(shade) * (To{1} << (to_bits - from_bits)));
      for (int filled = from_bits; shade > 0 && filled < to_bits; filled *= 2) wide |= static_cast<To>(wide >> filled);
      return wide;
    }
  }
}

/// `change(shade, position)` of each element, computed in a floating type.
template <class To, class T, class Change> xt::xarray<To> map_shades(const Elements<T>& x, const Change& change) {
  auto out = new_array<To>(x.shape);
  To* const shades = out.data();
  for (std::size_t i = 0, count = out.size(); i < count; ++i)
    shades[i] = convert_shade<To>(change(convert_shade<PixelType<T>>(x.data[i]), i));
  return out;
}

template <class T> xt::xarray<T> brightened(const Elements<T>& x, double delta) {
  return map_shades<T>(x,
                       [delta = static_cast<PixelType<T>>(delta)](auto shade, std::size_t) { return shade + delta; });
}

template <class T> xt::xarray<T> with_contrast(const Elements<T>& x, double factor) {
  using U = PixelType<T>;
  const std::size_t channels = x.size(-1), pixels = x.size(-3) * x.size(-2);
  auto out = new_array<T>(x.shape);
  for (std::size_t first = 0; first < out.size(); first += pixels * channels) {
    for (std::size_t c = first; c < first + channels; ++c) {
      const auto shade = [&](std::size_t pixel) { return convert_shade<U>(x.data[c + pixel * channels]); };
      double total = 0;
      for (std::size_t i = 0; i < pixels; ++i) total += shade(i);
      const auto mean = static_cast<U>(total / static_cast<double>(pixels));
      for (std::size_t i = 0; i < pixels; ++i)
        out.data()[c + i * channels] = convert_shade<T>((shade(i) - mean) * static_cast<U>(factor) + mean);
    }
  }
  return out;
}

/// Scales the S of HSV, which is each channel's distance from the brightest.
template <class T> xt::xarray<T> with_saturation(const Elements<T>& x, double factor) {
  using U = PixelType<T>;
  return map_shades<T>(x, [&](U shade, std::size_t i) {
    const T* rgb = x.data + i / 3 * 3;
    const U high = convert_shade<U>(std::max({rgb[0], rgb[1], rgb[2]}));
    const U range = high - convert_shade<U>(std::min({rgb[0], rgb[1], rgb[2]}));
    if (range == 0 || high <= 0) return high;
    return high - (high - shade) * std::clamp(static_cast<U>(factor), U{0}, high / range);
  });
}

inline Shape rgb_shape(const Shape& images) {
  if (image_shape(images)[-1] != 3 && images[-1] != None)
    fail("an RGB image has 3 channels, but the shape is ", images);
  return images;
}

/// The gradient of a function that only adds to its first input.
struct PassThrough {
  template <class T> void operator()(Backward& backward, T /*zero*/) const {
    backward.give(0, backward.upstream_edge());
  }
};

template <class To, class From> struct ConvertImageDtype {
  static constexpr auto type = "ConvertImageDtype";

  static Shape shape(const Shapes& inputs) { return inputs[0]; }
  xt::xarray<To> operator()(const Elements<From>& x) const {
    auto out = new_array<To>(x.shape);
    std::transform(x.data, x.data + x.size(), out.data(), [](From shade) { return convert_shade<To>(shade); });
    return out;
  }
  template <class T> static void gradient(Backward& backward, T /*zero*/) {
    backward.give(0, cast<From>(backward.upstream<T>()));
  }
};

struct AdjustBrightness {
  static constexpr auto type = "AdjustBrightness";
  static constexpr PassThrough gradient{};

  static Shape shape(const Shapes& inputs) { return same_images(inputs); }
  auto operator()(const auto& x, const auto& delta) const { return brightened(x, *delta.data); }
};

struct AdjustContrast {
  static constexpr auto type = "AdjustContrastv2";
  static constexpr SelfAdjoint gradient{};

  static Shape shape(const Shapes& inputs) { return same_images(inputs); }
  auto operator()(const auto& x, const auto& factor) const { return with_contrast(x, *factor.data); }
};

struct AdjustSaturation {
  static constexpr auto type = "AdjustSaturation";

  static Shape shape(const Shapes& inputs) { return rgb_shape(same_images(inputs)); }
  auto operator()(const auto& x, const auto& factor) const { return with_saturation(x, *factor.data); }
};

}  // namespace detail

namespace image {

/// The same shades in another dtype, such as bytes from 0 to 255 as floats from 0 to 1; an integer saturates.
template <detail::Number To, detail::ImageLike X> auto convert_image_dtype(const X& image, Name name = {}) {
  return detail::lift(detail::ConvertImageDtype<To, typename X::value_type>{}, name.value_or("convert_image"), image);
}

/// Adds `delta` to each shade, where 1 is the step from black to white.
template <detail::ImageLike X, detail::Amount Delta>
auto adjust_brightness(const X& image, const Delta& delta, Name name = {}) {
  return detail::lift(detail::AdjustBrightness{}, name, image, delta);
}

/// Scales each shade's distance from the mean of its channel.
template <detail::ImageLike X, detail::Amount Factor>
auto adjust_contrast(const X& images, const Factor& contrast_factor, Name name = {}) {
  return detail::lift(detail::AdjustContrast{}, name, images, contrast_factor);
}

/// Scales the saturation of RGB images; 0 makes them grey.
template <detail::ImageLike X, detail::Amount Factor>
auto adjust_saturation(const X& image, const Factor& saturation_factor, Name name = {}) {
  return detail::lift(detail::AdjustSaturation{}, name, image, saturation_factor);
}

// The overload for tensors is made of plain ops, so that it has gradients of any order and can be exported. An array
// has no graph to run those in.

/// `per_image_standardization` on an array.
template <detail::ImageLike A>
  requires detail::XExpression<A>
auto per_image_standardization(const A& image) {
  using U = detail::PixelType<typename A::value_type>;
  const detail::Elements x(image);
  auto out = detail::new_array<U>(detail::image_shape(x.shape));
  const std::size_t each = x.size(-3) * x.size(-2) * x.size(-1);
  for (std::size_t first = 0; first < out.size(); first += each) {
    const auto mean_of = [&](const auto& term) {
      double total = 0;
      for (std::size_t i = first; i < first + each; ++i) total += term(static_cast<double>(x.data[i]));
      return total / static_cast<double>(each);
    };
    const double mean = mean_of([](double shade) { return shade; });
    const double variance = mean_of([&](double shade) { return (shade - mean) * (shade - mean); });
    const double factor = 1 / std::sqrt(std::max(variance, 1 / static_cast<double>(each)));
    for (std::size_t i = first; i < first + each; ++i)
      out.data()[i] = static_cast<U>((static_cast<double>(x.data[i]) - mean) * factor);
  }
  return out;
}

}  // namespace image
}  // namespace weft
