#pragma once

#include <algorithm>
#include <cstddef>
#include <iterator>
#include <optional>
#include <utility>
#include <vector>

#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/integer_folding.hpp"
#include "weft/ops/reshape.hpp"
#include "weft/ops/shape_carrier.hpp"

// Exported models compute most of their shapes, as in `[batch * heads, past + length]`. A carrier that evaluates such
// arithmetic in its shape rule starts no stage, and the arithmetic's own nodes do not run.

namespace weft::detail {

/// A `WithShape` whose sizes are formulas of the shapes of its later inputs. Its first input still lists the sizes, so
/// exporters need not tell the two apart. With `reshapes`, the second input is the tensor that a -1 refers to.
class ComputedShape final : public OpWith<WithShape> {
 public:
  /// The formulas of all sizes in a row, so that evaluating them leaves the shape on the stack.
  struct Formulas {
    IntegerList arithmetic{}, operands{}, sources{};
    bool reshapes = false;
    WEFT_ATTRIBUTES(arithmetic, operands, sources, reshapes)
  };

  ComputedShape(Formulas formulas, std::size_t inputs)
      : OpWith({}, "ComputedShape", {DType::uint8}, {.uses = List(inputs, Use::shape)}),
        formulas_(std::move(formulas)) {}

  Shapes infer(const Shapes& inputs) const override {
    const bool is_bound =
        std::all_of(inputs.begin(), inputs.end(), [](const Shape& s) { return s.is_fully_defined(); });
    Shape shape;
    bool is_listed = true;
    for (const folding::Known size : evaluate(inputs)) {
      if (!size && is_bound) fail("the arithmetic for a size overflows or divides by zero");
      if (size && *size < (formulas_.reshapes ? -1 : 0)) fail("a size cannot be negative, but one is ", *size);
      is_listed = is_listed && size;
      shape.push_back(size.value_or(None));
    }
    if (!formulas_.reshapes || !is_listed) return {shape};
    const std::optional<Shape> result = try_reshape(inputs[1], shape);
    if (!result) fail("cannot reshape ", inputs[1], " to ", shape);
    return {*result};
  }

  Kernel lower(const Binding& /*binding*/) const override {
    return Call{[](const Frame& /*frame*/) {}};
  }

 private:
  void list_attributes(OpAttributes& list) const override { list.add({}, formulas_); }

  std::vector<folding::Known> evaluate(const Shapes& inputs) const {
    std::vector<folding::Known> stack;
    const auto pop = [&stack] {
      const folding::Known top = stack.back();
      stack.pop_back();
      return top;
    };
    for (std::size_t i = 0; i < formulas_.arithmetic.size(); ++i) {
      const auto arithmetic = static_cast<Arithmetic>(formulas_.arithmetic[i]);
      const Dim operand = formulas_.operands[i];
      if (arithmetic == Arithmetic::number) {
        stack.emplace_back(operand);
      } else if (arithmetic == Arithmetic::size) {
        const Dim size = inputs[static_cast<std::size_t>(formulas_.sources[i])][static_cast<int>(operand)];
        stack.push_back(size == None ? std::nullopt : folding::Known(size));
      } else if (arithmetic == Arithmetic::choice) {
        const folding::Known no = pop(), yes = pop(), condition = pop();
        stack.push_back(folding::chosen({condition}, {yes}, {no}).value);
      } else {
        const folding::Known b = pop(), a = pop();
        stack.push_back(a && b ? folding::computed(arithmetic, *a, *b) : std::nullopt);
      }
    }
    return stack;
  }

  Formulas formulas_;
};

/// `carrier_of`, but it starts a stage only for a size that depends on data.
inline Edge computed_carrier(const IntegerArguments& sizes, GraphStore& graph, Edge reshaped = nullptr) {
  const std::optional<PartialIntegers> plain = sizes.known();
  if (!plain || plain->size() > max_rank || std::all_of(plain->begin(), plain->end(), is_traced))
    return carrier_of(sizes, graph, reshaped);
  Edges inputs{sizes.edge(graph)};
  List<SizeFormula::Step> steps;
  for (const KnownInteger& size : KnownIntegers(KnownIntegers::Reach::formulas).of(inputs[0]).value_or(*plain)) {
    if (!size.append_to(steps)) return carrier_of(sizes, graph, reshaped);
  }
  if (reshaped != nullptr) inputs.push_back(reshaped);
  ComputedShape::Formulas formulas{.reshapes = reshaped != nullptr};
  for (const SizeFormula::Step& step : steps) {
    const auto source = std::find(inputs.begin(), inputs.end(), step.size_of) - inputs.begin();
    if (step.size_of != nullptr && source == std::ssize(inputs)) inputs.push_back(step.size_of);
    formulas.arithmetic.push_back(static_cast<Dim>(step.arithmetic));
    formulas.operands.push_back(step.operand);
    formulas.sources.push_back(step.size_of != nullptr ? source : -1);
  }
  OpPtr op = make_op<ComputedShape>(std::move(formulas), inputs.size());
  return add_carrier(graph, std::move(op), std::move(inputs));
}

}  // namespace weft::detail
