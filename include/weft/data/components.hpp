#pragma once

#include <algorithm>
#include <cstddef>
#include <span>
#include <string>
#include <vector>

#include "weft/core/bytes.hpp"
#include "weft/io/any_array.hpp"

// The elements of datasets and queues, with their C++ types erased.
namespace weft::detail {

/// One element: an array for each of its components.
using Components = std::vector<io::AnyArray>;

/// What is known of every element.
struct Structure {
  std::size_t size() const { return dtypes.size(); }

  void add(DType dtype, const Shape& shape) {
    dtypes.push_back(dtype);
    shapes.push_back(shape);
  }

  /// The structure of `count` stacked elements.
  Structure batched(Dim count) const {
    Structure batch = *this;
    for (Shape& shape : batch.shapes) shape = join_shapes({count}, shape);
    return batch;
  }

  bool is_compatible_with(const Structure& other) const {
    return dtypes == other.dtypes && std::equal(shapes.begin(), shapes.end(), other.shapes.begin(),
                                                [](const Shape& a, const Shape& b) { return a.is_compatible_with(b); });
  }

  std::string to_string() const {
    std::vector<std::string> parts;
    for (std::size_t i = 0; i < size(); ++i) parts.push_back(concat(weft::to_string(dtypes[i]), " ", shapes[i]));
    return concat("[", comma_separated(parts), "]");
  }

  friend std::string attribute_of(const Structure& structure) { return structure.to_string(); }

  List<DType> dtypes{};
  std::vector<Shape> shapes{};
};

/// The length that arrays of these shapes share along their first axis, or `None`.
inline Dim common_length(const Shapes& shapes) {
  Dim length = None;
  for (const Shape& shape : shapes) {
    if (shape.rank() == 0) fail("a scalar has no first axis to slice along");
    if (length != None && shape[0] != None && shape[0] != length)
      fail("all components must have the same length, but their shapes are ", comma_separated(shapes));
    length = std::max(length, shape[0]);
  }
  return length;
}

inline void copy_values(io::AnyArray& to, std::size_t at, const io::AnyArray& from, std::size_t first,
                        std::size_t count) {
  if (to.dtype() == DType::string) {
    std::copy_n(from.values<std::string>().data() + first, count, to.values<std::string>().data() + at);
  } else {
    const std::size_t size = size_of(to.dtype());
    copy_bytes(to.bytes().data() + at * size, from.bytes().data() + first * size, count * size);
  }
}

inline io::AnyArray row_of(const io::AnyArray& array, std::size_t index) {
  io::AnyArray row(array.dtype(), without_axis(array.shape(), 0));
  copy_values(row, 0, array, index * row.size(), row.size());
  return row;
}

/// One or more elements of equal shapes as one, along a new first axis.
inline Components stack_elements(std::span<const Components> elements) {
  Components batch;
  for (std::size_t i = 0; i < elements[0].size(); ++i) {
    const io::AnyArray& first = elements[0][i];
    batch.emplace_back(first.dtype(), join_shapes({elements.size()}, first.shape()));
    for (std::size_t row = 0; row < elements.size(); ++row) {
      const io::AnyArray& value = elements[row][i];
      if (value.shape() != first.shape())
        fail("cannot batch shapes ", first.shape(), " and ", value.shape(), " in component ", i);
      copy_values(batch.back(), row * first.size(), value, 0, first.size());
    }
  }
  return batch;
}

/// `array` at the start of each axis of a larger shape, with the scalar `padding` everywhere else.
inline io::AnyArray padded_to(const io::AnyArray& array, const Shape& shape, const io::AnyArray& padding) {
  io::AnyArray padded(array.dtype(), shape);
  const std::size_t size = padded.size();
  if (size != 0) copy_values(padded, 0, padding, 0, 1);
  for (std::size_t done = 1; done < size; done *= 2) copy_values(padded, done, padded, 0, std::min(done, size - done));

  const std::size_t width = shape.rank() == 0 ? 1 : static_cast<std::size_t>(array.shape()[-1]);
  for (std::size_t first = 0; first < array.size(); first += width) {
    std::size_t at = 0;
    std::size_t rest = first;
    std::size_t stride = 1;
    for (int axis = shape.rank(); axis-- > 0; stride *= static_cast<std::size_t>(shape[axis])) {
      at += rest % static_cast<std::size_t>(array.shape()[axis]) * stride;
      rest /= static_cast<std::size_t>(array.shape()[axis]);
    }
    copy_values(padded, at, array, first, width);
  }
  return padded;
}

}  // namespace weft::detail
