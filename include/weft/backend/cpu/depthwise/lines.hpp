#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <utility>

#include "weft/backend/cpu/depthwise/reach.hpp"
#include "weft/backend/cpu/gemm/epilogue.hpp"
#include "weft/backend/cpu/whole_vectors.hpp"

namespace weft::detail::inline WEFT_ISA {

/// Computes lines of the features of a depthwise convolution, or if `transposed` of the gradient of its images.
template <class T> class DepthwiseLines {
 public:
  DepthwiseLines(const SlidingWindow& window, std::size_t channels, bool transposed)
      : rows_(window.rows, transposed),
        columns_(window.columns, transposed),
        runs_(columns_.runs()),
        channels_(channels),
        filter_width_(window.columns.taps) {}

  std::size_t line_size() const { return columns_.positions * channels_; }

  /// Lines are counted through the whole batch. Only features can have an epilogue.
  void compute(std::size_t line, const T* source, const T* filter, T* out, const Epilogue<T>& epilogue = {}) const {
    const Reach rows = rows_.at(line % rows_.positions);
    const std::size_t source_line = columns_.sources * channels_;
    source += (line / rows_.positions * rows_.sources + rows.source) * source_line;
    filter += rows.tap * filter_width_ * channels_;
    const Steps steps{channels_,
                      columns_.source_step * channels_,
                      columns_.position_step * channels_,
                      rows_.tap_source_step * source_line,
                      columns_.tap_source_step * channels_,
                      rows_.tap_step * static_cast<std::ptrdiff_t>(filter_width_ * channels_),
                      columns_.tap_step * static_cast<std::ptrdiff_t>(channels_)};
    for (const auto& [first, length, reach] : runs_) {
      const Taps taps{source + reach.source * channels_, filter + reach.tap * channels_, rows.count, reach.count};
      if (taps.rows * taps.columns <= most_taps) {
        sum_run(steps, taps, length, out + first * channels_, false, epilogue);
      } else {
        sum_in_pieces(steps, taps, length, out + first * channels_);
        epilogue.apply(Matrix<T>::row_major(out + first * channels_, length, channels_));
      }
    }
  }

 private:
  using V = Batch<T>;

  /// A longer sum would lose digits.
  static constexpr std::size_t most_taps = 256;

  /// In elements: between the pixels of a run, and between the taps of a pixel.
  struct Steps {
    std::size_t channels, source, out, source_row, source_column;
    std::ptrdiff_t filter_row, filter_column;
  };

  /// The taps of the first pixel of a run.
  struct Taps {
    Taps from(const Steps& steps, std::size_t row, std::size_t column) const {
      return {source + row * steps.source_row + column * steps.source_column,
              filter + static_cast<std::ptrdiff_t>(row) * steps.filter_row +
                  static_cast<std::ptrdiff_t>(column) * steps.filter_column,
              rows - row, columns - column};
    }

    const T *source, *filter;
    std::size_t rows, columns;
  };

  static void sum_in_pieces(const Steps& steps, const Taps& taps, std::size_t length, T* out) {
    const std::size_t height = std::max<std::size_t>(most_taps / taps.columns, 1);
    for (std::size_t i = 0; i < taps.rows; i += height) {
      for (std::size_t j = 0; j < taps.columns; j += most_taps) {
        Taps piece = taps.from(steps, i, j);
        piece.rows = std::min(piece.rows, height);
        piece.columns = std::min(piece.columns, most_taps);
        sum_run(steps, piece, length, out, i + j > 0, {});
      }
    }
  }

  static void sum_run(const Steps& steps, Taps taps, std::size_t length, T* out, bool add,
                      const Epilogue<T>& epilogue) {
    const T* const source = taps.source;
    // Windows of three columns that move by one column are by far the most common.
    const bool slides = taps.columns == 3 && steps.source == steps.source_column;
    for (std::size_t x = 0, pixels = 0; x < length; x += pixels) {
      // The last group may overlap the one before it, unless its sums are added.
      const std::size_t left = length - x, room = add ? left : length;
      pixels = room >= 8 && left > 4 ? 8 : room >= 4 && left > 1 ? 4 : 1;
      x = std::min(x, length - pixels);
      taps.source = source + (taps.columns == 0 ? 0 : x * steps.source);
      const auto sum = pixels == 1   ? sum_pixels<1, 1>
                       : pixels == 4 ? (slides ? sum_pixels<4, 3> : sum_pixels<4, 1>)
                                     : (slides ? sum_pixels<8, 3> : sum_pixels<8, 1>);
      sum(steps, taps, out + x * steps.out, add, epilogue);
    }
  }

  /// Neighbouring pixels share the load of each weight, and their sums do not wait for each other. If a row of taps is
  /// `Columns` wide and slides by one, they also share the loads of their sources.
  template <std::size_t Pixels, std::size_t Columns, class Some>
  WEFT_ALWAYS_INLINE static std::array<V, Pixels> sum_taps(Some some, std::size_t first, const Steps& steps,
                                                           const Taps& taps) {
    std::array<V, Pixels> sums;
#pragma GCC unroll 8
    for (std::size_t x = 0; x < Pixels; ++x) sums[x] = V(T{0});
    for (std::size_t i = 0; i < taps.rows; ++i) {
      for (std::size_t j = 0; j < (Columns == 1 ? taps.columns : 1); ++j) {
        const Taps tap = taps.from(steps, i, j);
        std::array<V, Columns> weights;
#pragma GCC unroll 3
        for (std::size_t k = 0; k < Columns; ++k)
          weights[k] = in_register(some.load(tap.from(steps, 0, k).filter + first));
        const T* const source = tap.source + first;
#pragma GCC unroll 10
        for (std::size_t x = 0; x < Pixels + Columns - 1; ++x) {
          const V loaded = some.load(source + x * steps.source), value = Columns > 1 ? in_register(loaded) : loaded;
#pragma GCC unroll 3
          for (std::size_t k = 0; k < Columns; ++k) {
            if (x - k < Pixels) sums[x - k] = xsimd::fma(value, weights[k], sums[x - k]);
          }
        }
      }
    }
    return sums;
  }

  /// With a stride of 2, the loop over the channels reads more new pixels side by side than the CPU's prefetchers can
  /// follow. So each turn asks for its share of the next ones, in the order of their memory, even beyond the images'
  /// end.
  template <std::size_t Pixels>
  WEFT_ALWAYS_INLINE static void prefetch_strided(const Steps& steps, const Taps& taps, std::size_t first) {
    if (steps.source != 2 * steps.channels || taps.rows < 2) return;
    for (const std::size_t row : {taps.rows - 2, taps.rows - 1}) {
      const std::size_t next = row * steps.source_row + Pixels * (steps.source + 2 * first);
#pragma GCC unroll 16
      for (std::size_t byte = 0; byte < 2 * Pixels * sizeof(V); byte += alignment)
        prefetch_beyond<2>(taps.source, next * sizeof(T) + byte);
    }
  }

  template <std::size_t Pixels, std::size_t Columns>
  static void sum_pixels(const Steps& given, const Taps& its_taps, T* out, bool add, const Epilogue<T>& its_epilogue) {
    const auto sum = [steps = given, taps = its_taps, out, add, epilogue = its_epilogue](auto some) WEFT_ALWAYS_INLINE {
      // With the channels' offset in the pointers, each load needs one register less.
      const std::size_t first = std::exchange(some.first, 0);
      if constexpr (Pixels == 8 && Columns == 1) prefetch_strided<Pixels>(steps, taps, first);
      std::array<V, Pixels> sums = sum_taps<Pixels, Columns>(some, first, steps, taps);
      const auto pixel = [&](std::size_t x) { return out + first + x * steps.out; };
      if (!epilogue.is_empty()) {
        const auto columns = epilogue.of_columns(some, first);
#pragma GCC unroll 8
        for (std::size_t x = 0; x < Pixels; ++x) sums[x] = columns.finish(some, pixel(x), sums[x]);
      }
#pragma GCC unroll 8
      for (std::size_t x = 0; x < Pixels; ++x) add ? some.add(pixel(x), sums[x]) : some.store(pixel(x), sums[x]);
    };
    for_whole_vectors<T>(given.channels, sum);
  }

  AxisReach rows_, columns_;
  List<ReachRun> runs_;
  std::size_t channels_, filter_width_;
};

}  // namespace weft::detail::inline WEFT_ISA
