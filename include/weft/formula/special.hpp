#pragma once

#include <array>
#include <cmath>
#include <limits>
#include <tuple>

#include "weft/formula/functions.hpp"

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
    const V p = simd::divide(a, scale);
    const V q = simd::divide(b, scale);
    const auto vanishes = scale == zero || scale == simd::splat<V>(std::numeric_limits<double>::infinity());
    return simd::select(vanishes, zero, V(simd::divide(simd::divide(p, p * p + q * q), scale)));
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
      const V slope = simd::divide(y, x);
      if (xsimd::all(xsimd::isfinite(slope) && slope != zero)) return xsimd::atan2(y, x);
    }
    // The standard library gets signed zeros and infinities right.
    return simd::lanewise([](auto up, auto across) { return std::atan2(up, across); }, y, x);
  }
  static constexpr auto gradient(auto g, auto /*angle*/, auto y, auto x) {
    return std::tuple{g * call<OverSquaredNorm>(x, y), -g * call<OverSquaredNorm>(y, x)};
  }
};

}  // namespace weft::detail
