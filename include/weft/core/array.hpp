#pragma once

#include <xtensor/containers/xarray.hpp>

#include <array>
#include <cstddef>
#include <iterator>
#include <type_traits>
#include <utility>

#include "weft/core/dtype.hpp"
#include "weft/core/shape_rules.hpp"

// Reading the values that users hand over: numbers, xtensor expressions, and spans or vectors.
namespace weft::detail {

template <class A>
concept XExpression = xt::is_xexpression<std::remove_cvref_t<A>>::value;

/// A contiguous range that has a length but no shape.
template <class A>
concept FlatRange = !XExpression<A> && requires(std::remove_reference_t<A>& range) {
  { *std::data(range) } -> Number;
  std::size(range);
} && !std::is_convertible_v<A, std::string_view>;

template <class A>
concept Array = XExpression<A> || FlatRange<A>;

template <class A>
concept HostValue = Number<A> || Array<A>;

template <HostValue A> constexpr auto element_tag(const A& value) {
  if constexpr (Number<A>) {
    return value;
  } else if constexpr (XExpression<A>) {
    return typename A::value_type{};
  } else {
    return std::remove_cvref_t<decltype(*std::data(value))>{};
  }
}

template <HostValue A> using HostElement = decltype(element_tag(std::declval<const std::remove_cvref_t<A>&>()));

template <HostValue A> Shape shape_of(const A& value) {
  if constexpr (Number<A>) {
    return {};
  } else if constexpr (XExpression<A>) {
    Shape shape;
    for (const auto size : value.shape()) shape.push_back(static_cast<Dim>(size));
    return shape;
  } else {
    return {std::size(value)};
  }
}

/// The value's own memory if it holds the elements in row-major order, otherwise null.
template <HostValue A> const HostElement<A>* row_major_data(const A& value) {
  if constexpr (Number<A>) {
    return &value;
  } else if constexpr (FlatRange<A>) {
    return std::data(value);
  } else if constexpr (xt::has_data_interface<A>::value && xt::has_strides<A>::value) {
    std::ptrdiff_t expected = 1;
    for (std::size_t axis = value.dimension(); axis-- > 0;) {
      const auto size = static_cast<std::ptrdiff_t>(value.shape()[axis]);
      if (size != 1 && static_cast<std::ptrdiff_t>(value.strides()[axis]) != expected) return nullptr;
      expected *= size;
    }
    return value.data() + value.data_offset();
  } else {
    return nullptr;
  }
}

/// Writes the value's elements to `out` in row-major order, converted to `T`.
template <class T, HostValue A> void copy_elements(const A& value, T* out) {
  const std::size_t count = count_of(shape_of(value));
  if (const auto* data = row_major_data(value)) {
    for (std::size_t i = 0; i < count; ++i) out[i] = convert<T>(data[i]);
  } else if constexpr (XExpression<A>) {
    if (count == 0) return;
    auto element = value.template cbegin<xt::layout_type::row_major>();
    for (std::size_t i = 0; i < count; ++i, ++element) out[i] = convert<T, HostElement<A>>(*element);
  }
}

}  // namespace weft::detail
