#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <optional>
#include <string>
#include <type_traits>
#include <utility>

#include "weft/backend/cpu/philox.hpp"
#include "weft/ops/random_seed.hpp"

namespace weft {

/// The keyword arguments of `random_uniform`.
struct UniformOptions {
  double minval = 0;
  double maxval = 1;
  Seed seed{};
  std::string name{};
};

/// The keyword arguments of `random_uniform` for integers, which needs a `maxval`.
struct UniformIntegerOptions {
  std::int64_t minval = 0;
  std::int64_t maxval = 0;
  Seed seed{};
  std::string name{};
};

/// The keyword arguments of `random_normal` and `truncated_normal`.
struct NormalOptions {
  double mean = 0;
  double stddev = 1;
  Seed seed{};
  std::string name{};
};

namespace detail {

// A distribution fills a group of values, one block's worth, from bits that start `stride` blocks after the last
// group's. A value that must be drawn again takes `spare` bits, so that all others stay TensorFlow's.

template <class T> using RandomGroup = std::array<T, 16 / sizeof(T)>;

template <class T> struct Uniform {
  static constexpr auto name = "RandomUniform";
  static constexpr std::size_t stride = 1;
  void operator()(Philox& bits, const auto& spare, RandomGroup<T>& values) const {
    for (T& value : values) value = draw(bits);
    if (std::none_of(values.begin(), values.end(), [this](T value) { return is_end(value); })) return;
    Philox more = spare();
    for (T& value : values) {
      while (is_end(value)) value = draw(more);
    }
  }

  T draw(Philox& bits) const {
    const T share = bits.uniform<T>();
    return std::isfinite(high - low) ? share * (high - low) + low : share * high + (1 - share) * low;
  }

  /// Rounding can take a value to the open end.
  bool is_end(T value) const { return low < high ? value >= high : low > high && value <= high; }
  T low, high;
  WEFT_ATTRIBUTES(low, high)
};

template <class T> struct UniformInteger {
  static constexpr auto name = "RandomUniformInt";
  static constexpr std::size_t stride = 1;
  void operator()(Philox& bits, const auto& spare, RandomGroup<T>& values) const {
    const auto draw = [](Philox& from) -> std::uint64_t {
      return sizeof(T) == 4 ? from.next_word() : from.next_long();
    };
    // Draws beyond the last whole multiple of the range would favour its start.
    constexpr std::uint64_t highest = std::numeric_limits<std::make_unsigned_t<T>>::max();
    const std::uint64_t last_fair = highest - (highest - range + 1) % range;
    std::optional<Philox> more;
    for (T& value : values) {
      std::uint64_t drawn = draw(bits);
      while (drawn > last_fair) drawn = draw(more ? *more : more.emplace(spare()));
      value = static_cast<T>(low + drawn % range);
    }
  }
  std::uint64_t low, range;
  WEFT_ATTRIBUTES(low, range)
};

template <class T, bool Truncated> struct Normal {
  static constexpr auto name = Truncated ? "TruncatedNormal" : "RandomStandardNormal";
  static constexpr std::size_t stride = Truncated ? 256 : 1;
  void operator()(Philox& bits, const auto& /*spare*/, RandomGroup<T>& values) const {
    for (std::size_t count = 0; count < values.size();) {
      for (const T value : bits.normal_pair<T>()) {
        if (count < values.size() && (!Truncated || std::abs(value) < 2)) values[count++] = value * stddev + mean;
      }
    }
  }
  T mean, stddev;
  WEFT_ATTRIBUTES(mean, stddev)
};

/// Draws a tensor of a given shape. With an input, that lends the sizes that are unknown, and must be what the
/// result broadcasts to.
template <class Distribution> struct Random {
  Shape shape;
  Distribution distribution;
  SeedPair seeds;
  WEFT_ATTRIBUTES(shape, distribution, seeds)
};

template <class T, class Distribution>
Tensor<T> add_random(const Shape& shape, Distribution distribution, Seed seed, Name name) {
  return add_op<Tensor<T>>(op_for<T>(Random<Distribution>{shape, distribution, noise_seeds_for(default_store(), seed)}),
                           {}, name);
}

}  // namespace detail

/// Makes the random ops that are built from now on in the default graph repeat in every session.
void set_random_seed(std::int64_t seed);

/// Values spread evenly over `[minval, maxval)`, drawn anew in each run.
template <Floating T = float>
Tensor<T> random_uniform(const Shape& shape, const UniformOptions& options = {}, Location where = {}) {
  const detail::Uniform<T> distribution{detail::convert<T>(options.minval), detail::convert<T>(options.maxval)};
  if (!std::isfinite(distribution.low) || !std::isfinite(distribution.high)) {
    detail::fail("random_uniform: [", options.minval, ", ", options.maxval, ") is not finite in ",
                 to_string(dtype_of<T>), " (at ", where, ")");
  }
  return detail::add_random<T>(shape, distribution, options.seed, Name(options.name, where).value_or("random_uniform"));
}

/// Whole numbers spread evenly over `[minval, maxval)`, drawn anew in each run.
template <Index T>
Tensor<T> random_uniform(const Shape& shape, const UniformIntegerOptions& options, Location where = {}) {
  if (options.minval >= options.maxval || !std::in_range<T>(options.minval) || !std::in_range<T>(options.maxval - 1)) {
    detail::fail("random_uniform: [", options.minval, ", ", options.maxval, ") is empty or does not fit ",
                 to_string(dtype_of<T>), " (at ", where, ")");
  }
  const auto low = static_cast<std::uint64_t>(options.minval);
  const detail::UniformInteger<T> distribution{low, static_cast<std::uint64_t>(options.maxval) - low};
  return detail::add_random<T>(shape, distribution, options.seed, Name(options.name, where).value_or("random_uniform"));
}

/// Normally distributed values, drawn anew in each run.
template <Floating T = float>
Tensor<T> random_normal(const Shape& shape, const NormalOptions& options = {}, Location where = {}) {
  const detail::Normal<T, false> distribution{static_cast<T>(options.mean), static_cast<T>(options.stddev)};
  return detail::add_random<T>(shape, distribution, options.seed, Name(options.name, where).value_or("random_normal"));
}

/// Normally distributed values, of which those beyond two standard deviations are drawn again.
template <Floating T = float>
Tensor<T> truncated_normal(const Shape& shape, const NormalOptions& options = {}, Location where = {}) {
  const detail::Normal<T, true> distribution{static_cast<T>(options.mean), static_cast<T>(options.stddev)};
  return detail::add_random<T>(shape, distribution, options.seed,
                               Name(options.name, where).value_or("truncated_normal"));
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/random.ipp"
#endif
