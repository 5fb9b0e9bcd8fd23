#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <string>
#include <type_traits>
#include <utility>

#include "weft/graph/apply.hpp"

namespace weft {
namespace detail {

/// Applies a user's function to `count` elements of each input.
using ElementMapper = Closure<void(std::size_t count, const void* const* inputs, void* output)>;

OpPtr map_elements_op(ElementMapper mapper, DType result);

template <class T> const T& element_at(const void* elements, std::size_t i) {
  if constexpr (String<T>) {
    static const std::string empty;
    const std::string* const bytes = static_cast<const Text*>(elements)[i].bytes;
    return bytes != nullptr ? *bytes : empty;
  } else {
    return static_cast<const T*>(elements)[i];
  }
}

template <class Result, class... Args, class Function, std::size_t... K>
ElementMapper element_mapper(Function function, std::index_sequence<K...> /*positions*/) {
  // The function need not be copyable, and all runs share its state.
  return [shared = std::make_shared<const Function>(std::move(function))](std::size_t count, const void* const* inputs,
                                                                          void* output) {
    for (std::size_t i = 0; i < count; ++i)
      static_cast<Result*>(output)[i] = (*shared)(element_at<Args>(inputs[K], i)...);
  };
}

template <class Function, class... Xs> auto add_map_elements(Name name, Function function, const Xs&... xs) {
  constexpr bool is_callable = std::invocable<const Function&, const ValueOf<Xs>&...>;
  static_assert(is_callable, "weft: map_elements needs a const function that takes one element of each tensor");
  if constexpr (is_callable) {
    using Result = std::remove_cvref_t<std::invoke_result_t<const Function&, const ValueOf<Xs>&...>>;
    static_assert(Element<Result>, "weft: the function of map_elements must return a type that a tensor can hold");
    static_assert(static_broadcast<Xs...>().has_value(), "weft: the shapes of the operands do not broadcast");
    ElementMapper mapper =
        element_mapper<Result, ValueOf<Xs>...>(std::move(function), std::index_sequence_for<Xs...>{});
    return add_op<TensorOf<Result, broadcast_shape<Xs...>>>(map_elements_op(std::move(mapper), dtype_of<Result>),
                                                            {edge_of(xs, name.location())...}, name);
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

#ifndef WEFT_COMPILED
#include "weft/ops/map_elements.ipp"
#endif
