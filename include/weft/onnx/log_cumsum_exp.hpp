#pragma once

#include <algorithm>
#include <cmath>
#include <cstddef>
#include <limits>

#include "weft/backend/cpu/reduction/running.hpp"
#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/model/value.hpp"
#include "weft/ops/reduce_prod.hpp"

namespace weft::detail::onnx {

using namespace untyped;

struct LogCumsumExp {
  Dim axis;
  WEFT_ATTRIBUTES(axis)
};

/// It takes and gives doubles.
class LogCumsumExpOp final : public OpWith<LogCumsumExp> {
 public:
  explicit LogCumsumExpOp(const LogCumsumExp& given) : OpWith(given, "LogCumSumExp", {DType::float64}) {}

  Shapes infer(const Shapes& inputs) const override {
    if (inputs[0].has_rank()) normalize_axis(attrs.axis, inputs[0]);
    return inputs;
  }

  Kernel lower(const Binding& binding) const override {
    const RunningState lines(binding.inputs[0], attrs.axis, false, binding.threads());
    return Call{[lines](const Frame& frame) {
      const auto step = [x = frame.input<double>(0)](double& total, std::size_t i) {
        return total = log_add_exp(total, x[i]);
      };
      lines.run(log_of_zero, frame.output<double>(), frame.pool, step);
    }};
  }

  // Each result passes its gradient on to its own element and to the result before it, by their shares of its sum.
  void gradient(Backward& backward) const override {
    const Value x = backward.node().inputs[0], y = backward.node().output(), upstream = backward.upstream_edge();
    const Value log_share = where(x == log_of_zero, log_of_zero, x - y), earlier_share = -expm1(log_share);
    const Value from_later =
        add_value(op_for<double>(Recurrence{attrs.axis, true, 0}), {earlier_share, upstream * earlier_share});
    backward.give(0, ((upstream + from_later) * exp(log_share)).edge());
  }

 private:
  static constexpr double log_of_zero = -std::numeric_limits<double>::infinity();

  static double log_add_exp(double a, double b) {
    // Two equal infinities have no difference.
    return std::max(a, b) + std::log1p(a == b ? 1 : std::exp(-std::abs(a - b)));
  }
};

/// `log(cumsum(exp(x)))`, which neither overflows nor loses the sums before a much larger element.
inline Value log_cumsum_exp(const Value& x, Dim axis) {
  if (!is_floating(x.dtype())) fail("it takes floats, not ", to_string(x.dtype()));
  return cast(add_value(make_op<LogCumsumExpOp>(LogCumsumExp{axis}), {cast(x, DType::float64)}), x.dtype());
}

}  // namespace weft::detail::onnx
