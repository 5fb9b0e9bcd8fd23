#pragma once

#include <charconv>
#include <cstddef>
#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/graph/graph.hpp"
#include "weft/system/threads.hpp"

namespace weft {

WEFT_INLINE Graph::Graph() : Graph(*std::make_shared<detail::GraphStore>()) {}

WEFT_INLINE Graph::Graph(detail::GraphStore& store) : store_(detail::GradientRules::share(store)) {}

WEFT_INLINE std::vector<Operation> Graph::get_operations() const {
  std::vector<Operation> operations;
  for (std::size_t id = 0; id < store_->size(); ++id) operations.emplace_back(store_->node(id));
  return operations;
}

WEFT_INLINE Operation Graph::get_operation_by_name(std::string_view name, Location where) const {
  if (name.find(':') != std::string_view::npos)
    detail::fail("'", name, "' names a tensor, not an operation (at ", where, ")");
  const detail::Node* node = store_->find(name);
  if (node == nullptr) detail::fail<NotFoundError>("the graph has no operation '", name, "' (at ", where, ")");
  return Operation(*node);
}

WEFT_INLINE AnyTensor Graph::get_tensor_by_name(std::string_view name, Location where) const {
  const std::size_t colon = name.rfind(':');
  const char* end = name.data() + name.size();
  std::size_t index = 0;
  const auto parsed = std::from_chars(name.data() + colon + 1, end, index);
  if (colon == std::string_view::npos || parsed.ec != std::errc() || parsed.ptr != end) {
    detail::fail("'", name, "' is not the name of a tensor, which has the form 'operation:0' (at ", where, ")");
  }
  const std::vector<AnyTensor> outputs = get_operation_by_name(name.substr(0, colon), where).outputs();
  if (index >= outputs.size()) {
    detail::fail<NotFoundError>("there is no tensor '", name, "': its operation has ", outputs.size(), " outputs (at ",
                                where, ")");
  }
  return outputs[index];
}

WEFT_INLINE bool Graph::is_feedable(const AnyTensor& tensor) const {
  return own(tensor)->feedable && own(tensor)->node->body == nullptr;
}

WEFT_INLINE detail::Scoped<detail::GradientOverrides> Graph::gradient_override_map(
    std::initializer_list<std::pair<std::string, std::string>> rule_for_type) const {
  auto overrides = detail::Scoped<detail::GradientOverrides>::current(store_.get());
  for (const auto& [type, rule] : rule_for_type) overrides.rules[type] = rule;
  return {store_.get(), std::move(overrides)};
}

WEFT_INLINE detail::Edge Graph::own(const AnyTensor& tensor) const {
  const detail::Edge edge = detail::edge_of(tensor);
  if (edge->node->graph != store_.get()) detail::fail("'", edge->name(), "' belongs to another graph");
  return edge;
}

WEFT_INLINE Graph& get_default_graph() {
  if (Graph* graph = detail::Scoped<Graph>::find(nullptr)) return *graph;
  return detail::of_this_thread<Graph>();
}

WEFT_INLINE void reset_default_graph() {
  if (detail::Scoped<Graph>::find(nullptr) != nullptr) {
    detail::fail<FailedPreconditionError>("reset_default_graph cannot replace a graph that as_default() chose");
  }
  get_default_graph() = Graph();
}

WEFT_INLINE Graph AnyTensor::graph() const { return op().graph(); }

WEFT_INLINE Graph Operation::graph() const { return Graph(*node_of(*this).graph); }

namespace detail {

WEFT_NEVER_INLINE WEFT_INLINE GraphStore& default_store() { return store_of(get_default_graph()); }

}  // namespace detail

}  // namespace weft
