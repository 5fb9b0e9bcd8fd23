#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <string>
#include <unordered_set>
#include <utility>
#include <vector>

#include "weft/distribute/gradient_buckets.hpp"
#include "weft/distribute/variable_ops.hpp"
#include "weft/train/optimizer.hpp"
#include "weft/variable/statistics.hpp"

namespace weft {
namespace detail {

/// The floating variables that a step writes and that are neither trainable nor among the `others`.
inline Edges statistics_written_by(const Node& step, std::unordered_set<Edge> others) {
  Edges statistics;
  for (const Node* node : computation_of({&step})) {
    for (std::size_t i = 0; i < node->inputs.size(); ++i) {
      const Edge input = node->inputs[i];
      if (!writes_variable(node->op->use(i)) || !is_floating(input->dtype) || VariableOp::of(input).trainable) continue;
      if (others.insert(input).second) statistics.push_back(input);
    }
  }
  return statistics;
}

/// The moving statistics behind some tensors, by their places among the `variables`.
inline std::vector<MomentPair> moments_among(const Edges& variables, const Edges& tensors) {
  std::vector<MomentPair> pairs;
  Set<Edge> seen;
  for (const MovingStatistics& statistics : statistics_behind(tensors)) {
    const auto place = [&](std::size_t i) {
      return static_cast<std::size_t>(std::ranges::find(variables, statistics.assignments[i]->node->inputs[0]) -
                                      variables.begin());
    };
    if (place(0) < variables.size() && statistics.momentum < 1 && seen.add(variables[place(0)]))
      pairs.push_back({place(0), place(1), statistics.momentum});
  }
  return pairs;
}

/// Follows a step on this rank with what makes the ranks' variables the same again.
inline Operation synchronized(const Node& step, const Edges& causes, const Edges& trained, const Edges& optimizer_state,
                              Nodes means, Location where) {
  GraphStore& graph = *step.graph;
  const Edge weight = means.back()->inputs[0]->node->inputs[0];
  const OpScope scope(graph, {"synchronize", where});
  Nodes parts = std::move(means);
  parts.push_back(&step);

  Edges served = trained;
  served.remove_if([](Edge variable) { return owner_of(variable) == every_rank; });
  if (!served.empty()) {
    parts.push_back(&add_node(graph, make_op<ShareVariables>(served.size()), served, {}, parts));
    graph.with<ServerState>(
        [&](ServerState& state) { state.variables.insert(optimizer_state.begin(), optimizer_state.end()); });
  }

  std::unordered_set<Edge> others(trained.begin(), trained.end());
  others.insert(optimizer_state.begin(), optimizer_state.end());
  for (const Collected& local : collected(graph, GraphKeys::local_variables)) others.insert(local.tensor);
  if (Edges inputs = statistics_written_by(step, std::move(others)); !inputs.empty()) {
    OpPtr average = make_op<AverageVariablesOp>(AverageVariables{moments_among(inputs, causes)}, inputs.size());
    inputs.push_back(weight);
    parts.push_back(&add_node(graph, std::move(average), inputs, {}, parts));
  }
  return Operation(add_node(graph, op_for(NoOp{}), {}, scope.result(), std::move(parts)));
}

}  // namespace detail

namespace distribute {

/// The keyword arguments of a DistributedOptimizer.
struct DistributedOptions {
  /// What this rank's loss is a mean over. By default, the divisor of the mean that the loss ends in.
  std::optional<Hyperparameter> examples{};
  /// Gradients are sent once this many bytes of them are ready.
  std::size_t bucket_bytes = std::size_t{2} << 20U;
};

/// Has an optimizer step along the mean gradient of all ranks' examples. All ranks must run each step. The first in a
/// session gives them the chief's variables. A variable on the job "ps" is updated by its task alone.
template <class Inner>
  requires requires(Inner inner) { inner.variables(); }
class DistributedOptimizer {
 public:
  /// Takes the steps of `optimizer` with the mean of all ranks' gradients.
  explicit DistributedOptimizer(Inner optimizer, DistributedOptions options = {})
      : inner_(std::move(optimizer)), options_(std::move(options)) {
    detail::Link::get();
  }

