#pragma once

#include <algorithm>
#include <array>
#include <bit>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <numbers>
#include <type_traits>

#include "weft/core/dtype.hpp"

namespace weft::detail {

/// Philox-4x32-10 (Salmon et al., 2011), keyed and counted as in TensorFlow so that seeds give its numbers. A block
/// of bits depends only on its position, so any thread can make any part of a tensor.
class Philox {
 public:
  using Block = std::array<std::uint32_t, 4>;

  Philox(std::uint64_t key, std::uint64_t stream, std::uint64_t position = 0)
      : key_(key), stream_(stream), position_(position) {}

  /// A generator that is `blocks` further on.
  Philox skipped(std::uint64_t blocks) const { return {key_, stream_, position_ + blocks}; }

  Block next_block() {
    Block bits{low(position_), high(position_), low(stream_), high(stream_)};
    ++position_;
    std::uint32_t key0 = low(key_);
    std::uint32_t key1 = high(key_);
#pragma GCC unroll 10
    for (int round = 0; round < 10; ++round, key0 += 0x9E3779B9, key1 += 0xBB67AE85) {
      const std::uint64_t first = std::uint64_t{0xD2511F53} * bits[0];
      const std::uint64_t second = std::uint64_t{0xCD9E8D57} * bits[2];
      bits = {high(second) ^ bits[1] ^ key0, low(second), high(first) ^ bits[3] ^ key1, low(first)};
    }
    return bits;
  }

  std::uint32_t next_word() {
    if (used_ == block_.size()) {
      block_ = next_block();
      used_ = 0;
    }
    return block_[used_++];
  }

  std::uint64_t next_long() {
    const std::uint64_t lower = next_word();
    return lower | std::uint64_t{next_word()} << 32U;
  }

  /// A number in [0, 1), from the mantissa of one in [1, 2).
  template <Floating T> T uniform() {
    if constexpr (std::is_same_v<T, float>) {
      return std::bit_cast<float>((next_word() & 0x7FFFFFU) | 0x3F800000U) - 1;
    } else {
      const std::uint64_t upper = (next_word() & 0xFFFFFU) | 0x3FF00000U;
      return std::bit_cast<double>(upper << 32U | next_word()) - 1;
    }
  }

  /// Two standard normal numbers, by the Box-Muller transform.
  template <Floating T> std::array<T, 2> normal_pair() {
    const T radius = std::sqrt(-2 * std::log(std::max(uniform<T>(), static_cast<T>(1e-7))));
    const T angle = static_cast<T>(2 * std::numbers::pi * uniform<T>());
    return {radius * std::sin(angle), radius * std::cos(angle)};
  }

  /// A gamma variate of rate 1, by the method of Marsaglia and Tsang (2000), or NaN unless `alpha` is positive.
  double gamma(double alpha) {
    if (!(alpha > 0)) return std::numeric_limits<double>::quiet_NaN();
    if (std::isinf(alpha)) return alpha;
    const double boost = alpha < 1 ? std::pow(1 - uniform<double>(), 1 / alpha) : 1;
    const double d = (alpha < 1 ? alpha + 1 : alpha) - 1.0 / 3;
    const double c = 1 / (3 * std::sqrt(d));
    while (true) {
      for (const double x : normal_pair<double>()) {
        const double root = 1 + c * x;
        const double v = root * root * root;
        if (v <= 0) continue;
        const double u = uniform<double>();
        if (u < 1 - 0.0331 * x * x * x * x || std::log(u) < x * x / 2 + d * (1 - v + std::log(v))) return d * v * boost;
      }
    }
  }

 private:
  static std::uint32_t low(std::uint64_t bits) { return static_cast<std::uint32_t>(bits); }
  static std::uint32_t high(std::uint64_t bits) { return static_cast<std::uint32_t>(bits >> 32U); }

  std::uint64_t key_, stream_, position_;
  Block block_{};
  std::size_t used_ = block_.size();
};

}  // namespace weft::detail
