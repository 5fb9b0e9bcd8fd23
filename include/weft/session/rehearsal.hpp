#pragma once

#include <cstddef>

#include "weft/compiler/plan.hpp"
#include "weft/compiler/step.hpp"
#include "weft/graph/subgraph.hpp"
#include "weft/graph/walk.hpp"

namespace weft::detail {

/// A run that compiles and takes memory as a real one does, but has no effect. It calls only the kernels whose values
/// follow from shapes, since those may decide other shapes. All other values are zeros.
class Rehearsal {
 public:
  explicit Rehearsal(const Plan& plan) {
    const Nodes nodes = ancestors(plan.order, [](const Node& node, Nodes& next) {
      for (const Subgraph* body : node.op->bodies()) next.insert(next.end(), body->nodes.begin(), body->nodes.end());
    });
    for (const Node* node : nodes) {
      require_no_array(*node);
      if (follows_from_shapes(*node, plan)) known_.add(node);
    }
  }

  /// Whether a step's kernel is called. A branch or loop is, and rehearses its bodies.
  bool calls(const Step& step) const {
    if (step.role == Step::Role::uploads) return true;
    const Node& last = *step.nodes.back();
    if (!last.op->bodies().empty()) return true;
    if (last.traits().dynamic && !known_.contains(&last)) refuse("its shape depends on values");
    return step.nodes.any_of([this](const Node* node) { return known_.contains(&origin_of(*node)); });
  }

  [[noreturn]] static void refuse(const char* reason) {
    fail<FailedPreconditionError>("a callable cannot reserve memory for this op, since ", reason);
  }

 private:
  /// An array takes memory as it is written, which a rehearsal does not do.
  static void require_no_array(const Node& node) {
    const List<DType>& dtypes = node.op->dtypes;
    if (!node.op->bodies().empty() || !dtypes.contains(DType::variant)) return;
    fail<FailedPreconditionError>("a callable cannot reserve memory for a TensorArray (built at ", node.location, ")");
  }

  bool follows_from_shapes(const Node& node, const Plan& plan) const {
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      const Edge input = node.inputs[i];
      if (node.op->use(i) != Use::shape && (plan.graph.is_fed(input) || !known_.contains(input->node))) return false;
    }
    return node.traits().pure;
  }

  NodeSet known_;
};

}  // namespace weft::detail
