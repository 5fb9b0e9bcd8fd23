#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <numeric>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "weft/graph_def/contexts.hpp"
#include "weft/model/order.hpp"

// Turns a flat list of nodes into nested blocks, with one step for each of TensorFlow 1's branches and loops.
namespace weft::detail::tensorflow {

/// The most nodes that calls may add to those of the file, since each call is a copy of its function.
inline constexpr std::uint64_t most_expanded_nodes = std::uint64_t{1} << 20;

struct Block;

/// One node, or a whole branch or loop, which is named after the first node that gives a result of it.
struct Step {
  explicit Step(std::size_t its_node = 0);

  /// The nodes whose outputs it gives.
  Positions result_nodes() const {
    if (!is_loop) return merges.empty() ? Positions{node} : merges;
    Positions nodes;
    for (const auto& [exit, variable] : exits) nodes.push_back(exit);
    return nodes;
  }

  std::size_t node;
  /// The sides of a branch, or a loop's condition and body.
  std::vector<Block> blocks;
  bool is_loop = false;
  TensorRef selector{};
  /// The nodes that give a branch's results, or that hold a loop's variables.
  Positions merges{};
  /// For each Exit of a loop, the position of its variable among the `merges`.
  std::map<std::size_t, std::size_t> exits{};
  /// The variables that a loop passes from step to step as they are.
  std::vector<bool> is_invariant{};
  /// The nodes that both a loop's condition and its body need, and so are built in each.
  Positions shared{};
};

/// Steps in the order in which they can be built. They may read the nodes of the blocks around them.
struct Block {
  std::vector<TensorRef> results{};
  /// Nodes that run though no result needs them.
  Positions controls{};
  std::vector<Step> steps{};
};

inline Step::Step(std::size_t its_node) : node(its_node) {}

class BlockMaker {
 public:
  BlockMaker(const Wiring& wiring, Contexts& contexts)
      : wiring_(wiring), contexts_(contexts), visits_left_(most_expanded_nodes + 8 * wiring.size()) {}

  /// Gives a block of a context the steps for its results and controls, from the `nodes` in and under that context.
  Block make(Block block, std::size_t context, const Positions& nodes) {
    // A loop that both the condition and the body of another need is taken apart twice.
    if (nodes.size() > visits_left_)
      fail<ResourceExhaustedError>("its branches and loops expand to more than ", most_expanded_nodes, " nodes");
    visits_left_ -= nodes.size();

    const Groups groups = group(context, nodes);
    const Positions roots = nodes_of(block.results, block.controls);
    const BuildOrder order(nodes.size(), groups.leaders_of(roots), [&](std::size_t leader) {
      const Positions& members = groups.members[leader];
      if (is_plain(members[0], context)) return groups.leaders_of(needs_of(members[0]));
      Positions needs;
      for (const std::size_t member : members) {
        for (const std::size_t other : groups.leaders_of(wiring_[member].sources())) {
          if (other != leader) needs.push_back(other);
        }
      }
      return needs;
    });
    if (order.in_cycle) {
      fail<UnimplementedError>("the branch around node '", wiring_[groups.members[*order.in_cycle][0]].def->name,
                               "' needs one of its own results");
    }
    for (const std::size_t leader : order.nodes) {
      const Positions& members = groups.members[leader];
      const std::size_t inner = inner_context(members[0], context);
      block.steps.push_back(inner == context              ? Step(members[0])
                            : contexts_[inner].is_frame() ? loop(members, inner)
                                                          : branch(members, context));
    }
    return block;
  }

 private:
  /// A partition of some nodes. A group is known by its leader's position among them.
  struct Groups {
    /// Leaves out the nodes of the blocks around.
    Positions leaders_of(const Positions& nodes) const {
      Positions found;
      for (const std::size_t node : nodes) {
        if (const auto at = positions.find(node); at != positions.end()) found.push_back(leaders[at->second]);
      }
      return found;
    }

    std::size_t leader(std::size_t position) {
      while (leaders[position] != position) position = leaders[position] = leaders[leaders[position]];
      return position;
    }

    void unite(std::size_t a, std::size_t b) { leaders[leader(a)] = leader(b); }

    std::unordered_map<std::size_t, std::size_t> positions;
    Positions leaders;
    std::vector<Positions> members;
  };

  /// The branch or frame right inside `context` that a node lies in or leaves, or else `context`.
  std::size_t inner_context(std::size_t node, std::size_t context) {
    const WiredNode& wired = wiring_[node];
    const bool leaves = wired.kind == OpKind::exit || (wired.kind == OpKind::merge && !wiring_.is_loop_merge(node));
    return contexts_.towards(context, leaves ? contexts_.of_tensor(wired.inputs[0]) : contexts_.of_node(node));
  }

  bool is_plain(std::size_t node, std::size_t context) { return inner_context(node, context) == context; }

  /// A loop's variables are given in its blocks, and its body does not compute its condition.
  Positions needs_of(std::size_t node) const {
    if (wiring_.is_loop_merge(node)) return {};
    if (!wiring_.is_loop_switch(node)) return wiring_[node].sources();
    return nodes_of({wiring_[node].inputs[0]}, wiring_[node].controls);
  }

