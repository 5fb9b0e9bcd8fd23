#pragma once

#include <array>
#include <cstddef>

#include "weft/core/shape_rules.hpp"

namespace weft::detail {

/// Where the elements of a block lie in memory, counted in items.
struct ItemLayout {
  /// Row-major order. A shape that is not fully defined has no strides.
  static ItemLayout dense(const Shape& shape) {
    ItemLayout layout;
    if (shape.num_elements() == None) return layout;
    Dim stride = 1;
    for (int axis = shape.rank(); axis-- > 0; stride *= shape[axis]) layout.stride(axis) = stride;
    return layout;
  }

  Dim& stride(int axis) { return strides[static_cast<std::size_t>(axis)]; }
  Dim stride(int axis) const { return strides[static_cast<std::size_t>(axis)]; }

  Dim offset = 0;
  std::array<Dim, max_rank> strides{};
};

/// Some elements of a tensor, each at most once, built up axis by axis. Of a partial shape it tells only the shape.
class StridedView {
 public:
  explicit StridedView(const Shape& source)
      : shape(source.has_rank() ? Shape{} : source), source_(source), dense_(ItemLayout::dense(source)) {}

  /// Adds an axis of `count` elements along the source's `axis`.
  void take(int axis, Dim first, Dim count, Dim step = 1) {
    shape.push_back(count);
    if (count > 0) pick(axis, first);
    if (count > 1) layout.stride(shape.rank() - 1) = step * dense_.stride(axis);
  }
  void take_all(int axis) { take(axis, 0, source_[axis]); }
  /// Fixes a position along the source's `axis`, without adding an axis.
  void pick(int axis, Dim position) { layout.offset += position * dense_.stride(axis); }

  Shape shape;
  ItemLayout layout;

 private:
  Shape source_;
  ItemLayout dense_;
};

}  // namespace weft::detail
