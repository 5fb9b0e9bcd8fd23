#pragma once

#include <algorithm>
#include <cstddef>

#include "weft/backend/cpu/thread_pool.hpp"
#include "weft/core/shape_rules.hpp"

// The geometry of a window that slides over NHWC images.
namespace weft::detail {

/// One axis of the slide. `before` is the padding in front of the input.
struct WindowAxis {
  std::size_t input, output, taps, stride, dilation, before;

  std::size_t extent() const { return (taps - 1) * dilation + 1; }
  /// The input position that a tap reads, which must not be padding.
  std::size_t source(std::size_t position, std::size_t tap) const {
    return position * stride + tap * dilation - before;
  }
  /// The taps that are not padding at an output position.
  Range taps_inside(std::size_t position) const { return inside(position * stride, dilation, taps); }
  /// The output positions at which a tap is not padding.
  Range positions_inside(std::size_t tap) const { return inside(tap * dilation, stride, output); }

 private:
  Range inside(std::size_t start, std::size_t step, std::size_t count) const {
    const auto steps_to = [&](std::size_t edge) {
      if (edge <= start) return std::size_t{0};
      return std::min(count, step == 1 ? edge - start : ceil_div(edge - start, step));
    };
    return {steps_to(before), steps_to(before + input)};
  }
};

struct SlidingWindow {
  std::size_t batch;
  WindowAxis rows, columns;

  std::size_t taps() const { return rows.taps * columns.taps; }
  std::size_t input_pixels() const { return batch * rows.input * columns.input; }
  std::size_t output_pixels() const { return batch * rows.output * columns.output; }
};

/// The taps of one placement of a window that fall on the image.
struct Placement {
  /// The pixel that tap `(i, j)` reads, counted through the whole batch.
  std::size_t source(std::size_t i, std::size_t j) const { return corner + i * row_step + j * column_step; }

  std::size_t output;
  Range rows, columns;
  std::size_t corner, row_step, column_step;
};

/// Calls `visit(placement)` for each pixel of some lines of the output, which are counted through the whole batch.
template <class Visit> void for_each_placement(const SlidingWindow& window, Range lines, const Visit& visit) {
  const auto [batch, rows, columns] = window;
  for (std::size_t line = lines.begin; line < lines.end; ++line) {
    const std::size_t y = line % rows.output;
    const Range row_taps = rows.taps_inside(y);
    // A corner in the padding wraps around, and back again when a tap is added.
    const std::size_t top = (line / rows.output * rows.input + rows.source(y, 0)) * columns.input;
    for (std::size_t x = 0; x < columns.output; ++x) {
      visit(Placement{line * columns.output + x, row_taps, columns.taps_inside(x), top + columns.source(x, 0),
                      rows.dilation * columns.input, columns.dilation});
    }
  }
}

/// Copies a batch of images into the middle of larger ones that are otherwise zero.
struct ImagePadding {
  std::size_t batch, height, width, channels;
  std::size_t top, left, padded_height, padded_width;

  bool is_needed() const { return padded_height != height || padded_width != width; }
  std::size_t line_size() const { return padded_width * channels; }
  std::size_t image_size() const { return padded_height * line_size(); }
  /// The elements of the copy; throws if they overflow.
  std::size_t size() const { return is_needed() ? count_of({batch, padded_height, padded_width, channels}) : 0; }

  /// The padded images: `images` themselves, or their copy in `copy`.
  template <class T> const T* apply(const T* images, T* copy, std::size_t parts, ThreadPool& pool) const {
    if (!is_needed()) return images;
    pool.run(parts, [&](std::size_t part) {
      const Range lines = share_of(batch * padded_height, parts, part);
      pad_lines(images, lines, copy + lines.begin * line_size());
    });
    return copy;
  }

  /// The same for image `n` alone.
  template <class T> const T* apply_to_one(const T* images, std::size_t n, T* copy) const {
    if (!is_needed()) return images + n * image_size();
    pad_lines(images, {n * padded_height, (n + 1) * padded_height}, copy);
    return copy;
  }

  /// Copies the middle of one padded image to image `n`.
  template <class T> void remove_from_one(const T* padded, std::size_t n, T* images) const {
    for (std::size_t y = 0; y < height; ++y)
      std::copy_n(padded + (top + y) * line_size() + left * channels, width * channels,
                  images + (n * height + y) * width * channels);
  }

 private:
  template <class T> void pad_lines(const T* images, Range lines, T* out) const {
    for (std::size_t line = lines.begin; line < lines.end; ++line) {
      const std::size_t y = line % padded_height;
      T* const end = out + line_size();
      if (y >= top && y < top + height) {
        out = std::fill_n(out, left * channels, T{0});
        out = std::copy_n(images + (line / padded_height * height + y - top) * width * channels, width * channels, out);
      }
      std::fill(out, end, T{0});
      out = end;
    }
  }
};

/// The padding that puts every tap of a window on a pixel.
inline ImagePadding padding_for(const SlidingWindow& window, std::size_t channels) {
  const auto padded = [](const WindowAxis& axis) {
    return std::max(axis.before + axis.input, (axis.output - 1) * axis.stride + axis.extent());
  };
  const auto [batch, rows, columns] = window;
  return {batch, rows.input, columns.input, channels, rows.before, columns.before, padded(rows), padded(columns)};
}

}  // namespace weft::detail
