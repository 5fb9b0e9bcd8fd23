#pragma once

#include <algorithm>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "weft/model/networks.hpp"
#include "weft/onnx/choice.hpp"
#include "weft/onnx/interpolation.hpp"
#include "weft/onnx/node.hpp"
#include "weft/onnx/only_if.hpp"

namespace weft::detail::onnx {

/// An axis that a Resize may change. All its tensors are scalars.
struct ResizedAxis {
  int axis;
  /// The sizes before and after, as int64.
  Value from, to;
  /// The scale is a fraction of doubles, since dividing last keeps whole positions exact.
  Value numerator, denominator;
  /// Whether the graph knows that the scale is `to / from`.
  bool scale_is_ratio;
  /// The region that is cropped, as shares of the axis.
  Value start{}, end{};
};

inline Value as_double(const Value& x) { return cast(x, DType::float64); }

inline ResizedAxis scaled_axis(const Value& x, int axis, const Value& scale, std::optional<double> known) {
  const Value from = size_along(x, axis);
  const auto with_size = [&](const Value& to, bool is_ratio) {
    return ResizedAxis{axis, from, to, as_double(scale), scalar(DType::float64, 1), is_ratio};
  };
  if (known && !(*known > 0 && *known <= largest_count)) fail("a scale must be in (0, 2^31), but is ", *known);
  if (known && *known == std::floor(*known)) return with_size(from * *known, true);
  // The product is rounded to float first, or else 0.7 of 10 pixels would be 6.
  if (!known || x.size(axis) == None) return with_size(cast(cast(from, scale.dtype()) * scale, DType::int64), false);
  const Dim to = convert<Dim>(static_cast<float>(*known) * static_cast<float>(x.size(axis)));
  return with_size(scalar(DType::int64, to), *known * static_cast<double>(x.size(axis)) == static_cast<double>(to));
}

/// Gives all axes the smallest or the largest of their scales.
inline void keep_aspect_ratio(std::vector<ResizedAxis>& axes, bool not_larger) {
  Value scale;
  for (const ResizedAxis& each : axes) {
    const Value own = each.numerator / each.denominator;
    scale = !scale.has_value() ? own : not_larger ? minimum(scale, own) : maximum(scale, own);
  }
  for (ResizedAxis& each : axes) {
    const Value to = cast(scale * as_double(each.from) + 0.5, DType::int64);
    each = {each.axis, each.from, to, scale, scalar(DType::float64, 1), false, each.start, each.end};
  }
}

/// The axes of a node, without those that the graph knows to stay as they are.
inline std::vector<ResizedAxis> resized_axes(const OnnxNode& n, bool crops) {
  const Value x = n[0];
  const auto is_given = [&](std::size_t i) { return n.has(i) && n[i].size(0) != 0; };
  const std::size_t scales = n.opset() < 11 ? 1 : 2, sizes = 3;
  if (!is_given(scales) && !is_given(sizes)) fail("either scales or sizes must be given");
  const std::string policy = choice(n, "keep_aspect_ratio_policy", {"stretch", "not_larger", "not_smaller"});
  const bool keeps_ratio = policy != "stretch" && is_given(sizes), may_skip = !crops && !keeps_ratio;
  std::vector<Dim> listed = n.attr<std::vector<Dim>>("axes", {});
  Axes(listed).mask_for(x.shape());  // throws for an axis that is listed twice
  for (Dim axis = 0; !n.has_attr("axes") && axis < x.rank(); ++axis) listed.push_back(axis);
  const auto count = std::ssize(listed);

  const Value wanted = is_given(sizes) ? n[sizes].set_shape({count}) : n.statistic(scales).set_shape({count});
  const std::optional<io::AnyArray> stored = is_given(sizes) ? std::nullopt : n.constant(scales);
  std::vector<ResizedAxis> axes;
  for (Dim i = 0; i < count; ++i) {
    const int axis = x.axis(listed[static_cast<std::size_t>(i)]);
    const Value own = element(wanted, i), from = size_along(x, axis);
    if (is_given(sizes)) {
      const KnownInteger known = ValueOrNumber(own).argument().known();
      const bool stays = known.value ? known.value == x.size(axis) : known.size_of == x.edge() && known.axis == axis;
      if (stays && may_skip) continue;
      axes.push_back({axis, from, cast(own, DType::int64), as_double(own), as_double(from), true});
    } else {
      const auto known = stored ? std::optional(stored->as<double>()(i)) : std::nullopt;
      if (known == 1 && may_skip) continue;
      axes.push_back(scaled_axis(x, axis, own, known));
    }
    if (!crops) continue;
    const Value region = as_double(n.statistic(1).set_shape({2 * count}));
    axes.back().start = element(region, i);
    axes.back().end = element(region, count + i);
  }
  if (keeps_ratio) keep_aspect_ratio(axes, policy == "not_larger");
  return axes;
}

/// How a node finds the values between pixels.
class Resampler {
 public:
  explicit Resampler(const OnnxNode& n)
      : mode_(choice(n, "mode", {"nearest", "linear", "cubic"})),
        alignment_(n.opset() < 11 ? "asymmetric"
                                  : choice(n, "coordinate_transformation_mode",
                                           {"half_pixel", "half_pixel_symmetric", "pytorch_half_pixel", "align_corners",
                                            "asymmetric", "tf_half_pixel_for_nn", "tf_crop_and_resize"})),
        rounding_(n.opset() < 11
                      ? "by_scale"
                      : choice(n, "nearest_mode", {"round_prefer_floor", "round_prefer_ceil", "floor", "ceil"})),
        cubic_slope_(n.attr<float>("cubic_coeff_a", -0.75F)),
        background_(n.attr<float>("extrapolation_value", 0)),
        antialiases_(n.attr<bool>("antialias", false)),
        excludes_outside_(n.attr<bool>("exclude_outside", false)) {}

