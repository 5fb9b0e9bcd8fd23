#pragma once

#include <cstddef>
#include <cstdint>
#include <functional>
#include <limits>
#include <optional>
#include <utility>
#include <vector>

#include "weft/onnx/export_graph.hpp"

// ONNX's ops as functions and operators on values. A size is an int64 vector of one element.
namespace weft::detail::to_onnx {

inline constexpr double infinity = std::numeric_limits<double>::infinity();
inline constexpr double not_a_number = std::numeric_limits<double>::quiet_NaN();

/// The bounds of a Slice that goes as far as it can.
inline constexpr Dim last_index = std::numeric_limits<Dim>::max(), before_first_index = std::numeric_limits<Dim>::min();

inline Value call_as(DType dtype, const char* type, const Values& inputs, Attributes attributes = {}) {
  return inputs[0]->graph->add(type, inputs, {dtype}, std::move(attributes))[0];
}

/// An op whose result has the dtype of its first input.
inline Value call(const char* type, const Values& inputs, Attributes attributes = {}) {
  return call_as(inputs[0]->dtype, type, inputs, std::move(attributes));
}

/// The elements of an int64 literal.
inline std::optional<Dims> known_integers(Value x) {
  const std::optional<Weight>& weight = x->weight;
  if (!weight || weight->node != nullptr || x->dtype != DType::int64) return std::nullopt;
  const auto elements = weight->literal.values<Dim>();
  return Dims(elements.begin(), elements.end());
}

/// A value, or a number that takes the dtype of the value beside it.
struct Operand {
  Operand(Value given) : value(given) {}
  template <Number N> Operand(N given) : number(static_cast<double>(given)) {}

  Value beside(const Operand& other) const {
    return value.is_given() ? value : other.value->graph->scalar(other.value->dtype, number);
  }

