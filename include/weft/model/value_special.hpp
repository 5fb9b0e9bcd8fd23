#pragma once

#include "weft/model/value_math.hpp"
#include "weft/ops/bitwise.hpp"
#include "weft/ops/special.hpp"

// The element-wise ops that the compiled library lacks, so that whoever includes this compiles their loops.

namespace weft::detail::untyped {

inline Value tan(const Value& x) { return unary<Tan>(x); }
inline Value asin(const Value& x) { return unary<Asin>(x); }
inline Value acos(const Value& x) { return unary<Acos>(x); }
inline Value atan(const Value& x) { return unary<Atan>(x); }
inline Value sinh(const Value& x) { return unary<Sinh>(x); }
inline Value cosh(const Value& x) { return unary<Cosh>(x); }
inline Value asinh(const Value& x) { return unary<Asinh>(x); }
inline Value acosh(const Value& x) { return unary<Acosh>(x); }
inline Value atanh(const Value& x) { return unary<Atanh>(x); }
inline Value divide_no_nan(const ValueOrNumber& a, const ValueOrNumber& b) { return binary<DivNoNan>(a, b); }

inline Value invert(const Value& x) { return unary<Invert>(x, integer_dtypes); }
inline Value bitwise_and(const ValueOrNumber& a, const ValueOrNumber& b) {
  return binary<BitwiseAnd>(a, b, integer_dtypes);
}
inline Value bitwise_or(const ValueOrNumber& a, const ValueOrNumber& b) {
  return binary<BitwiseOr>(a, b, integer_dtypes);
}
inline Value bitwise_xor(const ValueOrNumber& a, const ValueOrNumber& b) {
  return binary<BitwiseXor>(a, b, integer_dtypes);
}
inline Value left_shift(const ValueOrNumber& a, const ValueOrNumber& b) {
  return binary<LeftShift>(a, b, integer_dtypes);
}
inline Value right_shift(const ValueOrNumber& a, const ValueOrNumber& b) {
  return binary<RightShift>(a, b, integer_dtypes);
}

}  // namespace weft::detail::untyped
