#pragma once

#include <type_traits>

#include "weft/ops/reduce.hpp"
#include "weft/ops/resize.hpp"
#include "weft/ops/statistics.hpp"

// Shifting and scaling of activations and images.
namespace weft {
namespace detail {

struct BiasAdd {};

template <class T>
Tensor<T> normalize(const Tensor<T>& x, const Tensor<T>& mean, const Tensor<T>& variance, const Tensor<T>& offset,
                    const Tensor<T>& scale, double variance_epsilon, Name name);

/// The input's own shape, which must end in height, width and channels.
struct ImageShape {
  Shape operator()(const Shapes& inputs) const {
    if (inputs[0].has_rank() && inputs[0].rank() < 3)
      fail("an image needs at least three axes, but has shape ", inputs[0]);
    return inputs[0];
  }
};

}  // namespace detail

namespace nn {

/// Adds a vector along the last axis, whose size it must have.
template <Numeric T, Dim... X, Dim... B>
Tensor<T, X...> bias_add(Tensor<T, X...> value, Tensor<T, B...> bias, Name name = {}) {
  return detail::add_op<Tensor<T, X...>>(detail::op_for<T>(detail::BiasAdd{}),
                                         {detail::edge_of(value), detail::edge_of(bias)}, name);
}

/// `(x - mean) / sqrt(variance + variance_epsilon) * scale + offset`, where `{}` leaves out the offset or the scale.
template <Floating T, Dim... Dims>
Tensor<T> batch_normalization(Tensor<T, Dims...> x, std::type_identity_t<Tensor<T>> mean,
                              std::type_identity_t<Tensor<T>> variance, std::type_identity_t<Tensor<T>> offset,
                              std::type_identity_t<Tensor<T>> scale, double variance_epsilon, Name name = {}) {
  return detail::built_in<&detail::normalize<T>>(x, mean, variance, offset, scale, variance_epsilon, name);
}

}  // namespace nn

namespace image {

/// Gives each image, the last three axes, mean 0 and variance 1; integer images become float, and a flat one zero.
template <Numeric T, Dim... Dims>
Tensor<detail::PixelType<T>, Dims...> per_image_standardization(Tensor<T, Dims...> image, Name name = {}) {
  using U = detail::PixelType<T>;
  const detail::OpScope scope(detail::edge_of(image), name.value_or("per_image_standardization"));

  const auto x = detail::Handles::wrap<Tensor<U>>(
      detail::add_reshape("Identity", {detail::edge_of(cast<U>(image))}, detail::ImageShape{}));
  const ReduceOptions each{.axis = {-3, -2, -1}, .keepdims = true};
  const detail::Deviations<U> spread(x, each.axis);
  const Tensor<U> count = detail::count_along(x, each.axis);
  // The floor is put under the variance, not the deviation, whose slope at zero is infinite.
  const Tensor<U> factor = rsqrt(maximum(spread.variance, reciprocal(count)));
  return multiply(spread.deviations - spread.residual, factor, scope.result());
}

}  // namespace image
}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/normalization.ipp"
#endif
