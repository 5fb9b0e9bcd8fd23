#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "weft/graph_def/row.hpp"

// The ops that read images at places between their pixels. As in TensorFlow, the places are computed in float.
namespace weft::detail::imports {

/// Reads a batch of images at places whose three coordinates broadcast against each other.
class PixelSampler {
 public:
  /// `outside` is what lies around each image.
  PixelSampler(const Value& images, const Value& outside) : images_(images), outside_(outside) {}

  /// Halves round away from zero.
  Value nearest(const Value& image, const Value& y, const Value& x) const {
    const auto rounded = [](const Value& place) { return sign(place) * floor(abs(place) + 0.5); };
    return pixels(image, rounded(y), rounded(x));
  }

  /// Integers are blended as floats.
  Value bilinear(const Value& image, const Value& y, const Value& x) const {
    const DType dtype = is_floating(images_.dtype()) ? images_.dtype() : DType::float32;
    const auto blend = [&](const Value& place, const auto& at) {
      const Value lower = floor(place), share = cast(expand_dims(place - lower, -1), dtype);
      return (1 - share) * at(lower) + share * at(lower + 1);
    };
    return blend(y, [&](const Value& row) {
      return blend(x, [&](const Value& column) { return cast(pixels(image, row, column), dtype); });
    });
  }

 private:
  Value pixels(const Value& image, const Value& y, const Value& x) const {
    const Value height = size_along(images_, 1), width = size_along(images_, 2);
    const Value row = clip(cast(y, DType::int64), 0, height - 1), column = clip(cast(x, DType::int64), 0, width - 1);
    const Value is_inside = cast(row, y.dtype()) == y && cast(column, x.dtype()) == x;
    const Value all = reshape(images_, {size_along(images_, 0) * height * width, size_along(images_, 3)});
    return where(expand_dims(is_inside, -1), gather(all, (image * height + row) * width + column), outside_);
  }

  Value images_, outside_;
};

/// The place along an axis of `size` pixels that stands for one outside it.
inline Value folded_inside(const Value& place, const Value& size, const std::string& fill_mode) {
  if (fill_mode == "CONSTANT") return place;
  const Value length = cast(size, DType::float32), last = length - 1;
  if (fill_mode == "NEAREST") return clip(place, 0, last);
  if (fill_mode == "REFLECT") {
    const Value phase = floormod(place, 2 * length);
    return clip(where(phase < length, phase, 2 * length - phase - 1), 0, last);
  }
  if (fill_mode != "WRAP") fail<UnimplementedError>("weft has no fill mode '", fill_mode, "'");
  // TensorFlow counts the periods in steps of one pixel less than it then moves by.
  const Value periods = floor(abs(place) / maximum(last, 1));
  return clip(place + length * where(place < 0, periods + 1, where(place > last, -periods, 0)), 0, last);
}

/// Each row of the second input has the first eight elements of a matrix that maps a pixel of the result to its source.
inline Value transform_images(const TfNode& n) {
  n.ignore({"dtype"});
  const auto interpolation = n.attr<std::string>("interpolation"), mode = n.attr<std::string>("fill_mode", "CONSTANT");
  if (interpolation != "NEAREST" && interpolation != "BILINEAR")
    fail<UnimplementedError>("weft has no interpolation '", interpolation, "'");
  const Value images = n[0].set_shape(Shape::unknown(4)), transforms = n.input(1, DType::float32).set_shape({None, 8});
  n[2].set_shape({2});
  const std::vector<Value> size = n.elements(2), t = unstack(reshape(stop_gradient(transforms), {-1, 1, 1, 8}), -1);
  const Value rows = expand_dims(cast(range(size[0]), DType::float32), 1),
              columns = cast(range(size[1]), DType::float32);
  const Value depth = t[6] * columns + t[7] * rows + 1, divisor = where(depth == 0, 1, depth);
  const Value x = folded_inside((t[0] * columns + t[1] * rows + t[2]) / divisor, size_along(images, 2), mode);
  const Value y = folded_inside((t[3] * columns + t[4] * rows + t[5]) / divisor, size_along(images, 1), mode);

  const Value outside = n.type().ends_with("V3") ? cast(n.scalar(3), images.dtype()) : scalar_like(images, 0);
  const Value image = reshape(range(size_along(images, 0)), {-1, 1, 1});
  const PixelSampler sampler(images, outside);
  const Value found = interpolation == "NEAREST" ? sampler.nearest(image, y, x) : sampler.bilinear(image, y, x);
  return where(expand_dims(depth == 0, -1), outside, cast(found, images.dtype()))
      .set_shape({images.size(0), None, None, None});
}

/// A box is its top, left, bottom and right, as shares of the way from the first pixel to the last.
inline Value crop_and_resize(const TfNode& n) {
  const auto method = n.attr<std::string>("method", "bilinear");
  if (method != "nearest" && method != "bilinear") fail<UnimplementedError>("weft has no method '", method, "'");
  const Value images = cast(n[0].set_shape(Shape::unknown(4)), DType::float32);
  const std::vector<Value> edges = split(n.input(1, DType::float32).set_shape({None, 4}), 4, 1);
  n[3].set_shape({2});
  const std::vector<Value> size = n.elements(3);
  const auto last = [&](std::size_t axis) {
    return cast(size_along(images, static_cast<Dim>(axis) + 1) - 1, DType::float32);
  };
  const auto places = [&](std::size_t axis) {
    const Value from = edges[axis], to = edges[axis + 2], steps = cast(size[axis] - 1, DType::float32);
    const Value step = (to - from) * last(axis) / maximum(steps, 1);
    return where(steps > 0, from * last(axis) + cast(range(size[axis]), DType::float32) * step,
                 0.5 * (from + to) * last(axis));
  };
  const Value y = expand_dims(places(0), 2), x = expand_dims(places(1), 1);
  const Value image = reshape(cast(index_edge(n[2].set_shape({edges[0].size(0)})), DType::int64), {-1, 1, 1});
  const PixelSampler sampler(images, scalar_like(images, 0));
  return where(expand_dims(y >= 0 && y <= last(0) && x >= 0 && x <= last(1), -1),
               method == "nearest" ? sampler.nearest(image, y, x) : sampler.bilinear(image, y, x),
               n.attr("extrapolation_value", 0.F));
}

inline void add_warp_ops(const Rows& rows) {
  rows.add({"ImageProjectiveTransformV2", "ImageProjectiveTransformV3"}, &transform_images);
  rows.add("CropAndResize", &crop_and_resize);
}

}  // namespace weft::detail::imports
