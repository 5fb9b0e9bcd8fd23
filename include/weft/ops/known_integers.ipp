#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <optional>
#include <utility>

#include "weft/formula/arithmetic.hpp"
#include "weft/formula/functions.hpp"
#include "weft/formula/logic.hpp"
#include "weft/graph/broadcasting.hpp"
#include "weft/graph/walk.hpp"
#include "weft/ops/concat.hpp"
#include "weft/ops/integer_folding.hpp"
#include "weft/ops/known_integers.hpp"
#include "weft/ops/reshape.hpp"
#include "weft/ops/strided_view.hpp"

namespace weft::detail {
namespace folding {

/// What an element-wise op gives for one element of each input.
using Rule = KnownInteger (*)(const PartialIntegers&);

template <Arithmetic A> KnownInteger binary(const PartialIntegers& x) { return applied(A, x.at(0), x.at(1)); }
inline KnownInteger greater(const PartialIntegers& x) { return applied(Arithmetic::less, x.at(1), x.at(0)); }
inline KnownInteger first(const PartialIntegers& x) { return x.at(0); }
inline KnownInteger negative(const PartialIntegers& x) { return applied(Arithmetic::difference, {0}, x.at(0)); }
inline KnownInteger magnitude(const PartialIntegers& x) {
  return is_never_negative(x.at(0)) ? x[0] : applied(Arithmetic::larger, x[0], negative(x));
}
inline KnownInteger selected(const PartialIntegers& x) { return chosen(x.at(0), x.at(1), x.at(2)); }
template <Rule Opposite> KnownInteger unless(const PartialIntegers& x) { return negation(Opposite(x)); }

inline Rule rule_of(const Node& node) {
  const Op& op = *node.op;
  if (op.is<Add>()) return &binary<Arithmetic::sum>;
  if (op.is<Sub>()) return &binary<Arithmetic::difference>;
  if (op.is<Mul>()) return &binary<Arithmetic::product>;
  if (op.is<Maximum>() || op.is<LogicalOr>()) return &binary<Arithmetic::larger>;
  if (op.is<Minimum>() || op.is<LogicalAnd>()) return &binary<Arithmetic::smaller>;
  if (op.is<Neg>()) return &negative;
  if (op.is<Abs>()) return &magnitude;
  if (op.is<Equal>()) return &binary<Arithmetic::equal>;
  if (op.is<NotEqual>()) return &unless<&binary<Arithmetic::equal>>;
  if (op.is<Less>()) return &binary<Arithmetic::less>;
  if (op.is<GreaterEqual>()) return &unless<&binary<Arithmetic::less>>;
  if (op.is<Greater>()) return &greater;
  if (op.is<LessEqual>()) return &unless<&greater>;
  if (op.is<LogicalNot>()) return &unless<&first>;
  if (op.is<Select>()) return &selected;
  if (op.is<BroadcastLike>() || is_op(node, "BroadcastTo") || is_op(node, "Fill")) return &first;
  if (is_op(node, "Cast")) return op.dtypes[0] == DType::boolean ? &unless<&unless<&first>> : &first;
  if (is_op(node, "FloorMod")) return &binary<Arithmetic::modulus>;
  if (is_op(node, "TruncateDiv")) return &binary<Arithmetic::truncated_quotient>;
  return is_op(node, "FloorDiv") ? &binary<Arithmetic::floored_quotient> : nullptr;
}

// `Reshape` and `ReadView` are the bases of families in which each rule is a kind of its own.
inline const ReadView* as_view(const Node& node) { return dynamic_cast<const ReadView*>(node.op.get()); }

/// Whether the outputs, one after another, have the elements of the first input.
inline bool keeps_values(const Node& node) {
  return node.op->is<Identity>() || is_op(node, "CheckIndices") ||
         dynamic_cast<const Reshape*>(node.op.get()) != nullptr ||
         (node.op->is<Split>() && node.inputs[0]->shape.rank() == 1);
}

inline bool passes_values(const Node& node) {
  return keeps_values(node) || rule_of(node) != nullptr || as_view(node) != nullptr || node.op->is<Join>() ||
         is_op(node, "Range") || is_op(node, "Prod") || is_op(node, "GatherV2");
}

/// Whether a tensor is a few integers or bools, in a shape that the graph knows.
inline bool is_followed(Edge edge) {
  constexpr Dim most_elements = 1024;
  return (edge->dtype == DType::int32 || edge->dtype == DType::int64 || edge->dtype == DType::boolean) &&
         edge->shape.is_fully_defined() && edge->shape.num_elements() <= most_elements;
}

/// Where element `i` of a tensor of `shape`, counted in row-major order, lies in `layout`.
inline std::size_t place_of(Dim i, const Shape& shape, const ItemLayout& layout) {
  Dim place = layout.offset;
  for (int axis = shape.rank(); axis-- > 0; i /= shape[axis]) place += i % shape[axis] * layout.stride(axis);
  return static_cast<std::size_t>(place);
}

/// The layout that repeats a tensor of `shape` to fill one of a higher or equal `rank`.
inline ItemLayout repeating(const Shape& shape, int rank) {
  const ItemLayout dense = ItemLayout::dense(shape);
  ItemLayout layout;
  for (int axis = 0; axis < shape.rank(); ++axis)
    layout.stride(axis + rank - shape.rank()) = shape[axis] == 1 ? 0 : dense.stride(axis);
  return layout;
}

inline PartialIntegers elements_of_constant(const Const& constant, std::size_t count) {
  PartialIntegers elements(count);
  visit_dtype(constant.dtypes[0], DTypes<std::int32_t, std::int64_t, bool>{}, [&]<class T>(T /*zero*/) {
    for (std::size_t i = 0; i < count; ++i) elements[i].value = static_cast<Dim>(constant.data<T>()[i]);
  });
  return elements;
}

inline KnownInteger product_of(const PartialIntegers& factors) {
  KnownInteger product{1};
  for (const KnownInteger& factor : factors) product = applied(Arithmetic::product, product, factor);
  return product;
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

WEFT_INLINE bool KnownInteger::append_to(List<SizeFormula::Step>& steps) const {
  if (value) {
    steps.push_back({Arithmetic::number, *value});
  } else if (size_of != nullptr) {
    steps.push_back({Arithmetic::size, axis, size_of});
  } else {
    steps.insert(steps.end(), formula.steps.begin(), formula.steps.end());
  }
  return value || size_of != nullptr || !formula.steps.empty();
}

WEFT_INLINE bool KnownIntegers::is_small(Edge edge) {
  return edge->dtype != DType::boolean && folding::is_followed(edge);
}

WEFT_INLINE std::optional<PartialIntegers> KnownIntegers::of(Edge edge) {
  if (!is_small(edge)) return std::nullopt;
  work_out(edge);
  return values_of(edge);
}

WEFT_INLINE std::optional<bool> KnownIntegers::truth_of(Edge edge) {
  if (edge->dtype != DType::boolean || edge->shape.num_elements() != 1) return std::nullopt;
  work_out(edge);
  const std::optional<Dim> value = values_of(edge)[0].value;
  return value ? std::optional(*value != 0) : std::nullopt;
}

WEFT_INLINE void KnownIntegers::work_out(Edge edge) {
  // The bound keeps a long chain of counters, each of which is asked about, from taking quadratic time.
  constexpr std::size_t most_near_nodes = 256;
  std::size_t visited = 0;
  const Nodes nodes = ancestors({edge->node}, [&](const Node& node, Nodes& next) {
    if (reach_ != Reach::all && ++visited > most_near_nodes) return;
    if (known_.contains(&node) || !may_fold(node) || !folding::passes_values(node)) return;
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      if (node.op->use(i) == Use::value && folding::is_followed(node.inputs[i])) next.push_back(node.inputs[i]->node);
    }
  });
  for (const Node* node : nodes) {
    if (known_.contains(node)) continue;
    PartialIntegers values = may_fold(*node) ? evaluate(*node) : PartialIntegers{};
    Dim count = 0;
    for (const Output& output : node->outputs) count += output.shape.num_elements();
    bool fits = count == std::ssize(values), tells = false;
    // Formulas are long, so only as many integers as a few shapes have may keep theirs.
    const bool keeps_formulas = reach_ == Reach::formulas && count <= Dim{2} * max_rank;
    for (KnownInteger& each : values) {
      if (!keeps_formulas) each.formula = {};
      fits = fits && (node->output()->dtype == DType::int64 || std::in_range<std::int32_t>(each.value.value_or(0)));
      tells = tells || each.value || each.size_of != nullptr || !each.formula.steps.empty();
    }
    for (const Output& output : node->outputs) {
      if (fits && tells) output.feedable = false;
    }
    if (!fits) values.clear();
    known_.add(node, values);
  }
}

WEFT_INLINE bool KnownIntegers::may_fold(const Node& node) const {
  for (const Output& output : node.outputs) {
    if (!folding::is_followed(&output)) return false;
  }
  if (reach_ == Reach::all || node.control_inputs.empty()) return true;
  const auto* scoped = Scoped<ControlInputs>::find(node.graph);
  return scoped != nullptr && std::all_of(node.control_inputs.begin(), node.control_inputs.end(), [&](const Node* one) {
           return std::find(scoped->nodes.begin(), scoped->nodes.end(), one) != scoped->nodes.end();
         });
}

WEFT_INLINE PartialIntegers KnownIntegers::values_of(Edge edge) const {
  if (!folding::is_followed(edge)) return {};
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
  if (is_op(node, "Size") && input.has_rank()) return {folding::product_of(folding::sizes_of(node.inputs[0]))};
  if (is_op(node, "Rank") && input.has_rank()) return {{input.rank()}};
  if (!folding::passes_values(node)) return {};
  if (folding::keeps_values(node)) return values_of(node.inputs[0]);
  for (std::size_t i = 0; i < node.inputs.size(); ++i) {
    if (node.op->use(i) == Use::value && !folding::is_followed(node.inputs[i])) return {};
  }
  return folding::rule_of(node) != nullptr ? combine(node) : rearrange(node);
}

WEFT_INLINE PartialIntegers KnownIntegers::rearrange(const Node& node) const {
  const Shape& shape = node.output()->shape;
  PartialIntegers first = values_of(node.inputs[0]);
  PartialIntegers result;
  if (const ReadView* slice = folding::as_view(node)) {
    const StridedView view = slice->view_of(node.inputs[0]->shape);
    for (Dim i = 0; i < shape.num_elements(); ++i) result.push_back(first.at(folding::place_of(i, shape, view.layout)));
  } else if (const auto* join = node.op->as<Join>()) {
    if (normalize_axis(join->seam.axis, shape) != 0) return {};
    for (const Edge part : node.inputs) {
      for (const KnownInteger& each : values_of(part)) result.push_back(each);
    }
  } else if (node.inputs[0]->shape.rank() > 1) {
    return {};
  } else if (is_op(node, "GatherV2")) {
    for (const KnownInteger& index : values_of(node.inputs[1])) {
      const auto at = static_cast<std::size_t>(index.value.value_or(-1));
      result.push_back(at < first.size() ? first[at] : KnownInteger{});
    }
  } else if (is_op(node, "Prod")) {
    if (first.size() == count_of(shape)) return first;
    result.push_back(folding::product_of(first));
  } else if (is_op(node, "Range")) {
    const PartialIntegers delta = values_of(node.inputs[2]);
    for (Dim i = 0; i < shape.num_elements() && first.size() == 1 && delta.size() == 1; ++i)
      result.push_back(
          folding::applied(Arithmetic::sum, first[0], folding::applied(Arithmetic::product, {i}, delta[0])));
  }
  return result;
}

WEFT_INLINE PartialIntegers KnownIntegers::combine(const Node& node) const {
  const Shape& shape = node.output()->shape;
  List<PartialIntegers> arguments(count_of(shape));
  for (std::size_t k = 0; k < node.inputs.size() && node.op->use(k) == Use::value; ++k) {
    const PartialIntegers input = values_of(node.inputs[k]);
    const ItemLayout layout = folding::repeating(node.inputs[k]->shape, shape.rank());
    Dim i = 0;
    for (PartialIntegers& each : arguments) each.push_back(input.at(folding::place_of(i++, shape, layout)));
  }
  PartialIntegers result(arguments.size());
  std::transform(arguments.begin(), arguments.end(), result.begin(), folding::rule_of(node));
  return result;
}

}  // namespace weft::detail
