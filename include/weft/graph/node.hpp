#pragma once

#include <atomic>
#include <cstddef>
#include <string>
#include <string_view>

#include "weft/core/location.hpp"
#include "weft/graph/op.hpp"

// For a function that returns a node. The graph owns it, but g++ suspects that a temporary argument does.
#if __has_cpp_attribute(gnu::no_dangling)
#define WEFT_NO_DANGLING [[gnu::no_dangling]]
#else
#define WEFT_NO_DANGLING
#endif

namespace weft::detail {

class GraphStore;
struct Region;
struct Body;

/// One result of a node.
struct Output {
  std::string name() const;

  const Node* node;
  int index;
  DType dtype;
  // Handles may learn more of the shape, and may rule out feeding, after the node is built.
  mutable Shape shape;
  mutable bool feedable = true;
};

/// An op applied to inputs. Ids follow creation, so they are a topological order.
struct Node {
  Edge output(std::size_t index = 0) const { return &outputs[index]; }
  const OpTraits& traits() const { return op->traits; }

  /// Adds the op, the node's name and the line that built it to an error.
  void blame(Error& error) const;

  GraphStore* graph = nullptr;
  std::size_t id = 0;
  std::string name;
  OpPtr op;
  Edges inputs;
  List<const Node*> control_inputs;
  List<Output> outputs;
  Location location;
  /// The device that it asks for, if any.
  std::string device;
  /// The branch or loop body that the node belongs to, if any.
  const Body* body = nullptr;
  /// The name of a registered rule that replaces the op's gradient.
  std::string gradient_override;
  /// A fused way to compute this node, set at most once.
  mutable std::atomic<const Region*> region{nullptr};
};

/// As an attribute of an op, a node is its name.
inline std::string_view attribute_of(const Node* node) { return node->name; }

Shapes shapes_of(const Edges& edges);

/// Records that a tensor has `shape`. What cannot be checked now is checked before a run.
void refine_shape(Edge edge, const Shape& shape, Location where);

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/graph/node.ipp"
#endif
