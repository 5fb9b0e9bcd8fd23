#pragma once

#include "weft/core/warning.hpp"
#include "weft/layers/core.hpp"

namespace weft {

namespace detail {

WEFT_INLINE Shape Flatten::operator()(const Shapes& inputs) const {
  if (inputs[0].rank() == 0) fail("flatten needs a first axis, but its input is a scalar");
  return {inputs[0][0], without_axis(inputs[0], 0).num_elements()};
}

template <class T>
Tensor<T> dense_layer(const Tensor<T>& inputs, Dim units, const layers::DenseOptions& options, Location where) {
  const LayerScope scope(inputs, "dense", options.name, options.reuse, where);
  const Shape shape{scope.depth_of(inputs, 2), scope.positive(units, "units")};
  return bias_and_activate<T>(matmul(inputs, kernel_for<T>("kernel", shape, options)), options);
}

template <class T>
Tensor<T> dropout_layer(const Tensor<T>& inputs, const Hyperparameter& rate, const layers::DropoutOptions& options,
                        Location where) {
  if (rate.number()) require_dropout_rate(*rate.number(), " (at ", where, ")");
  if (!options.training.is_stated() && rate.number() != 0)
    warn(concat("layers::dropout does nothing without `.training`; give true, false or a tensor (at ", where, ")"));
  if (options.training.never() || rate.number() == 0) return inputs;
  const OpScope scope(edge_of(inputs), Name(options.name, where).value_or("dropout"));
  const Tensor<T> x(inputs, where);
  const nn::DropoutOptions how{rate, options.noise_shape, options.seed};
  if (!options.training.varies()) return nn::dropout(x, how);
  // Only the mask is in a branch, so that inference draws no noise and gradients need no second branch.
  const auto mask = [&] { return nn::dropout(ones_like(x), how); };
  const Tensor<T> scale = cond(options.training.tensor(), mask, [] { return T{1}; });
  Tensor<T> result = multiply(x, stop_gradient(scale), scope.result());
  result.set_shape(x.shape());
  return result;
}

}  // namespace detail

}  // namespace weft
