#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "weft/formula/arithmetic.hpp"
#include "weft/formula/functions.hpp"
#include "weft/graph/walk.hpp"
#include "weft/ops/concat.hpp"
#include "weft/ops/known_integers.hpp"
#include "weft/ops/reshape.hpp"
#include "weft/ops/strided_view.hpp"

namespace weft::detail {
namespace folding {

using Known = std::optional<Dim>;
using Arithmetic = Known (*)(Dim, Dim);

// A result that overflows is left to the run.
inline Known sum(Dim a, Dim b) { return __builtin_add_overflow(a, b, &a) ? std::nullopt : Known(a); }
inline Known difference(Dim a, Dim b) { return __builtin_sub_overflow(a, b, &a) ? std::nullopt : Known(a); }
inline Known product(Dim a, Dim b) { return __builtin_mul_overflow(a, b, &a) ? std::nullopt : Known(a); }
inline Known quotient(Dim a, Dim b) { return a >= 0 && b > 0 ? Known(a / b) : std::nullopt; }
inline Known modulus(Dim a, Dim b) { return a >= 0 && b > 0 ? Known(a % b) : std::nullopt; }
inline Known larger(Dim a, Dim b) { return std::max(a, b); }
inline Known smaller(Dim a, Dim b) { return std::min(a, b); }

inline KnownInteger applied(Arithmetic arithmetic, const KnownInteger& a, const KnownInteger& b) {
  return {a.value && b.value ? arithmetic(*a.value, *b.value) : std::nullopt};
}

inline Arithmetic arithmetic_of(const Node& node) {
  if (node.op->is<Add>()) return &sum;
  if (node.op->is<Sub>()) return &difference;
  if (node.op->is<Mul>()) return &product;
  if (node.op->is<Maximum>()) return &larger;
  if (node.op->is<Minimum>()) return &smaller;
  if (is_op(node, "FloorMod")) return &modulus;
  return is_op(node, "FloorDiv") ? &quotient : nullptr;
}

// `Reshape` and `ReadView` are the bases of families in which each rule is a kind of its own.
inline const ReadView* as_view(const Node& node) { return dynamic_cast<const ReadView*>(node.op.get()); }

/// Whether the outputs, one after another, have the elements of the first input.
inline bool keeps_values(const Node& node) {
  return node.op->is<Identity>() || is_op(node, "Cast") || is_op(node, "CheckIndices") ||
         dynamic_cast<const Reshape*>(node.op.get()) != nullptr ||
         (node.op->is<Split>() && node.inputs[0]->shape.rank() == 1);
}

inline bool passes_values(const Node& node) {
  return keeps_values(node) || arithmetic_of(node) != nullptr || as_view(node) != nullptr || node.op->is<Join>() ||
         is_op(node, "Range") || is_op(node, "Prod") || is_op(node, "GatherV2");
}

inline PartialIntegers elements_of_constant(const Const& constant, std::size_t count) {
  PartialIntegers elements(count);
  for (std::size_t i = 0; i < count; ++i) {
    elements[i].value =
        constant.dtypes[0] == DType::int64 ? constant.data<std::int64_t>()[i] : constant.data<std::int32_t>()[i];
  }
  return elements;
}

inline PartialIntegers sizes_of(Edge tensor) {
  PartialIntegers sizes;
  for (int axis = 0; axis < tensor->shape.rank(); ++axis) {
    const Dim size = tensor->shape[axis];
    sizes.push_back(size == None ? KnownInteger{{}, tensor, axis} : KnownInteger{size});
  }
  return sizes;
}

}  // namespace folding

WEFT_INLINE bool KnownIntegers::is_small(Edge edge) {
  constexpr Dim most_elements = 1024;
  return (edge->dtype == DType::int32 || edge->dtype == DType::int64) && edge->shape.is_fully_defined() &&
         edge->shape.num_elements() <= most_elements;
}

WEFT_INLINE std::optional<PartialIntegers> KnownIntegers::of(Edge edge) {
  if (!is_small(edge)) return std::nullopt;
  // The bound keeps a long chain of counters, each of which is asked about, from taking quadratic time.
  constexpr std::size_t most_near_nodes = 256;
  std::size_t visited = 0;
  const Nodes nodes = ancestors({edge->node}, [&](const Node& node, Nodes& next) {
    if (reach_ == Reach::near && ++visited > most_near_nodes) return;
    if (known_.contains(&node) || !may_fold(node) || !folding::passes_values(node)) return;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.op->use(i) == Use::value && is_small(node.inputs[i])) next.push_back(node.inputs[i]->node);
    }
  });
  for (const Node* node : nodes) {
    if (known_.contains(node)) continue;
    PartialIntegers values = may_fold(*node) ? evaluate(*node) : PartialIntegers{};
    Dim count = 0;
    for (const Output& output : node->outputs) count += output.shape.num_elements();
    bool fits = count == std::ssize(values), tells = false;
    for (const KnownInteger& each : values) {
      fits = fits && (node->output()->dtype == DType::int64 || std::in_range<std::int32_t>(each.value.value_or(0)));
      tells = tells || each.value || each.size_of != nullptr;
    }
    for (const Output& output : node->outputs) {
      if (fits && tells) output.feedable = false;
    }
    if (!fits) values.clear();
    known_.add(node, values);
  }
  return values_of(edge);
}

