#pragma once

#include <concepts>
#include <type_traits>

#include "weft/graph/elementwise.hpp"
#include "weft/graph/operand.hpp"

namespace weft {
namespace detail {

template <class To, class From> Edge add_cast(Edge x, Name name);

template <class To, class From> class Cast final : public Broadcasting {
 public:
  Cast() : Broadcasting("Cast", dtype_of<To>, Loop{&convert_elements<To, From>}) {}

  void gradient([[maybe_unused]] Backward& backward) const override {
    if constexpr (Floating<To> && Floating<From>) backward.give(0, add_cast<From, To>(backward.upstream_edge(), {}));
  }
};

template <class To, class From> Edge add_cast(Edge x, [[maybe_unused]] Name name) {
  if constexpr (std::same_as<To, From>) {
    return x;
  } else {
    return add_node(make_op<Cast<To, From>>(), {x}, name).output();
  }
}

/// Whether operands that include a tensor are integers of one dtype.
template <class... Xs> constexpr bool are_integers() {
  if constexpr ((Formula<Xs> || ...)) {
    return false;
  } else {
    using T = CommonElement<Xs...>;
    return Numeric<T> && !Floating<T> && ((!TensorLike<Xs> || std::same_as<ElementOf<Xs>, T>) && ...);
  }
}

/// An operand in a floating dtype.
template <class T, class X> auto promote(const X& operand, [[maybe_unused]] Name name) {
  if constexpr (TensorLike<X>) {
    return Handles::wrap<TensorFor<X, T>>(add_cast<T, ValueOf<X>>(edge_of(operand, name.location()), name.location()));
  } else if constexpr (Number<X>) {
    return static_cast<T>(operand);
  } else {
    xt::xarray<T> converted;
    const Shape shape = shape_of(operand);
    converted.resize(xt::dynamic_shape<std::size_t>(shape.begin(), shape.end()));
    copy_elements(operand, converted.data());
    return converted;
  }
}

}  // namespace detail

/// Converts to another dtype. A float truncates toward zero and saturates, NaN becomes 0, and an integer wraps.
template <Element To, Element From, Dim... Dims> Tensor<To, Dims...> cast(Tensor<From, Dims...> x, Name name = {}) {
  return detail::Handles::wrap<Tensor<To, Dims...>>(
      detail::add_cast<To, From>(detail::edge_of(x, name.location()), name));
}

}  // namespace weft
