#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <set>
#include <string>
#include <tuple>
#include <vector>

#include "weft/graph_def/wiring.hpp"
#include "weft/model/order.hpp"

// TensorFlow 1 has no op for a branch or a loop. A Switch sends a tensor into one side of a branch, and a Merge takes
// the result of the side that ran. An Enter sends one into a loop's frame, and an Exit takes one out. All that depends
// on such a tensor lies in that side or frame, which is its context.
namespace weft::detail::tensorflow {

/// The whole graph, a loop's frame, or one side of a branch.
struct Context {
  bool is_branch() const { return sides > 0; }
  bool is_frame() const { return depth > 0 && sides == 0; }

  std::size_t outer = 0, depth = 0;
  /// For a branch: what chooses among how many sides, and which one this is. False is side 0.
  TensorRef selector{};
  std::size_t sides = 0, side = 0;
};

/// Finds the nodes that some roots need, and the context of each. Context 0 is the whole graph.
class Contexts {
 public:
  Contexts(Wiring& wiring, const Positions& roots, const io::Limits& limits)
      : wiring_(wiring), limits_(limits), of_node_(wiring.size()), frame_of_(wiring.size()) {
    const Positions needed =
        BuildOrder(wiring.size(), roots, [&](std::size_t node) { return wiring.wire(node).sources(); }).nodes;
    const std::vector<Positions> entries = enters_by_frame(needed);
    frames_.resize(entries.size());
    // Where a frame lies follows from all that enters it, so each frame is one more vertex, before its Enters.
    const BuildOrder sorted(wiring.size() + entries.size(), needed, [&](std::size_t vertex) {
      if (vertex < wiring.size()) return needs_of(vertex);
      Positions needs;
      for (const std::size_t enter : entries[vertex - wiring.size()]) {
        for (const std::size_t source : wiring[enter].sources()) needs.push_back(source);
      }
      return needs;
    });
    if (sorted.in_cycle) {
      const std::size_t vertex = *sorted.in_cycle;
      in_cycle = wiring[vertex < wiring.size() ? vertex : entries[vertex - wiring.size()][0]].def;
      order = needed;
      return;
    }
    for (const std::size_t vertex : sorted.nodes) {
      if (vertex >= wiring.size()) {
        open_frame(vertex - wiring.size(), entries[vertex - wiring.size()]);
        continue;
      }
      order.push_back(vertex);
      wiring.note_origin(vertex);
      const NodeDef& def = *wiring[vertex].def;
      of_node_[vertex] =
          with_place(concat("cannot import ", def.op, " '", def.name, "'"), [&] { return find_context(vertex); });
    }
  }

  const Context& operator[](std::size_t context) const { return contexts_[context]; }

  /// Where a node runs. A Switch and an Enter are outside what they lead into, and so are a branch's Merge and an Exit.
  std::size_t of_node(std::size_t node) const { return of_node_[node]; }

  /// Where a node's control edges lead.
  std::size_t of_control(std::size_t node) const {
    return wiring_[node].kind == OpKind::enter ? frames_[frame_of_[node]] : of_node_[node];
  }

  std::size_t of_tensor(TensorRef tensor) {
    if (tensor.is_argument()) return 0;
    const WiredNode& node = wiring_[tensor.node];
    if (node.kind != OpKind::switch_op || wiring_.is_loop_switch(tensor.node)) return of_control(tensor.node);
    const std::size_t sides = switch_sides(*node.def);
    if (tensor.index >= sides) fail<NotFoundError>("there is no tensor '", node.def->name, ":", tensor.index, "'");
    const std::size_t outer = of_node_[tensor.node];
    const TensorRef selector = wiring_.origin(node.inputs[1]);
    std::size_t& branch = branches_[{outer, selector, sides, tensor.index}];
    if (branch == 0) branch = add({.outer = outer, .selector = selector, .sides = sides, .side = tensor.index});
    return branch;
  }

  /// The context right inside `outer` that holds `inner`, or `outer` if both are the same.
  std::size_t towards(std::size_t outer, std::size_t inner) const {
    while (contexts_[inner].depth > contexts_[outer].depth + 1) inner = contexts_[inner].outer;
    return inner;
  }

