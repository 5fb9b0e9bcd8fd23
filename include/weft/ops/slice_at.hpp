#pragma once

#include "weft/ops/shape_carrier.hpp"
#include "weft/ops/slice.hpp"

// Slices whose place or size only a run knows. Reading a block and writing it are each other's gradient.
namespace weft {
namespace detail {

/// A carrier of the shape of a slice, from its `begin`, its `size`, which may hold -1, and the sliced tensor.
struct SliceShape {};

/// Its first input as int64, once a block in the shape of the third is known to fit the second from there. The ops that
/// use it then cannot fail.
struct CheckBegin {};

// Both of these take a value, a checked begin, and two tensors that have the shapes of the whole and of the block.

/// The block of its first input.
struct ReadBlock {
  DType dtype;
  WEFT_ATTRIBUTES(dtype)
};

/// A whole whose block is its first input. The rest is zero, or the scalar that is its fifth input.
struct WriteBlock {
  DType dtype;
  bool has_background = false;
  WEFT_ATTRIBUTES(dtype, has_background)
};

Edge check_begin(Edge begin, Edge whole, Edge block);

Edge add_slice(Edge x, const IntegerArguments& begin, const IntegerArguments& size, Name name);

}  // namespace detail

/// `slice` with a `begin` that is a vector tensor, or a list with scalar tensors, as in `slice(x, {i, 0}, {1, -1})`.
template <Storable T, Dim... Dims>
Tensor<T> slice(Tensor<T, Dims...> x, const detail::TensorIntegers& begin, const detail::IntegerArguments& size,
                Name name = {}) {
  return detail::Handles::wrap<Tensor<T>>(detail::add_slice(detail::edge_of(x), begin, size, name));
}

/// `slice` with a `size` that is a vector tensor, or a list with scalar tensors.
template <Storable T, Dim... Dims>
Tensor<T> slice(Tensor<T, Dims...> x, const detail::IntegerList& begin, const detail::TensorIntegers& size,
                Name name = {}) {
  return detail::Handles::wrap<Tensor<T>>(detail::add_slice(detail::edge_of(x), begin, size, name));
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/slice_at.ipp"
#endif
