#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>

#include "weft/backend/cpu/image/resample.hpp"
#include "weft/image/lift.hpp"
#include "weft/ops/resize.hpp"

namespace weft {
namespace image {

/// How `resize` finds the value between pixels.
enum class ResizeMethod : std::uint8_t { nearest, bilinear, bicubic };

/// The keyword arguments of `resize`.
struct ResampleOptions {
  ResizeMethod method = ResizeMethod::bilinear;
  /// Whether every pixel counts when an image shrinks, so that fine patterns blur and do not alias.
  bool antialias = false;
  std::string name{};
};

}  // namespace image

namespace detail {

inline Shape resized_shape(const Shape& images, const Size2D& size) {
  size.validate("the size");
  if (image_shape(images)[-3] == 0 || images[-2] == 0) fail("images of shape ", images, " have no pixels to resize");
  return with_sides(images, size.height(), size.width());
}

template <class U, class T>
xt::xarray<U> resampled(const Elements<T>& images, const Taps<U>& rows, const Taps<U>& columns) {
  auto out = new_array<U>(with_sides(images.shape, std::ssize(rows), std::ssize(columns)));
  resample(images.data, images.shape, rows, columns, out.data());
  return out;
}

/// How one axis is resized.
struct Resampling {
  template <class U> Taps<U> taps(Dim from, Dim to) const {
    const auto input = static_cast<std::size_t>(from), output = static_cast<std::size_t>(to);
    if (method == image::ResizeMethod::bicubic) return taps_of<U>(cubic_filter, input, output, antialias);
    const bool nearest = method == image::ResizeMethod::nearest;
    if (antialias && !nearest) return taps_of<U>(triangle_filter, input, output, antialias);
    return taps_of<U>(Sampling{nearest, align_corners, half_pixel_centers}.blends(input, output));
  }

  image::ResizeMethod method = image::ResizeMethod::bilinear;
  bool align_corners = false, half_pixel_centers = false, antialias = false;
  WEFT_ATTRIBUTES(method, align_corners, half_pixel_centers, antialias)
};

struct Resample {
  static constexpr auto type = "ScaleAndTranslate";

  Shape shape(const Shapes& inputs) const { return resized_shape(inputs[0], size); }
  template <class T> auto operator()(const Elements<T>& x) const {
    using U = PixelType<T>;
    return resampled(x, how.taps<U>(x.shape[-3], size.height()), how.taps<U>(x.shape[-2], size.width()));
  }
  template <class T> void gradient(Backward& backward, T /*zero*/) const;

  Size2D size;
  Resampling how;
  WEFT_ATTRIBUTES(size, how)
};

struct ResampleGrad {
  static constexpr auto type = "ScaleAndTranslateGrad";

  static OpTraits traits() { return {.uses = {Use::value, Use::shape}}; }
  Shape shape(const Shapes& inputs) const {
    inputs[0].merge_with(resized_shape(inputs[1], forward.size));
    return inputs[1];
  }
  template <class T> auto operator()(const Elements<T>& slopes, const Elements<T>& x) const {
    const auto back = [&](int axis) {
      return transposed(forward.how.taps<T>(x.shape[axis], slopes.shape[axis]), x.size(axis));
    };
    return resampled(slopes, back(-3), back(-2));
  }
  template <class T> void gradient(Backward& backward, T /*zero*/) const {
    backward.give(0, lift(forward, "resize", backward.upstream<T>()));
  }

  Resample forward;
  WEFT_ATTRIBUTES(forward)
};

template <class T> void Resample::gradient(Backward& backward, T /*zero*/) const {
  backward.give(0, lift(ResampleGrad{*this}, {}, backward.upstream<T>(), backward.input<T>()));
}

}  // namespace detail

namespace image {

/// TensorFlow 2's resize, in which the outer edges of the images stay in place; integer images become float.
template <detail::ImageLike X>
auto resize(const X& images, const Size2D& size, const ResampleOptions& options = {}, Location where = {}) {
  const detail::Resampling how{.method = options.method, .half_pixel_centers = true, .antialias = options.antialias};
  return detail::lift(detail::Resample{size, how}, Name(options.name, where).value_or("resize"), images);
}

/// `resize_bilinear` on an array.
template <detail::ImageLike A>
  requires detail::XExpression<A>
auto resize_bilinear(const A& images, const Size2D& size, const ResizeOptions& options = {}, Location where = {}) {
  detail::Sampling{false, options.align_corners, options.half_pixel_centers}.validate();
  const detail::Resampling how{ResizeMethod::bilinear, options.align_corners, options.half_pixel_centers};
  return detail::lift(detail::Resample{size, how}, where, images);
}

/// `resize_nearest_neighbor` on an array.
template <detail::ImageLike A>
  requires detail::XExpression<A>
auto resize_nearest_neighbor(const A& images, const Size2D& size, const ResizeOptions& options = {}) {
  const detail::Elements x(images);
  const detail::Sampling sampling{true, options.align_corners, options.half_pixel_centers};
  sampling.validate();
  auto out = detail::new_array<typename A::value_type>(detail::resized_shape(x.shape, size));
  const Shape batch{detail::AxisSplit(x.shape, -3).outer, x.shape[-3], x.shape[-2], x.shape[-1]};
  detail::ThreadPool pool(1);
  detail::Resizer<typename A::value_type>(batch, detail::resized_shape(batch, size), sampling, 1)
      .nearest(x.data, out.data(), pool);
  return out;
}

}  // namespace image
}  // namespace weft
