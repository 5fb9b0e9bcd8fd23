#pragma once

#include <cstddef>
#include <vector>

#include "weft/graph_def/export_shapes.hpp"
#include "weft/ops/array_ops.hpp"

// The ops that index, and those whose sizes are tensors. Several are a few nodes in weft and one in TensorFlow; the
// last node then writes the op from the first one's inputs.
namespace weft::detail::exports {

inline Exported as_int64(ExportedNode& n, const Exported& integers) { return n.cast(integers, DType::int64); }

/// The `Length` of an op with so many `other_inputs`, as an int32 scalar.
inline Exported length(ExportedNode& n, Dim number, std::size_t other_inputs) {
  return n.node.inputs.size() > other_inputs ? export_size(n, n.node.inputs.back(), 0) : n.integer(number);
}

inline void row_index(ExportedNode& n) {
  const Exported index = as_int64(n, n.input(0));
  const Exported from_end = n.apply("AddV2", {index, as_int64(n, export_size(n, n.node.inputs[1], 0))});
  const Exported is_negative = n.compare("Less", index, n.scalar(DType::int64, 0));
  n.finish("SelectV2", {is_negative, from_end, index}, {{"T", DType::int64}});
}

inline void read_block(ExportedNode& n) {
  const Edge block = n.node.inputs[3];
  const Exported size = block->node->op->is<SliceShape>() ? n.use(block->node->inputs[1]) : export_shape(n, block);
  n.finish("Slice", {n.input(0), n.input(1), as_int64(n, size)}, {{"T", n.dtype()}, {"Index", DType::int64}});
}

inline void write_block(ExportedNode& n) {
  if (!n.attrs<WriteBlock>().has_background) n.refuse("it is the gradient of a slice");
  const Exported flat = n.use(n.node.inputs[2]->node->inputs[0]);
  const Exported paddings = n.helper("Reshape", flat.dtype, {flat, n.integers({-1, 2})}, {{"T", flat.dtype}});
  n.finish("PadV2", {n.input(0), paddings, n.input(4)}, {{"T", n.dtype()}, {"Tpaddings", paddings.dtype}});
}

inline void tile_by_carrier(ExportedNode& n) {
  const Exported multiples = export_shape(n, n.node.inputs[2]);
  n.finish("Tile", {n.input(1), multiples}, {{"T", n.dtype()}, {"Tmultiples", multiples.dtype}});
}

/// For the `Gather` that reads the rows of an `NdRows`.
inline void gather_nd(ExportedNode& n) {
  const Node& rows = *n.node.inputs[1]->node;
  if (rows.op->as<NdRows>()->batch_dims != 0) n.refuse("TensorFlow's op has no batch_dims");
  if (!n.node.inputs[0]->node->op->is<MergedIndexedAxes>()) n.refuse("it is the gradient of a scatter");
  const Exported indices = n.use(rows.inputs[0]);
  n.finish("GatherNd", {n.use(rows.inputs[1]), indices}, {{"Tparams", n.dtype()}, {"Tindices", indices.dtype}});
}

/// For the `Reshape` that follows a `Scatter`.
inline void tensor_scatter(ExportedNode& n) {
  const Node& scatter = *n.node.inputs[0]->node;
  if (!scatter.inputs[0]->node->op->is<MergedIndexedAxes>()) n.refuse("it is the gradient of a scatter");
  const Edges& indexed = scatter.inputs[0]->node->inputs;
  n.finish(scatter.op->type, {n.use(indexed[0]), n.use(indexed[1]), n.use(scatter.inputs[2])},
           {{"T", n.dtype()}, {"Tindices", indexed[1]->dtype}});
}

inline void segment_reduce(ExportedNode& n) {
  std::vector operands = n.inputs();
  if (!n.attrs<SegmentReduce>().is_sorted) operands.push_back(export_size(n, n.node.inputs[2], 0));
  n.finish(n.node.op->type, operands, {{"T", n.dtype()}, {"Tindices", DType::int64}});
}

/// The first output becomes the distinct elements themselves, which the `Gather` that follows passes on.
inline void number_distinct(ExportedNode& n) {
  n.finish("UniqueWithCounts", {n.input(0)},
           {{"T", n.input(0).dtype}, {"out_idx", n.attrs<NumberDistinct>().out_type}});
}

inline void roll(ExportedNode& n) {
  const Roll& roll = n.attrs<Roll>();
  const DType dtype = n.node.inputs[1]->dtype;
  const Exported shifts = n.helper("Reshape", dtype, {n.input(1), n.integers({-1})}, {{"T", dtype}});
  Exported shift = n.helper("GatherV2", dtype, {shifts, n.integers({roll.entry}), n.integer(0)},
                            {{"Tparams", dtype}, {"Tindices", DType::int32}, {"Taxis", DType::int32}});
  if (roll.backwards) shift = n.apply("Neg", {shift});
  n.finish("Roll", {n.input(0), shift, n.integers({roll.axes.of_axis(roll.entry)})},
           {{"T", n.dtype()}, {"Tshift", dtype}, {"Taxis", DType::int32}});
}

}  // namespace weft::detail::exports
