#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <vector>

#include "weft/graph_def/row.hpp"
#include "weft/model/value_strings.hpp"
#include "weft/ops/roll.hpp"

// The ops that join, cut, pad and rearrange tensors.
namespace weft::detail::imports {

/// PadV2's third input is the background.
inline Value pad_as_listed(const TfNode& n, PadMode mode) {
  n[1].set_shape({n[0].has_rank() ? n[0].rank() : None, 2});
  const Integers margins = n.is_known(1) ? Integers(n.integers(1)) : Integers(flatten(n[1]));
  return rearranged(n.type() == "PadV2" ? std::vector{n[0], n[2]} : std::vector{n[0]},
                    [&](const std::vector<Value>& x) {
                      return untyped::pad(x[0], margins, mode, x.size() > 1 ? ValueOrNumber(x[1]) : 0);
                    });
}

inline Value mirror_pad(const TfNode& n) {
  const auto mode = n.attr<std::string>("mode");
  if (mode != "REFLECT" && mode != "SYMMETRIC") fail("'", mode, "' is not a mode of padding");
  return pad_as_listed(n, mode == "REFLECT" ? PadMode::reflect : PadMode::symmetric);
}

/// A size that only a run knows may be the -1 that takes the rest.
inline Results split_as_listed(const TfNode& n) {
  n[1].set_shape({n.output_count("num_split")});
  const Dim axis = n.integer(2);
  if (n.is_known(1)) return split_sized(n[0], n.integers(1), axis);
  const Value sizes = cast(n[1], DType::int64), rest = size_along(n[0], axis) - reduce_sum(maximum(sizes, 0));
  return split_sized(n[0], where(sizes == -1, rest, sizes), axis);
}

/// The one element at `index` along an axis, which stays.
inline Value pick_along(const Value& x, int axis, const Value& index) {
  std::vector<ValueOrNumber> begin(static_cast<std::size_t>(x.rank()), 0), size(begin.size(), -1);
  begin[static_cast<std::size_t>(axis)] = from_start(index, size_along(x, axis));
  size[static_cast<std::size_t>(axis)] = 1;
  return slice(x, begin, size);
}

/// Each entry that depends on the run is a slice of its own. In the one that does the rest, it then takes all.
inline Value strided_slice_as_listed(const TfNode& n) {
  const auto mask = [&](const char* key) { return static_cast<std::uint32_t>(n.attr<Dim>(key, 0)); };
  SliceMasks masks{mask("begin_mask"), mask("end_mask"), mask("ellipsis_mask"), mask("new_axis_mask"),
                   mask("shrink_axis_mask")};
  if (n.is_known(1) && n.is_known(2) && n.is_known(3))
    return strided_slice(n[0], n.integers(1), n.integers(2), n.integers(3), masks);

  const auto known = [&](std::size_t input) { return n.imported().partial_integers(input); };
  const std::vector<std::optional<Dim>> firsts = known(1), lasts = known(2), steps = known(3);
  const auto filled = [](const std::vector<std::optional<Dim>>& partial, Dim fallback) {
    std::vector<Dim> numbers;
    numbers.reserve(partial.size());
    for (const std::optional<Dim> number : partial) numbers.push_back(number.value_or(fallback));
    return numbers;
  };
  std::vector<Dim> strides = filled(steps, 1);
  // This checks the lengths, the masks and the number of axes.
  Value x = n[0];
  StridedSlice{filled(firsts, 0), filled(lasts, 0), strides, masks}(Shape::unknown(x.rank()));
  const std::vector<Value> begin = n.elements(1), end = n.elements(2), stride = n.elements(3);
  int unnamed = x.rank(), axis = 0;
  for (int i = 0; i < std::ssize(begin); ++i) unnamed -= has_axis(masks.ellipsis_mask | masks.new_axis_mask, i) ? 0 : 1;
  for (std::size_t i = 0; i < begin.size(); ++i) {
    const std::uint32_t bit = 1U << i;
    const bool from_edge = (masks.begin_mask & bit) != 0, to_edge = (masks.end_mask & bit) != 0;
    if (((masks.ellipsis_mask | masks.new_axis_mask) & bit) != 0) {
      axis += (masks.ellipsis_mask & bit) != 0 ? unnamed : 0;
      continue;
    }
    if ((masks.shrink_axis_mask & bit) != 0) {
      if (!firsts[i]) x = pick_along(x, axis, begin[i]);
    } else if (!(from_edge || firsts[i]) || !(to_edge || lasts[i]) || !steps[i]) {
      const auto edge = [&](Dim forward, Dim backward) {
        if (steps[i]) return scalar_like(stride[i], strides[i] > 0 ? forward : backward);
        return where(stride[i] > 0, scalar_like(stride[i], forward), backward);
      };
      x = slice_along(x, axis, from_edge ? edge(0, past_last) : begin[i],
                      to_edge ? edge(past_last, before_first) : end[i], stride[i]);
      masks.begin_mask |= bit;
      masks.end_mask |= bit;
      strides[i] = 1;
    }
    ++axis;
  }
  return strided_slice(x, filled(firsts, 0), filled(lasts, 0), strides, masks);
}

/// The sizes of the blocks that SpaceToBatch and BatchToSpace move, and the margins along their axes.
struct Blocks {
  explicit Blocks(const TfNode& n) {
    const bool has_any_rank = n.type().ends_with("ND");
    sizes = has_any_rank ? n.integers(1) : std::vector<Dim>(2, n.attr<Dim>("block_size"));
    if (std::ssize(sizes) >= n[0].rank())
      fail("shape ", n[0].shape(), " has no ", sizes.size(), " axes after the batch");
    if (std::ranges::any_of(sizes, [](Dim size) { return size < 1; })) fail("the size of a block must be positive");
    const std::size_t listed = has_any_rank ? 2 : 1;
    n[listed].set_shape({sizes.size(), 2});
    margins = n.elements(listed);
  }

