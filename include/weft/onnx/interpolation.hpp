#pragma once

#include <cstddef>
#include <functional>
#include <vector>

#include "weft/model/value.hpp"
#include "weft/ops/last_axis.hpp"

// Values between pixels, as weighted sums of gathered ones. These have gradients for the pixels and for the positions.
namespace weft::detail::onnx {

using namespace untyped;

/// The pixels along one axis that make up each sample. The last axis of both tensors runs over them.
struct AxisTaps {
  /// Whole numbers in a floating dtype, which may lie outside the image.
  Value positions, weights;
};

inline Value triangle_weight(const Value& distance) { return maximum(1 - abs(distance), 0); }

/// Keys's cubic, whose slope at distance 1 is `a`.
inline Value cubic_weight(const Value& distance, double a) {
  const Value d = abs(distance), near = ((a + 2) * d - (a + 3)) * square(d) + 1;
  return where(d >= 2, 0, where(d < 1, near, a * (d - 1) * square(d - 2)));
}

/// The positions of `reach` pixels on each side of each centre.
inline Value pixels_around(const Value& centres, const ValueOrNumber& reach) {
  const Value count = reach.in(centres.graph(), DType::int64);
  return expand_dims(floor(centres), -1) + cast(range(2 * count) + 1 - count, centres.dtype());
}

/// On a pixel, the slope is that towards the next one. The triangle would have none there.
inline AxisTaps linear_taps(const Value& centres) {
  const Value fraction = centres - floor(centres);
  return {pixels_around(centres, 1), stack({1 - fraction, fraction}, -1)};
}

inline AxisTaps cubic_taps(const Value& centres, double a) {
  const Value positions = pixels_around(centres, 2);
  return {positions, cubic_weight(positions - expand_dims(centres, -1), a)};
}

/// Positions as indices into an axis of `size`, whose nearest end stands for those outside.
inline Value clamped_indices(const Value& positions, const Value& size) {
  return clip(cast(positions, DType::int64), 0, size - 1);
}

inline Value lies_inside(const Value& positions, const Value& size) {
  return positions >= 0 && positions <= cast(size - 1, positions.dtype());
}

/// Images whose channels come last, from which any pixels can be gathered.
class PixelTable {
 public:
  explicit PixelTable(const Value& images) : sizes_(sizes_of(images)), rows_(as_matrix(images.edge())) {}

  /// The size of spatial axis `i`.
  const Value& size(std::size_t i) const { return sizes_[i + 1]; }

  /// Each tap's weight times its pixel, which is 0 outside the image. The taps of all axes are combined, so that the
  /// result is `[samples..., combined taps, channels]`. `image` holds each sample's place in the batch.
  Value terms(const Value& image, const std::vector<AxisTaps>& axes) const {
    Value row = expand_dims(image, -1), weights, inside;
    // Pairs each tap so far with each of the next axis.
    const auto paired = [](const Value& earlier, const Value& next, const auto& combine) -> Value {
      if (!earlier.has_value()) return next;
      return add_reshape("Reshape", {combine(expand_dims(earlier, -1), expand_dims(next, -2)).edge()}, JoinLastAxes{});
    };
    for (std::size_t i = 0; i < axes.size(); ++i) {
      const auto& [positions, its_weights] = axes[i];
      row = paired(row * size(i), clamped_indices(positions, size(i)), std::plus<>());
      weights = paired(weights, its_weights, std::multiplies<>());
      inside = paired(inside, lies_inside(positions, size(i)), std::logical_and<>());
    }
    return where(expand_dims(inside, -1), gather(rows_, row), 0) * expand_dims(weights, -1);
  }

  /// The sums of `terms`, as `[samples..., channels]`.
  Value samples(const Value& image, const std::vector<AxisTaps>& axes) const {
    return reduce_sum(terms(image, axes), -2);
  }

 private:
  std::vector<Value> sizes_;
  Value rows_;
};

}  // namespace weft::detail::onnx
