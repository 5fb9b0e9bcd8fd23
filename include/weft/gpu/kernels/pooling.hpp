#pragma once

#include <cstddef>
#include <string>

#include "weft/gpu/kernels/commands.hpp"
#include "weft/gpu/kernels/window.hpp"
#include "weft/ops/window_ops.hpp"

namespace weft::detail::gpu {

/// A thread visits every tap, while the CPU skips the padding of a window that is far larger than the image.
inline bool can_pool(const Instruction& pool) {
  const Shape& images = pool.inputs[0].shape;
  const Shape ksize = pool.nodes[0]->op->as<Pool>()->ksize.per_axis(2, "ksize");
  return ksize[0] <= 2 * images[1] + 8 && ksize[1] <= 2 * images[2] + 8;
}

/// Windows overlap, so a gradient goes in two passes: each window finds its share, and then each pixel collects.
inline void lower_pool(const Task& task) {
  const auto& attrs = task.attrs<Pool>();
  Commands& commands = task.commands;
  const Shape& images = task.shape(0);
  const Shape ksize = attrs.ksize.per_axis(2, "ksize");
  Source source(task.dtype());
  const Window window(attrs.slide, images, ksize, source);
  const auto channels = static_cast<std::size_t>(images[3]);
  const std::size_t outputs = window.positions * channels;
  source.divisor("channels", channels).size("counts_padding", attrs.counts_padding).writes("y", task.output());
  if (attrs.pass != PoolPass::spread) source.reads("x", task.input(0));
  if (task.input_count() > 1) source.reads("values", task.input(1));

  const auto for_pixels = [&](const char* body) {
    return concat("for (Index tap = 0; tap < taps; ++tap) {\n", window.pixel_under("QUOTIENT(i, channels)", "tap"),
                  "if (pixel < 0) continue;\nconst Index at = pixel * channels + REMAINDER(i, channels);\n", body,
                  "\n}\n");
  };
  // The first maximum, or the first NaN.
  const std::string find_maximum =
      "Index best = -1;\nT top = 0;\n" +
      for_pixels("if (best < 0 || (top == top && !(x[at] <= top))) best = at, top = x[at];");
  const std::string measure =
      concat("Index area = 0;\n", for_pixels("++area;"), "const Index divisor = counts_padding ? taps : area;\n");
  const auto collect = [&](const char* share) {
    commands.for_each(
        source, window.pixels * channels,
        concat(Commands::sum_of(window.taps), "for (Index tap = 0; tap < taps; ++tap) {\n",
               window.position_over("QUOTIENT(i, channels)", "tap"),
               "const Index at = position * channels + REMAINDER(i, channels);\nif (position >= 0) sum += ", share,
               ";\n}\ny[i] = (T)sum;"));
  };
  switch (attrs.pass) {
    case PoolPass::maximum: commands.for_each(source, outputs, find_maximum + "y[i] = top;"); break;
    case PoolPass::take_at_maximum: commands.for_each(source, outputs, find_maximum + "y[i] = values[best];"); break;
    case PoolPass::put_at_maximum:
      commands.for_each(source.writes("chosen", commands.scratch(DType::int64, outputs)), outputs,
                        find_maximum + "chosen[i] = best;");
      collect("chosen[at] == i ? values[at] : (T)0");
      break;
    case PoolPass::average:
      // Distances from the first pixel keep a constant as it is. If their sum is not finite, the terms may still be.
      commands.for_each(
          source, outputs,
          concat(measure, "wide first = 0, distances = 0, slowly = 0;\nIndex seen = 0;\n",
                 for_pixels("if (seen++ == 0) first = x[at];\ndistances += x[at] - first;"),
                 "const wide mean = (first + distances / area) * ((wide)area / divisor);\nif (!isfinite(mean)) ",
                 for_pixels("slowly += (wide)x[at] / divisor;"), "y[i] = (T)(isfinite(mean) ? mean : slowly);"));
      break;
    case PoolPass::spread:
      commands.for_each(source.writes("shares", commands.scratch(task.dtype(), outputs)), outputs,
                        measure + "shares[i] = values[i] / divisor;");
      collect("shares[at]");
  }
}

}  // namespace weft::detail::gpu
