#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <initializer_list>
#include <iterator>
#include <set>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "weft/graph/walk.hpp"
#include "weft/graph_def/export_table.hpp"
#include "weft/graph_def/predicates.hpp"
#include "weft/ops/custom.hpp"
#include "weft/session/session_state.hpp"

namespace weft {
namespace graph_util {

/// The keyword arguments of `convert_variables_to_constants`.
struct FreezeOptions {
  /// Tensors that become placeholders, so that what computes them, such as an input pipeline, is left out.
  std::vector<AnyTensor> inputs{};
  /// Tensors that become constants, as in `{{training, false}, {keep_prob, 1}}`.
  std::vector<std::pair<AnyTensor, io::AnyArray>> constants{};
};

/// A node to export: a tensor, an operation, or the name of either.
class OutputNode {
 public:
  /// The node of a tensor or an operation.
  template <std::convertible_to<Operation> X> OutputNode(const X& output) : operation_(output) {}
  /// The node with this name.
  template <std::convertible_to<std::string_view> Text> OutputNode(const Text& name) : name_(name) {}

 private:
  /// The operation, which must be in `graph`.
  friend Operation operation_in(const Graph& graph, const OutputNode& output, Location where) {
    if (output.operation_ && output.operation_.graph() != graph)
      detail::fail("'", output.operation_.name(), "' belongs to another graph than the session's (at ", where, ")");
    if (output.operation_) return output.operation_;
    if (output.name_.find(':') != std::string::npos) return graph.get_tensor_by_name(output.name_, where);
    return graph.get_operation_by_name(output.name_, where);
  }

  Operation operation_;
  std::string name_;
};

}  // namespace graph_util

namespace detail {

/// Writes nodes from the last to the first, so that only what a written node refers to is looked at.
class Freezer {
 public:
  Freezer(Session& session, const graph_util::FreezeOptions& options, Location where)
      : state_(*state_of(session)), graph_(store_of(state_.graph)), predicates_(session, where) {
    for (const AnyTensor& input : options.inputs) {
      predicates_.vary(edge_of(input, where));
      replace(input, "Placeholder", {{"shape", input.shape()}});
    }
    for (const auto& [tensor, value] : options.constants)
      replace(tensor, "Const", {{"value", predicates_.fix(tensor, value)}});
  }

  GraphDef freeze(const Nodes& outputs) {
    for (const Node* output : outputs) need(*output);
    while (!pending_.empty()) {
      const Node& node = graph_.node(pending_.extract(std::prev(pending_.end())).value());
      try {
        write(node);
      } catch (Error& error) {
        node.blame(error);
        throw;
      }
    }
    write_variables();
    std::move(reversed_.rbegin(), reversed_.rend(), std::back_inserter(def_.node));
    require_distinct_names();
    return std::move(def_);
  }

 private:
  void replace(const AnyTensor& tensor, const char* type, Attrs attrs) {
    const Edge edge = edge_of(tensor);
    require_usable(*edge->node, graph_);
    const bool is_whole_node = edge->node->outputs.size() == 1;
    const std::string name = is_whole_node ? edge->node->name : concat(edge->node->name, "/output_", edge->index);
    if (!replaced_.emplace(edge, name).second) fail("'", edge->name(), "' is listed twice in `inputs` and `constants`");
    attrs["dtype"] = edge->dtype;
    def_.node.push_back({name, type, {}, std::move(attrs)});
  }

  void need(const Node& node) {
    if (node.outputs.size() != 1 || !replaced_.contains(node.output())) pending_.insert(node.id);
  }

  std::string use(Edge edge) {
    if (replaced_.contains(edge)) return replaced_.at(edge);
    const auto bodies = edge->node->op->bodies();
    if (edge->node->op->type == "If" && static_cast<std::size_t>(edge->index) >= bodies.at(0)->results.size())
      ExportedNode::refuse("it is part of the gradient of '", edge->node->name, "'");
    need(*edge->node);
    return input_name(edge);
  }

