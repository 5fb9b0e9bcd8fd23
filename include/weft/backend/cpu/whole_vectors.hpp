#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <type_traits>
#include <utility>

#include "weft/backend/cpu/convolution/channels.hpp"

namespace weft::detail::inline WEFT_ISA {

/// The last channels of a pixel, which are fewer than a vector holds. The other lanes load as zero, and the memory
/// beyond is neither read nor written.
template <class T> class LastChannels {
 public:
  using V = Batch<T>;

  LastChannels(std::size_t its_first, std::size_t count) : first(its_first), mask_(mask_for(count)) {}

  static V splat(T value) { return V(value); }

  V load(const T* pixel) const { return load_masked(pixel + first); }
  void store(T* pixel, const V& value) const { store_masked(pixel + first, value); }
  void add(T* pixel, const V& value) const { store(pixel, load(pixel) + value); }

  std::size_t first;

 private:
#if defined(__AVX512F__)
  static __mmask16 mask_for(std::size_t count) { return static_cast<__mmask16>((1U << count) - 1); }
  auto load_masked(const float* at) const { return _mm512_maskz_loadu_ps(mask_, at); }
  auto load_masked(const double* at) const { return _mm512_maskz_loadu_pd(static_cast<__mmask8>(mask_), at); }
  void store_masked(float* at, __m512 value) const { _mm512_mask_storeu_ps(at, mask_, value); }
  void store_masked(double* at, __m512d value) const { _mm512_mask_storeu_pd(at, static_cast<__mmask8>(mask_), value); }

  __mmask16 mask_;
#elif defined(__AVX2__)
  struct Mask {
    __m256i words;
    std::size_t word_count;
  };

  static Mask mask_for(std::size_t count) {
    const std::size_t words = count * sizeof(T) / 4;
    return {_mm256_cmpgt_epi32(_mm256_set1_epi32(static_cast<int>(words)), _mm256_setr_epi32(0, 1, 2, 3, 4, 5, 6, 7)),
            words};
  }
  auto load_masked(const float* at) const { return _mm256_maskload_ps(at, mask_.words); }
  auto load_masked(const double* at) const { return _mm256_maskload_pd(at, mask_.words); }
  /// In pieces, since a masked store takes AMD's CPUs a dozen cycles or more.
  void store_masked(T* at, const V& value) const {
    const __m256i all = xsimd::bitwise_cast<std::int32_t>(value);
    auto* to = reinterpret_cast<char*>(at);
    __m128i rest = _mm256_castsi256_si128(all);
    if ((mask_.word_count & 4U) != 0) {
      _mm_storeu_si128(reinterpret_cast<__m128i*>(std::exchange(to, to + 16)), rest);
      rest = _mm256_extracti128_si256(all, 1);
    }
    if ((mask_.word_count & 2U) != 0) {
      _mm_storeu_si64(std::exchange(to, to + 8), rest);
      rest = _mm_unpackhi_epi64(rest, rest);
    }
    if ((mask_.word_count & 1U) != 0) _mm_storeu_si32(to, rest);
  }

  Mask mask_;
#else
  static std::size_t mask_for(std::size_t count) { return count; }
  V load_masked(const T* at) const {
    std::array<T, lanes<T>> copy;
    for (std::size_t i = 0; i < lanes<T>; ++i) copy[i] = i < mask_ ? at[i] : T{0};
    return V::load_unaligned(copy.data());
  }
  void store_masked(T* at, const V& value) const {
    std::array<T, lanes<T>> copy;
    value.store_unaligned(copy.data());
    for (std::size_t i = 0; i < lanes<T>; ++i) {
      if (i < mask_) at[i] = copy[i];
    }
  }

  /// The number of channels.
  std::size_t mask_;
#endif
};

/// For a sum across lanes: zeroes those that are no channel.
template <class V> V without_spare_lanes(const Channels<V>& /*all*/, const V& value) { return value; }
template <class T> Batch<T> without_spare_lanes(LastChannels<T> some, const Batch<T>& value) {
  std::array<T, lanes<T>> copy;
  value.store_unaligned(copy.data());
  some.first = 0;
  return some.load(copy.data());
}

/// For a gradient kernel: `partial`, but 0 where the `incoming` gradient is, even if `partial` is NaN.
template <class V> V keep_zero(const V& incoming, const std::type_identity_t<V>& partial) {
  return xsimd::select(incoming == simd::splat<V>(0), simd::splat<V>(0), partial);
}

/// As `for_channels`, but those that are left over share one vector, so that odd widths cost no more than the next
/// whole one.
template <class T, class Visit>
WEFT_ALWAYS_INLINE inline void for_whole_vectors(std::size_t count, const Visit& visit) {
  std::size_t first = 0;
  for (; first + lanes<T> <= count; first += lanes<T>) visit(Channels<Batch<T>>{first});
  if (first < count) visit(LastChannels<T>(first, count - first));
}

}  // namespace weft::detail::inline WEFT_ISA
