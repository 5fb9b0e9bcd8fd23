#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <span>
#include <utility>

#include "weft/backend/cpu/convolution/channels.hpp"
#include "weft/backend/cpu/convolution/convolution.hpp"
#include "weft/backend/cpu/long_sum.hpp"

// Max pooling and ReLU leave most of a gradient zero. Both gradients of a convolution are then short sums of rows: the
// filter's of windows of the images, and the images' of channels of the filter.
namespace weft::detail::inline WEFT_ISA {

template <class T> struct WeightedRow {
  std::uint32_t offset;
  T weight;
};

/// Adds `Vectors` vectors of each row, times its weight, to `out`.
template <class T, std::size_t Vectors>
void add_weighted_rows(std::span<const WeightedRow<T>> rows, const T* base, T* out) {
  using V = Batch<T>;
  std::array<V, Vectors> sums;
#pragma GCC unroll 16
  for (std::size_t v = 0; v < Vectors; ++v) sums[v] = V(T{0});
  for (const WeightedRow<T>& row : rows) {
    const V weight(row.weight);
    const T* const values = base + row.offset;
#pragma GCC unroll 16
    for (std::size_t v = 0; v < Vectors; ++v)
      sums[v] = xsimd::fma(weight, V::load_unaligned(values + v * V::size), sums[v]);
  }
#pragma GCC unroll 16
  for (std::size_t v = 0; v < Vectors; ++v)
    (sums[v] + V::load_unaligned(out + v * V::size)).store_unaligned(out + v * V::size);
}

template <class T> class SparseGradients {
 public:
  /// Whether the filter's rows are whole vectors, and enough of them to keep the multipliers busy.
  static bool suits(const ConvolutionSizes& sizes) {
    const std::size_t depth = run_depth(sizes);
    const ImagePadding padding = padding_for(sizes.window, sizes.in_channels);
    return depth % lanes<T> == 0 && depth >= 4 * lanes<T> && sizes.out_channels >= 16 &&
           std::max(padding.image_size(), sizes.filter_size()) <= std::numeric_limits<std::uint32_t>::max();
  }

  SparseGradients(const ConvolutionSizes& sizes, std::size_t threads)
      : sizes_(sizes),
        padding_(padding_for(sizes.window, sizes.in_channels)),
        depth_(sizes.window.taps() * sizes.in_channels),
        parts_(parts_for(sizes.cycles<T>() / 4, std::min(threads, sizes.window.batch))) {
    const auto [batch, rows, columns] = sizes.window;
    const std::size_t vectors = run_depth(sizes) / lanes<T>;
    for (std::size_t row = 0; row < depth_; row += vectors * lanes<T>) {
      const std::size_t tap = row / sizes.in_channels;
      const std::size_t source = tap / columns.taps * rows.dilation * padding_.line_size() +
                                 tap % columns.taps * columns.dilation * sizes.in_channels;
      const std::size_t count = ceil_div(vectors, most_vectors);
      for (std::size_t i = 0; i < count; ++i) {
        const Range part = share_of(vectors, count, i);
        chunks_.push_back({source + part.begin * lanes<T>, row + part.begin * lanes<T>, adders[part.size() - 1]});
      }
    }
  }

  std::size_t scratch_bytes() const { return parts_ * part_bytes(); }

  /// Whether so few elements of a gradient of the features are not zero that this way beats one which is
  /// `dense_speed` times as fast as the plain product.
  bool pays_for(const T* features, std::size_t dense_speed) const {
    // A sample tells enough. Steps of the golden ratio keep it from falling in with the pattern of a pooling.
    const std::size_t pixels = sizes_.window.output_pixels();
    std::size_t seen = 0, nonzero = 0;
    for (std::size_t i = 0; i < std::min<std::size_t>(pixels, 128); ++i) {
      const std::size_t pixel = (i * 40503 % 65536) * pixels / 65536;
      const T* const channels = features + pixel * sizes_.out_channels;
      nonzero +=
          static_cast<std::size_t>(std::count_if(channels, channels + sizes_.out_channels, [](T x) { return x != 0; }));
      seen += sizes_.out_channels;
    }
    return 3 * dense_speed * nonzero <= seen;
  }

  void of_filter(const T* images, const T* features, T* filter, std::byte* scratch, ThreadPool& pool) const {
    pool.run(parts_, [&](std::size_t part) {
      const Memory memory = memory_of(scratch, part);
      std::fill_n(memory.by_channel, sizes_.filter_size(), T{0});
      LongSum<T> sum(memory.by_channel, sizes_.filter_size(), memory.long_sum);
      const Range mine = share_of(padding_.batch, parts_, part);
      for (std::size_t n = mine.begin; n < mine.end; ++n) {
        const T* const image = padding_.apply_to_one(images, n, memory.image);
        for_each_block(n, features, [&](const Block& block) {
          sum.before_block();
          list_nonzeros(memory, sizes_.out_channels, block.pixels, [&](std::size_t channel, std::size_t pixel) {
            return WeightedRow<T>{block.corners[pixel], block.features[pixel * sizes_.out_channels + channel]};
          });
          for (const Chunk& chunk : chunks_) {
            for (std::size_t channel = 0; channel < sizes_.out_channels; ++channel)
              chunk.add(memory.list(channel), image + chunk.source,
                        memory.by_channel + channel * depth_ + chunk.filter_row);
          }
        });
      }
      sum.finish();
    });
    T* const total = memory_of(scratch, 0).by_channel;
    for (std::size_t part = 1; part < parts_; ++part) {
      const T* const more = memory_of(scratch, part).by_channel;
      for_channels<T>(sizes_.filter_size(), [&](auto some) { some.add(total, some.load(more)); });
    }
    copy_to_rows(Matrix<const T>::row_major(total, sizes_.out_channels, depth_).transposed(), filter,
                 sizes_.out_channels);
  }

  void of_images(const T* features, const T* filter, T* images, std::byte* scratch, ThreadPool& pool) const {
    pool.run(parts_, [&](std::size_t part) {
      const Memory memory = memory_of(scratch, part);
      copy_to_rows(Matrix<const T>::row_major(filter, depth_, sizes_.out_channels).transposed(), memory.by_channel,
                   depth_);
      const Range mine = share_of(padding_.batch, parts_, part);
      for (std::size_t n = mine.begin; n < mine.end; ++n) {
        std::fill_n(memory.image, padding_.image_size(), T{0});
        for_each_block(n, features, [&](const Block& block) {
          list_nonzeros(memory, block.pixels, sizes_.out_channels, [&](std::size_t pixel, std::size_t channel) {
            return WeightedRow<T>{static_cast<std::uint32_t>(channel * depth_),
                                  block.features[pixel * sizes_.out_channels + channel]};
          });
          for (const Chunk& chunk : chunks_) {
            for (std::size_t pixel = 0; pixel < block.pixels; ++pixel)
              chunk.add(memory.list(pixel), memory.by_channel + chunk.filter_row,
                        memory.image + block.corners[pixel] + chunk.source);
          }
        });
        padding_.remove_from_one(memory.image, n, images);
      }
    });
  }

 private:
  static constexpr std::size_t most_vectors = 12;
  static constexpr std::size_t block_pixels = 128;
  static constexpr auto adders = []<std::size_t... I>(std::index_sequence<I...>) {
    return std::array{&add_weighted_rows<T, I + 1>...};
  }(std::make_index_sequence<most_vectors>{});

  /// As much of a window as fits the registers, and where that lies in the images and in the filter.
  struct Chunk {
    std::size_t source, filter_row;
    void (*add)(std::span<const WeightedRow<T>>, const T*, T*);
  };

  /// Some pixels of one image's features, with the corner of each one's window in the padded image.
  struct Block {
    std::size_t pixels;
    const T* features;
    std::array<std::uint32_t, block_pixels> corners;
  };

  /// What one thread works in: the filter or its gradient as a row for each channel, a padded image, and lists.
  struct Memory {
    std::span<const WeightedRow<T>> list(std::size_t i) const { return {rows + starts[i], rows + starts[i + 1]}; }

    T *by_channel, *image;
    WeightedRow<T>* rows;
    std::size_t* starts;
    std::byte* long_sum;
  };

  /// How many elements of a window are neighbours in memory.
  static std::size_t run_depth(const ConvolutionSizes& sizes) {
    return sizes.in_channels * (sizes.window.columns.dilation == 1 ? sizes.window.columns.taps : 1);
  }

  std::array<std::size_t, 5> memory_sizes() const {
    const std::size_t blocks =
        padding_.batch * ceil_div(sizes_.window.rows.output * sizes_.window.columns.output, block_pixels);
    return {round_up(sizes_.filter_size() * sizeof(T), alignment),
            round_up(padding_.image_size() * sizeof(T), alignment),
            round_up(block_pixels * sizes_.out_channels * sizeof(WeightedRow<T>), alignment),
            round_up((block_pixels + sizes_.out_channels) * sizeof(std::size_t), alignment),
            LongSum<T>::bytes_for(sizes_.filter_size(), blocks)};
  }
  std::size_t part_bytes() const {
    const auto bytes = memory_sizes();
    return bytes[0] + bytes[1] + bytes[2] + bytes[3] + bytes[4];
  }
  Memory memory_of(std::byte* scratch, std::size_t part) const {
    const auto bytes = memory_sizes();
    std::byte* const first = scratch + part * part_bytes();
    return {reinterpret_cast<T*>(first), reinterpret_cast<T*>(first + bytes[0]),
            reinterpret_cast<WeightedRow<T>*>(first + bytes[0] + bytes[1]),
            reinterpret_cast<std::size_t*>(first + bytes[0] + bytes[1] + bytes[2]),
            first + bytes[0] + bytes[1] + bytes[2] + bytes[3]};
  }

  template <class Visit> void for_each_block(std::size_t n, const T* features, const Visit& visit) const {
    const auto [batch, rows, columns] = sizes_.window;
    const std::size_t count = rows.output * columns.output;
    const std::size_t blocks = ceil_div(count, block_pixels);
    for (std::size_t i = 0; i < blocks; ++i) {
      const Range pixels = share_of(count, blocks, i);
      Block block{pixels.size(), features + (n * count + pixels.begin) * sizes_.out_channels, {}};
      for (std::size_t pixel = pixels.begin; pixel < pixels.end; ++pixel) {
        block.corners[pixel - pixels.begin] =
            static_cast<std::uint32_t>(pixel / columns.output * rows.stride * padding_.line_size() +
                                       pixel % columns.output * columns.stride * sizes_.in_channels);
      }
      visit(block);
    }
  }

  /// Makes lists of those `candidate(list, i)` whose weight is not zero, without a branch that depends on it.
  template <class Candidate>
  static void list_nonzeros(const Memory& memory, std::size_t lists, std::size_t length, Candidate candidate) {
    WeightedRow<T>* const rows = memory.rows;
    std::size_t count = 0;
    for (std::size_t list = 0; list < lists; ++list) {
      memory.starts[list] = count;
      for (std::size_t i = 0; i < length; ++i) {
        const WeightedRow<T> row = candidate(list, i);
        rows[count] = row;
        count += row.weight != 0 ? 1 : 0;
      }
    }
    memory.starts[lists] = count;
  }

  ConvolutionSizes sizes_;
  ImagePadding padding_;
  std::size_t depth_, parts_;
  List<Chunk> chunks_;
};

}  // namespace weft::detail::inline WEFT_ISA
