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
    if (filter == nullptr) return taps_of<U>(sampling.blends(input, output));
    return taps_of<U>(*filter, input, output, antialias);
  }

  Sampling sampling;
  const ResizeFilter* filter = nullptr;
  bool antialias = false;
};

template <class T>
Tensor<T> resize_gradient(const Tensor<T>& upstream, const Tensor<T>& images, const Size2D& size, Resampling how);

template <class X> auto resize_by(const X& images, const Size2D& size, Resampling how, Name name) {
  const auto compute = [=]<class T>(const Elements<T>& x) {
    using U = PixelType<T>;
    return resampled(x, how.taps<U>(x.shape[-3], size.height()), how.taps<U>(x.shape[-2], size.width()));
  };
  const auto gradient = [=]<class T>(Backward& backward, T /*zero*/) {
    backward.give(0, resize_gradient(backward.upstream<T>(), backward.input<T>(), size, how));
  };
  const auto shape = [size](const Shapes& inputs) { return resized_shape(inputs[0], size); };
  return lift({"ScaleAndTranslate", shape}, compute, gradient, name.value_or("resize"), images);
}

template <class T>
Tensor<T> resize_gradient(const Tensor<T>& upstream, const Tensor<T>& images, const Size2D& size, Resampling how) {
  const auto compute = [how](const Elements<T>& slopes, const Elements<T>& x) {
    const auto back = [&](int axis) {
      return transposed(how.taps<T>(x.shape[axis], slopes.shape[axis]), x.size(axis));
    };
    return resampled(slopes, back(-3), back(-2));
  };
  const auto gradient = [=](Backward& backward, T /*zero*/) {
    backward.give(0, resize_by(backward.upstream<T>(), size, how, {}));
  };
  const auto shape = [size](const Shapes& inputs) {
    inputs[0].merge_with(resized_shape(inputs[1], size));
    return inputs[1];
  };
  return lift({"ScaleAndTranslateGrad", shape, {.uses = {Use::value, Use::shape}}}, compute, gradient, {}, upstream,
              images);
}

}  // namespace detail

namespace image {

/// TensorFlow 2's resize, in which the outer edges of the images stay in place; integer images become float.
template <detail::ImageLike X>
auto resize(const X& images, const Size2D& size, const ResampleOptions& options = {}, Location where = {}) {
  detail::Resampling how{{options.method == ResizeMethod::nearest, false, true}, nullptr, options.antialias};
  if (options.method == ResizeMethod::bicubic) how.filter = &detail::cubic_filter;
  if (options.method == ResizeMethod::bilinear && options.antialias) how.filter = &detail::triangle_filter;
  return detail::resize_by(images, size, how, {options.name, where});
}

/// `resize_bilinear` on an array.
template <detail::ImageLike A>
  requires detail::XExpression<A>
auto resize_bilinear(const A& images, const Size2D& size, const ResizeOptions& options = {}, Location where = {}) {
  const detail::Sampling sampling{false, options.align_corners, options.half_pixel_centers};
  sampling.validate();
  return detail::resize_by(images, size, {sampling}, where);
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
