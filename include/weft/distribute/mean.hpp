#pragma once

#include <utility>

#include "weft/distribute/mean_ops.hpp"
#include "weft/graph/walk.hpp"
#include "weft/layers/metrics.hpp"
#include "weft/ops/hyperparameter.hpp"
#include "weft/ops/reshape.hpp"

namespace weft::distribute {

/// The weighted mean over all ranks of a tensor of fully defined shape. All ranks must run it, and it has no gradient.
template <Floating T, Dim... Dims>
Tensor<T, Dims...> mean(Tensor<T, Dims...> x, const Hyperparameter& weight = 1, Name name = {}) {
  if (!x.shape().is_fully_defined())
    detail::fail("a mean over ranks needs a fully defined shape, not ", x.shape(), " (at ", name.location(), ")");
  const auto in_its_graph = x.graph().as_default();
  const detail::OpScope scope(detail::edge_of(x), name.value_or("mean_over_ranks"));
  const detail::Node& start =
      detail::start_mean({dtype_of<T>, {x.shape()}}, detail::edge_of(weight.as<double>()), {detail::edge_of(x)});
  return identity(detail::Handles::wrap<Tensor<T, Dims...>>(detail::finish_mean(start)[0]), scope.result());
}

/// A metric's value over all that any rank has counted. All ranks must run it.
inline Scalar<double> mean(const metrics::Metric& metric, Name name = {}) {
  const auto in_its_graph = metric.value.graph().as_default();
  const detail::OpScope scope(detail::edge_of(metric.value), name.value_or("mean_over_ranks"));
  const detail::Nodes nodes =
      detail::ancestors({detail::edge_of(metric.value)->node}, [](const detail::Node& node, detail::Nodes& next) {
        for (const detail::Edge input : node.inputs) next.push_back(input->node);
      });
  // A metric is a ratio of its counters, so it can be computed again from their means over the ranks.
  detail::Table<detail::Edge, detail::Edge> pooled;
  for (const detail::Node* node : nodes) {
    detail::Edges inputs;
    for (const detail::Edge input : node->inputs) inputs.push_back(pooled.at(input));
    detail::Edge result = node->output();
    if (node->traits().is_variable) {
      result = detail::edge_of(mean(detail::Handles::wrap(result).as<double>()));
    } else if (!inputs.empty()) {
      result = detail::copy_node(*node, node->op, std::move(inputs)).output();
    }
    pooled.add(node->output(), result);
  }
  return identity(detail::Handles::wrap<Scalar<double>>(pooled.at(detail::edge_of(metric.value))), scope.result());
}

}  // namespace weft::distribute
