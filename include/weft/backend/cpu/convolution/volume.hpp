#pragma once

#include <algorithm>
#include <cstddef>

#include "weft/backend/cpu/convolution/channels.hpp"
#include "weft/backend/cpu/convolution/convolution.hpp"

namespace weft::detail::inline WEFT_ISA {

/// Turns a 3-D convolution into a 2-D one. Each slice of the result is that of one image, whose channels are those of
/// the slices under the window, side by side. The filter's taps along the depth join its input channels likewise.
template <class T> class DepthTaps {
 public:
  /// The batch of `slices` counts the slices of the result, and its channels are the volume's own.
  DepthTaps(const WindowAxis& depth, const ConvolutionSizes& slices, std::size_t threads)
      : depth_(depth),
        slices_(slices),
        pixels_(slices.window.rows.input * slices.window.columns.input),
        unfolded_size_(count_of({slices.window.batch, pixels_, depth.taps, slices.in_channels})),
        parts_(parts_for(static_cast<double>(unfolded_size_), threads)) {}

  /// Those of the 2-D convolution.
  ConvolutionSizes sizes() const { return {slices_.window, depth_.taps * slices_.in_channels, slices_.out_channels}; }

  std::size_t image_bytes() const { return round_up(unfolded_size_ * sizeof(T), alignment); }
  std::size_t filter_bytes() const { return round_up(sizes().filter_size() * sizeof(T), alignment); }

  void unfold(const T* volumes, T* images, ThreadPool& pool) const {
    const std::size_t channels = slices_.in_channels, image_size = pixels_ * depth_.taps * channels;
    pool.run(parts_, [&](std::size_t part) {
      const Range share = share_of(slices_.window.batch, parts_, part);
      for (std::size_t image = share.begin; image < share.end; ++image) {
        if (depth_.taps_inside(image % depth_.output).size() < depth_.taps)
          std::fill_n(images + image * image_size, image_size, T{0});
        for_each_pixel(image, [&](std::size_t in_volumes, std::size_t in_images) {
          for_channels<T>(channels,
                          [&](auto some) { some.store(images + in_images, some.load(volumes + in_volumes)); });
        });
      }
    });
  }

  /// The transpose of `unfold`. Windows may overlap, so a thread takes whole volumes.
  void fold(const T* images, T* volumes, ThreadPool& pool) const {
    const std::size_t channels = slices_.in_channels, volume_size = depth_.input * pixels_ * channels;
    const std::size_t batch = slices_.window.batch / depth_.output, parts = std::min(parts_, batch);
    pool.run(parts, [&](std::size_t part) {
      const Range share = share_of(batch, parts, part);
      std::fill_n(volumes + share.begin * volume_size, share.size() * volume_size, T{0});
      for (std::size_t image = share.begin * depth_.output; image < share.end * depth_.output; ++image) {
        for_each_pixel(image, [&](std::size_t in_volumes, std::size_t in_images) {
          for_channels<T>(channels, [&](auto some) { some.add(volumes + in_volumes, some.load(images + in_images)); });
        });
      }
    });
  }

  /// From `[depth, taps of a slice, in, out]` to `[taps of a slice, depth, in, out]`, and back.
  void join_filter(const T* filter, T* joined) const { swap_axes(filter, depth_.taps, slices_.window.taps(), joined); }
  void split_filter(const T* joined, T* filter) const { swap_axes(joined, slices_.window.taps(), depth_.taps, filter); }

 private:
  /// Calls `visit` with both offsets of each pixel of the volumes that goes into one image.
  template <class Visit> void for_each_pixel(std::size_t image, const Visit& visit) const {
    const std::size_t position = image % depth_.output, first_slice = image / depth_.output * depth_.input;
    const Range taps = depth_.taps_inside(position);
    for (std::size_t pixel = 0; pixel < pixels_; ++pixel) {
      for (std::size_t tap = taps.begin; tap < taps.end; ++tap) {
        visit(((first_slice + depth_.source(position, tap)) * pixels_ + pixel) * slices_.in_channels,
              ((image * pixels_ + pixel) * depth_.taps + tap) * slices_.in_channels);
      }
    }
  }

  void swap_axes(const T* from, std::size_t rows, std::size_t columns, T* to) const {
    const std::size_t tap_size = slices_.in_channels * slices_.out_channels;
    for (std::size_t i = 0; i < rows * columns; ++i)
      std::copy_n(from + i * tap_size, tap_size, to + (i % columns * rows + i / columns) * tap_size);
  }

  WindowAxis depth_;
  ConvolutionSizes slices_;
  std::size_t pixels_, unfolded_size_, parts_;
};

}  // namespace weft::detail::inline WEFT_ISA
