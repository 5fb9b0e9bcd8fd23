#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>

#include "weft/core/list.hpp"
#include "weft/core/shape.hpp"

namespace weft::detail {

using Shapes = List<Shape>;

/// The number of elements of a fully defined shape.
constexpr std::size_t count_of(const Shape& shape) { return static_cast<std::size_t>(shape.num_elements()); }

/// The position of an axis that may be counted from the end; `shape` must have a rank.
constexpr int normalize_axis(Dim axis, const Shape& shape) {
  if (axis < -shape.rank() || axis >= shape.rank()) fail("axis ", axis, " is out of range for shape ", shape);
  return static_cast<int>(axis < 0 ? axis + shape.rank() : axis);
}

constexpr bool is_last_axis(Dim axis, const Shape& shape) {
  return axis == -1 || (axis >= 0 && axis == shape.rank() - 1);
}

/// The axes from `first` up to `last`.
constexpr Shape sub_shape(const Shape& shape, int first, int last) {
  if (!shape.has_rank()) return shape;
  Shape part;
  for (int axis = first; axis < last; ++axis) part.push_back(shape[axis]);
  return part;
}

/// The axes of `a`, then those of `b`.
constexpr Shape join_shapes(Shape a, const Shape& b) {
  if (!b.has_rank()) return b;
  for (const Dim size : b) a.push_back(size);
  return a;
}

constexpr Shape without_axis(const Shape& shape, Dim axis) {
  if (!shape.has_rank()) return shape;
  const int position = normalize_axis(axis, shape);
  return join_shapes(sub_shape(shape, 0, position), sub_shape(shape, position + 1, shape.rank()));
}

/// NumPy's broadcast of two shapes, or nothing if they clash.
constexpr std::optional<Shape> try_broadcast(const Shape& a, const Shape& b) {
  if (!a.has_rank() || !b.has_rank()) return Shape::unknown();
  Shape result;
  for (int axis = -std::max(a.rank(), b.rank()); axis < 0; ++axis) {
    const Dim x = axis >= -a.rank() ? a[axis] : 1;
    const Dim y = axis >= -b.rank() ? b[axis] : 1;
    if (x != y && x != 1 && y != 1 && x != None && y != None) return std::nullopt;
    result.push_back(x == 1 ? y : y == 1 ? x : std::max(x, y));
  }
  return result;
}

constexpr Shape broadcast(const Shape& a, const Shape& b) {
  const auto result = try_broadcast(a, b);
  if (!result) fail("shapes ", a, " and ", b, " do not broadcast");
  return *result;
}

/// A shape seen as three axes around one of its own.
struct AxisSplit {
  constexpr AxisSplit(const Shape& shape, Dim axis) {
    const int position = normalize_axis(axis, shape);
    outer = count_of(sub_shape(shape, 0, position));
    length = static_cast<std::size_t>(shape[position]);
    inner = count_of(sub_shape(shape, position + 1, shape.rank()));
  }
  std::size_t outer = 0, length = 0, inner = 0;
};

}  // namespace weft::detail
