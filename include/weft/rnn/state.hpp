#pragma once

#include <concepts>
#include <cstddef>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/graph/nest.hpp"
#include "weft/session/fetch.hpp"

// The state of a cell is a tensor, an LSTMStateTuple, or tuples and vectors of those. Its sizes have the same
// structure.
namespace weft {
namespace rnn {

/// The memory `c` and the output `h` of an LSTM, as sizes, tensors or fetched values.
template <class Part> struct LSTMStateTuple {
  Part c, h;
};

/// Lets a session feed the state whole.
template <class Part> std::tuple<const Part&, const Part&> parts_of(const LSTMStateTuple<Part>& state) {
  return {state.c, state.h};
}

/// What a cell gives for one step.
template <Floating T, class State> struct Step {
  Tensor<T> output;
  State state;
};

}  // namespace rnn

namespace detail {

template <class S> inline constexpr bool is_lstm_state = false;
template <class Part> inline constexpr bool is_lstm_state<rnn::LSTMStateTuple<Part>> = true;

/// The same structure, with each size or tensor replaced by `function` of it, in order.
template <class Function, class S> auto map_leaves(const Function& function, const S& structure) {
  if constexpr (std::integral<S> || TensorLike<S>) {
    return function(structure);
  } else if constexpr (is_lstm_state<S>) {
    return rnn::LSTMStateTuple<decltype(function(structure.c))>{function(structure.c), function(structure.h)};
  } else if constexpr (requires { std::tuple_size<S>::value; }) {
    const auto map_parts = [&](const auto&... part) {
      return std::tuple<decltype(map_leaves(function, part))...>{map_leaves(function, part)...};
    };
    return std::apply(map_parts, structure);
  } else {
    std::vector<decltype(map_leaves(function, structure[0]))> parts;
    for (const auto& part : structure) parts.push_back(map_leaves(function, part));
    return parts;
  }
}

template <class Leaf, class S> std::vector<Leaf> leaves_of(const S& structure) {
  std::vector<Leaf> leaves;
  map_leaves([&](const auto& leaf) { return leaves.emplace_back(leaf), 0; }, structure);
  return leaves;
}

/// For each tensor of a state, whether it is an LSTM's `c`.
template <class Sizes> void mark_memories(const Sizes& sizes, std::vector<bool>& marks) {
  if constexpr (std::integral<Sizes>) {
    marks.push_back(false);
  } else if constexpr (is_lstm_state<Sizes>) {
    marks.insert(marks.end(), {true, false});
  } else if constexpr (requires { std::tuple_size<Sizes>::value; }) {
    std::apply([&](const auto&... part) { (mark_memories(part, marks), ...); }, sizes);
  } else {
    for (const auto& part : sizes) mark_memories(part, marks);
  }
}

/// The structure of `sizes`, filled with the tensors.
template <class T, class Sizes> auto structured_as(const Sizes& sizes, const std::vector<Tensor<T>>& tensors) {
  std::size_t next = 0;
  return map_leaves([&](auto /*size*/) { return tensors.at(next++); }, sizes);
}

template <class Cell, class T> struct StateType {
  using type = decltype(structured_as<T>(std::declval<const Cell&>().state_size(), {}));
};

// An LSTM's state can be carried by a loop, and fetched.

template <Nested Part> struct Nest<rnn::LSTMStateTuple<Part>> {
  using Plain = rnn::LSTMStateTuple<PlainNest<Part>>;
  using Loose = rnn::LSTMStateTuple<LooseNest<Part>>;
  static void flatten(const rnn::LSTMStateTuple<Part>& state, GraphStore& graph, Edges& edges, Location where) {
    for (const Part* part : {std::addressof(state.c), std::addressof(state.h)})
      Nest<Part>::flatten(*part, graph, edges, where);
  }
  template <class Result> static Result rebuild(const rnn::LSTMStateTuple<Part>& like, const Edge*& next) {
    using Made = decltype(Result::c);
    return {Nest<Part>::template rebuild<Made>(like.c, next), Nest<Part>::template rebuild<Made>(like.h, next)};
  }
};

template <TensorLike X> struct FetchTraits<rnn::LSTMStateTuple<X>> {
  using Result = rnn::LSTMStateTuple<typename FetchTraits<X>::Result>;
  using DTypes = std::tuple<ValueOf<X>, ValueOf<X>>;
  static Result list(const rnn::LSTMStateTuple<X>& state, Request& request, Location where) {
    return {FetchTraits<X>::list(state.c, request, where), FetchTraits<X>::list(state.h, request, where)};
  }
};

template <HostValue B> struct BufferTraits<rnn::LSTMStateTuple<B>> {
  using DTypes = std::tuple<HostElement<B>, HostElement<B>>;
  static void list(rnn::LSTMStateTuple<B>& state, List<Destination>& destinations) {
    BufferTraits<B>::list(state.c, destinations);
    BufferTraits<B>::list(state.h, destinations);
  }
};

}  // namespace detail

namespace rnn {

/// The type of a cell's state in a dtype: its `state_size()` with a `Tensor<T>` for each size.
template <class Cell, Floating T> using StateOf = typename detail::StateType<Cell, T>::type;

}  // namespace rnn
}  // namespace weft
