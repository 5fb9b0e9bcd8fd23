#pragma once

#include <cstddef>
#include <string>
#include <vector>

#include "weft/model/networks.hpp"
#include "weft/onnx/choice.hpp"
#include "weft/onnx/import_convolution.hpp"
#include "weft/onnx/interpolation.hpp"
#include "weft/onnx/node.hpp"
#include "weft/onnx/window.hpp"

// Ops that read images at positions which are themselves tensors.
namespace weft::detail::onnx {

/// Folds positions back into an axis, as between mirrors that stand `margin` outside its outermost pixels.
inline Value mirrored_positions(const Value& positions, const Value& length, double margin) {
  const Value span = length - 1 + 2 * margin, folded = floormod(positions + margin, 2 * maximum(span, 1));
  return where(folded > span, 2 * span - folded, folded) - margin;
}

inline Value import_grid_sample(const OnnxNode& n) {
  const std::string mode = choice(n, "mode", {"linear", "bilinear", "nearest", "cubic", "bicubic"});
  const std::string padding = choice(n, "padding_mode", {"zeros", "border", "reflection"});
  const bool aligns_corners = n.attr<bool>("align_corners", false), is_cubic = mode.ends_with("cubic");
  const int axes = n[0].rank() - 2;
  if (axes < 1) fail("the input needs a batch, channels and an axis to sample, but has shape ", n[0].shape());
  const Value x = channels_last(is_floating(n[0].dtype()) ? n[0] : cast(n[0], DType::float64));
  const Value grid = cast(n[1].set_shape(Shape::unknown(axes + 2).with(0, x.size(0)).with(-1, axes)), x.dtype());
  const PixelTable pixels(x);
  const std::vector<Value> coordinates = unstack(grid, -1);
  std::vector<AxisTaps> taps;
  for (std::size_t i = 0; i < coordinates.size(); ++i) {
    const Value length = cast(pixels.size(i), x.dtype()), share = (coordinates[coordinates.size() - 1 - i] + 1) / 2;
    const auto padded = [&](const Value& at) {
      if (padding == "zeros") return at;
      return clip(padding == "border" ? at : mirrored_positions(at, length, aligns_corners ? 0 : 0.5), 0, length - 1);
    };
    Value centres = aligns_corners ? share * (length - 1) : share * length - 0.5;
    // Beyond the reach of all taps nothing changes any more, so even an infinite position has a value.
    if (padding != "reflection") centres = clip(centres, -3, length + 2);
    // A cubic pads each of its taps, and the others pad the centre.
    if (is_cubic) {
      taps.push_back(cubic_taps(centres, -0.75));
      taps.back().positions = padded(taps.back().positions);
    } else if (mode == "nearest") {
      const Value nearest = expand_dims(round(padded(centres)), -1);
      taps.push_back({nearest, ones_like(nearest)});
    } else {
      taps.push_back(linear_taps(padded(centres)));
    }
  }
  return channels_first(cast(pixels.samples(positions_along(coordinates[0], 0), taps), n[0].dtype()));
}

inline Value import_affine_grid(const OnnxNode& n) {
  const bool aligns_corners = n.attr<bool>("align_corners", false);
  const Dim axes = n[1].size(0) != None ? n[1].size(0) - 2 : n[0].size(1);
  if (axes != 2 && axes != 3) fail("the grid must have 2 or 3 axes, known before a run");
  const Value theta = n[0].set_shape({None, axes, axes + 1}), size = n[1].set_shape({axes + 2});
  const std::vector<Value> columns = unstack(theta, 2);
  // Each pass adds an axis of the grid in front of the coordinates. The first column is for the last axis.
  Value grid = columns.back();
  for (Dim axis = 0; axis < axes; ++axis) {
    const Value count = element(size, axis + 2), length = cast(count, theta.dtype());
    const Value at = cast(range(count), theta.dtype());
    const Value line = aligns_corners ? 2 * at / maximum(length - 1, 1) - 1 : (2 * at + 1) / length - 1;
    Value column = columns[static_cast<std::size_t>(axes - 1 - axis)];
    for (Dim earlier = 0; earlier <= axis; ++earlier) column = expand_dims(column, 1);
    grid = expand_dims(grid, -2) + expand_dims(line, -1) * column;
  }
  return grid;
}

/// Each tap of each window has offsets of its own, and with a mask a factor.
inline Value import_deform_conv(const OnnxNode& n) {
  const Window window(n, taps_of_weights(n[1]));
  const Dim groups = checked_count(n.attr<Dim>("group", 1), "group");
  const Dim offset_groups = checked_count(n.attr<Dim>("offset_group", 1), "offset_group");
  const Value x = convolved_input(n[0], n[1]), batch = size_along(x, 0);
  for (int axis = 0; axis < window.axes(); ++axis) window.extent(axis);  // throws for a size that is unknown
  const Dim tap_count = window.taps.num_elements();
  const Shape shape = window.slide(window.pads).output_shape(x.shape(), window.taps, None);
  const Value all_offsets = channels_last(n[2].set_shape(Shape::unknown(x.rank()))).set_shape(shape);
  const auto with_sizes = [&](const Value& y, std::vector<ValueOrNumber> last) {
    const std::vector<Value> sizes = sizes_of(all_offsets);
    last.insert(last.begin(), sizes.begin(), sizes.end() - 1);
    return reshape(y, last);
  };
  // Samples are [batch, positions..., tap, offset group], and each offset group is an image of its own.
  const auto by_tap = [&](const Value& y) { return move_axis(y, x.rank(), x.rank() - 1); };
  const std::vector<Value> offsets =
      unstack(by_tap(with_sizes(all_offsets, {offset_groups, tap_count, window.axes()})), -1);
  std::vector<Value> sizes = sizes_of(x);
  sizes.front() = batch * offset_groups;
  sizes.back() = floordiv(sizes.back(), offset_groups);
  const Value grouped = add_reshape("Reshape", {x.edge()}, SplitLastAxis{offset_groups, None});
  const PixelTable pixels(reshape(move_axis(grouped, -2, 1), sizes));

  std::vector<AxisTaps> taps;
  for (int axis = 0; axis < window.axes(); ++axis) {
    const auto at = static_cast<std::size_t>(axis);
    const Dim later_taps = sub_shape(window.taps, axis + 1, window.axes()).num_elements();
    const Value tap = floormod(floordiv(positions_along(offsets[at], -2), later_taps), window.taps[axis]);
    const Value regular = positions_along(offsets[at], axis + 1) * window.strides[axis] + tap * window.dilations[axis];
    taps.push_back(linear_taps(offsets[at] + cast(regular - window.pads[at].before, x.dtype())));
  }
  Value samples = pixels.samples(positions_along(offsets[0], 0) * offset_groups + range(offset_groups), taps);
  if (n.has(4)) samples = samples * by_tap(with_sizes(channels_last(n[4]), {offset_groups, tap_count, 1}));

  const Value group_channels = size_along(n[1], 1), features = size_along(n[1], 0);
  const Value columns = reshape(samples, {-1, tap_count, groups, group_channels});
  const Value weights = reshape(n[1], {groups, floordiv(features, groups), group_channels, tap_count});
  return channels_first(with_bias(n, 3, with_sizes(einsum("ptgc,gfct->pgf", {columns, weights}), {features})));
}

/// The samples of one region along one axis, as `[bins, samples in a bin, 2]`. Up to a pixel outside the image they
/// take the edge, and beyond that they have no weight.
inline AxisTaps region_taps(const Value& start, const Value& bin, Dim bins, const Value& samples, const Value& size) {
  const auto count = [&](const ValueOrNumber& limit) { return cast(range(limit), bin.dtype()); };
  const Value length = cast(size, bin.dtype());
  const Value centres =
      start + expand_dims(count(bins), 1) * bin + (count(samples) + 0.5) * bin / cast(samples, bin.dtype());
  const AxisTaps taps = linear_taps(clip(centres, 0, length - 1));
  return {taps.positions, where(expand_dims(centres < -1 || centres > length, -1), 0, taps.weights)};
}

/// A loop over the regions, since each may take another number of samples.
inline Value import_roi_align(const OnnxNode& n) {
  const Value x = channels_last(n[0].set_shape(Shape::unknown(4))), boxes = n[1].set_shape({None, 4});
  const bool averages = choice(n, "mode", {"avg", "max"}) == "avg";
  const bool centres_pixels = n.opset() >= 16 && choice(n, "coordinate_transformation_mode",
                                                        {"half_pixel", "output_half_pixel"}) == "half_pixel";
  const Shape bins{checked_count(n.attr<Dim>("output_height", 1), "output_height"),
                   checked_count(n.attr<Dim>("output_width", 1), "output_width")};
  const Dim ratio = n.attr<Dim>("sampling_ratio", 0);
  const PixelTable pixels(x);
  const auto region = [&](const Edges& slices) {
    const std::vector<Value> box = unstack(slices[0]);
    std::vector<AxisTaps> taps;
    Value has_samples = scalar(DType::boolean, 1);
    for (std::size_t axis = 0; axis < 2; ++axis) {
      const Dim count = bins[static_cast<int>(axis)];
      const Value start = box[1 - axis], span = box[3 - axis] - start;
      const Value bin = (centres_pixels ? span : maximum(span, 1)) / count;
      const Value samples = ratio > 0 ? scalar(DType::int64, ratio) : cast(ceil(bin), DType::int64);
      has_samples = has_samples && samples > 0;
      const auto [positions, weights] = region_taps(start, bin, count, maximum(samples, 1), pixels.size(axis));
      // Samples are [rows, samples of a row, columns, samples of a column].
      const auto placed = [&](const Value& y) { return axis == 0 ? expand_dims(expand_dims(y, 2), 2) : y; };
      taps.push_back({placed(positions), placed(weights)});
    }
    const Value terms = pixels.terms(slices[1], taps);
    const Value pooled = averages ? reduce_mean(reduce_sum(terms, 4), {1, 3}) : reduce_max(terms, {1, 3, 4});
    return Edges{where(has_samples, pooled, 0).edge()};
  };
  const Value scaled = boxes * n.attr<float>("spatial_scale", 1) - (centres_pixels ? 0.5 : 0);
  const Value images = cast(index_edge(n[2].set_shape({boxes.size(0)})), DType::int64);
  return channels_first(add_map(region, {scaled.edge(), images.edge()})[0]);
}

inline void add_sampling_ops(OnnxTable& table) {
  table["GridSample"] = [](const OnnxNode& n) -> Values { return import_grid_sample(n); };
  table["AffineGrid"] = [](const OnnxNode& n) -> Values { return import_affine_grid(n); };
  table["DeformConv"] = [](const OnnxNode& n) -> Values { return import_deform_conv(n); };
  table["RoiAlign"] = [](const OnnxNode& n) -> Values { return import_roi_align(n); };
}

}  // namespace weft::detail::onnx
