#pragma once

#include <type_traits>
#include <utility>

#include "weft/ops/logic.hpp"
#include "weft/ops/math.hpp"

namespace weft {
namespace detail {

/// The number on the right of an operator, with the line that it stands on.
template <class T> struct NumberAt {
  template <Number U>
  NumberAt(U number, Location where = {}) : value(fitted<T>(number, " (at ", where, ")")), location(where) {
    static_assert(fits_dtype<U, T>, "weft: the operands have different dtypes; convert one with weft::cast");
  }
  T value;
  Location location;
};

template <class A, class B>
concept TensorPair = TensorOrValue<A> && TensorOrValue<B> && (TensorLike<A> || TensorLike<B>);

/// A tensor that extends no formula.
template <class X>
concept Settled = TensorLike<X> && (std::is_reference_v<X> || !IsExpression<X>);

/// Operands that must be taken by forwarding reference: a temporary expression, to extend it, and an array, because
/// xtensor's own operators would otherwise be the better match.
template <class A, class B>
concept Forwarded = TensorPair<A, B> && (Array<A> || Array<B> || !(Settled<B> || Number<B>));

}  // namespace detail

// An operator learns its caller's line from an operand: a tensor's copy and a number's wrapper note it, and a
// temporary expression was built on it.
#define WEFT_BINARY_OPERATOR(symbol, function, node_name)                                                        \
  /** Element by element, with a tensor on the right. */                                                         \
  template <detail::TensorOrValue A, Element T, Dim... Dims> auto operator symbol(A&& a, Tensor<T, Dims...> b) { \
    return weft::function(std::forward<A>(a), b, {node_name, detail::Handles::location(b)});                     \
  }                                                                                                              \
  /** Element by element, with an array on the right. */                                                         \
  template <Element T, Dim... Dims, detail::Array B> auto operator symbol(Tensor<T, Dims...> a, B&& b) {         \
    return weft::function(a, b, {node_name, detail::Handles::location(a)});                                      \
  }                                                                                                              \
  /** Element by element, with a number on the right. */                                                         \
  template <TensorLike A> auto operator symbol(A&& a, detail::NumberAt<detail::ValueOf<A>> b) {                  \
    return weft::function(std::forward<A>(a), b.value, {node_name, b.location});                                 \
  }                                                                                                              \
  /** Element by element, with a temporary expression or an array. */                                            \
  template <class A, class B>                                                                                    \
    requires detail::Forwarded<A, B>                                                                             \
  auto operator symbol(A&& a, B&& b) {                                                                           \
    return weft::function(std::forward<A>(a), std::forward<B>(b), {node_name, detail::location_among(a, b)});    \
  }

WEFT_BINARY_OPERATOR(+, add, "add")
WEFT_BINARY_OPERATOR(-, subtract, "sub")
WEFT_BINARY_OPERATOR(*, multiply, "mul")
WEFT_BINARY_OPERATOR(/, divide, "truediv")
WEFT_BINARY_OPERATOR(<, less, "Less")
WEFT_BINARY_OPERATOR(<=, less_equal, "LessEqual")
WEFT_BINARY_OPERATOR(>, greater, "Greater")
WEFT_BINARY_OPERATOR(>=, greater_equal, "GreaterEqual")
WEFT_BINARY_OPERATOR(&&, logical_and, "and")
WEFT_BINARY_OPERATOR(||, logical_or, "or")

#undef WEFT_BINARY_OPERATOR

// C++20 also tries `==` with its operands reversed, which only a symmetric signature survives.

/// Compares elements; `a.is(b)` compares handles.
template <Element T, Dim... A, Element U, Dim... B> auto operator==(Tensor<T, A...> a, Tensor<U, B...> b) {
  return weft::equal(a, b, detail::Handles::location(b));
}

/// Whether elements differ.
template <Element T, Dim... A, Element U, Dim... B> auto operator!=(Tensor<T, A...> a, Tensor<U, B...> b) {
  return weft::not_equal(a, b, detail::Handles::location(b));
}

/// Compares elements, where a side is a number, an array or a temporary expression.
template <class A, class B>
  requires detail::TensorPair<A, B> && (!detail::Settled<A> || !detail::Settled<B>)
auto operator==(A&& a, B&& b) {
  return weft::equal(std::forward<A>(a), std::forward<B>(b), detail::location_among(a, b));
}

/// Whether elements differ, where a side is a number, an array or a temporary expression.
template <class A, class B>
  requires detail::TensorPair<A, B> && (!detail::Settled<A> || !detail::Settled<B>)
auto operator!=(A&& a, B&& b) {
  return weft::not_equal(std::forward<A>(a), std::forward<B>(b), detail::location_among(a, b));
}

/// Negates the elements.
template <Element T, Dim... Dims> auto operator-(Tensor<T, Dims...> x) {
  return weft::negative(x, detail::Handles::location(x));
}
/// Negates the elements of a temporary expression, in the same loop.
template <TensorLike X>
  requires(!detail::Settled<X>)
auto operator-(X&& x) {
  return weft::negative(std::forward<X>(x), detail::location_among(x));
}

/// Negates the elements of a bool tensor. For any other, `!tensor` tells whether it is empty.
template <TensorLike X>
  requires std::same_as<detail::ValueOf<X>, bool>
auto operator!(X&& x) {
  return weft::logical_not(std::forward<X>(x), detail::location_among(x));
}

#define WEFT_COMPOUND_OPERATOR(symbol, function, node_name)                                          \
  /** Rebinds the handle `a` to the result; a variable changes with `assign_add` or `assign_sub`. */ \
  template <TensorLike A, Element T, Dim... Dims> A& operator symbol(A & a, Tensor<T, Dims...> b) {  \
    return a = weft::function(a, b, {node_name, detail::Handles::location(b)});                      \
  }                                                                                                  \
  /** The same, with a number. */                                                                    \
  template <TensorLike A> A& operator symbol(A & a, detail::NumberAt<detail::ValueOf<A>> b) {        \
    return a = weft::function(a, b.value, {node_name, b.location});                                  \
  }                                                                                                  \
  /** The same, with a temporary expression or an array. */                                          \
  template <TensorLike A, class B>                                                                   \
    requires detail::Forwarded<A&, B>                                                                \
  A& operator symbol(A & a, B && b) {                                                                \
    return a = weft::function(a, std::forward<B>(b), {node_name, detail::location_among(a, b)});     \
  }

WEFT_COMPOUND_OPERATOR(+=, add, "add")
WEFT_COMPOUND_OPERATOR(-=, subtract, "sub")
WEFT_COMPOUND_OPERATOR(*=, multiply, "mul")
WEFT_COMPOUND_OPERATOR(/=, divide, "truediv")
#undef WEFT_COMPOUND_OPERATOR

}  // namespace weft
