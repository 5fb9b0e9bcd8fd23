#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/graph/builder.hpp"

namespace weft {

/// What to give for a tensor that the differentiated one does not depend on.
enum class UnconnectedGradients : std::uint8_t { none, zero };

/// The keyword arguments of `gradients`.
struct GradientOptions {
  /// The gradient that flows into each target, broadcast to its shape; ones where there is none.
  std::vector<AnyTensor> grad_ys{};
  /// Tensors to treat as constants.
  std::vector<AnyTensor> stop_gradients{};
  UnconnectedGradients unconnected_gradients = UnconnectedGradients::none;
  std::string name = "gradients";
};

namespace detail {

class Backprop;
using BackpropWatcher = Closure<void(const Node&, const Backprop&)>;

/// The gradients of the sum of all targets; null for a source that is not connected.
Edges differentiate(const Edges& targets, const Edges& sources, const GradientOptions& options, Location where,
                    const BackpropWatcher& watcher = {});

template <class Result> Result as_gradient(Edge gradient, Edge source) {
  return gradient == nullptr ? Handles::missing_gradient<Result>(source) : Handles::wrap<Result>(gradient);
}

template <class X> struct ListedElement {
  using type = ValueOf<X>;
};
template <class X> struct ListedElement<std::vector<X>> : ListedElement<X> {};

template <class Y> inline constexpr bool is_target = TensorLike<Y>;
template <TensorLike Y> inline constexpr bool is_target<std::vector<Y>> = true;

template <class Y> Edges target_edges(const Y& y, Location where) {
  if constexpr (TensorLike<Y>) {
    return {edge_of(y, where)};
  } else {
    return edges_of(y, where);
  }
}

template <class... Xs> constexpr bool check_differentiable() {
  constexpr bool floating = (Floating<typename ListedElement<Xs>::type> && ...);
  static_assert(floating, "weft: only floating-point tensors have gradients");
  return floating;
}

}  // namespace detail

/// What can be differentiated: a tensor, or a vector of tensors whose gradients add up.
template <class Y>
concept GradientTarget = detail::is_target<Y>;

/// The gradients of the sum of `y`'s elements with respect to a tuple of tensors, as a tuple.
template <GradientTarget Y, TensorLike... Xs>
std::tuple<detail::PlainOf<Xs>...> gradients(const Y& y, const std::tuple<Xs...>& xs,
                                             const GradientOptions& options = {}, Location where = {}) {
  if constexpr (detail::check_differentiable<Y, std::remove_cvref_t<Xs>...>()) {
    const detail::Edges sources =
        std::apply([&](const auto&... x) { return detail::Edges{detail::edge_of(x, where)...}; }, xs);
    const detail::Edges results = detail::differentiate(detail::target_edges(y, where), sources, options, where);
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return std::tuple<detail::PlainOf<Xs>...>{detail::as_gradient<detail::PlainOf<Xs>>(results[I], sources[I])...};
    }(std::index_sequence_for<Xs...>{});
  } else {
    return {};
  }
}

/// The gradients with respect to a vector of tensors or variables, as a vector.
template <GradientTarget Y, TensorLike X>
std::vector<detail::PlainOf<X>> gradients(const Y& y, const std::vector<X>& xs, const GradientOptions& options = {},
                                          Location where = {}) {
  std::vector<detail::PlainOf<X>> list;
  if constexpr (detail::check_differentiable<Y, X>()) {
    const detail::Edges sources = detail::edges_of(xs, where);
    const detail::Edges results = detail::differentiate(detail::target_edges(y, where), sources, options, where);
    for (std::size_t i = 0; i < results.size(); ++i) {
      list.push_back(detail::as_gradient<detail::PlainOf<X>>(results[i], sources[i]));
    }
  }
  return list;
}

/// The gradient with respect to one tensor, as a tuple of one.
template <GradientTarget Y, TensorLike X>
std::tuple<detail::PlainOf<X>> gradients(const Y& y, const X& x, const GradientOptions& options = {},
                                         Location where = {}) {
  return gradients(y, std::tuple<const X&>(x), options, where);
}

/// The gradients with respect to several tensors, as a tuple.
template <GradientTarget Y, Element T, Dim... Dims, TensorLike... Xs>
  requires(sizeof...(Xs) > 0)
auto gradients(const Y& y, Tensor<T, Dims...> x, const Xs&... xs) {
  return gradients(y, std::tie(x, xs...), {}, detail::Handles::location(x));
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/graph/gradients.ipp"
#endif
