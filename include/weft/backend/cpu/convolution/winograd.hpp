#pragma once

#include <algorithm>
#include <atomic>
#include <cstddef>

#include "weft/backend/cpu/convolution/convolution.hpp"
#include "weft/backend/cpu/convolution/winograd_transforms.hpp"
#include "weft/backend/cpu/elementwise/finite.hpp"
#include "weft/backend/cpu/long_sum.hpp"

// 3x3 convolutions and their gradients as 16 products, one for each point of Winograd's transform.
namespace weft::detail::inline WEFT_ISA {

/// Whether the transforms apply, and there are enough channels and pixels to pay for them. `depth` is the channels that
/// a product sums over, or that the vectors of a filter's gradient run along. A filter that is transformed only once
/// pays with fewer pixels, unless it is so large that its transform would cost too much memory.
inline bool suits_winograd(const ConvolutionSizes& sizes, std::size_t depth, bool is_filter_fixed = false) {
  const auto suits = [](const WindowAxis& axis) {
    return axis.taps == 3 && axis.stride == 1 && axis.dilation == 1 && axis.before <= 2 && axis.output >= 4;
  };
  return suits(sizes.window.rows) && suits(sizes.window.columns) &&
         sizes.window.output_pixels() >= (is_filter_fixed && sizes.filter_size() < 1'000'000 ? 100 : 256) &&
         std::min(sizes.in_channels, sizes.out_channels) >= 8 && depth >= 16;
}

/// The two sides of a convolution, cut into the patches of the target, and the blocks of these that a thread takes.
template <class T> struct WinogradPlan {
  WinogradPlan(const ConvolutionSizes& sizes, bool transposed, std::size_t threads)
      : source(side(sizes, transposed, true)),
        target(side(sizes, transposed, false)),
        parts(parts_for(sizes.cycles<T>() / 2, std::min(threads, target.batch * target.patch_rows))),
        block(block_size()),
        source_points(block, source.channels),
        target_points(block, target.channels) {}

  template <class Visit> void for_each_block(std::size_t part, const Visit& visit) const {
    const Range mine = share_of(target.patches(), parts, part, target.patch_columns);
    for (std::size_t first = mine.begin; first < mine.end; first += block)
      visit(Range{first, std::min(first + block, mine.end)}, first == mine.begin);
  }

  /// One point's share of the block that starts at patch `first`. The transforms would wait for memory, so their
  /// pixels are prefetched share by share, while the points are multiplied.
  Range share_of_block(std::size_t first, std::size_t point) const {
    const std::size_t count = std::min(block, target.patches() - first);
    return {first + count * point / winograd_points, first + count * (point + 1) / winograd_points};
  }

  PatchedImages source, target;
  std::size_t parts, block;
  Points<T> source_points, target_points;

 private:
  // The points of a block stay in the second cache.
  static constexpr std::size_t block_bytes = 288 * std::size_t{1024};
  static constexpr std::size_t large_filter_bytes = std::size_t{2} << 20U;

  /// Each block reads the whole transformed filter, so one that exceeds the second cache takes large blocks. A thread's
  /// blocks are of equal size, so that the last is not a sliver.
  std::size_t block_size() const {
    const std::size_t fitting = block_bytes / (winograd_points * (source.channels + target.channels) * sizeof(T));
    const std::size_t least =
        winograd_points * source.channels * target.channels * sizeof(T) >= large_filter_bytes ? 12 : 4;
    const std::size_t most = std::clamp<std::size_t>(fitting / tile_rows, least, 16) * tile_rows;
    const std::size_t patches = ceil_div(target.batch * target.patch_rows, parts) * target.patch_columns;
    return round_up(ceil_div(patches, ceil_div(patches, most)), tile_rows);
  }

  static PatchedImages side(const ConvolutionSizes& sizes, bool transposed, bool is_source) {
    const auto [batch, rows, columns] = sizes.window;
    const bool is_images = is_source != transposed;
    const auto size = [&](const WindowAxis& axis) { return is_images ? axis.input : axis.output; };
    const auto before = [&](const WindowAxis& axis) {
      return !is_source ? 0 : transposed ? 2 - axis.before : axis.before;
    };
    const auto patches = [&](const WindowAxis& axis) { return ceil_div(transposed ? axis.input : axis.output, 2); };
    return {batch,        size(rows),      size(columns), is_images ? sizes.in_channels : sizes.out_channels,
            before(rows), before(columns), patches(rows), patches(columns)};
  }
};

/// Computes the features of images, or if `transposed` the gradient of the images from that of the features.
template <class T> class WinogradProduct {
 public:
  WinogradProduct(const ConvolutionSizes& sizes, bool transposed, std::size_t threads)
      : plan_(sizes, transposed, threads),
        transposed_(transposed),
        filter_stride_(Panels<T>::size_for(plan_.source.channels, plan_.target.channels)),
        shared_size_(packed_size() + PatchReader<T>::size_for(plan_.source.channels)),
        part_size_(plan_.source_points.size() + plan_.target_points.size()) {}

  std::size_t scratch_bytes() const { return (shared_size_ + plan_.parts * part_size_) * sizeof(T); }

  /// The elements that `pack` fills.
  std::size_t packed_size() const { return winograd_points * filter_stride_; }

  /// What the transformed filter depends on, besides the filter. No plain product has this layout.
  List<std::size_t> packed_layout() const { return {winograd_points, ~std::size_t{0}}; }

  /// Packs the 9 taps alike, so that they can be transformed in place, element by element.
  void pack(const T* filter, T* panels) const {
    using In = Matrix<const T>;
    const std::size_t depth = plan_.source.channels, width = plan_.target.channels, stride = filter_stride_;
    for (std::size_t tap = 0; tap < 9; ++tap) {
      const T* const weights = filter + (transposed_ ? 8 - tap : tap) * depth * width;
      pack_panels(
          transposed_ ? In::row_major(weights, width, depth).transposed() : In::row_major(weights, depth, width),
          panels + tap * stride);
    }
    for (T* at = panels; at != panels + depth * round_up(width, tile_columns<T>); at += lanes<T>) {
      transform_square<3>(
          FromFilter{}, [&](std::size_t tap) { return Batch<T>::load_unaligned(at + tap * stride); },
          [&](std::size_t point, const Batch<T>& value) { value.store_unaligned(at + point * stride); });
    }
  }

  /// From now on, `run` takes what `pack` gives in place of the filter.
  void take_packed() {
    is_packed_ = true;
    shared_size_ -= packed_size();
  }

  /// Gives whether all products are finite.
  bool run(const T* source, const T* filter, T* out, std::byte* scratch, ThreadPool& pool,
           const Epilogue<T>& epilogue = {}) const {
    std::atomic<bool> is_finite = true;
    auto* const memory = reinterpret_cast<T*>(scratch);
    if (!is_packed_) pack(filter, memory);
    const T* const panels = is_packed_ ? filter : memory;
    const PatchReader<T> reader(plan_.source, source, memory + (is_packed_ ? 0 : packed_size()));
    const Points<T>&from = plan_.source_points, &to = plan_.target_points;
    const std::size_t depth = plan_.source.channels, width = round_up(plan_.target.channels, lanes<T>);
    pool.run(plan_.parts, [&](std::size_t part) {
      T* const factors = memory + shared_size_ + part * part_size_;
      T* const products = factors + from.size();
      plan_.for_each_block(part, [&](Range patches, bool /*is_first*/) {
        reader.template read<4>(patches, FromImage{}, from, factors);
        for (std::size_t point = 0; point < winograd_points; ++point) {
          plan_.source.template prefetch<4>(plan_.share_of_block(patches.end, point), source);
          plan_.target.template prefetch<2>(plan_.share_of_block(patches.begin, point), out);
          Panels<T>::of_packed(panels + point * filter_stride_, depth, is_packed_)
              .multiply({factors + point * from.point_stride, patches.size(), depth, from.row_stride, 1},
                        {products + point * to.point_stride, patches.size(), width, to.row_stride, 1}, false);
        }
        if (!write(patches, products, out)) is_finite = false;
        const std::size_t first = pixels_before(patches.begin), channels = plan_.target.channels;
        epilogue.apply(Matrix<T>::row_major(out + first * channels, pixels_before(patches.end) - first, channels));
      });
    });
    return is_finite;
  }

 private:
  /// The first pixel of the result that is not in the whole rows of patches before this patch.
  std::size_t pixels_before(std::size_t patch) const {
    const PatchedImages& target = plan_.target;
    const std::size_t row = patch / target.patch_columns;
    return (row / target.patch_rows * target.height + row % target.patch_rows * 2) * target.width;
  }

  /// A pixel's last vector may spill into the pixels after it on its line, which this thread writes later.
  /// Gives whether the results are finite: zero times any other is NaN, which stays in the probes.
  WEFT_FLATTEN bool write(Range patches, const T* products, T* out) const {
    const Batch<T> zero(T{0});
    std::array<Batch<T>, 4> probes{zero, zero, zero, zero};
    const std::size_t channels = plan_.target.channels, stride = plan_.target_points.point_stride;
    plan_.target.template for_each_square<2>(patches, [&](std::size_t i, std::size_t column, const auto& pixels) {
      const T* const row = products + i * plan_.target_points.row_stride;
      const std::size_t rest_of_line = (plan_.target.width - column) * channels;
      for (std::size_t end = round_up(channels, lanes<T>); end > 0; end -= lanes<T>) {
        const std::size_t c = end - lanes<T>;
        transform_square<4>(
            ToFeatures{}, [&](std::size_t point) { return Batch<T>::load_unaligned(row + point * stride + c); },
            [&](std::size_t k, const Batch<T>& value) {
              probes[k] = xsimd::fma(value, zero, probes[k]);
              if (pixels[k] != PatchedImages::outside)
                store_within(value, out + pixels[k] + c, rest_of_line - k % 2 * channels - c);
            });
      }
    });
    return xsimd::reduce_add(probes[0] + probes[1] + probes[2] + probes[3]) == 0;
  }

  WinogradPlan<T> plan_;
  bool transposed_, is_packed_ = false;
  std::size_t filter_stride_, shared_size_, part_size_;
};

/// The gradient of a filter. Each thread sums its patches' products at every point, and the sums are transformed once.
template <class T> class WinogradFilterProduct {
 public:
  WinogradFilterProduct(const ConvolutionSizes& sizes, std::size_t threads)
      : plan_(sizes, false, threads),
        // Vectors run along the side that has more channels.
        swapped_(sizes.in_channels > sizes.out_channels),
        rows_(std::min(sizes.in_channels, sizes.out_channels)),
        columns_(std::max(sizes.in_channels, sizes.out_channels)),
        sums_(rows_, columns_),
        reader_size_(PatchReader<T>::size_for(columns_)),
        part_size_(sums_.size() + plan_.source_points.size() + plan_.target_points.size() +
                   LongSum<T>::bytes_for(sums_.size(), ceil_div(plan_.target.patches(), plan_.block)) / sizeof(T)) {}

  std::size_t scratch_bytes() const { return (2 * reader_size_ + plan_.parts * part_size_) * sizeof(T); }

  /// Gives whether all results are finite.
  bool run(const T* images, const T* features, T* filter, std::byte* scratch, ThreadPool& pool) const {
    auto* const memory = reinterpret_cast<T*>(scratch);
    const PatchReader<T> image_reader(plan_.source, images, memory);
    const PatchReader<T> feature_reader(plan_.target, features, memory + reader_size_);
    T* const first_sums = memory + 2 * reader_size_;
    pool.run(plan_.parts, [&](std::size_t part) {
      T* const sums = first_sums + part * part_size_;
      T* const of_images = sums + sums_.size();
      T* const of_features = of_images + plan_.source_points.size();
      LongSum<T> sum(sums, sums_.size(), reinterpret_cast<std::byte*>(of_features + plan_.target_points.size()));
      plan_.for_each_block(part, [&](Range patches, bool is_first) {
        sum.before_block();
        image_reader.template read<4>(patches, FromImage{}, plan_.source_points, of_images);
        feature_reader.template read<2>(patches, FromFeatures{}, plan_.target_points, of_features);
        for (std::size_t point = 0; point < winograd_points; ++point) {
          plan_.source.template prefetch<4>(plan_.share_of_block(patches.end, point), images);
          plan_.target.template prefetch<2>(plan_.share_of_block(patches.end, point), features);
          multiply(point, patches.size(), swapped_ ? of_features : of_images, swapped_ ? of_images : of_features, sums,
                   !is_first);
        }
      });
      sum.finish();
    });
    transform_sums(first_sums);
    for (std::size_t tap = 0; tap < 9; ++tap) {
      const Matrix<const T> sum{first_sums + tap * sums_.point_stride, rows_, columns_, sums_.row_stride, 1};
      copy_to_rows(swapped_ ? sum.transposed() : sum, filter + tap * rows_ * columns_, plan_.target.channels);
    }
    return all_finite(filter, 9 * rows_ * columns_, pool);
  }

 private:
  void multiply(std::size_t point, std::size_t patches, const T* narrow, const T* wide, T* sums, bool add) const {
    const Points<T>& left = swapped_ ? plan_.target_points : plan_.source_points;
    const Points<T>& right = swapped_ ? plan_.source_points : plan_.target_points;
    Panels<T>::of_rows(wide + point * right.point_stride, right.row_stride)
        .multiply({narrow + point * left.point_stride, rows_, patches, 1, left.row_stride},
                  {sums + point * sums_.point_stride, rows_, round_up(columns_, lanes<T>), sums_.row_stride, 1}, add);
  }

  /// Leaves the 9 taps in the place of the first thread's first 9 points.
  WEFT_FLATTEN void transform_sums(T* sums) const {
    const std::size_t stride = sums_.point_stride;
    for (std::size_t row = 0; row < rows_; ++row) {
      for (std::size_t column = 0; column < columns_; column += lanes<T>) {
        T* const at = sums + row * sums_.row_stride + column;
        const auto total = [&](std::size_t point) {
          Batch<T> sum = Batch<T>::load_unaligned(at + point * stride);
          for (std::size_t part = 1; part < plan_.parts; ++part)
            sum += Batch<T>::load_unaligned(at + part * part_size_ + point * stride);
          return sum;
        };
        transform_square<4>(ToFilter{}, total,
                            [&](std::size_t tap, const Batch<T>& value) { value.store_unaligned(at + tap * stride); });
      }
    }
  }

  WinogradPlan<T> plan_;
  bool swapped_;
  std::size_t rows_, columns_;
  Points<T> sums_;
  std::size_t reader_size_, part_size_;
};

}  // namespace weft::detail::inline WEFT_ISA
