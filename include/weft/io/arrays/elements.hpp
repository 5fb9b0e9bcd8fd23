#pragma once

#include <concepts>
#include <cstddef>
#include <memory>
#include <new>
#include <stdexcept>

#include "weft/core/array.hpp"

namespace weft::detail {

/// An array's elements in row-major order. They are borrowed where they already lie so, and otherwise copied.
template <class T> class Elements {
 public:
  Elements(const T* first, const Shape& sizes) : data(first), shape(sizes) {}

  template <HostValue A> explicit Elements(const A& value) : shape(shape_of(value)) {
    if constexpr (std::same_as<HostElement<A>, T>) data = row_major_data(value);
    if (data != nullptr) return;
    copy_ = std::make_unique<T[]>(size());
    copy_elements(value, copy_.get());
    data = copy_.get();
  }

  std::size_t size() const { return count_of(shape); }
  /// The size of an axis, counted from the end if negative.
  std::size_t size(int axis) const { return static_cast<std::size_t>(shape[axis]); }

  const T* data = nullptr;
  Shape shape;

 private:
  std::unique_ptr<T[]> copy_;
};

template <HostValue A> Elements(const A&) -> Elements<HostElement<A>>;

/// Calls `allocate`, and turns a lack of memory into an error that names the shape.
template <class Allocate> auto allocate_array(const Shape& shape, const Allocate& allocate) {
  shape.num_elements();  // throws if the sizes overflow
  try {
    return allocate();
  } catch (const std::bad_alloc&) {
    fail<ResourceExhaustedError>("cannot allocate an array of shape ", shape);
  } catch (const std::length_error&) {
    fail<ResourceExhaustedError>("an array of shape ", shape, " is larger than any memory");
  }
}

/// An array whose numbers are yet to be written.
template <class T> xt::xarray<T> new_array(const Shape& shape) {
  return allocate_array(
      shape, [&] { return xt::xarray<T>::from_shape(xt::dynamic_shape<std::size_t>(shape.begin(), shape.end())); });
}

}  // namespace weft::detail
