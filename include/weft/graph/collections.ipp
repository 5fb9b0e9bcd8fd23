#pragma once

#include <cstddef>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/graph/collections.hpp"

namespace weft {

namespace detail {

WEFT_INLINE std::string Collected::name() const {
  return tensor != nullptr ? tensor->name() : node != nullptr ? node->name : "";
}

struct Collections {
  static constexpr std::string_view key = "collections";
  Table<std::string, List<Collected>> lists;
};

WEFT_INLINE void collect(GraphStore& graph, std::string_view key, Collected item) {
  graph.require_not_finalized();
  graph.with<Collections>([&](Collections& all) { all.lists[key].push_back(std::move(item)); });
}

WEFT_INLINE void collect(std::string_view key, Edge tensor) {
  collect(*tensor->node->graph, key, {tensor, tensor->node});
}

WEFT_INLINE List<Collected> collected(GraphStore& graph, std::string_view key, NamePattern scope) {
  List<Collected> items = graph.with<Collections>([&](const Collections& all) { return all.lists.get(key); });
  if (scope.empty()) return items;
  std::vector<std::string> names;
  for (const Collected& item : items) names.push_back(item.name());
  const std::vector<bool> matches = scope.match(names);
  List<Collected> matching;
  for (std::size_t i = 0; i < items.size(); ++i) {
    if (matches[i] && items[i].node != nullptr) matching.push_back(std::move(items[i]));
  }
  return matching;
}

}  // namespace detail

WEFT_INLINE std::string CollectionItem::name() const { return item_.name(); }

}  // namespace weft
