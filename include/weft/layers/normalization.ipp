#pragma once

#include "weft/layers/normalization.hpp"

namespace weft {

namespace detail {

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

}  // namespace detail

}  // namespace weft
