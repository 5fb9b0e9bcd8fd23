// The standard's distributions give other numbers in each library, while its generators give the same.
#pragma once

#include <cmath>
#include <numbers>
#include <random>

namespace example {

/// Strictly between the two.
inline double uniform(std::mt19937& random, double low, double high) {
  return low + (high - low) * (static_cast<double>(random()) + 0.5) * 0x1p-32;
}

/// By Box and Muller's transform.
inline double normal(std::mt19937& random, double deviation) {
  const double radius = deviation * std::sqrt(-2 * std::log(uniform(random, 0, 1)));
  return radius * std::cos(uniform(random, 0, 2 * std::numbers::pi));
}

}  // namespace example
