#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/where.hpp"

namespace weft {

namespace detail {

template <> class OpFor<TruePositions> final : public OpWith<TruePositions> {
 public:
  explicit OpFor(const TruePositions& given)
      : OpWith(given, "Where", {DType::int64}, {.fallible = true, .dynamic = true}) {}

  Shapes infer(const Shapes& inputs) const override { return {Shape{None, inputs[0].rank()}}; }
  Kernel lower(const Binding& binding) const override {
    return Call{[shape = binding.inputs[0]](const Frame& frame) {
      const bool* first = frame.input<bool>(0);
      const bool* last = first + count_of(shape);
      const auto rank = static_cast<std::size_t>(shape.rank());
      auto* out = frame.allocate<std::int64_t>(0, {std::count(first, last, true), rank});
      std::array<std::int64_t, max_rank> position{};
      for (const bool* element = first; element != last; ++element) {
        if (*element) out = std::copy_n(position.begin(), rank, out);
        for (std::size_t axis = rank; axis-- > 0; position[axis] = 0) {
          if (++position[axis] < shape.begin()[axis]) break;
        }
      }
    }};
  }
};

WEFT_INLINE Shape RowCondition::operator()(const Shapes& inputs) const {
  const Shape& condition = inputs[0];
  const Shape& x = inputs[1];
  if (condition.rank() == 0) return condition;
  if (!condition.has_rank() || !x.has_rank()) return Shape::unknown();
  const bool selects_rows = condition.rank() == 1 && x.rank() > 1;
  if (!condition.is_compatible_with(selects_rows ? Shape{x[0]} : x)) {
    fail("a condition of shape ", condition, " selects neither the rows nor the elements of shape ", x);
  }
  Shape shape = condition;
  while (shape.rank() < x.rank()) shape.push_back(1);
  return shape;
}

}  // namespace detail

}  // namespace weft
