#pragma once

#include <vector>

#include "weft/layers/normalization.hpp"
#include "weft/ops/batch_norm_op.hpp"
#include "weft/ops/example_normalization.hpp"
#include "weft/ops/layer_norm_op.hpp"
#include "weft/ops/loops.hpp"
#include "weft/variable/statistics.hpp"

namespace weft {

namespace detail {

/// The learned scale and offset of a normalization, each empty if it has none.
template <class T> struct Affine {
  template <class Options> Affine(Dim features, const Options& options) : size(features) {
    if (options.scale) {
      gamma = weft::get_variable<T>("gamma", {features},
                                    options.gamma_initializer ? options.gamma_initializer : ones_initializer(),
                                    {options.trainable, options.gamma_regularizer});
    }
    if constexpr (requires { options.center; }) {
      if (!options.center) return;
      beta = weft::get_variable<T>("beta", {features},
                                   options.beta_initializer ? options.beta_initializer : zeros_initializer(),
                                   {options.trainable, options.beta_regularizer});
    }
  }

  /// `x`, gamma and beta, with ones and zeros for those that it lacks.
  Edges operands_after(const Tensor<T>& x) const {
    const Tensor<T> scale = gamma ? gamma : Tensor<T>(ones<T>({size}));
    const Tensor<T> offset = beta ? beta : Tensor<T>(zeros<T>({size}));
    return {edge_of(x), edge_of(scale), edge_of(offset)};
  }

  Dim size;
  Tensor<T> gamma, beta;
};

inline int normalized_axis(const AnyTensor& input, Dim axis, const char* kind, Location where) {
  const Shape shape = input.shape();
  if (shape.rank() < 2 || axis < -shape.rank() || axis >= shape.rank())
    fail(kind, " cannot use axis ", axis, " of '", input.name(), "', which has shape ", shape, " (at ", where, ")");
  return normalize_axis(axis, shape);
}

template <class T> Variable<T> moving_statistic(const char* name, Dim features, const Initializer& initializer) {
  return weft::get_variable<T>(
      name, {features}, initializer,
      {.trainable = false, .regularizer = [](const AnyTensor& /*variable*/) { return AnyTensor(); }});
}

/// The assignments that move the statistics toward those of a batch, unless that is empty or not for training.
template <class T>
MovingStatistics move_statistics(const Variable<T>& mean, const Variable<T>& variance, const nn::Moments<T>& batch,
                                 const Tensor<T>& count, bool unbiased, const layers::BatchNormOptions& options) {
  MovingStatistics statistics{{}, {}, options.momentum, {}};
  Tensor<bool> moves = count > 0;
  if (options.training.varies()) moves = logical_and(moves, options.training.tensor());
  if (const Node& counted = *edge_of(count)->node; counted.body != nullptr) {
    const UpdateSwitch updates(*counted.graph);
    moves = logical_and(moves, Handles::wrap<Tensor<bool>>(updates.is_on));
    statistics.triggers = {updates.trigger};
  }
  const auto move = [&](const Variable<T>& moving, const Tensor<T>& target) {
    const Tensor<T> earlier = moving.read_value();
    const Tensor<T> gap = earlier - target;
    const Tensor<T> step = gap * (1 - options.momentum);
    statistics.earlier.push_back(edge_of(earlier));
    statistics.assignments.push_back(
        edge_of(moving.assign_sub(Tensor<T>(weft::where(moves, step, 0)), "AssignMovingAvg")));
  };
  const Tensor<T> fewer = count - 1;
  const Tensor<T> divisor = maximum(fewer, 1);
  const Tensor<T> correction = count / divisor;
  move(mean, batch.mean);
  move(variance, unbiased ? Tensor<T>(batch.variance * correction) : batch.variance);
  if (statistics.triggers.empty()) statistics.triggers = statistics.assignments;
  return statistics;
}

template <class T>
Tensor<T> batch_normalization_layer(const Tensor<T>& inputs, const layers::BatchNormOptions& options, Location where) {
  const LayerScope scope(inputs, "batch_normalization", options.name, options.reuse, where);
  const Tensor<T> x(inputs, where);
  const int rank = x.shape().rank();
  const int axis = normalized_axis(x, options.axis, "batch_normalization", where);
  const Dim features = scope.positive(x.shape()[axis], "the known size of the features' axis");
  require_in(zero_to_one, "batch_normalization's momentum", options.momentum, where);
  require_in(not_negative, "batch_normalization's epsilon", options.epsilon, where);
  const Affine<T> affine(features, options);
  const Variable<T> moving_mean = moving_statistic<T>("moving_mean", features, zeros_initializer());
  const Variable<T> moving_variance = moving_statistic<T>("moving_variance", features, ones_initializer());

  const auto along_axis = [&](const Tensor<T>& vector) { return with_last_axes(vector, rank - 1 - axis); };
  if (options.training.never()) {
    return nn::batch_normalization(x, along_axis(moving_mean), along_axis(moving_variance), along_axis(affine.beta),
                                   along_axis(affine.gamma), options.epsilon);
  }

  const BatchNorm attrs{options.epsilon, options.training.varies()};
  Edges operands = affine.operands_after(x);
  if (attrs.has_flag)
    operands.insert(operands.end(),
                    {edge_of(moving_mean), edge_of(moving_variance), edge_of(options.training.tensor())});
  // The kernel's vectors run along the features, which must be neighbours and fill some of the lanes.
  const bool suits_kernel = axis + 1 == rank && features >= 4;
  const auto results =
      wrap_all<Tensor<T>>(suits_kernel ? outputs_from(add_node(op_for<T>(attrs), operands, "batchnorm"), 0)
                                       : built_in<&plain_batch_norm<T>>(attrs, operands, axis));
  if (!options.trainable) return results[0];

  std::vector<Dim> others;
  for (int other = 0; other < rank; ++other) {
    if (other != axis) others.push_back(other);
  }
  const MovingStatistics updates =
      move_statistics<T>(moving_mean, moving_variance, {results[1], results[2]}, count_along(x, Axes(others)),
                         options.fused && (rank == 4 || rank == 5), options);
  update_with_training(edge_of(results[2]), updates);
  if (updates.assignments[0]->node->body == nullptr) return results[0];
  const ControlDependencies after(wrap_all(updates.assignments));
  return identity(results[0]);
}

template <class T>
Tensor<T> layer_normalization_layer(const Tensor<T>& inputs, const layers::LayerNormOptions& options, Location where) {
  const LayerScope scope(inputs, "layer_normalization", options.name, options.reuse, where);
  const Tensor<T> x(inputs, where);
  require_in(not_negative, "layer_normalization's epsilon", options.epsilon, where);
  const Affine<T> affine(scope.depth_of(x, 2), options);
  std::vector<Dim> axes;
  for (int axis = normalized_axis(x, options.begin_norm_axis, "layer_normalization", where); axis < x.shape().rank();
       ++axis)
    axes.push_back(axis);
  if (axes.size() > 1) return plain_layer_norm(x, Axes(axes), affine.gamma, affine.beta, options.epsilon);
  return add_op<Tensor<T>>(op_for<T>(LayerNorm{options.epsilon}), affine.operands_after(x), "batchnorm");
}

template <class T>
Tensor<T> group_normalization_layer(const Tensor<T>& inputs, Dim groups, const layers::GroupNormOptions& options,
                                    Location where) {
  const LayerScope scope(inputs, "group_normalization", options.name, options.reuse, where);
  const Affine<T> affine(scope.depth_of(inputs, 2), options);
  return nn::group_normalization(inputs, groups, {affine.gamma, affine.beta, options.epsilon}, where);
}

template <class T>
Tensor<T> rms_normalization_layer(const Tensor<T>& inputs, const layers::RMSNormOptions& options, Location where) {
  const LayerScope scope(inputs, "rms_normalization", options.name, options.reuse, where);
  const Affine<T> affine(scope.depth_of(inputs, 2), options);
  return nn::rms_normalization(inputs, {.scale = affine.gamma, .epsilon = options.epsilon}, where);
}

}  // namespace detail

}  // namespace weft
