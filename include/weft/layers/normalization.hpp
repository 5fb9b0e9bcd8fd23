#pragma once

#include <string>

#include "weft/layers/layer.hpp"
#include "weft/ops/hyperparameter.hpp"
#include "weft/ops/statistics.hpp"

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

template <class T>
Tensor<T> batch_normalization_layer(const Tensor<T>& inputs, const layers::BatchNormOptions& options, Location where);

template <class T>
Tensor<T> layer_normalization_layer(const Tensor<T>& inputs, const layers::LayerNormOptions& options, Location where);

}  // namespace detail

namespace layers {

/// Normalizes each feature over all other axes: while training by the batch's statistics, and otherwise by their
/// moving averages. An optimizer's step updates those.
template <Floating T, Dim... Dims>
Tensor<T, Dims...> batch_normalization(Tensor<T, Dims...> inputs, const BatchNormOptions& options = {},
                                       Location where = {}) {
  return detail::built_in<&detail::batch_normalization_layer<T>>(inputs, options, where);
}

/// Normalizes each example over its last axes, the same way in training and after.
template <Floating T, Dim... Dims>
Tensor<T, Dims...> layer_normalization(Tensor<T, Dims...> inputs, const LayerNormOptions& options = {},
                                       Location where = {}) {
  return detail::built_in<&detail::layer_normalization_layer<T>>(inputs, options, where);
}

}  // namespace layers
}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/layers/normalization.ipp"
#endif
