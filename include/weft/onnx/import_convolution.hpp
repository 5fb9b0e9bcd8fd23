#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "weft/model/networks.hpp"
#include "weft/onnx/choice.hpp"
#include "weft/onnx/node.hpp"
#include "weft/onnx/window.hpp"
#include "weft/ops/segment.hpp"

namespace weft::detail::onnx {

/// `[a, b, taps...]` as `[taps..., b, a]`. That is weft's filter for Conv, and for ConvTranspose too.
inline Value as_filter(const Value& weights) {
  IntegerList perm;
  for (int axis = 2; axis < weights.rank(); ++axis) perm.push_back(axis);
  perm.insert(perm.end(), {1, 0});
  return transpose(weights, perm);
}

/// The input of a convolution with its channels last. The weights tell its rank.
inline Value convolved_input(const Value& x, const Value& weights) {
  return channels_last(x.set_shape(Shape::unknown(weights.rank())));
}

/// What a node with Conv's attributes makes of `x`, with the channels last.
inline Value convolved(const OnnxNode& n, const Value& x, const Value& weights) {
  const Window window(n, taps_of_weights(weights));
  const Value images = convolved_input(x, weights);
  return convolution(images, as_filter(weights), window.slide(window.padding(images)), n.attr<Dim>("group", 1));
}

inline Value with_bias(const OnnxNode& n, std::size_t input, const Value& y) {
  return n.has(input) ? bias_add(y, n[input]) : y;
}

/// What is cut from each side of the whole transposed convolution. A negative count adds zeros.
inline WindowMargins transposed_margins(const OnnxNode& n, const Window& window, const Value& x) {
  const IntegerList extra = listed_counts(n, "output_padding", window.axes(), 0);
  IntegerList wanted = n.attr<std::vector<Dim>>("output_shape", {});
  if (std::ssize(wanted) == window.axes() + 2) wanted.erase(wanted.begin(), wanted.begin() + 2);
  if (!wanted.empty() && std::ssize(wanted) != window.axes()) fail("output_shape has ", wanted.size(), " entries");
  WindowMargins margins = window.pads;
  for (int axis = 0; axis < window.axes(); ++axis) {
    auto& [before, after] = margins[static_cast<std::size_t>(axis)];
    if (wanted.empty() && !window.is_same()) {
      after -= extra.of_axis(axis);
      continue;
    }
    Dim excess = window.extent(axis) - window.strides[axis];
    if (!wanted.empty()) {
      if (x.size(axis + 1) == None) fail<UnimplementedError>("output_shape needs sizes that are known before a run");
      excess += checked_count(x.size(axis + 1), "a size") * window.strides[axis] -
                checked_count(wanted.of_axis(axis), "output_shape");
    }
    before = window.halves(excess + extra.of_axis(axis)).before;
    after = excess - before;
  }
  return margins;
}

inline Value import_conv_transpose(const OnnxNode& n) {
  const Window window(n, taps_of_weights(n[1]));
  const Value x = convolved_input(n[0], n[1]);
  WindowMargins cut = transposed_margins(n, window, x), added;
  for (WindowPadding::Sides& sides : cut) {
    added.emplace_back(0, std::max<Dim>(-sides.after, 0));
    sides.after = std::max<Dim>(sides.after, 0);
  }
  const Value y = transposed_convolution(x, as_filter(n[1]), window.slide(cut), n.attr<Dim>("group", 1));
  return channels_first(with_bias(n, 2, pad_spatial(y, added)));
}

/// A depthwise convolution of a stream, which carries the steps that the next block still needs.
inline Values import_causal_convolution(const OnnxNode& n) {
  const Value x = n[0].set_shape(Shape::unknown(3)), weights = n[1].set_shape({x.size(1), 1, None});
  const Dim dilation = checked_count(n.attr<Dim>("dilation", 1), "dilation");
  if (weights.size(2) == None) fail<UnimplementedError>("the size of the window must be known before a run");
  const Dim history = (checked_count(weights.size(2), "the size of the window") - 1) * dilation;
  const Value all = n.has(3) ? concat({n[3].set_shape({None, None, history}), x}, 2) : pad(x, {0, 0, 0, 0, history, 0});
  const Value y = with_bias(
      n, 2, depthwise_convolution(channels_last(all), transpose(weights, {2, 0, 1}), {1, Padding::valid, dilation}));
  const bool is_linear = choice(n, "activation", {"none", "silu", "swish"}) == "none";
  return {channels_first(is_linear ? y : silu(y)), slice_along(all, 2, -history, history > 0 ? past_last : 0)};
}

/// Adds each column back to the block of the image that it stands for.
inline Value import_col2im(const OnnxNode& n) {
  const Value columns = n[0].set_shape(Shape::unknown(3));
  const Dim axes = std::max(n[1].size(0), n[2].size(0));
  if (axes < 1 || axes > max_rank - 2) fail<UnimplementedError>("the image must have 1 to 6 axes, known before a run");
  const Value image = n[1].set_shape({axes}), block = n[2].set_shape({axes});
  const Window window(n, Shape::unknown(static_cast<int>(axes)));
  // For each tap and each block, the pixel counted through the whole image, or -1 for padding.
  Value pixels = zeros({1, 1}, DType::int64);
  std::vector<ValueOrNumber> sizes{size_along(columns, 0), 0};
  for (int axis = 0; axis < axes; ++axis) {
    const Value size = element(image, axis), taps = element(block, axis);
    const auto [before, after] = window.pads[static_cast<std::size_t>(axis)];
    const Value blocks =
        floordiv(size + before + after - (taps - 1) * window.dilations[axis] - 1, window.strides[axis]);
    const Value at = expand_dims(expand_dims(range(taps) * window.dilations[axis] - before, 1), 1) +
                     range(blocks + 1) * window.strides[axis];
    const Value outer = expand_dims(expand_dims(pixels, 1), 3);
    pixels = reshape(where(outer >= 0 && at >= 0 && at < size, outer * size + at, -1),
                     {size_along(pixels, 0) * taps, size_along(pixels, 1) * (blocks + 1)});
    sizes.emplace_back(size);
  }
  const Value taps = reduce_prod(block), channels = floordiv(size_along(columns, 1), taps);
  sizes[1] = channels;
  const Value terms = transpose(reshape(columns, {sizes[0], channels, taps, size_along(columns, 2)}), {2, 3, 0, 1});
  const IntegerArgument count(reduce_prod(image).edge());
  const OpPtr sum = dispatch("Col2Im", terms.dtype(), numeric_dtypes,
                             []<class T>(T /*zero*/) { return op_for<T>(SegmentReduce{Combine::add, false, false}); });
  return reshape(move_axis(add_segment_reduce(sum, terms.edge(), pixels.edge(), &count, {}), 0, 2), sizes);
}

inline void add_convolution_ops(OnnxTable& table) {
  table["Conv"] = [](const OnnxNode& n) -> Values { return channels_first(with_bias(n, 2, convolved(n, n[0], n[1]))); };
  table["ConvTranspose"] = [](const OnnxNode& n) -> Values { return import_conv_transpose(n); };
  table["CausalConvWithState"] = import_causal_convolution;
  table["Col2Im"] = [](const OnnxNode& n) -> Values { return import_col2im(n); };
}

}  // namespace weft::detail::onnx
