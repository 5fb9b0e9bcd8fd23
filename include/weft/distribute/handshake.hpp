#pragma once

#include <algorithm>
#include <mutex>
#include <string>
#include <string_view>
#include <unordered_set>
#include <utility>
#include <vector>

#include "weft/backend/kernel.hpp"
#include "weft/distribute/collectives.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/train/named_variables.hpp"

// How ranks come to start from the same variables.
namespace weft {
namespace detail {

/// The variables of optimizers that serve parameters, which differ from rank to rank.
struct ServerState {
  static constexpr std::string_view key = "server state";
  std::unordered_set<Edge> variables;
};

inline std::vector<AnyVariable> replicated_variables(const Graph& graph) {
  std::vector<AnyVariable> variables = global_variables_of(graph);
  store_of(graph).with<ServerState>([&](const ServerState& state) {
    std::erase_if(variables, [&](const AnyVariable& variable) { return state.variables.contains(edge_of(variable)); });
  });
  return variables;
}

/// Throws on all ranks unless all have the chief's lines.
inline void require_same_lines(const std::string& text) {
  constexpr std::string_view what = "the comparison of the graphs";
  const std::vector<std::string> own = lines_of(text), chiefs = lines_of(broadcast_text(text, chief, what));
  all_or_none<InvalidArgumentError>(what, [&] {
    if (own == chiefs) return;
    const auto [here, there] = std::mismatch(own.begin(), own.end(), chiefs.begin(), chiefs.end());
    fail("the ranks' graphs differ: rank ", Link::get().rank(), " has ", here == own.end() ? "nothing more" : *here,
         " where rank 0 has ", there == chiefs.end() ? "nothing more" : *there);
  });
}

/// `more` is lines about what else must be the same on all ranks.
inline void broadcast_variables(SessionState& session, const std::string& more) {
  const std::vector<AnyVariable> variables = replicated_variables(session.graph);
  std::string description;
  for (const AnyVariable& variable : variables) {
    const std::string device = variable.op().device();
    description += concat("variable '", variable.op().name(), "' (", to_string(variable.dtype()), " ", variable.shape(),
                          DeviceSpec::parse(device).job == "ps" ? " on " + device : "", ")\n");
  }
  require_same_lines(description + more);
  const std::lock_guard lock(session.variables);
  for (const AnyVariable& variable : variables) {
    VariableCell& cell = cell_of(variable, session);
    broadcast_bytes(&cell.initialized, sizeof cell.initialized, chief, "the chief's variables");
    if (!cell.initialized) continue;
    broadcast_bytes(cell.value(), cell.bytes, chief, "the chief's variables");
    cell.note_host_write();
  }
}

/// Before its first run in a session, compares the ranks' graphs and gives them the chief's variables.
struct Handshake {
  /// A line for each gradient, in the order in which they travel.
  std::string gradients;
  WEFT_ATTRIBUTES(gradients)
};

class HandshakeOp final : public OpWith<Handshake, PreparingOp> {
 public:
  explicit HandshakeOp(const Handshake& given) : OpWith(given, "BroadcastVariables", {}, {.stateful = true}) {}

  Shapes infer(const Shapes& /*inputs*/) const override { return {}; }
  Kernel lower(const Binding& /*binding*/) const override { return Nothing{}; }

  void before_run(const Node& node, SessionState& session) const override {
    bool& is_done = session.resources.state<bool>(node, false);
    if (!is_done) broadcast_variables(session, attrs.gradients);
    is_done = true;
  }
};

}  // namespace detail

namespace distribute {

/// Gives all ranks the chief's global variables, as a session's first training step does. All ranks must call it.
inline void broadcast_global_variables(const Session& session) { detail::broadcast_variables(*state_of(session), ""); }

}  // namespace distribute
}  // namespace weft
