#pragma once

#include <concepts>
#include <cstddef>
#include <tuple>
#include <type_traits>

#include "weft/core/dtype.hpp"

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
