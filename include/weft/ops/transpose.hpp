#pragma once

#include "weft/ops/arguments.hpp"
#include "weft/ops/strided_view.hpp"

// Ops that put a tensor's axes, or the elements along them, in another order.
namespace weft {
namespace detail {

/// Defined in rewrites/transposes.ipp.
void simplify_transposes(PrunedGraph& graph);

struct Transpose {
  static constexpr auto type = "Transpose";
  static constexpr Rewrite rewrite = &simplify_transposes;

  StridedView operator()(const Shape& given) const;

  IntegerList perm;
  WEFT_ATTRIBUTES(perm)
};

/// The transpose whose `perm` counts down, whatever the rank.
struct ReverseAxes {
  static constexpr auto type = "Transpose";
  static constexpr Rewrite rewrite = &simplify_transposes;

  StridedView operator()(const Shape& shape) const;
};

struct Reverse {
  static constexpr auto type = "ReverseV2";

  StridedView operator()(const Shape& shape) const;

  Axes axes;
  WEFT_ATTRIBUTES(axes)
};

/// The transpose that puts an axis behind all others, whatever the rank.
struct MoveAxisLast {
  static constexpr auto type = "Transpose";
  static constexpr Rewrite rewrite = &simplify_transposes;

  StridedView operator()(const Shape& shape) const;

  Dim moved;
  WEFT_ATTRIBUTES(moved)
};

}  // namespace detail

/// The tensor whose axis `i` is axis `perm[i]` of `x`.
template <Storable T, Dim... Dims>
Tensor<T> transpose(Tensor<T, Dims...> x, const detail::IntegerList& perm, Name name = {}) {
  return detail::Handles::wrap<Tensor<T>>(
      detail::read_view(detail::edge_of(x), detail::Transpose{perm}, name.value_or("transpose")));
}

/// `x` with its axes in reverse order.
template <Storable T, Dim... Dims> Tensor<T> transpose(Tensor<T, Dims...> x, Name name = {}) {
  return detail::Handles::wrap<Tensor<T>>(
      detail::read_view(detail::edge_of(x), detail::ReverseAxes{}, name.value_or("transpose")));
}

/// `x` with the elements along some axes in reverse order.
template <Storable T, Dim... Dims> Tensor<T, Dims...> reverse(Tensor<T, Dims...> x, const Axes& axes, Name name = {}) {
  return detail::Handles::wrap<Tensor<T, Dims...>>(detail::read_view(detail::edge_of(x), detail::Reverse{axes}, name));
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/transpose.ipp"
#endif
