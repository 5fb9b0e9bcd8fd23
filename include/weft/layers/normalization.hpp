#pragma once

#include <optional>
#include <string>
#include <vector>

#include "weft/layers/layer.hpp"
#include "weft/ops/hyperparameter.hpp"
#include "weft/ops/statistics.hpp"
#include "weft/variable/statistics.hpp"

namespace weft {
namespace layers {

/// The keyword arguments of `batch_normalization`.
struct BatchNormOptions {
  static constexpr bool has_scoped_defaults = true;
  /// The axis of the features.
  Dim axis = detail::inherited(&BatchNormOptions::axis, -1);
  /// The share of the moving statistics that a step keeps.
  double momentum = detail::inherited(&BatchNormOptions::momentum, 0.99);
  double epsilon = detail::inherited(&BatchNormOptions::epsilon, 0.001);
  /// Whether to add "beta", and whether to multiply by "gamma".
  bool center = detail::inherited(&BatchNormOptions::center, true);
  bool scale = detail::inherited(&BatchNormOptions::scale, true);
  Initializer beta_initializer = detail::inherited(&BatchNormOptions::beta_initializer);
  Initializer gamma_initializer = detail::inherited(&BatchNormOptions::gamma_initializer);
  Regularizer beta_regularizer = detail::inherited(&BatchNormOptions::beta_regularizer);
  Regularizer gamma_regularizer = detail::inherited(&BatchNormOptions::gamma_regularizer);
  /// Whether to use the batch's own statistics, and not the moving ones.
  Training training = detail::inherited(&BatchNormOptions::training);
  /// If not, nothing of the layer changes, its moving statistics included.
  bool trainable = detail::inherited(&BatchNormOptions::trainable, true);
  std::string name{};
  Reuse reuse = detail::inherited(&BatchNormOptions::reuse, Reuse::no);
  /// Whether images average the unbiased variance, as TensorFlow's fused kernel does.
  bool fused = detail::inherited(&BatchNormOptions::fused, true);
};

/// The keyword arguments of `layer_normalization`.
struct LayerNormOptions {
  static constexpr bool has_scoped_defaults = true;
  /// The first of the axes that are normalized together.
  Dim begin_norm_axis = detail::inherited(&LayerNormOptions::begin_norm_axis, -1);
  double epsilon = detail::inherited(&LayerNormOptions::epsilon, 0.001);
  /// Whether to add "beta", and whether to multiply by "gamma"; both run along the last axis.
  bool center = detail::inherited(&LayerNormOptions::center, true);
  bool scale = detail::inherited(&LayerNormOptions::scale, true);
  Initializer beta_initializer = detail::inherited(&LayerNormOptions::beta_initializer);
  Initializer gamma_initializer = detail::inherited(&LayerNormOptions::gamma_initializer);
  Regularizer beta_regularizer = detail::inherited(&LayerNormOptions::beta_regularizer);
  Regularizer gamma_regularizer = detail::inherited(&LayerNormOptions::gamma_regularizer);
  bool trainable = detail::inherited(&LayerNormOptions::trainable, true);
  std::string name{};
  Reuse reuse = detail::inherited(&LayerNormOptions::reuse, Reuse::no);
};

}  // namespace layers

namespace detail {

/// The learned scale and offset of a normalization, each empty if it has none.
template <class T> struct Affine {
  template <class Options> Affine(Dim features, const Options& options) {
    if (options.scale) {
      gamma = weft::get_variable<T>("gamma", {features},
                                    options.gamma_initializer ? options.gamma_initializer : ones_initializer(),
                                    {options.trainable, options.gamma_regularizer});
    }
    if (options.center) {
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
                                 const Tensor<T>& count, bool unbiased, const layers::BatchNormOptions& options);

}  // namespace detail

namespace layers {

/// Normalizes each feature over all other axes: while training by the batch's statistics, and otherwise by their
/// moving averages. An optimizer's step updates those.
template <Floating T, Dim... Dims>
Tensor<T, Dims...> batch_normalization(Tensor<T, Dims...> inputs, const BatchNormOptions& options = {},
                                       Location where = {}) {
  const detail::LayerScope scope(inputs, "batch_normalization", options.name, options.reuse, where);
  const Tensor<T> x(inputs, where);
  const int rank = x.shape().rank();
  const int axis = detail::normalized_axis(x, options.axis, "batch_normalization", where);
  const Dim features = scope.positive(x.shape()[axis], "the known size of the features' axis");
  detail::require_share("batch_normalization's momentum", options.momentum, where);
  detail::require_not_negative("batch_normalization's epsilon", options.epsilon, where);
  const detail::Affine<T> affine(features, options);
  const Variable<T> moving_mean = detail::moving_statistic<T>("moving_mean", features, zeros_initializer());
  const Variable<T> moving_variance = detail::moving_statistic<T>("moving_variance", features, ones_initializer());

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
  const detail::Deviations<T> batch(x, Axes(others));
  std::optional<detail::MovingStatistics> updates;
  const auto flat = [&](const Tensor<T>& kept) { return detail::as_asked<T>(kept, x, {.axis = Axes(others)}, {}); };
  if (options.trainable) {
    updates = detail::built_in<&detail::move_statistics<T>>(
        moving_mean, moving_variance, {flat(batch.mean), flat(batch.variance)}, detail::count_along(x, Axes(others)),
        options.fused && rank == 4, options);
  }
  const auto chosen = [&](const Tensor<T>& own, const Tensor<T>& otherwise) {
    return along_axis(weft::where(options.training.tensor(), flat(own), otherwise));
  };
  Tensor<T> result = options.training.varies() ? normalize(x - chosen(batch.origin, moving_mean),
                                                           chosen(batch.residual, zeros<T>({features})),
                                                           chosen(batch.variance, moving_variance))
                                               : normalize(batch.deviations, batch.residual, batch.variance);
  if (!updates) return result;
  detail::update_with_training(detail::edge_of(batch.variance), *updates);
  if (updates->assignments[0]->node->body == nullptr) return result;
  const ControlDependencies after(detail::wrap_all(updates->assignments));
  return identity(result);
}

/// Normalizes each example over its last axes, the same way in training and after.
template <Floating T, Dim... Dims>
Tensor<T, Dims...> layer_normalization(Tensor<T, Dims...> inputs, const LayerNormOptions& options = {},
                                       Location where = {}) {
  const detail::LayerScope scope(inputs, "layer_normalization", options.name, options.reuse, where);
  const Tensor<T> x(inputs, where);
  detail::require_not_negative("layer_normalization's epsilon", options.epsilon, where);
  const detail::Affine<T> affine(scope.depth_of(x, 2), options);
  std::vector<Dim> axes;
  for (int axis = detail::normalized_axis(x, options.begin_norm_axis, "layer_normalization", where);
       axis < x.shape().rank(); ++axis)
    axes.push_back(axis);
  const detail::Deviations<T> spread(x, Axes(axes));
  return nn::batch_normalization(spread.deviations, spread.residual, spread.variance, affine.beta, affine.gamma,
                                 options.epsilon);
}

}  // namespace layers
}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/layers/normalization.ipp"
#endif