  /// The nodes that are needed, each after its inputs but for those from a loop's last step.
  Positions order;
  /// A node that depends on itself in any other way, if there is one. Then there are no contexts.
  const NodeDef* in_cycle = nullptr;

 private:
  std::vector<Positions> enters_by_frame(const Positions& nodes) {
    std::map<std::string, std::size_t> numbers;
    std::vector<Positions> entries;
    for (const std::size_t node : nodes) {
      if (wiring_[node].kind != OpKind::enter) continue;
      frame_of_[node] =
          numbers.emplace(attribute<std::string>(*wiring_[node].def, "frame_name"), numbers.size()).first->second;
      entries.resize(numbers.size());
      entries[frame_of_[node]].push_back(node);
    }
    return entries;
  }

  Positions needs_of(std::size_t node) const {
    if (wiring_[node].kind == OpKind::enter) return {wiring_.size() + frame_of_[node]};
    return wiring_.is_loop_merge(node) ? Positions{wiring_[node].inputs[0].node} : wiring_[node].sources();
  }

  std::size_t add(Context context) {
    context.depth = contexts_[context.outer].depth + 1;
    check_limit("the depth of branches and loops", context.depth, static_cast<std::uint64_t>(limits_.nesting),
                "nesting");
    contexts_.push_back(context);
    return contexts_.size() - 1;
  }

  void open_frame(std::size_t frame, const Positions& enters) {
    std::size_t outer = 0;
    for (const std::size_t enter : enters) outer = innermost(outer, of_inputs(wiring_[enter]));
    frames_[frame] = add({.outer = outer});
  }

  std::size_t find_context(std::size_t position) {
    const WiredNode& node = wiring_[position];
    if (node.kind == OpKind::enter) return contexts_[frames_[frame_of_[position]]].outer;
    if (wiring_.is_loop_merge(position)) return of_tensor(node.inputs[0]);
    if (node.kind == OpKind::merge) return outside_of_branch(node);
    const std::size_t context = of_inputs(node);
    const bool needs_frame =
        node.kind == OpKind::exit || node.kind == OpKind::next_iteration || node.kind == OpKind::loop_condition;
    if (needs_frame && !contexts_[context].is_frame()) fail("it is not directly in a loop's frame");
    return node.kind == OpKind::exit ? contexts_[context].outer : context;
  }

  std::size_t of_inputs(const WiredNode& node) {
    std::size_t context = 0;
    for (const TensorRef input : node.inputs) context = innermost(context, of_tensor(input));
    for (const std::size_t control : node.controls) context = innermost(context, of_control(control));
    return context;
  }

  std::size_t innermost(std::size_t a, std::size_t b) const {
    const bool is_deeper = contexts_[a].depth > contexts_[b].depth;
    const std::size_t inner = is_deeper ? a : b, outer = is_deeper ? b : a;
    if (inner != outer &&
        (contexts_[inner].depth == contexts_[outer].depth || contexts_[towards(outer, inner)].outer != outer))
      fail<UnimplementedError>("its inputs come from branches or loops that do not lie one in the other");
    return inner;
  }

  std::size_t outside_of_branch(const WiredNode& merge) {
    const Context first = contexts_[of_tensor(merge.inputs[0])];
    std::set<std::size_t> sides;
    for (const TensorRef input : merge.inputs) {
      const Context each = contexts_[of_tensor(input)];
      if (each.outer == first.outer && each.selector == first.selector && each.sides == merge.inputs.size())
        sides.insert(each.side);
    }
    if (sides.size() != merge.inputs.size())
      fail<UnimplementedError>(
          "weft reads a Merge only of a loop variable, or of one tensor from each side of a Switch");
    return first.outer;
  }

  const Wiring& wiring_;
  io::Limits limits_;
  std::vector<Context> contexts_{Context{}};
  Positions of_node_;
  /// The number of each Enter's frame, and the context of each frame.
  Positions frame_of_, frames_;
  std::map<std::tuple<std::size_t, TensorRef, std::size_t, std::size_t>, std::size_t> branches_;
};

}  // namespace weft::detail::tensorflow
