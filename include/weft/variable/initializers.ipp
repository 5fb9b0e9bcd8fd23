#pragma once

#include <algorithm>
#include <cmath>
#include <initializer_list>
#include <span>

#include "weft/variable/initializers.hpp"

namespace weft {

WEFT_INLINE AnyTensor Initializer::operator()(const Shape& shape, DType dtype) const {
  if (!function_) detail::fail("an empty Initializer cannot be called");
  return function_(shape, dtype);
}

namespace detail {

/// The last two axes are inputs and outputs, and any before them a convolution's window.
inline double fan_of(const Shape& shape, Fan mode) {
  if (shape.rank() < 2) return static_cast<double>(shape.num_elements());
  const auto window = static_cast<double>(sub_shape(shape, 0, shape.rank() - 2).num_elements());
  const double in = window * static_cast<double>(shape[-2]);
  const double out = window * static_cast<double>(shape[-1]);
  return mode == Fan::in ? in : mode == Fan::out ? out : (in + out) / 2;
}

inline double scaled_stddev(const VarianceScalingOptions& options, const Shape& shape) {
  return std::sqrt(options.scale / std::max(1.0, fan_of(shape, options.mode)));
}

/// Apart from the other distributions, so that a header-only program with the layers' default compiles only this one.
inline Initializer scaled_uniform_initializer(const VarianceScalingOptions& options) {
  return floating_initializer([=]<class T>(const Shape& shape, T /*zero*/) {
    const double limit = std::sqrt(3.0) * scaled_stddev(options, shape);
    return random_uniform<T>(shape, {.minval = -limit, .maxval = limit, .seed = options.seed});
  });
}

inline Initializer filling_initializer(double value) {
  return [value](const Shape& shape, DType dtype) {
    return Handles::wrap(add_fill(add_scalar(default_store(), dtype, value), shape, {}));
  };
}

}  // namespace detail

WEFT_INLINE Initializer constant_initializer(std::initializer_list<double> values) {
  return constant_initializer(std::span(values.begin(), values.size()));
}

WEFT_INLINE Initializer zeros_initializer() { return detail::filling_initializer(0); }

WEFT_INLINE Initializer ones_initializer() { return detail::filling_initializer(1); }

WEFT_INLINE Initializer random_uniform_initializer(const UniformOptions& options) {
  return detail::floating_initializer(
      [=]<class T>(const Shape& shape, T /*zero*/) { return random_uniform<T>(shape, options); });
}

WEFT_INLINE Initializer random_normal_initializer(const NormalOptions& options) {
  return detail::floating_initializer(
      [=]<class T>(const Shape& shape, T /*zero*/) { return random_normal<T>(shape, options); });
}

WEFT_INLINE Initializer truncated_normal_initializer(const NormalOptions& options) {
  return detail::floating_initializer(
      [=]<class T>(const Shape& shape, T /*zero*/) { return truncated_normal<T>(shape, options); });
}

WEFT_INLINE Initializer random_uniform_initializer(double minval, double maxval, Seed seed) {
  return random_uniform_initializer({minval, maxval, seed});
}

WEFT_INLINE Initializer random_normal_initializer(double mean, double stddev, Seed seed) {
  return random_normal_initializer({mean, stddev, seed});
}

WEFT_INLINE Initializer truncated_normal_initializer(double mean, double stddev, Seed seed) {
  return truncated_normal_initializer({mean, stddev, seed});
}

WEFT_INLINE Initializer variance_scaling_initializer(const VarianceScalingOptions& options, Location where) {
  if (!(options.scale > 0))
    detail::fail("variance_scaling_initializer needs a positive scale, not ", options.scale, " (at ", where, ")");
  if (options.distribution == Distribution::uniform) return detail::scaled_uniform_initializer(options);
  return detail::floating_initializer([=]<class T>(const Shape& shape, T /*zero*/) {
    const double stddev = detail::scaled_stddev(options, shape);
    if (options.distribution == Distribution::untruncated_normal)
      return random_normal<T>(shape, {.stddev = stddev, .seed = options.seed});
    constexpr double stddev_after_truncation = 0.87962566103423978;
    return truncated_normal<T>(shape, {.stddev = stddev / stddev_after_truncation, .seed = options.seed});
  });
}

WEFT_INLINE Initializer glorot_uniform_initializer(const SeedOptions& options) {
  return detail::scaled_uniform_initializer({1, Fan::average, Distribution::uniform, options.seed});
}

WEFT_INLINE Initializer glorot_normal_initializer(const SeedOptions& options) {
  return variance_scaling_initializer({1, Fan::average, Distribution::truncated_normal, options.seed});
}

WEFT_INLINE Initializer he_uniform_initializer(const SeedOptions& options) {
  return detail::scaled_uniform_initializer({2, Fan::in, Distribution::uniform, options.seed});
}

WEFT_INLINE Initializer he_normal_initializer(const SeedOptions& options) {
  return variance_scaling_initializer({2, Fan::in, Distribution::truncated_normal, options.seed});
}

}  // namespace weft
