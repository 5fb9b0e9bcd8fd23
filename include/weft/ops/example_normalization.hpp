#pragma once

#include <string>

#include "weft/core/axes.hpp"
#include "weft/graph/builder.hpp"

// Normalizations of each example by statistics of its own features.
namespace weft {
namespace nn {

/// The keyword arguments of `rms_normalization`.
struct RMSNormalizationOptions {
  /// The axes that the mean is taken over.
  Axes axis = -1;
  /// If given, multiplies the result.
  AnyTensor scale{};
  /// Is added to the mean of the squares.
  double epsilon = 1e-6;
  std::string name{};
};

/// The keyword arguments of `group_normalization`.
struct GroupNormalizationOptions {
  /// If given, multiplies the result; usually a value for each channel.
  AnyTensor scale{};
  /// If given, is added after that.
  AnyTensor offset{};
  /// Is added to the variance. The default is Keras's; PyTorch's is 1e-5.
  double epsilon = 0.001;
  std::string name{};
};

}  // namespace nn

namespace detail {

template <class T>
Tensor<T> normalize_rms(const Tensor<T>& x, const nn::RMSNormalizationOptions& options, Location where);

template <class T>
Tensor<T> normalize_groups(const Tensor<T>& x, Dim groups, const nn::GroupNormalizationOptions& options,
                           Location where);

}  // namespace detail

namespace nn {

/// `x / sqrt(mean(x * x) + epsilon) * scale`, by default along the last axis.
template <Floating T, Dim... Dims>
Tensor<T, Dims...> rms_normalization(Tensor<T, Dims...> x, const RMSNormalizationOptions& options = {},
                                     Location where = {}) {
  return detail::built_in<&detail::normalize_rms<T>>(x, options, where);
}

/// Splits the channels, which are the last axis, into `groups` of neighbours, and gives each group of each example mean
/// 0 and variance 1. With a group for each channel, this is instance normalization.
template <Floating T, Dim... Dims>
Tensor<T, Dims...> group_normalization(Tensor<T, Dims...> x, Dim groups, const GroupNormalizationOptions& options = {},
                                       Location where = {}) {
  return detail::built_in<&detail::normalize_groups<T>>(x, groups, options, where);
}

}  // namespace nn
}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/example_normalization.ipp"
#endif
