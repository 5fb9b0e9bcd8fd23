#pragma once

#include <optional>

#include "weft/core/closure.hpp"

namespace weft::detail {

/// A function's value and slope at some distance along a line.
struct LinePoint {
  double distance, value, slope;
};

/// Searches for a point that meets the strong Wolfe conditions, by bracketing and zooming (Nocedal and Wright,
/// algorithms 3.5 and 3.6). The point that it gives is the one that it evaluated last. A value that is not finite
/// counts as too high.
std::optional<LinePoint> search_line(const Closure<LinePoint(double)>& evaluate, const LinePoint& start,
                                     double distance);

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/train/line_search.ipp"
#endif
