#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "weft/backend/cpu/convolution/window.hpp"
#include "weft/backend/cpu/gemm/gemm_packed.hpp"

// Winograd's F(2x2, 3x3) computes a patch of 2x2 results from 16 products, where the plain way takes 36. Larger patches
// would save more, but their results would take rounding errors from pixels outside their own windows. A result that
// should be exactly 0, as in front of an empty background, would then open a relu's gradient.
namespace weft::detail::inline WEFT_ISA {

inline constexpr std::size_t winograd_points = 16;

// The transforms along one axis, named for what they take or give.

struct FromImage {
  template <class V> std::array<V, 4> operator()(const std::array<V, 4>& d) const {
    return {d[0] - d[2], d[1] + d[2], d[2] - d[1], d[1] - d[3]};
  }
};
struct FromFilter {
  template <class V> std::array<V, 4> operator()(const std::array<V, 3>& g) const {
    const V half = simd::splat<V>(0.5);
    return {g[0], (g[0] + g[2] + g[1]) * half, (g[0] + g[2] - g[1]) * half, g[2]};
  }
};
struct ToFeatures {
  template <class V> std::array<V, 2> operator()(const std::array<V, 4>& m) const {
    return {m[0] + m[1] + m[2], m[1] - m[2] - m[3]};
  }
};
/// The transpose of `ToFeatures`.
struct FromFeatures {
  template <class V> std::array<V, 4> operator()(const std::array<V, 2>& y) const {
    return {y[0], y[0] + y[1], y[0] - y[1], -y[1]};
  }
};
/// The transpose of `FromFilter`.
struct ToFilter {
  template <class V> std::array<V, 3> operator()(const std::array<V, 4>& u) const {
    const V half = simd::splat<V>(0.5);
    return {u[0] + (u[1] + u[2]) * half, (u[1] - u[2]) * half, (u[1] + u[2]) * half + u[3]};
  }
};

/// Applies a transform along both axes of a square of `Side * Side` vectors. All are loaded before any is stored.
template <std::size_t Side, class Transform, class Load, class Store>
WEFT_ALWAYS_INLINE inline void transform_square(Transform transform, const Load& load, const Store& store) {
  std::array<decltype(load(0)), Side> line;
  std::array<decltype(transform(line)), Side> rows;
  constexpr std::size_t new_side = std::tuple_size_v<decltype(transform(line))>;
#pragma GCC unroll 4
  for (std::size_t i = 0; i < Side; ++i) {
#pragma GCC unroll 4
    for (std::size_t j = 0; j < Side; ++j) line[j] = in_register(load(i * Side + j));
    rows[i] = transform(line);
  }
#pragma GCC unroll 4
  for (std::size_t j = 0; j < new_side; ++j) {
#pragma GCC unroll 4
    for (std::size_t i = 0; i < Side; ++i) line[i] = rows[i][j];
    const auto column = transform(line);
#pragma GCC unroll 4
    for (std::size_t i = 0; i < new_side; ++i) store(i * new_side + j, column[i]);
  }
}

/// Stores no more than `room` lanes.
template <class T> WEFT_ALWAYS_INLINE inline void store_within(const Batch<T>& value, T* to, std::size_t room) {
  if (room >= lanes<T>) return value.store_unaligned(to);
  std::array<T, lanes<T>> all;
  value.store_unaligned(all.data());
  std::copy_n(all.data(), room, to);
}

/// Some transformed patches: for each of the 16 points, a matrix with a row of channels for each patch.
template <class T> struct Points {
  Points(std::size_t patches, std::size_t channels)
      : row_stride(padded_stride<T>(channels)), point_stride(padded_stride<T>(patches * row_stride)) {}

  std::size_t size() const { return winograd_points * point_stride; }

  std::size_t row_stride, point_stride;
};

/// A batch of NHWC images as squares of pixels, one for each patch of results.
struct PatchedImages {
  static constexpr std::size_t outside = ~std::size_t{0};

