#pragma once

#include <array>
#include <string>
#include <utility>

#include "weft/graph_def/dispatch.hpp"
#include "weft/ops/array_ops.hpp"
#include "weft/ops/combine_rows.hpp"

// Scatters, segment reductions and the like.
namespace weft::detail::imports {

/// The op that has these attributes, for the dtype of an input.
template <class... Ts, class Attributes>
OpPtr op_over(OpsOver<Ts...> /*dtypes*/, DType dtype, const Attributes& attributes) {
  if (((dtype != dtype_of<Ts>) && ...)) refuse_dtype(dtype);
  return visit_dtype(dtype, DTypes<Ts...>{}, [&]<class T>(const T& /*zero*/) { return op_for<T>(attributes); });
}

template <class Floats> void add_scatter_ops(OpTable& table) {
  table.add("GatherNd", [](const ImportedNode& n) {
    return Handles::wrap(add_gather_nd(edge(n, 0), index_edge(n, 1), 0, n.name()));
  });
  table.add("ScatterNd", [](const ImportedNode& n) {
    OpPtr sum = op_over(Signed<Floats>{}, n.input(1).dtype(), Scatter{Combine::add});
    return Handles::wrap(
        add_scatter_onto_zeros(std::move(sum), index_edge(n, 0), edge(n, 1), integer_list(n, 2), n.name()));
  });
  for (const Combine how : {Combine::update, Combine::add, Combine::sub, Combine::min, Combine::max}) {
    table.add("TensorScatter" + suffix_of(how), [how](const ImportedNode& n) {
      const DType dtype = n.input(0).dtype();
      require_dtype(n, 2, dtype);
      return Handles::wrap(add_scatter_nd(op_over(Signed<Floats>{}, dtype, Scatter{how}), edge(n, 0), index_edge(n, 1),
                                          edge(n, 2), n.name()));
    });
  }
}

template <class Floats> void add_segment_ops(OpTable& table) {
  const std::array reductions{std::pair{"Sum", Combine::add}, std::pair{"Prod", Combine::mul},
                              std::pair{"Min", Combine::min}, std::pair{"Max", Combine::max}};
  const auto add = [&](const std::string& type, SegmentReduce reduce) {
    table.add(type, [reduce](const ImportedNode& n) {
      const IntegerArgument count = reduce.is_sorted ? IntegerArgument(0) : integer_argument(n, 2);
      return Handles::wrap(add_segment_reduce(op_over(Signed<Floats>{}, n.input(0).dtype(), reduce), edge(n, 0),
                                              index_edge(n, 1), reduce.is_sorted ? nullptr : &count, n.name()));
    });
  };
  for (const auto& [suffix, how] : reductions) {
    add(concat("Segment", suffix), {how, false, true});
    add(concat("UnsortedSegment", suffix), {how, false, false});
  }
  add("SegmentMean", {Combine::add, true, true});
}

template <class Floats> void add_indexing_ops(OpTable& table) {
  add_scatter_ops<Floats>(table);
  add_segment_ops<Floats>(table);
  table.add("Roll", [](const ImportedNode& n) {
    return Handles::wrap(add_roll(edge(n, 0), IntegerArguments(index_edge(n, 1)), n.integers(2), n.name()));
  });
  for (const bool counts : {false, true}) {
    table.add(counts ? "UniqueWithCounts" : "Unique", [counts](const ImportedNode& n) {
      const DType out = n.attr("out_idx", DType::int32);
      if (out != DType::int32 && out != DType::int64) refuse_dtype(out);
      // The results come from two nodes, so neither can take the file's name.
      const Name helpers("distinct", n.name().location());
      Edges found = add_unique(op_over(Signed<Floats>{}, n.input(0).dtype(), NumberDistinct{out}), edge(n, 0), helpers);
      found.resize(counts ? 3 : 2);
      return wrap_all(found);
    });
  }
}

}  // namespace weft::detail::imports
