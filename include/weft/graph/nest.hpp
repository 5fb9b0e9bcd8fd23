#pragma once

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <vector>

#include "weft/graph/control.hpp"
#include "weft/graph/operand.hpp"

// Structures of tensors, as control flow takes and gives them: a tensor, a value or a `TensorArray`, or tuples and
// vectors of those.
namespace weft::detail {

/// `flatten` lists the tensors, and `rebuild` puts others in their places. `Plain` is the structure with sealed
/// tensors, and `Loose` the same without static shapes.
template <class S> struct Nest {};

template <class S>
concept Nested = requires { typename Nest<std::remove_cvref_t<S>>::Plain; };

template <class X>
  requires TensorLike<X> || Single<X> || XExpression<X>
struct Nest<X> {
  using Plain = TensorFor<X>;
  using Loose = Tensor<ElementOf<X>>;
  static void flatten(const X& value, GraphStore& graph, Edges& edges, Location where) {
    edges.push_back(to_edge<ElementOf<X>>(graph, value, where));
  }
  template <class Result> static Result rebuild(const X& /*like*/, const Edge*& next) {
    refine_shape(*next, Result::static_shape, (*next)->node->location);
    return Handles::wrap<Result>(*next++);
  }
};

/// An operation travels as a constant that waits for it.
template <> struct Nest<Operation> {
  using Plain = Operation;
  using Loose = Operation;
  static void flatten(const Operation& operation, GraphStore& graph, Edges& edges, Location where) {
    const ControlDependencies after({operation});
    edges.push_back(add_scalar(graph, DType::boolean, 1, where));
  }
  template <class Result> static Result rebuild(const Operation& /*like*/, const Edge*& next) {
    return Operation(*(*next++)->node);
  }
};

template <Nested... S> struct Nest<std::tuple<S...>> {
  using Plain = std::tuple<typename Nest<std::remove_cvref_t<S>>::Plain...>;
  using Loose = std::tuple<typename Nest<std::remove_cvref_t<S>>::Loose...>;
  static void flatten(const std::tuple<S...>& parts, GraphStore& graph, Edges& edges, Location where) {
    std::apply([&]<class... P>(const P&... part) { (Nest<P>::flatten(part, graph, edges, where), ...); }, parts);
  }
  template <class Result> static Result rebuild(const std::tuple<S...>& like, const Edge*& next) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return Result{
          Nest<std::remove_cvref_t<S>>::template rebuild<std::tuple_element_t<I, Result>>(std::get<I>(like), next)...};
    }(std::index_sequence_for<S...>{});
  }
};

template <Nested S>
  requires(!Single<S>)
struct Nest<std::vector<S>> {
  using Plain = std::vector<typename Nest<S>::Plain>;
  using Loose = std::vector<typename Nest<S>::Loose>;
  static void flatten(const std::vector<S>& parts, GraphStore& graph, Edges& edges, Location where) {
    for (const S& part : parts) Nest<S>::flatten(part, graph, edges, where);
  }
  template <class Result> static Result rebuild(const std::vector<S>& like, const Edge*& next) {
    Result parts;
    for (const S& part : like) parts.push_back(Nest<S>::template rebuild<typename Result::value_type>(part, next));
    return parts;
  }
};

template <Nested S> using PlainNest = typename Nest<std::remove_cvref_t<S>>::Plain;
template <Nested S> using LooseNest = typename Nest<std::remove_cvref_t<S>>::Loose;

template <Nested S> Edges flatten(const S& structure, GraphStore& graph, Location where) {
  Edges edges;
  Nest<S>::flatten(structure, graph, edges, where);
  return edges;
}

/// A structure shaped as `like`, of the tensors from `first` on.
template <class Result, Nested S> Result rebuild(const S& like, const Edge* first) {
  return Nest<S>::template rebuild<Result>(like, first);
}

/// The graph of a structure's first tensor, or null if it holds only values.
template <class S> GraphStore* graph_in(const S& structure) {
  GraphStore* graph = nullptr;
  const auto consider = [&](const auto& part) { graph = graph != nullptr ? graph : graph_in(part); };
  if constexpr (TensorLike<S>) {
    graph = Handles::edge(structure)->node->graph;
  } else if constexpr (requires { Nest<S>::graph(structure); }) {
    graph = Nest<S>::graph(structure);
  } else if constexpr (requires { std::tuple_size<S>::value; }) {
    std::apply([&](const auto&... part) { (consider(part), ...); }, structure);
  } else if constexpr (requires { requires Nested<typename S::value_type> && !XExpression<S>; }) {
    for (const auto& part : structure) consider(part);
  }
  return graph;
}

}  // namespace weft::detail
