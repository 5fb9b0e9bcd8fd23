#pragma once

#include <array>
#include <cstddef>

#include "weft/gpu/kernels/product.hpp"
#include "weft/gpu/kernels/reduction.hpp"
#include "weft/gpu/kernels/window.hpp"
#include "weft/ops/window_ops.hpp"

namespace weft::detail::gpu {

/// Each of the three is a product whose left operand is read through the window, so no copy of it is made.
inline Product convolution_product(ConvolutionRole role, const Window& window, std::size_t in, std::size_t out,
                                   Source& source) {
  const bool has_quads = are_fours({in, out});
  if (role == features_role) {
    return {1,
            window.positions,
            out,
            window.taps * in,
            {"images",
             window.pixel_under("row", "QUOTIENT(depth, ins)") +
                 "if (pixel >= 0) offset = pixel * ins + REMAINDER(depth, ins);",
             true},
            {"filter", "offset = depth * outs + column;"},
            {"features", "offset = row * outs + column;"},
            has_quads};
  }
  if (role == images_role) {
    const Window::Phases phases = window.add_phases(source);
    return {phases.count,
            phases.pixels,
            in,
            phases.taps * out,
            {"features",
             window.position_in_phase("row", "QUOTIENT(depth, outs)", "batch") +
                 "if (position >= 0) offset = position * outs + REMAINDER(depth, outs);",
             true},
            {"filter",
             window.tap_in_phase("QUOTIENT(depth, outs)", "batch") +
                 "if (tap >= 0) offset = (tap * ins + column) * outs + REMAINDER(depth, outs);",
             true},
            {"images", window.pixel_in_phase("row", "batch") + "if (pixel >= 0) offset = pixel * ins + column;"},
            has_quads};
  }
  return {1,
          window.taps * in,
          out,
          window.positions,
          {"images", window.pixel_under("depth", "QUOTIENT(row, ins)") +
                         "if (pixel >= 0) offset = pixel * ins + REMAINDER(row, ins);"},
          {"features", "offset = depth * outs + column;"},
          {"filter", "offset = row * outs + column;"},
          has_quads};
}

/// Each of the `in` channels has `out` features of its own.
inline void add_depthwise(Commands& commands, Source source, ConvolutionRole role, const Window& window, std::size_t in,
                          std::size_t out) {
  source.divisor("channels", in * out);
  if (role == features_role) {
    commands.for_each(
        source, window.positions * in * out,
        concat(Commands::sum_of(window.taps), "const Index c = REMAINDER(i, channels);\n",
               "for (Index tap = 0; tap < taps; ++tap) {\n", window.pixel_under("QUOTIENT(i, channels)", "tap"), R"(
        if (pixel >= 0) sum += images[pixel * ins + QUOTIENT(c, outs)] * filter[tap * channels + c];
      }
      features[i] = (T)sum;)"));
  } else if (role == images_role) {
    commands.for_each(source, window.pixels * in,
                      concat(Commands::sum_of(window.taps * out), "for (Index tap = 0; tap < taps; ++tap) {\n",
                             window.position_over("QUOTIENT(i, ins)", "tap"), R"(
        for (Index c = REMAINDER(i, ins) * outs; position >= 0 && c < (REMAINDER(i, ins) + 1) * outs; ++c)
          sum += features[position * channels + c] * filter[tap * channels + c];
      }
      images[i] = (T)sum;)"));
  } else {
    add_reduction(commands, source,
                  {window.taps * in * out,
                   window.positions,
                   false,
                   {{commands.wide()}},
                   window.pixel_under("at", "QUOTIENT(out, channels)") + R"(
      const Index c = REMAINDER(out, channels);
      const wide term0 = pixel < 0 ? (T)0 : images[pixel * ins + QUOTIENT(c, outs)] * features[at * channels + c];)",
                   "filter[out] = (T)total0;"});
  }
}

inline void lower_convolution(const Task& task) {
  const auto& attrs = task.attrs<Convolution>();
  std::array<Shape, 3> shapes;
  std::array<Array, 3> arrays;
  shapes[attrs.role] = task.output_shape();
  arrays[attrs.role] = task.output();
  for (std::size_t i = 0; i < 2; ++i) {
    shapes[convolution_inputs[attrs.role][i]] = task.shape(i);
    arrays[convolution_inputs[attrs.role][i]] = task.input(i);
  }
  const Shape& filter = shapes[filter_role];
  const auto in = static_cast<std::size_t>(filter[-2]), out = static_cast<std::size_t>(filter[-1]);
  Source source(task.dtype());
  const Window window(attrs.slide, shapes[images_role], sub_shape(filter, 0, filter.rank() - 2), source);
  source.writes("images", arrays[images_role])
      .writes("filter", arrays[filter_role])
      .writes("features", arrays[features_role])
      .divisor("ins", in)
      .divisor("outs", out);
  const bool is_pointwise = window.taps == 1 &&
                            attrs.slide.strides.per_axis(filter.rank() - 2, "strides").num_elements() == 1 &&
                            window.pixels == window.positions;
  if (attrs.is_depthwise) {
    add_depthwise(task.commands, source, attrs.role, window, in, out);
  } else if (is_pointwise) {
    const Matrices images{arrays[images_role], in}, weights{arrays[filter_role], out},
        features{arrays[features_role], out};
    if (attrs.role == features_role) multiply(task.commands, images, weights, features, {window.pixels, out, in});
    if (attrs.role == images_role)
      multiply(task.commands, features, weights.transposed(), images, {window.pixels, in, out});
    if (attrs.role == filter_role)
      multiply(task.commands, images.transposed(), features, weights, {in, out, window.pixels});
  } else {
    const Product product = convolution_product(attrs.role, window, in, out, source);
    add_product(task.commands, source, product);
  }
}

}  // namespace weft::detail::gpu
