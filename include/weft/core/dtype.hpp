#pragma once

#include <boost/hana/basic_tuple.hpp>

#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>

#include "weft/core/error.hpp"

namespace weft {

/// The element type of a tensor, as a run-time value. Only the tensor inside a `TensorArray` is a `variant`.
enum class DType : std::uint8_t { float32, float64, int32, int64, uint8, boolean, string, variant };

/// The element types that can be differentiated.
template <class T>
concept Floating = std::same_as<T, float> || std::same_as<T, double>;

/// The element types that can index a tensor.
template <class T>
concept Index = std::same_as<T, std::int32_t> || std::same_as<T, std::int64_t>;

/// The element types that have arithmetic.
template <class T>
concept Numeric = Floating<T> || Index<T> || std::same_as<T, std::uint8_t>;

/// The element types that ops compute with and variables hold.
template <class T>
concept Element = Numeric<T> || std::same_as<T, bool>;

/// The types that a tensor can hold. Strings of bytes can be fed, fetched, rearranged and parsed.
template <class T>
concept Storable = Element<T> || std::same_as<T, std::string>;

/// The DType of `T`.
template <Storable T>
inline constexpr DType dtype_of = std::same_as<T, float>          ? DType::float32
                                  : std::same_as<T, double>       ? DType::float64
                                  : std::same_as<T, std::int32_t> ? DType::int32
                                  : std::same_as<T, std::int64_t> ? DType::int64
                                  : std::same_as<T, std::uint8_t> ? DType::uint8
                                  : std::same_as<T, bool>         ? DType::boolean
                                                                  : DType::string;

/// TensorFlow's name for a dtype, such as "float32".
constexpr std::string_view to_string(DType dtype) {
  switch (dtype) {
    case DType::float32: return "float32";
    case DType::float64: return "float64";
    case DType::int32: return "int32";
    case DType::int64: return "int64";
    case DType::uint8: return "uint8";
    case DType::boolean: return "bool";
    case DType::variant: return "variant";
    default: return "string";
  }
}

namespace detail {

template <class T>
concept Number = std::is_arithmetic_v<std::remove_cvref_t<T>>;

/// An element of a string tensor, as kernels see it. Ops move it like a number, and zero bytes are the empty string.
/// A constant owns its strings, and a run all others.
struct Text {
  std::string_view view() const { return bytes == nullptr ? std::string_view() : *bytes; }
  const std::string* bytes = nullptr;
};

/// A list of element types, as a zero of each.
template <class... Ts> using DTypes = boost::hana::basic_tuple<Ts...>;

inline constexpr DTypes<float, double> floating_dtypes{};
inline constexpr DTypes<std::int32_t, std::int64_t> index_dtypes{};
inline constexpr DTypes<float, double, std::int32_t, std::int64_t> signed_dtypes{};
inline constexpr DTypes<float, double, std::int32_t, std::int64_t, std::uint8_t> numeric_dtypes{};
inline constexpr DTypes<float, double, std::int32_t, std::int64_t, std::uint8_t, bool> element_dtypes{};

/// Calls `visitor` with a zero of the type that `dtype` stands for, and throws if the list lacks that.
template <class First, class... Rest, class Visitor>
constexpr decltype(auto) visit_dtype(DType dtype, const DTypes<First, Rest...>& /*list*/, const Visitor& visitor) {
  if (dtype == dtype_of<First>) return visitor(First{});
  if constexpr (sizeof...(Rest) > 0) {
    return visit_dtype(dtype, DTypes<Rest...>{}, visitor);
  } else {
    if (dtype == DType::string) fail("a string tensor was used where numbers are needed");
    fail("this op does not take a tensor of ", to_string(dtype));
  }
}

template <class Visitor> constexpr decltype(auto) visit_dtype(DType dtype, const Visitor& visitor) {
  return visit_dtype(dtype, element_dtypes, visitor);
}

constexpr std::size_t size_of(DType dtype) {
  if (dtype == DType::variant) return sizeof(void*);
  return dtype == DType::string ? sizeof(Text) : visit_dtype(dtype, [](auto zero) { return sizeof(zero); });
}

constexpr bool is_floating(DType dtype) { return dtype == DType::float32 || dtype == DType::float64; }

constexpr bool carries_gradient(DType dtype) { return is_floating(dtype) || dtype == DType::variant; }

/// A `static_cast` without undefined cases: a float saturates on its way to an integer, and NaN becomes 0.
template <class To, class From> constexpr To convert(From value) {
  if constexpr (std::floating_point<From> && std::integral<To> && !std::same_as<To, bool>) {
    using Limits = std::numeric_limits<To>;
    if (value >= static_cast<From>(Limits::max())) return Limits::max();
    if (value <= static_cast<From>(Limits::min())) return Limits::min();
    if (std::isnan(value)) return 0;
  }
  return static_cast<To>(value);
}

/// Whether a `To` can stand for the value. A floating one may round it, but not to an infinity.
template <class To, class From> constexpr bool fits(From value) {
  using Limits = std::numeric_limits<To>;
  if constexpr (std::same_as<To, From> || std::same_as<From, bool> ||
                (std::floating_point<To> && !(std::floating_point<From> && sizeof(From) > sizeof(To)))) {
    return true;
  } else if constexpr (std::floating_point<To>) {
    return !std::isinf(static_cast<To>(value)) || std::isinf(value);
  } else if constexpr (std::floating_point<From>) {
    // The largest integer may round up, but the one after it is a power of two.
    return value >= static_cast<From>(Limits::min()) && value < static_cast<From>(Limits::max()) + 1 &&
           static_cast<From>(static_cast<To>(value)) == value;
  } else {
    return std::cmp_greater_equal(+value, +Limits::min()) && std::cmp_less_equal(+value, +Limits::max());
  }
}

/// `context` says where the value was given.
template <class... Context>
[[noreturn]] void refuse_value(std::string_view value, DType dtype, const Context&... context) {
  fail("the value ", value, " does not fit ", to_string(dtype), context...);
}

/// The value as a `To`, which must fit it.
template <class To, class From, class... Context> To fitted(From value, const Context&... context) {
  if (!fits<To>(value)) refuse_value(concat(+value), dtype_of<To>, context...);
  return static_cast<To>(value);
}

}  // namespace detail
}  // namespace weft

// Braces deduce no dtype from handles of different types, such as a variable and an expression. So a function that
// takes `{a, b}` is declared for each dtype, and the conversions choose.
#define WEFT_FOR_FLOATS(declare) declare(float) declare(double)
#define WEFT_FOR_NUMBERS(declare) \
  WEFT_FOR_FLOATS(declare) declare(std::int32_t) declare(std::int64_t) declare(std::uint8_t)
#define WEFT_FOR_ELEMENTS(declare) WEFT_FOR_NUMBERS(declare) declare(bool)
