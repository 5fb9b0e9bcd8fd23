#pragma once

#include <algorithm>
#include <cstddef>
#include <numeric>

#include "weft/kernel/channels.hpp"
#include "weft/kernel/convolution.hpp"

namespace weft::detail::inline WEFT_ISA {

/// Depthwise convolution, for which `out_channels` is the multiplier. Above 1, the images' channels are repeated
/// first, so that all three tensors line up in vectors.
template <class T> class Depthwise {
 public:
  Depthwise(const ConvolutionSizes& sizes, std::size_t threads)
      : window_(sizes.window),
        multiplier_(sizes.out_channels),
        channels_(sizes.in_channels * sizes.out_channels),
        parts_(parts_for(
            static_cast<double>(window_.output_pixels()) * static_cast<double>(sizes.filter_size()) * 2 / lanes<T>,
            threads)),
        repeated_bytes_(
            multiplier_ == 1 ? 0 : round_up(count_of({window_.input_pixels(), channels_}) * sizeof(T), alignment)),
        total_bytes_(round_up(sizes.filter_size() * sizeof(T), alignment)) {}

  std::size_t scratch_bytes() const { return repeated_bytes_ + parts_ * total_bytes_; }

  void features(const T* images, const T* filter, T* out, std::byte* scratch, ThreadPool& pool) const {
    images = repeated(images, scratch);
    pool.run(parts_, [&](std::size_t part) {
      for_each_placement(window_, share_of(lines(), parts_, part), [&](const Placement& at) {
        for_channels<T>(channels_, [&](auto some) {
          auto sum = some.splat(0);
          for (std::size_t i = at.rows.begin; i < at.rows.end; ++i) {
            for (std::size_t j = at.columns.begin; j < at.columns.end; ++j) {
              sum += some.load(images + at.source(i, j) * channels_) * some.load(filter + tap(i, j));
            }
          }
          some.store(out + at.output * channels_, sum);
        });
      });
    });
  }

  void image_gradient(const T* features, const T* filter, T* out, std::byte* scratch, ThreadPool& pool) const {
    T* const sums = multiplier_ == 1 ? out : reinterpret_cast<T*>(scratch);
    const std::size_t size = window_.rows.input * window_.columns.input * channels_;
    pool.run(parts_, [&](std::size_t part) {
      const auto [first, last] = share_of(window_.batch, parts_, part);
      std::fill(sums + first * size, sums + last * size, T{0});
      for_each_placement(window_, {first * window_.rows.output, last * window_.rows.output}, [&](const Placement& at) {
        for_channels<T>(channels_, [&](auto some) {
          const auto slope = some.load(features + at.output * channels_);
          for (std::size_t i = at.rows.begin; i < at.rows.end; ++i) {
            for (std::size_t j = at.columns.begin; j < at.columns.end; ++j) {
              some.add(sums + at.source(i, j) * channels_, slope * some.load(filter + tap(i, j)));
            }
          }
        });
      });
      for (std::size_t i = first * size; multiplier_ > 1 && i < last * size; i += multiplier_) {
        out[i / multiplier_] = std::accumulate(sums + i, sums + i + multiplier_, T{0});
      }
    });
  }

  void filter_gradient(const T* images, const T* features, T* out, std::byte* scratch, ThreadPool& pool) const {
    images = repeated(images, scratch);
    const std::size_t size = window_.taps() * channels_;
    const auto total_of = [&](std::size_t part) {
      return part == 0 ? out : reinterpret_cast<T*>(scratch + repeated_bytes_ + part * total_bytes_);
    };
    pool.run(parts_, [&](std::size_t part) {
      std::fill_n(total_of(part), size, T{0});
      const Range share = share_of(lines(), parts_, part);
      for (std::size_t line = share.begin; line < share.end; ++line) add_line(line, images, features, total_of(part));
    });
    for (std::size_t part = 1; part < parts_; ++part) {
      for_channels<T>(size, [&](auto some) { some.add(out, some.load(total_of(part))); });
    }
  }

 private:
  std::size_t lines() const { return window_.batch * window_.rows.output; }
  std::size_t tap(std::size_t i, std::size_t j) const { return (i * window_.columns.taps + j) * channels_; }

  const T* repeated(const T* images, std::byte* scratch) const {
    if (multiplier_ == 1) return images;
    auto* copy = reinterpret_cast<T*>(scratch);
    const std::size_t count = window_.input_pixels() * (channels_ / multiplier_);
    for (std::size_t i = 0; i < count; ++i) std::fill_n(copy + i * multiplier_, multiplier_, images[i]);
    return copy;
  }

  void add_line(std::size_t line, const T* images, const T* features, T* total) const {
    const WindowAxis& rows = window_.rows;
    const WindowAxis& columns = window_.columns;
    const std::size_t y = line % rows.output;
    const T* slopes = features + line * columns.output * channels_;
    const Range taps = rows.taps_inside(y);
    for (std::size_t i = taps.begin; i < taps.end; ++i) {
      const T* pixels = images + (line / rows.output * rows.input + rows.source(y, i)) * columns.input * channels_;
      for (std::size_t j = 0; j < columns.taps; ++j) {
        const Range positions = columns.positions_inside(j);
        for_channels<T>(channels_, [&](auto some) {
          auto sum = some.splat(0);
          for (std::size_t x = positions.begin; x < positions.end; ++x) {
            sum += some.load(pixels + columns.source(x, j) * channels_) * some.load(slopes + x * channels_);
          }
          some.add(total + tap(i, j), sum);
        });
      }
    }
  }

  SlidingWindow window_;
  std::size_t multiplier_, channels_, parts_, repeated_bytes_, total_bytes_;
};

}  // namespace weft::detail::inline WEFT_ISA
