#pragma once

#include "weft/formula/vector_math.hpp"

namespace weft::detail::inline WEFT_ISA {

/// A sigmoid, kept as its distance from the nearer of 0 and 1 with the sign of its argument, so that the slope has all
/// its digits at both ends.
template <class V> struct Gate {
  static Gate of(const V& x) {
    const V small = simd::exp_nonpositive(-xsimd::abs(x));
    return {xsimd::copysign(simd::divide(small, simd::splat<V>(1) + small), x)};
  }

  V value() const {
    const V one = simd::splat<V>(1);
    return simd::select(xsimd::copysign(one, kept) < simd::splat<V>(0), V(-kept), V(one - kept));
  }

  V slope() const { return xsimd::fnma(kept, kept, xsimd::abs(kept)); }

  V kept;
};

}  // namespace weft::detail::inline WEFT_ISA
