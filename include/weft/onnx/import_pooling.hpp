#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <utility>
#include <vector>

#include "weft/model/networks.hpp"
#include "weft/onnx/choice.hpp"
#include "weft/onnx/node.hpp"
#include "weft/onnx/only_if.hpp"
#include "weft/onnx/window.hpp"

namespace weft::detail::onnx {

/// A pooling's input with its channels last, and its window. What weft's kernel cannot do is done one axis at a time,
/// with a strided slice for each tap.
class PoolingWindow {
 public:
  explicit PoolingWindow(const OnnxNode& n)
      : window_(n, Shape::unknown(axes_of(n))),
        x_(channels_last(n[0].set_shape(Shape::unknown(window_.axes() + 2)))),
        rounds_up_(n.attr<bool>("ceil_mode", false) && !window_.is_same()) {}

  const Value& input() const { return x_; }

  Value maxima() const {
    const Value x = is_floating(x_.dtype()) ? x_ : cast(x_, DType::float64);
    return cast(suits_kernel() ? by_kernel(PoolPass::maximum, x) : maxima_and_positions(x, zeros_like(x)).first,
                x_.dtype());
  }

  /// For each window, the element of `positions` that is where the input has its first maximum or NaN.
  Value at_maxima(const Value& positions) const {
    return maxima_and_positions(is_floating(x_.dtype()) ? x_ : cast(x_, DType::float64), positions).second;
  }

  /// The sum of each window of a tensor that is shaped like the input.
  Value sums(Value x) const {
    if (suits_kernel()) return by_kernel(PoolPass::average, x, true) * window_.taps.num_elements();
    x = pad_spatial(x, margins());
    for (int axis = 0; axis < window_.axes(); ++axis) {
      const Value padded = std::exchange(x, tap(x, axis, 0));
      for (Dim i = 1; i < window_.taps[axis]; ++i) x = x + tap(padded, axis, i);
    }
    return x;
  }

  Value means(bool counts_padding) const {
    if (counts_padding && rounds_up_) return with_padding_as_pixels().means(false);
    if (suits_kernel()) return by_kernel(PoolPass::average, x_, counts_padding);
    return counts_padding ? sums(x_) / window_.taps.num_elements() : sums(x_) / sums(ones_like(x_));
  }

 private:
  static int axes_of(const OnnxNode& n) {
    const std::size_t axes = n.attr<std::vector<Dim>>("kernel_shape").size();
    if (axes < 1 || axes > max_rank - 2) fail("kernel_shape must have 1 to 6 entries, but has ", axes);
    return static_cast<int>(axes);
  }

  /// Rounding the number of windows up is the same as padding by up to a stride more, as far as the last window still
  /// starts on a pixel.
  WindowMargins margins() const {
    WindowMargins all = window_.margins(x_);
    for (int axis = 0; rounds_up_ && axis < window_.axes(); ++axis) {
      Dim& after = all[static_cast<std::size_t>(axis)].after;
      after = std::min(after + window_.strides[axis], window_.extent(axis)) - 1;
    }
    return all;
  }

  Value by_kernel(PoolPass pass, const Value& x, bool counts_padding = false) const {
    const WindowPadding padding = rounds_up_ ? WindowPadding(margins()) : window_.padding(x);
    return pool({pass, spatial_sizes(window_.taps), {spatial_sizes(window_.strides), padding}, counts_padding}, x);
  }

  bool suits_kernel() const {
    for (int axis = 0; axis < window_.axes(); ++axis) {
      const auto [before, after] = window_.pads[static_cast<std::size_t>(axis)];
      if (window_.dilations[axis] > 1 || std::max(before, after) >= window_.taps[axis]) return false;
    }
    return window_.axes() <= 3;
  }

  /// A mean that counts the padding still does not count what rounding up adds to it.
  PoolingWindow with_padding_as_pixels() const {
    PoolingWindow padded = *this;
    padded.x_ = pad_spatial(x_, window_.pads);
    padded.rounds_up_ = false;
    padded.window_.pads = margins();
    for (int axis = 0; axis < window_.axes(); ++axis) {
      const auto at = static_cast<std::size_t>(axis);
      const Dim overhang = padded.window_.pads[at].after - window_.pads[at].after;
      if (overhang < 0) padded.x_ = slice_along(padded.x_, axis + 1, 0, overhang);
      padded.window_.pads[at] = {0, std::max<Dim>(overhang, 0)};
    }
    return padded;
  }

  /// What tap `i` along an axis reads in each window of a padded tensor.
  Value tap(const Value& padded, int axis, Dim i) const {
    // Each tap takes nodes of its own, so a file must not ask for any number.
    constexpr Dim most_taps = 256;
    if (window_.taps[axis] > most_taps)
      fail<UnimplementedError>("a pooling with dilations or indices may have ", most_taps, " taps along an axis");
    const Dim first = i * window_.dilations[axis], behind = window_.extent(axis) - 1 - first;
    return slice_along(padded, axis + 1, first, behind > 0 ? -behind : past_last, window_.strides[axis]);
  }

