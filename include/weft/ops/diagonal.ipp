#pragma once

#include <algorithm>
#include <cstddef>
#include <limits>
#include <memory>
#include <optional>

#include "weft/backend/cpu/strided_copy.hpp"
#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/arguments.hpp"
#include "weft/ops/diagonal.hpp"

namespace weft::detail {

WEFT_INLINE void require_matrices(const Shape& shape) {
  if (shape.has_rank() && shape.rank() < 2) fail("a matrix needs two axes, but the shape is ", shape);
}

/// How far diagonal `k` lies from the main one.
WEFT_INLINE Dim diagonal_distance(Dim k) {
  if (k == std::numeric_limits<Dim>::min()) fail("no matrix has a diagonal ", k);
  return k < 0 ? -k : k;
}

WEFT_INLINE StridedView MatrixDiagonal::operator()(const Shape& shape) const {
  require_matrices(shape);
  StridedView view(shape);
  if (!shape.has_rank()) return view;
  const int batch_rank = shape.rank() - 2;
  // The diagonal starts some way along one axis, and at the start of the other.
  const int shifted = k < 0 ? batch_rank : batch_rank + 1;
  const int other = k < 0 ? batch_rank + 1 : batch_rank;
  const Dim distance = diagonal_distance(k);
  if (shape[shifted] != None && distance > shape[shifted]) fail("shape ", shape, " has no diagonal ", k);
  const Dim count = shape[shifted] == None ? None : std::min(shape[shifted] - distance, shape[other]);
  for (int axis = 0; axis < batch_rank; ++axis) view.take_all(axis);
  view.take(shifted, distance, count);
  view.layout.stride(batch_rank) += ItemLayout::dense(shape).stride(other);
  return view;
}

WEFT_INLINE StridedView TensorDiagonal::operator()(const Shape& shape) const {
  StridedView view(shape);
  if (!shape.has_rank()) return view;
  const int half = shape.rank() / 2;
  const Shape first = sub_shape(shape, 0, half);
  const Shape second = sub_shape(shape, half, shape.rank());
  if (half == 0 || !first.is_compatible_with(second)) {
    fail("a tensor with a diagonal has one list of sizes twice, but the shape is ", shape);
  }
  for (int axis = 0; axis < half; ++axis) {
    view.take(axis, 0, std::max(first[axis], second[axis]));
    view.layout.stride(axis) += ItemLayout::dense(shape).stride(half + axis);
  }
  return view;
}

WEFT_INLINE StridedView SwapMatrixAxes::operator()(const Shape& shape) const {
  require_matrices(shape);
  StridedView view(shape);
  if (!shape.has_rank()) return view;
  for (int axis = 0; axis < shape.rank() - 2; ++axis) view.take_all(axis);
  view.take_all(shape.rank() - 1);
  view.take_all(shape.rank() - 2);
  return view;
}

template <> class OpFor<ZerosAroundDiagonal> final : public OpWith<ZerosAroundDiagonal> {
 public:
  explicit OpFor(const ZerosAroundDiagonal& given)
      : OpWith(given, "ZerosAroundDiagonal", {given.dtype}, {.uses = {Use::shape}}) {}

  Shapes infer(const Shapes& inputs) const override {
    const Shape& diagonal = inputs[0];
    if (diagonal.rank() == 0) fail("a diagonal needs an axis, but this one is a scalar");
    if (!attrs.k) return {join_shapes(diagonal, diagonal)};
    const Dim side = size_sum(diagonal[-1], diagonal_distance(*attrs.k));
    return {join_shapes(diagonal.with(-1, side), {side})};
  }

  Kernel lower(const Binding& binding) const override { return zeros_kernel(binding.outputs[0], attrs.dtype); }
};

template <> class OpFor<SetDiagonal> final : public OpWith<SetDiagonal> {
 public:
  explicit OpFor(const SetDiagonal& given) : OpWith(given, "MatrixSetDiag", {given.dtype}) {}

  Shapes infer(const Shapes& inputs) const override {
    const Shape wanted = MatrixDiagonal{attrs.k}(inputs[0]).shape;
    if (!wanted.is_compatible_with(inputs[1])) {
      fail("diagonal ", attrs.k, " of shape ", inputs[0], " has shape ", wanted, ", not ", inputs[1]);
    }
    return {inputs[0]};
  }

  Kernel lower(const Binding& binding) const override {
    const StridedView view = MatrixDiagonal{attrs.k}(binding.inputs[0]);
    const std::size_t item = size_of(attrs.dtype);
    const StridedCopy copy(view.shape, ItemLayout::dense(view.shape), view.layout, item, binding.threads());
    return Call{[copy, bytes = count_of(binding.inputs[0]) * item](const Frame& frame) {
      std::copy_n(frame.input<std::byte>(0), bytes, frame.output<std::byte>());
      copy.run(frame.input<std::byte>(1), frame.output<std::byte>(), frame.pool);
    }};
  }

  void gradient(Backward& backward) const override {
    const Edge g = backward.upstream_edge();
    const Node& node = backward.node();
    if (backward.wants(0)) backward.give(0, add_node(node.op, {g, full_like(node.inputs[1], 0)}, {}).output());
    if (backward.wants(1)) backward.give(1, read_view(g, MatrixDiagonal{attrs.k}));
  }
};

/// Zeros in the shape of `like`, with `diagonal` where `rule` would read it.
template <class Rule> Edge write_diagonal(Edge diagonal, Edge like, const Rule& rule, Name name) {
  const WriteView write{std::static_pointer_cast<const ReadView>(make_op<ReadViewBy<Rule>>(rule, like->dtype))};
  return add_node(op_for(write), {diagonal, like}, name).output();
}

WEFT_INLINE Edge embed_diagonal(Edge diagonal, std::optional<Dim> k, Name name) {
  const OpScope scope(diagonal, name);
  const Edge zeros = add_node(op_for(ZerosAroundDiagonal{diagonal->dtype, k}), {diagonal}, {}).output();
  return k ? write_diagonal(diagonal, zeros, MatrixDiagonal{*k}, scope.result())
           : write_diagonal(diagonal, zeros, TensorDiagonal{}, scope.result());
}

WEFT_INLINE Edge identity_like(Edge like, Name name) {
  return write_diagonal(full_like(read_view(like, MatrixDiagonal{}), 1), like, MatrixDiagonal{}, name);
}

WEFT_INLINE Edge add_eye(DType dtype, Dim rows, const EyeOptions& options, Location where) {
  const OpScope scope(default_store(), Name(options.name, where).value_or("eye"));
  const Shape shape = concerning(
      "eye", where, [&] { return join_shapes(options.batch_shape, {rows, options.num_columns.value_or(rows)}); });
  return identity_like(add_filled(dtype, shape, 0, "zeros"), scope.result());
}

}  // namespace weft::detail
