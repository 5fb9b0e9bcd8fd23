#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <span>

#include "weft/backend/cpu/convolution/convolution_thin.hpp"
#include "weft/backend/cpu/convolution/window.hpp"
#include "weft/backend/cpu/gemm/epilogue.hpp"
#include "weft/backend/cpu/gemm/gemm_packed.hpp"

// Convolution and its transpose as products whose left side is read in place from padded NHWC images.
namespace weft::detail::inline WEFT_ISA {

/// A convolution's geometry with the last two sizes of its filter. No tensor of it is empty.
struct ConvolutionSizes {
  SlidingWindow window;
  std::size_t in_channels, out_channels;

  std::size_t filter_size() const { return window.taps() * in_channels * out_channels; }
  template <class T> double cycles() const {
    return static_cast<double>(window.output_pixels()) * static_cast<double>(window.taps() * in_channels) *
           static_cast<double>(ceil_div(out_channels, lanes<T>)) / 2;
  }
};

/// Computes the features of images, or if `transposed` the gradient of the images from that of the features.
template <class T> class WindowProduct {
 public:
  WindowProduct(const ConvolutionSizes& sizes, bool transposed, std::size_t threads)
      : sizes_(sizes),
        transposed_(transposed),
        width_(transposed ? sizes.in_channels : sizes.out_channels),
        padding_(transposed ? feature_padding() : padding_for(sizes.window, sizes.in_channels)),
        padded_bytes_(round_up(padding_.size() * sizeof(T), alignment)),
        parts_(parts_for(sizes.cycles<T>(), threads)),
        // Threads share out the larger operand, so that only the smaller is read twice.
        splits_channels_(width_ >= 2 * parts_ * tile_width && width_ > 2 * sizes.window.output_pixels()) {
    transposed ? plan_transposed() : plan_forward();
    packed_bytes_ = round_up(packed_size() * sizeof(T), alignment);
    for (const Sweep& sweep : sweeps_)
      part_bytes_ = std::max(part_bytes_, round_up(sweep.runs.size() * sizeof(Strip<T>), alignment));
  }

  std::size_t scratch_bytes() const { return padded_bytes_ + packed_bytes_ + parts_ * part_bytes_; }

  /// The elements that `pack` fills.
  std::size_t packed_size() const { return depth_ * round_up(width_, tile_width); }

  /// What the packed filter depends on, besides the filter.
  List<std::size_t> packed_layout() const {
    List<std::size_t> layout = tap_order_;
    layout.push_back(depth_);
    return layout;
  }

  void pack(const T* filter, T* panels) const {
    using In = Matrix<const T>;
    if (is_thin()) return pack_by_channel(filter, panels);
    if (!transposed_) return pack_panels(In::row_major(filter, depth_, width_), panels);
    const std::size_t whole = width_ / tile_width * tile_width;
    if (whole < width_) std::fill_n(panels + whole * depth_, tile_width * depth_, T{0});
    const std::size_t depth = sizes_.out_channels;
    for (std::size_t k = 0; k < tap_order_.size(); ++k) {
      const In tap = In::row_major(filter + tap_order_[k] * width_ * depth, width_, depth).transposed();
      for (std::size_t j = 0; j < width_; j += tile_width) {
        copy_to_rows(tap.block(0, j, depth, std::min(tile_width, width_ - j)),
                     panels + j * depth_ + k * depth * tile_width, tile_width);
      }
    }
  }

  /// From now on, `run` takes what `pack` gives in place of the filter.
  void take_packed() {
    is_packed_ = true;
    packed_bytes_ = 0;
  }

  /// Only a product that is not transposed can have an epilogue.
  void run(const T* source, const T* filter, T* out, std::byte* scratch, ThreadPool& pool,
           const Epilogue<T>& epilogue = {}) const {
    const T* padded = padding_.apply(source, reinterpret_cast<T*>(scratch), parts_, pool);
    if (!is_packed_) pack(filter, reinterpret_cast<T*>(scratch + padded_bytes_));
    const T* const panels = is_packed_ ? filter : reinterpret_cast<T*>(scratch + padded_bytes_);
    pool.run(parts_, [&](std::size_t part) {
      auto* strips = reinterpret_cast<Strip<T>*>(scratch + padded_bytes_ + packed_bytes_ + part * part_bytes_);
      const Range channels = splits_channels_ ? share_of(width_, parts_, part, tile_width) : Range{0, width_};
      for (const Sweep& sweep : sweeps_) {
        const std::size_t count = padding_.batch * sweep.rows * sweep.columns;
        const Range pixels = splits_channels_ ? Range{0, count} : share_of(count, parts_, part, tile_rows);
        for (std::size_t first = pixels.begin; first < pixels.end; first += block_pixels) {
          const Range block{first, std::min(first + block_pixels, pixels.end)};
          const Matrix<T> results{out + first * width_ + channels.begin, block.size(), channels.size(), width_, 1};
          if (is_matrix_product()) {
            const auto rows = Matrix<const T>::row_major(padded + first * depth_, block.size(), depth_);
            Panels<T>::of_packed(panels + channels.begin * depth_, depth_, is_packed_ && first == pixels.begin)
                .multiply(rows, results, false, epilogue);
          } else {
            multiply_block(sweep, block, channels, padded, panels, out, strips);
            epilogue.apply(results);
          }
        }
      }
    });
  }

 private:
  static constexpr std::size_t tile_width = tile_columns<T>;
  // So many pixels use a panel of the filter while it is in the cache.
  static constexpr std::size_t block_pixels = 16 * tile_rows;

  // A window of more terms is summed in groups, so that it keeps its digits.
  static constexpr std::size_t longest_sum = 512;

  /// Where the pixels of a sweep lie in a tensor.
  struct Grid {
    std::size_t first, image, row, column;
    std::size_t at(std::size_t n, std::size_t y, std::size_t x) const {
      return first + n * image + y * row + x * column;
    }
  };

  /// Results that all use the same taps. With a stride, a transposed convolution has one sweep for each phase.
  struct Sweep {
    std::size_t rows, columns;
    Grid source, target;
    List<TapRun> runs{};
    /// The runs that are summed in one go, and the terms of all.
    List<Range> groups{};
    std::size_t depth = 0;
  };

  static std::size_t reach_before(const WindowAxis& axis) {
    return (axis.extent() - 1 - std::min(axis.before, axis.extent() - 1)) / axis.stride;
  }

  ImagePadding feature_padding() const {
    const auto padded = [](const WindowAxis& axis) {
      return reach_before(axis) + std::max(axis.output, (axis.input - 1 + axis.before) / axis.stride + 1);
    };
    const auto [batch, rows, columns] = sizes_.window;
    return {
        batch,        rows.output,    columns.output, sizes_.out_channels, reach_before(rows), reach_before(columns),
        padded(rows), padded(columns)};
  }

  /// Whether vectors are fuller along the source's channels than along the result's.
  bool is_thin() const { return 2 * width_ < lanes<T> && padding_.channels >= 2 * lanes<T>; }

  /// Whether each pixel of the source gives one of the result, through one short sum.
  bool is_matrix_product() const {
    const auto is_pointwise = [](const WindowAxis& axis) {
      return axis.taps == 1 && axis.stride == 1 && axis.input == axis.output;
    };
    return is_pointwise(sizes_.window.rows) && is_pointwise(sizes_.window.columns) && depth_ <= longest_sum &&
           !is_thin();
  }

  void add_tap(Sweep& sweep, std::size_t y, std::size_t x) {
    const std::size_t source = y * padding_.line_size() + x * padding_.channels;
    for (std::size_t done = 0; done < padding_.channels;) {
      const bool starts_group = sweep.depth % longest_sum == 0;
      if (starts_group) sweep.groups.push_back({sweep.runs.size(), sweep.runs.size()});
      if (starts_group || sweep.runs.back().source + sweep.runs.back().depth != source + done) {
        sweep.runs.push_back({source + done, depth_, 0});
        ++sweep.groups.back().end;
      }
      const std::size_t more = std::min(padding_.channels - done, longest_sum - sweep.depth % longest_sum);
      for (std::size_t* count : {&sweep.runs.back().depth, &sweep.depth, &depth_, &done}) *count += more;
    }
  }

  void plan_forward() {
    const auto [batch, rows, columns] = sizes_.window;
    const Grid source{0, padding_.image_size(), rows.stride * padding_.line_size(), columns.stride * padding_.channels};
    const Grid target{0, rows.output * columns.output * width_, columns.output * width_, width_};
    sweeps_.push_back({rows.output, columns.output, source, target});
    for (std::size_t i = 0; i < rows.taps; ++i) {
      for (std::size_t j = 0; j < columns.taps; ++j) add_tap(sweeps_[0], i * rows.dilation, j * columns.dilation);
    }
  }

  void plan_transposed() {
    const auto [batch, rows, columns] = sizes_.window;
    // A tap reaches a phase if this is a whole number of strides, which is then its place in the padded features.
    const auto distance = [](const WindowAxis& axis, std::size_t phase, std::size_t tap) {
      return (reach_before(axis) + 1) * axis.stride + phase + axis.before - tap * axis.dilation;
    };
    const std::size_t line = columns.input * width_;
    for (std::size_t y = 0; y < std::min(rows.stride, rows.input); ++y) {
      for (std::size_t x = 0; x < std::min(columns.stride, columns.input); ++x) {
        sweeps_.push_back({ceil_div(rows.input - y, rows.stride),
                           ceil_div(columns.input - x, columns.stride),
                           {0, padding_.image_size(), padding_.line_size(), padding_.channels},
                           {y * line + x * width_, rows.input * line, rows.stride * line, columns.stride * width_}});
        for (std::size_t tap = sizes_.window.taps(); tap-- > 0;) {
          const std::size_t down = distance(rows, y, tap / columns.taps);
          const std::size_t across = distance(columns, x, tap % columns.taps);
          if (down % rows.stride != 0 || across % columns.stride != 0) continue;
          add_tap(sweeps_.back(), down / rows.stride - 1, across / columns.stride - 1);
          tap_order_.push_back(tap);
        }
      }
    }
  }

  /// Lays the filter out as one row for each channel of the result.
  void pack_by_channel(const T* filter, T* rows) const {
    if (!transposed_)
      return copy_to_rows(Matrix<const T>::row_major(filter, depth_, width_).transposed(), rows, depth_);
    const std::size_t depth = sizes_.out_channels;
    for (std::size_t k = 0; k < tap_order_.size(); ++k) {
      copy_to_rows(Matrix<const T>::row_major(filter + tap_order_[k] * width_ * depth, width_, depth), rows + k * depth,
                   depth_);
    }
  }

  void multiply_block(const Sweep& sweep, Range pixels, Range channels, const T* source, const T* panels, T* out,
                      Strip<T>* strips) const {
    // The spare rows of the last tile read its last pixel again.
    std::array<const T*, block_pixels + tile_rows> from;
    std::array<T*, block_pixels> to;
    std::size_t x = pixels.begin % sweep.columns;
    std::size_t y = pixels.begin / sweep.columns % sweep.rows;
    std::size_t n = pixels.begin / sweep.columns / sweep.rows;
    for (std::size_t i = 0; i < pixels.size(); ++i) {
      from[i] = source + sweep.source.at(n, y, x);
      to[i] = out + sweep.target.at(n, y, x);
      if (++x < sweep.columns) continue;
      x = 0;
      if (++y < sweep.rows) continue;
      y = 0;
      ++n;
    }
    std::fill_n(from.data() + pixels.size(), tile_rows, from[pixels.size() - 1]);
    if (is_thin()) return multiply_by_windows(sweep, pixels.size(), from.data(), panels, to.data());
    multiply_by_tiles(sweep, pixels.size(), channels, from.data(), panels, to.data(), strips);
  }

  void multiply_by_windows(const Sweep& sweep, std::size_t pixels, const T* const* from, const T* filter,
                           T* const* to) const {
    for (std::size_t i = 0; i < pixels; i += tile_rows) {
      for (std::size_t j = 0; j < width_; ++j) {
        std::array<T, tile_rows> totals{};
        for (const Range group : sweep.groups) {
          const std::array sums =
              dot_windows(from + i, std::span(sweep.runs).subspan(group.begin, group.size()), filter + j * depth_);
          for (std::size_t row = 0; row < tile_rows; ++row) totals[row] += sums[row];
        }
        for (std::size_t row = 0; row < std::min(tile_rows, pixels - i); ++row) to[i + row][j] = totals[row];
      }
    }
  }

  void multiply_by_tiles(const Sweep& sweep, std::size_t pixels, Range channels, const T* const* from, const T* panels,
                         T* const* to, Strip<T>* strips) const {
    // A phase of a transposed convolution that no tap reaches has no groups, and is zero.
    for (std::size_t i = 0; sweep.groups.empty() && i < pixels; ++i)
      std::fill_n(to[i] + channels.begin, channels.size(), T{0});
    for (std::size_t j = channels.begin; j < channels.end; j += tile_width) {
      const std::size_t columns = std::min(tile_width, width_ - j);
      for (const Range group : sweep.groups) {
        const std::span runs = std::span(sweep.runs).subspan(group.begin, group.size());
        for (std::size_t k = 0; k < runs.size(); ++k)
          strips[k] = {{}, 1, panels + j * depth_ + runs[k].filter_row * tile_width, tile_width, runs[k].depth};
        const std::size_t size = (runs.back().filter_row + runs.back().depth - runs[0].filter_row) * tile_width;
        auto prefetch = is_packed_ ? PanelPrefetch<T>(strips[0].b + size, pixels) : PanelPrefetch<T>();
        for (std::size_t i = 0, rows = 0; i < pixels; i += rows) {
          rows = next_tile_rows(pixels - i);
          for (std::size_t k = 0; k < runs.size(); ++k) {
            const std::size_t offset = runs[k].source;
#pragma GCC unroll 8
            for (std::size_t row = 0; row < tile_rows; ++row) strips[k].a[row] = from[i + row] + offset;
          }
          multiply_into({strips, runs.size()}, {to[i] + j, sweep.target.column, rows, columns, group.begin != 0},
                        &to[i], prefetch);
        }
      }
    }
  }

  /// A tile that goes past the end of a strided line has unevenly spaced rows, so it is stored through a buffer.
  static void multiply_into(std::span<const Strip<T>> strips, const TileTarget<T>& target, T* const* pixels,
                            PanelPrefetch<T>& prefetch) {
    bool is_even = true;
    for (std::size_t row = 1; row < target.rows; ++row) {
      is_even &= static_cast<std::size_t>(pixels[row] - pixels[row - 1]) == target.row_stride;
    }
    if (is_even) return prefetch.multiply(strips.data(), strips.size(), target);
    std::array<T, tile_rows * tile_width> tile;
    multiply_strips(strips.data(), strips.size(), {tile.data(), tile_width, target.rows, target.columns, false});
    for (std::size_t row = 0; row < target.rows; ++row) {
      store_partial_tile(tile.data() + row * tile_width, tile_width,
                         {pixels[row] + (target.c - pixels[0]), 0, 1, target.columns, target.add});
    }
  }

  ConvolutionSizes sizes_;
  bool transposed_, is_packed_ = false;
  std::size_t width_;
  ImagePadding padding_;
  std::size_t padded_bytes_, parts_;
  bool splits_channels_;
  std::size_t depth_ = 0, packed_bytes_ = 0, part_bytes_ = 0;
  List<Sweep> sweeps_;
  List<std::size_t> tap_order_;
};

}  // namespace weft::detail::inline WEFT_ISA
