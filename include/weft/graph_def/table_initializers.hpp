#pragma once

#include <cstddef>
#include <cstdint>
#include <map>
#include <vector>

#include "weft/graph_def/wiring.hpp"
#include "weft/io/limits.hpp"

namespace weft::detail::tensorflow {

/// TensorFlow fills a lookup table by an op that is run once, and that no output depends on. Here the table reads that
/// op's keys and values itself, so it needs no initializer.
class TableInitializers {
 public:
  TableInitializers(const OpKinds& kinds, const io::Limits& limits) : kinds_(kinds), limits_(limits) {}

  /// Makes the keys and values of each of a graph's tables its inputs.
  void connect(Wiring& graph) {
    const auto is_table = [&](std::size_t node) {
      return graph[node].kind == OpKind::handle_op && graph[node].def->op == "HashTableV2";
    };
    bool has_tables = false;
    for (std::size_t node = 0; node < graph.size(); ++node) has_tables = has_tables || is_table(node);
    if (!has_tables) return;
    for (const auto& [table, entries] : trace(graph, 0)) {
      if (!table.is_argument() && is_table(table.node)) graph.add_inputs(table.node, entries);
    }
  }

 private:
  /// The keys and the values for each handle. There are none if they cannot be traced, or if two ops disagree.
  using Fillings = std::map<TensorRef, std::vector<TensorRef>>;

  Fillings trace(Wiring& wiring, std::uint64_t depth) {
    Fillings found;
    const auto note = [&](TensorRef table, const std::vector<TensorRef>& entries) {
      std::vector<TensorRef>& known = found.emplace(table, entries).first->second;
      if (known != entries) known.clear();
    };
    for (std::size_t at = 0; at < wiring.size(); ++at) {
      const WiredNode& node = wiring[at];
      if (fills_table(node.def->op) && wiring.wire(at).inputs.size() == 3)
        note(node.inputs[0], {node.inputs[1], node.inputs[2]});
      if (node.kind != OpKind::call) continue;
      const auto is_passed = [&](TensorRef inner) {
        return inner.is_argument() && inner.index < wiring.wire(at).inputs.size();
      };
      for (const auto& [table, entries] : trace_call(node, depth + 1)) {
        if (!is_passed(table)) continue;
        const bool is_traced = !entries.empty() && is_passed(entries[0]) && is_passed(entries[1]);
        note(node.inputs[table.index], is_traced
                                           ? std::vector{node.inputs[entries[0].index], node.inputs[entries[1].index]}
                                           : std::vector<TensorRef>());
      }
    }
    return found;
  }

  const Fillings& trace_call(const WiredNode& call, std::uint64_t depth) {
    check_limit("the depth of calls", depth, static_cast<std::uint64_t>(limits_.nesting), "nesting");
    const FunctionDef& function = kinds_.function(OpKinds::callees(*call.def, call.kind)[0]);
    const auto [traced, is_new] = functions_.try_emplace(&function);
    if (is_new) {
      Wiring wiring(function, kinds_);
      traced->second = trace(wiring, depth);
    }
    return traced->second;
  }

  const OpKinds& kinds_;
  const io::Limits& limits_;
  std::map<const FunctionDef*, Fillings> functions_;
};

}  // namespace weft::detail::tensorflow
