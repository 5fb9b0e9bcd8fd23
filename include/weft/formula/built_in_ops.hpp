#pragma once

#include <concepts>
#include <cstddef>
#include <type_traits>
#include <utility>

#include "weft/formula/logic.hpp"

// Which formulas the compiled library holds. A program compiles any other for itself, with its own flags.
namespace weft::detail {

template <class Op, class T>
inline constexpr bool takes_dtype = std::is_base_of_v<OnFloats, Op>  ? Floating<T>
                                    : std::is_base_of_v<OnBools, Op> ? std::same_as<T, bool>
                                                                     : Numeric<T> || std::is_base_of_v<OnAnyDType, Op>;

template <class Op, class T, std::size_t Position>
using ArgumentDType = std::conditional_t<std::is_same_v<Op, Select> && Position == 0, bool, T>;

template <int I, bool IsMask> using InputOf = In<I, IsMask ? InputKind::mask : InputKind::number>;

/// Element-wise ops that take so many arguments.
template <int Arity, class... Ops> struct OpsOfArity {
  template <class Op> static constexpr bool has = (std::is_same_v<Op, Ops> || ...);
};

template <int Arity> inline constexpr OpsOfArity<Arity> built_in_ops{};
template <>
inline constexpr OpsOfArity<1, struct Abs, struct Ceil, struct Cos, struct Digamma, struct Elu, struct Erf, struct Erfc,
                            struct Exp, struct Expm1, struct Floor, struct IsFinite, struct IsNan, struct Lgamma,
                            struct Log, struct Log1p, struct LogicalNot, struct Neg, struct Reciprocal, struct Relu,
                            struct Relu6, struct Round, struct Rsqrt, struct Selu, struct Sigmoid, struct Sign,
                            struct Silu, struct Sin, struct Softplus, struct Sqrt, struct Square, struct Tanh>
    built_in_ops<1>{};
template <>
inline constexpr OpsOfArity<2, struct Add, struct Atan2, struct Div, struct Equal, struct FloorDiv, struct FloorMod,
                            struct Greater, struct GreaterEqual, struct Huber, struct KeepZero, struct LeakyRelu,
                            struct Less, struct LessEqual, struct LogicalAnd, struct LogicalOr, struct Maximum,
                            struct Minimum, struct Mul, struct NotEqual, struct OverSquaredNorm, struct Polygamma,
                            struct Pow, struct SigmoidCrossEntropy, struct SquaredDifference, struct Sub,
                            struct TanhSlope>
    built_in_ops<2>{};
template <> inline constexpr OpsOfArity<3, struct Select, struct KeepZeroGrad> built_in_ops<3>{};

template <class Op, class T, int... I> constexpr auto on_inputs(std::integer_sequence<int, I...> /*positions*/) {
  return Apply<Op, InputOf<I, std::is_same_v<ArgumentDType<Op, T, I>, bool>>...>{};
}

/// One op on tensors of dtype `T`, as a formula.
template <class Op, class T, int Arity>
using SingleOp = decltype(on_inputs<Op, T>(std::make_integer_sequence<int, Arity>{}));

template <class T, class F> inline constexpr bool is_built_in_op = false;
template <class T, class Op, class... Args>
inline constexpr bool is_built_in_op<T, Apply<Op, Args...>> =
    built_in_ops<sizeof...(Args)>.template has<Op> && takes_dtype<Op, T> &&
    std::is_same_v<Apply<Op, Args...>, SingleOp<Op, T, sizeof...(Args)>>;

/// The base of a function object of weft's own that is passed to `fuse`, and that the library holds in float and
/// double.
template <int Arity> struct BuiltInFormula {
  static constexpr int arity = Arity;
};

}  // namespace weft::detail
