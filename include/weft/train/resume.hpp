#pragma once

#include <cstddef>
#include <cstdint>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/core/warning.hpp"
#include "weft/io/encoding/wire.hpp"
#include "weft/session/session_state.hpp"

// What ops remember between runs, as one message: a version (1), and for each node (2) its name, type and state.
// The variables matter more, so an op whose state cannot be saved or restored gives only a warning.
namespace weft::detail {

inline constexpr std::int64_t resume_version = 1;

/// The state of a session's Resumable ops, in pieces that together are the message; none if it has no such ops. Each
/// op's state is a piece of its own, since joining them would copy an iterator's buffers again.
inline std::vector<std::string> save_op_states(SessionState& session) {
  const GraphStore& graph = store_of(session.graph);
  std::vector<std::string> pieces;
  for (std::size_t id = 0; id < graph.size(); ++id) {
    const Node& node = graph.node(id);
    const auto* op = dynamic_cast<const Resumable*>(node.op.get());
    if (op == nullptr) continue;
    if (pieces.empty()) pieces.push_back(WireWriter().add(1, resume_version).bytes());
    try {
      std::string state = op->save(node, session.resources);
      const std::string head = WireWriter().add(1, node.name).add(2, node.op->type).add_header(3, state.size()).bytes();
      pieces.push_back(WireWriter().add_header(2, head.size() + state.size()).bytes() + head);
      pieces.push_back(std::move(state));
    } catch (const Error& error) {
      warn(concat("the checkpoint will not resume ", node.op->type, " '", node.name, "': ", error.what()));
    }
  }
  return pieces;
}

/// The same as one message.
inline std::string joined_op_states(SessionState& session) {
  std::string message;
  for (const std::string& piece : save_op_states(session)) message += piece;
  return message;
}

using RestoreActions = std::vector<Closure<void()>>;

/// The actions that put saved states in force, for the nodes that have the same name and type in this graph.
inline RestoreActions prepare_op_states(SessionState& session, std::string_view saved) {
  RestoreActions actions;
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
