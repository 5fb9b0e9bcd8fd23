#pragma once

#include <string_view>

#include "weft/graph/op_with.hpp"
#include "weft/ops/hyperparameter.hpp"

namespace weft::detail {

/// A function of a scalar that counts steps. It is computed in double, because a float cannot count beyond 2^24 and
/// keeps few digits of `1 - beta`.
class InDouble : public Op {
 public:
  InDouble(std::string_view op_type, List<DType> output_dtypes, OpTraits op_traits);

  WEFT_INLINE Shapes infer(const Shapes& inputs) const override;

  WEFT_INLINE Kernel lower(const Binding& binding) const override;

 private:
  virtual double at(double step) const = 0;
};

template <class Function> class InDoubleBy final : public OpWith<Function, InDouble> {
 public:
  InDoubleBy(const Function& function, DType dtype) : OpWith<Function, InDouble>(function, "Schedule", {dtype}) {}

 private:
  double at(double step) const override { return this->attrs(step); }
};

/// `function` is a struct of attributes whose call operator takes and gives a double.
template <Floating T, class Function> Scalar<T> in_double(const Function& function, Edge step, Name name = {}) {
  return add_op<Scalar<T>>(make_op<InDoubleBy<Function>>(function, dtype_of<T>), {step}, name);
}

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/train/in_double.ipp"
#endif
