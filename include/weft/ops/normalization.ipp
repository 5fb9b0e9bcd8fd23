#pragma once

#include <algorithm>

#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/normalization.hpp"

namespace weft {

namespace detail {

template <class T> class OpFor<BiasAdd, T> final : public OpWith<BiasAdd> {
 public:
  explicit OpFor(const BiasAdd& given) : OpWith(given, "BiasAdd", {dtype_of<T>}, {.elementwise = true}) {}

  Shapes infer(const Shapes& inputs) const override {
    const Shape& value = inputs[0];
    if (value.has_rank() && value.rank() < 2) fail("the value needs at least two axes, but has shape ", value);
    if (!inputs[1].is_compatible_with({value[-1]})) {
      fail("a bias of shape ", inputs[1], " is not a vector as long as the last axis of shape ", value);
    }
    return {value.with(-1, std::max(value[-1], inputs[1][0]))};
  }

  Kernel lower(const Binding& /*binding*/) const override { return Map{fused_loop<T, Apply<Add, In<0>, In<1>>>}; }

  void gradient(Backward& backward) const override {
    backward.give(0, backward.upstream_edge());
    if (backward.wants(1)) backward.give(1, sum_like(backward.upstream_edge(), backward.node().inputs[1]));
  }
};

template <class T>
Tensor<T> normalize(const Tensor<T>& x, const Tensor<T>& mean, const Tensor<T>& variance, const Tensor<T>& offset,
                    const Tensor<T>& scale, double variance_epsilon, Name name) {
  const OpScope scope(edge_of(x), name.value_or("batchnorm"));
  Tensor<T> factor = rsqrt(variance + variance_epsilon);
  if (scale) factor = factor * scale;
  if (!offset) return multiply(x - mean, factor, scope.result());
  return add((x - mean) * factor, offset, scope.result());
}

}  // namespace detail

}  // namespace weft
