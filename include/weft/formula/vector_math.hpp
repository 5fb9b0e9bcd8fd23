#pragma once

#include <array>
#include <cmath>
#include <cstddef>
#include <limits>
#include <numbers>
#include <utility>

#include "weft/core/dtype.hpp"
#include "weft/formula/simd.hpp"

// The exponential family. These are branch-free, cover the whole range of float and double, and stay within the
// error bounds that tests/formula/vector_math.cpp holds them to.
namespace weft::detail::simd {

/// The polynomial with the coefficients `Series::coefficient(First)` up to that of `Terms - 1`. Pairs of terms are
/// independent, which halves the chain that Horner's rule would make.
template <class Series, int Terms, int First = 0, class V> WEFT_ALWAYS_INLINE inline V polynomial(const V& x) {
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

/// Minimax fits of those two with fewer terms, for floats: for `|r| <= ln(2) / 2` with a relative error of 1.3e-08 in
/// `exp(r) - 1`, and for `s <= 1/3` with one of 4.5e-09.
struct ExpFit {
  static consteval double coefficient(int power) {
    return std::array{0.499999982, 0.166665435, 0.0416672004, 0.00836653816,
                      0.0013882518}[static_cast<std::size_t>(power)];
  }
};
struct AtanhFit {
  static consteval double coefficient(int power) {
    return std::array{2.0, 0.666664163, 0.400215272, 0.280018051, 0.280119874}[static_cast<std::size_t>(power)];
  }
};

/// A minimax fit of `tanh(x) / x` on [0, 9.1] by a ratio of polynomials in `x^2`, with a relative error of 2.4e-8.
template <bool Numerator> struct TanhRatio {
  static consteval double coefficient(int power) {
    constexpr std::array above{1.0, 0.133775011, 0.00349129201, 2.05341203e-05, 1.32429028e-08};
    constexpr std::array below{1.0, 0.46710822, 0.0258609205, 0.000327842368, 7.73248075e-07};
    return (Numerator ? above : below)[static_cast<std::size_t>(power)];
  }
};

/// Horner's rule, which rounds less than `polynomial` where the terms grow.
template <class Series, int Terms, int First = 0, class V> WEFT_ALWAYS_INLINE inline V horner(const V& x) {
  if constexpr (First + 1 == Terms) {
    return splat<V>(Series::coefficient(First));
  } else {
    return xsimd::fma(horner<Series, Terms, First + 1>(x), x, splat<V>(Series::coefficient(First)));
  }
}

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
    fraction = xsimd::fma(r * r, single ? horner<ExpFit, 5>(r) : polynomial<ExpSeries, 12>(r), r);
  }

  static V power_of_two(const V& biased) {
    return xsimd::bitwise_cast<T>(xsimd::bitwise_cast<xsimd::as_integer_t<T>>(biased) << mantissa_bits);
  }

  /// `2^n`, for an n in the range of normal numbers.
  V scale() const { return power_of_two(rounded); }

  V rounded, fraction;
};

/// `exp(x) * 2^Power`, which overflows only if that product does.
template <int Power, class V> V scaled_exp(const V& x) {
  using Parts = ExpParts<V>;
  const Parts parts(at_most(at_least(x, 1.5 * Parts::underflow), -1.5 * Parts::underflow));
  // Two half powers reach results near overflow and underflow, for which 2^n itself does not exist.
  const V rounder = splat<V>(Parts::rounder);
  const V half = xsimd::fma(parts.rounded - rounder, splat<V>(0.5), rounder);
  const V scale = Parts::power_of_two(half);
  return xsimd::fma(parts.fraction, scale, scale) *
         Parts::power_of_two(parts.rounded - half + splat<V>(Parts::rounder + Power));
}

template <class V> V exp(const V& x) {
  if constexpr (Number<V>) {
    return std::exp(x);
  } else {
    return scaled_exp<0>(x);
  }
}

/// A cheaper `exp` for `x <= 0`, whose denormal results may be zero.
template <class V> WEFT_ALWAYS_INLINE inline V exp_nonpositive(const V& x) {
  if constexpr (Number<V>) {
    return std::exp(x);
  } else {
    const ExpParts<V> parts(at_least(x, ExpParts<V>::underflow));
    return xsimd::fma(parts.fraction, parts.scale(), parts.scale());
  }
}

/// `exp(x) - 1` for `x <= 0`.
template <class V> WEFT_ALWAYS_INLINE inline V expm1_nonpositive(const V& x) {
  if constexpr (Number<V>) {
    return std::expm1(x);
  } else {
    const ExpParts<V> parts(at_least(x, ExpParts<V>::underflow));
    return xsimd::fma(parts.fraction, parts.scale(), parts.scale() - splat<V>(1));
  }
}

template <class V> V sinh(const V& x) {
  if constexpr (Number<V>) {
    return std::sinh(x);
  } else {
    const V size = xsimd::abs(x);
    return xsimd::copysign(scaled_exp<-1>(size) * expm1_nonpositive(splat<V>(-2) * size), x);
  }
}

template <class V> V cosh(const V& x) {
  if constexpr (Number<V>) {
    return std::cosh(x);
  } else {
    const V larger = scaled_exp<-1>(V(xsimd::abs(x)));
    return larger + simd::divide(splat<V>(0.25), larger);
  }
}