  void write(const Node& node) {
    if (node.traits().is_variable) return variables_.push_back(&node);
    ExportedNode exported(node, [this](Edge edge) { return use(edge); });
    Nodes control_inputs = node.control_inputs;
    const exports::Rule rule = exports::rule_for(node.op->type);
    if (node.op->type == "If" && node.op->bodies().size() == 2) {
      write_taken_branch(exported, control_inputs);
    } else if (predicates_.relies_on(node)) {
      exports::identity(exported);
    } else if (const Edge side = selected_side(node)) {
      exported.finish_as_identity(exported.use(side));
    } else if (rule != nullptr && !node.op->is<CustomOp>()) {
      rule(exported);
    } else {
      exported.refuse(writes_variables(node) ? "a frozen graph has no variables to write"
                                             : "weft has no rule to write it in TensorFlow's ops");
    }
    for (const Node* input : control_inputs) {
      need(*input);
      exported.written.back().input.push_back('^' + input->name);
    }
    std::move(exported.written.rbegin(), exported.written.rend(), std::back_inserter(reversed_));
  }

  void write_taken_branch(ExportedNode& cond, Nodes& control_inputs) {
    const auto bodies = cond.node.op->bodies();
    const std::size_t taken = predicates_.decide(cond.node.inputs[0]) ? 0 : 1;
    for (const Node* skipped : bodies[1 - taken]->nodes) {
      for (const Node* input : skipped->control_inputs) {
        const auto found = std::find(control_inputs.begin(), control_inputs.end(), input);
        if (found != control_inputs.end()) control_inputs.erase(found);
      }
    }
    std::vector<Exported> results;
    std::vector<DType> dtypes;
    for (const Edge result : bodies[taken]->results) dtypes.push_back(results.emplace_back(cond.use(result)).dtype);
    if (results.size() == 1) return cond.finish_as_identity(results[0]);
    results.empty() ? cond.finish("NoOp", {}, {}) : cond.finish("IdentityN", results, {{"T", dtypes}});
  }

  /// What `where(flag, a, b)` always gives, unless that would have to be broadcast.
  Edge selected_side(const Node& node) {
    if (!node.op->is<Select>() || !predicates_.is_flag(node.inputs[0])) return nullptr;
    const Edge side = node.inputs[predicates_.decide(node.inputs[0]) ? 1 : 2];
    return surely_same_shape(side, node.output()) ? side : nullptr;
  }

  /// All under one lock, so that they are those of one training step.
  void write_variables() {
    state_.require_open();
    const std::shared_lock lock(state_.variables);
    for (const Node* variable : variables_) {
      const VariableCell& cell = VariableCell::of(*variable, state_.resources);
      cell.require_initialized();
      const Edge value = variable->output();
      const Attrs attrs{{"dtype", value->dtype},
                        {"value", copy_of_tensor(cell.memory.data(), value->dtype, value->shape)}};
      reversed_.push_back({variable->name, "Const", {}, attrs});
    }
  }

  void require_distinct_names() const {
    std::unordered_set<std::string_view> names;
    for (const NodeDef& node : def_.node) {
      if (!names.insert(node.name).second)
        fail<AlreadyExistsError>("export needs the name '", node.name, "', which is taken");
    }
  }

  SessionState& state_;
  GraphStore& graph_;
  Predicates predicates_;
  GraphDef def_;
  std::vector<NodeDef> reversed_;
  std::set<std::size_t> pending_;
  std::unordered_map<Edge, std::string> replaced_;
  Nodes variables_;
};

}  // namespace detail

namespace graph_util {

/// What some tensors, operations or names need, in TensorFlow's ops and with the session's variables as constants.
template <std::convertible_to<OutputNode> X>
GraphDef convert_variables_to_constants(Session& session, const std::vector<X>& outputs,
                                        const FreezeOptions& options = {}, Location where = {}) {
  if (outputs.empty()) detail::fail("there are no outputs to export (at ", where, ")");
  detail::Nodes nodes;
  for (const X& output : outputs) {
    const detail::Node& node = node_of(operation_in(session.graph(), OutputNode(output), where));
    if (node.body != nullptr) detail::fail("'", node.name, "' is inside a branch or loop body (at ", where, ")");
    nodes.push_back(&node);
  }
  return detail::Freezer(session, options, where).freeze(nodes);
}

/// The same for outputs in braces.
inline GraphDef convert_variables_to_constants(Session& session, std::initializer_list<OutputNode> outputs,
                                               const FreezeOptions& options = {}, Location where = {}) {
  return convert_variables_to_constants(session, std::vector<OutputNode>(outputs), options, where);
}

}  // namespace graph_util
}  // namespace weft
