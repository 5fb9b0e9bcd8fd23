#pragma once

#include <cstdint>
#include <string>

#include "weft/graph_def/import_windows.hpp"
#include "weft/graph_def/row.hpp"
#include "weft/model/networks.hpp"
#include "weft/ops/cross_entropy.hpp"

// Biases, normalization and losses.
namespace weft::detail::imports {

/// The outputs are the result, the new running mean and variance, and the mean and the biased variance that were used.
/// Version 3 has a sixth, which is a GPU's workspace.
inline Results fused_batch_norm(const TfNode& n) {
  const DataFormat format(n);
  if (!n[0].has_rank()) n[0].set_shape(Shape::unknown(n.attr<std::string>("data_format", "").size() == 5 ? 5 : 4));
  if (n[0].rank() != 4 && n[0].rank() != 5) fail("the input must have 4 or 5 axes, but has shape ", n[0].shape());
  const Value x = format.to_weft(n[0]), scale = n[1].set_shape({x.size(-1)}), offset = n[2].set_shape({x.size(-1)});
  const float epsilon = n.attr("epsilon", 1e-4F), share = n.attr("exponential_avg_factor", 1.F);
  const Value old_mean = stop_gradient(n[3]), old_variance = stop_gradient(n[4]);
  Results results;
  if (n.attr("is_training", true)) {
    const untyped::Moments batch(x, x.rank() == 4 ? Axes{0, 1, 2} : Axes{0, 1, 2, 3});
    const Value mean = flatten(batch.mean), variance = flatten(batch.variance);
    const Value count = cast(element_count(x), x.dtype()) / cast(size_along(x, -1), x.dtype());
    const auto moved = [&](const Value& old, const Value& now) {
      return share == 1 ? now : (1 - share) * old + share * now;
    };
    results = {batch.normalized(offset, scale, epsilon), moved(old_mean, mean),
               moved(old_variance, variance * (count / maximum(count - 1, 1))), mean, variance};
  } else {
    const Value y = batch_normalization(x, old_mean, old_variance, offset, scale, epsilon);
    // Beside other outputs the result would be copied, which also keeps it from being fused with its neighbours.
    if (!n.imported().wants(1)) return format.from_weft(y);
    results = {y, old_mean, old_variance, old_mean, old_variance};
  }
  results[0] = format.from_weft(results[0]);
  if (n.type().ends_with("V3")) results.push_back(scalar_like(x, 0));
  return results;
}

/// The loss of each row, and its gradient.
inline Results cross_entropy_of_rows(const TfNode& n) {
  const bool is_sparse = n.type().starts_with("Sparse");
  const Value labels = is_sparse ? Value(index_edge(n[1])) : n.input(1, n[0].dtype());
  const auto op = [&]<class T>(T /*zero*/) {
    if (!is_sparse) return op_for<T, T>(CrossEntropy{});
    return labels.dtype() == DType::int32 ? op_for<T, std::int32_t>(CrossEntropy{})
                                          : op_for<T, std::int64_t>(CrossEntropy{});
  };
  const Value loss = add_value(dispatch("cross entropy", n[0].dtype(), floating_dtypes, op), {n[0], labels});
  return {loss, loss.edge()->node->output(1)};
}

inline void add_nn_ops(const Rows& rows) {
  using Node = const TfNode&;
  rows.add({"BiasAdd", "BiasAddV1"}, [](Node n) {
    const DataFormat format(n);
    return format.from_weft(bias_add(format.to_weft(n[0]), n[1]));
  });
  rows.add("Softmax", [](Node n) { return softmax(n[0]); });
  rows.add("LogSoftmax", [](Node n) { return log_softmax(n[0]); });
  rows.add({"SoftmaxCrossEntropyWithLogits", "SparseSoftmaxCrossEntropyWithLogits"}, &cross_entropy_of_rows);
  rows.add({"FusedBatchNorm", "FusedBatchNormV2", "FusedBatchNormV3"}, &fused_batch_norm);
  rows.add("BatchNormWithGlobalNormalization", [](Node n) {
    const Value scale = n.attr<bool>("scale_after_normalization") ? n[4] : Value();
    return batch_normalization(n[0], n[1], n[2], n[3], scale, n.attr<float>("variance_epsilon"));
  });
  rows.add("LRN", [](Node n) {
    const Dim radius = n.attr<std::int32_t>("depth_radius", 5);
    return local_response_normalization(n[0].set_shape(Shape::unknown(4)), radius, radius, n.attr("bias", 1.F),
                                        n.attr("alpha", 1.F), n.attr("beta", 0.5F));
  });
  rows.add("AdjustContrastv2", [](Node n) {
    const Value mean = reduce_mean(n[0], {-3, -2}, true);
    return (n[0] - mean) * n.scalar(1) + mean;
  });
}

}  // namespace weft::detail::imports
