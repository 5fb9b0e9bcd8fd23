#pragma once

#include "weft/ops/arguments.hpp"
#include "weft/ops/strided_view.hpp"

// Ops that put a tensor's axes, or the elements along them, in another order.
namespace weft {
namespace detail {

inline StridedView permuted(const Shape& given, const IntegerList& perm) {
  const Shape shape = with_rank_of(given, perm.size(), "perm");
  Axes(perm).mask_for(shape);  // throws unless each axis is listed once
  StridedView view(shape);
  for (const Dim axis : perm) view.take_all(normalize_axis(axis, shape));
  return view;
}

inline StridedView with_axes_reversed(const Shape& shape) {
  StridedView view(shape);
  for (int axis = shape.rank(); axis-- > 0;) view.take_all(axis);
  return view;
}

inline StridedView flipped(const Shape& shape, const Axes& axes) {
  StridedView view(shape);
  const unsigned mask = shape.has_rank() ? axes.mask_for(shape) : 0;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const bool flips = has_axis(mask, axis);
    view.take(axis, flips ? shape[axis] - 1 : 0, shape[axis], flips ? -1 : 1);
  }
  return view;
}

/// Moves an axis behind all others.
inline Edge move_axis_last(Edge x, Dim moved) {
  return read_view("Transpose", x, [moved](const Shape& shape) {
    StridedView view(shape);
    if (!shape.has_rank()) return view;
    const int last = normalize_axis(moved, shape);
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (axis != last) view.take_all(axis);
    }
    view.take_all(last);
    return view;
  });
}

}  // namespace detail

/// The tensor whose axis `i` is axis `perm[i]` of `x`.
template <Storable T, Dim... Dims>
Tensor<T> transpose(Tensor<T, Dims...> x, const detail::IntegerList& perm, Name name = {}) {
  const auto rule = [perm](const Shape& shape) { return detail::permuted(shape, perm); };
  return detail::Handles::wrap<Tensor<T>>(
      detail::read_view("Transpose", detail::edge_of(x), rule, name.value_or("transpose"), {{"perm", perm}}));
}

/// `x` with its axes in reverse order.
template <Storable T, Dim... Dims> Tensor<T> transpose(Tensor<T, Dims...> x, Name name = {}) {
  return detail::Handles::wrap<Tensor<T>>(detail::read_view("Transpose", detail::edge_of(x),
                                                            &detail::with_axes_reversed, name.value_or("transpose"),
                                                            {{"reverses_axes", true}}));
}

/// `x` with the elements along some axes in reverse order.
template <Storable T, Dim... Dims> Tensor<T, Dims...> reverse(Tensor<T, Dims...> x, const Axes& axes, Name name = {}) {
  const auto rule = [axes](const Shape& shape) { return detail::flipped(shape, axes); };
  return detail::Handles::wrap<Tensor<T, Dims...>>(
      detail::read_view("ReverseV2", detail::edge_of(x), rule, name,
                        axes.is_all() ? detail::Settings{} : detail::Settings{{"axis", axes.list()}}));
}

}  // namespace weft
