#pragma once

#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

#include "weft/graph/apply.hpp"

namespace weft {
namespace detail {

inline constexpr std::size_t max_fused_ops = 24;

/// The dtype of the first operand that is not a mask, with tensors before plain values.
template <class First, class... Rest> constexpr auto fused_element() {
  constexpr auto is_number_tensor = []<class X>(std::type_identity<X>) {
    return TensorLike<X> && Numeric<ElementOf<X>>;
  };
  if constexpr (is_number_tensor(std::type_identity<First>{}) ||
                !(is_number_tensor(std::type_identity<Rest>{}) || ...)) {
    return ElementOf<First>{};
  } else {
    return fused_element<Rest...>();
  }
}

template <class T, class F> inline constexpr bool step_takes_dtype = true;
template <class T, class Op, class... Args>
inline constexpr bool step_takes_dtype<T, Apply<Op, Args...>> =
    takes_dtype<Op, std::conditional_t<(is_mask<Args> && ...), bool, T>>;

template <class T, class... S> constexpr bool steps_take_dtype(Steps<S...> /*steps*/) {
  return (step_takes_dtype<T, S> && ...);
}

inline namespace WEFT_ISA {

template <class T, class... Xs> struct Fusion {
  template <class X> using DTypeOf = std::conditional_t<std::is_same_v<ElementOf<X>, bool>, bool, T>;

  template <class Function, int... I>
  static auto trace(const Function& function, std::integer_sequence<int, I...> /*all*/) {
    return function(InputOf<I, std::is_same_v<DTypeOf<Xs>, bool>>{}...);
  }

  /// A result has the shape of the operands that it depends on.
  template <class F>
  static constexpr Shape result_shape = [] {
    Shape shape;
    std::uint64_t used = inputs_of<F>;
    ((shape = (used & 1U) != 0 ? broadcast(shape, static_shape_of<Xs>) : shape, used >>= 1U), ...);
    return shape;
  }();
  template <class F> using Result = TensorOf<std::conditional_t<is_mask<F>, bool, T>, result_shape<F>>;

  template <class Function, Formula... Fs>
  static auto record(std::tuple<Fs...> formulas, Location where, const Xs&... operands) {
    constexpr bool small_enough = StepsOf<Fs...>::operations <= max_fused_ops;
    static_assert(small_enough, "weft: fuse takes at most 24 distinct ops; split the lambda in two");
    static_assert(steps_take_dtype<T>(StepsOf<Fs...>{}),
                  "weft: an op in the lambda does not take this dtype; use cast");
    if constexpr (small_enough && steps_take_dtype<T>(StepsOf<Fs...>{})) {
      GraphStore& graph = graph_among(where, operands...);
      const OpScope scope(graph, {"fuse", where});
      const Edges inputs{as_input(to_edge<DTypeOf<Xs>>(graph, operands, where), where)...};
      const Edges results =
          record_formula(table_of_rule<T, sizeof...(Xs), Function>(formulas), inputs, List<bool>(sizeof...(Fs), true));
      return [&]<std::size_t... I>(std::index_sequence<I...>) {
        return std::tuple<Result<Fs>...>{Handles::wrap<Result<Fs>>(results[I])...};
      }(std::index_sequence_for<Fs...>{});
    } else {
      return std::tuple<Result<Fs>...>{};
    }
  }

  template <class Function, Formula F> static auto record(F formula, Location where, const Xs&... operands) {
    return std::get<0>(record<Function>(std::tuple<F>{formula}, where, operands...));
  }
};

}  // namespace WEFT_ISA
}  // namespace detail

inline namespace WEFT_ISA {

/// Calls `function` on formulas that stand for the operands, and computes its result, or its tuple of results, in one
/// loop in which repeated operands and subterms are shared.
template <class Function, Operand... Xs>
  requires(sizeof...(Xs) > 0 && sizeof...(Xs) + 2 <= detail::max_loop_operands)
auto fuse(const Function& function, Xs... operands) {
  using T = decltype(detail::fused_element<Xs...>());
  static_assert(detail::static_broadcast<Xs...>().has_value(), "weft: the shapes of the operands do not broadcast");
  using Fusion = detail::Fusion<T, Xs...>;
  return Fusion::template record<Function>(Fusion::trace(function, std::make_integer_sequence<int, sizeof...(Xs)>{}),
                                           detail::location_among(operands...), operands...);
}

}  // namespace WEFT_ISA
}  // namespace weft
