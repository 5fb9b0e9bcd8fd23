#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

#include "weft/graph/nest.hpp"
#include "weft/ops/cond.hpp"
#include "weft/ops/loop_op.hpp"
#include "weft/ops/reduce.hpp"
#include "weft/ops/sources.hpp"

namespace weft {

/// The keyword arguments of `while_loop`.
struct WhileOptions {
  /// One shape for each tensor or array among the loop variables, in order. A size that is `None` may change from step
  /// to step. The shape for a `TensorArray` is ignored.
  std::vector<Shape> shape_invariants{};
  /// Whether gradients flow through the loop.
  bool back_prop = true;
  /// Ends the loop after this many steps, whatever the condition says.
  std::optional<std::int64_t> maximum_iterations{};
  std::string name = "while";
};

/// The keyword arguments of `scan`.
struct ScanOptions {
  /// Whether to go from the last element to the first.
  bool reverse = false;
  /// Whether gradients flow through the loop.
  bool back_prop = true;
  std::string name = "scan";
};

/// The keyword arguments of `map_fn`.
struct MapOptions {
  /// Whether gradients flow through the loop.
  bool back_prop = true;
  std::string name = "map";
};

namespace detail {

/// Builds a part of a graph on some tensors, and gives its results.
using EdgeFunction = Closure<Edges(const Edges&)>;

/// A loop from the `initial` carries, which gives the last ones. The first `count` are the user's.
Edges add_while(const EdgeFunction& condition, const EdgeFunction& body, Edges initial, std::size_t count,
                const WhileOptions& options, Name name);

/// A loop over the first axis of all `elems`, which stacks each result of `function`. That is called once, in the body.
Edges add_map(const EdgeFunction& function, const Edges& elems, const MapOptions& options = {}, Location where = {});

/// Calls a function with the parts of a tuple, or with any other structure whole.
template <class Function, class S> auto call_with(const Function& function, const S& arguments) {
  if constexpr (requires { std::tuple_size<S>::value; }) {
    return std::apply(function, arguments);
  } else {
    return function(arguments);
  }
}

Edges carry_parameters(BodyBuilder& builder, const Edges& initial);

/// The tensors of the next carries, which must be structured as the initial ones are.
template <class Initial, class Next>
Edges next_carries(const Next& next, std::size_t count, GraphStore& graph, Location where) {
  static_assert(std::same_as<LooseNest<Next>, LooseNest<Initial>>,
                "weft: a loop's body must give the structure and dtypes that it carries");
  Edges edges = flatten(next, graph, where);
  if (edges.size() != count)
    fail("the loop carries ", count, " tensors, but its body gives ", edges.size(), " (at ", where, ")");
  return edges;
}

Edges outputs_from(const Node& node, std::size_t first);

template <class... S> GraphStore& graph_for(const S&... structures) {
  GraphStore* graph = graph_in(std::tie(structures...));
  return graph != nullptr ? *graph : default_store();
}

}  // namespace detail

/// Repeats `body` while `condition` holds, and gives the last loop variables. Both functions take one argument for
/// each part of a tuple of `loop_vars`, whose shapes change only as `shape_invariants` allow.
template <class Condition, class Step, detail::Nested Vars>
detail::PlainNest<Vars> while_loop(const Condition& condition, const Step& body, const Vars& loop_vars,
                                   const WhileOptions& options = {}, Location where = {}) {
  using Plain = detail::PlainNest<Vars>;
  detail::GraphStore& graph = detail::graph_for(loop_vars);
  const detail::Scoped<detail::NamePrefix> scope(
      &graph, detail::open_scope(graph, Name(options.name, where).value_or("while")));
  detail::Edges initial = detail::flatten(loop_vars, graph, where);
  const std::size_t count = initial.size();
  if (count == 0) detail::fail("while_loop needs a loop variable (at ", where, ")");
  if (options.maximum_iterations)
    initial.push_back(detail::add_constant<std::int64_t>(graph, *options.maximum_iterations, where));
  const auto steps_left = [](const detail::Edges& carries) {
    return detail::Handles::wrap<Scalar<std::int64_t>>(carries.back());
  };

  const auto goes_on = [&](const detail::Edges& carries) {
    Scalar<bool> verdict(detail::call_with(condition, detail::rebuild<Plain>(loop_vars, carries.data())), where);
    if (options.maximum_iterations) verdict = verdict && steps_left(carries) > 0;
    return detail::Edges{detail::edge_of(verdict)};
  };
  const auto step = [&](const detail::Edges& carries) {
    detail::Edges next = detail::next_carries<Vars>(
        detail::call_with(body, detail::rebuild<Plain>(loop_vars, carries.data())), count, graph, where);
    if (options.maximum_iterations) next.push_back(detail::edge_of(steps_left(carries) - 1));
    return next;
  };
  return detail::rebuild<Plain>(
      loop_vars, detail::add_while(goes_on, step, std::move(initial), count, options, {scope->text, where}).data());
}

/// Folds `function(accumulator, element)` over the first axis of `elems`, and stacks every accumulator that it gives.
/// Either may be a tensor, or tuples and vectors of tensors.
template <class Function, detail::Nested Elements, detail::Nested Initial>
detail::LooseNest<Initial> scan(const Function& function, const Elements& elems, const Initial& initializer,
                                const ScanOptions& options = {}, Location where = {}) {
  detail::GraphStore& graph = detail::graph_for(elems, initializer);
  const detail::Scoped<detail::NamePrefix> scope(&graph,
                                                 detail::open_scope(graph, Name(options.name, where).value_or("scan")));
  detail::Edges inputs = detail::flatten(initializer, graph, where);
  const detail::Edges sequences = detail::flatten(elems, graph, where);
  if (sequences.empty()) detail::fail("scan needs a sequence (at ", where, ")");
  const std::size_t count = inputs.size();

  detail::LoopSpec spec{.body = {}, .carries = count, .reverse = options.reverse, .differentiable = options.back_prop};
  {
    detail::BodyBuilder builder(graph);
    detail::carry_parameters(builder, inputs);
    for (const detail::Edge sequence : sequences) detail::slice_parameter(builder, inputs.emplace_back(sequence));
    const detail::Edges parameters = builder.parameters();
    const detail::Edges next = detail::next_carries<Initial>(
        function(detail::rebuild<detail::PlainNest<Initial>>(initializer, parameters.data()),
                 detail::rebuild<detail::LooseNest<Elements>>(elems, parameters.data() + count)),
        count, graph, where);
    detail::Edges carried_and_stacked = next;
    carried_and_stacked.insert(carried_and_stacked.end(), next.begin(), next.end());
    spec.body = builder.finish(std::move(carried_and_stacked));
  }
  const detail::Node& loop = detail::add_loop(std::move(spec), std::move(inputs), {scope->text, where});
  return detail::rebuild<detail::LooseNest<Initial>>(initializer, detail::outputs_from(loop, count).data());
}

/// `scan` of one tensor, whose first element is the first accumulator.
template <class Function, Numeric T, Dim... Dims>
Tensor<T> scan(const Function& function, Tensor<T, Dims...> elems, const ScanOptions& options = {},
               Location where = {}) {
  const auto step = [&](const std::tuple<Scalar<bool>, Tensor<T>>& carried, const Tensor<T>& element) {
    const auto fold = [&]() -> Tensor<T> { return function(std::get<1>(carried), element); };
    return std::tuple{false, cond(std::get<0>(carried), [&] { return element; }, fold, where)};
  };
  // Only the shape of this sum is used.
  const Tensor<T> unread = zeros_like(reduce_sum(elems, 0, {}, where), where);
  return std::get<1>(scan(step, elems, std::tuple{true, unread}, options, where));
}

/// Applies `function` to each slice along the first axis of `elems`, and stacks the results. Both may be a tensor, or
/// tuples and vectors of tensors; the function takes a tuple whole or part by part.
template <class Function, detail::Nested Elements>
auto map_fn(const Function& function, const Elements& elems, const MapOptions& options = {}, Location where = {}) {
  using Slices = detail::LooseNest<Elements>;
  const auto call = [&](const Slices& slices) {
    if constexpr (std::invocable<const Function&, const Slices&>) {
      return function(slices);
    } else {
      return detail::call_with(function, slices);
    }
  };
  using Result = decltype(call(std::declval<Slices>()));
  detail::GraphStore& graph = detail::graph_for(elems);
  std::optional<Result> one;
  const auto body = [&](const detail::Edges& slices) {
    return detail::flatten(one.emplace(call(detail::rebuild<Slices>(elems, slices.data()))), graph, where);
  };
  const detail::Edges stacks = detail::add_map(body, detail::flatten(elems, graph, where), options, where);
  return detail::rebuild<detail::LooseNest<Result>>(one.value(), stacks.data());
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/loops.ipp"
#endif
