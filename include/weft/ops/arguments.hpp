#pragma once

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

#include "weft/graph/broadcasting.hpp"
#include "weft/ops/reshape.hpp"

// How ops take and check their arguments.
namespace weft::detail {

/// A tensor, or a plain number.
template <class X>
concept ScalarOperand = TensorLike<X> || Number<X>;

/// A list of sizes or positions, from braces or from any range of integers.
struct IntegerList : std::vector<Dim> {
  IntegerList() = default;
  IntegerList(std::initializer_list<AnyInteger> numbers);
  template <IntegerRange Numbers> IntegerList(const Numbers& numbers) : vector(numbers.begin(), numbers.end()) {}

  Dim of_axis(int axis) const { return (*this)[static_cast<std::size_t>(axis)]; }
};

/// `shape` with a rank, which must be the length of the argument called `what`.
Shape with_rank_of(const Shape& shape, std::size_t length, const char* what);

/// The sum of two sizes, either of which may be `None`.
Dim size_sum(Dim a, Dim b);

/// The shape that two inputs must share.
struct CommonShape {
  Shape operator()(const Shapes& inputs) const { return inputs[0].merge_with(inputs[1]); }
};

/// `x`, once its shape is known to equal that of `like`.
Edge with_same_shape(Edge x, Edge like);

template <class T> Tensor<T> shaped_like(const Tensor<T>& x, const Tensor<T>& like) {
  return Handles::wrap<Tensor<T>>(with_same_shape(edge_of(x), edge_of(like)));
}

/// Runs `action`, and adds a subject and the caller's line to what it throws.
template <class Action> auto concerning(const std::string& subject, Location where, const Action& action) {
  try {
    return action();
  } catch (Error& error) {
    error.add_context(concat(subject, ": "), concat(" (at ", where, ")"));
    throw;
  }
}

/// The tensors of an op that takes one or more.
template <class X> Edges listed_edges(const std::vector<X>& tensors, Name name) {
  if (tensors.empty()) fail(name.text(), " needs at least one tensor (at ", name.location(), ")");
  return edges_of(tensors, name.location());
}

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/ops/arguments.ipp"
#endif
