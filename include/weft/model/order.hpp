#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <optional>
#include <vector>

namespace weft::detail {

/// Nodes of a file by their positions, each after those that it needs.
struct BuildOrder {
  using Positions = std::vector<std::size_t>;

  /// Orders the `roots` among `count` nodes, and all that they need. It does not recurse, so chains may be long.
  BuildOrder(std::size_t count, const Positions& roots, const std::function<Positions(std::size_t)>& needs_of) {
    enum Mark : std::uint8_t { unseen, open, done };
    struct Visit {
      std::size_t node;
      Positions needs;
      std::size_t next = 0;
    };
    std::vector<Mark> marks(count, unseen);
    std::vector<Visit> path;
    const auto enter = [&](std::size_t node) {
      if (marks[node] == open && !in_cycle) in_cycle = node;
      if (marks[node] != unseen) return;
      marks[node] = open;
      path.push_back({node, needs_of(node)});
    };
    for (const std::size_t root : roots) {
      for (enter(root); !path.empty();) {
        Visit& visit = path.back();
        if (visit.next < visit.needs.size()) {
          enter(visit.needs[visit.next++]);
          continue;
        }
        marks[visit.node] = done;
        nodes.push_back(visit.node);
        path.pop_back();
      }
    }
  }

  Positions nodes;
  /// A node that depends on itself, if there is one.
  std::optional<std::size_t> in_cycle;
};

}  // namespace weft::detail
