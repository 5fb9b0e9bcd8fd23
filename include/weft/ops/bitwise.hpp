#pragma once

#include <limits>
#include <type_traits>
#include <utility>

#include "weft/formula/vector_math.hpp"
#include "weft/graph/apply.hpp"

namespace weft {
namespace detail {

struct BitwiseAnd {
  static constexpr auto name = "BitwiseAnd";
  static auto value(auto a, auto b) { return a & b; }
};

struct BitwiseOr {
  static constexpr auto name = "BitwiseOr";
  static auto value(auto a, auto b) { return a | b; }
};

struct BitwiseXor {
  static constexpr auto name = "BitwiseXor";
  static auto value(auto a, auto b) { return a ^ b; }
};

struct Invert {
  static constexpr auto name = "Invert";
  static auto value(auto a) { return ~a; }
};

/// Whether C++ defines a shift by this count. As an unsigned number, a negative one is too large.
template <class T> constexpr bool is_within_width(T count) {
  return static_cast<std::make_unsigned_t<T>>(count) < std::numeric_limits<std::make_unsigned_t<T>>::digits;
}

// Only some CPUs shift each lane by a count of its own. For those, compilers vectorize the loop over the lanes.
struct LeftShift {
  static constexpr auto name = "LeftShift";
  static auto value(auto a, auto b) {
    return simd::lanewise([]<class T>(T x, T count) { return static_cast<T>(is_within_width(count) ? x << count : 0); },
                          a, b);
  }
};

struct RightShift {
  static constexpr auto name = "RightShift";
  static auto value(auto a, auto b) {
    const auto shift = []<class T>(T x, T count) {
      return static_cast<T>(x >> (is_within_width(count) ? count : std::numeric_limits<T>::digits));
    };
    return simd::lanewise(shift, a, b);
  }
};

template <class Op, class... Xs> constexpr auto on_bits(Name name, Xs&&... operands) {
  if constexpr ((Formula<Xs> || ...)) {
    return elementwise<Op>(name, std::forward<Xs>(operands)...);
  } else {
    using T = CommonElement<Xs...>;
    constexpr bool has_bits = Numeric<T> && !Floating<T>;
    static_assert(has_bits, "weft: bitwise ops need integer operands; convert them with weft::cast");
    if constexpr (has_bits) {
      return elementwise<Op>(name, std::forward<Xs>(operands)...);
    } else {
      return Tensor<T>();
    }
  }
}

}  // namespace detail

/// Element-wise ops on the bits of integers.
namespace bitwise {

/// The bits that are set in both `x` and `y`.
template <Operand X, Operand Y> constexpr auto bitwise_and(X&& x, Y&& y, Name name = {}) {
  return detail::on_bits<detail::BitwiseAnd>(name, std::forward<X>(x), std::forward<Y>(y));
}

/// The bits that are set in `x` or `y`.
template <Operand X, Operand Y> constexpr auto bitwise_or(X&& x, Y&& y, Name name = {}) {
  return detail::on_bits<detail::BitwiseOr>(name, std::forward<X>(x), std::forward<Y>(y));
}

/// The bits in which `x` and `y` differ.
template <Operand X, Operand Y> constexpr auto bitwise_xor(X&& x, Y&& y, Name name = {}) {
  return detail::on_bits<detail::BitwiseXor>(name, std::forward<X>(x), std::forward<Y>(y));
}

/// `x` with every bit flipped.
template <Operand X> constexpr auto invert(X&& x, Name name = {}) {
  return detail::on_bits<detail::Invert>(name, std::forward<X>(x));
}

/// `x << y`, or 0 if `y` is negative or not below the number of bits.
template <Operand X, Operand Y> constexpr auto left_shift(X&& x, Y&& y, Name name = {}) {
  return detail::on_bits<detail::LeftShift>(name, std::forward<X>(x), std::forward<Y>(y));
}

/// `x >> y`, which keeps the sign; only that is left, as 0 or -1, if `y` is negative or not below the number of bits.
template <Operand X, Operand Y> constexpr auto right_shift(X&& x, Y&& y, Name name = {}) {
  return detail::on_bits<detail::RightShift>(name, std::forward<X>(x), std::forward<Y>(y));
}

}  // namespace bitwise
}  // namespace weft
