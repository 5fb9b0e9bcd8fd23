#pragma once

#include <algorithm>
#include <charconv>
#include <cstddef>
#include <cstdint>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <unordered_map>
#include <vector>

#include "weft/graph_def/message.hpp"
#include "weft/graph_def/op_kinds.hpp"

namespace weft::detail::tensorflow {

using Positions = std::vector<std::size_t>;

/// An output of a node, or an argument: a function's input, or a tensor that the caller replaces.
struct TensorRef {
  static constexpr std::size_t argument = SIZE_MAX;

  bool is_argument() const { return node == argument; }
  auto operator<=>(const TensorRef&) const = default;

  std::size_t node = argument;
  std::size_t index = 0;
};

/// The nodes that give some tensors, and then `more`.
inline Positions nodes_of(const std::vector<TensorRef>& tensors, const Positions& more) {
  Positions all;
  for (const TensorRef tensor : tensors) {
    if (!tensor.is_argument()) all.push_back(tensor.node);
  }
  all.insert(all.end(), more.begin(), more.end());
  return all;
}

/// A node with the names of its inputs resolved.
struct WiredNode {
  /// The nodes that it reads or waits for.
  Positions sources() const { return nodes_of(inputs, controls); }

  const NodeDef* def;
  OpKind kind;
  std::vector<TensorRef> inputs{};
  Positions controls{};
  /// One more than the last output that anything refers to.
  std::size_t outputs_read = 0;
  /// In a function: the name by which its outputs are referred to, if weft does not know that name's position.
  std::string_view output_name{};
  bool is_wired = false;
};

/// The nodes of a graph or a function, by position. Only those that are asked for need to have valid inputs.
class Wiring {
 public:
  Wiring(const std::vector<NodeDef>& nodes, const OpKinds& kinds) : kinds_(kinds) {
    nodes_.reserve(nodes.size());
    for (const NodeDef& node : nodes) {
      if (node.name.empty() || node.name.ends_with('/'))
        fail("a node of op '", node.op, "' has the invalid name '", node.name, "'");
      if (!positions_.emplace(node.name, nodes_.size()).second) fail("two nodes have the name '", node.name, "'");
      nodes_.push_back({&node, kinds.of(node.op)});
    }
  }

  Wiring(const FunctionDef& function, const OpKinds& kinds) : Wiring(function.node_def, kinds) {
    is_function_ = true;
    for (const FunctionDef::Argument& input : function.input_arg) {
      if (!arguments_.emplace(input.name, arguments_.size()).second)
        fail("two inputs have the name '", input.name, "'");
    }
  }

  std::size_t size() const { return nodes_.size(); }
  const WiredNode& operator[](std::size_t node) const { return nodes_[node]; }

  /// Resolves the inputs of a node.
  const WiredNode& wire(std::size_t position) {
    WiredNode& node = nodes_[position];
    if (node.is_wired) return node;
    node.is_wired = true;
    for (const std::string_view input : node.def->input) {
      if (!input.starts_with('^')) {
        const TensorRef tensor = find_tensor(input, node.def->name);
        const auto replacement = replaced_.find(tensor);
        node.inputs.push_back(replacement == replaced_.end() ? tensor : replacement->second);
      } else if (!arguments_.contains(input.substr(1))) {
        node.controls.push_back(find_node(input.substr(1), node.def->name, input));
      }
    }
    const std::size_t least = least_inputs(node.kind);
    if (node.inputs.size() < least)
      fail(node.def->op, " '", node.def->name, "' needs at least ", least, " inputs, but has ", node.inputs.size());
    return node;
  }

  /// Gives a node inputs that the file does not list.
  void add_inputs(std::size_t position, const std::vector<TensorRef>& more) {
    wire(position);
    nodes_[position].inputs.insert(nodes_[position].inputs.end(), more.begin(), more.end());
  }

  /// Makes the readers of a tensor read an argument.
  void replace(TensorRef tensor, std::size_t argument) { replaced_[tensor] = {TensorRef::argument, argument}; }
  const std::map<TensorRef, TensorRef>& replaced() const { return replaced_; }

