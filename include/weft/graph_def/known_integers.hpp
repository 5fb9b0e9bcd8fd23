#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <unordered_map>
#include <utility>
#include <vector>

#include "weft/graph/walk.hpp"
#include "weft/graph_def/describe.hpp"
#include "weft/ops/cast.hpp"
#include "weft/ops/concat.hpp"
#include "weft/ops/division.hpp"
#include "weft/ops/range.hpp"
#include "weft/ops/reduce_prod.hpp"
#include "weft/ops/reshape.hpp"
#include "weft/ops/shape.hpp"
#include "weft/ops/strided_view.hpp"

namespace weft::detail {

/// The elements of an integer tensor, of which only a run may know some.
using PartialIntegers = std::vector<std::optional<Dim>>;

/// Works out small integer tensors before a run, from constants and static shapes. TensorFlow passes sizes and axes
/// as tensors, where weft's ops need numbers.
class KnownIntegers {
 public:
  /// Nothing if not even the number of elements is known. What goes into the answer can no longer be fed.
  std::optional<PartialIntegers> of(Edge edge) {
    if (!is_small(edge)) return std::nullopt;
    const Nodes nodes = ancestors({edge->node}, [this](const Node& node, Nodes& next) {
      for (std::size_t i = 0; !known_.contains(&node) && i < node.inputs.size(); ++i) {
        if (node.op->use(i) == Use::value && is_small(node.inputs[i]) && passes_values(node))
          next.push_back(node.inputs[i]->node);
      }
    });
    for (const Node* node : nodes) {
      if (known_.contains(node) || node->outputs.size() != 1) continue;
      PartialIntegers values = evaluate(*node);
      const bool fits = std::all_of(values.begin(), values.end(), [&](const auto& value) {
        return node->output()->dtype == DType::int64 || std::in_range<std::int32_t>(value.value_or(0));
      });
      if (!fits || values.size() != count_of(node->output()->shape)) continue;
      if (std::count(values.begin(), values.end(), std::nullopt) != std::ssize(values))
        node->output()->feedable = false;
      known_.emplace(node, std::move(values));
    }
    for (const Node* node : nodes) known_.try_emplace(node);
    return values_of(edge);
  }

 private:
  using Known = std::optional<Dim>;
  using Arithmetic = Known (*)(Known, Known);

  static constexpr Dim most_elements = 1024;

  // A result that overflows is left to the run.
  static Known sum(Known a, Known b) {
    Dim result = 0;
    return a && b && !__builtin_add_overflow(*a, *b, &result) ? Known(result) : std::nullopt;
  }
  static Known difference(Known a, Known b) {
    Dim result = 0;
    return a && b && !__builtin_sub_overflow(*a, *b, &result) ? Known(result) : std::nullopt;
  }
  static Known product(Known a, Known b) {
    Dim result = 0;
    return a && b && !__builtin_mul_overflow(*a, *b, &result) ? Known(result) : std::nullopt;
  }
  static Known quotient(Known a, Known b) { return a && b && *a >= 0 && *b > 0 ? Known(*a / *b) : std::nullopt; }

  static Arithmetic arithmetic_of(const Op& op) {
    if (op.is<Add>()) return &sum;
    if (op.is<Sub>()) return &difference;
    if (op.is<Mul>()) return &product;
    // Integer division has a kind for each dtype.
    return op.traits.elementwise && op.type == FloorDiv::name ? &quotient : nullptr;
  }

  static bool is_small(Edge edge) {
    return (edge->dtype == DType::int32 || edge->dtype == DType::int64) && edge->shape.is_fully_defined() &&
           edge->shape.num_elements() <= most_elements;
  }

  // `Reshape` and `ReadView` are the bases of families in which each rule is a kind of its own.
  static const ReadView* as_view(const Node& node) { return dynamic_cast<const ReadView*>(node.op.get()); }
  static bool keeps_values(const Node& node) {
    return node.op->is<Identity>() || node.op->is<Cast>() || dynamic_cast<const Reshape*>(node.op.get()) != nullptr;
  }
  static bool is_unstack(const Node& node) {
    const auto* split = node.op->as<Split>();
    return split != nullptr && split->cut == Split::Cut::unstacked;
  }
  static bool passes_values(const Node& node) {
    return keeps_values(node) || arithmetic_of(*node.op) != nullptr || as_view(node) != nullptr || is_unstack(node) ||
           node.op->is<Join>() || node.op->is<Progression>() || is_reduction<ProdRule>(node);
  }

  PartialIntegers values_of(Edge edge) const {
    if (!is_small(edge)) return {};
    const Node& node = *edge->node;
    if (is_unstack(node) && edge->shape.rank() == 0 && is_small(node.inputs[0])) {
      const std::optional<Dim> value = values_of(node.inputs[0]).at(static_cast<std::size_t>(edge->index));
      if (value) edge->feedable = false;
      return {value};
    }
    const auto found = known_.find(&node);
    return found == known_.end() || found->second.empty() ? PartialIntegers(count_of(edge->shape)) : found->second;
  }

  PartialIntegers evaluate(const Node& node) const {
    PartialIntegers result;
    if (as_constant(node) != nullptr) {
      for (const Dim value : value_of_constant(node).as<Dim>()) result.emplace_back(value);
    } else if (const auto* of = node.op->as<ShapeOf>()) {
      const Shape& shape = node.inputs[0]->shape;
      const auto add = [&](Dim size) { result.push_back(size == None ? std::nullopt : std::optional(size)); };
      of->measure == Measure::shape ? void(std::for_each(shape.begin(), shape.end(), add))
                                    : add(of->measure == Measure::size ? shape.num_elements() : shape.rank());
    } else if (passes_values(node) && !node.inputs.empty()) {
      result = keeps_values(node) ? values_of(node.inputs[0]) : combine(node);
    }
    return result;
  }

  PartialIntegers combine(const Node& node) const {
    const Shape& shape = node.output()->shape;
    PartialIntegers first = values_of(node.inputs[0]);
    if (shape.rank() > 1 || node.inputs[0]->shape.rank() > 1 || !is_small(node.inputs[0])) return {};
    PartialIntegers result;
    if (const ReadView* slice = as_view(node)) {
      StridedView view = slice->view_of(node.inputs[0]->shape);
      for (Dim i = 0; i < shape.num_elements(); ++i)
        result.push_back(first.at(static_cast<std::size_t>(view.layout.offset + i * view.layout.stride(0))));
    } else if (node.op->is<Join>()) {
      for (const Edge part : node.inputs) {
        for (const auto value : values_of(part)) result.push_back(value);
      }
    } else if (is_reduction<ProdRule>(node)) {
      if (first.size() == count_of(shape)) return first;
      result.emplace_back(1);
      for (const auto value : first) result[0] = product(result[0], value);
    } else if (node.op->is<Progression>() && node.inputs.size() == 3) {
      const PartialIntegers delta = values_of(node.inputs[2]);
      for (Dim i = 0; i < shape.num_elements() && first.size() == 1 && delta.size() == 1; ++i)
        result.push_back(sum(first[0], product(i, delta[0])));
    } else if (const Arithmetic arithmetic = arithmetic_of(*node.op);
               arithmetic != nullptr && node.inputs.size() == 2) {
      const PartialIntegers second = values_of(node.inputs[1]);
      for (std::size_t i = 0; i < count_of(shape) && !first.empty() && !second.empty(); ++i)
        result.push_back(arithmetic(first[i % first.size()], second[i % second.size()]));
    }
    return result;
  }

  /// Empty for a node of which nothing is known.
  std::unordered_map<const Node*, PartialIntegers> known_;
};

}  // namespace weft::detail
