#pragma once

#include <concepts>
#include <cstddef>
#include <cstdint>

#include "weft/core/table.hpp"
#include "weft/graph/node.hpp"

namespace weft::detail {

/// A set of one graph's nodes or tensors, numbered in the order in which they were added. Nodes with neighbouring ids
/// have neighbouring entries, so a pass over a graph of any size stays in the cache, where a hash table would not.
template <class Key>
  requires std::same_as<Key, const Node*> || std::same_as<Key, Edge>
class GraphSet {
 public:
  static constexpr std::size_t absent = ~std::size_t{0};

  GraphSet() = default;
  explicit GraphSet(const List<Key>& keys) { add_all(keys); }

  std::size_t position(Key key) const {
    if (size_ == 0 || key == nullptr) return absent;
    const std::uint64_t id = id_of(key);
    const std::size_t page = pages_.position(id / page_size);
    return page == absent ? absent : std::size_t{entries_[page * page_size + id % page_size]} - 1;
  }
  bool contains(Key key) const { return position(key) != absent; }

  /// Whether the key is new.
  bool add(Key key) {
    const std::uint64_t id = id_of(key);
    std::size_t page = pages_.position(id / page_size);
    if (page == absent) {
      page = entries_.size() / page_size;
      entries_.resize(entries_.size() + page_size);
      pages_.add(id / page_size);
    }
    std::uint32_t& entry = entries_[page * page_size + id % page_size];
    if (entry != 0) return false;
    entry = ++size_;
    return true;
  }
  void add_all(const List<Key>& keys) {
    for (const Key key : keys) add(key);
  }

 private:
  static constexpr std::size_t page_size = 64;

  static std::uint64_t id_of(const Node* node) { return node->id; }
  /// Most nodes have one output. The others' outputs follow each other, in a range of their own.
  static std::uint64_t id_of(Edge edge) {
    const std::uint64_t node = edge->node->id;
    return edge->index == 0 ? node : ((node + 1) << 32U) + static_cast<std::uint64_t>(edge->index);
  }

  Set<std::uint64_t> pages_;
  /// Each key's position plus 1, page by page.
  List<std::uint32_t> entries_;
  std::uint32_t size_ = 0;
};

using NodeSet = GraphSet<const Node*>;
using EdgeSet = GraphSet<Edge>;
template <class Value> using NodeTable = Table<const Node*, Value, NodeSet>;
template <class Value> using EdgeTable = Table<Edge, Value, EdgeSet>;

}  // namespace weft::detail
