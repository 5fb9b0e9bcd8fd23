#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <numeric>
#include <vector>

#include "weft/graph_def/export_shapes.hpp"

// How each of weft's ops is written in TensorFlow's.
namespace weft::detail::exports {

using Dims = std::vector<Dim>;

/// The op has TensorFlow's name and inputs, and its settings are attributes.
inline void as_it_is(ExportedNode& n) { n.finish(n.node.op->type, n.inputs(), {{"T", n.node.inputs[0]->dtype}}); }
inline void without_dtype(ExportedNode& n) { n.finish(n.node.op->type, n.inputs(), {}); }
inline void identity(ExportedNode& n) { n.finish_as_identity(n.input(0)); }

/// Some settings are further inputs, whose dtype is the attribute `index_attr`.
inline void with_lists(ExportedNode& n, const char* index_attr, const std::vector<Dims>& lists) {
  const bool wide = !std::all_of(lists.begin(), lists.end(), &ExportedNode::fit_int32);
  std::vector operands{n.input(0)};
  for (const Dims& list : lists) operands.push_back(n.integers(list, {list.size()}, wide));
  n.finish(n.node.op->type, operands, {{"T", operands[0].dtype}, {index_attr, operands[1].dtype}});
}

inline Dims all_axes(int rank) {
  Dims axes(static_cast<std::size_t>(rank));
  std::iota(axes.begin(), axes.end(), 0);
  return axes;
}

inline Dims listed_axes(ExportedNode& n) { return n.has("axis") ? n.take<Dims>("axis") : all_axes(n.rank(0)); }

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
  if (n.node.inputs[0]->shape.rank() == 2 && n.node.inputs[1]->shape.rank() == 2) return as_it_is(n);
  n.finish("BatchMatMulV2", n.inputs(),
           {{"T", n.dtype()}, {"adj_x", n.take<bool>("transpose_a")}, {"adj_y", n.take<bool>("transpose_b")}});
}

inline void reduction(ExportedNode& n) {
  Exported x = n.input(0);
  const bool flattens = !n.has("axis") && !n.node.inputs[0]->shape.has_rank() && n.node.output()->shape.rank() == 0;
  if (flattens) x = n.helper("Reshape", x.dtype, {x, n.integers({-1})}, {{"T", x.dtype}});
  const Exported axes = n.integers(flattens ? Dims{0} : listed_axes(n));
  n.finish(n.node.op->type, {x, axes}, x.dtype == DType::boolean ? Attrs{} : Attrs{{"T", x.dtype}});
}

inline void reduced_count(ExportedNode& n) {
  std::vector<Exported> sizes;
  for (const Dim axis : listed_axes(n)) sizes.push_back(export_size(n, n.node.inputs[0], axis));
  const Exported count = n.apply("Prod", {export_pack(n, sizes), n.integer(0)});
  n.finish("Cast", {count}, {{"SrcT", count.dtype}, {"DstT", n.dtype()}});
}

inline void arg_extreme(ExportedNode& n) {
  n.finish(n.node.op->type, {n.input(0), n.integer(n.take<Dim>("dimension"))},
           {{"T", n.input(0).dtype}, {"output_type", n.dtype()}});
}

inline void reshape(ExportedNode& n) {
  // The second input may only lend its shape, which then need not be known at all.
  const Shape probe{2, 3, 5, 7, 11, 13, 17};
  const auto lends_shape = [&] {
    try {
      return n.node.inputs.size() == 2 && n.node.op->infer({Shape::unknown(), probe})[0] == probe;
    } catch (const InvalidArgumentError&) {
      return false;
    }
  };
  const Exported shape = lends_shape() ? export_shape(n, n.node.inputs[1]) : export_result_shape(n, 1);
  n.finish("Reshape", {n.input(0), shape}, {{"T", n.dtype()}, {"Tshape", shape.dtype}});
}

inline void broadcast(ExportedNode& n) {
  const Exported shape = n.node.inputs.size() == 2 ? export_shape(n, n.node.inputs[1]) : export_result_shape(n);
  n.finish("BroadcastTo", {n.input(0), shape}, {{"T", n.dtype()}, {"Tidx", shape.dtype}});
}

inline void zeros(ExportedNode& n) {
  n.finish("Fill", {export_result_shape(n), n.constant({n.dtype(), {}})}, {{"T", n.dtype()}});
}