  Value value;
  double number = 0;
};

inline Value binary(const char* type, const Operand& a, const Operand& b) {
  return call(type, {a.beside(b), b.beside(a)});
}

inline Value compare(const char* type, const Operand& a, const Operand& b) {
  return call_as(DType::boolean, type, {a.beside(b), b.beside(a)});
}

/// Works out arithmetic on sizes that are known.
template <class Function> Value folded(const char* type, const Operand& a, const Operand& b, Function function) {
  const Value x = a.beside(b), y = b.beside(a);
  const std::optional<Dims> p = known_integers(x), q = known_integers(y);
  if (!p || !q || p->size() != 1 || q->size() != 1) return call(type, {x, y});
  io::AnyArray result(
      static_cast<Dim>(function(static_cast<std::uint64_t>(p->at(0)), static_cast<std::uint64_t>(q->at(0)))));
  result.reshape(broadcast(x->shape, y->shape));
  return x->graph->literal(std::move(result));
}

inline Value operator+(const Operand& a, const Operand& b) { return folded("Add", a, b, std::plus()); }
inline Value operator-(const Operand& a, const Operand& b) { return folded("Sub", a, b, std::minus()); }
inline Value operator*(const Operand& a, const Operand& b) { return folded("Mul", a, b, std::multiplies()); }
inline Value operator/(const Operand& a, const Operand& b) { return binary("Div", a, b); }
inline Value operator-(Value x) { return x->dtype == DType::uint8 ? 0 - x : call("Neg", {x}); }
inline Value operator<(const Operand& a, const Operand& b) { return compare("Less", a, b); }
inline Value operator<=(const Operand& a, const Operand& b) { return compare("LessOrEqual", a, b); }
inline Value operator>(const Operand& a, const Operand& b) { return compare("Greater", a, b); }
inline Value operator>=(const Operand& a, const Operand& b) { return compare("GreaterOrEqual", a, b); }
inline Value operator&&(Value a, Value b) { return call("And", {a, b}); }
inline Value operator||(Value a, Value b) { return call("Or", {a, b}); }
inline Value operator!(Value x) { return call("Not", {x}); }

inline Value is_equal(const Operand& a, const Operand& b) { return compare("Equal", a, b); }
inline Value larger(const Operand& a, const Operand& b) { return binary("Max", a, b); }
inline Value smaller(const Operand& a, const Operand& b) { return binary("Min", a, b); }
inline Value magnitude(Value x) { return call("Abs", {x}); }
inline Value nan_mask(Value x) { return call_as(DType::boolean, "IsNaN", {x}); }
inline Value finite_mask(Value x) { return magnitude(x) < infinity; }

inline Value choose(Value condition, const Operand& if_true, const Operand& if_false) {
  const Value yes = if_true.beside(if_false), no = if_false.beside(if_true);
  // ONNX Runtime's Where takes no bools.
  if (yes->dtype == DType::boolean) return (condition && yes) || (!condition && no);
  return call_as(yes->dtype, "Where", {condition, yes, no});
}

inline Value cast_to(DType dtype, Value x) {
  return x->dtype == dtype ? x : call_as(dtype, "Cast", {x}, {{"to", dtype}});
}
inline Value as_index(Value x) { return cast_to(DType::int64, x); }

/// An op whose second input lists axes or sizes.
inline Value with_list(const char* type, Value x, const Dims& list, Attributes attributes = {}) {
  return call(type, {x, x->graph->integers(list)}, std::move(attributes));
}

inline Value unsqueezed(Value x, const Dims& axes) { return axes.empty() ? x : with_list("Unsqueeze", x, axes); }
inline Value squeezed(Value x, const Dims& axes) { return axes.empty() ? x : with_list("Squeeze", x, axes); }
inline Value reshaped(Value x, Value shape) { return call("Reshape", {x, shape}, {{"allowzero", 1}}); }
inline Value flattened(Value x) { return with_list("Reshape", x, {-1}); }
inline Value expanded(Value x, Value shape) {
  const Value result = call("Expand", {x, shape});
  result->uniform = x->uniform;
  return result;
}
inline Value shape_vector(Value x) { return call_as(DType::int64, "Shape", {x}); }
inline Value gathered(Value x, Value indices, Dim axis = 0) { return call("Gather", {x, indices}, {{"axis", axis}}); }
inline Value filled(DType dtype, Value shape, double number) {
  return expanded(shape->graph->scalar(dtype, number), shape);
}

inline Value size_along_axis(Value x, Dim axis) {
  return call_as(DType::int64, "Shape", {x}, {{"start", axis}, {"end", axis + 1}});
}

/// A size as a scalar.
inline Value as_scalar(Value size) {
  const std::optional<Dims> known = known_integers(size);
  return known ? size->graph->literal(known->at(0)) : squeezed(size, {0});
}

/// The numbers from 0 up to a size.
inline Value count_to(Value size) {
  return call("Range", {size->graph->literal(Dim{0}), as_scalar(size), size->graph->literal(Dim{1})});
}

inline Value sliced(Value x, Dim axis, Value first, Value last) {
  return call("Slice", {x, first, last, x->graph->integers({axis})});
}

inline Value sliced(Value x, Dim axis, Dim first, Dim last, Dim step = 1) {
  OnnxGraph& graph = *x->graph;
  Values inputs{x, graph.integers({first}), graph.integers({last}), graph.integers({axis})};
  if (step != 1) inputs.push_back(graph.integers({step}));
  return call("Slice", inputs);
}

inline Value flipped(Value x, Dim axis) { return sliced(x, axis, -1, before_first_index, -1); }

inline Value joined(const Values& parts, Dim axis) {
  return parts.size() == 1 ? parts[0] : call("Concat", parts, {{"axis", axis}});
}

/// Sizes, or vectors of them, as one vector.
inline Value listed(OnnxGraph& graph, const Values& sizes) {
  Dims numbers;
  for (const Value size : sizes) {
    const std::optional<Dims> known = known_integers(size);
    if (!known) return joined(sizes, 0);
    numbers.insert(numbers.end(), known->begin(), known->end());
  }
  return graph.integers(numbers);
}

inline Value product(OnnxGraph& graph, const Values& sizes) {
  Value result = sizes.empty() ? graph.integers({1}) : sizes[0];
  for (std::size_t i = 1; i < sizes.size(); ++i) result = result * sizes[i];
  return result;
}

inline Value reduced(const char* type, Value x, const Dims& axes, bool keepdims) {
  return axes.empty() ? x : with_list(type, x, axes, {{"keepdims", keepdims}});
}

/// Whether some element along the axes is true. ONNX's reductions take no bools.
inline Value any_along(Value mask, const Dims& axes, bool keepdims) {
  return reduced("ReduceMax", cast_to(DType::int32, mask), axes, keepdims) > 0;
}

/// The numbers from `first` up to `last`.
inline Dims axis_range(Dim first, Dim last) {
  Dims axes;
  for (Dim axis = first; axis < last; ++axis) axes.push_back(axis);
  return axes;
}

inline Values if_else(Value condition, const std::function<Values()>& if_true,
                      const std::function<Values()>& if_false) {
  OnnxGraph& graph = *condition->graph;
  Instruction node{"If", {condition}};
  node.bodies = {{"then_branch", graph.body({}, if_true)}, {"else_branch", graph.body({}, if_false)}};
  for (const Value result : node.bodies[0].second->outputs) {
    node.outputs.push_back(graph.fresh_like(result));
    node.outputs.back()->shape = Shape::unknown();
  }
  return graph.append(std::move(node), {});
}

/// Gives the next carries, and then values to stack. It may replace the condition on which the loop goes on.
using Step = std::function<Values(Value step, const Values& carries, Value& goes_on)>;

/// A Loop of at most `count` steps, which runs while its condition holds. One of the two scalars may be empty. It gives
/// the last carries, and then the stacks.
inline Values repeat(Value count, Value condition, const Values& initial, const Step& step) {
  OnnxGraph& graph = *(count.is_given() ? count : condition)->graph;
  Instruction node{"Loop", {count, condition.is_given() ? condition : graph.literal(true)}};
  Values parameters{graph.fresh(DType::int64, {}), graph.fresh(DType::boolean, {})};
  for (const Value carry : initial) {
    node.inputs.push_back(carry);
    parameters.push_back(graph.fresh_like(carry));
    parameters.back()->shape = Shape::unknown();
  }
  Block* const body = graph.body(parameters, [&] {
    Value goes_on = parameters[1];
    Values results = step(parameters[0], {parameters.begin() + 2, parameters.end()}, goes_on);
    results.insert(results.begin(), goes_on);
    return results;
  });
  node.bodies = {{"body", body}};
  for (std::size_t i = 1; i < body->outputs.size(); ++i) {
    node.outputs.push_back(graph.fresh_like(body->outputs[i]));
    node.outputs.back()->shape = Shape::unknown();
  }
  return graph.append(std::move(node), {});
}

/// A Loop over the first axis of some sequences, which have so many `steps`. Stacks are in the sequences' order.
inline Values scan_over(Value steps, const Values& sequences, bool reverse, const Values& initial,
                        const std::function<Values(const Values& carries, const Values& slices)>& step) {
  const Value count = as_scalar(steps), last = reverse ? count - 1 : Value{};
  Values results = repeat(count, {}, initial, [&](Value done, const Values& carries, Value& /*goes_on*/) {
    Values slices;
    for (const Value sequence : sequences) slices.push_back(gathered(sequence, reverse ? last - done : done));
    return step(carries, slices);
  });
  for (std::size_t i = initial.size(); reverse && i < results.size(); ++i) results[i] = flipped(results[i], 0);
  return results;
}

}  // namespace weft::detail::to_onnx
