#pragma once

#include <cstddef>
#include <initializer_list>

#include "weft/core/table.hpp"
#include "weft/graph/builder.hpp"

namespace weft::detail {

/// The body of a branch or loop, as a function from parameters to results.
struct Subgraph {
  const Body* body = nullptr;
  Edges parameters, results;
  /// The body's nodes that the results need, in order.
  Nodes nodes;
  /// The outputs that running the body again might not repeat: random values, and reads and writes of variables.
  Edges unrepeatable;
};

/// A value that a loop passes to its body.
struct Parameter {
  DType dtype;
  Shape shape;
  WEFT_ATTRIBUTES(dtype, shape)
};

bool is_unrepeatable(const Node& node);

/// While it lives, new ops belong to a new body.
class BodyBuilder {
 public:
  explicit BodyBuilder(GraphStore& graph);

  /// Goes on with an unfinished body that has no parameters.
  BodyBuilder(GraphStore& graph, Body* body);

  Edge parameter(DType dtype, const Shape& shape);

  /// Adds one in front of the others.
  Edge first_parameter(DType dtype, const Shape& shape);

  Body* body() const { return body_; }
  const Edges& parameters() const { return parameters_; }
  Table<Edge, Edge>& stand_ins() const { return body_->stand_ins; }

  Subgraph finish(Edges results) const;

 private:
  GraphStore& graph_;
  Body* body_;
  Scoped<CurrentBody> current_;
  Scoped<Graph> as_default_;
  Scoped<ControlInputs> independent_;
  Edges parameters_;
};

/// What some bodies take from outside. These become the last inputs of the op that owns them.
struct Captures {
  explicit Captures(std::initializer_list<const Subgraph*> subgraphs);

  /// Those of an op that has `leading` inputs before the captures.
  OpTraits traits(std::size_t leading) const;

  Edges edges;
  /// `value` or `shape`, or for a variable that the bodies name, `peek` or `borrow`.
  List<Use> uses;
  Nodes control_inputs;
  bool stateful = false, waits = false;

 private:
  void note(const Subgraph& subgraph, Edge edge, Use use);

  Table<Edge, std::size_t> values_, variables_;
};

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/graph/subgraph.ipp"
#endif
