#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <vector>

#include "weft/graph_def/exported_node.hpp"

// weft's ops derive shapes by rules, where TensorFlow's take them as tensors. This writes those tensors.
namespace weft::detail {

inline Exported export_shape(ExportedNode& n, Edge of) {
  if (of->node->op->type == "WithShape") return n.use(of->node->inputs[0]);
  if (of->shape.is_fully_defined()) return n.integers({of->shape.begin(), of->shape.end()});
  return n.helper("Shape", DType::int32, {n.use(of)}, {{"T", of->dtype}, {"out_type", DType::int32}});
}

/// The size of one axis, as an int32 scalar.
inline Exported export_size(ExportedNode& n, Edge of, Dim axis) {
  if (const Dim size = of->shape[static_cast<int>(axis)]; size != None) return n.integer(size);
  const Exported shape = export_shape(n, of);
  Exported size =
      n.helper("StridedSlice", shape.dtype, {shape, n.integers({axis}), n.integers({axis + 1}), n.integers({1})},
               {{"T", shape.dtype}, {"Index", DType::int32}, {"shrink_axis_mask", 1}});
  if (size.dtype == DType::int32) return size;
  return n.helper("Cast", DType::int32, {size}, {{"SrcT", size.dtype}, {"DstT", DType::int32}});
}

inline Exported export_pack(ExportedNode& n, const std::vector<Exported>& sizes) {
  if (sizes.empty()) return n.integers({});
  return n.helper("Pack", DType::int32, sizes, {{"T", DType::int32}, {"N", sizes.size()}});
}

/// An unknown size of a node's result that is `factor` times one size of an input, plus `offset`.
struct TracedSize {
  Edge input;
  int axis;
  Dim factor, offset;
};

/// Finds out by trying the op's shape rule with that one size filled in: twice to fit the line, and once to check it.
inline std::optional<TracedSize> trace_size(const Node& node, int result_axis, std::size_t input, int axis) {
  const auto result_for = [&](Dim size) {
    Shapes shapes = shapes_of(node.inputs);
    shapes[input] = shapes[input].with(axis, size);
    try {
      return node.op->infer(shapes)[0][result_axis];
    } catch (const InvalidArgumentError&) {
      return None;  // the rule does not leave this size free
    }
  };
  constexpr Dim near = 1008, far = 720719;
  const Dim first = result_for(near), second = result_for(near + 1), third = result_for(far);
  const Dim factor = second - first;
  if (first == None || factor < 1 || (third - first) % factor != 0 || (third - first) / factor != far - near) return {};
  return TracedSize{node.inputs[input], axis, factor, first - factor * near};
}

inline std::optional<Exported> export_traced_size(ExportedNode& n, int result_axis) {
  for (std::size_t input = 0; input < n.node.inputs.size(); ++input) {
    const Shape& shape = n.node.inputs[input]->shape;
    for (int axis = 0; axis < shape.rank(); ++axis) {
      const auto traced = shape[axis] == None ? trace_size(n.node, result_axis, input, axis) : std::nullopt;
      if (!traced) continue;
      Exported size = export_size(n, traced->input, traced->axis);
      if (traced->factor != 1) size = n.apply("Mul", {size, n.integer(traced->factor)});
      return traced->offset == 0 ? size : n.apply("AddV2", {size, n.integer(traced->offset)});
    }
  }
  return std::nullopt;
}

/// The shape of the node's own result, in which `open_sizes` may be -1.
inline Exported export_result_shape(ExportedNode& n, int open_sizes = 0) {
  const Shape& shape = n.node.output()->shape;
  if (!shape.has_rank()) n.refuse("the rank of its result is unknown; use set_shape");
  if (std::count(shape.begin(), shape.end(), 0) != 0) open_sizes = 0;  // next to a 0, a -1 could be anything
  if (std::count(shape.begin(), shape.end(), None) <= open_sizes) return n.integers({shape.begin(), shape.end()});
  std::vector<Exported> sizes;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const auto size = shape[axis] == None ? export_traced_size(n, axis) : n.integer(shape[axis]);
    if (!size && open_sizes-- == 0) n.refuse("too little is known of its shape ", shape, "; use set_shape");
    sizes.push_back(size ? *size : n.integer(-1));
  }
  return export_pack(n, sizes);
}

}  // namespace weft::detail