  bool crops() const { return alignment_ == "tf_crop_and_resize"; }
  bool aligns_corners() const { return alignment_ == "align_corners"; }
  bool blends() const { return mode_ != "nearest"; }

  /// The attributes with which weft's own kernel gives the same for NHWC images, if there are any.
  std::optional<Resize> for_kernel(const Value& images, const std::vector<ResizedAxis>& axes) const {
    if (images.rank() != 4 || antialiases_ || mode_ == "cubic" || !is_floating(images.dtype())) return std::nullopt;
    Shape shape = images.shape();
    for (const ResizedAxis& each : axes) {
      const Dim from = images.size(each.axis), to = ValueOrNumber(each.to).argument().known().value.value_or(None);
      if (each.axis == 0 || each.axis == 3 || !each.scale_is_ratio || from < 1 || to < 2) return std::nullopt;
      // The kernel picks the nearest pixel in float, which is exact for powers of two.
      if (!blends() && (to % from != 0 || !std::has_single_bit(static_cast<std::uint64_t>(to / from))))
        return std::nullopt;
      shape = shape.with(each.axis, to);
    }
    const bool centres = alignment_.find("half_pixel") != std::string::npos;
    const bool is_same = blends() ? !crops() && alignment_ != "tf_half_pixel_for_nn"
                                  : alignment_ == "asymmetric" && (rounding_ == "floor" || rounding_ == "by_scale");
    if (!is_same || shape[1] < 1 || shape[2] < 1) return std::nullopt;
    return Resize{{shape[1], shape[2]}, !blends(), aligns_corners(), centres};
  }

  Value resized(const Value& x, const ResizedAxis& along) const {
    const Value centres = centres_of(along);
    const auto aligned = [&](Value values) {
      for (int later = along.axis + 1; later < x.rank(); ++later) values = expand_dims(values, -1);
      return values;
    };
    Value y;
    if (blends()) {
      const AxisTaps taps = taps_of(centres, along);
      const Value pixels = gather(x, clamped_indices(taps.positions, along.from), along.axis);
      const Value weights = aligned(cast(taps.weights, x.dtype()));
      // A pixel of weight zero is left out, so that its NaN does not spread.
      y = reduce_sum(where(weights == 0, 0, pixels * weights), along.axis + 1);
    } else {
      y = gather(x, clamped_indices(nearest(centres, along), along.from), along.axis);
    }
    return crops() ? where(aligned(lies_inside(centres, along.from)), y, background_) : y;
  }

