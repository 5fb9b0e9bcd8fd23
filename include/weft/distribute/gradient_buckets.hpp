#pragma once

#include <cstddef>
#include <map>
#include <string>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "weft/distribute/device_setter.hpp"
#include "weft/distribute/example_count.hpp"
#include "weft/distribute/handshake.hpp"
#include "weft/distribute/mean_ops.hpp"
#include "weft/graph/backprop.hpp"
#include "weft/ops/touched_rows.hpp"

namespace weft::detail {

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
    bucket.bytes += count_of(variable->shape) * size_of(variable->dtype);
    bucket.add(variable, gradient, variable->shape);
    if (const Edge marks = touched_rows(gradient, variable)) bucket.add(variable, marks, marks->shape);
    if (bucket.bytes >= bucket_bytes_) start(std::exchange(bucket, {}), receiver);
  }

  /// The mean gradient of each variable that has one.
  std::unordered_map<Edge, Edge> finish() {
    for (const auto& [receiver, bucket] : filling_) start(bucket, receiver);
    const Node& handshake = add_node(*weight_->node->graph, make_op<HandshakeOp>(Handshake{layout_}), {}, {});
    std::unordered_map<Edge, Edge> means;
    for (const auto& [started, variables] : started_) {
      const Edges finished = finish_mean(*started, {&handshake});
      for (std::size_t i = 0; i < variables.size(); ++i) {
        const bool is_marks = started->inputs[1 + i]->node->op->is<MarkRows>();
        means[variables[i]] = is_marks ? by_touched_rows(finished[i - 1], finished[i], variables[i]) : finished[i];
      }
    }
    return means;
  }

 private:
  struct Filling {
    void add(Edge variable, Edge tensor, const Shape& shape) {
      variables.push_back(variable);
      tensors.push_back(tensor);
      shapes.push_back(shape);
    }

    /// An embedding is listed twice: for its gradient, and for the marks of its rows.
    Edges variables{}, tensors{};
    Shapes shapes{};
    std::size_t bytes = 0;
  };

  void start(const Filling& bucket, int receiver) {
    if (bucket.variables.empty()) return;
    for (const Edge variable : bucket.variables) {
      layout_ += concat("the gradient of variable '", variable->node->name, "' in bucket ", started_.size(),
                        receiver == every_rank ? "\n" : " for its owner\n");
    }
    const Bucket contents{bucket.variables[0]->dtype, bucket.shapes, receiver};
    started_.emplace_back(&start_mean(contents, weight_, bucket.tensors), bucket.variables);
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

}  // namespace weft::detail
