#pragma once

#include <xtensor/containers/xarray.hpp>

#include <algorithm>
#include <array>
#include <cstddef>
#include <iterator>
#include <type_traits>
#include <utility>

#include "weft/core/dtype.hpp"
#include "weft/core/shape_rules.hpp"

// Reading the values that users hand over: numbers, strings, xtensor expressions, and spans or vectors.
namespace weft::detail {

/// An xtensor array, view or expression.
template <class A>
concept XExpression = xt::is_xexpression<std::remove_cvref_t<A>>::value;

template <class A>
concept String = std::same_as<std::remove_cvref_t<A>, std::string>;

/// One element, which is a value of rank 0.
template <class A>
concept Single = Number<A> || String<A>;

/// A contiguous range that has a length but no shape.
template <class A>
concept FlatRange = !XExpression<A> && requires(std::remove_reference_t<A>& range) {
  { *std::data(range) } -> Single;
  std::size(range);
} && !std::is_convertible_v<A, std::string_view>;

/// An xtensor expression, or a vector, span or array.
template <class A>
concept Array = XExpression<A> || FlatRange<A>;

/// A number, a string, or an array of those.
template <class A>
concept HostValue = Single<A> || Array<A>;

template <HostValue A> constexpr auto element_tag(const A& value) {
  if constexpr (Single<A>) {
    return value;
  } else if constexpr (XExpression<A>) {
    return typename A::value_type{};
  } else {
    return std::remove_cvref_t<decltype(*std::data(value))>{};
  }
}

template <HostValue A> using HostElement = decltype(element_tag(std::declval<const std::remove_cvref_t<A>&>()));

template <HostValue A> Shape shape_of(const A& value) {
  if constexpr (Single<A>) {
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
  if constexpr (Single<A>) {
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

/// Writes the value's elements to `out` in row-major order, converted to `T`. Gives one that does not fit, as text.
template <class T, HostValue A> std::string copy_elements(const A& value, T* out) {
  using From = HostElement<A>;
  static_assert(String<T> == String<From>, "weft: strings and numbers do not convert to each other");
  const std::size_t count = count_of(shape_of(value));
  const auto copy = [&](auto element) {
    if constexpr (String<T> || String<From>) {
      if constexpr (String<T> == String<From>) std::copy_n(element, count, out);
      return std::string();
    } else {
      From misfit{};
      for (std::size_t i = 0; i < count; ++i, ++element) {
        const From each = *element;
        out[i] = convert<T>(each);
        if (!fits<T>(each)) misfit = each;
      }
      return fits<T>(misfit) ? std::string() : concat(+misfit);
    }
  };
  if (const auto* data = row_major_data(value)) return copy(data);
  if constexpr (XExpression<A>) {
    if (count != 0) return copy(value.template cbegin<xt::layout_type::row_major>());
  }
  return {};
}

/// `copy_elements`, which throws if an element does not fit. `context` says where the value was given.
template <class T, HostValue A, class... Context> void copy_fitted(const A& value, T* out, const Context&... context) {
  if (const std::string misfit = copy_elements(value, out); !misfit.empty())
    refuse_value(misfit, dtype_of<T>, context...);
}

}  // namespace weft::detail
