#pragma once

#include <concepts>
#include <initializer_list>
#include <optional>
#include <utility>
#include <vector>

#include "weft/graph/builder.hpp"

namespace weft {
namespace detail {

struct NoOp {};

template <std::convertible_to<Operation> X> Nodes control_nodes(const std::vector<X>& operations) {
  Nodes nodes;
  nodes.reserve(operations.size());
  for (const X& operation : operations) nodes.push_back(&node_of(Operation(operation)));
  return nodes;
}

}  // namespace detail

/// While it lives, new ops run only after the given ones, and see variables as those leave them.
class ControlDependencies {
 public:
  /// Adds to the dependencies in force.
  explicit ControlDependencies(std::initializer_list<Operation> operations);
  /// Makes new ops wait for the operations or tensors in a vector.
  template <std::convertible_to<Operation> X>
  explicit ControlDependencies(const std::vector<X>& operations)
      : ControlDependencies(detail::control_nodes(operations), 0) {}
  /// Lifts the dependencies in force in the default graph.
  explicit ControlDependencies(std::nullopt_t /*none*/) : graph_(get_default_graph()), scope_(&store_of(graph_), {}) {}

 private:
  ControlDependencies(const detail::Nodes& nodes, int /*tag*/);

  static detail::ControlInputs extended(const detail::GraphStore& graph, const detail::Nodes& nodes);

  Graph graph_;
  detail::Scoped<detail::ControlInputs> scope_;
};

/// An operation that runs all of the given ones.
template <std::convertible_to<Operation> X = Operation>
Operation group(const std::vector<X>& operations, Name name = {}) {
  detail::Nodes nodes = detail::control_nodes(operations);
  detail::GraphStore& graph = detail::graph_of({}, nodes);
  return Operation(
      detail::add_node(graph, detail::op_for(detail::NoOp{}), {}, name.value_or("group_deps"), std::move(nodes)));
}

/// An operation that runs all of the given operations and tensors.
template <std::convertible_to<Operation>... Xs> Operation group(const Xs&... operations) {
  const std::vector<Operation> list{Operation(operations)...};
  return group(list, list.empty() ? Location() : list.back().location());
}

/// An operation that does nothing but wait for the control dependencies in force.
Operation no_op(Name name = {});

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/graph/control.ipp"
#endif
