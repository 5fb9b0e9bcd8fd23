#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdlib>
#include <optional>
#include <vector>

#include "weft/model/view_rules.hpp"
#include "weft/onnx/export_translation.hpp"
#include "weft/ops/array_ops.hpp"
#include "weft/ops/jacobian.hpp"

// Transposes, slices, diagonals and padding.
namespace weft::detail::to_onnx {

inline View strided_slice_of(View x, const StridedSlice& slice) {
  const SliceMasks& masks = slice.masks;
  int unnamed = x.rank();
  for (int i = 0; i < slice.entries(); ++i) unnamed -= has_axis(masks.ellipsis_mask | masks.new_axis_mask, i) ? 0 : 1;
  Dims kept, firsts, lasts, axes, steps, flips;
  Dim axis = 0;
  for (int i = 0; i < slice.entries(); ++i) {
    if (has_axis(masks.ellipsis_mask, i)) {
      for (int k = 0; k < unnamed; ++k) kept.push_back(axis++);
      continue;
    }
    if (has_axis(masks.new_axis_mask, i)) {
      kept.push_back(View::inserted);
      continue;
    }
    const bool shrinks = has_axis(masks.shrink_axis_mask, i);
    Dim first = slice.begin.of_axis(i), last = slice.end.of_axis(i), step = shrinks ? 1 : slice.strides.of_axis(i);
    if (step < 0) {
      // ONNX clamps the bounds of a backward slice otherwise than Python, so the axis is reversed first.
      flips.push_back(axis);
      first = -1 - first, last = -1 - last, step = -std::max(step, -last_index);
    }
    if (shrinks) last = first == -1 || first == last_index ? last_index : first + 1;
    if (!shrinks && has_axis(masks.begin_mask, i)) first = 0;
    if (!shrinks && has_axis(masks.end_mask, i)) last = last_index;
    if (!shrinks) kept.push_back(axis);
    if (first != 0 || last != last_index || step != 1) {
      firsts.push_back(first), lasts.push_back(last), axes.push_back(axis), steps.push_back(step);
    }
    ++axis;
  }
  while (axis < x.rank()) kept.push_back(axis++);

  x = x.storing(flips).storing(axes);
  for (const Dim each : flips) x.stored = flipped(x.stored, x.axis(each));
  OnnxGraph& graph = *x.stored->graph;
  if (!axes.empty())
    x.stored = call("Slice", {x.stored, graph.integers(firsts), graph.integers(lasts),
                              graph.integers(x.stored_axes(axes)), graph.integers(steps)});
  return x.picked(kept);
}

/// A view as its sizes, and the distances in memory between neighbours along its axes.
struct Strides {
  Value offset;
  Values sizes{}, steps{};
};

/// The view with one axis for each list of axes of `x`, along whose diagonal it runs.
inline Strides along_diagonals(const Source& n, Edge x, const std::vector<Dims>& diagonals) {
  Strides view{n.graph.integers({0})};
  for (const Dims& axes : diagonals) {
    view.sizes.push_back(n.size(x, axes[0]));
    Value& step = view.steps.emplace_back(view.offset);
    for (const Dim axis : axes) step = step + product(n.graph, n.sizes(x, static_cast<int>(axis) + 1));
  }
  return view;
}

inline Strides diagonal_strides(const Source& n, Edge x, Dim k) {
  const int rows = exported_rank(x) - 2;
  std::vector<Dims> diagonals;
  for (Dim axis = 0; axis <= rows; ++axis) diagonals.push_back({axis});
  diagonals.back().push_back(rows + 1);
  Strides view = along_diagonals(n, x, diagonals);
  const Value height = n.size(x, rows), width = n.size(x, rows + 1);
  view.sizes.back() = k < 0 ? smaller(height + k, width) : smaller(height, width - k);
  view.offset = k < 0 ? width * -k : n.graph.integers({k});
  return view;
}

inline Strides strides_of(const Source& n, const ReadView& rule, Edge x) {
  if (x->shape.is_fully_defined()) {
    const StridedView known = rule.view_of(x->shape);
    Strides view{n.graph.integers({known.layout.offset})};
    for (int axis = 0; axis < known.shape.rank(); ++axis) {
      view.sizes.push_back(n.graph.integers({known.shape[axis]}));
      view.steps.push_back(n.graph.integers({known.layout.stride(axis)}));
    }
    return view;
  }
  if (const auto* diagonal = rule.as<MatrixDiagonal>()) return diagonal_strides(n, x, diagonal->k);
  if (const auto* pick = rule.as<PickLabels>()) return along_diagonals(n, x, picked_axes(*pick, x));
  if (!rule.is<TensorDiagonal>()) refuse_export("the shape of '", x->name(), "' is not fully known; use set_shape");
  std::vector<Dims> diagonals;
  for (Dim axis = 0, half = exported_rank(x) / 2; axis < half; ++axis) diagonals.push_back({axis, half + axis});
  return along_diagonals(n, x, diagonals);
}

/// The row-major position of each element of a view.
inline Value positions_of(const Strides& view) {
  Value positions = as_scalar(view.offset);
  for (std::size_t i = 0; i < view.sizes.size(); ++i)
    positions = unsqueezed(positions, {-1}) + count_to(view.sizes[i]) * view.steps[i];
  return positions;
}

inline Value flat_positions(const Source& n, Edge x) {
  return reshaped(count_to(product(n.graph, n.sizes(x))), n.shape(x));
}

/// What a rule shows of `tensor`, which has the shape of `like`.
inline View viewed(const Source& n, const ReadView& rule, Edge like, const View& tensor) {
  if (const std::optional<Dims> perm = as_permutation(rule, like)) return tensor.picked(*perm);
  if (const std::optional<StridedSlice> slice = as_strided_slice(rule, like)) return strided_slice_of(tensor, *slice);
  return gathered(flattened(tensor.value()), positions_of(strides_of(n, rule, like)));
}

inline Views any_view(const Source& n) {
  const auto& rule = static_cast<const ReadView&>(*n.node.op);
  const bool tells_rank = rule.is<Transpose>() && !n.edge(0)->shape.has_rank();
  return viewed(n, rule, n.edge(0), tells_rank ? View(n[0], n.node.output()->shape.rank()) : n.view(0));
}

/// `base`, which has the shape of `like`, with `elements` at these row-major positions.
inline Value overwritten(const Source& n, Value base, Edge like, Value positions, Value elements) {
  return reshaped(call("ScatterElements", {flattened(base), flattened(positions), flattened(elements)}), n.shape(like));
}

inline Views written_view(const Source& n) {
  const ReadView& rule = *n.attrs<WriteView>().read;
  const Edge like = n.edge(1);
  if (const std::optional<Dims> perm = as_permutation(rule, like))
    return n.view(0).picked(View::laid_out({}, *perm, n.rank(0)).axes);
  const View positions = viewed(n, rule, like, {flat_positions(n, like), n.rank(1)});
  return overwritten(n, filled(n.dtype(), n.shape(like), 0), like, positions.value(), n[0]);
}

inline Views around_diagonal(const Source& n) {
  Values sizes = n.sizes(n.edge(0));
  const std::optional<Dim>& k = n.attrs<ZerosAroundDiagonal>().k;
  if (!k) return n.carrier(listed(n.graph, {n.shape(n.edge(0)), n.shape(n.edge(0))}));
  sizes.back() = sizes.back() + std::abs(*k);
  sizes.push_back(sizes.back());
  return n.carrier(listed(n.graph, sizes));
}

inline Views band(const Source& n) {
  const auto [lower, upper] = n.attrs<BandPart>();
  // ONNX Runtime's Trilu takes no narrow integers.
  Value x = n.dtype() == DType::int32 || n.dtype() == DType::uint8 ? as_index(n[0]) : n[0];
  if (lower >= 0) x = call("Trilu", {x, n.graph.literal(-lower)}, {{"upper", 1}});
  if (upper >= 0) x = call("Trilu", {x, n.graph.literal(upper)}, {{"upper", 0}});
  return cast_to(n.dtype(), x);
}

inline Views padded_by_numbers(const Source& n) {
  const Margins& margins = n.attrs<ConstantPad>().margins;
  Dims axes = axis_range(0, std::ssize(margins));
  const auto margin = [&](Dim axis) { return margins[static_cast<std::size_t>(axis)]; };
  std::erase_if(axes, [&](Dim axis) { return margin(axis).before == 0 && margin(axis).after == 0; });
  const View x = n.view(0).storing(axes);
  const auto rank = static_cast<std::size_t>(x.stored_rank);
  Dims pads(2 * rank);
  for (const Dim axis : axes) {
    pads[static_cast<std::size_t>(x.axis(axis))] = margin(axis).before;
    pads[static_cast<std::size_t>(x.axis(axis)) + rank] = margin(axis).after;
  }
  return axes.empty() ? x : x.of(call("Pad", {x.stored, n.graph.integers(pads), n[1]}));
}

inline Views padded_shape_of(const Source& n) {
  const Value margins = as_index(n[0]);
  return n.carrier(n.shape(n.edge(1)) + sliced(margins, 0, 0, last_index, 2) + sliced(margins, 0, 1, last_index, 2));
}

inline Views mirrored_positions(const Source& n) {
  const auto [axis, skipped] = n.attrs<MirroredPositions>();
  const Value size = n.size(n.edge(1), axis);
  const Value at = count_to(n.size(n.edge(2), axis)) - gathered(as_index(n[0]), n.graph.literal(Dim{2} * axis));
  return choose(at < 0, (skipped - 1) - at, choose(at < size, at, 2 * size - (1 + skipped) - at));
}

inline Views block_shape(const Source& n) {
  const Value size = as_index(n[1]);
  return n.carrier(choose(size < 0, n.shape(n.edge(2)) - as_index(n[0]), size));
}

inline Views written_block(const Source& n) {
  Values inputs{n[0], joined({n[1], n.shape(n.edge(2)) - n.shape(n.edge(3)) - n[1]}, 0)};
  if (n.attrs<WriteBlock>().has_background) inputs.push_back(n[4]);
  return call("Pad", inputs);
}

inline void add_slice_rules(Rules& rules) {
  rules.add([](const Node& node) { return dynamic_cast<const ReadView*>(node.op.get()) != nullptr; },
            {"DiagPart", "Einsum", "MatrixDiagPart", "ReverseV2", "Slice", "StridedSlice", "Transpose"}, any_view);
  rules.add<WriteView>({"DiagPartGrad", "EinsumGrad", "MatrixDiagPartGrad", "ReverseV2Grad", "SliceGrad",
                        "StridedSliceGrad", "TransposeGrad"},
                       written_view);
  rules.add<FlatIndices>({"FlatIndices"}, [](const Source& n) -> Views { return flat_positions(n, n.edge(0)); });
  rules.add<ZerosAroundDiagonal>({"ZerosAroundDiagonal"}, around_diagonal);
  rules.add<SetDiagonal>({"MatrixSetDiag"}, [](const Source& n) -> Views {
    return overwritten(n, n[0], n.edge(0), positions_of(diagonal_strides(n, n.edge(0), n.attrs<SetDiagonal>().k)),
                       n[1]);
  });
  rules.add<BandPart>({"MatrixBandPart"}, band);
  rules.add<ConstantPad>({"PadV2"}, padded_by_numbers);
  rules.add<PaddedShape>({"PaddedShape"}, padded_shape_of);
  rules.add<MirroredPositions>({"MirroredPositions"}, mirrored_positions);
  rules.add<SliceShape>({"SliceShape"}, block_shape);
  rules.add<CheckBegin>({"CheckBegin"}, [](const Source& n) -> Views { return as_index(n[0]); });
  rules.add<ReadBlock>({"ReadBlock"},
                       [](const Source& n) -> Views { return call("Slice", {n[0], n[1], n[1] + n.shape(n.edge(3))}); });
  rules.add<WriteBlock>({"WriteBlock"}, written_block);
}

}  // namespace weft::detail::to_onnx
