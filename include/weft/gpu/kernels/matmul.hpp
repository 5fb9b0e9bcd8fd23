#pragma once

#include <cstddef>

#include "weft/gpu/kernels/iteration.hpp"
#include "weft/gpu/kernels/product.hpp"
#include "weft/ops/matmul.hpp"

namespace weft::detail::gpu {

inline bool can_multiply(const Instruction& matmul) { return is_floating(matmul.outputs[0].dtype); }

inline void lower_matmul(const Task& task) {
  const auto [transpose_a, transpose_b] = task.attrs<MatMul>();
  const ProductShape product(task.shape(0), task.shape(1), transpose_a, transpose_b);
  const Shape batch = ProductShape::batch_of(task.output_shape()), of_a = ProductShape::batch_of(task.shape(0)),
              of_b = ProductShape::batch_of(task.shape(1));
  const auto m = static_cast<std::size_t>(product.m), n = static_cast<std::size_t>(product.n),
             k = static_cast<std::size_t>(product.k);
  const std::size_t count = count_of(batch);
  const Matrices a{task.input(0), transpose_a ? m : k, transpose_a, count_of(of_a) == 1 ? 0 : m * k};
  const Matrices b{task.input(1), transpose_b ? k : n, transpose_b, count_of(of_b) == 1 ? 0 : k * n};
  const Matrices c{task.output(), n, false, m * n};
  const auto is_one_or_all = [count](const Shape& its) { return count_of(its) == 1 || count_of(its) == count; };
  if (count_of(of_b) == 1 && !transpose_a) {
    multiply(task.commands, a, b, c, {count * m, n, k});  // Many matrices times one are a single tall product.
  } else if (is_one_or_all(of_a) && is_one_or_all(of_b)) {
    multiply(task.commands, a, b, c, {m, n, k, count});
  } else {
    Source source(task.dtype());
    const Iteration matrices(batch, {of_a, of_b}, source);
    const std::string coordinates = matrices.coordinates("batch", batch);
    add_product(task.commands, source.reads("a", a.data).reads("b", b.data).writes("c", c.data),
                {count,
                 m,
                 n,
                 k,
                 {"a",
                  concat(coordinates, "offset = ", matrices.offset_in(of_a), " * m * k + ",
                         transpose_a ? "depth * m + row;" : "row * k + depth;"),
                  !transpose_a},
                 {"b",
                  concat(coordinates, "offset = ", matrices.offset_in(of_b), " * k * n + ",
                         transpose_b ? "column * k + depth;" : "depth * n + column;"),
                  transpose_b},
                 {"c", "offset = (batch * m + row) * n + column;"},
                 are_fours({m, n, k})});
  }
}

}  // namespace weft::detail::gpu
