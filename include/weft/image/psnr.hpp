#pragma once

#include <cmath>
#include <concepts>
#include <cstddef>
#include <numbers>

#include "weft/image/lift.hpp"
#include "weft/ops/operators.hpp"
#include "weft/ops/reduce.hpp"
#include "weft/ops/resize.hpp"

namespace weft {
namespace detail {

/// The axes before an image's three.
inline Shape batch_shape(const Shape& images) { return sub_shape(image_shape(images), 0, images.rank() - 3); }

struct Psnr {
  static constexpr auto type = "PSNR";

  Shape shape(const Shapes& inputs) const {
    if (!(max_val > 0)) fail("max_val must be positive, not ", max_val);
    return batch_shape(inputs[0].merge_with(inputs[1]));
  }

  template <class T> auto operator()(const Elements<T>& x, const Elements<T>& y) const {
    using U = PixelType<T>;
    auto ratios = new_array<U>(batch_shape(x.shape));
    const std::size_t each = x.size(-3) * x.size(-2) * x.size(-1);
    for (std::size_t n = 0; n < ratios.size(); ++n) {
      double total = 0;
      for (std::size_t i = n * each; i < (n + 1) * each; ++i) {
        const double error = static_cast<double>(x.data[i]) - static_cast<double>(y.data[i]);
        total += error * error;
      }
      ratios.data()[n] = static_cast<U>(20 * std::log10(max_val) - 10 * std::log10(total / static_cast<double>(each)));
    }
    return ratios;
  }

  template <class T> static void gradient(Backward& backward, T /*zero*/) {
    const Tensor<T> error = backward.input<T>(0) - backward.input<T>(1);
    const ReduceOptions each{.axis = {-3, -2, -1}, .keepdims = true};
    const Tensor<T> total = reduce_sum(square(error), each);
    const Tensor<T> scale = keeping_dims(backward.upstream<T>(), error, each.axis) / total;
    const Tensor<T> slope = error * scale * static_cast<T>(20 / std::numbers::ln10);
    backward.give(0, -slope);
    backward.give(1, slope);
  }

  double max_val;
  WEFT_ATTRIBUTES(max_val)
};

}  // namespace detail

namespace image {

/// The peak signal-to-noise ratio of each pair of images in decibels, where `max_val` is white; infinite if equal.
template <detail::ImageLike A, detail::ImageLike B>
  requires std::same_as<typename A::value_type, typename B::value_type>
auto psnr(const A& a, const B& b, double max_val, Name name = {}) {
  return detail::lift(detail::Psnr{max_val}, name, a, b);
}

}  // namespace image
}  // namespace weft
