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
  /// Whether images and volumes average the unbiased variance, as TensorFlow's fused kernel does.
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

/// The keyword arguments of `group_normalization`.
struct GroupNormOptions {
  static constexpr bool has_scoped_defaults = true;
  /// Is added to the variance. The default is Keras's; PyTorch's is 1e-5.
  double epsilon = detail::inherited(&GroupNormOptions::epsilon, 0.001);
  /// Whether to add "beta", which has a value for each channel.
  bool center = detail::inherited(&GroupNormOptions::center, true);
  /// Whether to multiply by "gamma", likewise.
  bool scale = detail::inherited(&GroupNormOptions::scale, true);
  Initializer beta_initializer = detail::inherited(&GroupNormOptions::beta_initializer);
  Initializer gamma_initializer = detail::inherited(&GroupNormOptions::gamma_initializer);
  Regularizer beta_regularizer = detail::inherited(&GroupNormOptions::beta_regularizer);
  Regularizer gamma_regularizer = detail::inherited(&GroupNormOptions::gamma_regularizer);
  bool trainable = detail::inherited(&GroupNormOptions::trainable, true);
  std::string name{};
  Reuse reuse = detail::inherited(&GroupNormOptions::reuse, Reuse::no);
};

/// The keyword arguments of `rms_normalization`.
struct RMSNormOptions {
  static constexpr bool has_scoped_defaults = true;
  /// Is added to the mean of the squares.
  double epsilon = detail::inherited(&RMSNormOptions::epsilon, 1e-6);
  /// Whether to multiply by "gamma", which runs along the last axis.
  bool scale = detail::inherited(&RMSNormOptions::scale, true);
  Initializer gamma_initializer = detail::inherited(&RMSNormOptions::gamma_initializer);
  Regularizer gamma_regularizer = detail::inherited(&RMSNormOptions::gamma_regularizer);
  bool trainable = detail::inherited(&RMSNormOptions::trainable, true);
  std::string name{};
  Reuse reuse = detail::inherited(&RMSNormOptions::reuse, Reuse::no);
};

}  // namespace layers

namespace detail {

template <class T>
Tensor<T> batch_normalization_layer(const Tensor<T>& inputs, const layers::BatchNormOptions& options, Location where);

template <class T>
Tensor<T> layer_normalization_layer(const Tensor<T>& inputs, const layers::LayerNormOptions& options, Location where);

template <class T>
Tensor<T> group_normalization_layer(const Tensor<T>& inputs, Dim groups, const layers::GroupNormOptions& options,
                                    Location where);

template <class T>
Tensor<T> rms_normalization_layer(const Tensor<T>& inputs, const layers::RMSNormOptions& options, Location where);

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

/// Normalizes each of so many groups of channels of each example, over all its pixels.
template <Floating T, Dim... Dims>
Tensor<T, Dims...> group_normalization(Tensor<T, Dims...> inputs, Dim groups, const GroupNormOptions& options = {},
                                       Location where = {}) {
  return detail::built_in<&detail::group_normalization_layer<T>>(inputs, groups, options, where);
}

/// Divides by the root of the mean square along the last axis, and multiplies by a learned scale.
template <Floating T, Dim... Dims>
Tensor<T, Dims...> rms_normalization(Tensor<T, Dims...> inputs, const RMSNormOptions& options = {},
                                     Location where = {}) {
  return detail::built_in<&detail::rms_normalization_layer<T>>(inputs, options, where);
}

}  // namespace layers
}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/layers/normalization.ipp"
#endif
