#pragma once

#include <concepts>
#include <type_traits>

#include "weft/formula/formula.hpp"
#include "weft/graph/constant.hpp"

namespace weft {

/// What an op takes: a tensor, or a number or array that becomes a constant. Inside `fuse`, a formula.
template <class X>
concept Operand = TensorLike<X> || Formula<X> || detail::HostValue<X>;

namespace detail {

/// A tensor, or a value that can become one.
template <class X>
concept TensorOrValue = TensorLike<X> || HostValue<X>;

template <class X> struct OperandTraits {
  using Element = ElementFor<HostElement<X>>;
  static constexpr Shape shape = Single<X> ? Shape{} : Shape::unknown();
};
template <TensorLike X> struct OperandTraits<X> {
  using Element = typename X::value_type;
  static constexpr Shape shape = X::static_shape;
};

template <class X> using ElementOf = typename OperandTraits<std::remove_cvref_t<X>>::Element;
template <class X> inline constexpr Shape static_shape_of = OperandTraits<std::remove_cvref_t<X>>::shape;

/// The tensor type that an operand becomes.
template <class X, class T = ElementOf<X>> using TensorFor = TensorOf<T, static_shape_of<X>>;

/// Whether an operand can be of dtype `T`. A plain value adapts, unless that would drop a fraction.
template <class X, class T>
inline constexpr bool fits_dtype =
    std::same_as<ElementOf<X>, T> ||
    (!TensorLike<X> && Numeric<T> && !String<ElementOf<X>> && (Floating<T> || !Floating<ElementOf<X>>));

/// The dtype of an op on these operands: that of the first tensor, or else of the first value.
template <class First, class... Rest> constexpr auto common_element() {
  if constexpr (TensorLike<First> || !(TensorLike<Rest> || ...)) {
    return std::type_identity<ElementOf<First>>{};
  } else {
    return common_element<Rest...>();
  }
}
template <class... Xs> using CommonElement = typename decltype(common_element<Xs...>())::type;

/// The graph of the first tensor among the operands, or else the default one.
template <class... Xs> GraphStore& graph_among(Location where, const Xs&... operands) {
  GraphStore* graph = nullptr;
  const auto consider = [&]<class X>(const X& operand) {
    if constexpr (TensorLike<X>) {
      if (graph == nullptr) graph = Handles::edge(operand, where)->node->graph;
    }
  };
  (consider(operands), ...);
  return graph == nullptr ? default_store() : *graph;
}

/// An operand as a tensor of `T`; a value becomes a constant called `name`.
template <class T, TensorOrValue X> Edge to_edge(GraphStore& graph, const X& operand, Name name = {}) {
  static_assert(fits_dtype<X, T>, "weft: the operands have different dtypes; convert one with weft::cast");
  if constexpr (TensorLike<X>) {
    return edge_of(operand, name.location());
  } else {
    return add_constant<T>(graph, operand, name);
  }
}

template <class T, TensorOrValue X> TensorFor<X, T> to_tensor(GraphStore& graph, const X& operand, Name name = {}) {
  return Handles::wrap<TensorFor<X, T>>(to_edge<T>(graph, operand, name));
}

}  // namespace detail
}  // namespace weft
