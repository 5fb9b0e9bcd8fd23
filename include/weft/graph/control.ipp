#pragma once

#include <initializer_list>
#include <vector>

#include "weft/backend/kernel.hpp"
#include "weft/graph/control.hpp"
#include "weft/graph/op_with.hpp"

namespace weft {

namespace detail {

template <> class OpFor<NoOp> final : public OpWith<NoOp> {
 public:
  explicit OpFor(const NoOp& given) : OpWith(given, "NoOp", {}) {}
  Shapes infer(const Shapes& /*inputs*/) const override { return {}; }
  Kernel lower(const Binding& /*binding*/) const override { return Nothing{}; }
};

}  // namespace detail

WEFT_INLINE ControlDependencies::ControlDependencies(std::initializer_list<Operation> operations)
    : ControlDependencies(std::vector<Operation>(operations)) {}

WEFT_INLINE ControlDependencies::ControlDependencies(const detail::Nodes& nodes, int /*tag*/)
    : graph_(detail::graph_of({}, nodes)), scope_(&store_of(graph_), extended(store_of(graph_), nodes)) {}

WEFT_INLINE detail::ControlInputs ControlDependencies::extended(const detail::GraphStore& graph,
                                                                const detail::Nodes& nodes) {
  detail::ControlInputs inputs = detail::Scoped<detail::ControlInputs>::current(&graph);
  for (const detail::Node* node : nodes) {
    detail::require_usable(*node, graph);
    inputs.nodes.push_back(node);
  }
  return inputs;
}

WEFT_INLINE Operation no_op(Name name) { return group(std::vector<Operation>{}, name.value_or("NoOp")); }

}  // namespace weft
