#pragma once

#include <cstddef>
#include <memory>
#include <utility>
#include <vector>

#include "weft/graph/operation.hpp"
#include "weft/graph/scoped.hpp"

namespace weft {

/// A graph of operations. Copies are handles to the same graph.
class Graph {
 public:
  /// A new, empty graph.
  Graph() : store_(std::make_shared<detail::GraphStore>()) {}
  explicit Graph(detail::GraphStore& store) : store_(store.shared_from_this()) {}

  /// Makes this the graph in which this thread builds, for as long as the result lives.
  [[nodiscard]] detail::Scoped<Graph> as_default() const { return {nullptr, *this}; }

  /// All operations, in the order in which they were built.
  std::vector<Operation> get_operations() const {
    std::vector<Operation> operations;
    for (std::size_t id = 0; id < store_->size(); ++id) operations.emplace_back(store_->node(id));
    return operations;
  }

  friend bool operator==(const Graph&, const Graph&) = default;

 private:
  friend detail::GraphStore& store_of(const Graph& graph) { return *graph.store_; }

  std::shared_ptr<detail::GraphStore> store_;
};

/// The graph in which this thread builds.
inline Graph& get_default_graph() {
  if (Graph* graph = detail::Scoped<Graph>::find(nullptr)) return *graph;
  thread_local Graph graph;
  return graph;
}

/// Replaces this thread's default graph with an empty one. Tensors and sessions of the old one keep working.
inline void reset_default_graph() {
  if (detail::Scoped<Graph>::find(nullptr) != nullptr) {
    detail::fail<FailedPreconditionError>("reset_default_graph cannot replace a graph that as_default() chose");
  }
  get_default_graph() = Graph();
}

inline Graph AnyTensor::graph() const { return op().graph(); }
inline Graph Operation::graph() const { return Graph(*node_of(*this).graph); }

namespace detail {

inline GraphStore& default_store() { return store_of(get_default_graph()); }

}  // namespace detail
}  // namespace weft
