#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <string>
#include <string_view>
#include <vector>

#include "weft/core/warning.hpp"
#include "weft/io/encoding/wire.hpp"
#include "weft/session/session_state.hpp"

// What ops remember between runs, as one message: a version (1), and for each node (2) its name, type and state.
// The variables matter more, so an op whose state cannot be saved or restored gives only a warning.
namespace weft::detail {

inline constexpr std::int64_t resume_version = 1;

/// The state of a session's Resumable ops, or nothing if it has none.
inline std::string save_op_states(SessionState& session) {
  const GraphStore& graph = store_of(session.graph);
  WireWriter states;
  for (std::size_t id = 0; id < graph.size(); ++id) {
    const Node& node = graph.node(id);
    const auto* op = dynamic_cast<const Resumable*>(node.op.get());
    if (op == nullptr) continue;
    if (states.bytes().empty()) states.add(1, resume_version);
    try {
      states.add(2, WireWriter().add(1, node.name).add(2, node.op->type).add(3, op->save(node, session.resources)));
    } catch (const Error& error) {
      warn(concat("the checkpoint will not resume ", node.op->type, " '", node.name, "': ", error.what()));
    }
  }
  return states.bytes();
}

/// The actions that put saved states in force, for the nodes that have the same name and type in this graph.
inline std::vector<std::function<void()>> prepare_op_states(SessionState& session, std::string_view saved) {
  std::vector<std::function<void()>> actions;
  for (const WireField& entry : WireMessage(saved)) {
    if (entry.number == 1 && entry.integer() > resume_version) {
      fail<UnimplementedError>("a later release of weft saved this state; restore with {.resume = false}");
    }
    if (entry.number != 2) continue;
    std::string_view name, type, state;
    for (const WireField& field : entry.message()) {
      if (field.number <= 3) (field.number == 1 ? name : field.number == 2 ? type : state) = field.bytes();
    }
    const Node* node = store_of(session.graph).find(name);
    const auto* op =
        node != nullptr && node->op->type == type ? dynamic_cast<const Resumable*>(node->op.get()) : nullptr;
    try {
      if (op != nullptr) actions.push_back(op->prepare_restore(*node, session.resources, state));
    } catch (const Error& error) {
      warn(concat(type, " '", name, "' does not resume from the checkpoint: ", error.what()));
    }
  }
  return actions;
}

}  // namespace weft::detail
