#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <utility>
#include <vector>

#include "weft/graph_def/row.hpp"
#include "weft/model/value_strings.hpp"
#include "weft/ops/assertion.hpp"
#include "weft/ops/placeholder_with_default.hpp"
#include "weft/ops/print.hpp"

// The ops that start a graph or pass a tensor on, and those that give or take shapes.
namespace weft::detail::imports {

inline Value constant(const io::AnyArray& array, Name name) {
  OpPtr op = make_op<Const>(array.dtype(), array.shape());
  const auto& made = static_cast<const Const&>(*op);
  if (array.dtype() == DType::string) copy_elements(array.values<std::string>(), made.make_strings());
  copy_bytes(made.data<void>(), array.bytes().data(), array.bytes().size());
  return add_node(std::move(op), {}, name).output();
}

inline Value add_placeholder(const TfNode& n) {
  Shape shape = n.attr("shape", Shape::unknown());
  if (n.imported().producer() <= 21 && shape.rank() == 0) shape = Shape::unknown();  // early versions wrote both alike
  return add_node(op_for(Placeholder{n.attr<DType>("dtype"), shape}), {}, n.imported().name()).output();
}

inline void add_source_ops(const Rows& rows) {
  using Node = const TfNode&;
  rows.add("Const", [](Node n) {
    n.ignore({"dtype"});
    return constant(n.attr<io::AnyArray>("value"), n.imported().name());
  });
  rows.add("Placeholder", &add_placeholder);
  rows.add("PlaceholderWithDefault", [](Node n) {
    n.ignore({"dtype"});
    return Value(add_placeholder_with_default(n[0].edge(), n.attr("shape", Shape::unknown()), n.imported().name()));
  });
  rows.add("NoOp", [](Node /*n*/) { return Results(); });
  rows.for_encoded_dtypes().add("IdentityN", [](Node n) { return n.inputs(); });
  rows.for_encoded_dtypes().add({"Identity", "Snapshot", "DeepCopy"}, [](Node n) { return n[0]; });
  rows.for_encoded_dtypes().add("StopGradient", [](Node n) { return stop_gradient(n[0]); });
  rows.add("PreventGradient", [](Node n) {
    n.ignore({"message"});  // the error that TensorFlow gives in place of a gradient, which weft has
    return n[0];
  });
  rows.add("EnsureShape", [](Node n) { return identity(n[0]).set_shape(n.attr<Shape>("shape")); });
  rows.add("Assert", [](Node n) {
    n.input(0, DType::boolean);
    const Assertion assertion{"assertion failed:", n.attr<Dim>("summarize", 3)};
    add_node(make_op<AssertionOp>(assertion), to_edges(n.inputs()), n.imported().name());
    return Results();
  });
  rows.add("Print", [](Node n) {
    const PrintOptions options{n.attr<std::string>("message", ""), n.attr<Dim>("first_n", -1),
                               n.attr<Dim>("summarize", 3)};
    return Value(add_print(n[0].edge(), to_edges(n.inputs(1)), options, n.imported().name().location()));
  });
}

inline Value reshape_as_listed(const TfNode& n) {
  // One size that only a run knows is worked out like a -1, which spares the run a stage.
  const Shape known = n.listed_shape(1);
  const auto open = std::count(known.begin(), known.end(), None);
  if (known.has_rank() && open <= (std::count(known.begin(), known.end(), 0) == 0 ? 1 : 0))
    return add_reshape_to(n[0].edge(), known, {});
  return reshape_like(n[0], n.shaped_like(1, n[0].edge()));
}

/// Repeats `x` to fill the shape that an input lists.
inline Value broadcast_as_listed(const TfNode& n, const Value& x, std::size_t shape) {
  const Shape known = n.listed_shape(shape);
  return known.is_fully_defined() ? broadcast_to(x, known) : broadcast_like(x, n.shaped_like(shape));
}

inline Value progression(const TfNode& n) {
  const Value start = n.scalar(0), limit = n.scalar(1), delta = n.scalar(2);
  if (!is_index(start.dtype()) || !n.is_known(0) || !n.is_known(1) || !n.is_known(2)) return range(start, limit, delta);
  return range(scalar_like(start, n.integer(0)), n.integer(1), n.integer(2));
}

inline Value evenly_spaced(const TfNode& n) {
  const Value start = n.scalar(0), stop = n.scalar(1), count = n.wide(2);
  const Value index = range(count), steps = maximum(count - 1, 1);
  return where(index == steps, stop,
               start + cast(index, start.dtype()) * ((stop - start) / cast(steps, start.dtype())));
}

inline Value invert_permutation(const TfNode& n) {
  const Value order = n[0].set_shape({None});
  if (!n.is_known(0)) {
    const Value inverse = cast(argsort(order), order.dtype());
    const Value is_permutation = reduce_all(cast(gather(order, inverse), DType::int64) == positions_along(order, 0));
    return provided_that(is_permutation.edge(), "the input is not a permutation", inverse.edge());
  }
  // A known permutation stays known, since Transpose needs that.
  const std::vector<Dim> places = n.integers(0);
  std::vector<double> inverse(places.size(), -1);
  for (std::size_t i = 0; i < places.size(); ++i) {
    const auto place = static_cast<std::size_t>(places[i]);
    if (place >= inverse.size() || inverse[place] >= 0) fail("the input is not a permutation");
    inverse[place] = static_cast<double>(i);
  }
  return vector_of(order.dtype(), inverse);
}

inline void add_shape_ops(const Rows& rows) {
  using Node = const TfNode&;
  rows.add({"Shape", "ShapeN"}, [](Node n) {
    const DType dtype = n.attr("out_type", DType::int32);
    Results shapes = shape_of(n[0], dtype);
    for (const Value& x : n.inputs(1)) shapes.push_back(shape_of(x, dtype));
    return shapes;
  });
  rows.add("Size", [](Node n) { return element_count(n[0], n.attr("out_type", DType::int32)); });
  rows.add("Rank", [](Node n) { return rank_of(n[0], DType::int32); });
  // Only the shape of the sum is used, so no run computes it.
  rows.add("BroadcastArgs", [](Node n) {
    return shape_of(zeros(n.list(0), DType::uint8) + zeros(n.list(1), DType::uint8), n[0].dtype());
  });
  rows.add("InvertPermutation", &invert_permutation);

  rows.add("Reshape", &reshape_as_listed);
  rows.add("ExpandDims", [](Node n) { return expand_dims(n[0], n.integer(1)); });
  rows.add("Squeeze", [](Node n) {
    const auto axes = n.attr<std::vector<Dim>>("squeeze_dims", {});
    return squeeze(n[0], axes.empty() ? Axes::all() : Axes(axes));
  });
  rows.add("BroadcastTo", [](Node n) { return broadcast_as_listed(n, n[0], 1); });
  rows.add("Fill", [](Node n) {
    n.ignore({"index_type"});
    return broadcast_as_listed(n, n.scalar(1), 0);
  });
  rows.add("Empty", [](Node n) {
    n.ignore({"init"});  // without it, any values will do
    return broadcast_as_listed(n, untyped::scalar(n.attr<DType>("dtype"), 0), 0);
  });
  rows.add("ZerosLike",
           [](Node n) { return rearranged({n[0]}, [](const std::vector<Value>& x) { return zeros_like(x[0]); }); });
  rows.add("OnesLike", [](Node n) { return ones_like(n[0]); });
  rows.add("Range", &progression);
  rows.add("LinSpace", &evenly_spaced);
}

}  // namespace weft::detail::imports
