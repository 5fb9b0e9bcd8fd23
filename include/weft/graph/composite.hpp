#pragma once

#include <cstddef>
#include <string_view>
#include <utility>

#include "weft/graph/gradient_rules.hpp"
#include "weft/graph/walk.hpp"

// Ops that have a fast kernel, and a definition in plain ops for all that a kernel cannot give: gradients of higher
// orders, batching and export.
namespace weft::detail {

/// The base of such an op, as in `OpWith<Attention, Composite>`.
class Composite : public Op {
 public:
  using Op::Op;

  /// Adds the definition on these inputs, and gives its results, which are the op's first outputs. Any other outputs
  /// are saved for the op's gradient kernel, whose own definition does not read them.
  virtual Edges expand(const Edges& inputs) const = 0;
};

inline const Composite* as_composite(const Node& node) { return dynamic_cast<const Composite*>(node.op.get()); }

/// A composite node in plain ops.
struct Expansion {
  /// What stands for each of the node's first outputs.
  Edges results;
  /// The added nodes that the results need, in order. They read each other and the node's inputs.
  Nodes nodes;
};

struct Expansions {
  static constexpr std::string_view key = "expansions";
  Table<const Node*, Expansion> by_node;
};

/// The definition of a composite node. The first call adds it beside the node, in the same body and under the node's
/// name, where no other node reads it. That changes no result, so the graph may be finalized.
inline Expansion expansion_of(const Node& node) {
  GraphStore& graph = *node.graph;
  return graph.with<Expansions>([&](Expansions& made) {
    if (const Expansion* known = made.by_node.find(&node)) return *known;
    const Scoped<GraphStore::Unfinalized> despite_finalize(&graph, {});
    const auto in_its_graph = Graph(graph).as_default();
    const Scoped<CurrentBody> same_body(&graph, {node.body});
    const Scoped<ControlInputs> independent(&graph, {});
    const Scoped<GradientOverrides> own_rules(&graph, {});
    const Scoped<Site> same_line(&graph, {node.location});
    const Scoped<NamePrefix> names(&graph, {node.name + "/plain/"});
    const std::size_t first_id = graph.size();
    Expansion expansion{as_composite(node)->expand(node.inputs), {}};
    expansion.nodes = ancestors(nodes_of(expansion.results), [&](const Node& added, Nodes& next) {
      for (std::size_t i = 0; added.id >= first_id && i < added.inputs.size(); ++i)
        next.push_back(added.inputs[i]->node);
    });
    expansion.nodes.remove_if([&](const Node* found) { return found->id < first_id; });
    for (std::size_t i = 0; i < expansion.results.size(); ++i)
      refine_shape(expansion.results[i], node.output(i)->shape, node.location);
    return made.by_node[&node] = std::move(expansion);
  });
}

}  // namespace weft::detail
