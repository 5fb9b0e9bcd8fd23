#pragma once

#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/core/pattern.hpp"
#include "weft/graph/collections.hpp"

namespace weft {

namespace detail {

WEFT_INLINE std::string Collected::name() const {
  return tensor != nullptr ? tensor->name() : node != nullptr ? node->name : "";
}

struct Collections {
  static constexpr std::string_view key = "collections";
  Table<std::string, std::vector<Collected>> lists;
};

WEFT_INLINE void collect(GraphStore& graph, std::string_view key, Collected item) {
  graph.require_not_finalized();
  graph.with<Collections>([&](Collections& all) { all.lists[key].push_back(std::move(item)); });
}

WEFT_INLINE void collect(std::string_view key, Edge tensor) {
  collect(*tensor->node->graph, key, {tensor, tensor->node});
}

WEFT_INLINE std::vector<Collected> collected(GraphStore& graph, std::string_view key, std::string_view scope) {
  std::vector<Collected> items = graph.with<Collections>([&](const Collections& all) { return all.lists.get(key); });
  if (scope.empty()) return items;
  const Pattern pattern(scope);
  std::erase_if(items,
                [&](const Collected& item) { return item.node == nullptr || !pattern.matches_start_of(item.name()); });
  return items;
}

}  // namespace detail

WEFT_INLINE std::string CollectionItem::name() const { return item_.name(); }

}  // namespace weft
