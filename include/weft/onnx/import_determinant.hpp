#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>

#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/model/value.hpp"
#include "weft/onnx/axis_lists.hpp"
#include "weft/onnx/node.hpp"

// The determinant of <weft/linalg.hpp> needs Eigen, which loading a model must not. This one suits the small matrices
// of geometry: its gradient takes a determinant for each element, and so holds at singular matrices and to any order.
namespace weft::detail::onnx {

struct SmallDeterminant {};

/// It takes and gives doubles.
class SmallDeterminantOp final : public OpWith<SmallDeterminant> {
 public:
  SmallDeterminantOp() : OpWith({}, "Det", {DType::float64}) {}

  Shapes infer(const Shapes& inputs) const override {
    const Shape& shape = inputs[0];
    if (!shape.has_rank()) return inputs;
    if (shape.rank() < 2 || !Shape{shape[-1]}.is_compatible_with({shape[-2]}))
      fail("a determinant needs square matrices, but the shape is ", shape);
    return {sub_shape(shape, 0, shape.rank() - 2)};
  }

  Kernel lower(const Binding& binding) const override {
    const auto size = static_cast<std::size_t>(binding.inputs[0][-1]);
    const std::size_t count = count_of(binding.outputs[0]), elements = count > 0 ? size * size : 0;
    const auto run = [size, count, elements](const Frame& frame) {
      auto* const matrix = reinterpret_cast<double*>(frame.scratch);
      for (std::size_t i = 0; i < count; ++i) {
        std::copy_n(frame.input<double>(0) + i * elements, elements, matrix);
        frame.output<double>()[i] = by_elimination(matrix, size);
      }
    };
    return Call{run, elements * sizeof(double)};
  }

  void gradient(Backward& backward) const override {
    const Value x = backward.node().inputs[0], size = size_along(x, -1), line = expand_dims(range(size), 1);
    // Row `i` lists all positions but `i`.
    const Value shorter = range(maximum(size - 1, 0)), others = where(shorter < line, shorter, shorter + 1);
    const Value minors = move_axis(gather(gather(x, others, -1), others, -3), -2, -3);
    const Value signs = cast(1 - 2 * floormod(line + range(size), 2), DType::float64);
    const Value upstream = expand_dims(expand_dims(backward.upstream_edge(), -1), -1);
    backward.give(0, (upstream * signs * add_value(backward.node().op, {minors})).edge());
  }

 private:
  static double by_elimination(double* matrix, std::size_t size) {
    if (std::any_of(matrix, matrix + size * size, [](double x) { return std::isnan(x); })) return std::nan("");
    double product = 1;
    for (std::size_t k = 0; k < size; ++k) {
      double* const row = matrix + k * size;
      double* pivot = row;
      for (std::size_t i = k + 1; i < size; ++i) {
        if (std::abs(matrix[i * size + k]) > std::abs(pivot[k])) pivot = matrix + i * size;
      }
      if (pivot[k] == 0) return 0;
      product *= pivot == row ? pivot[k] : -pivot[k];
      if (pivot != row) std::swap_ranges(row, row + size, pivot);
      for (std::size_t i = k + 1; i < size; ++i) {
        const double factor = matrix[i * size + k] / row[k];
        for (std::size_t j = k + 1; j < size; ++j) matrix[i * size + j] -= factor * row[j];
      }
    }
    return product;
  }
};

inline void add_determinant_op(OnnxTable& table) {
  table["Det"] = [](const OnnxNode& n) -> Values {
    return cast(add_value(make_op<SmallDeterminantOp>(), {cast(n[0], DType::float64)}), n[0].dtype());
  };
}

}  // namespace weft::detail::onnx
