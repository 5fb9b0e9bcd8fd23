#pragma once

#include "weft/ops/example_normalization.hpp"
#include "weft/ops/hyperparameter.hpp"
#include "weft/ops/last_axis.hpp"
#include "weft/ops/normalization.hpp"
#include "weft/ops/statistics.hpp"

namespace weft::detail {

template <class T>
Tensor<T> normalize_rms(const Tensor<T>& x, const nn::RMSNormalizationOptions& options, Location where) {
  require_in(not_negative, "rms_normalization's epsilon", options.epsilon, where);
  const OpScope scope(edge_of(x, where), Name(options.name, where).value_or("rms_normalization"));
  const Tensor<T> mean_square = reduce_mean(square(x), {.axis = options.axis, .keepdims = true});
  const Tensor<T> factor = rsqrt(mean_square + options.epsilon);
  if (!options.scale) return multiply(x, factor, scope.result());
  return multiply(x * factor, options.scale.as<T>(where), scope.result());
}

template <class T>
Tensor<T> normalize_groups(const Tensor<T>& x, Dim groups, const nn::GroupNormalizationOptions& options,
                           Location where) {
  require_in(not_negative, "group_normalization's epsilon", options.epsilon, where);
  const OpScope scope(edge_of(x, where), Name(options.name, where).value_or("group_normalization"));
  const Deviations<T> spread(Handles::wrap<Tensor<T>>(add_reshape("Reshape", {edge_of(x)}, ChannelGroups{groups})),
                             {1, 3});
  const Tensor<T> grouped =
      nn::batch_normalization(spread.deviations, spread.residual, spread.variance, {}, {}, options.epsilon);
  auto result = Handles::wrap<Tensor<T>>(reshape_like(edge_of(grouped), edge_of(x)));
  if (options.scale) result = result * options.scale.as<T>(where);
  if (options.offset) result = result + options.offset.as<T>(where);
  return identity(result, scope.result());
}

}  // namespace weft::detail
