#pragma once

#include <cstddef>
#include <optional>
#include <vector>

#include "weft/graph_def/exported_node.hpp"
#include "weft/model/reshaped_sizes.hpp"
#include "weft/ops/shape_carrier.hpp"

// weft's ops derive shapes by rules, where TensorFlow's take them as tensors. This writes those tensors.
namespace weft::detail {

inline Exported export_borrowed_shape(ExportedNode& n, const Node& carrier);

inline Exported export_shape(ExportedNode& n, Edge of) {
  if (of->node->op->is<WithShape>()) return n.use(of->node->inputs[0]);
  if (of->shape.is_fully_defined()) return n.integers({of->shape.begin(), of->shape.end()});
  if (of->node->op->is<BorrowedShape>()) return export_borrowed_shape(n, *of->node);
  return n.helper("Shape", DType::int32, {n.use(of)}, {{"T", of->dtype}, {"out_type", DType::int32}});
}

/// The size of one axis, as an int32 scalar.
inline Exported export_size(ExportedNode& n, Edge of, Dim axis) {
  if (const Dim size = of->shape[static_cast<int>(axis)]; size != None) return n.integer(size);
  const Exported shape = export_shape(n, of);
  return n.cast(
      n.helper("StridedSlice", shape.dtype, {shape, n.integers({axis}), n.integers({axis + 1}), n.integers({1})},
               {{"T", shape.dtype}, {"Index", DType::int32}, {"shrink_axis_mask", 1}}),
      DType::int32);
}

inline Exported export_pack(ExportedNode& n, const std::vector<Exported>& sizes) {
  if (sizes.empty()) return n.integers({});
  return n.helper("Pack", DType::int32, sizes, {{"T", DType::int32}, {"N", sizes.size()}});
}

inline Exported export_borrowed_shape(ExportedNode& n, const Node& carrier) {
  const BorrowedShape& borrowed = *carrier.op->as<BorrowedShape>();
  std::vector<Exported> sizes;
  for (int i = 0; i < carrier.output()->shape.rank(); ++i) {
    const Dim known = carrier.output()->shape[i], source = borrowed.sources.of_axis(i);
    if (known != None || source < 0) {
      sizes.push_back(n.integer(known));
      continue;
    }
    const Exported lent = export_size(n, carrier.inputs[static_cast<std::size_t>(source)], borrowed.axes.of_axis(i));
    const Dim plus = borrowed.numbers.of_axis(i);
    sizes.push_back(plus == 0 ? lent : n.apply("AddV2", {lent, n.integer(plus)}));
  }
  return export_pack(n, sizes);
}

inline Exported export_product(ExportedNode& n, const SizeProduct& size) {
  std::optional<Exported> product;
  for (const auto& [tensor, axis] : size.axes) {
    const Exported next = export_size(n, tensor, axis);
    product = product ? n.apply("Mul", {*product, next}) : next;
  }
  if (!product) return n.integer(size.factor);
  return size.factor == 1 ? *product : n.apply("Mul", {*product, n.integer(size.factor)});
}

/// The shape of the node's own result. `size_of(axis)` writes a size that only a run knows.
template <class SizeOf> Exported export_result_shape(ExportedNode& n, const SizeOf& size_of) {
  const Shape& shape = n.node.output()->shape;
  if (!shape.has_rank()) n.refuse("the rank of its result is unknown; use set_shape");
  if (shape.is_fully_defined()) return n.integers({shape.begin(), shape.end()});
  std::vector<Exported> sizes;
  for (int axis = 0; axis < shape.rank(); ++axis)
    sizes.push_back(shape[axis] == None ? size_of(axis) : n.integer(shape[axis]));
  return export_pack(n, sizes);
}

inline Exported export_reshaped_shape(ExportedNode& n) {
  if (n.node.op->is<SecondShape>()) return export_shape(n, n.node.inputs[1]);
  const SizeProducts products = reshaped_sizes(n.node);
  std::vector<Dim> numbers;
  for (const SizeProduct& size : products) {
    if (size.axes.empty()) numbers.push_back(size.factor);
  }
  if (numbers.size() == products.size()) return n.integers(numbers);
  std::vector<Exported> sizes;
  for (const SizeProduct& size : products) sizes.push_back(export_product(n, size));
  return export_pack(n, sizes);
}

}  // namespace weft::detail
