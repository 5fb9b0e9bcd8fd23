#pragma once

#include <array>
#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "weft/backend/cpu/elementwise/broadcast.hpp"
#include "weft/backend/kernel.hpp"
#include "weft/graph/apply.hpp"

namespace weft {
namespace detail {

template <class Function, class Result, class... Args> class MapElements final : public Op {
 public:
  explicit MapElements(Function function)
      : Op("MapElements", {dtype_of<Result>}, {.fallible = true}), function_(std::move(function)) {}

  Shapes infer(const Shapes& inputs) const override {
    Shape shape;
    for (const Shape& input : inputs) shape = broadcast(shape, input);
    return {shape};
  }

  Kernel lower(const Binding& binding) const override { return lower(binding, std::index_sequence_for<Args...>{}); }

  void gradient(Backward& /*backward*/) const override {
    fail<UnimplementedError>("a plain function has no gradient; wrap map_elements in custom_gradient or stop_gradient");
  }

 private:
  template <std::size_t... K> Call lower(const Binding& binding, std::index_sequence<K...> /*positions*/) const {
    const std::size_t count = count_of(binding.outputs[0]);
    const std::array layouts{Broadcast(binding.inputs[K], binding.outputs[0])...};
    const std::array<bool, sizeof...(K)> is_full{(count_of(binding.inputs[K]) == count)...};
    return {[this, count, layouts, is_full](const Frame& frame) {
      for (std::size_t i = 0; i < count; ++i) {
        frame.output<Result>()[i] = function_(frame.input<Args>(K)[is_full[K] ? i : layouts[K].offset(i)]...);
      }
    }};
  }

  Function function_;
};

template <class Function, class... Xs> auto add_map_elements(Name name, Function function, const Xs&... xs) {
  constexpr bool is_callable = std::invocable<const Function&, const ValueOf<Xs>&...>;
  static_assert(is_callable, "weft: map_elements needs a const function that takes one element of each tensor");
  if constexpr (is_callable) {
    using Result = std::remove_cvref_t<std::invoke_result_t<const Function&, const ValueOf<Xs>&...>>;
    static_assert(Element<Result>, "weft: the function of map_elements must return a type that a tensor can hold");
    static_assert(static_broadcast<Xs...>().has_value(), "weft: the shapes of the operands do not broadcast");
    return add_op<TensorOf<Result, broadcast_shape<Xs...>>>(
        make_op<MapElements<Function, Result, ValueOf<Xs>...>>(std::move(function)), {edge_of(xs, name.location())...},
        name);
  } else {
    return Tensor<float>();
  }
}

}  // namespace detail

/// Calls a plain C++ function on each element, in order and on the thread that runs the session.
template <class Function, TensorLike X> auto map_elements(Function function, X x, Name name = {}) {
  return detail::add_map_elements(name, std::move(function), x);
}

/// Calls a plain C++ function on each pair of elements of two tensors, which broadcast.
template <class Function, TensorLike X, TensorLike Y> auto map_elements(Function function, X x, Y y, Name name = {}) {
  return detail::add_map_elements(name, std::move(function), x, y);
}

/// Calls a plain C++ function on the elements of three or more tensors, which broadcast.
template <class Function, TensorLike... Xs>
  requires(sizeof...(Xs) > 2)
auto map_elements(Function function, Xs... xs) {
  return detail::add_map_elements(detail::location_among(xs...), std::move(function), xs...);
}

}  // namespace weft