  /// A frame is one group. Many branches may have one selector, so a branch is a group of nodes that are connected.
  Groups group(std::size_t context, const Positions& nodes) {
    Groups groups{{}, Positions(nodes.size()), std::vector<Positions>(nodes.size())};
    std::iota(groups.leaders.begin(), groups.leaders.end(), 0);
    for (std::size_t at = 0; at < nodes.size(); ++at) groups.positions.emplace(nodes[at], at);
    std::map<std::size_t, std::size_t> frames;
    for (std::size_t at = 0; at < nodes.size(); ++at) {
      const std::size_t inner = inner_context(nodes[at], context);
      if (inner == context) continue;
      if (contexts_[inner].is_frame()) {
        groups.unite(at, frames.emplace(inner, at).first->second);
        continue;
      }
      for (const std::size_t source : wiring_[nodes[at]].sources()) {
        const auto found = groups.positions.find(source);
        if (found == groups.positions.end() || contexts_.of_node(source) == context) continue;
        require_same_branch(inner, inner_context(source, context), nodes[at]);
        groups.unite(at, found->second);
      }
    }
    for (std::size_t at = 0; at < nodes.size(); ++at) {
      groups.leaders[at] = groups.leader(at);
      groups.members[groups.leaders[at]].push_back(nodes[at]);
    }
    return groups;
  }

  void require_same_branch(std::size_t a, std::size_t b, std::size_t node) const {
    if (contexts_[a].sides != contexts_[b].sides || contexts_[a].selector != contexts_[b].selector)
      fail<UnimplementedError>("node '", wiring_[node].def->name, "' waits for a node of another branch or loop");
  }

  Step branch(const Positions& members, std::size_t context) {
    const Context any_side = contexts_[inner_context(members[0], context)];
    Step step;
    step.selector = any_side.selector;
    std::vector<Block> sides(any_side.sides);
    std::vector<Positions> nodes(any_side.sides);
    Positions inner(any_side.sides);
    for (const std::size_t member : members) {
      // The context has looked through identities, but a user may feed one.
      for (const TensorRef input : wiring_[member].inputs) {
        if (wiring_.is_from(input, OpKind::switch_op) && contexts_.of_tensor(input) == inner_context(member, context))
          step.selector = wiring_[input.node].inputs[1];
      }
      if (contexts_.of_node(member) != context) {
        nodes[contexts_[inner_context(member, context)].side].push_back(member);
        continue;
      }
      step.merges.push_back(member);
      for (const TensorRef input : wiring_[member].inputs) {
        const std::size_t side_context = contexts_.of_tensor(input), side = contexts_[side_context].side;
        inner[side] = side_context;
        sides[side].results.push_back(input);
      }
      // A Merge waits for those of its control inputs that run.
      for (const std::size_t control : wiring_[member].controls) {
        const Context& where = contexts_[contexts_.of_control(control)];
        const bool is_outside = where.depth < any_side.depth;
        for (std::size_t side = 0; side < sides.size(); ++side) {
          if (is_outside || side == where.side) sides[side].controls.push_back(control);
        }
      }
    }
    if (step.merges.empty()) fail("no Merge ends the branch around node '", wiring_[members[0]].def->name, "'");
    step.node = step.merges[0];
    for (std::size_t side = 0; side < sides.size(); ++side)
      step.blocks.push_back(make(std::move(sides[side]), inner[side], nodes[side]));
    return step;
  }

  Step loop(const Positions& members, std::size_t frame) {
    Step step;
    step.is_loop = true;
    Block condition, body;
    Positions nodes, exits;
    std::unordered_map<std::size_t, std::size_t> variables;
    for (const std::size_t member : members) {
      const WiredNode& node = wiring_[member];
      (contexts_.of_node(member) == contexts_[frame].outer ? exits : nodes).push_back(member);
      if (contexts_.of_node(member) != frame) continue;
      if (node.kind == OpKind::loop_condition) condition.results.push_back({member, 0});
      if (!wiring_.is_loop_merge(member)) continue;
      if (contexts_.of_tensor(node.inputs[1]) != frame || !node.controls.empty()) refuse_in_loop(member);
      variables.emplace(member, step.merges.size());
      step.merges.push_back(member);
      body.results.push_back(node.inputs[1]);
      step.is_invariant.push_back(switched_merge(wiring_[node.inputs[1].node].inputs[0], 1) == member);
    }
    if (exits.empty() || condition.results.size() != 1) refuse_in_loop(members[0]);
    for (const std::size_t exit : exits) {
      const auto variable = variables.find(switched_merge(wiring_[exit].inputs[0], 0));
      if (variable == variables.end() || !wiring_[exit].controls.empty()) refuse_in_loop(exit);
      step.exits.emplace(exit, variable->second);
    }
    step.node = exits[0];
    step.blocks.push_back(make(std::move(condition), frame, nodes));
    step.blocks.push_back(make(std::move(body), frame, nodes));
    std::unordered_set<std::size_t> in_condition;
    for (const Step& each : step.blocks[0].steps) in_condition.insert(each.node);
    for (const Step& each : step.blocks[1].steps) {
      if (in_condition.contains(each.node)) step.shared.push_back(each.node);
    }
    return step;
  }

  /// The node that a tensor comes from through this output of a loop's Switch, or else no node's position.
  std::size_t switched_merge(TensorRef tensor, std::size_t output) const {
    const TensorRef origin = wiring_.origin(tensor);
    if (origin.is_argument() || origin.index != output || !wiring_.is_loop_switch(origin.node))
      return TensorRef::argument;
    return wiring_.origin(wiring_[origin.node].inputs[0]).node;
  }

  [[noreturn]] void refuse_in_loop(std::size_t node) const {
    fail<UnimplementedError>("the loop around node '", wiring_[node].def->name, "' is not one that while_loop makes");
  }

  const Wiring& wiring_;
  Contexts& contexts_;
  std::uint64_t visits_left_;
};

}  // namespace weft::detail::tensorflow