  /// `user` says in an error who asked, and `spelling` how.
  std::size_t find_node(std::string_view name, std::string_view user, std::string_view spelling) const {
    const auto found = positions_.find(name);
    if (found != positions_.end()) return found->second;
    fail<NotFoundError>("'", user, "' refers to '", spelling, "', which the ", is_function_ ? "function" : "GraphDef",
                        " lacks");
  }

  /// For "name" or "name:1", and in a function for "input" or "name:output:1".
  TensorRef find_tensor(std::string_view spelling, std::string_view user) {
    if (spelling.starts_with('^')) fail("'", user, "' takes tensors, not '", spelling, "'");
    std::string_view name = spelling, output;
    const std::size_t index = take_index(name);
    if (const auto found = arguments_.find(name); found != arguments_.end() && index == 0)
      return {TensorRef::argument, found->second};
    if (const std::size_t colon = name.find(':'); is_function_ && colon != std::string_view::npos) {
      output = name.substr(colon + 1);
      name = name.substr(0, colon);
    }
    const std::size_t node = find_node(name, user, spelling);
    const TensorRef tensor{node, index + (output.empty() ? 0 : first_output(nodes_[node], output))};
    nodes_[node].outputs_read = std::max(nodes_[node].outputs_read, tensor.index + 1);
    return tensor;
  }

  /// What a tensor is an Identity of. Its nodes must be wired, and free of cycles.
  TensorRef origin(TensorRef tensor) const {
    const auto known = origins_.find(tensor.node);
    return known != origins_.end() && tensor.index == 0 ? known->second : tensor;
  }

  /// Lets `origin` see through a node, if that is an Identity. Nodes must come after their inputs.
  void note_origin(std::size_t node) {
    if (nodes_[node].kind == OpKind::identity && !nodes_[node].inputs.empty())
      origins_[node] = origin(nodes_[node].inputs[0]);
  }

  /// Whether a tensor comes from a node of this kind.
  bool is_from(TensorRef tensor, OpKind kind) const {
    return !tensor.is_argument() && nodes_[tensor.node].kind == kind;
  }

  /// Whether a node is the Merge of a loop variable: of its initial value, and the one from the last step.
  bool is_loop_merge(std::size_t node) const {
    const WiredNode& merge = nodes_[node];
    return merge.kind == OpKind::merge && merge.inputs.size() == 2 && is_from(merge.inputs[0], OpKind::enter) &&
           is_from(merge.inputs[1], OpKind::next_iteration);
  }

  /// Whether a node is the Switch that sends a loop variable to the body or to its Exit.
  bool is_loop_switch(std::size_t node) const {
    return nodes_[node].kind == OpKind::switch_op && is_from(origin(nodes_[node].inputs[1]), OpKind::loop_condition);
  }

 private:
  static std::size_t take_index(std::string_view& name) {
    const std::size_t colon = name.rfind(':');
    if (colon == std::string_view::npos) return 0;
    std::uint32_t index = 0;
    const char* const end = name.data() + name.size();
    const auto parsed = std::from_chars(name.data() + colon + 1, end, index);
    if (parsed.ec != std::errc() || parsed.ptr != end) return 0;
    name = name.substr(0, colon);
    return index;
  }

  std::size_t first_output(WiredNode& node, std::string_view output) const {
    if (const std::optional<std::size_t> position = kinds_.output_position(node.def->op, output)) return *position;
    if (!node.output_name.empty() && node.output_name != output) refuse_output_name(node.def->op, output);
    node.output_name = output;
    return 0;
  }

  const OpKinds& kinds_;
  std::vector<WiredNode> nodes_;
  std::unordered_map<std::string_view, std::size_t> positions_, arguments_;
  std::map<TensorRef, TensorRef> replaced_;
  std::unordered_map<std::size_t, TensorRef> origins_;
  bool is_function_ = false;
};

}  // namespace weft::detail::tensorflow
