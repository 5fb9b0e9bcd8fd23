#pragma once

#include <concepts>
#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

#include "weft/graph/backprop.hpp"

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

inline Edge seed_for(Edge target, const AnyTensor& upstream, Location where) {
  if (!upstream) return full_like(target, 1);
  const Edge seed = edge_of(upstream);
  if (seed->dtype != target->dtype) {
    fail("the upstream gradient for '", target->name(), "' is ", to_string(seed->dtype), ", not ",
         to_string(target->dtype), " (at ", where, ")");
  }
  return broadcast_like(seed, target);
}

/// The gradients of the sum of all targets; null for a source that is not connected.
inline Edges differentiate(const Edges& targets, const Edges& sources, const GradientOptions& options, Location where,
                           const Backprop::Watcher& watcher = {}) {
  if (targets.empty()) fail("gradients needs a tensor to differentiate (at ", where, ")");
  if (!options.grad_ys.empty() && options.grad_ys.size() != targets.size()) {
    fail("gradients got ", options.grad_ys.size(), " grad_ys for ", targets.size(), " targets (at ", where, ")");
  }
  for (const Edges* tensors : {&targets, &sources}) {
    for (const Edge tensor : *tensors) {
      if (tensor->node->graph == targets[0]->node->graph) continue;
      fail("gradients: '", tensor->name(), "' belongs to another graph (at ", where, ")");
    }
  }
  const OpScope scope(targets[0], {options.name, where});
  Backprop backprop(targets, sources, edges_of(options.stop_gradients, where));
  for (std::size_t i = 0; i < targets.size(); ++i) {
    backprop.accumulate(targets[i],
                        seed_for(targets[i], options.grad_ys.empty() ? AnyTensor() : options.grad_ys[i], where));
  }
  backprop.sweep(watcher);
  Edges results;
  for (const Edge source : sources) {
    Edge result = backprop.gradient(source);
    if (result == nullptr && options.unconnected_gradients == UnconnectedGradients::zero) result = full_like(source, 0);
    if (result != nullptr) refine_shape(result, source->shape, where);
    results.push_back(result);
  }
  return results;
}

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
