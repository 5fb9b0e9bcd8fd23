#pragma once

#include <cstddef>
#include <numbers>
#include <string>
#include <vector>

#include "weft/graph_def/row.hpp"
#include "weft/model/networks.hpp"

// Resizing, one axis after the other. The graph computes which pixels count and how much, so that sizes may depend on
// the run. It does so in float, as TensorFlow does, because the rounding decides between two pixels.
namespace weft::detail::imports {

inline Value as_float(const Value& x) { return cast(x, DType::float32); }

/// For each position of the result, a row of positions in the input, which may lie outside it, and their weights.
struct PixelWeights {
  Value positions, weights;
};

/// A position outside the images takes the pixel at the edge.
inline Value pixels_at(const Value& images, Dim axis, const Value& positions) {
  return gather(images, clip(cast(positions, DType::int64), 0, size_along(images, axis) - 1), axis);
}

inline Value blend_along(const Value& images, Dim axis, const PixelWeights& taps) {
  Value weights = stop_gradient(taps.weights);
  for (Dim later = axis + 1; later < 4; ++later) weights = expand_dims(weights, -1);
  // A pixel of weight zero must not spread its NaN.
  return reduce_sum(where(weights == 0, 0, pixels_at(images, axis, taps.positions) * weights), axis + 1);
}

/// The weights inside an axis of `size`, scaled to a sum of 1 unless there are none.
inline PixelWeights renormalized(const PixelWeights& taps, const Value& size) {
  const Value inside = where(taps.positions >= 0 && taps.positions < size, taps.weights, 0);
  const Value total = reduce_sum(inside, 1, true);
  return {taps.positions, where(total == 0, 0, inside / total)};
}

/// Keys's cubic at distances `x`, with the parameter `a`.
inline Value keys_cubic(const Value& x, double a) {
  return where(x <= 1, ((a + 2) * x - (a + 3)) * x * x + 1, where(x < 2, ((a * x - 5 * a) * x + 8 * a) * x - 4 * a, 0));
}

inline Value resize_axis(const TfNode& n, const Resize& how, const Value& images, Dim axis, const Value& count) {
  const Value from = as_float(size_along(images, axis)), to = as_float(count);
  const Value scale = how.align_corners ? where(to > 1, (from - 1) / (to - 1), from / to) : from / to;
  const Value index = as_float(range(count)), scaled = (how.half_pixel_centers ? index + 0.5 : index) * scale;
  if (how.nearest) return pixels_at(images, axis, floor(how.align_corners ? scaled + 0.5 : scaled));

  const Value source = expand_dims(how.half_pixel_centers ? scaled - 0.5 : scaled, 1), lower = floor(source);
  if (n.type() == "ResizeArea") {
    const Value positions = lower + as_float(range(cast(ceil(scale), DType::int64) + 1));
    const Value overlap = minimum(positions + 1, expand_dims((index + 1) * scale, 1)) - maximum(positions, source);
    return blend_along(images, axis, {positions, maximum(overlap, 0) / scale});
  }
  if (n.type() == "ResizeBilinear") {
    const Value offsets = vector_of(DType::float32, {0, 1});
    return blend_along(images, axis, {lower + offsets, 1 - abs(source - lower - offsets)});
  }
  // TensorFlow looks the cubic up in a table of 1024 steps.
  const Value offsets = vector_of(DType::float32, {-1, 0, 1, 2}), fraction = round((source - lower) * 1024) / 1024;
  const PixelWeights taps{lower + offsets, keys_cubic(abs(fraction - offsets), how.half_pixel_centers ? -0.5 : -0.75)};
  return blend_along(images, axis, how.half_pixel_centers ? renormalized(taps, from) : taps);
}

/// All but the nearest neighbour give float for any dtype.
inline Value resize_images(const TfNode& n) {
  const bool is_nearest = n.type() == "ResizeNearestNeighbor";
  const bool half_pixel_centers = n.type() != "ResizeArea" && n.attr("half_pixel_centers", false);
  Resize how{1, is_nearest, n.attr("align_corners", false), half_pixel_centers};
  if (how.align_corners && how.half_pixel_centers) fail("align_corners and half_pixel_centers exclude each other");
  n[0].set_shape(Shape::unknown(4));
  n[1].set_shape({2});
  const Value images = is_nearest ? n[0] : as_float(n[0]);
  if (n.is_known(1)) {
    how.size = n.integers(1);
    how.size.validate("the size");
    if (is_nearest || n.type() == "ResizeBilinear") return resize(images, how);
  }
  const std::vector<Value> size = n.elements(1);
  return resize_axis(n, how, resize_axis(n, how, images, 1, size[0]), 2, size[1]);
}

/// A filter of ScaleAndTranslate, which is zero beyond its radius.
struct ResamplingKernel {
  double radius;
  Value (*weight)(const Value& distance, double radius);
};

inline ResamplingKernel resampling_kernel(const std::string& name) {
  using X = const Value&;
  const auto lanczos = [](X x, double radius) {
    const Value angle = std::numbers::pi * x;
    return where(x <= 1e-3, 1, where(x > radius, 0, radius * sin(angle) * sin(angle / radius) / square(angle)));
  };
  const auto mitchell = [](X x, double /*radius*/) {
    const Value outer = ((-7.0 / 18 * x + 2) * x - 10.0 / 3) * x + 16.0 / 9;
    return where(x < 1, (7.0 / 6 * x - 2) * x * x + 8.0 / 9, where(x < 2, outer, 0));
  };
  if (name == "lanczos1") return {1, lanczos};
  if (name == "lanczos3") return {3, lanczos};
  if (name == "lanczos5") return {5, lanczos};
  if (name == "mitchellcubic") return {2, mitchell};
  if (name == "keyscubic") return {2, [](X x, double /*radius*/) { return keys_cubic(x, -0.5); }};
  if (name == "triangle") return {1, [](X x, double /*radius*/) { return maximum(1 - x, 0); }};
  if (name == "box") return {1, [](X x, double /*radius*/) { return (1 + sign(0.5 - x)) / 2; }};
  if (name == "gaussian") return {1.5, [](X x, double radius) { return where(x < radius, exp(-2 * square(x)), 0); }};
  fail<UnimplementedError>("weft has no resampling kernel '", name, "'");
}

inline Value scale_and_translate(const TfNode& n) {
  const ResamplingKernel kernel = resampling_kernel(n.attr<std::string>("kernel_type", "lanczos3"));
  const bool antialias = n.attr("antialias", true);
  for (std::size_t input = 1; input < 4; ++input) n[input].set_shape({2});
  const std::vector<Value> size = n.elements(1);
  Value images = as_float(n[0].set_shape(Shape::unknown(4)));
  for (const Dim axis : {1, 2}) {
    const Value from = as_float(size_along(images, axis)), step = reciprocal(element(n[2], axis - 1));
    const Value width = antialias ? maximum(step, 1) : scalar_like(step, 1), reach = kernel.radius * width;
    const Value index = as_float(range(size[static_cast<std::size_t>(axis - 1)]));
    const Value centre = expand_dims((index + 0.5) * step - step * element(n[3], axis - 1), 1);
    const Value span = cast(minimum(2 * ceil(reach) + 1, from), DType::int64);
    const Value positions = maximum(ceil(centre - reach - 0.5), 0) + as_float(range(span));
    const Value weights = kernel.weight(abs(positions + 0.5 - centre) / width, kernel.radius);
    images =
        blend_along(images, axis, renormalized({positions, where(centre >= 0 && centre <= from, weights, 0)}, from));
  }
  return images;
}

inline void add_resize_ops(const Rows& rows) {
  rows.add({"ResizeArea", "ResizeBicubic", "ResizeBilinear", "ResizeNearestNeighbor"}, &resize_images);
  rows.add("ScaleAndTranslate", &scale_and_translate);
}

}  // namespace weft::detail::imports
