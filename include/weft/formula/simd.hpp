#pragma once

// g++ 12 warns of the values that its own AVX-512 intrinsics leave undefined on purpose.
#if defined(__AVX512F__) && !defined(__clang__) && defined(__GNUC__) && __GNUC__ == 12
#pragma GCC diagnostic push
#pragma GCC diagnostic ignored "-Wuninitialized"
#pragma GCC diagnostic ignored "-Wmaybe-uninitialized"
#include <immintrin.h>
#pragma GCC diagnostic pop
#endif

#include <xsimd/xsimd.hpp>

#include <cstddef>
#include <cstdint>
#include <functional>
#include <type_traits>

#if defined(__FAST_MATH__) || defined(__ASSOCIATIVE_MATH__) || defined(_M_FP_FAST) || \
    (defined(__FINITE_MATH_ONLY__) && __FINITE_MATH_ONLY__)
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

#include "weft/core/hints.hpp"

namespace weft::detail::inline WEFT_ISA {

template <class T> using Batch = xsimd::batch<T>;
template <class T> inline constexpr std::size_t lanes = Batch<T>::size;

#if defined(__AVX512F__) || XSIMD_WITH_NEON64
inline constexpr std::size_t vector_registers = 32;
#else
inline constexpr std::size_t vector_registers = 16;
#endif

#if XSIMD_WITH_FMA3_AVX || XSIMD_WITH_FMA3_AVX2 || XSIMD_WITH_NEON64 || defined(__ARM_FEATURE_FMA)
inline constexpr bool has_fma = true;
#else
inline constexpr bool has_fma = false;
#endif

/// For a vector that was just loaded and has several uses. g++ would load it again for each, and so halve the speed of
/// a loop that has few other loads to spare.
template <class T> WEFT_ALWAYS_INLINE inline Batch<T> in_register(Batch<T> vector) {
#if defined(__GNUC__) && !defined(__clang__) && defined(__AVX__)
  asm("" : "+v"(vector.data));
#endif
  return vector;
}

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

/// `function` of the operands. Signed integers go through unsigned ones, so that an overflow wraps and is not
/// undefined.
template <class Function, class V, class... Rest> constexpr auto wrapping(const Function& function, V x, Rest... rest) {
  using T = Lane<V>;
  if constexpr (!std::is_integral_v<T> || !std::is_signed_v<T> || !(std::is_same_v<V, Rest> && ...)) {
    return function(x, rest...);
  } else if constexpr (std::is_same_v<V, T>) {
    return static_cast<T>(function(static_cast<std::uint64_t>(x), static_cast<std::uint64_t>(rest)...));
  } else {
    using Bits = std::make_unsigned_t<T>;
    return xsimd::bitwise_cast<T>(function(xsimd::bitwise_cast<Bits>(x), xsimd::bitwise_cast<Bits>(rest)...));
  }
}

template <class V> constexpr auto is_nan(const V& x) { return !(x == x); }

/// The larger value, or NaN if either is.
template <class V> constexpr V max(const V& a, const V& b) { return simd::select(a > b || is_nan(a), a, b); }
/// The smaller value, or NaN if either is.
template <class V> constexpr V min(const V& a, const V& b) { return simd::select(a < b || is_nan(a), a, b); }

// On NEON, xsimd only estimates the quotient and the square root of floats, though AArch64 has exact instructions.
template <class V> inline constexpr bool is_neon_float = false;
template <class Arch>
inline constexpr bool is_neon_float<xsimd::batch<float, Arch>> = std::is_base_of_v<xsimd::neon, Arch>;

/// `a / b`, correctly rounded. Batches are never divided with the operator.
template <class A, class B> constexpr auto divide(const A& a, const B& b) {
#if XSIMD_WITH_NEON64
  if constexpr (is_neon_float<A>) return A(vdivq_f32(a, A(b)));
#endif
  return a / b;
}
/// The square root, correctly rounded.
template <class V> V sqrt(const V& x) {
#if XSIMD_WITH_NEON64
  if constexpr (is_neon_float<V>) return vsqrtq_f32(x);
#endif
  return xsimd::sqrt(x);
}

// x86's own minimum and maximum keep a NaN in their second operand. xsimd's versions differ on which that is.

/// `max(x, bound)` that keeps a NaN in `x`.
template <class V> constexpr V at_least(const V& x, double bound) {
#if defined(__AVX__)
  if constexpr (std::is_same_v<Lane<V>, float> && sizeof(V) == 32) return _mm256_max_ps(splat<V>(bound), x);
#endif
#if defined(__AVX512F__)
  if constexpr (std::is_same_v<Lane<V>, float> && sizeof(V) == 64) return _mm512_max_ps(splat<V>(bound), x);
#endif
  return simd::select(x < splat<V>(bound), splat<V>(bound), x);
}
/// `min(x, bound)` that keeps a NaN in `x`.
template <class V> constexpr V at_most(const V& x, double bound) {
#if defined(__AVX__)
  if constexpr (std::is_same_v<Lane<V>, float> && sizeof(V) == 32) return _mm256_min_ps(splat<V>(bound), x);
#endif
#if defined(__AVX512F__)
  if constexpr (std::is_same_v<Lane<V>, float> && sizeof(V) == 64) return _mm512_min_ps(splat<V>(bound), x);
#endif
  return simd::select(x > splat<V>(bound), splat<V>(bound), x);
}

}  // namespace weft::detail::simd
