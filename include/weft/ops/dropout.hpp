#pragma once

#include <concepts>
#include <optional>
#include <string>

#include "weft/ops/hyperparameter.hpp"
#include "weft/ops/operators.hpp"
#include "weft/ops/random.hpp"

namespace weft {
namespace nn {

/// The keyword arguments of `dropout`.
struct DropoutOptions {
  /// The probability of dropping an element, in place of `keep_prob`.
  std::optional<Hyperparameter> rate{};
  /// The shape of the mask, which is broadcast to the input; `None` stands for the input's own size.
  Shape noise_shape = Shape::unknown();
  Seed seed{};
  std::string name{};
};

}  // namespace nn

namespace detail {

template <class T, class... Context> void require_dropout_rate(T rate, const Context&... context) {
  if (!(rate >= 0 && rate < 1))
    fail("the dropout rate, or 1 - keep_prob, must be in [0, 1), but is ", rate, context...);
}

/// Uniform in [0, 1). Its name tells an exporter that.
template <class T> struct DropoutNoise : Uniform<T> {
  static constexpr auto name = "DropoutNoise";
};

/// Passes on a rate that is known only in a run, after checking it.
struct DropoutRate {};

template <class T> Tensor<T> add_dropout(const Tensor<T>& x, const nn::DropoutOptions& options, Location where);

}  // namespace detail

namespace nn {

/// Sets each element to zero with probability `options.rate`, and scales the rest by `1 / (1 - rate)`.
template <Floating T, Dim... Dims>
Tensor<T, Dims...> dropout(Tensor<T, Dims...> x, const DropoutOptions& options, Location where = {}) {
  return detail::built_in<&detail::add_dropout<T>>(x, options, where);
}

/// Keeps each element with probability `keep_prob`, a number or a scalar tensor, as in TensorFlow 1.
template <Floating T, Dim... Dims, std::convertible_to<Hyperparameter> KeepProb>
Tensor<T, Dims...> dropout(Tensor<T, Dims...> x, const KeepProb& keep_prob, DropoutOptions options = {},
                           Location where = {}) {
  if (options.rate) detail::fail("dropout takes keep_prob or a rate, not both (at ", where, ")");
  const detail::Scoped<detail::Site> site(detail::edge_of(x, where)->node->graph, {where});
  const Hyperparameter& keep = keep_prob;
  options.rate = keep.number() ? Hyperparameter(1 - *keep.number()) : Hyperparameter(1 - keep.as<T>(), where);
  return dropout(x, options, where);
}

}  // namespace nn
}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/dropout.ipp"
#endif
