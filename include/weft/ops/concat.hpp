#pragma once

#include <concepts>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <vector>

#include "weft/ops/arguments.hpp"

// Joining tensors along an axis, and cutting them apart: each is the other's gradient.
namespace weft {
namespace detail {

/// The axis of the whole along which parts meet. Stacked parts do not have it themselves.
struct Seam {
  Dim axis;
  bool is_stacked;
  WEFT_ATTRIBUTES(axis, is_stacked)

  Shape whole_of(const Shapes& parts) const;
};

/// Cuts its first input into parts.
struct Split {
  enum class Cut : std::uint8_t {
    equal,        ///< into parts of one size
    sized,        ///< into parts of the `sizes`, of which one may be `None` to take the rest
    unstacked,    ///< into slices, which lack the axis
    like_inputs,  ///< into the shapes of its other inputs
  };

  DType dtype;
  Cut cut;
  Seam seam;
  Dim parts;
  IntegerList sizes{};
  WEFT_ATTRIBUTES(dtype, cut, seam, parts, sizes)
};

Dim size_along(const Shape& shape, Dim axis);

Edges add_split(const Split& split, Edges inputs, Name name = {});

struct Join {
  DType dtype;
  Seam seam;
  WEFT_ATTRIBUTES(dtype, seam)
};

Edge add_join(Edges parts, Seam seam, Name name = {});

}  // namespace detail

/// Joins tensors along an axis; their other axes must agree.
template <TensorLike X> Tensor<detail::ValueOf<X>> concat(const std::vector<X>& values, Dim axis, Name name = {}) {
  name = name.value_or("concat");
  return detail::Handles::wrap<Tensor<detail::ValueOf<X>>>(
      detail::add_join(detail::listed_edges(values, name), {axis, false}, name));
}

/// Joins tensors of one shape along a new axis.
template <TensorLike X> Tensor<detail::ValueOf<X>> stack(const std::vector<X>& values, Dim axis = 0, Name name = {}) {
  name = name.value_or("stack");
  return detail::Handles::wrap<Tensor<detail::ValueOf<X>>>(
      detail::add_join(detail::listed_edges(values, name), {axis, true}, name));
}

#define WEFT_BRACED_JOINS(Type)                                                               \
  /** Joins the tensors in braces along an axis that they have. */                            \
  template <std::same_as<Type> T = Type>                                                      \
  Tensor<T> concat(std::initializer_list<Tensor<Type>> values, Dim axis, Name name = {}) {    \
    return weft::concat(std::vector<Tensor<T>>(values), axis, name);                          \
  }                                                                                           \
  /** Joins the tensors in braces along a new axis. */                                        \
  template <std::same_as<Type> T = Type>                                                      \
  Tensor<T> stack(std::initializer_list<Tensor<Type>> values, Dim axis = 0, Name name = {}) { \
    return weft::stack(std::vector<Tensor<T>>(values), axis, name);                           \
  }
WEFT_FOR_ELEMENTS(WEFT_BRACED_JOINS)
WEFT_BRACED_JOINS(std::string)
#undef WEFT_BRACED_JOINS

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/concat.ipp"
#endif
