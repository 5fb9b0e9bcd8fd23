#pragma once

#include <algorithm>
#include <cstddef>
#include <vector>

#include "weft/backend/cpu/strided_copy.hpp"
#include "weft/io/any_array.hpp"

// Rearranging arrays of numbers of any dtype. The callers check the shapes.
namespace weft::detail {

inline io::AnyArray with_axes(const io::AnyArray& array, const std::vector<int>& order) {
  const ItemLayout dense = ItemLayout::dense(array.shape());
  ItemLayout from;
  Shape shape;
  for (const int axis : order) {
    from.stride(shape.rank()) = dense.stride(axis);
    shape.push_back(array.shape()[axis]);
  }
  io::AnyArray result(array.dtype(), shape);
  ThreadPool pool(1);
  StridedCopy(shape, from, ItemLayout::dense(shape), size_of(array.dtype()), 1)
      .run(array.bytes().data(), result.bytes().data(), pool);
  return result;
}

inline io::AnyArray with_shape(io::AnyArray array, const Shape& shape) {
  array.reshape(shape);
  return array;
}

inline io::AnyArray take_rows(const io::AnyArray& array, Dim first, Dim count) {
  io::AnyArray result(array.dtype(), array.shape().with(0, count));
  const std::size_t skipped = count_of(array.shape().with(0, first)) * size_of(array.dtype());
  std::copy_n(array.bytes().data() + skipped, result.bytes().size(), result.bytes().data());
  return result;
}

inline io::AnyArray join_rows(const std::vector<io::AnyArray>& parts) {
  Dim rows = 0;
  for (const io::AnyArray& part : parts) rows += part.shape()[0];
  io::AnyArray result(parts[0].dtype(), parts[0].shape().with(0, rows));
  std::byte* next = result.bytes().data();
  for (const io::AnyArray& part : parts) next = std::copy(part.bytes().begin(), part.bytes().end(), next);
  return result;
}

/// Takes the rows as a matrix of `outer` lines, and transposes that.
inline io::AnyArray with_rows_transposed(const io::AnyArray& array, Dim outer) {
  const Shape& shape = array.shape();
  const Shape split{outer, shape[0] / outer, without_axis(shape, 0).num_elements()};
  return with_shape(with_axes(with_shape(array, split), {1, 0, 2}), shape);
}

inline bool is_all_zeros(const io::AnyArray& array) {
  const xt::xarray<double> values = array.as<double>();
  return std::all_of(values.data(), values.data() + values.size(), [](double value) { return value == 0; });
}

/// Splits the rows into equal blocks, and puts those in another order.
inline io::AnyArray with_row_blocks(const io::AnyArray& array, const std::vector<Dim>& order) {
  const Dim rows = array.shape()[0] / std::ssize(order);
  std::vector<io::AnyArray> blocks;
  for (const Dim block : order) blocks.push_back(take_rows(array, block * rows, rows));
  return join_rows(blocks);
}

}  // namespace weft::detail
