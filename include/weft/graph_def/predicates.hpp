#pragma once

#include <string>
#include <unordered_set>

#include "weft/graph/walk.hpp"
#include "weft/graph_def/exported_node.hpp"
#include "weft/ops/placeholder_with_default.hpp"
#include "weft/session/session.hpp"

namespace weft::detail {

/// Finds the branch that a frozen graph always takes. A placeholder that has a say in it is fixed at its default.
class Predicates {
 public:
  Predicates(Session& session, Location where) : session_(session), where_(where) {}

  /// Gives a tensor a value for good, and returns that in the tensor's dtype.
  io::AnyArray fix(const AnyTensor& tensor, const io::AnyArray& value) {
    const auto feed = [&]<class T>(const T& /*zero*/) {
      feeds_.emplace_back(tensor, value.as<T>(), where_);
      return io::AnyArray(session_.run(tensor.as<T>(), feeds_, where_));
    };
    fixed_.insert(edge_of(tensor, where_));
    return tensor.dtype() == DType::string ? feed(std::string()) : visit_dtype(tensor.dtype(), feed);
  }

  /// Notes a tensor that the frozen graph takes as an input.
  void vary(Edge input) { inputs_.insert(input); }

  /// Whether a tensor is itself a switch with a value, such as `training`.
  bool is_flag(Edge edge) const {
    const bool has_default = edge->node->op->is<PlaceholderWithDefault>() && !inputs_.contains(edge);
    const Edge source = has_default && !fixed_.contains(edge) ? edge->node->inputs[0] : edge;
    const bool is_known =
        fixed_.contains(source) || (as_constant(*source->node) != nullptr && !inputs_.contains(source));
    return is_known && edge->shape.rank() == 0 && edge->node->body == nullptr;
  }

  bool decide(Edge predicate) {
    const auto refuse = [](const auto&... why) {
      ExportedNode::refuse("only a branch that is always taken can be, and its predicate ", why...);
    };
    if (predicate->node->body != nullptr) refuse("is computed inside another branch");
    const auto visit = [&](Edge edge, Nodes& next) {
      if (inputs_.contains(edge)) refuse("depends on the input '", edge->name(), "'");
      if (!fixed_.contains(edge)) next.push_back(edge->node);
    };
    Nodes roots;
    visit(predicate, roots);
    ancestors(roots, [&](const Node& node, Nodes& next) {
      const bool has_default = node.op->is<PlaceholderWithDefault>();
      if (node.traits().must_be_fed || (has_default && node.output()->shape.rank() > 0))
        refuse("depends on placeholder '", node.name, "'; the option `constants` can give that a value");
      if (node.traits().stateful || writes_variables(node)) refuse("depends on '", node.name, "', which has state");
      if (has_default) defaults_.insert(&node);
      for (const Edge input : node.inputs) visit(input, next);
      next.insert(next.end(), node.control_inputs.begin(), node.control_inputs.end());
    });
    return session_.run(Handles::wrap<Tensor<bool>>(predicate), feeds_, where_)();
  }

  /// Whether a placeholder's default chose a branch, so that it must not be fed any more.
  bool relies_on(const Node& node) const { return defaults_.contains(&node); }

 private:
  Session& session_;
  Location where_;
  Feeds feeds_;
  std::unordered_set<Edge> fixed_, inputs_;
  std::unordered_set<const Node*> defaults_;
};

}  // namespace weft::detail
