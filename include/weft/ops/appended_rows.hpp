#pragma once

#include <algorithm>
#include <cstddef>
#include <optional>
#include <utility>

#include "weft/graph/loop_spec.hpp"
#include "weft/ops/row_gradient.hpp"
#include "weft/ops/transpose.hpp"

// A loop variable that each step only appends to would be copied in each step, and so would its gradient. The loop
// joins the new rows instead, and carries only their count.
namespace weft::detail {

/// The shape of the joined rows. A loop that ran no step cannot know their width, which the second input then gives.
struct JoinedRows {
  Shape operator()(const Shapes& inputs) const { return inputs[0][0] == 0 ? inputs[1].with(0, 0) : inputs[0]; }
};

class AppendedRows {
 public:
  /// Finds a carry whose next value is `concat({carry, …}, axis)`, if nothing else reads either of the two.
  static std::optional<AppendedRows> find(const LoopSpec& spec, std::size_t carry) {
    const Edge parameter = spec.body.parameters[carry], next = spec.body.results[carry];
    const Node& node = *next->node;
    const auto* join = node.op->as<Join>();
    if (join == nullptr || join->seam.is_stacked || node.inputs.size() < 2 || node.inputs[0] != parameter)
      return std::nullopt;
    const bool is_plain = node.control_inputs.empty() && node.gradient_override.empty();
    const bool is_unread = readers(spec.body, parameter) == 1 && readers(spec.body, next) == 1 &&
                           readers(spec.condition.value(), spec.condition->parameters[carry]) == 0;
    const Shape& shape = parameter->shape;
    if (!is_plain || !is_unread || (!shape.has_rank() && join->seam.axis != 0)) return std::nullopt;
    const int axis = shape.has_rank() ? normalize_axis(join->seam.axis, shape) : 0;
    return shape[axis] == None ? std::optional(AppendedRows(node, carry, axis)) : std::nullopt;
  }

  /// Turns the carry into a count of rows, and makes the rows one more result of the body.
  void rewrite(LoopSpec& spec, Edges& initial, Body* condition, Body* body) {
    GraphStore& graph = *join_->graph;
    first_ = std::exchange(initial[carry_], add_scalar(graph, DType::int64, 0));
    spec.condition.value().parameters[carry_] = BodyBuilder(graph, condition).parameter(DType::int64, {});

    BodyBuilder builder(graph, body);
    Edges parameters = spec.body.parameters, results = spec.body.results;
    parameters[carry_] = builder.parameter(DType::int64, {});
    const Edges parts(join_->inputs.begin() + 1, join_->inputs.end());
    const Edge rows = swap_axes(parts.size() == 1 ? parts[0] : add_join(parts, {axis_, false}));
    const Node& numbers = add_node(op_for(RowNumbers{}), {parameters[carry_], rows}, {});
    results[carry_] = numbers.output(1);
    result_ = results.size();
    results.push_back(rows);
    spec.joined.push_back({result_, numbers.output(0)});
    spec.body = builder.finish(std::move(results));
    spec.body.parameters = std::move(parameters);
    spec.varying.remove(carry_);
  }

  /// The last value of the loop variable.
  Edge last_value(const Node& loop, bool is_differentiable) const {
    const Edge first = swap_axes(first_);
    const Edge rows = add_reshape("Reshape", {loop.output(result_), first}, JoinedRows{});
    const Edge whole = swap_axes(add_join({first, rows}, {0, false}));
    refine_shape(whole, join_->inputs[0]->shape, join_->location);
    return is_differentiable ? whole : add_node(op_for(Identity{whole->dtype, false}), {whole}, {}).output();
  }

  std::size_t carry() const { return carry_; }

 private:
  AppendedRows(const Node& join, std::size_t carry, int axis) : join_(&join), carry_(carry), axis_(axis) {}

  static std::ptrdiff_t readers(const Subgraph& subgraph, Edge edge) {
    std::ptrdiff_t count = std::count(subgraph.results.begin(), subgraph.results.end(), edge);
    for (const Node* node : subgraph.nodes) {
      count += std::count(node->inputs.begin(), node->inputs.end(), edge) +
               std::count(node->control_inputs.begin(), node->control_inputs.end(), edge->node);
    }
    return count;
  }

  /// Exchanges the growing axis with the first, along which a loop joins.
  Edge swap_axes(Edge x) const {
    if (axis_ == 0) return x;
    Transpose swap;
    for (int axis = 0; axis < join_->inputs[0]->shape.rank(); ++axis)
      swap.perm.push_back(axis == 0 ? axis_ : axis == axis_ ? 0 : axis);
    return read_view(x, swap);
  }

  const Node* join_;
  std::size_t carry_;
  int axis_;
  Edge first_ = nullptr;
  std::size_t result_ = 0;
};

}  // namespace weft::detail
