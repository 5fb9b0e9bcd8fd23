#pragma once

#include <vector>

#include "weft/graph_def/row.hpp"

// Hue, saturation and value, in plain ops so that they have gradients.
namespace weft::detail::imports {

inline std::vector<Value> three_channels(const Value& images) { return split_sized(images, {1, 1, 1}, -1); }

/// A colour's measures, each with a last axis of size 1. A hue is a share of the way around the colour wheel.
struct Colour {
  explicit Colour(const Value& rgb) {
    const std::vector<Value> channels = three_channels(rgb);
    const Value red = channels[0], green = channels[1], blue = channels[2];
    value = maximum(maximum(red, green), blue);
    spread = value - minimum(minimum(red, green), blue);
    saturation = where(value > 0, spread / where(value > 0, value, 1), 0);
    const Value step = reciprocal(6 * where(spread > 0, spread, 1));
    const Value turn = where(red == value, step * (green - blue),
                             where(green == value, step * (blue - red) + 2.0 / 6, step * (red - green) + 4.0 / 6));
    hue = where(turn < 0, turn + 1, turn);
  }

  Value hue, saturation, value;
  /// From the darkest channel to the brightest.
  Value spread;
};

/// The red, green and blue of a hue at its brightest and most saturated.
inline Value pure_colour(const Value& hue) {
  const Value sector = 6 * hue;
  return clip(untyped::concat({abs(sector - 3) - 1, 2 - abs(sector - 2), 2 - abs(sector - 4)}, -1), 0, 1);
}

inline Value rgb_of(const Value& hue, const Value& saturation, const Value& value) {
  return (1 - saturation + saturation * pure_colour(hue)) * value;
}

inline void add_colour_ops(const Rows& rows) {
  using Node = const TfNode&;
  rows.add("RGBToHSV", [](Node n) {
    const Colour colour(n[0]);
    return untyped::concat({colour.hue, colour.saturation, colour.value}, -1);
  });
  rows.add("HSVToRGB", [](Node n) {
    const std::vector<Value> hsv = three_channels(n[0]);
    return rgb_of(hsv[0], hsv[1], hsv[2]);
  });
  rows.add("AdjustSaturation", [](Node n) {
    const Colour colour(n[0]);
    return rgb_of(colour.hue, clip(colour.saturation * n.scalar(1), 0, 1), colour.value);
  });
  rows.add("AdjustHue", [](Node n) {
    const Colour colour(n[0]);
    return colour.value - colour.spread * (1 - pure_colour(floormod(colour.hue + n.scalar(1), 1)));
  });
}

}  // namespace weft::detail::imports
