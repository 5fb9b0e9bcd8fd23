#pragma once

#include <algorithm>
#include <type_traits>
#include "weft/ops/statistics.hpp"

#include "weft/ops/reduce.hpp"
#include "weft/ops/resize.hpp"

// Shifting and scaling of activations and images.
namespace weft {
namespace detail {

template <class T> class BiasAdd final : public Broadcasting {
 public:
  BiasAdd() : Broadcasting("BiasAdd", dtype_of<T>, fused_loop<T, Apply<Add, In<0>, In<1>>>) {}

  Shapes infer(const Shapes& inputs) const override {
    const Shape& value = inputs[0];
    if (value.has_rank() && value.rank() < 2) fail("the value needs at least two axes, but has shape ", value);
    if (!inputs[1].is_compatible_with({value[-1]})) {
      fail("a bias of shape ", inputs[1], " is not a vector as long as the last axis of shape ", value);
    }
    return {value.with(-1, std::max(value[-1], inputs[1][0]))};
  }

  void gradient(Backward& backward) const override {
    backward.give(0, backward.upstream_edge());
    if (backward.wants(1)) backward.give(1, sum_like(backward.upstream_edge(), backward.node().inputs[1]));
  }
};

}  // namespace detail

namespace nn {

/// Adds a vector along the last axis, whose size it must have.
template <Numeric T, Dim... X, Dim... B>
Tensor<T, X...> bias_add(Tensor<T, X...> value, Tensor<T, B...> bias, Name name = {}) {
  return detail::add_op<Tensor<T, X...>>(detail::make_op<detail::BiasAdd<T>>(),
                                         {detail::edge_of(value), detail::edge_of(bias)}, name);
}

/// `(x - mean) / sqrt(variance + variance_epsilon) * scale + offset`, where `{}` leaves out the offset or the scale.
template <Floating T, Dim... Dims>
Tensor<T> batch_normalization(Tensor<T, Dims...> x, std::type_identity_t<Tensor<T>> mean,
                              std::type_identity_t<Tensor<T>> variance, std::type_identity_t<Tensor<T>> offset,
                              std::type_identity_t<Tensor<T>> scale, double variance_epsilon, Name name = {}) {
  const detail::OpScope scope(detail::edge_of(x), name.value_or("batchnorm"));
  Tensor<T> factor = rsqrt(variance + variance_epsilon);
  if (scale) factor = factor * scale;
  if (!offset) return multiply(x - mean, factor, scope.result());
  return add((x - mean) * factor, offset, scope.result());
}

}  // namespace nn

namespace image {

/// Gives each image, the last three axes, mean 0 and variance 1; integer images become float, and a flat one zero.
template <Numeric T, Dim... Dims>
Tensor<detail::PixelType<T>, Dims...> per_image_standardization(Tensor<T, Dims...> image, Name name = {}) {
  using U = detail::PixelType<T>;
  const detail::OpScope scope(detail::edge_of(image), name.value_or("per_image_standardization"));
  const auto three_axes = [](const detail::Shapes& shapes) {
    if (shapes[0].has_rank() && shapes[0].rank() < 3)
      detail::fail("an image needs at least three axes, but has shape ", shapes[0]);
    return shapes[0];
  };
  const auto x =
      detail::Handles::wrap<Tensor<U>>(detail::add_reshape("Identity", {detail::edge_of(cast<U>(image))}, three_axes));
  const ReduceOptions each{.axis = {-3, -2, -1}, .keepdims = true};
  const detail::Deviations<U> spread(x, each.axis);
  const Tensor<U> count = detail::count_along(x, each.axis);
  // The floor is put under the variance, not the deviation, whose slope at zero is infinite.
  const Tensor<U> factor = rsqrt(maximum(spread.variance, reciprocal(count)));
  return multiply(spread.deviations - spread.residual, factor, scope.result());
}

}  // namespace image
}  // namespace weft
