#pragma once

#include <array>
#include <atomic>
#include <cstddef>

#include "weft/backend/cpu/thread_pool.hpp"
#include "weft/formula/simd.hpp"

namespace weft::detail::inline WEFT_ISA {

/// Whether none of the values is NaN or an infinity, of which zero times any is NaN.
template <class T> bool all_finite(const T* values, std::size_t count, ThreadPool& pool) {
  std::atomic<bool> is_finite = true;
  const std::size_t parts = parts_for(static_cast<double>(count) / 2, pool.threads());
  pool.run(parts, [&](std::size_t part) {
    const Range mine = share_of(count, parts, part);
    const Batch<T> zero(T{0});
    std::array<Batch<T>, 4> probes{zero, zero, zero, zero};
    std::size_t i = mine.begin;
    for (; i + 4 * lanes<T> <= mine.end; i += 4 * lanes<T>) {
#pragma GCC unroll 4
      for (std::size_t k = 0; k < 4; ++k)
        probes[k] = xsimd::fma(Batch<T>::load_unaligned(values + i + k * lanes<T>), zero, probes[k]);
    }
    T probe = xsimd::reduce_add(probes[0] + probes[1] + probes[2] + probes[3]);
    for (; i < mine.end; ++i) probe += values[i] * 0;
    if (probe != 0) is_finite = false;
  });
  return is_finite;
}

}  // namespace weft::detail::inline WEFT_ISA
