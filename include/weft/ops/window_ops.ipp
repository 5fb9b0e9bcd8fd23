#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <vector>

#include "weft/ops/arguments.hpp"
#include "weft/ops/pad.hpp"
#include "weft/ops/window_ops.hpp"

namespace weft::detail {

WEFT_INLINE Shape with_filter_axes(const Shape& shape, int axes) {
  return with_rank(shape, axes + 2,
                   axes == 1   ? "the filter must be [width, in channels, out channels]"
                   : axes == 2 ? "the filter must be [height, width, in channels, out channels]"
                               : "the filter must be [depth, height, width, in channels, out channels]");
}

inline Edge with_unit_axis(Edge x, Dim axis) { return add_reshape("ExpandDims", {x}, ExpandDims{axis}); }

inline Edge rows_as_sequences(Edge rows, Name name) { return add_reshape("Squeeze", {rows}, Squeeze{1}, name); }

WEFT_INLINE Edge add_convolution(OpPtr (*op_with)(const Convolution&), int axes, Convolution attributes, Edge source,
                                 Edge filter, Name name) {
  const bool is_transposed = attributes.role == images_role;
  if (attributes.output_padding && attributes.slide.padding == Padding::valid) attributes.slide.padding = 0;
  if (axes > 1) {
    const Edge result = add_node(op_with(attributes), {source, filter}, name).output();
    if (!is_transposed) require_a_window(source, result, name.location());
    return result;
  }
  Dim history = 0;
  concerning("conv1d", name.location(), [&] {
    with_spatial_axes(source->shape, 1);
    const Dim taps = with_filter_axes(filter->shape, 1)[0];
    attributes.slide = attributes.slide.along_rows();
    if (is_transposed) attributes.shape = with_new_axis(with_spatial_axes(attributes.shape, 1), 1, 1);
    if (auto& extra = attributes.output_padding) extra = SpatialSizes{0, extra->per_axis(1, "output_padding", 0)[0]};
    if (is_transposed || attributes.slide.padding != Padding::causal) return;
    if (taps == None) fail("causal padding needs to know the width of the filter; use set_shape");
    history = size_product(std::max<Dim>(taps - 1, 0), attributes.slide.dilations.width());
    attributes.slide.padding = Padding::valid;
  });
  const OpScope scope(source, name);
  if (history > 0) source = add_pad(source, {{0, 0}, {history, 0}, {0, 0}}, {}, name.location());
  const Edges rows{with_unit_axis(source, 1), with_unit_axis(filter, 0)};
  return rows_as_sequences(add_node(op_with(attributes), rows, {}).output(), scope.result());
}

WEFT_INLINE Shape Pool::pooled_shape(const Shape& input, int axes) const {
  const Shape window = ksize.per_axis(axes, "ksize"), shape = with_spatial_axes(input, axes);
  int axis = 0;
  for (const auto [before, after] : slide.padding.per_axis(axes)) {
    if (std::max(before, after) >= window[axis++])
      fail("a pooling's padding must be smaller than its window ", window, ", but is {", before, ", ", after, "}");
  }
  return slide.output_shape(shape, window, shape[-1]);
}

/// The same pooling along two of a volume's axes, where -1 stands for an axis that is left alone.
inline Pool along_two_axes(const Pool& pool, int rows, int columns) {
  const auto two_of = [&](const Shape& sizes) { return SpatialSizes{sizes[rows], columns < 0 ? 1 : sizes[columns]}; };
  Pool planar{pool.pass,
              two_of(pool.ksize.per_axis(3, "ksize")),
              {two_of(pool.slide.strides.per_axis(3, "strides")), pool.slide.padding},
              pool.counts_padding};
  if (pool.slide.padding.is_explicit()) {
    const std::vector<WindowPadding::Sides> sides = pool.slide.padding.per_axis(3);
    planar.slide.padding = {sides[static_cast<std::size_t>(rows)],
                            columns < 0 ? 0 : sides[static_cast<std::size_t>(columns)]};
  }
  return planar;
}

WEFT_INLINE Edge add_pool(OpPtr (*op_with)(const Pool&), int axes, const Pool& attributes, Edge input, Name name) {
  const auto pool = [&](const Pool& how, Edge images, Name its_name = {}) {
    return add_node(op_with(how), {images}, its_name).output();
  };
  if (axes == 2) {
    const Edge result = pool(attributes, input, name);
    require_a_window(input, result, name.location());
    return result;
  }
  const std::string kind = concat(attributes.pass == PoolPass::maximum ? "MaxPool" : "AvgPool", axes, "D");
  concerning(kind, name.location(), [&] { attributes.pooled_shape(input->shape, axes); });
  const OpScope scope(input, name.value_or(kind));
  if (axes == 1) {
    const Pool along_rows{attributes.pass,
                          {1, attributes.ksize.per_axis(1, "ksize")[0]},
                          attributes.slide.along_rows(),
                          attributes.counts_padding};
    return rows_as_sequences(pool(along_rows, with_unit_axis(input, 1)), scope.result());
  }
  const Edge slices = pool(along_two_axes(attributes, 1, 2), add_reshape("Reshape", {input}, VolumeSlices{}));
  const Edge columns =
      pool(along_two_axes(attributes, 0, -1), add_reshape("Reshape", {slices, input}, SlicesAsPixels{}));
  const Edge result = add_reshape("Reshape", {columns, slices}, PixelsAsSlices{}, scope.result());
  require_a_window(input, result, name.location());
  return result;
}

}  // namespace weft::detail
