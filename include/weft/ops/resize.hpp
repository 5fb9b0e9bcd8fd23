#pragma once

#include <string>
#include <type_traits>

#include "weft/ops/cast.hpp"
#include "weft/ops/sliding_window.hpp"

namespace weft {
namespace image {

/// The keyword arguments of the resizing ops.
struct ResizeOptions {
  /// Whether the centres of the corner pixels stay in place.
  bool align_corners = false;
  /// Whether the outer edges of the images stay in place.
  bool half_pixel_centers = false;
  std::string name{};
};

}  // namespace image

namespace detail {

/// Resizes its input. Its transpose takes the gradient, and then the images for their shape.
struct Resize {
  Size2D size;
  bool nearest, align_corners, half_pixel_centers;
  bool transposed = false;
  WEFT_ATTRIBUTES(size, nearest, align_corners, half_pixel_centers, transposed)
};

template <class T>
Tensor<T> add_resize(const Tensor<T>& images, const Size2D& size, bool nearest, const image::ResizeOptions& options,
                     Location where) {
  const Resize resize{size, nearest, options.align_corners, options.half_pixel_centers};
  return add_op<Tensor<T>>(op_for<T>(resize), {edge_of(images, where)}, {options.name, where});
}

/// The dtype in which images of `T` are blended.
template <class T> using PixelType = std::conditional_t<Floating<T>, T, float>;

}  // namespace detail

namespace image {

/// Resizes NHWC images by blending the four nearest pixels; integer images become float.
template <Numeric T, Dim... Dims>
Tensor<detail::PixelType<T>> resize_bilinear(Tensor<T, Dims...> images, const Size2D& size,
                                             const ResizeOptions& options = {}, Location where = {}) {
  using U = detail::PixelType<T>;
  return detail::add_resize<U>(cast<U>(images, where), size, false, options, where);
}

/// Resizes NHWC images by repeating or dropping pixels.
template <Numeric T, Dim... Dims>
Tensor<T> resize_nearest_neighbor(Tensor<T, Dims...> images, const Size2D& size, const ResizeOptions& options = {},
                                  Location where = {}) {
  return detail::add_resize<T>(images, size, true, options, where);
}

}  // namespace image
}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/resize.ipp"
#endif
