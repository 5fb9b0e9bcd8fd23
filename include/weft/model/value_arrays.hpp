#pragma once

#include <concepts>
#include <cstddef>
#include <numeric>
#include <optional>
#include <utility>
#include <vector>

#include "weft/model/value_shapes.hpp"
#include "weft/ops/band_part.hpp"
#include "weft/ops/concat.hpp"
#include "weft/ops/pad.hpp"
#include "weft/ops/reverse_sequence.hpp"
#include "weft/ops/split.hpp"
#include "weft/ops/tile.hpp"
#include "weft/ops/transpose.hpp"

// Ops that rearrange, join, cut and pad tensors.

namespace weft::detail::untyped {

/// The tensor whose axis `i` is axis `perm[i]` of `x`.
inline Value transpose(const Value& x, const IntegerList& perm) {
  bool moves = !x.has_rank() || x.rank() != std::ssize(perm);
  for (int axis = 0; axis < std::ssize(perm); ++axis) moves = moves || perm.of_axis(axis) != axis;
  return moves ? Value(read_view(x.edge(), Transpose{perm})) : x;
}

/// `x` with its axes in reverse order.
inline Value transpose(const Value& x) { return read_view(x.edge(), ReverseAxes{}); }

/// Moves one axis, and keeps the order of the others.
inline Value move_axis(const Value& x, Dim from, Dim to) {
  std::vector<Dim> perm(static_cast<std::size_t>(x.rank()));
  std::iota(perm.begin(), perm.end(), 0);
  const int source = x.axis(from), target = x.axis(to);
  perm.erase(perm.begin() + source);
  perm.insert(perm.begin() + target, source);
  return transpose(x, perm);
}

inline Value reverse(const Value& x, const Axes& axes) { return read_view(x.edge(), Reverse{axes}); }

inline Value reverse_sequence(const Value& x, const Value& lengths, Dim seq_axis, Dim batch_axis) {
  return add_value(op_for(ReverseSequence{x.dtype(), seq_axis, batch_axis}), {x, index_edge(lengths)});
}

inline Value join(const std::vector<Value>& parts, Seam seam) {
  if (parts.empty()) fail("there are no tensors to join");
  for (const Value& part : parts) require_same_dtype(parts[0], part);
  return add_join(to_edges(parts), seam);
}

/// A template, so that it is preferred to the `concat` that joins text.
template <std::integral Axis> Value concat(const std::vector<Value>& parts, const Axis& axis) {
  return join(parts, {static_cast<Dim>(axis), false});
}
inline Value stack(const std::vector<Value>& parts, Dim axis = 0) { return join(parts, {axis, true}); }

/// Cuts an axis into equal parts.
inline std::vector<Value> split(const Value& x, Dim parts, Dim axis) {
  return to_values(split_equally(x.edge(), parts, axis, {}));
}

/// Cuts an axis into parts of these sizes. If they are all known, one may be -1 to take the rest.
inline std::vector<Value> split_sized(const Value& x, const Integers& sizes, Dim axis) {
  if (const std::optional<IntegerList> numbers = sizes.numbers())
    return to_values(split_by_sizes(x.edge(), *numbers, axis, {}));
  const Value listed = sizes.edge(x.graph());
  if (listed.size(0) == None) fail<UnimplementedError>("the number of parts must be known before a run");
  if (!KnownIntegers::is_small(listed.edge())) fail<UnimplementedError>("too many parts have sizes that are tensors");
  std::vector<Value> part = sizes_of(x);
  Edges inputs{x.edge()};
  for (Dim i = 0; i < listed.size(0); ++i) {
    part[static_cast<std::size_t>(x.axis(axis))] = element(listed, i);
    inputs.push_back(computed_carrier(Integers(part), x.graph()));
  }
  return to_values(add_split({x.dtype(), Split::Cut::like_inputs, {axis, false}, listed.size(0)}, std::move(inputs)));
}

/// The slices along an axis, whose size the graph must know unless `count` gives it.
inline std::vector<Value> unstack(const Value& x, Dim axis = 0, Dim count = None) {
  return to_values(add_unstack(x.edge(), count, axis, {}));
}

inline Value tile(const Value& x, const Integers& multiples) {
  return add_listed_tile(x.edge(), carried(multiples), {});
}

inline Value surround(const Value& x, const Integers& margins, PadMode mode, const Value& constant) {
  const std::optional<PartialIntegers> listed = margins.known();
  if (!listed) fail<UnimplementedError>("the number of paddings must be known before a run");
  if (listed->size() % 2 != 0) fail("paddings come in pairs, but there are ", listed->size());
  const std::optional<IntegerList> numbers = margins.numbers();
  if (!numbers) return add_pad_by_tensors(x.edge(), margins, {.mode = mode}, {}, constant.edge());
  std::vector<std::pair<Dim, Dim>> pairs;
  for (std::size_t i = 0; i < numbers->size(); i += 2) pairs.emplace_back((*numbers)[i], (*numbers)[i + 1]);
  if (mode != PadMode::constant) return add_pad(x.edge(), pairs, {.mode = mode}, {});
  return add_value(op_for(ConstantPad{x.dtype(), pairs}), {x, constant});
}

/// `margins` lists the counts before and after the first axis, then those of the second, and so on.
inline Value pad(const Value& x, const Integers& margins, PadMode mode = PadMode::constant,
                 const ValueOrNumber& background = 0) {
  const Value constant = scalar_like(x, background).set_shape({});
  require_same_dtype(x, constant);
  if (mode != PadMode::constant || !may_need_gradient(constant)) return surround(x, margins, mode, constant);
  // The op gives its background no gradient.
  const Value is_inside = broadcast_like(ValueOrNumber(1).in(x.graph(), DType::boolean), x);
  return where(surround(is_inside, margins, mode, scalar_like(is_inside, 0)),
               surround(x, margins, mode, scalar_like(x, 0)), constant);
}

/// Zeroes each matrix outside `lower` diagonals below the main one and `upper` above it; -1 keeps them all.
inline Value band_part(const Value& x, Dim lower, Dim upper) {
  return add_typed("MatrixBandPart", BandPart{lower, upper}, element_dtypes, {x});
}

}  // namespace weft::detail::untyped
