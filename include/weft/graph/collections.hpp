#pragma once

#include <any>
#include <concepts>
#include <string>
#include <string_view>
#include <unordered_map>
#include <utility>
#include <vector>

#include "weft/graph/graph.hpp"

namespace weft {

/// The names of the collections that weft keeps, which are TensorFlow's.
struct GraphKeys {
  static constexpr std::string_view global_variables = "variables";
  static constexpr std::string_view local_variables = "local_variables";
  static constexpr std::string_view trainable_variables = "trainable_variables";
  static constexpr std::string_view global_step = "global_step";
  static constexpr std::string_view losses = "losses";
  static constexpr std::string_view regularization_losses = "regularization_losses";
  static constexpr std::string_view update_ops = "update_ops";
  static constexpr std::string_view queue_runners = "queue_runners";
  static constexpr std::string_view summaries = "summaries";
};

namespace detail {

/// A tensor, else an operation, else any other value. Handles would keep their own graph alive for ever.
struct Collected {
  Edge tensor = nullptr;
  const Node* node = nullptr;
  std::any value{};
};

struct Collections {
  static constexpr std::string_view key = "collections";
  std::unordered_map<std::string, std::vector<Collected>> lists;
};

inline void collect(GraphStore& graph, std::string_view key, Collected item) {
  graph.require_not_finalized();
  graph.with<Collections>([&](Collections& all) { all.lists[std::string(key)].push_back(std::move(item)); });
}

inline void collect(std::string_view key, Edge tensor) { collect(*tensor->node->graph, key, {tensor, tensor->node}); }

inline std::vector<Collected> collected(GraphStore& graph, std::string_view key) {
  return graph.with<Collections>([&](const Collections& all) {
    const auto found = all.lists.find(std::string(key));
    return found == all.lists.end() ? std::vector<Collected>{} : found->second;
  });
}

}  // namespace detail
}  // namespace weft
