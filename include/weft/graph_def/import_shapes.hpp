#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/graph_def/dispatch.hpp"
#include "weft/ops/array_ops.hpp"
#include "weft/ops/dropout.hpp"
#include "weft/ops/placeholder_with_default.hpp"
#include "weft/ops/random.hpp"

// The ops that start a graph, and those that give or take shapes.
namespace weft::detail::imports {

inline AnyTensor add_array(const io::AnyArray& array, Name name) {
  OpPtr op = make_op<Const>(array.dtype(), array.shape());
  const auto& constant = static_cast<const Const&>(*op);
  if (array.dtype() == DType::string) copy_elements(array.values<std::string>(), constant.make_strings());
  copy_bytes(constant.data<void>(), array.bytes().data(), array.bytes().size());
  return add_op<AnyTensor>(std::move(op), {}, name);
}

inline Shape placeholder_shape(const ImportedNode& n) {
  const Shape shape = n.attr("shape", Shape::unknown());
  return n.producer() <= 21 && shape.rank() == 0 ? Shape::unknown() : shape;  // early versions wrote both alike
}

/// What is known before a run of the shape that an input lists, with `None` for a -1 too.
inline Shape listed_shape(const ImportedNode& n, std::size_t i) {
  if (!n.input(i).shape().is_fully_defined()) return Shape::unknown();
  Shape shape;
  for (const std::optional<Dim> size : n.partial_integers(i)) shape.push_back(size.value_or(None));
  return shape;
}

/// A tensor that has the shape that an input lists, which may depend on a run.
inline Edge shaped_like(const ImportedNode& n, std::size_t i, Edge reshaped = nullptr) {
  const Shape known = listed_shape(n, i);
  const Edge like = carrier_of(integer_list(n, i), default_store(), reshaped);
  refine_shape(like, known, n.name().location());
  return like;
}

inline Outputs reshape(const ImportedNode& n) {
  // One size that only a run knows is worked out like a -1, which spares the run a stage.
  const Shape known = listed_shape(n, 1);
  const auto open = std::count(known.begin(), known.end(), None);
  if (known.has_rank() && open <= (std::count(known.begin(), known.end(), 0) == 0 ? 1 : 0))
    return Handles::wrap(add_reshape_to(edge(n, 0), known, n.name()));
  return Handles::wrap(reshape_like(edge(n, 0), shaped_like(n, 1, edge(n, 0)), n.name()));
}

inline Outputs broadcast(const ImportedNode& n, Edge value, std::size_t shape) {
  const Shape known = listed_shape(n, shape);
  if (known.is_fully_defined()) return Handles::wrap(add_fill(value, known, n.name()));
  return Handles::wrap(broadcast_like(value, shaped_like(n, shape), n.name()));
}

template <class T> Tensor<T> range(const ImportedNode& n, const Tensor<T>& start) {
  Dim length = None;
  if constexpr (Index<T>) {
    const auto known = [&](std::size_t i) {
      scalar(n, i, dtype_of<T>);
      return n.partial_integers(i)[0];
    };
    if (known(0) && known(1) && known(2)) length = range_length(*known(0), *known(1), *known(2));
  }
  const Edges inputs{edge_of(start), scalar(n, 1, dtype_of<T>), scalar(n, 2, dtype_of<T>)};
  return add_op<Tensor<T>>(op_for<T>(Progression{length}), inputs, n.name());
}

template <class T> Tensor<T> random_uniform(const ImportedNode& n) {
  const auto seed = n.attr<Dim>("seed2", 0);
  const SeedPair seeds = noise_seeds_for(default_store(), seed == 0 ? Seed() : seed);
  const Shape known = listed_shape(n, 0);
  const Edges like = known.is_fully_defined() ? Edges{} : Edges{shaped_like(n, 0)};
  return add_op<Tensor<T>>(op_for<T>(Random<DropoutNoise<T>>{known, {{0, 1}}, seeds}), like, n.name());
}

template <class Floats> void add_shape_ops(OpTable& table) {
  table.add("Const", [](const ImportedNode& n) { return add_array(n.attr<io::AnyArray>("value"), n.name()); });
  table.add("Placeholder", [](const ImportedNode& n) {
    return add_op<AnyTensor>(op_for(Placeholder{n.attr<DType>("dtype"), placeholder_shape(n)}), {}, n.name());
  });
  table.add("PlaceholderWithDefault", [](const ImportedNode& n) {
    return Handles::wrap(add_placeholder_with_default(edge(n, 0), n.attr("shape", Shape::unknown()), n.name()));
  });
  table.add("NoOp", [](const ImportedNode& /*n*/) { return Outputs(); });
  table.add("IdentityN", [](const ImportedNode& n) { return n.inputs(); });
  for (const char* type : {"Identity", "Snapshot"}) table.add(type, [](const ImportedNode& n) { return n.input(0); });

  using Any = Storables<Floats>;
  Any::add(table, "StopGradient", [](const ImportedNode& n, auto x) { return stop_gradient(x, n.name()); });
  Any::add(table, "ExpandDims", [](const ImportedNode& n, auto x) { return expand_dims(x, n.integer(1), n.name()); });
  Any::add(table, "Squeeze", [](const ImportedNode& n, auto x) {
    const auto axes = n.attr<std::vector<Dim>>("squeeze_dims", {});
    return squeeze(x, axes.empty() ? Axes::all() : Axes(axes), n.name());
  });
  Any::add(table, "Rank", [](const ImportedNode& n, auto x) { return rank(x, n.name()); });
  for (const char* type : {"Shape", "Size"}) {
    table.add(type, [type](const ImportedNode& n) {
      const Measure measure = std::string_view(type) == "Shape" ? Measure::shape : Measure::size;
      return Indices::choose(n.attr("out_type", DType::int32), [&]<class Out>(const Tensor<Out>&) {
        return add_op<AnyTensor>(op_for<Out>(ShapeOf{measure}), {edge(n, 0)}, n.name());
      });
    });
  }
  table.add("Reshape", &reshape);
  table.add("BroadcastTo", [](const ImportedNode& n) { return broadcast(n, edge(n, 0), 1); });
  table.add("Fill", [](const ImportedNode& n) { return broadcast(n, scalar(n, 1, n.input(1).dtype()), 0); });
  Elements<Floats>::add(table, "ZerosLike", [](const ImportedNode& n, auto x) { return zeros_like(x, n.name()); });
  Elements<Floats>::add(table, "OnesLike", [](const ImportedNode& n, auto x) { return ones_like(x, n.name()); });
  Numbers<Floats>::add(table, "Range", [](const ImportedNode& n, auto start) { return imports::range(n, start); });
  table.add("RandomUniform", [](const ImportedNode& n) {
    return Floats::choose(n.attr<DType>("dtype"),
                          [&]<class T>(const Tensor<T>&) { return imports::random_uniform<T>(n); });
  });
}

}  // namespace weft::detail::imports
