#pragma once

#include <charconv>
#include <cstddef>
#include <cstdint>
#include <set>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "weft/graph_def/message.hpp"

namespace weft::detail {

/// What an entry of a node's inputs refers to.
struct InputRef {
  static constexpr std::size_t control = SIZE_MAX;

  std::size_t node;
  /// The output, or `control`.
  std::size_t index;

  auto operator<=>(const InputRef&) const = default;
};

/// The nodes of a GraphDef by name, and the order in which they can be built.
class ImportOrder {
 public:
  explicit ImportOrder(const GraphDef& graph) : nodes_(graph.node) {
    for (const NodeDef& node : nodes_) {
      if (node.name.empty() || node.name.ends_with('/'))
        fail("a node of op '", node.op, "' has the invalid name '", node.name, "'");
      if (!positions_.emplace(node.name, positions_.size()).second) fail("two nodes have the name '", node.name, "'");
    }
  }

  /// For "name", "name:1" or "^name"; `user` says in an error who asked.
  InputRef find(std::string_view input, std::string_view user) const {
    std::string_view name = input;
    std::uint32_t index = 0;
    const bool is_control = name.starts_with('^');
    if (const std::size_t colon = name.rfind(':'); is_control) {
      name.remove_prefix(1);
    } else if (colon != std::string_view::npos) {
      const char* end = name.data() + name.size();
      const auto parsed = std::from_chars(name.data() + colon + 1, end, index);
      if (parsed.ec == std::errc() && parsed.ptr == end) name = name.substr(0, colon);
    }
    const auto found = positions_.find(name);
    if (found == positions_.end())
      fail<NotFoundError>("'", user, "' refers to '", input, "', which the GraphDef lacks");
    return {found->second, is_control ? InputRef::control : index};
  }

  /// The `roots` and what they need, short of the `replaced` tensors, each after its inputs. It does not recurse.
  std::vector<std::size_t> sorted(const std::vector<std::size_t>& roots, const std::set<InputRef>& replaced) {
    enum Mark : std::uint8_t { unseen, open, done };
    std::vector<Mark> marks(nodes_.size(), unseen);
    std::vector<std::size_t> order;
    std::vector<std::pair<std::size_t, std::size_t>> path;  // a node, and its next input
    const auto enter = [&](std::size_t node) {
      if (marks[node] == open && in_cycle == nullptr) in_cycle = &nodes_[node];
      if (marks[node] != unseen) return;
      marks[node] = open;
      path.emplace_back(node, 0);
    };
    for (const std::size_t root : roots) {
      for (enter(root); !path.empty();) {
        const auto [node, next] = path.back();
        if (path.back().second++ < nodes_[node].input.size()) {
          const InputRef input = find(nodes_[node].input[next], nodes_[node].name);
          if (!replaced.contains(input)) enter(input.node);
          continue;
        }
        marks[node] = done;
        order.push_back(node);
        path.pop_back();
      }
    }
    return order;
  }

  /// A node that depends on itself, if `sorted` met one.
  const NodeDef* in_cycle = nullptr;

 private:
  const std::vector<NodeDef>& nodes_;
  std::unordered_map<std::string_view, std::size_t> positions_;
};

}  // namespace weft::detail
