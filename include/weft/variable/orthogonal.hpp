#pragma once

#include <algorithm>

#include "weft/variable/initializers.hpp"

namespace weft {

/// The keyword arguments of `orthogonal_initializer`.
struct OrthogonalOptions {
  double gain = 1;
  Seed seed{};
};

namespace detail {

/// The Q of a tall matrix's QR decomposition whose R has a positive diagonal, times a gain, laid out in a shape.
struct Orthogonalize {
  Shape shape;
  double gain;
  WEFT_ATTRIBUTES(shape, gain)
};

}  // namespace detail

/// Draws a matrix whose rows or columns, whichever are fewer, are orthonormal; all axes but the last are its rows.
template <class = void>  // so that only programs that call it compile its kernel
Initializer orthogonal_initializer(const OrthogonalOptions& options = {}) {
  return detail::floating_initializer([=]<class T>(const Shape& shape, T /*zero*/) {
    if (shape.rank() < 2) detail::fail("orthogonal_initializer needs at least two axes, but the shape is ", shape);
    const Dim rows = detail::sub_shape(shape, 0, shape.rank() - 1).num_elements();
    const auto normal =
        random_normal<T>({std::max(rows, shape[-1]), std::min(rows, shape[-1])}, {.seed = options.seed});
    return detail::add_op<Tensor<T>>(detail::op_for<T>(detail::Orthogonalize{shape, options.gain}),
                                     {detail::edge_of(normal)}, {});
  });
}

/// The same with its arguments by position.
template <detail::Number Gain> Initializer orthogonal_initializer(Gain gain, Seed seed = {}) {
  return orthogonal_initializer({.gain = static_cast<double>(gain), .seed = seed});
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/variable/orthogonal.ipp"
#endif
