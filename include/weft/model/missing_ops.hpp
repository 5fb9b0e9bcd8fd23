#pragma once

#include <functional>
#include <map>
#include <string>
#include <string_view>
#include <vector>

#include "weft/core/error.hpp"

namespace weft::detail {

/// Gathers the ops that a table lacks, so that one error can list them all.
class MissingOps {
 public:
  void add(std::string_view op, std::string_view node) { nodes_.emplace(op, node); }
  bool empty() const { return nodes_.empty(); }
  bool contains(std::string_view op) const { return nodes_.contains(op); }

  /// Throws if there are any; `advice` ends the message.
  void require_none(std::string_view advice = {}) const {
    if (nodes_.empty()) return;
    std::vector<std::string> listed;
    listed.reserve(nodes_.size());
    for (const auto& [op, node] : nodes_) listed.push_back(concat("'", op, "' (node '", node, "')"));
    fail<NotFoundError>("the op table has no ", comma_separated(listed), advice);
  }

 private:
  /// The first node of each op.
  std::map<std::string, std::string, std::less<>> nodes_;
};

}  // namespace weft::detail
