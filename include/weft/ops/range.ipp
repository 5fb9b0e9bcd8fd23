#pragma once

#include <optional>
#include <vector>

#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/integer_arguments.hpp"
#include "weft/ops/range.hpp"

namespace weft {

namespace detail {

template <class T> class OpFor<Progression, T> final : public OpWith<Progression> {
 public:
  explicit OpFor(const Progression& given)
      : OpWith(given, "Range", {dtype_of<T>}, {.fallible = given.length == None, .dynamic = given.length == None}) {}

  Shapes infer(const Shapes& inputs) const override {
    for (const Shape& input : inputs) {
      if (input.rank() > 0) fail("start, limit and delta must be scalars, but one has shape ", input);
    }
    return {Shape{attrs.length}};
  }
  Kernel lower(const Binding& /*binding*/) const override {
    return Call{[known = attrs.length](const Frame& frame) {
      const T start = *frame.input<T>(0);
      const T delta = *frame.input<T>(2);
      const Dim length = known == None ? range_length(start, *frame.input<T>(1), delta) : known;
      T* out = known == None ? frame.allocate<T>(0, {length}) : frame.output<T>();
      for (Dim i = 0; i < length; ++i) out[i] = range_element(start, delta, i);
    }};
  }
};

WEFT_INLINE Dim known_range_length(const Edges& inputs) {
  std::vector<Dim> numbers;
  for (const Edge input : inputs) {
    const std::optional<Dim> number = input->shape.rank() == 0 ? IntegerArgument(input).known().value : std::nullopt;
    if (!number) return None;
    numbers.push_back(*number);
  }
  return concerning("range", site_of(*inputs[0]->node->graph, {}),
                    [&] { return range_length(numbers[0], numbers[1], numbers[2]); });
}

}  // namespace detail

}  // namespace weft
