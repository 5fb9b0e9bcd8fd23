#pragma once

#include <algorithm>
#include <cmath>
#include <optional>

#include "weft/core/config.hpp"
#include "weft/train/line_search.hpp"

namespace weft::detail {

/// The minimum of the cubic through two points, kept within bounds; their middle if there is none.
inline double cubic_minimum(const LinePoint& a, const LinePoint& b, double low, double high) {
  const double d1 = a.slope + b.slope - 3 * (a.value - b.value) / (a.distance - b.distance);
  const double d2 = std::copysign(std::sqrt(d1 * d1 - a.slope * b.slope), b.distance - a.distance);
  const double found = b.distance - (b.distance - a.distance) * (b.slope + d2 - d1) / (b.slope - a.slope + 2 * d2);
  return std::isfinite(found) ? std::clamp(found, low, high) : (low + high) / 2;
}

WEFT_INLINE std::optional<LinePoint> search_line(const Closure<LinePoint(double)>& evaluate, const LinePoint& start,
                                                 double distance) {
  constexpr double enough_decrease = 1e-4, enough_flattening = 0.9;
  constexpr int most_evaluations = 30;
  LinePoint best = start;
  std::optional<LinePoint> beyond;
  for (int evaluations = 0; evaluations < most_evaluations; ++evaluations) {
    const LinePoint now = evaluate(distance);
    const LinePoint before = best;
    const bool is_lower = std::isfinite(now.value + now.slope) && now.value <= best.value &&
                          now.value <= start.value + enough_decrease * distance * start.slope;
    if (is_lower && std::abs(now.slope) <= -enough_flattening * start.slope) return now;
    if (!is_lower) {
      beyond = now;
    } else {
      if (now.slope * (beyond ? beyond->distance - best.distance : 1) >= 0) beyond = best;
      best = now;
    }
    if (!beyond) {
      distance = cubic_minimum(before, now, 2 * now.distance, 10 * now.distance);
      continue;
    }
    const auto [low, high] = std::minmax(best.distance, beyond->distance);
    distance = cubic_minimum(best, *beyond, low + (high - low) / 10, high - (high - low) / 10);
  }
  // Next to a kink or a wall the slope never flattens, but a lower point is still worth having.
  if (best.value < start.value) return evaluate(best.distance);
  return std::nullopt;
}

}  // namespace weft::detail
