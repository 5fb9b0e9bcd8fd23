#pragma once

#include <concepts>
#include <optional>
#include <string>

#include "weft/layers/activation.hpp"
#include "weft/layers/arg_scope.hpp"
#include "weft/ops/arguments.hpp"
#include "weft/ops/normalization.hpp"
#include "weft/ops/sliding_window.hpp"
#include "weft/variable/get_variable.hpp"

// What layers have in common.
namespace weft {
namespace layers {

/// Whether a layer is training: a bool, or a scalar tensor that says so in each run.
class Training {
 public:
  /// Not stated, which counts as inference.
  Training() = default;
  /// Training or inference, decided when the graph is built.
  template <std::same_as<bool> B> Training(B always) : always_(always) {}
  /// Training or inference, decided in each run by a scalar tensor.
  template <TensorLike X>
    requires std::same_as<detail::ValueOf<X>, bool>
  Training(const X& tensor, Location where = {}) : tensor_(Scalar<bool>(tensor, where)) {}

  /// Whether it is a tensor.
  bool varies() const { return bool(tensor_); }
  /// Whether it is plain false, or not stated.
  bool never() const { return !varies() && !always_.value_or(false); }
  /// Whether a bool or a tensor was given.
  bool is_stated() const { return varies() || always_.has_value(); }
  /// The tensor, if it varies.
  Scalar<bool> tensor() const { return Scalar<bool>(tensor_); }

 private:
  std::optional<bool> always_;
  AnyTensor tensor_;
};

}  // namespace layers

namespace detail {

/// Puts new ops into the graph of a tensor, and down to the user's line.
struct CallSite {
  CallSite(const AnyTensor& input, Location where);

  Scoped<Graph> as_default;
  Scoped<Site> site;
};

/// The variable scope of a layer, named as tf.layers names it. One that is to find its variables does not count on to
/// a new name.
VariableScope layer_variable_scope(const std::string& kind, const std::string& name, Reuse reuse, Location where = {});

/// The scopes of one call of a layer, and the checks of its arguments.
class LayerScope {
 public:
  LayerScope(const AnyTensor& input, const char* kind, const std::string& name, Reuse reuse, Location where);

  /// Throws unless `size`, which the argument `what` gave, is positive.
  Dim positive(Dim size, const char* what) const;

  /// The shape of a filter with a window of `kernel_size` along so many axes.
  Shape filter_shape(int axes, const SpatialSizes& kernel_size, Dim in, Dim out) const;

  /// The size of the last axis of an input, which must have from `least` to `most` axes.
  Dim depth_of(const AnyTensor& input, int least, int most = max_rank) const;

 private:
  const char* kind_;
  Location where_;
  CallSite site_;
  VariableScope variables_;
};

template <class T, class Options> Tensor<T> kernel_for(const char* name, const Shape& shape, const Options& options) {
  return weft::get_variable<T>(name, shape, options.kernel_initializer,
                               {options.trainable, options.kernel_regularizer});
}

/// What follows a layer's product: the bias or the normalizer, and the activation.
template <class T, class Options> Tensor<T> bias_and_activate(Tensor<T> x, const Options& options) {
  if (options.use_bias && !options.normalizer) {
    const Initializer initializer = options.bias_initializer ? options.bias_initializer : zeros_initializer();
    x = nn::bias_add(
        x, weft::get_variable<T>("bias", {x.shape()[-1]}, initializer, {options.trainable, options.bias_regularizer}));
  }
  return options.activation(options.normalizer(x));
}

}  // namespace detail
}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/layers/layer.ipp"
#endif