  /// An operation that takes one step to lower the mean of the ranks' `loss`.
  template <Floating T, Dim... Dims>
  Operation minimize(Tensor<T, Dims...> loss, const train::MinimizeOptions& options = {}, Location where = {}) {
    // To skip a step together, all ranks must see all gradients.
    return step(mean_gradients<T>(loss, {options.var_list}, !options.skip_non_finite, where), {detail::edge_of(loss)},
                {options.global_step, options.name, options.skip_non_finite, options.update_statistics}, where);
  }

  /// The first half of `minimize`: the mean gradients, which are the same on all ranks and may be edited.
  template <Floating T, Dim... Dims>
  train::GradientPairs<T> compute_gradients(Tensor<T, Dims...> loss, const train::ComputeGradientsOptions& options = {},
                                            Location where = {}) const {
    return mean_gradients<T>(loss, options, false, where);
  }

  /// The second half of `minimize`, for gradients that come from `compute_gradients`.
  template <Floating T>
  Operation apply_gradients(const train::GradientPairs<T>& pairs, const train::ApplyGradientsOptions& options = {},
                            Location where = {}) {
    return step(pairs, {}, options, where);
  }

  /// The optimizer's state for a variable under a name; empty if it has none, or another rank owns the variable.
  template <Floating T, Dim... Dims>
  Variable<T> get_slot(const Variable<T, Dims...>& variable, const std::string& name) const {
    return inner_.get_slot(variable, name);
  }

  /// The variables that the optimizer has made on this rank.
  const std::vector<AnyVariable>& variables() const { return inner_.variables(); }

 private:
  template <class T>
  train::GradientPairs<T> mean_gradients(const Tensor<T>& loss, const train::ComputeGradientsOptions& options,
                                         bool to_owners, Location where) const {
    const auto in_its_graph = loss.graph().as_default();
    const detail::Edge weight = options_.examples ? detail::edge_of(options_.examples->template as<double>(where))
                                                  : detail::count_examples(detail::edge_of(loss), where);
    detail::Edges sources = detail::edges_of(detail::variables_to_train(options.var_list, where), where);
    sources.remove_if([](detail::Edge variable) { return variable->dtype != dtype_of<T>; });
    detail::GradientBuckets buckets(detail::edge_of(loss), sources, weight, options_.bucket_bytes, to_owners);
    const detail::Backprop::Watcher watcher = [&](const detail::Node& node, const detail::Backprop& sweep) {
      buckets.after_passing(node, sweep);
    };
    train::GradientPairs<T> pairs = detail::built_in<&detail::gradient_pairs<T>>(loss, options, where, watcher);

    const detail::OpScope scope(detail::edge_of(loss), {"mean_gradients", where});
    for (const auto& [gradient, variable] : pairs) {
      if (gradient) buckets.add(detail::edge_of(variable), detail::edge_of(gradient));
    }
    const auto means = buckets.finish();
    for (auto& [gradient, variable] : pairs) {
      if (gradient) gradient = detail::Handles::wrap<Tensor<T>>(means.at(detail::edge_of(variable)));
    }
    return pairs;
  }

  template <class T>
  Operation step(const train::GradientPairs<T>& pairs, const detail::Edges& causes,
                 const train::ApplyGradientsOptions& options, Location where) {
    detail::Edges gradients, trained;
    for (const auto& [gradient, variable] : pairs) {
      if (!gradient) continue;
      gradients.push_back(detail::edge_of(gradient));
      trained.push_back(detail::edge_of(variable));
    }
    detail::Nodes means = detail::computation_of(detail::nodes_of(gradients));
    means.remove_if([](const detail::Node* node) { return !node->op->is<detail::FinishMean>(); });
    if (means.empty() && !gradients.empty())
      detail::fail("these gradients are this rank's alone; get them from the DistributedOptimizer (at ", where, ")");
    const Operation local =
        detail::OptimizerAccess::step_along(inner_, pairs, causes, options, where, &detail::is_remote);
    gradients.insert(gradients.end(), causes.begin(), causes.end());
    return detail::synchronized(node_of(local), gradients, trained, detail::edges_of(variables(), where),
                                std::move(means), where);
  }

  Inner inner_;
  DistributedOptions options_;
};

}  // namespace distribute
}  // namespace weft
