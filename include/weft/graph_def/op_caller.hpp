#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <utility>
#include <vector>

#include "weft/graph/walk.hpp"
#include "weft/graph_def/import_plan.hpp"
#include "weft/graph_def/operand.hpp"

namespace weft::detail::tensorflow {

inline Shapes listed_shapes(const NodeDef& node, const char* key) {
  return node.attr.contains(key) ? Shapes(attribute<std::vector<Shape>>(node, key)) : Shapes{};
}

/// Whether it shows if the nodes that a row added from `first` on do not run.
inline bool has_effect(const NodeDef& def, const GraphStore& graph, std::size_t first) {
  for (std::size_t id = first; id < graph.size(); ++id) {
    const Node& node = graph.node(id);
    if (node.traits().stateful || writes_variables(node) || (node.outputs.empty() && !node.op->is<NoOp>())) return true;
  }
  return def.op.starts_with("CheckNumerics");
}

/// Builds single nodes in the present name scope, from the op table or the ops on lists and variables.
class OpCaller {
 public:
  OpCaller(const ImportPlan& plan, Location where)
      : ops_(plan.ops), state_{plan.limits, plan.producer}, where_(where) {}

  /// What is left of them.
  io::Limits& limits() { return state_.limits; }

  Outcome row(const WiredNode& node, const Operands& inputs) {
    if (!std::all_of(inputs.begin(), inputs.end(), std::mem_fn(&Operand::is_tensor)))
      fail<UnimplementedError>("weft has this op only for tensors, not for lists or handles");
    Outcome outcome;
    for (const Edge edge : edges_of(ops_.at(node.def->op)(imported(node, inputs)).tensors, where_))
      outcome.results.push_back({edge});
    if (outcome.results.size() > 1 && !is_list_output(node.output_name))
      refuse_output_name(node.def->op, node.output_name);
    if (!inputs.empty()) recover_ranks(*node.def, outcome.results);
    return outcome;
  }

  Outcome handle_op(const WiredNode& node, const Operands& inputs) {
    Outcome outcome = handle_ops().at(node.def->op)(HandleNode(imported(node, inputs), inputs));
    recover_ranks(*node.def, outcome.results);
    return outcome;
  }

 private:
  ImportedNode imported(const WiredNode& node, const Operands& inputs) {
    std::vector<AnyTensor> tensors;
    tensors.reserve(inputs.size());
    for (const Operand& input : inputs) tensors.push_back(Handles::wrap(input.edge));
    const Name name(Scoped<NamePrefix>::find(&default_store())->text, where_);
    return {*node.def, std::move(tensors), name, state_, std::max<std::size_t>(node.outputs_read, 1)};
  }

  /// Some files note the shapes that TensorFlow knew, also from calls of `set_shape`, which leave no other trace.
  static void recover_ranks(const NodeDef& node, const Operands& results) {
    const auto lacks_rank = [](const Operand& result) { return !result.is_handle() && !result.edge->shape.has_rank(); };
    if (std::none_of(results.begin(), results.end(), lacks_rank)) return;
    const Shapes shapes = listed_shapes(node, "_output_shapes");
    for (std::size_t i = 0; i < results.size() && i < shapes.size(); ++i) {
      if (lacks_rank(results[i])) refine_shape(results[i].edge, shapes[i], {});
    }
  }

  const OpTable& ops_;
  ImportState state_;
  Location where_;
};

}  // namespace weft::detail::tensorflow
