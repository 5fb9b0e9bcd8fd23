#pragma once

#include <algorithm>
#include <cstddef>
#include <string>
#include <unordered_map>
#include <utility>
#include <vector>

#include "weft/graph_def/import_plan.hpp"
#include "weft/graph_def/node_names.hpp"
#include "weft/graph_def/operand.hpp"

namespace weft::detail::tensorflow {

/// What a file's node has become.
struct Built {
  Operands outputs{};
  /// What to wait for so that the effects of the node, and of all before it, have happened.
  const Node* effect = nullptr;
  /// The node that has the file's name, if there is one.
  const Node* named = nullptr;
  bool has_own_effect = false;
};

/// Makes the results wait for the effects. Those that are nodes from `first` on already wait for the `waits`.
inline Built settle(Outcome outcome, const Nodes& waits, bool follows_effect, std::size_t first) {
  Nodes all = outcome.effects;
  all.insert(all.end(), waits.begin(), waits.end());
  Nodes effects = outcome.results.empty() ? all : Nodes{};
  for (Operand& result : outcome.results) {
    const bool is_new = !result.is_handle() && result.edge->node->id >= first;
    if (is_new && follows_effect) result.effect = result.edge->node;
    result = after(result, is_new ? outcome.effects : all);
    effects.push_back(result.effect);
  }
  return {std::move(outcome.results), join_effects(std::move(effects))};
}

/// Makes the outputs those of one node of this name.
inline void give_name(Built& built, const std::string& name, bool has_effect) {
  Edges edges;
  for (const Operand& output : built.outputs) edges.push_back(output.edge);
  if (std::count(edges.begin(), edges.end(), nullptr) != 0) return;  // a handle has no node
  built.named = &named_node(default_store(), edges, name,
                            built.effect != nullptr && edges.empty() ? Nodes{built.effect} : Nodes{});
  built.effect = has_effect ? built.named : nullptr;
  for (std::size_t i = 0; i < edges.size(); ++i) {
    built.outputs[i].edge = built.named->output(i);
    built.outputs[i].effect = built.effect;
  }
}

/// One copy of a graph or function.
struct Instance {
  std::string full_name(std::size_t node) const { return prefix + routine.wiring[node].def->name; }

  const Operand& operand(TensorRef ref) const {
    if (ref.is_argument()) return arguments[ref.index];
    const std::string& name = routine.wiring[ref.node].def->name;
    const auto found = built.find(ref.node);
    if (found == built.end()) fail("node '", name, "' depends on itself");
    const Operands& outputs = found->second.outputs;
    if (ref.index < outputs.size()) return outputs[ref.index];
    fail<NotFoundError>("there is no tensor '", name, ":", ref.index, "', since weft gives that node ", outputs.size(),
                        " outputs");
  }

  Operands operands(const std::vector<TensorRef>& refs) const {
    Operands all;
    all.reserve(refs.size());
    for (const TensorRef ref : refs) all.push_back(operand(ref));
    return all;
  }

  /// One member of each of some nodes, where it is not null.
  Nodes collect(const Positions& nodes, const Node* Built::* member) const {
    Nodes all;
    for (const std::size_t node : nodes) {
      const auto found = built.find(node);
      if (found != built.end() && found->second.*member != nullptr) all.push_back(found->second.*member);
    }
    return all;
  }

  const Routine& routine;
  Operands arguments;
  std::string prefix;
  /// The positions of the calls that lead to it.
  std::string place;
  std::unordered_map<std::size_t, Built> built{};
};

}  // namespace weft::detail::tensorflow
