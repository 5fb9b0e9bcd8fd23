#pragma once

#include <algorithm>
#include <array>
#include <cstddef>
#include <cstdint>

#include "weft/ops/arguments.hpp"
#include "weft/ops/logic.hpp"

// The forms of TensorFlow 1's `where` that do not broadcast.
namespace weft {
namespace detail {

class TruePositions final : public Op {
 public:
  TruePositions() : Op("Where", {DType::int64}, {.fallible = true, .dynamic = true}) {}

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

/// The shape in which a condition broadcasts over the rows of `x`, or over all of it.
inline Shape row_condition_shape(const Shape& condition, const Shape& x) {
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

/// The positions at which `condition` holds, one to a row, in row-major order.
template <Dim... Dims> Tensor<std::int64_t> where(Tensor<bool, Dims...> condition, Name name = {}) {
  return detail::add_op<Tensor<std::int64_t>>(detail::make_op<detail::TruePositions>(), {detail::edge_of(condition)},
                                              name);
}

/// TensorFlow 1's `where`: `x` and `y` have one shape, and a vector `condition` selects whole rows of them.
template <Dim... C, Element T, Dim... X, Dim... Y>
Tensor<T, X...> where_rows(Tensor<bool, C...> condition, Tensor<T, X...> x, Tensor<T, Y...> y, Name name = {}) {
  const detail::Edge yes = detail::edge_of(x);
  const detail::OpScope scope(yes, name.value_or("Select"));
  const Tensor<T> no = detail::shaped_like<T>(y, x);
  const auto rule = [](const detail::Shapes& shapes) { return detail::row_condition_shape(shapes[0], shapes[1]); };
  const auto chosen =
      detail::Handles::wrap<Tensor<bool>>(detail::add_reshape("Reshape", {detail::edge_of(condition), yes}, rule));
  return weft::where(chosen, x, no, scope.result());
}

}  // namespace weft
