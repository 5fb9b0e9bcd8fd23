#pragma once

#include <cstddef>
#include <string>

#include "weft/backend/cpu/convolution/window.hpp"
#include "weft/gpu/kernels/source.hpp"
#include "weft/ops/sliding_window.hpp"

namespace weft::detail::gpu {

/// A window that slides over images or volumes. Pixels of the input and positions of the window are numbered through
/// the whole batch. The kernel knows the number of `taps`.
class Window {
 public:
  Window(const Slide& slide, const Shape& input, const Shape& window, Source& source)
      : taps(count_of(window)),
        pixels(count_of(without_axis(input, -1))),
        positions(static_cast<std::size_t>(input[0])),
        axes_(window.rank()) {
    for (int axis = 0; axis < axes_; ++axis) {
      const WindowAxis along = slide.along(axis, input, window);
      positions *= along.output;
      source.size(concat("inputs", axis), along.input)
          .size(concat("outputs", axis), along.output)
          .size(concat("taps", axis), along.taps);
      source.size(concat("stride", axis), along.stride)
          .size(concat("dilation", axis), along.dilation)
          .size(concat("before", axis), along.before);
    }
    source.size("taps", taps);
  }

  /// Declares the `pixel` that a tap reads at a position, which is -1 in the padding.
  std::string pixel_under(const char* position, const char* tap) const {
    return translate("pixel", position, tap, "outputs", "inputs",
                     "const Index to = from * stride# + its_tap * dilation# - before#, fits = 1;");
  }

  /// Declares the `position` at which a tap reads a pixel, or -1.
  std::string position_over(const char* pixel, const char* tap) const {
    return translate(
        "position", pixel, tap, "inputs", "outputs",
        "const Index start = from + before# - its_tap * dilation#, to = start / stride#, fits = start % stride# == 0;");
  }

  std::size_t taps, pixels, positions;

 private:
  /// Applies `rule` along each axis, whose number stands for `#`.
  std::string translate(const char* result, const char* given, const char* tap, const char* given_sizes,
                        const char* result_sizes, const char* rule) const {
    const std::string step = concat("{ const Index from = rest % ", given_sizes, "#, its_tap = other_taps % taps#;\n",
                                    rule, "\nis_inside = is_inside && fits && to >= 0 && to < ", result_sizes,
                                    "#;\nif (is_inside) found += to * scale;\nrest /= ", given_sizes,
                                    "#; other_taps /= taps#; scale *= ", result_sizes, "#; }\n");
    std::string code = concat("Index ", result, ";\n{ Index rest = ", given, ", other_taps = ", tap,
                              ", found = 0, scale = 1, is_inside = 1;\n");
    for (int axis = axes_; axis-- > 0;) {
      for (const char letter : step) code += letter == '#' ? static_cast<char>('0' + axis) : letter;
    }
    return concat(code, result, " = is_inside ? found + rest * scale : -1; }\n");
  }

  int axes_;
};

}  // namespace weft::detail::gpu
