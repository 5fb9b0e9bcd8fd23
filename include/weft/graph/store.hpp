#pragma once

#include <algorithm>
#include <cstddef>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/core/table.hpp"
#include "weft/graph/node.hpp"

namespace weft::detail {

/// Hands out names that differ in more than case, with TensorFlow's suffixes.
class UniqueNames {
 public:
  std::string take(const std::string& name) {
    const std::string key = lower_case(name);
    int suffix = uses_[key]++;
    if (suffix == 0) return name;
    while (!uses_.add(concat(key, "_", suffix), 1)) ++suffix;
    return concat(name, "_", suffix);
  }

  void mark_taken(const std::string& name) { uses_.add(lower_case(name), 1); }

 private:
  Table<std::string, int> uses_;
};

/// The nodes of a graph and what is kept with them. Nodes never move or change, so runs read them without a lock.
class GraphStore : public std::enable_shared_from_this<GraphStore> {
 public:
  std::string unique_name(const std::string& name) {
    const std::lock_guard lock(mutex_);
    return names_.take(name);
  }

  /// Adds a node, whose name gets a suffix unless it was reserved and is still free.
  const Node& add(std::unique_ptr<Node> node, bool name_is_reserved) {
    const std::lock_guard lock(mutex_);
    if (name_is_reserved) names_.mark_taken(node->name);
    if (!name_is_reserved) node->name = names_.take(node->name);
    while (by_name_.contains(node->name)) node->name = names_.take(node->name);
    node->graph = this;
    node->id = nodes_.size();
    by_name_.add(node->name, node.get());
    return *nodes_.emplace_back(std::move(node));
  }

  const Node* find(std::string_view name) const {
    const std::lock_guard lock(mutex_);
    return by_name_.get(name);
  }

  std::size_t size() const {
    const std::lock_guard lock(mutex_);
    return nodes_.size();
  }

  const Node& node(std::size_t id) const {
    const std::lock_guard lock(mutex_);
    return *nodes_[id];
  }

  /// Keeps an object for as long as the graph lives.
  template <class T> T* keep(T object) {
    const std::shared_ptr<void> kept = share_untyped(new T(std::move(object)));
    const std::lock_guard lock(mutex_);
    kept_.push_back(kept);
    return static_cast<T*>(kept.get());
  }

  /// Calls `action` on the graph's one object of a type, under the graph's lock. Later layers keep their tables here.
  template <class Kept, class Action> decltype(auto) with(const Action& action) {
    const std::lock_guard lock(mutex_);
    std::shared_ptr<void>& table = tables_[Kept::key];
    if (!table) table = share_untyped(new Kept());
    return action(*static_cast<Kept*>(table.get()));
  }

  void require_not_finalized() const {
    if (finalized) fail<FailedPreconditionError>("the graph is finalized and cannot be changed");
  }

  std::atomic<bool> finalized{false};

 private:
  mutable std::recursive_mutex mutex_;
  std::vector<std::unique_ptr<Node>> nodes_;
  Table<std::string, const Node*> by_name_;
  UniqueNames names_;
  std::vector<std::shared_ptr<void>> kept_;
  Table<std::string, std::shared_ptr<void>> tables_;
};

}  // namespace weft::detail
