#pragma once

#include <cstdint>
#include <limits>
#include <type_traits>
#include <vector>

#include "weft/model/value_type.hpp"
#include "weft/ops/activations.hpp"
#include "weft/ops/cast.hpp"
#include "weft/ops/division.hpp"
#include "weft/ops/math.hpp"
#include "weft/ops/special.hpp"

// Element-wise ops are plain nodes, which a session still runs together over cache-sized blocks.

namespace weft::detail::untyped {

inline constexpr DTypes<std::int32_t, std::int64_t, std::uint8_t> integer_dtypes{};

/// The dtypes that an element-wise op takes.
template <class Op> constexpr auto dtypes_of() {
  if constexpr (std::is_base_of_v<OnFloats, Op>) {
    return floating_dtypes;
  } else if constexpr (std::is_base_of_v<OnBools, Op>) {
    return DTypes<bool>{};
  } else if constexpr (std::is_base_of_v<OnAnyDType, Op>) {
    return element_dtypes;
  } else {
    return numeric_dtypes;
  }
}

template <class Op, int Arity, class DTypes> OpPtr formula_op(DType dtype, const DTypes& dtypes) {
  const auto op =
      dispatch(Op::name, dtype, dtypes, []<class T>(T /*zero*/) { return op_of<T>(SingleOp<Op, T, Arity>{}); });
  return borrow(op());
}

/// Two operands as tensors of one dtype. At least one must be a tensor.
inline std::vector<Value> operands(const ValueOrNumber& a, const ValueOrNumber& b) {
  const Value& like = a.tensor().has_value() ? a.tensor() : b.tensor();
  std::vector<Value> both{scalar_like(like, a), scalar_like(like, b)};
  require_same_dtype(both[0], both[1]);
  return both;
}

template <class Op, class DTypes = decltype(dtypes_of<Op>())> Value unary(const Value& x, const DTypes& dtypes = {}) {
  return add_value(formula_op<Op, 1>(x.dtype(), dtypes), {x});
}

template <class Op, class DTypes = decltype(dtypes_of<Op>())>
Value binary(const ValueOrNumber& a, const ValueOrNumber& b, const DTypes& dtypes = {}) {
  const std::vector<Value> both = operands(a, b);
  return add_value(formula_op<Op, 2>(both[0].dtype(), dtypes), both);
}

/// `Op` for floats. Integers take the function that `Checked<T>` holds, which may throw.
template <class Op, template <class> class Checked>
Value checked_binary(const char* type, const ValueOrNumber& a, const ValueOrNumber& b) {
  const std::vector<Value> both = operands(a, b);
  if (is_floating(both[0].dtype())) return binary<Op>(both[0], both[1]);
  const auto op = [type]<class T>(T /*zero*/) { return scalar_op<Checked<T>::value, T, T, T>(type, true); };
  return add_value(dispatch(type, both[0].dtype(), integer_dtypes, op), both);
}

template <class T> T integer_truncatediv(T a, T b) {
  // Only these two divisors need care, and they leave nothing to round.
  return b == 0 || (std::is_signed_v<T> && b == static_cast<T>(-1)) ? integer_floordiv(a, b) : static_cast<T>(a / b);
}

template <class T> struct TruncatedQuotient : std::integral_constant<T (*)(T, T), &integer_truncatediv<T>> {};
template <class T> struct FlooredQuotient : std::integral_constant<T (*)(T, T), &integer_floordiv<T>> {};
template <class T> struct FlooredRemainder : std::integral_constant<T (*)(T, T), &integer_floormod<T>> {};
template <class T> struct IntegerPower : std::integral_constant<T (*)(T, T), &integer_pow<T>> {};

inline Value operator+(const ValueOrNumber& a, const ValueOrNumber& b) { return binary<Add>(a, b); }
inline Value operator-(const ValueOrNumber& a, const ValueOrNumber& b) { return binary<Sub>(a, b); }
inline Value operator*(const ValueOrNumber& a, const ValueOrNumber& b) { return binary<Mul>(a, b); }
/// Integers round toward zero, as in C++.
inline Value operator/(const ValueOrNumber& a, const ValueOrNumber& b) {
  return checked_binary<Div, TruncatedQuotient>("TruncateDiv", a, b);
}
inline Value operator-(const Value& x) { return unary<Neg>(x); }

inline Value operator==(const ValueOrNumber& a, const ValueOrNumber& b) { return binary<Equal>(a, b); }
inline Value operator!=(const ValueOrNumber& a, const ValueOrNumber& b) { return binary<NotEqual>(a, b); }
inline Value operator<(const ValueOrNumber& a, const ValueOrNumber& b) { return binary<Less>(a, b); }
inline Value operator<=(const ValueOrNumber& a, const ValueOrNumber& b) { return binary<LessEqual>(a, b); }
inline Value operator>(const ValueOrNumber& a, const ValueOrNumber& b) { return binary<Greater>(a, b); }
inline Value operator>=(const ValueOrNumber& a, const ValueOrNumber& b) { return binary<GreaterEqual>(a, b); }
inline Value operator&&(const ValueOrNumber& a, const ValueOrNumber& b) { return binary<LogicalAnd>(a, b); }
inline Value operator||(const ValueOrNumber& a, const ValueOrNumber& b) { return binary<LogicalOr>(a, b); }
inline Value operator!(const Value& x) { return unary<LogicalNot>(x); }

inline Value abs(const Value& x) { return unary<Abs>(x); }
inline Value sign(const Value& x) { return unary<Sign>(x); }
inline Value square(const Value& x) { return unary<Square>(x); }
inline Value reciprocal(const Value& x) { return unary<Reciprocal>(x); }
inline Value sqrt(const Value& x) { return unary<Sqrt>(x); }
inline Value rsqrt(const Value& x) { return unary<Rsqrt>(x); }
inline Value exp(const Value& x) { return unary<Exp>(x); }
inline Value expm1(const Value& x) { return unary<Expm1>(x); }
inline Value log(const Value& x) { return unary<Log>(x); }
inline Value log1p(const Value& x) { return unary<Log1p>(x); }
inline Value sin(const Value& x) { return unary<Sin>(x); }
inline Value cos(const Value& x) { return unary<Cos>(x); }
inline Value erf(const Value& x) { return unary<Erf>(x); }
inline Value erfc(const Value& x) { return unary<Erfc>(x); }
inline Value lgamma(const Value& x) { return unary<Lgamma>(x); }
inline Value digamma(const Value& x) { return unary<Digamma>(x); }
inline Value floor(const Value& x) { return unary<Floor>(x); }
inline Value ceil(const Value& x) { return unary<Ceil>(x); }
inline Value round(const Value& x) { return unary<Round>(x); }
inline Value is_nan(const Value& x) { return unary<IsNan>(x); }
inline Value is_finite(const Value& x) { return unary<IsFinite>(x); }

inline Value maximum(const ValueOrNumber& a, const ValueOrNumber& b) { return binary<Maximum>(a, b); }
inline Value minimum(const ValueOrNumber& a, const ValueOrNumber& b) { return binary<Minimum>(a, b); }
inline Value squared_difference(const ValueOrNumber& a, const ValueOrNumber& b) {
  return binary<SquaredDifference>(a, b);
}
inline Value atan2(const ValueOrNumber& a, const ValueOrNumber& b) { return binary<Atan2>(a, b); }
inline Value polygamma(const ValueOrNumber& a, const ValueOrNumber& b) { return binary<Polygamma>(a, b); }
inline Value pow(const ValueOrNumber& a, const ValueOrNumber& b) {
  return checked_binary<Pow, IntegerPower>("Pow", a, b);
}
inline Value floordiv(const ValueOrNumber& a, const ValueOrNumber& b) {
  return checked_binary<FloorDiv, FlooredQuotient>("FloorDiv", a, b);
}
inline Value floormod(const ValueOrNumber& a, const ValueOrNumber& b) {
  return checked_binary<FloorMod, FlooredRemainder>("FloorMod", a, b);
}

inline Value tanh(const Value& x) { return unary<Tanh>(x); }
inline Value sigmoid(const Value& x) { return unary<Sigmoid>(x); }
inline Value softplus(const Value& x) { return unary<Softplus>(x); }
inline Value relu(const Value& x) { return unary<Relu>(x); }
inline Value relu6(const Value& x) { return unary<Relu6>(x); }
inline Value elu(const Value& x) { return unary<Elu>(x); }
inline Value selu(const Value& x) { return unary<Selu>(x); }
inline Value silu(const Value& x) { return unary<Silu>(x); }
inline Value leaky_relu(const ValueOrNumber& a, const ValueOrNumber& b) { return binary<LeakyRelu>(a, b); }
inline Value gelu(const Value& x, bool approximate = false) {
  return dispatch("Gelu", x.dtype(), floating_dtypes,
                  [&]<class T>(T /*zero*/) { return Value(nn::gelu(x.as<T>(), {approximate})); });
}

/// A float truncates toward zero and saturates, NaN becomes 0, and an integer wraps.
inline Value cast(const Value& x, DType to) {
  if (x.dtype() == to) return x;
  return dispatch("Cast", x.dtype(), element_dtypes, [&]<class From>(From /*zero*/) {
    return dispatch("Cast", to, element_dtypes,
                    [&]<class To>(To /*zero*/) { return add_cast<To, From>(x.edge(), {}); });
  });
}

/// `yes` where the condition holds and `no` elsewhere. At least one of the two must be a tensor.
inline Value where(const Value& condition, const ValueOrNumber& yes, const ValueOrNumber& no) {
  if (condition.dtype() != DType::boolean) fail("a condition must be bool, but is ", to_string(condition.dtype()));
  const std::vector<Value> both = operands(yes, no);
  return add_value(formula_op<Select, 3>(both[0].dtype(), element_dtypes), {condition, both[0], both[1]});
}

/// `min(max(x, low), high)`.
inline Value clip(const Value& x, const ValueOrNumber& low, const ValueOrNumber& high) {
  return minimum(maximum(x, low), high);
}

inline Value is_inf(const Value& x) { return abs(x) == std::numeric_limits<double>::infinity(); }

/// The remainder that has the sign of `a`, as `std::fmod` and `%` have.
inline Value truncatemod(const Value& a, const Value& b) {
  if (!is_floating(a.dtype())) return a - a / b * b;
  const Value magnitude = abs(b);
  return floormod(a, where(a < 0, -magnitude, magnitude));
}

}  // namespace weft::detail::untyped
