#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <utility>

#include "weft/backend/cpu/convolution/channels.hpp"
#include "weft/backend/cpu/thread_pool.hpp"
#include "weft/core/shape_rules.hpp"

namespace weft::detail::inline WEFT_ISA {

/// An output position as a blend of an input position and, by `fraction`, the next one.
struct Blend {
  std::size_t lower;
  double fraction;
};

struct Sampling {
  bool nearest, align_corners, half_pixel_centers;

  void validate() const {
    if (align_corners && half_pixel_centers) fail("align_corners and half_pixel_centers exclude each other");
  }

  List<Blend> blends(std::size_t input, std::size_t output) const {
    const std::size_t corner = align_corners && output > 1 ? 1 : 0;
    const auto from = static_cast<double>(input - corner);
    const auto to = static_cast<double>(output - corner);
    const double shift = half_pixel_centers ? 0.5 : 0;
    List<Blend> result(output);
    for (std::size_t i = 0; i < output; ++i) {
      const double centre = static_cast<double>(i) + shift;
      double at = centre * from / to - shift;
      if (nearest) {
        // In float, as in TensorFlow, because the rounding decides between two pixels.
        const float scaled = static_cast<float>(centre) * (static_cast<float>(from) / static_cast<float>(to));
        at = align_corners ? std::round(scaled) : std::floor(scaled);
      }
      at = std::clamp(at, 0.0, static_cast<double>(input - 1));
      result[i] = {static_cast<std::size_t>(at), at - std::floor(at)};
    }
    return result;
  }
};

/// Resizes NHWC images, or passes a gradient back. A pixel of weight zero is not touched, so its NaN does not spread.
template <class T> class Resizer {
 public:
  Resizer(const Shape& input, const Shape& output, const Sampling& sampling, std::size_t threads)
      : batch_(static_cast<std::size_t>(input[0])),
        channels_(static_cast<std::size_t>(input[3])),
        line_(static_cast<std::size_t>(input[2]) * channels_),
        image_(static_cast<std::size_t>(input[1]) * line_),
        parts_(parts_for(static_cast<double>(count_of(output)), threads)),
        rows_(sampling.blends(static_cast<std::size_t>(input[1]), static_cast<std::size_t>(output[1]))),
        columns_(sampling.blends(static_cast<std::size_t>(input[2]), static_cast<std::size_t>(output[2]))) {}

  void nearest(const T* images, T* out, ThreadPool& pool) const {
    gather(images, out, pool, [&](const T* corner, T* pixel, double /*down*/, double /*across*/) {
      for_channels<T>(channels_, [&](auto some) { some.store(pixel, some.load(corner)); });
    });
  }

  void bilinear(const T* images, T* out, ThreadPool& pool) const {
    gather(images, out, pool, [&](const T* corner, T* pixel, double down, double across) {
      for_channels<T>(channels_, [&](auto some) {
        auto sum = some.splat(0), least = some.load(corner), most = least;
        for_each_corner(down, across, [&](std::size_t at, T weight) {
          const auto value = some.load(corner + at);
          sum += value * weight;
          least = xsimd::min(least, value);
          most = xsimd::max(most, value);
        });
        // The rounded weights do not add up to 1, and would make white a little more or less.
        some.store(pixel, simd::select(sum < least, least, simd::select(sum > most, most, sum)));
      });
    });
  }

  void spread(const T* slopes, T* out, ThreadPool& pool) const {
    const std::size_t parts = std::min(parts_, batch_);
    pool.run(parts, [&](std::size_t part) {
      const Range images = share_of(batch_, parts, part);
      const T* pixel = slopes + images.begin * rows_.size() * columns_.size() * channels_;
      for (std::size_t n = images.begin; n < images.end; ++n) {
        std::fill_n(out + n * image_, image_, T{0});
        for (const Blend& row : rows_) {
          for (const Blend& column : columns_) {
            T* corner = out + n * image_ + row.lower * line_ + column.lower * channels_;
            for_each_corner(row.fraction, column.fraction, [&](std::size_t at, T weight) {
              for_channels<T>(channels_, [&](auto some) { some.add(corner + at, some.load(pixel) * weight); });
            });
            pixel += channels_;
          }
        }
      }
    });
  }

 private:
  template <class Visit> void for_each_corner(double down, double across, const Visit& visit) const {
    visit(0, static_cast<T>((1 - down) * (1 - across)));
    if (across != 0) visit(channels_, static_cast<T>((1 - down) * across));
    if (down != 0) visit(line_, static_cast<T>(down * (1 - across)));
    if (down != 0 && across != 0) visit(line_ + channels_, static_cast<T>(down * across));
  }

  template <class Compute> void gather(const T* images, T* out, ThreadPool& pool, const Compute& compute) const {
    pool.run(parts_, [&](std::size_t part) {
      const Range lines = share_of(batch_ * rows_.size(), parts_, part);
      T* pixel = out + lines.begin * columns_.size() * channels_;
      for (std::size_t line = lines.begin; line < lines.end; ++line) {
        const Blend& row = rows_[line % rows_.size()];
        const T* from = images + line / rows_.size() * image_ + row.lower * line_;
        for (const Blend& column : columns_) {
          compute(from + column.lower * channels_, pixel, row.fraction, column.fraction);
          pixel += channels_;
        }
      }
    });
  }

  std::size_t batch_, channels_, line_, image_, parts_;
  List<Blend> rows_, columns_;
};

}  // namespace weft::detail::inline WEFT_ISA