  std::vector<Dim> sizes;
  std::vector<Value> margins;
};

/// For `[batch, n1, b1, n2, b2, rest...]`, the order that gives `[b1, b2, batch, n1, n2, rest...]`.
inline std::vector<Dim> blocks_first(Dim axes, Dim rank) {
  std::vector<Dim> order;
  for (Dim i = 1; i <= axes; ++i) order.push_back(2 * i);
  order.push_back(0);
  for (Dim i = 1; i <= axes; ++i) order.push_back(2 * i - 1);
  for (Dim axis = 2 * axes + 1; axis < rank; ++axis) order.push_back(axis);
  return order;
}

inline Value space_to_batch(const TfNode& n) {
  const Blocks blocks(n);
  std::vector<ValueOrNumber> margins(2 * static_cast<std::size_t>(n[0].rank()), 0);
  std::ranges::copy(blocks.margins, margins.begin() + 2);
  const Value padded = untyped::pad(n[0], margins);
  const std::vector<Value> sizes = sizes_of(padded);
  std::vector<ValueOrNumber> cut{sizes[0]}, result{-1};
  for (std::size_t i = 1; i < sizes.size(); ++i) {
    const bool is_cut = i <= blocks.sizes.size();
    result.emplace_back(is_cut ? floordiv(sizes[i], blocks.sizes[i - 1]) : sizes[i]);
    cut.push_back(result.back());
    if (is_cut) cut.emplace_back(blocks.sizes[i - 1]);
  }
  return reshape(transpose(reshape(padded, cut), blocks_first(std::ssize(blocks.sizes), std::ssize(cut))), result);
}

inline Value batch_to_space(const TfNode& n) {
  const Blocks blocks(n);
  const std::vector<Value> sizes = sizes_of(n[0]);
  std::vector<ValueOrNumber> cut(blocks.sizes.begin(), blocks.sizes.end());
  cut.emplace_back(-1);
  cut.insert(cut.end(), sizes.begin() + 1, sizes.end());
  const Value parts = reshape(n[0], cut);

  const std::vector<Dim> order = blocks_first(std::ssize(blocks.sizes), std::ssize(cut));
  std::vector<Dim> inverse(order.size());
  for (std::size_t i = 0; i < order.size(); ++i) inverse[static_cast<std::size_t>(order[i])] = static_cast<Dim>(i);
  std::vector<Value> whole = sizes;
  whole[0] = size_along(parts, std::ssize(blocks.sizes));
  std::vector<Value> kept = whole;
  std::vector<ValueOrNumber> begin(sizes.size(), 0);
  for (std::size_t i = 0; i < blocks.sizes.size(); ++i) {
    whole[i + 1] = sizes[i + 1] * blocks.sizes[i];
    begin[i + 1] = blocks.margins[2 * i];
    kept[i + 1] = whole[i + 1] - blocks.margins[2 * i] - blocks.margins[2 * i + 1];
  }
  // By way of a carrier, crops that leave -1 are an error, and do not stand for all the rest.
  return slice(reshape(transpose(parts, inverse), whole), begin,
               shape_of(computed_carrier(Integers(kept), parts.graph())));
}

inline void add_array_ops(const Rows& rows) {
  using Node = const TfNode&;
  rows.add("Concat", [](Node n) { return untyped::concat(n.inputs(1), n.integer(0)); });
  rows.add("ConcatV2", [](Node n) {
    return untyped::concat(n.inputs(0, 1), n.integer(std::max<std::size_t>(n.input_count(), 1) - 1));
  });
  rows.add("Pack", [](Node n) { return untyped::stack(n.inputs(), n.attr<Dim>("axis", 0)); });
  rows.add("Unpack", [](Node n) { return unstack(n[0], n.attr<Dim>("axis", 0), n.output_count("num")); });
  rows.add("Split", [](Node n) { return split(n[1], n.output_count("num_split"), n.integer(0)); });
  rows.add("SplitV", &split_as_listed);
  rows.add("Slice", [](Node n) { return slice(n[0], n.list(1), n.list(2)); });
  rows.add("StridedSlice", &strided_slice_as_listed);

  rows.add({"Pad", "PadV2"}, [](Node n) { return pad_as_listed(n, PadMode::constant); });
  rows.add("MirrorPad", &mirror_pad);
  rows.add("Tile", [](Node n) { return tile(n[0], n.list(1)); });

  rows.add({"Transpose", "ConjugateTranspose"}, [](Node n) { return transpose(n[0], n.integers(1)); });
  rows.add("ReverseV2", [](Node n) { return reverse(n[0], n.integers(1)); });
  rows.add("ReverseSequence",
           [](Node n) { return reverse_sequence(n[0], n[1], n.attr<Dim>("seq_dim"), n.attr<Dim>("batch_dim", 0)); });
  rows.add("Roll", [](Node n) { return Value(add_roll(n[0].edge(), Integers(n[1]), n.integers(2), {})); });
  rows.add({"SpaceToBatch", "SpaceToBatchND"}, &space_to_batch);
  rows.add({"BatchToSpace", "BatchToSpaceND"}, &batch_to_space);
}

}  // namespace weft::detail::imports
