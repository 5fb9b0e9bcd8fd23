#pragma once

#include "weft/system/hide_macros.hpp"

#include <algorithm>
#include <cstddef>
#include <map>
#include <span>
#include <string>
#include <vector>

#include "weft/io/arrays/elements.hpp"

namespace weft::io {

/// An array in row-major order whose dtype is known only at run time, as when it comes from a file.
class AnyArray {
 public:
  /// An empty vector of floats.
  AnyArray() = default;

  /// Zeros, or empty strings.
  AnyArray(DType dtype, const Shape& shape) : dtype_(dtype), shape_(shape) {
    if (!shape.is_fully_defined()) detail::fail("an array cannot have the partial shape ", shape);
    detail::allocate_array(shape, [&] {
      dtype == DType::string ? strings_.resize(size()) : bytes_.resize(size() * detail::size_of(dtype));
    });
  }

  /// A copy of a number, a string, an xtensor expression, or a vector or span.
  template <detail::HostValue A>
    requires Storable<detail::HostElement<A>>
  AnyArray(const A& value) : AnyArray(dtype_of<detail::HostElement<A>>, detail::shape_of(value)) {
    detail::copy_elements(value, values<detail::HostElement<A>>().data());
  }

  /// The type of the elements.
  DType dtype() const { return dtype_; }
  /// The sizes of the axes.
  const Shape& shape() const { return shape_; }
  /// The number of elements.
  std::size_t size() const { return static_cast<std::size_t>(shape_.num_elements()); }

  /// A copy as an xtensor array. Numbers convert to `T` as `cast` converts them.
  template <Storable T> xt::xarray<T> as() const {
    auto result = xt::xarray<T>::from_shape(std::vector<std::size_t>(shape_.begin(), shape_.end()));
    if constexpr (detail::String<T>) {
      detail::copy_elements(values<T>(), result.data());
    } else {
      if (dtype_ == DType::string) refuse(dtype_of<T>);
      detail::visit_dtype(dtype_, [&](auto zero) { detail::copy_elements(values<decltype(zero)>(), result.data()); });
    }
    return result;
  }

  /// The elements in place, which must be of type `T`.
  template <Storable T> std::span<const T> values() const {
    if (dtype_ != dtype_of<T>) refuse(dtype_of<T>);
    if constexpr (detail::String<T>) {
      return strings_;
    } else {
      return {reinterpret_cast<const T*>(bytes_.data()), size()};
    }
  }
  /// The elements for writing, which must be of type `T`.
  template <Storable T> std::span<T> values() {
    return {const_cast<T*>(static_cast<const AnyArray&>(*this).values<T>().data()), size()};
  }

  /// The memory of numbers, in which a `bool` is 0 or 1. Strings have none.
  std::span<const std::byte> bytes() const { return bytes_; }
  /// The memory of numbers, for writing.
  std::span<std::byte> bytes() { return bytes_; }

  /// Gives the same elements another shape.
  void reshape(const Shape& shape) {
    if (shape.num_elements() != shape_.num_elements()) detail::fail("cannot reshape ", shape_, " to ", shape);
    shape_ = shape;
  }

  /// Whether dtypes, shapes and bits are the same.
  bool operator==(const AnyArray&) const = default;

 private:
  [[noreturn]] void refuse(DType wanted) const {
    detail::fail("the array holds ", to_string(dtype_), ", not ", to_string(wanted));
  }

  DType dtype_ = DType::float32;
  Shape shape_ = {0};
  std::vector<std::byte> bytes_;
  std::vector<std::string> strings_;
};

/// Arrays by name, as a checkpoint or a safetensors file holds them.
using NamedArrays = std::map<std::string, AnyArray>;

}  // namespace weft::io

#include "weft/system/restore_macros.hpp"
