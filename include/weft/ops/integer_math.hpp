#pragma once

#include <cstdint>
#include <type_traits>

#include "weft/formula/scalar_loop.hpp"
#include "weft/graph/apply.hpp"

// Integer arithmetic that can fail, and so is no formula.
namespace weft::detail {

template <class X, class Y> constexpr bool computes_in_integers() {
  if constexpr (Formula<X> || Formula<Y>) {
    return false;
  } else {
    return Numeric<CommonElement<X, Y>> && !Floating<CommonElement<X, Y>>;
  }
}

/// Adds an op that calls `Function`, which may throw, on each pair of broadcast elements.
template <auto Function, class X, class Y>
auto checked_elementwise(const char* type, Name name, const X& x, const Y& y) {
  using T = CommonElement<X, Y>;
  static_assert(static_broadcast<X, Y>().has_value(), "weft: the shapes of the operands do not broadcast");
  GraphStore& graph = graph_among(name.location(), x, y);
  OperandNames names(graph, name.value_or(type), !(TensorLike<X> && TensorLike<Y>));
  const Edges inputs{to_edge<T>(graph, x, names.operand(0)), to_edge<T>(graph, y, names.operand(1))};
  return add_op<TensorOf<T, broadcast_shape<X, Y>>>(scalar_op<Function, T, T, T>(type, true), inputs, names.node());
}

/// A result that is too large wraps.
template <class T> T integer_pow(T base, T power) {
  if constexpr (std::is_signed_v<T>) {
    if (power < 0) fail("an integer cannot be raised to the negative power ", power);
  }
  std::uint64_t result = 1;
  for (auto factor = static_cast<std::uint64_t>(base); power != 0; power /= 2, factor *= factor) {
    if (power % 2 != 0) result *= factor;
  }
  return static_cast<T>(result);
}

}  // namespace weft::detail
