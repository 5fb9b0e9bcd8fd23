#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>

#include "weft/onnx/export_translation.hpp"
#include "weft/ops/math.hpp"
#include "weft/ops/matmul.hpp"
#include "weft/ops/normalization.hpp"

// What ONNX has as one op and runs faster so: a product with its bias, and batch normalization.
namespace weft::detail::to_onnx {

inline Views matrix_product(const Source& n) {
  const auto operand = [&](std::size_t input, bool is_transposed) {
    const View view = is_transposed ? n.view(input) : n.views()[input];
    Dims axes = axis_range(0, view.rank());
    if (is_transposed) std::reverse(axes.end() - 2, axes.end());
    return view.picked(axes);
  };
  const View a = operand(0, n.attrs<MatMul>().transpose_a), b = operand(1, n.attrs<MatMul>().transpose_b);
  if (a.rank() != 2 || b.rank() != 2 || !is_floating(n.dtype())) return call("MatMul", {a.value(), b.value()});
  const auto is_swapped = [](const View& view) { return view.axes == Dims{1, 0} && view.stored_rank == 2; };
  return call("Gemm", {is_swapped(a) ? a.stored : a.value(), is_swapped(b) ? b.stored : b.value()},
              {{"transA", is_swapped(a)}, {"transB", is_swapped(b)}});
}

/// The axis of `x` along which a stored vector has an element for each position, if a tensor is that vector.
inline std::optional<Dim> channel_axis(const Source& n, Edge vector, Edge x) {
  const View view = n.translation.view(vector);
  if (view.stored_rank != 1 || view.order().size() != 1 || view.rank() > x->shape.rank()) return std::nullopt;
  const int from_end = static_cast<int>(view.layout()[0]) - view.rank();
  const bool fits = x->shape[from_end] != None && vector->shape[from_end] == x->shape[from_end];
  return fits ? std::optional<Dim>(x->shape.rank() + from_end) : std::nullopt;
}

/// Matches `(x - mean) * (rsqrt(variance + epsilon) * scale) + offset` with stored statistics. Whoever imports
/// BatchNormalization knows that those are not to be trained.
inline std::optional<View> stored_normalization(const Source& n) {
  const auto operands = [&]<class Kind>(Kind /*kind*/, Edge result) -> const Edges* {
    return result != nullptr && result->node->op->is<Kind>() && !n.translation.frozen.is_cut(result)
               ? &result->node->inputs
               : nullptr;
  };
  const auto stored = [&](Edge tensor) { return n.translation.view(tensor).stored; };
  const Edges* const scaled = operands(Mul{}, n.edge(0));
  const Edges* centred = scaled != nullptr ? operands(Sub{}, scaled->at(0)) : nullptr;
  // A layer that may train subtracts the mean in two steps, of which the second is zero in inference.
  if (centred != nullptr && stored(centred->at(1))->uniform == 0 && channel_axis(n, centred->at(1), centred->at(0)))
    centred = operands(Sub{}, centred->at(0));
  if (centred == nullptr) return std::nullopt;
  const Edges* const factor = operands(Mul{}, scaled->at(1));
  const Edges* const root = operands(Rsqrt{}, factor != nullptr ? factor->at(0) : scaled->at(1));
  const Edges* const raised = root != nullptr ? operands(Add{}, root->at(0)) : nullptr;
  if (raised == nullptr) return std::nullopt;

  const Edge x = centred->at(0), mean = centred->at(1), variance = raised->at(0), offset = n.edge(1);
  const std::optional<double> epsilon = stored(raised->at(1))->uniform;
  const std::optional<Dim> channels = channel_axis(n, mean, x);
  const bool has_constants = stored(mean)->weight && stored(variance)->weight && raised->at(1)->shape.rank() == 0;
  if (!channels || channels == 0 || !has_constants || !epsilon || n.dtype() != DType::float32) return std::nullopt;
  for (const Edge vector : {variance, offset, factor != nullptr ? factor->at(1) : offset}) {
    if (channel_axis(n, vector, x) != channels) return std::nullopt;
  }

  const View input = n.view_of(x);
  Dims layout = moved_axis(input.rank(), *channels, 1);
  layout.erase(
      std::remove_if(layout.begin() + 2, layout.end(), [&](Dim axis) { return input.axis(axis) == View::inserted; }),
      layout.end());
  const Value scale = factor != nullptr ? stored(factor->at(1)) : filled(n.dtype(), n.size(x, *channels), 1);
  const Value result =
      call("BatchNormalization", {input.picked(layout).value(), scale, stored(offset), stored(mean), stored(variance)},
           {{"epsilon", *epsilon}});
  return View::laid_out(result, layout, input.rank());
}

inline Views sum_of_two(const Source& n) {
  if (const std::optional<View> normalized = stored_normalization(n)) return *normalized;
  const CommonLayout layout(n.views());
  const View x = n.views()[0];
  const std::optional<Dim> channels = channel_axis(n, n.edge(1), n.edge(0));
  if (!channels || x.axis(*channels) != 1 || layout.operands[0].info != x.stored.info)
    return layout.of(layout.operands[0] + layout.operands[1]);
  return layout.of(
      n.graph.append({.type = "Add", .inputs = layout.operands, .bias = n.view(1).stored}, {n.dtype()})[0]);
}

inline void add_layer_rules(Rules& rules) {
  rules.add<MatMul>({"MatMul"}, matrix_product);
  rules.add<Add>({Add::name}, sum_of_two);
  rules.add<BiasAdd>({"BiasAdd"}, sum_of_two);
}

}  // namespace weft::detail::to_onnx
