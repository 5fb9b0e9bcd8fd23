#pragma once

#include <atomic>
#include <cstddef>
#include <memory>
#include <mutex>
#include <string>
#include <string_view>
#include <utility>

#include "weft/core/one_mode.hpp"
#include "weft/core/table.hpp"
#include "weft/graph/node.hpp"

namespace weft::detail {

/// Hands out names that differ in more than case, with TensorFlow's suffixes.
class UniqueNames {
 public:
  std::string take(const std::string& name);

  void mark_taken(const std::string& name) { uses_.add(lower_case(name), 1); }

 private:
  Table<std::string, int> uses_;
};

/// The nodes of a graph and what is kept with them. Nodes never move or change, so runs read them without a lock.
class GraphStore : public std::enable_shared_from_this<GraphStore> {
 public:
  std::string unique_name(const std::string& name);

  /// Adds a node, whose name gets a suffix unless it was reserved and is still free.
  const Node& add(std::unique_ptr<Node> node, bool name_is_reserved);

  const Node* find(std::string_view name) const;

  std::size_t size() const;

  const Node& node(std::size_t id) const;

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

  /// In a scope of this, the library adds nodes of its own to a graph that may be finalized.
  struct Unfinalized {};

  void require_not_finalized() const;

  std::atomic<bool> finalized{false};

 private:
  mutable std::recursive_mutex mutex_;
  List<std::unique_ptr<Node>> nodes_;
  Table<std::string, const Node*> by_name_;
  UniqueNames names_;
  List<std::shared_ptr<void>> kept_;
  Table<std::string, std::shared_ptr<void>> tables_;
};

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/graph/store.ipp"
#endif
