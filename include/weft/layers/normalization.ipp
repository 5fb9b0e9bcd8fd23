#pragma once

#include <optional>
#include <vector>

#include "weft/layers/normalization.hpp"
#include "weft/ops/example_normalization.hpp"
#include "weft/variable/statistics.hpp"

namespace weft {

namespace detail {

/// The learned scale and offset of a normalization, each empty if it has none.
template <class T> struct Affine {
  template <class Options> Affine(Dim features, const Options& options) {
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

  const auto along_axis = [&](Tensor<T> vector) {
    for (int after = axis + 1; bool(vector) && after < rank; ++after) vector = expand_dims(vector, -1);
    return vector;
  };
  const auto normalize = [&](const Tensor<T>& values, const Tensor<T>& mean, const Tensor<T>& variance) {
    return nn::batch_normalization(values, mean, variance, along_axis(affine.beta), along_axis(affine.gamma),
                                   options.epsilon);
  };
  if (options.training.never()) return normalize(x, along_axis(moving_mean), along_axis(moving_variance));

  std::vector<Dim> others;
  for (int other = 0; other < rank; ++other) {
    if (other != axis) others.push_back(other);
  }
  const Deviations<T> batch(x, Axes(others));
  std::optional<MovingStatistics> updates;
  const auto flat = [&](const Tensor<T>& kept) { return as_asked<T>(kept, x, {.axis = Axes(others)}, {}); };
  if (options.trainable) {
    updates = move_statistics<T>(moving_mean, moving_variance, {flat(batch.mean), flat(batch.variance)},
                                 count_along(x, Axes(others)), options.fused && (rank == 4 || rank == 5), options);
  }
  const auto chosen = [&](const Tensor<T>& own, const Tensor<T>& otherwise) {
    return along_axis(weft::where(options.training.tensor(), flat(own), otherwise));
  };
  Tensor<T> result = options.training.varies() ? normalize(x - chosen(batch.origin, moving_mean),
                                                           chosen(batch.residual, zeros<T>({features})),
                                                           chosen(batch.variance, moving_variance))
                                               : normalize(batch.deviations, batch.residual, batch.variance);
  if (!updates) return result;
  update_with_training(edge_of(batch.variance), *updates);
  if (updates->assignments[0]->node->body == nullptr) return result;
  const ControlDependencies after(wrap_all(updates->assignments));
  return identity(result);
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
  const Deviations<T> spread(x, Axes(axes));
  return nn::batch_normalization(spread.deviations, spread.residual, spread.variance, affine.beta, affine.gamma,
                                 options.epsilon);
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