template <class V> WEFT_ALWAYS_INLINE inline V tanh(const V& x) {
  if constexpr (Number<V>) {
    return std::tanh(x);
  } else if constexpr (std::is_same_v<Lane<V>, float> && has_fma) {
    // At this bound the ratio has passed 1, so that large arguments give exactly 1.
    const V near = at_most(at_least(x, -10), 10);
    const V square = near * near;
    const V ratio = simd::divide(near * horner<TanhRatio<true>, 5>(square), horner<TanhRatio<false>, 5>(square));
    return at_most(at_least(ratio, -1), 1);
  } else {
    const V t = expm1_nonpositive(splat<V>(-2) * xsimd::abs(x));
    return xsimd::copysign(simd::divide(t, t + splat<V>(2)), x);
  }
}

template <class V> WEFT_ALWAYS_INLINE inline V sigmoid(const V& x) {
  const V small = exp_nonpositive(-xsimd::abs(x));
  return simd::divide(simd::select(x < splat<V>(0), small, splat<V>(1)), splat<V>(1) + small);
}

/// `1 - y^2` for `y = tanh(x)`. Where that difference would lose more than 4 bits, `1 - |y|` is `exp(-2 |x|) (1 +
/// |y|)`.
template <class V> WEFT_ALWAYS_INLINE inline V tanh_slope(const V& x, const V& y) {
  const V difference = xsimd::fnma(y, y, splat<V>(1));
  const auto is_in_tail = difference < splat<V>(1.0 / 16);
  if (xsimd::none(is_in_tail)) [[likely]]
    return difference;
  const V sum = splat<V>(1) + xsimd::abs(y);
  return simd::select(is_in_tail, V(exp_nonpositive(splat<V>(-2) * xsimd::abs(x)) * (sum * sum)), difference);
}

template <class V> V softplus(const V& x) {
  const V small = exp_nonpositive(-xsimd::abs(x));
  if constexpr (Number<V>) {
    return at_least(x, 0) + std::log1p(small);
  } else {
    // log(1 + e) = 2 atanh(e / (2 + e)), whose series is short because that ratio is at most 1/3.
    const V s = simd::divide(small, small + splat<V>(2));
    return xsimd::fma(s, sizeof(Lane<V>) == 4 ? horner<AtanhFit, 5>(s * s) : polynomial<AtanhSeries, 16>(s * s),
                      at_least(x, 0));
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

/// A minimax fit of `erf(x) / x` on [0, 4] by a ratio of polynomials in `x^2`, with a relative error of 2.5e-8.
template <bool Numerator> struct ErfRatio {
  static consteval double coefficient(int power) {
    constexpr std::array above{1.12837914, 0.193545292, 0.0531017798, 0.00388335529, 0.000284566406, 1.98678367e-06};
    constexpr std::array below{1.0, 0.504857604, 0.115350098, 0.0152072729, 0.00118557438, 3.74202155e-05};
    return (Numerator ? above : below)[static_cast<std::size_t>(power)];
  }
};

/// xsimd's takes three times as long for floats, and for doubles is off by 10 epsilon.
template <class V> V erf(const V& x) {
  if constexpr (Number<V> || std::is_same_v<Lane<V>, double>) {
    return lanewise([](auto lane) { return std::erf(lane); }, x);
  } else {
    // At this bound the ratio has passed 1, so that large arguments give exactly 1.
    const V near = at_most(at_least(x, -5), 5);
    const V square = near * near;
    const V ratio = simd::divide(near * horner<ErfRatio<true>, 6>(square), horner<ErfRatio<false>, 6>(square));
    return at_most(at_least(ratio, -1), 1);
  }
}

/// A fit of `erfc(z) exp(z^2) / t` on [0, 10.5] in powers of `2t - 1`, where `t = 2 / (2 + z)`. Its relative error is
/// 2e-08.
struct ErfcSeries {
  static consteval double coefficient(int power) {
    constexpr std::array all{0.510791357,    0.343580478,   0.139735776,    0.0182176703,    -0.0107514587,
                             -0.00321633267, 0.00152110951, 0.000361439808, -0.000263600714, 2.35442572e-05};
    return all[static_cast<std::size_t>(power)];
  }
};

template <class V> V erfc(const V& x) {
  if constexpr (Number<V> || std::is_same_v<Lane<V>, double>) {
    return lanewise([](auto lane) { return std::erfc(lane); }, x);
  } else {
    const V z = at_most(xsimd::abs(x), 10.5);
    const V t = simd::divide(splat<V>(2), splat<V>(2) + z);
    // The exponential would magnify the rounding of the square, so what that took comes back as a factor.
    const V square = z * z;
    const V lost = has_fma ? xsimd::fms(z, z, square) : splat<V>(0);
    const V scaled = t * polynomial<ErfcSeries, 10>(xsimd::fms(t, splat<V>(2), splat<V>(1)));
    const V tail = xsimd::fnma(scaled, lost, scaled) * exp_nonpositive(-square);
    return simd::select(x < splat<V>(0), splat<V>(2) - tail, tail);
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
