#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "weft/backend/cpu/convolution/channels.hpp"
#include "weft/backend/cpu/convolution/convolution.hpp"
#include "weft/backend/cpu/long_sum.hpp"

namespace weft::detail::inline WEFT_ISA {

/// The gradient of a filter: a product along the pixels, in which each row of a tile follows one channel of one tap
/// through the padded images.
template <class T> class FilterProduct {
 public:
  FilterProduct(const ConvolutionSizes& sizes, std::size_t threads)
      : sizes_(sizes),
        padding_(padding_for(sizes.window, sizes.in_channels)),
        padded_bytes_(round_up(padding_.size() * sizeof(T), alignment)),
        parts_(parts_for(sizes.cycles<T>(), threads)) {
    const auto [batch, rows, columns] = sizes.window;
    for (std::size_t tap = 0; tap < sizes.window.taps(); ++tap) {
      const std::size_t offset = tap / columns.taps * rows.dilation * padding_.line_size() +
                                 tap % columns.taps * columns.dilation * sizes.in_channels;
      for (std::size_t channel = 0; channel < sizes.in_channels; ++channel) offsets_.push_back(offset + channel);
    }
    // Threads that share out the pixels each need a filter of their own to add to.
    splits_pixels_ = parts_ > 1 && sizes.window.output_pixels() >= parts_ * offsets_.size();
    panel_bytes_ = round_up(block_pixels * round_up(sizes.out_channels, tile_width) * sizeof(T), alignment);
    long_sum_at_ =
        panel_bytes_ + strip_bytes + (splits_pixels_ ? round_up(sizes.filter_size() * sizeof(T), alignment) : 0);
    part_bytes_ =
        long_sum_at_ + LongSum<T>::bytes_for(sizes.filter_size(), ceil_div(sizes.window.output_pixels(), block_pixels));
  }

  std::size_t scratch_bytes() const { return padded_bytes_ + parts_ * part_bytes_; }

  void run(const T* images, const T* features, T* filter, std::byte* scratch, ThreadPool& pool) const {
    const T* padded = padding_.apply(images, reinterpret_cast<T*>(scratch), parts_, pool);
    const auto memory_of = [&](std::size_t part) { return scratch + padded_bytes_ + part * part_bytes_; };
    const auto total_of = [&](std::size_t part) {
      return splits_pixels_ && part > 0 ? reinterpret_cast<T*>(memory_of(part) + panel_bytes_ + strip_bytes) : filter;
    };
    const std::size_t count = sizes_.window.output_pixels();
    pool.run(parts_, [&](std::size_t part) {
      const Range pixels = splits_pixels_ ? share_of(count, parts_, part) : Range{0, count};
      const Range rows =
          splits_pixels_ ? Range{0, offsets_.size()} : share_of(offsets_.size(), parts_, part, tile_rows);
      LongSum<T> sum(total_of(part) + rows.begin * sizes_.out_channels, rows.size() * sizes_.out_channels,
                     memory_of(part) + long_sum_at_);
      for (std::size_t first = pixels.begin; first < pixels.end; first += block_pixels) {
        sum.before_block();
        add_block({first, std::min(first + block_pixels, pixels.end)}, rows, padded, features, total_of(part),
                  first > pixels.begin, memory_of(part));
      }
      sum.finish();
    });
    for (std::size_t part = 1; splits_pixels_ && part < parts_; ++part) {
      for_channels<T>(sizes_.filter_size(), [&](auto some) { some.add(filter, some.load(total_of(part))); });
    }
  }

 private:
  static constexpr std::size_t tile_width = tile_columns<T>;
  static constexpr std::size_t block_pixels = 256;
  static constexpr std::size_t strip_bytes = round_up(block_pixels * sizeof(Strip<T>), alignment);

  void add_block(Range pixels, Range filter_rows, const T* images, const T* features, T* filter, bool add,
                 std::byte* memory) const {
    const auto [batch, rows, columns] = sizes_.window;
    const std::size_t width = sizes_.out_channels;
    auto* panels = reinterpret_cast<T*>(memory);
    auto* strips = reinterpret_cast<Strip<T>*>(memory + panel_bytes_);
    const auto block = Matrix<const T>::row_major(features + pixels.begin * width, pixels.size(), width);
    const bool is_one_panel = width <= tile_width && width % lanes<T> == 0;
    const std::size_t panel_width = is_one_panel ? width : tile_width;
    if (!is_one_panel) pack_panels(block, panels);

    // Each line of the block is a strip.
    std::array<const T*, block_pixels> starts;
    std::size_t count = 0;
    const std::size_t step = columns.stride * sizes_.in_channels;
    for (std::size_t pixel = pixels.begin; pixel < pixels.end; pixel += strips[count++].depth) {
      const std::size_t line = pixel / columns.output;
      const std::size_t x = pixel % columns.output;
      starts[count] = images + line / rows.output * padding_.image_size() +
                      line % rows.output * rows.stride * padding_.line_size() + x * step;
      strips[count] = {{}, step, nullptr, panel_width, std::min(columns.output - x, pixels.end - pixel)};
    }

    for (std::size_t i = filter_rows.begin, height = 0; i < filter_rows.end; i += height) {
      height = next_tile_rows(filter_rows.end - i);
      for (std::size_t row = 0; row < tile_rows; ++row) {
        const std::size_t offset = offsets_[i + std::min(row, height - 1)];
        for (std::size_t k = 0; k < count; ++k) strips[k].a[row] = starts[k] + offset;
      }
      const T* panel = is_one_panel ? block.data : panels;
      for (std::size_t j = 0; j < width; j += tile_width) {
        for (std::size_t k = 0; k < count; panel += strips[k++].depth * panel_width) strips[k].b = panel;
        multiply_strips(strips, count, {filter + i * width + j, width, height, std::min(tile_width, width - j), add});
      }
    }
  }

  ConvolutionSizes sizes_;
  ImagePadding padding_;
  std::size_t padded_bytes_, parts_;
  std::size_t panel_bytes_ = 0, long_sum_at_ = 0, part_bytes_ = 0;
  bool splits_pixels_ = false;
  /// For each row of the filter, where it reads relative to a window's corner.
  List<std::size_t> offsets_;
};

}  // namespace weft::detail::inline WEFT_ISA
