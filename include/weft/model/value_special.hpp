#pragma once

#include <bit>
#include <cstdint>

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

template <class To, class From> To with_bits_of(From x) { return std::bit_cast<To>(x); }

/// The same bits in another dtype of the same size. A byte that is not 0 gives a bool that is true.
inline Value reinterpret(const Value& x, DType to) {
  if (x.dtype() == DType::string || to == DType::string || size_of(x.dtype()) != size_of(to))
    fail("the bits of ", to_string(x.dtype()), " cannot be read as ", to_string(to));
  if (x.dtype() == to || size_of(to) == 1) return cast(x, to);
  const auto between = [&]<class Real, class Whole>(Real /*zero*/, Whole /*zero*/) {
    return is_floating(to) ? scalar_op<&with_bits_of<Real, Whole>, Real, Whole>("Bitcast", false)
                           : scalar_op<&with_bits_of<Whole, Real>, Whole, Real>("Bitcast", false);
  };
  return add_value(size_of(to) == 4 ? between(float{}, std::int32_t{}) : between(double{}, std::int64_t{}), {x});
}

}  // namespace weft::detail::untyped
