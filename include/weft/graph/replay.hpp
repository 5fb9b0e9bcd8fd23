#pragma once

#include <cstddef>
#include <utility>

#include "weft/backend/kernel.hpp"
#include "weft/core/table.hpp"
#include "weft/graph/backprop.hpp"
#include "weft/graph/subgraph.hpp"

// The gradient of a branch or loop runs the body again, on saved values, and differentiates that copy.
namespace weft::detail {

/// Stands for an unrepeatable node: it gives that node's saved outputs, which follow its inputs, and has its gradient.
class Replay final : public Op {
 public:
  /// With no `original`, it passes on its one input.
  Replay(const Node* original, List<DType> output_dtypes)
      : Op("Replay", std::move(output_dtypes)), original_(original) {}

  Shapes infer(const Shapes& inputs) const override { return {inputs.end() - std::ssize(dtypes), inputs.end()}; }

  Kernel lower(const Binding& binding) const override {
    if (original_ == nullptr) return Alias{};
    return Call{[this, first = original_->inputs.size(), shapes = binding.outputs](const Frame& frame) {
      for (std::size_t i = 0; i < shapes.size(); ++i) {
        copy_bytes(frame.output<std::byte>(i), frame.input<std::byte>(first + i),
                   count_of(shapes[i]) * size_of(dtypes[i]));
      }
    }};
  }

  void gradient(Backward& backward) const override {
    if (original_ == nullptr) return backward.give(0, backward.upstream_edge());
    original_->op->gradient(backward);
  }

 private:
  const Node* original_;
};

/// A copy of a subgraph inside the body that is being built.
class BodyCopy {
 public:
  /// `captured` is what the owning op reads for each capture, and `saved` holds the unrepeatable values.
  BodyCopy(BodyBuilder& builder, const Subgraph& original, const Captures& captures, const Edges& captured,
           const Edges& arguments, const Edges& saved)
      : original_(original), copies_(builder.stand_ins()) {
    // Each capture gets a node of its own, at which gradients stop, since one capture may depend on another.
    for (std::size_t i = 0; i < captured.size(); ++i) {
      inner_captures.push_back(
          add_node(make_op<Replay>(nullptr, List{captured[i]->dtype}), {captured[i]}, "captured").output());
      (names_variable(captures.uses[i]) ? variables_ : copies_)[captures.edges[i]] = inner_captures.back();
    }
    for (std::size_t i = 0; i < arguments.size(); ++i) copies_[original.parameters[i]] = arguments[i];
    const Edge* next_saved = saved.begin();
    for (const Node* node : original.nodes) {
      if (!node->outputs.empty()) copy(*node, next_saved);
    }
    for (const Node* node : original.nodes) copy_region(*node);
  }

  /// The gradients of the `sources`, given those of the results, of which some may be null.
  Edges differentiate(const Edges& upstream, const Edges& sources) const {
    Edges results;
    for (const Edge result : original_.results) results.push_back(copies_.at(result));
    Backprop backprop(results, sources);
    for (std::size_t i = 0; i < results.size(); ++i) backprop.accumulate(results[i], upstream[i]);
    backprop.sweep();
    Edges gradients;
    for (const Edge source : sources) gradients.push_back(backprop.gradient(source));
    return gradients;
  }

  /// What stands for a tensor of the original body.
  Edge copy_of(Edge original) const { return copies_.at(original); }

  Edges inner_captures;

 private:
  void copy(const Node& node, const Edge*& next_saved) {
    Edges inputs;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      inputs.push_back((names_variable(node.op->use(i)) ? variables_ : copies_).at(node.inputs[i]));
    }
    OpPtr op = node.op;
    if (is_unrepeatable(node)) {
      for (std::size_t i = 0; i < node.outputs.size(); ++i) inputs.push_back(*next_saved++);
      op = make_op<Replay>(&node, node.op->dtypes);
    }
    const Node& made = copy_node(node, std::move(op), std::move(inputs));
    for (std::size_t i = 0; i < node.outputs.size(); ++i) copies_[node.output(i)] = made.output(i);
  }

  void copy_region(const Node& node) {
    const Region* original = node.region.load(std::memory_order_acquire);
    if (original == nullptr || copies_.at(node.output())->node->region.load() != nullptr) return;
    Region region = *original;
    for (std::size_t i = 0; i < region.steps.size(); ++i) {
      const bool is_interior = region.steps[i] != nullptr && region.table->steps[i].input < 0;
      if (is_interior && region.steps[i]->node->body != original_.body) return;
    }
    for (Edges* edges : {&region.inputs, &region.steps, &region.outputs}) {
      for (Edge& edge : *edges) {
        if (edge != nullptr && !copies_.contains(edge) && region.table->adjoint != nullptr) return;
        edge = copies_.contains(edge) ? copies_.at(edge) : nullptr;
      }
    }
    attach(std::move(region), *node.graph);
  }

  const Subgraph& original_;
  Table<Edge, Edge>& copies_;
  Table<Edge, Edge> variables_;
};

}  // namespace weft::detail
