#pragma once

#include <utility>

#include "weft/train/adam.hpp"

namespace weft::train {

WEFT_INLINE AdamOptimizer::AdamOptimizer(Hyperparameter learning_rate, const AdamOptions& options, Location where)
    : AdamOptimizer(std::move(learning_rate),
                    {0, options.beta1, options.beta2, options.epsilon, options.epsilon_placement, {}, options.name},
                    where, 0) {}

WEFT_INLINE AdamOptimizer::AdamOptimizer(Hyperparameter learning_rate, const AdamWOptions& options, Location where,
                                         int /*with decay*/)
    : Optimizer(options.name), learning_rate_(std::move(learning_rate)), options_(options) {
  detail::require_in(detail::zero_to_below_one, "Adam's beta1", options.beta1, where);
  detail::require_in(detail::zero_to_below_one, "Adam's beta2", options.beta2, where);
  detail::require_in(detail::not_negative, "Adam's epsilon", options.epsilon, where);
  detail::require_in(detail::not_negative, "the weight decay", options.weight_decay, where);
}

WEFT_INLINE AdamWOptimizer::AdamWOptimizer(Hyperparameter learning_rate, const AdamWOptions& options, Location where)
    : AdamOptimizer(std::move(learning_rate), options, where, 0) {}

}  // namespace weft::train
