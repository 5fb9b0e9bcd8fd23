#pragma once

#include <concepts>
#include <initializer_list>
#include <optional>
#include <utility>
#include <vector>

#include "weft/ops/arguments.hpp"
#include "weft/ops/known_integers.hpp"

// Sizes and positions that may be tensors. These types are only parameters: they do not keep a graph alive.
namespace weft::detail {

/// A number, or a scalar tensor of int32 or int64.
template <class X>
concept IntegerOperand = IndexTensor<X> || (!TensorLike<X> && std::convertible_to<X, Dim>);

/// The same as a value.
struct IntegerArgument {
  template <PlainInteger Integer> IntegerArgument(Integer given) : number(static_cast<Dim>(given)) {}
  template <IndexTensor X> IntegerArgument(const X& given) : tensor(edge_of(given)) {}
  explicit IntegerArgument(Edge given) : tensor(given) {}

  KnownInteger known() const;
  /// As a tensor; a number becomes an int64 constant.
  Edge edge(GraphStore& graph) const;

  Dim number = 0;
  Edge tensor = nullptr;
};

/// A list of integers: a vector tensor, a range of numbers, or braces with numbers and scalar tensors.
class IntegerArguments {
 public:
  IntegerArguments() = default;
  IntegerArguments(std::initializer_list<IntegerArgument> items) : items_(items) {}
  IntegerArguments(const Shape& sizes);
  template <IntegerRange Numbers> IntegerArguments(const Numbers& numbers) : items_(numbers.begin(), numbers.end()) {}
  template <IndexTensor X> IntegerArguments(const std::vector<X>& scalars) : items_(scalars.begin(), scalars.end()) {}
  template <IndexTensor X> IntegerArguments(const X& vector) : vector_(edge_of(vector)) {}
  explicit IntegerArguments(List<IntegerArgument> items) : items_(std::move(items)) {}
  explicit IntegerArguments(Edge vector) : vector_(vector) {}

  /// The graph of its tensors, or else the default one.
  GraphStore& graph() const;
  /// The vector tensor, if it was given as one.
  Edge given_vector() const { return vector_; }
  /// Nothing if not even the length is known.
  std::optional<PartialIntegers> known() const;
  /// The numbers, if all are known.
  std::optional<IntegerList> numbers() const;
  /// As one tensor of int32 or int64.
  Edge edge(GraphStore& graph) const;

 private:
  List<IntegerArgument> items_;
  Edge vector_ = nullptr;
};

/// Whether braces hold integers of which at least one is a tensor.
template <class... Xs>
concept MixedIntegers = sizeof...(Xs) > 1 && ((PlainInteger<Xs> || IndexTensor<Xs>) && ...) && (IndexTensor<Xs> || ...);

/// A list with at least one tensor. A list of plain numbers thus chooses an op's other overload, and compiles nothing
/// of this one.
struct TensorIntegers : IntegerArguments {
  template <IndexTensor X> TensorIntegers(const X& vector) : IntegerArguments(vector) {}
  template <IndexTensor X> TensorIntegers(const std::vector<X>& scalars) : IntegerArguments(scalars) {}
  template <IndexTensor X>
  TensorIntegers(std::initializer_list<X> scalars) : IntegerArguments(std::vector<X>(scalars)) {}
  template <class... Xs>
    requires MixedIntegers<Xs...>
  TensorIntegers(const Xs&... items) : IntegerArguments{IntegerArgument(items)...} {}
};

/// Throws an error that names the line of the composite op that is being built in `graph`.
template <class... Parts> [[noreturn]] void fail_in(const GraphStore& graph, const Parts&... parts) {
  fail(parts..., " (at ", site_of(graph, {}), ")");
}

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/ops/integer_arguments.ipp"
#endif