 private:
  /// Where each new pixel lies in the input.
  Value centres_of(const ResizedAxis& along) const {
    const Value at = as_double(range(along.to)), from = as_double(along.from), to = as_double(along.to);
    const auto unscaled = [&](const Value& position) {
      const Value exact = position * along.denominator / along.numerator;
      // A float scale such as 0.6 is a little off. Rounding to float keeps that from picking the pixel before.
      return blends() || along.scale_is_ratio ? exact : as_double(cast(exact, DType::float32));
    };
    if (alignment_ == "asymmetric") return unscaled(at);
    if (alignment_ == "tf_half_pixel_for_nn") return unscaled(at + 0.5);
    if (aligns_corners()) return at * (from - 1) / maximum(to - 1, 1);
    if (crops()) {
      const Value span = (along.end - along.start) * (from - 1);
      return along.start * (from - 1) + where(to > 1, at * span / (to - 1), span / 2);
    }
    const Value centres = unscaled(at + 0.5) - 0.5;
    if (alignment_ == "half_pixel_symmetric") return centres + (from - unscaled(to)) / 2;
    return alignment_ == "pytorch_half_pixel" ? where(to > 1, centres, 0) : centres;
  }

  Value nearest(const Value& centres, const ResizedAxis& along) const {
    if (rounding_ == "round_prefer_floor") return ceil(centres - 0.5);
    if (rounding_ == "round_prefer_ceil") return floor(centres + 0.5);
    if (rounding_ == "by_scale") return where(along.numerator < along.denominator, ceil(centres), floor(centres));
    return rounding_ == "floor" ? floor(centres) : ceil(centres);
  }

  AxisTaps taps_of(const Value& centres, const ResizedAxis& along) const {
    const bool is_cubic = mode_ == "cubic";
    AxisTaps taps;
    if (antialiases_) {
      // The filter is stretched by as much as the axis shrinks.
      const Value stretch = where(along.to > 0, maximum(along.denominator / along.numerator, 1), 1);
      taps.positions = pixels_around(centres, cast(ceil((is_cubic ? 2 : 1) * stretch), DType::int64));
      const Value distances = (taps.positions - expand_dims(centres, -1)) / stretch;
      taps.weights = is_cubic ? cubic_weight(distances, cubic_slope_) : triangle_weight(distances);
    } else {
      taps = is_cubic ? cubic_taps(centres, cubic_slope_) : linear_taps(centres);
    }
    if (excludes_outside_) taps.weights = where(lies_inside(taps.positions, along.from), taps.weights, 0);
    if (antialiases_ || excludes_outside_) {
      const Value total = reduce_sum(taps.weights, -1, true);
      taps.weights = taps.weights / where(total == 0, 1, total);
    }
    return taps;
  }

  std::string mode_, alignment_, rounding_;
  double cubic_slope_, background_;
  bool antialiases_, excludes_outside_;
};

/// Since opset 19 a scale may give a fractional size, and ONNX's releases disagree on whether the last corner is then
/// aligned to that or to the whole size. PyTorch means the whole size.
inline void require_whole_sizes(std::vector<ResizedAxis>& axes) {
  for (ResizedAxis& each : axes) {
    if (each.scale_is_ratio) continue;
    const Value size = cast(as_double(each.from) * each.numerator / each.denominator, DType::float32);
    each.to = only_if(size == cast(each.to, DType::float32), each.to,
                      "Resize with align_corners needs scales that give whole sizes, or else the sizes themselves");
  }
}

inline Values import_resize(const OnnxNode& n) {
  const Resampler resampler(n);
  std::vector<ResizedAxis> axes = resized_axes(n, resampler.crops());
  if (axes.empty()) return n[0];
  if (resampler.aligns_corners() && n.opset() >= 19 && n.state().producer != "pytorch") require_whole_sizes(axes);
  // If the batch and the channels stay, the channels go last, so that whole pixels move together.
  const bool moves_channels = std::ranges::all_of(axes, [](const ResizedAxis& each) { return each.axis > 1; });
  Value x = moves_channels ? channels_last(n[0]) : n[0];
  for (ResizedAxis& each : axes) each.axis -= moves_channels ? 1 : 0;
  const bool widens = resampler.blends() && !is_floating(x.dtype());
  if (widens) x = as_double(x);
  if (const std::optional<Resize> plain = resampler.for_kernel(x, axes)) {
    x = resize(x, *plain);
  } else {
    for (const ResizedAxis& each : axes) x = resampler.resized(x, each);
  }
  if (widens) x = cast(round(x), n[0].dtype());
  return moves_channels ? channels_first(x) : x;
}

inline void add_resize_ops(OnnxTable& table) {
  table["Resize"] = import_resize;
  table["Upsample"] = import_resize;
}

}  // namespace weft::detail::onnx
