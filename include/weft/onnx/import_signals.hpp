#pragma once

#include <cstddef>
#include <utility>
#include <vector>

#include "weft/model/fourier_transform.hpp"
#include "weft/model/value.hpp"
#include "weft/onnx/axis_lists.hpp"
#include "weft/onnx/node.hpp"
#include "weft/ops/cond.hpp"

namespace weft::detail::onnx {

/// `build(axis)` for the axis that only a run knows, which must be from `first` to `last`.
template <class Build> Value for_chosen_axis(const Value& axis, int first, int last, const Build& build) {
  if (first == last) return build(first);
  const Edge is_first = (axis == first).edge();
  Branches branches;
  for (std::size_t i = 0; i < 2; ++i) {
    BodyBuilder builder(axis.graph());
    branches[i] = builder.finish({(i == 0 ? build(first) : for_chosen_axis(axis, first + 1, last, build)).edge()});
  }
  return add_cond(is_first, std::move(branches), "cond")[0];
}

inline Value import_dft(const OnnxNode& n) {
  const Value x = n[0];
  const bool is_inverse = n.attr<bool>("inverse", false), is_onesided = n.attr<bool>("onesided", false);
  const Value given = n.has(1) ? scalar_argument(n, 1) : Value();
  const auto along = [&](int axis) {
    const Value size = size_along(x, axis), natural = is_inverse && is_onesided ? 2 * (size - 1) : size;
    return fourier_transform(x, axis, given.has_value() ? given : natural, is_inverse, is_onesided);
  };
  if (!n.has(2)) return along(x.axis(n.opset() < 20 ? n.attr<Dim>("axis", 1) : -2));
  if (n.is_known(2)) return along(x.axis(n.integer(2)));
  const int last = x.axis(-2);
  // The look-up makes the run fail for the last axis too.
  const Value axis = gather(range(last + 1), checked_axes(scalar_argument(n, 2), x.rank()));
  return for_chosen_axis(axis, 0, last, along);
}

inline Value import_stft(const OnnxNode& n) {
  // PyTorch leaves out the axis of the parts.
  const Value signal = n[0].rank() == 2 ? expand_dims(n[0], -1) : n[0].set_shape(Shape::unknown(3));
  const Value samples = size_along(signal, 1), step = scalar_argument(n, 1);
  const Value length = n.has(3) ? scalar_argument(n, 3) : n.has(2) ? size_along(n[2], 0) : samples;
  const Value starts = range(floordiv(samples - length, step) + 1) * step;
  Value frames = gather(signal, expand_dims(starts, 1) + range(length), 1);
  if (n.has(2)) frames = frames * expand_dims(n.statistic(2).set_shape({frames.size(2)}), 1);
  return fourier_transform(frames, 2, length, false, n.attr<bool>("onesided", true));
}

/// The window `a - b cos(t) + c cos(2 t)`.
inline Value cosine_window(const OnnxNode& n, double a, double b, double c) {
  const Value size = scalar_argument(n, 0), period = n.attr<bool>("periodic", true) ? size : size - 1;
  const Value angles = cast(range(size), DType::float64) * full_turn / cast(period, DType::float64);
  return cast(a - b * cos(angles) + c * cos(2 * angles), n.attr<DType>("output_datatype", DType::float32));
}

/// Triangles whose corners are whole bins, unlike those of `linear_to_mel_weight_matrix`.
inline Value import_mel_weight_matrix(const OnnxNode& n) {
  const auto number = [&](std::size_t i) { return cast(reshape(n.statistic(i), {}), DType::float64); };
  const Value count = scalar_argument(n, 0), length = scalar_argument(n, 1);
  // The mel scale, without its constant factor.
  const Value lowest = log1p(number(3) / 700), step = (log1p(number(4) / 700) - lowest) / (number(0) + 2);
  const auto corners = [&](Dim shift) {
    const Value hertz = 700 * expm1(lowest + cast(range(count) + shift, DType::float64) * step);
    return floor((number(1) + 1) * hertz / number(2));
  };
  const Value left = corners(0), peak = corners(1), right = corners(2);
  const Value bins = expand_dims(cast(range(floordiv(length, 2) + 1), DType::float64), 1);
  const Value slopes =
      where(bins < peak, (bins - left) / maximum(peak - left, 1), (right - bins) / maximum(right - peak, 1));
  return cast(where(bins == peak, 1, maximum(slopes, 0)), n.attr<DType>("output_datatype", DType::float32));
}

inline void add_signal_ops(OnnxTable& table) {
  table["DFT"] = [](const OnnxNode& n) -> Values { return import_dft(n); };
  table["STFT"] = [](const OnnxNode& n) -> Values { return import_stft(n); };
  table["HannWindow"] = [](const OnnxNode& n) -> Values { return cosine_window(n, 0.5, 0.5, 0); };
  table["HammingWindow"] = [](const OnnxNode& n) -> Values { return cosine_window(n, 25.0 / 46, 21.0 / 46, 0); };
  table["BlackmanWindow"] = [](const OnnxNode& n) -> Values { return cosine_window(n, 0.42, 0.5, 0.08); };
  table["MelWeightMatrix"] = [](const OnnxNode& n) -> Values { return import_mel_weight_matrix(n); };
}

}  // namespace weft::detail::onnx
