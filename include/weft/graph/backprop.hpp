#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

#include "weft/graph/elementwise.hpp"
#include "weft/graph/node_table.hpp"
#include "weft/graph/variant.hpp"
#include "weft/graph/walk.hpp"

namespace weft::detail {

/// One backward sweep over the graph, which adds the nodes of the gradients.
class Backprop {
 public:
  /// Is called when the sweep has passed a node, so that it can add nodes at that place of the backward pass.
  using Watcher = Closure<void(const Node&, const Backprop&)>;

  /// Gradients flow to the `sources`, and through none of the `stops`.
  Backprop(const Edges& targets, const Edges& sources, const Edges& stops = {}) : sources_(sources), stops_(stops) {
    std::size_t first_id = ~std::size_t{0};
    for (const Edge source : sources) first_id = std::min(first_id, source->node->id);
    nodes_ = ancestors(nodes_of(targets), [&](const Node& node, Nodes& next) {
      for (const Edge input : node.inputs) {
        if (input->node->id >= first_id && !stops_.contains(input)) next.push_back(input->node);
      }
    });
    connected_ = sources_;
    for_each_node(nodes_, [this](const Node& node) {
      const List<bool> wanted = wanted_inputs(node);
      if (!wanted.contains(true)) return;
      for (const Output& output : node.outputs) {
        if (!stops_.contains(&output)) connected_.add(&output);
      }
    });
  }

  /// Adds to the gradient that has reached a tensor.
  void accumulate(Edge tensor, Edge gradient) {
    if (gradient == nullptr || !is_connected(tensor)) return;
    gradient = visible_stand_in(gradient);
    const Edge so_far = gradients_.get(tensor);
    gradients_[tensor] = so_far == nullptr ? gradient : add_gradients(so_far, gradient);
  }

  void sweep(const Watcher& watcher = {}) {
    if (nodes_.empty()) return;
    const GraphStore* graph = nodes_[0]->graph;
    // Gradients read what the forward ops read, whatever control dependencies they are built under.
    const Scoped<ControlInputs> same_reads(graph, {Scoped<ControlInputs>::current(graph).nodes, false});
    const std::string prefix = Scoped<NamePrefix>::current(graph).text;
    for_each_node_backwards(nodes_, 0, nodes_.size(), [&](const Node& node) {
      // The copy of a body is named in this scope already. Repeating that would double the names with each level.
      const std::string_view name = node.name;
      const Scoped<NamePrefix> names(graph, {concat(name.starts_with(prefix) ? "" : prefix, name, "_grad/")});
      const Scoped<Site> site(graph, {node.location});
      try {
        pass_back(node);
      } catch (Error& error) {
        node.blame(error);
        error.add_context("in the gradient of ", "");
        throw;
      }
      if (watcher) watcher(node, *this);
    });
  }

  /// The gradient of a source, or null if none has reached it.
  Edge gradient(Edge tensor) const { return gradients_.get(tensor); }

 private:
  bool is_connected(Edge tensor) const { return carries_gradient(tensor->dtype) && connected_.contains(tensor); }

  List<bool> wanted_inputs(const Node& node) const {
    List<bool> wanted(node.inputs.size());
    for (std::size_t i = 0; i < wanted.size(); ++i) {
      const Use use = node.op->use(i);
      wanted[i] = use != Use::shape && use != Use::update && use != Use::overwrite && is_connected(node.inputs[i]);
    }
    return wanted;
  }

  WEFT_NO_DEVIRTUALIZE void pass_back(const Node& node) {
    Edges upstream;
    for (const Output& output : node.outputs)
      upstream.push_back(stops_.contains(&output) ? nullptr : gradient(&output));
    List<bool> wanted = wanted_inputs(node);
    if (upstream.none_of([](Edge gradient) { return gradient != nullptr; })) return;
    if (!wanted.contains(true)) return;

    const Region* region = node.region.load(std::memory_order_acquire);
    if (region != nullptr && region->table->adjoint != nullptr && !is_cut(*region)) {
      return pass_back(*region, upstream[0]);
    }
    Backward backward(node, std::move(upstream), std::move(wanted));
    if (node.gradient_override.empty()) {
      node.op->gradient(backward);
    } else {
      apply_registered_rule(backward);
    }
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (backward.wants(i)) accumulate(node.inputs[i], backward.results()[i]);
    }
  }

  static void apply_registered_rule(Backward& backward) {
    const Node& node = backward.node();
    Gradients upstream;
    for (const Output& output : node.outputs) {
      const Edge arrived = backward.upstream_edge(static_cast<std::size_t>(output.index));
      upstream.push_back(Handles::wrap(arrived == nullptr ? full_like(&output, 0) : arrived));
    }
    const auto in_its_graph = Graph(*node.graph).as_default();
    const Gradients results = GradientRules::find(*node.graph, node.gradient_override)(Operation(node), upstream);
    if (results.size() != node.inputs.size()) {
      fail("rule '", node.gradient_override, "' gave ", results.size(), " gradients for ", node.inputs.size(),
           " inputs");
    }
    for (std::size_t i = 0; i < results.size(); ++i) {
      if (!results[i] || !backward.wants(i)) continue;
      if (results[i].dtype() != node.inputs[i]->dtype) {
        fail("rule '", node.gradient_override, "' gave a ", to_string(results[i].dtype()), " gradient for '",
             node.inputs[i]->name(), "'");
      }
      backward.give(i, sum_like(edge_of(results[i]), node.inputs[i]));
    }
  }

  /// Gradient that reaches an interior node by another way goes on through that node's own rule, and the two add up.
  WEFT_NO_DEVIRTUALIZE void pass_back(const Region& region, Edge upstream) {
    List<bool> wanted;
    for (const Edge input : region.inputs) wanted.push_back(input != nullptr && is_connected(input));
    const Edges partials =
        record_adjoint(*region.table->adjoint, region.inputs, region.steps, region.outputs[0], upstream, wanted);
    for (std::size_t i = 0; i < partials.size(); ++i) accumulate(region.inputs[i], partials[i]);
  }

  /// Whether the sweep has to stop inside a region.
  bool is_cut(const Region& region) const {
    for (std::size_t i = 0; i < region.steps.size(); ++i) {
      const Edge step = region.steps[i];
      if (region.table->steps[i].input >= 0) continue;
      if (!step->node->gradient_override.empty()) return true;
      if (step != region.outputs[0] && (sources_.contains(step) || stops_.contains(step))) return true;
    }
    return false;
  }

  EdgeSet sources_, stops_, connected_;
  Nodes nodes_;
  EdgeTable<Edge> gradients_;
};

}  // namespace weft::detail
