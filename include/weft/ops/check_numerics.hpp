#pragma once

#include <algorithm>
#include <cmath>
#include <string>
#include <utility>

#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"

namespace weft::detail {

/// Passes its input on, unless an element is NaN or infinite.
struct CheckNumerics {
  std::string message;
  WEFT_ATTRIBUTES(message)
};

template <class T> class CheckNumericsOp final : public OpWith<CheckNumerics> {
 public:
  explicit CheckNumericsOp(std::string message)
      : OpWith({std::move(message)}, "CheckNumerics", {dtype_of<T>}, {.fallible = true}) {}

  Shapes infer(const Shapes& inputs) const override { return inputs; }
  Kernel lower(const Binding& binding) const override {
    return Call{[this, count = count_of(binding.inputs[0])](const Frame& frame) {
      const T* x = frame.input<T>(0);
      const T* bad = std::find_if(x, x + count, [](T value) { return !std::isfinite(value); });
      if (bad != x + count) fail(attrs.message, ": element ", bad - x, " is ", *bad);
      std::copy_n(x, count, frame.output<T>());
    }};
  }
  void gradient(Backward& backward) const override { backward.give(0, backward.upstream_edge()); }
};

}  // namespace weft::detail
