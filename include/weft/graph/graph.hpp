#pragma once

#include <initializer_list>
#include <memory>
#include <string>
#include <string_view>
#include <type_traits>
#include <utility>
#include <vector>

#include "weft/core/name_pattern.hpp"
#include "weft/graph/gradient_rules.hpp"
#include "weft/graph/operation.hpp"
#include "weft/graph/scoped.hpp"

namespace weft {

class CollectionItem;

/// A graph of operations. Copies are handles to the same graph.
class Graph {
 public:
  /// A new, empty graph.
  Graph();
  /// Another handle to an existing graph, for the library's use.
  explicit Graph(detail::GraphStore& store);

  /// Makes this the graph in which this thread builds, for as long as the result lives.
  [[nodiscard]] detail::Scoped<Graph> as_default() const { return {nullptr, *this}; }

  /// All operations, in the order in which they were built.
  std::vector<Operation> get_operations() const;

  /// The operation of a name, such as "add".
  Operation get_operation_by_name(std::string_view name, Location where = {}) const;

  /// The tensor of a name, such as "add:0".
  AnyTensor get_tensor_by_name(std::string_view name, Location where = {}) const;

  /// The tensor of a name, which must have this dtype and shape.
  template <Storable T, Dim... Dims>
  Tensor<T, Dims...> get_tensor_by_name(std::string_view name, Location where = {}) const {
    return get_tensor_by_name(name, where).as<T, Dims...>(where);
  }

  /// Whether a run may feed a tensor.
  bool is_feedable(const AnyTensor& tensor) const;
  /// Makes runs refuse a feed for a tensor.
  void prevent_feeding(const AnyTensor& tensor) const { own(tensor)->feedable = false; }

  /// Makes the graph refuse new operations.
  void finalize() const { store_->finalized = true; }
  /// Whether `finalize` was called.
  bool finalized() const { return store_->finalized; }

  /// Adds a tensor, an operation or any other value to a collection.
  template <class Item> void add_to_collection(std::string_view key, const Item& item) const;
  /// A copy of a collection, with its items as `T`, from those whose names start with a match of `scope`.
  template <class T = CollectionItem> std::vector<T> get_collection(std::string_view key, NamePattern scope = {}) const;

  /// Names a gradient rule. It takes the Operation and the gradient of its output, or a vector with that of each
  /// output, and gives Gradients for the inputs. It is kept while a Graph handle or a session of this graph lives.
  template <Floating T, class Rule>
    requires std::is_invocable_r_v<Gradients, Rule, Operation, Tensor<T>> ||
             std::is_invocable_r_v<Gradients, Rule, Operation, std::vector<Tensor<T>>>
  void register_gradient(const std::string& name, Rule rule) const {
    detail::GradientRules::add(*store_, name, [rule](const Operation& op, const Gradients& upstream) -> Gradients {
      std::vector<Tensor<T>> typed;
      for (const AnyTensor& gradient : upstream)
        typed.push_back(gradient.dtype() == dtype_of<T> || upstream.size() == 1 ? gradient.as<T>() : Tensor<T>());
      if constexpr (std::is_invocable_v<Rule, Operation, Tensor<T>>) {
        return rule(op, typed[0]);
      } else {
        return rule(op, typed);
      }
    });
  }

  /// While the result lives, new ops of each listed type take their gradient from the rule of the name beside it.
  [[nodiscard]] detail::Scoped<detail::GradientOverrides> gradient_override_map(
      std::initializer_list<std::pair<std::string, std::string>> rule_for_type) const;

  friend bool operator==(const Graph&, const Graph&) = default;

 private:
  friend detail::GraphStore& store_of(const Graph& graph) { return *graph.store_; }

  detail::Edge own(const AnyTensor& tensor) const;

  std::shared_ptr<detail::GraphStore> store_;
};

/// The graph in which this thread builds.
Graph& get_default_graph();

/// Replaces this thread's default graph with an empty one. Tensors and sessions of the old one keep working.
void reset_default_graph();

namespace detail {

GraphStore& default_store();

}  // namespace detail
}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/graph/graph.ipp"
#endif
