#pragma once

#include <algorithm>
#include <array>
#include <cmath>
#include <cstddef>
#include <numeric>

#include "weft/backend/cpu/image/resize.hpp"

// Resizing by any filter, one axis after the other.
namespace weft::detail::inline WEFT_ISA {

/// An output position as a weighted sum of the input positions from `first` on.
template <class U> struct Tap {
  std::size_t first = 0;
  List<U> weights{};
  /// Whether the weights would add up to 1 but for rounding.
  bool is_mean = true;
};

template <class U> using Taps = List<Tap<U>>;

template <class U> Taps<U> taps_of(const List<Blend>& blends) {
  Taps<U> taps;
  for (const auto& [lower, fraction] : blends) {
    taps.push_back({lower, {static_cast<U>(1 - fraction)}});
    if (fraction != 0) taps.back().weights.push_back(static_cast<U>(fraction));
  }
  return taps;
}

/// A weight for each distance below `radius`.
struct ResizeFilter {
  double radius;
  double (*weight)(double distance);
};

inline constexpr ResizeFilter triangle_filter{1, [](double x) { return 1 - x; }};
/// Keys's cubic with a = -0.5.
inline constexpr ResizeFilter cubic_filter{
    2, [](double x) { return x < 1 ? (1.5 * x - 2.5) * x * x + 1 : ((-0.5 * x + 2.5) * x - 4) * x + 2; }};

/// The filter around each output pixel's centre, cut off at the edges and scaled to a sum of 1. To antialias, it
/// widens by as much as the image shrinks.
template <class U> Taps<U> taps_of(const ResizeFilter& filter, std::size_t input, std::size_t output, bool antialias) {
  const double step = static_cast<double>(input) / static_cast<double>(output);
  const double width = antialias ? std::max(step, 1.0) : 1;
  Taps<U> taps(output);
  for (std::size_t i = 0; i < output; ++i) {
    double centre = (static_cast<double>(i) + 0.5) * step - 0.5;
    if (!antialias) centre = std::nearbyint(centre * 1024) / 1024;  // TensorFlow looks these up in a table
    const auto weight = [&](std::size_t at) {
      const double distance = std::abs(static_cast<double>(at) - centre) / width;
      return distance < filter.radius ? filter.weight(distance) : 0;
    };
    auto first = static_cast<std::size_t>(std::max(centre - filter.radius * width, 0.0));
    auto last = std::min(static_cast<std::size_t>(centre + filter.radius * width), input - 1);
    while (weight(first) == 0) ++first;
    while (weight(last) == 0) --last;
    double total = 0;
    for (std::size_t at = first; at <= last; ++at) total += weight(at);
    taps[i].first = first;
    for (std::size_t at = first; at <= last; ++at) taps[i].weights.push_back(static_cast<U>(weight(at) / total));
  }
  return taps;
}

/// The taps that pass a gradient back to `input` positions.
template <class U> Taps<U> transposed(const Taps<U>& taps, std::size_t input) {
  Taps<U> back(input, {.is_mean = false});
  for (std::size_t i = 0; i < taps.size(); ++i) {
    for (std::size_t k = 0; k < taps[i].weights.size(); ++k) {
      Tap<U>& tap = back[taps[i].first + k];
      if (tap.weights.empty()) tap.first = i;
      tap.weights.resize(i - tap.first);
      tap.weights.push_back(taps[i].weights[k]);
    }
  }
  return back;
}

/// Applies a tap to each of `count` neighbouring elements, `Group` at a time so that the sums stay in registers.
template <std::size_t Group, class T, class U>
WEFT_ALWAYS_INLINE inline void apply_tap(const Tap<U>& tap, const T* in, std::size_t count, U* out) {
  const auto some = [&]<std::size_t N>(std::size_t at, std::array<U, N> sums) {
    const T* from = in + tap.first * count + at;
    // A mean is taken of the distances from its first term, so that a constant image stays what it is.
    std::array<U, N> origin{};
    for (std::size_t i = 0; tap.is_mean && i < N; ++i)
      origin[i] = std::isfinite(static_cast<U>(from[i])) ? static_cast<U>(from[i]) : 0;
    for (const U weight : tap.weights) {
#pragma GCC unroll 4
      for (std::size_t i = 0; i < N; ++i) sums[i] += weight * (static_cast<U>(from[i]) - origin[i]);
      from += count;
    }
    for (std::size_t i = 0; i < N; ++i) out[at + i] = origin[i] + sums[i];
  };
  std::size_t at = 0;
  for (; at + Group <= count; at += Group) some(at, std::array<U, Group>{});
  for (; at < count; ++at) some(at, std::array<U, 1>{});
}

/// Resamples images of `shape`. All that it holds in between is one row.
template <class T, class U>
void resample(const T* images, const Shape& shape, const Taps<U>& rows, const Taps<U>& columns, U* out) {
  const AxisSplit split(shape, -3);
  const auto channels = static_cast<std::size_t>(shape[-1]);
  List<U> line(split.inner);
  for (std::size_t n = 0; n < split.outer; ++n) {
    for (const Tap<U>& row : rows) {
      apply_tap<32>(row, images + n * split.length * split.inner, split.inner, line.data());
      for (const Tap<U>& column : columns) {
        apply_tap<3>(column, line.data(), channels, out);
        out += channels;
      }
    }
  }
}

}  // namespace weft::detail::inline WEFT_ISA