inline void repeat(ExportedNode& n) {
  const Exported multiples = n.integers({1, n.node.output()->shape[1], 1});
  n.finish("Tile", {n.input(0), multiples}, {{"T", n.dtype()}, {"Tmultiples", multiples.dtype}});
}

inline void transpose(ExportedNode& n) {
  const bool reverses = n.has("reverses_axes") && n.take<bool>("reverses_axes");
  Dims perm = reverses ? all_axes(n.rank(0)) : n.take<Dims>("perm");
  if (reverses) std::reverse(perm.begin(), perm.end());
  for (Dim& axis : perm) axis += axis < 0 ? std::ssize(perm) : 0;
  with_lists(n, "Tperm", {perm});
}

inline void join(ExportedNode& n) {
  std::vector<Exported> operands = n.inputs();
  const Attrs attrs{{"T", n.dtype()}, {"N", operands.size()}};
  if (n.node.op->type == "ConcatV2") {
    if (operands.size() == 1) return identity(n);
    operands.push_back(n.integer(n.take<Dim>("axis")));
  }
  n.finish(n.node.op->type, operands, attrs);
}

inline void split(ExportedNode& n) {
  const std::size_t parts = n.node.outputs.size();
  if (n.node.op->type == "Unpack") return n.finish("Unpack", {n.input(0)}, {{"T", n.input(0).dtype}, {"num", parts}});
  const Dim axis = n.take<Dim>("axis");
  const Attrs attrs{{"T", n.dtype()}, {"num_split", parts}};
  if (n.node.op->type == "Split") return n.finish("Split", {n.integer(axis), n.input(0)}, attrs);
  n.rank(0);
  Dims sizes;
  for (const Output& part : n.node.outputs) sizes.push_back(part.shape[static_cast<int>(axis)]);
  n.finish("SplitV", {n.input(0), n.integers(sizes, {parts}, true), n.integer(axis)}, attrs);
}

inline void pad(ExportedNode& n) {
  const Dims margins = n.take<Dims>("paddings");
  const Exported paddings = n.integers(margins, {margins.size() / 2, 2});
  n.finish("PadV2", {n.input(0), paddings, n.input(1)}, {{"T", n.dtype()}, {"Tpaddings", paddings.dtype}});
}

inline void gather(ExportedNode& n) {
  Dim batch_dims = n.take<Dim>("batch_dims");
  if (batch_dims < 0) batch_dims += n.rank(1);
  const Exported axis = n.integer(n.has("axis") ? n.take<Dim>("axis") : batch_dims);
  n.finish("GatherV2", {n.input(0), n.input(1), axis},
           {{"Tparams", n.dtype()}, {"Tindices", DType::int64}, {"Taxis", axis.dtype}, {"batch_dims", batch_dims}});
}

inline void one_hot(ExportedNode& n) {
  const Dim axis = n.take<Dim>("axis");
  n.finish("OneHot", {n.input(0), n.integer(n.take<Dim>("depth")), n.input(1), n.input(2)},
           {{"T", n.dtype()}, {"axis", axis < -1 ? axis + n.rank(0) + 1 : axis}});
}

inline void with_integer(ExportedNode& n, const char* setting) {
  n.finish(n.node.op->type, {n.input(0), n.integer(n.take<Dim>(setting))}, {{"T", n.dtype()}});
}

// TensorFlow's kernels for CPUs ignore or refuse some strides and dilations.
inline void refuse_dilations(ExportedNode& n) {
  if (n.take<Dims>("dilations") != Dims(4, 1)) n.refuse("TensorFlow's op does not dilate");
}

inline void depthwise(ExportedNode& n) {
  refuse_dilations(n);
  const Dims strides = n.take<Dims>("strides");
  if (strides[1] != strides[2]) n.refuse("TensorFlow's op needs equal strides");
  n.finish(n.node.op->type, n.inputs(), {{"T", n.dtype()}, {"strides", strides}});
}

inline void transposed_convolution(ExportedNode& n) {
  refuse_dilations(n);
  n.finish(n.node.op->type, {export_result_shape(n), n.input(1), n.input(0)}, {{"T", n.dtype()}});
}

inline void resize(ExportedNode& n) {
  const std::vector operands{n.input(0), n.integers(n.take<Dims>("size"))};
  if (n.node.op->type == "ResizeBilinear" && n.dtype() != DType::float32)
    n.refuse("TensorFlow's op gives only float32");
  n.finish(n.node.op->type, operands, {{"T", n.dtype()}});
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
