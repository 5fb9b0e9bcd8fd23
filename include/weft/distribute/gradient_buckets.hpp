#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "weft/distribute/device_setter.hpp"
#include "weft/distribute/handshake.hpp"
#include "weft/distribute/mean_ops.hpp"
#include "weft/graph/backprop.hpp"

namespace weft::detail {

/// The nodes that compute the `roots`, in creation order.
inline Nodes computation_of(Nodes roots) {
  return ancestors(std::move(roots), [](const Node& node, Nodes& next) {
    for (const Edge input : node.inputs) next.push_back(input->node);
    next.insert(next.end(), node.control_inputs.begin(), node.control_inputs.end());
  });
}

/// The size of its input's first axis, as a float64; 1 for a scalar.
class CountExamples final : public Op {
 public:
  CountExamples() : Op("CountExamples", {DType::float64}, {.uses = {Use::shape}}) {}

  Shapes infer(const Shapes& /*inputs*/) const override { return {Shape{}}; }
  Kernel lower(const Binding& binding) const override {
    const Dim count = binding.inputs[0].rank() == 0 ? 1 : binding.inputs[0][0];
    return Call{[count](const Frame& frame) { *frame.output<double>() = static_cast<double>(count); }};
  }
};

/// The batch size: that of the first input behind the loss whose first axis may vary. Without one, ranks weigh the
/// same.
inline Edge count_examples(Edge loss, Location where) {
  Edge of_any_rank = nullptr;
  for (const Node* node : computation_of({loss->node})) {
    if (node->body != nullptr || !(node->traits().must_be_fed || node->traits().dynamic)) continue;
    for (const Output& input : node->outputs) {
      if (!input.shape.has_rank()) {
        if (of_any_rank == nullptr) of_any_rank = &input;
      } else if (input.shape.rank() > 0 && input.shape[0] == None) {
        return add_node(make_op<CountExamples>(), {&input}, where).output();
      }
    }
  }
  if (of_any_rank == nullptr) return add_scalar(*loss->node->graph, DType::float64, 1, where);
  return add_node(make_op<CountExamples>(), {of_any_rank}, where).output();
}

inline namespace WEFT_ISA {

/// Averages gradients over the ranks. A run follows creation order, so each bucket's start is built in the middle of
/// the backward sweep, as soon as it is full, and the waits are built after the sweep.
class GradientBuckets {
 public:
  /// With `to_owners`, a variable's mean gradient reaches only the rank that owns it.
  GradientBuckets(Edge loss, const Edges& variables, Edge weight, std::size_t bucket_bytes, bool to_owners)
      : weight_(weight), bucket_bytes_(bucket_bytes), to_owners_(to_owners) {
    std::unordered_set<Edge> unread(variables.begin(), variables.end());
    for (const Node* node : computation_of({loss->node})) {
      for (const Edge input : node->inputs) {
        if (node->body == nullptr && unread.erase(input) != 0) first_read_by_[node].push_back(input);
      }
    }
  }

  /// A gradient is whole once the sweep has passed the variable's first reader.
  void after_passing(const Node& node, const Backprop& sweep) {
    if (!first_read_by_.contains(&node)) return;
    for (const Edge variable : first_read_by_.at(&node)) add(variable, sweep.gradient(variable));
  }

  void add(Edge variable, Edge gradient) {
    if (gradient == nullptr || std::exchange(added_[variable], gradient) == gradient) return;
    const int receiver = to_owners_ ? owner_of(variable) : every_rank;
    Filling& bucket = filling_[receiver];
    bucket.variables.push_back(variable);
    bucket.bytes += count_of(variable->shape) * size_of(variable->dtype);
    bucket.gradients.push_back(gradient);
    if (bucket.bytes >= bucket_bytes_) start(std::exchange(bucket, {}), receiver);
  }

  /// The mean gradient of each variable that has one.
  std::unordered_map<Edge, Edge> finish() {
    for (const auto& [receiver, bucket] : filling_) start(bucket, receiver);
    const Node& handshake = add_node(*weight_->node->graph, make_op<Handshake>(layout_), {}, {});
    std::unordered_map<Edge, Edge> means;
    for (const auto& [started, variables] : started_) {
      const Edges finished = finish_mean(*started, {&handshake});
      for (std::size_t i = 0; i < variables.size(); ++i) means[variables[i]] = finished[i];
    }
    return means;
  }

 private:
  struct Filling {
    Edges variables{}, gradients{};
    std::size_t bytes = 0;
  };

  void start(const Filling& bucket, int receiver) {
    if (bucket.variables.empty()) return;
    for (const Edge variable : bucket.variables) {
      layout_ += concat("the gradient of variable '", variable->node->name, "' in bucket ", started_.size(),
                        receiver == every_rank ? "\n" : " for its owner\n");
    }
    const Bucket contents{bucket.variables[0]->dtype, shapes_of(bucket.variables), receiver};
    started_.emplace_back(&start_mean(contents, weight_, bucket.gradients), bucket.variables);
  }

  Edge weight_;
  std::size_t bucket_bytes_;
  bool to_owners_;
  std::unordered_map<const Node*, Edges> first_read_by_;
  std::unordered_map<Edge, Edge> added_;
  std::map<int, Filling> filling_;
  std::vector<std::pair<const Node*, Edges>> started_;
  std::string layout_;
};

}  // namespace WEFT_ISA
}  // namespace weft::detail
