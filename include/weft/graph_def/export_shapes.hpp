#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <vector>

#include "weft/graph_def/exported_node.hpp"
#include "weft/layers/core.hpp"
#include "weft/ops/attention_shapes.hpp"
#include "weft/ops/boolean_mask.hpp"
#include "weft/ops/last_axis.hpp"
#include "weft/ops/reduce.hpp"
#include "weft/ops/shape_carrier.hpp"
#include "weft/ops/tile.hpp"
#include "weft/ops/where.hpp"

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

/// `factor` times the sizes of the axes from `first` up to `last`.
inline Exported export_product(ExportedNode& n, Edge of, int first, int last, Dim factor = 1) {
  std::optional<Exported> product;
  for (int axis = first; axis < last; ++axis) {
    if (of->shape[axis] != None) {
      factor = size_product(factor, of->shape[axis]);
    } else {
      const Exported size = export_size(n, of, axis);
      product = product ? n.apply("Mul", {*product, size}) : size;
    }
  }
  if (!product) return n.integer(factor);
  return factor == 1 ? *product : n.apply("Mul", {*product, n.integer(factor)});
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

/// One size of a Reshape's result, by the kind of its rule.
inline Exported export_reshaped_size(ExportedNode& n, int axis) {
  const Op& op = *n.node.op;
  const Edge x = n.node.inputs[0], like = n.node.inputs.back();
  const Shape& result = n.node.output()->shape;
  const int rank = n.rank(n.node.inputs.size() - 1);
  if (const auto* reduced = op.as<ReducedShape>()) {
    const unsigned dropped = reduced->keepdims ? 0 : reduced->axes.mask_for(like->shape);
    int source = -1;
    for (int kept = 0; kept <= axis; kept += has_axis(dropped, source) ? 0 : 1) ++source;
    return export_size(n, like, source);
  }
  if (const auto* tiled = op.as<TiledShape>())
    return export_product(n, like, axis, axis + 1, tiled->multiples.of_axis(axis));
  if (const auto* around = op.as<AroundTiledAxis>()) {
    if (axis == 0) return export_product(n, like, 0, around->axis);
    Dim times = 1;
    for (int later = around->axis + 1; later < rank; ++later)
      times = size_product(times, around->multiples.of_axis(later));
    return export_product(n, like, around->axis, rank, times);
  }
  if (op.is<Flatten>()) return axis == 0 ? export_size(n, x, 0) : export_product(n, x, 1, rank);
  if (op.is<MatrixShape>()) return axis == 0 ? export_product(n, x, 0, rank - 1) : export_size(n, x, rank - 1);
  if (const auto* masked = op.as<MergedMaskedAxes>()) {
    const int first = normalize_axis(masked->axis, x->shape);
    if (axis == first) return export_product(n, x, first, first + rank);
    return export_size(n, x, axis < first ? axis : axis + rank - 1);
  }
  if ((op.is<SplitLastAxis>() || op.is<JoinLastAxes>()) && axis < std::min(rank, result.rank()) - 1)
    return export_size(n, x, axis);
  if (op.is<ChannelGroups>() && axis < 2) return axis == 0 ? export_size(n, x, 0) : export_product(n, x, 1, rank - 1);
  if (op.is<SeparateHeads>()) return export_size(n, axis == 3 ? x : like, axis);
  if (op.is<GroupedHeads>() && x->shape[1] != None && like->shape[1] > 0)
    return export_product(n, x, axis, axis + 1, axis == 2 ? x->shape[1] / like->shape[1] : 1);
  if (op.is<RowCondition>()) return export_size(n, x, axis);
  if (op.is<EmbeddingRows>()) return axis == 0 ? n.integer(-1) : export_product(n, like, 1, rank);
  n.refuse("too little is known of its shape ", result, "; use set_shape");
}

inline Exported export_reshaped_shape(ExportedNode& n) {
  if (n.node.op->is<SecondShape>()) return export_shape(n, n.node.inputs[1]);
  // TensorFlow works out one size that is given as -1, unless another is 0.
  const Shape& shape = n.node.output()->shape;
  if (std::count(shape.begin(), shape.end(), None) == 1 && std::count(shape.begin(), shape.end(), 0) == 0)
    return n.integers({shape.begin(), shape.end()});
  return export_result_shape(n, [&](int axis) { return export_reshaped_size(n, axis); });
}

}  // namespace weft::detail
