#pragma once

#include <array>
#include <cstddef>
#include <cstdint>
#include <limits>
#include <vector>

#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/shape.hpp"

namespace weft {

namespace detail {

template <class Out> class OpFor<ShapeOf, Out> final : public OpWith<ShapeOf> {
 public:
  explicit OpFor(const ShapeOf& given)
      : OpWith(given, std::array{"Shape", "Size", "Rank"}[static_cast<std::size_t>(given.measure)], {dtype_of<Out>},
               {.uses = {Use::shape}}) {}

  Shapes infer(const Shapes& inputs) const override {
    for (const Dim number : numbers(inputs[0])) {
      if (number > std::numeric_limits<Out>::max()) fail("shape ", inputs[0], " needs an int64 result");
    }
    return {attrs.measure == Measure::shape ? Shape{inputs[0].rank()} : Shape{}};
  }
  Kernel lower(const Binding& binding) const override {
    return Call{[found = numbers(binding.inputs[0])](const Frame& frame) {
      for (std::size_t i = 0; i < found.size(); ++i) frame.output<Out>()[i] = static_cast<Out>(found[i]);
    }};
  }

 private:
  std::vector<Dim> numbers(const Shape& shape) const {
    if (attrs.measure == Measure::shape) return {shape.begin(), shape.end()};
    return {attrs.measure == Measure::size ? shape.num_elements() : shape.rank()};
  }
};

WEFT_INLINE Edge add_listed_reshape(Edge x, const IntegerArguments& shape, Name name) {
  const OpScope scope(x, name.value_or("Reshape"));
  return reshape_like(x, carrier_of(shape, *x->node->graph, x), scope.result());
}

WEFT_INLINE Edge add_listed_broadcast(Edge x, const IntegerArguments& shape, Name result) {
  return broadcast_like(x, carrier_of(shape, *x->node->graph), result);
}

WEFT_INLINE Edge add_listed_fill(DType dtype, const IntegerArguments& shape, double value, Name name) {
  const OpScope scope(shape.graph(), name);
  return add_listed_broadcast(add_scalar(shape.graph(), dtype, value), shape, scope.result());
}

}  // namespace detail

}  // namespace weft
