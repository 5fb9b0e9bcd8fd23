#pragma once

#include <concepts>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/ops/arguments.hpp"
#include "weft/ops/matmul.hpp"
#include "weft/ops/reduce.hpp"

namespace weft {
namespace detail {

/// The ops of a contraction that depend on the dtype, so that a program compiles them only for its own.
struct ContractionOps {
  template <class T> static ContractionOps of() {
    return {[](const MatMul& product) { return op_for<T>(product); },
            [](const Reduce& sum) { return op_for<T, SumRule>(sum); }, op_of<T>(SingleOp<Mul, T, 2>{})};
  }

  OpPtr (*matmul)(const MatMul&);
  OpPtr (*sum)(const Reduce&);
  const Op& (*multiply)();
};

Edge add_einsum(std::string_view equation, const Edges& operands, const ContractionOps& ops, Name name);

Edge add_tensordot(Edge a, Edge b, const std::pair<Axes, Axes>& axes, const ContractionOps& ops, Name name);

/// The last `count` axes of one tensor, and the first `count` of another.
std::pair<Axes, Axes> adjacent_axes(Dim count, Location where);

/// The text of an equation, and the caller's line, for which no default argument can follow a list of operands.
struct EquationText {
  template <std::convertible_to<std::string_view> Text>
  EquationText(const Text& its_text, Location caller = {}) : text(its_text), where(caller) {}

  std::string_view text;
  Location where;
};

template <class T, class... Others, class Build> Tensor<T> contraction(const Build& build) {
  constexpr bool same_dtype = (std::same_as<T, Others> && ...);
  static_assert(same_dtype, "weft: the operands have different dtypes; convert one with weft::cast");
  static_assert(Floating<T> || Index<T>,
                "weft: einsum and tensordot take float, double, int32 or int64; use weft::cast");
  if constexpr (same_dtype && (Floating<T> || Index<T>)) {
    return Handles::wrap<Tensor<T>>(build(ContractionOps::of<T>()));
  } else {
    return {};
  }
}

}  // namespace detail

/// Sums products of the operands as an equation such as `"bij,bjk->bik"` says, which has a letter for each axis and may
/// have `...` for axes that broadcast.
template <TensorLike X, TensorLike... Xs>
Tensor<detail::ValueOf<X>> einsum(detail::EquationText equation, const X& first, const Xs&... others) {
  return detail::contraction<detail::ValueOf<X>, detail::ValueOf<Xs>...>([&](const detail::ContractionOps& ops) {
    const Location where = equation.where;
    return detail::add_einsum(equation.text, {detail::edge_of(first, where), detail::edge_of(others, where)...}, ops,
                              where);
  });
}

/// `einsum` of a list of operands.
template <TensorLike X>
Tensor<detail::ValueOf<X>> einsum(std::string_view equation, const std::vector<X>& operands, Name name = {}) {
  return detail::contraction<detail::ValueOf<X>>([&](const detail::ContractionOps& ops) {
    return detail::add_einsum(equation, detail::listed_edges(operands, name.value_or("einsum")), ops, name);
  });
}

/// Sums products over pairs of axes, as in `{{1, 2}, {0, 1}}`, and keeps the other axes of `a` and then those of `b`.
template <Element T, Dim... A, Element U, Dim... B>
Tensor<T> tensordot(Tensor<T, A...> a, Tensor<U, B...> b, const std::pair<Axes, Axes>& axes, Name name = {}) {
  return detail::contraction<T, U>([&](const detail::ContractionOps& ops) {
    return detail::add_tensordot(detail::edge_of(a), detail::edge_of(b), axes, ops, name);
  });
}

/// `tensordot` over the last `count` axes of `a` and the first `count` of `b`.
template <Element T, Dim... A, Element U, Dim... B>
Tensor<T> tensordot(Tensor<T, A...> a, Tensor<U, B...> b, Dim count, Name name = {}) {
  return tensordot(a, b, detail::adjacent_axes(count, name.location()), name);
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/einsum.ipp"
#endif
