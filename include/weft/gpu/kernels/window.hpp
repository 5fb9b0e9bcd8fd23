#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <string>
#include <vector>

#include "weft/backend/cpu/convolution/window.hpp"
#include "weft/gpu/kernels/source.hpp"
#include "weft/ops/sliding_window.hpp"

namespace weft::detail::gpu {

/// A window that slides over images or volumes. Pixels of the input and positions of the window are numbered through
/// the whole batch. The kernel knows the number of `taps`.
class Window {
 public:
  /// Under a stride, most taps never meet a given pixel. So pixels are sorted into `count` phases, by their coordinates
  /// modulo the strides, and each phase has at most so many `pixels`, and `taps` that can meet them.
  struct Phases {
    std::size_t count, pixels, taps;
  };

  Window(const Slide& slide, const Shape& input, const Shape& window, Source& source)
      : taps(count_of(window)),
        pixels(count_of(without_axis(input, -1))),
        positions(static_cast<std::size_t>(input[0])),
        examples_(positions) {
    for (int axis = 0; axis < window.rank(); ++axis) {
      const WindowAxis along = axes_.emplace_back(slide.along(axis, input, window));
      positions *= along.output;
      source.divisor(concat("inputs", axis), along.input)
          .divisor(concat("outputs", axis), along.output)
          .divisor(concat("taps", axis), along.taps);
      source.divisor(concat("stride", axis), along.stride)
          .size(concat("dilation", axis), along.dilation)
          .size(concat("before", axis), along.before);
    }
    source.size("taps", taps);
  }

  /// Declares the `pixel` that a tap reads at a position, which is -1 in the padding.
  std::string pixel_under(const char* position, const char* tap) const {
    return translate("pixel", "inputs", {{"place", position, "outputs"}, {"step", tap, "taps"}},
                     "const Index to = place * stride# + step * dilation# - before#, fits = 1;");
  }

  /// Declares the `position` at which a tap reads a pixel, or -1.
  std::string position_over(const char* pixel, const char* tap) const {
    return translate("position", "outputs", {{"place", pixel, "inputs"}, {"step", tap, "taps"}}, R"(
      const Index corner = place + before# - step * dilation#, to = QUOTIENT(max(corner, (Index)0), stride#);
      const Index fits = to * stride# == corner;)");
  }

  /// Gives the kernel what the next three functions need. Along a dilated axis, each phase tries all taps.
  Phases add_phases(Source& source) const {
    Phases phases{1, examples_, 1};
    for (std::size_t axis = 0; axis < axes_.size(); ++axis) {
      const WindowAxis& along = axes_[axis];
      const std::size_t count = std::min(along.stride, along.input),
                        tap_stride = along.dilation == 1 ? along.stride : 1;
      const std::size_t its_pixels = ceil_div(along.input, along.stride), its_taps = ceil_div(along.taps, tap_stride);
      source.divisor(concat("phases", axis), count).divisor(concat("tap_stride", axis), tap_stride);
      source.divisor(concat("phase_inputs", axis), its_pixels).divisor(concat("phase_taps", axis), its_taps);
      phases = {phases.count * count, phases.pixels * its_pixels, phases.taps * its_taps};
    }
    return phases;
  }

  /// Declares the `pixel` that has a number in a phase, or -1.
  std::string pixel_in_phase(const char* number, const char* phase) const {
    return translate("pixel", "inputs", {{"place", number, "phase_inputs"}, {"phase", phase, "phases"}},
                     "const Index to = place * stride# + phase, fits = 1;");
  }

  /// Declares the `tap` that has a number in a phase, or -1.
  std::string tap_in_phase(const char* number, const char* phase) const {
    return translate("tap", "taps", {{"step", number, "phase_taps"}, {"phase", phase, "phases"}},
                     "const Index to = step * tap_stride# + REMAINDER(phase + before#, tap_stride#), fits = 1;");
  }

  /// As `position_over`, for the numbers that a pixel and a tap have in a phase.
  std::string position_in_phase(const char* pixel, const char* tap, const char* phase) const {
    return translate("position", "outputs",
                     {{"place", pixel, "phase_inputs"}, {"step", tap, "phase_taps"}, {"phase", phase, "phases"}}, R"(
      const Index ahead = phase + before#, its_tap = step * tap_stride# + REMAINDER(ahead, tap_stride#);
      const Index back = its_tap * dilation#, to = place + QUOTIENT(ahead, stride#) - QUOTIENT(back, stride#);
      const Index fits = (its_tap < taps#) & (REMAINDER(ahead, stride#) == REMAINDER(back, stride#));)");
  }

  std::size_t taps, pixels, positions;

 private:
  /// A flat `index` into axes with these `sizes`, and what a rule calls its `coordinate`.
  struct Flat {
    const char *coordinate, *index, *sizes;
  };

  /// Along each axis, whose number stands for `#`, `rule` takes the given coordinates `to` the result's, and says
  /// whether that `fits`. The first index also has the example. The code has no branch, so a compiler can move what
  /// depends on one index alone out of a loop.
  std::string translate(const char* result, const char* sizes, std::initializer_list<Flat> given,
                        const char* rule) const {
    std::string code = concat("Index ", result, ";\n{ Index found = 0, scale = 1, is_inside = 1"), step = "{\n";
    for (const auto& [name, index, its_sizes] : given) {
      code += concat(", ", name, "_rest = ", index);
      step += concat("const Index ", name, " = REMAINDER(", name, "_rest, ", its_sizes, "#);\n", name,
                     "_rest = QUOTIENT(", name, "_rest, ", its_sizes, "#);\n");
    }
    code += ";\n";
    step += concat(rule, "\nconst Index is_there = fits & (to >= 0) & (to < ", sizes,
                   "#);\nis_inside &= is_there, found += (is_there ? to : 0) * scale, scale *= ", sizes, "#; }\n");
    for (std::size_t axis = axes_.size(); axis-- > 0;) {
      for (const char letter : step) code += letter == '#' ? static_cast<char>('0' + axis) : letter;
    }
    return concat(code, result, " = is_inside ? found + ", given.begin()->coordinate, "_rest * scale : -1; }\n");
  }

  std::size_t examples_;
  std::vector<WindowAxis> axes_;
};

}  // namespace weft::detail::gpu