WEFT_INLINE bool KnownIntegers::may_fold(const Node& node) const {
  for (const Output& output : node.outputs) {
    if (!is_small(&output)) return false;
  }
  if (reach_ == Reach::all || node.control_inputs.empty()) return true;
  const auto* scoped = Scoped<ControlInputs>::find(node.graph);
  return scoped != nullptr && std::all_of(node.control_inputs.begin(), node.control_inputs.end(), [&](const Node* one) {
           return std::find(scoped->nodes.begin(), scoped->nodes.end(), one) != scoped->nodes.end();
         });
}

WEFT_INLINE PartialIntegers KnownIntegers::values_of(Edge edge) const {
  if (!is_small(edge)) return {};
  const PartialIntegers* found = known_.find(edge->node);
  if (found == nullptr || found->empty()) return PartialIntegers(count_of(edge->shape));
  auto first = found->begin();
  for (const Output* earlier = edge->node->output(); earlier != edge; ++earlier) first += earlier->shape.num_elements();
  return {first, first + edge->shape.num_elements()};
}

WEFT_INLINE PartialIntegers KnownIntegers::evaluate(const Node& node) const {
  if (const auto* constant = dynamic_cast<const Const*>(node.op.get()))
    return folding::elements_of_constant(*constant, count_of(node.output()->shape));
  if (node.inputs.empty()) return {};
  const Shape& input = node.inputs[0]->shape;
  if (is_op(node, "Shape")) return folding::sizes_of(node.inputs[0]);
  if (is_op(node, "Size") && input.is_fully_defined()) return {{input.num_elements()}};
  if (is_op(node, "Rank") && input.has_rank()) return {{input.rank()}};
  if (!folding::passes_values(node)) return {};
  return folding::keeps_values(node) ? values_of(node.inputs[0]) : combine(node);
}

WEFT_INLINE PartialIntegers KnownIntegers::combine(const Node& node) const {
  const Shape& shape = node.output()->shape;
  if (shape.rank() > 1 || node.inputs[0]->shape.rank() > 1 || !is_small(node.inputs[0])) return {};
  PartialIntegers first = values_of(node.inputs[0]);
  PartialIntegers result;
  if (const ReadView* slice = folding::as_view(node)) {
    const StridedView view = slice->view_of(node.inputs[0]->shape);
    for (Dim i = 0; i < shape.num_elements(); ++i)
      result.push_back(first.at(static_cast<std::size_t>(view.layout.offset + i * view.layout.stride(0))));
  } else if (node.op->is<Join>()) {
    for (const Edge part : node.inputs) {
      for (const KnownInteger& each : values_of(part)) result.push_back(each);
    }
  } else if (is_op(node, "GatherV2")) {
    for (const KnownInteger& index : values_of(node.inputs[1])) {
      const auto at = static_cast<std::size_t>(index.value.value_or(-1));
      result.push_back(at < first.size() ? first[at] : KnownInteger{});
    }
  } else if (is_op(node, "Prod")) {
    if (first.size() == count_of(shape)) return first;
    result.push_back({1});
    for (const KnownInteger& each : first) result[0] = folding::applied(&folding::product, result[0], each);
  } else if (is_op(node, "Range")) {
    const PartialIntegers delta = values_of(node.inputs[2]);
    for (Dim i = 0; i < shape.num_elements() && first.size() == 1 && delta.size() == 1; ++i)
      result.push_back(folding::applied(&folding::sum, first[0], folding::applied(&folding::product, {i}, delta[0])));
  } else if (const folding::Arithmetic arithmetic = folding::arithmetic_of(node)) {
    const PartialIntegers second = values_of(node.inputs[1]);
    for (std::size_t i = 0; i < count_of(shape) && !first.empty() && !second.empty(); ++i)
      result.push_back(folding::applied(arithmetic, first[i % first.size()], second[i % second.size()]));
  }
  return result;
}

}  // namespace weft::detail
