#pragma once

#include <cstddef>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "weft/graph/scoped.hpp"
#include "weft/graph/store.hpp"

namespace weft::detail {

WEFT_INLINE std::string UniqueNames::take(const std::string& name) {
  const std::string key = lower_case(name);
  int suffix = uses_[key]++;
  if (suffix == 0) return name;
  while (!uses_.add(concat(key, "_", suffix), 1)) ++suffix;
  return concat(name, "_", suffix);
}

WEFT_INLINE std::string GraphStore::unique_name(const std::string& name) {
  const std::lock_guard lock(mutex_);
  return names_.take(name);
}

WEFT_INLINE const Node& GraphStore::add(std::unique_ptr<Node> node, bool name_is_reserved) {
  const std::lock_guard lock(mutex_);
  if (name_is_reserved) names_.mark_taken(node->name);
  if (!name_is_reserved) node->name = names_.take(node->name);
  while (by_name_.contains(node->name)) node->name = names_.take(node->name);
  node->graph = this;
  node->id = nodes_.size();
  by_name_.add(node->name, node.get());
  return *nodes_.emplace_back(std::move(node));
}

WEFT_INLINE const Node* GraphStore::find(std::string_view name) const {
  const std::lock_guard lock(mutex_);
  return by_name_.get(name);
}

WEFT_INLINE std::size_t GraphStore::size() const {
  const std::lock_guard lock(mutex_);
  return nodes_.size();
}

WEFT_INLINE const Node& GraphStore::node(std::size_t id) const {
  const std::lock_guard lock(mutex_);
  return *nodes_[id];
}

WEFT_INLINE void GraphStore::require_not_finalized() const {
  if (finalized && Scoped<Unfinalized>::find(this) == nullptr)
    fail<FailedPreconditionError>("the graph is finalized and cannot be changed");
}

}  // namespace weft::detail
