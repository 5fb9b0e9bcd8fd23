#pragma once

#include <algorithm>
#include <cstddef>
#include <numeric>

#include "weft/backend/cpu/convolution/channels.hpp"
#include "weft/backend/cpu/convolution/convolution.hpp"
#include "weft/backend/cpu/long_sum.hpp"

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
        filter_bytes_(round_up(sizes.filter_size() * sizeof(T), alignment)),
        total_bytes_(filter_bytes_ + LongSum<T>::bytes_for(sizes.filter_size(),
                                                           lines() * ceil_div(window_.columns.output, longest_run))) {}

  std::size_t scratch_bytes() const { return repeated_bytes_ + parts_ * total_bytes_; }

  void features(const T* images, const T* filter, T* out, std::byte* scratch, ThreadPool& pool) const {
    images = repeated(images, scratch);
    pool.run(parts_, [&](std::size_t part) {
      for_each_placement(window_, share_of(lines(), parts_, part), [&](const Placement& at) {
        for_channels<T>(channels_, [&](auto some) {
          auto total = some.splat(0), sum = total;
          for (std::size_t i = at.rows.begin, taps = 0; i < at.rows.end; ++i) {
            for (std::size_t j = at.columns.begin; j < at.columns.end; ++j) {
              sum += some.load(images + at.source(i, j) * channels_) * some.load(filter + tap(i, j));
              if (++taps % longest_run == 0) total += std::exchange(sum, some.splat(0));
            }
          }
          some.store(out + at.output * channels_, total + sum);
        });
      });
    });
  }

  void image_gradient(const T* features, const T* filter, T* out, std::byte* scratch, ThreadPool& pool) const {
    const WindowAxis& rows = window_.rows;
    const std::size_t line_size = window_.columns.input * channels_;
    pool.run(parts_, [&](std::size_t part) {
      const Range share = share_of(window_.batch * rows.input, parts_, part);
      for (std::size_t line = share.begin; line < share.end; ++line) {
        T* const sums = multiplier_ == 1 ? out + line * line_size : reinterpret_cast<T*>(scratch) + line * line_size;
        std::fill_n(sums, line_size, T{0});
        const std::size_t padded = line % rows.input + rows.before;
        for (std::size_t i = 0; i < rows.taps && i * rows.dilation <= padded; ++i) {
          const std::size_t y = (padded - i * rows.dilation) / rows.stride;
          if (y * rows.stride + i * rows.dilation != padded || y >= rows.output) continue;
          spread_line(features + (line / rows.input * rows.output + y) * window_.columns.output * channels_,
                      filter + tap(i, 0), sums);
        }
        for (std::size_t i = 0; multiplier_ > 1 && i < line_size; i += multiplier_) {
          out[(line * line_size + i) / multiplier_] = std::accumulate(sums + i, sums + i + multiplier_, T{0});
        }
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
      LongSum<T> sum(total_of(part), size, scratch + repeated_bytes_ + part * total_bytes_ + filter_bytes_);
      for (std::size_t line = share.begin; line < share.end; ++line) {
        for (std::size_t x = 0; x < window_.columns.output; x += longest_run) {
          sum.before_block();
          add_run(line, {x, x + longest_run}, images, features, total_of(part));
        }
      }
      sum.finish();
    });
    for (std::size_t part = 1; part < parts_; ++part) {
      for_channels<T>(size, [&](auto some) { some.add(out, some.load(total_of(part))); });
    }
  }

 private:
  static constexpr std::size_t longest_run = 256;

  std::size_t lines() const { return window_.batch * window_.rows.output; }
  std::size_t tap(std::size_t i, std::size_t j) const { return (i * window_.columns.taps + j) * channels_; }

  const T* repeated(const T* images, std::byte* scratch) const {
    if (multiplier_ == 1) return images;
    auto* copy = reinterpret_cast<T*>(scratch);
    const std::size_t count = window_.input_pixels() * (channels_ / multiplier_);
    for (std::size_t i = 0; i < count; ++i) std::fill_n(copy + i * multiplier_, multiplier_, images[i]);
    return copy;
  }

  /// Adds what one line of the features gives to one line of the images, through one row of the filter.
  void spread_line(const T* slopes, const T* weights, T* sums) const {
    // Local copies, which the compiler knows that no store changes.
    const WindowAxis columns = window_.columns;
    const std::size_t channels = channels_;
    for (std::size_t j = 0; j < columns.taps; ++j) {
      const Range positions = columns.positions_inside(j);
      for_channels<T>(channels, [=](auto some) {
        const auto weight = some.load(weights + j * channels);
        for (std::size_t x = positions.begin; x < positions.end; ++x) {
          some.add(sums + columns.source(x, j) * channels, weight * some.load(slopes + x * channels));
        }
      });
    }
  }

  void add_run(std::size_t line, Range run, const T* images, const T* features, T* total) const {
    const WindowAxis& rows = window_.rows;
    const WindowAxis& columns = window_.columns;
    const std::size_t y = line % rows.output;
    const T* slopes = features + line * columns.output * channels_;
    const Range taps = rows.taps_inside(y);
    for (std::size_t i = taps.begin; i < taps.end; ++i) {
      const T* pixels = images + (line / rows.output * rows.input + rows.source(y, i)) * columns.input * channels_;
      for (std::size_t j = 0; j < columns.taps; ++j) {
        const Range inside = columns.positions_inside(j);
        const Range positions{std::max(inside.begin, run.begin), std::min(inside.end, run.end)};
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
  std::size_t multiplier_, channels_, parts_, repeated_bytes_, filter_bytes_, total_bytes_;
};

}  // namespace weft::detail::inline WEFT_ISA
