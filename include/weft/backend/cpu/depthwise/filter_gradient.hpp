#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "weft/backend/cpu/depthwise/reach.hpp"
#include "weft/backend/cpu/long_sum.hpp"
#include "weft/backend/cpu/whole_vectors.hpp"

namespace weft::detail::inline WEFT_ISA {

/// Sums the gradient of a depthwise filter over patches of the features, within which all pixels have the same taps.
template <class T> class DepthwiseFilterGradient {
 public:
  DepthwiseFilterGradient(const SlidingWindow& window, std::size_t channels)
      : window_(window),
        rows_(window.rows, false),
        runs_(AxisReach(window.columns, false).runs()),
        channels_(channels) {}

  std::size_t scratch_bytes() const {
    return LongSum<T>::bytes_for(window_.taps() * channels_, window_.output_pixels());
  }

  /// Writes the sums over some lines of the features, which are counted through the whole batch.
  void compute(Range lines, const T* images, const T* features, T* totals, std::byte* scratch) const {
    const WindowAxis& columns = window_.columns;
    const std::size_t size = window_.taps() * channels_, height = rows_.positions;
    const std::size_t most_lines = std::max<std::size_t>(most_pixels / columns.output, 1);
    std::fill_n(totals, size, T{0});
    LongSum<T> sum(totals, size, scratch);
    for (std::size_t line = lines.begin; line < lines.end;) {
      const std::size_t y = line % height;
      const ReachRun rows = rows_.run_from(y, std::min(height, y + std::min(most_lines, lines.end - line)));
      const T* const top = images + (line / height * rows_.sources + rows.reach.source) * columns.input * channels_;
      for (const auto& [first, length, reach] : runs_) {
        for (std::size_t x = 0; x < length && reach.count > 0; x += most_pixels) {
          sum.before_block();
          add_patch({top + (reach.source + x * columns.stride) * channels_,
                     features + (line * columns.output + first + x) * channels_, rows.length,
                     std::min(most_pixels, length - x)},
                    rows.reach, reach, totals);
        }
      }
      line += rows.length;
    }
    sum.finish();
  }

 private:
  using V = Batch<T>;

  /// A patch is read once for each vector of channels, and should stay in the cache meanwhile.
  static constexpr std::size_t most_pixels = 64;
  /// The sums of a square of so many taps a side stay in registers.
  static constexpr std::size_t side = 3;

  /// `images` is what the first tap of the first pixel reads.
  struct Patch {
    const T *images, *features;
    std::size_t height, width;
  };

  void add_patch(Patch patch, const Reach& rows, const Reach& columns, T* totals) const {
    const T* const corner = patch.images;
    for (std::size_t i = 0; i < rows.count; i += side) {
      for (std::size_t j = 0; j < columns.count; j += side) {
        patch.images =
            corner + (i * window_.rows.dilation * window_.columns.input + j * window_.columns.dilation) * channels_;
        add_square(patch, std::min(side, rows.count - i), std::min(side, columns.count - j),
                   totals + ((rows.tap + i) * window_.columns.taps + columns.tap + j) * channels_);
      }
    }
  }

  /// A square with fewer `rows` or `columns` repeats its last ones, and drops their sums.
  void add_square(const Patch& given, std::size_t rows, std::size_t columns, T* totals) const {
    const std::size_t channels = channels_, image_line = window_.columns.input * channels;
    const std::size_t line_step = window_.rows.stride * image_line, pixel_step = window_.columns.stride * channels;
    const std::size_t feature_line = window_.columns.output * channels, filter_line = window_.columns.taps * channels;
    std::array<std::size_t, side * side> offsets;
#pragma GCC unroll 9
    for (std::size_t k = 0; k < side * side; ++k) {
      offsets[k] = std::min(k / side, rows - 1) * window_.rows.dilation * image_line +
                   std::min(k % side, columns - 1) * window_.columns.dilation * channels;
    }
    for_whole_vectors<T>(channels, [=, patch = given](auto some) WEFT_ALWAYS_INLINE {
      std::array<V, side * side> sums;
#pragma GCC unroll 9
      for (std::size_t k = 0; k < side * side; ++k) sums[k] = V(T{0});
      for (std::size_t y = 0; y < patch.height; ++y) {
        for (std::size_t x = 0; x < patch.width; ++x) {
          const V slope = some.load(patch.features + y * feature_line + x * channels);
          const T* const pixel = patch.images + y * line_step + x * pixel_step;
#pragma GCC unroll 9
          for (std::size_t k = 0; k < side * side; ++k)
            sums[k] = xsimd::fma(some.load(pixel + offsets[k]), slope, sums[k]);
        }
      }
#pragma GCC unroll 9
      for (std::size_t k = 0; k < side * side; ++k) {
        if (k / side < rows && k % side < columns)
          some.add(totals + k / side * filter_line + k % side * channels, sums[k]);
      }
    });
  }

  SlidingWindow window_;
  AxisReach rows_;
  List<ReachRun> runs_;
  std::size_t channels_;
};

}  // namespace weft::detail::inline WEFT_ISA
