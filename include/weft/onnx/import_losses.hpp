#pragma once

#include <string>

#include "weft/model/networks.hpp"
#include "weft/onnx/choice.hpp"
#include "weft/onnx/node.hpp"

namespace weft::detail::onnx {

/// The loss of log probabilities whose classes come last, with the node's labels, weights and attributes.
inline Value negative_log_likelihood(const OnnxNode& n, const Value& log_probabilities) {
  const DType dtype = log_probabilities.dtype();
  const Value labels = cast(index_edge(n[1].set_shape(without_axis(log_probabilities.shape(), -1))), DType::int64);
  const Value counts = n.has_attr("ignore_index") ? labels != n.attr<Dim>("ignore_index")
                                                  : broadcast_like(scalar(DType::boolean, 1), labels);
  const Value classes = where(counts, labels, 0);
  const Value picked = squeeze(gather(log_probabilities, expand_dims(classes, -1), labels.rank(), labels.rank()), -1);
  const Value weights = n.has(2)
                            ? where(counts, gather(n.statistic(2).set_shape({log_probabilities.size(-1)}), classes), 0)
                            : cast(counts, dtype);
  const Value losses = where(counts, -picked * weights, 0);
  const std::string reduction = choice(n, "reduction", {"mean", "sum", "none"});
  if (reduction == "none") return losses;
  return reduction == "sum" ? reduce_sum(losses) : reduce_sum(losses) / reduce_sum(weights);
}

inline void add_loss_ops(OnnxTable& table) {
  table["NegativeLogLikelihoodLoss"] = [](const OnnxNode& n) -> Values {
    return negative_log_likelihood(n, channels_last(n[0]));
  };
  table["SoftmaxCrossEntropyLoss"] = [](const OnnxNode& n) -> Values {
    const Value log_probabilities = log_softmax(channels_last(n[0]));
    return {negative_log_likelihood(n, log_probabilities), channels_first(log_probabilities)};
  };
}

}  // namespace weft::detail::onnx
