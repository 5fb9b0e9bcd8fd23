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

#include "weft/graph_def/export_ops.hpp"
#include "weft/ops/custom.hpp"
#include "weft/session/session.hpp"

namespace weft {
namespace graph_util {

/// The keyword arguments of `convert_variables_to_constants`.
struct FreezeOptions {
  /// Tensors that become placeholders, so that what computes them, such as an input pipeline, is left out.
  std::vector<AnyTensor> inputs{};
  /// Values for the placeholders that decide which branch a `cond` takes, as in `{{training, false}}`.
  Feeds feeds{};
};

/// A node to export: a tensor, an operation, or the name of either.
class OutputNode {
 public:
  template <std::convertible_to<Operation> X> OutputNode(const X& output) : operation_(output) {}
  template <std::convertible_to<std::string_view> Text> OutputNode(const Text& name) : name_(name) {}

  /// The operation, which must be in `graph`.
  Operation in(const Graph& graph, Location where = {}) const {
    if (operation_ && operation_.graph() != graph)
      detail::fail("'", operation_.name(), "' belongs to another graph than the session's (at ", where, ")");
    if (operation_) return operation_;
    if (name_.find(':') != std::string::npos) return graph.get_tensor_by_name(name_, where);
    return graph.get_operation_by_name(name_, where);
  }

 private:
  Operation operation_;
  std::string name_;
};

}  // namespace graph_util

namespace detail {

/// Writes nodes from the last to the first, so that only what a written node refers to is looked at.
class Freezer {
 public:
  Freezer(Session& session, const graph_util::FreezeOptions& options, Location where)
      : session_(session), graph_(store_of(state_of(session)->graph)), feeds_(options.feeds), where_(where) {
    for (const AnyTensor& input : options.inputs) cut(edge_of(input, where));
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
  void cut(Edge input) {
    if (input->node->graph != &graph_) fail("'", input->name(), "' belongs to another graph (at ", where_, ")");
    const bool is_whole_node = input->node->outputs.size() == 1;
    const std::string name = is_whole_node ? input->node->name : concat(input->node->name, "/output_", input->index);
    if (!cuts_.emplace(input, name).second) return;
    def_.node.push_back({name, "Placeholder", {}, {{"dtype", input->dtype}, {"shape", input->shape}}});
  }

  void need(const Node& node) {
    if (node.outputs.size() != 1 || !cuts_.contains(node.output())) pending_.insert(node.id);
  }

  std::string use(Edge edge) {
    if (cuts_.contains(edge)) return cuts_.at(edge);
    const auto bodies = bodies_of(*edge->node);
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
    if (node.op->type == "If" && bodies_of(node).size() == 2) {
      write_taken_branch(exported, control_inputs);
    } else if (decided_.contains(&node)) {
      exported.finish("Const", {}, {{"dtype", exported.dtype()}, {"value", evaluate(node.output())}});
    } else if (rule != nullptr && dynamic_cast<const CustomNode*>(node.op.get()) == nullptr) {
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
    const auto bodies = bodies_of(cond.node);
    const std::size_t taken = decide(cond.node.inputs[0]) ? 0 : 1;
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

  /// The value that a predicate has in every run of the frozen graph.
  bool decide(Edge predicate) {
    const auto refuse = [&](const auto&... why) {
      ExportedNode::refuse("only a branch that is always taken can be, and its predicate ", why...);
    };
    if (predicate->node->body != nullptr) refuse("is computed inside another branch");
    ancestors({predicate->node}, [&](const Node& node, Nodes& next) {
      const bool is_placeholder = node.traits().must_be_fed || node.op->type == "PlaceholderWithDefault";
      const bool is_data = is_placeholder && node.output()->shape.rank() > 0;
      const bool is_cut = std::any_of(node.outputs.begin(), node.outputs.end(),
                                      [&](const Output& output) { return cuts_.contains(&output); });
      if (is_data || is_cut || node.traits().stateful || writes_variables(node)) refuse("depends on '", node.name, "'");
      if (is_placeholder) decided_.insert(&node);
      for (const Edge input : node.inputs) next.push_back(input->node);
      next.insert(next.end(), node.control_inputs.begin(), node.control_inputs.end());
    });
    try {
      return evaluate(predicate).values<bool>()[0];
    } catch (const InvalidArgumentError& error) {
      refuse("has no value; give it one in the option `feeds`: ", error.what());
      throw;
    }
  }

  io::AnyArray evaluate(Edge edge) {
    return visit_dtype(edge->dtype, [&]<class T>(T /*zero*/) {
      return io::AnyArray(session_.run(Handles::wrap<Tensor<T>>(edge), feeds_, where_));
    });
  }

  /// All under one lock, so that they are those of one training step.
  void write_variables() {
    SessionState& state = *state_of(session_);
    state.require_open();
    const std::shared_lock lock(state.variables);
    for (const Node* variable : variables_) {
      const VariableCell& cell = VariableCell::of(*variable, state.resources);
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

  Session& session_;
  GraphStore& graph_;
  const Feeds& feeds_;
  Location where_;
  GraphDef def_;
  std::vector<NodeDef> reversed_;
  std::set<std::size_t> pending_;
  std::unordered_map<Edge, std::string> cuts_;
  /// The placeholders that chose a branch, and so become constants.
  std::unordered_set<const Node*> decided_;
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
    const detail::Node& node = node_of(OutputNode(output).in(session.graph(), where));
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
