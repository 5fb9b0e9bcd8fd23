#pragma once

#include <algorithm>
#include <cstddef>
#include <string>

#include "weft/graph_def/export_ops.hpp"

// Convolutions, pooling and resizing in TensorFlow's ops.
namespace weft::detail::exports {

inline Attrs attrs_of(const Slide& slide) {
  if (!slide.padding.is_explicit())
    return {{"strides", attribute_of(slide.strides)}, {"padding", attribute_of(slide.padding)}};
  const auto sides = slide.padding.per_axis(2);
  return {{"strides", attribute_of(slide.strides)},
          {"padding", std::string("EXPLICIT")},
          {"explicit_paddings", Dims{0, 0, sides[0].before, sides[0].after, sides[1].before, sides[1].after, 0, 0}}};
}

inline void pool(ExportedNode& n) {
  if (n.attrs<Pool>().pass == PoolPass::average && n.attrs<Pool>().slide.padding.is_explicit())
    n.refuse("TensorFlow's op takes no explicit padding");
  Attrs attrs = attrs_of(n.attrs<Pool>().slide);
  attrs.emplace("ksize", attribute_of(n.attrs<Pool>().ksize));
  with_attrs(n, attrs);
}

inline void convolution(ExportedNode& n) {
  Attrs attrs = attrs_of(n.attrs<Convolution>().slide);
  attrs.emplace("dilations", attribute_of(n.attrs<Convolution>().slide.dilations));
  with_attrs(n, attrs);
}

inline void volume_convolution(ExportedNode& n) {
  const Slide& slide = n.attrs<Convolution>().slide;
  if (slide.padding.is_explicit() || slide.dilations.per_axis(3, "dilations") != Shape{1, 1, 1})
    n.refuse("TensorFlow's op takes neither explicit padding nor dilations");
  const Shape strides = slide.strides.per_axis(3, "strides");
  with_attrs(n,
             {{"strides", Dims{1, strides[0], strides[1], strides[2], 1}}, {"padding", attribute_of(slide.padding)}});
}

/// TensorFlow's kernels for CPUs ignore or refuse some strides and dilations.
inline const Slide& undilated_slide(ExportedNode& n) {
  const Slide& slide = n.attrs<Convolution>().slide;
  if (slide.dilations.height() != 1 || slide.dilations.width() != 1) n.refuse("TensorFlow's op does not dilate");
  return slide;
}

inline void depthwise(ExportedNode& n) {
  const Slide& slide = undilated_slide(n);
  if (slide.strides.height() != slide.strides.width()) n.refuse("TensorFlow's op needs equal strides");
  with_attrs(n, attrs_of(slide));
}

inline void transposed_convolution(ExportedNode& n) {
  const Slide& slide = undilated_slide(n);
  const Edge features = n.node.inputs[0], filter = n.node.inputs[1];
  const auto size_of = [&](int axis) {
    if (n.node.inputs.size() > 2) return export_size(n, n.node.inputs[2], axis);
    if (axis == 0 || axis == 3) return axis == 0 ? export_size(n, features, 0) : export_size(n, filter, 2);
    if (filter->shape[axis - 1] == None) n.refuse("the size of its filter is unknown; use set_shape");
    const Dim stride = axis == 1 ? slide.strides.height() : slide.strides.width();
    Dim overhang = slide.padding == Padding::valid ? std::max<Dim>(filter->shape[axis - 1] - stride, 0) : 0;
    if (slide.padding.is_explicit()) {
      const auto [before, after] = slide.padding.per_axis(2)[static_cast<std::size_t>(axis - 1)];
      const Dim extra = n.attrs<Convolution>().output_padding.value_or(0).per_axis(2, "output_padding", 0)[axis - 1];
      overhang = filter->shape[axis - 1] - stride - before - after + extra;
    }
    const Exported size = export_product(n, {stride, {{features, axis}}});
    return overhang == 0 ? size : n.apply("AddV2", {size, n.integer(overhang)});
  };
  Attrs attrs = attrs_of(slide);
  attrs.emplace("T", n.dtype());
  n.finish(n.node.op->type, {export_result_shape(n, size_of), n.input(1), n.input(0)}, attrs);
}

inline void move_blocks(ExportedNode& n) { with_attrs(n, {{"block_size", n.attrs<MoveBlocks>().block}}); }

inline void resize(ExportedNode& n) {
  const auto& resize = n.attrs<Resize>();
  if (!resize.nearest && n.dtype() != DType::float32) n.refuse("TensorFlow's op gives only float32");
  n.finish(
      n.node.op->type, {n.input(0), n.integers({resize.size.height(), resize.size.width()})},
      {{"T", n.dtype()}, {"align_corners", resize.align_corners}, {"half_pixel_centers", resize.half_pixel_centers}});
}

}  // namespace weft::detail::exports
