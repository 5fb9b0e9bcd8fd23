#pragma once

#include <algorithm>
#include <cstddef>
#include <functional>
#include <map>
#include <optional>
#include <string>
#include <string_view>
#include <utility>
#include <vector>

#include "weft/graph/control.hpp"
#include "weft/graph_def/op_table.hpp"
#include "weft/ops/cond.hpp"
#include "weft/ops/reshape.hpp"

// What flows along the edges of a graph while it is imported.
namespace weft::detail::tensorflow {

/// What is known before a run of a TensorArray or a TensorList.
struct ListType {
  /// What is known of a list that has this type or the other.
  ListType common_with(const ListType& other) const {
    if (dtype != other.dtype) fail("a list holds both ", to_string(dtype), " and ", to_string(other.dtype));
    ListType both{dtype, either_shape(declared, other.declared), size == other.size ? size : None, written};
    if (other.written) both.note_written(*other.written);
    return both;
  }

  void note_written(const Shape& element) { written = written ? either_shape(*written, element) : element; }
  Shape element_shape() const {
    return written && written->is_compatible_with(declared) ? declared.merge_with(*written) : declared;
  }
  bool operator==(const ListType&) const = default;

  DType dtype;
  /// The shape that the file promises for all elements.
  Shape declared;
  Dim size = None;
  /// What the elements that may have been written have in common, if there are any.
  std::optional<Shape> written{};
};

/// What a lookup table is filled with.
struct TableEntries {
  bool operator==(const TableEntries&) const = default;

  Edge keys, values;
};

/// A tensor, a list or a handle. Handles are followed while the graph is built, so they need no tensor.
struct Operand {
  bool is_handle() const { return edge == nullptr; }
  bool is_tensor() const { return !is_handle() && !list; }

  Edge edge = nullptr;
  std::optional<ListType> list{};
  /// For a handle or a reference to a variable: that variable, or the constant that stands for it.
  Edge variable = nullptr;
  /// Whether the graph assigns that variable, so that it matters when it is read.
  bool is_assigned = false;
  /// A node that must run for its effect, such as an assignment or an assertion, before this is used.
  const Node* effect = nullptr;
  /// For the handle of a lookup table.
  std::optional<TableEntries> table{};
};

using Operands = std::vector<Operand>;

/// What a node, a branch or a function gives.
struct Outcome {
  Operands results{};
  /// Nodes that must run whenever a result is used.
  Nodes effects{};
};

/// A node that runs after all of some nodes, or null if there are none.
inline const Node* join_effects(Nodes effects) {
  effects.remove(nullptr);
  std::sort(effects.begin(), effects.end(), [](const Node* a, const Node* b) { return a->id < b->id; });
  effects.erase(std::unique(effects.begin(), effects.end()), effects.end());
  if (effects.size() < 2) return effects.empty() ? nullptr : effects[0];
  return &add_node(default_store(), op_for(NoOp{}), {}, {}, std::move(effects));
}

/// The same operand, whose users also wait for `effects`.
inline Operand after(Operand operand, Nodes effects) {
  if (effects.empty()) return operand;
  if (operand.is_handle()) {
    effects.push_back(operand.effect);
    operand.effect = join_effects(std::move(effects));
  } else {
    operand.effect =
        &add_node(default_store(), op_for(Identity{operand.edge->dtype}), {operand.edge}, {}, std::move(effects));
    operand.edge = operand.effect->output();
  }
  return operand;
}

/// An attribute that must be there.
template <proto::AttrType T> T attribute(const NodeDef& node, std::string_view key) {
  const auto found = node.attr.find(key);
  if (found == node.attr.end()) fail("node '", node.name, "' has no attribute '", key, "'");
  return with_place(concat("attribute '", key, "'"), [&] { return found->second.as<T>(); });
}

/// A node that takes or gives lists or handles, which an op table's rows never see.
class HandleNode : public ImportedNode {
 public:
  HandleNode(const ImportedNode& node, const Operands& operands) : ImportedNode(node), operands_(operands) {}

  const Operand& operand(std::size_t i) const {
    input(i);  // throws if there are too few
    return operands_[i];
  }

  Edge tensor(std::size_t i) const {
    if (!operand(i).is_tensor()) fail("input ", i, " must be a tensor, not a list or a handle");
    return operand(i).edge;
  }

 private:
  const Operands& operands_;
};

using HandleOps = std::map<std::string, std::function<Outcome(const HandleNode&)>, std::less<>>;

/// One tensor as what a node gives.
inline Outcome tensor_outcome(Edge tensor) { return {{Operand{tensor}}}; }

}  // namespace weft::detail::tensorflow
