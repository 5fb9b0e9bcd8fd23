#pragma once

#include <cstddef>

#include "weft/gpu/kernels/reduction.hpp"
#include "weft/ops/all_finite.hpp"
#include "weft/ops/argmax.hpp"

// Looking through a tensor for its extremes, or for what is not finite.
namespace weft::detail::gpu {

/// A float holds positions exactly up to 2^24.
inline bool can_find_extreme(const Instruction& search) {
  const SlotRef& x = search.inputs[0];
  const AxisSplit split(x.shape, search.nodes[0]->op->as<ArgExtreme>()->axis);
  return is_floating(x.dtype) && split.length <= std::size_t{1} << 24U;
}

/// The first NaN, or else the first extreme. Positions travel as `wide` numbers, those of NaN below 0.
inline void lower_arg_extreme(const Task& task) {
  const auto& attrs = task.attrs<ArgExtreme>();
  const AxisSplit split(task.shape(0), attrs.axis);
  const DType dtype = task.instruction.inputs[0].dtype;
  const Source source = Source(dtype)
                            .reads("x", task.input(0))
                            .writes("y", task.output())
                            .size("inner", split.inner)
                            .number("direction", dtype, attrs.largest ? 1 : -1);
  for_each_row(task.commands, source, split.outer * split.inner, split.length, R"(
    #define VALUE(j) (direction * x[(row / inner * row_length + j) * inner + row % inner])
    T top = -INFINITY;
    FOR_ROW(j) top = fmax(top, VALUE(j));
    top = (T)ROW_MAX(top);
    wide best = row_length;
    FOR_ROW(j) best = fmin(best, (wide)(VALUE(j) != VALUE(j) ? j - row_length : VALUE(j) == top ? j : row_length));
    best = -ROW_MAX(-best);
    if (is_leader) y[row] = (Index)(best < 0 ? best + row_length : best);)");
}

inline void lower_all_finite(const Task& task) {
  for (std::size_t i = 0; i < task.input_count(); ++i) {
    const Array x = task.input(i);
    add_reduction(task.commands, Source(x.dtype).reads("x", x).writes("y", task.output()).size("is_first", i == 0),
                  {1,
                   count_of(task.shape(i)),
                   true,
                   {{DType::boolean, "1", "a && b"}},
                   "const u8 term0 = fabs(x[at]) < INFINITY;",
                   "*y = total0 && (is_first || *y);"});
  }
}

}  // namespace weft::detail::gpu
