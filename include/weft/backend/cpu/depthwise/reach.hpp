#pragma once

#include <algorithm>
#include <cstddef>
#include <numeric>

#include "weft/backend/cpu/convolution/window.hpp"

// Which taps make each position of a depthwise result, along one axis. For the features and for the gradient of the
// images alike they are evenly spaced, and so is what they read, so one kernel serves both and never reads padding.
namespace weft::detail {

/// The taps of one position, in the order of their sources: the first, how many, and the source position that the first
/// reads.
struct Reach {
  std::size_t tap = 0, count = 0, source = 0;
};

/// Positions that have the same taps.
struct ReachRun {
  std::size_t first, length;
  Reach reach;
};

class AxisReach {
 public:
  /// If `transposed`, positions are those of the axis's input, and sources those of its output.
  AxisReach(const WindowAxis& axis, bool transposed)
      : positions(transposed ? axis.input : axis.output),
        sources(transposed ? axis.output : axis.input),
        position_step(transposed ? axis.stride : 1),
        source_step(transposed ? 1 : axis.stride),
        tap_step(transposed ? -static_cast<std::ptrdiff_t>(axis.stride / std::gcd(axis.stride, axis.dilation)) : 1),
        tap_source_step(transposed ? axis.dilation / std::gcd(axis.stride, axis.dilation) : axis.dilation),
        axis_(axis),
        transposed_(transposed) {}

  Reach at(std::size_t position) const {
    if (!transposed_) {
      const Range taps = axis_.taps_inside(position);
      return taps.size() == 0 ? Reach{} : Reach{taps.begin, taps.size(), axis_.source(position, taps.begin)};
    }
    const auto [input, output, taps, stride, dilation, before] = axis_;
    const std::size_t padded = position + before, last_start = (output - 1) * stride;
    const std::size_t end = std::min(taps, padded / dilation + 1);
    std::size_t tap = padded > last_start ? ceil_div(padded - last_start, dilation) : 0;
    while (tap < end && (padded - tap * dilation) % stride != 0) ++tap;
    if (tap >= end) return {};
    const auto period = static_cast<std::size_t>(-tap_step);
    const std::size_t count = ceil_div(end - tap, period), last = tap + (count - 1) * period;
    return {last, count, (padded - last * dilation) / stride};
  }

  /// The longest run that starts at a position and ends before `end`.
  ReachRun run_from(std::size_t first, std::size_t end) const {
    ReachRun run{first, 1, at(first)};
    for (std::size_t next = first + position_step; next < end; next += position_step, ++run.length) {
      if (const Reach reach = at(next); reach.tap != run.reach.tap || reach.count != run.reach.count) break;
    }
    return run;
  }

  List<ReachRun> runs() const {
    List<ReachRun> all;
    for (std::size_t phase = 0; phase < std::min(position_step, positions); ++phase) {
      for (std::size_t first = phase; first < positions; first += all.back().length * position_step)
        all.push_back(run_from(first, positions));
    }
    return all;
  }

  std::size_t positions, sources;
  /// From one position of a run to the next, and what that adds to its sources.
  std::size_t position_step, source_step;
  /// From one tap of a position to the next, and what that adds to its source.
  std::ptrdiff_t tap_step;
  std::size_t tap_source_step;

 private:
  WindowAxis axis_;
  bool transposed_;
};

}  // namespace weft::detail
