// Generated from include/ by scripts/amalgamate.py. Edit the headers there.
//
// MIT License
//
// Copyright (c) 2026 The weft contributors
//
// Permission is hereby granted, free of charge, to any person obtaining a copy
// of this software and associated documentation files (the "Software"), to deal
// in the Software without restriction, including without limitation the rights
// to use, copy, modify, merge, publish, distribute, sublicense, and/or sell
// copies of the Software, and to permit persons to whom the Software is
// furnished to do so, subject to the following conditions:
//
// The above copyright notice and this permission notice shall be included in all
// copies or substantial portions of the Software.
//
// THE SOFTWARE IS PROVIDED "AS IS", WITHOUT WARRANTY OF ANY KIND, EXPRESS OR
// IMPLIED, INCLUDING BUT NOT LIMITED TO THE WARRANTIES OF MERCHANTABILITY,
// FITNESS FOR A PARTICULAR PURPOSE AND NONINFRINGEMENT. IN NO EVENT SHALL THE
// AUTHORS OR COPYRIGHT HOLDERS BE LIABLE FOR ANY CLAIM, DAMAGES OR OTHER
// LIABILITY, WHETHER IN AN ACTION OF CONTRACT, TORT OR OTHERWISE, ARISING FROM,
// OUT OF OR IN CONNECTION WITH THE SOFTWARE OR THE USE OR OTHER DEALINGS IN THE
// SOFTWARE.
#pragma once
// ---- weft/weft.hpp
// weft: TensorFlow 1's programming model as a header-only C++20 library. This header is all that a model needs.

// ---- weft/formula/print.hpp

#include <array>
#include <ostream>
#include <string>
#include <string_view>

// ---- weft/core/text.hpp

#include <array>
#include <charconv>
#include <concepts>
#include <string>
#include <string_view>
#include <type_traits>

namespace weft::detail {

inline void append(std::string& text, std::string_view part) { text += part; }

/// Appends the shortest text that reads back as `number`, whatever the locale.
template <class Number>
  requires std::is_arithmetic_v<Number>
void append(std::string& text, Number number) {
  std::array<char, 32> digits{};
  text.append(digits.data(), std::to_chars(digits.data(), digits.data() + digits.size(), +number).ptr);
}

template <class Part>
  requires requires(const Part& part) { part.to_string(); }
void append(std::string& text, const Part& part) {
  text += part.to_string();
}

/// Joins strings, numbers and things with a `to_string` member.
template <class... Parts> std::string concat(const Parts&... parts) {
  std::string text;
  (append(text, parts), ...);
  return text;
}

/// Joins the elements of a range with commas.
template <class Range> std::string comma_separated(const Range& parts) {
  std::string text;
  std::string_view separator;
  for (const auto& part : parts) {
    text += separator;
    append(text, part);
    separator = ", ";
  }
  return text;
}

/// ASCII lower case, whatever the locale.
inline std::string lower_case(std::string_view text) {
  std::string lower(text);
  for (char& c : lower) {
    if (c >= 'A' && c <= 'Z') c = static_cast<char>(c - 'A' + 'a');
  }
  return lower;
}

}  // namespace weft::detail
// ---- weft/formula/adjoint.hpp

#include <boost/hana/basic_tuple.hpp>
#include <boost/hana/concat.hpp>
#include <boost/hana/fold_right.hpp>

#include <tuple>
#include <type_traits>

// ---- weft/formula/logic.hpp

#include <limits>
#include <tuple>

// ---- weft/formula/arithmetic.hpp

#include <tuple>
#include <type_traits>

// ---- weft/formula/formula.hpp

#include <concepts>
#include <cstddef>
#include <tuple>
#include <type_traits>

// ---- weft/core/dtype.hpp

#include <cmath>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <string>
#include <string_view>
#include <type_traits>

// ---- weft/core/error.hpp

#include <exception>
#include <string>
#include <utility>

namespace weft {

/// The base of every exception that weft throws.
class Error : public std::exception {
 public:
  explicit Error(std::string message) : message_(std::move(message)) {}

  /// The message: what was being done, what is wrong, and the line that asked for it.
  const char* what() const noexcept override { return message_.c_str(); }

  /// Wraps the message in context, so that the error can be rethrown with its type intact.
  void add_context(const std::string& before, const std::string& after) { message_ = before + message_ + after; }

 private:
  std::string message_;
};

/// A shape, dtype, name or value that the operation cannot take.
class InvalidArgumentError : public Error {
 public:
  using Error::Error;
};

/// A name that nothing has.
class NotFoundError : public Error {
 public:
  using Error::Error;
};

/// A name that is taken.
class AlreadyExistsError : public Error {
 public:
  using Error::Error;
};

/// A request that the present state rules out, such as reading an uninitialized variable.
class FailedPreconditionError : public Error {
 public:
  using Error::Error;
};

/// Something too large for the memory or disk at hand, or for a stated limit.
class ResourceExhaustedError : public Error {
 public:
  using Error::Error;
};

/// Something that weft cannot do, such as the gradient of an op that defines none.
class UnimplementedError : public Error {
 public:
  using Error::Error;
};

/// The end of a dataset, or of a closed queue.
class OutOfRangeError : public Error {
 public:
  using Error::Error;
};

/// A file or record that is damaged or cut short.
class DataLossError : public Error {
 public:
  using Error::Error;
};

/// A file that may not be read or written.
class PermissionDeniedError : public Error {
 public:
  using Error::Error;
};

/// Work that was stopped from outside, such as an enqueue on a closed queue.
class CancelledError : public Error {
 public:
  using Error::Error;
};

namespace detail {

/// Throws a `Kind` whose message joins `parts`.
template <class Kind = InvalidArgumentError, class... Parts>
[[noreturn, gnu::cold, gnu::noinline]] void fail(const Parts&... parts) {
  throw Kind(concat(parts...));
}

}  // namespace detail
}  // namespace weft

namespace weft {

/// The element type of a tensor, as a run-time value.
enum class DType : std::uint8_t { float32, float64, int32, int64, uint8, boolean, string };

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

/// Calls `visitor` with a zero of the `Element` that `dtype` stands for.
template <class Visitor> constexpr decltype(auto) visit_dtype(DType dtype, const Visitor& visitor) {
  switch (dtype) {
    case DType::float32: return visitor(float{});
    case DType::float64: return visitor(double{});
    case DType::int32: return visitor(std::int32_t{});
    case DType::int64: return visitor(std::int64_t{});
    case DType::uint8: return visitor(std::uint8_t{});
    case DType::boolean: return visitor(bool{});
    default: fail("a string tensor was used where numbers are needed");
  }
}

constexpr std::size_t size_of(DType dtype) {
  return dtype == DType::string ? sizeof(Text) : visit_dtype(dtype, [](auto zero) { return sizeof(zero); });
}

constexpr bool is_floating(DType dtype) { return dtype == DType::float32 || dtype == DType::float64; }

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

}  // namespace detail
}  // namespace weft

namespace weft {

/// The base of all formulas, which lets an unqualified `tanh(u)` find weft's function.
struct FormulaBase {};

/// An empty type that spells a computation; equal types are equal formulas.
template <class F>
concept Formula = std::is_base_of_v<FormulaBase, std::remove_cvref_t<F>>;

/// The type of `no_gradient`.
struct NoGradient {};

/// What an op's gradient rule gives for an argument that has no gradient.
inline constexpr NoGradient no_gradient;

namespace detail {

enum class InputKind : std::uint8_t {
  number,
  mask,      ///< a bool tensor
  upstream,  ///< a gradient that flows in from outside the formula
};

/// Plain numbers are evaluated in their common floating type, and in double if they are all integers.
template <class... Numbers>
using EvaluationType =
    std::conditional_t<(std::floating_point<Numbers> || ...), std::common_type_t<float, Numbers...>, double>;

template <int I, InputKind Kind = InputKind::number> struct In : FormulaBase {
  static constexpr int index = I;

  template <Number... Numbers> constexpr auto operator()(Numbers... numbers) const {
    static_assert(I < sizeof...(Numbers), "weft: the formula needs more arguments than it was called with");
    return static_cast<EvaluationType<Numbers...>>(std::get<I>(std::tuple{numbers...}));
  }
};

template <double Value> struct Constant : FormulaBase {
  static constexpr double value = Value;

  template <Number... Numbers> constexpr auto operator()(Numbers... /*unused*/) const {
    return static_cast<EvaluationType<Numbers...>>(Value);
  }
};

template <class Op, class... Args> struct Apply : FormulaBase {
  template <Number... Numbers> constexpr auto operator()(Numbers... numbers) const {
    return Op::value(Args{}(numbers...)...);
  }
};

template <double Value> inline constexpr Constant<Value> k;

template <class F> inline constexpr bool is_constant = false;
template <double Value> inline constexpr bool is_constant<Constant<Value>> = true;

template <class F> inline constexpr bool is_input = false;
template <int I, InputKind Kind> inline constexpr bool is_input<In<I, Kind>> = true;

template <class F> inline constexpr bool is_application = false;
template <class Op, class... Args> inline constexpr bool is_application<Apply<Op, Args...>> = true;

/// The bases by which an op tells which dtypes it takes and gives. An op with none takes any numeric dtype.
struct OnFloats {};
struct OnBools {};
struct OnAnyDType {};
struct Predicate {};

/// The base of ops that are a long chain of dependent instructions, whose loops work on several vectors at once.
struct Transcendental : OnFloats {};

/// Whether a formula's value is true or false rather than a number.
template <class F> inline constexpr bool is_mask = false;
template <int I> inline constexpr bool is_mask<In<I, InputKind::mask>> = true;
template <class Op, class... Args>
inline constexpr bool is_mask<Apply<Op, Args...>> = std::is_base_of_v<Predicate, Op> || (is_mask<Args> && ...);

template <class Op, Formula... Args> constexpr Apply<Op, Args...> call(Args... /*unused*/) { return {}; }

}  // namespace detail

/// An element-wise op: a type with a `name`, a static `value` and, to be differentiable, a static `gradient`.
template <class Op>
concept ElementwiseOp = requires {
  { Op::name } -> std::convertible_to<const char*>;
};

/// The formula that stands for argument `I`.
template <int I> inline constexpr detail::In<I> arg;

}  // namespace weft
// ---- weft/formula/literal.hpp

#include <array>
#include <cstddef>
#include <cstdint>
#include <stdexcept>
#include <string_view>

namespace weft {
namespace detail {

/// A decimal fraction that can be doubled and halved exactly, which correct rounding to binary needs.
class Decimal {
 public:
  consteval explicit Decimal(std::string_view literal) {
    const std::size_t exponent_at = literal.find_first_of("eE");
    const std::string_view digits = literal.substr(0, exponent_at);
    int power = exponent_at == std::string_view::npos ? 0 : parse_exponent(literal.substr(exponent_at + 1));
    for (const char c : digits.substr(0, digits.find('.'))) power += c == '\'' ? 0 : 1;
    first_ = last_ = point - power;
    for (const char c : digits) {
      if (c != '.' && c != '\'') at(last_++) = digit(c);
    }
  }

  /// The nearest double, with ties to even.
  consteval double to_double() {
    while (first_ < last_ && at(first_) == 0) ++first_;
    if (first_ == last_) return 0;
    double scale = 1;
    constexpr std::uint64_t lowest_mantissa = 1ULL << 52U;
    for (; first_ < point - 18 || whole_part() >= 2 * lowest_mantissa; scale *= 2) halve();
    for (; whole_part() < lowest_mantissa; scale /= 2) redouble();
    const std::uint64_t mantissa = whole_part();
    bool beyond_half = at(point) > 5;
    for (int i = point + 1; i < last_; ++i) beyond_half = beyond_half || (at(point) == 5 && at(i) != 0);
    const bool up = beyond_half || (at(point) == 5 && mantissa % 2 == 1);
    return static_cast<double>(mantissa + (up ? 1 : 0)) * scale;
  }

 private:
  static constexpr int point = 64;

  static consteval int digit(char c) {
    if (c < '0' || c > '9') throw std::invalid_argument("weft: a _k literal must be decimal");
    return c - '0';
  }
  static consteval int parse_exponent(std::string_view text) {
    int magnitude = 0;
    for (const char c : text.substr(text[0] == '-' || text[0] == '+' ? 1 : 0)) magnitude = 10 * magnitude + digit(c);
    return text[0] == '-' ? -magnitude : magnitude;
  }
  consteval int& at(int position) { return digits_.at(static_cast<std::size_t>(position)); }
  consteval std::uint64_t whole_part() {
    std::uint64_t whole = 0;
    for (int i = first_; i < point; ++i) whole = 10 * whole + static_cast<std::uint64_t>(at(i));
    return whole;
  }
  consteval void redouble() {
    int carry = 0;
    for (int i = last_ - 1; i >= first_; --i) {
      carry += 2 * at(i);
      at(i) = carry % 10;
      carry /= 10;
    }
    if (carry != 0) at(--first_) = carry;
  }
  consteval void halve() {
    int carry = 0;
    for (int i = first_; i < last_; ++i) {
      carry = 10 * carry + at(i);
      at(i) = carry / 2;
      carry %= 2;
    }
    if (carry != 0) at(last_++) = 5;
    if (at(first_) == 0) ++first_;
  }

  std::array<int, 320> digits_{};
  int first_ = point, last_ = point;
};

template <char... Chars> consteval double parse_decimal() {
  constexpr std::array text{Chars...};
  return Decimal({text.data(), text.size()}).to_double();
}

}  // namespace detail

inline namespace literals {

/// A constant inside a formula, such as `3_k` or `0.5_k`, with the value of the same `double` literal.
template <char... Chars> constexpr auto operator""_k() { return detail::Constant<detail::parse_decimal<Chars...>()>{}; }

}  // namespace literals
}  // namespace weft
// ---- weft/formula/simd.hpp

#include <xsimd/xsimd.hpp>

#include <cstddef>
#include <type_traits>

#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
#error "weft cannot be built with -ffast-math or -Ofast: they break its exp and tanh and hide NaN. Add -fno-fast-math."
#endif

// Whatever depends on the vector width lives in an inline namespace of this name. Translation units built for
// different CPUs then keep their own kernels, and still share graphs, tensors and sessions.
#if defined(__AVX512BW__)
#define WEFT_ISA avx512bw
#elif defined(__AVX512F__)
#define WEFT_ISA avx512f
#elif defined(__AVX2__) && defined(__FMA__)
#define WEFT_ISA avx2_fma
#elif defined(__AVX2__)
#define WEFT_ISA avx2
#elif defined(__AVX__)
#define WEFT_ISA avx
#elif defined(__SSE4_1__)
#define WEFT_ISA sse4
#elif defined(__ARM_FEATURE_SVE)
#define WEFT_ISA sve
#else
#define WEFT_ISA baseline
#endif

namespace weft::detail::inline WEFT_ISA {

template <class T> using Batch = xsimd::batch<T>;
template <class T> inline constexpr std::size_t lanes = Batch<T>::size;

#if defined(__AVX512F__) || defined(__aarch64__)
inline constexpr std::size_t vector_registers = 32;
#else
inline constexpr std::size_t vector_registers = 16;
#endif

}  // namespace weft::detail::inline WEFT_ISA

// Primitives that take a batch or a plain number alike, so that an op's value is written once.
namespace weft::detail::simd {

template <class V> struct LaneOf {
  using type = V;
};
template <class T, class Arch> struct LaneOf<xsimd::batch<T, Arch>> {
  using type = T;
};
template <class V> using Lane = typename LaneOf<V>::type;

template <class V> constexpr V splat(double number) { return V(static_cast<Lane<V>>(number)); }

template <class Mask, class V> constexpr V select(const Mask& mask, const V& yes, const V& no) {
  if constexpr (std::is_same_v<Mask, bool>) {
    return mask ? yes : no;
  } else if constexpr (std::is_same_v<Mask, V>) {
    return (mask && yes) || (!mask && no);
  } else {
    return xsimd::select(mask, yes, no);
  }
}

template <class V> constexpr auto is_nan(const V& x) { return !(x == x); }

/// The larger value, or NaN if either is.
template <class V> constexpr V max(const V& a, const V& b) { return simd::select(a > b || is_nan(a), a, b); }
/// The smaller value, or NaN if either is.
template <class V> constexpr V min(const V& a, const V& b) { return simd::select(a < b || is_nan(a), a, b); }

/// `max(x, bound)` that keeps a NaN in `x`, in one instruction on most CPUs.
template <class V> constexpr V at_least(const V& x, double bound) {
  return simd::select(x < splat<V>(bound), splat<V>(bound), x);
}
/// `min(x, bound)` that keeps a NaN in `x`.
template <class V> constexpr V at_most(const V& x, double bound) {
  return simd::select(x > splat<V>(bound), splat<V>(bound), x);
}

}  // namespace weft::detail::simd

// An op is its name, its value and its gradient. In a gradient rule `g` flows in, `y` is the op's result, and
// the op's arguments follow.
namespace weft::detail {

struct Add {
  static constexpr auto name = "AddV2";
  static constexpr auto node_name = "Add";
  static constexpr auto symbol = "+";
  static constexpr auto value(auto a, auto b) { return a + b; }
  static constexpr auto gradient(auto g, auto /*y*/, auto /*a*/, auto /*b*/) { return std::tuple{g, g}; }
};

struct Sub {
  static constexpr auto name = "Sub";
  static constexpr auto symbol = "-";
  static constexpr auto value(auto a, auto b) { return a - b; }
  static constexpr auto gradient(auto g, auto /*y*/, auto /*a*/, auto /*b*/) { return std::tuple{g, -g}; }
};

struct Mul {
  static constexpr auto name = "Mul";
  static constexpr auto symbol = "*";
  static constexpr auto value(auto a, auto b) { return a * b; }
  static constexpr auto gradient(auto g, auto /*y*/, auto a, auto b) { return std::tuple{g * b, g * a}; }
};

struct Div : OnFloats {
  static constexpr auto name = "RealDiv";
  static constexpr auto node_name = "truediv";
  static constexpr auto symbol = "/";
  static constexpr auto value(auto a, auto b) { return a / b; }
  static constexpr auto gradient(auto g, auto y, auto /*a*/, auto b) { return std::tuple{g / b, -(g / b) * y}; }
};

struct Neg {
  static constexpr auto name = "Neg";
  static constexpr auto symbol = "-";
  static constexpr auto value(auto a) { return -a; }
  static constexpr auto gradient(auto g, auto /*y*/, auto /*a*/) { return std::tuple{-g}; }
};

template <class F, double Value> inline constexpr bool equals = std::is_same_v<F, Constant<Value>>;

// Folding drops only what cannot change a value. `0 * x` stays, because x may be infinite or NaN.

template <Formula A, Formula B> constexpr auto operator+([[maybe_unused]] A a, [[maybe_unused]] B b) {
  if constexpr (is_constant<A> && is_constant<B>) {
    return k<A::value + B::value>;
  } else if constexpr (equals<A, 0.0>) {
    return b;
  } else if constexpr (equals<B, 0.0>) {
    return a;
  } else {
    return call<Add>(a, b);
  }
}

template <Formula A> constexpr auto operator-([[maybe_unused]] A a) {
  if constexpr (is_constant<A>) {
    return k<0.0 - A::value>;
  } else {
    return call<Neg>(a);
  }
}

template <Formula A> constexpr A operator-(Apply<Neg, A> /*unused*/) { return {}; }

template <Formula A, Formula B> constexpr auto operator-([[maybe_unused]] A a, [[maybe_unused]] B b) {
  if constexpr (is_constant<A> && is_constant<B>) {
    return k<A::value - B::value>;
  } else if constexpr (equals<B, 0.0>) {
    return a;
  } else {
    return call<Sub>(a, b);
  }
}

template <Formula A, Formula B> constexpr auto operator*([[maybe_unused]] A a, [[maybe_unused]] B b) {
  if constexpr (is_constant<A> && is_constant<B>) {
    return k<A::value * B::value + 0.0>;
  } else if constexpr (equals<A, 1.0>) {
    return b;
  } else if constexpr (equals<B, 1.0>) {
    return a;
  } else {
    return call<Mul>(a, b);
  }
}

template <Formula A, Formula B> constexpr auto operator/([[maybe_unused]] A a, [[maybe_unused]] B b) {
  if constexpr (equals<B, 1.0>) {
    return a;
  } else if constexpr (is_constant<A> && is_constant<B> && !equals<B, 0.0>) {
    return k<A::value / B::value + 0.0>;
  } else {
    return call<Div>(a, b);
  }
}

}  // namespace weft::detail

namespace weft::detail {

struct Equal : Predicate, OnAnyDType {
  static constexpr auto name = "Equal";
  static constexpr auto symbol = "==";
  static constexpr auto value(auto a, auto b) { return a == b; }
};

struct NotEqual : Predicate, OnAnyDType {
  static constexpr auto name = "NotEqual";
  static constexpr auto symbol = "!=";
  static constexpr auto value(auto a, auto b) { return !(a == b); }
};

struct Less : Predicate {
  static constexpr auto name = "Less";
  static constexpr auto symbol = "<";
  static constexpr auto value(auto a, auto b) { return a < b; }
};

struct LessEqual : Predicate {
  static constexpr auto name = "LessEqual";
  static constexpr auto symbol = "<=";
  static constexpr auto value(auto a, auto b) { return a <= b; }
};

struct Greater : Predicate {
  static constexpr auto name = "Greater";
  static constexpr auto symbol = ">";
  static constexpr auto value(auto a, auto b) { return a > b; }
};

struct GreaterEqual : Predicate {
  static constexpr auto name = "GreaterEqual";
  static constexpr auto symbol = ">=";
  static constexpr auto value(auto a, auto b) { return a >= b; }
};

struct LogicalAnd : Predicate, OnBools {
  static constexpr auto name = "LogicalAnd";
  static constexpr auto symbol = "&&";
  static constexpr auto value(auto a, auto b) { return a && b; }
};

struct LogicalOr : Predicate, OnBools {
  static constexpr auto name = "LogicalOr";
  static constexpr auto symbol = "||";
  static constexpr auto value(auto a, auto b) { return a || b; }
};

struct LogicalNot : Predicate, OnBools {
  static constexpr auto name = "LogicalNot";
  static constexpr auto symbol = "!";
  static constexpr auto value(auto a) { return !a; }
};

struct IsNan : Predicate, OnFloats {
  static constexpr auto name = "IsNan";
  static constexpr auto value(auto x) { return simd::is_nan(x); }
};

struct IsFinite : Predicate, OnFloats {
  static constexpr auto name = "IsFinite";
  template <class V> static auto value(V x) {
    return xsimd::abs(x) < simd::splat<V>(std::numeric_limits<double>::infinity());
  }
};

struct Select : OnAnyDType {
  static constexpr auto name = "SelectV2";
  static constexpr auto symbol = "where";
  static constexpr auto value(auto condition, auto yes, auto no) { return simd::select(condition, yes, no); }
  static constexpr auto gradient(auto g, auto /*y*/, auto condition, auto /*yes*/, auto /*no*/) {
    return std::tuple{no_gradient, call<Select>(condition, g, 0_k), call<Select>(condition, 0_k, g)};
  }
};

template <Formula A, Formula B> constexpr auto operator==(A a, B b) { return call<Equal>(a, b); }
template <Formula A, Formula B> constexpr auto operator!=(A a, B b) { return call<NotEqual>(a, b); }
template <Formula A, Formula B> constexpr auto operator<(A a, B b) { return call<Less>(a, b); }
template <Formula A, Formula B> constexpr auto operator<=(A a, B b) { return call<LessEqual>(a, b); }
template <Formula A, Formula B> constexpr auto operator>(A a, B b) { return call<Greater>(a, b); }
template <Formula A, Formula B> constexpr auto operator>=(A a, B b) { return call<GreaterEqual>(a, b); }
template <Formula A, Formula B> constexpr auto operator&&(A a, B b) { return call<LogicalAnd>(a, b); }
template <Formula A, Formula B> constexpr auto operator||(A a, B b) { return call<LogicalOr>(a, b); }
template <Formula A> constexpr auto operator!(A a) { return call<LogicalNot>(a); }

/// What the operators fall back on when a formula meets a plain number, so that the mistake gives one error.
struct NotAFormula {
  constexpr NotAFormula(FormulaBase /*formula*/) {}
  template <Number N> constexpr NotAFormula(N /*number*/) {
    static_assert(!Number<N>, "weft: in a formula write a constant as 2_k, and pass any other value to fuse");
  }
};

constexpr In<0> operator+(NotAFormula /*a*/, NotAFormula /*b*/) { return {}; }
constexpr In<0> operator-(NotAFormula /*a*/, NotAFormula /*b*/) { return {}; }
constexpr In<0> operator*(NotAFormula /*a*/, NotAFormula /*b*/) { return {}; }
constexpr In<0> operator/(NotAFormula /*a*/, NotAFormula /*b*/) { return {}; }
constexpr In<0> operator<(NotAFormula /*a*/, NotAFormula /*b*/) { return {}; }
constexpr In<0> operator>(NotAFormula /*a*/, NotAFormula /*b*/) { return {}; }

/// The gradient `g` where `condition` holds, and zero elsewhere.
constexpr auto only_where(Formula auto condition, Formula auto g) { return call<Select>(condition, g, 0_k); }

}  // namespace weft::detail
// ---- weft/formula/steps.hpp

#include <cstddef>
#include <type_traits>

namespace weft::detail {

/// Distinct formulas, each after its arguments: a straight-line program.
template <class... Fs> struct Steps {
  static constexpr std::size_t size = sizeof...(Fs);
  static constexpr std::size_t operations = (std::size_t{is_application<Fs>} + ... + 0);

  /// Where `F` stands, or -1.
  template <class F>
  static constexpr int position = [] {
    int index = 0;
    return ((std::is_same_v<F, Fs> || (++index, false)) || ...) ? index : -1;
  }();

  template <class F> static constexpr bool has = (std::is_same_v<F, Fs> || ...);
  template <class F> using With = Steps<Fs..., F>;
};

/// Appends a formula that is not there yet, after those of its subformulas that are not.
template <class... Done, class F> constexpr auto operator<<(Steps<Done...> done, F /*leaf*/) {
  if constexpr (Steps<Done...>::template has<F>) {
    return done;
  } else {
    return Steps<Done..., F>{};
  }
}

template <class... Done, class Op, class... Args>
constexpr auto operator<<(Steps<Done...> done, Apply<Op, Args...> /*unused*/) {
  if constexpr (Steps<Done...>::template has<Apply<Op, Args...>>) {
    return done;
  } else {
    return typename decltype((done << ... << Args{}))::template With<Apply<Op, Args...>>{};
  }
}

template <class... Done> constexpr auto operator<<(Steps<Done...> done, NoGradient /*unused*/) { return done; }

/// The distinct subformulas of some outputs.
template <class... Outputs> using StepsOf = decltype((Steps<>{} << ... << Outputs{}));

/// `F` with `New` in place of every `Old`.
template <class F, class Old, class New> struct Replace {
  using type = std::conditional_t<std::is_same_v<F, Old>, New, F>;
};
template <class Op, class... Args, class Old, class New>
  requires(!std::is_same_v<Apply<Op, Args...>, Old>)
struct Replace<Apply<Op, Args...>, Old, New> {
  using type = Apply<Op, typename Replace<Args, Old, New>::type...>;
};

}  // namespace weft::detail

// Reverse-mode differentiation of types.
namespace weft {
namespace detail {

namespace hana = boost::hana;

/// The slope of KeepZero: `g`, except where KeepZero removed a NaN. At a regular point it is 1 even if the
/// incoming gradient is zero, so higher derivatives stay exact.
struct KeepZeroGrad : OnFloats {
  static constexpr auto name = "KeepZeroGrad";
  template <class V> static constexpr V value(V incoming, V partial, V g) {
    return simd::select(incoming == simd::splat<V>(0) && simd::is_nan(partial), simd::splat<V>(0), g);
  }
  static constexpr auto gradient(auto g, auto /*y*/, auto incoming, auto partial, auto /*earlier*/) {
    return std::tuple{no_gradient, no_gradient, call<KeepZeroGrad>(incoming, partial, g)};
  }
};

/// Makes a rule's `partial` zero where its `incoming` gradient is, so that `0 * inf` in a branch that `where` did
/// not take cannot spoil the sum.
struct KeepZero : OnFloats {
  static constexpr auto name = "KeepZero";
  template <class V> static constexpr V value(V incoming, V partial) {
    return simd::select(incoming == simd::splat<V>(0), simd::splat<V>(0), partial);
  }
  static constexpr auto gradient(auto g, auto /*y*/, auto incoming, auto partial) {
    return std::tuple{no_gradient, call<KeepZeroGrad>(incoming, partial, g)};
  }
};

/// Whether a gradient may have been zeroed by a selection, here or outside the formula.
template <class G> inline constexpr bool may_be_masked = false;
template <int I> inline constexpr bool may_be_masked<In<I, InputKind::upstream>> = true;
template <class Op, class... Args>
inline constexpr bool may_be_masked<Apply<Op, Args...>> = std::is_same_v<Op, Select> || (may_be_masked<Args> || ...);

/// Whether `Partial` is zero wherever `G` is, whatever the other values are.
template <class Partial, class G> constexpr bool keeps_zero(Partial /*partial*/, G /*g*/) {
  return std::is_same_v<Partial, G> || equals<Partial, 0.0> || std::is_same_v<Partial, NoGradient>;
}
template <class Op, class... Args, class G> constexpr bool keeps_zero(Apply<Op, Args...> /*partial*/, G g) {
  if constexpr (std::is_same_v<Apply<Op, Args...>, G>) {
    return true;
  } else if constexpr (std::is_same_v<Op, Neg> || std::is_same_v<Op, Select>) {
    return ((is_mask<Args> || keeps_zero(Args{}, g)) && ...);
  } else {
    return std::is_same_v<Op, KeepZeroGrad> && (std::is_same_v<Args, G> || ...);
  }
}

template <class G, class Partial>
using Guarded =
    std::conditional_t<may_be_masked<G> && !keeps_zero(Partial{}, G{}), Apply<KeepZero, G, Partial>, Partial>;

template <class F> inline constexpr bool has_gradient_rule = true;
template <class Op, class... Args>
inline constexpr bool has_gradient_rule<Apply<Op, Args...>> =
    std::is_base_of_v<Predicate, Op> || requires(Apply<Op, Args...> y) { Op::gradient(arg<0>, y, Args{}...); };

template <class... S> constexpr bool have_gradient_rules(Steps<S...> /*steps*/) {
  return (has_gradient_rule<S> && ...);
}
template <class F> inline constexpr bool is_differentiable = have_gradient_rules(StepsOf<F>{});

/// A share of gradient that has reached `Step`.
template <class Step, class G> struct Share {};

/// A sum to which an absent gradient adds nothing.
template <class G> struct Total {
  template <class H> constexpr auto operator+(Total<H> other) const {
    if constexpr (std::is_same_v<G, NoGradient>) {
      return other;
    } else if constexpr (std::is_same_v<H, NoGradient>) {
      return *this;
    } else {
      return Total<decltype(G{} + H{})>{};
    }
  }
  using type = G;
};

template <class Step, class... Targets, class... Gs>
constexpr auto total_for(hana::basic_tuple<Share<Targets, Gs>...> /*shares*/) {
  return typename decltype((Total<NoGradient>{} + ... +
                            Total<std::conditional_t<std::is_same_v<Targets, Step>, Gs, NoGradient>>{}))::type{};
}

/// Sums what has reached a step and passes it on to the step's arguments.
struct PassBack {
  template <class Leaf, class Shares> constexpr auto operator()(Leaf /*leaf*/, Shares shares) const { return shares; }

  template <class Op, class... Args, class Shares>
  constexpr auto operator()(Apply<Op, Args...> y, Shares shares) const {
    using G = decltype(total_for<Apply<Op, Args...>>(shares));
    if constexpr (std::is_same_v<G, NoGradient> || is_mask<Apply<Op, Args...>>) {
      return shares;
    } else {
      return hana::concat(shares, shares_of<G, Args...>(Op::gradient(G{}, y, Args{}...)));
    }
  }

  template <class G, class... Args, class... Partials>
  static constexpr auto shares_of(std::tuple<Partials...> /*rule*/) {
    static_assert(sizeof...(Partials) == sizeof...(Args), "weft: a gradient rule gives one formula for each argument");
    return hana::basic_tuple<Share<Args, Guarded<G, Partials>>...>{};
  }
};

/// One sweep over the distinct subformulas of `F`, last to first, that starts with the gradient `G`.
template <class F, class G, class... S> constexpr auto reverse_pass(Steps<S...> /*steps*/) {
  return hana::fold_right(hana::basic_tuple<S...>{}, hana::basic_tuple<Share<F, G>>{}, PassBack{});
}

/// The part of `G` that reaches `Input` through `F`, or NoGradient.
template <class F, class G, class Input> using Adjoint = decltype(total_for<Input>(reverse_pass<F, G>(StepsOf<F>{})));

}  // namespace detail

/// The derivative of a formula with respect to one of its `arg`s, as a formula.
template <Formula F, int I> constexpr auto derivative(F /*formula*/, detail::In<I> /*argument*/) {
  static_assert(detail::is_differentiable<F>, "weft: an op in this formula defines no gradient");
  using Slope = detail::Adjoint<F, decltype(1_k), detail::In<I>>;
  return std::conditional_t<std::is_same_v<Slope, NoGradient>, decltype(0_k), Slope>{};
}

}  // namespace weft

namespace weft {
namespace detail {

/// A formula's text, and how tightly its outermost operator binds.
struct Printed {
  static constexpr int prefix = 6;
  static constexpr int atom = 7;

  std::string inside(int least_precedence) const { return precedence < least_precedence ? '(' + text + ')' : text; }
  const std::string& to_string() const { return text; }

  std::string text;
  int precedence = atom;
};

constexpr int precedence_of(std::string_view symbol) {
  if (symbol == "*" || symbol == "/") return 5;
  if (symbol == "+" || symbol == "-") return 4;
  if (symbol == "&&") return 2;
  return symbol == "||" ? 1 : 3;
}

template <int I, InputKind Kind> Printed print(In<I, Kind> /*input*/) { return {concat("x", I)}; }
template <double Value> Printed print(Constant<Value> /*constant*/) {
  return {concat(Value), Value < 0 ? Printed::prefix : Printed::atom};
}

template <class Op, class... Args> Printed print(Apply<Op, Args...> /*formula*/) {
  const std::array<Printed, sizeof...(Args)> args{print(Args{})...};
  if constexpr (std::is_same_v<Op, KeepZero> || std::is_same_v<Op, KeepZeroGrad>) {
    return args.back();  // they change no regular value
  } else if constexpr (!requires { Op::symbol; }) {
    return {concat(lower_case(Op::name), "(", comma_separated(args), ")")};
  } else if constexpr (sizeof...(Args) == 1) {
    return {Op::symbol + args[0].inside(Printed::atom), Printed::prefix};
  } else if constexpr (sizeof...(Args) == 2) {
    constexpr int precedence = precedence_of(Op::symbol);
    return {concat(args[0].inside(precedence), " ", Op::symbol, " ", args[1].inside(precedence + 1)), precedence};
  } else {
    return {concat(Op::symbol, "(", comma_separated(args), ")")};
  }
}

}  // namespace detail

/// A formula as text, in which `arg<0>` is `x0`.
template <Formula F> std::string to_string(F formula) { return detail::print(formula).text; }

/// Prints a formula.
template <Formula F> std::ostream& operator<<(std::ostream& out, F formula) { return out << to_string(formula); }

}  // namespace weft
// ---- weft/graph/collections.hpp

#include <any>
#include <concepts>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

// ---- weft/core/pattern.hpp

#include <cstddef>
#include <string_view>
#include <vector>

namespace weft::detail {

/// A regular expression over names: literals, `.`, classes, `\d`, `\w`, groups, `|`, `*`, `+`, `?`, `^` and `$`.
/// <regex> would add seconds to the build of every user's file.
class Pattern {
 public:
  explicit Pattern(std::string_view text) : text_(text) { matches_start_of(""); }

  bool matches_start_of(std::string_view name) const {
    Matcher matcher{text_, name};
    Positions start(name.size() + 1);
    start[0] = true;
    const Positions ends = matcher.alternatives(start);
    if (matcher.at < text_.size()) matcher.refuse();
    return ends != Positions(ends.size());
  }

 private:
  /// The places in the name at which a match can stand. Tracking all at once needs no backtracking.
  using Positions = std::vector<bool>;

  struct Matcher {
    [[noreturn]] void refuse() const { fail("cannot read the pattern '", text, "' at position ", at); }

    bool accept(char c) {
      if (at == text.size() || text[at] != c) return false;
      ++at;
      return true;
    }
    char next() {
      if (at == text.size()) refuse();
      return text[at++];
    }

    static Positions either(Positions a, const Positions& b) {
      for (std::size_t i = 0; i < a.size(); ++i) a[i] = a[i] || b[i];
      return a;
    }

    Positions alternatives(const Positions& from) {
      Positions reached = from;
      while (at < text.size() && text[at] != '|' && text[at] != ')') reached = repeated(reached);
      return accept('|') ? either(reached, alternatives(from)) : reached;
    }

    Positions repeated(const Positions& from) {
      const std::size_t start = at;
      Positions reached = atom(from);
      if (accept('?')) return either(reached, from);
      const bool optional = accept('*');
      if (!optional && !accept('+')) return reached;
      accept('?');  // a lazy repeat matches the same names
      const std::size_t end = at;
      for (Positions before; before != reached; at = end) {
        before = reached;
        at = start;
        reached = either(reached, atom(reached));
      }
      return optional ? either(reached, from) : reached;
    }

    Positions atom(const Positions& from) {
      Positions reached(from.size());
      if (accept('(')) {
        reached = alternatives(from);
        if (!accept(')')) refuse();
      } else if (accept('^')) {
        reached.front() = from.front();
      } else if (accept('$')) {
        reached.back() = from.back();
      } else {
        const std::size_t start = at;
        admits('\0');
        for (std::size_t i = 0; i < name.size(); ++i) {
          at = start;
          reached[i + 1] = admits(name[i]) && from[i];
        }
      }
      return reached;
    }

    /// Reads what stands for one character.
    bool admits(char c) {
      if (accept('.')) return true;
      if (!accept('[')) {
        if (std::string_view("*+?{").find(text[at]) != std::string_view::npos) refuse();
        return admits_member(c, false);
      }
      const bool negated = accept('^');
      bool found = false;
      while (!accept(']')) found = admits_member(c, true) || found;
      return found != negated;
    }

    bool admits_member(char c, bool in_class) {
      const bool is_digit = c >= '0' && c <= '9';
      char low = next();
      if (low == '\\') {
        if (accept('d')) return is_digit;
        if (accept('w')) return is_digit || c == '_' || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z');
        low = next();
        if ((low >= 'a' && low <= 'z') || (low >= 'A' && low <= 'Z')) refuse();
      }
      const char high = in_class && !text.substr(at).starts_with("-]") && accept('-') ? next() : low;
      return c >= low && c <= high;
    }

    std::string_view text, name;
    std::size_t at = 0;
  };

  std::string_view text_;
};

}  // namespace weft::detail
// ---- weft/graph/graph.hpp

#include <charconv>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

// ---- weft/graph/gradient_rules.hpp

#include <functional>
#include <memory>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

// ---- weft/graph/operation.hpp

#include <memory>
#include <string>
#include <vector>

// ---- weft/graph/tensor.hpp

#include <concepts>
#include <cstddef>
#include <memory>
#include <optional>
#include <ostream>
#include <string>
#include <type_traits>
#include <utility>
#include <vector>

// ---- weft/graph/store.hpp

#include <algorithm>
#include <cstddef>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

// ---- weft/graph/node.hpp

#include <atomic>
#include <cstddef>
#include <string>
#include <vector>

// ---- weft/core/location.hpp

#include <string>

namespace weft {

/// A file and line of the user's program; as a default argument, those of the call.
class Location {
  // Keeps a stray `0` or `{0}` from converting to a location.
  struct CallSite {};

 public:
  // std::source_location would also put every caller's full template name into the binary.
  constexpr Location(CallSite /*unused*/ = {}, const char* file = __builtin_FILE(), int line = __builtin_LINE())
      : file_(file), line_(line) {}

  /// The path of the source file, as the compiler was given it.
  constexpr const char* file() const { return file_; }
  /// The line in that file.
  constexpr int line() const { return line_; }
  /// Both, as `file:line`.
  std::string to_string() const { return std::string(file_) + ':' + std::to_string(line_); }

 private:
  const char* file_;
  int line_;
};

}  // namespace weft
// ---- weft/graph/op.hpp

#include <cstddef>
#include <cstdint>
#include <functional>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

// ---- weft/graph/kernel.hpp

#include <cstddef>
#include <functional>
#include <span>
#include <variant>
#include <vector>

// ---- weft/core/buffer.hpp

#include <cstddef>
#include <cstring>
#include <memory>
#include <new>

namespace weft::detail {

/// A cache line and the widest vector. It is fixed, so that builds for different CPUs agree on it.
inline constexpr std::size_t alignment = 64;

constexpr std::size_t ceil_div(std::size_t count, std::size_t step) { return (count + step - 1) / step; }
constexpr std::size_t round_up(std::size_t count, std::size_t step) { return ceil_div(count, step) * step; }

/// `memcpy` for which an empty tensor may have no address.
inline void copy_bytes(void* to, const void* from, std::size_t bytes) {
  if (bytes != 0) std::memcpy(to, from, bytes);
}

/// Aligned, uninitialized memory that only grows.
class Buffer {
 public:
  Buffer() = default;
  explicit Buffer(std::size_t bytes) { reserve(bytes); }

  /// Makes room for `bytes`, dropping the contents if it has to grow.
  std::byte* reserve(std::size_t bytes) {
    if (bytes > capacity_ || !data_) {
      data_.reset();
      data_.reset(static_cast<std::byte*>(::operator new(bytes, std::align_val_t{alignment}, std::nothrow)));
      if (!data_) fail<ResourceExhaustedError>("cannot allocate ", bytes, " bytes");
      capacity_ = bytes;
    }
    return data();
  }

  std::byte* data() const { return data_.get(); }
  template <class T> T* as() const { return reinterpret_cast<T*>(data()); }

 private:
  struct Release {
    void operator()(std::byte* data) const { ::operator delete(data, std::align_val_t{alignment}); }
  };
  std::unique_ptr<std::byte, Release> data_;
  std::size_t capacity_ = 0;
};

}  // namespace weft::detail
// ---- weft/core/shape_rules.hpp

#include <algorithm>
#include <cstddef>
#include <optional>

// ---- weft/core/shape.hpp

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <optional>
#include <ostream>
#include <string>
#include <utility>

namespace weft {

/// The size of one axis.
using Dim = std::int64_t;

/// The size of an axis that is not known until a run.
inline constexpr Dim None = -1;

/// The most axes that a tensor can have.
inline constexpr int max_rank = 8;

namespace detail {

/// Lets one braced list mix `int`, `std::size_t` and `None`.
struct AnyInteger {
  template <std::integral Integer>
    requires(!std::same_as<Integer, bool>)
  constexpr AnyInteger(Integer number) : value(static_cast<Dim>(number)) {}
  Dim value;
};

template <class Range>
concept IntegerRange = requires(const Range& range) {
  requires std::integral<typename Range::value_type> && !std::same_as<typename Range::value_type, char>;
  range.begin() != range.end();
};

}  // namespace detail

/// The sizes of a tensor's axes. A size may be `None`, and the rank may be unknown; `Shape{}` is a scalar's.
class Shape {
 public:
  constexpr Shape() = default;
  constexpr Shape(std::initializer_list<detail::AnyInteger> sizes) {
    for (const auto size : sizes) push_back(size.value);
  }
  template <detail::IntegerRange Sizes> constexpr Shape(const Sizes& sizes) {
    for (const auto size : sizes) push_back(static_cast<Dim>(size));
  }

  /// A shape of which nothing is known, or only the rank.
  static constexpr Shape unknown(int rank = -1) {
    Shape shape;
    for (int axis = 0; axis < rank; ++axis) shape.push_back(None);
    if (rank < 0) shape.rank_ = -1;
    return shape;
  }

  /// Whether the number of axes is known.
  constexpr bool has_rank() const { return rank_ >= 0; }
  /// The number of axes, or -1 if it is unknown.
  constexpr int rank() const { return rank_; }
  /// Whether the rank and every size are known.
  constexpr bool is_fully_defined() const { return has_rank() && std::find(begin(), end(), None) == end(); }

  /// The size of an axis, counted from the end if negative; `None` if the rank is unknown.
  constexpr Dim operator[](int axis) const { return has_rank() ? sizes_[position(axis)] : None; }
  constexpr const Dim* begin() const { return sizes_.data(); }
  constexpr const Dim* end() const { return sizes_.data() + std::max(rank_, 0); }

  /// The number of elements, or `None` if it is unknown.
  constexpr Dim num_elements() const {
    if (!is_fully_defined()) return None;
    // Zeros are skipped so that any product of some of the sizes is safe too, also as a count of bytes.
    constexpr Dim limit = std::numeric_limits<Dim>::max() / 16;
    Dim count = 1;
    for (const Dim size : *this) {
      if (size > 1 && count > 1 ? count > limit / size : size > limit) {
        detail::fail("shape ", *this, " has too many elements");
      }
      count *= std::max<Dim>(size, 1);
    }
    return std::find(begin(), end(), 0) == end() ? count : 0;
  }

  /// Whether one tensor could have both shapes.
  constexpr bool is_compatible_with(const Shape& other) const {
    if (!has_rank() || !other.has_rank()) return true;
    return std::equal(begin(), end(), other.begin(), other.end(),
                      [](Dim a, Dim b) { return a == b || a == None || b == None; });
  }

  /// All that two compatible shapes tell together.
  constexpr Shape merge_with(const Shape& other) const {
    if (!is_compatible_with(other)) detail::fail("shapes ", *this, " and ", other, " must be equal");
    if (!has_rank()) return other;
    Shape merged;
    for (int axis = 0; axis < rank_; ++axis) merged.push_back(std::max((*this)[axis], other[axis]));
    return merged;
  }

  /// Adds a last axis.
  constexpr void push_back(Dim size) {
    if (size < None) detail::fail("a size cannot be negative, but one is ", size);
    if (rank_ == max_rank) detail::fail("a tensor has at most ", max_rank, " axes");
    if (has_rank()) sizes_[static_cast<std::size_t>(rank_++)] = size;
  }

  /// This shape with another size for one axis.
  constexpr Shape with(int axis, Dim size) const {
    Shape changed = *this;
    if (has_rank()) changed.sizes_[position(axis)] = size;
    return changed;
  }

  /// The shape as text, such as "(None, 784)".
  std::string to_string() const {
    if (!has_rank()) return "<unknown>";
    std::string text;
    for (const Dim size : *this) text += (text.empty() ? "" : ", ") + (size == None ? "None" : std::to_string(size));
    return '(' + text + ')';
  }

  friend constexpr bool operator==(const Shape& a, const Shape& b) {
    return a.rank_ == b.rank_ && std::equal(a.begin(), a.end(), b.begin());
  }
  friend std::ostream& operator<<(std::ostream& out, const Shape& shape) { return out << shape.to_string(); }

 private:
  constexpr std::size_t position(int axis) const {
    if (axis < -rank_ || axis >= rank_) detail::fail("axis ", axis, " is out of range for shape ", *this);
    return static_cast<std::size_t>(axis < 0 ? axis + rank_ : axis);
  }

  std::array<Dim, max_rank> sizes_{};
  int rank_ = 0;
};

}  // namespace weft

namespace weft::detail {

/// The number of elements of a fully defined shape.
constexpr std::size_t count_of(const Shape& shape) { return static_cast<std::size_t>(shape.num_elements()); }

/// The position of an axis that may be counted from the end; `shape` must have a rank.
constexpr int normalize_axis(Dim axis, const Shape& shape) {
  if (axis < -shape.rank() || axis >= shape.rank()) fail("axis ", axis, " is out of range for shape ", shape);
  return static_cast<int>(axis < 0 ? axis + shape.rank() : axis);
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
// ---- weft/kernel/loop.hpp

#include <cstddef>

namespace weft::detail {

/// Element `i` of an input is at `i & mask`, so a mask of 0 pins the input to one vector of equal values.
struct LoopInput {
  const void* data;
  std::size_t mask;
};

/// The most inputs, and the most outputs, of one loop.
inline constexpr std::size_t max_loop_operands = 64;

/// The inner loop of an element-wise kernel. The driver gives it a multiple of `lanes` elements.
struct Loop {
  /// An output may be null if there are several, and may be the memory of an input.
  void (*run)(std::size_t count, const LoopInput* inputs, void* const* outputs) = nullptr;
  std::size_t lanes = 1;
};

}  // namespace weft::detail
// ---- weft/kernel/reducer.hpp

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

// ---- weft/formula/functions.hpp

#include <cmath>
#include <concepts>
#include <numbers>
#include <tuple>

// ---- weft/formula/vector_math.hpp

#include <array>
#include <cmath>
#include <cstddef>
#include <limits>
#include <numbers>
#include <utility>

// The exponential family. These are branch-free, cover the whole range of float and double, and stay within the
// error bounds that tests/formula/vector_math.cpp holds them to.
namespace weft::detail::simd {

/// The polynomial with the coefficients `Series::coefficient(First)` up to that of `Terms - 1`. Pairs of terms are
/// independent, which halves the chain that Horner's rule would make.
template <class Series, int Terms, int First = 0, class V> [[gnu::always_inline]] inline V polynomial(const V& x) {
  const V lowest = splat<V>(Series::coefficient(First));
  if constexpr (First + 1 == Terms) {
    return lowest;
  } else {
    const V pair = xsimd::fma(splat<V>(Series::coefficient(First + 1)), x, lowest);
    if constexpr (First + 2 == Terms) {
      return pair;
    } else {
      return xsimd::fma(polynomial<Series, Terms, First + 2>(x), x * x, pair);
    }
  }
}

/// The Taylor series of `(exp(r) - 1 - r) / r^2`.
struct ExpSeries {
  static consteval double coefficient(int power) {
    double factorial = 1;
    for (int k = 2; k <= power + 2; ++k) factorial *= k;
    return 1 / factorial;
  }
};

/// The series of `2 atanh(s) / s` in powers of `s^2`.
struct AtanhSeries {
  static consteval double coefficient(int power) { return 2.0 / (2 * power + 1); }
};

/// Splits `exp(x)` into `2^n * (1 + fraction)`.
template <class V> struct ExpParts {
  using T = Lane<V>;
  static constexpr bool single = sizeof(T) == 4;
  static constexpr int mantissa_bits = std::numeric_limits<T>::digits - 1;
  static constexpr int bias = std::numeric_limits<T>::max_exponent - 1;
  // Adding this rounds to a whole number and leaves it, biased, in the low bits.
  static constexpr double rounder = 1.5 * static_cast<double>(1LL << mantissa_bits) + bias;
  // At this argument `scale()` is exactly zero.
  static constexpr double underflow = -bias * std::numbers::ln2;

  explicit ExpParts(const V& x) : rounded(xsimd::fma(x, splat<V>(std::numbers::log2e), splat<V>(rounder))) {
    // The high part of ln 2 has so few bits that its product with n is exact.
    constexpr double ln2_high = 0.693359375;
    constexpr double ln2_low = -2.1219444005469058277e-4;
    const V n = rounded - splat<V>(rounder);
    const V r = xsimd::fnma(n, splat<V>(ln2_low), xsimd::fnma(n, splat<V>(ln2_high), x));
    fraction = xsimd::fma(r * r, polynomial<ExpSeries, (single ? 6 : 12)>(r), r);
  }

  static V power_of_two(const V& biased) {
    return xsimd::bitwise_cast<T>(xsimd::bitwise_cast<xsimd::as_integer_t<T>>(biased) << mantissa_bits);
  }

  /// `2^n`, for an n in the range of normal numbers.
  V scale() const { return power_of_two(rounded); }

  V rounded, fraction;
};

template <class V> V exp(const V& x) {
  if constexpr (Number<V>) {
    return std::exp(x);
  } else {
    using Parts = ExpParts<V>;
    const Parts parts(at_most(at_least(x, 1.5 * Parts::underflow), -1.5 * Parts::underflow));
    // Two half powers reach results near overflow and underflow, for which 2^n itself does not exist.
    const V rounder = splat<V>(Parts::rounder);
    const V half = xsimd::fma(parts.rounded - rounder, splat<V>(0.5), rounder);
    const V scale = Parts::power_of_two(half);
    return xsimd::fma(parts.fraction, scale, scale) * Parts::power_of_two(parts.rounded - half + rounder);
  }
}

/// A cheaper `exp` for `x <= 0`, whose denormal results may be zero.
template <class V> V exp_nonpositive(const V& x) {
  if constexpr (Number<V>) {
    return std::exp(x);
  } else {
    const ExpParts<V> parts(at_least(x, ExpParts<V>::underflow));
    return xsimd::fma(parts.fraction, parts.scale(), parts.scale());
  }
}

/// `exp(x) - 1` for `x <= 0`.
template <class V> V expm1_nonpositive(const V& x) {
  if constexpr (Number<V>) {
    return std::expm1(x);
  } else {
    const ExpParts<V> parts(at_least(x, ExpParts<V>::underflow));
    return xsimd::fma(parts.fraction, parts.scale(), parts.scale() - splat<V>(1));
  }
}

template <class V> V tanh(const V& x) {
  if constexpr (Number<V>) {
    return std::tanh(x);
  } else {
    const V t = expm1_nonpositive(splat<V>(-2) * xsimd::abs(x));
    return xsimd::copysign(t / (t + splat<V>(2)), x);
  }
}

template <class V> V sigmoid(const V& x) {
  const V small = exp_nonpositive(-xsimd::abs(x));
  return simd::select(x < splat<V>(0), small, splat<V>(1)) / (splat<V>(1) + small);
}

template <class V> V softplus(const V& x) {
  const V small = exp_nonpositive(-xsimd::abs(x));
  if constexpr (Number<V>) {
    return at_least(x, 0) + std::log1p(small);
  } else {
    // log(1 + e) = 2 atanh(e / (2 + e)), whose series is short because that ratio is at most 1/3.
    const V s = small / (small + splat<V>(2));
    return xsimd::fma(s, polynomial<AtanhSeries, (sizeof(Lane<V>) == 4 ? 7 : 16)>(s * s), at_least(x, 0));
  }
}

/// Applies a function of plain numbers to each lane.
template <class Function, class V, class... Rest>
V lanewise(const Function& function, const V& x, const Rest&... rest) {
  if constexpr (Number<V>) {
    return function(x, rest...);
  } else {
    std::array<std::array<Lane<V>, V::size>, 1 + sizeof...(Rest)> numbers;
    std::size_t next = 0;
    x.store_unaligned(numbers[next++].data());
    (rest.store_unaligned(numbers[next++].data()), ...);
    [&]<std::size_t... K>(std::index_sequence<K...>) {
      for (std::size_t i = 0; i < V::size; ++i) numbers[0][i] = function(numbers[K][i]...);
    }(std::index_sequence_for<V, Rest...>{});
    return V::load_unaligned(numbers[0].data());
  }
}

/// xsimd's pow is wrong at (0, 0) and (1, NaN), and misses exact results such as pow(2, 3). Computing in double gives
/// floats their last digit; doubles and the special cases go to the C library.
template <class V> V pow(const V& x, const V& p) {
  if constexpr (!Number<V> && std::is_same_v<Lane<V>, float>) {
    const V infinity = splat<V>(std::numeric_limits<double>::infinity());
    if (xsimd::all(x > splat<V>(0) && x < infinity && xsimd::abs(p) < infinity)) {
      using Wide = xsimd::batch<double, typename V::arch_type>;
      std::array<double, V::size> bases;
      std::array<double, V::size> powers;
      x.store_unaligned(bases.data());
      p.store_unaligned(powers.data());
      for (std::size_t i = 0; i < V::size; i += Wide::size) {
        simd::exp(Wide::load_unaligned(&powers[i]) * xsimd::log(Wide::load_unaligned(&bases[i])))
            .store_unaligned(&bases[i]);
      }
      return V::load_unaligned(bases.data());
    }
  }
  return lanewise([](auto base, auto power) { return std::pow(base, power); }, x, p);
}

}  // namespace weft::detail::simd

namespace weft::detail {

/// The base of step functions, which TensorFlow gives no gradient.
struct Staircase : OnFloats {
  static constexpr auto gradient(auto /*g*/, auto /*y*/, auto /*x*/) { return std::tuple{no_gradient}; }
};

struct Floor : Staircase {
  static constexpr auto name = "Floor";
  static auto value(auto x) { return xsimd::floor(x); }
};

struct Ceil : Staircase {
  static constexpr auto name = "Ceil";
  static auto value(auto x) { return xsimd::ceil(x); }
};

struct Round : Staircase {
  static constexpr auto name = "Round";
  static auto value(auto x) { return xsimd::nearbyint(x); }
};

struct Sign {
  static constexpr auto name = "Sign";
  template <class V> static constexpr V value(V x) {
    const V zero = simd::splat<V>(0);
    const V one = simd::splat<V>(1);
    return simd::select(x > zero, one, simd::select(x < zero, V(zero - one), x));
  }
  static constexpr auto gradient(auto /*g*/, auto /*y*/, auto /*x*/) { return std::tuple{0_k}; }
};

struct Abs {
  static constexpr auto name = "Abs";
  static auto value(auto x) { return xsimd::abs(x); }
  static constexpr auto gradient(auto g, auto /*y*/, auto x) { return std::tuple{g * call<Sign>(x)}; }
};

struct Square {
  static constexpr auto name = "Square";
  static constexpr auto value(auto x) { return x * x; }
  static constexpr auto gradient(auto g, auto /*y*/, auto x) { return std::tuple{g * (2_k * x)}; }
};

struct SquaredDifference {
  static constexpr auto name = "SquaredDifference";
  static constexpr auto value(auto a, auto b) { return (a - b) * (a - b); }
  static constexpr auto gradient(auto g, auto /*y*/, auto a, auto b) {
    const auto slope = g * (2_k * (a - b));
    return std::tuple{slope, -slope};
  }
};

struct Reciprocal : OnFloats {
  static constexpr auto name = "Reciprocal";
  template <class V> static constexpr V value(V x) { return simd::splat<V>(1) / x; }
  static constexpr auto gradient(auto g, auto y, auto /*x*/) { return std::tuple{-g * y * y}; }
};

struct Sqrt : OnFloats {
  static constexpr auto name = "Sqrt";
  static auto value(auto x) { return xsimd::sqrt(x); }
  static constexpr auto gradient(auto g, auto y, auto /*x*/) { return std::tuple{0.5_k * g / y}; }
};

struct Rsqrt : OnFloats {
  static constexpr auto name = "Rsqrt";
  template <class V> static V value(V x) { return simd::splat<V>(1) / xsimd::sqrt(x); }
  static constexpr auto gradient(auto g, auto y, auto /*x*/) { return std::tuple{-0.5_k * g * y * y * y}; }
};

struct Exp : Transcendental {
  static constexpr auto name = "Exp";
  static auto value(auto x) { return simd::exp(x); }
  static constexpr auto gradient(auto g, auto y, auto /*x*/) { return std::tuple{g * y}; }
};

struct Log : OnFloats {
  static constexpr auto name = "Log";
  static auto value(auto x) { return xsimd::log(x); }
  static constexpr auto gradient(auto g, auto /*y*/, auto x) { return std::tuple{g / x}; }
};

struct Expm1 : Transcendental {
  static constexpr auto name = "Expm1";
  template <class V> static V value(V x) {
    // For a positive x, exp(x) - 1 = -exp(x) * (exp(-x) - 1), which cancels nothing.
    const V mirrored = simd::expm1_nonpositive(-xsimd::abs(x));
    return simd::select(x > simd::splat<V>(0), -mirrored * simd::exp(x), mirrored);
  }
  static constexpr auto gradient(auto g, auto /*y*/, auto x) { return std::tuple{g * call<Exp>(x)}; }
};

struct Log1p : OnFloats {
  static constexpr auto name = "Log1p";
  static auto value(auto x) { return xsimd::log1p(x); }
  static constexpr auto gradient(auto g, auto /*y*/, auto x) { return std::tuple{g / (1_k + x)}; }
};

struct Cos;

struct Sin : OnFloats {
  static constexpr auto name = "Sin";
  static auto value(auto x) { return xsimd::sin(x); }
  static constexpr auto gradient(auto g, auto /*y*/, auto x) { return std::tuple{g * call<Cos>(x)}; }
};

struct Cos : OnFloats {
  static constexpr auto name = "Cos";
  static auto value(auto x) { return xsimd::cos(x); }
  static constexpr auto gradient(auto g, auto /*y*/, auto x) { return std::tuple{-g * call<Sin>(x)}; }
};

struct Erf : OnFloats {
  static constexpr auto name = "Erf";
  static auto value(auto x) { return xsimd::erf(x); }
  static constexpr auto gradient(auto g, auto /*y*/, auto x) {
    return std::tuple{g * (k<2 * std::numbers::inv_sqrtpi> * call<Exp>(-(x * x)))};
  }
};

struct Pow : OnFloats {
  static constexpr auto name = "Pow";
  static auto value(auto x, auto p) { return simd::pow(x, p); }

  /// `p - 1`, except at (0, 0), where the slope is 0 and not 0 * inf.
  template <class P> static constexpr auto lower([[maybe_unused]] auto x, P p) {
    if constexpr (is_constant<P> && !equals<P, 0.0>) {
      return p - 1_k;
    } else {
      return call<Select>(p == 0_k && x == 0_k, 0_k, p - 1_k);
    }
  }

  // As in TensorFlow, the power has a slope only for a positive base.
  static constexpr auto gradient(auto g, auto y, auto x, auto p) {
    return std::tuple{g * p * call<Pow>(x, lower(x, p)), g * y * only_where(x > 0_k, call<Log>(x))};
  }
};

// On a tie the whole gradient goes to the first argument, as in TensorFlow.
struct Maximum {
  static constexpr auto name = "Maximum";
  static constexpr auto value(auto a, auto b) { return simd::max(a, b); }
  static constexpr auto gradient(auto g, auto /*y*/, auto a, auto b) {
    return std::tuple{call<Select>(a >= b, g, 0_k), call<Select>(a >= b, 0_k, g)};
  }
};

struct Minimum {
  static constexpr auto name = "Minimum";
  static constexpr auto value(auto a, auto b) { return simd::min(a, b); }
  static constexpr auto gradient(auto g, auto /*y*/, auto a, auto b) {
    return std::tuple{call<Select>(a <= b, g, 0_k), call<Select>(a <= b, 0_k, g)};
  }
};

}  // namespace weft::detail
// ---- weft/kernel/broadcast.hpp

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>

namespace weft::detail {

/// Which element of a small tensor each element of a full one corresponds to, under broadcasting. Expanding an
/// input and reducing an output are the same walk in opposite directions.
class Broadcast {
 public:
  Broadcast() = default;

  /// `small` must broadcast to `full`. Neighbouring axes of one kind merge, so that runs are as long as can be.
  Broadcast(const Shape& small, const Shape& full) {
    if (full.num_elements() == 0) return;
    std::size_t stride = 1;
    for (int axis = -1; axis >= -full.rank(); --axis) {
      const auto size = static_cast<std::size_t>(full[axis]);
      if (size == 1) continue;
      const bool repeated = axis < -small.rank() || small[axis] == 1;
      if (rank_ > 0 && (strides_[rank_ - 1] == 0) == repeated) {
        sizes_[rank_ - 1] *= size;
      } else {
        sizes_[rank_] = size;
        strides_[rank_++] = repeated ? 0 : stride;
      }
      if (!repeated) stride *= size;
    }
  }

  /// Whether a run stays on one element of the small tensor, rather than moving along it.
  bool runs_repeat() const { return strides_[0] == 0; }

  /// The length of the small tensor if the full one is simply rows of it, otherwise 0.
  std::size_t row_length() const { return rank_ == 2 && !runs_repeat() ? sizes_[0] : 0; }

  /// The element of the small tensor for element `index` of the full one.
  std::size_t offset(std::size_t index) const {
    std::size_t found = 0;
    for_each_run(index, 1, [&](std::size_t /*position*/, std::size_t at, std::size_t /*length*/) { found = at; });
    return found;
  }

  /// Calls `visit(position, offset, length)` for the runs among `count` elements from `begin`. The position counts
  /// from `begin`, and the offset from the start of the small tensor.
  template <class Visit> void for_each_run(std::size_t begin, std::size_t count, const Visit& visit) const {
    std::array<std::size_t, max_rank> index{};
    std::size_t row = 0;
    for (std::size_t axis = 0; axis < rank_ && begin != 0; begin /= sizes_[axis++]) {
      index[axis] = begin % sizes_[axis];
      if (axis > 0) row += index[axis] * strides_[axis];
    }
    for (std::size_t position = 0; position < count; index[0] = 0) {
      const std::size_t length = std::min(sizes_[0] - index[0], count - position);
      visit(position, row + index[0] * strides_[0], length);
      position += length;
      for (std::size_t axis = 1; axis < rank_; ++axis) {
        row += strides_[axis];
        if (++index[axis] < sizes_[axis]) break;
        row -= strides_[axis] * sizes_[axis];
        index[axis] = 0;
      }
    }
  }

  /// Writes `count` elements of the full tensor, from `begin`, to `out`.
  void expand(const std::byte* small, std::size_t item_size, std::size_t begin, std::size_t count,
              std::byte* out) const {
    for_each_run(begin, count, [&](std::size_t position, std::size_t offset, std::size_t length) {
      if (runs_repeat()) {
        repeat_item(small + offset * item_size, item_size, length, out + position * item_size);
      } else {
        std::memcpy(out + position * item_size, small + offset * item_size, length * item_size);
      }
    });
  }

  /// Writes `count` copies of an item of 1, 4 or 8 bytes.
  static void repeat_item(const std::byte* item, std::size_t item_size, std::size_t count, std::byte* out) {
    if (item_size == 4) return repeat<std::uint32_t>(item, count, out);
    if (item_size == 8) return repeat<std::uint64_t>(item, count, out);
    std::memset(out, std::to_integer<int>(*item), count);
  }

 private:
  template <class Bits> static void repeat(const std::byte* item, std::size_t count, std::byte* out) {
    std::array<Bits, 32 / sizeof(Bits)> chunk;
    std::memcpy(chunk.data(), item, sizeof(Bits));
    chunk.fill(Bits{chunk[0]});
    std::size_t i = 0;
    for (; i + chunk.size() <= count; i += chunk.size())
      std::memcpy(out + i * sizeof(Bits), chunk.data(), sizeof chunk);
    for (; i < count; ++i) std::memcpy(out + i * sizeof(Bits), chunk.data(), sizeof(Bits));
  }

  // The innermost axis comes first.
  std::array<std::size_t, max_rank> sizes_{1};
  std::array<std::size_t, max_rank> strides_{};
  std::size_t rank_ = 0;
};

}  // namespace weft::detail
// ---- weft/kernel/fused_loop.hpp

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

// The only code generated for each formula: one loop over whole vectors that keeps every step in a register.
namespace weft::detail::inline WEFT_ISA {

/// The lanes that compute a dtype; bools travel as masks over bytes.
template <class T> using LaneFor = std::conditional_t<std::is_same_v<T, bool>, std::uint8_t, T>;

/// The value of step `F` for the current vector.
template <class T, class F> struct Register {
  std::conditional_t<is_mask<F>, xsimd::batch_bool<T>, Batch<T>> value;
};

/// A local copy of an input's address, which the compiler knows that no store can change.
template <class F> struct Source {
  explicit Source(const LoopInput* /*inputs*/) {}
};
template <int I, InputKind Kind> struct Source<In<I, Kind>> : LoopInput {
  explicit Source(const LoopInput* inputs) : LoopInput(inputs[I]) {}
};

template <class F> inline constexpr bool is_transcendental = false;
template <class Op, class... Args>
inline constexpr bool is_transcendental<Apply<Op, Args...>> = std::is_base_of_v<Transcendental, Op>;

template <class T, class Program, class... Outputs> struct FusedLoop;

template <class T, class... S, class... Outputs> struct FusedLoop<T, Steps<S...>, Outputs...> {
  struct Registers : Register<T, S>... {};
  struct Sources : Source<S>... {};

  // A CPU cannot look far enough ahead to overlap two passes through a long chain, so they are interleaved here.
  static constexpr std::size_t vectors = (is_transcendental<S> || ...) ? 4 : 1;
  static constexpr std::size_t width = vectors * lanes<T>;
  using Pass = std::array<Registers, vectors>;

  template <int I, InputKind Kind>
  static auto evaluate(In<I, Kind> /*step*/, const Registers& /*registers*/, const Sources& sources, std::size_t i) {
    const Source<In<I, Kind>>& source = sources;
    if constexpr (Kind == InputKind::mask) {
      return xsimd::batch_bool<T>::load_unaligned(static_cast<const bool*>(source.data) + (i & source.mask));
    } else {
      return Batch<T>::load_unaligned(static_cast<const T*>(source.data) + (i & source.mask));
    }
  }

  template <double Value>
  static auto evaluate(Constant<Value> /*step*/, const Registers& /*registers*/, const Sources& /*sources*/,
                       std::size_t /*i*/) {
    return Batch<T>(convert<T>(Value));
  }

  template <class Op, class... Args>
  static auto evaluate(Apply<Op, Args...> /*step*/, const Registers& registers, const Sources& /*sources*/,
                       std::size_t /*i*/) {
    return Op::value(static_cast<const Register<T, Args>&>(registers).value...);
  }

  template <class Step> static void compute(Pass& pass, const Sources& sources, std::size_t i) {
#pragma GCC unroll 4
    for (std::size_t v = 0; v < vectors; ++v) {
      static_cast<Register<T, Step>&>(pass[v]).value = evaluate(Step{}, pass[v], sources, i + v * lanes<T>);
    }
  }

  template <class Output> static void store(const Pass& pass, void* output, std::size_t i) {
    if constexpr (!std::is_same_v<Output, NoGradient>) {
      if (sizeof...(Outputs) > 1 && output == nullptr) return;
      auto* out = static_cast<std::conditional_t<is_mask<Output>, bool, T>*>(output) + i;
#pragma GCC unroll 4
      for (std::size_t v = 0; v < vectors; ++v) {
        static_cast<const Register<T, Output>&>(pass[v]).value.store_unaligned(out + v * lanes<T>);
      }
    }
  }

  template <std::size_t... K>
  static void sweep(std::size_t count, const Sources sources, const std::array<void*, sizeof...(K)> outputs,
                    std::index_sequence<K...> /*positions*/) {
    for (std::size_t i = 0; i < count; i += width) {
      Pass pass;
      (compute<S>(pass, sources, i), ...);
      (store<Outputs>(pass, outputs[K], i), ...);
    }
  }

  [[gnu::flatten]] static void run(std::size_t count, [[maybe_unused]] const LoopInput* inputs, void* const* outputs) {
    std::array<void*, sizeof...(Outputs)> targets{};
    for (std::size_t position = 0; position < targets.size(); ++position) targets[position] = outputs[position];
    sweep(count, Sources{Source<S>(inputs)...}, targets, std::index_sequence_for<Outputs...>{});
  }
};

/// The loop that computes some formulas together on elements of type `T`.
template <class T, class... Outputs>
inline constexpr Loop fused_loop{&FusedLoop<LaneFor<T>, StepsOf<Outputs...>, Outputs...>::run,
                                 FusedLoop<LaneFor<T>, StepsOf<Outputs...>, Outputs...>::width};

}  // namespace weft::detail::inline WEFT_ISA

namespace weft::detail {

/// How the driver folds blocks of a full tensor into the totals of a smaller one.
struct Reducer {
  std::size_t total_size;
  void (*start)(void* totals, std::size_t count);
  void (*fold)(const void* block, const Broadcast& layout, std::size_t begin, std::size_t count, void* totals);
  /// Folds the totals of another thread into `totals`.
  void (*merge)(const void* others, std::size_t count, void* totals);
  /// Writes the results; each total has seen `terms` elements.
  void (*finish)(const void* totals, std::size_t count, std::size_t terms, void* out);
};

inline namespace WEFT_ISA {

/// Folds `length` contiguous elements with the element-wise `Op`, in lanes of type `Lane`.
template <class Op, class Lane, class T> Lane fold_row(const T* row, std::size_t length, Lane identity) {
  constexpr std::size_t width = lanes<Lane>;
  Lane total = identity;
  std::size_t i = 0;
  if (length >= 4 * width) {
    std::array<Batch<Lane>, 4> partial{identity, identity, identity, identity};
    for (; i + 4 * width <= length; i += 4 * width) {
#pragma GCC unroll 4
      for (std::size_t k = 0; k < 4; ++k) {
        partial[k] = Op::value(partial[k], Batch<Lane>::load_unaligned(row + i + k * width));
      }
    }
    std::array<Lane, width> last;
    Op::value(Op::value(partial[0], partial[1]), Op::value(partial[2], partial[3])).store_unaligned(last.data());
    for (const Lane value : last) total = Op::value(total, value);
  }
  for (; i < length; ++i) total = Op::value(total, static_cast<Lane>(row[i]));
  return total;
}

/// The reduction of elements of type `Element` by `Op`, which is Add, Mul, Maximum or Minimum.
template <class Op, class Element, bool Mean = false> struct Reduction {
  using T = LaneFor<Element>;
  static constexpr bool sums = std::is_same_v<Op, Add>;
  static constexpr bool selects = !sums && !std::is_same_v<Op, Mul>;

  // A float sum is short within a block and in double across blocks, so that long sums keep their digits.
  // Integers wrap, which only unsigned ones may.
  using Total = std::conditional_t<selects, T, std::conditional_t<Floating<T>, double, std::uint64_t>>;
  using RowTotal = std::conditional_t<Floating<T> && sums, T, Total>;

  static constexpr Total identity = [] {
    using Limits = std::numeric_limits<Total>;
    if (!selects) return static_cast<Total>(sums ? 0 : 1);
    if (std::is_same_v<Op, Minimum>) return Limits::has_infinity ? Limits::infinity() : Limits::max();
    return Limits::has_infinity ? static_cast<Total>(-Limits::infinity()) : Limits::min();
  }();

  /// Folds `rows` rows, which follow each other in memory, into one total for each column.
  template <class Lane, class From>
  static void fold_columns(const From* first, std::size_t length, std::size_t rows, Total* totals) {
    constexpr std::size_t width = lanes<Lane>;
    std::size_t i = 0;
    for (; i + width <= length; i += width) {
      auto partial = Batch<Lane>::load_unaligned(first + i);
      for (std::size_t row = 1; row < rows; ++row) {
        partial = Op::value(partial, Batch<Lane>::load_unaligned(first + row * length + i));
      }
      std::array<Lane, width> columns;
      partial.store_unaligned(columns.data());
      for (std::size_t k = 0; k < width; ++k) totals[i + k] = Op::value(totals[i + k], static_cast<Total>(columns[k]));
    }
    for (; i < length; ++i) {
      Total total = totals[i];
      for (std::size_t row = 0; row < rows; ++row)
        total = Op::value(total, static_cast<Total>(first[row * length + i]));
      totals[i] = total;
    }
  }

  static void start(void* totals, std::size_t count) { std::fill_n(static_cast<Total*>(totals), count, identity); }

  static void fold(const void* block, const Broadcast& layout, std::size_t begin, std::size_t count, void* totals) {
    const T* rest = static_cast<const T*>(block);
    if (const std::size_t length = layout.row_length(); length != 0 && length <= count && begin % length == 0) {
      fold_columns<RowTotal>(rest, length, count / length, static_cast<Total*>(totals));
      rest += count - count % length;
      count %= length;
    }
    layout.for_each_run(begin, count, [&](std::size_t position, std::size_t offset, std::size_t length) {
      const T* row = rest + position;
      Total* total = static_cast<Total*>(totals) + offset;
      if (!layout.runs_repeat()) return fold_columns<RowTotal>(row, length, 1, total);
      *total = Op::value(*total, static_cast<Total>(fold_row<Op>(row, length, static_cast<RowTotal>(identity))));
    });
  }

  static void merge(const void* others, std::size_t count, void* totals) {
    fold_columns<Total>(static_cast<const Total*>(others), count, 1, static_cast<Total*>(totals));
  }

  static Element result(Total total, std::size_t terms) {
    if constexpr (!Mean) {
      return static_cast<Element>(total);
    } else if constexpr (Floating<T>) {
      return static_cast<Element>(total / static_cast<double>(terms));
    } else {
      return static_cast<Element>(terms == 0 ? 0 : static_cast<std::int64_t>(total) / static_cast<std::int64_t>(terms));
    }
  }

  static void finish(const void* totals, std::size_t count, std::size_t terms, void* out) {
    for (std::size_t i = 0; i < count; ++i) {
      static_cast<Element*>(out)[i] = result(static_cast<const Total*>(totals)[i], terms);
    }
  }
};

template <class Op, class T, bool Mean = false>
inline constexpr Reducer reducer{sizeof(typename Reduction<Op, T>::Total), &Reduction<Op, T>::start,
                                 &Reduction<Op, T>::fold, &Reduction<Op, T>::merge, &Reduction<Op, T, Mean>::finish};

}  // namespace WEFT_ISA
}  // namespace weft::detail
// ---- weft/kernel/thread_pool.hpp

#include <algorithm>
#include <atomic>
#include <chrono>
#include <condition_variable>
#include <cstddef>
#include <cstdint>
#include <exception>
#include <memory>
#include <mutex>
#include <thread>
#include <utility>
#include <vector>

// ---- weft/kernel/denormals.hpp

#include <cstdint>

#if defined(__SSE2__) || defined(_M_X64)
#include <xmmintrin.h>
#endif

namespace weft::detail {

/// Treats denormal numbers as zero on this thread while it lives, as TensorFlow does: they cost up to 100 times
/// the time of normal ones, and decaying averages run into them.
class FlushDenormals {
 public:
  FlushDenormals() : saved_(read() & flush_bits) {
    if (saved_ != flush_bits) write(read() | flush_bits);
  }
  ~FlushDenormals() {
    if (saved_ != flush_bits) write((read() & ~flush_bits) | saved_);
  }
  FlushDenormals(const FlushDenormals&) = delete;
  FlushDenormals& operator=(const FlushDenormals&) = delete;

 private:
#if defined(__SSE2__) || defined(_M_X64)
  using Mode = std::uint32_t;
  static constexpr Mode flush_bits = 0x8040;  // flush to zero, denormals are zero
  static Mode read() { return _mm_getcsr(); }
  static void write(Mode mode) { _mm_setcsr(mode); }
#elif defined(__aarch64__)
  using Mode = std::uint64_t;
  static constexpr Mode flush_bits = Mode{1} << 24U;
  static Mode read() {
    Mode mode = 0;
    asm volatile("mrs %0, fpcr" : "=r"(mode));
    return mode;
  }
  static void write(Mode mode) { asm volatile("msr fpcr, %0" : : "r"(mode) : "memory"); }
#else
  using Mode = std::uint32_t;
  static constexpr Mode flush_bits = 0;
  static Mode read() { return 0; }
  static void write(Mode /*mode*/) {}
#endif

  Mode saved_;
};

}  // namespace weft::detail

namespace weft::detail {

/// A half-open range of positions.
struct Range {
  std::size_t begin = 0, end = 0;
  std::size_t size() const { return end - begin; }
};

/// One of `parts` nearly equal shares of `count` items, cut at multiples of `step`.
inline Range share_of(std::size_t count, std::size_t parts, std::size_t part, std::size_t step = 1) {
  const std::size_t steps = ceil_div(count, step);
  return {std::min(count, steps * part / parts * step), std::min(count, steps * (part + 1) / parts * step)};
}

/// How many threads a job of about `cycles` is worth. Handing work over costs a few thousand cycles, and more
/// in cache misses, so small work stays on the caller's thread.
inline std::size_t parts_for(double cycles, std::size_t threads) {
  constexpr double least_cycles_per_part = 50'000;
  return static_cast<std::size_t>(std::clamp(cycles / least_cycles_per_part, 1.0, static_cast<double>(threads)));
}

/// Runs the parts of a job on several threads. The threads start with the first job that has several parts.
class ThreadPool {
 public:
  explicit ThreadPool(std::size_t threads) : threads_(threads) {}

  std::size_t threads() const { return threads_; }

  /// Calls `job(part)` for each part, of which there are at most `threads()`, and rethrows what one threw.
  template <class Job> void run(std::size_t parts, const Job& job) {
    if (parts == 1) return job(std::size_t{0});
    run_parts(parts, {&job, [](const void* erased, std::size_t part) { (*static_cast<const Job*>(erased))(part); }});
  }

 private:
  struct Task {
    const void* job = nullptr;
    void (*call)(const void*, std::size_t) = nullptr;

    std::exception_ptr attempt(std::size_t part) const noexcept {
      try {
        call(job, part);
        return nullptr;
      } catch (...) {
        return std::current_exception();
      }
    }
  };

  class Worker {
   public:
    explicit Worker(std::size_t part) : part_(part), thread_([this] { serve(); }) {}
    ~Worker() {
      signal(State::stopping);
      thread_.join();
    }
    Worker(const Worker&) = delete;
    Worker& operator=(const Worker&) = delete;

    void post(Task task) {
      task_ = task;
      signal(State::posted);
    }

    /// Waits for the posted part, or runs it here if the worker has not woken yet.
    std::exception_ptr finish() {
      if (claim(State::idle)) return task_.attempt(part_);
      while (state_.load() != State::idle) std::this_thread::yield();
      return std::exchange(error_, nullptr);
    }

   private:
    enum class State : std::uint8_t { idle, posted, running, stopping };

    bool claim(State next) {
      State expected = State::posted;
      return state_.compare_exchange_strong(expected, next);
    }

    void signal(State state) {
      state_.store(state);
      if (!sleeping_.load()) return;
      const std::lock_guard lock(mutex_);
      wake_.notify_one();
    }

    // The kernels of a step follow each other within microseconds, far less than it takes to wake a thread.
    void await_signal() {
      const auto give_up = std::chrono::steady_clock::now() + std::chrono::microseconds(300);
      while (state_.load() == State::idle) {
        if (std::chrono::steady_clock::now() < give_up) continue;
        std::unique_lock lock(mutex_);
        sleeping_.store(true);
        if (state_.load() == State::idle) wake_.wait(lock);
        sleeping_.store(false);
        return;
      }
    }

    void serve() {
      const FlushDenormals flush;
      for (await_signal(); state_.load() != State::stopping; await_signal()) {
        if (!claim(State::running)) continue;
        error_ = task_.attempt(part_);
        state_.store(State::idle);
      }
    }

    alignas(alignment) std::atomic<State> state_{State::idle};
    std::atomic<bool> sleeping_{false};
    Task task_;
    std::exception_ptr error_;
    std::size_t part_;
    std::mutex mutex_;
    std::condition_variable wake_;
    std::thread thread_;
  };

  void run_parts(std::size_t parts, Task task) {
    // A second run at the same time does its parts itself. They are the same parts, so it gets the same bits.
    const std::unique_lock lock(in_use_, std::try_to_lock);
    if (!lock) {
      for (std::size_t part = 0; part < parts; ++part) task.call(task.job, part);
      return;
    }
    while (workers_.size() + 1 < parts) workers_.push_back(std::make_unique<Worker>(workers_.size() + 1));
    for (std::size_t part = 1; part < parts; ++part) workers_[part - 1]->post(task);
    std::exception_ptr first_error = task.attempt(0);
    for (std::size_t part = 1; part < parts; ++part) {
      const std::exception_ptr error = workers_[part - 1]->finish();
      if (!first_error) first_error = error;
    }
    if (first_error) std::rethrow_exception(first_error);
  }

  std::size_t threads_;
  std::mutex in_use_;
  std::vector<std::unique_ptr<Worker>> workers_;
};

}  // namespace weft::detail

// What an op becomes once its input shapes are known. This is all that a session knows of ops.
namespace weft::detail {

using Shapes = std::vector<Shape>;

class Run;

/// A tensor that enters a stage of a run: a feed, a result of an earlier stage, or one whose shape depends on data.
struct Port {
  template <class T> T* allocate(const Shape& new_shape) {
    shape = new_shape;
    data = memory.reserve(count_of(shape) * sizeof(T));
    return memory.as<T>();
  }

  const void* data = nullptr;
  Shape shape;
  Buffer memory;
};

/// The memory of one call of a kernel.
struct Frame {
  template <class T> const T* input(std::size_t i) const { return static_cast<const T*>(addresses[inputs[i]]); }
  /// An input that is a variable which the op writes.
  template <class T> T* variable(std::size_t i) const { return static_cast<T*>(addresses[inputs[i]]); }
  template <class T> T* output(std::size_t i = 0) const { return static_cast<T*>(addresses[outputs[i]]); }
  /// In place of `output`, for an op whose shapes depend on data.
  template <class T> T* allocate(std::size_t i, const Shape& shape) const { return ports[i].allocate<T>(shape); }

  void* const* addresses;
  const int* inputs;
  const int* outputs;
  std::byte* scratch;
  Port* ports;
  ThreadPool& pool;
  Run& run;
};

/// Nothing is computed: the op has no outputs, or is a variable.
struct Nothing {};

/// The output is the memory of the first input.
struct Alias {};

/// The output is memory that the op owns.
struct Literal {
  const void* data;
};

/// The output is an element-wise function of the inputs, which are broadcast to its shape.
struct Map {
  Loop loop;
};

/// The output reduces the first input; `kept` is its shape with a 1 for each reduced axis.
struct Fold {
  const Reducer* reducer;
  Shape kept;
};

/// Any other computation. Each concurrent run has its own copy.
struct Call {
  std::function<void(const Frame&)> run;
  std::size_t scratch_bytes = 0;
};

using Kernel = std::variant<Nothing, Alias, Literal, Map, Fold, Call>;

}  // namespace weft::detail

namespace weft::detail {

struct Node;
struct Output;
class Backward;

/// A tensor as the graph refers to it. It does not keep the graph alive, as the public handles do.
using Edge = const Output*;
using Edges = std::vector<Edge>;

/// What an op needs of an input.
enum class Use : std::uint8_t {
  value,
  shape,
  // The rest name a variable itself, as it is when the op runs.
  read,
  peek,       ///< reads it if it is initialized
  update,     ///< reads and writes it
  overwrite,  ///< writes all of it, which initializes it
  borrow,     ///< may read or write it, and checks for itself
};

constexpr bool names_variable(Use use) { return use >= Use::read; }
constexpr bool writes_variable(Use use) { return use >= Use::update; }

struct OpTraits {
  /// For the leading inputs; the rest are used by value.
  std::vector<Use> uses{};
  bool elementwise = false;
  /// The kernel can throw.
  bool fallible = false;
  /// Output shapes depend on data, so the kernel allocates the outputs.
  bool dynamic = false;
  /// Equal inputs may give different outputs.
  bool stateful = false;
  /// The output is the variable that the first input names.
  bool yields_variable = false;
  bool is_variable = false;
  bool must_be_fed = false;
};

/// What a session holds for its ops: threads, and a state for each node that wants one.
class Resources {
 public:
  Resources(std::size_t threads, bool may_fuse) : pool(threads), fuses(may_fuse) {}

  /// The node's state, which `arguments` construct on first use.
  template <class State, class... Arguments> State& state(const Node& node, const Arguments&... arguments) {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<void>& state = states_[&node];
    if (!state) state = std::make_shared<State>(arguments...);
    return *static_cast<State*>(state.get());
  }

  ThreadPool pool;
  /// Otherwise each node is a kernel of its own, and every value reaches memory.
  const bool fuses;

 private:
  std::mutex mutex_;
  std::unordered_map<const Node*, std::shared_ptr<void>> states_;
};

/// A node with the shapes that it has in one run.
struct Binding {
  std::size_t threads() const { return resources.pool.threads(); }

  const Node& node;
  const Shapes& inputs;
  const Shapes& outputs;
  Resources& resources;
  /// For each output, whether anything reads it.
  const std::vector<bool>& needed;
};

/// A kind of node with its attributes: name, shape rule, kernel and gradient in one place.
class Op {
 public:
  Op(std::string op_type, std::vector<DType> output_dtypes, OpTraits op_traits = {})
      : type(std::move(op_type)), dtypes(std::move(output_dtypes)), traits(std::move(op_traits)) {}
  virtual ~Op() = default;
  Op(const Op&) = delete;
  Op& operator=(const Op&) = delete;

  /// The shape rule. It sees partial shapes when the node is built, and full ones before a run.
  virtual Shapes infer(const Shapes& inputs) const = 0;

  virtual Kernel lower(const Binding& binding) const = 0;

  /// Gives `backward` the gradients of the inputs. An input that gets none is not differentiable.
  virtual void gradient(Backward& /*backward*/) const {}

  Use use(std::size_t input) const { return input < traits.uses.size() ? traits.uses[input] : Use::value; }

  const std::string type;
  const std::vector<DType> dtypes;
  const OpTraits traits;
};

/// A second base for an op that remembers something between runs, such as its place in a stream. A checkpoint holds
/// that, so that a resumed run goes on where the saved one stopped.
class Resumable {
 public:
  Resumable() = default;
  Resumable(const Resumable&) = delete;
  Resumable& operator=(const Resumable&) = delete;
  virtual ~Resumable() = default;

  /// The node's state in a session, as bytes that later releases must still read.
  virtual std::string save(const Node& node, Resources& resources) const = 0;
  /// Checks saved bytes, and gives the action that puts them in force, which must not fail.
  virtual std::function<void()> prepare_restore(const Node& node, Resources& resources,
                                                std::string_view saved) const = 0;
};

using OpPtr = std::shared_ptr<const Op>;

}  // namespace weft::detail

namespace weft::detail {

class GraphStore;
struct Region;
struct Body;

/// One result of a node.
struct Output {
  std::string name() const;

  const Node* node;
  int index;
  DType dtype;
  // Handles may learn more of the shape, and may rule out feeding, after the node is built.
  mutable Shape shape;
  mutable bool feedable = true;
};

/// An op applied to inputs. Ids follow creation, so they are a topological order.
struct Node {
  Edge output(std::size_t index = 0) const { return &outputs[index]; }
  const OpTraits& traits() const { return op->traits; }

  /// Adds the op, the node's name and the line that built it to an error.
  void blame(Error& error) const {
    error.add_context(concat(op->type, " '", name, "': "), concat(" (built at ", location, ")"));
  }

  GraphStore* graph = nullptr;
  std::size_t id = 0;
  std::string name;
  OpPtr op;
  Edges inputs;
  std::vector<const Node*> control_inputs;
  std::vector<Output> outputs;
  Location location;
  /// The branch or loop body that the node belongs to, if any.
  const Body* body = nullptr;
  /// The name of a registered rule that replaces the op's gradient.
  std::string gradient_override;
  /// A fused way to compute this node, set at most once.
  mutable std::atomic<const Region*> region{nullptr};
};

inline std::string Output::name() const { return concat(node->name, ":", index); }

inline Shapes shapes_of(const Edges& edges) {
  Shapes shapes;
  shapes.reserve(edges.size());
  for (const Edge edge : edges) shapes.push_back(edge->shape);
  return shapes;
}

/// Records that a tensor has `shape`. What cannot be checked now is checked before a run.
inline void refine_shape(Edge edge, const Shape& shape, Location where) {
  if (!edge->shape.is_compatible_with(shape)) {
    fail("tensor '", edge->name(), "' has shape ", edge->shape, ", not ", shape, " (at ", where, ")");
  }
  const Shape merged = edge->shape.merge_with(shape);
  if (merged != edge->shape) edge->shape = merged;
}

}  // namespace weft::detail

namespace weft::detail {

/// Hands out names that differ in more than case, with TensorFlow's suffixes.
class UniqueNames {
 public:
  std::string take(const std::string& name) {
    const std::string key = lower_case(name);
    int suffix = uses_[key]++;
    if (suffix == 0) return name;
    while (!uses_.try_emplace(concat(key, "_", suffix), 1).second) ++suffix;
    return concat(name, "_", suffix);
  }

  void mark_taken(const std::string& name) { uses_.try_emplace(lower_case(name), 1); }

 private:
  std::unordered_map<std::string, int> uses_;
};

/// The nodes of a graph and what is kept with them. Nodes never move or change, so runs read them without a lock.
class GraphStore : public std::enable_shared_from_this<GraphStore> {
 public:
  std::string unique_name(const std::string& name) {
    const std::lock_guard lock(mutex_);
    return names_.take(name);
  }

  /// Adds a node, whose name gets a suffix unless it was reserved and is still free.
  const Node& add(std::unique_ptr<Node> node, bool name_is_reserved) {
    const std::lock_guard lock(mutex_);
    if (name_is_reserved) names_.mark_taken(node->name);
    if (!name_is_reserved) node->name = names_.take(node->name);
    while (by_name_.contains(node->name)) node->name = names_.take(node->name);
    node->graph = this;
    node->id = nodes_.size();
    by_name_.emplace(node->name, node.get());
    return *nodes_.emplace_back(std::move(node));
  }

  const Node* find(std::string_view name) const {
    const std::lock_guard lock(mutex_);
    const auto found = by_name_.find(name);
    return found == by_name_.end() ? nullptr : found->second;
  }

  std::size_t size() const {
    const std::lock_guard lock(mutex_);
    return nodes_.size();
  }

  const Node& node(std::size_t id) const {
    const std::lock_guard lock(mutex_);
    return *nodes_[id];
  }

  /// Keeps an object for as long as the graph lives.
  template <class T> T* keep(T object) {
    auto kept = std::make_shared<T>(std::move(object));
    const std::lock_guard lock(mutex_);
    kept_.push_back(kept);
    return kept.get();
  }

  /// Calls `action` on the graph's one object of a type, under the graph's lock. Later layers keep their tables here.
  template <class Table, class Action> decltype(auto) with(const Action& action) {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<void>& table = tables_[Table::key];
    if (!table) table = std::make_shared<Table>();
    return action(*static_cast<Table*>(table.get()));
  }

  void require_not_finalized() const {
    if (finalized) fail<FailedPreconditionError>("the graph is finalized and cannot be changed");
  }

  std::atomic<bool> finalized{false};

 private:
  mutable std::recursive_mutex mutex_;
  std::vector<std::unique_ptr<Node>> nodes_;
  std::unordered_map<std::string_view, const Node*> by_name_;
  UniqueNames names_;
  std::vector<std::shared_ptr<void>> kept_;
  std::unordered_map<std::string_view, std::shared_ptr<void>> tables_;
};

}  // namespace weft::detail

namespace weft {

class AnyTensor;
class Graph;
class Operation;
class Session;
template <Storable T, Dim... Dims> class Tensor;

/// A tensor handle of any kind: a Tensor, a Variable or an expression.
template <class X>
concept TensorLike =
    std::is_base_of_v<AnyTensor, std::remove_cvref_t<X>> && requires { typename std::remove_cvref_t<X>::value_type; };

namespace detail {

/// The one "size" of a tensor type of rank 0, since no sizes at all stand for an unknown rank.
inline constexpr Dim rank_zero = -2;

template <Dim... Dims> inline constexpr Shape static_shape = sizeof...(Dims) == 0 ? Shape::unknown() : Shape{Dims...};
template <> inline constexpr Shape static_shape<rank_zero> = Shape{};

template <class T, const Shape& S, Dim... Dims> struct TensorType : TensorType<T, S, Dims..., S[sizeof...(Dims)]> {};
template <class T, const Shape& S, Dim... Dims>
  requires(S.rank() <= int{sizeof...(Dims)})
struct TensorType<T, S, Dims...> {
  using type = std::conditional_t<S.rank() == 0, Tensor<T, rank_zero>, Tensor<T, Dims...>>;
};

/// The tensor type that has a constant shape. That is passed by reference, since g++ 12 crashes on it by value.
template <class T, const Shape& S> using TensorOf = typename TensorType<T, S>::type;

/// The plain tensor type behind a handle, and its element type.
template <class X> using PlainOf = typename std::remove_cvref_t<X>::tensor_type;
template <class X> using ValueOf = typename std::remove_cvref_t<X>::value_type;

template <class X>
concept IsExpression = TensorLike<X> && requires { typename std::remove_cvref_t<X>::formula; };

/// The library's way in and out of the public handles.
struct Handles;

}  // namespace detail

/// A handle to an output of a node, whose dtype is known only at run time. It keeps its graph alive.
class AnyTensor {
 public:
  /// An empty tensor, which tests false.
  AnyTensor() = default;
  /// An empty tensor, for an input that has no gradient.
  AnyTensor(std::nullopt_t /*none*/) {}
  /// Seals an expression, which attaches its fused kernel to the graph.
  template <detail::IsExpression E>
  AnyTensor(const E& expression) : AnyTensor(static_cast<const AnyTensor&>(expression)) {
    if (bool(*this)) seal(expression, output_.get());
  }

  /// Whether there is a tensor; an unconnected gradient is empty.
  explicit operator bool() const { return output_ && !is_missing_gradient_; }

  /// The name, such as "add:0".
  std::string name() const { return edge()->name(); }
  /// The element type.
  DType dtype() const { return edge()->dtype; }
  /// What the graph knows of the shape.
  Shape shape() const { return edge()->shape; }
  /// The operation that computes this tensor.
  Operation op() const;
  /// The graph that this tensor belongs to.
  Graph graph() const;
  /// Whether two handles stand for the same tensor; `==` compares elements.
  bool is(const AnyTensor& other) const { return output_ == other.output_ && bool(*this) == bool(other); }

  /// Declares more of the shape, which runs then check.
  void set_shape(const Shape& shape, Location where = {}) const { detail::refine_shape(edge(where), shape, where); }

  /// This tensor with its dtype, and optionally its shape, in the type; throws if it has another.
  template <Storable T, Dim... Dims> Tensor<T, Dims...> as(Location where = {}) const {
    return Tensor<T, Dims...>(*this, where);
  }

  friend std::ostream& operator<<(std::ostream& out, const AnyTensor& tensor) {
    if (!bool(tensor)) return out << "Tensor(empty)";
    return out << "Tensor('" << tensor.name() << "', shape=" << tensor.shape()
               << ", dtype=" << to_string(tensor.dtype()) << ')';
  }

 private:
  template <Storable, Dim...> friend class Tensor;
  friend struct detail::Handles;

  void narrow(DType dtype, const Shape& shape, Location where) {
    location_ = where;
    if (!bool(*this)) return;
    if (output_->dtype != dtype) {
      detail::fail("tensor '", name(), "' is ", to_string(output_->dtype), ", not ", to_string(dtype),
                   "; use cast to convert it (at ", where, ")");
    }
    if (shape.has_rank()) set_shape(shape, where);
  }

  detail::Edge edge() const { return edge(location_); }
  detail::Edge edge(Location where) const {
    if (!output_) detail::fail("an empty tensor was used (at ", where, ")");
    if (is_missing_gradient_) {
      detail::fail("there is no gradient for '", output_->node->name,
                   "', because the differentiated tensor does not depend on it (at ", where, ")");
    }
    return output_.get();
  }

  std::shared_ptr<const detail::Output> output_;
  bool is_missing_gradient_ = false;  // then `output_` is the tensor that has none
  // An operator has no default argument in which to learn its caller's line, but a copy constructor has. So a
  // handle notes where it was made or last copied, and operators take an operand by value.
  Location location_;
};

/// A handle to a tensor of `T`. `Tensor<float, None, 784>` has a static shape; `Tensor<float>` has one that is known
/// only at run time. They convert both ways, and narrowing is checked.
template <Storable T, Dim... Dims> class Tensor : public AnyTensor {
 public:
  using value_type = T;
  using tensor_type = Tensor;
  /// What the type says of the shape.
  static constexpr Shape static_shape = detail::static_shape<Dims...>;

  /// An empty tensor, which tests false.
  Tensor() = default;
  Tensor(const Tensor& other, Location where = {}) noexcept : AnyTensor(other) { location_ = where; }
  Tensor(Tensor&& other, Location where = {}) noexcept : AnyTensor(std::move(other)) { location_ = where; }
  Tensor& operator=(const Tensor&) = default;
  Tensor& operator=(Tensor&&) noexcept = default;
  ~Tensor() = default;

  /// From a tensor, variable or expression of the same dtype and a compatible shape.
  template <TensorLike X>
    requires(std::same_as<typename X::value_type, T> && X::static_shape.is_compatible_with(static_shape))
  Tensor(const X& other, Location where = {}) : AnyTensor(other) {
    narrow(dtype_of<T>, static_shape, where);
  }

  /// Seals an expression, which the assignment of its base would not.
  template <detail::IsExpression E>
    requires(std::same_as<typename E::value_type, T> && E::static_shape.is_compatible_with(static_shape))
  Tensor& operator=(const E& expression) {
    *this = Tensor(expression, expression.location_);
    return *this;
  }

  /// From a tensor of unknown dtype; throws if it is not this one.
  template <std::same_as<AnyTensor> X> explicit Tensor(const X& other, Location where = {}) : AnyTensor(other) {
    narrow(dtype_of<T>, static_shape, where);
  }

  /// Whether there is a tensor. A bool tensor refuses, since `if (x > 0)` would look like a test of its value.
  explicit operator bool() const {
    static_assert(!std::same_as<T, bool>, "weft: a tensor has no value until a session runs it; use where or cond");
    return AnyTensor::operator bool();
  }

  /// Runs this tensor in a session, or in the default one.
  template <std::same_as<Session> S = Session>
  auto eval(S& session = S::get_default(), const typename S::Feeds& feeds = {}, Location where = {}) const {
    return session.run(*this, feeds, where);
  }

  /// Runs this tensor in the default session, with feeds.
  template <std::same_as<Session> S = Session> auto eval(const typename S::Feeds& feeds, Location where = {}) const {
    return S::get_default().run(*this, feeds, where);
  }
};

/// A tensor of rank 0.
template <Storable T> using Scalar = Tensor<T, detail::rank_zero>;

/// The gradients of an op's inputs; `std::nullopt` stands for none.
using Gradients = std::vector<AnyTensor>;

namespace detail {

struct Handles {
  /// The tensor behind a handle; throws if it is empty. It does not seal an expression.
  static Edge edge(const AnyTensor& tensor, Location where) { return tensor.edge(where); }
  static Edge edge(const AnyTensor& tensor) { return tensor.edge(); }
  static Location location(const AnyTensor& tensor) { return tensor.location_; }

  /// A handle whose type the caller vouches for. A null edge gives an empty one.
  template <class Handle = AnyTensor> static Handle wrap(Edge edge) {
    Handle handle;
    if (edge != nullptr) point(handle, edge, false);
    return handle;
  }

  template <class Handle> static Handle missing_gradient(Edge of) {
    Handle handle;
    point(handle, of, true);
    return handle;
  }

  static void point(AnyTensor& handle, Edge edge, bool is_missing_gradient) {
    handle.output_ = {edge->node->graph->shared_from_this(), edge};
    handle.location_ = edge->node->location;
    handle.is_missing_gradient_ = is_missing_gradient;
  }
};

/// The tensor behind a handle, after sealing it.
template <std::derived_from<AnyTensor> X> Edge edge_of(const X& tensor, Location where) {
  if constexpr (IsExpression<X>) {
    return Handles::edge(AnyTensor(tensor), where);
  } else {
    return Handles::edge(tensor, where);
  }
}

template <std::derived_from<AnyTensor> X> Edge edge_of(const X& tensor) {
  return edge_of(tensor, Handles::location(tensor));
}

template <class X> Edges edges_of(const std::vector<X>& tensors, Location where) {
  Edges edges;
  edges.reserve(tensors.size());
  for (const X& tensor : tensors) edges.push_back(edge_of(tensor, where));
  return edges;
}

template <class Handle = AnyTensor> std::vector<Handle> wrap_all(const Edges& edges) {
  std::vector<Handle> handles;
  handles.reserve(edges.size());
  for (const Edge edge : edges) handles.push_back(Handles::wrap<Handle>(edge));
  return handles;
}

}  // namespace detail
}  // namespace weft

namespace weft {

/// A handle to a node of a graph. It keeps the graph alive.
class Operation {
 public:
  /// An empty handle, which tests false.
  Operation() = default;
  /// The operation that computes a tensor.
  template <std::derived_from<AnyTensor> X> Operation(const X& tensor) : Operation(*detail::edge_of(tensor)->node) {}
  explicit Operation(const detail::Node& node) : node_(node.graph->shared_from_this(), &node) {}

  explicit operator bool() const { return node_ != nullptr; }

  /// The name, which is unique in the graph.
  std::string name() const { return node_of(*this).name; }
  /// The kind of op, such as "MatMul".
  std::string type() const { return node_of(*this).op->type; }
  /// The line that built it.
  Location location() const { return node_of(*this).location; }
  /// The tensors that it takes.
  std::vector<AnyTensor> inputs() const { return detail::wrap_all(node_of(*this).inputs); }
  /// The graph that it belongs to.
  Graph graph() const;

  /// The tensors that it gives.
  std::vector<AnyTensor> outputs() const {
    std::vector<AnyTensor> tensors;
    for (const detail::Output& output : node_of(*this).outputs) tensors.push_back(detail::Handles::wrap(&output));
    return tensors;
  }

  /// The operations that must run before it.
  std::vector<Operation> control_inputs() const {
    std::vector<Operation> operations;
    for (const detail::Node* node : node_of(*this).control_inputs) operations.emplace_back(*node);
    return operations;
  }

  /// Runs this operation in a session, or in the default one.
  template <std::same_as<Session> S = Session>
  void run(S& session = S::get_default(), const typename S::Feeds& feeds = {}, Location where = {}) const {
    session.run(*this, feeds, where);
  }

  /// Runs this operation in the default session, with feeds.
  template <std::same_as<Session> S = Session> void run(const typename S::Feeds& feeds, Location where = {}) const {
    S::get_default().run(*this, feeds, where);
  }

  friend bool operator==(const Operation&, const Operation&) = default;

 private:
  friend const detail::Node& node_of(const Operation& operation) {
    if (!operation) detail::fail("an empty operation was used");
    return *operation.node_;
  }

  std::shared_ptr<const detail::Node> node_;
};

inline Operation AnyTensor::op() const { return Operation(*this); }

}  // namespace weft

namespace weft::detail {

/// For each op type, the name of the rule that new ops take their gradient from.
struct GradientOverrides {
  std::unordered_map<std::string, std::string> rules;
};

/// The gradient rules that users have given a graph.
struct GradientRules {
  static constexpr std::string_view key = "gradient rules";
  using Rule = std::function<Gradients(const Operation&, const Gradients&)>;

  static void add(GraphStore& graph, const std::string& name, Rule rule) {
    if (name.empty()) fail("a gradient rule needs a name");
    if (graph.with<GradientRules>(
            [&](GradientRules& table) { return table.rules.try_emplace(name, std::move(rule)).second; }))
      return;
    fail<AlreadyExistsError>("a gradient rule is already registered as '", name, "'");
  }

  static Rule find(GraphStore& graph, const std::string& name) {
    return graph.with<GradientRules>([&](const GradientRules& table) {
      if (!table.rules.contains(name)) fail<NotFoundError>("no gradient rule is registered as '", name, "'");
      return table.rules.at(name);
    });
  }

  /// The pointer that Graph handles share. A rule may hold tensors, which keep their graph alive, so the last handle
  /// drops the rules to break that cycle.
  static std::shared_ptr<GraphStore> share(GraphStore& graph) {
    return graph.with<GradientRules>([&](GradientRules& table) {
      if (auto shared = table.handles.lock()) return shared;
      std::shared_ptr<GraphStore> shared(&graph, [alive = graph.shared_from_this()](GraphStore* store) mutable {
        store->with<GradientRules>([](GradientRules& dying) { return std::exchange(dying.rules, {}); });
        alive.reset();
      });
      table.handles = shared;
      return shared;
    });
  }

  std::unordered_map<std::string, Rule> rules;
  std::weak_ptr<GraphStore> handles;
};

}  // namespace weft::detail
// ---- weft/graph/scoped.hpp

#include <utility>

namespace weft::detail {

class GraphStore;

/// A setting that holds for one graph on one thread while this object lives. The innermost one wins.
template <class Setting> class Scoped {
 public:
  Scoped(const GraphStore* graph, Setting setting)
      : graph_(graph), setting_(std::move(setting)), outer_(std::exchange(innermost(), this)) {}

  ~Scoped() {
    Scoped** link = &innermost();
    while (*link != nullptr && *link != this) link = &(*link)->outer_;
    if (*link == this) *link = outer_;
  }

  Scoped(const Scoped&) = delete;
  Scoped& operator=(const Scoped&) = delete;

  /// The setting in force for a graph, or null.
  static Setting* find(const GraphStore* graph) {
    for (Scoped* scope = innermost(); scope != nullptr; scope = scope->outer_) {
      if (scope->graph_ == graph) return &scope->setting_;
    }
    return nullptr;
  }

  /// A copy of the setting in force, or of the default one.
  static Setting current(const GraphStore* graph) {
    const Setting* setting = find(graph);
    return setting == nullptr ? Setting{} : *setting;
  }

  Setting& operator*() const { return setting_; }
  Setting* operator->() const { return &setting_; }

 private:
  static Scoped*& innermost() {
    thread_local Scoped* scope = nullptr;
    return scope;
  }

  const GraphStore* graph_;
  mutable Setting setting_;
  Scoped* outer_;
};

}  // namespace weft::detail

namespace weft {

class CollectionItem;

/// A graph of operations. Copies are handles to the same graph.
class Graph {
 public:
  /// A new, empty graph.
  Graph() : Graph(*std::make_shared<detail::GraphStore>()) {}
  explicit Graph(detail::GraphStore& store) : store_(detail::GradientRules::share(store)) {}

  /// Makes this the graph in which this thread builds, for as long as the result lives.
  [[nodiscard]] detail::Scoped<Graph> as_default() const { return {nullptr, *this}; }

  /// All operations, in the order in which they were built.
  std::vector<Operation> get_operations() const {
    std::vector<Operation> operations;
    for (std::size_t id = 0; id < store_->size(); ++id) operations.emplace_back(store_->node(id));
    return operations;
  }

  /// The operation of a name, such as "add".
  Operation get_operation_by_name(std::string_view name, Location where = {}) const {
    if (name.find(':') != std::string_view::npos)
      detail::fail("'", name, "' names a tensor, not an operation (at ", where, ")");
    const detail::Node* node = store_->find(name);
    if (node == nullptr) detail::fail<NotFoundError>("the graph has no operation '", name, "' (at ", where, ")");
    return Operation(*node);
  }

  /// The tensor of a name, such as "add:0".
  AnyTensor get_tensor_by_name(std::string_view name, Location where = {}) const {
    const std::size_t colon = name.rfind(':');
    const char* end = name.data() + name.size();
    std::size_t index = 0;
    const auto parsed = std::from_chars(name.data() + colon + 1, end, index);
    if (colon == std::string_view::npos || parsed.ec != std::errc() || parsed.ptr != end) {
      detail::fail("'", name, "' is not the name of a tensor, which has the form 'operation:0' (at ", where, ")");
    }
    const std::vector<AnyTensor> outputs = get_operation_by_name(name.substr(0, colon), where).outputs();
    if (index >= outputs.size()) {
      detail::fail<NotFoundError>("there is no tensor '", name, "': its operation has ", outputs.size(),
                                  " outputs (at ", where, ")");
    }
    return outputs[index];
  }

  /// The tensor of a name, which must have this dtype and shape.
  template <Storable T, Dim... Dims>
  Tensor<T, Dims...> get_tensor_by_name(std::string_view name, Location where = {}) const {
    return get_tensor_by_name(name, where).as<T, Dims...>(where);
  }

  /// Whether a run may feed a tensor.
  bool is_feedable(const AnyTensor& tensor) const {
    return own(tensor)->feedable && own(tensor)->node->body == nullptr;
  }
  /// Makes runs refuse a feed for a tensor.
  void prevent_feeding(const AnyTensor& tensor) const { own(tensor)->feedable = false; }

  /// Makes the graph refuse new operations.
  void finalize() const { store_->finalized = true; }
  /// Whether `finalize` was called.
  bool finalized() const { return store_->finalized; }

  /// Adds a tensor, an operation or any other value to a collection.
  template <class Item> void add_to_collection(std::string_view key, const Item& item) const;
  /// A copy of a collection, with its items as `T`, from those whose names start with a match of `scope`.
  template <class T = CollectionItem>
  std::vector<T> get_collection(std::string_view key, std::string_view scope = {}) const;

  /// Names a gradient rule. It takes the Operation and the gradient of its output, or a vector with that of each
  /// output, and gives Gradients for the inputs. It is kept while a Graph handle or a session of this graph lives.
  template <Floating T, class Rule>
    requires std::is_invocable_r_v<Gradients, Rule, Operation, Tensor<T>> ||
             std::is_invocable_r_v<Gradients, Rule, Operation, std::vector<Tensor<T>>>
  void register_gradient(const std::string& name, Rule rule) const {
    detail::GradientRules::add(*store_, name, [rule](const Operation& op, const Gradients& upstream) -> Gradients {
      std::vector<Tensor<T>> typed;
      for (const AnyTensor& gradient : upstream)
        typed.push_back(gradient.dtype() == dtype_of<T> || upstream.size() == 1 ? gradient.as<T>() : Tensor<T>());
      if constexpr (std::is_invocable_v<Rule, Operation, Tensor<T>>) {
        return rule(op, typed[0]);
      } else {
        return rule(op, typed);
      }
    });
  }

  /// While the result lives, new ops of each listed type take their gradient from the rule of the name beside it.
  [[nodiscard]] detail::Scoped<detail::GradientOverrides> gradient_override_map(
      std::initializer_list<std::pair<std::string, std::string>> rule_for_type) const {
    auto overrides = detail::Scoped<detail::GradientOverrides>::current(store_.get());
    for (const auto& [type, rule] : rule_for_type) overrides.rules[type] = rule;
    return {store_.get(), std::move(overrides)};
  }

  friend bool operator==(const Graph&, const Graph&) = default;

 private:
  friend detail::GraphStore& store_of(const Graph& graph) { return *graph.store_; }

  detail::Edge own(const AnyTensor& tensor) const {
    const detail::Edge edge = detail::edge_of(tensor);
    if (edge->node->graph != store_.get()) detail::fail("'", edge->name(), "' belongs to another graph");
    return edge;
  }

  std::shared_ptr<detail::GraphStore> store_;
};

/// The graph in which this thread builds.
inline Graph& get_default_graph() {
  if (Graph* graph = detail::Scoped<Graph>::find(nullptr)) return *graph;
  thread_local Graph graph;
  return graph;
}

/// Replaces this thread's default graph with an empty one. Tensors and sessions of the old one keep working.
inline void reset_default_graph() {
  if (detail::Scoped<Graph>::find(nullptr) != nullptr) {
    detail::fail<FailedPreconditionError>("reset_default_graph cannot replace a graph that as_default() chose");
  }
  get_default_graph() = Graph();
}

inline Graph AnyTensor::graph() const { return op().graph(); }
inline Graph Operation::graph() const { return Graph(*node_of(*this).graph); }

namespace detail {

inline GraphStore& default_store() { return store_of(get_default_graph()); }

}  // namespace detail
}  // namespace weft

namespace weft {

/// The names of the collections that weft keeps, which are TensorFlow's.
struct GraphKeys {
  static constexpr std::string_view global_variables = "variables";
  static constexpr std::string_view local_variables = "local_variables";
  static constexpr std::string_view trainable_variables = "trainable_variables";
  static constexpr std::string_view global_step = "global_step";
  static constexpr std::string_view losses = "losses";
  static constexpr std::string_view regularization_losses = "regularization_losses";
  static constexpr std::string_view update_ops = "update_ops";
  static constexpr std::string_view queue_runners = "queue_runners";
  static constexpr std::string_view summaries = "summaries";
};

namespace detail {

/// A tensor, else an operation, else any other value. Handles would keep their own graph alive for ever.
struct Collected {
  std::string name() const { return tensor != nullptr ? tensor->name() : node != nullptr ? node->name : ""; }

  Edge tensor = nullptr;
  const Node* node = nullptr;
  std::any value{};
};

struct Collections {
  static constexpr std::string_view key = "collections";
  std::unordered_map<std::string, std::vector<Collected>> lists;
};

inline void collect(GraphStore& graph, std::string_view key, Collected item) {
  graph.require_not_finalized();
  graph.with<Collections>([&](Collections& all) { all.lists[std::string(key)].push_back(std::move(item)); });
}

inline void collect(std::string_view key, Edge tensor) { collect(*tensor->node->graph, key, {tensor, tensor->node}); }

inline std::vector<Collected> collected(GraphStore& graph, std::string_view key, std::string_view scope = {}) {
  std::vector<Collected> items = graph.with<Collections>([&](const Collections& all) {
    const auto found = all.lists.find(std::string(key));
    return found == all.lists.end() ? std::vector<Collected>{} : found->second;
  });
  if (scope.empty()) return items;
  const Pattern pattern(scope);
  std::erase_if(items,
                [&](const Collected& item) { return item.node == nullptr || !pattern.matches_start_of(item.name()); });
  return items;
}

}  // namespace detail

/// Something in a collection: a tensor, an operation or any other value.
class CollectionItem {
 public:
  CollectionItem(Graph graph, detail::Collected item) : graph_(std::move(graph)), item_(std::move(item)) {}

  /// The name of a tensor or operation, and otherwise nothing.
  std::string name() const { return item_.name(); }

  /// The item as a tensor or variable type, as an Operation, or as the type of value that was added.
  template <class T> T as() const {
    if constexpr (std::derived_from<T, AnyTensor>) {
      if (item_.tensor == nullptr) detail::fail("a collection holds something other than a tensor");
      if constexpr (TensorLike<T>) detail::PlainOf<T>{detail::Handles::wrap(item_.tensor)};
      if constexpr (requires(const T& variable) { variable.initializer(); }) {
        if (!item_.node->traits().is_variable) detail::fail("'", name(), "' is not a variable");
      }
      return detail::Handles::wrap<T>(item_.tensor);
    } else if constexpr (std::same_as<T, Operation>) {
      if (item_.node == nullptr) detail::fail("a collection holds something other than an operation");
      return Operation(*item_.node);
    } else {
      const T* value = std::any_cast<T>(&item_.value);
      if (value == nullptr) detail::fail("a collection holds something other than the type that was asked for");
      return *value;
    }
  }

 private:
  Graph graph_;
  detail::Collected item_;
};

template <class Item> void Graph::add_to_collection(std::string_view key, const Item& item) const {
  detail::Collected collected;
  if constexpr (std::derived_from<Item, AnyTensor>) collected.tensor = detail::edge_of(item);
  if constexpr (std::convertible_to<Item, Operation>) {
    collected.node = &node_of(Operation(item));
    if (collected.node->graph != store_.get()) detail::fail("'", collected.node->name, "' belongs to another graph");
  } else {
    collected.value = item;
  }
  detail::collect(*store_, key, std::move(collected));
}

template <class T> std::vector<T> Graph::get_collection(std::string_view key, std::string_view scope) const {
  std::vector<T> items;
  for (detail::Collected& collected : detail::collected(*store_, key, scope)) {
    CollectionItem item(*this, std::move(collected));
    if constexpr (std::same_as<T, CollectionItem>) {
      items.push_back(std::move(item));
    } else {
      items.push_back(item.as<T>());
    }
  }
  return items;
}

/// Adds a tensor, an operation or any other value to a collection of the default graph.
template <std::copy_constructible Item> void add_to_collection(std::string_view key, const Item& item) {
  get_default_graph().add_to_collection(key, item);
}

/// A copy of a collection of the default graph, with its items as `T`. A `scope` is a regular expression that the
/// start of an item's name must match.
template <class T = CollectionItem> std::vector<T> get_collection(std::string_view key, std::string_view scope = {}) {
  return get_default_graph().get_collection<T>(key, scope);
}

}  // namespace weft
// ---- weft/graph/control.hpp

#include <concepts>
#include <initializer_list>
#include <optional>
#include <utility>
#include <vector>

// ---- weft/graph/builder.hpp

#include <algorithm>
#include <memory>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

// ---- weft/graph/backward.hpp

#include <cstddef>
#include <utility>
#include <vector>

namespace weft::detail {

/// What a gradient rule sees of one node, and where it leaves its results.
class Backward {
 public:
  Backward(const Node& node, Edges upstream, std::vector<bool> wanted)
      : node_(node), upstream_(std::move(upstream)), wanted_(std::move(wanted)), results_(node.inputs.size()) {}

  const Node& node() const { return node_; }
  template <class T> Tensor<T> input(std::size_t i = 0) const { return Handles::wrap<Tensor<T>>(node_.inputs[i]); }
  template <class T> Tensor<T> output(std::size_t i = 0) const { return Handles::wrap<Tensor<T>>(node_.output(i)); }

  /// The gradient that has reached an output. Among several outputs, it is empty for those that none has.
  template <class T> Tensor<T> upstream(std::size_t i = 0) const { return Handles::wrap<Tensor<T>>(upstream_[i]); }
  Edge upstream_edge(std::size_t i = 0) const { return upstream_[i]; }

  /// Whether anything depends on the gradient of an input.
  bool wants(std::size_t input) const { return wanted_[input]; }
  const std::vector<bool>& wanted() const { return wanted_; }

  void give(std::size_t input, Edge gradient) { results_[input] = gradient; }
  template <std::derived_from<AnyTensor> X> void give(std::size_t input, const X& gradient) {
    give(input, edge_of(gradient));
  }

  const Edges& results() const { return results_; }

 private:
  const Node& node_;
  Edges upstream_;
  std::vector<bool> wanted_;
  Edges results_;
};

}  // namespace weft::detail
// ---- weft/graph/names.hpp

#include <algorithm>
#include <concepts>
#include <optional>
#include <string>
#include <string_view>

namespace weft {

/// The optional name of a new op. As a default argument it also notes the caller's line.
class Name {
 public:
  constexpr Name(Location where = {}) : location_(where) {}
  template <std::convertible_to<std::string_view> Text>
  constexpr Name(const Text& text, Location where = {}) : text_(text), location_(where) {}

  /// The name, which is empty if none was given.
  constexpr std::string_view text() const { return text_; }
  /// The line that asked for the op.
  constexpr Location location() const { return location_; }
  /// This name, or `fallback` if none was given.
  constexpr Name value_or(std::string_view fallback) const { return {text_.empty() ? fallback : text_, location_}; }

 private:
  std::string_view text_;
  Location location_;
};

namespace detail {

/// What the names of new ops start with: nothing, or scopes that each end in a slash.
struct NamePrefix {
  std::string text;
};

/// The line that new ops are put down to while a function of the library builds several.
struct Site {
  std::optional<Location> location;
};

inline Location site_of(const GraphStore& graph, Location where) {
  return Scoped<Site>::current(&graph).location.value_or(where);
}

/// Checks a name and puts the scopes before it. A name that ends in a slash already has them.
inline std::string scoped_name(const GraphStore& graph, std::string_view name, Location where) {
  const auto may_start = [](char c) {
    return (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || (c >= '0' && c <= '9') || c == '.';
  };
  const auto may_follow = [&](char c) { return may_start(c) || c == '_' || c == '-' || c == '/'; };
  const std::string full = name.ends_with('/') ? std::string(name.substr(0, name.size() - 1))
                                               : concat(Scoped<NamePrefix>::current(&graph).text, name);
  if (full.empty() || !may_start(full[0]) || !std::all_of(full.begin(), full.end(), may_follow)) {
    fail("'", name, "' is not a valid name: it must start with a letter, digit or '.', and may go on with those, ",
         "'_', '-' and '/' (at ", site_of(graph, where), ")");
  }
  return full;
}

/// The prefix of a scope: a new one, or for a name that ends in a slash that very one. No name is the top level.
inline NamePrefix open_scope(GraphStore& graph, Name name) {
  if (name.text().empty()) return {};
  const std::string full = scoped_name(graph, name.text(), name.location());
  return {(name.text().ends_with('/') ? full : graph.unique_name(full)) + '/'};
}

/// Groups the nodes of a composite op under its name, and puts them down to the user's line.
class OpScope {
 public:
  OpScope(GraphStore& graph, Name name)
      : site_(&graph, {site_of(graph, name.location())}), prefix_(&graph, open_scope(graph, name)) {}
  OpScope(Edge input, Name name) : OpScope(*input->node->graph, name) {}

  /// The name for the node that gives the composite op's result.
  Name result() const { return prefix_->text; }

 private:
  Scoped<Site> site_;
  Scoped<NamePrefix> prefix_;
};

}  // namespace detail

/// While it lives, the names of new ops in the default graph start with its own.
class NameScope {
 public:
  /// A name that was used before gets a suffix, unless it ends in a slash, which enters that very scope again.
  explicit NameScope(Name name)
      : graph_(get_default_graph()), prefix_(&store_of(graph_), detail::open_scope(store_of(graph_), name)) {}
  /// Returns to the top level.
  explicit NameScope(std::nullopt_t /*none*/) : NameScope(Name()) {}

  /// The full name, with its final slash.
  const std::string& name() const { return prefix_->text; }

 private:
  Graph graph_;
  detail::Scoped<detail::NamePrefix> prefix_;
};

}  // namespace weft

// The one place where nodes are made, and so where scopes take effect.
namespace weft::detail {

using Nodes = std::vector<const Node*>;

/// The operations that new ops must run after.
struct ControlInputs {
  Nodes nodes;
  /// Whether new ops see a variable as those operations leave it.
  bool rereads_variables = true;
};

/// Reads a variable at the node's own place among the run's writes.
class ReadVariable final : public Op {
 public:
  explicit ReadVariable(DType dtype) : Op("ReadVariableOp", {dtype}, {.uses = {Use::read}, .yields_variable = true}) {}
  Shapes infer(const Shapes& inputs) const override { return inputs; }
  Kernel lower(const Binding& /*binding*/) const override { return Nothing{}; }
  void gradient(Backward& backward) const override { backward.give(0, backward.upstream_edge()); }
};

inline GraphStore& graph_of(const Edges& inputs, const Nodes& control_inputs = {}) {
  if (!inputs.empty()) return *inputs[0]->node->graph;
  return control_inputs.empty() ? default_store() : *control_inputs[0]->graph;
}

/// A branch or loop body. Its nodes are in the graph, but only nodes of the same body or one within may use them.
struct Body {
  const Body* outer = nullptr;
  /// In a copy of another body, what stands for each of that body's tensors.
  std::unordered_map<Edge, Edge> stand_ins{};
};

/// The body that new ops belong to.
struct CurrentBody {
  const Body* body = nullptr;
};

inline bool is_visible(const Node& node) {
  const Body* body = Scoped<CurrentBody>::current(node.graph).body;
  while (body != nullptr && body != node.body) body = body->outer;
  return body == node.body;
}

inline void require_usable(const Node& input, const GraphStore& graph) {
  if (input.graph != &graph) fail("'", input.name, "' belongs to another graph");
  if (!is_visible(input))
    fail("'", input.name, "' was built inside a branch or loop body, and cannot be used outside it");
}

/// A gradient rule may hold tensors of a body, and be called in a copy of that body.
inline Edge visible_stand_in(Edge edge) {
  for (const Body* body = Scoped<CurrentBody>::current(edge->node->graph).body; body != nullptr; body = body->outer) {
    if (!is_visible(*edge->node) && body->stand_ins.contains(edge)) return body->stand_ins.at(edge);
  }
  return edge;
}

inline Edge as_input(Edge edge, Location where);

/// Adds a node to a graph, or throws and adds nothing.
inline const Node& add_node(GraphStore& graph, OpPtr op, Edges inputs, Name name, Nodes control_inputs = {}) {
  auto node = std::make_unique<Node>();
  node->location = site_of(graph, name.location());
  node->name = scoped_name(graph, name.value_or(op->type).text(), node->location);
  node->op = std::move(op);
  node->body = Scoped<CurrentBody>::current(&graph).body;
  if (const auto* overrides = Scoped<GradientOverrides>::find(&graph);
      overrides != nullptr && overrides->rules.contains(node->op->type)) {
    node->gradient_override = overrides->rules.at(node->op->type);
  }
  for (Edge& input : inputs) input = visible_stand_in(input);
  try {
    graph.require_not_finalized();
    for (const Edge input : inputs) require_usable(*input->node, graph);
    for (const Node* input : control_inputs) require_usable(*input, graph);
    const Shapes shapes = node->op->infer(shapes_of(inputs));
    for (std::size_t i = 0; i < shapes.size(); ++i) {
      shapes[i].num_elements();  // throws if the sizes overflow
      node->outputs.push_back({node.get(), static_cast<int>(i), node->op->dtypes[i], shapes[i]});
    }
  } catch (Error& error) {
    node->blame(error);
    throw;
  }
  for (std::size_t i = 0; i < inputs.size(); ++i) {
    if (node->op->use(i) == Use::value) inputs[i] = as_input(inputs[i], node->location);
  }
  if (const auto* scoped = Scoped<ControlInputs>::find(&graph)) {
    control_inputs.insert(control_inputs.end(), scoped->nodes.begin(), scoped->nodes.end());
  }
  node->inputs = std::move(inputs);
  node->control_inputs = std::move(control_inputs);
  return graph.add(std::move(node), name.text().ends_with('/'));
}

/// Adds a node to the graph of its inputs.
inline const Node& add_node(OpPtr op, Edges inputs, Name name) {
  GraphStore& graph = graph_of(inputs);
  return add_node(graph, std::move(op), std::move(inputs), name);
}

/// Adds a node in the likeness of `node`, with `op` on other inputs.
inline const Node& copy_node(const Node& node, OpPtr op, Edges inputs, Nodes control_inputs = {}) {
  const Scoped<GradientOverrides> same_rule(node.graph, {{{op->type, node.gradient_override}}});
  const Scoped<Site> same_line(node.graph, {node.location});
  const Node& copy = add_node(*node.graph, std::move(op), std::move(inputs), {}, std::move(control_inputs));
  for (std::size_t i = 0; i < node.outputs.size(); ++i)
    refine_shape(copy.output(i), node.output(i)->shape, node.location);
  return copy;
}

/// Makes an op. The pointer's type is erased at once, so that each op adds no code for counting references.
template <class SomeOp, class... Attributes> OpPtr make_op(Attributes&&... attributes) {
  return OpPtr(static_cast<const Op*>(new SomeOp(std::forward<Attributes>(attributes)...)));
}

/// Adds a node and gives its first output as a `Result`.
template <class Result> Result add_op(OpPtr op, Edges inputs, Name name) {
  return Handles::wrap<Result>(add_node(std::move(op), std::move(inputs), name).output());
}

/// A new read of a variable.
inline Edge read_variable(Edge variable, Name name) {
  return add_node(make_op<ReadVariable>(variable->dtype), {variable}, name).output();
}

/// What a new op reads for `edge`: under control dependencies, a variable is read afresh.
inline Edge as_input(Edge edge, Location where) {
  const auto* scoped = Scoped<ControlInputs>::find(edge->node->graph);
  const bool rereads = scoped != nullptr && scoped->rereads_variables && !scoped->nodes.empty();
  return rereads && edge->node->traits().is_variable ? read_variable(edge, where) : edge;
}

}  // namespace weft::detail

namespace weft {
namespace detail {

class NoOp final : public Op {
 public:
  NoOp() : Op("NoOp", {}) {}
  Shapes infer(const Shapes& /*inputs*/) const override { return {}; }
  Kernel lower(const Binding& /*binding*/) const override { return Nothing{}; }
};

template <std::convertible_to<Operation> X> Nodes control_nodes(const std::vector<X>& operations) {
  Nodes nodes;
  nodes.reserve(operations.size());
  for (const X& operation : operations) nodes.push_back(&node_of(Operation(operation)));
  return nodes;
}

}  // namespace detail

/// While it lives, new ops run only after the given ones, and see variables as those leave them.
class ControlDependencies {
 public:
  /// Adds to the dependencies in force.
  explicit ControlDependencies(std::initializer_list<Operation> operations)
      : ControlDependencies(std::vector<Operation>(operations)) {}
  template <std::convertible_to<Operation> X>
  explicit ControlDependencies(const std::vector<X>& operations)
      : ControlDependencies(detail::control_nodes(operations), 0) {}
  /// Lifts the dependencies in force in the default graph.
  explicit ControlDependencies(std::nullopt_t /*none*/) : graph_(get_default_graph()), scope_(&store_of(graph_), {}) {}

 private:
  ControlDependencies(const detail::Nodes& nodes, int /*tag*/)
      : graph_(detail::graph_of({}, nodes)), scope_(&store_of(graph_), extended(store_of(graph_), nodes)) {}

  static detail::ControlInputs extended(const detail::GraphStore& graph, const detail::Nodes& nodes) {
    detail::ControlInputs inputs = detail::Scoped<detail::ControlInputs>::current(&graph);
    for (const detail::Node* node : nodes) {
      detail::require_usable(*node, graph);
      inputs.nodes.push_back(node);
    }
    return inputs;
  }

  Graph graph_;
  detail::Scoped<detail::ControlInputs> scope_;
};

/// An operation that runs all of the given ones.
template <std::convertible_to<Operation> X = Operation>
Operation group(const std::vector<X>& operations, Name name = {}) {
  detail::Nodes nodes = detail::control_nodes(operations);
  detail::GraphStore& graph = detail::graph_of({}, nodes);
  return Operation(
      detail::add_node(graph, detail::make_op<detail::NoOp>(), {}, name.value_or("group_deps"), std::move(nodes)));
}

/// An operation that runs all of the given operations and tensors.
template <std::convertible_to<Operation>... Xs> Operation group(const Xs&... operations) {
  const std::vector<Operation> list{Operation(operations)...};
  return group(list, list.empty() ? Location() : list.back().location());
}

/// An operation that does nothing but wait for the control dependencies in force.
inline Operation no_op(Name name = {}) { return group(std::vector<Operation>{}, name.value_or("NoOp")); }

}  // namespace weft
// ---- weft/graph/fuse.hpp

#include <cstddef>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>
#include <vector>

// ---- weft/graph/apply.hpp

#include <array>
#include <cstddef>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

// ---- weft/graph/expression.hpp

#include <array>
#include <cstddef>
#include <type_traits>
#include <utility>

// ---- weft/graph/elementwise.hpp

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

// ---- weft/graph/region.hpp

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <utility>
#include <vector>

// ---- weft/graph/broadcasting.hpp

// ---- weft/graph/constant.hpp

#include <concepts>
#include <cstdint>
#include <string>
#include <type_traits>
#include <vector>

// ---- weft/core/array.hpp

#include <xtensor/containers/xarray.hpp>

#include <array>
#include <cstddef>
#include <iterator>
#include <type_traits>
#include <utility>

// Reading the values that users hand over: numbers, strings, xtensor expressions, and spans or vectors.
namespace weft::detail {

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

template <class A>
concept Array = XExpression<A> || FlatRange<A>;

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

/// Writes the value's elements to `out` in row-major order, converted to `T`.
template <class T, HostValue A> void copy_elements(const A& value, T* out) {
  static_assert(String<T> == String<HostElement<A>>, "weft: strings and numbers do not convert to each other");
  const std::size_t count = count_of(shape_of(value));
  if constexpr (String<T> != String<HostElement<A>>) {
    return;
  } else if (const auto* data = row_major_data(value)) {
    for (std::size_t i = 0; i < count; ++i) out[i] = convert<T>(data[i]);
  } else if constexpr (XExpression<A>) {
    if (count == 0) return;
    auto element = value.template cbegin<xt::layout_type::row_major>();
    for (std::size_t i = 0; i < count; ++i, ++element) out[i] = convert<T, HostElement<A>>(*element);
  }
}

}  // namespace weft::detail

namespace weft::detail {

class Const final : public Op {
 public:
  Const(DType dtype, const Shape& shape)
      : Op("Const", {dtype}), shape_(shape), data_(count_of(shape) * size_of(dtype)) {}
  Shapes infer(const Shapes& /*inputs*/) const override { return {shape_}; }
  Kernel lower(const Binding& /*binding*/) const override { return Literal{data_.data()}; }

  template <class T> T* data() const { return data_.as<T>(); }

  /// The strings of a string constant, to be filled in once.
  std::string* make_strings() const {
    strings_.resize(count_of(shape_));
    for (std::size_t i = 0; i < strings_.size(); ++i) data<Text>()[i] = {&strings_[i]};
    return strings_.data();
  }

 private:
  Shape shape_;
  Buffer data_;
  mutable std::vector<std::string> strings_;
};

/// The dtype that holds a C++ number: its own, or the nearest that tensors have.
template <class U>
using ElementFor =
    std::conditional_t<Storable<U>, U,
                       std::conditional_t<std::floating_point<U>, double,
                                          std::conditional_t<(sizeof(U) < 4), std::int32_t, std::int64_t>>>;

/// Adds a copy of a number or an array to a graph, with `shape`'s arrangement of its elements.
template <class T, HostValue A> Edge add_constant(GraphStore& graph, const A& value, const Shape& shape, Name name) {
  OpPtr op = make_op<Const>(dtype_of<T>, shape);
  const auto& constant = static_cast<const Const&>(*op);
  if constexpr (String<T>) {
    copy_elements(value, constant.make_strings());
  } else {
    copy_elements(value, constant.data<T>());
  }
  return add_node(graph, std::move(op), {}, name).output();
}

template <class T, HostValue A> Edge add_constant(GraphStore& graph, const A& value, Name name) {
  return add_constant<T>(graph, value, shape_of(value), name);
}

inline Edge add_scalar(GraphStore& graph, DType dtype, double value, Name name = {}) {
  OpPtr op = make_op<Const>(dtype, Shape{});
  visit_dtype(dtype, [&]<class T>(T /*zero*/) { *static_cast<const Const&>(*op).data<T>() = convert<T>(value); });
  return add_node(graph, std::move(op), {}, name).output();
}

}  // namespace weft::detail
// ---- weft/kernel/scalar_loop.hpp

#include <array>
#include <cstddef>
#include <cstring>
#include <utility>

// Loops for element-wise work that is not a formula: it changes the dtype, can fail, or only moves bytes.
namespace weft::detail {

template <std::size_t ItemSize> void copy_items(std::size_t count, const LoopInput* inputs, void* const* outputs) {
  auto* out = static_cast<std::byte*>(outputs[0]);
  if (inputs[0].mask != 0) {
    std::memmove(out, inputs[0].data, count * ItemSize);
    return;
  }
  // A pinned input holds a whole vector of its value.
  constexpr std::size_t vector_bytes = 32;
  std::size_t done = 0;
  for (; done + vector_bytes <= count * ItemSize; done += vector_bytes) {
    std::memcpy(out + done, inputs[0].data, vector_bytes);
  }
  std::memcpy(out + done, inputs[0].data, count * ItemSize - done);
}

/// Copies its input, which the driver broadcasts.
constexpr Loop copy_loop(DType dtype) {
  const std::size_t item = size_of(dtype);
  return Loop{item == 1 ? &copy_items<1> : item == 4 ? &copy_items<4> : &copy_items<8>};
}

template <auto Function, class Result, class... Args>
void map_elements(std::size_t count, const LoopInput* inputs, void* const* outputs) {
  [&]<std::size_t... K>(std::index_sequence<K...>) {
    auto* out = static_cast<Result*>(outputs[0]);
    for (std::size_t i = 0; i < count; ++i) {
      out[i] = Function(static_cast<const Args*>(inputs[K].data)[i & inputs[K].mask]...);
    }
  }(std::index_sequence_for<Args...>{});
}

template <class To, class From>
void convert_elements(std::size_t count, const LoopInput* inputs, void* const* outputs) {
  // Chunks of a fixed size, through a local, are what compilers vectorize at -O2.
  constexpr std::size_t chunk = 16;
  const auto* in = static_cast<const From*>(inputs[0].data);
  auto* out = static_cast<To*>(outputs[0]);
  std::size_t i = 0;
  for (; i + chunk <= count; i += chunk) {
    std::array<To, chunk> converted;
    for (std::size_t j = 0; j < chunk; ++j) converted[j] = convert<To>(in[i + j]);
    std::memcpy(out + i, converted.data(), sizeof converted);
  }
  for (; i < count; ++i) out[i] = convert<To>(in[i]);
}

}  // namespace weft::detail

// Broadcasting to another tensor's shape, and summing back to it: each is the other's gradient.
namespace weft::detail::inline WEFT_ISA {

inline Edge sum_like(Edge x, Edge like);
inline Edge broadcast_like(Edge x, Edge like, Name name = {});

inline void require_broadcasts_to(const Shape& small, const Shape& full) {
  if (!broadcast(small, full).is_compatible_with(full)) fail("shape ", small, " does not broadcast to ", full);
}

class BroadcastLike final : public Op {
 public:
  explicit BroadcastLike(DType dtype)
      : Op("BroadcastLike", {dtype}, {.uses = {Use::value, Use::shape}, .elementwise = true}) {}

  Shapes infer(const Shapes& inputs) const override {
    require_broadcasts_to(inputs[0], inputs[1]);
    return {inputs[1]};
  }
  Kernel lower(const Binding& binding) const override {
    if (count_of(binding.inputs[0]) == count_of(binding.inputs[1])) return Alias{};
    return Map{copy_loop(dtypes[0])};
  }
  void gradient(Backward& backward) const override {
    backward.give(0, sum_like(backward.upstream_edge(), backward.node().inputs[0]));
  }
};

class SumLike final : public Op {
 public:
  explicit SumLike(DType dtype) : Op("SumLike", {dtype}, {.uses = {Use::value, Use::shape}}) {}

  Shapes infer(const Shapes& inputs) const override {
    require_broadcasts_to(inputs[1], inputs[0]);
    return {inputs[1]};
  }
  Kernel lower(const Binding& binding) const override {
    if (count_of(binding.inputs[0]) == count_of(binding.inputs[1])) return Alias{};
    return Fold{dtypes[0] == DType::float32 ? &reducer<Add, float> : &reducer<Add, double>, binding.inputs[1]};
  }
  void gradient(Backward& backward) const override {
    backward.give(0, broadcast_like(backward.upstream_edge(), backward.node().inputs[0]));
  }
};

inline bool surely_same_shape(Edge a, Edge b) {
  return a == b || (a->shape.is_fully_defined() && a->shape == b->shape);
}

/// Sums a floating tensor over the axes along which `like` would broadcast to it.
inline Edge sum_like(Edge x, Edge like) {
  return surely_same_shape(x, like) ? x : add_node(make_op<SumLike>(x->dtype), {x, like}, {}).output();
}

inline Edge broadcast_like(Edge x, Edge like, Name name) {
  if (name.text().empty() && surely_same_shape(x, like)) return x;
  return add_node(make_op<BroadcastLike>(x->dtype), {x, like}, name).output();
}

/// A tensor of `like`'s dtype and shape that is `value` throughout.
inline Edge full_like(Edge like, double value) {
  return broadcast_like(add_scalar(*like->node->graph, like->dtype, value), like);
}

}  // namespace weft::detail::inline WEFT_ISA

// The graph always consists of plain ops. A region says that some of them spell a formula, for which the compiler has
// made one loop and a symbolic adjoint.
namespace weft::detail {

inline constexpr std::size_t max_arity = 8;

/// One step of a formula, as data: an op, else an input, else a constant.
struct FormulaStep {
  const Op& (*op)() = nullptr;
  double constant = 0;
  /// One bit for each input that the step depends on.
  std::uint64_t inputs = 0;
  std::int16_t input = -1;
  /// In an adjoint, where the forward formula has this same step.
  std::int16_t forward = -1;
  std::uint8_t arity = 0;
  std::array<std::int16_t, max_arity> args{};

  std::span<const std::int16_t> arguments() const { return {args.data(), arity}; }
};

struct FormulaTable {
  DType dtype;
  std::span<const FormulaStep> steps;
  /// The step of each output, or -1.
  std::span<const int> outputs;
  Loop loop;
  /// Takes this formula's inputs, its result and the result's gradient, and gives the inputs' gradients.
  const FormulaTable* adjoint;
};

/// A formula laid over nodes. What was never recorded, or is not this region's to compute, is null.
struct Region {
  const FormulaTable* table;
  Edges inputs, steps, outputs;
};

/// A pointer to an op that lives as long as the program.
inline OpPtr borrow(const Op& op) { return {OpPtr(), &op}; }

inline void attach(Region region, GraphStore& graph) {
  const Region* kept = graph.keep(std::move(region));
  for (const Edge output : kept->outputs) {
    if (output != nullptr) output->node->region.store(kept, std::memory_order_release);
  }
}

/// Attaches a formula to the node that computes `result`, if the nodes before it do spell that formula.
inline void attach_if_matching(const FormulaTable& table, std::size_t input_count, Edge result) {
  if (result->node->region.load(std::memory_order_acquire) != nullptr) return;
  Region region{&table, Edges(input_count), Edges(table.steps.size()), {result}};
  region.steps.back() = result;
  for (std::size_t i = table.steps.size(); i-- > 0;) {
    const FormulaStep& step = table.steps[i];
    const Node& node = *region.steps[i]->node;
    if (step.op == nullptr) {
      region.inputs[static_cast<std::size_t>(step.input)] = region.steps[i];
      continue;
    }
    if (node.op.get() != &step.op()) return;
    for (std::size_t k = 0; k < step.arity; ++k) region.steps[static_cast<std::size_t>(step.args[k])] = node.inputs[k];
  }
  attach(std::move(region), *result->node->graph);
}

/// Adds the plain ops that the wanted outputs of a formula need, and attaches its loop to them if it has one. An
/// adjoint refers to the `forward` steps that exist already.
inline Edges record_formula(const FormulaTable& table, const Edges& inputs, const std::vector<bool>& wanted,
                            const Edges& forward = {}) {
  GraphStore& graph = graph_of(inputs);
  std::vector<bool> needed(table.steps.size());
  for (std::size_t j = 0; j < table.outputs.size(); ++j) {
    if (wanted[j] && table.outputs[j] >= 0) needed[static_cast<std::size_t>(table.outputs[j])] = true;
  }
  for (std::size_t i = table.steps.size(); i-- > 0;) {
    if (!needed[i]) continue;
    for (const auto arg : table.steps[i].arguments()) needed[static_cast<std::size_t>(arg)] = true;
  }

  Region region{&table, inputs, Edges(table.steps.size()), Edges(table.outputs.size())};
  for (std::size_t i = 0; i < table.steps.size(); ++i) {
    const FormulaStep& step = table.steps[i];
    if (!needed[i]) continue;
    if (step.input >= 0) {
      region.steps[i] = inputs[static_cast<std::size_t>(step.input)];
    } else if (step.forward >= 0) {
      region.steps[i] = forward[static_cast<std::size_t>(step.forward)];
    } else if (step.op == nullptr) {
      region.steps[i] = add_scalar(graph, table.dtype, step.constant);
    } else {
      Edges arguments;
      for (const auto arg : step.arguments()) arguments.push_back(region.steps[static_cast<std::size_t>(arg)]);
      region.steps[i] = add_node(graph, borrow(step.op()), std::move(arguments), {}).output();
    }
  }

  Edges results(table.outputs.size());
  for (std::size_t j = 0; j < results.size(); ++j) {
    if (!wanted[j] || table.outputs[j] < 0) continue;
    const auto at = static_cast<std::size_t>(table.outputs[j]);
    results[j] = region.steps[at];
    const bool is_new = table.steps[at].op != nullptr && table.steps[at].forward < 0;
    if (is_new && std::find(region.outputs.begin(), region.outputs.end(), results[j]) == region.outputs.end()) {
      region.outputs[j] = results[j];
    }
  }
  if (table.loop.run != nullptr || table.adjoint != nullptr) attach(std::move(region), graph);
  return results;
}

/// The gradients of a formula's wanted inputs, each summed back to its input's shape.
inline Edges record_adjoint(const FormulaTable& adjoint, const Edges& inputs, const Edges& forward, Edge result,
                            Edge upstream, const std::vector<bool>& wanted) {
  Edges operands = inputs;
  operands.insert(operands.end(), {result, upstream});
  Edges partials = record_formula(adjoint, operands, wanted, forward);
  for (std::size_t j = 0; j < partials.size(); ++j) {
    if (partials[j] == nullptr) continue;
    const bool reads_upstream =
        (adjoint.steps[static_cast<std::size_t>(adjoint.outputs[j])].inputs >> (operands.size() - 1)) != 0;
    if (!reads_upstream) partials[j] = broadcast_like(partials[j], result);
    const auto could_widen = [&](Edge other) { return other != inputs[j] && other->shape.rank() != 0; };
    if (std::any_of(inputs.begin(), inputs.end(), could_widen)) partials[j] = sum_like(partials[j], inputs[j]);
  }
  return partials;
}

}  // namespace weft::detail

// The bridge from formulas, which are types, to ops and tables, which are data.
namespace weft::detail {

/// The base of ops whose inputs broadcast together.
class Broadcasting : public Op {
 public:
  Broadcasting(std::string op_type, DType dtype, Loop loop, bool fallible = false)
      : Op(std::move(op_type), {dtype}, {.elementwise = true, .fallible = fallible}), loop_(loop) {}

  Shapes infer(const Shapes& inputs) const override {
    Shape shape;
    for (const Shape& input : inputs) shape = broadcast(shape, input);
    return {shape};
  }
  Kernel lower(const Binding& /*binding*/) const override { return Map{loop_}; }

 private:
  Loop loop_;
};

/// The node type of every op that is defined as a formula.
class FormulaOp final : public Broadcasting {
 public:
  FormulaOp(const char* op_type, DType dtype, Loop loop, const FormulaTable* rule)
      : Broadcasting(op_type, dtype, loop), rule_(rule) {}

  void gradient(Backward& backward) const override {
    if (rule_ == nullptr) fail<UnimplementedError>("this op defines no gradient");
    const Node& node = backward.node();
    const Edges partials =
        record_adjoint(*rule_, node.inputs, {}, node.output(), backward.upstream_edge(), backward.wanted());
    for (std::size_t i = 0; i < partials.size(); ++i) backward.give(i, partials[i]);
  }

 private:
  const FormulaTable* rule_;
};

template <int I, bool IsMask> using InputOf = In<I, IsMask ? InputKind::mask : InputKind::number>;

/// An application's op on inputs of its own.
template <class Op, class... Args, int... I>
constexpr auto alone(Apply<Op, Args...> /*formula*/, std::integer_sequence<int, I...> /*positions*/) {
  return Apply<Op, InputOf<I, is_mask<Args>>...>{};
}

template <class F> inline constexpr std::uint64_t inputs_of = 0;
template <int I, InputKind Kind>
inline constexpr std::uint64_t inputs_of<In<I, Kind>> = std::uint64_t{1} << unsigned{I};
template <class Op, class... Args>
inline constexpr std::uint64_t inputs_of<Apply<Op, Args...>> = (inputs_of<Args> | ...);

inline namespace WEFT_ISA {

template <class T, class F> const Op& single_op();

/// The op of a formula's outermost step. Logic on masks is the same op whatever the formula's dtype.
template <class T, class Op, class... Args> constexpr auto op_of(Apply<Op, Args...> formula) {
  static_assert(sizeof...(Args) <= max_arity, "weft: an element-wise op takes at most 8 arguments");
  using Alone = decltype(alone(formula, std::make_integer_sequence<int, sizeof...(Args)>{}));
  return &single_op<std::conditional_t<(is_mask<Args> && ...), bool, T>, Alone>;
}

/// The steps of some formulas as data. `Forward` lists the steps of the formula that these are the adjoint of.
template <class T, class Forward, class... Outputs> struct Tabulated {
  using Program = StepsOf<Outputs...>;

  template <int I, InputKind Kind> static constexpr FormulaStep step(In<I, Kind> /*input*/) {
    return {.inputs = inputs_of<In<I, Kind>>, .input = I};
  }
  template <double Value> static constexpr FormulaStep step(Constant<Value> /*constant*/) {
    return {.constant = Value, .forward = Forward::template position<Constant<Value>>};
  }
  template <class Op, class... Args> static constexpr FormulaStep step(Apply<Op, Args...> formula) {
    return {.op = op_of<T>(formula),
            .inputs = inputs_of<Apply<Op, Args...>>,
            .forward = Forward::template position<Apply<Op, Args...>>,
            .arity = sizeof...(Args),
            .args = {Program::template position<Args>...}};
  }
  template <class... S> static constexpr std::array<FormulaStep, sizeof...(S)> all(Steps<S...> /*program*/) {
    return {step(S{})...};
  }

  static constexpr auto steps = all(Program{});
  static constexpr std::array<int, sizeof...(Outputs)> outputs{Program::template position<Outputs>...};

  static constexpr FormulaTable fused(const FormulaTable* adjoint = nullptr) {
    if constexpr (Program::operations > 1) {
      return {dtype_of<T>, steps, outputs, fused_loop<T, Outputs...>, adjoint};
    } else {
      return plain(adjoint);  // a single op has a loop of its own
    }
  }
  static constexpr FormulaTable plain(const FormulaTable* adjoint = nullptr) {
    return {dtype_of<T>, steps, outputs, {}, adjoint};
  }
};

/// The gradients of `F`'s inputs. They read `F`'s stored result in place of computing it again.
template <class T, class F, class Forward, int... I>
auto tabulate_adjoint(std::integer_sequence<int, I...> /*inputs*/) {
  using Result = In<sizeof...(I)>;
  using Upstream = In<sizeof...(I) + 1, InputKind::upstream>;
  return Tabulated<T, Forward, typename Replace<Adjoint<F, Upstream, In<I>>, F, Result>::type...>{};
}

template <class T, class F, class Forward, int Inputs>
using AdjointOf = decltype(tabulate_adjoint<T, F, Forward>(std::make_integer_sequence<int, Inputs>{}));

template <class T, class F> inline constexpr bool has_adjoint = false;
template <Floating T, class Op, class... Args>
inline constexpr bool has_adjoint<T, Apply<Op, Args...>> =
    !is_mask<Apply<Op, Args...>> && is_differentiable<Apply<Op, Args...>>;

template <class T, class F, int Inputs>
inline constexpr FormulaTable fused_adjoint = AdjointOf<T, F, StepsOf<F>, Inputs>::fused();

// A single op's rule has no loop and no adjoint. That ends the recursion: higher orders reach only the ops that
// rules name.
template <class T, class Op, class... Args> constexpr FormulaTable rule_of(Apply<Op, Args...> /*formula*/) {
  return AdjointOf<T, Apply<Op, Args...>, Steps<>, sizeof...(Args)>::plain();
}

template <class Op, class... Args> constexpr const char* name_of(Apply<Op, Args...> /*formula*/) { return Op::name; }

template <class T, class F> const Op& single_op() {
  constexpr DType dtype = is_mask<F> ? DType::boolean : dtype_of<T>;
  if constexpr (has_adjoint<T, F>) {
    static constexpr FormulaTable rule = rule_of<T>(F{});
    static const FormulaOp op(name_of(F{}), dtype, fused_loop<T, F>, &rule);
    return op;
  } else {
    static const FormulaOp op(name_of(F{}), dtype, fused_loop<T, F>, nullptr);
    return op;
  }
}

template <class T, int Inputs, class... Outputs> constexpr FormulaTable tabulate() {
  if constexpr (sizeof...(Outputs) == 1 && (has_adjoint<T, Outputs> && ...)) {
    return Tabulated<T, Steps<>, Outputs...>::fused(&fused_adjoint<T, Outputs..., Inputs>);
  } else {
    return Tabulated<T, Steps<>, Outputs...>::fused();
  }
}

/// Some formulas with their one loop and, for a single one, its adjoint.
template <class T, int Inputs, class... Outputs>
inline constexpr FormulaTable formula_table = tabulate<T, Inputs, Outputs...>();

/// Adds the element-wise `Op` on floating tensors of one dtype, as a plain node.
template <class Op, std::same_as<Edge>... Inputs> Edge add_floating_op(Edge first, Inputs... rest) {
  constexpr Apply<Op, In<0>, std::conditional_t<true, In<0>, Inputs>...> formula;
  const auto op = first->dtype == DType::float32 ? op_of<float>(formula) : op_of<double>(formula);
  return add_node(borrow(op()), {first, rest...}, {}).output();
}

}  // namespace WEFT_ISA
}  // namespace weft::detail

namespace weft::detail {

// An expression's formula is a tree. Its leaves are all input 0 until it is sealed, so that joining two
// expressions renumbers nothing.

template <class F> inline constexpr int leaf_count = 1;
template <class Op, class... Args> inline constexpr int leaf_count<Apply<Op, Args...>> = (leaf_count<Args> + ...);

template <class F> inline constexpr int op_count = 0;
template <class Op, class... Args> inline constexpr int op_count<Apply<Op, Args...>> = (1 + ... + op_count<Args>);

template <int First, InputKind Kind> constexpr In<First, Kind> numbered(In<0, Kind> /*leaf*/) { return {}; }

template <int First, class Op, class... Args> constexpr auto numbered(Apply<Op, Args...> /*tree*/) {
  return []<std::size_t... K>(std::index_sequence<K...>) {
    constexpr auto first_leaf = [](std::size_t arg) { return (First + ... + (K < arg ? leaf_count<Args> : 0)); };
    return Apply<Op, decltype(numbered<first_leaf(K)>(Args{}))...>{};
  }(std::index_sequence_for<Args...>{});
}

inline namespace WEFT_ISA {

/// A tensor whose type also carries the formula that led to it, on elements of type `Lane`. The formula is a hint:
/// sealing checks it against the nodes, so any compatible tensor may be assigned.
template <class F, class Lane, class Plain> class Expression : public Plain {
 public:
  using formula = F;
  using lane_type = Lane;

  Expression() = default;

  Expression& operator=(Plain tensor) {
    Plain::operator=(std::move(tensor));
    return *this;
  }

  // These hide the plain tensor's, which would not seal.
  template <std::same_as<Session> S = Session>
  auto eval(S& session = S::get_default(), const typename S::Feeds& feeds = {}, Location where = {}) const {
    return session.run(*this, feeds, where);
  }
  template <std::same_as<Session> S = Session> auto eval(const typename S::Feeds& feeds, Location where = {}) const {
    return S::get_default().run(*this, feeds, where);
  }
};

template <class F, class Lane, class Plain> void seal(const Expression<F, Lane, Plain>& /*expression*/, Edge result) {
  if constexpr (op_count<F> > 1 || has_adjoint<Lane, F>) {
    attach_if_matching(formula_table<Lane, leaf_count<F>, decltype(numbered<0>(F{}))>, leaf_count<F>, result);
  }
}

}  // namespace WEFT_ISA
}  // namespace weft::detail
// ---- weft/graph/operand.hpp

#include <concepts>
#include <type_traits>

namespace weft {

/// What an op takes: a tensor, or a number or array that becomes a constant. Inside `fuse`, a formula.
template <class X>
concept Operand = TensorLike<X> || Formula<X> || detail::HostValue<X>;

namespace detail {

/// A tensor, or a value that can become one.
template <class X>
concept TensorOrValue = TensorLike<X> || HostValue<X>;

template <class X> struct OperandTraits {
  using Element = ElementFor<HostElement<X>>;
  static constexpr Shape shape = Single<X> ? Shape{} : Shape::unknown();
};
template <TensorLike X> struct OperandTraits<X> {
  using Element = typename X::value_type;
  static constexpr Shape shape = X::static_shape;
};

template <class X> using ElementOf = typename OperandTraits<std::remove_cvref_t<X>>::Element;
template <class X> inline constexpr Shape static_shape_of = OperandTraits<std::remove_cvref_t<X>>::shape;

/// The tensor type that an operand becomes.
template <class X, class T = ElementOf<X>> using TensorFor = TensorOf<T, static_shape_of<X>>;

/// Whether an operand can be of dtype `T`. A plain value adapts, unless that would drop a fraction.
template <class X, class T>
inline constexpr bool fits_dtype =
    std::same_as<ElementOf<X>, T> ||
    (!TensorLike<X> && Numeric<T> && !String<ElementOf<X>> && (Floating<T> || !Floating<ElementOf<X>>));

/// The dtype of an op on these operands: that of the first tensor, or else of the first value.
template <class First, class... Rest> constexpr auto common_element() {
  if constexpr (TensorLike<First> || !(TensorLike<Rest> || ...)) {
    return std::type_identity<ElementOf<First>>{};
  } else {
    return common_element<Rest...>();
  }
}
template <class... Xs> using CommonElement = typename decltype(common_element<Xs...>())::type;

/// The graph of the first tensor among the operands, or else the default one.
template <class... Xs> GraphStore& graph_among(Location where, const Xs&... operands) {
  GraphStore* graph = nullptr;
  const auto consider = [&]<class X>(const X& operand) {
    if constexpr (TensorLike<X>) {
      if (graph == nullptr) graph = Handles::edge(operand, where)->node->graph;
    }
  };
  (consider(operands), ...);
  return graph == nullptr ? default_store() : *graph;
}

/// An operand as a tensor of `T`; a value becomes a constant called `name`.
template <class T, TensorOrValue X> Edge to_edge(GraphStore& graph, const X& operand, Name name = {}) {
  static_assert(fits_dtype<X, T>, "weft: the operands have different dtypes; convert one with weft::cast");
  if constexpr (TensorLike<X>) {
    return edge_of(operand, name.location());
  } else {
    return add_constant<T>(graph, operand, name);
  }
}

template <class T, TensorOrValue X> TensorFor<X, T> to_tensor(GraphStore& graph, const X& operand, Name name = {}) {
  return Handles::wrap<TensorFor<X, T>>(to_edge<T>(graph, operand, name));
}

}  // namespace detail
}  // namespace weft

namespace weft {
namespace detail {

/// Compile time grows faster than a formula, so past this many ops an operand is sealed and a new formula starts.
inline constexpr int max_expression_ops = 12;

template <class... Xs> constexpr std::optional<Shape> static_broadcast() {
  std::optional<Shape> shape = Shape{};
  ((shape = shape ? try_broadcast(*shape, static_shape_of<Xs>) : shape), ...);
  return shape;
}

template <class... Xs> inline constexpr Shape broadcast_shape = static_broadcast<Xs...>().value_or(Shape::unknown());

template <class Op, class T>
inline constexpr bool takes_dtype = std::is_base_of_v<OnFloats, Op>  ? Floating<T>
                                    : std::is_base_of_v<OnBools, Op> ? std::same_as<T, bool>
                                                                     : Numeric<T> || std::is_base_of_v<OnAnyDType, Op>;

/// The dtype that an op computes in. The condition of `where` has no say.
template <class Op, class... Xs> struct LaneOfOp {
  using type = CommonElement<Xs...>;
};
template <class Condition, class... Xs> struct LaneOfOp<Select, Condition, Xs...> : LaneOfOp<void, Xs...> {};

template <class Op, class T, std::size_t Position>
using ArgumentDType = std::conditional_t<std::is_same_v<Op, Select> && Position == 0, bool, T>;

/// How many ops an operand would bring into a formula on `T`. Only a temporary brings any, so that a named result
/// is computed once.
template <class X, class T> inline constexpr int ops_brought = 0;
template <class F, class T, class Plain> inline constexpr int ops_brought<Expression<F, T, Plain>, T> = op_count<F>;

template <class X, class T, bool Extends> struct Subformula {
  using type = InputOf<0, std::is_same_v<T, bool>>;
};
template <class X, class T> struct Subformula<X, T, true> {
  using type = typename X::formula;
};

template <class Op> constexpr const char* default_name() {
  if constexpr (requires { Op::node_name; }) {
    return Op::node_name;
  } else {
    return Op::name;
  }
}

/// Names a node before its operands are made, so that a value among them can be called "mul/y", as in TensorFlow.
class OperandNames {
 public:
  OperandNames(GraphStore& graph, Name name, bool has_values) : name_(name) {
    if (!has_values || graph.finalized) return;
    reserved_ = open_scope(graph, name).text;
    name_ = {reserved_, name.location()};
  }
  OperandNames(const OperandNames&) = delete;
  OperandNames& operator=(const OperandNames&) = delete;
  ~OperandNames() = default;

  Name node() const { return name_; }

  /// The result is valid until the next call.
  Name operand(std::size_t position) {
    if (reserved_.empty()) return name_;
    operand_ = concat(reserved_, position == 0 ? "x" : position == 1 ? "y" : concat("input_", position), "/");
    return {operand_, name_.location()};
  }

 private:
  Name name_;
  std::string reserved_, operand_;
};

inline namespace WEFT_ISA {

template <class T, bool Extends, class X> Edge operand_edge(GraphStore& graph, const X& operand, Name name) {
  if constexpr (Extends) {
    return Handles::edge(operand, name.location());
  } else {
    return to_edge<T>(graph, operand, name);
  }
}

/// Records one node, and returns it with the formula that its temporary operands extend.
template <class Op, class T, class... Xs, std::size_t... I>
auto extend(std::index_sequence<I...> /*positions*/, Name name, const std::remove_cvref_t<Xs>&... operands) {
  constexpr int total = (1 + ... + ops_brought<Xs, T>);
  constexpr int allowance = total <= max_expression_ops ? total : (max_expression_ops - 1) / int{sizeof...(Xs)};
  constexpr std::array extends{(ops_brought<Xs, T> > 0 && ops_brought<Xs, T> <= allowance)...};
  using F = Apply<Op, typename Subformula<Xs, ArgumentDType<Op, T, I>, extends[I]>::type...>;
  using Plain = TensorOf<std::conditional_t<is_mask<F>, bool, T>, broadcast_shape<Xs...>>;

  GraphStore& graph = graph_among(name.location(), operands...);
  OperandNames names(graph, name.value_or(default_name<Op>()), !(TensorLike<Xs> && ...));
  Edges inputs{operand_edge<ArgumentDType<Op, T, I>, extends[I]>(graph, operands, names.operand(I))...};
  const Node& node = add_node(graph, borrow(op_of<T>(F{})()), std::move(inputs), names.node());
  return Handles::wrap<Expression<F, T, Plain>>(node.output());
}

template <class Op, class T, class... Xs, std::size_t... I>
constexpr bool dtypes_agree(std::index_sequence<I...> /*positions*/) {
  return (fits_dtype<Xs, ArgumentDType<Op, T, I>> && ...);
}

/// An element-wise op on formulas, or on tensors and values. A mistake gives one error and a harmless result.
template <class Op, class... Xs> constexpr auto elementwise([[maybe_unused]] Name name, Xs&&... operands) {
  if constexpr ((Formula<Xs> && ...)) {
    return call<Op>(operands...);
  } else if constexpr ((Formula<Xs> || ...)) {
    static_assert(!(Formula<Xs> || ...),
                  "weft: in a formula write a constant as 2_k, and pass any other value to fuse");
    return arg<0>;
  } else {
    using T = typename LaneOfOp<Op, Xs...>::type;
    using Positions = std::index_sequence_for<Xs...>;
    constexpr bool same_dtype = dtypes_agree<Op, T, Xs...>(Positions{});
    constexpr bool broadcasts = static_broadcast<Xs...>().has_value();
    static_assert(same_dtype, "weft: the operands have different dtypes; convert one with weft::cast");
    static_assert(!same_dtype || takes_dtype<Op, T> || !std::is_base_of_v<OnFloats, Op>,
                  "weft: this op needs floating-point operands; convert them with weft::cast");
    static_assert(!same_dtype || takes_dtype<Op, T> || std::is_base_of_v<OnFloats, Op>,
                  "weft: logic needs bool operands and arithmetic needs numbers; convert them with weft::cast");
    static_assert(broadcasts, "weft: the shapes of the operands do not broadcast");
    if constexpr (same_dtype && takes_dtype<Op, T> && broadcasts) {
      return extend<Op, T, Xs...>(Positions{}, name, operands...);
    } else {
      return Tensor<T>();
    }
  }
}

}  // namespace WEFT_ISA

/// The best guess at the caller's line where a function cannot take it as a default argument.
template <class... Xs> constexpr Location location_among(const Xs&... operands) {
  Location where;
  bool from_temporary = false;
  const auto consider = [&]<class X>([[maybe_unused]] const X& operand) {
    if constexpr (TensorLike<X>) {
      if (!from_temporary || IsExpression<X>) where = Handles::location(operand);
      from_temporary = from_temporary || IsExpression<X>;
    }
  };
  (consider(operands), ...);
  return where;
}

}  // namespace detail

inline namespace WEFT_ISA {

/// Applies an element-wise op of your own, which then fuses and differentiates like any other.
template <ElementwiseOp Op, Operand X> constexpr auto apply(X&& x, Name name = {}) {
  return detail::elementwise<Op>(name, std::forward<X>(x));
}

/// Applies an element-wise op of two arguments.
template <ElementwiseOp Op, Operand X, Operand Y> constexpr auto apply(X&& x, Y&& y, Name name = {}) {
  return detail::elementwise<Op>(name, std::forward<X>(x), std::forward<Y>(y));
}

/// Applies an element-wise op of three or more arguments.
template <ElementwiseOp Op, Operand... Xs>
  requires(sizeof...(Xs) > 2)
constexpr auto apply(Xs&&... xs) {
  return detail::elementwise<Op>(detail::location_among(xs...), std::forward<Xs>(xs)...);
}

}  // namespace WEFT_ISA
}  // namespace weft

namespace weft {
namespace detail {

inline constexpr std::size_t max_fused_ops = 24;

/// The dtype of the first operand that is not a mask, with tensors before plain values.
template <class First, class... Rest> constexpr auto fused_element() {
  constexpr auto is_number_tensor = []<class X>(std::type_identity<X>) {
    return TensorLike<X> && Numeric<ElementOf<X>>;
  };
  if constexpr (is_number_tensor(std::type_identity<First>{}) ||
                !(is_number_tensor(std::type_identity<Rest>{}) || ...)) {
    return ElementOf<First>{};
  } else {
    return fused_element<Rest...>();
  }
}

template <class T, class F> inline constexpr bool step_takes_dtype = true;
template <class T, class Op, class... Args>
inline constexpr bool step_takes_dtype<T, Apply<Op, Args...>> =
    takes_dtype<Op, std::conditional_t<(is_mask<Args> && ...), bool, T>>;

template <class T, class... S> constexpr bool steps_take_dtype(Steps<S...> /*steps*/) {
  return (step_takes_dtype<T, S> && ...);
}

inline namespace WEFT_ISA {

template <class T, class... Xs> struct Fusion {
  template <class X> using DTypeOf = std::conditional_t<std::is_same_v<ElementOf<X>, bool>, bool, T>;

  template <class Function, int... I>
  static auto trace(const Function& function, std::integer_sequence<int, I...> /*all*/) {
    return function(InputOf<I, std::is_same_v<DTypeOf<Xs>, bool>>{}...);
  }

  /// A result has the shape of the operands that it depends on.
  template <class F>
  static constexpr Shape result_shape = [] {
    Shape shape;
    std::uint64_t used = inputs_of<F>;
    ((shape = (used & 1U) != 0 ? broadcast(shape, static_shape_of<Xs>) : shape, used >>= 1U), ...);
    return shape;
  }();
  template <class F> using Result = TensorOf<std::conditional_t<is_mask<F>, bool, T>, result_shape<F>>;

  template <Formula... Fs> static auto record(std::tuple<Fs...> /*formulas*/, Location where, const Xs&... operands) {
    constexpr bool small_enough = StepsOf<Fs...>::operations <= max_fused_ops;
    static_assert(small_enough, "weft: fuse takes at most 24 distinct ops; split the lambda in two");
    static_assert(steps_take_dtype<T>(StepsOf<Fs...>{}),
                  "weft: an op in the lambda does not take this dtype; use cast");
    if constexpr (small_enough && steps_take_dtype<T>(StepsOf<Fs...>{})) {
      GraphStore& graph = graph_among(where, operands...);
      const OpScope scope(graph, {"fuse", where});
      const Edges inputs{as_input(to_edge<DTypeOf<Xs>>(graph, operands, where), where)...};
      const Edges results =
          record_formula(formula_table<T, sizeof...(Xs), Fs...>, inputs, std::vector<bool>(sizeof...(Fs), true));
      auto next = results.begin();
      return std::tuple<Result<Fs>...>{Handles::wrap<Result<Fs>>(*next++)...};
    } else {
      return std::tuple<Result<Fs>...>{};
    }
  }

  template <Formula F> static auto record(F formula, Location where, const Xs&... operands) {
    return std::get<0>(record(std::tuple<F>{formula}, where, operands...));
  }
};

}  // namespace WEFT_ISA
}  // namespace detail

inline namespace WEFT_ISA {

/// Calls `function` on formulas that stand for the operands, and computes its result, or its tuple of results, in one
/// loop in which repeated operands and subterms are shared.
template <class Function, Operand... Xs>
  requires(sizeof...(Xs) > 0 && sizeof...(Xs) + 2 <= detail::max_loop_operands)
auto fuse(const Function& function, Xs... operands) {
  using T = decltype(detail::fused_element<Xs...>());
  static_assert(detail::static_broadcast<Xs...>().has_value(), "weft: the shapes of the operands do not broadcast");
  using Fusion = detail::Fusion<T, Xs...>;
  return Fusion::record(Fusion::trace(function, std::make_integer_sequence<int, sizeof...(Xs)>{}),
                        detail::location_among(operands...), operands...);
}

}  // namespace WEFT_ISA
}  // namespace weft
// ---- weft/graph/gradients.hpp

#include <concepts>
#include <cstdint>
#include <string>
#include <tuple>
#include <vector>

// ---- weft/graph/backprop.hpp

#include <algorithm>
#include <cstddef>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

// ---- weft/graph/walk.hpp

#include <algorithm>
#include <unordered_set>
#include <vector>

namespace weft::detail {

inline Nodes nodes_of(const Edges& edges) {
  Nodes nodes;
  nodes.reserve(edges.size());
  for (const Edge edge : edges) nodes.push_back(edge->node);
  return nodes;
}

/// The `roots` and all that `follow(node, next)` leads to from them, in creation order. It does not recurse, so a
/// graph may be of any depth.
template <class Follow> Nodes ancestors(Nodes roots, const Follow& follow) {
  Nodes found;
  std::unordered_set<const Node*> seen;
  while (!roots.empty()) {
    const Node* node = roots.back();
    roots.pop_back();
    if (!seen.insert(node).second) continue;
    found.push_back(node);
    follow(*node, roots);
  }
  std::sort(found.begin(), found.end(), [](const Node* a, const Node* b) { return a->id < b->id; });
  return found;
}

}  // namespace weft::detail

namespace weft::detail::inline WEFT_ISA {

/// One backward sweep over the graph, which adds the nodes of the gradients.
class Backprop {
 public:
  /// Gradients flow to the `sources`, and through none of the `stops`.
  Backprop(const Edges& targets, const Edges& sources, const Edges& stops = {})
      : sources_(sources.begin(), sources.end()), stops_(stops.begin(), stops.end()) {
    std::size_t first_id = ~std::size_t{0};
    for (const Edge source : sources) first_id = std::min(first_id, source->node->id);
    nodes_ = ancestors(nodes_of(targets), [&](const Node& node, Nodes& next) {
      for (const Edge input : node.inputs) {
        if (input->node->id >= first_id && !stops_.contains(input)) next.push_back(input->node);
      }
    });
    connected_ = sources_;
    for (const Node* node : nodes_) {
      const std::vector<bool> wanted = wanted_inputs(*node);
      if (std::find(wanted.begin(), wanted.end(), true) == wanted.end()) continue;
      for (const Output& output : node->outputs) {
        if (!stops_.contains(&output)) connected_.insert(&output);
      }
    }
  }

  /// Adds to the gradient that has reached a tensor.
  void accumulate(Edge tensor, Edge gradient) {
    if (gradient == nullptr || !is_connected(tensor)) return;
    gradient = visible_stand_in(gradient);
    const auto [entry, is_first] = gradients_.try_emplace(tensor, gradient);
    if (!is_first) entry->second = add_floating_op<Add>(entry->second, gradient);
  }

  void sweep() {
    if (nodes_.empty()) return;
    const GraphStore* graph = nodes_[0]->graph;
    // Gradients read what the forward ops read, whatever control dependencies they are built under.
    const Scoped<ControlInputs> same_reads(graph, {Scoped<ControlInputs>::current(graph).nodes, false});
    const std::string prefix = Scoped<NamePrefix>::current(graph).text;
    for (auto node = nodes_.rbegin(); node != nodes_.rend(); ++node) {
      const Scoped<NamePrefix> names(graph, {concat(prefix, (*node)->name, "_grad/")});
      const Scoped<Site> site(graph, {(*node)->location});
      try {
        pass_back(**node);
      } catch (Error& error) {
        (*node)->blame(error);
        error.add_context("in the gradient of ", "");
        throw;
      }
    }
  }

  /// The gradient of a source, or null if none has reached it.
  Edge gradient(Edge tensor) const {
    const auto found = gradients_.find(tensor);
    return found == gradients_.end() ? nullptr : found->second;
  }

 private:
  bool is_connected(Edge tensor) const { return is_floating(tensor->dtype) && connected_.contains(tensor); }

  std::vector<bool> wanted_inputs(const Node& node) const {
    std::vector<bool> wanted(node.inputs.size());
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      const Use use = node.op->use(i);
      wanted[i] = use != Use::shape && use != Use::update && use != Use::overwrite && is_connected(node.inputs[i]);
    }
    return wanted;
  }

  void pass_back(const Node& node) {
    Edges upstream;
    for (const Output& output : node.outputs)
      upstream.push_back(stops_.contains(&output) ? nullptr : gradient(&output));
    std::vector<bool> wanted = wanted_inputs(node);
    if (std::count(upstream.begin(), upstream.end(), nullptr) == std::ssize(upstream)) return;
    if (std::find(wanted.begin(), wanted.end(), true) == wanted.end()) return;

    const Region* region = node.region.load(std::memory_order_acquire);
    if (region != nullptr && region->table->adjoint != nullptr && !is_cut(*region)) {
      return pass_back(*region, upstream[0]);
    }
    Backward backward(node, std::move(upstream), std::move(wanted));
    if (node.gradient_override.empty()) {
      node.op->gradient(backward);
    } else {
      apply_registered_rule(backward);
    }
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (backward.wants(i)) accumulate(node.inputs[i], backward.results()[i]);
    }
  }

  static void apply_registered_rule(Backward& backward) {
    const Node& node = backward.node();
    Gradients upstream;
    for (const Output& output : node.outputs) {
      const Edge arrived = backward.upstream_edge(static_cast<std::size_t>(output.index));
      upstream.push_back(Handles::wrap(arrived == nullptr ? full_like(&output, 0) : arrived));
    }
    const auto in_its_graph = Graph(*node.graph).as_default();
    const Gradients results = GradientRules::find(*node.graph, node.gradient_override)(Operation(node), upstream);
    if (results.size() != node.inputs.size()) {
      fail("rule '", node.gradient_override, "' gave ", results.size(), " gradients for ", node.inputs.size(),
           " inputs");
    }
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (!results[i] || !backward.wants(i)) continue;
      if (results[i].dtype() != node.inputs[i]->dtype) {
        fail("rule '", node.gradient_override, "' gave a ", to_string(results[i].dtype()), " gradient for '",
             node.inputs[i]->name(), "'");
      }
      backward.give(i, sum_like(edge_of(results[i]), node.inputs[i]));
    }
  }

  /// Gradient that reaches an interior node by another way goes on through that node's own rule, and the two add up.
  void pass_back(const Region& region, Edge upstream) {
    std::vector<bool> wanted;
    for (const Edge input : region.inputs) wanted.push_back(input != nullptr && is_connected(input));
    const Edges partials =
        record_adjoint(*region.table->adjoint, region.inputs, region.steps, region.outputs[0], upstream, wanted);
    for (std::size_t i = 0; i < partials.size(); ++i) accumulate(region.inputs[i], partials[i]);
  }

  /// Whether the sweep has to stop inside a region.
  bool is_cut(const Region& region) const {
    for (std::size_t i = 0; i < region.steps.size(); ++i) {
      const Edge step = region.steps[i];
      if (region.table->steps[i].input >= 0) continue;
      if (!step->node->gradient_override.empty()) return true;
      if (step != region.outputs[0] && (sources_.contains(step) || stops_.contains(step))) return true;
    }
    return false;
  }

  std::unordered_set<Edge> sources_, stops_, connected_;
  Nodes nodes_;
  std::unordered_map<Edge, Edge> gradients_;
};

}  // namespace weft::detail::inline WEFT_ISA

namespace weft {

/// What to give for a tensor that the differentiated one does not depend on.
enum class UnconnectedGradients : std::uint8_t { none, zero };

/// The keyword arguments of `gradients`.
struct GradientOptions {
  /// The gradient that flows into each target, broadcast to its shape; ones where there is none.
  std::vector<AnyTensor> grad_ys{};
  /// Tensors to treat as constants.
  std::vector<AnyTensor> stop_gradients{};
  UnconnectedGradients unconnected_gradients = UnconnectedGradients::none;
  std::string name = "gradients";
};

namespace detail::inline WEFT_ISA {

inline Edge seed_for(Edge target, const AnyTensor& upstream, Location where) {
  if (!upstream) return full_like(target, 1);
  const Edge seed = edge_of(upstream);
  if (seed->dtype != target->dtype) {
    fail("the upstream gradient for '", target->name(), "' is ", to_string(seed->dtype), ", not ",
         to_string(target->dtype), " (at ", where, ")");
  }
  return broadcast_like(seed, target);
}

/// The gradients of the sum of all targets; null for a source that is not connected.
inline Edges differentiate(const Edges& targets, const Edges& sources, const GradientOptions& options, Location where) {
  if (targets.empty()) fail("gradients needs a tensor to differentiate (at ", where, ")");
  if (!options.grad_ys.empty() && options.grad_ys.size() != targets.size()) {
    fail("gradients got ", options.grad_ys.size(), " grad_ys for ", targets.size(), " targets (at ", where, ")");
  }
  for (const Edges* tensors : {&targets, &sources}) {
    for (const Edge tensor : *tensors) {
      if (tensor->node->graph == targets[0]->node->graph) continue;
      fail("gradients: '", tensor->name(), "' belongs to another graph (at ", where, ")");
    }
  }
  const OpScope scope(targets[0], {options.name, where});
  Backprop backprop(targets, sources, edges_of(options.stop_gradients, where));
  for (std::size_t i = 0; i < targets.size(); ++i) {
    backprop.accumulate(targets[i],
                        seed_for(targets[i], options.grad_ys.empty() ? AnyTensor() : options.grad_ys[i], where));
  }
  backprop.sweep();
  Edges results;
  for (const Edge source : sources) {
    Edge result = backprop.gradient(source);
    if (result == nullptr && options.unconnected_gradients == UnconnectedGradients::zero) result = full_like(source, 0);
    if (result != nullptr) refine_shape(result, source->shape, where);
    results.push_back(result);
  }
  return results;
}

template <class Result> Result as_gradient(Edge gradient, Edge source) {
  return gradient == nullptr ? Handles::missing_gradient<Result>(source) : Handles::wrap<Result>(gradient);
}

template <class X> struct ListedElement {
  using type = ValueOf<X>;
};
template <class X> struct ListedElement<std::vector<X>> : ListedElement<X> {};

template <class Y> inline constexpr bool is_target = TensorLike<Y>;
template <TensorLike Y> inline constexpr bool is_target<std::vector<Y>> = true;

template <class Y> Edges target_edges(const Y& y, Location where) {
  if constexpr (TensorLike<Y>) {
    return {edge_of(y, where)};
  } else {
    return edges_of(y, where);
  }
}

template <class... Xs> constexpr bool check_differentiable() {
  constexpr bool floating = (Floating<typename ListedElement<Xs>::type> && ...);
  static_assert(floating, "weft: only floating-point tensors have gradients");
  return floating;
}

}  // namespace detail::inline WEFT_ISA

/// What can be differentiated: a tensor, or a vector of tensors whose gradients add up.
template <class Y>
concept GradientTarget = detail::is_target<Y>;

inline namespace WEFT_ISA {

/// The gradients of the sum of `y`'s elements with respect to a tuple of tensors, as a tuple.
template <GradientTarget Y, TensorLike... Xs>
std::tuple<detail::PlainOf<Xs>...> gradients(const Y& y, const std::tuple<Xs...>& xs,
                                             const GradientOptions& options = {}, Location where = {}) {
  if constexpr (detail::check_differentiable<Y, std::remove_cvref_t<Xs>...>()) {
    const detail::Edges sources =
        std::apply([&](const auto&... x) { return detail::Edges{detail::edge_of(x, where)...}; }, xs);
    const detail::Edges results = detail::differentiate(detail::target_edges(y, where), sources, options, where);
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return std::tuple<detail::PlainOf<Xs>...>{detail::as_gradient<detail::PlainOf<Xs>>(results[I], sources[I])...};
    }(std::index_sequence_for<Xs...>{});
  } else {
    return {};
  }
}

/// The gradients with respect to a vector of tensors or variables, as a vector.
template <GradientTarget Y, TensorLike X>
std::vector<detail::PlainOf<X>> gradients(const Y& y, const std::vector<X>& xs, const GradientOptions& options = {},
                                          Location where = {}) {
  std::vector<detail::PlainOf<X>> list;
  if constexpr (detail::check_differentiable<Y, X>()) {
    const detail::Edges sources = detail::edges_of(xs, where);
    const detail::Edges results = detail::differentiate(detail::target_edges(y, where), sources, options, where);
    for (std::size_t i = 0; i < results.size(); ++i) {
      list.push_back(detail::as_gradient<detail::PlainOf<X>>(results[i], sources[i]));
    }
  }
  return list;
}

/// The gradient with respect to one tensor, as a tuple of one.
template <GradientTarget Y, TensorLike X>
std::tuple<detail::PlainOf<X>> gradients(const Y& y, const X& x, const GradientOptions& options = {},
                                         Location where = {}) {
  return gradients(y, std::tuple<const X&>(x), options, where);
}

/// The gradients with respect to several tensors, as a tuple.
template <GradientTarget Y, Element T, Dim... Dims, TensorLike... Xs>
  requires(sizeof...(Xs) > 0)
auto gradients(const Y& y, Tensor<T, Dims...> x, const Xs&... xs) {
  return gradients(y, std::tie(x, xs...), {}, detail::Handles::location(x));
}

}  // namespace WEFT_ISA
}  // namespace weft
// ---- weft/graph/graphviz.hpp

#include <string>
#include <string_view>

namespace weft {
namespace detail {

/// Text for a Graphviz label, in which a user's op name stays text.
inline std::string escaped_label(std::string_view text) {
  std::string label;
  for (const char c : text) {
    if (c == '"' || c == '\\') label += '\\';
    label += c == '&' ? "&amp;" : std::string(1, static_cast<unsigned char>(c) < ' ' ? ' ' : c);
  }
  return label;
}

}  // namespace detail

/// The graph in Graphviz's `dot` language. Control edges are dashed, and the ops of branches and loop bodies grey.
inline std::string to_graphviz(const Graph& graph = get_default_graph()) {
  using detail::concat;
  std::string text = "digraph weft {\n  node [shape=box];\n";
  for (const Operation& operation : graph.get_operations()) {
    const detail::Node& node = node_of(operation);
    text += concat("  n", node.id, " [label=\"", detail::escaped_label(node.name), "\\n",
                   detail::escaped_label(node.op->type), "\"", node.body != nullptr ? ", style=filled" : "", "];\n");
    for (const detail::Edge input : node.inputs) {
      text += concat("  n", input->node->id, " -> n", node.id, " [label=\"", to_string(input->dtype), " ", input->shape,
                     "\"];\n");
    }
    for (const detail::Node* input : node.control_inputs)
      text += concat("  n", input->id, " -> n", node.id, " [style=dashed];\n");
  }
  return text + "}\n";
}

}  // namespace weft
// ---- weft/kernel/build_info.hpp

#include <cstddef>
#include <ostream>
#include <string_view>

namespace weft {

/// What a translation unit's kernels were compiled for.
struct BuildInfo {
  std::string_view version;
  /// xsimd's name for it, such as "sse2" or "fma3+avx2".
  std::string_view instruction_set;
  std::size_t vector_bits;

  friend std::ostream& operator<<(std::ostream& out, const BuildInfo& info) {
    return out << "weft " << info.version << ", " << info.instruction_set << " (" << info.vector_bits
               << "-bit vectors)";
  }
};

inline namespace WEFT_ISA {

/// Tells which instruction set the calling file's kernels use.
constexpr BuildInfo build_info() { return {"0.1.0", xsimd::default_arch::name(), 32 * detail::lanes<float>}; }

}  // namespace WEFT_ISA
}  // namespace weft
// ---- weft/ops/activations.hpp

#include <numbers>
#include <utility>

// ---- weft/ops/math.hpp

#include <concepts>
#include <type_traits>
#include <utility>

// ---- weft/formula/activations.hpp

#include <tuple>

// Where it can, a gradient reads the result `y` and not the argument, which the run then need not keep.
namespace weft::detail {

struct Tanh : Transcendental {
  static constexpr auto name = "Tanh";
  static auto value(auto x) { return simd::tanh(x); }
  static constexpr auto gradient(auto g, auto y, auto /*x*/) { return std::tuple{g * (1_k - y * y)}; }
};

struct Sigmoid : Transcendental {
  static constexpr auto name = "Sigmoid";
  static auto value(auto x) { return simd::sigmoid(x); }
  static constexpr auto gradient(auto g, auto y, auto /*x*/) { return std::tuple{g * y * (1_k - y)}; }
};

struct Softplus : Transcendental {
  static constexpr auto name = "Softplus";
  static auto value(auto x) { return simd::softplus(x); }
  static constexpr auto gradient(auto g, auto /*y*/, auto x) { return std::tuple{g * call<Sigmoid>(x)}; }
};

struct Silu : Transcendental {
  static constexpr auto name = "Silu";
  static auto value(auto x) { return x * simd::sigmoid(x); }
  static constexpr auto gradient(auto g, auto y, auto x) {
    const auto gate = call<Sigmoid>(x);
    return std::tuple{g * (gate + y * (1_k - gate))};
  }
};

struct Relu {
  static constexpr auto name = "Relu";
  static constexpr auto value(auto x) { return simd::at_least(x, 0); }
  static constexpr auto gradient(auto g, auto y, auto /*x*/) { return std::tuple{only_where(y > 0_k, g)}; }
};

struct Relu6 {
  static constexpr auto name = "Relu6";
  static constexpr auto value(auto x) { return simd::at_most(simd::at_least(x, 0), 6); }
  static constexpr auto gradient(auto g, auto y, auto /*x*/) { return std::tuple{only_where(y > 0_k && y < 6_k, g)}; }
};

struct LeakyRelu : OnFloats {
  static constexpr auto name = "LeakyRelu";
  template <class V> static constexpr V value(V x, V alpha) {
    return simd::select(x > simd::splat<V>(0), x, V(alpha * x));
  }
  static constexpr auto gradient(auto g, auto /*y*/, auto x, auto alpha) {
    return std::tuple{call<Select>(x > 0_k, g, g * alpha), call<Select>(x > 0_k, 0_k, g * x)};
  }
};

struct Elu : Transcendental {
  static constexpr auto name = "Elu";
  template <class V> static V value(V x) { return simd::select(x < simd::splat<V>(0), simd::expm1_nonpositive(x), x); }
  static constexpr auto gradient(auto g, auto y, auto /*x*/) {
    return std::tuple{call<Select>(y < 0_k, g * (y + 1_k), g)};
  }
};

struct Selu : Transcendental {
  static constexpr auto name = "Selu";
  static constexpr double scale = 1.0507009873554804934;
  static constexpr double depth = 1.7580993408473768599;
  template <class V> static V value(V x) {
    return simd::select(x < simd::splat<V>(0), simd::splat<V>(depth) * simd::expm1_nonpositive(x),
                        simd::splat<V>(scale) * x);
  }
  static constexpr auto gradient(auto g, auto y, auto /*x*/) {
    return std::tuple{g * call<Select>(y < 0_k, y + k<depth>, k<scale>)};
  }
};

}  // namespace weft::detail
// ---- weft/ops/cast.hpp

#include <concepts>
#include <type_traits>

namespace weft {
namespace detail::inline WEFT_ISA {

template <class To, class From> Edge add_cast(Edge x, Name name);

template <class To, class From> class Cast final : public Broadcasting {
 public:
  Cast() : Broadcasting("Cast", dtype_of<To>, Loop{&convert_elements<To, From>}) {}

  void gradient([[maybe_unused]] Backward& backward) const override {
    if constexpr (Floating<To> && Floating<From>) backward.give(0, add_cast<From, To>(backward.upstream_edge(), {}));
  }
};

template <class To, class From> Edge add_cast(Edge x, [[maybe_unused]] Name name) {
  if constexpr (std::same_as<To, From>) {
    return x;
  } else {
    return add_node(make_op<Cast<To, From>>(), {x}, name).output();
  }
}

/// Whether operands that include a tensor are integers of one dtype.
template <class... Xs> constexpr bool are_integers() {
  if constexpr ((Formula<Xs> || ...)) {
    return false;
  } else {
    using T = CommonElement<Xs...>;
    return Numeric<T> && !Floating<T> && ((!TensorLike<Xs> || std::same_as<ElementOf<Xs>, T>) && ...);
  }
}

/// An operand in a floating dtype.
template <class T, class X> auto promote(const X& operand, [[maybe_unused]] Name name) {
  if constexpr (TensorLike<X>) {
    return Handles::wrap<TensorFor<X, T>>(add_cast<T, ValueOf<X>>(edge_of(operand, name.location()), name.location()));
  } else if constexpr (Number<X>) {
    return static_cast<T>(operand);
  } else {
    xt::xarray<T> converted;
    const Shape shape = shape_of(operand);
    converted.resize(xt::dynamic_shape<std::size_t>(shape.begin(), shape.end()));
    copy_elements(operand, converted.data());
    return converted;
  }
}

}  // namespace detail::inline WEFT_ISA

inline namespace WEFT_ISA {

/// Converts to another dtype. A float truncates toward zero and saturates, NaN becomes 0, and an integer wraps.
template <Element To, Element From, Dim... Dims> Tensor<To, Dims...> cast(Tensor<From, Dims...> x, Name name = {}) {
  return detail::Handles::wrap<Tensor<To, Dims...>>(
      detail::add_cast<To, From>(detail::edge_of(x, name.location()), name));
}

}  // namespace WEFT_ISA
}  // namespace weft
// ---- weft/ops/integer_math.hpp

#include <cstdint>
#include <type_traits>

// Integer arithmetic that can fail, and so is no formula.
namespace weft::detail {

template <class X, class Y> constexpr bool computes_in_integers() {
  if constexpr (Formula<X> || Formula<Y>) {
    return false;
  } else {
    return Numeric<CommonElement<X, Y>> && !Floating<CommonElement<X, Y>>;
  }
}

/// Adds an op that calls `Function`, which may throw, on each pair of broadcast elements.
template <auto Function, class X, class Y>
auto checked_elementwise(const char* type, Name name, const X& x, const Y& y) {
  using T = CommonElement<X, Y>;
  static_assert(static_broadcast<X, Y>().has_value(), "weft: the shapes of the operands do not broadcast");
  GraphStore& graph = graph_among(name.location(), x, y);
  OperandNames names(graph, name.value_or(type), !(TensorLike<X> && TensorLike<Y>));
  const Edges inputs{to_edge<T>(graph, x, names.operand(0)), to_edge<T>(graph, y, names.operand(1))};
  return add_op<TensorOf<T, broadcast_shape<X, Y>>>(
      make_op<Broadcasting>(type, dtype_of<T>, Loop{&map_elements<Function, T, T, T>}, true), inputs, names.node());
}

/// A result that is too large wraps.
template <class T> T integer_pow(T base, T power) {
  if constexpr (std::is_signed_v<T>) {
    if (power < 0) fail("an integer cannot be raised to the negative power ", power);
  }
  std::uint64_t result = 1;
  for (auto factor = static_cast<std::uint64_t>(base); power != 0; power /= 2, factor *= factor) {
    if (power % 2 != 0) result *= factor;
  }
  return static_cast<T>(result);
}

}  // namespace weft::detail

// Element-wise functions of tensors, numbers and arrays, which broadcast, and of formulas.
namespace weft::inline WEFT_ISA {

/// `x + y`.
template <Operand X, Operand Y> constexpr auto add(X&& x, Y&& y, Name name = {}) {
  return detail::elementwise<detail::Add>(name, std::forward<X>(x), std::forward<Y>(y));
}

/// `x - y`.
template <Operand X, Operand Y> constexpr auto subtract(X&& x, Y&& y, Name name = {}) {
  return detail::elementwise<detail::Sub>(name, std::forward<X>(x), std::forward<Y>(y));
}

/// `x * y`.
template <Operand X, Operand Y> constexpr auto multiply(X&& x, Y&& y, Name name = {}) {
  return detail::elementwise<detail::Mul>(name, std::forward<X>(x), std::forward<Y>(y));
}

/// `x / y`. As in TensorFlow, integers divide as doubles, and `uint8` as floats.
template <Operand X, Operand Y> constexpr auto divide(X&& x, Y&& y, Name name = {}) {
  if constexpr (detail::are_integers<X, Y>()) {
    using T = std::conditional_t<std::same_as<detail::CommonElement<X, Y>, std::uint8_t>, float, double>;
    return detail::elementwise<detail::Div>(name, detail::promote<T>(x, name), detail::promote<T>(y, name));
  } else {
    return detail::elementwise<detail::Div>(name, std::forward<X>(x), std::forward<Y>(y));
  }
}

/// `x` to the power `y`; a negative power of an integer throws.
template <Operand X, Operand Y> constexpr auto pow(X&& x, Y&& y, Name name = {}) {
  if constexpr (detail::computes_in_integers<X, Y>()) {
    return detail::checked_elementwise<&detail::integer_pow<detail::CommonElement<X, Y>>>("Pow", name, x, y);
  } else {
    return detail::elementwise<detail::Pow>(name, std::forward<X>(x), std::forward<Y>(y));
  }
}

/// The larger of `x` and `y`, or NaN if either is.
template <Operand X, Operand Y> constexpr auto maximum(X&& x, Y&& y, Name name = {}) {
  return detail::elementwise<detail::Maximum>(name, std::forward<X>(x), std::forward<Y>(y));
}

/// The smaller of `x` and `y`, or NaN if either is.
template <Operand X, Operand Y> constexpr auto minimum(X&& x, Y&& y, Name name = {}) {
  return detail::elementwise<detail::Minimum>(name, std::forward<X>(x), std::forward<Y>(y));
}

/// `(x - y) * (x - y)`.
template <Operand X, Operand Y> constexpr auto squared_difference(X&& x, Y&& y, Name name = {}) {
  return detail::elementwise<detail::SquaredDifference>(name, std::forward<X>(x), std::forward<Y>(y));
}

/// `-x`.
template <Operand X> constexpr auto negative(X&& x, Name name = {}) {
  return detail::elementwise<detail::Neg>(name, std::forward<X>(x));
}

/// The magnitude of `x`.
template <Operand X> constexpr auto abs(X&& x, Name name = {}) {
  return detail::elementwise<detail::Abs>(name, std::forward<X>(x));
}

/// -1, 0 or 1, by the sign of `x`.
template <Operand X> constexpr auto sign(X&& x, Name name = {}) {
  return detail::elementwise<detail::Sign>(name, std::forward<X>(x));
}

/// `x * x`.
template <Operand X> constexpr auto square(X&& x, Name name = {}) {
  return detail::elementwise<detail::Square>(name, std::forward<X>(x));
}

/// `1 / x`.
template <Operand X> constexpr auto reciprocal(X&& x, Name name = {}) {
  return detail::elementwise<detail::Reciprocal>(name, std::forward<X>(x));
}

/// The square root.
template <Operand X> constexpr auto sqrt(X&& x, Name name = {}) {
  return detail::elementwise<detail::Sqrt>(name, std::forward<X>(x));
}

/// `1 / sqrt(x)`.
template <Operand X> constexpr auto rsqrt(X&& x, Name name = {}) {
  return detail::elementwise<detail::Rsqrt>(name, std::forward<X>(x));
}

/// `e` to the power `x`.
template <Operand X> constexpr auto exp(X&& x, Name name = {}) {
  return detail::elementwise<detail::Exp>(name, std::forward<X>(x));
}

/// `exp(x) - 1`, accurate near 0.
template <Operand X> constexpr auto expm1(X&& x, Name name = {}) {
  return detail::elementwise<detail::Expm1>(name, std::forward<X>(x));
}

/// The natural logarithm.
template <Operand X> constexpr auto log(X&& x, Name name = {}) {
  return detail::elementwise<detail::Log>(name, std::forward<X>(x));
}

/// `log(1 + x)`, accurate near 0.
template <Operand X> constexpr auto log1p(X&& x, Name name = {}) {
  return detail::elementwise<detail::Log1p>(name, std::forward<X>(x));
}

/// The sine.
template <Operand X> constexpr auto sin(X&& x, Name name = {}) {
  return detail::elementwise<detail::Sin>(name, std::forward<X>(x));
}

/// The cosine.
template <Operand X> constexpr auto cos(X&& x, Name name = {}) {
  return detail::elementwise<detail::Cos>(name, std::forward<X>(x));
}

/// The error function.
template <Operand X> constexpr auto erf(X&& x, Name name = {}) {
  return detail::elementwise<detail::Erf>(name, std::forward<X>(x));
}

/// The hyperbolic tangent.
template <Operand X> constexpr auto tanh(X&& x, Name name = {}) {
  return detail::elementwise<detail::Tanh>(name, std::forward<X>(x));
}

/// `1 / (1 + exp(-x))`.
template <Operand X> constexpr auto sigmoid(X&& x, Name name = {}) {
  return detail::elementwise<detail::Sigmoid>(name, std::forward<X>(x));
}

/// `log(1 + exp(x))`, without overflow.
template <Operand X> constexpr auto softplus(X&& x, Name name = {}) {
  return detail::elementwise<detail::Softplus>(name, std::forward<X>(x));
}

/// The nearest whole number that is not above `x`.
template <Operand X> constexpr auto floor(X&& x, Name name = {}) {
  return detail::elementwise<detail::Floor>(name, std::forward<X>(x));
}

/// The nearest whole number that is not below `x`.
template <Operand X> constexpr auto ceil(X&& x, Name name = {}) {
  return detail::elementwise<detail::Ceil>(name, std::forward<X>(x));
}

/// The nearest whole number, with halves to even.
template <Operand X> constexpr auto round(X&& x, Name name = {}) {
  return detail::elementwise<detail::Round>(name, std::forward<X>(x));
}

}  // namespace weft::inline WEFT_ISA

namespace weft::nn {

using weft::sigmoid;
using weft::softplus;
using weft::tanh;

/// The keyword arguments of `gelu`.
struct GeluOptions {
  /// Whether to use the tanh form in place of `erf`.
  bool approximate = false;
};

inline namespace WEFT_ISA {

/// `max(x, 0)`; NaN stays NaN.
template <Operand X> constexpr auto relu(X&& x, Name name = {}) {
  return detail::elementwise<detail::Relu>(name, std::forward<X>(x));
}

/// `min(max(x, 0), 6)`.
template <Operand X> constexpr auto relu6(X&& x, Name name = {}) {
  return detail::elementwise<detail::Relu6>(name, std::forward<X>(x));
}

/// `x` if it is positive, otherwise `exp(x) - 1`.
template <Operand X> constexpr auto elu(X&& x, Name name = {}) {
  return detail::elementwise<detail::Elu>(name, std::forward<X>(x));
}

/// The scaled `elu` of self-normalizing networks.
template <Operand X> constexpr auto selu(X&& x, Name name = {}) {
  return detail::elementwise<detail::Selu>(name, std::forward<X>(x));
}

/// `x * sigmoid(x)`, also known as swish.
template <Operand X> constexpr auto silu(X&& x, Name name = {}) {
  return detail::elementwise<detail::Silu>(name, std::forward<X>(x));
}

/// `x` if it is positive, otherwise `alpha * x`.
template <Operand X, Operand Alpha> constexpr auto leaky_relu(X&& x, Alpha&& alpha, Name name = {}) {
  return detail::elementwise<detail::LeakyRelu>(name, std::forward<X>(x), std::forward<Alpha>(alpha));
}

/// `leaky_relu` with TensorFlow's slope of 0.2.
template <Operand X> constexpr auto leaky_relu(X&& x, Name name = {}) {
  if constexpr (Formula<X>) {
    return leaky_relu(x, 0.2_k);
  } else {
    return leaky_relu(std::forward<X>(x), 0.2, name);
  }
}

/// `x` times the standard normal distribution function of `x`.
template <Formula X> constexpr auto gelu(X x) {
  return 0.5_k * x * (1_k + weft::erf(x * detail::k<1 / std::numbers::sqrt2>));
}

/// `x` times the standard normal distribution function of `x`, or its approximation by `tanh`.
template <Floating T, Dim... Dims>
Tensor<T, Dims...> gelu(Tensor<T, Dims...> x, GeluOptions options = {}, Location where = {}) {
  const detail::OpScope scope(detail::edge_of(x, where), {"Gelu", where});
  if (!options.approximate) return fuse([](auto v) { return gelu(v); }, x);
  constexpr auto scale = detail::k<std::numbers::sqrt2 * std::numbers::inv_sqrtpi>;
  return fuse([=](auto v) { return 0.5_k * v * (1_k + weft::tanh(scale * (v + 0.044715_k * v * v * v))); }, x);
}

}  // namespace WEFT_ISA
}  // namespace weft::nn
// ---- weft/ops/argmax.hpp

#include <cstddef>
#include <cstdint>
#include <limits>

namespace weft {
namespace detail {

template <class T, class Position, bool Largest> class ArgExtreme final : public Op {
 public:
  explicit ArgExtreme(Dim axis) : Op(Largest ? "ArgMax" : "ArgMin", {dtype_of<Position>}), axis_(axis) {}

  Shapes infer(const Shapes& inputs) const override {
    const Shape shape = without_axis(inputs[0], axis_);
    const Dim length = inputs[0][static_cast<int>(axis_)];
    if (length == 0) fail("axis ", axis_, " of shape ", inputs[0], " is empty");
    if (length > std::numeric_limits<Position>::max())
      fail("axis ", axis_, " of shape ", inputs[0], " needs int64 positions");
    return {shape};
  }

  Kernel lower(const Binding& binding) const override {
    return Call{[split = AxisSplit(binding.inputs[0], axis_)](const Frame& frame) {
      auto* out = frame.output<Position>();
      for (std::size_t outer = 0; outer < split.outer; ++outer) {
        const T* slab = frame.input<T>(0) + outer * split.length * split.inner;
        for (std::size_t inner = 0; inner < split.inner; ++inner) *out++ = search(slab + inner, split);
      }
    }};
  }

 private:
  static Position search(const T* line, const AxisSplit& split) {
    std::size_t best = 0;
    T extreme = line[0];
    for (std::size_t i = 1; i < split.length && !simd::is_nan(extreme); ++i) {
      const T value = line[i * split.inner];
      if (Largest ? value <= extreme : value >= extreme) continue;
      best = i;
      extreme = value;
    }
    return static_cast<Position>(best);
  }

  Dim axis_;
};

}  // namespace detail

/// The position of the first largest element along an axis, or of the first NaN.
template <Index Position = std::int64_t, Numeric T, Dim... Dims>
Tensor<Position> argmax(Tensor<T, Dims...> x, Dim axis = 0, Name name = {}) {
  return detail::add_op<Tensor<Position>>(detail::make_op<detail::ArgExtreme<T, Position, true>>(axis),
                                          {detail::edge_of(x)}, name);
}

/// The position of the first smallest element along an axis, or of the first NaN.
template <Index Position = std::int64_t, Numeric T, Dim... Dims>
Tensor<Position> argmin(Tensor<T, Dims...> x, Dim axis = 0, Name name = {}) {
  return detail::add_op<Tensor<Position>>(detail::make_op<detail::ArgExtreme<T, Position, false>>(axis),
                                          {detail::edge_of(x)}, name);
}

}  // namespace weft
// ---- weft/ops/array_ops.hpp
// The ops that move, select, reduce and clip the elements of tensors, and the losses.

// ---- weft/ops/add_n.hpp

#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <vector>

// ---- weft/ops/arguments.hpp

#include <initializer_list>
#include <limits>
#include <vector>

// ---- weft/ops/reshape.hpp

#include <algorithm>
#include <functional>
#include <string>
#include <utility>

// ---- weft/core/axes.hpp

#include <concepts>
#include <initializer_list>
#include <vector>

namespace weft {

/// One axis or a list of them, counted from the end if negative.
class Axes {
 public:
  /// No axes.
  Axes() = default;
  template <std::integral Integer> Axes(Integer axis) : list_{static_cast<Dim>(axis)} {}
  Axes(std::initializer_list<detail::AnyInteger> axes) {
    for (const auto axis : axes) list_.push_back(axis.value);
  }
  template <detail::IntegerRange Range> Axes(const Range& axes) : list_(axes.begin(), axes.end()) {}

  /// Every axis of whatever tensor it is applied to.
  static Axes all() {
    Axes axes;
    axes.all_ = true;
    return axes;
  }

  bool is_all() const { return all_; }
  const std::vector<Dim>& list() const { return list_; }

  /// One bit for each axis of `shape` that is listed; throws if one is out of range or listed twice.
  unsigned mask_for(const Shape& shape) const {
    unsigned mask = all_ ? (1U << static_cast<unsigned>(shape.rank())) - 1 : 0;
    for (const Dim axis : list_) {
      const unsigned bit = 1U << static_cast<unsigned>(detail::normalize_axis(axis, shape));
      if ((mask & bit) != 0) detail::fail("axis ", axis, " of shape ", shape, " is listed twice");
      mask |= bit;
    }
    return mask;
  }

 private:
  std::vector<Dim> list_;
  bool all_ = false;
};

namespace detail {

constexpr bool has_axis(unsigned mask, int axis) { return (mask >> static_cast<unsigned>(axis) & 1U) != 0; }

/// A shape without some axes, or with size 1 for them.
inline Shape reduced_shape(const Shape& shape, const Axes& axes, bool keepdims) {
  if (!shape.has_rank()) return axes.is_all() && !keepdims ? Shape{} : shape;
  const unsigned mask = axes.mask_for(shape);
  Shape reduced;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    if (!has_axis(mask, axis) || keepdims) reduced.push_back(has_axis(mask, axis) ? 1 : shape[axis]);
  }
  return reduced;
}

/// As the first member of an options struct, it admits designated initializers only, so that `{0, 1}` means axes.
struct KeywordsOnly {
  constexpr KeywordsOnly() = default;
};

/// Axes as a positional argument. A template, because g++ 12 would also match `{.axis = 1}` to an `Axes` parameter.
template <class A>
concept AxisList = std::convertible_to<A, Axes> || std::same_as<A, std::initializer_list<int>>;

template <AxisList A> Axes to_axes(const A& axes) {
  if constexpr (std::same_as<A, std::initializer_list<int>>) {
    return std::vector<int>(axes);
  } else {
    return axes;
  }
}

}  // namespace detail
}  // namespace weft

// Ops that give the same memory another shape, or none at all.
namespace weft {
namespace detail {

inline Edge reshape_like(Edge x, Edge like);

/// The first input's elements, in a shape that a rule derives from the shapes of all inputs.
class Reshape final : public Op {
 public:
  using Rule = std::function<Shape(const Shapes&)>;

  Reshape(const char* op_type, DType dtype, Rule rule)
      : Op(op_type, {dtype}, {.uses = {Use::value, Use::shape}}), rule_(std::move(rule)) {}

  Shapes infer(const Shapes& inputs) const override {
    const Shape shape = rule_(inputs);
    if (shape.is_fully_defined() && inputs[0].is_fully_defined() && count_of(shape) != count_of(inputs[0])) {
      fail("cannot reshape ", inputs[0], " to ", shape);
    }
    return {shape};
  }
  Kernel lower(const Binding& /*binding*/) const override { return Alias{}; }
  void gradient(Backward& backward) const override {
    backward.give(0, reshape_like(backward.upstream_edge(), backward.node().inputs[0]));
  }

 private:
  Rule rule_;
};

inline Edge add_reshape(const char* type, Edges inputs, Reshape::Rule rule, Name name = {}) {
  const DType dtype = inputs[0]->dtype;
  return add_node(make_op<Reshape>(type, dtype, std::move(rule)), std::move(inputs), name).output();
}

inline Edge reshape_like(Edge x, Edge like) {
  return add_reshape("Reshape", {x, like}, [](const Shapes& shapes) { return shapes[1]; });
}

/// `target` with its one `None` worked out as far as `input` tells, or nothing if the two cannot agree.
constexpr std::optional<Shape> try_reshape(const Shape& input, const Shape& target) {
  if (!target.has_rank() || std::count(target.begin(), target.end(), None) > 1) return std::nullopt;
  if (!input.is_fully_defined()) return target;
  const auto open = static_cast<int>(std::find(target.begin(), target.end(), None) - target.begin());
  const Dim count = input.num_elements();
  if (open == target.rank()) return target.num_elements() == count ? std::optional(target) : std::nullopt;
  const Dim rest = target.with(open, 1).num_elements();
  return rest != 0 && count % rest == 0 ? std::optional(target.with(open, count / rest)) : std::nullopt;
}

template <class X, Dim... Target> struct StaticReshape {
  static constexpr bool possible = try_reshape(X::static_shape, {Target...}).has_value();
  static constexpr Shape shape = try_reshape(X::static_shape, {Target...}).value_or(Shape::unknown());
};

inline Edge add_reshape_to(Edge x, const Shape& target, Name name) {
  const auto rule = [target](const Shapes& shapes) {
    const auto shape = try_reshape(shapes[0], target);
    if (!shape) fail("cannot reshape ", shapes[0], " to ", target);
    return *shape;
  };
  return add_reshape("Reshape", {x}, rule, name);
}

/// A shape with one more axis, which may also go after the last.
constexpr Shape with_new_axis(const Shape& shape, Dim axis, Dim size) {
  if (!shape.has_rank()) return shape;
  if (axis < -shape.rank() - 1 || axis > shape.rank()) fail("cannot insert axis ", axis, " into shape ", shape);
  const auto at = static_cast<int>(axis < 0 ? axis + shape.rank() + 1 : axis);
  return join_shapes(join_shapes(sub_shape(shape, 0, at), {size}), sub_shape(shape, at, shape.rank()));
}

inline Shape squeezed_shape(const Shape& shape, const Axes& axes) {
  if (!shape.has_rank() || (axes.is_all() && !shape.is_fully_defined())) return Shape::unknown();
  const unsigned mask = axes.mask_for(shape);
  Shape squeezed;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const bool can_go = shape[axis] == 1 || shape[axis] == None;
    if (has_axis(mask, axis) && !can_go && !axes.is_all())
      fail("axis ", axis, " of shape ", shape, " is not of size 1");
    if (!has_axis(mask, axis) || !can_go) squeezed.push_back(shape[axis]);
  }
  return squeezed;
}

/// Passes its input on, with or without its gradient.
class Identity final : public Op {
 public:
  Identity(const char* op_type, DType dtype, bool passes_gradient)
      : Op(op_type, {dtype}), passes_gradient_(passes_gradient) {}
  Shapes infer(const Shapes& inputs) const override { return inputs; }
  Kernel lower(const Binding& /*binding*/) const override { return Alias{}; }
  void gradient(Backward& backward) const override {
    if (passes_gradient_) backward.give(0, backward.upstream_edge());
  }

 private:
  bool passes_gradient_;
};

}  // namespace detail

/// The same elements in another shape, in which one size may be -1 (`None`) to be worked out.
template <Storable T, Dim... Dims> Tensor<T> reshape(Tensor<T, Dims...> x, const Shape& shape, Name name = {}) {
  return detail::Handles::wrap<Tensor<T>>(detail::add_reshape_to(detail::edge_of(x), shape, name));
}

/// The same elements in a static shape, as in `reshape<None, 28, 28>(x)`.
template <Dim First, Dim... Rest, Storable T, Dim... Dims> auto reshape(Tensor<T, Dims...> x, Name name = {}) {
  using Reshaped = detail::StaticReshape<Tensor<T, Dims...>, First, Rest...>;
  static_assert(Reshaped::possible, "weft: reshape needs the same number of elements, and at most one None");
  return detail::Handles::wrap<detail::TensorOf<T, Reshaped::shape>>(
      detail::add_reshape_to(detail::edge_of(x), {First, Rest...}, name));
}

/// Inserts an axis of size 1.
template <Storable T, Dim... Dims> Tensor<T> expand_dims(Tensor<T, Dims...> x, Dim axis, Name name = {}) {
  const auto rule = [axis](const detail::Shapes& shapes) { return detail::with_new_axis(shapes[0], axis, 1); };
  return detail::Handles::wrap<Tensor<T>>(detail::add_reshape("ExpandDims", {detail::edge_of(x)}, rule, name));
}

/// Removes the listed axes, which must be of size 1, or else all axes of size 1.
template <Storable T, Dim... Dims>
Tensor<T> squeeze(Tensor<T, Dims...> x, const Axes& axes = Axes::all(), Name name = {}) {
  const auto rule = [axes](const detail::Shapes& shapes) { return detail::squeezed_shape(shapes[0], axes); };
  return detail::Handles::wrap<Tensor<T>>(detail::add_reshape("Squeeze", {detail::edge_of(x)}, rule, name));
}

/// A new tensor with the value of `x`, to carry a name or control dependencies.
template <Storable T, Dim... Dims> Tensor<T, Dims...> identity(Tensor<T, Dims...> x, Name name = {}) {
  return detail::add_op<Tensor<T, Dims...>>(detail::make_op<detail::Identity>("Identity", dtype_of<T>, true),
                                            {detail::edge_of(x)}, name);
}

/// The value of `x`, which gradients treat as a constant.
template <Storable T, Dim... Dims> Tensor<T, Dims...> stop_gradient(Tensor<T, Dims...> x, Name name = {}) {
  return detail::add_op<Tensor<T, Dims...>>(detail::make_op<detail::Identity>("StopGradient", dtype_of<T>, false),
                                            {detail::edge_of(x)}, name);
}

}  // namespace weft

// How the array ops take and check their arguments.
namespace weft::detail {

/// A list of sizes or positions, from braces or from any range of integers.
struct IntegerList : std::vector<Dim> {
  IntegerList() = default;
  IntegerList(std::initializer_list<AnyInteger> numbers) {
    for (const auto number : numbers) push_back(number.value);
  }
  template <IntegerRange Numbers> IntegerList(const Numbers& numbers) : vector(numbers.begin(), numbers.end()) {}

  Dim of_axis(int axis) const { return (*this)[static_cast<std::size_t>(axis)]; }
};

/// `shape` with a rank, which must be the length of the argument called `what`.
inline Shape with_rank_of(const Shape& shape, std::size_t length, const char* what) {
  if (length > max_rank || (shape.has_rank() && shape.rank() != static_cast<int>(length))) {
    fail(what, " has ", length, " entries, but needs one for each axis of shape ", shape);
  }
  return shape.has_rank() ? shape : Shape::unknown(static_cast<int>(length));
}

/// The sum of two sizes, either of which may be `None`.
inline Dim size_sum(Dim a, Dim b) {
  if (a == None || b == None) return None;
  if (a > std::numeric_limits<Dim>::max() - b) fail("the size ", a, " + ", b, " is too large");
  return a + b;
}

/// `x`, once its shape is known to equal that of `like`.
inline Edge with_same_shape(Edge x, Edge like) {
  if (surely_same_shape(x, like)) return x;
  return add_reshape("EnsureShape", {x, like}, [](const Shapes& shapes) { return shapes[0].merge_with(shapes[1]); });
}

/// The tensors of an op that takes one or more.
template <class X> Edges listed_edges(const std::vector<X>& tensors, Name name) {
  if (tensors.empty()) fail(name.text(), " needs at least one tensor (at ", name.location(), ")");
  return edges_of(tensors, name.location());
}

}  // namespace weft::detail

// Braces deduce no dtype from handles of different types, such as a variable and an expression. So a function that
// takes `{a, b}` is declared for each dtype, and the conversions choose.
#define WEFT_FOR_FLOATS(declare) declare(float) declare(double)
#define WEFT_FOR_NUMBERS(declare) \
  WEFT_FOR_FLOATS(declare) declare(std::int32_t) declare(std::int64_t) declare(std::uint8_t)
#define WEFT_FOR_ELEMENTS(declare) WEFT_FOR_NUMBERS(declare) declare(bool)

namespace weft::inline WEFT_ISA {

/// The sum of tensors of one shape.
template <TensorLike X> Tensor<detail::ValueOf<X>> add_n(const std::vector<X>& inputs, Name name = {}) {
  using Term = Tensor<detail::ValueOf<X>>;
  const detail::Edges terms = detail::listed_edges(inputs, name.value_or("AddN"));
  const detail::OpScope scope(terms[0], name.value_or("AddN"));
  // A session runs a chain of additions in one pass over cache-sized blocks.
  auto sum = detail::Handles::wrap<Term>(terms[0]);
  for (std::size_t i = 1; i < terms.size(); ++i) {
    const auto term = detail::Handles::wrap<Term>(detail::with_same_shape(terms[i], terms[0]));
    sum = weft::add(sum, term, i + 1 == terms.size() ? scope.result() : Name());
  }
  return terms.size() == 1 ? identity(sum, scope.result()) : sum;
}

#define WEFT_BRACED_ADD_N(Type)                                                                                        \
  template <std::same_as<Type> T = Type> Tensor<T> add_n(std::initializer_list<Tensor<Type>> inputs, Name name = {}) { \
    return weft::add_n(std::vector<Tensor<T>>(inputs), name);                                                          \
  }
WEFT_FOR_NUMBERS(WEFT_BRACED_ADD_N)
#undef WEFT_BRACED_ADD_N

}  // namespace weft::inline WEFT_ISA
// ---- weft/ops/clip.hpp

#include <concepts>
#include <initializer_list>
#include <limits>
#include <string>
#include <utility>
#include <vector>

// ---- weft/ops/norm.hpp

#include <algorithm>
#include <cmath>
#include <concepts>
#include <initializer_list>
#include <optional>
#include <string>
#include <vector>

// ---- weft/ops/reduce.hpp

#include <concepts>
#include <initializer_list>
#include <string>
#include <type_traits>
#include <utility>

// ---- weft/ops/operators.hpp

#include <type_traits>
#include <utility>

// ---- weft/ops/logic.hpp

#include <utility>

namespace weft::inline WEFT_ISA {

/// Whether `x == y`.
template <Operand X, Operand Y> constexpr auto equal(X&& x, Y&& y, Name name = {}) {
  return detail::elementwise<detail::Equal>(name, std::forward<X>(x), std::forward<Y>(y));
}

/// Whether `x != y`.
template <Operand X, Operand Y> constexpr auto not_equal(X&& x, Y&& y, Name name = {}) {
  return detail::elementwise<detail::NotEqual>(name, std::forward<X>(x), std::forward<Y>(y));
}

/// Whether `x < y`.
template <Operand X, Operand Y> constexpr auto less(X&& x, Y&& y, Name name = {}) {
  return detail::elementwise<detail::Less>(name, std::forward<X>(x), std::forward<Y>(y));
}

/// Whether `x <= y`.
template <Operand X, Operand Y> constexpr auto less_equal(X&& x, Y&& y, Name name = {}) {
  return detail::elementwise<detail::LessEqual>(name, std::forward<X>(x), std::forward<Y>(y));
}

/// Whether `x > y`.
template <Operand X, Operand Y> constexpr auto greater(X&& x, Y&& y, Name name = {}) {
  return detail::elementwise<detail::Greater>(name, std::forward<X>(x), std::forward<Y>(y));
}

/// Whether `x >= y`.
template <Operand X, Operand Y> constexpr auto greater_equal(X&& x, Y&& y, Name name = {}) {
  return detail::elementwise<detail::GreaterEqual>(name, std::forward<X>(x), std::forward<Y>(y));
}

/// Whether both hold.
template <Operand X, Operand Y> constexpr auto logical_and(X&& x, Y&& y, Name name = {}) {
  return detail::elementwise<detail::LogicalAnd>(name, std::forward<X>(x), std::forward<Y>(y));
}

/// Whether either holds.
template <Operand X, Operand Y> constexpr auto logical_or(X&& x, Y&& y, Name name = {}) {
  return detail::elementwise<detail::LogicalOr>(name, std::forward<X>(x), std::forward<Y>(y));
}

/// Whether `x` does not hold.
template <Operand X> constexpr auto logical_not(X&& x, Name name = {}) {
  return detail::elementwise<detail::LogicalNot>(name, std::forward<X>(x));
}

/// Whether `x` is NaN.
template <Operand X> constexpr auto is_nan(X&& x, Name name = {}) {
  return detail::elementwise<detail::IsNan>(name, std::forward<X>(x));
}

/// Whether `x` is neither NaN nor infinite.
template <Operand X> constexpr auto is_finite(X&& x, Name name = {}) {
  return detail::elementwise<detail::IsFinite>(name, std::forward<X>(x));
}

/// `x` where `condition` holds and `y` elsewhere, all three broadcast. No gradient flows through the side not taken.
template <Operand C, Operand X, Operand Y> constexpr auto where(C&& condition, X&& x, Y&& y, Name name = {}) {
  return detail::elementwise<detail::Select>(name, std::forward<C>(condition), std::forward<X>(x), std::forward<Y>(y));
}

/// TensorFlow 1's name for the `where` that broadcasts.
template <Operand C, Operand X, Operand Y> constexpr auto where_v2(C&& condition, X&& x, Y&& y, Name name = {}) {
  return weft::where(std::forward<C>(condition), std::forward<X>(x), std::forward<Y>(y), name);
}

}  // namespace weft::inline WEFT_ISA

namespace weft {
namespace detail {

/// The number on the right of an operator, with the line that it stands on.
template <class T> struct NumberAt {
  template <Number U> NumberAt(U number, Location where = {}) : value(convert<T>(number)), location(where) {
    static_assert(fits_dtype<U, T>, "weft: the operands have different dtypes; convert one with weft::cast");
  }
  T value;
  Location location;
};

template <class A, class B>
concept TensorPair = TensorOrValue<A> && TensorOrValue<B> && (TensorLike<A> || TensorLike<B>);

/// A tensor that extends no formula.
template <class X>
concept Settled = TensorLike<X> && (std::is_reference_v<X> || !IsExpression<X>);

/// Operands that must be taken by forwarding reference: a temporary expression, to extend it, and an array, because
/// xtensor's own operators would otherwise be the better match.
template <class A, class B>
concept Forwarded = TensorPair<A, B> && (Array<A> || Array<B> || !(Settled<B> || Number<B>));

}  // namespace detail

inline namespace WEFT_ISA {

// An operator learns its caller's line from an operand: a tensor's copy and a number's wrapper note it, and a
// temporary expression was built on it.
#define WEFT_BINARY_OPERATOR(symbol, function, node_name)                                                        \
  template <detail::TensorOrValue A, Element T, Dim... Dims> auto operator symbol(A&& a, Tensor<T, Dims...> b) { \
    return weft::function(std::forward<A>(a), b, {node_name, detail::Handles::location(b)});                     \
  }                                                                                                              \
  template <Element T, Dim... Dims, detail::Array B> auto operator symbol(Tensor<T, Dims...> a, B&& b) {         \
    return weft::function(a, b, {node_name, detail::Handles::location(a)});                                      \
  }                                                                                                              \
  template <TensorLike A> auto operator symbol(A&& a, detail::NumberAt<detail::ValueOf<A>> b) {                  \
    return weft::function(std::forward<A>(a), b.value, {node_name, b.location});                                 \
  }                                                                                                              \
  template <class A, class B>                                                                                    \
    requires detail::Forwarded<A, B>                                                                             \
  auto operator symbol(A&& a, B&& b) {                                                                           \
    return weft::function(std::forward<A>(a), std::forward<B>(b), {node_name, detail::location_among(a, b)});    \
  }

WEFT_BINARY_OPERATOR(+, add, "add")
WEFT_BINARY_OPERATOR(-, subtract, "sub")
WEFT_BINARY_OPERATOR(*, multiply, "mul")
WEFT_BINARY_OPERATOR(/, divide, "truediv")
WEFT_BINARY_OPERATOR(<, less, "Less")
WEFT_BINARY_OPERATOR(<=, less_equal, "LessEqual")
WEFT_BINARY_OPERATOR(>, greater, "Greater")
WEFT_BINARY_OPERATOR(>=, greater_equal, "GreaterEqual")
WEFT_BINARY_OPERATOR(&&, logical_and, "and")
WEFT_BINARY_OPERATOR(||, logical_or, "or")

#undef WEFT_BINARY_OPERATOR

// C++20 also tries `==` with its operands reversed, which only a symmetric signature survives.

/// Compares elements; `a.is(b)` compares handles.
template <Element T, Dim... A, Element U, Dim... B> auto operator==(Tensor<T, A...> a, Tensor<U, B...> b) {
  return weft::equal(a, b, detail::Handles::location(b));
}

template <Element T, Dim... A, Element U, Dim... B> auto operator!=(Tensor<T, A...> a, Tensor<U, B...> b) {
  return weft::not_equal(a, b, detail::Handles::location(b));
}

template <class A, class B>
  requires detail::TensorPair<A, B> && (!detail::Settled<A> || !detail::Settled<B>)
auto operator==(A&& a, B&& b) {
  return weft::equal(std::forward<A>(a), std::forward<B>(b), detail::location_among(a, b));
}

template <class A, class B>
  requires detail::TensorPair<A, B> && (!detail::Settled<A> || !detail::Settled<B>)
auto operator!=(A&& a, B&& b) {
  return weft::not_equal(std::forward<A>(a), std::forward<B>(b), detail::location_among(a, b));
}

template <Element T, Dim... Dims> auto operator-(Tensor<T, Dims...> x) {
  return weft::negative(x, detail::Handles::location(x));
}
template <TensorLike X>
  requires(!detail::Settled<X>)
auto operator-(X&& x) {
  return weft::negative(std::forward<X>(x), detail::location_among(x));
}

/// Negates the elements of a bool tensor. For any other, `!tensor` tells whether it is empty.
template <TensorLike X>
  requires std::same_as<detail::ValueOf<X>, bool>
auto operator!(X&& x) {
  return weft::logical_not(std::forward<X>(x), detail::location_among(x));
}

// These rebind the handle on the left. A variable changes with `assign_add` and its like.
template <TensorLike A, Operand B> A& operator+=(A& a, B&& b) { return a = a + std::forward<B>(b); }
template <TensorLike A, Operand B> A& operator-=(A& a, B&& b) { return a = a - std::forward<B>(b); }
template <TensorLike A, Operand B> A& operator*=(A& a, B&& b) { return a = a * std::forward<B>(b); }
template <TensorLike A, Operand B> A& operator/=(A& a, B&& b) { return a = a / std::forward<B>(b); }

}  // namespace WEFT_ISA
}  // namespace weft

namespace weft {

/// The keyword arguments of the reductions.
struct ReduceOptions {
  detail::KeywordsOnly keywords{};
  Axes axis = Axes::all();
  /// Whether the reduced axes stay, with size 1.
  bool keepdims = false;
  std::string name{};
};

namespace detail::inline WEFT_ISA {

template <class Rule, class T> Tensor<T> reduce(const Tensor<T>& x, const ReduceOptions& options, Location where = {});

/// How many elements go into each result of a reduction.
template <class T> class ReducedCount final : public Op {
 public:
  explicit ReducedCount(Axes axes)
      : Op("ReducedCount", {dtype_of<T>}, {.uses = {Use::shape}}), axes_(std::move(axes)) {}
  Shapes infer(const Shapes& /*inputs*/) const override { return {Shape{}}; }
  Kernel lower(const Binding& binding) const override {
    const Shape& shape = binding.inputs[0];
    const unsigned mask = axes_.mask_for(shape);
    double count = 1;
    for (int axis = 0; axis < shape.rank(); ++axis)
      count *= has_axis(mask, axis) ? static_cast<double>(shape[axis]) : 1;
    return Call{[count](const Frame& frame) { *frame.output<T>() = static_cast<T>(count); }};
  }

 private:
  Axes axes_;
};

/// A result of reducing `x`, with the reduced axes back as size 1.
template <class T> Tensor<T> keeping_dims(const Tensor<T>& reduced, const Tensor<T>& x, const Axes& axes) {
  const auto rule = [axes](const Shapes& shapes) { return reduced_shape(shapes[1], axes, true); };
  return Handles::wrap<Tensor<T>>(add_reshape("Reshape", {edge_of(reduced), edge_of(x)}, rule));
}

/// A result of reducing `x` that has kept its axes, without them unless `options` ask for them.
template <class T>
Tensor<T> as_asked(const Tensor<T>& kept, const Tensor<T>& x, const ReduceOptions& options, Name name) {
  const auto rule = [options](const Shapes& shapes) {
    return reduced_shape(shapes[1], options.axis, options.keepdims);
  };
  return Handles::wrap<Tensor<T>>(add_reshape("Reshape", {edge_of(kept), edge_of(x)}, rule, name));
}

// A reduction is a name, a reducer and a gradient. In a rule, `g` and `y` have the reduced axes as size 1.

struct SumRule {
  static constexpr auto name = "Sum";
  template <class T> static const Reducer* kernel() { return &reducer<Add, T>; }
  template <class T>
  static Edge gradient(const Tensor<T>& g, const Tensor<T>& /*y*/, const Tensor<T>& x, const Axes& /*axes*/) {
    return broadcast_like(edge_of(g), edge_of(x));
  }
};

struct MeanRule {
  static constexpr auto name = "Mean";
  template <class T> static const Reducer* kernel() { return &reducer<Add, T, true>; }
  template <class T>
  static Edge gradient(const Tensor<T>& g, const Tensor<T>& /*y*/, const Tensor<T>& x, const Axes& axes) {
    const auto count = add_op<Scalar<T>>(make_op<ReducedCount<T>>(axes), {edge_of(x)}, {});
    return broadcast_like(edge_of(g / count), edge_of(x));
  }
};

/// Ties share the gradient equally.
template <class Selector> struct ExtremeRule {
  static constexpr auto name = std::is_same_v<Selector, Maximum> ? "Max" : "Min";
  template <class T> static const Reducer* kernel() { return &reducer<Selector, T>; }
  template <class T>
  static Edge gradient(const Tensor<T>& g, const Tensor<T>& y, const Tensor<T>& x, const Axes& axes) {
    const Tensor<bool> chosen = equal(x, y) || is_nan(x);
    const Tensor<T> ties = reduce<SumRule, T>(cast<T>(chosen), {.axis = axes, .keepdims = true});
    return edge_of(where(chosen, g / ties, 0));
  }
};

template <bool All> struct LogicalRule {
  static constexpr auto name = All ? "All" : "Any";
  template <class T> static const Reducer* kernel() { return &reducer<std::conditional_t<All, Minimum, Maximum>, T>; }
};

template <class Rule, class T> class Reduce final : public Op {
 public:
  Reduce(Axes axes, bool keepdims) : Op(Rule::name, {dtype_of<T>}), axes_(std::move(axes)), keepdims_(keepdims) {}

  Shapes infer(const Shapes& inputs) const override { return {reduced_shape(inputs[0], axes_, keepdims_)}; }
  Kernel lower(const Binding& binding) const override {
    return Fold{Rule::template kernel<T>(), reduced_shape(binding.inputs[0], axes_, true)};
  }
  void gradient([[maybe_unused]] Backward& backward) const override {
    if constexpr (Floating<T>) {
      const Tensor<T> x = backward.input<T>();
      const auto aligned = [&](const Tensor<T>& t) {
        return keepdims_ || axes_.is_all() ? t : keeping_dims(t, x, axes_);
      };
      backward.give(0, Rule::gradient(aligned(backward.upstream<T>()), aligned(backward.output<T>()), x, axes_));
    }
  }

 private:
  Axes axes_;
  bool keepdims_;
};

template <class Rule, class T> Tensor<T> reduce(const Tensor<T>& x, const ReduceOptions& options, Location where) {
  return add_op<Tensor<T>>(make_op<Reduce<Rule, T>>(options.axis, options.keepdims), {edge_of(x, where)},
                           {options.name, where});
}

template <AxisList A> ReduceOptions along(const A& axes, ReduceOptions options) {
  options.axis = to_axes(axes);
  return options;
}

}  // namespace detail::inline WEFT_ISA

// Each reduction has three spellings: `f(x)` gives a Scalar, and `f(x, 1)` or `f(x, {0, 1})` mean what
// `f(x, {.axis = ...})` does. They are functions, not objects, so that an unqualified call finds them.
#define WEFT_REDUCTION(function, DTypes, ...)                                                                       \
  template <DTypes T, Dim... Dims>                                                                                  \
  Tensor<T> function(Tensor<T, Dims...> x, const ReduceOptions& options, Location where = {}) {                     \
    return __VA_ARGS__(Tensor<T>(x), options, where);                                                               \
  }                                                                                                                 \
  template <DTypes T, Dim... Dims> Scalar<T> function(Tensor<T, Dims...> x, Location where = {}) {                  \
    return __VA_ARGS__(Tensor<T>(x), {}, where);                                                                    \
  }                                                                                                                 \
  template <DTypes T, Dim... Dims, detail::AxisList A = std::initializer_list<int>>                                 \
  Tensor<T> function(Tensor<T, Dims...> x, const A& axes, const ReduceOptions& options = {}, Location where = {}) { \
    return __VA_ARGS__(Tensor<T>(x), detail::along(axes, options), where);                                          \
  }

inline namespace WEFT_ISA {

/// The sum. Floats are added up in double precision across blocks.
WEFT_REDUCTION(reduce_sum, Numeric, detail::reduce<detail::SumRule>)
/// The mean; that of integers is truncated.
WEFT_REDUCTION(reduce_mean, Numeric, detail::reduce<detail::MeanRule>)
/// The largest element, or NaN if there is one.
WEFT_REDUCTION(reduce_max, Numeric, detail::reduce<detail::ExtremeRule<detail::Maximum>>)
/// The smallest element, or NaN if there is one.
WEFT_REDUCTION(reduce_min, Numeric, detail::reduce<detail::ExtremeRule<detail::Minimum>>)
/// Whether every element is true.
WEFT_REDUCTION(reduce_all, std::same_as<bool>, detail::reduce<detail::LogicalRule<true>>)
/// Whether some element is true.
WEFT_REDUCTION(reduce_any, std::same_as<bool>, detail::reduce<detail::LogicalRule<false>>)

}  // namespace WEFT_ISA
}  // namespace weft
// ---- weft/ops/row_gradient.hpp

#include <cstddef>
#include <cstdint>
#include <optional>
#include <unordered_set>
#include <utility>
#include <vector>

// ---- weft/ops/concat.hpp

#include <concepts>
#include <cstddef>
#include <functional>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

// ---- weft/kernel/strided_copy.hpp

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdlib>
#include <cstring>
#include <type_traits>
#include <utility>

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

/// Calls `body` with a count of bytes, as a constant if it is that of one item, so that `memcpy` becomes one move.
template <class Body> void with_run_bytes(std::size_t bytes, const Body& body) {
  if (bytes == 4) return body(std::integral_constant<std::size_t, 4>{});
  if (bytes == 8) return body(std::integral_constant<std::size_t, 8>{});
  if (bytes == 1) return body(std::integral_constant<std::size_t, 1>{});
  body(bytes);
}

/// Copies a block from one layout to another, in runs as long as both allow and in tiles that stay in the cache.
class StridedCopy {
 public:
  StridedCopy(const Shape& block, const ItemLayout& from, const ItemLayout& to, std::size_t item_size,
              std::size_t threads)
      : run_bytes_(item_size) {
    if (block.num_elements() == 0) return;
    const auto item = static_cast<Dim>(item_size);
    from_ = from.offset * item;
    to_ = to.offset * item;
    for (int axis = block.rank(); axis-- > 0;) {
      if (block[axis] > 1) add_outer({block[axis], from.stride(axis) * item, to.stride(axis) * item});
    }
    // A tile's second axis is the one whose elements lie closest, which in a transposition is not the next one.
    for (std::size_t axis = 2; axis < rank_; ++axis) {
      if (axes_[axis].gap() < axes_[1].gap()) std::swap(axes_[1], axes_[axis]);
    }
    bands_ = 1;
    for (std::size_t axis = 1; axis < rank_; ++axis) {
      bands_ *= ceil_div(static_cast<std::size_t>(axes_[axis].size), axis == 1 ? tile : 1);
    }
    parts_ = parts_for(static_cast<double>(count_of(block)), std::min(threads, bands_));
  }

  void run(const std::byte* from, std::byte* to, ThreadPool& pool) const {
    pool.run(parts_, [&](std::size_t part) {
      const Range bands = share_of(bands_, parts_, part);
      with_run_bytes(run_bytes_, [&](auto bytes) {
        for (std::size_t band = bands.begin; band < bands.end; ++band)
          copy_band(static_cast<Dim>(band), from, to, bytes);
      });
    });
  }

 private:
  static constexpr Dim tile = 16;

  struct Axis {
    Dim gap() const { return std::min(std::abs(from), std::abs(to)); }
    Dim size = 1, from = 0, to = 0;
  };

  void add_outer(const Axis& axis) {
    if (rank_ == 0 && axis.from == axis.to && std::cmp_equal(axis.from, run_bytes_)) {
      run_bytes_ *= static_cast<std::size_t>(axis.size);
      return;
    }
    Axis& inner = axes_[std::max<std::size_t>(rank_, 1) - 1];
    if (rank_ > 0 && axis.from == inner.from * inner.size && axis.to == inner.to * inner.size) {
      inner.size *= axis.size;
    } else {
      axes_[rank_++] = axis;
    }
  }

  /// A band is all of the first axis and one tile of the second.
  template <class Bytes> void copy_band(Dim band, const std::byte* from, std::byte* to, Bytes bytes) const {
    const Axis across = axes_[0];
    const Axis down = axes_[1];
    const Dim tiles = (down.size + tile - 1) / tile;
    const Dim top = band % tiles * tile;
    const Dim bottom = std::min(top + tile, down.size);
    from += from_;
    to += to_;
    band /= tiles;
    for (std::size_t axis = 2; axis < rank_; band /= axes_[axis++].size) {
      from += band % axes_[axis].size * axes_[axis].from;
      to += band % axes_[axis].size * axes_[axis].to;
    }
    for (Dim left = 0; left < across.size; left += tile) {
      const Dim right = std::min(left + tile, across.size);
      for (Dim i = top; i < bottom; ++i) {
        for (Dim j = left; j < right; ++j) {
          std::memcpy(to + (i * down.to + j * across.to), from + (i * down.from + j * across.from), bytes);
        }
      }
    }
  }

  // The innermost axis comes first, and strides are in bytes.
  std::array<Axis, max_rank> axes_{};
  std::size_t rank_ = 0, run_bytes_, bands_ = 0, parts_ = 1;
  Dim from_ = 0, to_ = 0;
};

}  // namespace weft::detail

// Joining tensors along an axis, and cutting them apart: each is the other's gradient.
namespace weft {
namespace detail {

/// The axis of the whole along which parts meet. Stacked parts do not have it themselves.
struct Seam {
  Dim axis;
  bool is_stacked;

  Shape whole_of(const Shapes& parts) const {
    Shape whole = Shape::unknown();
    Dim length = 0;
    for (const Shape& given : parts) {
      const Shape part = is_stacked ? with_new_axis(given, axis, 1) : given;
      const int at = part.has_rank() ? normalize_axis(axis, part) : 0;
      if (!whole.is_compatible_with(part.with(at, None))) {
        fail("cannot join shapes ", comma_separated(parts), " along axis ", axis);
      }
      whole = whole.merge_with(part.with(at, None));
      length = size_sum(length, is_stacked ? 1 : part[at]);
    }
    return whole.has_rank() ? whole.with(normalize_axis(axis, whole), length) : whole;
  }

  /// For each part, its copy into the whole or out of it.
  std::vector<StridedCopy> copies(const Shapes& parts, const Shape& whole, bool joins, const Binding& binding) const {
    const int at = normalize_axis(axis, whole);
    const std::size_t item = size_of(binding.node.outputs[0].dtype);
    std::vector<StridedCopy> all;
    ItemLayout within = ItemLayout::dense(whole);
    for (const Shape& part : parts) {
      const Shape block = is_stacked ? whole.with(at, 1) : part;
      const ItemLayout alone = ItemLayout::dense(block);
      all.emplace_back(block, joins ? alone : within, joins ? within : alone, item, binding.threads());
      within.offset += block[at] * within.stride(at);
    }
    return all;
  }
};

inline Edge add_join(Edges parts, Seam seam, Name name = {});

/// Cuts its first input into parts whose shapes a rule derives from those of all inputs.
class Split final : public Op {
 public:
  using Rule = std::function<Shapes(const Shapes&)>;

  Split(const char* op_type, DType dtype, std::size_t parts, std::size_t inputs, Seam seam, Rule rule)
      : Op(op_type, std::vector<DType>(parts, dtype), {.uses = uses_of(inputs)}), seam_(seam), rule_(std::move(rule)) {}

  Shapes infer(const Shapes& inputs) const override {
    Shapes parts = rule_(inputs);
    if (!parts.empty() && !seam_.whole_of(parts).is_compatible_with(inputs[0])) {
      fail("cannot cut shape ", inputs[0], " along axis ", seam_.axis, " into ", comma_separated(parts));
    }
    return parts;
  }
  Kernel lower(const Binding& binding) const override {
    if (binding.outputs.empty()) return Nothing{};
    return Call{[copies = seam_.copies(binding.outputs, binding.inputs[0], false, binding)](const Frame& frame) {
      for (std::size_t i = 0; i < copies.size(); ++i) {
        copies[i].run(frame.input<std::byte>(0), frame.output<std::byte>(i), frame.pool);
      }
    }};
  }
  void gradient(Backward& backward) const override {
    Edges parts;
    for (std::size_t i = 0; i < dtypes.size(); ++i) {
      const Edge g = backward.upstream_edge(i);
      parts.push_back(g != nullptr ? g : full_like(backward.node().output(i), 0));
    }
    backward.give(0, add_join(std::move(parts), seam_));
  }

 private:
  static std::vector<Use> uses_of(std::size_t inputs) {
    std::vector<Use> uses{Use::value};
    uses.resize(inputs, Use::shape);
    return uses;
  }

  Seam seam_;
  Rule rule_;
};

inline Edges add_split(const char* type, Edges inputs, Dim parts, Seam seam, Split::Rule rule, Name name = {}) {
  constexpr Dim most_parts = Dim{1} << 24U;
  if (parts < 0 || parts > most_parts) fail("cannot cut a tensor into ", parts, " parts (at ", name.location(), ")");
  OpPtr op =
      make_op<Split>(type, inputs[0]->dtype, static_cast<std::size_t>(parts), inputs.size(), seam, std::move(rule));
  Edges outputs;
  for (const Output& output : add_node(std::move(op), std::move(inputs), name).outputs) outputs.push_back(&output);
  return outputs;
}

class Join final : public Op {
 public:
  Join(DType dtype, Seam seam) : Op(seam.is_stacked ? "Pack" : "ConcatV2", {dtype}), seam_(seam) {}

  Shapes infer(const Shapes& inputs) const override { return {seam_.whole_of(inputs)}; }
  Kernel lower(const Binding& binding) const override {
    return Call{[copies = seam_.copies(binding.inputs, binding.outputs[0], true, binding)](const Frame& frame) {
      for (std::size_t i = 0; i < copies.size(); ++i) {
        copies[i].run(frame.input<std::byte>(i), frame.output<std::byte>(), frame.pool);
      }
    }};
  }
  void gradient(Backward& backward) const override {
    const Edges& parts = backward.node().inputs;
    Edges inputs{backward.upstream_edge()};
    inputs.insert(inputs.end(), parts.begin(), parts.end());
    const auto rule = [](const Shapes& shapes) { return Shapes(shapes.begin() + 1, shapes.end()); };
    const Edges gradients = add_split("SplitLike", std::move(inputs), std::ssize(parts), seam_, rule);
    for (std::size_t i = 0; i < parts.size(); ++i) backward.give(i, gradients[i]);
  }

 private:
  Seam seam_;
};

inline Edge add_join(Edges parts, Seam seam, Name name) {
  OpPtr op = make_op<Join>(parts[0]->dtype, seam);
  return add_node(std::move(op), std::move(parts), name).output();
}

}  // namespace detail

/// Joins tensors along an axis; their other axes must agree.
template <TensorLike X> Tensor<detail::ValueOf<X>> concat(const std::vector<X>& values, Dim axis, Name name = {}) {
  name = name.value_or("concat");
  return detail::Handles::wrap<Tensor<detail::ValueOf<X>>>(
      detail::add_join(detail::listed_edges(values, name), {axis, false}, name));
}

/// Joins tensors of one shape along a new axis.
template <TensorLike X> Tensor<detail::ValueOf<X>> stack(const std::vector<X>& values, Dim axis = 0, Name name = {}) {
  name = name.value_or("stack");
  return detail::Handles::wrap<Tensor<detail::ValueOf<X>>>(
      detail::add_join(detail::listed_edges(values, name), {axis, true}, name));
}

#define WEFT_BRACED_JOINS(Type)                                                               \
  template <std::same_as<Type> T = Type>                                                      \
  Tensor<T> concat(std::initializer_list<Tensor<Type>> values, Dim axis, Name name = {}) {    \
    return weft::concat(std::vector<Tensor<T>>(values), axis, name);                          \
  }                                                                                           \
  template <std::same_as<Type> T = Type>                                                      \
  Tensor<T> stack(std::initializer_list<Tensor<Type>> values, Dim axis = 0, Name name = {}) { \
    return weft::stack(std::vector<Tensor<T>>(values), axis, name);                           \
  }
WEFT_FOR_ELEMENTS(WEFT_BRACED_JOINS)
WEFT_BRACED_JOINS(std::string)
#undef WEFT_BRACED_JOINS

}  // namespace weft
// ---- weft/ops/gather.hpp

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <optional>
#include <string>

// ---- weft/kernel/row_sums.hpp

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <span>
#include <tuple>

namespace weft::detail {

/// Adds up the rows that have equal indices. Sorting first lets each sum be made in double and stored once.
class RowSums {
  struct Entry {
    std::size_t index, position;
  };

 public:
  static constexpr std::size_t scratch_bytes(std::size_t count) { return count * sizeof(Entry); }

  RowSums(const std::int64_t* indices, std::size_t count, std::byte* scratch)
      : entries_(reinterpret_cast<Entry*>(scratch), count) {
    for (std::size_t i = 0; i < count; ++i) entries_[i] = {static_cast<std::size_t>(indices[i]), i};
    std::sort(entries_.begin(), entries_.end(), [](const Entry& a, const Entry& b) {
      return std::tie(a.index, a.position) < std::tie(b.index, b.position);
    });
  }

  /// Sets each element of each indexed row of `table` to `combine(element, sum)`.
  template <class T, class Combine> void merge(const T* rows, std::size_t width, T* table, Combine combine) const {
    // Chunks of a fixed size, through a local, are what compilers vectorize at -O2.
    constexpr std::size_t chunk = 16;
    for (std::size_t first = 0, last = 0; first < entries_.size(); first = last) {
      while (last < entries_.size() && entries_[last].index == entries_[first].index) ++last;
      const std::span<const Entry> equal = entries_.subspan(first, last - first);
      T* out = table + equal[0].index * width;
      std::size_t i = 0;
      for (; i + chunk <= width; i += chunk) merge_columns<chunk>(equal, rows + i, width, out + i, combine);
      for (; i < width; ++i) merge_columns<1>(equal, rows + i, width, out + i, combine);
    }
  }

  /// Writes, for each index, the position of the first that equals it.
  void first_positions(std::int64_t* out) const {
    const Entry* first = entries_.data();
    for (const Entry& entry : entries_) {
      if (entry.index != first->index) first = &entry;
      out[entry.position] = static_cast<std::int64_t>(first->position);
    }
  }

 private:
  template <std::size_t Columns, class T, class Combine>
  static void merge_columns(std::span<const Entry> equal, const T* rows, std::size_t width, T* out, Combine combine) {
    std::array<double, Columns> sums{};
    for (const Entry& entry : equal) {
      for (std::size_t j = 0; j < Columns; ++j) sums[j] += rows[entry.position * width + j];
    }
    for (std::size_t j = 0; j < Columns; ++j) out[j] = combine(out[j], static_cast<T>(sums[j]));
  }

  std::span<Entry> entries_;
};

}  // namespace weft::detail

// Looking slices up by index, and adding them back: each is the other's gradient.
namespace weft {

/// The keyword arguments of `gather`.
struct GatherOptions {
  /// The axis that is indexed; by default, the first after the batch axes.
  std::optional<Dim> axis{};
  /// How many leading axes the indices share with the params; counted from the indices' rank if negative.
  Dim batch_dims = 0;
  std::string name{};
};

namespace detail {

/// Which axes of the params a look-up shares with its indices, and which it indexes.
struct Lookup {
  int batch_rank(const Shape& indices) const {
    if (batch_dims < -indices.rank() || batch_dims > indices.rank()) {
      fail("batch_dims ", batch_dims, " is out of range for indices of shape ", indices);
    }
    return static_cast<int>(batch_dims < 0 ? batch_dims + indices.rank() : batch_dims);
  }
  int axis_of(const Shape& params, const Shape& indices) const {
    return normalize_axis(axis.value_or(batch_rank(indices)), params);
  }

  Shape result(const Shape& params, const Shape& indices) const {
    if (!params.has_rank() || !indices.has_rank()) return Shape::unknown();
    const int batch = batch_rank(indices);
    const int at = axis_of(params, indices);
    if (at < batch || !sub_shape(params, 0, batch).is_compatible_with(sub_shape(indices, 0, batch))) {
      fail("params of shape ", params, " and indices of shape ", indices, " do not share ", batch, " axes before axis ",
           at);
    }
    return join_shapes(join_shapes(sub_shape(params, 0, at), sub_shape(indices, batch, indices.rank())),
                       sub_shape(params, at + 1, params.rank()));
  }

  std::optional<Dim> axis;
  Dim batch_dims = 0;
};

/// The params as (batches, tables, length, width), and the indices as (batches, count).
struct LookupSizes {
  LookupSizes(const Lookup& lookup, const Shape& params, const Shape& indices) {
    const int batch = lookup.batch_rank(indices);
    const int at = lookup.axis_of(params, indices);
    batches = count_of(sub_shape(params, 0, batch));
    tables = count_of(sub_shape(params, batch, at));
    length = static_cast<std::size_t>(params[at]);
    width = count_of(sub_shape(params, at + 1, params.rank()));
    count = count_of(sub_shape(indices, batch, indices.rank()));
  }
  std::size_t batches, tables, length, width, count;
};

/// Its first input as int64, once each index is known to lie in the second. The ops that use them then cannot fail.
class CheckIndices final : public Op {
 public:
  explicit CheckIndices(Lookup lookup)
      : Op("CheckIndices", {DType::int64}, {.uses = {Use::value, Use::shape}, .fallible = true}), lookup_(lookup) {}

  Shapes infer(const Shapes& inputs) const override {
    lookup_.result(inputs[1], inputs[0]);
    return {inputs[0]};
  }
  Kernel lower(const Binding& binding) const override {
    const Dim length = binding.inputs[1][lookup_.axis_of(binding.inputs[1], binding.inputs[0])];
    const bool is_wide = binding.node.inputs[0]->dtype == DType::int64;
    return Call{[length, is_wide, count = count_of(binding.inputs[0])](const Frame& frame) {
      for (std::size_t i = 0; i < count; ++i) {
        const std::int64_t index = is_wide ? frame.input<std::int64_t>(0)[i] : frame.input<std::int32_t>(0)[i];
        if (index < 0 || index >= length) fail("indices[", i, "] = ", index, " is not in [0, ", length, ")");
        frame.output<std::int64_t>()[i] = index;
      }
    }};
  }

 private:
  Lookup lookup_;
};

inline Edge check_indices(Edge indices, Edge params, Lookup lookup) {
  const Edge checked = add_node(make_op<CheckIndices>(lookup), {indices, params}, {}).output();
  checked->feedable = false;
  return checked;
}

inline Edge add_gather(Edge params, Edge checked, Lookup lookup, Name name = {});

/// Zeros in the shape of the third input, to which the first is added at the checked indices in the second. An
/// optimizer reads those inputs in place of the result, which is then never computed.
class ScatterSum final : public Op {
 public:
  ScatterSum(DType dtype, Lookup its_lookup)
      : Op("GatherGrad", {dtype}, {.uses = {Use::value, Use::value, Use::shape}}), lookup(its_lookup) {}

  Shapes infer(const Shapes& inputs) const override {
    lookup.result(inputs[2], inputs[1]).merge_with(inputs[0]);
    return {inputs[2]};
  }
  Kernel lower(const Binding& binding) const override {
    const LookupSizes sizes(lookup, binding.inputs[2], binding.inputs[1]);
    const auto scatter = dtypes[0] == DType::float32 ? &run<float> : &run<double>;
    return Call{[sizes, scatter](const Frame& frame) { scatter(sizes, frame); }, RowSums::scratch_bytes(sizes.count)};
  }
  void gradient(Backward& backward) const override {
    backward.give(0, add_gather(backward.upstream_edge(), backward.node().inputs[1], lookup));
  }

  const Lookup lookup;

 private:
  template <class T> static void run(const LookupSizes& sizes, const Frame& frame) {
    const std::size_t table_size = sizes.length * sizes.width;
    if (sizes.tables * table_size == 0) return;
    std::fill_n(frame.output<T>(), sizes.batches * sizes.tables * table_size, T{0});
    for (std::size_t batch = 0; batch < sizes.batches; ++batch) {
      const RowSums sums(frame.input<std::int64_t>(1) + batch * sizes.count, sizes.count, frame.scratch);
      for (std::size_t table = batch * sizes.tables; table < (batch + 1) * sizes.tables; ++table) {
        sums.merge(frame.input<T>(0) + table * sizes.count * sizes.width, sizes.width,
                   frame.output<T>() + table * table_size, [](T /*zero*/, T sum) { return sum; });
      }
    }
  }
};

inline Edge add_scatter_sum(Edge values, Edge checked, Edge like, Lookup lookup) {
  return add_node(make_op<ScatterSum>(values->dtype, lookup), {values, checked, like}, {}).output();
}

class Gather final : public Op {
 public:
  Gather(DType dtype, Lookup lookup) : Op("GatherV2", {dtype}), lookup_(lookup) {}

  Shapes infer(const Shapes& inputs) const override { return {lookup_.result(inputs[0], inputs[1])}; }
  Kernel lower(const Binding& binding) const override {
    const LookupSizes sizes(lookup_, binding.inputs[0], binding.inputs[1]);
    const std::size_t parts = parts_for(static_cast<double>(count_of(binding.outputs[0])), binding.threads());
    return Call{[sizes, parts, row_bytes = sizes.width * size_of(dtypes[0])](const Frame& frame) {
      if (row_bytes * sizes.count == 0) return;
      frame.pool.run(parts, [&](std::size_t part) {
        const Range rows = share_of(sizes.batches * sizes.tables * sizes.count, parts, part);
        with_run_bytes(row_bytes, [&](auto bytes) { copy_rows(sizes, rows, bytes, frame); });
      });
    }};
  }
  void gradient(Backward& backward) const override {
    const Edges& inputs = backward.node().inputs;
    backward.give(0, add_scatter_sum(backward.upstream_edge(), inputs[1], inputs[0], lookup_));
  }

 private:
  template <class Bytes> static void copy_rows(const LookupSizes& sizes, Range rows, Bytes bytes, const Frame& frame) {
    auto* out = frame.output<std::byte>();
    for (std::size_t row = rows.begin; row < rows.end;) {
      const std::size_t table = row / sizes.count;
      const std::byte* source = frame.input<std::byte>(0) + table * sizes.length * bytes;
      const std::int64_t* index = frame.input<std::int64_t>(1) + table / sizes.tables * sizes.count + row % sizes.count;
      for (const std::size_t last = std::min(rows.end, (table + 1) * sizes.count); row < last; ++row) {
        std::memcpy(out + row * bytes, source + static_cast<std::size_t>(*index++) * bytes, bytes);
      }
    }
  }

  Lookup lookup_;
};

inline Edge add_gather(Edge params, Edge checked, Lookup lookup, Name name) {
  return add_node(make_op<Gather>(params->dtype, lookup), {params, checked}, name).output();
}

/// A tensor, a number or an array of int32 or int64.
template <class X>
concept IndexOperand = TensorOrValue<X> && Index<ElementOf<X>>;

}  // namespace detail

/// The slices of `params` at `indices` along an axis, which the axes of the indices replace.
template <Storable T, Dim... Dims, detail::IndexOperand Indices = std::initializer_list<int>>
Tensor<T> gather(Tensor<T, Dims...> params, const Indices& indices, const GatherOptions& options = {},
                 Location where = {}) {
  const detail::Edge table = detail::edge_of(params, where);
  const detail::OpScope scope(table, Name(options.name, where).value_or("GatherV2"));
  const detail::Lookup lookup{options.axis, options.batch_dims};
  const detail::Edge given =
      detail::to_edge<detail::ElementOf<Indices>>(*table->node->graph, indices, {"indices", where});
  return detail::Handles::wrap<Tensor<T>>(
      detail::add_gather(table, detail::check_indices(given, table, lookup), lookup, scope.result()));
}

}  // namespace weft

// The gradient of a look-up touches few rows of its table. Optimizers and `global_norm` find those rows in the graph,
// so the dense tensor is computed only if something else asks for it.
namespace weft::detail {

/// A gradient that is zero but for the `values` that add up at the checked `indices`, a vector.
struct RowGradient {
  Edge values, indices;
  /// What the dense gradient would have waited for.
  Nodes control_inputs;
};

/// A summand of a gradient, and the ops that scale it, outermost first.
struct ScaledTerm {
  Edge term;
  Nodes scalings;
};

inline bool scatters_rows(const Node& node) {
  const auto* scatter = dynamic_cast<const ScatterSum*>(node.op.get());
  if (scatter == nullptr || scatter->lookup.batch_dims != 0) return false;
  const Dim axis = scatter->lookup.axis.value_or(0);
  return axis == 0 || axis == -node.output()->shape.rank();
}

/// Which input a node multiplies or divides by a scalar, if it does.
inline std::optional<std::size_t> scaled_input(const Node& node) {
  // A variable might have another value by the time that the rows are scaled.
  const auto is_factor = [](Edge edge) { return edge->shape.rank() == 0 && !edge->node->traits().is_variable; };
  if ((node.op->type == "Mul" || node.op->type == "RealDiv") && is_factor(node.inputs[1])) return 0;
  if (node.op->type == "Mul" && is_factor(node.inputs[0])) return 1;
  return std::nullopt;
}

inline RowGradient joined_rows(const std::vector<ScaledTerm>& scatters, const Shape& table, Nodes control_inputs) {
  const auto as_rows = [row = sub_shape(table, 1, table.rank())](const Shapes& shapes) {
    return join_shapes({shapes[1].num_elements()}, row);
  };
  Edges values, indices;
  for (const auto& [scatter, scalings] : scatters) {
    const Edges& given = scatter->node->inputs;
    values.push_back(add_reshape("Reshape", {given[0], given[1]}, as_rows));
    for (auto scaling = scalings.rbegin(); scaling != scalings.rend(); ++scaling) {
      Edges inputs = (*scaling)->inputs;
      inputs[*scaled_input(**scaling)] = values.back();
      values.back() = add_node((*scaling)->op, std::move(inputs), {}).output();
    }
    indices.push_back(add_reshape_to(given[1], {None}, {}));
    indices.back()->feedable = false;
  }
  const auto joined = [](const Edges& parts) { return parts.size() == 1 ? parts[0] : add_join(parts, {0, false}); };
  RowGradient rows{joined(values), joined(indices), std::move(control_inputs)};
  rows.indices->feedable = false;
  return rows;
}

/// The rows of a tensor that is the gradient of a look-up along axis 0, or a sum or scalar multiple of such.
inline std::optional<RowGradient> row_gradient(Edge gradient) {
  if (!gradient->shape.is_fully_defined()) return std::nullopt;
  std::vector<ScaledTerm> scatters;
  Nodes control_inputs;
  std::unordered_set<Edge> bypassed;
  for (std::vector<ScaledTerm> pending{{gradient, {}}}; !pending.empty();) {
    ScaledTerm next = std::move(pending.back());
    const Node& node = *next.term->node;
    pending.pop_back();
    // A term that is shared could make the list of rows exponentially long.
    if (next.term->shape != gradient->shape || !bypassed.insert(next.term).second) return std::nullopt;
    if (scatters_rows(node)) {
      scatters.push_back(std::move(next));
    } else if (node.op->type == "AddV2") {
      for (const Edge input : node.inputs) pending.push_back({input, next.scalings});
    } else if (const auto scaled = scaled_input(node)) {
      next.scalings.push_back(&node);
      pending.push_back({node.inputs[*scaled], std::move(next.scalings)});
    } else {
      return std::nullopt;
    }
    control_inputs.insert(control_inputs.end(), node.control_inputs.begin(), node.control_inputs.end());
  }
  // Whoever reads the rows would not see a value that is fed for one of these.
  for (const Edge term : bypassed) term->feedable = false;
  return joined_rows(scatters, gradient->shape, std::move(control_inputs));
}

/// For each of a vector's indices, the position of the first that equals it.
class FirstOccurrences final : public Op {
 public:
  FirstOccurrences() : Op("FirstOccurrences", {DType::int64}) {}

  Shapes infer(const Shapes& inputs) const override { return inputs; }
  Kernel lower(const Binding& binding) const override {
    const std::size_t count = count_of(binding.inputs[0]);
    const auto run = [count](const Frame& frame) {
      RowSums(frame.input<std::int64_t>(0), count, frame.scratch).first_positions(frame.output<std::int64_t>());
    };
    return Call{run, RowSums::scratch_bytes(count)};
  }
};

/// A tensor with the same nonzero elements as `x`, which is much smaller if `x` is a gradient by rows.
inline Edge compacted(Edge x) {
  const auto rows = row_gradient(x);
  if (!rows) return x;
  const Edge positions =
      add_node(*x->node->graph, make_op<FirstOccurrences>(), {rows->indices}, {}, rows->control_inputs).output();
  positions->feedable = false;
  return add_scatter_sum(rows->values, positions, rows->values, {});
}

}  // namespace weft::detail

namespace weft {

/// The keyword arguments of `norm`.
struct NormOptions {
  /// The `p` of a vector's p-norm, which may be infinite; by default, the Euclidean norm over any axes.
  std::optional<double> ord{};
  Axes axis = Axes::all();
  bool keepdims = false;
  std::string name{};
};

namespace nn {

/// The keyword arguments of `l2_normalize`.
struct L2NormalizeOptions {
  Axes axis = Axes::all();
  /// A lower bound on the square of the norm.
  double epsilon = 1e-12;
  std::string name{};
};

}  // namespace nn

namespace detail {

/// What to divide by, so that the powers of numbers up to `largest` neither overflow nor vanish.
template <class T, bool PowerOfTwo> T unit_for(T largest) {
  if (!(largest > 0) || std::isinf(largest)) return 1;
  return PowerOfTwo ? std::ldexp(T{1}, std::ilogb(largest)) : largest;
}

inline namespace WEFT_ISA {

/// Dividing by a power of two rounds nothing. A norm does not depend on its unit, so that has no gradient.
template <bool PowerOfTwo, class T> Tensor<T> unit_of(const Tensor<T>& largest) {
  constexpr Loop loop{&map_elements<&unit_for<T, PowerOfTwo>, T, T>};
  return add_op<Tensor<T>>(make_op<Broadcasting>("Unit", dtype_of<T>, loop), {edge_of(largest)}, {});
}

template <class T> Tensor<T> largest_magnitude(const Tensor<T>& x, const ReduceOptions& options) {
  return reduce_max(abs(x), options);
}

template <class T> Tensor<T> sum_of_squares(const Tensor<T>& x, const Tensor<T>& unit, const ReduceOptions& options) {
  return reduce_sum(square(x / unit), options);
}

/// `unit * root(total)`, whose derivatives at 0 are 0.
template <class T, class Root> Tensor<T> scaled_root(const Tensor<T>& total, const Tensor<T>& unit, const Root& root) {
  const Tensor<bool> is_zero = equal(total, 0);
  const Tensor<T> regular = root(Tensor<T>(where(is_zero, 1, total)));
  return Tensor<T>(where(is_zero, 0, regular)) * unit;
}

template <class T> Tensor<T> scaled_sqrt(const Tensor<T>& total, const Tensor<T>& unit) {
  return scaled_root(total, unit, [](const Tensor<T>& x) { return weft::sqrt(x); });
}

/// The reduced axes stay, with size 1.
template <class T> Tensor<T> euclidean_norm(const Tensor<T>& x, const Axes& axes) {
  const ReduceOptions kept{.axis = axes, .keepdims = true};
  const Tensor<T> unit = unit_of<true>(largest_magnitude(x, kept));
  return scaled_sqrt(sum_of_squares(x, unit, kept), unit);
}

template <class T> Tensor<T> vector_norm(const Tensor<T>& x, double ord, const Axes& axes) {
  if (ord == 2) return euclidean_norm(x, axes);
  const ReduceOptions kept{.axis = axes, .keepdims = true};
  const Tensor<T> magnitude = abs(x);
  if (ord == 1) return reduce_sum(magnitude, kept);
  const Tensor<T> largest = reduce_max(magnitude, kept);
  if (std::isinf(ord)) return maximum(largest, 0);  // that of an empty vector is 0
  const Tensor<T> unit = unit_of<false>(largest);
  const auto power = [](const Tensor<T>& base, double p) { return Tensor<T>(weft::pow(base, p)); };
  return scaled_root(reduce_sum(power(magnitude / unit, ord), kept), unit,
                     [&](const Tensor<T>& total) { return power(total, 1 / ord); });
}

}  // namespace WEFT_ISA
}  // namespace detail

inline namespace WEFT_ISA {

/// The norm of all of `x`, or along an axis. It neither overflows nor underflows early, and its gradient at 0 is 0.
template <Floating T, Dim... Dims>
Tensor<T> norm(Tensor<T, Dims...> x, const NormOptions& options = {}, Location where = {}) {
  const double ord = options.ord.value_or(2);
  if (!(ord > 0)) detail::fail("the order of a norm must be positive, but is ", ord, " (at ", where, ")");
  if (options.ord && options.axis.list().size() > 1) {
    detail::fail<UnimplementedError>("the only matrix norm is Frobenius's, for which give no ord (at ", where, ")");
  }
  const detail::OpScope scope(detail::edge_of(x), Name(options.name, where).value_or("norm"));
  return detail::as_asked<T>(detail::vector_norm<T>(x, ord, options.axis), x,
                             {.axis = options.axis, .keepdims = options.keepdims}, scope.result());
}

/// The Euclidean norm of all elements of all tensors; empty handles, such as unconnected gradients, are skipped.
template <TensorLike X>
  requires Floating<detail::ValueOf<X>>
Scalar<detail::ValueOf<X>> global_norm(const std::vector<X>& tensors, Name name = {}) {
  using T = detail::ValueOf<X>;
  std::vector<Tensor<T>> parts(tensors.begin(), tensors.end());
  std::erase_if(parts, [](const Tensor<T>& part) { return !part; });
  name = name.value_or("global_norm");
  const detail::OpScope scope(detail::listed_edges(parts, name)[0], name);
  Tensor<T> largest;
  for (Tensor<T>& part : parts) {
    part = detail::Handles::wrap<Tensor<T>>(detail::compacted(detail::edge_of(part)));
    const Tensor<T> its_largest = detail::largest_magnitude(part, {});
    largest = largest ? Tensor<T>(maximum(largest, its_largest)) : its_largest;
  }
  const Tensor<T> unit = detail::unit_of<true>(largest);
  for (Tensor<T>& part : parts) part = detail::sum_of_squares(part, unit, {});
  return identity(detail::scaled_sqrt(add_n(parts), unit), scope.result());
}

#define WEFT_BRACED_GLOBAL_NORM(Type)                                                  \
  template <std::same_as<Type> T = Type>                                               \
  Scalar<T> global_norm(std::initializer_list<Tensor<Type>> tensors, Name name = {}) { \
    return weft::global_norm(std::vector<Tensor<T>>(tensors), name);                   \
  }
WEFT_FOR_FLOATS(WEFT_BRACED_GLOBAL_NORM)
#undef WEFT_BRACED_GLOBAL_NORM

}  // namespace WEFT_ISA

namespace nn::inline WEFT_ISA {

/// `x` divided by its Euclidean norm, or by `sqrt(epsilon)` if that is larger.
template <Floating T, Dim... Dims>
Tensor<T, Dims...> l2_normalize(Tensor<T, Dims...> x, const L2NormalizeOptions& options = {}, Location where = {}) {
  const detail::OpScope scope(detail::edge_of(x), Name(options.name, where).value_or("l2_normalize"));
  const Tensor<T> length =
      maximum(detail::euclidean_norm<T>(x, options.axis), std::sqrt(std::max(options.epsilon, 0.0)));
  return divide(Tensor<T>(x), length, scope.result());
}

}  // namespace nn::inline WEFT_ISA
}  // namespace weft

namespace weft {

/// The keyword arguments of `clip_by_norm`.
struct ClipByNormOptions {
  /// The axes that a norm is taken over.
  Axes axes = Axes::all();
  std::string name{};
};

/// What `clip_by_global_norm` gives.
template <Floating T> struct GloballyClipped {
  std::vector<Tensor<T>> list_clipped;
  /// The norm before clipping.
  Scalar<T> global_norm;
};

namespace detail::inline WEFT_ISA {

/// What brings a norm down to `limit`: 1 if it is below, and NaN if it is not finite.
template <class T> Tensor<T> clipping_factor(const Tensor<T>& norm, const Tensor<T>& limit) {
  const Tensor<bool> is_below = norm < limit;
  const Tensor<bool> is_zero = equal(norm, 0);
  const Tensor<bool> stays = logical_or(is_below, is_zero);
  const Tensor<T> target = where(stays, 1, limit);
  const Tensor<T> present = where(stays, 1, norm);
  const Tensor<T> factor = target / present;
  const Tensor<bool> is_sound = is_finite(norm);
  return where(is_sound, factor, std::numeric_limits<T>::quiet_NaN());
}

}  // namespace detail::inline WEFT_ISA

inline namespace WEFT_ISA {

/// `max(min(x, high), low)`, all three broadcast; NaN stays NaN.
template <detail::TensorOrValue X, detail::TensorOrValue Low, detail::TensorOrValue High>
auto clip_by_value(X&& x, Low&& low, High&& high, Name name = {}) {
  const detail::OpScope scope(detail::graph_among(name.location(), x, low, high), name.value_or("clip_by_value"));
  return weft::maximum(weft::minimum(std::forward<X>(x), std::forward<High>(high)), std::forward<Low>(low),
                       scope.result());
}

/// `max(min(x, high), low)` as a formula.
template <Formula X, Formula Low, Formula High> constexpr auto clip_by_value(X x, Low low, High high) {
  return weft::maximum(weft::minimum(x, high), low);
}

/// `x`, scaled down where its Euclidean norm exceeds `clip_norm`; all NaN where that norm is not finite.
template <Floating T, Dim... Dims, detail::TensorOrValue Limit>
Tensor<T, Dims...> clip_by_norm(Tensor<T, Dims...> x, const Limit& clip_norm, const ClipByNormOptions& options = {},
                                Location where = {}) {
  detail::GraphStore& graph = detail::graph_among(where, x);
  const detail::OpScope scope(graph, Name(options.name, where).value_or("clip_by_norm"));
  const Tensor<T> limit = detail::to_tensor<T>(graph, clip_norm, {"clip_norm", where});
  const Tensor<T> factor = detail::clipping_factor(detail::euclidean_norm<T>(x, options.axes), limit);
  return multiply(Tensor<T>(x), factor, scope.result());
}

/// The tensors, scaled by one factor so that their `global_norm` is at most `clip_norm`; all NaN if it is not finite.
template <TensorLike X, detail::TensorOrValue Limit>
GloballyClipped<detail::ValueOf<X>> clip_by_global_norm(const std::vector<X>& tensors, const Limit& clip_norm,
                                                        Name name = {}) {
  using T = detail::ValueOf<X>;
  GloballyClipped<T> result{{tensors.begin(), tensors.end()}, weft::global_norm(tensors, name.location())};
  detail::GraphStore& graph = detail::graph_among(name.location(), result.global_norm);
  const detail::OpScope scope(graph, name.value_or("clip_by_global_norm"));
  const Scalar<T> limit = detail::to_tensor<T>(graph, clip_norm, {"clip_norm", name.location()});
  const Tensor<T> factor = detail::clipping_factor<T>(result.global_norm, limit);
  for (Tensor<T>& tensor : result.list_clipped) {
    if (tensor) tensor = tensor * factor;
  }
  return result;
}

#define WEFT_BRACED_CLIP(Type)                                                                                \
  template <std::same_as<Type> T = Type, detail::TensorOrValue Limit>                                         \
  GloballyClipped<T> clip_by_global_norm(std::initializer_list<Tensor<Type>> tensors, const Limit& clip_norm, \
                                         Name name = {}) {                                                    \
    return weft::clip_by_global_norm(std::vector<Tensor<T>>(tensors), clip_norm, name);                       \
  }
WEFT_FOR_FLOATS(WEFT_BRACED_CLIP)
#undef WEFT_BRACED_CLIP

}  // namespace WEFT_ISA
}  // namespace weft
// ---- weft/ops/cumsum.hpp

#include <cstddef>
#include <cstdint>
#include <string>
#include <type_traits>

// ---- weft/kernel/running.hpp

#include <algorithm>
#include <array>
#include <cstddef>

namespace weft::detail {

/// Carries a state along one axis, for many neighbouring lines at once.
class RunningState {
 public:
  RunningState(const Shape& shape, Dim axis, bool reverse, std::size_t threads)
      : split_(shape, axis),
        strips_(ceil_div(split_.inner, width)),
        jobs_(split_.length == 0 ? 0 : split_.outer * strips_),
        parts_(parts_for(2 * static_cast<double>(count_of(shape)), threads)),
        reverse_(reverse) {}

  /// Sets `out[i] = step(state, i)` for each element `i` of each line in turn; `step` updates the line's state.
  template <class State, class T, class Step>
  void run(State initial, T* out, ThreadPool& pool, const Step& step) const {
    pool.run(parts_, [&](std::size_t part) {
      const Range jobs = share_of(jobs_, parts_, part);
      for (std::size_t job = jobs.begin; job < jobs.end; ++job) {
        const std::size_t slab = job / strips_ * split_.length * split_.inner;
        std::size_t line = job % strips_ * width;
        if (line + width <= split_.inner) {
          sweep<width>(slab + line, initial, out, step);
        } else {
          for (; line < split_.inner; ++line) sweep<1>(slab + line, initial, out, step);
        }
      }
    });
  }

 private:
  // Chunks of a fixed size, through a local, are what compilers vectorize at -O2.
  static constexpr std::size_t width = 16;

  template <std::size_t Lines, class State, class T, class Step>
  void sweep(std::size_t first, State initial, T* out, const Step& step) const {
    std::array<State, Lines> states;
    states.fill(initial);
    for (std::size_t k = 0; k < split_.length; ++k) {
      const std::size_t at = first + (reverse_ ? split_.length - 1 - k : k) * split_.inner;
      std::array<T, Lines> results;
      for (std::size_t j = 0; j < Lines; ++j) results[j] = static_cast<T>(step(states[j], at + j));
      std::copy(results.begin(), results.end(), out + at);
    }
  }

  AxisSplit split_;
  std::size_t strips_, jobs_, parts_;
  bool reverse_;
};

}  // namespace weft::detail

namespace weft {

/// The keyword arguments of `cumsum`.
struct CumsumOptions {
  Dim axis = 0;
  /// Whether each sum stops before its own element.
  bool exclusive = false;
  /// Whether the sums start from the far end.
  bool reverse = false;
  std::string name{};
};

namespace detail {

template <class T> class Cumsum final : public Op {
 public:
  Cumsum(Dim axis, bool exclusive, bool reverse)
      : Op("Cumsum", {dtype_of<T>}), axis_(axis), exclusive_(exclusive), reverse_(reverse) {}

  Shapes infer(const Shapes& inputs) const override {
    if (inputs[0].has_rank()) normalize_axis(axis_, inputs[0]);
    return inputs;
  }
  Kernel lower(const Binding& binding) const override {
    const RunningState lines(binding.inputs[0], axis_, reverse_, binding.threads());
    return Call{[lines, exclusive = exclusive_](const Frame& frame) {
      // Long float sums keep their digits in double. Integers wrap, which only unsigned ones may.
      using Total = std::conditional_t<Floating<T>, double, std::uint64_t>;
      lines.run(Total{0}, frame.output<T>(), frame.pool, [x = frame.input<T>(0), exclusive](Total& sum, std::size_t i) {
        const Total before = sum;
        sum += static_cast<Total>(x[i]);
        return exclusive ? before : sum;
      });
    }};
  }
  void gradient(Backward& backward) const override {
    backward.give(0, add_node(make_op<Cumsum>(axis_, exclusive_, !reverse_), {backward.upstream_edge()}, {}).output());
  }

 private:
  Dim axis_;
  bool exclusive_, reverse_;
};

}  // namespace detail

/// The running sums along an axis. Floats are added up in double precision.
template <Numeric T, Dim... Dims>
Tensor<T, Dims...> cumsum(Tensor<T, Dims...> x, const CumsumOptions& options = {}, Location where = {}) {
  return detail::add_op<Tensor<T, Dims...>>(
      detail::make_op<detail::Cumsum<T>>(options.axis, options.exclusive, options.reverse), {detail::edge_of(x)},
      {options.name, where});
}

}  // namespace weft
// ---- weft/ops/division.hpp

#include <cmath>
#include <cstdint>
#include <tuple>
#include <type_traits>
#include <utility>

// Division that rounds toward minus infinity, as Python's does.
namespace weft {
namespace detail {

struct FloorDiv : OnFloats {
  static constexpr auto name = "FloorDiv";
  static constexpr auto node_name = "floordiv";
  static auto value(auto a, auto b) { return xsimd::floor(a / b); }
  static constexpr auto gradient(auto /*g*/, auto /*y*/, auto /*a*/, auto /*b*/) {
    return std::tuple{no_gradient, no_gradient};
  }
};

/// A remainder of truncating division, with the sign of the divisor.
template <class T> constexpr T floored(T remainder, T divisor) {
  return remainder != 0 && (remainder < 0) != (divisor < 0) ? static_cast<T>(remainder + divisor) : remainder;
}

struct FloorMod : OnFloats {
  static constexpr auto name = "FloorMod";
  // `a - floor(a / b) * b` would lose all digits for a large quotient.
  static auto value(auto a, auto b) {
    return simd::lanewise([](auto x, auto y) { return floored(std::fmod(x, y), y); }, a, b);
  }
  static constexpr auto gradient(auto g, auto /*y*/, auto a, auto b) {
    return std::tuple{g, -g * call<FloorDiv>(a, b)};
  }
};

template <class T> T integer_floordiv(T a, T b) {
  if (b == 0) fail("integer division by zero");
  if constexpr (std::is_signed_v<T>) {
    if (b == -1) return static_cast<T>(0 - static_cast<std::uint64_t>(a));  // the least integer wraps to itself
    if (a % b != 0 && (a < 0) != (b < 0)) return a / b - 1;
  }
  return static_cast<T>(a / b);
}

template <class T> T integer_floormod(T a, T b) {
  if (b == 0) fail("integer division by zero");
  if constexpr (std::is_signed_v<T>) {
    return b == -1 ? 0 : floored<T>(a % b, b);
  } else {
    return static_cast<T>(a % b);
  }
}

}  // namespace detail

inline namespace WEFT_ISA {

/// `floor(x / y)`; dividing an integer by zero throws.
template <Operand X, Operand Y> constexpr auto floordiv(X&& x, Y&& y, Name name = {}) {
  if constexpr (detail::computes_in_integers<X, Y>()) {
    constexpr auto function = &detail::integer_floordiv<detail::CommonElement<X, Y>>;
    return detail::checked_elementwise<function>("FloorDiv", name.value_or("floordiv"), x, y);
  } else {
    return detail::elementwise<detail::FloorDiv>(name, std::forward<X>(x), std::forward<Y>(y));
  }
}

/// The remainder of `floordiv`, which has the sign of `y`.
template <Operand X, Operand Y> constexpr auto floormod(X&& x, Y&& y, Name name = {}) {
  if constexpr (detail::computes_in_integers<X, Y>()) {
    constexpr auto function = &detail::integer_floormod<detail::CommonElement<X, Y>>;
    return detail::checked_elementwise<function>("FloorMod", name, x, y);
  } else {
    return detail::elementwise<detail::FloorMod>(name, std::forward<X>(x), std::forward<Y>(y));
  }
}

}  // namespace WEFT_ISA
}  // namespace weft
// ---- weft/ops/embedding.hpp

#include <initializer_list>
#include <optional>
#include <string>

namespace weft::nn {

/// The keyword arguments of `embedding_lookup`.
struct EmbeddingLookupOptions {
  /// If given, each row that is looked up is clipped to this Euclidean norm.
  std::optional<double> max_norm{};
  std::string name{};
};

inline namespace WEFT_ISA {

/// The rows of `params` at `ids`. An optimizer gets their gradient as rows, without a dense copy of the table.
template <Floating T, Dim... Dims, detail::IndexOperand Ids = std::initializer_list<int>>
Tensor<T> embedding_lookup(Tensor<T, Dims...> params, const Ids& ids, const EmbeddingLookupOptions& options = {},
                           Location where = {}) {
  const detail::OpScope scope(detail::edge_of(params), Name(options.name, where).value_or("embedding_lookup"));
  const Tensor<T> found = gather(params, ids, {}, where);
  if (!options.max_norm) return identity(found, scope.result());
  const auto as_rows = [](const detail::Shapes& shapes) {
    const Dim width = detail::sub_shape(shapes[1], 1, shapes[1].rank()).num_elements();
    const Dim count = shapes[0].num_elements();
    return Shape{width == None || count == None ? None : width == 0 ? 0 : count / width, width};
  };
  const auto rows = detail::Handles::wrap<Tensor<T>>(
      detail::add_reshape("Reshape", {detail::edge_of(found), detail::edge_of(params)}, as_rows));
  const detail::Edge clipped = detail::edge_of(clip_by_norm(rows, *options.max_norm, {.axes = 1}));
  return identity(detail::Handles::wrap<Tensor<T>>(detail::reshape_like(clipped, detail::edge_of(found))),
                  scope.result());
}

}  // namespace WEFT_ISA
}  // namespace weft::nn
// ---- weft/ops/losses.hpp

#include <cstdint>
#include <string>
#include <tuple>

namespace weft {
namespace detail {

/// A number, or a floating tensor that scales losses.
struct LossWeights {
  template <Number U> LossWeights(U value) : number(static_cast<double>(value)) {}
  template <TensorLike X>
    requires Floating<ValueOf<X>>
  LossWeights(const X& value) : tensor(value) {}

  double number = 1;
  AnyTensor tensor;
};

struct Huber : OnFloats {
  static constexpr auto name = "Huber";
  template <class V> static V value(V error, V delta) {
    const V half = simd::splat<V>(0.5);
    const V size = xsimd::abs(error);
    return simd::select(size <= delta, half * error * error, delta * (size - half * delta));
  }
  static constexpr auto gradient(auto g, auto /*y*/, auto error, auto delta) {
    return std::tuple{g * call<Maximum>(call<Minimum>(error, delta), -delta), no_gradient};
  }
};

}  // namespace detail

namespace losses {

/// How weighted losses become one number. A division by zero gives 0.
enum class Reduction : std::uint8_t {
  none,                    ///< they stay as they are
  sum,                     ///< their sum
  mean,                    ///< divided by the sum of the weights
  sum_over_batch_size,     ///< divided by their number
  sum_by_nonzero_weights,  ///< divided by the number of weights that are not 0
};

/// The keyword arguments of `mean_squared_error`.
struct LossOptions {
  /// A scalar, or a tensor of the losses' rank that broadcasts to them.
  detail::LossWeights weights = 1;
  Reduction reduction = Reduction::sum_by_nonzero_weights;
  std::string name{};
};

/// The keyword arguments of `huber_loss`.
struct HuberLossOptions {
  /// A scalar, or a tensor of the losses' rank that broadcasts to them.
  detail::LossWeights weights = 1;
  /// The error at which the loss turns from quadratic to linear.
  double delta = 1;
  Reduction reduction = Reduction::sum_by_nonzero_weights;
  std::string name{};
};

}  // namespace losses

namespace detail::inline WEFT_ISA {

template <class T> Tensor<T> weights_for(const Tensor<T>& each, const LossWeights& given) {
  const Edge like = edge_of(each);
  if (!given.tensor) return Handles::wrap<Tensor<T>>(full_like(like, given.number));
  const Edge weights = edge_of(given.tensor);
  const Edge converted =
      weights->dtype == DType::float32 ? add_cast<T, float>(weights, {}) : add_cast<T, double>(weights, {});
  const Edge checked = add_reshape("EnsureShape", {converted, like}, [](const Shapes& shapes) {
    if (shapes[0].rank() > 0 && shapes[1].has_rank() && shapes[0].rank() != shapes[1].rank()) {
      fail("weights of shape ", shapes[0], " need the rank of the losses, which have shape ", shapes[1]);
    }
    return shapes[0];
  });
  return Handles::wrap<Tensor<T>>(broadcast_like(checked, like));
}

/// Weights and reduces the losses, and adds the result to the graph's collection of them.
template <class T>
Tensor<T> weighted_loss(const Tensor<T>& each, const LossWeights& given, losses::Reduction reduction) {
  using enum losses::Reduction;
  const Tensor<T> weights = weights_for(each, given);
  Tensor<T> loss = each * weights;
  if (reduction != none) loss = reduce_sum(loss);
  if (reduction != none && reduction != sum) {
    const Tensor<T> total =
        reduce_sum(reduction == mean                  ? weights
                   : reduction == sum_over_batch_size ? weights_for(each, 1)
                                                      : cast<T>(Tensor<bool>(not_equal(weights, 0))));
    const Tensor<bool> is_empty = equal(total, 0);
    const Tensor<T> divisor = where(is_empty, 1, total);
    loss = where(is_empty, 0, Tensor<T>(loss / divisor), "value");
  }
  collect(GraphKeys::losses, edge_of(loss));
  return loss;
}

template <class T> Tensor<T> prediction_error(const Tensor<T>& labels, const Tensor<T>& predictions) {
  return predictions - Handles::wrap<Tensor<T>>(with_same_shape(edge_of(labels), edge_of(predictions)));
}

}  // namespace detail::inline WEFT_ISA

namespace losses::inline WEFT_ISA {

/// The weighted mean of `(predictions - labels)²`, which also joins `GraphKeys::losses`.
template <Floating T, Dim... A, Dim... B>
Tensor<T> mean_squared_error(Tensor<T, A...> labels, Tensor<T, B...> predictions, const LossOptions& options = {},
                             Location where = {}) {
  const detail::OpScope scope(detail::edge_of(predictions), Name(options.name, where).value_or("mean_squared_error"));
  return detail::weighted_loss<T>(square(detail::prediction_error<T>(labels, predictions)), options.weights,
                                  options.reduction);
}

/// The weighted mean of a loss that is quadratic up to `delta` and linear beyond, which also joins `GraphKeys::losses`.
template <Floating T, Dim... A, Dim... B>
Tensor<T> huber_loss(Tensor<T, A...> labels, Tensor<T, B...> predictions, const HuberLossOptions& options = {},
                     Location where = {}) {
  if (!(options.delta >= 0))
    detail::fail("huber_loss needs a delta of at least 0, not ", options.delta, " (at ", where, ")");
  const detail::OpScope scope(detail::edge_of(predictions), Name(options.name, where).value_or("huber_loss"));
  const Tensor<T> error = detail::prediction_error<T>(labels, predictions);
  return detail::weighted_loss<T>(detail::elementwise<detail::Huber>({}, error, options.delta), options.weights,
                                  options.reduction);
}

}  // namespace losses::inline WEFT_ISA
}  // namespace weft
// ---- weft/ops/one_hot.hpp

#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <string>

// ---- weft/ops/range.hpp

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <type_traits>

// ---- weft/ops/sources.hpp

#include <initializer_list>
#include <span>
#include <string>
#include <type_traits>
#include <vector>

// Tensors that start a graph: placeholders and constants.
namespace weft {
namespace detail {

class Placeholder final : public Op {
 public:
  Placeholder(DType dtype, const Shape& shape) : Op("Placeholder", {dtype}, {.must_be_fed = true}), shape_(shape) {}
  Shapes infer(const Shapes& /*inputs*/) const override { return {shape_}; }
  Kernel lower(const Binding& /*binding*/) const override { return Nothing{}; }

 private:
  Shape shape_;
};

/// Repeats its input to fill a shape.
class BroadcastTo final : public Op {
 public:
  BroadcastTo(const char* op_type, DType dtype, const Shape& shape)
      : Op(op_type, {dtype}, {.elementwise = true}), shape_(shape) {}

  Shapes infer(const Shapes& inputs) const override {
    if (!shape_.is_fully_defined()) fail("the shape must be fully defined, but is ", shape_);
    require_broadcasts_to(inputs[0], shape_);
    return {shape_};
  }
  Kernel lower(const Binding& /*binding*/) const override { return Map{copy_loop(dtypes[0])}; }
  void gradient(Backward& backward) const override {
    backward.give(0, sum_like(backward.upstream_edge(), backward.node().inputs[0]));
  }

 private:
  Shape shape_;
};

inline Edge add_fill(Edge value, const Shape& shape, Name name) {
  return add_node(make_op<BroadcastTo>("Fill", value->dtype, shape), {value}, name).output();
}

inline Edge add_filled(DType dtype, const Shape& shape, double value, Name name) {
  const OpScope scope(default_store(), name);
  return add_fill(add_scalar(default_store(), dtype, value), shape, scope.result());
}

inline Edge add_filled_like(Edge like, DType dtype, double value, Name name) {
  const OpScope scope(like, name);
  return broadcast_like(add_scalar(*like->node->graph, dtype, value), like, scope.result());
}

template <class Asked, class Otherwise> using DTypeOr = std::conditional_t<std::is_void_v<Asked>, Otherwise, Asked>;

}  // namespace detail

/// A tensor that each run must feed, whose shape is that of its type.
template <Storable T, Dim... Dims> Tensor<T, Dims...> placeholder(Name name = {}) {
  return detail::add_op<Tensor<T, Dims...>>(
      detail::make_op<detail::Placeholder>(dtype_of<T>, detail::static_shape<Dims...>), {}, name);
}

/// A tensor that each run must feed, whose shape is given at run time; `Shape{}` asks for a scalar.
template <Storable T> Tensor<T> placeholder(const Shape& shape, Name name = {}) {
  return detail::add_op<Tensor<T>>(detail::make_op<detail::Placeholder>(dtype_of<T>, shape), {}, name);
}

/// A copy of a number, a string or an array, in its own dtype or in `T`.
template <class T = void, detail::HostValue A> auto constant(const A& value, Name name = {}) {
  using Stored = detail::DTypeOr<T, detail::ElementOf<A>>;
  return detail::Handles::wrap<detail::TensorFor<A, Stored>>(
      detail::add_constant<Stored>(detail::default_store(), value, name));
}

/// A vector of the listed numbers.
template <class T = void, detail::Number U> auto constant(std::initializer_list<U> values, Name name = {}) {
  return constant<T>(std::span(values.begin(), values.size()), name);
}

/// A copy of a string literal.
inline Scalar<std::string> constant(const char* text, Name name = {}) { return constant(std::string(text), name); }

/// A vector of the listed strings.
inline Tensor<std::string> constant(std::initializer_list<const char*> texts, Name name = {}) {
  return constant(std::vector<std::string>(texts.begin(), texts.end()), name);
}

/// A tensor that is `value` throughout.
template <detail::TensorOrValue X>
Tensor<detail::ElementOf<X>> fill(const Shape& shape, const X& value, Name name = {}) {
  using T = detail::ElementOf<X>;
  detail::GraphStore& graph = detail::graph_among(name.location(), value);
  const detail::OpScope scope(graph, name.value_or("Fill"));
  const Scalar<T> scalar = detail::to_tensor<T>(graph, value, "value");
  return detail::Handles::wrap<Tensor<T>>(detail::add_fill(detail::edge_of(scalar), shape, scope.result()));
}

/// A tensor of zeros.
template <Element T = float> Tensor<T> zeros(const Shape& shape, Name name = {}) {
  return detail::Handles::wrap<Tensor<T>>(detail::add_filled(dtype_of<T>, shape, 0, name.value_or("zeros")));
}

/// A tensor of ones.
template <Element T = float> Tensor<T> ones(const Shape& shape, Name name = {}) {
  return detail::Handles::wrap<Tensor<T>>(detail::add_filled(dtype_of<T>, shape, 1, name.value_or("ones")));
}

/// Zeros in the shape of `x`, and in its dtype or in `To`.
template <class To = void, Element T, Dim... Dims> auto zeros_like(Tensor<T, Dims...> x, Name name = {}) {
  using U = detail::DTypeOr<To, T>;
  return detail::Handles::wrap<Tensor<U, Dims...>>(
      detail::add_filled_like(detail::edge_of(x), dtype_of<U>, 0, name.value_or("zeros_like")));
}

/// Ones in the shape of `x`, and in its dtype or in `To`.
template <class To = void, Element T, Dim... Dims> auto ones_like(Tensor<T, Dims...> x, Name name = {}) {
  using U = detail::DTypeOr<To, T>;
  return detail::Handles::wrap<Tensor<U, Dims...>>(
      detail::add_filled_like(detail::edge_of(x), dtype_of<U>, 1, name.value_or("ones_like")));
}

}  // namespace weft

// Evenly spaced numbers.
namespace weft {
namespace detail {

template <class T> Dim range_length(T start, T limit, T delta) {
  if (delta == 0 || !(delta > 0 ? start <= limit : start >= limit)) {
    fail("steps of ", delta, " do not lead from ", start, " to ", limit);
  }
  constexpr Dim longest = std::numeric_limits<Dim>::max() / 16;
  if constexpr (Floating<T>) {
    const T steps = std::ceil((limit - start) / delta);
    if (std::isfinite(delta) && steps < static_cast<T>(longest)) return static_cast<Dim>(steps);
  } else {
    // The distance between two integers may fit only an unsigned one.
    const auto gap = [](T a, T b) {
      return static_cast<std::uint64_t>(std::max(a, b)) - static_cast<std::uint64_t>(std::min(a, b));
    };
    const std::uint64_t steps = start == limit ? 0 : (gap(start, limit) - 1) / gap(delta, 0) + 1;
    if (steps < longest) return static_cast<Dim>(steps);
  }
  fail("cannot count from ", start, " to ", limit, " in steps of ", delta);
}

/// Counts from its first input to its second in steps of its third.
template <class T> class Progression final : public Op {
 public:
  /// With a `length` of `None`, each run works it out.
  explicit Progression(Dim length)
      : Op("Range", {dtype_of<T>}, {.fallible = length == None, .dynamic = length == None}), length_(length) {}

  Shapes infer(const Shapes& inputs) const override {
    for (const Shape& input : inputs) {
      if (input.rank() > 0) fail("start, limit and delta must be scalars, but one has shape ", input);
    }
    return {Shape{length_}};
  }
  Kernel lower(const Binding& /*binding*/) const override {
    return Call{[known = length_](const Frame& frame) {
      using Wide = std::conditional_t<Floating<T>, double, std::uint64_t>;
      const T start = *frame.input<T>(0);
      const T delta = *frame.input<T>(2);
      const Dim length = known == None ? range_length(start, *frame.input<T>(1), delta) : known;
      T* out = known == None ? frame.allocate<T>(0, {length}) : frame.output<T>();
      for (Dim i = 0; i < length; ++i) {
        out[i] = static_cast<T>(static_cast<Wide>(start) + static_cast<Wide>(i) * static_cast<Wide>(delta));
      }
    }};
  }

 private:
  Dim length_;
};

/// A tensor, or a plain number.
template <class X>
concept ScalarOperand = TensorLike<X> || Number<X>;

/// The dtype of the first tensor, or else the one that holds all the numbers.
template <class... Xs>
using CountingElement =
    std::conditional_t<(TensorLike<Xs> || ...), CommonElement<Xs...>, std::common_type_t<ElementOf<Xs>...>>;

}  // namespace detail

/// The numbers from `start` up to but not including `limit`, in steps of `delta`.
template <detail::ScalarOperand Start, detail::ScalarOperand Limit, detail::ScalarOperand Delta>
auto range(const Start& start, const Limit& limit, const Delta& delta, Name name = {}) {
  using T = detail::CountingElement<Start, Limit, Delta>;
  static_assert(Numeric<T>, "weft: range counts in numbers, not in bools");
  detail::GraphStore& graph = detail::graph_among(name.location(), start, limit, delta);
  Dim length = None;
  if constexpr (detail::Number<Start> && detail::Number<Limit> && detail::Number<Delta>) {
    try {
      length = detail::range_length(static_cast<T>(start), static_cast<T>(limit), static_cast<T>(delta));
    } catch (Error& error) {
      error.add_context("range: ", detail::concat(" (at ", name.location(), ")"));
      throw;
    }
  }
  const detail::OpScope scope(graph, name.value_or("range"));
  const detail::Edges inputs{detail::to_edge<T>(graph, start, "start"), detail::to_edge<T>(graph, limit, "limit"),
                             detail::to_edge<T>(graph, delta, "delta")};
  // A length that is worked out now would not follow a feed.
  for (const detail::Edge input : inputs) input->feedable = input->feedable && length == None;
  return detail::add_op<Tensor<T, None>>(detail::make_op<detail::Progression<T>>(length), inputs, scope.result());
}

/// The numbers from `start` up to but not including `limit`.
template <detail::ScalarOperand Start, detail::ScalarOperand Limit>
auto range(const Start& start, const Limit& limit, Name name = {}) {
  return weft::range(start, limit, 1, name);
}

/// The numbers from 0 up to but not including `limit`.
template <detail::ScalarOperand Limit> auto range(const Limit& limit, Name name = {}) {
  return weft::range(0, limit, 1, name);
}

inline namespace WEFT_ISA {

/// `num` evenly spaced numbers from `start` to exactly `stop`; plain integers give floats.
template <detail::ScalarOperand Start, detail::ScalarOperand Stop>
auto linspace(const Start& start, const Stop& stop, Dim num, Name name = {}) {
  using Given = detail::CountingElement<Start, Stop>;
  using T = std::conditional_t<Floating<Given>, Given, float>;
  if (num < 0) detail::fail("linspace cannot give ", num, " numbers (at ", name.location(), ")");
  detail::GraphStore& graph = detail::graph_among(name.location(), start, stop);
  const auto in_its_graph = Graph(graph).as_default();
  const detail::OpScope scope(graph, name.value_or("linspace"));
  const Scalar<T> first = detail::to_tensor<T>(graph, start, "start");
  const Scalar<T> last = detail::to_tensor<T>(graph, stop, "stop");
  const Tensor<std::int64_t> index = weft::range(num);
  const Dim steps = std::max<Dim>(num - 1, 1);
  const Scalar<T> step = (last - first) / steps;
  const Tensor<bool> is_last = weft::equal(index, steps);
  return Tensor<T, None>(weft::where(is_last, last, first + cast<T>(index) * step, scope.result()));
}

/// TensorFlow 1's other name for `linspace`.
template <detail::ScalarOperand Start, detail::ScalarOperand Stop>
auto lin_space(const Start& start, const Stop& stop, Dim num, Name name = {}) {
  return weft::linspace(start, stop, num, name.value_or("LinSpace"));
}

}  // namespace WEFT_ISA
}  // namespace weft

// Indices and lengths as masks.
namespace weft {

/// The keyword arguments of `one_hot`.
struct OneHotOptions {
  double on_value = 1;
  double off_value = 0;
  /// Where the new axis goes.
  Dim axis = -1;
  std::string name{};
};

namespace detail {

/// Its inputs are int64 indices and the scalars for on and off.
class OneHot final : public Op {
 public:
  OneHot(DType dtype, Dim depth, Dim axis) : Op("OneHot", {dtype}), depth_(depth), axis_(axis) {}

  Shapes infer(const Shapes& inputs) const override {
    if (depth_ < 0) fail("the depth cannot be negative, but is ", depth_);
    return {with_new_axis(inputs[0], axis_, depth_)};
  }
  Kernel lower(const Binding& binding) const override {
    return Call{[split = AxisSplit(binding.outputs[0], axis_), item = size_of(dtypes[0])](const Frame& frame) {
      const std::size_t slab = split.length * split.inner;
      const auto* index = frame.input<std::int64_t>(0);
      for (std::size_t outer = 0; outer < split.outer && slab != 0; ++outer) {
        std::byte* out = frame.output<std::byte>() + outer * slab * item;
        Broadcast::repeat_item(frame.input<std::byte>(2), item, slab, out);
        for (std::size_t inner = 0; inner < split.inner; ++inner) {
          const auto hot = static_cast<std::size_t>(*index++);  // a negative index becomes too large
          if (hot < split.length)
            std::memcpy(out + (hot * split.inner + inner) * item, frame.input<std::byte>(1), item);
        }
      }
    }};
  }

 private:
  Dim depth_, axis_;
};

}  // namespace detail

inline namespace WEFT_ISA {

/// A new axis of size `depth` that is on at each index and off elsewhere; an index out of range turns nothing on.
template <Element T = float, detail::TensorOrValue Indices = std::initializer_list<int>>
Tensor<T> one_hot(const Indices& indices, Dim depth, const OneHotOptions& options = {}, Location where = {}) {
  using Given = detail::ElementOf<Indices>;
  static_assert(Numeric<Given> && !Floating<Given>, "weft: indices must be integers; convert them with weft::cast");
  detail::GraphStore& graph = detail::graph_among(where, indices);
  const detail::OpScope scope(graph, Name(options.name, where).value_or("one_hot"));
  const detail::Edges inputs{
      detail::add_cast<std::int64_t, Given>(detail::to_edge<Given>(graph, indices, {"indices", where}), {}),
      detail::add_scalar(graph, dtype_of<T>, options.on_value, "on_value"),
      detail::add_scalar(graph, dtype_of<T>, options.off_value, "off_value")};
  return detail::add_op<Tensor<T>>(detail::make_op<detail::OneHot>(dtype_of<T>, depth, options.axis), inputs,
                                   scope.result());
}

/// A new last axis of size `maxlen` that is true for the first `lengths` positions.
template <Element T = bool, Index Length, Dim... Dims, detail::IndexOperand Longest>
Tensor<T> sequence_mask(Tensor<Length, Dims...> lengths, const Longest& maxlen, Name name = {}) {
  const auto in_its_graph = lengths.graph().as_default();
  const detail::OpScope scope(detail::edge_of(lengths), name.value_or("SequenceMask"));
  const Tensor<Length> positions = cast<Length>(weft::range(maxlen));
  const Tensor<bool> mask = positions < expand_dims(lengths, -1);
  return identity(cast<T>(mask), scope.result());
}

/// `sequence_mask` up to the longest of the lengths.
template <Element T = bool, Index Length, Dim... Dims>
Tensor<T> sequence_mask(Tensor<Length, Dims...> lengths, Name name = {}) {
  const Scalar<Length> longest = maximum(reduce_max(lengths, name.location()), 0, name.location());
  return sequence_mask<T>(lengths, longest, name);
}

}  // namespace WEFT_ISA
}  // namespace weft
// ---- weft/ops/pad.hpp

#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

// ---- weft/ops/strided_view.hpp

#include <cstddef>
#include <cstring>
#include <functional>
#include <utility>

// Slicing, transposing and reversing are one op, which reads a strided view of its input. Its gradient writes
// that view, and each is the other's gradient.
namespace weft::detail {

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

using ViewRule = std::function<StridedView(const Shape&)>;

inline Edge read_view(const char* type, Edge x, ViewRule rule, Name name = {});

/// Zeros in the shape of the second input, with the first input in their view.
class WriteView final : public Op {
 public:
  WriteView(const std::string& forward_type, DType dtype, ViewRule rule)
      : Op(forward_type + "Grad", {dtype}, {.uses = {Use::value, Use::shape}}), rule_(std::move(rule)) {}

  Shapes infer(const Shapes& inputs) const override {
    rule_(inputs[1]).shape.merge_with(inputs[0]);
    return {inputs[1]};
  }
  Kernel lower(const Binding& binding) const override {
    const StridedView view = rule_(binding.inputs[1]);
    const std::size_t item = size_of(dtypes[0]);
    const std::size_t count = count_of(binding.inputs[1]);
    const StridedCopy copy(view.shape, ItemLayout::dense(view.shape), view.layout, item, binding.threads());
    return Call{[copy, cleared = count == count_of(view.shape) ? 0 : count * item](const Frame& frame) {
      if (cleared != 0) std::memset(frame.output<std::byte>(), 0, cleared);
      copy.run(frame.input<std::byte>(0), frame.output<std::byte>(), frame.pool);
    }};
  }
  void gradient(Backward& backward) const override {
    backward.give(0, read_view("StridedSlice", backward.upstream_edge(), rule_));
  }

 private:
  ViewRule rule_;
};

class ReadView final : public Op {
 public:
  ReadView(const char* op_type, DType dtype, ViewRule rule) : Op(op_type, {dtype}), rule_(std::move(rule)) {}

  Shapes infer(const Shapes& inputs) const override { return {rule_(inputs[0]).shape}; }
  Kernel lower(const Binding& binding) const override {
    const StridedView view = rule_(binding.inputs[0]);
    const StridedCopy copy(view.shape, view.layout, ItemLayout::dense(view.shape), size_of(dtypes[0]),
                           binding.threads());
    return Call{
        [copy](const Frame& frame) { copy.run(frame.input<std::byte>(0), frame.output<std::byte>(), frame.pool); }};
  }
  void gradient(Backward& backward) const override {
    const Edges inputs{backward.upstream_edge(), backward.node().inputs[0]};
    backward.give(0, add_node(make_op<WriteView>(type, dtypes[0], rule_), inputs, {}).output());
  }

 private:
  ViewRule rule_;
};

inline Edge read_view(const char* type, Edge x, ViewRule rule, Name name) {
  return add_node(make_op<ReadView>(type, x->dtype, std::move(rule)), {x}, name).output();
}

}  // namespace weft::detail

namespace weft {

/// What `pad` puts around `[1, 2, 3]`.
enum class PadMode : std::uint8_t {
  constant,   ///< `0 0 | 1 2 3 | 0 0`
  reflect,    ///< `3 2 | 1 2 3 | 2 1`
  symmetric,  ///< `2 1 | 1 2 3 | 3 2`
};

/// The keyword arguments of `pad`.
struct PadOptions {
  PadMode mode = PadMode::constant;
  double constant_values = 0;
  std::string name{};
};

namespace detail {

/// How many elements go before and after one axis.
struct Margin {
  Margin(AnyInteger first, AnyInteger last) : before(first.value), after(last.value) {}
  Dim before, after;
};

/// One for each axis, from braces or from a vector of pairs.
struct Margins : std::vector<Margin> {
  Margins(std::initializer_list<Margin> margins) : vector(margins) {}
  template <class Pair> Margins(const std::vector<Pair>& pairs) {
    for (const auto& [before, after] : pairs) emplace_back(before, after);
  }
};

inline Shape padded_shape(const Shape& given, const Margins& margins) {
  Shape shape = with_rank_of(given, margins.size(), "paddings");
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const auto [before, after] = margins[static_cast<std::size_t>(axis)];
    if (before < 0 || after < 0) fail("paddings cannot be negative, but axis ", axis, " has ", before, " and ", after);
    shape = shape.with(axis, size_sum(shape[axis], size_sum(before, after)));
  }
  return shape;
}

/// The part of a padded tensor that is not padding.
inline StridedView inside_margins(const Shape& given, const Margins& margins) {
  const Shape padded = with_rank_of(given, margins.size(), "paddings");
  StridedView view(padded);
  for (int axis = 0; axis < padded.rank(); ++axis) {
    const auto [before, after] = margins[static_cast<std::size_t>(axis)];
    if (padded[axis] != None && padded[axis] < before + after) fail("shape ", padded, " is smaller than its paddings");
    view.take(axis, before, padded[axis] == None ? None : padded[axis] - before - after);
  }
  return view;
}

/// Surrounds its first input with the scalar that is its second.
class ConstantPad final : public Op {
 public:
  ConstantPad(DType dtype, Margins margins) : Op("PadV2", {dtype}), margins_(std::move(margins)) {}

  Shapes infer(const Shapes& inputs) const override { return {padded_shape(inputs[0], margins_)}; }
  Kernel lower(const Binding& binding) const override {
    const std::size_t item = size_of(dtypes[0]);
    const StridedView view = inside_margins(binding.outputs[0], margins_);
    const StridedCopy copy(view.shape, ItemLayout::dense(view.shape), view.layout, item, binding.threads());
    return Call{[copy, item, count = count_of(binding.outputs[0])](const Frame& frame) {
      if (count != 0) Broadcast::repeat_item(frame.input<std::byte>(1), item, count, frame.output<std::byte>());
      copy.run(frame.input<std::byte>(0), frame.output<std::byte>(), frame.pool);
    }};
  }
  void gradient(Backward& backward) const override {
    const auto rule = [margins = margins_](const Shape& shape) { return inside_margins(shape, margins); };
    backward.give(0, read_view("Slice", backward.upstream_edge(), rule));
  }

 private:
  Margins margins_;
};

/// The mirror image of `count` elements at one end of an axis, leaving out the `skipped` outermost.
inline Edge mirrored_margin(Edge x, int mirrored, Dim count, Dim skipped, bool at_end) {
  return read_view("StridedSlice", x, [=](const Shape& shape) {
    const Dim size = shape[mirrored];
    if (size != None && count > 0 && count > size - skipped) {
      fail("cannot mirror ", count, " elements of axis ", mirrored, " of shape ", shape);
    }
    StridedView view(shape);
    for (int axis = 0; axis < shape.rank(); ++axis) {
      axis == mirrored ? view.take(axis, at_end ? size - 1 - skipped : count - 1 + skipped, count, -1)
                       : view.take_all(axis);
    }
    return view;
  });
}

inline Edge add_pad(Edge x, const Margins& margins, const PadOptions& options, Location where) {
  const bool mirrors = options.mode != PadMode::constant;
  const OpScope scope(x, Name(options.name, where).value_or(mirrors ? "MirrorPad" : "Pad"));
  if (!mirrors) {
    const Edge value = add_scalar(*x->node->graph, x->dtype, options.constant_values, "constant_values");
    return add_node(make_op<ConstantPad>(x->dtype, margins), {x, value}, scope.result()).output();
  }
  Edge padded = add_reshape("EnsureShape", {x}, [margins](const Shapes& shapes) {
    return with_rank_of(shapes[0], static_cast<std::size_t>(padded_shape(shapes[0], margins).rank()), "paddings");
  });
  const Dim skipped = options.mode == PadMode::reflect ? 1 : 0;
  for (int axis = padded->shape.rank(); axis-- > 0;) {
    const auto [before, after] = margins[static_cast<std::size_t>(axis)];
    if (before == 0 && after == 0) continue;
    padded = add_join({mirrored_margin(padded, axis, before, skipped, false), padded,
                       mirrored_margin(padded, axis, after, skipped, true)},
                      {axis, false});
  }
  return add_node(make_op<Identity>("Identity", x->dtype, true), {padded}, scope.result()).output();
}

}  // namespace detail

/// Adds elements before and after each axis, as in `pad(x, {{1, 1}, {0, 2}})`.
template <Element T, Dim... Dims>
Tensor<T> pad(Tensor<T, Dims...> x, const detail::Margins& paddings, const PadOptions& options = {},
              Location where = {}) {
  return detail::Handles::wrap<Tensor<T>>(detail::add_pad(detail::edge_of(x), paddings, options, where));
}

}  // namespace weft
// ---- weft/ops/reduce_prod.hpp

#include <cstddef>
#include <span>

namespace weft {
namespace detail::inline WEFT_ISA {

/// `g * x`, but zero where `g` is, whatever `x` is.
template <class T> Tensor<T> times_upstream(const Tensor<T>& g, const Tensor<T>& x) {
  const Tensor<T> product = g * x;
  return elementwise<KeepZero>({}, g, product);
}

/// Along an axis, gives a state and then sets it to `a * state + b`. Its gradient is the same op in the other
/// direction, so products have derivatives of every order that divide by nothing.
template <class T> class Recurrence final : public Op {
 public:
  Recurrence(Dim axis, bool reverse, double initial)
      : Op("LinearRecurrence", {dtype_of<T>}), axis_(axis), reverse_(reverse), initial_(initial) {}

  Shapes infer(const Shapes& inputs) const override { return {inputs.front().merge_with(inputs.back())}; }
  Kernel lower(const Binding& binding) const override {
    const RunningState lines(binding.inputs[0], axis_, reverse_, binding.threads());
    return Call{[lines, initial = initial_, has_b = binding.inputs.size() == 2](const Frame& frame) {
      const T* a = frame.input<T>(0);
      const T* b = has_b ? frame.input<T>(1) : nullptr;
      lines.run(initial, frame.output<T>(), frame.pool, [a, b](double& state, std::size_t i) {
        const double before = state;
        // With `b` the state is a gradient, which stays zero through an infinite `a`.
        state = b == nullptr ? a[i] * state : (state == 0 ? 0 : a[i] * state) + b[i];
        return before;
      });
    }};
  }
  void gradient(Backward& backward) const override {
    const Edges& inputs = backward.node().inputs;
    const auto of_next_state =
        add_op<Tensor<T>>(make_op<Recurrence>(axis_, !reverse_, 0.0), {inputs[0], backward.upstream_edge()}, {});
    backward.give(0, times_upstream(of_next_state, backward.output<T>()));
    if (inputs.size() == 2) backward.give(1, of_next_state);
  }

 private:
  Dim axis_;
  bool reverse_;
  double initial_;
};

/// For each element, the product of the others along an axis.
template <class T> Tensor<T> product_of_others(const Tensor<T>& x, Dim axis) {
  const auto before = add_op<Tensor<T>>(make_op<Recurrence<T>>(axis, false, 1.0), {edge_of(x)}, {});
  const auto after = add_op<Tensor<T>>(make_op<Recurrence<T>>(axis, true, 1.0), {edge_of(x)}, {});
  return before * after;
}

struct ProdRule {
  static constexpr auto name = "Prod";
  template <class T> static const Reducer* kernel() { return &reducer<Mul, T>; }
  template <class T>
  static Edge gradient(const Tensor<T>& g, const Tensor<T>& /*y*/, const Tensor<T>& x, const Axes& axes) {
    if (axes.is_all()) {
      const Edge others = reshape_like(edge_of(product_of_others(reshape(x, {None}), 0)), edge_of(x));
      return edge_of(times_upstream(g, Handles::wrap<Tensor<T>>(others)));
    }
    return edge_of(through_axes(g, x, axes.list()));
  }

  /// A product over several axes is one over the first, and then one over the rest.
  template <class T> static Tensor<T> through_axes(const Tensor<T>& g, const Tensor<T>& x, std::span<const Dim> axes) {
    if (axes.empty()) return g;
    const Tensor<T> of_partial =
        axes.size() == 1 ? g
                         : through_axes(g, reduce<ProdRule>(x, {.axis = axes[0], .keepdims = true}), axes.subspan(1));
    return times_upstream(of_partial, product_of_others(x, axes[0]));
  }
};

}  // namespace detail::inline WEFT_ISA

inline namespace WEFT_ISA {

/// The product, whose derivatives are right at zeros too.
WEFT_REDUCTION(reduce_prod, Numeric, detail::reduce<detail::ProdRule>)

}  // namespace WEFT_ISA
}  // namespace weft
// ---- weft/ops/reverse_sequence.hpp

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <string>

namespace weft {

/// The keyword arguments of `reverse_sequence`.
struct ReverseSequenceOptions {
  Dim seq_axis = 1;
  Dim batch_axis = 0;
  std::string name{};
};

namespace detail {

/// It undoes itself, and so is its own gradient.
class ReverseSequence final : public Op {
 public:
  ReverseSequence(DType dtype, Dim seq_axis, Dim batch_axis)
      : Op("ReverseSequence", {dtype}, {.fallible = true}), seq_axis_(seq_axis), batch_axis_(batch_axis) {}

  Shapes infer(const Shapes& inputs) const override {
    const Shape& x = inputs[0];
    const int batch = x.has_rank() ? normalize_axis(batch_axis_, x) : 0;
    if (x.has_rank() && normalize_axis(seq_axis_, x) == batch) fail("seq_axis and batch_axis are both ", batch);
    if (!inputs[1].is_compatible_with({x[batch]})) {
      fail("seq_lengths of shape ", inputs[1], " do not fit axis ", batch_axis_, " of shape ", x);
    }
    return {x};
  }

  Kernel lower(const Binding& binding) const override {
    const Shape& x = binding.inputs[0];
    const AxisSplit time(x, seq_axis_);
    const AxisSplit batch(x, batch_axis_);
    const bool is_wide = binding.node.inputs[1]->dtype == DType::int64;
    return Call{[time, batch, is_wide, count = count_of(x), item = size_of(dtypes[0])](const Frame& frame) {
      const auto length_of = [&](std::size_t i) -> std::int64_t {
        return is_wide ? frame.input<std::int64_t>(1)[i] : frame.input<std::int32_t>(1)[i];
      };
      for (std::size_t i = 0; i < batch.length; ++i) {
        if (length_of(i) >= 0 && static_cast<std::size_t>(length_of(i)) <= time.length) continue;
        fail("seq_lengths[", i, "] = ", length_of(i), " is not in [0, ", time.length, "]");
      }
      const std::size_t run = std::min(time.inner, batch.inner);
      for (std::size_t at = 0; at < count; at += run) {
        const std::size_t step = at / time.inner % time.length;
        const auto length = static_cast<std::size_t>(length_of(at / batch.inner % batch.length));
        const std::size_t from = step < length ? at - step * time.inner + (length - 1 - step) * time.inner : at;
        std::memcpy(frame.output<std::byte>() + at * item, frame.input<std::byte>(0) + from * item, run * item);
      }
    }};
  }

  void gradient(Backward& backward) const override {
    const Node& node = backward.node();
    backward.give(0, add_node(node.op, {backward.upstream_edge(), node.inputs[1]}, {}).output());
  }

 private:
  Dim seq_axis_, batch_axis_;
};

}  // namespace detail

/// Reverses the first `seq_lengths[i]` steps of each sequence `i` in a batch.
template <Element T, Dim... Dims, detail::IndexOperand Lengths = std::initializer_list<int>>
Tensor<T, Dims...> reverse_sequence(Tensor<T, Dims...> x, const Lengths& seq_lengths,
                                    const ReverseSequenceOptions& options = {}, Location where = {}) {
  const detail::Edge input = detail::edge_of(x, where);
  return detail::add_op<Tensor<T, Dims...>>(
      detail::make_op<detail::ReverseSequence>(dtype_of<T>, options.seq_axis, options.batch_axis),
      {input, detail::to_edge<detail::ElementOf<Lengths>>(*input->node->graph, seq_lengths, where)},
      {options.name, where});
}

}  // namespace weft
// ---- weft/ops/shape.hpp

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

// Shapes as tensors: those of a run, and ops that take one.
namespace weft {
namespace detail {

enum class Measure : std::uint8_t { shape, size, rank };

template <class Out> class ShapeOf final : public Op {
 public:
  ShapeOf(const char* op_type, Measure measure)
      : Op(op_type, {dtype_of<Out>}, {.uses = {Use::shape}}), measure_(measure) {}

  Shapes infer(const Shapes& inputs) const override {
    for (const Dim number : numbers(inputs[0])) {
      if (number > std::numeric_limits<Out>::max()) fail("shape ", inputs[0], " needs an int64 result");
    }
    return {measure_ == Measure::shape ? Shape{inputs[0].rank()} : Shape{}};
  }
  Kernel lower(const Binding& binding) const override {
    return Call{[found = numbers(binding.inputs[0])](const Frame& frame) {
      for (std::size_t i = 0; i < found.size(); ++i) frame.output<Out>()[i] = static_cast<Out>(found[i]);
    }};
  }

 private:
  std::vector<Dim> numbers(const Shape& shape) const {
    if (measure_ == Measure::shape) return {shape.begin(), shape.end()};
    return {measure_ == Measure::size ? shape.num_elements() : shape.rank()};
  }

  Measure measure_;
};

/// A tensor of the shape that the first input lists, for ops that read only shapes; its memory is never touched. If
/// there is a second input, one size may be -1, so that the two have equally many elements.
template <class Size> class WithShape final : public Op {
 public:
  WithShape()
      : Op("WithShape", {DType::uint8}, {.uses = {Use::value, Use::shape}, .fallible = true, .dynamic = true}) {}

  Shapes infer(const Shapes& inputs) const override {
    if (!inputs[0].is_compatible_with({None}) || inputs[0][0] > max_rank) {
      fail("a shape must be a vector of at most ", max_rank, " sizes, but this one has shape ", inputs[0]);
    }
    return {Shape::unknown(static_cast<int>(inputs[0][0]))};
  }
  Kernel lower(const Binding& binding) const override {
    return Call{[inputs = binding.inputs](const Frame& frame) {
      Shape listed;
      for (Dim axis = 0; axis < inputs[0][0]; ++axis) listed.push_back(frame.input<Size>(0)[axis]);
      if (inputs.size() == 1 && !listed.is_fully_defined()) fail("a size cannot be negative, but one is -1");
      const auto shape = inputs.size() == 1 ? listed : try_reshape(inputs[1], listed);
      if (!shape) fail("cannot reshape ", inputs[1], " to ", listed);
      frame.allocate<std::uint8_t>(0, *shape);
    }};
  }
};

/// A tensor whose shape is the value of `shape`. For `shape(x)` that is `x`, which keeps all that the graph knows.
template <class Size> Edge shaped_as(Edge shape, Edge reshaped = nullptr) {
  const Node& node = *shape->node;
  if (dynamic_cast<const ShapeOf<Size>*>(node.op.get()) != nullptr && shape->shape.rank() == 1) {
    shape->feedable = false;
    return node.inputs[0];
  }
  const Edges inputs = reshaped == nullptr ? Edges{shape} : Edges{shape, reshaped};
  return add_node(make_op<WithShape<Size>>(), inputs, "shape").output();
}

template <class T, class Size> Tensor<T> filled_as(Edge shape, double value, Name name) {
  const OpScope scope(shape, name);
  const Edge scalar = add_scalar(*shape->node->graph, dtype_of<T>, value);
  return Handles::wrap<Tensor<T>>(broadcast_like(scalar, shaped_as<Size>(shape), scope.result()));
}

}  // namespace detail

/// The sizes that the axes of `x` have in a run.
template <Index Out = std::int32_t, Storable T, Dim... Dims>
Tensor<Out, None> shape(Tensor<T, Dims...> x, Name name = {}) {
  return detail::add_op<Tensor<Out, None>>(detail::make_op<detail::ShapeOf<Out>>("Shape", detail::Measure::shape),
                                           {detail::edge_of(x)}, name);
}

/// The number of elements that `x` has in a run.
template <Index Out = std::int32_t, Storable T, Dim... Dims> Scalar<Out> size(Tensor<T, Dims...> x, Name name = {}) {
  return detail::add_op<Scalar<Out>>(detail::make_op<detail::ShapeOf<Out>>("Size", detail::Measure::size),
                                     {detail::edge_of(x)}, name);
}

/// The number of axes that `x` has in a run.
template <Storable T, Dim... Dims> Scalar<std::int32_t> rank(Tensor<T, Dims...> x, Name name = {}) {
  return detail::add_op<Scalar<std::int32_t>>(
      detail::make_op<detail::ShapeOf<std::int32_t>>("Rank", detail::Measure::rank), {detail::edge_of(x)}, name);
}

/// The same elements in the shape that a tensor lists, in which one size may be -1 to be worked out.
template <Storable T, Dim... Dims, Index Size, Dim... Rank>
Tensor<T> reshape(Tensor<T, Dims...> x, Tensor<Size, Rank...> shape, Name name = {}) {
  const detail::Edge input = detail::edge_of(x);
  const detail::OpScope scope(input, name.value_or("Reshape"));
  const auto rule = [](const detail::Shapes& shapes) { return shapes[1]; };
  return detail::Handles::wrap<Tensor<T>>(detail::add_reshape(
      "Reshape", {input, detail::shaped_as<Size>(detail::edge_of(shape), input)}, rule, scope.result()));
}

/// Repeats `x` to fill the shape that a tensor lists.
template <Storable T, Dim... Dims, Index Size, Dim... Rank>
Tensor<T> broadcast_to(Tensor<T, Dims...> x, Tensor<Size, Rank...> shape, Name name = {}) {
  const detail::OpScope scope(detail::edge_of(x), name.value_or("BroadcastTo"));
  return detail::Handles::wrap<Tensor<T>>(
      detail::broadcast_like(detail::edge_of(x), detail::shaped_as<Size>(detail::edge_of(shape)), scope.result()));
}

/// A tensor of the shape that a tensor lists, which is `value` throughout.
template <Index Size, Dim... Rank, detail::TensorOrValue X>
Tensor<detail::ElementOf<X>> fill(Tensor<Size, Rank...> shape, const X& value, Name name = {}) {
  using T = detail::ElementOf<X>;
  const detail::Edge sizes = detail::edge_of(shape);
  const detail::OpScope scope(sizes, name.value_or("Fill"));
  const Scalar<T> scalar = detail::to_tensor<T>(*sizes->node->graph, value, "value");
  return detail::Handles::wrap<Tensor<T>>(
      detail::broadcast_like(detail::edge_of(scalar), detail::shaped_as<Size>(sizes), scope.result()));
}

/// Zeros in the shape that a tensor lists.
template <Element T = float, Index Size, Dim... Rank> Tensor<T> zeros(Tensor<Size, Rank...> shape, Name name = {}) {
  return detail::filled_as<T, Size>(detail::edge_of(shape), 0, name.value_or("zeros"));
}

/// Ones in the shape that a tensor lists.
template <Element T = float, Index Size, Dim... Rank> Tensor<T> ones(Tensor<Size, Rank...> shape, Name name = {}) {
  return detail::filled_as<T, Size>(detail::edge_of(shape), 1, name.value_or("ones"));
}

}  // namespace weft
// ---- weft/ops/slice.hpp

#include <algorithm>
#include <bit>
#include <cstddef>
#include <cstdint>
#include <string>

namespace weft {

/// The keyword arguments of `strided_slice`. Bit `i` of a mask speaks of entry `i` of the bounds.
struct StridedSliceOptions {
  /// The entry starts at the first element, or at the last if its stride is negative.
  std::uint32_t begin_mask = 0;
  /// The entry goes as far as it can.
  std::uint32_t end_mask = 0;
  /// The entry stands for all axes that no other names.
  std::uint32_t ellipsis_mask = 0;
  /// The entry inserts an axis of size 1.
  std::uint32_t new_axis_mask = 0;
  /// The entry takes the one element at its `begin`, and drops the axis.
  std::uint32_t shrink_axis_mask = 0;
  std::string name{};
};

namespace detail {

inline StridedView box(const Shape& given, const IntegerList& begin, const IntegerList& size) {
  const Shape shape = with_rank_of(with_rank_of(given, begin.size(), "begin"), size.size(), "size");
  StridedView view(shape);
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const Dim first = begin.of_axis(axis);
    const Dim count = size.of_axis(axis);
    if (first < 0 || count < -1 || (shape[axis] != None && std::max<Dim>(count, 0) > shape[axis] - first)) {
      fail("a slice of size ", count, " from ", first, " does not fit axis ", axis, " of shape ", shape);
    }
    view.take(axis, first, count >= 0 ? count : shape[axis] == None ? None : shape[axis] - first);
  }
  return view;
}

/// Python's slicing, as TensorFlow encodes it.
struct SliceSpec {
  StridedView operator()(const Shape& shape) const {
    check();
    StridedView view(shape);
    if (!shape.has_rank()) return view;
    int unnamed = shape.rank();
    for (int i = 0; i < entries(); ++i) unnamed -= has_axis(masks.ellipsis_mask | masks.new_axis_mask, i) ? 0 : 1;
    if (unnamed < 0) fail("there are too many indices for shape ", shape);
    int axis = 0;
    for (int i = 0; i < entries(); ++i) {
      if (has_axis(masks.ellipsis_mask, i)) {
        for (int k = 0; k < unnamed; ++k) view.take_all(axis++);
      } else if (has_axis(masks.new_axis_mask, i)) {
        view.shape.push_back(1);
      } else if (has_axis(masks.shrink_axis_mask, i)) {
        pick(view, shape, axis++, begin.of_axis(i));
      } else {
        take(view, shape, axis++, i);
      }
    }
    while (axis < shape.rank()) view.take_all(axis++);
    return view;
  }

  int entries() const { return static_cast<int>(begin.size()); }

  void check() const {
    if (end.size() != begin.size() || strides.size() != begin.size() || begin.size() > 32) {
      fail("begin, end and strides need one length of at most 32, but have ", begin.size(), ", ", end.size(), " and ",
           strides.size());
    }
    if (std::popcount(masks.ellipsis_mask) > 1) fail("there can be only one ellipsis");
    for (int i = 0; i < entries(); ++i) {
      const bool has_stride = !has_axis(masks.ellipsis_mask | masks.new_axis_mask, i);
      if (has_stride && strides.of_axis(i) == 0) fail("stride ", i, " is 0");
    }
  }

  static void pick(StridedView& view, const Shape& shape, int axis, Dim index) {
    const Dim size = shape[axis];
    if (size == None) return;
    if (index < -size || index >= size) fail("index ", index, " is out of range for axis ", axis, " of shape ", shape);
    view.pick(axis, index < 0 ? index + size : index);
  }

  void take(StridedView& view, const Shape& shape, int axis, int i) const {
    const Dim size = shape[axis];
    if (size == None || size == 0) return view.take_all(axis);
    const Dim step = std::clamp(strides.of_axis(i), -size, size);
    const Dim start = step > 0 ? 0 : size - 1;
    const Dim stop = step > 0 ? size : -1;
    const auto bound = [&](Dim at) {
      return std::clamp(at < 0 ? at + size : at, std::min(start, stop), std::max(start, stop));
    };
    const Dim first = has_axis(masks.begin_mask, i) ? start : bound(begin.of_axis(i));
    const Dim last = has_axis(masks.end_mask, i) ? stop : bound(end.of_axis(i));
    const Dim distance = step > 0 ? last - first : first - last;
    view.take(axis, first, distance <= 0 ? 0 : (distance - 1) / std::abs(step) + 1, step);
  }

  IntegerList begin, end, strides;
  StridedSliceOptions masks;
};

}  // namespace detail

/// The block of `size` that starts at `begin`; a size of -1 takes the rest of its axis.
template <Storable T, Dim... Dims>
Tensor<T> slice(Tensor<T, Dims...> x, const detail::IntegerList& begin, const detail::IntegerList& size,
                Name name = {}) {
  const auto rule = [begin, size](const Shape& shape) { return detail::box(shape, begin, size); };
  return detail::Handles::wrap<Tensor<T>>(detail::read_view("Slice", detail::edge_of(x), rule, name));
}

/// Python's `x[begin:end:stride, ...]`; no strides mean 1 for each entry.
template <Storable T, Dim... Dims>
Tensor<T> strided_slice(Tensor<T, Dims...> x, const detail::IntegerList& begin, const detail::IntegerList& end,
                        detail::IntegerList strides = {}, const StridedSliceOptions& options = {},
                        Location where = {}) {
  if (strides.empty()) strides.assign(begin.size(), 1);
  return detail::Handles::wrap<Tensor<T>>(detail::read_view(
      "StridedSlice", detail::edge_of(x), detail::SliceSpec{begin, end, strides, options}, {options.name, where}));
}

}  // namespace weft
// ---- weft/ops/split.hpp

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <string>
#include <vector>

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
// ---- weft/ops/statistics.hpp

#include <initializer_list>
#include <string>

// Reductions that are built from others.
namespace weft {
namespace nn {

/// The keyword arguments of `moments`.
struct MomentsOptions {
  bool keepdims = false;
  std::string name{};
};

/// What `moments` gives.
template <Floating T> struct Moments {
  Tensor<T> mean, variance;
};

}  // namespace nn

namespace detail::inline WEFT_ISA {

template <class T> Tensor<T> logsumexp(const Tensor<T>& x, const ReduceOptions& options, Location at) {
  const OpScope scope(edge_of(x, at), Name(options.name, at).value_or("ReduceLogSumExp"));
  const ReduceOptions kept{.axis = options.axis, .keepdims = true};
  const Tensor<T> largest = stop_gradient(reduce_max(x, kept));
  const Tensor<T> shift = where(is_finite(largest), largest, 0);
  const Tensor<T> total = reduce_sum(exp(x - shift), kept);
  return as_asked<T>(log(total) + shift, x, options, scope.result());
}

}  // namespace detail::inline WEFT_ISA

inline namespace WEFT_ISA {

/// `log(reduce_sum(exp(x)))`, without overflow.
WEFT_REDUCTION(reduce_logsumexp, Floating, detail::logsumexp)

}  // namespace WEFT_ISA

namespace nn::inline WEFT_ISA {

/// The mean and the biased variance over some axes.
template <Floating T, Dim... Dims>
Moments<T> moments(Tensor<T, Dims...> x, const Axes& axes, const MomentsOptions& options = {}, Location where = {}) {
  const detail::OpScope scope(detail::edge_of(x), Name(options.name, where).value_or("moments"));
  const Tensor<T> mean = reduce_mean(x, {.axis = axes, .keepdims = true});
  const ReduceOptions asked{.axis = axes, .keepdims = options.keepdims, .name = "variance"};
  return {detail::as_asked<T>(mean, x, asked, "mean"), reduce_mean(squared_difference(x, mean), asked)};
}

/// Half the sum of the squares.
template <Floating T, Dim... Dims> Scalar<T> l2_loss(Tensor<T, Dims...> x, Name name = {}) {
  const detail::OpScope scope(detail::edge_of(x), name.value_or("L2Loss"));
  return multiply(reduce_sum(square(Tensor<T>(x))), 0.5, scope.result());
}

}  // namespace nn::inline WEFT_ISA
}  // namespace weft
// ---- weft/ops/tile.hpp

#include <limits>

namespace weft {
namespace detail {

/// Broadcasts shape (a, 1, b) to (a, times, b).
class RepeatMiddle final : public Op {
 public:
  RepeatMiddle(DType dtype, Dim times) : Op("Repeat", {dtype}, {.elementwise = true}), times_(times) {}

  Shapes infer(const Shapes& inputs) const override { return {inputs[0].with(1, times_)}; }
  Kernel lower(const Binding& /*binding*/) const override { return Map{copy_loop(dtypes[0])}; }
  void gradient(Backward& backward) const override {
    backward.give(0, sum_like(backward.upstream_edge(), backward.node().inputs[0]));
  }

 private:
  Dim times_;
};

inline Shape tiled_shape(const Shape& given, const IntegerList& multiples) {
  Shape shape = with_rank_of(given, multiples.size(), "multiples");
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const Dim times = multiples.of_axis(axis);
    if (times < 0 || (times > 0 && shape[axis] > std::numeric_limits<Dim>::max() / times)) {
      fail("cannot repeat axis ", axis, " of shape ", given, " ", times, " times");
    }
    if (shape[axis] != None || times == 0) shape = shape.with(axis, shape[axis] * times);
  }
  return shape;
}

/// One broadcast for each axis that repeats, so that the gradient is a plain sum.
inline Edge add_tile(Edge x, const IntegerList& multiples, Name name) {
  const OpScope scope(x, name.value_or("Tile"));
  const auto result = [multiples](const Shapes& shapes) { return tiled_shape(shapes[1], multiples); };
  Edge tiled = x;
  IntegerList done = multiples;
  done.assign(multiples.size(), 1);
  for (int axis = static_cast<int>(multiples.size()); axis-- > 0;) {
    const Dim times = multiples.of_axis(axis);
    if (times == 1) continue;
    const auto around_axis = [result, done, axis](const Shapes& shapes) {
      result(shapes);  // throws before anything is repeated
      const Shape so_far = tiled_shape(shapes[1], done);
      return Shape{sub_shape(so_far, 0, axis).num_elements(), 1, sub_shape(so_far, axis, so_far.rank()).num_elements()};
    };
    const Edge rows = add_reshape("Reshape", {tiled, x}, around_axis);
    tiled = add_node(make_op<RepeatMiddle>(x->dtype, times), {rows}, {}).output();
    done[static_cast<std::size_t>(axis)] = times;
  }
  return add_reshape("Reshape", {tiled, x}, result, scope.result());
}

}  // namespace detail

/// Repeats `x` along each axis `i`, `multiples[i]` times.
template <Storable T, Dim... Dims>
Tensor<T> tile(Tensor<T, Dims...> x, const detail::IntegerList& multiples, Name name = {}) {
  return detail::Handles::wrap<Tensor<T>>(detail::add_tile(detail::edge_of(x), multiples, name));
}

/// Repeats `x` to fill a shape that it broadcasts to.
template <Storable T, Dim... Dims> Tensor<T> broadcast_to(Tensor<T, Dims...> x, const Shape& shape, Name name = {}) {
  return detail::add_op<Tensor<T>>(detail::make_op<detail::BroadcastTo>("BroadcastTo", dtype_of<T>, shape),
                                   {detail::edge_of(x)}, name);
}

}  // namespace weft
// ---- weft/ops/top_k.hpp

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>

namespace weft {
namespace nn {

/// What `top_k` gives.
template <Numeric T> struct TopK {
  Tensor<T> values;
  Tensor<std::int32_t> indices;
};

}  // namespace nn

namespace detail {

template <class T> class Largest final : public Op {
 public:
  explicit Largest(Dim count) : Op("TopKV2", {dtype_of<T>, DType::int32}), count_(count) {}

  Shapes infer(const Shapes& inputs) const override {
    const Dim length = inputs[0][-1];
    if (count_ < 0 || (length != None && count_ > length)) {
      fail("cannot take ", count_, " elements from the last axis of shape ", inputs[0]);
    }
    if (length > std::numeric_limits<std::int32_t>::max()) fail("the last axis of ", inputs[0], " is too long");
    return Shapes(2, inputs[0].with(-1, count_));
  }

  Kernel lower(const Binding& binding) const override {
    const AxisSplit split(binding.inputs[0], -1);
    const std::size_t parts = parts_for(4 * static_cast<double>(count_of(binding.inputs[0])), binding.threads());
    const auto run = [split, parts, count = static_cast<std::size_t>(count_)](const Frame& frame) {
      frame.pool.run(parts, [&](std::size_t part) {
        std::int32_t* order = reinterpret_cast<std::int32_t*>(frame.scratch) + part * split.length;
        const Range rows = share_of(count == 0 ? 0 : split.outer, parts, part);
        for (std::size_t row = rows.begin; row < rows.end; ++row) {
          const T* x = frame.input<T>(0) + row * split.length;
          std::iota(order, order + split.length, 0);
          std::partial_sort(order, order + count, order + split.length, [x](std::int32_t a, std::int32_t b) {
            return a < b ? !beats(x[b], x[a]) : beats(x[a], x[b]);
          });
          std::copy_n(order, count, frame.output<std::int32_t>(1) + row * count);
          std::transform(order, order + count, frame.output<T>(0) + row * count, [x](std::int32_t i) { return x[i]; });
        }
      });
    };
    return Call{run, parts * split.length * sizeof(std::int32_t)};
  }

  void gradient(Backward& backward) const override {
    const Lookup in_each_row{.axis = -1, .batch_dims = -1};
    const Edge x = backward.node().inputs[0];
    const Edge indices = check_indices(backward.node().output(1), x, in_each_row);
    backward.give(0, add_scatter_sum(backward.upstream_edge(0), indices, x, in_each_row));
  }

 private:
  static bool beats(T a, T b) { return !(a <= b) && !simd::is_nan(b); }

  Dim count_;
};

}  // namespace detail

namespace nn {

/// The `k` largest elements along the last axis, largest first. NaN counts as largest, and of equals the earlier wins.
template <Numeric T, Dim... Dims> TopK<T> top_k(Tensor<T, Dims...> x, Dim k = 1, Name name = {}) {
  const detail::Node& node = detail::add_node(detail::make_op<detail::Largest<T>>(k), {detail::edge_of(x)}, name);
  return {detail::Handles::wrap<Tensor<T>>(node.output(0)),
          detail::Handles::wrap<Tensor<std::int32_t>>(node.output(1))};
}

}  // namespace nn
}  // namespace weft
// ---- weft/ops/transpose.hpp

// Ops that put a tensor's axes, or the elements along them, in another order.
namespace weft {
namespace detail {

inline StridedView permuted(const Shape& given, const IntegerList& perm) {
  const Shape shape = with_rank_of(given, perm.size(), "perm");
  Axes(perm).mask_for(shape);  // throws unless each axis is listed once
  StridedView view(shape);
  for (const Dim axis : perm) view.take_all(normalize_axis(axis, shape));
  return view;
}

inline StridedView with_axes_reversed(const Shape& shape) {
  StridedView view(shape);
  for (int axis = shape.rank(); axis-- > 0;) view.take_all(axis);
  return view;
}

inline StridedView flipped(const Shape& shape, const Axes& axes) {
  StridedView view(shape);
  const unsigned mask = shape.has_rank() ? axes.mask_for(shape) : 0;
  for (int axis = 0; axis < shape.rank(); ++axis) {
    const bool flips = has_axis(mask, axis);
    view.take(axis, flips ? shape[axis] - 1 : 0, shape[axis], flips ? -1 : 1);
  }
  return view;
}

/// Moves an axis behind all others.
inline Edge move_axis_last(Edge x, Dim moved) {
  return read_view("Transpose", x, [moved](const Shape& shape) {
    StridedView view(shape);
    if (!shape.has_rank()) return view;
    const int last = normalize_axis(moved, shape);
    for (int axis = 0; axis < shape.rank(); ++axis) {
      if (axis != last) view.take_all(axis);
    }
    view.take_all(last);
    return view;
  });
}

}  // namespace detail

/// The tensor whose axis `i` is axis `perm[i]` of `x`.
template <Storable T, Dim... Dims>
Tensor<T> transpose(Tensor<T, Dims...> x, const detail::IntegerList& perm, Name name = {}) {
  const auto rule = [perm](const Shape& shape) { return detail::permuted(shape, perm); };
  return detail::Handles::wrap<Tensor<T>>(
      detail::read_view("Transpose", detail::edge_of(x), rule, name.value_or("transpose")));
}

/// `x` with its axes in reverse order.
template <Storable T, Dim... Dims> Tensor<T> transpose(Tensor<T, Dims...> x, Name name = {}) {
  return detail::Handles::wrap<Tensor<T>>(
      detail::read_view("Transpose", detail::edge_of(x), &detail::with_axes_reversed, name.value_or("transpose")));
}

/// `x` with the elements along some axes in reverse order.
template <Storable T, Dim... Dims> Tensor<T, Dims...> reverse(Tensor<T, Dims...> x, const Axes& axes, Name name = {}) {
  const auto rule = [axes](const Shape& shape) { return detail::flipped(shape, axes); };
  return detail::Handles::wrap<Tensor<T, Dims...>>(detail::read_view("ReverseV2", detail::edge_of(x), rule, name));
}

}  // namespace weft
// ---- weft/ops/where.hpp

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

// The forms of TensorFlow 1's `where` that do not broadcast.
namespace weft {
namespace detail {

class TruePositions final : public Op {
 public:
  TruePositions() : Op("Where", {DType::int64}, {.fallible = true, .dynamic = true}) {}

  Shapes infer(const Shapes& inputs) const override { return {Shape{None, inputs[0].rank()}}; }
  Kernel lower(const Binding& binding) const override {
    return Call{[shape = binding.inputs[0]](const Frame& frame) {
      const bool* first = frame.input<bool>(0);
      const bool* last = first + count_of(shape);
      const auto rank = static_cast<std::size_t>(shape.rank());
      auto* out = frame.allocate<std::int64_t>(0, {std::count(first, last, true), rank});
      std::array<std::int64_t, max_rank> position{};
      for (const bool* element = first; element != last; ++element) {
        if (*element) out = std::copy_n(position.begin(), rank, out);
        for (std::size_t axis = rank; axis-- > 0; position[axis] = 0) {
          if (++position[axis] < shape.begin()[axis]) break;
        }
      }
    }};
  }
};

/// The shape in which a condition broadcasts over the rows of `x`, or over all of it.
inline Shape row_condition_shape(const Shape& condition, const Shape& x) {
  if (condition.rank() == 0) return condition;
  if (!condition.has_rank() || !x.has_rank()) return Shape::unknown();
  const bool selects_rows = condition.rank() == 1 && x.rank() > 1;
  if (!condition.is_compatible_with(selects_rows ? Shape{x[0]} : x)) {
    fail("a condition of shape ", condition, " selects neither the rows nor the elements of shape ", x);
  }
  Shape shape = condition;
  while (shape.rank() < x.rank()) shape.push_back(1);
  return shape;
}

}  // namespace detail

/// The positions at which `condition` holds, one to a row, in row-major order.
template <Dim... Dims> Tensor<std::int64_t> where(Tensor<bool, Dims...> condition, Name name = {}) {
  return detail::add_op<Tensor<std::int64_t>>(detail::make_op<detail::TruePositions>(), {detail::edge_of(condition)},
                                              name);
}

inline namespace WEFT_ISA {

/// TensorFlow 1's `where`: `x` and `y` have one shape, and a vector `condition` selects whole rows of them.
template <Dim... C, Element T, Dim... X, Dim... Y>
Tensor<T, X...> where_rows(Tensor<bool, C...> condition, Tensor<T, X...> x, Tensor<T, Y...> y, Name name = {}) {
  const detail::Edge yes = detail::edge_of(x);
  const detail::OpScope scope(yes, name.value_or("Select"));
  const auto no = detail::Handles::wrap<Tensor<T>>(detail::with_same_shape(detail::edge_of(y), yes));
  const auto rule = [](const detail::Shapes& shapes) { return detail::row_condition_shape(shapes[0], shapes[1]); };
  const auto chosen =
      detail::Handles::wrap<Tensor<bool>>(detail::add_reshape("Reshape", {detail::edge_of(condition), yes}, rule));
  return weft::where(chosen, x, no, scope.result());
}

}  // namespace WEFT_ISA
}  // namespace weft
// ---- weft/ops/cond.hpp

#include <algorithm>
#include <array>
#include <concepts>
#include <cstddef>
#include <functional>
#include <memory>
#include <optional>
#include <type_traits>
#include <utility>
#include <vector>

// ---- weft/graph/nest.hpp

#include <cstddef>
#include <tuple>
#include <type_traits>
#include <vector>

// Structures of tensors, as control flow takes and gives them: a tensor or a value, or tuples and vectors of those.
namespace weft::detail {

/// `flatten` lists the tensors, and `rebuild` puts others in their places. `Plain` is the structure with sealed
/// tensors, and `Loose` the same without static shapes.
template <class S> struct Nest {};

template <class S>
concept Nested = requires { typename Nest<std::remove_cvref_t<S>>::Plain; };

template <class X>
  requires TensorLike<X> || Single<X> || XExpression<X>
struct Nest<X> {
  using Plain = TensorFor<X>;
  using Loose = Tensor<ElementOf<X>>;
  static void flatten(const X& value, GraphStore& graph, Edges& edges, Location where) {
    edges.push_back(to_edge<ElementOf<X>>(graph, value, where));
  }
  template <class Result> static Result rebuild(const X& /*like*/, const Edge*& next) {
    refine_shape(*next, Result::static_shape, (*next)->node->location);
    return Handles::wrap<Result>(*next++);
  }
};

/// An operation travels as a constant that waits for it.
template <> struct Nest<Operation> {
  using Plain = Operation;
  using Loose = Operation;
  static void flatten(const Operation& operation, GraphStore& graph, Edges& edges, Location where) {
    const ControlDependencies after({operation});
    edges.push_back(add_scalar(graph, DType::boolean, 1, where));
  }
  template <class Result> static Result rebuild(const Operation& /*like*/, const Edge*& next) {
    return Operation(*(*next++)->node);
  }
};

template <Nested... S> struct Nest<std::tuple<S...>> {
  using Plain = std::tuple<typename Nest<std::remove_cvref_t<S>>::Plain...>;
  using Loose = std::tuple<typename Nest<std::remove_cvref_t<S>>::Loose...>;
  static void flatten(const std::tuple<S...>& parts, GraphStore& graph, Edges& edges, Location where) {
    std::apply([&]<class... P>(const P&... part) { (Nest<P>::flatten(part, graph, edges, where), ...); }, parts);
  }
  template <class Result> static Result rebuild(const std::tuple<S...>& like, const Edge*& next) {
    return [&]<std::size_t... I>(std::index_sequence<I...>) {
      return Result{
          Nest<std::remove_cvref_t<S>>::template rebuild<std::tuple_element_t<I, Result>>(std::get<I>(like), next)...};
    }(std::index_sequence_for<S...>{});
  }
};

template <Nested S>
  requires(!Single<S>)
struct Nest<std::vector<S>> {
  using Plain = std::vector<typename Nest<S>::Plain>;
  using Loose = std::vector<typename Nest<S>::Loose>;
  static void flatten(const std::vector<S>& parts, GraphStore& graph, Edges& edges, Location where) {
    for (const S& part : parts) Nest<S>::flatten(part, graph, edges, where);
  }
  template <class Result> static Result rebuild(const std::vector<S>& like, const Edge*& next) {
    Result parts;
    for (const S& part : like) parts.push_back(Nest<S>::template rebuild<typename Result::value_type>(part, next));
    return parts;
  }
};

template <Nested S> using PlainNest = typename Nest<std::remove_cvref_t<S>>::Plain;
template <Nested S> using LooseNest = typename Nest<std::remove_cvref_t<S>>::Loose;

template <Nested S> Edges flatten(const S& structure, GraphStore& graph, Location where) {
  Edges edges;
  Nest<S>::flatten(structure, graph, edges, where);
  return edges;
}

/// A structure shaped as `like`, of the tensors from `first` on.
template <class Result, Nested S> Result rebuild(const S& like, const Edge* first) {
  return Nest<S>::template rebuild<Result>(like, first);
}

/// The graph of a structure's first tensor, or null if it holds only values.
template <class S> GraphStore* graph_in(const S& structure) {
  GraphStore* graph = nullptr;
  const auto consider = [&](const auto& part) { graph = graph != nullptr ? graph : graph_in(part); };
  if constexpr (TensorLike<S>) {
    graph = Handles::edge(structure)->node->graph;
  } else if constexpr (requires { std::tuple_size<S>::value; }) {
    std::apply([&](const auto&... part) { (consider(part), ...); }, structure);
  } else if constexpr (requires { requires Nested<typename S::value_type> && !XExpression<S>; }) {
    for (const auto& part : structure) consider(part);
  }
  return graph;
}

}  // namespace weft::detail
// ---- weft/graph/replay.hpp

#include <cstddef>
#include <unordered_map>
#include <utility>
#include <vector>

// ---- weft/graph/subgraph.hpp

#include <algorithm>
#include <cstddef>
#include <functional>
#include <unordered_map>
#include <utility>
#include <vector>

namespace weft::detail {

/// The body of a branch or loop, as a function from parameters to results.
struct Subgraph {
  const Body* body = nullptr;
  Edges parameters, results;
  /// The body's nodes that the results need, in order.
  Nodes nodes;
  /// The outputs that running the body again might not repeat: random values, and reads and writes of variables.
  Edges unrepeatable;
};

/// A value that a loop passes to its body.
class Parameter final : public Op {
 public:
  Parameter(DType dtype, const Shape& shape) : Op("Parameter", {dtype}, {.must_be_fed = true}), shape_(shape) {}
  Shapes infer(const Shapes& /*inputs*/) const override { return {shape_}; }
  Kernel lower(const Binding& /*binding*/) const override { return Nothing{}; }

 private:
  Shape shape_;
};

inline bool is_unrepeatable(const Node& node) {
  return node.traits().stateful || std::any_of(node.traits().uses.begin(), node.traits().uses.end(), names_variable);
}

/// While it lives, new ops belong to a new body.
class BodyBuilder {
 public:
  explicit BodyBuilder(GraphStore& graph)
      : graph_(graph),
        body_(graph.keep(Body{Scoped<CurrentBody>::current(&graph).body})),
        current_(&graph, {body_}),
        as_default_(Graph(graph).as_default()),
        independent_(&graph, {}) {}

  Edge parameter(DType dtype, const Shape& shape) {
    return parameters_.emplace_back(add_node(graph_, make_op<Parameter>(dtype, shape), {}, {}).output());
  }

  const Edges& parameters() const { return parameters_; }
  std::unordered_map<Edge, Edge>& stand_ins() const { return body_->stand_ins; }

  Subgraph finish(Edges results) const {
    for (const Edge result : results) require_usable(*result->node, graph_);
    Subgraph subgraph{body_, parameters_, std::move(results), {}, {}};
    subgraph.nodes = ancestors(nodes_of(subgraph.results), [this](const Node& node, Nodes& next) {
      if (node.body != body_) return;
      for (const Edge input : node.inputs) next.push_back(input->node);
      next.insert(next.end(), node.control_inputs.begin(), node.control_inputs.end());
    });
    std::erase_if(subgraph.nodes,
                  [this](const Node* node) { return node->body != body_ || node->traits().must_be_fed; });
    for (const Node* node : subgraph.nodes) {
      for (std::size_t i = 0; is_unrepeatable(*node) && i < node->outputs.size(); ++i)
        subgraph.unrepeatable.push_back(node->output(i));
    }
    return subgraph;
  }

 private:
  GraphStore& graph_;
  Body* body_;
  Scoped<CurrentBody> current_;
  Scoped<Graph> as_default_;
  Scoped<ControlInputs> independent_;
  Edges parameters_;
};

/// What some bodies take from outside. These become the last inputs of the op that owns them.
struct Captures {
  explicit Captures(std::initializer_list<const Subgraph*> subgraphs) {
    for (const Subgraph* subgraph : subgraphs) {
      for (const Edge result : subgraph->results) note(*subgraph, result, Use::value);
      for (const Node* node : subgraph->nodes) {
        for (std::size_t i = 0; i < node->inputs.size(); ++i) note(*subgraph, node->inputs[i], node->op->use(i));
        for (const Node* input : node->control_inputs) {
          if (input->body != subgraph->body) control_inputs.push_back(input);
        }
        stateful = stateful || node->traits().stateful;
      }
    }
  }

  /// Those of an op that has `leading` inputs before the captures.
  OpTraits traits(std::size_t leading) const {
    OpTraits result{
        .uses = std::vector<Use>(leading, Use::value), .fallible = true, .dynamic = true, .stateful = stateful};
    result.uses.insert(result.uses.end(), uses.begin(), uses.end());
    return result;
  }

  Edges edges;
  /// By value, or for a variable that the bodies name, `peek` or `borrow`.
  std::vector<Use> uses;
  Nodes control_inputs;
  bool stateful = false;

 private:
  void note(const Subgraph& subgraph, Edge edge, Use use) {
    if (edge->node->body == subgraph.body) return;
    auto& positions = names_variable(use) ? variables_ : values_;
    const auto [entry, is_new] = positions.try_emplace(edge, edges.size());
    if (is_new) {
      edges.push_back(edge);
      uses.push_back(names_variable(use) ? Use::peek : Use::value);
    }
    if (writes_variable(use)) uses[entry->second] = Use::borrow;
  }

  std::unordered_map<Edge, std::size_t> values_, variables_;
};

}  // namespace weft::detail

// The gradient of a branch or loop runs the body again, on saved values, and differentiates that copy.
namespace weft::detail::inline WEFT_ISA {

/// Stands for an unrepeatable node: it gives that node's saved outputs, which follow its inputs, and has its gradient.
class Replay final : public Op {
 public:
  /// With no `original`, it passes on its one input.
  Replay(const Node* original, std::vector<DType> output_dtypes)
      : Op("Replay", std::move(output_dtypes)), original_(original) {}

  Shapes infer(const Shapes& inputs) const override { return {inputs.end() - std::ssize(dtypes), inputs.end()}; }

  Kernel lower(const Binding& binding) const override {
    if (original_ == nullptr) return Alias{};
    return Call{[this, first = original_->inputs.size(), shapes = binding.outputs](const Frame& frame) {
      for (std::size_t i = 0; i < shapes.size(); ++i) {
        copy_bytes(frame.output<std::byte>(i), frame.input<std::byte>(first + i),
                   count_of(shapes[i]) * size_of(dtypes[i]));
      }
    }};
  }

  void gradient(Backward& backward) const override {
    if (original_ == nullptr) return backward.give(0, backward.upstream_edge());
    original_->op->gradient(backward);
  }

 private:
  const Node* original_;
};

/// A copy of a subgraph inside the body that is being built.
class BodyCopy {
 public:
  /// `captured` is what the owning op reads for each capture, and `saved` holds the unrepeatable values.
  BodyCopy(BodyBuilder& builder, const Subgraph& original, const Captures& captures, const Edges& captured,
           const Edges& arguments, const Edges& saved)
      : original_(original), copies_(builder.stand_ins()) {
    // Each capture gets a node of its own, at which gradients stop, since one capture may depend on another.
    for (std::size_t i = 0; i < captured.size(); ++i) {
      inner_captures.push_back(
          add_node(make_op<Replay>(nullptr, std::vector{captured[i]->dtype}), {captured[i]}, "captured").output());
      (names_variable(captures.uses[i]) ? variables_ : copies_)[captures.edges[i]] = inner_captures.back();
    }
    for (std::size_t i = 0; i < arguments.size(); ++i) copies_[original.parameters[i]] = arguments[i];
    auto next_saved = saved.begin();
    for (const Node* node : original.nodes) {
      if (!node->outputs.empty()) copy(*node, next_saved);
    }
    for (const Node* node : original.nodes) copy_region(*node);
  }

  /// The gradients of the `sources`, given those of the results, of which some may be null.
  Edges differentiate(const Edges& upstream, const Edges& sources) const {
    Edges results;
    for (const Edge result : original_.results) results.push_back(copies_.at(result));
    Backprop backprop(results, sources);
    for (std::size_t i = 0; i < results.size(); ++i) backprop.accumulate(results[i], upstream[i]);
    backprop.sweep();
    Edges gradients;
    for (const Edge source : sources) gradients.push_back(backprop.gradient(source));
    return gradients;
  }

  Edges inner_captures;

 private:
  void copy(const Node& node, Edges::const_iterator& next_saved) {
    Edges inputs;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      inputs.push_back((names_variable(node.op->use(i)) ? variables_ : copies_).at(node.inputs[i]));
    }
    OpPtr op = node.op;
    if (is_unrepeatable(node)) {
      for (std::size_t i = 0; i < node.outputs.size(); ++i) inputs.push_back(*next_saved++);
      op = make_op<Replay>(&node, node.op->dtypes);
    }
    const Node& made = copy_node(node, std::move(op), std::move(inputs));
    for (std::size_t i = 0; i < node.outputs.size(); ++i) copies_[node.output(i)] = made.output(i);
  }

  void copy_region(const Node& node) {
    const Region* original = node.region.load(std::memory_order_acquire);
    if (original == nullptr || copies_.at(node.output())->node->region.load() != nullptr) return;
    Region region = *original;
    for (std::size_t i = 0; i < region.steps.size(); ++i) {
      const bool is_interior = region.steps[i] != nullptr && region.table->steps[i].input < 0;
      if (is_interior && region.steps[i]->node->body != original_.body) return;
    }
    for (Edges* edges : {&region.inputs, &region.steps, &region.outputs}) {
      for (Edge& edge : *edges) {
        if (edge != nullptr && !copies_.contains(edge) && region.table->adjoint != nullptr) return;
        edge = copies_.contains(edge) ? copies_.at(edge) : nullptr;
      }
    }
    attach(std::move(region), *node.graph);
  }

  const Subgraph& original_;
  std::unordered_map<Edge, Edge>& copies_;
  std::unordered_map<Edge, Edge> variables_;
};

}  // namespace weft::detail::inline WEFT_ISA
// ---- weft/session/subrun.hpp

#include <cstddef>
#include <utility>
#include <vector>

// ---- weft/session/execution.hpp

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <utility>
#include <vector>

// ---- weft/session/run.hpp

#include <cstddef>
#include <cstdint>
#include <forward_list>
#include <mutex>
#include <shared_mutex>
#include <span>
#include <string>
#include <utility>

// ---- weft/session/program.hpp

#include <cstddef>
#include <unordered_map>
#include <utility>
#include <vector>

// ---- weft/session/arena.hpp

#include <cstddef>
#include <iterator>
#include <map>
#include <set>
#include <utility>

namespace weft::detail {

/// Lays out values with known lifetimes in one block of memory, by best fit.
class ArenaLayout {
 public:
  std::size_t size() const { return size_; }

  std::size_t allocate(std::size_t bytes) {
    bytes = round_up(bytes, alignment);
    if (bytes == 0) return 0;
    const auto fit = by_size_.lower_bound({bytes, 0});
    if (fit == by_size_.end()) {
      // A gap at the very end is not too small: it can grow.
      const bool ends_in_gap = !gaps_.empty() && gaps_.rbegin()->first + gaps_.rbegin()->second == size_;
      const std::size_t offset = ends_in_gap ? gaps_.rbegin()->first : size_;
      if (ends_in_gap) remove_gap(offset);
      if (offset + bytes < offset) fail<ResourceExhaustedError>("the run needs more memory than can be addressed");
      size_ = offset + bytes;
      return offset;
    }
    const auto [gap, offset] = *fit;
    remove_gap(offset);
    if (gap > bytes) add_gap(offset + bytes, gap - bytes);
    return offset;
  }

  void release(std::size_t offset, std::size_t bytes) {
    bytes = round_up(bytes, alignment);
    if (bytes == 0) return;
    if (gaps_.contains(offset + bytes)) bytes += remove_gap(offset + bytes);
    const auto after = gaps_.lower_bound(offset);
    if (after != gaps_.begin() && std::prev(after)->first + std::prev(after)->second == offset) {
      offset = std::prev(after)->first;
      bytes += remove_gap(offset);
    }
    add_gap(offset, bytes);
  }

 private:
  void add_gap(std::size_t offset, std::size_t bytes) {
    gaps_.emplace(offset, bytes);
    by_size_.emplace(bytes, offset);
  }

  std::size_t remove_gap(std::size_t offset) {
    const std::size_t bytes = gaps_.at(offset);
    gaps_.erase(offset);
    by_size_.erase({bytes, offset});
    return bytes;
  }

  std::size_t size_ = 0;
  std::map<std::size_t, std::size_t> gaps_;
  std::set<std::pair<std::size_t, std::size_t>> by_size_;
};

}  // namespace weft::detail
// ---- weft/session/grouping.hpp

#include <algorithm>
#include <cstddef>
#include <utility>
#include <vector>

// ---- weft/session/lowering.hpp

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

// ---- weft/kernel/driver.hpp

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <numeric>
#include <utility>
#include <vector>

namespace weft::detail {

/// Runs a chain of element-wise loops over one shape, a cache-sized block at a time. It owns what the loops leave
/// out: broadcasting, tails, trailing reductions and threads. A tensor's memory is named by its slot in the table
/// of addresses that `run` is given.
class Driver {
 public:
  /// In place of an operand: an input that no wanted output needs, or an output that nobody wants.
  static constexpr int unused = -1;

  explicit Driver(const Shape& shape) : shape_(shape), count_(count_of(shape)) {}

  /// An operand that is read from a tensor, whose shape must broadcast to the driver's.
  int read(int slot, std::size_t item_size, const Shape& shape) {
    const std::size_t count = count_of(shape);
    const Kind kind = count == count_ ? Kind::read : count == 1 ? Kind::pinned : Kind::expanded;
    return add({kind, slot, item_size, kind == Kind::expanded ? Broadcast(shape, shape_) : Broadcast()});
  }
  /// An operand that is written to a tensor.
  int write(int slot, std::size_t item_size) { return add({Kind::written, slot, item_size, {}}); }
  /// An operand that lives only in the cache, from one loop to another.
  int temporary(std::size_t item_size) { return add({Kind::temporary, unused, item_size, {}}); }

  void call(Loop loop, std::vector<int> inputs, std::vector<int> outputs) {
    granule_ = std::max(granule_, loop.lanes);
    calls_.push_back({loop, std::move(inputs), std::move(outputs), {}, 0, 0});
  }

  /// Reduces an operand to the tensor in `slot`, whose shape `kept` has 1 for each reduced axis.
  void fold(const Reducer& reducer, int operand, const Shape& kept, int slot) {
    calls_.push_back({{}, {operand}, {}, {&reducer, Broadcast(kept, shape_), slot}, count_of(kept), 0});
  }

  /// Fixes the block size and the split between threads, and returns the bytes of scratch that `run` needs.
  std::size_t prepare(std::size_t threads) {
    choose_block();
    part_bytes_ = round_up(operands_.size() * sizeof(LoopInput), alignment);
    const auto reserve = [this](std::size_t bytes) {
      return std::exchange(part_bytes_, part_bytes_ + round_up(bytes, alignment));
    };
    for (Operand& operand : operands_) {
      const bool whole_block = operand.kind == Kind::temporary || operand.kind == Kind::expanded;
      operand.offset = reserve(std::max(alignment, (whole_block ? block_ : granule_) * operand.item_size));
    }
    for (Call& call : calls_) {
      if (call.fold.reducer != nullptr) call.offset = reserve(call.totals * call.fold.reducer->total_size);
    }
    const double cycles_per_element = 0.2 * static_cast<double>(operands_.size() + calls_.size());
    parts_ = parts_for(static_cast<double>(count_) * cycles_per_element, threads);
    return parts_ * part_bytes_;
  }

  void run(void* const* addresses, std::byte* scratch, ThreadPool& pool) const {
    pool.run(parts_, [&](std::size_t part) {
      run_part(share_of(count_, parts_, part, block_), addresses, scratch + part * part_bytes_);
    });
    for (const Call& call : calls_) {
      const Reducer* reducer = call.fold.reducer;
      if (reducer == nullptr || call.totals == 0) continue;
      std::byte* totals = scratch + call.offset;
      for (std::size_t part = 1; part < parts_; ++part)
        reducer->merge(totals + part * part_bytes_, call.totals, totals);
      reducer->finish(totals, call.totals, count_ / call.totals, addresses[call.fold.slot]);
    }
  }

 private:
  enum class Kind : std::uint8_t { read, written, temporary, pinned, expanded };

  struct Operand {
    Kind kind;
    int slot;
    std::size_t item_size;
    Broadcast layout;
    bool same_in_every_block = false;
    std::size_t offset = 0;  // of its buffer in a part's scratch
  };

  struct Fold {
    const Reducer* reducer = nullptr;
    Broadcast layout;
    int slot = unused;
  };

  /// A loop, or else a fold.
  struct Call {
    Loop loop;
    std::vector<int> inputs, outputs;
    Fold fold;
    std::size_t totals, offset;
  };

  int add(const Operand& operand) {
    operands_.push_back(operand);
    return static_cast<int>(operands_.size()) - 1;
  }

  void choose_block() {
    constexpr std::size_t cache_share = 24 * std::size_t{1024};
    std::size_t element_bytes = 1;
    for (const Operand& operand : operands_) element_bytes += operand.kind == Kind::pinned ? 0 : operand.item_size;
    const std::size_t most = std::clamp<std::size_t>(cache_share / element_bytes, 256, 2048);

    // If a block is a whole number of rows, a broadcast row is tiled once and serves every block.
    std::size_t step = granule_;
    for (const Operand& operand : operands_) {
      const std::size_t row = operand.layout.row_length();
      if (row != 0 && row <= most && std::lcm(step, row) <= most) step = std::lcm(step, row);
    }
    block_ = std::min(most / step * step, round_up(std::max<std::size_t>(count_, 1), step));
    for (Operand& operand : operands_) {
      const std::size_t row = operand.layout.row_length();
      operand.same_in_every_block = row != 0 && block_ % row == 0;
    }
  }

  void run_part(Range range, void* const* addresses, std::byte* scratch) const {
    for (const Call& call : calls_) {
      if (call.fold.reducer != nullptr) call.fold.reducer->start(scratch + call.offset, call.totals);
    }
    for (std::size_t begin = range.begin; begin < range.end;) {
      const std::size_t left = std::min(block_, range.end - begin);
      const std::size_t count = left < granule_ ? left : left & ~(granule_ - 1);
      run_block({begin, begin + count}, begin == range.begin, addresses, scratch);
      begin += count;
    }
  }

  void run_block(Range block, bool first, void* const* addresses, std::byte* scratch) const {
    // Less than a vector goes through buffers, since the memory after a user's array is not ours to touch.
    const bool tail = block.size() < granule_;
    auto* current = reinterpret_cast<LoopInput*>(scratch);
    for (std::size_t i = 0; i < operands_.size(); ++i) {
      current[i] = locate(operands_[i], block, first, tail, addresses, scratch);
    }
    for (const Call& call : calls_) {
      if (call.fold.reducer == nullptr) {
        run_loop(call, block.size(), current);
      } else {
        call.fold.reducer->fold(current[call.inputs[0]].data, call.fold.layout, block.begin, block.size(),
                                scratch + call.offset);
      }
    }
    if (!tail) return;
    for (const Operand& operand : operands_) {
      if (operand.kind != Kind::written) continue;
      std::memcpy(static_cast<std::byte*>(addresses[operand.slot]) + block.begin * operand.item_size,
                  scratch + operand.offset, block.size() * operand.item_size);
    }
  }

  /// Makes an operand ready for a block, and tells where it is.
  LoopInput locate(const Operand& operand, Range block, bool first, bool tail, void* const* addresses,
                   std::byte* scratch) const {
    constexpr std::size_t moving = ~std::size_t{0};
    std::byte* buffer = scratch + operand.offset;
    const std::size_t size = operand.item_size;
    // Spare lanes are zero, so that stale bytes never steer a branch or pass for a bool.
    if (tail && operand.kind != Kind::pinned) std::memset(buffer, 0, granule_ * size);
    if (operand.kind == Kind::temporary) return {buffer, moving};
    const auto* tensor = static_cast<const std::byte*>(addresses[operand.slot]);
    if (operand.kind == Kind::pinned) {
      if (first) Broadcast::repeat_item(tensor, size, alignment / size, buffer);
      return {buffer, 0};
    }
    if (operand.kind != Kind::expanded && !tail) return {tensor + block.begin * size, moving};
    if (operand.kind == Kind::read) {
      std::memcpy(buffer, tensor + block.begin * size, block.size() * size);
    } else if (operand.kind == Kind::expanded && (first || tail || !operand.same_in_every_block)) {
      operand.layout.expand(tensor, size, block.begin, block.size(), buffer);
    }
    return {buffer, moving};
  }

  static void run_loop(const Call& call, std::size_t count, const LoopInput* current) {
    alignas(alignment) static constexpr std::array<std::byte, alignment> zeros{};
    std::array<LoopInput, max_loop_operands> inputs;
    std::array<void*, max_loop_operands> outputs;
    for (std::size_t i = 0; i < call.inputs.size(); ++i) {
      inputs[i] = call.inputs[i] == unused ? LoopInput{zeros.data(), 0} : current[call.inputs[i]];
    }
    for (std::size_t i = 0; i < call.outputs.size(); ++i) {
      outputs[i] = call.outputs[i] == unused ? nullptr : const_cast<void*>(current[call.outputs[i]].data);
    }
    const std::size_t spare = call.loop.lanes - 1;
    call.loop.run((count + spare) & ~spare, inputs.data(), outputs.data());
  }

  Shape shape_;
  std::size_t count_;
  std::vector<Operand> operands_;
  std::vector<Call> calls_;
  std::size_t granule_ = 1;  // the widest loop's lanes, a power of two
  std::size_t block_ = 0, parts_ = 1, part_bytes_ = 0;
};

}  // namespace weft::detail
// ---- weft/session/selection.hpp

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <unordered_map>
#include <unordered_set>
#include <vector>

// ---- weft/session/plan.hpp

#include <algorithm>
#include <cstddef>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

namespace weft::detail {

/// What a run is asked for.
struct Request {
  Edges fetches;
  /// Nodes to run for their effects.
  Nodes targets;
  Edges feeds;

  friend bool operator==(const Request&, const Request&) = default;
};

inline bool writes_variables(const Node& node) {
  return std::any_of(node.traits().uses.begin(), node.traits().uses.end(), writes_variable);
}

/// All about a run that does not depend on shapes: which nodes run, in what order, and in which stages.
class Plan {
 public:
  /// Nodes whose shapes follow from those of the imports. A node whose shape depends on data ends a stage.
  struct Stage {
    std::size_t begin = 0, end = 0;
    Edges imports{}, exports{};
    /// Variables of earlier stages that none of those wrote, which need no export and so no copy.
    Edges variables{};
  };

  /// With `anything_can_fail`, every write can be undone.
  explicit Plan(Request asked, bool anything_can_fail = false) : request(std::move(asked)) {
    for (const Edge feed : request.feeds) {
      if (!ports.try_emplace(feed, port_count++).second) fail("tensor '", feed->name(), "' is fed twice");
    }
    order_nodes(prune());
    find_writes(anything_can_fail);
    split_stages();
  }

  bool is_fed(Edge edge) const {
    const auto port = ports.find(edge);
    return port != ports.end() && port->second < request.feeds.size();
  }

  Request request;
  Nodes order;
  std::unordered_map<const Node*, std::size_t> position;
  /// Nodes that run even if nothing reads them.
  std::unordered_set<const Node*> forced;
  /// Where the part that sees and makes writes begins, and where nothing can throw any more.
  std::size_t commit = 0, safe = 0;
  /// For each written variable, the position of its last write.
  std::unordered_map<const Node*, std::size_t> last_write;
  /// The variables that are written before an op that can throw.
  Nodes undone;
  bool uses_variables = false;
  std::vector<Stage> stages;
  std::unordered_set<Edge> crosses_stages;
  /// The feeds come first.
  std::unordered_map<Edge, std::size_t> ports;
  /// For each node whose shapes depend on data, the port of its first output.
  std::unordered_map<const Node*, std::size_t> first_port;
  std::size_t port_count = 0;

 private:
  /// Calls `visit` for each input that another node of this run has to compute.
  template <class Visit> void for_each_predecessor(const Node& node, const Visit& visit) const {
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (!names_variable(node.op->use(i)) && !is_fed(node.inputs[i])) visit(node.inputs[i]->node);
    }
    // What a body's node must wait for outside that body, the op that owns the body waits for.
    for (const Node* input : node.control_inputs) {
      if (input->body == node.body) visit(input);
    }
  }

  Nodes prune() {
    Nodes roots = request.targets;
    forced.insert(roots.begin(), roots.end());
    for (const Edge fetch : request.fetches) {
      if (!is_fed(fetch)) roots.push_back(fetch->node);
    }
    Nodes nodes = ancestors(std::move(roots), [this](const Node& node, Nodes& next) {
      forced.insert(node.control_inputs.begin(), node.control_inputs.end());
      for_each_predecessor(node, [&](const Node* input) { next.push_back(input); });
    });
    for (const Node* node : nodes) {
      if (!node->traits().must_be_fed || is_fed(node->output())) continue;
      fail("placeholder '", node->output()->name(), "' of dtype ", to_string(node->output()->dtype), " and shape ",
           node->output()->shape, " must be fed (built at ", node->location, ")");
    }
    std::erase_if(nodes, [](const Node* node) { return node->traits().must_be_fed; });
    return nodes;
  }

  /// Creation order, except that whatever does not depend on a write or a fresh read goes first.
  void order_nodes(Nodes nodes) {
    std::unordered_set<const Node*> late;
    for (const Node* node : nodes) {
      bool is_late = std::any_of(node->traits().uses.begin(), node->traits().uses.end(), names_variable);
      uses_variables = uses_variables || is_late || node->traits().is_variable;
      for_each_predecessor(*node, [&](const Node* input) { is_late = is_late || late.contains(input); });
      if (is_late) late.insert(node);
    }
    // Element-wise work that only writes consume joins them, so that it is done in the same pass.
    std::unordered_set<const Node*> needed_early(forced);
    for (const Edge fetch : request.fetches) needed_early.insert(fetch->node);
    for (auto node = nodes.rbegin(); node != nodes.rend(); ++node) {
      const OpTraits& traits = (*node)->traits();
      if (traits.elementwise && !traits.fallible && !needed_early.contains(*node)) late.insert(*node);
      if (!late.contains(*node)) for_each_predecessor(**node, [&](const Node* input) { needed_early.insert(input); });
    }
    for (const bool second_half : {false, true}) {
      commit = order.size();
      for (const Node* node : nodes) {
        if (late.contains(node) != second_half) continue;
        position.emplace(node, order.size());
        order.push_back(node);
      }
    }
  }

  void find_writes(bool anything_can_fail) {
    for (std::size_t at = 0; at < order.size(); ++at) {
      if (anything_can_fail || order[at]->traits().fallible || order[at]->traits().dynamic) safe = at + 1;
    }
    for (std::size_t at = commit; at < order.size(); ++at) {
      const Node& node = *order[at];
      for (std::size_t i = 0; i < node.inputs.size(); ++i) {
        if (!writes_variable(node.op->use(i))) continue;
        const Node* variable = node.inputs[i]->node;
        if (first_write_.try_emplace(variable, at).second && at < safe) undone.push_back(variable);
        last_write[variable] = at;
      }
    }
  }

  void split_stages() {
    stages.emplace_back();
    std::vector<std::size_t> stage_at;
    std::unordered_set<Edge> imported;
    const auto bring_in = [&](Edge edge) {
      if (!is_fed(edge) && position.at(edge->node) >= stages.back().begin) return;
      const auto write = first_write_.find(edge->node);
      const bool is_unchanged = write == first_write_.end() || write->second >= stages.back().begin;
      if (edge->node->traits().is_variable && !is_fed(edge) && is_unchanged) {
        if (imported.insert(edge).second) stages.back().variables.push_back(edge);
        return;
      }
      crosses_stages.insert(edge);
      if (imported.insert(edge).second) stages.back().imports.push_back(edge);
      if (!ports.try_emplace(edge, port_count).second) return;
      ++port_count;
      stages[stage_at[position.at(edge->node)]].exports.push_back(edge);
    };
    for (std::size_t at = 0; at < order.size(); ++at) {
      const Node& node = *order[at];
      stage_at.push_back(stages.size() - 1);
      for (std::size_t i = 0; i < node.inputs.size(); ++i) {
        if (!names_variable(node.op->use(i))) bring_in(node.inputs[i]);
      }
      stages.back().end = at + 1;
      if (!node.traits().dynamic) continue;
      first_port.emplace(&node, port_count);
      for (const Output& output : node.outputs) ports.try_emplace(&output, port_count++);
      stages.push_back({at + 1, at + 1});
      imported.clear();
    }
    for (const Edge fetch : request.fetches) bring_in(fetch);
  }

  std::unordered_map<const Node*, std::size_t> first_write_;
};

}  // namespace weft::detail

namespace weft::detail {

/// For one stage and the shapes of its imports: the shape of every tensor, which ones have to be computed, and which
/// of those a region computes.
class Selection {
 public:
  /// A region in use, and which of its outputs and inputs that involves.
  struct RegionUse {
    std::uint64_t outputs = 0, inputs = 0;
  };

  Selection(const Plan& plan, const Plan::Stage& stage, const Shapes& import_shapes, bool use_regions) : plan_(plan) {
    for (std::size_t i = 0; i < stage.imports.size(); ++i) shapes_.emplace(stage.imports[i], import_shapes[i]);
    for (const Edge variable : stage.variables) shapes_.emplace(variable, variable->shape);
    for (std::size_t at = stage.begin; at < stage.end; ++at) infer(*plan.order[at]);
    needed_.insert(stage.exports.begin(), stage.exports.end());
    if (&stage == &plan.stages.back()) needed_.insert(plan.request.fetches.begin(), plan.request.fetches.end());
    for (std::size_t at = stage.end; at-- > stage.begin;) select(*plan.order[at], use_regions);
  }

  const Shape& shape(Edge edge) const {
    const auto found = shapes_.find(edge);
    return found == shapes_.end() ? edge->shape : found->second;  // a variable, or a shape that depends on data
  }

  Shapes input_shapes(const Node& node) const {
    Shapes shapes;
    for (const Edge input : node.inputs) shapes.push_back(shape(input));
    return shapes;
  }

  std::vector<bool> needed_outputs(const Node& node) const {
    std::vector<bool> needed;
    needed.reserve(node.outputs.size());
    for (const Output& output : node.outputs)
      needed.push_back(needed_.contains(&output) || plan_.crosses_stages.contains(&output));
    return needed;
  }

  bool runs(const Node& node) const { return running_.contains(&node); }

  /// The region that computes a running node, or null.
  const Region* region_of(const Node& node) const { return running_.at(&node); }
  const RegionUse& use_of(const Region& region) const { return uses_.at(&region); }

 private:
  void infer(const Node& node) {
    try {
      const Shapes shapes = node.op->infer(input_shapes(node));
      if (node.traits().dynamic) return;
      for (const Output& output : node.outputs) {
        const Shape& found = shapes[static_cast<std::size_t>(output.index)];
        found.num_elements();  // throws if the sizes overflow
        if (!output.shape.is_compatible_with(found)) fail("the result has shape ", found, ", not ", output.shape);
        if (!plan_.is_fed(&output)) shapes_.emplace(&output, found);
      }
    } catch (Error& error) {
      node.blame(error);
      throw;
    }
  }

  void select(const Node& node, bool use_regions) {
    const auto is_needed = [&](const Output& output) { return needed_.contains(&output) && !plan_.is_fed(&output); };
    const bool must_run = plan_.forced.contains(&node) || node.traits().dynamic || writes_variables(node);
    if (!must_run && std::none_of(node.outputs.begin(), node.outputs.end(), is_needed)) return;

    const Region* region = use_regions ? node.region.load(std::memory_order_acquire) : nullptr;
    if (region != nullptr && !adopt(*region, node.output())) region = nullptr;
    running_.emplace(&node, region);
    for (std::size_t i = 0; region == nullptr && i < node.inputs.size(); ++i) {
      if (node.op->use(i) == Use::value) needed_.insert(node.inputs[i]);
    }
  }

  /// Has a region compute one of its outputs, unless the part that leads to it is cut.
  bool adopt(const Region& region, Edge output) {
    const FormulaTable& table = *region.table;
    if (table.loop.run == nullptr) return false;
    const auto index = static_cast<std::size_t>(std::find(region.outputs.begin(), region.outputs.end(), output) -
                                                region.outputs.begin());
    const auto root = static_cast<std::size_t>(table.outputs[index]);
    const Shape& full = shape(output);

    std::vector<bool> leads_to_output(root + 1);
    leads_to_output[root] = true;
    for (std::size_t i = root + 1; i-- > 0;) {
      const FormulaStep& step = table.steps[i];
      if (!leads_to_output[i]) continue;
      const Edge edge = region.steps[i];
      if (step.input >= 0 ? !shapes_.contains(edge) : plan_.is_fed(edge)) return false;
      // A small interior would be computed again for every element that it is broadcast to.
      if (step.op != nullptr && step.inputs != 0 && count_of(known_shape(edge, full)) != count_of(full)) return false;
      for (const auto arg : step.arguments()) leads_to_output[static_cast<std::size_t>(arg)] = true;
    }

    // The loop runs in the place of this output, which is the earliest so far.
    RegionUse use = uses_[&region];
    use.inputs |= table.steps[root].inputs;
    for (std::size_t j = 0; j < region.outputs.size(); ++j) {
      if ((use.outputs >> j & 1U) != 0 && shape(region.outputs[j]) != full) return false;
    }
    for (std::size_t i = 0; i < region.inputs.size(); ++i) {
      const Edge input = region.inputs[i];
      const bool is_used = (use.inputs >> i & 1U) != 0;
      if (is_used && !plan_.is_fed(input) && plan_.position.at(input->node) > plan_.position.at(output->node)) {
        return false;
      }
    }
    use.outputs |= std::uint64_t{1} << index;
    uses_[&region] = use;
    for (std::size_t i = 0; i < region.inputs.size(); ++i) {
      if ((use.inputs >> i & 1U) != 0) needed_.insert(region.inputs[i]);
    }
    return true;
  }

  /// The shape of a tensor that may lie in an earlier stage.
  const Shape& known_shape(Edge edge, const Shape& otherwise) const {
    return shapes_.contains(edge) ? shapes_.at(edge) : otherwise;
  }

  const Plan& plan_;
  std::unordered_map<Edge, Shape> shapes_;
  std::unordered_set<Edge> needed_;
  std::unordered_map<const Node*, const Region*> running_;
  std::unordered_map<const Region*, RegionUse> uses_;
};

}  // namespace weft::detail
// ---- weft/session/variable_cell.hpp

#include <cstddef>
#include <cstring>

namespace weft::detail {

/// A variable's value in one session.
struct VariableCell {
  explicit VariableCell(const Node& node)
      : variable(&node), bytes(count_of(node.output()->shape) * size_of(node.output()->dtype)), memory(bytes) {}

  static VariableCell& of(const Node& variable, Resources& resources) {
    return resources.state<VariableCell>(variable, variable);
  }

  void require_initialized() const {
    if (initialized) return;
    fail<FailedPreconditionError>("variable '", variable->name, "' is not initialized in this session; run its ",
                                  "initializer or global_variables_initializer() first (built at ", variable->location,
                                  ")");
  }

  const Node* variable;
  std::size_t bytes;
  Buffer memory;
  bool initialized = false;
};

}  // namespace weft::detail

namespace weft::detail {

/// Memory that holds one value. Each write to a variable starts a new slot at the same address.
struct Slot {
  enum class Home : std::uint8_t { arena, literal, port, variable, caller };

  Home home = Home::arena;
  std::size_t bytes = 0;
  const void* literal = nullptr;
  std::size_t port = 0;
  VariableCell* cell = nullptr;
  /// Whether the value is wanted after the stage's last kernel.
  bool outlives_stage = false;
};

/// A slot as some tensor sees it.
struct View {
  int slot = Driver::unused;
  DType dtype{};
  Shape shape;

  bool is_used() const { return slot != Driver::unused; }
  std::size_t index() const { return static_cast<std::size_t>(slot); }
};

/// A kernel with its operands.
struct Unit {
  Kernel kernel;
  /// The nodes that it computes; the last one takes the blame for an error.
  Nodes nodes;
  std::vector<View> inputs{}, outputs{};
  /// Its place in the plan's order.
  std::size_t position = 0;
  bool fallible = false, writes = false;
  std::vector<VariableCell*> initializes{};
};

/// The selected nodes of a stage as kernels on slots. It keeps every reader's value intact while variables are
/// written in place.
class Lowering {
 public:
  Lowering(const Plan& plan, const Plan::Stage& stage, const Selection& selection, Resources& resources)
      : plan_(plan), selection_(selection), resources_(resources) {
    for (const Edge edge : stage.imports) {
      views_[edge] = view_of(edge, add_slot({.home = Slot::Home::port, .port = plan.ports.at(edge)}));
    }
    for (const Edge variable : stage.variables) define(variable, current(*variable->node));
    for (std::size_t at = stage.begin; at < stage.end; ++at) {
      if (selection.runs(*plan.order[at])) lower(*plan.order[at], at);
    }
    for (const auto& [variable, slot] : current_) {
      const auto last = plan.last_write.find(variable);
      if (last != plan.last_write.end() && last->second >= stage.end) overwritten_.emplace(slot, stage.end);
    }
    for (const Edge edge : &stage == &plan.stages.back() ? plan.request.fetches : stage.exports) {
      results.push_back(read(edge));
      slots[results.back().index()].outlives_stage = true;
    }
    merge_saves(stage.end);
  }

  std::vector<Slot> slots;
  std::vector<Unit> units;
  /// The stage's exports, or the fetches if it is the last.
  std::vector<View> results;
  /// The variables that must hold a value when the stage starts.
  std::vector<VariableCell*> required;
  /// For each slot of a variable that a write made, the slot that it replaced.
  std::unordered_map<int, int> replaced;

 private:
  int add_slot(const Slot& slot) {
    slots.push_back(slot);
    return static_cast<int>(slots.size()) - 1;
  }

  View view_of(Edge edge, int slot) const { return {slot, edge->dtype, selection_.shape(edge)}; }

  void define(Edge edge, int slot) {
    if (!plan_.is_fed(edge)) views_[edge] = view_of(edge, slot);
  }

  View produce(Edge edge, const Shape& shape) {
    const int slot = add_slot({.bytes = count_of(shape) * size_of(edge->dtype)});
    define(edge, slot);
    return {slot, edge->dtype, shape};
  }

  int current(const Node& variable) {
    if (!current_.contains(&variable)) {
      VariableCell& cell = VariableCell::of(variable, resources_);
      current_[&variable] = add_slot({.home = Slot::Home::variable, .bytes = cell.bytes, .cell = &cell});
      unchecked_.insert(current_[&variable]);
    }
    return current_[&variable];
  }

  void require_value(int slot) {
    if (unchecked_.erase(slot) != 0) required.push_back(slots[static_cast<std::size_t>(slot)].cell);
  }

  /// A tensor's value. If a write has replaced it by now, that is a copy made just before the write.
  View read(Edge edge) {
    View view = views_.at(edge);
    require_value(view.slot);
    const auto write = overwritten_.find(view.slot);
    if (write == overwritten_.end()) return view;
    if (!saved_.contains(view.slot)) {
      const int copy = add_slot({.bytes = slots[view.index()].bytes});
      saved_.emplace(view.slot, copy);
      saves_.push_back(
          {Map{copy_loop(view.dtype)}, {edge->node}, {view}, {{copy, view.dtype, view.shape}}, write->second});
    }
    view.slot = saved_.at(view.slot);
    return view;
  }

  static Kernel kernel_of(const Binding& binding) {
    try {
      return binding.node.op->lower(binding);
    } catch (Error& error) {
      binding.node.blame(error);
      throw;
    }
  }

  void lower(const Node& node, std::size_t position) {
    if (const Region* region = selection_.region_of(node)) return lower(*region, position);
    if (node.traits().is_variable) return define(node.output(), current(node));

    const Shapes inputs = selection_.input_shapes(node);
    const Shapes outputs = node.op->infer(inputs);
    Unit unit{kernel_of({node, inputs, outputs, resources_, selection_.needed_outputs(node)}), {&node}};
    unit.position = position;
    unit.fallible = node.traits().fallible;
    if (const auto* literal = std::get_if<Literal>(&unit.kernel)) {
      return define(node.output(), add_slot({.home = Slot::Home::literal, .literal = literal->data}));
    }
    if (std::holds_alternative<Alias>(unit.kernel)) return define(node.output(), views_.at(node.inputs[0]).slot);
    if (std::holds_alternative<Nothing>(unit.kernel)) {
      if (node.traits().yields_variable) define(node.output(), current(*node.inputs[0]->node));
      return;
    }
    connect_inputs(unit, node);
    if (node.traits().yields_variable) {
      define(node.output(), unit.outputs[0].slot);
    } else if (!node.traits().dynamic) {
      // The node's own outputs go before the next slots of the variables that it writes.
      for (std::size_t i = outputs.size(); i-- > 0;) {
        unit.outputs.insert(unit.outputs.begin(), produce(node.output(i), outputs[i]));
      }
    }
    units.push_back(std::move(unit));
  }

  void connect_inputs(Unit& unit, const Node& node) {
    // A loop reads each element before it writes it. Any other kernel must not see its own writes in a value.
    const bool is_loop = std::holds_alternative<Map>(unit.kernel);
    std::vector<View> inputs(node.inputs.size());
    for (const bool variables : {!is_loop, is_loop}) {
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        const Use use = node.op->use(i);
        if (variables && names_variable(use)) inputs[i] = access(unit, *node.inputs[i]->node, use);
        if (!variables && use == Use::value) inputs[i] = read(node.inputs[i]);
      }
    }
    if (is_loop) std::erase_if(inputs, [](const View& view) { return !view.is_used(); });
    unit.inputs = std::move(inputs);
  }

  /// What a kernel reads of a variable; a write also adds the variable's next slot to the outputs.
  View access(Unit& unit, const Node& variable, Use use) {
    const int before = current(variable);
    const Edge edge = variable.output();
    if (use == Use::read || use == Use::update) require_value(before);
    if (writes_variable(use)) {
      const Slot same_memory = slots[static_cast<std::size_t>(before)];
      const int after = current_[&variable] = add_slot(same_memory);
      if (use == Use::overwrite) unit.initializes.push_back(same_memory.cell);
      if (use == Use::borrow && unchecked_.contains(before)) unchecked_.insert(after);
      overwritten_.emplace(before, unit.position);
      replaced.emplace(after, before);
      unit.writes = true;
      unit.outputs.push_back({after, edge->dtype, edge->shape});
    }
    return use == Use::overwrite ? View{} : View{before, edge->dtype, edge->shape};
  }

  void lower(const Region& region, std::size_t position) {
    if (!lowered_.insert(&region).second) return;
    const Selection::RegionUse& use = selection_.use_of(region);
    Unit unit{Map{region.table->loop}, {}};
    unit.position = position;
    for (std::size_t i = 0; i < region.inputs.size(); ++i) {
      unit.inputs.push_back((use.inputs >> i & 1U) != 0 ? read(region.inputs[i]) : View{});
    }
    for (std::size_t j = 0; j < region.outputs.size(); ++j) {
      const Edge output = region.outputs[j];
      unit.outputs.push_back((use.outputs >> j & 1U) != 0 ? produce(output, selection_.shape(output)) : View{});
    }
    for (std::size_t i = 0; i < region.steps.size(); ++i) {
      const Edge step = region.steps[i];
      if (step != nullptr && region.table->steps[i].op != nullptr && plan_.position.contains(step->node)) {
        unit.nodes.push_back(step->node);
      }
    }
    units.push_back(std::move(unit));
  }

  /// Puts each copy of an old value just before the kernel that overwrites it.
  void merge_saves(std::size_t stage_end) {
    if (saves_.empty()) return;
    std::unordered_map<std::size_t, std::vector<Unit>> before;
    for (Unit& save : saves_) before[save.position].push_back(std::move(save));
    std::vector<Unit> merged;
    const auto take_saves = [&](std::size_t position) {
      for (Unit& save : before[position]) merged.push_back(std::move(save));
    };
    for (Unit& unit : units) {
      take_saves(unit.position);
      merged.push_back(std::move(unit));
    }
    take_saves(stage_end);
    units = std::move(merged);
  }

  const Plan& plan_;
  const Selection& selection_;
  Resources& resources_;
  std::unordered_map<Edge, View> views_;
  std::unordered_map<const Node*, int> current_;
  std::unordered_set<int> unchecked_;
  std::unordered_map<int, std::size_t> overwritten_;
  std::unordered_map<int, int> saved_;
  std::vector<Unit> saves_;
  std::unordered_set<const Region*> lowered_;
};

}  // namespace weft::detail

namespace weft::detail {

inline bool is_blockwise(const Unit& unit) {
  return std::holds_alternative<Map>(unit.kernel) || std::holds_alternative<Fold>(unit.kernel);
}

/// The shape that a loop or fold sweeps.
inline const Shape& swept_shape(const Unit& unit) {
  if (std::holds_alternative<Fold>(unit.kernel)) return unit.inputs[0].shape;
  return std::find_if(unit.outputs.begin(), unit.outputs.end(), [](const View& view) { return view.is_used(); })->shape;
}

/// Which units make and read each slot.
struct Dataflow {
  static constexpr std::size_t nobody = ~std::size_t{0};

  explicit Dataflow(const Lowering& lowering)
      : producer(lowering.slots.size(), nobody), last_reader(lowering.slots.size()), reads(lowering.slots.size()) {
    for (std::size_t at = 0; at < lowering.units.size(); ++at) {
      for (const View& input : lowering.units[at].inputs) {
        if (!input.is_used()) continue;
        last_reader[input.index()] = at;
        ++reads[input.index()];
      }
      for (const View& output : lowering.units[at].outputs) {
        if (output.is_used()) producer[output.index()] = at;
      }
    }
  }

  std::vector<std::size_t> producer, last_reader, reads;
};

/// Drops each assignment whose value a loop can write straight into the variable, so that an update is one pass.
inline void write_in_place(Lowering& lowering, const Plan& plan) {
  const Dataflow flow(lowering);
  for (Unit& assign : lowering.units) {
    if (assign.initializes.size() != 1 || assign.nodes[0]->traits().uses[0] != Use::overwrite) continue;
    const std::size_t value = assign.inputs[0].index();
    const std::size_t at = flow.producer[value];
    const Slot& slot = lowering.slots[value];
    if (slot.home != Slot::Home::arena || slot.outlives_stage || flow.reads[value] != 1) continue;
    Unit& loop = lowering.units[at];
    const auto old = static_cast<std::size_t>(lowering.replaced.at(assign.outputs[0].slot));
    const bool old_is_dead =
        flow.last_reader[old] <= at && (flow.producer[old] == Dataflow::nobody || flow.producer[old] < at);
    if (!std::holds_alternative<Map>(loop.kernel) || !old_is_dead || loop.position < std::max(plan.commit, plan.safe)) {
      continue;
    }
    for (View& output : loop.outputs) {
      if (output.slot == assign.inputs[0].slot) output.slot = assign.outputs[0].slot;
    }
    loop.writes = true;
    loop.initializes.push_back(assign.initializes[0]);
    loop.nodes.push_back(assign.nodes[0]);
    assign.kernel = Nothing{};
  }
  std::erase_if(lowering.units, [](const Unit& unit) { return std::holds_alternative<Nothing>(unit.kernel); });
}

/// The units of one call: loops and folds that sweep one shape together, or any one other kernel.
using Group = std::vector<Unit>;

/// Gathers element-wise units into groups. A group stays open, and lets unrelated work go ahead of it, until something
/// needs its results whole. Open groups never depend on each other, so they may close in any order.
class Grouping {
 public:
  Grouping(std::vector<Unit> units, const Plan& plan, std::size_t most_units) {
    for (Unit& unit : units) {
      if (commit == never && unit.position >= plan.commit && !plan.last_write.empty()) {
        close_all();
        commit = groups.size();
      }
      add(std::move(unit), most_units);
    }
    close_all();
  }

  static constexpr std::size_t never = ~std::size_t{0};

  std::vector<Group> groups;
  /// The first group that must run under the write lock.
  std::size_t commit = never;

 private:
  static constexpr std::size_t most_open = 8;

  void add(Unit unit, std::size_t most_units) {
    const auto can_join = [&](const Group& group) {
      return is_blockwise(unit) && swept_shape(group[0]) == swept_shape(unit) && !feeds(group, unit, true);
    };
    Group joined;
    for (std::size_t i = 0; i < open_.size();) {
      if (joined.empty() && can_join(open_[i])) {
        joined = take(i);
      } else if (unit.writes || feeds(open_[i], unit, false)) {
        groups.push_back(take(i));
      } else {
        ++i;
      }
    }
    // Nothing may follow a loop that can throw: a write in the same pass would be half done.
    const bool stays_open = is_blockwise(unit) && !unit.fallible && joined.size() + 1 < most_units;
    joined.push_back(std::move(unit));
    (stays_open ? open_ : groups).push_back(std::move(joined));
    if (open_.size() > most_open) groups.push_back(take(0));
  }

  /// Whether a unit reads what a group makes, or with `only_folds` what is complete only after its last block.
  static bool feeds(const Group& group, const Unit& unit, bool only_folds) {
    for (const Unit& member : group) {
      if (only_folds && !std::holds_alternative<Fold>(member.kernel)) continue;
      for (const View& output : member.outputs) {
        const auto reads = [&](const View& input) { return input.is_used() && input.slot == output.slot; };
        if (std::any_of(unit.inputs.begin(), unit.inputs.end(), reads)) return true;
      }
    }
    return false;
  }

  Group take(std::size_t i) {
    Group group = std::move(open_[i]);
    open_.erase(open_.begin() + static_cast<std::ptrdiff_t>(i));
    return group;
  }

  void close_all() {
    while (!open_.empty()) groups.push_back(take(0));
  }

  std::vector<Group> open_;
};

}  // namespace weft::detail

namespace weft::detail {

/// One call of a kernel.
struct Step {
  Call call;
  Nodes nodes;
  /// Slots, in the order in which the kernel expects them.
  std::vector<int> inputs, outputs;
  /// The outputs that reach memory.
  std::vector<View> stored;
  std::vector<VariableCell*> initializes;
  std::size_t scratch_offset = 0, first_port = 0;
};

/// A stage for one set of shapes: a flat list of calls on slots whose places in the arena are fixed.
class Program {
 public:
  Program(const Plan& plan, const Plan::Stage& stage, Shapes shapes, Resources& resources)
      : import_shapes(std::move(shapes)) {
    const bool fuses = resources.fuses;
    const Selection selection(plan, stage, import_shapes, fuses);
    Lowering lowering(plan, stage, selection, resources);
    if (fuses) write_in_place(lowering, plan);
    const Dataflow flow(lowering);
    slots = std::move(lowering.slots);
    results = std::move(lowering.results);
    required = std::move(lowering.required);
    if (&stage == &plan.stages.back()) hand_results_to_caller();

    constexpr std::size_t most_fused_units = 32;
    Grouping grouping(std::move(lowering.units), plan, fuses ? most_fused_units : 1);
    commit = grouping.commit;
    for (Group& group : grouping.groups) {
      steps.push_back(is_blockwise(group[0]) ? drive(group, flow, resources.pool.threads(), fuses)
                                             : call(group[0], plan));
      for (const Unit& unit : group) {
        steps.back().nodes.insert(steps.back().nodes.end(), unit.nodes.begin(), unit.nodes.end());
        steps.back().initializes.insert(steps.back().initializes.end(), unit.initializes.begin(),
                                        unit.initializes.end());
      }
    }
    lay_out_arena();
  }

  /// Points the slots at an arena. Those of ports and of the caller are set by each run.
  void move_to(std::byte* new_arena) {
    arena = new_arena;
    addresses.resize(slots.size());
    for (std::size_t i = 0; i < slots.size(); ++i) {
      if (slots[i].home == Slot::Home::arena) addresses[i] = arena + offsets_[i];
      if (slots[i].home == Slot::Home::literal) addresses[i] = const_cast<void*>(slots[i].literal);
      if (slots[i].home == Slot::Home::variable) addresses[i] = slots[i].cell->memory.data();
    }
  }

  Shapes import_shapes;
  /// The first ones are those of the imports.
  std::vector<Slot> slots;
  std::vector<Step> steps;
  /// The first step that needs the write lock.
  std::size_t commit;
  std::vector<View> results;
  /// For each fetch, whether kernels write it straight into the caller's memory.
  std::vector<bool> is_direct;
  std::vector<VariableCell*> required;
  std::size_t arena_bytes = 0;
  std::byte* arena = nullptr;
  std::vector<void*> addresses;

 private:
  void hand_results_to_caller() {
    for (const View& result : results) {
      Slot::Home& home = slots[result.index()].home;
      is_direct.push_back(home == Slot::Home::arena && result.dtype != DType::string);
      if (is_direct.back()) home = Slot::Home::caller;
    }
  }

  static Step call(Unit& unit, const Plan& plan) {
    Step step;
    step.call = std::move(*std::get_if<Call>(&unit.kernel));
    for (const View& input : unit.inputs) step.inputs.push_back(input.slot);
    for (const View& output : unit.outputs) step.outputs.push_back(output.slot);
    step.stored = unit.outputs;
    if (unit.nodes[0]->traits().dynamic) step.first_port = plan.first_port.at(unit.nodes[0]);
    return step;
  }

  Step drive(const Group& group, const Dataflow& flow, std::size_t threads, bool fuses) const {
    std::unordered_map<int, std::size_t> reads_here;
    for (const Unit& unit : group) {
      for (const View& input : unit.inputs) ++reads_here[input.slot];
    }
    Step step;
    Driver driver(swept_shape(group[0]));
    std::unordered_map<int, int> operand_of;  // for slots that are read element by element
    const auto source = [&](const View& view) {
      if (!view.is_used()) return Driver::unused;
      if (operand_of.contains(view.slot)) return operand_of.at(view.slot);
      step.inputs.push_back(view.slot);
      const int operand = driver.read(view.slot, size_of(view.dtype), view.shape);
      if (count_of(view.shape) == 1 || view.shape == swept_shape(group[0])) operand_of.emplace(view.slot, operand);
      return operand;
    };
    const auto target = [&](const View& view) {
      if (!view.is_used()) return Driver::unused;
      const Slot& slot = slots[view.index()];
      const bool stays_here =
          slot.home == Slot::Home::arena && !slot.outlives_stage && reads_here[view.slot] == flow.reads[view.index()];
      if (fuses && stays_here) return operand_of[view.slot] = driver.temporary(size_of(view.dtype));
      step.stored.push_back(view);
      return operand_of[view.slot] = driver.write(view.slot, size_of(view.dtype));
    };
    for (const Unit& unit : group) {
      std::vector<int> inputs;
      for (const View& input : unit.inputs) inputs.push_back(source(input));
      if (const auto* fold = std::get_if<Fold>(&unit.kernel)) {
        driver.fold(*fold->reducer, inputs[0], fold->kept, unit.outputs[0].slot);
        step.stored.push_back(unit.outputs[0]);
        continue;
      }
      std::vector<int> outputs;
      for (const View& output : unit.outputs) outputs.push_back(target(output));
      driver.call(std::get_if<Map>(&unit.kernel)->loop, std::move(inputs), std::move(outputs));
    }
    step.call.scratch_bytes = driver.prepare(threads);
    step.call.run = [driver = std::move(driver)](const Frame& frame) {
      driver.run(frame.addresses, frame.scratch, frame.pool);
    };
    return step;
  }

  void lay_out_arena() {
    std::vector<std::size_t> last_step(slots.size());
    for (std::size_t at = 0; at < steps.size(); ++at) {
      for (const View& output : steps[at].stored) last_step[output.index()] = at;
      for (const int input : steps[at].inputs) {
        if (input != Driver::unused) last_step[static_cast<std::size_t>(input)] = at;
      }
    }
    ArenaLayout layout;
    offsets_.resize(slots.size());
    std::vector<std::vector<std::size_t>> dying(steps.size());
    for (std::size_t at = 0; at < steps.size(); ++at) {
      for (const View& output : steps[at].stored) {
        const Slot& slot = slots[output.index()];
        if (slot.home != Slot::Home::arena) continue;
        offsets_[output.index()] = layout.allocate(slot.bytes);
        if (!slot.outlives_stage) dying[last_step[output.index()]].push_back(output.index());
      }
      steps[at].scratch_offset = layout.allocate(steps[at].call.scratch_bytes);
      layout.release(steps[at].scratch_offset, steps[at].call.scratch_bytes);
      for (const std::size_t slot : dying[at]) layout.release(offsets_[slot], slots[slot].bytes);
    }
    arena_bytes = layout.size();
  }

  std::vector<std::size_t> offsets_;
};

}  // namespace weft::detail

namespace weft::detail {

/// Guards a session's variables: any number of runs read them, and one at a time writes.
class VariableLock {
 public:
  void lock_shared() {
    const std::lock_guard queue(turnstile_);
    mutex_.lock_shared();
  }
  void lock() {
    const std::lock_guard queue(turnstile_);
    mutex_.lock();
  }
  void unlock_shared() { mutex_.unlock_shared(); }
  void unlock() { mutex_.unlock(); }

 private:
  std::shared_mutex mutex_;
  std::mutex turnstile_;  // a waiting writer holds it, so that a stream of readers cannot starve training
};

/// A variable as it was before a run's writes.
struct UndoCopy {
  explicit UndoCopy(VariableCell& variable) : cell(&variable), memory(variable.bytes) {}

  VariableCell* cell;
  Buffer memory;
  bool initialized = false;
};

/// Sees each step of a run after it is done.
class Observer {
 public:
  Observer() = default;
  Observer(const Observer&) = delete;
  Observer& operator=(const Observer&) = delete;
  virtual ~Observer() = default;

  virtual void before_steps() = 0;
  /// `ports` holds the outputs of a step whose shapes depend on data.
  virtual void after_step(const Program& program, const Step& step, const Port* ports) = 0;
};

/// One run as a transaction on the variables: it reads under a shared lock, writes under an exclusive one, and takes
/// its writes back unless it ends in `succeed`.
class Run {
 public:
  Run(VariableLock& lock, bool uses_variables, std::span<UndoCopy> undo, Observer* watcher)
      : observer(watcher), reading_(lock, std::defer_lock), writing_(lock, std::defer_lock), undo_(undo) {
    if (uses_variables) reading_.lock();
  }

  ~Run() {
    if (!writing_) return;
    for (UndoCopy& copy : undo_) {
      if (copy.initialized) copy_bytes(copy.cell->memory.data(), copy.memory.data(), copy.cell->bytes);
      copy.cell->initialized = copy.initialized;
    }
  }

  Run(const Run&) = delete;
  Run& operator=(const Run&) = delete;

  void begin_writing() {
    if (writing_) return;
    reading_.unlock();
    writing_.lock();
    for (UndoCopy& copy : undo_) {
      copy.initialized = copy.cell->initialized;
      if (copy.initialized) copy_bytes(copy.memory.data(), copy.cell->memory.data(), copy.cell->bytes);
    }
  }

  void succeed() { undo_ = {}; }

  /// An element for a string tensor, which lasts as long as this run.
  Text keep(std::string bytes) { return {&strings_.emplace_front(std::move(bytes))}; }

  Observer* const observer;

 private:
  std::shared_lock<VariableLock> reading_;
  std::unique_lock<VariableLock> writing_;
  std::span<UndoCopy> undo_;
  std::forward_list<std::string> strings_;
};

}  // namespace weft::detail

namespace weft::detail {

/// Where a fetched value goes.
struct Destination {
  void* object;
  /// Makes the object fit a shape, or throws, and gives its memory.
  void* (*prepare)(void* object, const Shape& shape);
  /// The memory that the object has now.
  std::span<const std::byte> memory{};
  /// Whether that memory holds `std::string`s, which kernels cannot write.
  bool holds_strings = false;
};

/// The memory in which one run at a time carries out a plan. Once it has seen some shapes, running them again
/// allocates nothing.
class Execution {
 public:
  Execution(const Plan& plan, Resources& resources)
      : ports(plan.port_count), plan_(plan), resources_(resources), stages_(plan.stages.size()) {}

  /// Runs with the feeds that are in `ports`.
  void run(Run& run, std::span<const Destination> destinations) {
    for (std::size_t stage = 0; stage + 1 < stages_.size(); ++stage) {
      Program& program = enter(stage);
      run_steps(program, run);
      for (std::size_t i = 0; i < program.results.size(); ++i) {
        Port& port = ports[plan_.ports.at(plan_.stages[stage].exports[i])];
        port.data = program.addresses[program.results[i].index()];
        port.shape = program.results[i].shape;
      }
      check_dynamic_shapes(*plan_.order[plan_.stages[stage].end - 1]);
    }
    Program& program = enter(stages_.size() - 1);
    targets_.resize(destinations.size());
    for (std::size_t i = 0; i < destinations.size(); ++i) {
      targets_[i] = destinations[i].prepare(destinations[i].object, program.results[i].shape);
      if (program.is_direct[i]) program.addresses[program.results[i].index()] = targets_[i];
    }
    run_steps(program, run);
    for (std::size_t i = 0; i < destinations.size(); ++i) {
      const View& result = program.results[i];
      const void* value = program.addresses[result.index()];
      if (destinations[i].holds_strings) {
        for (std::size_t k = 0; k < count_of(result.shape); ++k)
          static_cast<std::string*>(targets_[i])[k] = static_cast<const Text*>(value)[k].view();
      } else if (!program.is_direct[i]) {
        copy_bytes(targets_[i], value, count_of(result.shape) * size_of(result.dtype));
      }
    }
  }

  /// The program of a stage for the shapes that are in `ports`.
  Program& program_for(std::size_t stage) {
    StageMemory& memory = stages_[stage];
    const Edges& imports = plan_.stages[stage].imports;
    const auto fits = [&](const std::unique_ptr<Program>& program) {
      for (std::size_t i = 0; i < imports.size(); ++i) {
        if (program->import_shapes[i] != ports[program->slots[i].port].shape) return false;
      }
      return true;
    };
    auto found = std::find_if(memory.recent.begin(), memory.recent.end(), fits);
    if (found == memory.recent.end()) {
      Shapes shapes;
      for (const Edge edge : imports) shapes.push_back(ports[plan_.ports.at(edge)].shape);
      auto program = std::make_unique<Program>(plan_, plan_.stages[stage], std::move(shapes), resources_);
      if (memory.recent.size() == remembered_shapes) memory.recent.pop_back();
      found = memory.recent.insert(memory.recent.end(), std::move(program));
    }
    std::rotate(memory.recent.begin(), found, found + 1);
    return *memory.recent[0];
  }

  std::vector<Port> ports;

 private:
  static constexpr std::size_t remembered_shapes = 8;

  struct StageMemory {
    Buffer arena;
    std::vector<std::unique_ptr<Program>> recent;
  };

  Program& enter(std::size_t stage) {
    Program& program = program_for(stage);
    for (const VariableCell* cell : program.required) cell->require_initialized();
    std::byte* arena = stages_[stage].arena.reserve(program.arena_bytes);
    if (program.arena != arena) program.move_to(arena);
    for (std::size_t i = 0; i < program.import_shapes.size(); ++i) {
      program.addresses[i] = const_cast<void*>(ports[program.slots[i].port].data);
    }
    return program;
  }

  void run_steps(const Program& program, Run& run) {
    if (run.observer != nullptr) run.observer->before_steps();
    for (std::size_t at = 0; at < program.steps.size(); ++at) {
      const Step& step = program.steps[at];
      if (at == program.commit) run.begin_writing();
      try {
        step.call.run({program.addresses.data(), step.inputs.data(), step.outputs.data(),
                       program.arena + step.scratch_offset, ports.data() + step.first_port, resources_.pool, run});
        if (run.observer != nullptr) run.observer->after_step(program, step, ports.data() + step.first_port);
      } catch (Error& error) {
        step.nodes.back()->blame(error);
        throw;
      }
      for (VariableCell* cell : step.initializes) cell->initialized = true;
    }
  }

  void check_dynamic_shapes(const Node& node) const {
    for (const Output& output : node.outputs) {
      const Shape& shape = ports[plan_.first_port.at(&node) + static_cast<std::size_t>(output.index)].shape;
      if (output.shape.is_compatible_with(shape)) continue;
      fail("tensor '", output.name(), "' has shape ", shape, ", not ", output.shape, " (built at ", node.location, ")");
    }
  }

  const Plan& plan_;
  Resources& resources_;
  std::vector<StageMemory> stages_;
  std::vector<void*> targets_;
};

}  // namespace weft::detail

namespace weft::detail {

/// Runs a branch or loop body inside a step of another run.
class Subrun {
 public:
  /// The captures are the owning op's inputs from `first_capture` on.
  Subrun(const Subgraph& subgraph, Edges fetches, const Captures& captures, std::size_t first_capture,
         const Binding& binding)
      : plan_(request(subgraph, std::move(fetches), captures)),
        execution_(plan_, binding.resources),
        parameters_(subgraph.parameters.size()),
        destinations_(plan_.request.fetches.size()) {
    for (std::size_t i = 0; i < captures.edges.size(); ++i) {
      if (captures.uses[i] != Use::value) continue;
      execution_.ports[parameters_ + captured_.size()].shape = binding.inputs[first_capture + i];
      captured_.push_back(first_capture + i);
    }
  }

  void set_parameter(std::size_t i, const void* data, const Shape& shape) {
    const Edge parameter = plan_.request.feeds[i];
    if (!parameter->shape.is_compatible_with(shape)) fail("the body takes shape ", parameter->shape, ", not ", shape);
    execution_.ports[i].data = data;
    execution_.ports[i].shape = shape;
  }

  /// Sends a fetch to `target.prepare(shape)`, which gives the memory for it.
  template <class Target> void set_target(std::size_t i, Target& target) {
    destinations_[i] = {&target, [](void* object, const Shape& shape) -> void* {
                          return static_cast<Target*>(object)->prepare(shape);
                        }};
  }

  void run(const Frame& frame) {
    for (std::size_t i = 0; i < captured_.size(); ++i)
      execution_.ports[parameters_ + i].data = frame.input<std::byte>(captured_[i]);
    execution_.run(frame.run, destinations_);
  }

  /// The shape that a fetch would have, without a run. Sizes that depend on data count as 0.
  Shape expected_shape(std::size_t i) {
    if (plan_.stages.size() == 1) return execution_.program_for(0).results[i].shape;
    Shape shape;
    for (const Dim size : plan_.request.fetches[i]->shape) shape.push_back(size == None ? 0 : size);
    return shape;
  }

 private:
  static Request request(const Subgraph& subgraph, Edges fetches, const Captures& captures) {
    Request request{std::move(fetches), {}, subgraph.parameters};
    for (std::size_t i = 0; i < captures.edges.size(); ++i) {
      if (captures.uses[i] == Use::value) request.feeds.push_back(captures.edges[i]);
    }
    return request;
  }

  Plan plan_;
  Execution execution_;
  std::size_t parameters_;
  std::vector<std::size_t> captured_;
  std::vector<Destination> destinations_;
};

/// Memory for a value of one dtype, which a subrun fills.
struct Value {
  void* prepare(const Shape& new_shape) {
    shape = new_shape;
    return memory.reserve(count_of(shape) * size_of(dtype));
  }

  void publish(Port& port) const {
    port.data = memory.data();
    port.shape = shape;
  }

  DType dtype{};
  Shape shape{};
  Buffer memory{};
};

/// Gives a port no elements, in a shape that its tensor allows if it can. Nothing reads it.
inline void leave_empty(Port& port, const Shape& declared) {
  port.data = nullptr;
  port.shape = declared.has_rank() ? Shape{} : Shape{0};
  for (const Dim size : declared) port.shape.push_back(size == None ? 0 : size);
}

}  // namespace weft::detail

namespace weft {
namespace detail::inline WEFT_ISA {

using Branches = std::array<Subgraph, 2>;

inline Edges add_cond(Edge predicate, Branches branches, Name name);

/// What is known of a tensor that has one of two shapes.
inline Shape either_shape(const Shape& a, const Shape& b) {
  if (a.rank() != b.rank() || !a.has_rank()) return Shape::unknown();
  Shape shape;
  for (int axis = 0; axis < a.rank(); ++axis) shape.push_back(a[axis] == b[axis] ? a[axis] : None);
  return shape;
}

/// Runs one of two subgraphs. After their results come the unrepeatable values of each, for the gradient.
class Cond final : public Op {
 public:
  Cond(Branches branches, Captures captures)
      : Op("If", output_dtypes(branches), captures.traits(1)),
        branches_(std::move(branches)),
        captures_(std::move(captures)) {}

  Shapes infer(const Shapes& inputs) const override {
    if (!inputs[0].is_compatible_with({})) fail("the predicate must be a scalar, but has shape ", inputs[0]);
    Shapes shapes(dtypes.size(), Shape::unknown());
    for (std::size_t i = 0; i < result_count(); ++i)
      shapes[i] = either_shape(branches_[0].results[i]->shape, branches_[1].results[i]->shape);
    return shapes;
  }

  Kernel lower(const Binding& binding) const override {
    const std::array runs{std::make_shared<BranchRun>(*this, 0, binding),
                          std::make_shared<BranchRun>(*this, 1, binding)};
    return Call{[runs, node = &binding.node](const Frame& frame) {
      for (const Output& output : node->outputs) leave_empty(frame.ports[output.index], output.shape);
      runs[*frame.input<bool>(0) ? 0 : 1]->run(frame);
    }};
  }

  void gradient(Backward& backward) const override {
    const Node& node = backward.node();
    const Edges captured(node.inputs.begin() + 1, node.inputs.begin() + 1 + std::ssize(captures_.edges));
    std::vector<std::size_t> wanted;
    for (std::size_t i = 0; i < captured.size(); ++i) {
      if (backward.wants(1 + i)) wanted.push_back(i);
    }
    Edges upstream;
    for (std::size_t i = 0; i < result_count(); ++i) upstream.push_back(backward.upstream_edge(i));

    Branches reverse;
    std::vector<bool> connected(wanted.size());
    for (std::size_t side = 0; side < 2; ++side) {
      BodyBuilder builder(*node.graph);
      Edges saved;
      for (std::size_t i = 0; i < branches_[side].unrepeatable.size(); ++i)
        saved.push_back(node.output(first_saved(side) + i));
      const BodyCopy copy(builder, branches_[side], captures_, captured, {}, saved);
      Edges sources;
      for (const std::size_t i : wanted) sources.push_back(copy.inner_captures[i]);
      Edges gradients = copy.differentiate(upstream, sources);
      for (std::size_t k = 0; k < gradients.size(); ++k) {
        connected[k] = connected[k] || gradients[k] != nullptr;
        if (gradients[k] == nullptr) gradients[k] = full_like(sources[k], 0);
      }
      reverse[side] = builder.finish(std::move(gradients));
    }
    if (wanted.empty()) return;
    const Edges gradients = add_cond(node.inputs[0], std::move(reverse), {});
    for (std::size_t k = 0; k < wanted.size(); ++k) {
      if (connected[k]) backward.give(1 + wanted[k], gradients[k]);
    }
  }

 private:
  class BranchRun {
   public:
    BranchRun(const Cond& cond, std::size_t side, const Binding& binding) {
      const Subgraph& branch = cond.branches_[side];
      Edges fetches;
      const auto fetch = [&](Edge edge, std::size_t output) {
        fetches.push_back(edge);
        outputs_.push_back(output);
        values_.push_back({edge->dtype});
      };
      for (std::size_t i = 0; i < branch.results.size(); ++i) fetch(branch.results[i], i);
      for (std::size_t i = 0; i < branch.unrepeatable.size(); ++i) {
        if (binding.needed[cond.first_saved(side) + i]) fetch(branch.unrepeatable[i], cond.first_saved(side) + i);
      }
      subrun_.emplace(branch, std::move(fetches), cond.captures_, 1, binding);
      for (std::size_t i = 0; i < values_.size(); ++i) subrun_->set_target(i, values_[i]);
    }

    void run(const Frame& frame) {
      subrun_->run(frame);
      for (std::size_t i = 0; i < values_.size(); ++i) values_[i].publish(frame.ports[outputs_[i]]);
    }

   private:
    std::optional<Subrun> subrun_;
    std::vector<std::size_t> outputs_;
    std::vector<Value> values_;
  };

  static std::vector<DType> output_dtypes(const Branches& branches) {
    std::vector<DType> list;
    for (const Edges* edges : {&branches[0].results, &branches[0].unrepeatable, &branches[1].unrepeatable}) {
      for (const Edge edge : *edges) list.push_back(edge->dtype);
    }
    return list;
  }

  std::size_t result_count() const { return branches_[0].results.size(); }
  std::size_t first_saved(std::size_t side) const { return result_count() + side * branches_[0].unrepeatable.size(); }

  Branches branches_;
  Captures captures_;
};

inline Edges add_cond(Edge predicate, Branches branches, Name name) {
  const std::size_t count = branches[0].results.size();
  if (count != branches[1].results.size()) {
    fail("the branches of cond give ", count, " and ", branches[1].results.size(), " tensors (at ", name.location(),
         ")");
  }
  const Captures captures{&branches[0], &branches[1]};
  Edges inputs{predicate};
  inputs.insert(inputs.end(), captures.edges.begin(), captures.edges.end());
  const Node& node = add_node(*predicate->node->graph, make_op<Cond>(std::move(branches), captures), std::move(inputs),
                              name, captures.control_inputs);
  Edges results;
  for (std::size_t i = 0; i < count; ++i) results.push_back(node.output(i));
  return results;
}

}  // namespace detail::inline WEFT_ISA

inline namespace WEFT_ISA {

/// What `if_true()` or `if_false()` gives, as `predicate` says: a tensor, an operation, or tuples and vectors of them.
/// Only the ops built inside the chosen function run.
template <std::invocable IfTrue, std::invocable IfFalse>
auto cond(Scalar<bool> predicate, const IfTrue& if_true, const IfFalse& if_false, Name name = {}) {
  using A = std::invoke_result_t<IfTrue>;
  using B = std::invoke_result_t<IfFalse>;
  static_assert(std::same_as<detail::LooseNest<A>, detail::LooseNest<B>>,
                "weft: the branches of cond must give the same structure and dtypes");
  using Result = std::conditional_t<std::same_as<detail::PlainNest<A>, detail::PlainNest<B>>, detail::PlainNest<A>,
                                    detail::LooseNest<A>>;

  const detail::Edge condition = detail::edge_of(predicate);
  detail::GraphStore& graph = *condition->node->graph;
  const detail::Scoped<detail::NamePrefix> scope(&graph, detail::open_scope(graph, name.value_or("cond")));
  detail::Branches branches;
  const auto build = [&](const auto& function, detail::Subgraph& branch) {
    const detail::BodyBuilder builder(graph);
    auto results = function();
    branch = builder.finish(detail::flatten(results, graph, name.location()));
    return results;
  };
  const auto like = build(if_true, branches[0]);
  build(if_false, branches[1]);
  return detail::rebuild<Result>(
      like, detail::add_cond(condition, std::move(branches), {scope->text, name.location()}).data());
}

}  // namespace WEFT_ISA
}  // namespace weft
// ---- weft/ops/cross_entropy.hpp

#include <cmath>
#include <cstddef>
#include <tuple>

// ---- weft/ops/softmax.hpp

#include <cstddef>
#include <string>

// ---- weft/kernel/softmax.hpp

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <limits>

namespace weft::detail::inline WEFT_ISA {

/// `out[i] = function(in[i])` for a function of vectors; `out` may be `in`.
template <class T, class Function> void transform(const T* in, std::size_t count, T* out, const Function& function) {
  std::size_t i = 0;
  for (; i + lanes<T> <= count; i += lanes<T>) function(Batch<T>::load_unaligned(in + i)).store_unaligned(out + i);
  if constexpr (requires { requires Function::takes_numbers; }) {
    for (; i < count; ++i) out[i] = function(in[i]);
  } else if (i < count) {
    std::array<T, lanes<T>> tail{};
    std::copy(in + i, in + count, tail.data());
    function(Batch<T>::load_unaligned(tail.data())).store_unaligned(tail.data());
    std::copy_n(tail.data(), count - i, out + i);
  }
}

/// The element-wise `Op` with a fixed second argument.
template <class Op, class T> struct With {
  static constexpr bool takes_numbers = true;
  template <class V> V operator()(const V& x) const { return Op::value(x, V(second)); }
  T second;
};

/// What normalizes a row: `softmax = exp(logit - max) / sum`.
template <class T> struct RowScale {
  T max, sum;
};

/// Softmax along contiguous rows.
template <class T> class Softmax {
 public:
  Softmax(std::size_t rows, std::size_t classes, std::size_t threads)
      : rows_(rows), classes_(classes), parts_(parts_for(4 * static_cast<double>(rows * classes), threads)) {}

  /// Writes the probabilities, and calls `finish(row, scale)` while each row is still in the cache.
  template <class Finish> void run(const T* logits, T* out, ThreadPool& pool, const Finish& finish) const {
    const std::size_t group = std::clamp<std::size_t>(block / std::max<std::size_t>(classes_, 1), 1, most_rows);
    pool.run(parts_, [&](std::size_t part) {
      const Range rows = share_of(rows_, parts_, part, group);
      std::array<RowScale<T>, most_rows> scales;
      for (std::size_t first = rows.begin; first < rows.end; first += group) {
        const std::size_t count = std::min(group, rows.end - first);
        normalize(logits + first * classes_, count, out + first * classes_, scales.data());
        for (std::size_t row = 0; row < count; ++row) finish(first + row, scales[row]);
      }
    });
  }

 private:
  static constexpr std::size_t block = 2048;
  static constexpr std::size_t most_rows = 128;

  // The exponential sweeps several rows at once, so that short rows fill the vectors too.
  void normalize(const T* logits, std::size_t rows, T* out, RowScale<T>* scales) const {
    for (std::size_t row = 0; row < rows; ++row) {
      const T* in = logits + row * classes_;
      scales[row].max = fold_row<Larger>(in, classes_, -std::numeric_limits<T>::infinity());
      transform(in, classes_, out + row * classes_, With<Sub, T>{scales[row].max});
    }
    transform(out, rows * classes_, out, [](Batch<T> x) { return simd::exp_nonpositive(x); });
    for (std::size_t row = 0; row < rows; ++row) {
      T* values = out + row * classes_;
      double sum = 0;
      for (std::size_t i = 0; i < classes_; i += block)
        sum += fold_row<Add>(values + i, std::min(block, classes_ - i), T{0});
      scales[row].sum = static_cast<T>(sum);
      transform(values, classes_, values, With<Mul, T>{1 / scales[row].sum});
    }
  }

  // A NaN need not win here, since it reaches the sum anyway.
  struct Larger {
    template <class V> static V value(const V& a, const V& b) { return xsimd::max(a, b); }
  };

  std::size_t rows_, classes_, parts_;
};

}  // namespace weft::detail::inline WEFT_ISA

namespace weft {
namespace nn {

/// The keyword arguments of softmax and its cross entropy.
struct SoftmaxOptions {
  /// The axis of the classes.
  Dim axis = -1;
  std::string name{};
};

}  // namespace nn

namespace detail::inline WEFT_ISA {

template <class T> Softmax<T> softmax_kernel(const Shape& logits, const Binding& binding) {
  const AxisSplit split(logits, -1);
  return {split.outer, split.length, binding.threads()};
}

/// Zeros for each row whose incoming gradient is zero, even if the row holds NaN.
template <class T> Tensor<T> keep_zero_rows(const Tensor<T>& incoming, const Tensor<T>& partial) {
  return elementwise<KeepZero>({}, reduce_sum(abs(incoming), -1, {.keepdims = true}), partial);
}

/// The gradient `g` of a softmax `y`, passed back to its logits.
template <class T> Tensor<T> through_softmax(const Tensor<T>& g, const Tensor<T>& y) {
  return keep_zero_rows<T>(g, (g - reduce_sum(g * y, -1, {.keepdims = true})) * y);
}

/// Softmax, or its logarithm, along the last axis.
template <class T, bool Logarithm> class SoftmaxOp final : public Op {
 public:
  SoftmaxOp() : Op(Logarithm ? "LogSoftmax" : "Softmax", {dtype_of<T>}) {}

  Shapes infer(const Shapes& inputs) const override {
    if (inputs[0].rank() == 0) fail("the logits need an axis of classes, but have shape ", inputs[0]);
    return inputs;
  }

  Kernel lower(const Binding& binding) const override {
    const auto classes = static_cast<std::size_t>(binding.inputs[0][-1]);
    return Call{[softmax = softmax_kernel<T>(binding.inputs[0], binding), classes](const Frame& frame) {
      softmax.run(frame.input<T>(0), frame.output<T>(), frame.pool, [&](std::size_t row, RowScale<T> scale) {
        if (!Logarithm) return;
        T* out = frame.output<T>() + row * classes;
        transform(frame.input<T>(0) + row * classes, classes, out, With<Sub, T>{scale.max});
        transform(out, classes, out, With<Sub, T>{std::log(scale.sum)});
      });
    }};
  }

  void gradient(Backward& backward) const override {
    const Tensor<T> g = backward.upstream<T>();
    if constexpr (Logarithm) {
      backward.give(0, keep_zero_rows<T>(g, g - exp(backward.output<T>()) * reduce_sum(g, -1, {.keepdims = true})));
    } else {
      backward.give(0, through_softmax(g, backward.output<T>()));
    }
  }
};

template <bool Logarithm, class T> Tensor<T> softmax_of_last_axis(const Tensor<T>& logits, Name name = {}) {
  return add_op<Tensor<T>>(make_op<SoftmaxOp<T, Logarithm>>(), {edge_of(logits, name.location())}, name);
}

inline bool is_last_axis(Dim axis, const Shape& shape) { return axis == -1 || (axis >= 0 && axis == shape.rank() - 1); }

template <bool Logarithm, class T>
Tensor<T> softmax_along(const Tensor<T>& logits, const nn::SoftmaxOptions& options, Location at) {
  const Name name(options.name, at);
  if (is_last_axis(options.axis, logits.shape())) return softmax_of_last_axis<Logarithm>(logits, name);
  const OpScope scope(edge_of(logits), name.value_or(Logarithm ? "LogSoftmax" : "Softmax"));
  const Tensor<T> shifted = logits - stop_gradient(reduce_max(logits, options.axis, {.keepdims = true}));
  const Tensor<T> powers = exp(shifted);
  const Tensor<T> total = reduce_sum(powers, options.axis, {.keepdims = true});
  if constexpr (Logarithm) {
    return subtract(shifted, log(total), scope.result());
  } else {
    return divide(powers, total, scope.result());
  }
}

}  // namespace detail::inline WEFT_ISA

namespace nn::inline WEFT_ISA {

/// `exp(logits)`, scaled to sum to 1 along the last axis.
template <Floating T, Dim... Dims> Tensor<T, Dims...> softmax(Tensor<T, Dims...> logits, Location where = {}) {
  return detail::softmax_of_last_axis<false, T>(logits, where);
}

/// `exp(logits)`, scaled to sum to 1 along an axis.
template <Floating T, Dim... Dims>
Tensor<T, Dims...> softmax(Tensor<T, Dims...> logits, const SoftmaxOptions& options, Location where = {}) {
  return detail::softmax_along<false, T>(logits, options, where);
}

/// `log(softmax(logits))` along the last axis, without underflow.
template <Floating T, Dim... Dims> Tensor<T, Dims...> log_softmax(Tensor<T, Dims...> logits, Location where = {}) {
  return detail::softmax_of_last_axis<true, T>(logits, where);
}

/// `log(softmax(logits))` along an axis, without underflow.
template <Floating T, Dim... Dims>
Tensor<T, Dims...> log_softmax(Tensor<T, Dims...> logits, const SoftmaxOptions& options, Location where = {}) {
  return detail::softmax_along<true, T>(logits, options, where);
}

}  // namespace nn::inline WEFT_ISA
}  // namespace weft

namespace weft {
namespace detail {

struct SigmoidCrossEntropy : Transcendental {
  static constexpr auto name = "SigmoidCrossEntropyWithLogits";
  template <class V> static V value(V labels, V logits) {
    const V zero = simd::splat<V>(0);
    const V size = xsimd::abs(logits);
    // The weight of the class that the logit speaks against. If that is 0, the logit may be infinite.
    const V against = simd::select(logits > zero, simd::splat<V>(1) - labels, labels);
    return simd::select(against == zero, zero, against * size) + simd::softplus(-size);
  }
  static constexpr auto gradient(auto g, auto /*y*/, auto labels, auto logits) {
    return std::tuple{-g * logits, g * (call<Sigmoid>(logits) - labels)};
  }
};

}  // namespace detail

namespace detail::inline WEFT_ISA {

/// The cross entropy of logits with labels, which are class numbers if `Label` is an integer. As in TensorFlow, the
/// second output is `softmax - labels`, so that the gradient costs no second softmax.
template <class T, class Label> class CrossEntropy final : public Op {
 public:
  static constexpr bool sparse = Index<Label>;

  CrossEntropy()
      : Op(sparse ? "SparseSoftmaxCrossEntropyWithLogits" : "SoftmaxCrossEntropyWithLogits", {dtype_of<T>, dtype_of<T>},
           {.fallible = sparse}) {}

  Shapes infer(const Shapes& inputs) const override {
    const Shape& logits = inputs[0];
    const Shape& labels = inputs[1];
    if (logits.rank() == 0 || !labels.is_compatible_with(sparse ? without_axis(logits, -1) : logits)) {
      fail("labels of shape ", labels, " do not fit logits of shape ", logits,
           sparse ? ": each row of logits needs one class number" : ": the shapes must be equal");
    }
    return {without_axis(logits, -1), logits};
  }

  Kernel lower(const Binding& binding) const override {
    const auto classes = static_cast<std::size_t>(binding.inputs[0][-1]);
    return Call{[softmax = softmax_kernel<T>(binding.inputs[0], binding), classes](const Frame& frame) {
      softmax.run(frame.input<T>(0), frame.output<T>(1), frame.pool, [&](std::size_t row, RowScale<T> scale) {
        const std::size_t first = row * classes;
        frame.output<T>(0)[row] = row_loss(frame.input<T>(0) + first, frame.input<Label>(1) + (sparse ? row : first),
                                           classes, scale, frame.output<T>(1) + first);
      });
    }};
  }

  void gradient(Backward& backward) const override {
    const Tensor<T> logits = backward.input<T>(0);
    const Tensor<T> of_slope = backward.upstream<T>(1);
    Tensor<T> of_loss = backward.upstream<T>(0);
    if (of_loss) of_loss = expand_dims(of_loss, -1);

    if (backward.wants(0)) {
      Tensor<T> g;
      if (of_loss) g = elementwise<KeepZero>({}, of_loss, of_loss * backward.output<T>(1));
      if (of_slope) g = plus(g, through_softmax(of_slope, softmax_of_last_axis<false>(logits)));
      backward.give(0, g);
    }
    if constexpr (!sparse) {
      if (!backward.wants(1)) return;
      Tensor<T> g;
      if (of_loss) g = elementwise<KeepZero>({}, of_loss, of_loss * softmax_of_last_axis<true>(logits));
      backward.give(1, -(of_slope ? plus(g, of_slope) : g));
    }
  }

 private:
  static Tensor<T> plus(const Tensor<T>& maybe_empty, const Tensor<T>& more) {
    return maybe_empty ? Tensor<T>(maybe_empty + more) : more;
  }

  /// Also turns the row's softmax into its slope.
  static T row_loss(const T* logits, const Label* labels, std::size_t classes, RowScale<T> scale, T* slope) {
    const T log_sum = std::log(scale.sum);
    if constexpr (sparse) {
      const Label label = *labels;
      if (label < 0 || static_cast<std::size_t>(label) >= classes)
        fail("label ", label, " is not in [0, ", classes, ")");
      slope[label] -= 1;
      return log_sum - (logits[label] - scale.max);
    } else {
      double loss = 0 * log_sum;  // a NaN among the logits shows even if its label is 0
      for (std::size_t i = 0; i < classes; ++i) {
        if (labels[i] != 0) loss += labels[i] * (log_sum - (logits[i] - scale.max));  // a logit may be -inf
        slope[i] -= labels[i];
      }
      return static_cast<T>(loss);
    }
  }
};

template <class Logits>
inline constexpr Shape rows_of = Logits::static_shape.rank() == 0 ? Shape{} : without_axis(Logits::static_shape, -1);

template <class Labels, class Logits> auto cross_entropy(const Labels& labels, const Logits& logits, Name name) {
  using T = ValueOf<Logits>;
  using Label = ValueOf<Labels>;
  constexpr Shape expected = Index<Label> ? rows_of<Logits> : Logits::static_shape;
  static_assert(Logits::static_shape.rank() != 0 && Labels::static_shape.is_compatible_with(expected),
                "weft: the shape of the labels does not fit that of the logits");
  return add_op<TensorOf<T, rows_of<Logits>>>(make_op<CrossEntropy<T, Label>>(), {edge_of(logits), edge_of(labels)},
                                              name);
}

}  // namespace detail::inline WEFT_ISA

namespace nn::inline WEFT_ISA {

/// For each row, the cross entropy of `softmax(logits)` with the distribution `labels`, which gets a gradient too.
template <Floating T, Dim... A, Dim... B>
auto softmax_cross_entropy_with_logits_v2(Tensor<T, A...> labels, Tensor<T, B...> logits, Name name = {}) {
  return detail::cross_entropy(labels, logits, name);
}

/// For each row, the cross entropy of `softmax(logits)` with the distribution `labels`, which is held constant.
template <Floating T, Dim... A, Dim... B>
auto softmax_cross_entropy_with_logits(Tensor<T, A...> labels, Tensor<T, B...> logits, Name name = {}) {
  return softmax_cross_entropy_with_logits_v2(stop_gradient(labels, name.location()), logits, name);
}

/// `softmax_cross_entropy_with_logits_v2` with the classes along any axis.
template <Floating T, Dim... A, Dim... B>
Tensor<T> softmax_cross_entropy_with_logits_v2(Tensor<T, A...> labels, Tensor<T, B...> logits,
                                               const SoftmaxOptions& options, Location where = {}) {
  const detail::OpScope scope(detail::edge_of(logits),
                              Name(options.name, where).value_or("softmax_cross_entropy_with_logits"));
  const auto as_rows = [&](const Tensor<T>& x) {
    if (detail::is_last_axis(options.axis, x.shape())) return x;
    return detail::Handles::wrap<Tensor<T>>(detail::move_axis_last(detail::edge_of(x), options.axis));
  };
  const Tensor<T> label_rows = as_rows(labels);
  return detail::cross_entropy(label_rows, as_rows(logits), scope.result());
}

/// `softmax_cross_entropy_with_logits` with the classes along any axis.
template <Floating T, Dim... A, Dim... B>
Tensor<T> softmax_cross_entropy_with_logits(Tensor<T, A...> labels, Tensor<T, B...> logits,
                                            const SoftmaxOptions& options, Location where = {}) {
  return softmax_cross_entropy_with_logits_v2(stop_gradient(labels, where), logits, options, where);
}

/// For each element, the cross entropy of `sigmoid(logits)` with the probability `labels`, of the same shape.
template <Floating T, Dim... A, Dim... B>
Tensor<T, B...> sigmoid_cross_entropy_with_logits(Tensor<T, A...> labels, Tensor<T, B...> logits, Name name = {}) {
  static_assert(detail::static_shape<A...>.is_compatible_with(detail::static_shape<B...>),
                "weft: the shape of the labels does not fit that of the logits");
  const detail::OpScope scope(detail::edge_of(logits), name.value_or("logistic_loss"));
  const auto targets =
      detail::Handles::wrap<Tensor<T>>(detail::with_same_shape(detail::edge_of(labels), detail::edge_of(logits)));
  return detail::elementwise<detail::SigmoidCrossEntropy>(scope.result(), targets, logits);
}

/// For each row, the cross entropy of `softmax(logits)` with the class that `labels` numbers.
template <Index Label, Dim... A, Floating T, Dim... B>
auto sparse_softmax_cross_entropy_with_logits(Tensor<Label, A...> labels, Tensor<T, B...> logits, Name name = {}) {
  return detail::cross_entropy(labels, logits, name);
}

}  // namespace nn::inline WEFT_ISA
}  // namespace weft
// ---- weft/ops/custom_gradient.hpp

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

namespace weft {
namespace detail {

/// Gives its first input, and passes gradient to the others by a registered rule.
class CustomGradient final : public Op {
 public:
  explicit CustomGradient(DType dtype) : Op("CustomGradient", {dtype}) {}
  Shapes infer(const Shapes& inputs) const override { return {inputs[0]}; }
  Kernel lower(const Binding& /*binding*/) const override { return Alias{}; }
};

/// A variable that the function used on the side would silently get no gradient.
inline void refuse_hidden_variables(Edge result, const Edges& arguments, std::size_t first_id, Location where) {
  ancestors({result->node}, [&](const Node& node, Nodes& next) {
    const bool is_argument =
        std::any_of(arguments.begin(), arguments.end(), [&](Edge argument) { return argument->node == &node; });
    if (is_argument || node.op->type == "StopGradient") return;
    if (node.traits().is_variable && is_floating(node.output()->dtype)) {
      fail("a function with a custom gradient uses variable '", node.name,
           "'; pass it as an argument, or through stop_gradient (at ", where, ")");
    }
    for (std::size_t i = 0; node.id >= first_id && i < node.inputs.size(); ++i) {
      if (node.op->use(i) != Use::shape) next.push_back(node.inputs[i]->node);
    }
  });
}

inline Edge add_custom_gradient(Edge result, Edges arguments, GradientRules::Rule rule, Location where) {
  GraphStore& graph = *result->node->graph;
  const std::string name = graph.unique_name("CustomGradientRule");
  GradientRules::add(graph, name, std::move(rule));
  const Scoped<GradientOverrides> by_rule(&graph, {{{"CustomGradient", name}}});
  arguments.insert(arguments.begin(), result);
  return add_node(make_op<CustomGradient>(result->dtype), std::move(arguments), where).output();
}

template <class Slopes> void append_gradients(Gradients& list, const Slopes& slopes) {
  if constexpr (std::convertible_to<Slopes, AnyTensor>) {
    list.emplace_back(slopes);
  } else if constexpr (requires { slopes.begin(); }) {
    list.insert(list.end(), slopes.begin(), slopes.end());
  } else {
    std::apply([&](const auto&... slope) { (list.emplace_back(slope), ...); }, slopes);
  }
}

}  // namespace detail

/// Wraps a function of tensors that returns its result and a rule, as a pair. The rule takes the result's gradient,
/// and gives that of the argument, or a tuple or Gradients with one for each.
template <class Function> auto custom_gradient(Function function) {
  return [function]<Element First, Dim... Dims, TensorLike... Rest>(Tensor<First, Dims...> first, const Rest&... rest) {
    const Location where = detail::Handles::location(first);
    const detail::Edges arguments{detail::edge_of(first), detail::edge_of(rest)...};
    const std::size_t first_id = arguments[0]->node->graph->size();
    auto returned = function(first, detail::PlainOf<Rest>(rest)...);
    using Result = detail::PlainOf<decltype(std::get<0>(returned))>;
    const detail::Edge result = detail::edge_of(std::get<0>(returned));
    detail::refuse_hidden_variables(result, arguments, first_id, where);
    const auto rule = [backward = std::get<1>(returned)](const Operation& /*op*/, const Gradients& upstream) {
      Gradients list{std::nullopt};
      detail::append_gradients(list, backward(Result(upstream[0])));
      return list;
    };
    return detail::Handles::wrap<Result>(detail::add_custom_gradient(result, arguments, rule, where));
  };
}

}  // namespace weft
// ---- weft/ops/jacobian.hpp

#include <cstddef>
#include <cstdint>
#include <numeric>
#include <tuple>

// ---- weft/ops/loop_op.hpp

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

// ---- weft/ops/loop_kernel.hpp

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>
#include <vector>

namespace weft::detail {

/// A loop. Its body takes the carries and one slice of each sequence, and gives the next carries and values to stack.
/// It ends with the sequences, or else when `condition` of the carries is false.
struct LoopSpec {
  /// What can be stacked over the steps: the body's further results, then, for the gradient, the carries that went
  /// in and the unrepeatable values.
  Edges stacked() const {
    Edges edges(body.results.begin() + static_cast<std::ptrdiff_t>(carries), body.results.end());
    edges.insert(edges.end(), body.parameters.begin(), body.parameters.begin() + static_cast<std::ptrdiff_t>(carries));
    edges.insert(edges.end(), body.unrepeatable.begin(), body.unrepeatable.end());
    return edges;
  }

  std::size_t sequences() const { return body.parameters.size() - carries; }

  Subgraph body;
  std::size_t carries = 0;
  std::optional<Subgraph> condition{};
  /// Whether it starts at the end of the sequences. Stacks are in the order of the sequences either way.
  bool reverse = false;
  bool differentiable = true;
};

/// The values that one tensor takes over a loop's steps.
class Stack {
 public:
  Stack(Edge tensor, std::size_t output) : tensor_(tensor), output_(output) {}

  void start(std::size_t steps) { steps_ = steps, filled_ = 0; }
  void aim_at(std::size_t step) { step_ = step; }

  void* prepare(const Shape& shape) {
    if (filled_++ == 0) shape_ = shape;
    if (shape != shape_) fail("'", tensor_->name(), "' has shape ", shape_, " in one step and ", shape, " in another");
    const std::size_t bytes = count_of(shape) * size_of(tensor_->dtype);
    const std::size_t needed = count_of(join_shapes({std::max(steps_, step_ + 1)}, shape)) * size_of(tensor_->dtype);
    if (needed > capacity_) {
      capacity_ = steps_ > 0 ? needed : 2 * needed;
      Buffer larger(capacity_);
      if (steps_ == 0) copy_bytes(larger.data(), memory_.data(), step_ * bytes);
      memory_ = std::move(larger);
    }
    return memory_.data() + step_ * bytes;
  }

  void publish(Port* ports, Subrun& body, std::size_t fetch) const {
    ports[output_].data = memory_.data();
    ports[output_].shape = join_shapes({filled_}, filled_ == 0 ? body.expected_shape(fetch) : shape_);
  }

 private:
  Edge tensor_;
  std::size_t output_;
  Shape shape_;
  Buffer memory_;
  std::size_t capacity_ = 0, steps_ = 0, step_ = 0, filled_ = 0;
};

/// Runs a loop for one set of input shapes. It stacks only what the run needs.
class LoopRun {
 public:
  LoopRun(const LoopSpec& spec, const Captures& captures, const Binding& binding)
      : spec_(spec), node_(binding.node), shapes_(binding.inputs) {
    Edges fetches(spec.body.results.begin(), spec.body.results.begin() + static_cast<std::ptrdiff_t>(spec.carries));
    for (const Edge carry : fetches) {
      now_.push_back({carry->dtype});
      next_.push_back({carry->dtype});
    }
    const Edges stacked = spec.stacked();
    for (std::size_t i = 0; i < stacked.size(); ++i) {
      if (!binding.needed[spec.carries + i] && spec.carries + i >= spec.body.results.size()) continue;
      stacks_.emplace_back(stacked[i], spec.carries + i);
      fetches.push_back(stacked[i]);
    }
    body_.emplace(spec.body, std::move(fetches), captures, spec.body.parameters.size(), binding);
    for (std::size_t i = 0; i < spec.carries; ++i) body_->set_target(i, next_[i]);
    for (std::size_t i = 0; i < stacks_.size(); ++i) body_->set_target(spec.carries + i, stacks_[i]);
    if (!spec.condition) return;
    condition_.emplace(*spec.condition, spec.condition->results, captures, spec.body.parameters.size(), binding);
    condition_->set_target(0, verdict_);
  }

  void run(const Frame& frame) {
    const std::size_t steps = spec_.sequences() == 0 ? 0 : static_cast<std::size_t>(shapes_[spec_.carries][0]);
    for (std::size_t i = 0; i < spec_.carries; ++i) {
      copy_bytes(now_[i].prepare(shapes_[i]), frame.input<std::byte>(i), count_of(shapes_[i]) * size_of(now_[i].dtype));
    }
    for (Stack& stack : stacks_) stack.start(steps);
    set_parameters(frame, 0);
    for (std::size_t done = 0; condition_ ? goes_on(frame) : done < steps; ++done)
      step(frame, spec_.reverse ? steps - 1 - done : done);

    for (const Output& output : node_.outputs) leave_empty(frame.ports[output.index], output.shape);
    for (std::size_t i = 0; i < spec_.carries; ++i) now_[i].publish(frame.ports[i]);
    for (std::size_t i = 0; i < stacks_.size(); ++i) stacks_[i].publish(frame.ports, *body_, spec_.carries + i);
  }

 private:
  void set_parameters(const Frame& frame, std::size_t position) {
    for (std::size_t i = 0; i < spec_.carries; ++i) body_->set_parameter(i, now_[i].memory.data(), shapes_[i]);
    for (std::size_t i = spec_.carries; i < spec_.body.parameters.size(); ++i) {
      const Shape slice = without_axis(shapes_[i], 0);
      const std::size_t bytes = count_of(slice) * size_of(spec_.body.parameters[i]->dtype);
      body_->set_parameter(i, frame.input<std::byte>(i) + position * bytes, slice);
    }
  }

  bool goes_on(const Frame& frame) {
    for (std::size_t i = 0; i < spec_.carries; ++i) condition_->set_parameter(i, now_[i].memory.data(), shapes_[i]);
    condition_->run(frame);
    return *verdict_.memory.as<bool>();
  }

  void step(const Frame& frame, std::size_t position) {
    set_parameters(frame, position);
    for (Stack& stack : stacks_) stack.aim_at(position);
    body_->run(frame);
    for (std::size_t i = 0; i < spec_.carries; ++i) {
      if (next_[i].shape != shapes_[i])
        fail("loop variable ", i, " changes its shape from ", shapes_[i], " to ", next_[i].shape);
      std::swap(now_[i], next_[i]);
    }
  }

  const LoopSpec& spec_;
  const Node& node_;
  Shapes shapes_;
  std::optional<Subrun> body_, condition_;
  std::vector<Value> now_, next_;
  std::vector<Stack> stacks_;
  Value verdict_{DType::boolean};
};

}  // namespace weft::detail

namespace weft::detail::inline WEFT_ISA {

inline const Node& add_loop(LoopSpec spec, Edges carries_and_sequences, Name name);

/// Adds a parameter for one step's slice of a sequence.
inline Edge slice_parameter(BodyBuilder& builder, Edge sequence) {
  return builder.parameter(sequence->dtype,
                           sequence->shape.rank() > 0 ? without_axis(sequence->shape, 0) : Shape::unknown());
}

/// The one op behind `while_loop` and `scan`. It takes carries, sequences and captures, and gives the last carries
/// and the stacks.
class LoopOp final : public Op {
 public:
  LoopOp(LoopSpec spec, Captures captures)
      : Op(spec.condition ? "While" : "Scan", output_dtypes(spec), captures.traits(spec.body.parameters.size())),
        spec_(std::move(spec)),
        captures_(std::move(captures)) {}

  Shapes infer(const Shapes& inputs) const override {
    Shapes shapes;
    for (std::size_t i = 0; i < spec_.carries; ++i) {
      const Shape& next = spec_.body.results[i]->shape;
      if (!inputs[i].is_compatible_with(next))
        fail("loop variable ", i, " changes its shape from ", inputs[i], " to ", next);
      shapes.push_back(inputs[i]);
    }
    Shape steps{None};
    for (std::size_t i = spec_.carries; i < spec_.body.parameters.size(); ++i) {
      if (inputs[i].rank() == 0) fail("a sequence needs a first axis, but has shape ", inputs[i]);
      if (!steps.is_compatible_with({inputs[i][0]}))
        fail("the sequences have ", steps[0], " and ", inputs[i][0], " steps");
      steps = steps.merge_with({inputs[i][0]});
    }
    for (const Edge stacked : spec_.stacked()) {
      const bool is_result = shapes.size() < spec_.body.results.size();
      shapes.push_back(is_result ? join_shapes(steps, stacked->shape) : Shape::unknown());
    }
    return shapes;
  }

  Kernel lower(const Binding& binding) const override {
    return Call{
        [loop = std::make_shared<LoopRun>(spec_, captures_, binding)](const Frame& frame) { loop->run(frame); }};
  }

  /// A loop in the other direction. It carries the gradients of the carries and the sums of those of the captures,
  /// and stacks those of the sequences.
  void gradient(Backward& backward) const override {
    if (!spec_.differentiable) return;
    const Node& node = backward.node();
    const std::size_t parameters = spec_.body.parameters.size();
    std::vector<std::size_t> carried, summed, sliced;  // positions among the inputs
    for (std::size_t i = 0; i < parameters + captures_.edges.size(); ++i) {
      if (i < spec_.carries ? is_floating(node.inputs[i]->dtype) : backward.wants(i)) {
        (i < spec_.carries ? carried : i < parameters ? sliced : summed).push_back(i);
      }
    }
    Edges inputs;
    for (const std::size_t i : carried)
      inputs.push_back(backward.upstream_edge(i) != nullptr ? backward.upstream_edge(i) : full_like(node.inputs[i], 0));
    for (const std::size_t i : summed) inputs.push_back(full_like(node.inputs[i], 0));

    LoopSpec reverse{.body = {}, .carries = inputs.size(), .reverse = !spec_.reverse};
    std::vector<bool> connected(node.inputs.size());
    reverse.body = reverse_body(backward, {carried, summed, sliced}, inputs, connected);
    const Node& loop = add_loop(std::move(reverse), std::move(inputs), {});
    std::size_t output = 0;
    for (const auto* positions : {&carried, &summed, &sliced}) {
      for (const std::size_t i : *positions) {
        if (i < spec_.carries || connected[i]) backward.give(i, loop.output(output));
        ++output;
      }
    }
  }

 private:
  struct Sources {
    const std::vector<std::size_t>&carried, &summed, &sliced;
  };

  /// Builds one step of the reverse loop, and adds the sequences that it reads to `inputs`.
  Subgraph reverse_body(const Backward& backward, const Sources& of, Edges& inputs,
                        std::vector<bool>& connected) const {
    const Node& node = backward.node();
    const std::size_t parameters = spec_.body.parameters.size();
    const std::size_t results = spec_.body.results.size();
    BodyBuilder builder(*node.graph);
    Edges upstream(results);
    Edges sums;
    for (const std::size_t i : of.carried)
      upstream[i] = builder.parameter(node.inputs[i]->dtype, node.inputs[i]->shape);
    for (const std::size_t i : of.summed)
      sums.push_back(builder.parameter(node.inputs[i]->dtype, node.inputs[i]->shape));
    const auto slice_of = [&](Edge sequence) {
      return sequence == nullptr ? nullptr : slice_parameter(builder, inputs.emplace_back(sequence));
    };

    Edges arguments, saved;
    for (std::size_t i = 0; i < parameters; ++i) {
      arguments.push_back(slice_of(i < spec_.carries ? node.output(results + i) : node.inputs[i]));
      refine_shape(arguments.back(), spec_.body.parameters[i]->shape, node.location);
    }
    for (std::size_t i = results + spec_.carries; i < dtypes.size(); ++i) saved.push_back(slice_of(node.output(i)));
    for (std::size_t i = spec_.carries; i < results; ++i) upstream[i] = slice_of(backward.upstream_edge(i));
    const auto first_capture = node.inputs.begin() + static_cast<std::ptrdiff_t>(parameters);
    const BodyCopy copy(builder, spec_.body, captures_, {first_capture, first_capture + std::ssize(captures_.edges)},
                        arguments, saved);

    std::vector<std::size_t> positions = of.carried;
    positions.insert(positions.end(), of.summed.begin(), of.summed.end());
    positions.insert(positions.end(), of.sliced.begin(), of.sliced.end());
    Edges sources;
    for (const std::size_t i : positions)
      sources.push_back(i < parameters ? arguments[i] : copy.inner_captures[i - parameters]);
    Edges next = copy.differentiate(upstream, sources);
    for (std::size_t k = 0; k < next.size(); ++k) {
      const std::size_t i = positions[k];
      connected[i] = next[k] != nullptr;
      // In a higher order, gradient also reaches the stack of carries that the first order read.
      const Edge more = i < spec_.carries ? slice_of(backward.upstream_edge(results + i))
                        : i >= parameters ? sums[k - of.carried.size()]
                                          : nullptr;
      if (next[k] != nullptr && more != nullptr) next[k] = add_floating_op<Add>(next[k], more);
      if (next[k] == nullptr) next[k] = more != nullptr ? more : full_like(sources[k], 0);
    }
    return builder.finish(std::move(next));
  }

  static std::vector<DType> output_dtypes(const LoopSpec& spec) {
    std::vector<DType> list;
    for (std::size_t i = 0; i < spec.carries; ++i) list.push_back(spec.body.parameters[i]->dtype);
    for (const Edge stacked : spec.stacked()) list.push_back(stacked->dtype);
    return list;
  }

  LoopSpec spec_;
  Captures captures_;
};

inline const Node& add_loop(LoopSpec spec, Edges carries_and_sequences, Name name) {
  const Captures captures = spec.condition ? Captures{&spec.body, &*spec.condition} : Captures{&spec.body};
  Edges inputs = std::move(carries_and_sequences);
  inputs.insert(inputs.end(), captures.edges.begin(), captures.edges.end());
  GraphStore& graph = graph_of(inputs);
  return add_node(graph, make_op<LoopOp>(std::move(spec), captures), std::move(inputs), name, captures.control_inputs);
}

}  // namespace weft::detail::inline WEFT_ISA

namespace weft {
namespace detail::inline WEFT_ISA {

/// The row-major position of each element of its input.
class FlatIndices final : public Op {
 public:
  FlatIndices() : Op("FlatIndices", {DType::int64}, {.uses = {Use::shape}}) {}
  Shapes infer(const Shapes& inputs) const override { return inputs; }
  Kernel lower(const Binding& binding) const override {
    return Call{[count = count_of(binding.inputs[0])](const Frame& frame) {
      std::iota(frame.output<std::int64_t>(), frame.output<std::int64_t>() + count, std::int64_t{0});
    }};
  }
};

}  // namespace detail::inline WEFT_ISA

inline namespace WEFT_ISA {

/// The derivative of each element of `y` by each element of `x`, in the shape of `y` followed by that of `x`. It is a
/// loop with one backward pass for each element of `y`, and zero if they are not connected.
template <Floating T, Dim... YDims, Floating U, Dim... XDims>
Tensor<U> jacobian(Tensor<T, YDims...> y, Tensor<U, XDims...> x, Name name = {}) {
  const detail::Edge target = detail::edge_of(y);
  const detail::Edge source = detail::edge_of(x);
  const detail::OpScope scope(target, name.value_or("jacobian"));
  const auto positions = detail::add_op<Tensor<std::int64_t>>(detail::make_op<detail::FlatIndices>(), {target}, {});
  const detail::Edge sequence = detail::add_reshape_to(detail::edge_of(positions), {None}, {});

  detail::LoopSpec spec;
  {
    detail::BodyBuilder builder(*target->node->graph);
    const auto row = detail::Handles::wrap<Scalar<std::int64_t>>(detail::slice_parameter(builder, sequence));
    const GradientOptions options{.grad_ys = {cast<T>(equal(positions, row))},
                                  .unconnected_gradients = UnconnectedGradients::zero};
    spec.body = builder.finish(detail::differentiate({target}, {source}, options, name.location()));
  }
  const detail::Edge rows = detail::add_loop(std::move(spec), {sequence}, {}).output();
  const auto rule = [](const detail::Shapes& shapes) { return detail::join_shapes(shapes[1], shapes[2]); };
  return detail::Handles::wrap<Tensor<U>>(detail::add_reshape("Reshape", {rows, target, source}, rule, scope.result()));
}

/// The second derivatives of the sum of `y`, in the shape of `x` twice over.
template <Floating T, Dim... YDims, Floating U, Dim... XDims>
Tensor<U> hessian(Tensor<T, YDims...> y, Tensor<U, XDims...> x, Name name = {}) {
  const detail::OpScope scope(detail::edge_of(y), name.value_or("hessian"));
  return jacobian(std::get<0>(gradients(y, x, {.unconnected_gradients = UnconnectedGradients::zero})), x);
}

/// The Hessian of the sum of `y` times `vector`, which has the shape of `x`, at the cost of two backward passes.
template <Floating T, Dim... YDims, Floating U, Dim... XDims, detail::TensorOrValue V>
Tensor<U, XDims...> hessian_vector_product(Tensor<T, YDims...> y, Tensor<U, XDims...> x, const V& vector,
                                           Name name = {}) {
  const detail::OpScope scope(detail::edge_of(y), name.value_or("hessian_vector_product"));
  const Tensor<U> direction = detail::to_tensor<U>(*detail::edge_of(y)->node->graph, vector);
  direction.set_shape(x.shape(), name.location());
  const auto [slope] = gradients(y, x, {.unconnected_gradients = UnconnectedGradients::zero});
  return std::get<0>(
      gradients(slope, x, {.grad_ys = {direction}, .unconnected_gradients = UnconnectedGradients::zero}));
}

}  // namespace WEFT_ISA
}  // namespace weft
// ---- weft/ops/loops.hpp

#include <concepts>
#include <cstdint>
#include <optional>
#include <string>
#include <tuple>
#include <type_traits>
#include <utility>

namespace weft {

/// The keyword arguments of `while_loop`.
struct WhileOptions {
  /// Whether gradients flow through the loop.
  bool back_prop = true;
  /// Ends the loop after this many steps, whatever the condition says.
  std::optional<std::int64_t> maximum_iterations{};
  std::string name = "while";
};

/// The keyword arguments of `scan`.
struct ScanOptions {
  /// Whether to go from the last element to the first.
  bool reverse = false;
  /// Whether gradients flow through the loop.
  bool back_prop = true;
  std::string name = "scan";
};

namespace detail::inline WEFT_ISA {

/// Calls a function with the parts of a tuple, or with any other structure whole.
template <class Function, class S> auto call_with(const Function& function, const S& arguments) {
  if constexpr (requires { std::tuple_size<S>::value; }) {
    return std::apply(function, arguments);
  } else {
    return function(arguments);
  }
}

inline Edges carry_parameters(BodyBuilder& builder, const Edges& initial) {
  for (const Edge carry : initial) builder.parameter(carry->dtype, carry->shape);
  return builder.parameters();
}

/// The tensors of the next carries, which must be structured as the initial ones are.
template <class Initial, class Next>
Edges next_carries(const Next& next, std::size_t count, GraphStore& graph, Location where) {
  static_assert(std::same_as<LooseNest<Next>, LooseNest<Initial>>,
                "weft: a loop's body must give the structure and dtypes that it carries");
  Edges edges = flatten(next, graph, where);
  if (edges.size() != count)
    fail("the loop carries ", count, " tensors, but its body gives ", edges.size(), " (at ", where, ")");
  return edges;
}

inline Edges outputs_from(const Node& node, std::size_t first) {
  Edges edges;
  for (std::size_t i = first; i < node.outputs.size(); ++i) edges.push_back(node.output(i));
  return edges;
}

template <class... S> GraphStore& graph_for(const S&... structures) {
  GraphStore* graph = graph_in(std::tie(structures...));
  return graph != nullptr ? *graph : default_store();
}

}  // namespace detail::inline WEFT_ISA

inline namespace WEFT_ISA {

/// Repeats `body` while `condition` holds, and gives the last loop variables. Both functions take one argument for
/// each part of a tuple of `loop_vars`, whose shapes must not change.
template <class Condition, class Step, detail::Nested Vars>
detail::PlainNest<Vars> while_loop(const Condition& condition, const Step& body, const Vars& loop_vars,
                                   const WhileOptions& options = {}, Location where = {}) {
  using Plain = detail::PlainNest<Vars>;
  detail::GraphStore& graph = detail::graph_for(loop_vars);
  const detail::Scoped<detail::NamePrefix> scope(
      &graph, detail::open_scope(graph, Name(options.name, where).value_or("while")));
  detail::Edges initial = detail::flatten(loop_vars, graph, where);
  const std::size_t count = initial.size();
  if (count == 0) detail::fail("while_loop needs a loop variable (at ", where, ")");
  if (options.maximum_iterations)
    initial.push_back(detail::add_constant<std::int64_t>(graph, *options.maximum_iterations, where));
  const auto steps_left = [](const detail::Edges& carries) {
    return detail::Handles::wrap<Scalar<std::int64_t>>(carries.back());
  };

  detail::LoopSpec spec{.body = {}, .carries = initial.size(), .differentiable = options.back_prop};
  {
    detail::BodyBuilder builder(graph);
    const detail::Edges carries = detail::carry_parameters(builder, initial);
    Scalar<bool> goes_on(detail::call_with(condition, detail::rebuild<Plain>(loop_vars, carries.data())), where);
    if (options.maximum_iterations) goes_on = goes_on && steps_left(carries) > 0;
    spec.condition = builder.finish({detail::edge_of(goes_on)});
  }
  {
    detail::BodyBuilder builder(graph);
    const detail::Edges carries = detail::carry_parameters(builder, initial);
    detail::Edges next = detail::next_carries<Vars>(
        detail::call_with(body, detail::rebuild<Plain>(loop_vars, carries.data())), count, graph, where);
    if (options.maximum_iterations) next.push_back(detail::edge_of(steps_left(carries) - 1));
    spec.body = builder.finish(std::move(next));
  }
  const detail::Node& loop = detail::add_loop(std::move(spec), std::move(initial), {scope->text, where});
  return detail::rebuild<Plain>(loop_vars, detail::outputs_from(loop, 0).data());
}

/// Folds `function(accumulator, element)` over the first axis of `elems`, and stacks every accumulator that it gives.
/// Either may be a tensor, or tuples and vectors of tensors.
template <class Function, detail::Nested Elements, detail::Nested Initial>
detail::LooseNest<Initial> scan(const Function& function, const Elements& elems, const Initial& initializer,
                                const ScanOptions& options = {}, Location where = {}) {
  detail::GraphStore& graph = detail::graph_for(elems, initializer);
  const detail::Scoped<detail::NamePrefix> scope(&graph,
                                                 detail::open_scope(graph, Name(options.name, where).value_or("scan")));
  detail::Edges inputs = detail::flatten(initializer, graph, where);
  const detail::Edges sequences = detail::flatten(elems, graph, where);
  if (sequences.empty()) detail::fail("scan needs a sequence (at ", where, ")");
  const std::size_t count = inputs.size();

  detail::LoopSpec spec{.body = {}, .carries = count, .reverse = options.reverse, .differentiable = options.back_prop};
  {
    detail::BodyBuilder builder(graph);
    detail::carry_parameters(builder, inputs);
    for (const detail::Edge sequence : sequences) detail::slice_parameter(builder, inputs.emplace_back(sequence));
    const detail::Edges parameters = builder.parameters();
    const detail::Edges next = detail::next_carries<Initial>(
        function(detail::rebuild<detail::PlainNest<Initial>>(initializer, parameters.data()),
                 detail::rebuild<detail::LooseNest<Elements>>(elems, parameters.data() + count)),
        count, graph, where);
    detail::Edges carried_and_stacked = next;
    carried_and_stacked.insert(carried_and_stacked.end(), next.begin(), next.end());
    spec.body = builder.finish(std::move(carried_and_stacked));
  }
  const detail::Node& loop = detail::add_loop(std::move(spec), std::move(inputs), {scope->text, where});
  return detail::rebuild<detail::LooseNest<Initial>>(initializer, detail::outputs_from(loop, count).data());
}

/// `scan` of one tensor, whose first element is the first accumulator.
template <class Function, Numeric T, Dim... Dims>
Tensor<T> scan(const Function& function, Tensor<T, Dims...> elems, const ScanOptions& options = {},
               Location where = {}) {
  const auto step = [&](const std::tuple<Scalar<bool>, Tensor<T>>& carried, const Tensor<T>& element) {
    const auto fold = [&]() -> Tensor<T> { return function(std::get<1>(carried), element); };
    return std::tuple{false, cond(std::get<0>(carried), [&] { return element; }, fold, where)};
  };
  // Only the shape of this sum is used.
  const Tensor<T> unread = zeros_like(reduce_sum(elems, 0, {}, where), where);
  return std::get<1>(scan(step, elems, std::tuple{true, unread}, options, where));
}

}  // namespace WEFT_ISA
}  // namespace weft
// ---- weft/ops/matmul.hpp

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <optional>
#include <string>
#include <string_view>

// ---- weft/kernel/gemm.hpp

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

// ---- weft/kernel/gemm_pack.hpp

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstring>

// ---- weft/kernel/gemm_tile.hpp

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>

// The micro-kernel of all products: a block of the result that stays in registers.
namespace weft::detail::inline WEFT_ISA {

// The sums, one row of B and one element of A fill the register file.
inline constexpr std::size_t tile_rows = 6;
inline constexpr std::size_t tile_vectors = vector_registers / 8;
template <class T> inline constexpr std::size_t tile_columns = tile_vectors * lanes<T>;

/// A stretch of the inner axis. Each row of A has an address of its own, so A needs no packing and can be pixels of
/// an image. A row of B is as many whole vectors as the tile is wide.
template <class T> struct Strip {
  std::array<const T*, tile_rows> a;
  std::size_t a_step;
  const T* b;
  std::size_t b_step;
  std::size_t depth;
};

/// Where a tile goes: `rows` by `columns` elements of C, which it replaces or adds to.
template <class T> struct TileTarget {
  T* c;
  std::size_t row_stride, rows, columns;
  bool add;
};

template <class T>
[[gnu::noinline]] void store_partial_tile(const T* tile, std::size_t width, const TileTarget<T>& to) {
  for (std::size_t row = 0; row < to.rows; ++row) {
    T* out = to.c + row * to.row_stride;
    const T* sums = tile + row * width;
    for (std::size_t j = 0; j < to.columns; ++j) out[j] = to.add ? out[j] + sums[j] : sums[j];
  }
}

/// Sums the products of some strips. All `Rows` addresses of each must be readable.
template <class T, std::size_t Rows, std::size_t Vectors>
void multiply_tile(const Strip<T>* strips, std::size_t count, const TileTarget<T>& to) {
  using V = Batch<T>;
  std::array<V, Rows * Vectors> sums;
#pragma GCC unroll 32
  for (std::size_t i = 0; i < Rows * Vectors; ++i) sums[i] = V(T{0});

  for (const Strip<T>* strip = strips; strip != strips + count; ++strip) {
    const T* b = strip->b;
    const std::size_t a_step = strip->a_step;
    const std::size_t b_step = strip->b_step;
    const std::size_t a_end = strip->depth * a_step;
    for (std::size_t at = 0; at != a_end; at += a_step, b += b_step) {
      std::array<V, Vectors> right;
#pragma GCC unroll 4
      for (std::size_t v = 0; v < Vectors; ++v) right[v] = V::load_unaligned(b + v * V::size);
#pragma GCC unroll 8
      for (std::size_t row = 0; row < Rows; ++row) {
        const V left(strip->a[row][at]);
#pragma GCC unroll 4
        for (std::size_t v = 0; v < Vectors; ++v) {
          sums[row * Vectors + v] = xsimd::fma(left, right[v], sums[row * Vectors + v]);
        }
      }
    }
  }

  const bool whole = to.rows == Rows && to.columns == Vectors * V::size;
  std::array<T, Rows * Vectors * V::size> partial;
  T* const out = whole ? to.c : partial.data();
  const std::size_t stride = whole ? to.row_stride : Vectors * V::size;
  const bool add = whole && to.add;
#pragma GCC unroll 32
  for (std::size_t i = 0; i < Rows * Vectors; ++i) {
    T* at = out + i / Vectors * stride + i % Vectors * V::size;
    (add ? sums[i] + V::load_unaligned(at) : sums[i]).store_unaligned(at);
  }
  if (!whole) store_partial_tile(partial.data(), stride, to);
}

/// Multiplies with the smallest tile that covers the target.
template <class T> void multiply_strips(const Strip<T>* strips, std::size_t count, const TileTarget<T>& to) {
  static constexpr auto tiles = []<std::size_t... I>(std::index_sequence<I...>) {
    return std::array{&multiply_tile<T, I / tile_vectors * 2 + 2, I % tile_vectors + 1>...};
  }(std::make_index_sequence<tile_rows / 2 * tile_vectors>{});
  tiles[(to.rows - 1) / 2 * tile_vectors + (to.columns - 1) / lanes<T>](strips, count, to);
}

/// The height of the next tile. Two tiles of 4 beat 6 and 2, whose few sums would wait for each other.
constexpr std::size_t next_tile_rows(std::size_t left) {
  return left > tile_rows && left <= tile_rows + 2 ? tile_rows - 2 : std::min(left, tile_rows);
}

}  // namespace weft::detail::inline WEFT_ISA

namespace weft::detail::inline WEFT_ISA {

/// A matrix in someone else's memory. One of its strides is 1.
template <class T> struct Matrix {
  T* data;
  std::size_t rows, columns, row_stride, column_stride;

  static Matrix row_major(T* data, std::size_t rows, std::size_t columns) { return {data, rows, columns, columns, 1}; }

  T* at(std::size_t row, std::size_t column) const { return data + row * row_stride + column * column_stride; }
  Matrix transposed() const { return {data, columns, rows, column_stride, row_stride}; }
  Matrix block(std::size_t row, std::size_t column, std::size_t height, std::size_t width) const {
    return {at(row, column), height, width, row_stride, column_stride};
  }
  bool has_contiguous_rows() const { return column_stride == 1 || columns == 1; }
};

/// Copies a matrix into rows that are `stride` apart, transposing in registers if its columns are the contiguous ones.
template <class T> void copy_to_rows(const Matrix<const T>& from, T* to, std::size_t stride) {
  constexpr std::size_t side = lanes<T>;
  const std::size_t rows = from.row_stride == 1 ? from.rows / side * side : 0;
  const std::size_t columns = from.columns / side * side;
  for (std::size_t j = 0; j < columns; j += side) {
    for (std::size_t i = 0; i < rows; i += side) {
      std::array<Batch<T>, side> square;
#pragma GCC unroll 16
      for (std::size_t k = 0; k < side; ++k) square[k] = Batch<T>::load_unaligned(from.at(i, j + k));
      xsimd::transpose(square.data(), square.data() + side);
#pragma GCC unroll 16
      for (std::size_t k = 0; k < side; ++k) square[k].store_unaligned(to + (i + k) * stride + j);
    }
  }
  for (std::size_t i = 0; i < from.rows; ++i) {
    for (std::size_t j = i < rows ? columns : 0; j < from.columns; ++j) to[i * stride + j] = *from.at(i, j);
  }
}

/// Lays B out as panels, one after another, each a tile wide. The spare columns of the last panel hold zeros or
/// other elements of B, whose products are never stored.
template <class T> void pack_panels(const Matrix<const T>& b, T* panels) {
  constexpr std::size_t width = tile_columns<T>;
  const std::size_t whole = b.columns / width * width;
  if (!b.has_contiguous_rows()) {
    if (whole < b.columns) std::fill_n(panels + whole * b.rows, width * b.rows, T{0});
    for (std::size_t j = 0; j < b.columns; j += width) {
      copy_to_rows(b.block(0, j, b.rows, std::min(width, b.columns - j)), panels + j * b.rows, width);
    }
    return;
  }
  // A gap between rows may belong to a block that another thread is writing.
  const bool dense = b.row_stride == b.columns;
  for (std::size_t row = 0; row < b.rows; ++row) {
    const T* from = b.at(row, 0);
    T* to = panels + row * width;
    const bool may_overrun = dense && (b.rows - row) * b.columns >= whole + width;
    const std::size_t fast = whole < b.columns && may_overrun ? whole + width : whole;
    for (std::size_t j = 0; j < fast; j += width) {
#pragma GCC unroll 4
      for (std::size_t v = 0; v < width; v += lanes<T>) {
        Batch<T>::load_unaligned(from + j + v).store_unaligned(to + j * b.rows + v);
      }
    }
    if (fast >= b.columns) continue;
    std::fill_n(to + whole * b.rows, width, T{0});
    std::copy(from + whole, from + b.columns, to + whole * b.rows);
  }
}

}  // namespace weft::detail::inline WEFT_ISA
// ---- weft/kernel/gemm_thin.hpp

#include <algorithm>
#include <array>
#include <cstddef>

// Products whose result is too thin to fill a tile.
namespace weft::detail::inline WEFT_ISA {

/// C = A times the transpose of `bt`, as dot products of their contiguous rows.
template <class T> void multiply_by_dots(const Matrix<const T>& a, const Matrix<const T>& bt, const Matrix<T>& c) {
  using V = Batch<T>;
  constexpr std::size_t group = 4;
  const std::size_t whole = a.columns / V::size * V::size;
  for (std::size_t i = 0; i < c.rows; i += group) {
    std::array<const T*, group> rows;
    for (std::size_t r = 0; r < group; ++r) rows[r] = a.at(std::min(i + r, c.rows - 1), 0);
    for (std::size_t j = 0; j < c.columns; ++j) {
      const T* column = bt.at(j, 0);
      std::array<V, group> sums{T{0}, T{0}, T{0}, T{0}};
      for (std::size_t k = 0; k < whole; k += V::size) {
        const V right = V::load_unaligned(column + k);
#pragma GCC unroll 4
        for (std::size_t r = 0; r < group; ++r) sums[r] = xsimd::fma(V::load_unaligned(rows[r] + k), right, sums[r]);
      }
#pragma GCC unroll 4
      for (std::size_t r = 0; r < group; ++r) {
        T sum = xsimd::reduce_add(sums[r]);
        for (std::size_t k = whole; k < a.columns; ++k) sum += rows[r][k] * column[k];
        if (i + r < c.rows) *c.at(i + r, j) = sum;
      }
    }
  }
}

/// Adds `Count` rows of B, each scaled by its element of `a`, to `c`.
template <std::size_t Count, class T> void add_scaled_rows(const Matrix<const T>& a, const Matrix<const T>& b, T* c) {
  using V = Batch<T>;
  const T* const rows = b.data;
  const std::size_t stride = b.row_stride;
  const std::size_t columns = b.columns;
  std::array<V, Count> scales;
#pragma GCC unroll 8
  for (std::size_t r = 0; r < Count; ++r) scales[r] = V(*a.at(0, r));
  std::size_t j = 0;
  for (; j + V::size <= columns; j += V::size) {
    V sum = V::load_unaligned(c + j);
#pragma GCC unroll 8
    for (std::size_t r = 0; r < Count; ++r) sum = xsimd::fma(scales[r], V::load_unaligned(rows + r * stride + j), sum);
    sum.store_unaligned(c + j);
  }
  for (; j < columns; ++j) {
    for (std::size_t r = 0; r < Count; ++r) c[j] += *a.at(0, r) * rows[r * stride + j];
  }
}

/// One row times B. Each element of B is used once, so B streams past in the order of its memory.
template <class T> void multiply_row(const Matrix<const T>& a, const Matrix<const T>& b, T* c) {
  constexpr std::size_t group = 8;
  std::fill_n(c, b.columns, T{0});
  std::size_t k = 0;
  for (; k + group <= b.rows; k += group) {
    add_scaled_rows<group>(a.block(0, k, 1, group), b.block(k, 0, group, b.columns), c);
  }
  for (; k < b.rows; ++k) add_scaled_rows<1>(a.block(0, k, 1, 1), b.block(k, 0, 1, b.columns), c);
}

}  // namespace weft::detail::inline WEFT_ISA

namespace weft::detail::inline WEFT_ISA {

/// C = A B for row-major C and either layout of A and B, planned once for its sizes.
template <class T> class Gemm {
 public:
  struct Sizes {
    std::size_t m, n, k;
    bool transpose_a, transpose_b;
  };

  Gemm(const Sizes& sizes, std::size_t threads) : sizes_(sizes), path_(choose_path()) {
    const bool swapped = path_ == Path::transposed_tiles;
    const std::size_t m = swapped ? sizes.n : sizes.m;
    const std::size_t n = swapped ? sizes.m : sizes.n;
    // Equal blocks, so that the last is not a sliver.
    depth_ = ceil_div(std::max<std::size_t>(sizes.k, 1), ceil_div(std::max<std::size_t>(sizes.k, 1), most_depth));
    width_ = std::min(round_up(n, tile_width),
                      std::max<std::size_t>(panel_bytes / sizeof(T) / depth_ / tile_width, 1) * tile_width);
    parts_ = parts_for(cycles(), threads);
    split_columns_ = n >= 2 * parts_ * tile_width ? 4 * n >= m : m < parts_ * tile_rows;
    if (path_ == Path::dots) {
      shared_bytes_ = round_up(std::min(sizes.m, sizes.n) * sizes.k * sizeof(T), alignment);
    } else if (path_ != Path::row) {
      shared_bytes_ = swapped ? round_up(m * n * sizeof(T), alignment) : 0;
      part_bytes_ = round_up(depth_ * (width_ + tile_rows) * sizeof(T), alignment);
    }
  }

  std::size_t scratch_bytes() const { return shared_bytes_ + parts_ * part_bytes_; }

  /// Roughly what the product costs; a thin one is bound by reading its operands.
  double cycles() const {
    const auto [m, n, k, transpose_a, transpose_b] = sizes_;
    return static_cast<double>(k) * (static_cast<double>(m * n) / 2 + 2 * static_cast<double>(m + n)) / lanes<T>;
  }

  void run(const T* a_data, const T* b_data, T* c_data, std::byte* scratch, ThreadPool& pool) const {
    const auto [m, n, k, transpose_a, transpose_b] = sizes_;
    if (m == 0 || n == 0 || k == 0) {
      std::fill_n(c_data, m * n, T{0});
      return;
    }
    const auto a = transpose_a ? In::row_major(a_data, k, m).transposed() : In::row_major(a_data, m, k);
    const auto b = transpose_b ? In::row_major(b_data, n, k).transposed() : In::row_major(b_data, k, n);
    const auto c = Out::row_major(c_data, m, n);
    auto* shared = reinterpret_cast<T*>(scratch);
    switch (path_) {
      case Path::tiles: return run_tiles(a, b, c, scratch, pool);
      case Path::transposed_tiles:
        run_tiles(b.transposed(), a.transposed(), Out::row_major(shared, n, m), scratch, pool);
        return copy_to_rows(In::row_major(shared, n, m).transposed(), c_data, n);
      case Path::row:
        return n == 1 ? run_row(b.transposed(), a.transposed(), c_data, pool) : run_row(a, b, c_data, pool);
      case Path::dots:
        return n <= m ? run_dots(a, b.transposed(), c, shared, pool)
                      : run_dots(b.transposed(), a, c.transposed(), shared, pool);
    }
  }

 private:
  using In = Matrix<const T>;
  using Out = Matrix<T>;
  enum class Path : std::uint8_t { tiles, transposed_tiles, row, dots };

  static constexpr std::size_t tile_width = tile_columns<T>;
  // A tile's rows of A stay in the first cache, and the packed panels of B in the second.
  static constexpr std::size_t most_depth = 1600 / sizeof(T);
  static constexpr std::size_t panel_bytes = 224 * std::size_t{1024};
  static constexpr std::size_t first_cache_bytes = 16 * std::size_t{1024};

  Path choose_path() const {
    const auto [m, n, k, transpose_a, transpose_b] = sizes_;
    const bool long_side_runs_along_k = n <= m ? !transpose_a || m == 1 : transpose_b;
    if (long_side_runs_along_k && 2 * std::min(m, n) <= lanes<T> && k >= lanes<T>) return Path::dots;
    if (n == 1 ? transpose_a : m == 1 && !transpose_b && n >= 4 * lanes<T>) return Path::row;
    // Vectors run along a row of the result; if that wastes lanes, its transpose may not.
    const bool fuller_transposed = 5 * round_up(m, lanes<T>) * round_up(n, 2) < 4 * round_up(n, lanes<T>) * m;
    return transpose_a && fuller_transposed && k >= 4 * lanes<T> ? Path::transposed_tiles : Path::tiles;
  }

  void run_row(const In& a, const In& b, T* c, ThreadPool& pool) const {
    pool.run(parts_, [&](std::size_t part) {
      const Range columns = share_of(b.columns, parts_, part, tile_width);
      multiply_row(a, b.block(0, columns.begin, b.rows, columns.size()), c + columns.begin);
    });
  }

  void run_dots(const In& tall, In thin, const Out& c, T* packed, ThreadPool& pool) const {
    if (!thin.has_contiguous_rows()) {
      copy_to_rows(thin, packed, thin.columns);
      thin = In::row_major(packed, thin.rows, thin.columns);
    }
    pool.run(parts_, [&](std::size_t part) {
      const Range rows = share_of(c.rows, parts_, part, tile_width);
      multiply_by_dots(tall.block(rows.begin, 0, rows.size(), tall.columns), thin,
                       c.block(rows.begin, 0, rows.size(), c.columns));
    });
  }

  void run_tiles(const In& a, const In& b, const Out& c, std::byte* scratch, ThreadPool& pool) const {
    pool.run(parts_, [&](std::size_t part) {
      const Range rows = split_columns_ ? Range{0, c.rows} : share_of(c.rows, parts_, part, tile_rows);
      const Range columns = split_columns_ ? share_of(c.columns, parts_, part, tile_width) : Range{0, c.columns};
      auto* packed = reinterpret_cast<T*>(scratch + shared_bytes_ + part * part_bytes_);
      for (std::size_t j = columns.begin; j < columns.end; j += width_) {
        const std::size_t width = std::min(width_, columns.end - j);
        for (std::size_t k = 0; k < a.columns; k += depth_) {
          const std::size_t depth = std::min(depth_, a.columns - k);
          multiply_block(a.block(rows.begin, k, rows.size(), depth), b.block(k, j, depth, width),
                         c.block(rows.begin, j, rows.size(), width), k > 0, packed);
        }
      }
    });
  }

  void multiply_block(const In& a, const In& b, const Out& c, bool add, T* packed) const {
    const std::size_t depth = b.rows;
    // Packing pays only for a B that is used often and does not already sit in the first cache.
    const bool in_place =
        b.has_contiguous_rows() && (c.rows <= 2 * tile_rows || depth * b.row_stride * sizeof(T) <= first_cache_bytes);
    const std::size_t unpacked = !in_place                   ? 0
                                 : c.columns % lanes<T> == 0 ? c.columns
                                                             : c.columns / tile_width * tile_width;
    if (unpacked < c.columns) pack_panels(b.block(0, unpacked, depth, c.columns - unpacked), packed);
    const bool pack_a = !a.has_contiguous_rows() && c.columns > 2 * tile_width &&
                        depth * a.column_stride * sizeof(T) > first_cache_bytes;

    for (std::size_t i = 0, rows = 0; i < c.rows; i += rows) {
      rows = next_tile_rows(c.rows - i);
      In left = a.block(i, 0, rows, depth);
      if (pack_a && rows == tile_rows) left = gather_columns(left, packed + depth_ * width_);
      Strip<T> strip{{}, left.column_stride, nullptr, 0, depth};
      for (std::size_t row = 0; row < tile_rows; ++row) strip.a[row] = left.at(std::min(row, rows - 1), 0);
      for (std::size_t j = 0; j < c.columns; j += tile_width) {
        strip.b = j < unpacked ? b.at(0, j) : packed + (j - unpacked) * depth;
        strip.b_step = j < unpacked ? b.row_stride : tile_width;
        multiply_strips(&strip, 1, {c.at(i, j), c.row_stride, rows, std::min(tile_width, c.columns - j), add});
      }
    }
  }

  /// Brings a tile's rows of a transposed A together; far-apart columns would evict each other from the cache.
  static In gather_columns(const In& a, T* out) {
    for (std::size_t k = 0; k < a.columns; ++k) std::memcpy(out + k * tile_rows, a.at(0, k), tile_rows * sizeof(T));
    return In::row_major(out, a.columns, tile_rows).transposed();
  }

  Sizes sizes_;
  Path path_;
  std::size_t depth_, width_, parts_;
  std::size_t shared_bytes_ = 0, part_bytes_ = 0;
  bool split_columns_;
};

}  // namespace weft::detail::inline WEFT_ISA

namespace weft {

/// The keyword arguments of `matmul`.
struct MatmulOptions {
  bool transpose_a = false;
  bool transpose_b = false;
  std::string name{};
};

namespace detail {

/// The sizes of a product, as far as its operands' shapes tell.
struct ProductShape {
  constexpr ProductShape(const Shape& a, const Shape& b, bool transpose_a, bool transpose_b)
      : are_matrices(is_matrix(a) && is_matrix(b)) {
    if (!are_matrices) return;
    m = a[transpose_a ? -1 : -2];
    n = b[transpose_b ? -2 : -1];
    const Dim k_of_a = a[transpose_a ? -2 : -1];
    const Dim k_of_b = b[transpose_b ? -1 : -2];
    k = std::max(k_of_a, k_of_b);
    inner_sizes_agree = k_of_a == k_of_b || k_of_a == None || k_of_b == None;
    batch = try_broadcast(batch_of(a), batch_of(b));
  }

  static constexpr bool is_matrix(const Shape& shape) { return !shape.has_rank() || shape.rank() >= 2; }
  static constexpr Shape batch_of(const Shape& shape) { return sub_shape(shape, 0, shape.rank() - 2); }
  constexpr Shape result() const { return join_shapes(batch.value_or(Shape::unknown()), {m, n}); }

  bool are_matrices, inner_sizes_agree = true;
  Dim m = None, n = None, k = None;
  std::optional<Shape> batch = Shape::unknown();
};

template <class A, class B>
inline constexpr Shape product_shape = ProductShape(A::static_shape, B::static_shape, false, false).result();

inline namespace WEFT_ISA {

template <class T> Edge add_matmul(Edge a, Edge b, bool transpose_a, bool transpose_b, Name name = {});

template <class T> class MatMul final : public Op {
 public:
  MatMul(bool transpose_a, bool transpose_b)
      : Op("MatMul", {dtype_of<T>}), transpose_a_(transpose_a), transpose_b_(transpose_b) {}

  Shapes infer(const Shapes& inputs) const override {
    const ProductShape product(inputs[0], inputs[1], transpose_a_, transpose_b_);
    const char* fault = !product.are_matrices        ? "both need at least two axes"
                        : !product.inner_sizes_agree ? "the inner dimensions differ"
                        : !product.batch             ? "the batch axes do not broadcast"
                                                     : nullptr;
    if (fault != nullptr) {
      fail("cannot multiply shapes ", inputs[0], transpose_a_ ? " transposed" : "", " and ", inputs[1],
           transpose_b_ ? " transposed" : "", ": ", fault);
    }
    return {product.result()};
  }

  Kernel lower(const Binding& binding) const override {
    const ProductShape product(binding.inputs[0], binding.inputs[1], transpose_a_, transpose_b_);
    const Shape batch = ProductShape::batch_of(binding.outputs[0]);
    const Shape batch_of_b = ProductShape::batch_of(binding.inputs[1]);
    // Many matrices times one are a single tall product.
    const bool stacks = count_of(batch_of_b) == 1 && !transpose_a_;
    const std::size_t products = stacks ? 1 : count_of(batch);
    const std::size_t m = static_cast<std::size_t>(product.m) * (stacks ? count_of(batch) : 1);
    const auto n = static_cast<std::size_t>(product.n);
    const auto k = static_cast<std::size_t>(product.k);

    // Threads share out the products if there are enough, and otherwise each product.
    const bool splits_batch = products >= 2 * binding.threads();
    const Gemm<T> gemm({m, n, k, transpose_a_, transpose_b_}, splits_batch ? 1 : binding.threads());
    const std::size_t parts =
        splits_batch ? parts_for(gemm.cycles() * static_cast<double>(products), binding.threads()) : 1;
    const Broadcast from_a(ProductShape::batch_of(binding.inputs[0]), batch);
    const Broadcast from_b(batch_of_b, batch);
    const auto run = [=](const Frame& frame) {
      frame.pool.run(parts, [&](std::size_t part) {
        const Range range = share_of(products, parts, part);
        for (std::size_t i = range.begin; i < range.end; ++i) {
          gemm.run(frame.input<T>(0) + from_a.offset(i) * m * k, frame.input<T>(1) + from_b.offset(i) * k * n,
                   frame.output<T>() + i * m * n, frame.scratch + part * gemm.scratch_bytes(), frame.pool);
        }
      });
    };
    return Call{run, parts * gemm.scratch_bytes()};
  }

  void gradient([[maybe_unused]] Backward& backward) const override {
    const Edge a = backward.node().inputs[0];
    const Edge b = backward.node().inputs[1];
    const Edge g = backward.upstream_edge();
    const bool is_batched = a->shape.rank() != 2 || b->shape.rank() != 2;
    if (backward.wants(0)) {
      const Edge da =
          transpose_a_ ? add_matmul<T>(b, g, transpose_b_, true) : add_matmul<T>(g, b, false, !transpose_b_);
      backward.give(0, is_batched ? sum_like(da, a) : da);
    }
    if (backward.wants(1)) {
      const Edge db =
          transpose_b_ ? add_matmul<T>(g, a, true, transpose_a_) : add_matmul<T>(a, g, !transpose_a_, false);
      backward.give(1, is_batched ? sum_like(db, b) : db);
    }
  }

 private:
  bool transpose_a_, transpose_b_;
};

template <class T> Edge add_matmul(Edge a, Edge b, bool transpose_a, bool transpose_b, Name name) {
  return add_node(make_op<MatMul<T>>(transpose_a, transpose_b), {a, b}, name).output();
}

template <class T, class U> constexpr bool check_matmul_dtypes() {
  static_assert(std::same_as<T, U>, "weft: the operands have different dtypes; convert one with weft::cast");
  static_assert(!std::same_as<T, U> || Floating<T> || Index<T>,
                "weft: matmul takes float, double, int32 or int64; use weft::cast");
  return std::same_as<T, U> && (Floating<T> || Index<T>);
}

}  // namespace WEFT_ISA
}  // namespace detail

inline namespace WEFT_ISA {

/// The matrix product over the last two axes, with either side transposed first; the axes before those broadcast.
template <Element T, Dim... A, Element U, Dim... B>
Tensor<T> matmul(Tensor<T, A...> a, Tensor<U, B...> b, const MatmulOptions& options, Location where = {}) {
  if constexpr (detail::check_matmul_dtypes<T, U>()) {
    return detail::Handles::wrap<Tensor<T>>(detail::add_matmul<T>(detail::edge_of(a, where), detail::edge_of(b, where),
                                                                  options.transpose_a, options.transpose_b,
                                                                  {options.name, where}));
  } else {
    return {};
  }
}

/// The matrix product under a name, whose static shape the compiler checks and derives.
template <Element T, Dim... A, Element U, Dim... B, std::convertible_to<std::string_view> Text>
auto matmul(Tensor<T, A...> a, Tensor<U, B...> b, const Text& name, Location where = {}) {
  constexpr detail::ProductShape product(detail::static_shape<A...>, detail::static_shape<B...>, false, false);
  static_assert(product.are_matrices, "weft: matmul needs operands with at least two axes");
  static_assert(product.inner_sizes_agree, "weft: the inner dimensions of matmul's operands differ");
  static_assert(product.batch.has_value(), "weft: the batch axes of matmul's operands do not broadcast");
  return detail::TensorOf<T, detail::product_shape<Tensor<T, A...>, Tensor<U, B...>>>(
      matmul(a, b, MatmulOptions{.name = std::string(std::string_view(name))}, where), where);
}

/// The matrix product, whose static shape the compiler checks and derives.
template <Element T, Dim... A, Element U, Dim... B>
auto matmul(Tensor<T, A...> a, Tensor<U, B...> b, Location where = {}) {
  return matmul(a, b, std::string_view(), where);
}

}  // namespace WEFT_ISA
}  // namespace weft
// ---- weft/ops/nn_ops.hpp
// Convolutions, images, special functions, sampling and custom ops.

// ---- weft/ops/convolution.hpp

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <string>
#include <utility>

// ---- weft/kernel/convolution_filter.hpp

#include <algorithm>
#include <array>
#include <cstddef>
#include <vector>

// ---- weft/kernel/channels.hpp

#include <cstddef>
#include <type_traits>

namespace weft::detail::inline WEFT_ISA {

/// Some neighbouring channels of a pixel: a vector of them, or a single one.
template <class V> struct Channels {
  using T = simd::Lane<V>;

  static V splat(T value) { return V(value); }

  V load(const T* pixel) const {
    if constexpr (std::is_same_v<V, T>) {
      return pixel[first];
    } else {
      return V::load_unaligned(pixel + first);
    }
  }
  void store(T* pixel, const V& value) const {
    if constexpr (std::is_same_v<V, T>) {
      pixel[first] = value;
    } else {
      value.store_unaligned(pixel + first);
    }
  }
  void add(T* pixel, const V& value) const { store(pixel, load(pixel) + value); }

  std::size_t first;
};

/// Calls `visit(channels)` on whole vectors of a pixel's channels, and then on each one that is left.
/// Inlining keeps what `visit` captures in registers, since a vector store could alias any memory.
template <class T, class Visit> [[gnu::always_inline]] inline void for_channels(std::size_t count, const Visit& visit) {
  std::size_t first = 0;
  for (; first + lanes<T> <= count; first += lanes<T>) visit(Channels<Batch<T>>{first});
  for (; first < count; ++first) visit(Channels<T>{first});
}

}  // namespace weft::detail::inline WEFT_ISA
// ---- weft/kernel/convolution.hpp

#include <algorithm>
#include <array>
#include <cstddef>
#include <vector>

// ---- weft/kernel/convolution_thin.hpp

#include <array>
#include <cstddef>
#include <span>

namespace weft::detail::inline WEFT_ISA {

/// Taps that are neighbours both in the source and in the packed filter.
struct TapRun {
  std::size_t source, filter_row, depth;
};

/// One channel of a tile's pixels, with vectors along the taps, for results with too few channels to fill one.
template <class T>
std::array<T, tile_rows> dot_windows(const T* const* corners, std::span<const TapRun> runs, const T* weights) {
  using V = Batch<T>;
  std::array<V, tile_rows> sums;
  std::array<T, tile_rows> totals{};
#pragma GCC unroll 8
  for (std::size_t row = 0; row < tile_rows; ++row) sums[row] = V(T{0});
  for (const TapRun& run : runs) {
    const T* weight = weights + run.filter_row;
    const std::size_t end = run.source + run.depth;
    std::size_t at = run.source;
    for (; at + V::size <= end; at += V::size, weight += V::size) {
      const V right = V::load_unaligned(weight);
#pragma GCC unroll 8
      for (std::size_t row = 0; row < tile_rows; ++row)
        sums[row] = xsimd::fma(V::load_unaligned(corners[row] + at), right, sums[row]);
    }
    for (; at < end; ++at, ++weight) {
#pragma GCC unroll 8
      for (std::size_t row = 0; row < tile_rows; ++row) totals[row] += corners[row][at] * *weight;
    }
  }
#pragma GCC unroll 8
  for (std::size_t row = 0; row < tile_rows; ++row) totals[row] += xsimd::reduce_add(sums[row]);
  return totals;
}

}  // namespace weft::detail::inline WEFT_ISA
// ---- weft/kernel/window.hpp

#include <algorithm>
#include <cstddef>

// The geometry of a window that slides over NHWC images.
namespace weft::detail {

/// One axis of the slide. `before` is the padding in front of the input.
struct WindowAxis {
  std::size_t input, output, taps, stride, dilation, before;

  std::size_t extent() const { return (taps - 1) * dilation + 1; }
  /// The input position that a tap reads, which must not be padding.
  std::size_t source(std::size_t position, std::size_t tap) const {
    return position * stride + tap * dilation - before;
  }
  /// The taps that are not padding at an output position.
  Range taps_inside(std::size_t position) const { return inside(position * stride, dilation, taps); }
  /// The output positions at which a tap is not padding.
  Range positions_inside(std::size_t tap) const { return inside(tap * dilation, stride, output); }

 private:
  Range inside(std::size_t start, std::size_t step, std::size_t count) const {
    const auto steps_to = [&](std::size_t edge) {
      if (edge <= start) return std::size_t{0};
      return std::min(count, step == 1 ? edge - start : ceil_div(edge - start, step));
    };
    return {steps_to(before), steps_to(before + input)};
  }
};

struct SlidingWindow {
  std::size_t batch;
  WindowAxis rows, columns;

  std::size_t taps() const { return rows.taps * columns.taps; }
  std::size_t input_pixels() const { return batch * rows.input * columns.input; }
  std::size_t output_pixels() const { return batch * rows.output * columns.output; }
};

/// The taps of one placement of a window that fall on the image.
struct Placement {
  /// The pixel that tap `(i, j)` reads, counted through the whole batch.
  std::size_t source(std::size_t i, std::size_t j) const { return corner + i * row_step + j * column_step; }

  std::size_t output;
  Range rows, columns;
  std::size_t corner, row_step, column_step;
};

/// Calls `visit(placement)` for each pixel of some lines of the output, which are counted through the whole batch.
template <class Visit> void for_each_placement(const SlidingWindow& window, Range lines, const Visit& visit) {
  const auto [batch, rows, columns] = window;
  for (std::size_t line = lines.begin; line < lines.end; ++line) {
    const std::size_t y = line % rows.output;
    const Range row_taps = rows.taps_inside(y);
    // A corner in the padding wraps around, and back again when a tap is added.
    const std::size_t top = (line / rows.output * rows.input + rows.source(y, 0)) * columns.input;
    for (std::size_t x = 0; x < columns.output; ++x) {
      visit(Placement{line * columns.output + x, row_taps, columns.taps_inside(x), top + columns.source(x, 0),
                      rows.dilation * columns.input, columns.dilation});
    }
  }
}

/// Copies a batch of images into the middle of larger ones that are otherwise zero.
struct ImagePadding {
  std::size_t batch, height, width, channels;
  std::size_t top, left, padded_height, padded_width;

  bool is_needed() const { return padded_height != height || padded_width != width; }
  std::size_t line_size() const { return padded_width * channels; }
  std::size_t image_size() const { return padded_height * line_size(); }
  /// The elements of the copy; throws if they overflow.
  std::size_t size() const { return is_needed() ? count_of({batch, padded_height, padded_width, channels}) : 0; }

  /// The padded images: `images` themselves, or their copy in `copy`.
  template <class T> const T* apply(const T* images, T* copy, std::size_t parts, ThreadPool& pool) const {
    if (!is_needed()) return images;
    pool.run(parts, [&](std::size_t part) {
      const Range lines = share_of(batch * padded_height, parts, part);
      for (std::size_t line = lines.begin; line < lines.end; ++line) {
        const std::size_t y = line % padded_height;
        T* const end = copy + (line + 1) * line_size();
        T* out = end - line_size();
        if (y >= top && y < top + height) {
          out = std::fill_n(out, left * channels, T{0});
          out =
              std::copy_n(images + (line / padded_height * height + y - top) * width * channels, width * channels, out);
        }
        std::fill(out, end, T{0});
      }
    });
    return copy;
  }
};

/// The padding that puts every tap of a window on a pixel.
inline ImagePadding padding_for(const SlidingWindow& window, std::size_t channels) {
  const auto padded = [](const WindowAxis& axis) {
    return std::max(axis.before + axis.input, (axis.output - 1) * axis.stride + axis.extent());
  };
  const auto [batch, rows, columns] = window;
  return {batch, rows.input, columns.input, channels, rows.before, columns.before, padded(rows), padded(columns)};
}

}  // namespace weft::detail

// Convolution and its transpose as products whose left side is read in place from padded NHWC images.
namespace weft::detail::inline WEFT_ISA {

/// A convolution's geometry with the last two sizes of its filter. No tensor of it is empty.
struct ConvolutionSizes {
  SlidingWindow window;
  std::size_t in_channels, out_channels;

  std::size_t filter_size() const { return window.taps() * in_channels * out_channels; }
  template <class T> double cycles() const {
    return static_cast<double>(window.output_pixels()) * static_cast<double>(window.taps() * in_channels) *
           static_cast<double>(ceil_div(out_channels, lanes<T>)) / 2;
  }
};

/// Computes the features of images, or if `transposed` the gradient of the images from that of the features.
template <class T> class WindowProduct {
 public:
  WindowProduct(const ConvolutionSizes& sizes, bool transposed, std::size_t threads)
      : sizes_(sizes),
        transposed_(transposed),
        width_(transposed ? sizes.in_channels : sizes.out_channels),
        padding_(transposed ? feature_padding() : padding_for(sizes.window, sizes.in_channels)),
        padded_bytes_(round_up(padding_.size() * sizeof(T), alignment)),
        parts_(parts_for(sizes.cycles<T>(), threads)) {
    transposed ? plan_transposed() : plan_forward();
    packed_bytes_ = round_up(depth_ * round_up(width_, tile_width) * sizeof(T), alignment);
    part_bytes_ = round_up(sizes.window.taps() * sizeof(Strip<T>), alignment);
  }

  std::size_t scratch_bytes() const { return padded_bytes_ + packed_bytes_ + parts_ * part_bytes_; }

  void run(const T* source, const T* filter, T* out, std::byte* scratch, ThreadPool& pool) const {
    const T* padded = padding_.apply(source, reinterpret_cast<T*>(scratch), parts_, pool);
    auto* panels = reinterpret_cast<T*>(scratch + padded_bytes_);
    pack(filter, panels);
    pool.run(parts_, [&](std::size_t part) {
      auto* strips = reinterpret_cast<Strip<T>*>(scratch + padded_bytes_ + packed_bytes_ + part * part_bytes_);
      for (const Sweep& sweep : sweeps_) {
        const Range pixels = share_of(padding_.batch * sweep.rows * sweep.columns, parts_, part, tile_rows);
        for (std::size_t first = pixels.begin; first < pixels.end; first += block_pixels) {
          multiply_block(sweep, {first, std::min(first + block_pixels, pixels.end)}, padded, panels, out, strips);
        }
      }
    });
  }

 private:
  static constexpr std::size_t tile_width = tile_columns<T>;
  // So many pixels use a panel of the filter while it is in the cache.
  static constexpr std::size_t block_pixels = 16 * tile_rows;

  /// Where the pixels of a sweep lie in a tensor.
  struct Grid {
    std::size_t first, image, row, column;
    std::size_t at(std::size_t n, std::size_t y, std::size_t x) const {
      return first + n * image + y * row + x * column;
    }
  };

  /// Results that all use the same taps. With a stride, a transposed convolution has one sweep for each phase.
  struct Sweep {
    std::size_t rows, columns;
    Grid source, target;
    std::vector<TapRun> runs{};
  };

  static std::size_t reach_before(const WindowAxis& axis) { return (axis.extent() - 1 - axis.before) / axis.stride; }

  ImagePadding feature_padding() const {
    const auto padded = [](const WindowAxis& axis) {
      return reach_before(axis) + std::max(axis.output, (axis.input - 1 + axis.before) / axis.stride + 1);
    };
    const auto [batch, rows, columns] = sizes_.window;
    return {
        batch,        rows.output,    columns.output, sizes_.out_channels, reach_before(rows), reach_before(columns),
        padded(rows), padded(columns)};
  }

  /// Whether vectors are fuller along the source's channels than along the result's.
  bool is_thin() const { return 2 * width_ < lanes<T> && padding_.channels >= 2 * lanes<T>; }

  void add_tap(Sweep& sweep, std::size_t y, std::size_t x) {
    const std::size_t source = y * padding_.line_size() + x * padding_.channels;
    if (sweep.runs.empty() || sweep.runs.back().source + sweep.runs.back().depth != source) {
      sweep.runs.push_back({source, depth_, 0});
    }
    sweep.runs.back().depth += padding_.channels;
    depth_ += padding_.channels;
  }

  void plan_forward() {
    const auto [batch, rows, columns] = sizes_.window;
    const Grid source{0, padding_.image_size(), rows.stride * padding_.line_size(), columns.stride * padding_.channels};
    const Grid target{0, rows.output * columns.output * width_, columns.output * width_, width_};
    sweeps_.push_back({rows.output, columns.output, source, target});
    for (std::size_t i = 0; i < rows.taps; ++i) {
      for (std::size_t j = 0; j < columns.taps; ++j) add_tap(sweeps_[0], i * rows.dilation, j * columns.dilation);
    }
  }

  void plan_transposed() {
    const auto [batch, rows, columns] = sizes_.window;
    // A tap reaches a phase if this is a whole number of strides, which is then its place in the padded features.
    const auto distance = [](const WindowAxis& axis, std::size_t phase, std::size_t tap) {
      return (reach_before(axis) + 1) * axis.stride + phase + axis.before - tap * axis.dilation;
    };
    const std::size_t line = columns.input * width_;
    for (std::size_t y = 0; y < std::min(rows.stride, rows.input); ++y) {
      for (std::size_t x = 0; x < std::min(columns.stride, columns.input); ++x) {
        sweeps_.push_back({ceil_div(rows.input - y, rows.stride),
                           ceil_div(columns.input - x, columns.stride),
                           {0, padding_.image_size(), padding_.line_size(), padding_.channels},
                           {y * line + x * width_, rows.input * line, rows.stride * line, columns.stride * width_}});
        for (std::size_t tap = sizes_.window.taps(); tap-- > 0;) {
          const std::size_t down = distance(rows, y, tap / columns.taps);
          const std::size_t across = distance(columns, x, tap % columns.taps);
          if (down % rows.stride != 0 || across % columns.stride != 0) continue;
          add_tap(sweeps_.back(), down / rows.stride - 1, across / columns.stride - 1);
          tap_order_.push_back(tap);
        }
      }
    }
  }

  void pack(const T* filter, T* panels) const {
    using In = Matrix<const T>;
    if (is_thin()) return pack_by_channel(filter, panels);
    if (!transposed_) return pack_panels(In::row_major(filter, depth_, width_), panels);
    const std::size_t whole = width_ / tile_width * tile_width;
    if (whole < width_) std::fill_n(panels + whole * depth_, tile_width * depth_, T{0});
    const std::size_t depth = sizes_.out_channels;
    for (std::size_t k = 0; k < tap_order_.size(); ++k) {
      const In tap = In::row_major(filter + tap_order_[k] * width_ * depth, width_, depth).transposed();
      for (std::size_t j = 0; j < width_; j += tile_width) {
        copy_to_rows(tap.block(0, j, depth, std::min(tile_width, width_ - j)),
                     panels + j * depth_ + k * depth * tile_width, tile_width);
      }
    }
  }

  /// Lays the filter out as one row for each channel of the result.
  void pack_by_channel(const T* filter, T* rows) const {
    if (!transposed_)
      return copy_to_rows(Matrix<const T>::row_major(filter, depth_, width_).transposed(), rows, depth_);
    const std::size_t depth = sizes_.out_channels;
    for (std::size_t k = 0; k < tap_order_.size(); ++k) {
      copy_to_rows(Matrix<const T>::row_major(filter + tap_order_[k] * width_ * depth, width_, depth), rows + k * depth,
                   depth_);
    }
  }

  void multiply_block(const Sweep& sweep, Range pixels, const T* source, const T* panels, T* out,
                      Strip<T>* strips) const {
    // The spare rows of the last tile read its last pixel again.
    std::array<const T*, block_pixels + tile_rows> from;
    std::array<T*, block_pixels> to;
    std::size_t x = pixels.begin % sweep.columns;
    std::size_t y = pixels.begin / sweep.columns % sweep.rows;
    std::size_t n = pixels.begin / sweep.columns / sweep.rows;
    for (std::size_t i = 0; i < pixels.size(); ++i) {
      from[i] = source + sweep.source.at(n, y, x);
      to[i] = out + sweep.target.at(n, y, x);
      if (++x < sweep.columns) continue;
      x = 0;
      if (++y < sweep.rows) continue;
      y = 0;
      ++n;
    }
    std::fill_n(from.data() + pixels.size(), tile_rows, from[pixels.size() - 1]);
    if (is_thin()) return multiply_by_windows(sweep, pixels.size(), from.data(), panels, to.data());
    multiply_by_tiles(sweep, pixels.size(), from.data(), panels, to.data(), strips);
  }

  void multiply_by_windows(const Sweep& sweep, std::size_t pixels, const T* const* from, const T* filter,
                           T* const* to) const {
    for (std::size_t i = 0; i < pixels; i += tile_rows) {
      for (std::size_t j = 0; j < width_; ++j) {
        const std::array sums = dot_windows(from + i, sweep.runs, filter + j * depth_);
        for (std::size_t row = 0; row < std::min(tile_rows, pixels - i); ++row) to[i + row][j] = sums[row];
      }
    }
  }

  void multiply_by_tiles(const Sweep& sweep, std::size_t pixels, const T* const* from, const T* panels, T* const* to,
                         Strip<T>* strips) const {
    const std::size_t count = sweep.runs.size();
    for (std::size_t j = 0; j < width_; j += tile_width) {
      const std::size_t columns = std::min(tile_width, width_ - j);
      for (std::size_t k = 0; k < count; ++k) {
        const TapRun& run = sweep.runs[k];
        strips[k] = {{}, 1, panels + j * depth_ + run.filter_row * tile_width, tile_width, run.depth};
      }
      for (std::size_t i = 0, rows = 0; i < pixels; i += rows) {
        rows = next_tile_rows(pixels - i);
        for (std::size_t k = 0; k < count; ++k) {
          const std::size_t offset = sweep.runs[k].source;
#pragma GCC unroll 8
          for (std::size_t row = 0; row < tile_rows; ++row) strips[k].a[row] = from[i + row] + offset;
        }
        multiply_into(strips, count, {to[i] + j, sweep.target.column, rows, columns, false}, &to[i]);
      }
    }
  }

  /// A tile that goes past the end of a strided line has unevenly spaced rows, so it is stored through a buffer.
  static void multiply_into(const Strip<T>* strips, std::size_t count, const TileTarget<T>& target, T* const* pixels) {
    bool is_even = true;
    for (std::size_t row = 1; row < target.rows; ++row) {
      is_even &= static_cast<std::size_t>(pixels[row] - pixels[row - 1]) == target.row_stride;
    }
    if (is_even) return multiply_strips(strips, count, target);
    std::array<T, tile_rows * tile_width> tile;
    multiply_strips(strips, count, {tile.data(), tile_width, target.rows, target.columns, false});
    for (std::size_t row = 0; row < target.rows; ++row) {
      std::copy_n(tile.data() + row * tile_width, target.columns, pixels[row] + (target.c - pixels[0]));
    }
  }

  ConvolutionSizes sizes_;
  bool transposed_;
  std::size_t width_;
  ImagePadding padding_;
  std::size_t padded_bytes_, parts_;
  std::size_t depth_ = 0, packed_bytes_ = 0, part_bytes_ = 0;
  std::vector<Sweep> sweeps_;
  std::vector<std::size_t> tap_order_;
};

}  // namespace weft::detail::inline WEFT_ISA

namespace weft::detail::inline WEFT_ISA {

/// The gradient of a filter: a product along the pixels, in which each row of a tile follows one channel of one tap
/// through the padded images.
template <class T> class FilterProduct {
 public:
  FilterProduct(const ConvolutionSizes& sizes, std::size_t threads)
      : sizes_(sizes),
        padding_(padding_for(sizes.window, sizes.in_channels)),
        padded_bytes_(round_up(padding_.size() * sizeof(T), alignment)),
        parts_(parts_for(sizes.cycles<T>(), threads)) {
    const auto [batch, rows, columns] = sizes.window;
    for (std::size_t tap = 0; tap < sizes.window.taps(); ++tap) {
      const std::size_t offset = tap / columns.taps * rows.dilation * padding_.line_size() +
                                 tap % columns.taps * columns.dilation * sizes.in_channels;
      for (std::size_t channel = 0; channel < sizes.in_channels; ++channel) offsets_.push_back(offset + channel);
    }
    // Threads that share out the pixels each need a filter of their own to add to.
    splits_pixels_ = parts_ > 1 && sizes.window.output_pixels() >= parts_ * offsets_.size();
    panel_bytes_ = round_up(block_pixels * round_up(sizes.out_channels, tile_width) * sizeof(T), alignment);
    part_bytes_ =
        panel_bytes_ + strip_bytes + (splits_pixels_ ? round_up(sizes.filter_size() * sizeof(T), alignment) : 0);
  }

  std::size_t scratch_bytes() const { return padded_bytes_ + parts_ * part_bytes_; }

  void run(const T* images, const T* features, T* filter, std::byte* scratch, ThreadPool& pool) const {
    const T* padded = padding_.apply(images, reinterpret_cast<T*>(scratch), parts_, pool);
    const auto memory_of = [&](std::size_t part) { return scratch + padded_bytes_ + part * part_bytes_; };
    const auto total_of = [&](std::size_t part) {
      return splits_pixels_ && part > 0 ? reinterpret_cast<T*>(memory_of(part) + panel_bytes_ + strip_bytes) : filter;
    };
    const std::size_t count = sizes_.window.output_pixels();
    pool.run(parts_, [&](std::size_t part) {
      const Range pixels = splits_pixels_ ? share_of(count, parts_, part) : Range{0, count};
      const Range rows =
          splits_pixels_ ? Range{0, offsets_.size()} : share_of(offsets_.size(), parts_, part, tile_rows);
      for (std::size_t first = pixels.begin; first < pixels.end; first += block_pixels) {
        add_block({first, std::min(first + block_pixels, pixels.end)}, rows, padded, features, total_of(part),
                  first > pixels.begin, memory_of(part));
      }
    });
    for (std::size_t part = 1; splits_pixels_ && part < parts_; ++part) {
      for_channels<T>(sizes_.filter_size(), [&](auto some) { some.add(filter, some.load(total_of(part))); });
    }
  }

 private:
  static constexpr std::size_t tile_width = tile_columns<T>;
  static constexpr std::size_t block_pixels = 256;
  static constexpr std::size_t strip_bytes = round_up(block_pixels * sizeof(Strip<T>), alignment);

  void add_block(Range pixels, Range filter_rows, const T* images, const T* features, T* filter, bool add,
                 std::byte* memory) const {
    const auto [batch, rows, columns] = sizes_.window;
    const std::size_t width = sizes_.out_channels;
    auto* panels = reinterpret_cast<T*>(memory);
    auto* strips = reinterpret_cast<Strip<T>*>(memory + panel_bytes_);
    pack_panels(Matrix<const T>::row_major(features + pixels.begin * width, pixels.size(), width), panels);

    // Each line of the block is a strip.
    std::array<const T*, block_pixels> starts;
    std::size_t count = 0;
    const std::size_t step = columns.stride * sizes_.in_channels;
    for (std::size_t pixel = pixels.begin; pixel < pixels.end; pixel += strips[count++].depth) {
      const std::size_t line = pixel / columns.output;
      const std::size_t x = pixel % columns.output;
      starts[count] = images + line / rows.output * padding_.image_size() +
                      line % rows.output * rows.stride * padding_.line_size() + x * step;
      strips[count] = {{}, step, nullptr, tile_width, std::min(columns.output - x, pixels.end - pixel)};
    }

    for (std::size_t i = filter_rows.begin, height = 0; i < filter_rows.end; i += height) {
      height = next_tile_rows(filter_rows.end - i);
      for (std::size_t row = 0; row < tile_rows; ++row) {
        const std::size_t offset = offsets_[i + std::min(row, height - 1)];
        for (std::size_t k = 0; k < count; ++k) strips[k].a[row] = starts[k] + offset;
      }
      const T* panel = panels;
      for (std::size_t j = 0; j < width; j += tile_width) {
        for (std::size_t k = 0; k < count; panel += strips[k++].depth * tile_width) strips[k].b = panel;
        multiply_strips(strips, count, {filter + i * width + j, width, height, std::min(tile_width, width - j), add});
      }
    }
  }

  ConvolutionSizes sizes_;
  ImagePadding padding_;
  std::size_t padded_bytes_, parts_;
  std::size_t panel_bytes_ = 0, part_bytes_ = 0;
  bool splits_pixels_ = false;
  /// For each row of the filter, where it reads relative to a window's corner.
  std::vector<std::size_t> offsets_;
};

}  // namespace weft::detail::inline WEFT_ISA
// ---- weft/kernel/depthwise.hpp

#include <algorithm>
#include <cstddef>
#include <numeric>

namespace weft::detail::inline WEFT_ISA {

/// Depthwise convolution, for which `out_channels` is the multiplier. Above 1, the images' channels are repeated
/// first, so that all three tensors line up in vectors.
template <class T> class Depthwise {
 public:
  Depthwise(const ConvolutionSizes& sizes, std::size_t threads)
      : window_(sizes.window),
        multiplier_(sizes.out_channels),
        channels_(sizes.in_channels * sizes.out_channels),
        parts_(parts_for(
            static_cast<double>(window_.output_pixels()) * static_cast<double>(sizes.filter_size()) * 2 / lanes<T>,
            threads)),
        repeated_bytes_(
            multiplier_ == 1 ? 0 : round_up(count_of({window_.input_pixels(), channels_}) * sizeof(T), alignment)),
        total_bytes_(round_up(sizes.filter_size() * sizeof(T), alignment)) {}

  std::size_t scratch_bytes() const { return repeated_bytes_ + parts_ * total_bytes_; }

  void features(const T* images, const T* filter, T* out, std::byte* scratch, ThreadPool& pool) const {
    images = repeated(images, scratch);
    pool.run(parts_, [&](std::size_t part) {
      for_each_placement(window_, share_of(lines(), parts_, part), [&](const Placement& at) {
        for_channels<T>(channels_, [&](auto some) {
          auto sum = some.splat(0);
          for (std::size_t i = at.rows.begin; i < at.rows.end; ++i) {
            for (std::size_t j = at.columns.begin; j < at.columns.end; ++j) {
              sum += some.load(images + at.source(i, j) * channels_) * some.load(filter + tap(i, j));
            }
          }
          some.store(out + at.output * channels_, sum);
        });
      });
    });
  }

  void image_gradient(const T* features, const T* filter, T* out, std::byte* scratch, ThreadPool& pool) const {
    const WindowAxis& rows = window_.rows;
    const std::size_t line_size = window_.columns.input * channels_;
    pool.run(parts_, [&](std::size_t part) {
      const Range share = share_of(window_.batch * rows.input, parts_, part);
      for (std::size_t line = share.begin; line < share.end; ++line) {
        T* const sums = multiplier_ == 1 ? out + line * line_size : reinterpret_cast<T*>(scratch) + line * line_size;
        std::fill_n(sums, line_size, T{0});
        const std::size_t padded = line % rows.input + rows.before;
        for (std::size_t i = 0; i < rows.taps && i * rows.dilation <= padded; ++i) {
          const std::size_t y = (padded - i * rows.dilation) / rows.stride;
          if (y * rows.stride + i * rows.dilation != padded || y >= rows.output) continue;
          spread_line(features + (line / rows.input * rows.output + y) * window_.columns.output * channels_,
                      filter + tap(i, 0), sums);
        }
        for (std::size_t i = 0; multiplier_ > 1 && i < line_size; i += multiplier_) {
          out[(line * line_size + i) / multiplier_] = std::accumulate(sums + i, sums + i + multiplier_, T{0});
        }
      }
    });
  }

  void filter_gradient(const T* images, const T* features, T* out, std::byte* scratch, ThreadPool& pool) const {
    images = repeated(images, scratch);
    const std::size_t size = window_.taps() * channels_;
    const auto total_of = [&](std::size_t part) {
      return part == 0 ? out : reinterpret_cast<T*>(scratch + repeated_bytes_ + part * total_bytes_);
    };
    pool.run(parts_, [&](std::size_t part) {
      std::fill_n(total_of(part), size, T{0});
      const Range share = share_of(lines(), parts_, part);
      for (std::size_t line = share.begin; line < share.end; ++line) add_line(line, images, features, total_of(part));
    });
    for (std::size_t part = 1; part < parts_; ++part) {
      for_channels<T>(size, [&](auto some) { some.add(out, some.load(total_of(part))); });
    }
  }

 private:
  std::size_t lines() const { return window_.batch * window_.rows.output; }
  std::size_t tap(std::size_t i, std::size_t j) const { return (i * window_.columns.taps + j) * channels_; }

  const T* repeated(const T* images, std::byte* scratch) const {
    if (multiplier_ == 1) return images;
    auto* copy = reinterpret_cast<T*>(scratch);
    const std::size_t count = window_.input_pixels() * (channels_ / multiplier_);
    for (std::size_t i = 0; i < count; ++i) std::fill_n(copy + i * multiplier_, multiplier_, images[i]);
    return copy;
  }

  /// Adds what one line of the features gives to one line of the images, through one row of the filter.
  void spread_line(const T* slopes, const T* weights, T* sums) const {
    // Local copies, which the compiler knows that no store changes.
    const WindowAxis columns = window_.columns;
    const std::size_t channels = channels_;
    for (std::size_t j = 0; j < columns.taps; ++j) {
      const Range positions = columns.positions_inside(j);
      for_channels<T>(channels, [=](auto some) {
        const auto weight = some.load(weights + j * channels);
        for (std::size_t x = positions.begin; x < positions.end; ++x) {
          some.add(sums + columns.source(x, j) * channels, weight * some.load(slopes + x * channels));
        }
      });
    }
  }

  void add_line(std::size_t line, const T* images, const T* features, T* total) const {
    const WindowAxis& rows = window_.rows;
    const WindowAxis& columns = window_.columns;
    const std::size_t y = line % rows.output;
    const T* slopes = features + line * columns.output * channels_;
    const Range taps = rows.taps_inside(y);
    for (std::size_t i = taps.begin; i < taps.end; ++i) {
      const T* pixels = images + (line / rows.output * rows.input + rows.source(y, i)) * columns.input * channels_;
      for (std::size_t j = 0; j < columns.taps; ++j) {
        const Range positions = columns.positions_inside(j);
        for_channels<T>(channels_, [&](auto some) {
          auto sum = some.splat(0);
          for (std::size_t x = positions.begin; x < positions.end; ++x) {
            sum += some.load(pixels + columns.source(x, j) * channels_) * some.load(slopes + x * channels_);
          }
          some.add(total + tap(i, j), sum);
        });
      }
    }
  }

  SlidingWindow window_;
  std::size_t multiplier_, channels_, parts_, repeated_bytes_, total_bytes_;
};

}  // namespace weft::detail::inline WEFT_ISA
// ---- weft/ops/sliding_window.hpp

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <initializer_list>
#include <limits>
#include <vector>

// The arguments and shape rules that ops on NHWC images share.
namespace weft {

/// `valid` keeps a window inside the image; `same` pads so that only the stride shrinks it.
enum class Padding : std::uint8_t { valid, same };

/// A height and a width, written as one number for both, as `{height, width}`, or as `{1, height, width, 1}`.
class Size2D {
 public:
  template <std::integral Integer> Size2D(Integer both) : list_{static_cast<Dim>(both)} {}
  Size2D(std::initializer_list<detail::AnyInteger> sizes) {
    for (const auto size : sizes) list_.push_back(size.value);
  }
  template <detail::IntegerRange Range> Size2D(const Range& sizes) : list_(sizes.begin(), sizes.end()) {}

  /// The size down the image.
  Dim height() const { return list_.at(list_.size() == 4 ? 1 : 0); }
  /// The size across the image.
  Dim width() const { return list_.at(list_.size() / 2); }

  /// Throws unless these are two positive 32-bit sizes; `what` names them in the message.
  void validate(const char* what) const {
    const std::size_t count = list_.size();
    const char* fault = nullptr;
    if (count != 1 && count != 2 && (count != 4 || list_[0] != 1 || list_[3] != 1)) {
      fault = "one number, {height, width} or {1, height, width, 1}";
    } else if (std::min(height(), width()) < 1) {
      fault = "positive";
    } else if (std::max(height(), width()) > std::numeric_limits<std::int32_t>::max()) {
      fault = "below 2^31";
    }
    if (fault != nullptr) detail::fail(what, " must be ", fault, ", not {", detail::comma_separated(list_), "}");
  }

 private:
  std::vector<Dim> list_;
};

namespace detail {

/// A shape that must have four axes, with that rank.
inline Shape four_axes(const Shape& shape, const char* what = "the input must be [batch, height, width, channels]") {
  if (shape.has_rank() && shape.rank() != 4) fail(what, ", but has shape ", shape);
  shape.num_elements();  // throws if the sizes overflow
  return shape.has_rank() ? shape : Shape::unknown(4);
}

/// The product of two sizes, either of which may be unknown.
inline Dim size_product(Dim a, Dim b) { return a == 0 || b == 0 ? 0 : Shape{a, b}.num_elements(); }

/// The kernel of an op that has nothing to add up.
inline Call zero_output(const Binding& binding) {
  const std::size_t bytes = count_of(binding.outputs[0]) * size_of(binding.node.output()->dtype);
  return {[bytes](const Frame& frame) { std::fill_n(frame.output<std::byte>(), bytes, std::byte{0}); }};
}

/// How a window moves.
struct Slide {
  Size2D strides = 1;
  Padding padding = Padding::valid;
  Size2D dilations = 1;

  /// The shape of the result for a window of `height` by `width` taps.
  Shape output_shape(const Shape& images, Dim height, Dim width, Dim channels) const {
    strides.validate("strides");
    dilations.validate("dilations");
    const auto positions = [&](Dim input, Dim taps, Dim stride, Dim dilation) {
      if (taps == 0) fail("the window is empty");
      const Dim extent = taps == None ? None : size_product(taps - 1, dilation) + 1;
      if (input == None || input == 0) return input;
      if (padding == Padding::same) return (input - 1) / stride + 1;
      if (extent > input) fail("a window that spans ", extent, " pixels does not fit an input of shape ", images);
      return extent == None ? None : (input - extent) / stride + 1;
    };
    return {images[0], positions(images[1], height, strides.height(), dilations.height()),
            positions(images[2], width, strides.width(), dilations.width()), channels};
  }

  /// The geometry for images that are not empty. Of an odd amount of padding, more goes after.
  SlidingWindow over(const Shape& images, Dim height, Dim width) const {
    const Shape output = output_shape(images, height, width, 1);
    const auto axis = [&](int index, Dim taps, Dim stride, Dim dilation) {
      const Dim excess = (output[index] - 1) * stride + (taps - 1) * dilation + 1 - images[index];
      const auto size = [](Dim value) { return static_cast<std::size_t>(std::max<Dim>(value, 0)); };
      return WindowAxis{size(images[index]), size(output[index]), size(taps),
                        size(stride),        size(dilation),      size(excess / 2)};
    };
    return {static_cast<std::size_t>(images[0]), axis(1, height, strides.height(), dilations.height()),
            axis(2, width, strides.width(), dilations.width())};
  }
};

}  // namespace detail
}  // namespace weft

namespace weft {
namespace nn {

/// The keyword arguments of `conv2d` and `depthwise_conv2d`.
struct ConvolutionOptions {
  Size2D strides = 1;
  Padding padding = Padding::valid;
  Size2D dilations = 1;
  std::string name{};
};

/// The keyword arguments of `conv2d_transpose`, which as in TensorFlow pads by default.
struct TransposedConvolutionOptions {
  Size2D strides = 1;
  Padding padding = Padding::same;
  Size2D dilations = 1;
  std::string name{};
};

}  // namespace nn

namespace detail::inline WEFT_ISA {

/// A convolution ties three tensors together. It and its two gradients each compute one from the other two.
enum ConvolutionRole : std::uint8_t { images_role, filter_role, features_role };

/// The inputs of the op that computes a role: the source, then the weights. A third input lends only its shape.
inline constexpr std::array<std::array<ConvolutionRole, 2>, 3> convolution_inputs{
    {{features_role, filter_role}, {images_role, features_role}, {images_role, filter_role}}};

template <class T> struct DenseFilter {
  static constexpr std::array names{"Conv2DBackpropInput", "Conv2DBackpropFilter", "Conv2D"};
  static Dim feature_channels(const Shape& filter) { return filter[3]; }

  static Call lower(ConvolutionRole role, const ConvolutionSizes& sizes, std::size_t threads) {
    const auto call = [](const auto& product) {
      const auto run = [product](const Frame& frame) {
        product.run(frame.input<T>(0), frame.input<T>(1), frame.output<T>(), frame.scratch, frame.pool);
      };
      return Call{run, product.scratch_bytes()};
    };
    if (role == filter_role) return call(FilterProduct<T>(sizes, threads));
    return call(WindowProduct<T>(sizes, role == images_role, threads));
  }
};

template <class T> struct DepthwiseFilter {
  static constexpr std::array names{"DepthwiseConv2dNativeBackpropInput", "DepthwiseConv2dNativeBackpropFilter",
                                    "DepthwiseConv2dNative"};
  static Dim feature_channels(const Shape& filter) { return size_product(filter[2], filter[3]); }

  static Call lower(ConvolutionRole role, const ConvolutionSizes& sizes, std::size_t threads) {
    constexpr std::array passes{&Depthwise<T>::image_gradient, &Depthwise<T>::filter_gradient, &Depthwise<T>::features};
    const Depthwise<T> kernel(sizes, threads);
    const auto run = [kernel, pass = passes[role]](const Frame& frame) {
      (kernel.*pass)(frame.input<T>(0), frame.input<T>(1), frame.output<T>(), frame.scratch, frame.pool);
    };
    return {run, kernel.scratch_bytes()};
  }
};

template <class T, template <class> class Filter> class Convolution final : public Op {
 public:
  /// Without a third input, `shape` is what is known of the result's.
  Convolution(ConvolutionRole role, Slide slide, const Shape& shape = Shape::unknown())
      : Op(Filter<T>::names[role], {dtype_of<T>}, {.uses = {Use::value, Use::value, Use::shape}}),
        role_(role),
        slide_(std::move(slide)),
        shape_(shape) {}

  Shapes infer(const Shapes& inputs) const override { return {shapes_by_role(inputs)[role_]}; }

  Kernel lower(const Binding& binding) const override {
    const auto [images, filter, features] = shapes_by_role(binding.inputs);
    if (count_of(images) == 0 || count_of(filter) == 0) return zero_output(binding);
    const ConvolutionSizes sizes{slide_.over(images, filter[0], filter[1]), static_cast<std::size_t>(filter[2]),
                                 static_cast<std::size_t>(filter[3])};
    return Filter<T>::lower(role_, sizes, binding.threads());
  }

  void gradient(Backward& backward) const override {
    std::array<Edge, 3> tensors{};
    tensors[role_] = backward.upstream_edge();
    for (std::size_t i = 0; i < 2; ++i) tensors[convolution_inputs[role_][i]] = backward.node().inputs[i];
    for (std::size_t i = 0; i < 2; ++i) {
      if (!backward.wants(i)) continue;
      const ConvolutionRole role = convolution_inputs[role_][i];
      const Edges inputs{tensors[convolution_inputs[role][0]], tensors[convolution_inputs[role][1]], tensors[role]};
      backward.give(i, add_node(make_op<Convolution>(role, slide_), inputs, {}).output());
    }
  }

 private:
  std::array<Shape, 3> shapes_by_role(const Shapes& inputs) const {
    std::array<Shape, 3> given;
    given[role_] = inputs.size() > 2 ? inputs[2] : shape_;
    for (std::size_t i = 0; i < 2; ++i) given[convolution_inputs[role_][i]] = inputs[i];
    Shape images = four_axes(given[images_role], "the images must be [batch, height, width, channels]");
    Shape filter = four_axes(given[filter_role], "the filter must be [height, width, in channels, out channels]");
    const Shape features = four_axes(given[features_role]);
    if (images[3] != filter[2] && images[3] != None && filter[2] != None) {
      fail("images of shape ", images, " and a filter of shape ", filter, " differ in their channels");
    }
    images = images.with(3, std::max(images[3], filter[2]));
    filter = filter.with(2, images[3]);
    if (images[0] == None) images = images.with(0, features[0]);
    if (role_ == images_role && inputs.size() == 2) images = with_default_sides(images, filter, features);
    const Shape result = slide_.output_shape(images, filter[0], filter[1], Filter<T>::feature_channels(filter));
    if (!result.is_compatible_with(features)) {
      fail("convolving shape ", images, " with a filter of shape ", filter, " gives ", result, ", not ", features);
    }
    return {images, filter, result.merge_with(features)};
  }

  /// Fills in the height and width that a transposed convolution was not told, as Keras chooses them.
  Shape with_default_sides(Shape images, const Shape& filter, const Shape& features) const {
    slide_.output_shape(Shape::unknown(4), filter[0], filter[1], None);  // checks the arguments
    for (const int axis : {1, 2}) {
      if (images[axis] != None || features[axis] == None || filter[axis - 1] == None) continue;
      const Dim stride = axis == 1 ? slide_.strides.height() : slide_.strides.width();
      const Dim dilation = axis == 1 ? slide_.dilations.height() : slide_.dilations.width();
      const bool overhangs = slide_.padding == Padding::valid && features[axis] > 0;
      const Dim overhang = overhangs ? std::max<Dim>((filter[axis - 1] - 1) * dilation + 1 - stride, 0) : 0;
      images = images.with(axis, size_product(features[axis], stride) + overhang);
    }
    return images;
  }

  ConvolutionRole role_;
  Slide slide_;
  Shape shape_;
};

template <class T, template <class> class Filter>
Tensor<T> add_convolution(ConvolutionRole role, const Tensor<T>& source, const Tensor<T>& filter, const Shape& shape,
                          const nn::ConvolutionOptions& options, const char* default_name, Location where) {
  const Slide slide{options.strides, options.padding, options.dilations};
  return add_op<Tensor<T>>(make_op<Convolution<T, Filter>>(role, slide, shape),
                           {edge_of(source, where), edge_of(filter, where)},
                           Name(options.name, where).value_or(default_name));
}

}  // namespace detail::inline WEFT_ISA

namespace nn::inline WEFT_ISA {

/// Slides a `[height, width, in channels, out channels]` filter over NHWC images.
template <Floating T, Dim... X, Dim... F>
Tensor<T> conv2d(Tensor<T, X...> input, Tensor<T, F...> filter, const ConvolutionOptions& options = {},
                 Location where = {}) {
  return detail::add_convolution<T, detail::DenseFilter>(detail::features_role, input, filter, Shape::unknown(),
                                                         options, "Conv2D", where);
}

/// `conv2d` with TensorFlow's positional arguments.
template <Floating T, Dim... X, Dim... F>
Tensor<T> conv2d(Tensor<T, X...> input, Tensor<T, F...> filter, const Size2D& strides, Padding padding,
                 Name name = {}) {
  return nn::conv2d(input, filter, {strides, padding, 1, std::string(name.text())}, name.location());
}

/// Convolves each channel on its own with a `[height, width, channels, multiplier]` filter.
template <Floating T, Dim... X, Dim... F>
Tensor<T> depthwise_conv2d(Tensor<T, X...> input, Tensor<T, F...> filter, const ConvolutionOptions& options = {},
                           Location where = {}) {
  return detail::add_convolution<T, detail::DepthwiseFilter>(detail::features_role, input, filter, Shape::unknown(),
                                                             options, "depthwise", where);
}

/// `depthwise_conv2d` with TensorFlow's positional arguments.
template <Floating T, Dim... X, Dim... F>
Tensor<T> depthwise_conv2d(Tensor<T, X...> input, Tensor<T, F...> filter, const Size2D& strides, Padding padding,
                           Name name = {}) {
  return nn::depthwise_conv2d(input, filter, {strides, padding, 1, std::string(name.text())}, name.location());
}

/// The transpose of a `conv2d` over images of `output_shape`, in which any size may be `None` to be worked out.
template <Floating T, Dim... X, Dim... F>
Tensor<T> conv2d_transpose(Tensor<T, X...> input, Tensor<T, F...> filter, const Shape& output_shape,
                           const TransposedConvolutionOptions& options = {}, Location where = {}) {
  return detail::add_convolution<T, detail::DenseFilter>(
      detail::images_role, input, filter, output_shape,
      {options.strides, options.padding, options.dilations, options.name}, "conv2d_transpose", where);
}

/// `conv2d_transpose` with TensorFlow's positional arguments.
template <Floating T, Dim... X, Dim... F>
Tensor<T> conv2d_transpose(Tensor<T, X...> input, Tensor<T, F...> filter, const Shape& output_shape,
                           const Size2D& strides, Padding padding, Name name = {}) {
  return nn::conv2d_transpose(input, filter, output_shape, {strides, padding, 1, std::string(name.text())},
                              name.location());
}

}  // namespace nn::inline WEFT_ISA
}  // namespace weft
// ---- weft/ops/custom.hpp

#include <algorithm>
#include <cstddef>
#include <functional>
#include <memory>
#include <set>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// ---- weft/ops/custom_call.hpp

#include <cstddef>
#include <cstdint>
#include <exception>
#include <vector>

// ---- weft/plugin/definition.hpp

#include <functional>
#include <optional>
#include <string>
#include <vector>

// ---- weft/plugin/context.hpp

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>

// ---- weft/plugin/attribute.hpp

#include <concepts>
#include <cstdint>
#include <span>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// ---- weft/plugin/abi.h
// The C interface between a program and an op library. Nothing else crosses, so the two may be built by different
// compilers with different flags. Any change here needs a new version.

#include <stddef.h>
#include <stdint.h>

#define WEFT_PLUGIN_VERSION 1
#define WEFT_PLUGIN_MAX_RANK 8

#ifdef __cplusplus
extern "C" {
#endif

/// A tensor in row-major order. While a shape is worked out it has no data, and the rank or a size may be -1.
struct WeftTensor {
  const char* name;
  /// 0 to 5: float32, float64, int32, int64, uint8, bool. In a declaration, -1 is the op's one open dtype.
  int32_t dtype;
  int32_t rank;
  int64_t sizes[WEFT_PLUGIN_MAX_RANK];
  void* data;
};

struct WeftAttribute {
  const char* name;
  /// 0 to 5: bool, integer, real, string, integers, reals. The elements are `int64_t`, `double` or `char`.
  int32_t type;
  /// In a declaration, whether the elements are a default.
  int32_t has_value;
  const void* elements;
  size_t count;
};

/// What an op declares, and with shapes, data and values filled in, what one call of it sees.
struct WeftSignature {
  const struct WeftTensor* inputs;
  size_t input_count;
  struct WeftTensor* outputs;
  size_t output_count;
  const struct WeftAttribute* attributes;
  size_t attribute_count;
};

struct WeftCall {
  struct WeftSignature arguments;
  void* host;
  /// Gives an output data for the shape that the op has written into it. Returns 0 if that failed.
  int32_t (*allocate)(void* host, size_t output);
  /// Fails the call. The kinds are, from 0: other, invalid argument, not found, already exists, failed
  /// precondition, resource exhausted, unimplemented.
  void (*fail)(void* host, int32_t kind, const char* message);
};

struct WeftOp {
  const char* name;
  struct WeftSignature signature;
  int32_t has_data_dependent_shapes;
  /// The name of the op in this library that computes the gradient, or null.
  const char* gradient;
  const void* self;
  /// Writes the shapes of the outputs; it may be null.
  void (*shape)(const void* self, const struct WeftCall* call);
  void (*compute)(const void* self, const struct WeftCall* call);
};

/// What a library's one exported function, `const struct WeftLibrary* weft_op_library(void)`, returns. It must stay
/// valid while the library is loaded. In every version, `version` comes first.
struct WeftLibrary {
  uint32_t version;
  const struct WeftOp* ops;
  size_t op_count;
};

#ifdef __cplusplus
}
#endif

namespace weft {

/// What an attribute of a custom op holds.
enum class AttributeType : std::uint8_t { boolean, integer, real, string, integers, reals };

/// The name of an attribute type, such as "integer".
constexpr std::string_view to_string(AttributeType type) {
  switch (type) {
    case AttributeType::boolean: return "boolean";
    case AttributeType::integer: return "integer";
    case AttributeType::real: return "real";
    case AttributeType::string: return "string";
    case AttributeType::integers: return "integers";
    default: return "reals";
  }
}

/// A named setting of a custom op. In a definition, the value is a default, and a type alone makes it required.
class Attribute {
 public:
  Attribute(std::string name, AttributeType type) : name_(std::move(name)), type_(type), has_value_(false) {}
  template <std::integral Integer>
  Attribute(std::string name, Integer value)
      : name_(std::move(name)),
        type_(std::same_as<Integer, bool> ? AttributeType::boolean : AttributeType::integer),
        integers_{static_cast<std::int64_t>(value)} {}
  template <std::floating_point Real>
  Attribute(std::string name, Real value)
      : name_(std::move(name)), type_(AttributeType::real), reals_{static_cast<double>(value)} {}
  Attribute(std::string name, std::string value)
      : name_(std::move(name)), type_(AttributeType::string), text_(std::move(value)) {}
  template <std::integral Integer>
  Attribute(std::string name, const std::vector<Integer>& values)
      : name_(std::move(name)), type_(AttributeType::integers), integers_(values.begin(), values.end()) {}
  template <std::floating_point Real>
  Attribute(std::string name, const std::vector<Real>& values)
      : name_(std::move(name)), type_(AttributeType::reals), reals_(values.begin(), values.end()) {}

  const std::string& name() const { return name_; }
  AttributeType type() const { return type_; }
  bool has_value() const { return has_value_; }

  /// This attribute with another type, which must be its own or, for whole numbers, the real one.
  Attribute as(AttributeType type) const {
    using enum AttributeType;
    if (type == type_) return *this;
    const bool widens = (type_ == integer && type == real) || (type_ == integers && type == reals);
    if (!widens) {
      detail::fail("attribute '", name_, "' must be of type ", to_string(type), ", not ", to_string(type_));
    }
    Attribute converted = *this;
    converted.type_ = type;
    for (const std::int64_t value : integers_) converted.reals_.push_back(static_cast<double>(value));
    return converted;
  }

 private:
  friend WeftAttribute to_abi(const Attribute& attribute) {
    const auto with = [&](const auto& elements) {
      return WeftAttribute{attribute.name_.c_str(), static_cast<std::int32_t>(attribute.type_), attribute.has_value_,
                           elements.data(), elements.size()};
    };
    if (attribute.type_ == AttributeType::string) return with(attribute.text_);
    const bool is_real = attribute.type_ == AttributeType::real || attribute.type_ == AttributeType::reals;
    return is_real ? with(attribute.reals_) : with(attribute.integers_);
  }

  std::string name_;
  AttributeType type_;
  bool has_value_ = true;
  std::vector<std::int64_t> integers_;
  std::vector<double> reals_;
  std::string text_;
};

namespace detail {

/// An attribute's value as a `T`, which must suit its type.
template <class T> T attribute_value(const WeftAttribute& attribute) {
  const auto elements = [&]<class E>(AttributeType type, E /*zero*/) {
    const auto actual = static_cast<AttributeType>(attribute.type);
    if (actual != type)
      fail("attribute '", attribute.name, "' is of type ", to_string(actual), ", not ", to_string(type));
    return std::span(static_cast<const E*>(attribute.elements), attribute.count);
  };
  if constexpr (std::same_as<T, bool>) {
    return elements(AttributeType::boolean, std::int64_t{})[0] != 0;
  } else if constexpr (std::integral<T>) {
    const std::int64_t value = elements(AttributeType::integer, std::int64_t{})[0];
    if (!std::in_range<T>(value)) fail("attribute '", attribute.name, "' is out of range: ", value);
    return static_cast<T>(value);
  } else if constexpr (std::floating_point<T>) {
    return static_cast<T>(elements(AttributeType::real, 0.0)[0]);
  } else {
    using E = typename T::value_type;
    static_assert(std::same_as<E, char> || std::same_as<E, std::int64_t> || std::same_as<E, double>,
                  "weft: a list attribute is a span or vector of std::int64_t or double");
    const auto list = elements(std::same_as<E, char>     ? AttributeType::string
                               : std::same_as<E, double> ? AttributeType::reals
                                                         : AttributeType::integers,
                               E{});
    return T(list.data(), list.data() + list.size());
  }
}

}  // namespace detail
}  // namespace weft

// What the functions of a custom op see. These wrap the C interface, so they work alike in a program and a library.
namespace weft {

/// The elements of a tensor in row-major order, with its shape. It is valid during one call of `compute`.
template <class T> struct TensorView : std::span<T> {
  Shape shape;
};

namespace detail {

static_assert(max_rank == WEFT_PLUGIN_MAX_RANK && static_cast<int>(DType::boolean) == 5,
              "the C interface needs a new version");

inline Shape shape_from_abi(const WeftTensor& tensor) {
  if (tensor.rank < 0) return Shape::unknown();
  if (tensor.rank > max_rank) fail("a tensor has at most ", max_rank, " axes");
  return std::span(tensor.sizes, static_cast<std::size_t>(tensor.rank));
}

inline void shape_to_abi(const Shape& shape, WeftTensor& tensor) {
  tensor.rank = shape.rank();
  std::copy(shape.begin(), shape.end(), tensor.sizes);
}

template <class Item> std::string_view item_name(const Item& item) {
  if constexpr (requires { item.name(); }) {
    return item.name();
  } else {
    return item.name;
  }
}

/// The position of the item that has a name, or the number of items.
template <class Items> std::size_t find_named(const Items& items, std::string_view name) {
  std::size_t position = 0;
  while (position < items.size() && item_name(items[position]) != name) ++position;
  return position;
}

/// The position of the item that has a name; if none has, the error lists the names.
template <class Items> std::size_t position_named(const Items& items, std::string_view name, const char* kind) {
  const std::size_t position = find_named(items, name);
  if (position < items.size()) return position;
  std::string known;
  for (const auto& item : items) known += concat(known.empty() ? "" : ", ", item_name(item));
  fail<NotFoundError>("there is no ", kind, " '", name, "'; the ", kind, "s are: ", known.empty() ? "none" : known);
}

/// What both functions of an op can ask.
class CallContext {
 public:
  explicit CallContext(const WeftCall& call) : call_(call) {}

  /// The shape of an input, which in a shape function may be partly unknown.
  Shape input_shape(std::string_view name) const { return shape_from_abi(input_named(name)); }
  /// The dtype of an input.
  DType input_dtype(std::string_view name) const { return static_cast<DType>(input_named(name).dtype); }

  /// An attribute as a bool, a number, a string or string view, or a span or vector of `std::int64_t` or `double`.
  template <class T> T attribute(std::string_view name) const {
    const std::span all(call_.arguments.attributes, call_.arguments.attribute_count);
    return attribute_value<T>(all[position_named(all, name, "attribute")]);
  }

 protected:
  const WeftTensor& input_named(std::string_view name) const {
    const std::span all(call_.arguments.inputs, call_.arguments.input_count);
    return all[position_named(all, name, "input")];
  }
  std::size_t output_position(std::string_view name) const {
    return position_named(std::span(call_.arguments.outputs, call_.arguments.output_count), name, "output");
  }

  const WeftCall& call_;

 private:
  friend const WeftCall& abi_of(const CallContext& context) { return context.call_; }
};

}  // namespace detail

/// What the shape function of a custom op works with.
class ShapeContext : public detail::CallContext {
 public:
  using CallContext::CallContext;

  /// Tells as much of an output's shape as the inputs' shapes do.
  void set_output_shape(std::string_view name, const Shape& shape) const {
    detail::shape_to_abi(shape, call_.arguments.outputs[output_position(name)]);
  }
};

/// What the `compute` function of a custom op works with.
class ComputeContext : public detail::CallContext {
 public:
  using CallContext::CallContext;

  /// The elements of an input, which must be of type `T`.
  template <Element T> TensorView<const T> input(std::string_view name) const {
    const WeftTensor& tensor = input_named(name);
    require_dtype<T>(tensor);
    return view<const T>(tensor);
  }

  /// Memory for an output, every element of which must then be written.
  template <Element T> TensorView<T> allocate_output(std::string_view name, const Shape& shape) const {
    const std::size_t position = output_position(name);
    WeftTensor& output = call_.arguments.outputs[position];
    detail::shape_to_abi(shape, output);
    require_dtype<T>(output);
    // The host keeps the reason, and reports that in place of this error.
    if (call_.allocate(call_.host, position) == 0) detail::fail<Error>("cannot allocate output '", name, "'");
    return view<T>(output);
  }

 private:
  template <class T> static void require_dtype(const WeftTensor& tensor) {
    const auto dtype = static_cast<DType>(tensor.dtype);
    if (dtype != dtype_of<T>)
      detail::fail("'", tensor.name, "' is ", to_string(dtype), ", not ", to_string(dtype_of<T>));
  }

  template <class T> static TensorView<T> view(const WeftTensor& tensor) {
    const Shape shape = detail::shape_from_abi(tensor);
    return {{static_cast<T*>(tensor.data), static_cast<std::size_t>(shape.num_elements())}, shape};
  }
};

}  // namespace weft

namespace weft {

/// An input or output of a custom op. Those without a dtype all have the same one, which the inputs choose.
struct OpArgument {
  std::string name;
  std::optional<DType> dtype{};
};

/// A custom op, for `CustomOp` in a program or `WEFT_OP_LIBRARY` in a shared library. Its functions fail by
/// throwing, and concurrent runs call them at the same time.
struct OpDefinition {
  std::string name;
  std::vector<OpArgument> inputs{};
  std::vector<OpArgument> outputs{};
  std::vector<Attribute> attributes{};
  /// Sees partial shapes when a node is built, and full ones before a run. Without it, `compute` decides the shapes.
  std::function<void(const ShapeContext&)> shape{};
  /// Lets `shape` leave sizes unknown even for full input shapes.
  bool has_data_dependent_shapes = false;
  /// Allocates and fills every output.
  std::function<void(const ComputeContext&)> compute{};
  /// The op of the same library that computes the gradients. It takes, by name, any of this op's inputs, outputs and
  /// attributes and `grad_<output>`, and gives `grad_<input>`.
  std::string gradient{};
};

}  // namespace weft

namespace weft::detail {

/// The host's side of the C interface, for one node with its input shapes. Calls allocate nothing themselves.
class CustomCall {
 public:
  CustomCall(const OpDefinition& definition, const std::vector<DType>& input_dtypes, const Shapes& input_shapes,
             const std::vector<DType>& output_dtypes, const std::vector<Attribute>& attributes)
      : definition_(&definition), allocated_(output_dtypes.size()) {
    const auto describe = [](const OpArgument& argument, DType dtype) {
      return WeftTensor{argument.name.c_str(), static_cast<std::int32_t>(dtype), -1, {}, nullptr};
    };
    for (std::size_t i = 0; i < input_dtypes.size(); ++i) {
      shape_to_abi(input_shapes[i], inputs_.emplace_back(describe(definition.inputs[i], input_dtypes[i])));
    }
    for (std::size_t i = 0; i < output_dtypes.size(); ++i)
      outputs_.push_back(describe(definition.outputs[i], output_dtypes[i]));
    for (const Attribute& attribute : attributes) attributes_.push_back(to_abi(attribute));
  }

  static bool is_dynamic(const OpDefinition& definition) {
    return !definition.shape || definition.has_data_dependent_shapes;
  }

  /// Runs the shape function; `compute` is then held to what it said.
  const Shapes& infer() {
    if (definition_->shape) call<ShapeContext>(definition_->shape);
    for (const WeftTensor& output : outputs_) promised_.push_back(shape_from_abi(output));
    return promised_;
  }

  void operator()(const Frame& frame) {
    frame_ = &frame;
    for (std::size_t i = 0; i < inputs_.size(); ++i) inputs_[i].data = const_cast<void*>(frame.input<void>(i));
    allocated_.assign(outputs_.size(), false);
    call<ComputeContext>(definition_->compute);
    for (std::size_t i = 0; i < outputs_.size(); ++i) {
      if (!allocated_[i]) fail<FailedPreconditionError>("compute did not allocate output '", outputs_[i].name, "'");
    }
  }

 private:
  template <class Context, class Function> void call(const Function& function) {
    const WeftCall raw{
        {inputs_.data(), inputs_.size(), outputs_.data(), outputs_.size(), attributes_.data(), attributes_.size()},
        this,
        &on_allocate,
        &on_failure};
    error_ = nullptr;
    attempt([&] { function(Context(raw)); });
    if (error_) std::rethrow_exception(error_);
  }

  /// No exception may unwind through a library's frames, so the first waits until the call has returned.
  template <class Action> bool attempt(const Action& action) noexcept {
    try {
      action();
      return true;
    } catch (...) {
      if (!error_) error_ = std::current_exception();
      return false;
    }
  }

  void allocate(std::size_t i) {
    if (frame_ == nullptr || i >= outputs_.size()) fail("only compute can allocate, and only the op's outputs");
    WeftTensor& output = outputs_[i];
    if (allocated_[i]) fail<FailedPreconditionError>("compute allocated output '", output.name, "' twice");
    const Shape shape = shape_from_abi(output);
    if (!shape.is_fully_defined()) fail("cannot allocate output '", output.name, "' with shape ", shape);
    if (!shape.is_compatible_with(promised_[i])) {
      fail("compute gave output '", output.name, "' shape ", shape, ", but the shape function said ", promised_[i]);
    }
    output.data = !is_dynamic(*definition_)
                      ? frame_->output<void>(i)
                      : visit_dtype(static_cast<DType>(output.dtype),
                                    [&]<class T>(T /*zero*/) -> void* { return frame_->allocate<T>(i, shape); });
    allocated_[i] = true;
  }

  static std::int32_t on_allocate(void* host, std::size_t output) noexcept {
    auto* self = static_cast<CustomCall*>(host);
    return self->attempt([&] { self->allocate(output); }) ? 1 : 0;
  }

  static void on_failure(void* host, std::int32_t kind, const char* text) noexcept {
    static_cast<CustomCall*>(host)->attempt([&] {
      const char* message = text == nullptr ? "the op failed" : text;
      switch (kind) {
        case 1: throw InvalidArgumentError(message);
        case 2: throw NotFoundError(message);
        case 3: throw AlreadyExistsError(message);
        case 4: throw FailedPreconditionError(message);
        case 5: throw ResourceExhaustedError(message);
        case 6: throw UnimplementedError(message);
        default: throw Error(message);
      }
    });
  }

  const OpDefinition* definition_;
  std::vector<WeftTensor> inputs_, outputs_;
  std::vector<WeftAttribute> attributes_;
  Shapes promised_;
  std::vector<bool> allocated_;
  const Frame* frame_ = nullptr;
  std::exception_ptr error_;
};

}  // namespace weft::detail
// ---- weft/ops/custom_signature.hpp

#include <cstddef>
#include <optional>
#include <set>
#include <string>
#include <string_view>
#include <vector>

// Matching what a caller passes to what a custom op declares.
namespace weft {

/// A tensor with the name that a custom op knows it by.
struct NamedTensor {
  std::string name;
  AnyTensor tensor;
};

/// The outputs of a custom op, or all that its gradient rule sees.
struct NamedTensors {
  /// The tensor of a name.
  const AnyTensor& operator[](std::string_view name) const {
    return list[detail::position_named(list, name, "tensor")].tensor;
  }
  /// The tensor of a name, with its dtype and optionally its shape in the type.
  template <Element T, Dim... Dims> Tensor<T, Dims...> get(std::string_view name, Location where = {}) const {
    return (*this)[name].template as<T, Dims...>(where);
  }

  std::vector<NamedTensor> list;
};

namespace detail {

inline std::string gradient_name(std::string_view of) { return concat("grad_", of); }

template <class Items> void require_new_names(const Items& items, std::set<std::string_view>& seen) {
  for (const auto& item : items) {
    if (item_name(item).empty()) fail("a name is empty");
    if (!seen.insert(item_name(item)).second)
      fail<AlreadyExistsError>("the name '", item_name(item), "' is used twice");
  }
}

inline void validate_definition(const OpDefinition& op, const std::vector<OpDefinition>& library) {
  if (!op.compute) fail("there is no compute function");
  if (op.outputs.empty()) fail("an op needs an output");
  std::set<std::string_view> names;
  require_new_names(op.inputs, names);
  require_new_names(op.outputs, names);
  require_new_names(op.attributes, names);
  bool has_open_input = false;
  for (const OpArgument& input : op.inputs) has_open_input = has_open_input || !input.dtype;
  for (const OpArgument& output : op.outputs) {
    if (!output.dtype && !has_open_input)
      fail("output '", output.name, "' needs a dtype, since no input leaves it open");
  }
  if (!op.gradient.empty()) position_named(library, op.gradient, "op");
}

/// One application of a custom op, in the order of its declarations.
struct CustomArguments {
  CustomArguments(const OpDefinition& op, const std::vector<NamedTensor>& tensors,
                  const std::vector<Attribute>& settings, Location where)
      : inputs(op.inputs.size()), attributes(op.attributes) {
    std::set<std::string_view> names;
    require_new_names(tensors, names);
    require_new_names(settings, names);
    for (const NamedTensor& given : tensors)
      inputs[position_named(op.inputs, given.name, "input")] = edge_of(given.tensor, where);
    for (const Attribute& given : settings) {
      Attribute& declared = attributes[position_named(attributes, given.name(), "attribute")];
      declared = given.as(declared.type());
    }
    for (const Attribute& attribute : attributes) {
      if (!attribute.has_value()) fail("attribute '", attribute.name(), "' needs a value");
    }
    std::optional<DType> open;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      const OpArgument& declared = op.inputs[i];
      if (inputs[i] == nullptr) fail("input '", declared.name, "' is missing");
      const DType dtype = input_dtypes.emplace_back(inputs[i]->dtype);
      if (!declared.dtype && !open) open = dtype;
      if (dtype == DType::string) fail("a custom op cannot take strings");
      const DType wanted = declared.dtype ? *declared.dtype : *open;
      if (dtype != wanted) fail("input '", declared.name, "' must be ", to_string(wanted), ", not ", to_string(dtype));
    }
    for (const OpArgument& output : op.outputs) output_dtypes.push_back(output.dtype ? *output.dtype : *open);
  }

  Edges inputs;
  std::vector<Attribute> attributes;
  std::vector<DType> input_dtypes, output_dtypes;
};

/// Runs `action`, and adds a subject and the caller's line to what it throws.
template <class Action> auto concerning(const std::string& subject, Location where, const Action& action) {
  try {
    return action();
  } catch (Error& error) {
    error.add_context(concat(subject, ": "), concat(" (at ", where, ")"));
    throw;
  }
}

}  // namespace detail
}  // namespace weft

namespace weft {
namespace detail {
class CustomNode;
}  // namespace detail

/// What the gradient rule of a custom op sees: its inputs, its outputs and `grad_<output>` by name, and its attributes.
struct CustomGradientContext : NamedTensors {
  /// An attribute's value, as `ComputeContext::attribute` gives it.
  template <class T> T attribute(std::string_view name) const {
    return detail::attribute_value<T>(to_abi(attributes[detail::position_named(attributes, name, "attribute")]));
  }

  std::vector<Attribute> attributes;
};

/// A general op of your own, which adds a node each time it is called.
class CustomOp {
 public:
  /// Gives a gradient, or `std::nullopt`, for each input in order.
  using GradientRule = std::function<Gradients(const CustomGradientContext&)>;

  explicit CustomOp(OpDefinition definition, Location where = {})
      : CustomOp(checked({std::move(definition)}, where), 0) {}

  /// The op's name, arguments and functions.
  const OpDefinition& definition() const { return (*library_)[position_]; }

  /// This op with a gradient rule written in other ops, in place of any that it has.
  [[nodiscard]] CustomOp with_gradient(GradientRule rule) const {
    CustomOp op = *this;
    op.rule_ = std::move(rule);
    return op;
  }

  /// Adds a node, as in `op({{"x", x}}, {{"limit", 0.5}})`, and gives its outputs.
  NamedTensors operator()(const std::vector<NamedTensor>& inputs, const std::vector<Attribute>& attributes = {},
                          Name name = {}) const;

 private:
  friend class OpLibrary;
  friend class detail::CustomNode;
  using Library = std::shared_ptr<const std::vector<OpDefinition>>;

  CustomOp(Library library, std::size_t position) : library_(std::move(library)), position_(position) {}

  static Library checked(std::vector<OpDefinition> ops, Location where) {
    std::set<std::string_view> names;
    detail::concerning("the names of the ops", where, [&] { detail::require_new_names(ops, names); });
    for (const OpDefinition& op : ops)
      detail::concerning(op.name, where, [&] { detail::validate_definition(op, ops); });
    return std::make_shared<const std::vector<OpDefinition>>(std::move(ops));
  }

  Library library_;
  std::size_t position_;
  GradientRule rule_;
};

/// Custom ops that can name each other as gradients: a program's own, or those that `load_op_library` found.
class OpLibrary {
 public:
  explicit OpLibrary(std::vector<OpDefinition> ops, Location where = {})
      : ops_(CustomOp::checked(std::move(ops), where)) {}

  /// The op of a name.
  CustomOp op(std::string_view name, Location where = {}) const {
    return {ops_, detail::concerning("op library", where, [&] { return detail::position_named(*ops_, name, "op"); })};
  }

  /// All of its ops.
  const std::vector<OpDefinition>& definitions() const { return *ops_; }

 private:
  CustomOp::Library ops_;
};

namespace detail {

class CustomNode final : public Op {
 public:
  CustomNode(const CustomOp& op, const CustomArguments& arguments)
      : Op(op.definition().name, arguments.output_dtypes,
           {.fallible = true, .dynamic = CustomCall::is_dynamic(op.definition())}),
        op_(op),
        input_dtypes_(arguments.input_dtypes),
        attributes_(arguments.attributes) {}

  Shapes infer(const Shapes& inputs) const override {
    Shapes outputs = call_for(inputs).infer();
    const auto is_full = [](const Shape& shape) { return shape.is_fully_defined(); };
    const auto open = std::find_if_not(outputs.begin(), outputs.end(), is_full);
    if (!traits.dynamic && open != outputs.end() && std::all_of(inputs.begin(), inputs.end(), is_full)) {
      fail("the shape function leaves output '",
           op_.definition().outputs[static_cast<std::size_t>(open - outputs.begin())].name, "' at ", *open,
           "; if its shape depends on data, set has_data_dependent_shapes");
    }
    return outputs;
  }

  Kernel lower(const Binding& binding) const override {
    CustomCall call = call_for(binding.inputs);
    call.infer();
    return Call{std::move(call)};
  }

  void gradient(Backward& backward) const override {
    const OpDefinition& definition = op_.definition();
    if (!op_.rule_ && definition.gradient.empty())
      fail<UnimplementedError>("this op defines no gradient; give it one with with_gradient");
    const CustomGradientContext context = context_for(backward);
    const Gradients results = op_.rule_ ? op_.rule_(context) : call_gradient_op(context);
    const Edges& inputs = backward.node().inputs;
    if (results.size() != inputs.size())
      fail("the rule gave ", results.size(), " gradients for ", inputs.size(), " inputs");
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (!results[i] || !backward.wants(i)) continue;
      if (results[i].dtype() != inputs[i]->dtype) {
        fail("the gradient for '", definition.inputs[i].name, "' is ", to_string(results[i].dtype()), ", not ",
             to_string(inputs[i]->dtype));
      }
      const auto same_shape = [](const Shapes& shapes) { return shapes[0].merge_with(shapes[1]); };
      backward.give(i, add_reshape("Identity", {edge_of(results[i]), inputs[i]}, same_shape));
    }
  }

 private:
  CustomCall call_for(const Shapes& inputs) const {
    return {op_.definition(), input_dtypes_, inputs, dtypes, attributes_};
  }

  CustomGradientContext context_for(const Backward& backward) const {
    const OpDefinition& definition = op_.definition();
    const Node& node = backward.node();
    CustomGradientContext context{{}, attributes_};
    for (std::size_t i = 0; i < node.inputs.size(); ++i)
      context.list.push_back({definition.inputs[i].name, Handles::wrap(node.inputs[i])});
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      const Edge upstream =
          backward.upstream_edge(i) != nullptr ? backward.upstream_edge(i) : full_like(node.output(i), 0);
      context.list.push_back({definition.outputs[i].name, Handles::wrap(node.output(i))});
      context.list.push_back({gradient_name(definition.outputs[i].name), Handles::wrap(upstream)});
    }
    return context;
  }

  Gradients call_gradient_op(const CustomGradientContext& context) const {
    const OpDefinition& forward = op_.definition();
    const CustomOp op(op_.library_, position_named(*op_.library_, forward.gradient, "op"));
    std::vector<NamedTensor> inputs;
    for (const OpArgument& input : op.definition().inputs) inputs.push_back({input.name, context[input.name]});
    std::vector<Attribute> attributes;
    for (const Attribute& attribute : attributes_) {
      if (find_named(op.definition().attributes, attribute.name()) < op.definition().attributes.size())
        attributes.push_back(attribute);
    }
    Gradients results(forward.inputs.size());
    std::vector<OpArgument> expected;
    expected.reserve(forward.inputs.size());
    for (const OpArgument& input : forward.inputs) expected.push_back({gradient_name(input.name)});
    for (const NamedTensor& output : op(inputs, attributes).list)
      results[position_named(expected, output.name, "gradient")] = output.tensor;
    return results;
  }

  CustomOp op_;
  std::vector<DType> input_dtypes_;
  std::vector<Attribute> attributes_;
};

}  // namespace detail

inline NamedTensors CustomOp::operator()(const std::vector<NamedTensor>& inputs,
                                         const std::vector<Attribute>& attributes, Name name) const {
  const OpDefinition& op = definition();
  const auto arguments = detail::concerning(
      op.name, name.location(), [&] { return detail::CustomArguments(op, inputs, attributes, name.location()); });
  const detail::Node& node =
      detail::add_node(detail::make_op<detail::CustomNode>(*this, arguments), arguments.inputs, name);
  NamedTensors outputs;
  for (std::size_t i = 0; i < op.outputs.size(); ++i)
    outputs.list.push_back({op.outputs[i].name, detail::Handles::wrap(node.output(i))});
  return outputs;
}

}  // namespace weft
// ---- weft/ops/depth_to_space.hpp

#include <algorithm>
#include <cstddef>

namespace weft {
namespace detail {

/// Moves square blocks of pixels out of the channels or into them; each way is the other's gradient.
template <class T> class MoveBlocks final : public Op {
 public:
  MoveBlocks(bool to_space, Dim block)
      : Op(to_space ? "DepthToSpace" : "SpaceToDepth", {dtype_of<T>}), to_space_(to_space), block_(block) {}

  Shapes infer(const Shapes& inputs) const override {
    if (block_ < 2) fail("the block size must be at least 2, not ", block_);
    const Shape shape = four_axes(inputs[0]);
    const Dim area = size_product(block_, block_);
    const auto divided = [&](int axis, Dim by) {
      if (shape[axis] == None) return None;
      if (shape[axis] % by != 0) fail("axis ", axis, " of shape ", shape, " is not a multiple of ", by);
      return shape[axis] / by;
    };
    if (to_space_)
      return {{shape[0], size_product(shape[1], block_), size_product(shape[2], block_), divided(3, area)}};
    return {{shape[0], divided(1, block_), divided(2, block_), size_product(shape[3], area)}};
  }

  Kernel lower(const Binding& binding) const override {
    const Shape& wide = to_space_ ? binding.outputs[0] : binding.inputs[0];
    if (count_of(wide) == 0) return zero_output(binding);
    const auto block = static_cast<std::size_t>(block_);
    const auto lines = static_cast<std::size_t>(wide[0] * wide[1]);
    const auto blocks = static_cast<std::size_t>(wide[2] / block_);
    // One line of a block is contiguous on both sides.
    const auto run = static_cast<std::size_t>(block_ * wide[3]);
    const std::size_t parts = parts_for(static_cast<double>(count_of(wide)), binding.threads());
    return Call{[=, to_space = to_space_](const Frame& frame) {
      frame.pool.run(parts, [&](std::size_t part) {
        const Range share = share_of(lines, parts, part);
        for (std::size_t line = share.begin; line < share.end; ++line) {
          std::size_t in_space = line * blocks * run;
          std::size_t in_depth = (line / block * blocks * block + line % block) * run;
          for (std::size_t i = 0; i < blocks; ++i, in_space += run, in_depth += block * run) {
            std::copy_n(frame.input<T>(0) + (to_space ? in_depth : in_space), run,
                        frame.output<T>() + (to_space ? in_space : in_depth));
          }
        }
      });
    }};
  }

  void gradient(Backward& backward) const override {
    backward.give(0, add_node(make_op<MoveBlocks>(!to_space_, block_), {backward.upstream_edge()}, {}).output());
  }

 private:
  bool to_space_;
  Dim block_;
};

}  // namespace detail

namespace nn {

/// Spreads the channels of each pixel of NHWC images over a square block of pixels.
template <Element T, Dim... Dims> Tensor<T> depth_to_space(Tensor<T, Dims...> input, Dim block_size, Name name = {}) {
  return detail::add_op<Tensor<T>>(detail::make_op<detail::MoveBlocks<T>>(true, block_size), {detail::edge_of(input)},
                                   name);
}

/// Gathers each square block of pixels of NHWC images into the channels of one.
template <Element T, Dim... Dims> Tensor<T> space_to_depth(Tensor<T, Dims...> input, Dim block_size, Name name = {}) {
  return detail::add_op<Tensor<T>>(detail::make_op<detail::MoveBlocks<T>>(false, block_size), {detail::edge_of(input)},
                                   name);
}

}  // namespace nn

using nn::depth_to_space;
using nn::space_to_depth;

}  // namespace weft
// ---- weft/ops/dropout.hpp

#include <optional>
#include <string>

// ---- weft/ops/hyperparameter.hpp

#include <optional>

namespace weft {

/// A number, or a floating scalar tensor that may change from run to run.
class Hyperparameter {
 public:
  template <detail::Number U> Hyperparameter(U number) : number_(static_cast<double>(number)) {}
  template <TensorLike X>
    requires Floating<detail::ValueOf<X>>
  Hyperparameter(const X& tensor, Location where = {}) : tensor_(Scalar<detail::ValueOf<X>>(tensor, where)) {}

  /// The value, if it is a number.
  std::optional<double> number() const { return number_; }

  /// The value as a tensor of `T`; a number becomes a constant of the default graph.
  template <Floating T> Scalar<T> as(Name name = {}) const {
    if (number_) return constant<T>(*number_, name);
    if (tensor_.dtype() == DType::float32) return cast<T>(Scalar<float>(tensor_));
    return cast<T>(Scalar<double>(tensor_));
  }

 private:
  std::optional<double> number_;
  AnyTensor tensor_;
};

}  // namespace weft
// ---- weft/ops/random.hpp

#include <algorithm>
#include <array>
#include <atomic>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <random>
#include <string>
#include <string_view>
#include <utility>

// ---- weft/kernel/philox.hpp

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numbers>
#include <type_traits>

namespace weft::detail {

/// Philox-4x32-10 (Salmon et al., 2011), keyed and counted as in TensorFlow so that seeds give its numbers. A block
/// of bits depends only on its position, so any thread can make any part of a tensor.
class Philox {
 public:
  using Block = std::array<std::uint32_t, 4>;

  Philox(std::uint64_t key, std::uint64_t stream, std::uint64_t position = 0)
      : key_(key), stream_(stream), position_(position) {}

  /// A generator that is `blocks` further on.
  Philox skipped(std::uint64_t blocks) const { return {key_, stream_, position_ + blocks}; }

  Block next_block() {
    Block bits{low(position_), high(position_), low(stream_), high(stream_)};
    ++position_;
    std::uint32_t key0 = low(key_);
    std::uint32_t key1 = high(key_);
#pragma GCC unroll 10
    for (int round = 0; round < 10; ++round, key0 += 0x9E3779B9, key1 += 0xBB67AE85) {
      const std::uint64_t first = std::uint64_t{0xD2511F53} * bits[0];
      const std::uint64_t second = std::uint64_t{0xCD9E8D57} * bits[2];
      bits = {high(second) ^ bits[1] ^ key0, low(second), high(first) ^ bits[3] ^ key1, low(first)};
    }
    return bits;
  }

  std::uint32_t next_word() {
    if (used_ == block_.size()) {
      block_ = next_block();
      used_ = 0;
    }
    return block_[used_++];
  }

  std::uint64_t next_long() {
    const std::uint64_t lower = next_word();
    return lower | std::uint64_t{next_word()} << 32U;
  }

  /// A number in [0, 1), from the mantissa of one in [1, 2).
  template <Floating T> T uniform() {
    if constexpr (std::is_same_v<T, float>) {
      return std::bit_cast<float>((next_word() & 0x7FFFFFU) | 0x3F800000U) - 1;
    } else {
      const std::uint64_t upper = (next_word() & 0xFFFFFU) | 0x3FF00000U;
      return std::bit_cast<double>(upper << 32U | next_word()) - 1;
    }
  }

  /// Two standard normal numbers, by the Box-Muller transform.
  template <Floating T> std::array<T, 2> normal_pair() {
    const T radius = std::sqrt(-2 * std::log(std::max(uniform<T>(), static_cast<T>(1e-7))));
    const T angle = static_cast<T>(2 * std::numbers::pi * uniform<T>());
    return {radius * std::sin(angle), radius * std::cos(angle)};
  }

  /// A gamma variate of rate 1, by the method of Marsaglia and Tsang (2000), or NaN unless `alpha` is positive.
  double gamma(double alpha) {
    if (!(alpha > 0)) return std::numeric_limits<double>::quiet_NaN();
    if (std::isinf(alpha)) return alpha;
    const double boost = alpha < 1 ? std::pow(1 - uniform<double>(), 1 / alpha) : 1;
    const double d = (alpha < 1 ? alpha + 1 : alpha) - 1.0 / 3;
    const double c = 1 / (3 * std::sqrt(d));
    while (true) {
      for (const double x : normal_pair<double>()) {
        const double root = 1 + c * x;
        const double v = root * root * root;
        if (v <= 0) continue;
        const double u = uniform<double>();
        if (u < 1 - 0.0331 * x * x * x * x || std::log(u) < x * x / 2 + d * (1 - v + std::log(v))) return d * v * boost;
      }
    }
  }

 private:
  static std::uint32_t low(std::uint64_t bits) { return static_cast<std::uint32_t>(bits); }
  static std::uint32_t high(std::uint64_t bits) { return static_cast<std::uint32_t>(bits >> 32U); }

  std::uint64_t key_, stream_, position_;
  Block block_{};
  std::size_t used_ = block_.size();
};

}  // namespace weft::detail

namespace weft {

/// The seed of one random op. With neither this nor the graph's seed, each session draws other values.
using Seed = std::optional<std::int64_t>;

/// The keyword arguments of `random_uniform`.
struct UniformOptions {
  double minval = 0;
  double maxval = 1;
  Seed seed{};
  std::string name{};
};

/// The keyword arguments of `random_uniform` for integers, which needs a `maxval`.
struct UniformIntegerOptions {
  std::int64_t minval = 0;
  std::int64_t maxval = 0;
  Seed seed{};
  std::string name{};
};

/// The keyword arguments of `random_normal` and `truncated_normal`.
struct NormalOptions {
  double mean = 0;
  double stddev = 1;
  Seed seed{};
  std::string name{};
};

namespace detail {

struct GraphSeed {
  static constexpr std::string_view key = "seed";
  Seed seed;
  std::int64_t next_op_seed = 0;
};

/// The two numbers that key an op's generator, derived from the graph's seed and the op's as in TensorFlow.
using SeedPair = std::optional<std::array<std::uint64_t, 2>>;

inline SeedPair seeds_for(GraphStore& graph, Seed op_seed) {
  return graph.with<GraphSeed>([&](GraphSeed& state) -> SeedPair {
    if (!state.seed && !op_seed) return std::nullopt;
    constexpr std::int64_t modulus = 2147483647;
    const auto wrap = [](std::int64_t seed) {
      return static_cast<std::uint64_t>((seed % modulus + modulus) % modulus);
    };
    const std::uint64_t first = wrap(state.seed.value_or(87654321));
    const std::uint64_t second = wrap(op_seed ? *op_seed : state.next_op_seed++);
    return std::array{first, first == 0 && second == 0 ? std::uint64_t{modulus} : second};
  });
}

/// An op's place in its stream of random bits, in one session.
class RandomStream {
 public:
  explicit RandomStream(const SeedPair& seeds) : start_(seeds ? Philox((*seeds)[0], (*seeds)[1]) : unseeded()) {}

  /// Sets some blocks aside for one run.
  Philox reserve(std::uint64_t blocks) { return start_.skipped(used_.fetch_add(blocks)); }

 private:
  static Philox unseeded() {
    std::random_device device;
    const auto word = [&] { return std::uint64_t{device()} << 32U | device(); };
    return {word(), word()};
  }

  Philox start_;
  std::atomic<std::uint64_t> used_{0};
};

// A distribution fills a group of values, one block's worth, from bits that start `stride` blocks after the last
// group's.

template <class T> using RandomGroup = std::array<T, 16 / sizeof(T)>;

template <class T> struct Uniform {
  static constexpr auto name = "RandomUniform";
  static constexpr std::size_t stride = 1;
  void operator()(Philox& bits, RandomGroup<T>& values) const {
    for (T& value : values) value = bits.uniform<T>() * (high - low) + low;
  }
  T low, high;
};

template <class T> struct UniformInteger {
  static constexpr auto name = "RandomUniformInt";
  static constexpr std::size_t stride = 1;
  void operator()(Philox& bits, RandomGroup<T>& values) const {
    for (T& value : values)
      value = static_cast<T>(low + (sizeof(T) == 4 ? bits.next_word() : bits.next_long()) % range);
  }
  std::uint64_t low, range;
};

template <class T, bool Truncated> struct Normal {
  static constexpr auto name = Truncated ? "TruncatedNormal" : "RandomStandardNormal";
  static constexpr std::size_t stride = Truncated ? 256 : 1;
  void operator()(Philox& bits, RandomGroup<T>& values) const {
    for (std::size_t count = 0; count < values.size();) {
      for (const T value : bits.normal_pair<T>()) {
        if (count < values.size() && (!Truncated || std::abs(value) < 2)) values[count++] = value * stddev + mean;
      }
    }
  }
  T mean, stddev;
};

/// Draws a tensor of a given shape. With an input, that lends the sizes that are unknown, and must be what the
/// result broadcasts to.
template <class T, class Distribution> class Random final : public Op {
 public:
  Random(const Shape& shape, Distribution distribution, SeedPair seeds)
      : Op(Distribution::name, {dtype_of<T>}, {.uses = {Use::shape}, .stateful = true}),
        shape_(shape),
        distribution_(distribution),
        seeds_(seeds) {}

  Shapes infer(const Shapes& inputs) const override {
    if (inputs.empty() && !shape_.is_fully_defined()) fail("the shape must be fully defined, but is ", shape_);
    if (inputs.empty() || !inputs[0].has_rank()) return {shape_};
    if (!shape_.has_rank()) return inputs;
    if (!broadcast(shape_, inputs[0]).is_compatible_with(inputs[0]))
      fail("shape ", shape_, " does not broadcast to ", inputs[0]);
    Shape shape;
    for (int axis = -shape_.rank(); axis < 0; ++axis)
      shape.push_back(shape_[axis] == None ? inputs[0][axis] : shape_[axis]);
    return {shape};
  }

  Kernel lower(const Binding& binding) const override {
    const std::size_t count = count_of(binding.outputs[0]);
    const std::size_t parts = parts_for(20 * static_cast<double>(count), binding.threads());
    auto* stream = &binding.resources.state<RandomStream>(binding.node, seeds_);
    return Call{[this, count, parts, stream](const Frame& frame) {
      const Philox first = stream->reserve(256 * count);
      frame.pool.run(parts, [&](std::size_t part) {
        RandomGroup<T> group;
        const Range range = share_of(count, parts, part, group.size());
        for (std::size_t i = range.begin; i < range.end; i += group.size()) {
          Philox bits = first.skipped(i / group.size() * Distribution::stride);
          distribution_(bits, group);
          std::copy_n(group.begin(), std::min(group.size(), range.end - i), frame.output<T>() + i);
        }
      });
    }};
  }

 private:
  Shape shape_;
  Distribution distribution_;
  SeedPair seeds_;
};

template <class T, class Distribution>
Tensor<T> add_random(const Shape& shape, Distribution distribution, Seed seed, Name name) {
  return add_op<Tensor<T>>(make_op<Random<T, Distribution>>(shape, distribution, seeds_for(default_store(), seed)), {},
                           name);
}

}  // namespace detail

/// Makes the random ops that are built from now on in the default graph repeat in every session.
inline void set_random_seed(std::int64_t seed) {
  detail::default_store().with<detail::GraphSeed>([&](detail::GraphSeed& state) { state.seed = seed; });
}

/// Values spread evenly over `[minval, maxval)`, drawn anew in each run.
template <Floating T = float>
Tensor<T> random_uniform(const Shape& shape, const UniformOptions& options = {}, Location where = {}) {
  const detail::Uniform<T> distribution{static_cast<T>(options.minval), static_cast<T>(options.maxval)};
  return detail::add_random<T>(shape, distribution, options.seed, Name(options.name, where).value_or("random_uniform"));
}

/// Whole numbers spread evenly over `[minval, maxval)`, drawn anew in each run.
template <Index T>
Tensor<T> random_uniform(const Shape& shape, const UniformIntegerOptions& options, Location where = {}) {
  if (options.minval >= options.maxval || !std::in_range<T>(options.minval) || !std::in_range<T>(options.maxval - 1)) {
    detail::fail("random_uniform: [", options.minval, ", ", options.maxval, ") is empty or does not fit ",
                 to_string(dtype_of<T>), " (at ", where, ")");
  }
  const auto low = static_cast<std::uint64_t>(options.minval);
  const detail::UniformInteger<T> distribution{low, static_cast<std::uint64_t>(options.maxval) - low};
  return detail::add_random<T>(shape, distribution, options.seed, Name(options.name, where).value_or("random_uniform"));
}

/// Normally distributed values, drawn anew in each run.
template <Floating T = float>
Tensor<T> random_normal(const Shape& shape, const NormalOptions& options = {}, Location where = {}) {
  const detail::Normal<T, false> distribution{static_cast<T>(options.mean), static_cast<T>(options.stddev)};
  return detail::add_random<T>(shape, distribution, options.seed, Name(options.name, where).value_or("random_normal"));
}

/// Normally distributed values, of which those beyond two standard deviations are drawn again.
template <Floating T = float>
Tensor<T> truncated_normal(const Shape& shape, const NormalOptions& options = {}, Location where = {}) {
  const detail::Normal<T, true> distribution{static_cast<T>(options.mean), static_cast<T>(options.stddev)};
  return detail::add_random<T>(shape, distribution, options.seed,
                               Name(options.name, where).value_or("truncated_normal"));
}

}  // namespace weft

namespace weft {
namespace nn {

/// The keyword arguments of `dropout`.
struct DropoutOptions {
  /// The probability of dropping an element, in place of `keep_prob`.
  std::optional<Hyperparameter> rate{};
  /// The shape of the mask, which is broadcast to the input; `None` stands for the input's own size.
  Shape noise_shape = Shape::unknown();
  Seed seed{};
  std::string name{};
};

}  // namespace nn

namespace detail {

template <class T, class... Context> void require_dropout_rate(T rate, const Context&... context) {
  if (!(rate >= 0 && rate < 1))
    fail("the dropout rate, or 1 - keep_prob, must be in [0, 1), but is ", rate, context...);
}

/// Passes on a rate that is known only in a run, after checking it.
template <class T> class DropoutRate final : public Op {
 public:
  DropoutRate() : Op("DropoutRate", {dtype_of<T>}, {.fallible = true}) {}

  Shapes infer(const Shapes& inputs) const override { return inputs; }
  Kernel lower(const Binding& /*binding*/) const override {
    return Call{[](const Frame& frame) {
      require_dropout_rate(*frame.input<T>(0));
      *frame.output<T>() = *frame.input<T>(0);
    }};
  }
  void gradient(Backward& backward) const override { backward.give(0, backward.upstream_edge()); }
};

}  // namespace detail

namespace nn::inline WEFT_ISA {

/// Sets each element to zero with probability `options.rate`, and scales the rest by `1 / (1 - rate)`.
template <Floating T, Dim... Dims>
Tensor<T, Dims...> dropout(Tensor<T, Dims...> x, const DropoutOptions& options, Location where = {}) {
  if (!options.rate) detail::fail("dropout needs keep_prob or a rate (at ", where, ")");
  const detail::Edge input = detail::edge_of(x, where);
  detail::GraphStore& graph = *input->node->graph;
  const auto in_its_graph = x.graph().as_default();
  const detail::OpScope scope(graph, Name(options.name, where).value_or("dropout"));
  Tensor<T> chance = options.rate->as<T>("rate");
  if (const std::optional<double> number = options.rate->number()) {
    detail::require_dropout_rate(static_cast<T>(*number), " (at ", where, ")");
  } else {
    chance = detail::add_op<Tensor<T>>(detail::make_op<detail::DropoutRate<T>>(), {detail::edge_of(chance)}, {});
  }
  using Noise = detail::Random<T, detail::Uniform<T>>;
  const auto noise = detail::add_op<Tensor<T>>(
      detail::make_op<Noise>(options.noise_shape, detail::Uniform<T>{0, 1}, detail::seeds_for(graph, options.seed)),
      {input}, "random_uniform");
  const Tensor<T> scale = 1 / (1 - chance);
  return weft::where(noise >= chance, Tensor<T>(x) * scale, 0, scope.result());
}

/// Keeps each element with probability `keep_prob`, a number or a scalar tensor, as in TensorFlow 1.
template <Floating T, Dim... Dims, std::convertible_to<Hyperparameter> KeepProb>
Tensor<T, Dims...> dropout(Tensor<T, Dims...> x, const KeepProb& keep_prob, DropoutOptions options = {},
                           Location where = {}) {
  if (options.rate) detail::fail("dropout takes keep_prob or a rate, not both (at ", where, ")");
  const detail::Scoped<detail::Site> site(detail::edge_of(x, where)->node->graph, {where});
  const Hyperparameter keep = keep_prob;
  options.rate = keep.number() ? Hyperparameter(1 - *keep.number()) : Hyperparameter(1 - keep.as<T>(), where);
  return dropout(x, options, where);
}

}  // namespace nn::inline WEFT_ISA
}  // namespace weft
// ---- weft/ops/map_elements.hpp

#include <array>
#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

namespace weft {
namespace detail {

template <class Function, class Result, class... Args> class MapElements final : public Op {
 public:
  explicit MapElements(Function function)
      : Op("MapElements", {dtype_of<Result>}, {.fallible = true}), function_(std::move(function)) {}

  Shapes infer(const Shapes& inputs) const override {
    Shape shape;
    for (const Shape& input : inputs) shape = broadcast(shape, input);
    return {shape};
  }

  Kernel lower(const Binding& binding) const override { return lower(binding, std::index_sequence_for<Args...>{}); }

  void gradient(Backward& /*backward*/) const override {
    fail<UnimplementedError>("a plain function has no gradient; wrap map_elements in custom_gradient or stop_gradient");
  }

 private:
  template <std::size_t... K> Call lower(const Binding& binding, std::index_sequence<K...> /*positions*/) const {
    const std::size_t count = count_of(binding.outputs[0]);
    const std::array layouts{Broadcast(binding.inputs[K], binding.outputs[0])...};
    const std::array<bool, sizeof...(K)> is_full{(count_of(binding.inputs[K]) == count)...};
    return {[this, count, layouts, is_full](const Frame& frame) {
      for (std::size_t i = 0; i < count; ++i) {
        frame.output<Result>()[i] = function_(frame.input<Args>(K)[is_full[K] ? i : layouts[K].offset(i)]...);
      }
    }};
  }

  Function function_;
};

template <class Function, class... Xs> auto add_map_elements(Name name, Function function, const Xs&... xs) {
  constexpr bool is_callable = std::invocable<const Function&, const ValueOf<Xs>&...>;
  static_assert(is_callable, "weft: map_elements needs a const function that takes one element of each tensor");
  if constexpr (is_callable) {
    using Result = std::remove_cvref_t<std::invoke_result_t<const Function&, const ValueOf<Xs>&...>>;
    static_assert(Element<Result>, "weft: the function of map_elements must return a type that a tensor can hold");
    static_assert(static_broadcast<Xs...>().has_value(), "weft: the shapes of the operands do not broadcast");
    return add_op<TensorOf<Result, broadcast_shape<Xs...>>>(
        make_op<MapElements<Function, Result, ValueOf<Xs>...>>(std::move(function)), {edge_of(xs, name.location())...},
        name);
  } else {
    return Tensor<float>();
  }
}

}  // namespace detail

/// Calls a plain C++ function on each element, in order and on the thread that runs the session.
template <class Function, TensorLike X> auto map_elements(Function function, X x, Name name = {}) {
  return detail::add_map_elements(name, std::move(function), x);
}

/// Calls a plain C++ function on each pair of elements of two tensors, which broadcast.
template <class Function, TensorLike X, TensorLike Y> auto map_elements(Function function, X x, Y y, Name name = {}) {
  return detail::add_map_elements(name, std::move(function), x, y);
}

/// Calls a plain C++ function on the elements of three or more tensors, which broadcast.
template <class Function, TensorLike... Xs>
  requires(sizeof...(Xs) > 2)
auto map_elements(Function function, Xs... xs) {
  return detail::add_map_elements(detail::location_among(xs...), std::move(function), xs...);
}

}  // namespace weft
// ---- weft/ops/normalization.hpp

#include <algorithm>
#include <type_traits>

// ---- weft/ops/resize.hpp

#include <string>
#include <type_traits>
#include <utility>

// ---- weft/kernel/resize.hpp

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>
#include <vector>

namespace weft::detail::inline WEFT_ISA {

/// An output position as a blend of an input position and, by `fraction`, the next one.
struct Blend {
  std::size_t lower;
  double fraction;
};

struct Sampling {
  bool nearest, align_corners, half_pixel_centers;

  std::vector<Blend> blends(std::size_t input, std::size_t output) const {
    const std::size_t corner = align_corners && output > 1 ? 1 : 0;
    const auto from = static_cast<double>(input - corner);
    const auto to = static_cast<double>(output - corner);
    const double shift = half_pixel_centers ? 0.5 : 0;
    std::vector<Blend> result(output);
    for (std::size_t i = 0; i < output; ++i) {
      const double centre = static_cast<double>(i) + shift;
      double at = centre * from / to - shift;
      if (nearest) {
        // In float, as in TensorFlow, because the rounding decides between two pixels.
        const float scaled = static_cast<float>(centre) * (static_cast<float>(from) / static_cast<float>(to));
        at = align_corners ? std::round(scaled) : std::floor(scaled);
      }
      at = std::clamp(at, 0.0, static_cast<double>(input - 1));
      result[i] = {static_cast<std::size_t>(at), at - std::floor(at)};
    }
    return result;
  }
};

/// Resizes NHWC images, or passes a gradient back. A pixel of weight zero is not touched, so its NaN does not spread.
template <class T> class Resizer {
 public:
  Resizer(const Shape& input, const Shape& output, const Sampling& sampling, std::size_t threads)
      : batch_(static_cast<std::size_t>(input[0])),
        channels_(static_cast<std::size_t>(input[3])),
        line_(static_cast<std::size_t>(input[2]) * channels_),
        image_(static_cast<std::size_t>(input[1]) * line_),
        parts_(parts_for(static_cast<double>(count_of(output)), threads)),
        rows_(sampling.blends(static_cast<std::size_t>(input[1]), static_cast<std::size_t>(output[1]))),
        columns_(sampling.blends(static_cast<std::size_t>(input[2]), static_cast<std::size_t>(output[2]))) {}

  void nearest(const T* images, T* out, ThreadPool& pool) const {
    gather(images, out, pool, [&](const T* corner, T* pixel, double /*down*/, double /*across*/) {
      for_channels<T>(channels_, [&](auto some) { some.store(pixel, some.load(corner)); });
    });
  }

  void bilinear(const T* images, T* out, ThreadPool& pool) const {
    gather(images, out, pool, [&](const T* corner, T* pixel, double down, double across) {
      for_channels<T>(channels_, [&](auto some) {
        auto sum = some.splat(0);
        for_each_corner(down, across, [&](std::size_t at, T weight) { sum += some.load(corner + at) * weight; });
        some.store(pixel, sum);
      });
    });
  }

  void spread(const T* slopes, T* out, ThreadPool& pool) const {
    const std::size_t parts = std::min(parts_, batch_);
    pool.run(parts, [&](std::size_t part) {
      const Range images = share_of(batch_, parts, part);
      const T* pixel = slopes + images.begin * rows_.size() * columns_.size() * channels_;
      for (std::size_t n = images.begin; n < images.end; ++n) {
        std::fill_n(out + n * image_, image_, T{0});
        for (const Blend& row : rows_) {
          for (const Blend& column : columns_) {
            T* corner = out + n * image_ + row.lower * line_ + column.lower * channels_;
            for_each_corner(row.fraction, column.fraction, [&](std::size_t at, T weight) {
              for_channels<T>(channels_, [&](auto some) { some.add(corner + at, some.load(pixel) * weight); });
            });
            pixel += channels_;
          }
        }
      }
    });
  }

 private:
  template <class Visit> void for_each_corner(double down, double across, const Visit& visit) const {
    visit(0, static_cast<T>((1 - down) * (1 - across)));
    if (across != 0) visit(channels_, static_cast<T>((1 - down) * across));
    if (down != 0) visit(line_, static_cast<T>(down * (1 - across)));
    if (down != 0 && across != 0) visit(line_ + channels_, static_cast<T>(down * across));
  }

  template <class Compute> void gather(const T* images, T* out, ThreadPool& pool, const Compute& compute) const {
    pool.run(parts_, [&](std::size_t part) {
      const Range lines = share_of(batch_ * rows_.size(), parts_, part);
      T* pixel = out + lines.begin * columns_.size() * channels_;
      for (std::size_t line = lines.begin; line < lines.end; ++line) {
        const Blend& row = rows_[line % rows_.size()];
        const T* from = images + line / rows_.size() * image_ + row.lower * line_;
        for (const Blend& column : columns_) {
          compute(from + column.lower * channels_, pixel, row.fraction, column.fraction);
          pixel += channels_;
        }
      }
    });
  }

  std::size_t batch_, channels_, line_, image_, parts_;
  std::vector<Blend> rows_, columns_;
};

}  // namespace weft::detail::inline WEFT_ISA

namespace weft {
namespace image {

/// The keyword arguments of the resizing ops.
struct ResizeOptions {
  /// Whether the centres of the corner pixels stay in place.
  bool align_corners = false;
  /// Whether the outer edges of the images stay in place.
  bool half_pixel_centers = false;
  std::string name{};
};

}  // namespace image

namespace detail::inline WEFT_ISA {

/// Resizes its input. Its transpose takes the gradient, and then the images for their shape.
template <class T> class Resize final : public Op {
 public:
  Resize(Size2D size, const Sampling& sampling, bool transposed)
      : Op(concat(sampling.nearest ? "ResizeNearestNeighbor" : "ResizeBilinear", transposed ? "Grad" : ""),
           {dtype_of<T>}, {.uses = {Use::value, Use::shape}}),
        size_(std::move(size)),
        sampling_(sampling),
        transposed_(transposed) {}

  Shapes infer(const Shapes& inputs) const override {
    size_.validate("the size");
    if (sampling_.align_corners && sampling_.half_pixel_centers)
      fail("align_corners and half_pixel_centers exclude each other");
    const Shape images = four_axes(inputs.back());
    if (images[1] == 0 || images[2] == 0) fail("images of shape ", images, " have no pixels to resize");
    const Shape resized{images[0], size_.height(), size_.width(), images[3]};
    if (transposed_) inputs[0].merge_with(resized);
    return {transposed_ ? images : resized};
  }

  Kernel lower(const Binding& binding) const override {
    if (count_of(binding.outputs[0]) == 0) return zero_output(binding);
    auto pass = &Resizer<T>::nearest;
    if constexpr (Floating<T>) {
      if (transposed_ || !sampling_.nearest) pass = transposed_ ? &Resizer<T>::spread : &Resizer<T>::bilinear;
    }
    const Shape& resized = transposed_ ? binding.inputs[0] : binding.outputs[0];
    return Call{[pass, resizer = Resizer<T>(binding.inputs.back(), resized, sampling_, binding.threads())](
                    const Frame& frame) { (resizer.*pass)(frame.input<T>(0), frame.output<T>(), frame.pool); }};
  }

  void gradient(Backward& backward) const override {
    Edges inputs{backward.upstream_edge()};
    if (!transposed_) inputs.push_back(backward.node().inputs[0]);
    backward.give(0, add_node(make_op<Resize>(size_, sampling_, !transposed_), inputs, {}).output());
  }

 private:
  Size2D size_;
  Sampling sampling_;
  bool transposed_;
};

template <class T>
Tensor<T> add_resize(const Tensor<T>& images, const Size2D& size, bool nearest, const image::ResizeOptions& options,
                     Location where) {
  const Sampling sampling{nearest, options.align_corners, options.half_pixel_centers};
  return add_op<Tensor<T>>(make_op<Resize<T>>(size, sampling, false), {edge_of(images, where)}, {options.name, where});
}

/// The dtype in which images of `T` are blended.
template <class T> using PixelType = std::conditional_t<Floating<T>, T, float>;

}  // namespace detail::inline WEFT_ISA

namespace image::inline WEFT_ISA {

/// Resizes NHWC images by blending the four nearest pixels; integer images become float.
template <Numeric T, Dim... Dims>
Tensor<detail::PixelType<T>> resize_bilinear(Tensor<T, Dims...> images, const Size2D& size,
                                             const ResizeOptions& options = {}, Location where = {}) {
  using U = detail::PixelType<T>;
  return detail::add_resize<U>(cast<U>(images, where), size, false, options, where);
}

/// Resizes NHWC images by repeating or dropping pixels.
template <Numeric T, Dim... Dims>
Tensor<T> resize_nearest_neighbor(Tensor<T, Dims...> images, const Size2D& size, const ResizeOptions& options = {},
                                  Location where = {}) {
  return detail::add_resize<T>(images, size, true, options, where);
}

}  // namespace image::inline WEFT_ISA
}  // namespace weft

// Shifting and scaling of activations and images.
namespace weft {
namespace detail::inline WEFT_ISA {

template <class T> class BiasAdd final : public Broadcasting {
 public:
  BiasAdd() : Broadcasting("BiasAdd", dtype_of<T>, fused_loop<T, Apply<Add, In<0>, In<1>>>) {}

  Shapes infer(const Shapes& inputs) const override {
    const Shape& value = inputs[0];
    if (value.has_rank() && value.rank() < 2) fail("the value needs at least two axes, but has shape ", value);
    if (!inputs[1].is_compatible_with({value[-1]})) {
      fail("a bias of shape ", inputs[1], " is not a vector as long as the last axis of shape ", value);
    }
    return {value.with(-1, std::max(value[-1], inputs[1][0]))};
  }

  void gradient(Backward& backward) const override {
    backward.give(0, backward.upstream_edge());
    if (backward.wants(1)) backward.give(1, sum_like(backward.upstream_edge(), backward.node().inputs[1]));
  }
};

}  // namespace detail::inline WEFT_ISA

namespace nn::inline WEFT_ISA {

/// Adds a vector along the last axis, whose size it must have.
template <Numeric T, Dim... X, Dim... B>
Tensor<T, X...> bias_add(Tensor<T, X...> value, Tensor<T, B...> bias, Name name = {}) {
  return detail::add_op<Tensor<T, X...>>(detail::make_op<detail::BiasAdd<T>>(),
                                         {detail::edge_of(value), detail::edge_of(bias)}, name);
}

/// `(x - mean) / sqrt(variance + variance_epsilon) * scale + offset`, where `{}` leaves out the offset or the scale.
template <Floating T, Dim... Dims>
Tensor<T> batch_normalization(Tensor<T, Dims...> x, std::type_identity_t<Tensor<T>> mean,
                              std::type_identity_t<Tensor<T>> variance, std::type_identity_t<Tensor<T>> offset,
                              std::type_identity_t<Tensor<T>> scale, double variance_epsilon, Name name = {}) {
  const detail::OpScope scope(detail::edge_of(x), name.value_or("batchnorm"));
  Tensor<T> factor = rsqrt(variance + variance_epsilon);
  if (scale) factor = factor * scale;
  if (!offset) return multiply(x - mean, factor, scope.result());
  return add((x - mean) * factor, offset, scope.result());
}

}  // namespace nn::inline WEFT_ISA

namespace image::inline WEFT_ISA {

/// Gives each image, the last three axes, mean 0 and variance 1; integer images become float, and a flat one zero.
template <Numeric T, Dim... Dims>
Tensor<detail::PixelType<T>, Dims...> per_image_standardization(Tensor<T, Dims...> image, Name name = {}) {
  using U = detail::PixelType<T>;
  const detail::OpScope scope(detail::edge_of(image), name.value_or("per_image_standardization"));
  const auto three_axes = [](const detail::Shapes& shapes) {
    if (shapes[0].has_rank() && shapes[0].rank() < 3)
      detail::fail("an image needs at least three axes, but has shape ", shapes[0]);
    return shapes[0];
  };
  const auto x =
      detail::Handles::wrap<Tensor<U>>(detail::add_reshape("Identity", {detail::edge_of(cast<U>(image))}, three_axes));
  const ReduceOptions each{.axis = {-3, -2, -1}, .keepdims = true};
  const Tensor<U> centred = x - reduce_mean(x, each);
  const auto count =
      detail::add_op<Tensor<U>>(detail::make_op<detail::ReducedCount<U>>(each.axis), {detail::edge_of(x)}, {});
  // The floor is put under the variance, not the deviation, whose slope at zero is infinite.
  const Tensor<U> factor = rsqrt(maximum(reduce_mean(square(centred), each), reciprocal(count)));
  return multiply(centred, factor, scope.result());
}

}  // namespace image::inline WEFT_ISA
}  // namespace weft
// ---- weft/ops/pooling.hpp

#include <array>
#include <cstddef>
#include <cstdint>
#include <utility>

// ---- weft/kernel/pooling.hpp

#include <algorithm>
#include <cstddef>

namespace weft::detail::inline WEFT_ISA {

/// Pooling and its gradients. Padding takes no part, and every window has a pixel that is not padding.
template <class T> class Pooling {
 public:
  Pooling(const SlidingWindow& window, std::size_t channels, std::size_t threads)
      : window_(window), channels_(channels) {
    const std::size_t taps = std::min(window.taps(), window.rows.input * window.columns.input);
    parts_ = parts_for(
        2 * static_cast<double>(taps) * static_cast<double>(window.output_pixels() * ceil_div(channels, lanes<T>)),
        threads);
  }

  void maximum(const T* images, T* out, ThreadPool& pool) const {
    gather(out, pool, [&](const Placement& at, auto some) { return largest(at, some, images); });
  }

  /// For each window, the element of `values` that is where `images` has its maximum.
  void take_at_maximum(const T* images, const T* values, T* out, ThreadPool& pool) const {
    gather(out, pool, [&](const Placement& at, auto some) {
      auto taken = some.splat(0);
      find_maximum(at, some, images, [&](std::size_t pixel, auto is_here) {
        taken = simd::select(is_here, some.load(values + pixel), taken);
      });
      return taken;
    });
  }

  /// Adds each window's element of `values` to the place where `images` has its maximum.
  void put_at_maximum(const T* images, const T* values, T* out, ThreadPool& pool) const {
    scatter(out, pool, [&](const Placement& at, auto some) {
      const auto value = some.load(values + at.output * channels_);
      find_maximum(at, some, images, [&](std::size_t pixel, auto is_here) {
        some.add(out + pixel, simd::select(is_here, value, some.splat(0)));
      });
    });
  }

  void average(const T* images, T* out, ThreadPool& pool) const {
    gather(out, pool, [&](const Placement& at, auto some) {
      auto sum = some.splat(0);
      for (std::size_t i = at.rows.begin; i < at.rows.end; ++i) {
        auto line = some.splat(0);  // a sum of its own keeps the digits of a window as large as the image
        for (std::size_t j = at.columns.begin; j < at.columns.end; ++j)
          line += some.load(images + at.source(i, j) * channels_);
        sum += line;
      }
      return sum / area(at);
    });
  }

  /// Shares each window's element of `values` equally among its pixels.
  void spread(const T* values, T* out, ThreadPool& pool) const {
    scatter(out, pool, [&](const Placement& at, auto some) {
      const auto share = some.load(values + at.output * channels_) / area(at);
      for_each_tap(at, [&](std::size_t pixel) { some.add(out + pixel, share); });
    });
  }

 private:
  static T area(const Placement& at) { return static_cast<T>(at.rows.size() * at.columns.size()); }

  template <class Visit> void for_each_tap(const Placement& at, const Visit& visit) const {
    for (std::size_t i = at.rows.begin; i < at.rows.end; ++i) {
      for (std::size_t j = at.columns.begin; j < at.columns.end; ++j) visit(at.source(i, j) * channels_);
    }
  }

  template <class V> V largest(const Placement& at, Channels<V> some, const T* images) const {
    V best = some.load(images + at.source(at.rows.begin, at.columns.begin) * channels_);
    for_each_tap(at, [&](std::size_t pixel) { best = simd::max(best, some.load(images + pixel)); });
    return best;
  }

  /// Calls `visit(pixel, mask)` for each tap. In each channel the mask holds once: at the first maximum or NaN.
  template <class V, class Visit>
  void find_maximum(const Placement& at, Channels<V> some, const T* images, const Visit& visit) const {
    const V best = largest(at, some, images);
    decltype(simd::is_nan(best)) found(false);
    for_each_tap(at, [&](std::size_t pixel) {
      const V value = some.load(images + pixel);
      const auto matches = value == best || simd::is_nan(value);
      visit(pixel, matches && !found);
      found = found || matches;
    });
  }

  template <class Compute> void gather(T* out, ThreadPool& pool, const Compute& compute) const {
    pool.run(parts_, [&](std::size_t part) {
      for_each_placement(
          window_, share_of(window_.batch * window_.rows.output, parts_, part), [&](const Placement& at) {
            for_channels<T>(channels_, [&](auto some) { some.store(out + at.output * channels_, compute(at, some)); });
          });
    });
  }

  /// Windows may overlap, so a thread takes whole images.
  template <class Add> void scatter(T* out, ThreadPool& pool, const Add& add) const {
    const std::size_t size = window_.rows.input * window_.columns.input * channels_;
    const std::size_t parts = std::min(parts_, window_.batch);
    pool.run(parts, [&](std::size_t part) {
      const Range images = share_of(window_.batch, parts, part);
      for (std::size_t n = images.begin; n < images.end; ++n) {
        std::fill_n(out + n * size, size, T{0});
        for_each_placement(window_, {n * window_.rows.output, (n + 1) * window_.rows.output},
                           [&](const Placement& at) { for_channels<T>(channels_, [&](auto some) { add(at, some); }); });
      }
    });
  }

  SlidingWindow window_;
  std::size_t channels_, parts_ = 1;
};

}  // namespace weft::detail::inline WEFT_ISA

namespace weft {
namespace detail::inline WEFT_ISA {

/// A pooling or one of its gradients. The first input is always the images; a gradient's second is what flows through.
enum class PoolPass : std::uint8_t { maximum, put_at_maximum, take_at_maximum, average, spread };

template <class T> class Pool final : public Op {
 public:
  Pool(PoolPass pass, Size2D size, Slide slide)
      : Op(names[static_cast<std::size_t>(pass)], {dtype_of<T>},
           {.uses = {pass == PoolPass::spread ? Use::shape : Use::value}}),
        pass_(pass),
        size_(std::move(size)),
        slide_(std::move(slide)) {}

  Shapes infer(const Shapes& inputs) const override {
    size_.validate("ksize");
    const Shape images = four_axes(inputs[0]);
    const Shape pooled = slide_.output_shape(images, size_.height(), size_.width(), images[3]);
    const bool goes_back = pass_ == PoolPass::put_at_maximum || pass_ == PoolPass::spread;
    if (inputs.size() > 1) inputs[1].merge_with(goes_back ? pooled : images);
    return {goes_back ? images : pooled};
  }

  Kernel lower(const Binding& binding) const override {
    const Shape& shape = binding.inputs[0];
    if (count_of(shape) == 0) return zero_output(binding);
    const Pooling<T> pooling(slide_.over(shape, size_.height(), size_.width()), static_cast<std::size_t>(shape[3]),
                             binding.threads());
    return Call{[pooling, pass = pass_](const Frame& frame) {
      T* out = frame.output<T>();
      switch (pass) {
        case PoolPass::maximum: return pooling.maximum(frame.input<T>(0), out, frame.pool);
        case PoolPass::put_at_maximum:
          return pooling.put_at_maximum(frame.input<T>(0), frame.input<T>(1), out, frame.pool);
        case PoolPass::take_at_maximum:
          return pooling.take_at_maximum(frame.input<T>(0), frame.input<T>(1), out, frame.pool);
        case PoolPass::average: return pooling.average(frame.input<T>(0), out, frame.pool);
        case PoolPass::spread: return pooling.spread(frame.input<T>(1), out, frame.pool);
      }
    }};
  }

  void gradient(Backward& backward) const override {
    constexpr std::array transposes{PoolPass::put_at_maximum, PoolPass::take_at_maximum, PoolPass::put_at_maximum,
                                    PoolPass::spread, PoolPass::average};
    const Edges& inputs = backward.node().inputs;
    if (!backward.wants(inputs.size() - 1)) return;
    const PoolPass pass = transposes[static_cast<std::size_t>(pass_)];
    const Edges operands =
        pass == PoolPass::average ? Edges{backward.upstream_edge()} : Edges{inputs[0], backward.upstream_edge()};
    backward.give(inputs.size() - 1, add_node(make_op<Pool>(pass, size_, slide_), operands, {}).output());
  }

 private:
  static constexpr std::array names{"MaxPool", "MaxPoolGrad", "MaxPoolGradGrad", "AvgPool", "AvgPoolGrad"};

  PoolPass pass_;
  Size2D size_;
  Slide slide_;
};

}  // namespace detail::inline WEFT_ISA

namespace nn::inline WEFT_ISA {

/// The largest element of each window of NHWC images, or NaN if there is one; the first of a tie gets the gradient.
template <Floating T, Dim... Dims>
Tensor<T> max_pool(Tensor<T, Dims...> input, const Size2D& ksize, const Size2D& strides, Padding padding,
                   Name name = {}) {
  return detail::add_op<Tensor<T>>(
      detail::make_op<detail::Pool<T>>(detail::PoolPass::maximum, ksize, detail::Slide{strides, padding}),
      {detail::edge_of(input)}, name);
}

/// The mean of each window of NHWC images, in which padding does not count.
template <Floating T, Dim... Dims>
Tensor<T> avg_pool(Tensor<T, Dims...> input, const Size2D& ksize, const Size2D& strides, Padding padding,
                   Name name = {}) {
  return detail::add_op<Tensor<T>>(
      detail::make_op<detail::Pool<T>>(detail::PoolPass::average, ksize, detail::Slide{strides, padding}),
      {detail::edge_of(input)}, name);
}

}  // namespace nn::inline WEFT_ISA
}  // namespace weft
// ---- weft/ops/sampling.hpp

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numeric>
#include <string>

// Random ops that take a tensor. Each value has bits of its own, so the threads change nothing.
namespace weft {

/// The keyword arguments of `random_gamma`, `random::categorical` and `random_shuffle`.
struct SamplingOptions {
  Seed seed{};
  std::string name{};
};

namespace detail {

class Sampler : public Op {
 public:
  Sampler(const char* op_type, DType dtype, SeedPair seeds, bool fallible = false)
      : Op(op_type, {dtype}, {.fallible = fallible, .stateful = true}), seeds_(seeds) {}

  void gradient(Backward& /*backward*/) const override {
    fail<UnimplementedError>("this op defines no gradient; put stop_gradient around its input");
  }

 protected:
  RandomStream* stream_for(const Binding& binding) const {
    return &binding.resources.state<RandomStream>(binding.node, seeds_);
  }

 private:
  SeedPair seeds_;
};

template <class T> class RandomGamma final : public Sampler {
 public:
  RandomGamma(const Shape& shape, SeedPair seeds) : Sampler("RandomGamma", dtype_of<T>, seeds), shape_(shape) {}

  Shapes infer(const Shapes& inputs) const override {
    if (!shape_.is_fully_defined()) fail("the shape must be fully defined, but is ", shape_);
    return {join_shapes(shape_, inputs[0])};
  }

  Kernel lower(const Binding& binding) const override {
    constexpr std::size_t blocks_per_value = 256;
    const std::size_t count = count_of(binding.outputs[0]);
    const std::size_t alphas = count_of(binding.inputs[0]);
    const std::size_t parts = parts_for(200 * static_cast<double>(count), binding.threads());
    return Call{[=, stream = stream_for(binding)](const Frame& frame) {
      const Philox first = stream->reserve(blocks_per_value * count);
      frame.pool.run(parts, [&](std::size_t part) {
        const Range range = share_of(count, parts, part);
        for (std::size_t i = range.begin; i < range.end; ++i) {
          const double value = first.skipped(blocks_per_value * i).gamma(frame.input<T>(0)[i % alphas]);
          frame.output<T>()[i] = static_cast<T>(value);
        }
      });
    }};
  }

 private:
  Shape shape_;
};

template <class T> class Categorical final : public Sampler {
 public:
  Categorical(Dim samples, SeedPair seeds) : Sampler("Multinomial", DType::int64, seeds, true), samples_(samples) {}

  Shapes infer(const Shapes& inputs) const override {
    if (samples_ < 0) fail("cannot draw ", samples_, " samples");
    if (!inputs[0].is_compatible_with({None, None}) || inputs[0][1] == 0) {
      fail("the logits must be [batch, classes] with at least one class, but have shape ", inputs[0]);
    }
    return {{inputs[0][0], samples_}};
  }

  Kernel lower(const Binding& binding) const override {
    const auto rows = static_cast<std::size_t>(binding.inputs[0][0]);
    const auto classes = static_cast<std::size_t>(binding.inputs[0][1]);
    const auto samples = static_cast<std::size_t>(samples_);
    const std::size_t parts = parts_for(30 * static_cast<double>(rows * (classes + samples)), binding.threads());
    const auto run = [=, stream = stream_for(binding)](const Frame& frame) {
      const Philox first = stream->reserve(rows * samples);
      frame.pool.run(parts, [&](std::size_t part) {
        double* totals = reinterpret_cast<double*>(frame.scratch) + part * classes;
        const Range range = share_of(rows, parts, part);
        for (std::size_t row = range.begin; row < range.end; ++row) {
          accumulate_weights(frame.input<T>(0) + row * classes, classes, totals, row);
          Philox bits = first.skipped(row * samples);
          for (std::size_t i = row * samples; i < (row + 1) * samples; ++i) {
            const double point = bits.uniform<double>() * totals[classes - 1];
            frame.output<std::int64_t>()[i] = std::upper_bound(totals, totals + classes - 1, point) - totals;
          }
        }
      });
    };
    return Call{run, count_of({parts, classes}) * sizeof(double)};
  }

 private:
  static void accumulate_weights(const T* logits, std::size_t classes, double* totals, std::size_t row) {
    const double top = *std::max_element(logits, logits + classes);
    double total = 0;
    for (std::size_t k = 0; k < classes; ++k) totals[k] = total += logits[k] == top ? 1 : std::exp(logits[k] - top);
    if (std::isnan(total)) fail("row ", row, " of the logits has a NaN");
    if (top == -std::numeric_limits<double>::infinity()) fail("row ", row, " of the logits is all -inf");
  }

  Dim samples_;
};

class RandomShuffle final : public Sampler {
 public:
  RandomShuffle(DType dtype, SeedPair seeds) : Sampler("RandomShuffle", dtype, seeds) {}

  Shapes infer(const Shapes& inputs) const override { return inputs; }

  Kernel lower(const Binding& binding) const override {
    const Shape& shape = binding.inputs[0];
    if (shape.rank() == 0 || count_of(shape) == 0) return Alias{};
    const auto rows = static_cast<std::size_t>(shape[0]);
    const std::size_t bytes = count_of(shape) / rows * size_of(dtypes[0]);
    const auto run = [=, stream = stream_for(binding)](const Frame& frame) {
      Philox bits = stream->reserve(rows);
      auto* order = reinterpret_cast<std::size_t*>(frame.scratch);
      std::iota(order, order + rows, std::size_t{0});
      for (std::size_t i = 0; i < rows; ++i) {
        std::swap(order[i], order[i + bits.next_long() % (rows - i)]);
        copy_bytes(frame.output<std::byte>() + i * bytes, frame.input<std::byte>(0) + order[i] * bytes, bytes);
      }
    };
    return Call{run, rows * sizeof(std::size_t)};
  }
};

}  // namespace detail

inline namespace WEFT_ISA {

/// Draws `shape` values for each pair of a concentration `alpha` and a rate `beta`, whose axes come last.
template <detail::TensorOrValue A, detail::TensorOrValue B>
  requires Floating<detail::CommonElement<A, B>>
auto random_gamma(const Shape& shape, const A& alpha, const B& beta, const SamplingOptions& options = {},
                  Location where = {}) {
  using T = detail::CommonElement<A, B>;
  detail::GraphStore& graph = detail::graph_among(where, alpha, beta);
  const detail::OpScope scope(graph, Name(options.name, where).value_or("random_gamma"));
  const Tensor<T> rate = detail::to_tensor<T>(graph, beta, "beta");
  const Tensor<T> zero = detail::Handles::wrap<Tensor<T>>(detail::full_like(detail::edge_of(rate), 0));
  const Tensor<T> concentration = detail::to_tensor<T>(graph, alpha, "alpha") + zero;
  const auto drawn =
      detail::add_op<Tensor<T>>(detail::make_op<detail::RandomGamma<T>>(shape, detail::seeds_for(graph, options.seed)),
                                {detail::edge_of(concentration)}, {});
  // A small alpha underflows; this keeps the logarithm of a value finite.
  return Tensor<T>(maximum(drawn / rate, std::numeric_limits<T>::min(), scope.result()));
}

/// `random_gamma` with a rate of 1.
template <detail::TensorOrValue A>
  requires Floating<detail::ElementOf<A>>
auto random_gamma(const Shape& shape, const A& alpha, const SamplingOptions& options = {}, Location where = {}) {
  return random_gamma(shape, alpha, 1, options, where);
}

}  // namespace WEFT_ISA

namespace random {

/// Draws `num_samples` classes for each row of `[batch, classes]` unnormalized log probabilities.
template <Floating T, Dim... Dims>
Tensor<std::int64_t> categorical(Tensor<T, Dims...> logits, Dim num_samples, const SamplingOptions& options = {},
                                 Location where = {}) {
  const detail::Edge input = detail::edge_of(logits, where);
  const detail::SeedPair seeds = detail::seeds_for(*input->node->graph, options.seed);
  return detail::add_op<Tensor<std::int64_t>>(detail::make_op<detail::Categorical<T>>(num_samples, seeds), {input},
                                              Name(options.name, where).value_or("categorical"));
}

}  // namespace random

/// The older name of `random::categorical`.
template <Floating T, Dim... Dims>
Tensor<std::int64_t> multinomial(Tensor<T, Dims...> logits, Dim num_samples, const SamplingOptions& options = {},
                                 Location where = {}) {
  return random::categorical(logits, num_samples, {options.seed, options.name.empty() ? "multinomial" : options.name},
                             where);
}

/// The slices of `value` along its first axis, in a new order in each run.
template <Storable T, Dim... Dims>
Tensor<T, Dims...> random_shuffle(Tensor<T, Dims...> value, const SamplingOptions& options = {}, Location where = {}) {
  const detail::Edge input = detail::edge_of(value, where);
  const detail::SeedPair seeds = detail::seeds_for(*input->node->graph, options.seed);
  return detail::add_op<Tensor<T, Dims...>>(detail::make_op<detail::RandomShuffle>(dtype_of<T>, seeds), {input},
                                            {options.name, where});
}

}  // namespace weft
// ---- weft/ops/special.hpp

#include <utility>

// ---- weft/formula/special.hpp

#include <array>
#include <cmath>
#include <limits>
#include <tuple>

namespace weft::detail {

inline double log_gamma(double x) {
#if defined(__GLIBC__)
  int sign = 0;  // std::lgamma writes it to a global, on which threads would race
  return ::lgamma_r(x, &sign);
#else
  return std::lgamma(x);
#endif
}

/// The `n`th derivative of digamma at a positive `x`: the recurrence up to where the asymptotic series is exact.
inline double polygamma_of_positive(double n, double x) {
  // The Bernoulli numbers B(2k) over (2k)!.
  constexpr std::array coefficients{
      1.0 / 12, -1.0 / 720, 1.0 / 30240, -1.0 / 1209600, 1.0 / 47900160, -691.0 / 1307674368000, 1.0 / 74724249600};
  double sum = 0;
  while (x < 12 + 2 * n) {
    sum += n == 0 ? 1 / x : std::pow(x, -n - 1);
    x += 1;
  }
  const double power = std::pow(x, -n);
  sum += (n == 0 ? -std::log(x) : power / n) + power / x / 2;
  double term = (n + 1) * power / (x * x);
  double next = n + 2;
  for (const double coefficient : coefficients) {
    sum += coefficient * term;
    term *= next * (next + 1) / (x * x);
    next += 2;
  }
  return (std::fmod(n, 2) == 0 ? -sum : sum) * std::tgamma(n + 1);
}

inline double polygamma(double n, double x) {
  constexpr double nan = std::numeric_limits<double>::quiet_NaN();
  constexpr double last_finite_factorial = 170;
  if (n < 0 || n > last_finite_factorial || n != std::floor(n)) return nan;
  if (x > 0) return polygamma_of_positive(n, x);
  const bool is_odd = std::fmod(n, 2) != 0;
  if (x == std::floor(x)) return is_odd && std::isfinite(x) ? std::numeric_limits<double>::infinity() : nan;
  // The reflection formula, with its periodic part taken from the same formula between 0 and 1.
  const double mirrored = polygamma_of_positive(n, std::ceil(x) - x) - polygamma_of_positive(n, 1 - x);
  return polygamma_of_positive(n, x - std::floor(x)) + (is_odd ? mirrored : -mirrored);
}

/// The order is an operand, so that all derivatives are this one op.
struct Polygamma : OnFloats {
  static constexpr auto name = "Polygamma";
  template <class V> static V value(V n, V x) {
    return simd::lanewise([](double order, double at) { return static_cast<simd::Lane<V>>(polygamma(order, at)); }, n,
                          x);
  }
  static constexpr auto gradient(auto g, auto /*y*/, auto n, auto x) {
    return std::tuple{no_gradient, g * call<Polygamma>(n + 1_k, x)};
  }
};

struct Digamma : OnFloats {
  static constexpr auto name = "Digamma";
  template <class V> static V value(V x) { return Polygamma::value(simd::splat<V>(0), x); }
  static constexpr auto gradient(auto g, auto /*y*/, auto x) { return std::tuple{g * call<Polygamma>(1_k, x)}; }
};

struct Lgamma : OnFloats {
  static constexpr auto name = "Lgamma";
  template <class V> static V value(V x) {
    // xsimd 13.2 gives wrong floats when the lanes lie in different ranges.
    return simd::lanewise([](double at) { return static_cast<simd::Lane<V>>(log_gamma(at)); }, x);
  }
  static constexpr auto gradient(auto g, auto /*y*/, auto x) { return std::tuple{g * call<Digamma>(x)}; }
};

/// `a / (a * a + b * b)`, scaled so that the squares neither overflow nor vanish, and 0 at the origin.
struct OverSquaredNorm : OnFloats {
  static constexpr auto name = "OverSquaredNorm";
  template <class V> static V value(V a, V b) {
    const V zero = simd::splat<V>(0);
    const V scale = simd::max<V>(xsimd::abs(a), xsimd::abs(b));
    const V p = a / scale;
    const V q = b / scale;
    const auto vanishes = scale == zero || scale == simd::splat<V>(std::numeric_limits<double>::infinity());
    return simd::select(vanishes, zero, V(p / (p * p + q * q) / scale));
  }
  static constexpr auto gradient(auto g, auto y, auto a, auto b) {
    const auto other = call<OverSquaredNorm>(b, a);
    return std::tuple{g * (other * other - y * y), g * (-2_k * y * other)};
  }
};

struct Atan2 : OnFloats {
  static constexpr auto name = "Atan2";
  template <class V> static V value(V y, V x) {
    if constexpr (!Number<V>) {
      const V zero = simd::splat<V>(0);
      if (xsimd::all(xsimd::isfinite(y / x) && y / x != zero)) return xsimd::atan2(y, x);
    }
    // The standard library gets signed zeros and infinities right.
    return simd::lanewise([](auto up, auto across) { return std::atan2(up, across); }, y, x);
  }
  static constexpr auto gradient(auto g, auto /*angle*/, auto y, auto x) {
    return std::tuple{g * call<OverSquaredNorm>(x, y), -g * call<OverSquaredNorm>(y, x)};
  }
};

}  // namespace weft::detail

namespace weft::inline WEFT_ISA {

/// The logarithm of the magnitude of the gamma function.
template <Operand X> constexpr auto lgamma(X&& x, Name name = {}) {
  return detail::elementwise<detail::Lgamma>(name, std::forward<X>(x));
}

/// The derivative of `lgamma`.
template <Operand X> constexpr auto digamma(X&& x, Name name = {}) {
  return detail::elementwise<detail::Digamma>(name, std::forward<X>(x));
}

/// The `n`th derivative of `digamma`, or NaN unless `n` is a whole number from 0 to 170.
template <Operand N, Operand X> constexpr auto polygamma(N&& n, X&& x, Name name = {}) {
  return detail::elementwise<detail::Polygamma>(name, std::forward<N>(n), std::forward<X>(x));
}

/// The angle of the point `(x, y)`, whose derivatives at the origin are 0.
template <Operand Y, Operand X> constexpr auto atan2(Y&& y, X&& x, Name name = {}) {
  return detail::elementwise<detail::Atan2>(name, std::forward<Y>(y), std::forward<X>(x));
}

}  // namespace weft::inline WEFT_ISA
// ---- weft/ops/placeholder_with_default.hpp

namespace weft {
namespace detail {

class PlaceholderWithDefault final : public Op {
 public:
  explicit PlaceholderWithDefault(DType dtype, const Shape& shape)
      : Op("PlaceholderWithDefault", {dtype}), shape_(shape) {}

  // The node's declared shape is widened after it is built, so that feeds need not have the default's.
  Shapes infer(const Shapes& inputs) const override { return {shape_.merge_with(inputs[0])}; }
  Kernel lower(const Binding& /*binding*/) const override { return Alias{}; }
  void gradient(Backward& backward) const override { backward.give(0, backward.upstream_edge()); }

 private:
  Shape shape_;
};

inline Edge add_placeholder_with_default(Edge value, const Shape& shape, Name name) {
  const Edge placeholder = add_node(make_op<PlaceholderWithDefault>(value->dtype, shape), {value}, name).output();
  placeholder->shape = shape;
  return placeholder;
}

}  // namespace detail

/// A tensor of `value`'s shape that is `value` unless it is fed.
template <detail::TensorOrValue X> detail::TensorFor<X> placeholder_with_default(const X& value, Name name = {}) {
  const detail::Edge input =
      detail::to_edge<detail::ElementOf<X>>(detail::graph_among(name.location(), value), value, name.location());
  return detail::Handles::wrap<detail::TensorFor<X>>(detail::add_placeholder_with_default(input, input->shape, name));
}

/// A tensor that is `value` unless it is fed, with any value that fits `shape`.
template <detail::TensorOrValue X>
Tensor<detail::ElementOf<X>> placeholder_with_default(const X& value, const Shape& shape, Name name = {}) {
  const detail::Edge input =
      detail::to_edge<detail::ElementOf<X>>(detail::graph_among(name.location(), value), value, name.location());
  return detail::Handles::wrap<Tensor<detail::ElementOf<X>>>(detail::add_placeholder_with_default(input, shape, name));
}

}  // namespace weft
// ---- weft/session/session.hpp

#include <algorithm>
#include <cstddef>
#include <memory>
#include <mutex>
#include <string_view>
#include <utility>
#include <vector>

// ---- weft/session/callable.hpp

#include <array>
#include <memory>
#include <type_traits>
#include <utility>

// ---- weft/session/executable.hpp

#include <algorithm>
#include <atomic>
#include <cstddef>
#include <functional>
#include <memory>
#include <mutex>
#include <span>
#include <thread>
#include <utility>
#include <vector>

// ---- weft/session/explanation.hpp

#include <cstddef>
#include <ostream>
#include <string>
#include <vector>

namespace weft {

/// One call in a run's plan.
struct PlannedKernel {
  /// The names of the operations that it computes together.
  std::vector<std::string> operations;
  /// The types of those operations.
  std::vector<std::string> types;
  /// The shapes of the results that it writes to memory.
  std::vector<Shape> outputs;
};

/// How a session would carry out a run.
struct Explanation {
  /// The kernels, in order.
  std::vector<PlannedKernel> kernels;
  /// The memory that the run needs for its intermediate values.
  std::size_t arena_bytes = 0;
  /// The operations after the first one whose shape depends on data; they are planned as the run reaches them.
  std::vector<std::string> planned_later;

  friend std::ostream& operator<<(std::ostream& out, const Explanation& plan) {
    out << plan.kernels.size() << (plan.kernels.size() == 1 ? " kernel" : " kernels") << ", arena of "
        << plan.arena_bytes << " bytes\n";
    for (const PlannedKernel& kernel : plan.kernels) {
      out << "  " << kernel.operations.back() << ": " << detail::comma_separated(kernel.types) << " -> "
          << detail::comma_separated(kernel.outputs) << '\n';
    }
    if (!plan.planned_later.empty())
      out << "  and " << plan.planned_later.size() << " ops whose shapes depend on data\n";
    return out;
  }
};

namespace detail {

inline PlannedKernel describe(const Step& step) {
  PlannedKernel kernel;
  for (const Node* node : step.nodes) {
    kernel.operations.push_back(node->name);
    kernel.types.push_back(node->op->type);
  }
  for (const View& output : step.stored) kernel.outputs.push_back(output.shape);
  return kernel;
}

inline Explanation explain(const Plan& plan, const Program& first_stage) {
  Explanation explanation;
  explanation.arena_bytes = first_stage.arena_bytes;
  for (const Step& step : first_stage.steps) explanation.kernels.push_back(describe(step));
  for (std::size_t at = plan.stages[0].end; at < plan.order.size(); ++at) {
    explanation.planned_later.push_back(plan.order[at]->name);
  }
  return explanation;
}

}  // namespace detail
}  // namespace weft
// ---- weft/session/feed.hpp

#include <algorithm>
#include <cstddef>
#include <memory>
#include <optional>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

namespace weft {
namespace detail {

/// A view of a user's value, with its C++ type erased.
struct FedValue {
  /// For a tensor of dtype `T`.
  template <class T, HostValue A> static FedValue of(const A& value) {
    FedValue fed{shape_of(value), FlatRange<A>, dtype_of<T>, nullptr, std::addressof(value), nullptr};
    if constexpr (std::is_same_v<HostElement<A>, T> && !String<T>) fed.in_place = row_major_data(value);
    fed.copy = [](const void* source, DType /*to*/, void* out) {
      copy_elements(*static_cast<const A*>(source), static_cast<T*>(out));
    };
    return fed;
  }

  /// For a tensor whose dtype is known only at run time.
  template <HostValue A> static FedValue of_any_dtype(const A& value) {
    FedValue fed = of<ElementOf<A>>(value);
    if constexpr (!String<HostElement<A>>) {
      fed.copy = [](const void* source, DType to, void* out) {
        visit_dtype(to,
                    [&]<class T>(T /*zero*/) { copy_elements(*static_cast<const A*>(source), static_cast<T*>(out)); });
      };
    }
    return fed;
  }

  /// The shape that the value has as `tensor`. A flat range takes the tensor's, if its length decides it.
  Shape shape_as(Edge tensor) const {
    const Shape& declared = tensor->shape;
    if (!is_flat || !declared.has_rank()) return shape;
    const auto* open = std::find(declared.begin(), declared.end(), None);
    const auto axis = static_cast<int>(open - declared.begin());
    const Dim rest = (open == declared.end() ? declared : declared.with(axis, 1)).num_elements();
    if (open == declared.end()) return rest == shape[0] ? declared : shape;
    return rest > 0 && shape[0] % rest == 0 ? declared.with(axis, shape[0] / rest) : shape;
  }

  Shape shape;
  bool is_flat;
  /// The elements, if they are of this dtype and can be read where they are.
  DType dtype;
  const void* in_place;
  const void* source;
  /// Writes the elements as `to`; strings go into `std::string`s.
  void (*copy)(const void* source, DType to, void* out);
};

}  // namespace detail

/// A value for a tensor, for one run: a number, a string, an xtensor expression, or a span or vector. A named array is
/// read in place, so it must outlive the feed; a temporary is kept.
class Feed {
 public:
  template <TensorLike X, detail::HostValue A>
  Feed(const X& tensor, A&& value, Location where = {})
      : tensor_(tensor),
        value_(detail::FedValue::of<detail::ValueOf<X>>(hold(std::forward<A>(value)))),
        location_(where) {}

  /// For a value in braces, such as `{x, {1, 2, 3}}`.
  template <TensorLike X>
  Feed(const X& tensor, xt::xarray<detail::ValueOf<X>>&& value, Location where = {})
      : tensor_(tensor), value_(detail::FedValue::of<detail::ValueOf<X>>(hold(std::move(value)))), location_(where) {}

  /// For a tensor whose dtype is known only at run time.
  template <std::derived_from<AnyTensor> X, detail::HostValue A>
    requires(!TensorLike<X>)
  Feed(const X& tensor, A&& value, Location where = {})
      : tensor_(tensor), value_(detail::FedValue::of_any_dtype(hold(std::forward<A>(value)))), location_(where) {}

  /// For the tensor of a name, such as "add:0".
  template <detail::HostValue A>
  Feed(std::string_view name, A&& value, Location where = {})
      : name_(name), value_(detail::FedValue::of_any_dtype(hold(std::forward<A>(value)))), location_(where) {}

  /// For a string literal.
  template <class Target>
    requires std::derived_from<Target, AnyTensor> || std::convertible_to<const Target&, std::string_view>
  Feed(const Target& tensor, std::same_as<const char*> auto text, Location where = {})
      : Feed(tensor, std::string(text), where) {}

 private:
  friend class Session;

  template <class A> const std::remove_cvref_t<A>& hold(A&& value) {
    if constexpr (std::is_lvalue_reference_v<A> && !detail::Number<A>) {
      return value;  // NOLINT(bugprone-return-const-ref-from-parameter): only for an lvalue
    } else {
      auto kept = std::make_shared<const std::remove_cvref_t<A>>(std::forward<A>(value));
      kept_ = kept;
      return *kept;
    }
  }

  std::shared_ptr<const void> kept_;
  AnyTensor tensor_;
  std::optional<std::string> name_;
  detail::FedValue value_;
  Location location_;
};

/// The feeds of a run.
using Feeds = std::vector<Feed>;

}  // namespace weft
// ---- weft/session/fetch.hpp

#include <algorithm>
#include <cstddef>
#include <memory>
#include <span>
#include <tuple>
#include <type_traits>
#include <vector>

namespace weft {

/// What fetching an operation gives inside a tuple or vector.
struct Done {};

namespace detail {

template <class... Tuples> using Concatenated = decltype(std::tuple_cat(std::declval<Tuples>()...));

/// How a fetch is listed, and what it gives. `DTypes` has an entry for each buffer that it fills.
template <class F> struct FetchTraits {};

template <TensorLike X> struct FetchTraits<X> {
  using Result = xt::xarray<typename X::value_type>;
  using DTypes = std::tuple<typename X::value_type>;
  static Result list(const X& tensor, Request& request, Location where) {
    request.fetches.push_back(edge_of(tensor, where));
    return {};
  }
};

template <> struct FetchTraits<Operation> {
  using Result = Done;
  using DTypes = std::tuple<>;
  static Result list(const Operation& operation, Request& request, Location /*where*/) {
    request.targets.push_back(&node_of(operation));
    return {};
  }
};

template <class F>
concept IsFetch = requires { typename FetchTraits<std::remove_cvref_t<F>>::Result; };

template <IsFetch... Fs> struct FetchTraits<std::tuple<Fs...>> {
  using Result = std::tuple<typename FetchTraits<std::remove_cvref_t<Fs>>::Result...>;
  using DTypes = Concatenated<typename FetchTraits<std::remove_cvref_t<Fs>>::DTypes...>;
  static Result list(const std::tuple<Fs...>& fetches, Request& request, [[maybe_unused]] Location where) {
    return std::apply(
        [&]<class... F>(const F&... fetch) { return Result{FetchTraits<F>::list(fetch, request, where)...}; }, fetches);
  }
};

template <class Inner>
using ListDTypes = std::conditional_t<std::tuple_size_v<Inner> == 0, Inner, std::tuple<std::vector<Inner>>>;

template <IsFetch F> struct FetchTraits<std::vector<F>> {
  using Result = std::vector<typename FetchTraits<F>::Result>;
  using DTypes = ListDTypes<typename FetchTraits<F>::DTypes>;
  static Result list(const std::vector<F>& fetches, Request& request, Location where) {
    Result results;
    for (const F& fetch : fetches) results.push_back(FetchTraits<F>::list(fetch, request, where));
    return results;
  }
};

template <class Buffer> inline constexpr bool owns_resizable_memory = false;
template <class Data, xt::layout_type Layout, class Sizes, class Tag>
inline constexpr bool owns_resizable_memory<xt::xarray_container<Data, Layout, Sizes, Tag>> = true;
template <class Data, std::size_t Rank, xt::layout_type Layout, class Tag>
inline constexpr bool owns_resizable_memory<xt::xtensor_container<Data, Rank, Layout, Tag>> = true;

template <class Buffer> void resize_if_it_can(Buffer& buffer, const Shape& shape) {
  if constexpr (FlatRange<Buffer>) {
    if constexpr (requires { buffer.resize(0); }) buffer.resize(count_of(shape));
  } else if constexpr (owns_resizable_memory<Buffer>) {
    if (shape_of(buffer) == shape) return;
    auto sizes = buffer.shape();
    if constexpr (requires { sizes.resize(0); }) sizes.resize(static_cast<std::size_t>(shape.rank()));
    if (std::ssize(sizes) != shape.rank()) return;
    std::copy(shape.begin(), shape.end(), sizes.begin());
    buffer.resize(sizes);
  }
}

/// Fits a user's buffer to a result: an `xarray`, `xtensor` or `std::vector` is resized, and anything else must fit
/// already.
template <HostValue Buffer> void* prepare_buffer(void* object, const Shape& shape) {
  Buffer& buffer = *static_cast<Buffer*>(object);
  resize_if_it_can(buffer, shape);
  const Shape has = shape_of(buffer);
  if (XExpression<Buffer> ? has != shape : count_of(has) != count_of(shape)) {
    fail("a result of shape ", shape, " does not fit a buffer of shape ", has);
  }
  const void* data = row_major_data(buffer);
  if (data == nullptr && count_of(shape) != 0) fail("a buffer for a result must be contiguous and row-major");
  return const_cast<void*>(data);
}

/// How a buffer, or a tuple or vector of them, becomes destinations.
template <class B> struct BufferTraits {};

template <HostValue B> struct BufferTraits<B> {
  using DTypes = std::tuple<HostElement<B>>;
  static void list(B& buffer, std::vector<Destination>& destinations) {
    if constexpr (!Single<B>) {
      static_assert(!std::is_const_v<std::remove_pointer_t<decltype(buffer.data())>>,
                    "weft: a result needs a writable buffer");
    }
    const HostElement<B>* data = row_major_data(buffer);
    const std::size_t count = data == nullptr ? 0 : count_of(shape_of(buffer));
    destinations.push_back(
        {std::addressof(buffer), &prepare_buffer<B>, std::as_bytes(std::span(data, count)), String<HostElement<B>>});
  }
};

template <> struct BufferTraits<Done> {
  using DTypes = std::tuple<>;
  static void list(Done& /*nothing*/, std::vector<Destination>& /*destinations*/) {}
};

template <class... Bs> struct BufferTraits<std::tuple<Bs...>> {
  using DTypes = Concatenated<typename BufferTraits<std::remove_reference_t<Bs>>::DTypes...>;
  static void list(std::tuple<Bs...>& buffers, std::vector<Destination>& destinations) {
    std::apply([&]<class... B>(B&... buffer) { (BufferTraits<B>::list(buffer, destinations), ...); }, buffers);
  }
};

template <class B>
  requires(!Single<B>)
struct BufferTraits<std::vector<B>> {
  using DTypes = ListDTypes<typename BufferTraits<B>::DTypes>;
  static void list(std::vector<B>& buffers, std::vector<Destination>& destinations) {
    for (B& buffer : buffers) BufferTraits<B>::list(buffer, destinations);
  }
};

}  // namespace detail

/// What a session can run: a tensor, an operation, or a tuple or vector of such.
template <class F>
concept Fetchable = detail::IsFetch<F>;

/// What running a fetch gives: an `xt::xarray` for each tensor, in the same tuples and vectors.
template <Fetchable F> using Fetched = typename detail::FetchTraits<std::remove_cvref_t<F>>::Result;

}  // namespace weft
// ---- weft/session/numerics.hpp

#include <cmath>
#include <cstddef>

namespace weft::detail {

/// Fails a run at the first step that leaves a NaN or an infinity.
class NumericsCheck final : public Observer {
 public:
  explicit NumericsCheck(Observer* next) : next_(next) {}

  void before_steps() override {
    if (next_ != nullptr) next_->before_steps();
  }

  void after_step(const Program& program, const Step& step, const Port* ports) override {
    for (const View& output : step.stored) {
      const VariableCell* cell = program.slots[output.index()].cell;
      const bool has_value = cell == nullptr || cell->initialized || !step.initializes.empty();
      if (has_value) check(program.addresses[output.index()], output.dtype, output.shape);
    }
    const Node& node = *step.nodes.back();
    for (std::size_t i = 0; node.traits().dynamic && i < node.outputs.size(); ++i)
      check(ports[i].data, node.outputs[i].dtype, ports[i].shape);
    if (next_ != nullptr) next_->after_step(program, step, ports);
  }

 private:
  static void check(const void* data, DType dtype, const Shape& shape) {
    if (dtype == DType::float32) check(static_cast<const float*>(data), shape);
    if (dtype == DType::float64) check(static_cast<const double*>(data), shape);
  }

  template <class T> static void check(const T* values, const Shape& shape) {
    const std::size_t count = count_of(shape);
    for (std::size_t i = 0; i < count; ++i) {
      if (std::isfinite(values[i])) continue;
      fail("element ", i, " of its result, of shape ", shape, ", is ", std::isnan(values[i]) ? "NaN" : "infinite");
    }
  }

  Observer* next_;
};

}  // namespace weft::detail

namespace weft {

/// The keyword arguments of a Session.
struct SessionOptions {
  /// The most threads that one run uses, the caller's included; 0 means one for each core.
  int threads = 0;
  /// Whether element-wise ops run together. Without it, each op is a kernel of its own in `explain` and `profile`.
  bool fuse = true;
  /// Whether a run stops at the first op that gives NaN or an infinity. It turns `fuse` off.
  bool check_numerics = false;
};

namespace detail {

/// What all runs of a session share. Callables keep it alive.
struct SessionState {
  SessionState(Graph its_graph, const SessionOptions& its_options)
      : graph(std::move(its_graph)),
        options(its_options),
        resources(thread_count(options.threads), options.fuse && !options.check_numerics) {}

  static std::size_t thread_count(int asked) {
    if (asked < 0) fail("a session cannot have ", asked, " threads");
    return asked > 0 ? static_cast<std::size_t>(asked) : std::max(std::thread::hardware_concurrency(), 1U);
  }

  void require_open() const {
    if (closed) fail<FailedPreconditionError>("the session is closed");
  }

  Graph graph;
  SessionOptions options;
  Resources resources;
  VariableLock variables;
  std::atomic<bool> closed{false};
};

/// A plan that any number of threads can run at once, each in memory of its own.
class Executable {
 public:
  Executable(std::shared_ptr<SessionState> session, Request request)
      : session_(std::move(session)),
        plan_(checked(std::move(request), store_of(session_->graph)), session_->options.check_numerics) {}

  const Request& request() const { return plan_.request; }

  template <class Buffers> void run(std::span<const FedValue> feeds, Buffers& buffers, Observer* observer = nullptr) {
    const Lease lease(*this);
    lease.workspace->destinations.clear();
    BufferTraits<Buffers>::list(buffers, lease.workspace->destinations);
    NumericsCheck check(observer);
    carry_out(feeds, *lease.workspace, session_->options.check_numerics ? &check : observer);
  }

  Explanation explain(std::span<const FedValue> feeds) {
    const Lease lease(*this);
    Execution& execution = lease.workspace->execution;
    for (std::size_t i = 0; i < feeds.size(); ++i) execution.ports[i].shape = checked_shape(i, feeds[i]);
    return detail::explain(plan_, execution.program_for(0));
  }

 private:
  struct Workspace {
    Workspace(const Plan& plan, SessionState& session) : execution(plan, session.resources) {
      for (const Node* variable : plan.undone) undo.emplace_back(VariableCell::of(*variable, session.resources));
    }

    Execution execution;
    std::vector<UndoCopy> undo;
    std::vector<Destination> destinations;
  };

  struct Lease {
    explicit Lease(Executable& from) : owner(from) {
      const std::lock_guard lock(owner.mutex_);
      if (owner.idle_.empty()) {
        owner.idle_.reserve(++owner.workspaces_);  // so that giving it back cannot throw
        owner.idle_.push_back(std::make_unique<Workspace>(owner.plan_, *owner.session_));
      }
      workspace = std::move(owner.idle_.back());
      owner.idle_.pop_back();
    }
    ~Lease() {
      const std::lock_guard lock(owner.mutex_);
      owner.idle_.push_back(std::move(workspace));
    }
    Lease(const Lease&) = delete;
    Lease& operator=(const Lease&) = delete;

    Executable& owner;
    std::unique_ptr<Workspace> workspace;
  };

  static Request checked(Request request, const GraphStore& graph) {
    for (const Nodes& nodes : {nodes_of(request.fetches), request.targets, nodes_of(request.feeds)}) {
      for (const Node* node : nodes) {
        if (node->graph != &graph) fail("'", node->name, "' belongs to another graph than the session's");
        if (node->body != nullptr)
          fail("'", node->name, "' is inside a branch or loop body, so it cannot be fetched or fed");
      }
    }
    return request;
  }

  Shape checked_shape(std::size_t feed, const FedValue& value) const {
    const Edge tensor = plan_.request.feeds[feed];
    const Shape shape = value.shape_as(tensor);
    if (!tensor->feedable) fail("tensor '", tensor->name(), "' may not be fed");
    if ((value.dtype == DType::string) != (tensor->dtype == DType::string))
      fail("cannot feed ", to_string(value.dtype), " for tensor '", tensor->name(), "' of dtype ",
           to_string(tensor->dtype));
    if (!tensor->shape.is_compatible_with(shape)) {
      fail("cannot feed a value of shape ", shape, " for tensor '", tensor->name(), "' of shape ", tensor->shape,
           " (built at ", tensor->node->location, ")");
    }
    return shape;
  }

  static bool overlaps(const void* data, std::size_t bytes, const std::vector<Destination>& destinations) {
    const auto* begin = static_cast<const std::byte*>(data);
    return std::any_of(destinations.begin(), destinations.end(), [&](const Destination& destination) {
      const std::span<const std::byte> memory = destination.memory;
      return std::less<>{}(begin, memory.data() + memory.size()) && std::less<>{}(memory.data(), begin + bytes);
    });
  }

  static void feed_strings(const FedValue& value, Port& port, Run& run) {
    std::vector<std::string> strings(count_of(port.shape));
    value.copy(value.source, DType::string, strings.data());
    Text* element = port.allocate<Text>(port.shape);
    for (std::string& bytes : strings) *element++ = run.keep(std::move(bytes));
  }

  void carry_out(std::span<const FedValue> feeds, Workspace& workspace, Observer* observer) {
    session_->require_open();
    if (workspace.destinations.size() != plan_.request.fetches.size()) {
      fail("there are ", workspace.destinations.size(), " buffers for ", plan_.request.fetches.size(), " results");
    }
    const FlushDenormals flush;
    Run run(session_->variables, plan_.uses_variables, workspace.undo, observer);
    for (std::size_t i = 0; i < feeds.size(); ++i) {
      const FedValue& value = feeds[i];
      const DType dtype = plan_.request.feeds[i]->dtype;
      Port& port = workspace.execution.ports[i];
      port.shape = checked_shape(i, value);
      const std::size_t bytes = count_of(port.shape) * size_of(dtype);
      port.data = value.dtype == dtype ? value.in_place : nullptr;
      if (dtype == DType::string) {
        feed_strings(value, port, run);
      } else if (port.data == nullptr || overlaps(port.data, bytes, workspace.destinations)) {
        // A buffer may be both fed and filled, as a recurrent state is.
        port.data = port.memory.reserve(bytes);
        value.copy(value.source, dtype, port.memory.data());
      }
    }
    workspace.execution.run(run, workspace.destinations);
    run.succeed();
  }

  std::shared_ptr<SessionState> session_;
  Plan plan_;
  std::mutex mutex_;
  std::vector<std::unique_ptr<Workspace>> idle_;
  std::size_t workspaces_ = 0;
};

/// Runs `action`, and adds the caller's line to what it throws.
template <class Action> decltype(auto) called_at(Location where, const Action& action) {
  try {
    return action();
  } catch (Error& error) {
    error.add_context("", concat(" (run at ", where, ")"));
    throw;
  }
}

/// A run's results, or nothing if the fetch was one operation.
template <class Result> auto as_returned(Result& results) {
  if constexpr (!std::is_same_v<Result, Done>) return std::move(results);
}

}  // namespace detail
}  // namespace weft

namespace weft {

/// A run whose fetches and fed tensors are fixed, so that a call only passes values. `Result` is what it gives, and
/// `Fed` are the dtypes of its arguments. It keeps its session's variables alive.
template <class Result, Storable... Fed> class Callable {
 public:
  /// Runs with one value for each fed tensor, and returns the results.
  template <detail::HostValue... Values> auto operator()(const Values&... values) const {
    Result results = empty_results_;
    run_into(results, values...);
    return detail::as_returned(results);
  }

  /// Runs and writes into the caller's memory: a number, array or span for a tensor, or `std::tie` of one for each
  /// fetched tensor. With one thread, a call with shapes that it has seen allocates nothing.
  template <class Buffers, detail::HostValue... Values>
  void run_into(Buffers&& buffers, const Values&... values) const {
    constexpr bool fits = std::is_same_v<typename detail::BufferTraits<std::remove_reference_t<Buffers>>::DTypes,
                                         typename detail::BufferTraits<Result>::DTypes>;
    static_assert(fits, "weft: run_into needs one buffer of the right dtype for each fetched tensor");
    static_assert(sizeof...(Values) == sizeof...(Fed), "weft: a callable takes one value for each fed tensor");
    if constexpr (fits && sizeof...(Values) == sizeof...(Fed)) {
      const std::array<detail::FedValue, sizeof...(Fed)> feeds{detail::FedValue::of<Fed>(values)...};
      detail::called_at(location_, [&] { executable_->run(feeds, buffers); });
    }
  }

 private:
  friend class Session;

  Callable(std::shared_ptr<detail::Executable> executable, Result empty_results, Location where)
      : executable_(std::move(executable)), empty_results_(std::move(empty_results)), location_(where) {}

  std::shared_ptr<detail::Executable> executable_;
  Result empty_results_;
  Location location_;
};

}  // namespace weft
// ---- weft/session/growth.hpp

#include <cstddef>
#include <string>
#include <unordered_map>
#include <utility>

// ---- weft/core/warning.hpp

#include <atomic>
#include <cstdio>
#include <string>

namespace weft {

/// Receives a warning's text.
using WarningHandler = void (*)(const std::string& message);

namespace detail {

inline void print_warning(const std::string& message) { std::fprintf(stderr, "weft: warning: %s\n", message.c_str()); }

inline std::atomic<WarningHandler> warning_handler{&print_warning};

inline void warn(const std::string& message) {
  if (const WarningHandler handler = warning_handler) handler(message);
}

}  // namespace detail

/// Sends warnings to a function in place of `stderr`, or with null nowhere, and returns the handler that was set.
inline WarningHandler set_warning_handler(WarningHandler handler) { return detail::warning_handler.exchange(handler); }

}  // namespace weft

namespace weft::detail {

/// Warns once if some line keeps adding ops between runs: each run is then planned anew, and memory grows.
class GrowthWatch {
 public:
  void note_run(const GraphStore& graph) {
    const std::size_t size = graph.size();
    if (size == size_ || has_warned_) return;
    const std::string line = graph.node(std::exchange(size_, size)).location.to_string();
    if (++runs_after_growth_[line] < patience) return;
    has_warned_ = true;
    warn(concat(line, " has added ops to the graph before ", patience, " runs, which makes each run slow and keeps ",
                "memory. Build the ops once, before the loop; graph.finalize() turns this into an error."));
  }

 private:
  static constexpr int patience = 25;

  std::size_t size_ = 0;
  std::unordered_map<std::string, int> runs_after_growth_;
  bool has_warned_ = false;
};

}  // namespace weft::detail
// ---- weft/session/profile.hpp

#include <algorithm>
#include <array>
#include <chrono>
#include <cstddef>
#include <cstdio>
#include <ostream>
#include <unordered_map>
#include <vector>

namespace weft {

/// A kernel with the time that it took in one run; inside a loop, over all its calls.
struct ProfiledKernel : PlannedKernel {
  double seconds = 0;
  std::size_t calls = 0;
};

/// Where the time of a run went.
struct Profile {
  /// The slowest comes first.
  std::vector<ProfiledKernel> kernels;
  /// The sum of their times.
  double seconds = 0;

  friend std::ostream& operator<<(std::ostream& out, const Profile& profile) {
    out << "        us  share  calls  kernel\n";
    for (const ProfiledKernel& kernel : profile.kernels) {
      std::array<char, 64> figures{};
      std::snprintf(figures.data(), figures.size(), "%10.1f %5.1f%% %6zu  ", kernel.seconds * 1e6,
                    profile.seconds > 0 ? 100 * kernel.seconds / profile.seconds : 0.0, kernel.calls);
      out << figures.data() << kernel.operations.back() << ": " << detail::comma_separated(kernel.types) << '\n';
    }
    return out;
  }
};

namespace detail {

/// Puts the time since the last step down to the one that has just ended.
class Profiler final : public Observer {
 public:
  void before_steps() override { last_ = Clock::now(); }

  void after_step(const Program& /*program*/, const Step& step, const Port* /*ports*/) override {
    const double seconds = std::chrono::duration<double>(Clock::now() - last_).count();
    const auto [entry, is_new] = rows_.try_emplace(step.nodes.back(), profile_.kernels.size());
    if (is_new) profile_.kernels.push_back({describe(step)});
    profile_.kernels[entry->second].seconds += seconds;
    ++profile_.kernels[entry->second].calls;
    profile_.seconds += seconds;
    last_ = Clock::now();
  }

  Profile result() {
    std::sort(profile_.kernels.begin(), profile_.kernels.end(),
              [](const auto& a, const auto& b) { return a.seconds > b.seconds; });
    return profile_;
  }

 private:
  using Clock = std::chrono::steady_clock;

  Profile profile_;
  std::unordered_map<const Node*, std::size_t> rows_;
  Clock::time_point last_;
};

}  // namespace detail
}  // namespace weft

namespace weft {

/// Runs a graph and holds the values of its variables. Any number of threads may run it at once.
class Session {
 public:
  using Feeds = weft::Feeds;

  /// A session on the default graph.
  explicit Session(const SessionOptions& options = {}) : Session(get_default_graph(), options) {}
  /// A session on `graph`, which may still grow.
  explicit Session(const Graph& graph, const SessionOptions& options = {})
      : state_(std::make_shared<detail::SessionState>(graph, options)), cache_(std::make_unique<Cache>()) {}

  /// The graph that this session runs.
  Graph graph() const { return state().graph; }

  /// Computes `fetch`, with the values of `feeds` in place of their tensors. A run that throws changes no variable.
  template <Fetchable F> auto run(const F& fetch, const Feeds& feeds = {}, Location where = {}) {
    Fetched<F> results = run_observed(fetch, feeds, nullptr, where);
    return detail::as_returned(results);
  }

  /// Computes the tensor of a name, such as "add:0".
  template <Storable T> xt::xarray<T> run(std::string_view name, const Feeds& feeds = {}, Location where = {}) {
    return run(graph().get_tensor_by_name<T>(name, where), feeds, where);
  }

  /// Runs the operation of a name.
  void run(std::string_view name, const Feeds& feeds = {}, Location where = {}) {
    run(graph().get_operation_by_name(name, where), feeds, where);
  }

  /// Computes a report, such as `report_uninitialized_variables()`.
  template <class Report>
    requires Fetchable<decltype(Report::fetch)>
  auto run(const Report& report, const Feeds& feeds = {}, Location where = {}) {
    return report.finish(run(report.fetch, feeds, where));
  }

  /// Runs `fetch` once, with its effects, and tells where the time went. Profile a run that has been done before.
  template <Fetchable F> Profile profile(const F& fetch, const Feeds& feeds = {}, Location where = {}) {
    detail::Profiler profiler;
    run_observed(fetch, feeds, &profiler, where);
    return profiler.result();
  }

  /// Makes this the session of `eval()` and `run()` on this thread, for as long as the result lives.
  [[nodiscard]] detail::Scoped<Session*> as_default() & { return {nullptr, this}; }

  /// The session that `as_default` chose; throws if there is none.
  static Session& get_default() {
    Session* session = detail::Scoped<Session*>::current(nullptr);
    if (session == nullptr)
      detail::fail<FailedPreconditionError>(
          "there is no default session; pass one, or keep the result of session.as_default()");
    return *session;
  }

  /// Refuses all further runs. The variables' memory goes with the session and its callables.
  void close() { state().closed = true; }

  /// Tells which kernels `run` would call, without running any.
  template <Fetchable F> Explanation explain(const F& fetch, const Feeds& feeds = {}, Location where = {}) {
    detail::Request request;
    detail::FetchTraits<F>::list(fetch, request, where);
    return detail::called_at(where, [&] { return prepare(std::move(request), feeds)->explain(values_of(feeds)); });
  }

  /// Plans a run once, for calls that pass a value for each of the `fed` tensors.
  template <Fetchable F> Callable<Fetched<F>> make_callable(const F& fetch, Location where = {}) {
    return callable<F>(fetch, {}, where);
  }
  template <Fetchable F, Storable T, Dim... Dims, TensorLike... More>
  Callable<Fetched<F>, T, detail::ValueOf<More>...> make_callable(const F& fetch, Tensor<T, Dims...> fed,
                                                                  const More&... more) {
    const Location where = detail::Handles::location(fed);
    return callable<F, T, detail::ValueOf<More>...>(fetch, {detail::edge_of(fed), detail::edge_of(more, where)...},
                                                    where);
  }

  /// The library's way to what a session holds.
  friend const std::shared_ptr<detail::SessionState>& state_of(const Session& session) {
    session.state();
    return session.state_;
  }

 private:
  struct Cache {
    static constexpr std::size_t capacity = 64;
    std::mutex mutex;
    detail::GrowthWatch growth;
    std::vector<std::shared_ptr<detail::Executable>> recent;
  };

  detail::SessionState& state() const {
    if (!state_) detail::fail<FailedPreconditionError>("the session was moved from");
    return *state_;
  }

  template <class F>
  Fetched<F> run_observed(const F& fetch, const Feeds& feeds, detail::Observer* observer, Location where) {
    detail::Request request;
    Fetched<F> results = detail::FetchTraits<F>::list(fetch, request, where);
    detail::called_at(where, [&] { prepare(std::move(request), feeds)->run(values_of(feeds), results, observer); });
    return results;
  }

  template <class F, class... Fed>
  Callable<Fetched<F>, Fed...> callable(const F& fetch, detail::Edges fed, Location where) {
    detail::Request request{{}, {}, std::move(fed)};
    Fetched<F> results = detail::FetchTraits<F>::list(fetch, request, where);
    return {detail::called_at(where, [&] { return plan(std::move(request)); }), std::move(results), where};
  }

  std::shared_ptr<detail::Executable> plan(detail::Request request) const {
    state();
    return std::make_shared<detail::Executable>(state_, std::move(request));
  }

  static std::vector<detail::FedValue> values_of(const Feeds& feeds) {
    std::vector<detail::FedValue> values;
    values.reserve(feeds.size());
    for (const Feed& feed : feeds) values.push_back(feed.value_);
    return values;
  }

  std::shared_ptr<detail::Executable> prepare(detail::Request request, const Feeds& feeds) {
    state();
    for (const Feed& feed : feeds) {
      const AnyTensor tensor = feed.name_ ? graph().get_tensor_by_name(*feed.name_, feed.location_) : feed.tensor_;
      request.feeds.push_back(detail::edge_of(tensor, feed.location_));
    }
    const std::lock_guard lock(cache_->mutex);
    cache_->growth.note_run(store_of(state_->graph));
    auto& recent = cache_->recent;
    auto found =
        std::find_if(recent.begin(), recent.end(), [&](const auto& known) { return known->request() == request; });
    if (found == recent.end()) {
      auto executable = plan(std::move(request));
      if (recent.size() == Cache::capacity) recent.pop_back();
      found = recent.insert(recent.end(), std::move(executable));
    }
    std::rotate(recent.begin(), found, found + 1);
    return recent[0];
  }

  std::shared_ptr<detail::SessionState> state_;
  std::unique_ptr<Cache> cache_;
};

/// The session that `as_default` chose on this thread; throws if there is none.
inline Session& get_default_session() { return Session::get_default(); }

}  // namespace weft
// ---- weft/train/adam.hpp

#include <cstdint>
#include <string>
#include <tuple>
#include <utility>
#include <vector>

// ---- weft/train/optimizer.hpp

#include <concepts>
#include <cstdint>
#include <map>
#include <string>
#include <utility>
#include <vector>

// ---- weft/train/row_update.hpp

#include <cstdint>

namespace weft::detail {

/// Adds a scalar times each row of a gradient, or times its square, to a variable in place. It cannot throw.
template <class T> class AddToRows final : public Op {
 public:
  explicit AddToRows(bool squares)
      : Op("ScatterAdd", {dtype_of<T>}, {.uses = {Use::update}, .yields_variable = true}), squares_(squares) {}

  Shapes infer(const Shapes& inputs) const override {
    Lookup{}.result(inputs[0], inputs[2]).merge_with(inputs[1]);
    inputs[3].merge_with({});
    return {inputs[0]};
  }
  Kernel lower(const Binding& binding) const override {
    const LookupSizes sizes({}, binding.inputs[0], binding.inputs[2]);
    const auto run = [sizes, squares = squares_](const Frame& frame) {
      const RowSums sums(frame.input<std::int64_t>(2), sizes.count, frame.scratch);
      sums.merge(frame.input<T>(1), sizes.width, frame.variable<T>(0),
                 [squares, scale = *frame.input<T>(3)](T old, T g) { return old + scale * (squares ? g * g : g); });
    };
    return Call{run, RowSums::scratch_bytes(sizes.count)};
  }

 private:
  bool squares_;
};

/// The variable's value after the update.
template <class T>
Tensor<T> add_to_rows(Edge variable, const RowGradient& rows, const Scalar<T>& scale, bool squares = false) {
  const Node& node = add_node(*variable->node->graph, make_op<AddToRows<T>>(squares),
                              {variable, rows.values, rows.indices, edge_of(scale)}, {}, rows.control_inputs);
  return Handles::wrap<Tensor<T>>(node.output());
}

}  // namespace weft::detail
// ---- weft/variable/get_variable.hpp

#include <string>
#include <string_view>
#include <vector>

// ---- weft/variable/scope.hpp

#include <algorithm>
#include <concepts>
#include <cstdint>
#include <functional>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>

// ---- weft/variable/initializers.hpp

#include <algorithm>
#include <cmath>
#include <cstdint>
#include <functional>
#include <type_traits>
#include <utility>
#include <vector>

namespace weft {

/// Builds the initial value of a variable, in the default graph, from the variable's shape and dtype.
class Initializer {
 public:
  /// No initializer, which leaves the choice to the variable's scope.
  Initializer() = default;

  /// From a function of a `Shape` and a `DType` that returns a tensor.
  template <std::invocable<const Shape&, DType> Function>
    requires(!std::same_as<Function, Initializer>)
  Initializer(Function function) : function_(std::move(function)) {}

  explicit operator bool() const { return bool(function_); }

  /// Adds the ops that compute a value.
  AnyTensor operator()(const Shape& shape, DType dtype) const { return function_(shape, dtype); }

 private:
  std::function<AnyTensor(const Shape&, DType)> function_;
};

/// Which fan a variance is divided by.
enum class Fan : std::uint8_t { in, out, average };

/// The distributions of `variance_scaling_initializer`.
enum class Distribution : std::uint8_t { truncated_normal, normal, uniform };

/// The keyword arguments of `variance_scaling_initializer`.
struct VarianceScalingOptions {
  double scale = 1;
  Fan mode = Fan::in;
  Distribution distribution = Distribution::truncated_normal;
  Seed seed{};
};

/// The keyword arguments of the Glorot and He initializers.
struct SeedOptions {
  Seed seed{};
};

namespace detail {

/// An initializer for floating dtypes from `draw(shape, T{})`.
template <class Draw> Initializer floating_initializer(Draw draw) {
  return [draw](const Shape& shape, DType dtype) -> AnyTensor {
    if (!is_floating(dtype)) fail("a random initializer needs a floating-point variable, not ", to_string(dtype));
    return dtype == DType::float32 ? AnyTensor(draw(shape, float{})) : AnyTensor(draw(shape, double{}));
  };
}

/// The last two axes are inputs and outputs, and any before them a convolution's window.
inline double fan_of(const Shape& shape, Fan mode) {
  if (shape.rank() < 2) return static_cast<double>(shape.num_elements());
  const auto window = static_cast<double>(sub_shape(shape, 0, shape.rank() - 2).num_elements());
  const double in = window * static_cast<double>(shape[-2]);
  const double out = window * static_cast<double>(shape[-1]);
  return mode == Fan::in ? in : mode == Fan::out ? out : (in + out) / 2;
}

}  // namespace detail

/// Sets every element to a number, or the elements to an array's in row-major order, whose last value fills any rest.
template <detail::HostValue A> Initializer constant_initializer(const A& value) {
  using U = detail::ElementFor<detail::HostElement<A>>;
  std::vector<std::conditional_t<Floating<U>, U, std::int64_t>> values(detail::count_of(detail::shape_of(value)));
  detail::copy_elements(value, values.data());
  return [values = std::move(values)](const Shape& shape, DType dtype) {
    const std::size_t count = detail::count_of(shape);
    if (values.size() != 1 && (values.size() > count || (values.empty() && count > 0))) {
      detail::fail("constant_initializer has ", values.size(), " values for shape ", shape);
    }
    const bool is_uniform = values.size() == 1;
    detail::OpPtr op = detail::make_op<detail::Const>(dtype, is_uniform ? Shape{} : shape);
    detail::visit_dtype(dtype, [&]<class T>(T /*zero*/) {
      T* out = static_cast<const detail::Const&>(*op).data<T>();
      for (std::size_t i = 0; i < (is_uniform ? 1 : count); ++i)
        out[i] = detail::convert<T>(values[std::min(i, values.size() - 1)]);
    });
    const detail::Edge constant = detail::add_node(std::move(op), {}, {}).output();
    return detail::Handles::wrap(is_uniform ? detail::add_fill(constant, shape, {}) : constant);
  };
}

/// Sets the elements to the listed numbers.
inline Initializer constant_initializer(std::initializer_list<double> values) {
  return constant_initializer(std::span(values.begin(), values.size()));
}

/// Sets every element to 0.
inline Initializer zeros_initializer() { return constant_initializer(0.0); }

/// Sets every element to 1.
inline Initializer ones_initializer() { return constant_initializer(1.0); }

/// Draws from `random_uniform`.
inline Initializer random_uniform_initializer(const UniformOptions& options = {}) {
  return detail::floating_initializer(
      [=]<class T>(const Shape& shape, T /*zero*/) { return random_uniform<T>(shape, options); });
}

/// Draws from `random_normal`.
inline Initializer random_normal_initializer(const NormalOptions& options = {}) {
  return detail::floating_initializer(
      [=]<class T>(const Shape& shape, T /*zero*/) { return random_normal<T>(shape, options); });
}

/// Draws from `truncated_normal`.
inline Initializer truncated_normal_initializer(const NormalOptions& options = {}) {
  return detail::floating_initializer(
      [=]<class T>(const Shape& shape, T /*zero*/) { return truncated_normal<T>(shape, options); });
}

/// Draws values whose variance is `scale` over the number of a unit's inputs, outputs or both.
inline Initializer variance_scaling_initializer(const VarianceScalingOptions& options = {}) {
  if (!(options.scale > 0)) detail::fail("variance_scaling_initializer needs a positive scale, not ", options.scale);
  return detail::floating_initializer([=]<class T>(const Shape& shape, T /*zero*/) {
    const double stddev = std::sqrt(options.scale / std::max(1.0, detail::fan_of(shape, options.mode)));
    if (options.distribution == Distribution::uniform) {
      const double limit = std::sqrt(3.0) * stddev;
      return random_uniform<T>(shape, {.minval = -limit, .maxval = limit, .seed = options.seed});
    }
    if (options.distribution == Distribution::normal)
      return random_normal<T>(shape, {.stddev = stddev, .seed = options.seed});
    constexpr double stddev_after_truncation = 0.87962566103423978;
    return truncated_normal<T>(shape, {.stddev = stddev / stddev_after_truncation, .seed = options.seed});
  });
}

/// Glorot and Bengio's uniform initializer, the default for floating-point variables.
inline Initializer glorot_uniform_initializer(const SeedOptions& options = {}) {
  return variance_scaling_initializer({1, Fan::average, Distribution::uniform, options.seed});
}

/// Glorot and Bengio's initializer with a truncated normal distribution.
inline Initializer glorot_normal_initializer(const SeedOptions& options = {}) {
  return variance_scaling_initializer({1, Fan::average, Distribution::truncated_normal, options.seed});
}

/// He's uniform initializer, for ReLU layers.
inline Initializer he_uniform_initializer(const SeedOptions& options = {}) {
  return variance_scaling_initializer({2, Fan::in, Distribution::uniform, options.seed});
}

/// He's initializer with a truncated normal distribution.
inline Initializer he_normal_initializer(const SeedOptions& options = {}) {
  return variance_scaling_initializer({2, Fan::in, Distribution::truncated_normal, options.seed});
}

}  // namespace weft

namespace weft {

/// Whether `get_variable` makes a variable or finds one.
enum class Reuse : std::uint8_t {
  no,         ///< as the enclosing scope does; at the top, it makes one and refuses a name that is taken
  yes,        ///< it finds one, and refuses a new name
  automatic,  ///< it finds one if it can, and otherwise makes one
};

/// Turns a new variable into a loss for `GraphKeys::regularization_losses`, or into an empty tensor for none.
using Regularizer = std::function<AnyTensor(const AnyTensor&)>;

/// The keyword arguments of a VariableScope.
struct VariableScopeOptions {
  Reuse reuse = Reuse::no;
  /// For the variables within that name none.
  Initializer initializer{};
  Regularizer regularizer{};
  /// If the scope has no name, it takes this one, with a suffix if it was used before.
  std::string default_name{};
};

/// The name and settings of a variable scope, with which it can be entered again from anywhere.
struct VariableScopeState {
  std::string name{};
  Reuse reuse = Reuse::no;
  Initializer initializer{};
  Regularizer regularizer{};
};

namespace detail {

/// The variables that `get_variable` made, and how often each scope was entered.
struct VariableStore {
  static constexpr std::string_view key = "variables";
  std::unordered_map<std::string, Edge> variables;
  std::unordered_map<std::string, int> entered;
};

inline std::string within(const std::string& scope, std::string_view name) {
  return scope.empty() || name.empty() ? concat(scope, name) : concat(scope, "/", name);
}

}  // namespace detail

/// The variable scope in force in the default graph.
inline VariableScopeState get_variable_scope() {
  return detail::Scoped<VariableScopeState>::current(&detail::default_store());
}

/// While it lives, `get_variable` puts its name before those of variables, and new ops get a name scope.
class VariableScope {
 public:
  explicit VariableScope(Name name, const VariableScopeOptions& options = {})
      : VariableScope(nested(name.text(), options), name.value_or(options.default_name), options) {}
  template <std::same_as<Reuse> R>
  VariableScope(Name name, R reuse) : VariableScope(name, VariableScopeOptions{.reuse = reuse}) {}

  /// Enters a scope again, under its full name.
  explicit VariableScope(const VariableScopeState& state, const VariableScopeOptions& options = {})
      : VariableScope(state, std::string_view(state.name).substr(state.name.rfind('/') + 1), options) {}
  template <std::same_as<Reuse> R>
  VariableScope(const VariableScopeState& state, R reuse)
      : VariableScope(state, VariableScopeOptions{.reuse = reuse}) {}

  VariableScope(const VariableScope&) = delete;
  VariableScope& operator=(const VariableScope&) = delete;

  /// Forgets the scopes within, so that default names repeat when this one is entered again.
  ~VariableScope() {
    store_of(graph_).with<detail::VariableStore>([&](detail::VariableStore& store) {
      std::erase_if(store.entered, [&](const auto& entry) {
        return entry.first.starts_with(name()) && entry.first.size() > name().size() &&
               entry.first[name().size()] == '/';
      });
    });
  }

  /// The full name.
  const std::string& name() const { return state_->name; }
  /// What is needed to enter this scope again.
  const VariableScopeState& state() const { return *state_; }
  /// Makes `get_variable` find variables from now on.
  void reuse_variables() { state_->reuse = Reuse::yes; }

 private:
  VariableScope(VariableScopeState state, Name op_scope, const VariableScopeOptions& options)
      : graph_(get_default_graph()),
        prefix_(&store_of(graph_), op_scope.text().empty()
                                       ? detail::Scoped<detail::NamePrefix>::current(&store_of(graph_))
                                       : detail::open_scope(store_of(graph_), op_scope)),
        state_(&store_of(graph_), std::move(state)) {
    if (options.reuse != Reuse::no) state_->reuse = options.reuse;
    if (options.initializer) state_->initializer = options.initializer;
    if (options.regularizer) state_->regularizer = options.regularizer;
    store_of(graph_).with<detail::VariableStore>([&](detail::VariableStore& store) { ++store.entered[name()]; });
  }

  static VariableScopeState nested(std::string_view name, const VariableScopeOptions& options) {
    VariableScopeState state = get_variable_scope();
    const std::string base = detail::within(state.name, name.empty() ? options.default_name : name);
    state.name = base;
    if (!name.empty() || options.default_name.empty()) return state;
    detail::default_store().with<detail::VariableStore>([&](const detail::VariableStore& store) {
      for (int suffix = 1; store.entered.contains(state.name); ++suffix) state.name = detail::concat(base, "_", suffix);
    });
    return state;
  }

  Graph graph_;
  detail::Scoped<detail::NamePrefix> prefix_;
  detail::Scoped<VariableScopeState> state_;
};

}  // namespace weft
// ---- weft/variable/variable.hpp

#include <concepts>
#include <functional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

// ---- weft/variable/variable_ops.hpp

#include <algorithm>
#include <unordered_map>
#include <utility>

namespace weft::detail {

/// A variable as a tensor: its value from before the run.
class VariableOp final : public Op {
 public:
  VariableOp(DType dtype, const Shape& shape, bool is_trainable)
      : Op("VariableV2", {dtype}, {.is_variable = true}), trainable(is_trainable), shape_(shape) {}

  static const VariableOp& of(Edge variable) {
    if (!variable->node->traits().is_variable) fail("'", variable->name(), "' is not a variable");
    return static_cast<const VariableOp&>(*variable->node->op);
  }

  Shapes infer(const Shapes& /*inputs*/) const override {
    if (!shape_.is_fully_defined()) fail("a variable needs a fully defined shape, not ", shape_);
    return {shape_};
  }
  Kernel lower(const Binding& /*binding*/) const override { return Nothing{}; }

  const bool trainable;
  // Set once, right after the node is made, since the initializer refers to that node.
  mutable Edge initial_value = nullptr;
  mutable const Node* initializer = nullptr;

 private:
  Shape shape_;
};

/// Writes a variable in place with an element-wise loop, and gives its new value.
class Assign final : public Op {
 public:
  Assign(const char* op_type, DType dtype, Use use, Loop loop)
      : Op(op_type, {dtype}, {.uses = {use}, .yields_variable = true}), loop_(loop) {}

  Shapes infer(const Shapes& inputs) const override {
    if (!inputs[0].is_compatible_with(inputs[1])) {
      fail("cannot assign a value of shape ", inputs[1], " to a variable of shape ", inputs[0]);
    }
    return {inputs[0]};
  }
  Kernel lower(const Binding& /*binding*/) const override { return Map{loop_}; }

 private:
  Loop loop_;
};

inline Edge add_assign(Edge variable, Edge value, Name name) {
  return add_node(make_op<Assign>("Assign", variable->dtype, Use::overwrite, copy_loop(variable->dtype)),
                  {variable, value}, name)
      .output();
}

/// The variable's value if it has one, and otherwise its initial value.
class InitializedValue final : public Op {
 public:
  explicit InitializedValue(DType dtype) : Op("InitializedValue", {dtype}, {.uses = {Use::peek}}) {}

  Shapes infer(const Shapes& inputs) const override { return {inputs[0].merge_with(inputs[1])}; }
  Kernel lower(const Binding& binding) const override {
    const VariableCell* cell = &VariableCell::of(*binding.node.inputs[0]->node, binding.resources);
    return Call{[cell](const Frame& frame) {
      copy_bytes(frame.output<std::byte>(), frame.input<std::byte>(cell->initialized ? 0 : 1), cell->bytes);
    }};
  }
  void gradient(Backward& backward) const override { backward.give(0, backward.upstream_edge()); }
};

class IsVariableInitialized final : public Op {
 public:
  IsVariableInitialized() : Op("IsVariableInitialized", {DType::boolean}, {.uses = {Use::peek}}) {}

  Shapes infer(const Shapes& /*inputs*/) const override { return {Shape{}}; }
  Kernel lower(const Binding& binding) const override {
    const VariableCell* cell = &VariableCell::of(*binding.node.inputs[0]->node, binding.resources);
    return Call{[cell](const Frame& frame) { *frame.output<bool>() = cell->initialized; }};
  }
};

inline Edge add_initialized_value(Edge variable, Location where) {
  return add_node(make_op<InitializedValue>(variable->dtype), {variable, VariableOp::of(variable).initial_value}, where)
      .output();
}

/// A copy of an initial value that reads other variables through their `initialized_value`, so that one run can
/// initialize them all, and that lies outside any branch or loop.
inline Edge guard_initial_value(Edge value, Location where) {
  const Nodes nodes = ancestors({value->node}, [](const Node& node, Nodes& next) {
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      const bool may_change =
          node.op->use(i) == Use::value ? node.op->type != "InitializedValue" : node.inputs[i]->node->body != nullptr;
      if (may_change) next.push_back(node.inputs[i]->node);
    }
  });
  std::unordered_map<Edge, Edge> guarded;
  for (const Node* node : nodes) {
    if (node->traits().is_variable) guarded.emplace(node->output(), add_initialized_value(node->output(), where));
    Edges inputs = node->inputs;
    for (std::size_t i = 0; i < inputs.size(); ++i) {
      if (!names_variable(node->op->use(i)) && guarded.contains(inputs[i])) inputs[i] = guarded.at(inputs[i]);
    }
    if (inputs == node->inputs && node->body == nullptr) continue;
    if (node->traits().must_be_fed)
      fail("a variable's initial value cannot depend on a loop's '", node->name, "' (at ", where, ")");
    const Node& copy =
        copy_node(*node, node->op, std::move(inputs), node->body == nullptr ? node->control_inputs : Nodes{});
    for (std::size_t i = 0; i < copy.outputs.size(); ++i) guarded.emplace(node->output(i), copy.output(i));
  }
  return guarded.contains(value) ? guarded.at(value) : value;
}

}  // namespace weft::detail

namespace weft {

/// The keyword arguments of a Variable.
struct VariableOptions {
  std::string name{};
  /// Whether optimizers change it.
  bool trainable = true;
  /// The collections that it joins, besides that of the trainable variables.
  std::vector<std::string> collections{std::string(GraphKeys::global_variables)};
};

namespace detail {

/// Adds a variable and its initializer. `initial_value` builds that tensor, inside the variable's name scope.
inline Edge add_variable(GraphStore& graph, const std::function<Edge()>& initial_value, const VariableOptions& options,
                         Name name) {
  graph.require_not_finalized();
  const Scoped<ControlInputs> independent(&graph, {});
  const Scoped<CurrentBody> top_level(&graph, {});
  const OpScope scope(graph, name);
  const Edge initial = guard_initial_value(initial_value(), name.location());
  const Edge variable =
      add_node(graph, make_op<VariableOp>(initial->dtype, initial->shape, options.trainable), {}, scope.result())
          .output();
  VariableOp::of(variable).initial_value = initial;
  VariableOp::of(variable).initializer = add_assign(variable, initial, {})->node;
  for (const std::string& collection : options.collections) collect(collection, variable);
  if (options.trainable) collect(GraphKeys::trainable_variables, variable);
  return variable;
}

}  // namespace detail

/// A tensor whose value a session keeps between runs. As an operand it is the value from before the run.
template <Element T, Dim... Dims> class Variable : public Tensor<T, Dims...> {
  using Value = Tensor<T, Dims...>;

 public:
  /// An empty handle, which tests false.
  Variable() = default;

  /// A new variable that starts from a number, an array or a tensor of fully defined shape.
  template <detail::TensorOrValue X>
  explicit Variable(const X& initial_value, const VariableOptions& options = {}, Location where = {}) {
    detail::GraphStore& graph = detail::graph_among(where, initial_value);
    const auto initial = [&] {
      return detail::edge_of(Value(detail::to_tensor<T>(graph, initial_value, "initial_value"), where));
    };
    detail::Handles::point(
        *this, detail::add_variable(graph, initial, options, Name(options.name, where).value_or("Variable")), false);
  }

  /// The same variable under another static shape.
  template <Dim... Others>
    requires std::convertible_to<Tensor<T, Others...>, Value>
  Variable(const Variable<T, Others...>& other, Location where = {}) : Value(other, where) {}

  /// The operation that sets the variable to its initial value.
  Operation initializer() const { return Operation(*info().initializer); }
  /// The tensor that the initializer assigns.
  Value initial_value() const { return wrap(info().initial_value); }
  /// The value if there is one, and otherwise the initial value.
  Value initialized_value(Location where = {}) const { return wrap(detail::add_initialized_value(edge(where), where)); }
  /// Whether optimizers change it.
  bool trainable() const { return info().trainable; }

  /// Sets the value in a session without adding to the graph.
  template <detail::HostValue A>
  void load(const A& value, Session& session = get_default_session(), Location where = {}) const {
    session.run(initializer(), {{initial_value(), value}}, where);
  }

  /// The value after those writes of the run that were built before this call.
  Value read_value(Name name = {}) const {
    return wrap(detail::read_variable(edge(name.location()), name.value_or("read")));
  }

  /// A tensor that, when run, sets the variable and gives its new value.
  template <detail::TensorOrValue X> Value assign(const X& value, Name name = {}) const {
    return wrap(detail::add_assign(edge(name.location()), operand(value, name), name));
  }
  /// The same for a value in braces.
  Value assign(const xt::xarray<T>& value, Name name = {}) const { return assign<xt::xarray<T>>(value, name); }

  /// A tensor that, when run, adds to the variable and gives its new value.
  template <detail::TensorOrValue X> Value assign_add(const X& delta, Name name = {}) const {
    return update<detail::Add>("AssignAdd", operand(delta, name), name);
  }

  /// A tensor that, when run, subtracts from the variable and gives its new value.
  template <detail::TensorOrValue X> Value assign_sub(const X& delta, Name name = {}) const {
    return update<detail::Sub>("AssignSub", operand(delta, name), name);
  }

 private:
  detail::Edge edge(Location where) const { return detail::edge_of(*this, where); }
  const detail::VariableOp& info() const { return detail::VariableOp::of(detail::edge_of(*this)); }
  static Value wrap(detail::Edge tensor) { return detail::Handles::wrap<Value>(tensor); }

  template <class X> detail::Edge operand(const X& value, Name name) const {
    static_assert(detail::static_shape_of<X>.is_compatible_with(Value::static_shape),
                  "weft: the value's shape differs from the variable's");
    return detail::to_edge<T>(*edge(name.location())->node->graph, value, name.location());
  }

  template <class Op> Value update(const char* type, detail::Edge delta, Name name) const {
    static_assert(Numeric<T>, "weft: a bool variable has no arithmetic");
    constexpr detail::Loop loop = detail::fused_loop<T, detail::Apply<Op, detail::In<0>, detail::In<1>>>;
    return detail::add_op<Value>(detail::make_op<detail::Assign>(type, dtype_of<T>, detail::Use::update, loop),
                                 {edge(name.location()), delta}, name);
  }
};

template <detail::Number U>
Variable(const U&, const VariableOptions& = {}) -> Variable<detail::ElementFor<U>, detail::rank_zero>;
template <detail::Array A> Variable(const A&, const VariableOptions& = {}) -> Variable<detail::ElementOf<A>>;
template <Element T, Dim... Dims>
Variable(const Tensor<T, Dims...>&, const VariableOptions& = {}) -> Variable<T, Dims...>;

/// A variable of rank 0.
template <Element T> using ScalarVariable = Variable<T, detail::rank_zero>;

/// A variable whose dtype is known only at run time.
class AnyVariable : public AnyTensor {
 public:
  /// An empty handle, which tests false.
  AnyVariable() = default;
  template <Element T, Dim... Dims> AnyVariable(const Variable<T, Dims...>& variable) : AnyTensor(variable) {}

  /// The operation that sets the variable to its initial value.
  Operation initializer() const { return Operation(*detail::VariableOp::of(detail::edge_of(*this)).initializer); }
  /// Whether optimizers change it.
  bool trainable() const { return detail::VariableOp::of(detail::edge_of(*this)).trainable; }

  /// This variable with its dtype, and optionally its shape, in the type; throws if it has another.
  template <Element T, Dim... Dims> Variable<T, Dims...> as(Location where = {}) const {
    return detail::Handles::wrap<Variable<T, Dims...>>(detail::edge_of(AnyTensor::as<T, Dims...>(where)));
  }
};

/// `variable.assign(value)`.
template <Element T, Dim... Dims, detail::TensorOrValue X>
Tensor<T, Dims...> assign(const Variable<T, Dims...>& variable, const X& value, Name name = {}) {
  return variable.assign(value, name);
}

/// `variable.assign_add(delta)`.
template <Numeric T, Dim... Dims, detail::TensorOrValue X>
Tensor<T, Dims...> assign_add(const Variable<T, Dims...>& variable, const X& delta, Name name = {}) {
  return variable.assign_add(delta, name);
}

/// `variable.assign_sub(delta)`.
template <Numeric T, Dim... Dims, detail::TensorOrValue X>
Tensor<T, Dims...> assign_sub(const Variable<T, Dims...>& variable, const X& delta, Name name = {}) {
  return variable.assign_sub(delta, name);
}

}  // namespace weft

namespace weft {

/// The keyword arguments of `get_variable`.
struct GetVariableOptions {
  /// Whether optimizers change it.
  bool trainable = true;
  /// In place of the scope's.
  Regularizer regularizer{};
  /// The collections that it joins, besides that of the trainable variables.
  std::vector<std::string> collections{std::string(GraphKeys::global_variables)};
};

namespace detail {

/// The variable to share under a full name, or null if one is to be made.
inline Edge shared_variable(const std::string& name, DType dtype, const Shape& shape, Reuse reuse, Location where) {
  const Edge found = default_store().with<VariableStore>([&](const VariableStore& store) {
    const auto entry = store.variables.find(name);
    return entry == store.variables.end() ? nullptr : entry->second;
  });
  if (found == nullptr && reuse == Reuse::yes) {
    fail<NotFoundError>("variable '", name, "' does not exist, or get_variable did not make it (at ", where, ")");
  }
  if (found != nullptr && reuse == Reuse::no) {
    fail<AlreadyExistsError>("variable '", name, "' was already made at ", found->node->location,
                             "; to share it, use a VariableScope with Reuse::yes or Reuse::automatic (at ", where, ")");
  }
  if (found != nullptr && (found->dtype != dtype || !found->shape.is_compatible_with(shape))) {
    fail("cannot share variable '", name, "' as ", to_string(dtype), " ", shape, ": it is ", to_string(found->dtype),
         " ", found->shape, " (at ", where, ")");
  }
  return found;
}

/// `shape` may be partial if the initializer brings its own.
inline Edge get_variable(std::string_view name, DType dtype, const Shape& shape, Initializer initializer,
                         const GetVariableOptions& options, Location where, bool initializer_has_shape = false) {
  GraphStore& graph = default_store();
  const VariableScopeState scope = get_variable_scope();
  const std::string full_name = within(scope.name, name);
  if (const Edge shared = shared_variable(full_name, dtype, shape, scope.reuse, where)) return shared;
  if (!shape.is_fully_defined() && !initializer_has_shape) {
    fail("the new variable '", full_name, "' needs a fully defined shape, not ", shape, " (at ", where, ")");
  }
  if (!initializer) initializer = scope.initializer;
  if (!initializer) initializer = is_floating(dtype) ? glorot_uniform_initializer() : zeros_initializer();
  const auto initial_value = [&] {
    const OpScope inner(graph, {"Initializer", where});
    const Edge value = edge_of(initializer(shape, dtype), where);
    if (value->dtype != dtype) {
      fail("the initializer of '", full_name, "' gives ", to_string(value->dtype), ", not ", to_string(dtype), " (at ",
           where, ")");
    }
    refine_shape(value, shape, where);
    return value;
  };

  // Only variable scopes count in a variable's name.
  const Scoped<NamePrefix> top_level(&graph, {});
  const Edge variable =
      add_variable(graph, initial_value, {{}, options.trainable, options.collections}, {full_name, where});
  graph.with<VariableStore>([&](VariableStore& store) { store.variables.emplace(full_name, variable); });
  if (const Regularizer& regularizer = options.regularizer ? options.regularizer : scope.regularizer) {
    const Scoped<ControlInputs> independent(&graph, {});
    const Scoped<CurrentBody> outside_loops(&graph, {});
    const Scoped<NamePrefix> names(&graph, {variable->node->name + "/Regularizer/"});
    if (const AnyTensor loss = regularizer(Handles::wrap(variable)))
      collect(GraphKeys::regularization_losses, edge_of(loss));
  }
  return variable;
}

}  // namespace detail

/// Makes or, as the variable scope says, finds the variable of a name, with the shape of its type.
template <Element T, Dim... Dims>
Variable<T, Dims...> get_variable(std::string_view name, const Initializer& initializer = {},
                                  const GetVariableOptions& options = {}, Location where = {}) {
  return detail::Handles::wrap<Variable<T, Dims...>>(
      detail::get_variable(name, dtype_of<T>, detail::static_shape<Dims...>, initializer, options, where));
}

/// Makes or finds a variable whose shape is given at run time; `Shape{}` asks for a scalar.
template <Element T>
Variable<T> get_variable(std::string_view name, const Shape& shape, const Initializer& initializer = {},
                         const GetVariableOptions& options = {}, Location where = {}) {
  return detail::Handles::wrap<Variable<T>>(
      detail::get_variable(name, dtype_of<T>, shape, initializer, options, where));
}

/// Makes or finds a variable that takes its dtype and shape from an initial value.
template <Element T, Dim... Dims>
Variable<T, Dims...> get_variable(std::string_view name, Tensor<T, Dims...> initial_value,
                                  const GetVariableOptions& options = {}, Location where = {}) {
  const Initializer given = [&](const Shape& /*shape*/, DType /*dtype*/) { return initial_value; };
  return detail::Handles::wrap<Variable<T, Dims...>>(
      detail::get_variable(name, dtype_of<T>, initial_value.shape(), given, options, where, true));
}

}  // namespace weft
// ---- weft/variable/lists.hpp

#include <string_view>
#include <type_traits>
#include <vector>

// The variables of a graph, by collection.
namespace weft {
namespace detail {

template <class T> struct ListedVariable {
  using type = Variable<T>;
  static bool admits(DType dtype) { return dtype == dtype_of<T>; }
};
template <> struct ListedVariable<void> {
  using type = AnyVariable;
  static bool admits(DType /*dtype*/) { return true; }
};

template <class T>
std::vector<typename ListedVariable<T>::type> variables_in(GraphStore& graph, std::string_view key,
                                                           std::string_view scope) {
  std::vector<typename ListedVariable<T>::type> variables;
  for (const Collected& item : collected(graph, key, scope)) {
    if (item.tensor == nullptr || !item.node->traits().is_variable)
      fail("collection '", key, "' holds more than variables");
    if (ListedVariable<T>::admits(item.tensor->dtype))
      variables.push_back(Handles::wrap<typename ListedVariable<T>::type>(item.tensor));
  }
  return variables;
}

}  // namespace detail

/// The default graph's variables as AnyVariable, or those of dtype `T` as `Variable<T>`; see `get_collection` for
/// `scope`.
template <class T = void> auto global_variables(std::string_view scope = {}) {
  return detail::variables_in<T>(detail::default_store(), GraphKeys::global_variables, scope);
}

/// The variables that optimizers change by default.
template <class T = void> auto trainable_variables(std::string_view scope = {}) {
  return detail::variables_in<T>(detail::default_store(), GraphKeys::trainable_variables, scope);
}

/// The variables that belong to one process, such as counters, and are not saved.
template <class T = void> auto local_variables(std::string_view scope = {}) {
  return detail::variables_in<T>(detail::default_store(), GraphKeys::local_variables, scope);
}

/// An operation that initializes the listed variables.
template <std::convertible_to<AnyVariable> V = AnyVariable>
Operation variables_initializer(const std::vector<V>& variables, Name name = {}) {
  std::vector<Operation> initializers;
  initializers.reserve(variables.size());
  for (const V& variable : variables) initializers.push_back(variable.initializer());
  return group(initializers, name.value_or("init"));
}

/// An operation that initializes the global variables that exist now.
inline Operation global_variables_initializer(Location where = {}) {
  return variables_initializer(global_variables(), where);
}

/// An operation that initializes the local variables that exist now.
inline Operation local_variables_initializer(Location where = {}) {
  return variables_initializer(local_variables(), where);
}

/// Whether a variable has a value in the session.
inline Scalar<bool> is_variable_initialized(const AnyVariable& variable, Name name = {}) {
  return detail::add_op<Scalar<bool>>(detail::make_op<detail::IsVariableInitialized>(),
                                      {detail::edge_of(variable, name.location())}, name);
}

/// What `report_uninitialized_variables` gives; running it gives the names.
struct UninitializedVariables {
  std::vector<std::string> finish(const std::vector<xt::xarray<bool>>& initialized) const {
    std::vector<std::string> missing;
    for (std::size_t i = 0; i < names.size(); ++i) {
      if (!initialized[i]()) missing.push_back(names[i]);
    }
    return missing;
  }

  std::vector<Scalar<bool>> fetch;
  std::vector<std::string> names;
};

/// A fetch that lists those of the variables that have no value.
template <std::convertible_to<AnyVariable> V = AnyVariable>
UninitializedVariables report_uninitialized_variables(const std::vector<V>& variables, Location where = {}) {
  UninitializedVariables report;
  for (const V& variable : variables) {
    report.fetch.push_back(is_variable_initialized(variable, where));
    report.names.push_back(variable.op().name());
  }
  return report;
}

/// A fetch that lists the global and local variables that have no value.
inline UninitializedVariables report_uninitialized_variables(Location where = {}) {
  std::vector<AnyVariable> all = global_variables();
  for (const AnyVariable& variable : local_variables()) all.push_back(variable);
  return report_uninitialized_variables(all, where);
}

}  // namespace weft

namespace weft::train {

/// Each variable with its gradient, which is empty if the loss does not depend on it.
template <Floating T> using GradientPairs = std::vector<std::pair<Tensor<T>, Variable<T>>>;

/// The keyword arguments of `compute_gradients`.
struct ComputeGradientsOptions {
  /// The variables to train; by default, the graph's trainable ones.
  std::vector<AnyVariable> var_list{};
};

/// The keyword arguments of `apply_gradients`.
struct ApplyGradientsOptions {
  /// An integer variable to increment with each step.
  AnyVariable global_step{};
  std::string name{};
};

/// The keyword arguments of `minimize`.
struct MinimizeOptions {
  /// An integer variable to increment with each step.
  AnyVariable global_step{};
  /// The variables to train; by default, the graph's trainable ones.
  std::vector<AnyVariable> var_list{};
  std::string name{};
};

/// The base of optimizers. `Derived` has a member `template <Floating T> std::vector<Operation> updates(const
/// GradientPairs<T>&)`, which gets the pairs that have a gradient.
template <class Derived> class Optimizer {
 public:
  /// An operation that takes one step to lower `loss`.
  template <Floating T, Dim... Dims>
  Operation minimize(Tensor<T, Dims...> loss, const MinimizeOptions& options = {}, Location where = {}) {
    return apply_gradients(compute_gradients(loss, {options.var_list}, where), {options.global_step, options.name},
                           where);
  }

  /// The first half of `minimize`: the gradients, which may be edited before they are applied.
  template <Floating T, Dim... Dims>
  GradientPairs<T> compute_gradients(Tensor<T, Dims...> loss, const ComputeGradientsOptions& options = {},
                                     Location where = {}) const {
    const auto in_its_graph = loss.graph().as_default();
    const std::vector<AnyVariable> candidates = options.var_list.empty() ? trainable_variables() : options.var_list;
    if (candidates.empty()) detail::fail("there are no variables to train (at ", where, ")");
    const detail::Edges sources = detail::edges_of(candidates, where);
    const detail::Edges slopes = detail::differentiate({detail::edge_of(loss)}, sources, {}, where);
    GradientPairs<T> pairs;
    for (std::size_t i = 0; i < sources.size(); ++i) {
      if (sources[i]->dtype == dtype_of<T>) {
        pairs.emplace_back(detail::as_gradient<Tensor<T>>(slopes[i], sources[i]), candidates[i].template as<T>());
      } else if (slopes[i] != nullptr) {
        detail::fail("variable '", sources[i]->node->name, "' is ", to_string(sources[i]->dtype), " but the loss is ",
                     to_string(dtype_of<T>), "; minimize a cast of the loss for each dtype, with a var_list (at ",
                     where, ")");
      }
    }
    return pairs;
  }

  /// The second half of `minimize`: an operation that updates each variable that has a gradient.
  template <Floating T>
  Operation apply_gradients(const GradientPairs<T>& pairs, const ApplyGradientsOptions& options = {},
                            Location where = {}) {
    GradientPairs<T> connected;
    std::vector<std::string> names;
    for (const auto& [gradient, variable] : pairs) {
      names.push_back(variable.op().name());
      if (!gradient) continue;
      gradient.set_shape(variable.shape(), where);
      connected.emplace_back(gradient, variable);
    }
    if (connected.empty()) {
      detail::fail("the loss depends on none of the variables [", detail::comma_separated(names), "] (at ", where, ")");
    }
    const Graph graph = connected[0].second.graph();
    const auto in_its_graph = graph.as_default();
    outer_names_ = detail::Scoped<detail::NamePrefix>::current(&store_of(graph));
    const detail::OpScope scope(store_of(graph), Name(options.name, where).value_or(name_));
    std::vector<Operation> steps = static_cast<Derived&>(*this).updates(connected);
    if (options.global_step) steps.push_back(increment(options.global_step, where));
    return group(steps, scope.result());
  }

  /// The state that this optimizer keeps for a variable under a name, such as Adam's "m"; empty if it has none.
  template <Floating T, Dim... Dims>
  Variable<T> get_slot(const Variable<T, Dims...>& variable, const std::string& name) const {
    const auto found = state_.find({detail::edge_of(variable), name});
    return found == state_.end() ? Variable<T>() : found->second.template as<T>();
  }

  /// The variables that this optimizer has made.
  const std::vector<AnyVariable>& variables() const { return variables_; }

 protected:
  explicit Optimizer(std::string name) : name_(std::move(name)) {}

  /// The slot of a variable, which is made on first use and called "variable/Optimizer" as in TensorFlow.
  template <Floating T>
  Variable<T> slot(const Variable<T>& variable, const std::string& name, double initial_value = 0) {
    const std::string scope = detail::within(get_variable_scope().name, variable.op().name());
    return state<T>({detail::edge_of(variable), name}, {}, detail::within(scope, name_), variable.shape(),
                    initial_value);
  }

  /// A scalar that all variables of dtype `T` in the graph share, which is made on first use.
  template <Floating T> ScalarVariable<T> shared_state(const std::string& name, double initial_value) {
    return state<T>({&detail::default_store(), detail::concat(name, to_string(dtype_of<T>))}, outer_names_, name,
                    Shape{}, initial_value);
  }

 private:
  using Key = std::pair<const void*, std::string>;

  template <class T>
  Variable<T> state(const Key& key, const detail::NamePrefix& prefix, const std::string& name, const Shape& shape,
                    double initial_value) {
    if (!state_.contains(key)) {
      detail::GraphStore& graph = detail::default_store();
      const detail::Scoped<detail::NamePrefix> names(&graph, prefix);
      const auto initial = [&] { return detail::add_filled(dtype_of<T>, shape, initial_value, "Initializer"); };
      variables_.push_back(
          detail::Handles::wrap<AnyVariable>(detail::add_variable(graph, initial, {.trainable = false}, name)));
      state_.emplace(key, variables_.back());
    }
    return state_.at(key).template as<T>();
  }

  static Operation increment(const AnyVariable& step, Location where) {
    if (step.dtype() == DType::int32) return step.as<std::int32_t>().assign_add(1);
    return step.as<std::int64_t>(where).assign_add(1);
  }

  std::string name_;
  detail::NamePrefix outer_names_;
  std::map<Key, AnyVariable> state_;
  std::vector<AnyVariable> variables_;
};

}  // namespace weft::train

namespace weft::train {

/// Where Adam adds epsilon to the root of its second moment.
enum class EpsilonPlacement : std::uint8_t {
  tensorflow,  ///< before the bias correction
  pytorch,     ///< after it, as in Kingma and Ba's Algorithm 1
};

/// The keyword arguments of an AdamOptimizer.
struct AdamOptions {
  double beta1 = 0.9;
  double beta2 = 0.999;
  double epsilon = 1e-8;
  EpsilonPlacement epsilon_placement = EpsilonPlacement::tensorflow;
  std::string name = "Adam";
};

/// Kingma and Ba's Adam. Its slots are "m" and "v".
class AdamOptimizer : public Optimizer<AdamOptimizer> {
 public:
  explicit AdamOptimizer(Hyperparameter learning_rate = 0.001, const AdamOptions& options = {})
      : Optimizer(options.name), learning_rate_(std::move(learning_rate)), options_(options) {
    for (const double beta : {options.beta1, options.beta2}) {
      if (!(beta >= 0 && beta < 1)) detail::fail("Adam's betas must be in [0, 1), but one is ", beta);
    }
  }

 private:
  friend Optimizer;

  template <Floating T> std::vector<Operation> updates(const GradientPairs<T>& pairs) {
    const ScalarVariable<T> beta1_power = shared_state<T>("beta1_power", options_.beta1);
    const ScalarVariable<T> beta2_power = shared_state<T>("beta2_power", options_.beta2);
    const Scalar<T> power1 = beta1_power.read_value();
    const Scalar<T> power2 = beta2_power.read_value();
    const Scalar<T> beta1 = constant<T>(options_.beta1, "beta1");
    const Scalar<T> beta2 = constant<T>(options_.beta2, "beta2");
    const Scalar<T> given_epsilon = constant<T>(options_.epsilon, "epsilon");

    // Both bias corrections fold into two scalars, which leaves one root and one division for each element.
    const auto scalars = [](auto rate, auto eps, auto b1, auto b2, auto p1, auto p2) {
      const auto correction = weft::sqrt(1_k - p2);
      return std::tuple{rate * correction / (1_k - p1), eps * correction, 1_k - b1, 1_k - b2, p1 * b1, p2 * b2};
    };
    const auto [step, corrected_epsilon, gain1, gain2, next_power1, next_power2] =
        fuse(scalars, learning_rate_.as<T>("learning_rate"), given_epsilon, beta1, beta2, power1, power2);
    const Scalar<T> epsilon =
        options_.epsilon_placement == EpsilonPlacement::pytorch ? corrected_epsilon : given_epsilon;
    std::vector<Operation> steps{beta1_power.assign(next_power1), beta2_power.assign(next_power2)};

    static constexpr auto move = [](auto value, auto m, auto v, auto rate, auto eps) {
      return value - rate * m / (weft::sqrt(v) + eps);
    };
    const auto adam = [](auto value, auto m, auto v, auto g, auto rate, auto eps, auto m_gain, auto v_gain) {
      const auto next_m = m + (g - m) * m_gain;
      const auto next_v = v + (g * g - v) * v_gain;
      return std::tuple{move(value, next_m, next_v, rate, eps), next_m, next_v};
    };
    for (const auto& [gradient, variable] : pairs) {
      const Variable<T> m = slot(variable, "m");
      const Variable<T> v = slot(variable, "v");
      if (const auto rows = detail::row_gradient(detail::edge_of(gradient))) {
        // As in TensorFlow, every row's moments decay and every row moves, whether or not it was looked up.
        steps.insert(steps.end(), {m.assign(m.read_value() * beta1), v.assign(v.read_value() * beta2)});
        const Tensor<T> new_m = detail::add_to_rows(detail::edge_of(m), *rows, gain1);
        const Tensor<T> new_v = detail::add_to_rows(detail::edge_of(v), *rows, gain2, true);
        steps.push_back(variable.assign(fuse(move, variable.read_value(), new_m, new_v, step, epsilon)));
        continue;
      }
      const std::tuple now{variable.read_value(), m.read_value(), v.read_value()};
      const auto [next, next_m, next_v] =
          fuse(adam, std::get<0>(now), std::get<1>(now), std::get<2>(now), gradient, step, epsilon, gain1, gain2);
      steps.insert(steps.end(), {variable.assign(next), m.assign(next_m), v.assign(next_v)});
    }
    return steps;
  }

  Hyperparameter learning_rate_;
  AdamOptions options_;
};

}  // namespace weft::train
// ---- weft/train/gradient_descent.hpp

#include <string>
#include <utility>
#include <vector>

namespace weft::train {

/// The keyword arguments of a GradientDescentOptimizer.
struct GradientDescentOptions {
  std::string name = "GradientDescent";
};

/// Subtracts `learning_rate` times its gradient from each variable.
class GradientDescentOptimizer : public Optimizer<GradientDescentOptimizer> {
 public:
  explicit GradientDescentOptimizer(Hyperparameter learning_rate, const GradientDescentOptions& options = {})
      : Optimizer(options.name), learning_rate_(std::move(learning_rate)) {}

 private:
  friend Optimizer;

  template <Floating T> std::vector<Operation> updates(const GradientPairs<T>& pairs) {
    const Scalar<T> rate = learning_rate_.as<T>("learning_rate");
    std::vector<Operation> steps;
    for (const auto& [gradient, variable] : pairs) {
      if (const auto rows = detail::row_gradient(detail::edge_of(gradient))) {
        steps.push_back(detail::add_to_rows<T>(detail::edge_of(variable), *rows, -rate));
      } else {
        steps.push_back(variable.assign(variable.read_value() - rate * gradient));
      }
    }
    return steps;
  }

  Hyperparameter learning_rate_;
};

}  // namespace weft::train
// ---- weft/variable/global_step.hpp

#include <cstdint>
#include <string>

namespace weft::train {

/// The default graph's global step: the variable in that collection, or else the one called "global_step". It is
/// empty if there is neither.
inline AnyVariable get_global_step(Location where = {}) {
  const auto listed = get_collection<AnyVariable>(GraphKeys::global_step);
  if (listed.size() > 1) detail::fail("the graph has ", listed.size(), " global steps (at ", where, ")");
  const detail::Node* node =
      listed.empty() ? detail::default_store().find("global_step") : detail::edge_of(listed[0])->node;
  if (node == nullptr) return {};
  if (!node->traits().is_variable || node->output()->shape != Shape{} ||
      (node->output()->dtype != DType::int64 && node->output()->dtype != DType::int32)) {
    detail::fail("the global step '", node->name, "' must be a scalar integer variable (at ", where, ")");
  }
  return detail::Handles::wrap<AnyVariable>(node->output());
}

/// Makes the variable that counts training steps; throws if the graph has one.
inline ScalarVariable<std::int64_t> create_global_step(Location where = {}) {
  if (get_global_step(where)) detail::fail<AlreadyExistsError>("the graph has a global step already (at ", where, ")");
  const GetVariableOptions options{
      .trainable = false,
      .regularizer = [](const AnyTensor& /*step*/) { return AnyTensor(); },
      .collections = {std::string(GraphKeys::global_variables), std::string(GraphKeys::global_step)}};
  return get_variable<std::int64_t>("global_step", Shape{}, zeros_initializer(), options, where);
}

/// The global step, which is made if there is none. One that exists must be `int64`.
inline ScalarVariable<std::int64_t> get_or_create_global_step(Location where = {}) {
  const AnyVariable step = get_global_step(where);
  return step ? step.as<std::int64_t, detail::rank_zero>(where) : create_global_step(where);
}

}  // namespace weft::train
// ---- weft/variable/orthogonal.hpp

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <numeric>

namespace weft {

/// The keyword arguments of `orthogonal_initializer`.
struct OrthogonalOptions {
  double gain = 1;
  Seed seed{};
};

namespace detail::inline WEFT_ISA {

/// The Q of a tall matrix's QR decomposition whose R has a positive diagonal, times a gain, laid out in a shape.
template <class T> class Orthogonalize final : public Op {
 public:
  Orthogonalize(const Shape& shape, double gain) : Op("Orthogonalize", {dtype_of<T>}), shape_(shape), gain_(gain) {}

  Shapes infer(const Shapes& /*inputs*/) const override { return {shape_}; }

  Kernel lower(const Binding& binding) const override {
    const auto length = static_cast<std::size_t>(binding.inputs[0][0]);
    const auto count = static_cast<std::size_t>(binding.inputs[0][1]);
    const bool is_wide = shape_[-1] != binding.inputs[0][1];
    const auto run = [=, gain = gain_](const Frame& frame) {
      auto* basis = reinterpret_cast<double*>(frame.scratch);
      for (std::size_t j = 0; j < count; ++j) {
        double* column = basis + j * length;
        for (std::size_t i = 0; i < length; ++i) column[i] = frame.input<T>(0)[i * count + j];
        // Gram-Schmidt loses orthogonality to rounding unless it is done twice.
        for (std::size_t k = 0; k < 2 * j; ++k) remove_component(column, basis + k % j * length, length);
        const double norm = std::sqrt(dot(column, column, length));
        for (std::size_t i = 0; i < length; ++i) {
          column[i] /= norm;
          frame.output<T>()[is_wide ? j * length + i : i * count + j] = static_cast<T>(gain * column[i]);
        }
      }
    };
    return Call{run, length * count * sizeof(double)};
  }

 private:
  static double dot(const double* a, const double* b, std::size_t length) {
    using V = Batch<double>;
    V sum(0.0);
    std::size_t i = 0;
    for (; i + V::size <= length; i += V::size)
      sum = xsimd::fma(V::load_unaligned(a + i), V::load_unaligned(b + i), sum);
    return std::inner_product(a + i, a + length, b + i, xsimd::reduce_add(sum));
  }

  static void remove_component(double* column, const double* unit, std::size_t length) {
    const double along = dot(column, unit, length);
    for_channels<double>(length, [&](auto some) { some.add(column, some.load(unit) * -along); });
  }

  Shape shape_;
  double gain_;
};

}  // namespace detail::inline WEFT_ISA

inline namespace WEFT_ISA {

/// Draws a matrix whose rows or columns, whichever are fewer, are orthonormal; all axes but the last are its rows.
template <class = void>  // so that only programs that call it compile its kernel
Initializer orthogonal_initializer(const OrthogonalOptions& options = {}) {
  return detail::floating_initializer([=]<class T>(const Shape& shape, T /*zero*/) {
    if (shape.rank() < 2) detail::fail("orthogonal_initializer needs at least two axes, but the shape is ", shape);
    const Dim rows = detail::sub_shape(shape, 0, shape.rank() - 1).num_elements();
    const auto normal =
        random_normal<T>({std::max(rows, shape[-1]), std::min(rows, shape[-1])}, {.seed = options.seed});
    return detail::add_op<Tensor<T>>(detail::make_op<detail::Orthogonalize<T>>(shape, options.gain),
                                     {detail::edge_of(normal)}, {});
  });
}

}  // namespace WEFT_ISA
}  // namespace weft