  /// Calls `visit(i, column, pixels)` for some patches, which are counted through the whole batch. `pixels` has the
  /// offset of each pixel of the patch's square, or `outside`.
  template <std::size_t Side, class Visit> void for_each_square(Range patches, const Visit& visit) const {
    std::size_t x = patches.begin % patch_columns;
    std::size_t y = patches.begin / patch_columns % patch_rows;
    std::size_t n = patches.begin / patch_columns / patch_rows;
    for (std::size_t i = 0; i < patches.size(); ++i) {
      std::array<std::size_t, Side * Side> pixels;
      // A place before the image wraps around to one far behind it.
      const std::size_t row = 2 * y - top, column = 2 * x - left;
      const std::size_t corner = ((n * height + row) * width + column) * channels;
#pragma GCC unroll 16
      for (std::size_t k = 0; k < Side * Side; ++k) pixels[k] = corner + (k / Side * width + k % Side) * channels;
      if (row >= height || row + Side > height || column >= width || column + Side > width) {
#pragma GCC unroll 16
        for (std::size_t k = 0; k < Side * Side; ++k)
          pixels[k] = row + k / Side < height && column + k % Side < width ? pixels[k] : outside;
      }
      visit(i, 2 * x, pixels);
      if (++x < patch_columns) continue;
      x = 0;
      if (++y < patch_rows) continue;
      y = 0;
      ++n;
    }
  }

  /// Asks the second cache for the last 2x2 pixels of some patches' squares, which no earlier patch has. Unless it is
  /// inlined, g++ drops the call as having no effect.
  template <std::size_t Side, class T> WEFT_ALWAYS_INLINE void prefetch(Range patches, const T* images) const {
    for (std::size_t patch = patches.begin; patch < patches.end; ++patch) {
      const std::size_t line = patch / patch_columns, n = line / patch_rows;
      const std::size_t first_row = 2 * (line % patch_rows) + Side - 2 - top;
      const std::size_t column = 2 * (patch % patch_columns) + Side - 2 - left;
      for (std::size_t row = first_row; row < std::min(first_row + 2, height) && column < width; ++row) {
        const T* const pixels = images + ((n * height + row) * width + column) * channels;
        const std::size_t count = std::min<std::size_t>(2, width - column) * channels;
        for (std::size_t i = 0; i < count; i += alignment / sizeof(T)) detail::prefetch<2>(pixels + i);
      }
    }
  }

  std::size_t patches() const { return batch * patch_rows * patch_columns; }

  std::size_t batch, height, width, channels;
  std::size_t top, left, patch_rows, patch_columns;
};

/// Reads the patches of some images in whole vectors, whatever their number of channels.
template <class T> class PatchReader {
 public:
  static std::size_t size_for(std::size_t channels) { return 3 * padded_stride<T>(channels); }

  /// `memory` gets a pixel of zeros, and a copy of the last pixels, whose vectors would reach past the images' end.
  PatchReader(const PatchedImages& layout, const T* images, T* memory)
      : layout_(layout), images_(images), zeros_(memory) {
    const std::size_t size = layout.batch * layout.height * layout.width * layout.channels;
    const std::size_t reach = round_up(layout.channels, lanes<T>);
    tail_begin_ = size - std::min(size, reach);
    tail_ = std::fill_n(memory, reach, T{0});
    std::fill_n(std::copy(images + tail_begin_, images + size, tail_), reach, T{0});
  }

  template <std::size_t Side, class Transform>
  WEFT_FLATTEN void read(Range patches, Transform transform, const Points<T>& points, T* out) const {
    const std::size_t channels = layout_.channels, point_stride = points.point_stride;
    layout_.for_each_square<Side>(patches, [&](std::size_t i, std::size_t /*column*/, const auto& pixels) {
      std::array<const T*, Side * Side> from;
      if (std::max(pixels.front(), pixels.back()) < tail_begin_) {
#pragma GCC unroll 16
        for (std::size_t k = 0; k < from.size(); ++k) from[k] = images_ + pixels[k];
      } else {
#pragma GCC unroll 16
        for (std::size_t k = 0; k < from.size(); ++k) from[k] = address_of(pixels[k]);
      }
      T* const row = out + i * points.row_stride;
      for (std::size_t c = 0; c < channels; c += lanes<T>) {
        transform_square<Side>(
            transform, [&](std::size_t k) { return Batch<T>::load_unaligned(from[k] + c); },
            [&](std::size_t point, const Batch<T>& value) { value.store_unaligned(row + point * point_stride + c); });
      }
    });
  }

 private:
  const T* address_of(std::size_t pixel) const {
    if (pixel < tail_begin_) return images_ + pixel;
    return pixel == PatchedImages::outside ? zeros_ : tail_ + (pixel - tail_begin_);
  }

  PatchedImages layout_;
  const T *images_, *zeros_;
  T* tail_;
  std::size_t tail_begin_;
};

}  // namespace weft::detail::inline WEFT_ISA
