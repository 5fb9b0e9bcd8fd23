#pragma once

#include <algorithm>
#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <vector>

#include "weft/io/codecs/png.hpp"
#include "weft/summary/summary_op.hpp"

namespace weft {
namespace summary {

/// The keyword arguments of `image`.
struct ImageOptions {
  /// How many of the batch's first images are kept.
  int max_outputs = 3;
  Collections collections = Options().collections;
};

}  // namespace summary

namespace detail {

/// Scales the largest value to 255, or with negative values puts 0 at 128. A pixel that is not finite becomes red.
template <class T> std::vector<std::uint8_t> displayed_pixels(std::span<const T> values, std::size_t channels) {
  if constexpr (!Floating<T>) {
    return {values.begin(), values.end()};
  } else {
    const auto is_sound = [&](std::size_t i) {
      const auto pixel = values.subspan(i - i % channels, channels);
      return std::all_of(pixel.begin(), pixel.end(), [](T value) { return std::isfinite(value); });
    };
    T low = 0, high = 0;
    for (std::size_t i = 0; i < values.size(); ++i) {
      if (is_sound(i)) low = std::min(low, values[i]), high = std::max(high, std::abs(values[i]));
    }
    const T scale = high < static_cast<T>(1e-6) ? 0 : (low < 0 ? 127 : 255) / high;
    std::vector<std::uint8_t> pixels(values.size());
    for (std::size_t i = 0; i < values.size(); ++i) {
      const std::uint8_t red = i % channels == 0 || i % channels == 3 ? 255 : 0;
      pixels[i] = is_sound(i) ? convert<std::uint8_t>(values[i] * scale + (low < 0 ? 128 : 0)) : red;
    }
    return pixels;
  }
}

template <class T> struct ImageSummary {
  static constexpr auto type = "ImageSummary";

  static void check(const Shape& shape) {
    if (!shape.is_compatible_with(Shape::unknown(4)) ||
        (shape[3] != None && shape[3] != 1 && shape[3] != 3 && shape[3] != 4))
      fail("images must be [batch, height, width, 1, 3 or 4 channels], but have shape ", shape);
  }

  std::string operator()(const Summarized& x) const {
    const Shape shape = sub_shape(x.shape, 1, 4);
    std::string summary;
    for (std::size_t i = 0; i < static_cast<std::size_t>(std::min<Dim>(x.shape[0], max_outputs)); ++i) {
      const std::vector<std::uint8_t> pixels = displayed_pixels(
          x.values<T>().subspan(i * count_of(shape), count_of(shape)), static_cast<std::size_t>(shape[2]));
      WireWriter image;
      image.add(1, shape[0]).add(2, shape[1]).add(3, shape[2]);
      image.add(4, PngEncoder().encode(Elements<std::uint8_t>(pixels.data(), shape), -1));
      summary +=
          proto::summary_of(proto::tagged(concat(tag, "/image", max_outputs > 1 ? concat("/", i) : "")).add(4, image));
    }
    return summary;
  }

  int max_outputs;
  std::string tag{};
  WEFT_ATTRIBUTES(max_outputs, tag)
};

}  // namespace detail

namespace summary {

/// A summary of a batch of grey, RGB or RGBA images. Each one of floats is scaled to fill the range of a byte.
template <detail::TensorOrValue X>
  requires Floating<detail::ElementOf<X>> || std::same_as<detail::ElementOf<X>, std::uint8_t>
Scalar<std::string> image(Name name, const X& tensor, const ImageOptions& options = {}) {
  if (options.max_outputs < 1)
    detail::fail("max_outputs must be at least 1, not ", options.max_outputs, " (at ", name.location(), ")");
  return detail::add_summary_op(detail::ImageSummary<detail::ElementOf<X>>{options.max_outputs}, name,
                                detail::summarized_edge(tensor, name.location()), options.collections);
}

}  // namespace summary
}  // namespace weft
