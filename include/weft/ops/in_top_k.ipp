#pragma once

#include <cmath>
#include <cstddef>
#include <cstdint>

#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/in_top_k.hpp"
#include "weft/ops/index_input.hpp"

namespace weft::detail {

template <class T> class OpFor<InTopK, T> final : public OpWith<InTopK> {
 public:
  explicit OpFor(const InTopK& given) : OpWith(given, "InTopKV2", {DType::boolean}, {.fallible = true}) {}

  Shapes infer(const Shapes& inputs) const override {
    if (attrs.count < 0) fail("k must be at least 0, not ", attrs.count);
    if (inputs[0].rank() == 0 || !inputs[1].is_compatible_with(without_axis(inputs[0], -1))) {
      fail("targets of shape ", inputs[1], " do not fit predictions of shape ", inputs[0],
           ": each row of predictions needs one class number");
    }
    return {inputs[1].merge_with(without_axis(inputs[0], -1))};
  }

  Kernel lower(const Binding& binding) const override {
    const AxisSplit split(binding.inputs[0], -1);
    return Call{[this, split, targets = IndexInput(binding, 1)](const Frame& frame) {
      for (std::size_t row = 0; row < split.outer; ++row) {
        const std::int64_t target = targets.at(frame, row);
        if (target < 0 || static_cast<std::size_t>(target) >= split.length)
          fail("targets[", row, "] = ", target, " is not in [0, ", split.length, ")");
        const T* scores = frame.input<T>(0) + row * split.length;
        frame.output<bool>()[row] = is_among_best(scores[target], scores, split.length);
      }
    }};
  }

 private:
  bool is_among_best(T score, const T* scores, std::size_t classes) const {
    // Two counts and no early exit, so that the compiler vectorizes the loop.
    Dim better = 0, broken = 0;
    for (std::size_t i = 0; i < classes; ++i) {
      better += scores[i] > score ? 1 : 0;
      broken += std::isnan(scores[i]) ? 1 : 0;
    }
    return std::isfinite(score) && broken == 0 && better < attrs.count;
  }
};

}  // namespace weft::detail
