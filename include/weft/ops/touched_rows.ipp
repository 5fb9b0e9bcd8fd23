#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/touched_rows.hpp"

namespace weft::detail {

template <> class OpFor<MarkRows> final : public OpWith<MarkRows> {
 public:
  explicit OpFor(const MarkRows& given) : OpWith(given, "MarkRows", {given.dtype}) {}

  Shapes infer(const Shapes& /*inputs*/) const override { return {Shape{attrs.rows}}; }

  Kernel lower(const Binding& binding) const override {
    return Call{[this, count = count_of(binding.inputs[0])](const Frame& frame) {
      visit_dtype(dtypes[0], floating_dtypes, [&]<class T>(T /*zero*/) {
        T* marks = frame.output<T>();
        std::fill_n(marks, attrs.rows, 0);
        for (std::size_t i = 0; i < count; ++i) marks[frame.input<std::int64_t>(0)[i]] = 1;
      });
    }};
  }
};

template <> class OpFor<MarkedRows> final : public OpWith<MarkedRows> {
 public:
  explicit OpFor(const MarkedRows& given) : OpWith(given, "MarkedRows", {DType::int64}, {.dynamic = true}) {}

  Shapes infer(const Shapes& /*inputs*/) const override { return {Shape{None}}; }

  Kernel lower(const Binding& binding) const override {
    return Call{[rows = binding.inputs[0][0], of = binding.node.inputs[0]->dtype](const Frame& frame) {
      visit_dtype(of, floating_dtypes, [&]<class T>(T /*zero*/) {
        const T* marks = frame.input<T>(0);
        auto* next = frame.allocate<std::int64_t>(0, {rows - std::count(marks, marks + rows, 0)});
        for (Dim row = 0; row < rows; ++row) {
          if (marks[row] != 0) *next++ = row;
        }
      });
    }};
  }
};

WEFT_INLINE Edge touched_rows(Edge gradient, Edge variable) {
  const auto rows = row_gradient_of(variable, gradient);
  if (!rows) return nullptr;
  return add_node(op_for(MarkRows{variable->dtype, variable->shape[0]}), {rows->indices}, {}).output();
}

WEFT_INLINE Edge by_touched_rows(Edge dense, Edge marks, Edge variable) {
  const Edge rows = add_node(op_for(MarkedRows{}), {marks}, {}).output();
  rows->feedable = false;
  return add_scatter_sum(add_gather(dense, rows, {}), rows, variable, {});
}

}  // namespace weft::detail
