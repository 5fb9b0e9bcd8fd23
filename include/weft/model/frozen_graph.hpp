#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <shared_mutex>
#include <string>
#include <string_view>
#include <unordered_map>
#include <unordered_set>
#include <utility>
#include <vector>

#include "weft/graph/constant.hpp"
#include "weft/graph/elementwise.hpp"
#include "weft/graph/subgraph.hpp"
#include "weft/graph/walk.hpp"
#include "weft/io/arrays/from_tensor.hpp"
#include "weft/ops/array_access.hpp"
#include "weft/ops/custom.hpp"
#include "weft/ops/logic.hpp"
#include "weft/ops/placeholder_with_default.hpp"
#include "weft/session/session.hpp"
#include "weft/session/session_state.hpp"
#include "weft/session/variable_cell.hpp"

// What the exporters share: where a graph is cut, which of its branches are decided, and its variables' values.
namespace weft::detail {

inline const Const* as_constant(const Node& node) { return dynamic_cast<const Const*>(node.op.get()); }

inline io::AnyArray value_of_constant(const Node& node) {
  return copy_of_tensor(as_constant(node)->data<void>(), node.output()->dtype, node.output()->shape);
}

inline bool is_cond(const Node& node) { return node.op->type == "If" && node.op->bodies().size() == 2; }

/// Matches by name an op whose kind is private to its source, or one of many. A user's op of that name does not match.
inline bool is_own_op(const Node& node, std::string_view type) {
  return node.op->type == type && !node.op->is<CustomOp>() && dynamic_cast<const FormulaOp*>(node.op.get()) == nullptr;
}

inline constexpr std::string_view export_refusal = "cannot be exported, since ";

template <class... Parts> [[noreturn]] void refuse_export(const Parts&... why) {
  fail<UnimplementedError>(export_refusal, why...);
}

/// A tensor's rank, for an op that cannot be written without it.
inline int exported_rank(Edge edge) {
  if (!edge->shape.has_rank()) refuse_export("the rank of '", edge->name(), "' is unknown; use set_shape");
  return edge->shape.rank();
}

/// A session's graph as a file will have it: some tensors are inputs, some constants, and no variable changes.
class FrozenGraph {
 public:
  FrozenGraph(Session& session, const std::vector<AnyTensor>& inputs,
              const std::vector<std::pair<AnyTensor, io::AnyArray>>& constants, Location where)
      : session_(session), state_(*state_of(session)), where_(where) {
    for (const AnyTensor& input : inputs) inputs_.insert(cut(input));
    for (const auto& [tensor, value] : constants) fix(tensor, value);
  }

  GraphStore& graph() const { return store_of(state_.graph); }

  /// The tensors that become constants, with their values in their own dtypes.
  const std::vector<std::pair<Edge, io::AnyArray>>& constants() const { return constants_; }

  /// Whether a tensor is an input or a constant, so that what computes it is left out.
  bool is_cut(Edge edge) const { return cut_.contains(edge); }

  /// The branch that a `cond` always takes, or null.
  const Subgraph* taken_branch(const Node& node) {
    const std::optional<bool> verdict = is_cond(node) ? decide(node.inputs[0]) : std::nullopt;
    return verdict ? node.op->bodies()[*verdict ? 0 : 1] : nullptr;
  }

  /// What `where(flag, a, b)` always gives, unless that would have to be broadcast.
  Edge selected_side(const Node& node) {
    if (!node.op->is<Select>() || !is_flag(node.inputs[0])) return nullptr;
    const std::optional<bool> verdict = decide(node.inputs[0]);
    const Edge side = verdict ? node.inputs[*verdict ? 1 : 2] : nullptr;
    return side != nullptr && surely_same_shape(side, node.output()) ? side : nullptr;
  }

  /// Whether a placeholder's default chose a branch, so that it must not be fed any more.
  bool relies_on(const Node& node) const { return defaults_.contains(&node); }

  /// A node's control inputs, without those that it has for a branch which is never taken.
  Nodes control_inputs(const Node& node) {
    Nodes inputs = node.control_inputs;
    const Subgraph* const taken = inputs.empty() ? nullptr : taken_branch(node);
    if (taken == nullptr) return inputs;
    const auto bodies = node.op->bodies();
    for (const Node* skipped : bodies[taken == bodies[0] ? 1 : 0]->nodes) {
      for (const Node* input : skipped->control_inputs) {
        if (const auto found = std::find(inputs.begin(), inputs.end(), input); found != inputs.end())
          inputs.erase(found);
      }
    }
    return inputs;
  }