  /// The last axis goes first, so that of a tie the first in row-major order wins.
  std::pair<Value, Value> maxima_and_positions(const Value& x, const Value& positions) const {
    Value best = pad_spatial(x, margins(), -std::numeric_limits<double>::infinity());
    Value at = pad_spatial(positions, margins(), -1);
    for (int axis = window_.axes(); axis-- > 0;) {
      const Value all = std::exchange(best, tap(best, axis, 0)), all_at = std::exchange(at, tap(at, axis, 0));
      for (Dim i = 1; i < window_.taps[axis]; ++i) {
        const Value next = tap(all, axis, i);
        const Value wins = at < 0 || !(next <= best || is_nan(best));
        at = where(wins, tap(all_at, axis, i), at);
        best = where(wins, next, best);
      }
    }
    return {best, at};
  }

  Window window_;
  Value x_;
  bool rounds_up_;
};

/// The position of each element in the flattened `x`. In column-major order, only the spatial axes are reversed.
inline Value flat_positions(const Value& x, bool column_major) {
  IntegerList order;
  for (int axis = 0; axis < x.rank(); ++axis) order.push_back(column_major && axis > 1 ? x.rank() + 1 - axis : axis);
  return transpose(reshape_like(range(element_count(x)), transpose(x, order)), order);
}

inline Values import_max_pool(const OnnxNode& n) {
  const PoolingWindow window(n);
  const bool column_major = n.attr<bool>("storage_order", false);
  const Value maxima = channels_first(window.maxima());
  if (!n.wants(1)) return maxima;
  return {maxima, channels_first(window.at_maxima(channels_last(flat_positions(n[0], column_major))))};
}

inline Value import_max_unpool(const OnnxNode& n) {
  const Value x = n[0];
  const Window window(n, Shape::unknown(spatial_rank(x)));
  std::vector<Value> sizes = sizes_of(x);
  for (int axis = 0; axis < window.axes(); ++axis) {
    const auto [before, after] = window.pads[static_cast<std::size_t>(axis)];
    Value& size = sizes[static_cast<std::size_t>(axis) + 2];
    size = (size - 1) * window.strides[axis] + (window.extent(axis) - before - after);
  }
  Value shape = stack(sizes);
  // ONNX's releases disagree on whether the indices then count in the given shape or in the natural one.
  if (n.has(2)) shape = only_if(n[2] == shape, shape, "MaxUnpool's output_shape is not the one that its window gives");
  const Value blank = zeros(shape, x.dtype());
  const Value positions = reshape(with_same_shape(n[1].edge(), x.edge()), {-1, 1});
  return reshape_like(scatter_nd(flatten(blank), positions, flatten(x)), blank);
}

/// The `p`-norm, from a function that sums magnitudes. As for `norm`, its gradient at 0 is 0.
template <class Sum> Value pooled_norm(const OnnxNode& n, const Value& x, const Sum& sum) {
  const Dim p = checked_count(n.attr<Dim>("p", 2), "p");
  const Value total = sum(pow(abs(x), p));
  return where(total == 0, 0, pow(total, 1 / static_cast<double>(p)));
}

/// Reduces the spatial axes. That is done with the channels last, which is how a convolution leaves them.
template <class Reduction> Value pooled_globally(const Value& x, const Reduction& reduce) {
  IntegerList axes;
  for (int axis = 1; axis + 1 < x.rank(); ++axis) axes.push_back(axis);
  return channels_first(reduce(channels_last(x), Axes(axes), true));
}

inline void add_pooling_ops(OnnxTable& table) {
  table["MaxPool"] = import_max_pool;
  table["MaxUnpool"] = [](const OnnxNode& n) -> Values { return import_max_unpool(n); };
  table["AveragePool"] = [](const OnnxNode& n) -> Values {
    return channels_first(PoolingWindow(n).means(n.attr<bool>("count_include_pad", false)));
  };
  table["LpPool"] = [](const OnnxNode& n) -> Values {
    const PoolingWindow window(n);
    return channels_first(pooled_norm(n, window.input(), [&](const Value& powers) { return window.sums(powers); }));
  };
  table["GlobalAveragePool"] = [](const OnnxNode& n) -> Values { return pooled_globally(n[0], untyped::reduce_mean); };
  table["GlobalMaxPool"] = [](const OnnxNode& n) -> Values { return pooled_globally(n[0], untyped::reduce_max); };
  table["GlobalLpPool"] = [](const OnnxNode& n) -> Values {
    return pooled_norm(n, n[0], [](const Value& powers) { return pooled_globally(powers, untyped::reduce_sum); });
  };
}

}  // namespace weft::detail::onnx
