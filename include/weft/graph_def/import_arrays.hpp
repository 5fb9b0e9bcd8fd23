#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>
#include <vector>

#include "weft/graph_def/dispatch.hpp"
#include "weft/ops/array_ops.hpp"

// The ops that move elements about.
namespace weft::detail::imports {

/// Joins the inputs from `first` up to `last`.
inline Outputs join(const ImportedNode& n, std::size_t first, std::size_t last, Seam seam) {
  if (first >= last) fail("it has no tensors to join");
  Edges parts;
  for (std::size_t i = first; i < last; ++i) {
    require_dtype(n, i, n.input(first).dtype());
    parts.push_back(edge(n, i));
  }
  return Handles::wrap(add_join(std::move(parts), seam, n.name()));
}

inline Dim output_count(const ImportedNode& n, const char* attribute) {
  constexpr Dim most = 1 << 16;
  const auto count = n.attr<Dim>(attribute);
  if (count < 0) fail("it cannot have ", count, " outputs");
  if (count > most) fail<ResourceExhaustedError>("it has ", count, " outputs, over the limit of ", most);
  return count;
}

/// A scalar `background` is that of PadV2.
inline Outputs pad(const ImportedNode& n, PadMode mode, Edge background = nullptr) {
  const Location where = n.name().location();
  const PadOptions options{.mode = mode, .name = name(n)};
  n.input(1).set_shape({None, 2}, where);
  if (!is_known(n, 1)) {
    const IntegerArguments margins(add_reshape_to(edge(n, 1), {None}, {}));
    return Handles::wrap(add_pad_by_tensors(edge(n, 0), margins, options, where, background));
  }
  const std::vector<Dim> sizes = n.integers(1);
  std::vector<std::pair<Dim, Dim>> pairs;
  for (std::size_t i = 0; i < sizes.size(); i += 2) pairs.emplace_back(sizes[i], sizes[i + 1]);
  if (background == nullptr) return Handles::wrap(add_pad(edge(n, 0), pairs, options, where));
  return add_op<AnyTensor>(op_for(ConstantPad{background->dtype, pairs}), {edge(n, 0), background}, n.name());
}

inline Outputs mirror_pad(const ImportedNode& n) {
  const auto mode = n.attr<std::string>("mode");
  if (mode != "REFLECT" && mode != "SYMMETRIC") fail("'", mode, "' is not a mode of padding");
  return pad(n, mode == "REFLECT" ? PadMode::reflect : PadMode::symmetric);
}

inline Outputs strided_slice(const ImportedNode& n) {
  const auto mask = [&](const char* key) { return static_cast<std::uint32_t>(n.attr<Dim>(key, 0)); };
  const StridedSlice spec{
      n.integers(1),
      n.integers(2),
      n.integers(3),
      {mask("begin_mask"), mask("end_mask"), mask("ellipsis_mask"), mask("new_axis_mask"), mask("shrink_axis_mask")}};
  return Handles::wrap(read_view(edge(n, 0), spec, n.name()));
}

inline Outputs gather(const ImportedNode& n) {
  const Lookup lookup{n.def().op == "Gather" ? 0 : n.integer(2), n.attr<Dim>("batch_dims", 0)};
  return Handles::wrap(add_gather(edge(n, 0), check_indices(index_edge(n, 1), edge(n, 0), lookup), lookup, n.name()));
}

template <class Floats> void add_array_ops(OpTable& table) {
  table.add("Concat", [](const ImportedNode& n) { return join(n, 1, n.inputs().size(), {n.integer(0), false}); });
  table.add("ConcatV2", [](const ImportedNode& n) {
    const std::size_t last = std::max<std::size_t>(n.inputs().size(), 1) - 1;
    return join(n, 0, last, {n.integer(last), false});
  });
  table.add("Pack",
            [](const ImportedNode& n) { return join(n, 0, n.inputs().size(), {n.attr<Dim>("axis", 0), true}); });
  table.add("Split", [](const ImportedNode& n) {
    return wrap_all(split_equally(edge(n, 1), output_count(n, "num_split"), n.integer(0), n.name()));
  });
  table.add("SplitV", [](const ImportedNode& n) {
    return wrap_all(split_by_sizes(edge(n, 0), n.integers(1), n.integer(2), n.name()));
  });
  table.add("Unpack", [](const ImportedNode& n) {
    return wrap_all(add_unstack(edge(n, 0), output_count(n, "num"), n.attr<Dim>("axis", 0), n.name()));
  });
  table.add("Pad", [](const ImportedNode& n) { return pad(n, PadMode::constant); });
  table.add("PadV2", [](const ImportedNode& n) { return pad(n, PadMode::constant, scalar(n, 2, n.input(0).dtype())); });
  table.add("MirrorPad", &mirror_pad)
      .add("StridedSlice", &strided_slice)
      .add("Gather", &gather)
      .add("GatherV2", &gather);
  table.add("Tile", [](const ImportedNode& n) {
    return Handles::wrap(add_listed_tile(edge(n, 0), integer_list(n, 1), n.name()));
  });
  table.add("Slice", [](const ImportedNode& n) {
    return Handles::wrap(add_slice(edge(n, 0), integer_list(n, 1), integer_list(n, 2), n.name()));
  });
  table.add("Where", [](const ImportedNode& n) { return weft::where(n.input<bool>(0), n.name()); });

  using Any = Storables<Floats>;
  Any::add(table, "Transpose",
           [](const ImportedNode& n, auto x) { return transpose(x, IntegerList(n.integers(1)), n.name()); });
  Any::add(table, "ReverseV2", [](const ImportedNode& n, auto x) { return weft::reverse(x, n.integers(1), n.name()); });
  Indices::With<std::uint8_t>::add(table, "OneHot", [](const ImportedNode& n, auto indices) {
    const DType dtype = n.input(2).dtype();
    const Edges inputs{edge_of(cast<std::int64_t>(indices)), scalar(n, 2, dtype), scalar(n, 3, dtype)};
    const Length depth = length_of(integer_argument(n, 1));
    return add_op<AnyTensor>(op_for(OneHot{dtype, depth.number, n.attr<Dim>("axis", -1)}), depth.after(inputs),
                             n.name());
  });
}

}  // namespace weft::detail::imports
