#pragma once

#include <algorithm>
#include <cstddef>
#include <utility>

#include "weft/graph/composite.hpp"
#include "weft/graph/node_table.hpp"
#include "weft/graph/walk.hpp"
#include "weft/ops/batching_rules.hpp"
#include "weft/ops/custom_gradient.hpp"
#include "weft/ops/loop_op.hpp"
#include "weft/ops/vectorized_map.hpp"

namespace weft::detail {

/// Rebuilds a function's nodes so that each works on all examples.
class Vectorizer {
 public:
  /// Whether only a loop around the whole function keeps its meaning: it has effects in an order, an array, a gradient
  /// rule that holds its tensors, or shapes that may differ between examples.
  static bool needs_loop(const Subgraph& body) {
    NodeSet varying(nodes_of(body.parameters));
    for (const Node* node : body.nodes) {
      const auto& uses = node->traits().uses;
      const bool has_effects = !node->control_inputs.empty() || node->traits().waits ||
                               std::any_of(uses.begin(), uses.end(), names_variable);
      bool varies = node->traits().stateful;
      for (std::size_t i = 0; i < node->inputs.size(); ++i)
        varies = varies || (node->op->use(i) == Use::value && varying.contains(node->inputs[i]->node));
      const bool is_array = !node->outputs.empty() && node->output()->dtype == DType::variant;
      if (has_effects || is_array || node->op->is<CustomGradient>() || (varies && node->traits().dynamic)) return true;
      if (varies) varying.add(node);
    }
    return false;
  }

  Vectorizer(const Subgraph& body, const Edges& batches) : batch_(batches[0]) {
    for (std::size_t i = 0; i < batches.size(); ++i)
      mapped_[body.parameters[i]] = {add_reshape("Examples", {batches[i], batch_}, SameCount{}), true};
    for (const Node* node : body.nodes) map(*node);
  }

  Edge stacked(Edge result) const {
    const auto [edge, is_batched] = mapped(result);
    return is_batched ? edge
                      : broadcast_like(edge, add_node(op_for(ExampleShape{edge->dtype}), {edge, batch_}, {}).output());
  }

 private:
  /// The shape of the first input, which must have as many examples as the second. One would otherwise broadcast.
  struct SameCount {
    Shape operator()(const Shapes& inputs) const {
      if (inputs[0].rank() == 0) fail("a mapped tensor needs a first axis, but has shape ", inputs[0]);
      if (!Shape{inputs[0][0]}.is_compatible_with({inputs[1][0]}))
        fail("the mapped tensors have ", inputs[1][0], " and ", inputs[0][0], " examples");
      return inputs[0];
    }
  };

  Mapped mapped(Edge edge) const { return mapped_.get(edge, {edge, false}); }

  void map(const Node& node) {
    const Scoped<Site> same_line(node.graph, {node.location});
    List<Mapped> inputs;
    bool varies = node.traits().stateful;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      inputs.push_back(mapped(node.inputs[i]));
      varies = varies || (inputs[i].is_batched && node.op->use(i) == Use::value);
    }
    if (varies && node.gradient_override.empty() && map_definition(node)) return;
    const Batching batching(node, std::move(inputs), batch_);
    Edges outputs;
    if (varies && node.gradient_override.empty()) outputs = apply_batching_rule(batching);
    if (varies && outputs.empty()) outputs = loop_over_examples(batching);
    for (std::size_t i = 0; i < node.outputs.size(); ++i) {
      mapped_[node.output(i)] = {varies ? outputs[i] : batching.for_one_example().output(i), varies};
      if (varies) refine_shape(outputs[i], join_shapes({batch_->shape[0]}, node.output(i)->shape), node.location);
    }
  }

  /// Maps a composite node's definition in its place, unless that has a loop, and so is slower than the kernel in one.
  bool map_definition(const Node& node) {
    if (as_composite(node) == nullptr) return false;
    const auto [results, nodes] = expansion_of(node);
    if (std::any_of(nodes.begin(), nodes.end(), [](const Node* plain) { return plain->traits().dynamic; }))
      return false;
    for (const Node* plain : nodes) map(*plain);
    for (std::size_t i = 0; i < results.size(); ++i) mapped_[node.output(i)] = mapped(results[i]);
    return true;
  }

  /// For an op without a rule, and for one that must draw anew for each example.
  Edges loop_over_examples(const Batching& batching) const {
    const Node& node = batching.node;
    Edges inputs, sequences{batch_};
    const auto is_sliced = [&](std::size_t i) { return batching.is_batched(i) && node.op->use(i) == Use::value; };
    for (std::size_t i = 0; i < node.inputs.size(); ++i) inputs.push_back(is_sliced(i) ? nullptr : batching.example(i));
    LoopSpec spec;
    {
      BodyBuilder builder(*node.graph);
      slice_parameter(builder, batch_);
      for (std::size_t i = 0; i < inputs.size(); ++i) {
        if (is_sliced(i)) inputs[i] = slice_parameter(builder, sequences.emplace_back(batching.input(i)));
      }
      spec.body = builder.finish(outputs_from(copy_node(node, node.op, std::move(inputs)), 0));
    }
    return outputs_from(add_loop(std::move(spec), std::move(sequences), {}), 0);
  }

  Edge batch_;
  EdgeTable<Mapped> mapped_;
};

WEFT_INLINE Edges vectorize(Subgraph body, const Edges& batches, Name name) {
  if (batches.empty()) fail("vectorized_map needs a tensor to map over (at ", name.location(), ")");
  if (Vectorizer::needs_loop(body)) return outputs_from(add_loop({std::move(body)}, batches, name), 0);
  const Vectorizer vectorizer(body, batches);
  Edges results;
  for (const Edge result : body.results) results.push_back(vectorizer.stacked(result));
  return results;
}

}  // namespace weft::detail