  /// Whether the graph has a TensorArray of `dynamic_size`, so that a write may have to make room.
  bool has_growing_arrays() {
    for (; searched_ < graph().size() && !has_growing_arrays_; ++searched_) {
      const auto* const array = graph().node(searched_).op->as<NewArray>();
      has_growing_arrays_ = array != nullptr && array->dynamic_size;
    }
    return has_growing_arrays_;
  }

  /// While the result lives, no run writes a variable, so all that `memory_of` gives is of one training step.
  std::shared_lock<VariableLock> hold_variables() const {
    state_.require_open();
    return std::shared_lock(state_.variables);
  }

  /// The elements of a variable or a constant.
  const void* memory_of(const Node& node) const {
    if (const Const* constant = as_constant(node)) return constant->data<void>();
    const VariableCell& cell = VariableCell::of(node, state_.resources);
    cell.require_initialized();
    return cell.value();
  }

 private:
  Edge cut(const AnyTensor& tensor) {
    const Edge edge = edge_of(tensor, where_);
    require_usable(*edge->node, graph());
    if (!cut_.insert(edge).second) fail("'", edge->name(), "' is listed twice in `inputs` and `constants`");
    return edge;
  }

  void fix(const AnyTensor& tensor, const io::AnyArray& value) {
    const Edge edge = cut(tensor);
    const auto feed = [&]<class T>(const T& /*zero*/) {
      feeds_.emplace_back(tensor, value.as<T>(), where_);
      return io::AnyArray(session_.run(tensor.as<T>(), feeds_, where_));
    };
    constants_.emplace_back(edge, edge->dtype == DType::string ? feed(std::string()) : visit_dtype(edge->dtype, feed));
  }

  bool is_fixed(Edge edge) const { return is_cut(edge) && !inputs_.contains(edge); }

  /// Whether a tensor is itself a switch with a value, such as `training`.
  bool is_flag(Edge edge) const {
    const bool has_default = edge->node->op->is<PlaceholderWithDefault>() && !is_cut(edge);
    const Edge source = has_default ? edge->node->inputs[0] : edge;
    const bool is_known = is_fixed(source) || (as_constant(*source->node) != nullptr && !is_cut(source));
    return is_known && edge->shape.rank() == 0;
  }

  std::optional<bool> decide(Edge predicate) {
    if (const auto known = verdicts_.find(predicate); known != verdicts_.end()) return known->second;
    return verdicts_[predicate] = evaluate(predicate);
  }

  /// The value of a predicate that follows from constants, variables and scalar defaults alone.
  std::optional<bool> evaluate(Edge predicate) {
    bool varies = predicate->node->body != nullptr;
    Nodes roots, defaults;
    const auto visit = [&](Edge edge, Nodes& next) {
      varies = varies || inputs_.contains(edge);
      if (!is_cut(edge)) next.push_back(edge->node);
    };
    visit(predicate, roots);
    ancestors(roots, [&](const Node& node, Nodes& next) {
      const bool has_default = node.op->is<PlaceholderWithDefault>();
      varies = varies || node.traits().must_be_fed || (has_default && node.output()->shape.rank() > 0) ||
               node.traits().stateful || writes_variables(node);
      if (varies) return;
      if (has_default) defaults.push_back(&node);
      for (const Edge input : node.inputs) visit(input, next);
      next.insert(next.end(), node.control_inputs.begin(), node.control_inputs.end());
    });
    if (varies) return std::nullopt;
    defaults_.insert(defaults.begin(), defaults.end());
    return session_.run(Handles::wrap<Tensor<bool>>(predicate), feeds_, where_)();
  }

  Session& session_;
  SessionState& state_;
  Location where_;
  Feeds feeds_;
  std::vector<std::pair<Edge, io::AnyArray>> constants_;
  std::unordered_set<Edge> cut_, inputs_;
  std::unordered_set<const Node*> defaults_;
  std::unordered_map<Edge, std::optional<bool>> verdicts_;
  std::size_t searched_ = 0;
  bool has_growing_arrays_ = false;
};

}  // namespace weft::detail
