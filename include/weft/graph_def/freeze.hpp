#pragma once

#include "weft/system/hide_macros.hpp"

#include <concepts>
#include <initializer_list>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/graph/operation.hpp"
#include "weft/graph_def/message.hpp"
#include "weft/model/config.hpp"
#include "weft/rewrites/rewrites.hpp"
#include "weft/session/session.hpp"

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

WEFT_MODELS_INLINE GraphDef freeze(Session& session, const Nodes& outputs, const graph_util::FreezeOptions& options,
                                   Location where);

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
  return detail::freeze(session, nodes, options, where);
}

/// The same for outputs in braces.
inline GraphDef convert_variables_to_constants(Session& session, std::initializer_list<OutputNode> outputs,
                                               const FreezeOptions& options = {}, Location where = {}) {
  return convert_variables_to_constants(session, std::vector<OutputNode>(outputs), options, where);
}

/// The types of the ops that `convert_variables_to_constants` can write, in alphabetical order.
WEFT_MODELS_INLINE std::vector<std::string> exportable_ops();

}  // namespace graph_util
}  // namespace weft

#ifndef WEFT_COMPILED_MODELS
#include "weft/graph_def/freeze.ipp"
#endif

#include "weft/system/restore_macros.hpp"
