#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <string>
#include <vector>

#include "weft/ops/concat.hpp"

namespace weft {

/// The keyword arguments of `unstack`.
struct UnstackOptions {
  /// The size of the axis, which must be given if the graph does not know it.
  Dim num = None;
  Dim axis = 0;
  std::string name{};
};

namespace detail {

inline Dim size_along(const Shape& shape, Dim axis) {
  return shape.has_rank() ? shape[normalize_axis(axis, shape)] : None;
}

inline Edges split_equally(Edge x, Dim parts, Dim axis, Name name) {
  const auto rule = [parts, axis](const Shapes& shapes) {
    const Dim length = size_along(shapes[0], axis);
    if (parts == 0 || (length != None && length % parts != 0)) {
      fail("axis ", axis, " of shape ", shapes[0], " does not divide into ", parts, " equal parts");
    }
    const Shape part = shapes[0].with(static_cast<int>(axis), length == None ? None : length / parts);
    return Shapes(static_cast<std::size_t>(parts), part);
  };
  return add_split("Split", {x}, parts, {axis, false}, rule, name);
}

inline Edges split_by_sizes(Edge x, const IntegerList& sizes, Dim axis, Name name) {
  const auto rule = [sizes, axis](const Shapes& shapes) {
    const Dim length = size_along(shapes[0], axis);
    Dim given = 0;
    for (const Dim size : sizes) given = size_sum(given, std::max<Dim>(size, 0));
    if (sizes.empty() || std::count(sizes.begin(), sizes.end(), None) > 1 || (length != None && given > length) ||
        *std::min_element(sizes.begin(), sizes.end()) < None) {
      fail("cannot cut axis ", axis, " of shape ", shapes[0], " into sizes [", comma_separated(sizes), "]");
    }
    const Dim rest = length == None ? None : length - given;
    Shapes parts;
    for (const Dim size : sizes) parts.push_back(shapes[0].with(static_cast<int>(axis), size == None ? rest : size));
    return parts;
  };
  return add_split("SplitV", {x}, std::ssize(sizes), {axis, false}, rule, name);
}

inline Edges add_unstack(Edge x, Dim num, Dim axis, Name name) {
  const bool has_axis = axis >= -x->shape.rank() && axis < x->shape.rank();
  const Dim parts = num == None && has_axis ? size_along(x->shape, axis) : num;
  const auto rule = [parts, axis](const Shapes& shapes) {
    const Dim length = size_along(shapes[0], axis);
    if (parts == None) fail("the size of axis ", axis, " of shape ", shapes[0], " is unknown; give it as num");
    if (length != None && length != parts) fail("axis ", axis, " of shape ", shapes[0], " is not of size ", parts);
    return Shapes(static_cast<std::size_t>(parts), without_axis(shapes[0], axis));
  };
  return add_split("Unpack", {x}, parts == None ? 0 : parts, {axis, true}, rule, name);
}

}  // namespace detail

/// Cuts an axis into `count` equal parts.
template <Storable T, Dim... Dims, std::integral Count>
std::vector<Tensor<T>> split(Tensor<T, Dims...> x, Count count, Dim axis = 0, Name name = {}) {
  return detail::wrap_all<Tensor<T>>(
      detail::split_equally(detail::edge_of(x), static_cast<Dim>(count), axis, name.value_or("split")));
}

/// Cuts an axis into parts of the given sizes, of which one may be -1 to take the rest.
template <Storable T, Dim... Dims>
std::vector<Tensor<T>> split(Tensor<T, Dims...> x, const detail::IntegerList& sizes, Dim axis = 0, Name name = {}) {
  return detail::wrap_all<Tensor<T>>(detail::split_by_sizes(detail::edge_of(x), sizes, axis, name.value_or("split")));
}

/// The slices along an axis, each without that axis.
template <Storable T, Dim... Dims>
std::vector<Tensor<T>> unstack(Tensor<T, Dims...> x, const UnstackOptions& options = {}, Location where = {}) {
  return detail::wrap_all<Tensor<T>>(detail::add_unstack(detail::edge_of(x), options.num, options.axis,
                                                         Name(options.name, where).value_or("unstack")));
}

}  // namespace weft
