#pragma once

#include <any>
#include <concepts>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/core/table.hpp"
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
  std::string name() const;

  Edge tensor = nullptr;
  const Node* node = nullptr;
  std::any value{};
};

void collect(GraphStore& graph, std::string_view key, Collected item);

void collect(std::string_view key, Edge tensor);

List<Collected> collected(GraphStore& graph, std::string_view key, NamePattern scope = {});

}  // namespace detail

/// Something in a collection: a tensor, an operation or any other value.
class CollectionItem {
 public:
  /// Wraps an entry of a collection; programs get these from `get_collection`.
  CollectionItem(Graph graph, detail::Collected item) : graph_(std::move(graph)), item_(std::move(item)) {}

  /// The name of a tensor or operation, and otherwise nothing.
  std::string name() const;

  /// The item as a tensor or variable type, as an Operation, or as the type of value that was added.
  template <class T> T as() const {
    if constexpr (std::derived_from<T, AnyTensor>) {
      if (item_.tensor == nullptr) detail::fail("a collection holds something other than a tensor");
      if constexpr (TensorLike<T>) detail::PlainOf<T>{detail::Handles::wrap(item_.tensor)};
      if constexpr (requires(const T& variable) { variable.initializer(); }) {
        if (!item_.node->traits().is_variable) detail::fail("'", name(), "' is not a variable");
      }
      return detail::Handles::wrap<T>(item_.tensor);
    } else if constexpr (std::same_as<T, Operation>) {
      if (item_.node == nullptr) detail::fail("a collection holds something other than an operation");
      return Operation(*item_.node);
    } else {
      const T* value = std::any_cast<T>(&item_.value);
      if (value == nullptr) detail::fail("a collection holds something other than the type that was asked for");
      return *value;
    }
  }

 private:
  Graph graph_;
  detail::Collected item_;
};

template <class Item> void Graph::add_to_collection(std::string_view key, const Item& item) const {
  detail::Collected collected;
  if constexpr (std::derived_from<Item, AnyTensor>) collected.tensor = detail::edge_of(item);
  if constexpr (std::convertible_to<Item, Operation>) {
    collected.node = &node_of(Operation(item));
    if (collected.node->graph != store_.get()) detail::fail("'", collected.node->name, "' belongs to another graph");
  } else {
    collected.value = item;
  }
  detail::collect(*store_, key, std::move(collected));
}

template <class T> std::vector<T> Graph::get_collection(std::string_view key, NamePattern scope) const {
  std::vector<T> items;
  for (detail::Collected& collected : detail::collected(*store_, key, scope)) {
    CollectionItem item(*this, std::move(collected));
    if constexpr (std::same_as<T, CollectionItem>) {
      items.push_back(std::move(item));
    } else {
      items.push_back(item.as<T>());
    }
  }
  return items;
}

/// Adds a tensor, an operation or any other value to a collection of the default graph.
template <std::copy_constructible Item> void add_to_collection(std::string_view key, const Item& item) {
  get_default_graph().add_to_collection(key, item);
}

/// A copy of a collection of the default graph, with its items as `T`. A `scope` is a regular expression that the
/// start of an item's name must match.
template <class T = CollectionItem> std::vector<T> get_collection(std::string_view key, NamePattern scope = {}) {
  return get_default_graph().get_collection<T>(key, scope);
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/graph/collections.ipp"
#endif
