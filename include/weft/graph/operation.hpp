#pragma once

#include <concepts>
#include <memory>
#include <string>
#include <vector>

#include "weft/graph/tensor.hpp"

namespace weft {

/// A handle to a node of a graph. It keeps the graph alive.
class Operation {
 public:
  /// An empty handle, which tests false.
  Operation() = default;
  /// The operation that computes a tensor.
  template <std::derived_from<AnyTensor> X> Operation(const X& tensor) : Operation(*detail::edge_of(tensor)->node) {}
  /// A handle to an existing node, for the library's use.
  explicit Operation(const detail::Node& node) : node_(node.graph->shared_from_this(), &node) {}

  /// Whether the handle is not empty.
  explicit operator bool() const { return node_ != nullptr; }

  /// The name, which is unique in the graph.
  std::string name() const { return node_of(*this).name; }
  /// The kind of op, such as "MatMul".
  std::string type() const { return node_of(*this).op->type; }
  /// The device that it asks for, such as "/job:ps/task:1"; empty outside any device scope.
  std::string device() const { return node_of(*this).device; }
  /// The line that built it.
  Location location() const { return node_of(*this).location; }
  /// The tensors that it takes.
  std::vector<AnyTensor> inputs() const { return detail::wrap_all(node_of(*this).inputs); }
  /// The graph that it belongs to.
  Graph graph() const;

  /// The tensors that it gives.
  std::vector<AnyTensor> outputs() const;

  /// The operations that must run before it.
  std::vector<Operation> control_inputs() const;

  /// Runs this operation in a session, or in the default one.
  template <std::same_as<Session> S = Session>
  void run(S& session = S::get_default(), const typename S::Feeds& feeds = {}, Location where = {}) const {
    session.run(*this, feeds, where);
  }

  /// Runs this operation in the default session, with feeds.
  template <std::same_as<Session> S = Session> void run(const typename S::Feeds& feeds, Location where = {}) const {
    S::get_default().run(*this, feeds, where);
  }

  friend bool operator==(const Operation&, const Operation&) = default;

 private:
  WEFT_NO_DANGLING friend const detail::Node& node_of(const Operation& operation) {
    if (!operation) detail::fail("an empty operation was used");
    return *operation.node_;
  }

  std::shared_ptr<const detail::Node> node_;
};

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/graph/operation.ipp"
#endif
