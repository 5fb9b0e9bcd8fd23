#pragma once

#include <algorithm>
#include <cstddef>

#include "weft/backend/cpu/convolution/window.hpp"
#include "weft/backend/cpu/whole_vectors.hpp"

namespace weft::detail::inline WEFT_ISA {

/// Pooling and its gradients. Every window has a pixel that is not padding. Padding takes no part, unless a mean
/// `counts_padding` as zeros.
template <class T> class Pooling {
 public:
  Pooling(const SlidingWindow& window, std::size_t channels, bool counts_padding, std::size_t threads)
      : window_(window), channels_(channels), counts_padding_(counts_padding) {
    const std::size_t taps = std::min(window.taps(), window.rows.input * window.columns.input);
    parts_ = parts_for(
        2 * static_cast<double>(taps) * static_cast<double>(window.output_pixels() * ceil_div(channels, lanes<T>)),
        threads);
  }

  void maximum(const T* images, T* out, ThreadPool& pool) const {
    gather(out, pool, [&](const Placement& at, auto some) { return largest(at, some, images); });
  }

  /// For each window, the element of `values` that is where `images` has its maximum.
  void take_at_maximum(const T* images, const T* values, T* out, ThreadPool& pool) const {
    gather(out, pool, [&](const Placement& at, auto some) {
      auto taken = some.splat(0);
      find_maximum(at, some, images, [&](std::size_t pixel, auto is_here) {
        taken = simd::select(is_here, some.load(values + pixel), taken);
      });
      return taken;
    });
  }

  /// Adds each window's element of `values` to the place where `images` has its maximum.
  void put_at_maximum(const T* images, const T* values, T* out, ThreadPool& pool) const {
    scatter(out, pool, [&](const Placement& at, auto some) {
      const auto value = some.load(values + at.output * channels_);
      find_maximum(at, some, images, [&](std::size_t pixel, auto is_here) {
        some.add(out + pixel, simd::select(is_here, value, some.splat(0)));
      });
    });
  }

  void average(const T* images, T* out, ThreadPool& pool) const {
    gather(out, pool, [&](const Placement& at, auto some) {
      auto mean = mean_of(at, some, images);
      if (counts_padding_) mean *= some.splat(area(at) / divisor(at));
      if (xsimd::all(mean - mean == some.splat(0))) return mean;
      auto slowly = some.splat(0);  // The terms may be finite though their sum is not.
      for_each_tap(at, [&](std::size_t pixel) { slowly += simd::divide(some.load(images + pixel), divisor(at)); });
      return simd::select(mean - mean == some.splat(0), mean, slowly);
    });
  }

  /// Shares each window's element of `values` equally among its pixels.
  void spread(const T* values, T* out, ThreadPool& pool) const {
    scatter(out, pool, [&](const Placement& at, auto some) {
      const auto share = simd::divide(some.load(values + at.output * channels_), divisor(at));
      for_each_tap(at, [&](std::size_t pixel) { some.add(out + pixel, share); });
    });
  }

 private:
  using V = Batch<T>;

  static T area(const Placement& at) { return static_cast<T>(at.rows.size() * at.columns.size()); }
  T divisor(const Placement& at) const { return counts_padding_ ? static_cast<T>(window_.taps()) : area(at); }

  template <class Visit> void for_each_tap(const Placement& at, const Visit& visit) const {
    for (std::size_t i = at.rows.begin; i < at.rows.end; ++i) {
      for (std::size_t j = at.columns.begin; j < at.columns.end; ++j) visit(at.source(i, j) * channels_);
    }
  }

  /// It sums the distances from the first pixel, so that a constant stays, and carries what rounding takes from the
  /// total of its runs, so that a window as large as an image keeps its digits.
  V mean_of(const Placement& at, auto some, const T* images) const {
    constexpr std::size_t longest_run = 64;
    const V first = some.load(images + at.source(at.rows.begin, at.columns.begin) * channels_);
    V total = some.splat(0), run = total;
    std::size_t taps = 0;
    for_each_tap(at, [&](std::size_t pixel) {
      run += some.load(images + pixel) - first;
      if (++taps % longest_run != 0) return;
      const V before = std::exchange(total, total + run);
      run -= total - before;
    });
    return first + simd::divide(total + run, area(at));
  }

  V largest(const Placement& at, auto some, const T* images) const {
    V best = some.load(images + at.source(at.rows.begin, at.columns.begin) * channels_);
    for_each_tap(at, [&](std::size_t pixel) { best = simd::max(best, some.load(images + pixel)); });
    return best;
  }

  /// Calls `visit(pixel, mask)` for each tap. In each channel the mask holds once: at the first maximum or NaN.
  template <class Visit> void find_maximum(const Placement& at, auto some, const T* images, const Visit& visit) const {
    const V best = largest(at, some, images);
    decltype(simd::is_nan(best)) found(false);
    for_each_tap(at, [&](std::size_t pixel) {
      const V value = some.load(images + pixel);
      const auto matches = value == best || simd::is_nan(value);
      visit(pixel, matches && !found);
      found = found || matches;
    });
  }

  template <class Compute> void gather(T* out, ThreadPool& pool, const Compute& compute) const {
    pool.run(parts_, [&](std::size_t part) {
      for_each_placement(
          window_, share_of(window_.batch * window_.rows.output, parts_, part), [&](const Placement& at) {
            for_whole_vectors<T>(channels_,
                                 [&](auto some) { some.store(out + at.output * channels_, compute(at, some)); });
          });
    });
  }

  /// Windows may overlap, so a thread takes whole images.
  template <class Add> void scatter(T* out, ThreadPool& pool, const Add& add) const {
    const std::size_t size = window_.rows.input * window_.columns.input * channels_;
    const std::size_t parts = std::min(parts_, window_.batch);
    pool.run(parts, [&](std::size_t part) {
      const Range images = share_of(window_.batch, parts, part);
      for (std::size_t n = images.begin; n < images.end; ++n) {
        std::fill_n(out + n * size, size, T{0});
        for_each_placement(window_, {n * window_.rows.output, (n + 1) * window_.rows.output}, [&](const Placement& at) {
          for_whole_vectors<T>(channels_, [&](auto some) { add(at, some); });
        });
      }
    });
  }

  SlidingWindow window_;
  std::size_t channels_, parts_ = 1;
  bool counts_padding_;
};

}  // namespace weft::detail::inline WEFT_ISA
