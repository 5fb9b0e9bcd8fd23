#pragma once

#include <functional>
#include <utility>

#include "weft/ops/hyperparameter.hpp"

namespace weft::detail {

/// A function of a scalar that counts steps. It is computed in double, because a float cannot count beyond 2^24 and
/// keeps few digits of `1 - beta`.
class InDouble final : public Op {
 public:
  InDouble(DType dtype, std::function<double(double)> function)
      : Op("Schedule", {dtype}), function_(std::move(function)) {}

  Shapes infer(const Shapes& inputs) const override {
    if (!inputs[0].is_compatible_with({})) fail("the global step must be a scalar, but has shape ", inputs[0]);
    return {Shape{}};
  }
  Kernel lower(const Binding& binding) const override {
    return Call{[this, of = binding.node.inputs[0]->dtype](const Frame& frame) {
      const double value =
          function_(visit_dtype(of, [&]<class T>(T /*zero*/) { return static_cast<double>(*frame.input<T>(0)); }));
      if (dtypes[0] == DType::float32) *frame.output<float>() = static_cast<float>(value);
      if (dtypes[0] == DType::float64) *frame.output<double>() = value;
    }};
  }

 private:
  std::function<double(double)> function_;
};

template <Floating T> Scalar<T> in_double(std::function<double(double)> function, Edge step, Name name = {}) {
  return add_op<Scalar<T>>(make_op<InDouble>(dtype_of<T>, std::move(function)), {step}, name);
}

}  // namespace weft::detail
