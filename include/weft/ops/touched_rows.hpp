#pragma once

#include <algorithm>
#include <cstdint>
#include "weft/backend/kernel.hpp"

#include "weft/ops/row_gradient.hpp"

// The gradient of an embedding goes to other ranks as a dense table. A vector that is positive for the rows that were
// looked up goes with it, so that it can become a gradient by rows again, and an optimizer leaves the other rows alone.
namespace weft::detail {

/// Ones at some checked indices, and zeros elsewhere.
class MarkRows final : public Op {
 public:
  MarkRows(DType dtype, Dim rows) : Op("MarkRows", {dtype}), rows_(rows) {}

  Shapes infer(const Shapes& /*inputs*/) const override { return {Shape{rows_}}; }

  Kernel lower(const Binding& binding) const override {
    return Call{[this, count = count_of(binding.inputs[0])](const Frame& frame) {
      const auto mark = [&](auto* marks) {
        std::fill_n(marks, rows_, 0);
        for (std::size_t i = 0; i < count; ++i) marks[frame.input<std::int64_t>(0)[i]] = 1;
      };
      dtypes[0] == DType::float32 ? mark(frame.output<float>()) : mark(frame.output<double>());
    }};
  }

 private:
  Dim rows_;
};

/// The positions at which a vector is not zero.
class MarkedRows final : public Op {
 public:
  MarkedRows() : Op("MarkedRows", {DType::int64}, {.dynamic = true}) {}

  Shapes infer(const Shapes& /*inputs*/) const override { return {Shape{None}}; }

  Kernel lower(const Binding& binding) const override {
    return Call{[rows = binding.inputs[0][0], of = binding.node.inputs[0]->dtype](const Frame& frame) {
      const auto list = [&](const auto* marks) {
        auto* next = frame.allocate<std::int64_t>(0, {rows - std::count(marks, marks + rows, 0)});
        for (Dim row = 0; row < rows; ++row) {
          if (marks[row] != 0) *next++ = row;
        }
      };
      of == DType::float32 ? list(frame.input<float>(0)) : list(frame.input<double>(0));
    }};
  }
};

/// The marks of a variable's gradient if that is by rows, and else null.
inline Edge touched_rows(Edge gradient, Edge variable) {
  const auto rows = row_gradient_of(variable, gradient);
  if (!rows) return nullptr;
  return add_node(make_op<MarkRows>(variable->dtype, variable->shape[0]), {rows->indices}, {}).output();
}

/// A `dense` gradient, which is zero in the rows without marks, in the form that `row_gradient` finds.
inline Edge by_touched_rows(Edge dense, Edge marks, Edge variable) {
  const Edge rows = add_node(make_op<MarkedRows>(), {marks}, {}).output();
  rows->feedable = false;
  return add_scatter_sum(add_gather(dense, rows, {}), rows, variable, {});
}

}  // namespace weft::detail
