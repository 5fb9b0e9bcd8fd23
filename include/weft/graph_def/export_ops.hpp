#pragma once

#include <algorithm>
#include <cstddef>
#include <numeric>
#include <optional>
#include <string>
#include <utility>
#include <vector>

#include "weft/graph_def/export_indexing.hpp"
#include "weft/graph_def/export_shapes.hpp"
#include "weft/model/view_rules.hpp"
#include "weft/ops/argmax.hpp"
#include "weft/ops/array_ops.hpp"
#include "weft/ops/check_numerics.hpp"
#include "weft/ops/nn_ops.hpp"
#include "weft/rnn/flat_cell.hpp"

// How each of weft's ops is written in TensorFlow's.
namespace weft::detail::exports {

using Dims = std::vector<Dim>;

/// Writes an op that has TensorFlow's name and inputs.
inline void with_attrs(ExportedNode& n, Attrs attrs) {
  attrs.emplace("T", n.node.inputs[0]->dtype);
  n.finish(n.node.op->type, n.inputs(), std::move(attrs));
}

inline void without_attrs(ExportedNode& n) { with_attrs(n, {}); }
inline void without_dtype(ExportedNode& n) { n.finish(n.node.op->type, n.inputs(), {}); }
inline void identity(ExportedNode& n) { n.finish_as_identity(n.input(0)); }

/// Writes an op whose further inputs are lists. Their dtype is the attribute `index_attr`.
inline void with_lists(ExportedNode& n, const char* type, const char* index_attr, const std::vector<Dims>& lists,
                       Attrs attrs) {
  const bool wide = !std::all_of(lists.begin(), lists.end(), &ExportedNode::fit_int32);
  std::vector operands{n.input(0)};
  for (const Dims& list : lists) operands.push_back(n.integers(list, {list.size()}, wide));
  attrs.insert({{"T", operands[0].dtype}, {index_attr, operands[1].dtype}});
  n.finish(type, operands, std::move(attrs));
}

/// Writes an op whose second input is one integer.
inline void with_integer(ExportedNode& n, Dim value, Attrs attrs = {}) {
  attrs.emplace("T", n.node.inputs[0]->dtype);
  n.finish(n.node.op->type, {n.input(0), n.integer(value)}, std::move(attrs));
}

inline Dims all_axes(int rank) {
  Dims axes(static_cast<std::size_t>(rank));
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

inline Dims listed_axes(ExportedNode& n, const Axes& axes) { return axes.is_all() ? all_axes(n.rank(0)) : axes.list(); }

inline void cast(ExportedNode& n) { n.finish("Cast", {n.input(0)}, {{"SrcT", n.input(0).dtype}, {"DstT", n.dtype()}}); }

inline void leaky_relu(ExportedNode& n) {
  const Edge alpha = n.node.inputs[1];
  const Exported x = n.input(0);
  if (as_constant(*alpha->node) != nullptr && alpha->shape.rank() == 0 && x.dtype == DType::float32)
    return n.finish("LeakyRelu", {x}, {{"T", x.dtype}, {"alpha", *as_constant(*alpha->node)->data<float>()}});
  const Exported positive = n.helper("Greater", DType::boolean, {x, n.constant({x.dtype, {}})}, {{"T", x.dtype}});
  n.finish("SelectV2", {positive, x, n.apply("Mul", {n.input(1), x})}, {{"T", x.dtype}});
}

inline void matmul(ExportedNode& n) {
  const auto [transpose_a, transpose_b] = n.attrs<MatMul>();
  if (n.node.inputs[0]->shape.rank() == 2 && n.node.inputs[1]->shape.rank() == 2)
    return with_attrs(n, {{"transpose_a", transpose_a}, {"transpose_b", transpose_b}});
  n.finish("BatchMatMulV2", n.inputs(), {{"T", n.dtype()}, {"adj_x", transpose_a}, {"adj_y", transpose_b}});
}

inline void reduction(ExportedNode& n) {
  const auto& reduce = n.attrs<Reduce>();
  Exported x = n.input(0);
  const bool flattens =
      reduce.axes.is_all() && !n.node.inputs[0]->shape.has_rank() && n.node.output()->shape.rank() == 0;
  if (flattens) x = n.helper("Reshape", x.dtype, {x, n.integers({-1})}, {{"T", x.dtype}});
  Attrs attrs{{"keep_dims", reduce.keepdims}};
  if (x.dtype != DType::boolean) attrs.emplace("T", x.dtype);
  n.finish(n.node.op->type, {x, n.integers(flattens ? Dims{0} : listed_axes(n, reduce.axes))}, attrs);
}

inline void reduced_count(ExportedNode& n) {
  std::vector<Exported> sizes;
  for (const Dim axis : listed_axes(n, n.attrs<ReducedCount>().axes))
    sizes.push_back(export_size(n, n.node.inputs[0], axis));
  const Exported count = n.apply("Prod", {export_pack(n, sizes), n.integer(0)});
  n.finish("Cast", {count}, {{"SrcT", count.dtype}, {"DstT", n.dtype()}});
}

inline void arg_extreme(ExportedNode& n) { with_integer(n, n.attrs<ArgExtreme>().axis, {{"output_type", n.dtype()}}); }

template <class Kind> void cumulative(ExportedNode& n) {
  const auto [axis, exclusive, reverse] = n.attrs<Kind>();
  with_integer(n, axis, {{"exclusive", exclusive}, {"reverse", reverse}});
}

inline void reshape(ExportedNode& n) {
  if (only_checks_shape(n.node)) return identity(n);
  if (n.node.op->is<TiledShapeByCarrier>()) return tile_by_carrier(n);
  if (n.node.inputs[0]->node->op->is<Scatter>()) return tensor_scatter(n);
  const Exported shape = export_reshaped_shape(n);
  n.finish("Reshape", {n.input(0), shape}, {{"T", n.dtype()}, {"Tshape", shape.dtype}});
}

inline void squeeze(ExportedNode& n) {
  // To TensorFlow, an empty list means all axes.
  const Axes& axes = n.attrs<Squeeze>().axes;
  if (!axes.is_all() && axes.list().empty()) return identity(n);
  with_attrs(n, {{"squeeze_dims", axes.list()}});
}

inline void broadcast(ExportedNode& n) {
  const Exported shape = export_shape(n, n.node.op->is<BroadcastLike>() ? n.node.inputs[1] : n.node.output());
  n.finish("BroadcastTo", {n.input(0), shape}, {{"T", n.dtype()}, {"Tidx", shape.dtype}});
}

inline void zero_state(ExportedNode& n) {
  const auto batch = [&](int /*axis*/) { return export_size(n, n.node.inputs[0], n.attrs<ZeroState>().batch_axis); };
  n.finish("Fill", {export_result_shape(n, batch), n.constant({n.dtype(), {}})}, {{"T", n.dtype()}});
}

inline void repeat(ExportedNode& n) {
  const Exported multiples = n.integers({1, n.attrs<RepeatMiddle>().times, 1});
  n.finish("Tile", {n.input(0), multiples}, {{"T", n.dtype()}, {"Tmultiples", multiples.dtype}});
}

/// Any `ReadView` that is a transpose or a slice.
inline void view(ExportedNode& n) {
  const Op& op = *n.node.op;
  const Edge x = n.node.inputs[0];
  const auto with = [&](const char* type, const char* index_attr, const std::vector<Dims>& lists, Attrs attrs = {}) {
    with_lists(n, type, index_attr, lists, std::move(attrs));
  };
  if (const std::optional<Dims> perm = as_permutation(op, x)) return with("Transpose", "Tperm", {*perm});
  if (const auto* reverse = op.as<Reverse>()) return with("ReverseV2", "Tidx", {listed_axes(n, reverse->axes)});
  if (const auto* box = op.as<BoxSlice>()) return with("Slice", "Index", {box->begin, box->size});
  if (op.is<TensorDiagonal>()) return without_attrs(n);
  if (const auto* diagonal = op.as<MatrixDiagonal>())
    return n.finish("MatrixDiagPartV3", {n.input(0), n.integer(diagonal->k), n.constant({n.dtype(), {}})},
                    {{"T", n.dtype()}});
  const std::optional<StridedSlice> slice = as_strided_slice(op, x);
  if (!slice) n.refuse("this form of it has no counterpart in TensorFlow");
  with("StridedSlice", "Index", {slice->begin, slice->end, slice->strides},
       {{"begin_mask", Dim{slice->masks.begin_mask}},
        {"end_mask", Dim{slice->masks.end_mask}},
        {"ellipsis_mask", Dim{slice->masks.ellipsis_mask}},
        {"new_axis_mask", Dim{slice->masks.new_axis_mask}},
        {"shrink_axis_mask", Dim{slice->masks.shrink_axis_mask}}});
}

inline void join(ExportedNode& n) {
  const Seam seam = n.attrs<Join>().seam;
  std::vector<Exported> operands = n.inputs();
  Attrs attrs{{"T", n.dtype()}, {"N", operands.size()}};
  if (seam.is_stacked) {
    attrs.emplace("axis", seam.axis);
  } else {
    if (operands.size() == 1) return identity(n);
    operands.push_back(n.integer(seam.axis));
  }
  n.finish(n.node.op->type, operands, attrs);
}

inline void split(ExportedNode& n) {
  const auto& [dtype, cut, seam, parts, sizes] = n.attrs<Split>();
  if (cut == Split::Cut::unstacked) return with_attrs(n, {{"num", parts}, {"axis", seam.axis}});
  const Attrs attrs{{"T", dtype}, {"num_split", parts}};
  if (cut == Split::Cut::equal) return n.finish("Split", {n.integer(seam.axis), n.input(0)}, attrs);
  n.finish("SplitV", {n.input(0), n.integers(sizes, {parts}, true), n.integer(seam.axis)}, attrs);
}

inline void pad(ExportedNode& n) {
  const Margins& margins = n.attrs<ConstantPad>().margins;
  const Exported paddings = n.integers(attribute_of(margins), {margins.size(), 2});
  n.finish("PadV2", {n.input(0), paddings, n.input(1)}, {{"T", n.dtype()}, {"Tpaddings", paddings.dtype}});
}

inline void gather(ExportedNode& n) {
  const Op& indexer = *n.node.inputs[1]->node->op;
  if (indexer.is<NdRows>()) return gather_nd(n);
  if (indexer.is<NumberDistinct>()) {
    if (n.node.inputs[0] != n.node.inputs[1]->node->inputs[0]) n.refuse("it is part of a gradient of unique");
    return n.finish_as_identity({n.input(1).name, n.dtype()});
  }
  const Lookup& lookup = n.attrs<Gather>().lookup;
  const Dim batch_dims = lookup.batch_dims < 0 ? lookup.batch_dims + n.rank(1) : lookup.batch_dims;
  const Exported axis = n.integer(lookup.axis.value_or(batch_dims));
  n.finish("GatherV2", {n.input(0), n.input(1), axis},
           {{"Tparams", n.dtype()}, {"Tindices", DType::int64}, {"Taxis", axis.dtype}, {"batch_dims", batch_dims}});
}

inline void one_hot(ExportedNode& n) {
  const auto [dtype, depth, axis] = n.attrs<OneHot>();
  n.finish("OneHot", {n.input(0), length(n, depth, 3), n.input(1), n.input(2)},
           {{"T", dtype}, {"axis", axis < -1 ? axis + n.rank(0) + 1 : axis}});
}

inline void top_k(ExportedNode& n) {
  n.finish("TopKV2", {n.input(0), length(n, n.attrs<Largest>().count, 1)}, {{"T", n.dtype()}});
}

inline void measure(ExportedNode& n) {
  Attrs attrs{{"T", n.input(0).dtype}};
  if (n.node.op->type != "Rank") attrs["out_type"] = n.dtype();
  n.finish(n.node.op->type, {n.input(0)}, attrs);
}

inline void placeholder(ExportedNode& n) {
  n.finish(n.node.op->type, n.inputs(), {{"dtype", n.dtype()}, {"shape", n.node.output()->shape}});
}

}  // namespace weft::detail::exports
