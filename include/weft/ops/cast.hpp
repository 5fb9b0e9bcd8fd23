#pragma once

#include <concepts>
#include <cstddef>

#include "weft/graph/elementwise.hpp"
#include "weft/graph/operand.hpp"

namespace weft {
namespace detail {

struct Cast {
  DType from, to;
  WEFT_ATTRIBUTES(from, to)
};

template <class To, class From> Edge add_cast(Edge x, [[maybe_unused]] Name name) {
  if constexpr (std::same_as<To, From>) {
    return x;
  } else {
    return add_node(op_for<To, From>(Cast{dtype_of<From>, dtype_of<To>}), {x}, name).output();
  }
}

/// Converts a tensor of either floating dtype.
template <class To> Edge cast_floating(Edge x, Name name = {}) {
  return visit_dtype(x->dtype, floating_dtypes, [&]<class From>(From /*zero*/) { return add_cast<To, From>(x, name); });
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

#ifndef WEFT_COMPILED
#include "weft/ops/cast.ipp"
#endif
