#pragma once

#include <algorithm>
#include <cstddef>
#include <numeric>

#include "weft/backend/cpu/convolution/convolution.hpp"
#include "weft/backend/cpu/depthwise/filter_gradient.hpp"
#include "weft/backend/cpu/depthwise/lines.hpp"
#include "weft/backend/cpu/gemm/epilogue.hpp"
#include "weft/backend/cpu/scratch.hpp"

namespace weft::detail::inline WEFT_ISA {

/// Depthwise convolution, for which `out_channels` is the multiplier. Above 1, the images' channels are repeated
/// first, so that all three tensors line up in vectors.
template <class T> class Depthwise {
 public:
  Depthwise(const ConvolutionSizes& sizes, std::size_t threads)
      : window_(sizes.window),
        multiplier_(sizes.out_channels),
        channels_(sizes.in_channels * sizes.out_channels),
        // Each element is used so few times that moving it costs as much as the arithmetic.
        parts_(parts_for(
            static_cast<double>(window_.output_pixels()) * static_cast<double>(sizes.filter_size()) * 2 / lanes<T>,
            threads)),
        features_(window_, channels_, false),
        image_gradient_(window_, channels_, true),
        filter_gradient_(window_, channels_),
        repeated_(shared_.add<T>(multiplier_ == 1 ? 0 : count_of({window_.input_pixels(), channels_}))),
        totals_(own_.add<T>(sizes.filter_size())),
        long_sum_(own_.add<std::byte>(filter_gradient_.scratch_bytes())) {}

  std::size_t scratch_bytes() const { return shared_.bytes() + parts_ * own_.bytes(); }

  void features(const T* images, const T* filter, T* out, std::byte* scratch, ThreadPool& pool,
                const Epilogue<T>& epilogue = {}) const {
    images = repeated(images, scratch);
    pool.run(parts_, [&](std::size_t part) {
      const Range share = share_of(lines(), parts_, part);
      for (std::size_t line = share.begin; line < share.end; ++line)
        features_.compute(line, images, filter, out + line * features_.line_size(), epilogue);
    });
  }

  void image_gradient(const T* features, const T* filter, T* out, std::byte* scratch, ThreadPool& pool) const {
    const std::size_t line_size = image_gradient_.line_size();
    pool.run(parts_, [&](std::size_t part) {
      const Range share = share_of(window_.batch * window_.rows.input, parts_, part);
      for (std::size_t line = share.begin; line < share.end; ++line) {
        T* const sums = (multiplier_ == 1 ? out : repeated_.in(scratch)) + line * line_size;
        image_gradient_.compute(line, features, filter, sums);
        for (std::size_t i = 0; multiplier_ > 1 && i < line_size; i += multiplier_) {
          out[(line * line_size + i) / multiplier_] = std::accumulate(sums + i, sums + i + multiplier_, T{0});
        }
      }
    });
  }

  void filter_gradient(const T* images, const T* features, T* out, std::byte* scratch, ThreadPool& pool) const {
    images = repeated(images, scratch);
    const auto memory_of = [&](std::size_t part) { return scratch + shared_.bytes() + part * own_.bytes(); };
    pool.run(parts_, [&](std::size_t part) {
      filter_gradient_.compute(share_of(lines(), parts_, part), images, features,
                               part == 0 ? out : totals_.in(memory_of(part)), long_sum_.in(memory_of(part)));
    });
    for (std::size_t part = 1; part < parts_; ++part) {
      const T* const more = totals_.in(memory_of(part));
      for_whole_vectors<T>(window_.taps() * channels_, [=](auto some) { some.add(out, some.load(more)); });
    }
  }

 private:
  std::size_t lines() const { return window_.batch * window_.rows.output; }

  const T* repeated(const T* images, std::byte* scratch) const {
    if (multiplier_ == 1) return images;
    T* const copy = repeated_.in(scratch);
    const std::size_t count = window_.input_pixels() * (channels_ / multiplier_);
    for (std::size_t i = 0; i < count; ++i) std::fill_n(copy + i * multiplier_, multiplier_, images[i]);
    return copy;
  }

  SlidingWindow window_;
  std::size_t multiplier_, channels_, parts_;
  DepthwiseLines<T> features_, image_gradient_;
  DepthwiseFilterGradient<T> filter_gradient_;
  /// The memory of all threads, and that of each.
  ScratchLayout shared_, own_;
  ScratchArray<T> repeated_, totals_;
  ScratchArray<std::byte> long_sum_;
};

}  // namespace weft::detail::inline WEFT_ISA
