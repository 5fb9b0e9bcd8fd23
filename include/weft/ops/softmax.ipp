#pragma once

#include <cstddef>

#include "weft/backend/cpu/reduction/softmax.hpp"
#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/softmax.hpp"
#include "weft/ops/statistics.ipp"

namespace weft {

namespace detail {

template <class T> Softmax<T> softmax_kernel(const Shape& logits, const Binding& binding) {
  const AxisSplit split(logits, -1);
  return {split.outer, split.length, binding.threads()};
}

/// Zeros for each row whose incoming gradient is zero, even if the row holds NaN.
template <class T> Tensor<T> keep_zero_rows(const Tensor<T>& incoming, const Tensor<T>& partial) {
  return elementwise<KeepZero>({}, reduce_sum(abs(incoming), -1, {.keepdims = true}), partial);
}

/// The gradient `g` of a softmax `y`, passed back to its logits.
template <class T> Tensor<T> through_softmax(const Tensor<T>& g, const Tensor<T>& y) {
  const auto centred = [&](const Tensor<T>& x) -> Tensor<T> { return x - reduce_sum(x * y, -1, {.keepdims = true}); };
  // The second time finds what rounding took from a class whose probability is nearly 1.
  return keep_zero_rows<T>(g, centred(centred(g)) * y);
}

template <class T, bool Logarithm>
class OpFor<SoftmaxOfRows, T, std::bool_constant<Logarithm>> final : public OpWith<SoftmaxOfRows> {
 public:
  explicit OpFor(const SoftmaxOfRows& given) : OpWith(given, Logarithm ? "LogSoftmax" : "Softmax", {dtype_of<T>}) {}

  Shapes infer(const Shapes& inputs) const override {
    if (inputs[0].rank() == 0) fail("the logits need an axis of classes, but have shape ", inputs[0]);
    return inputs;
  }

  Kernel lower(const Binding& binding) const override {
    const auto classes = static_cast<std::size_t>(binding.inputs[0][-1]);
    return Call{[softmax = softmax_kernel<T>(binding.inputs[0], binding), classes](const Frame& frame) {
      softmax.run(frame.input<T>(0), frame.output<T>(), frame.pool, [&](std::size_t row, RowScale<T> scale) {
        if (!Logarithm) return;
        T* out = frame.output<T>() + row * classes;
        const T log_sum = scale.log_sum(out, classes);
        transform(frame.input<T>(0) + row * classes, classes, out, With<Sub, T>{scale.max});
        transform(out, classes, out, With<Sub, T>{log_sum});
      });
    }};
  }

  void gradient(Backward& backward) const override {
    const Tensor<T> g = backward.upstream<T>();
    if constexpr (Logarithm) {
      const Tensor<T> y = backward.output<T>(), total = reduce_sum(g, -1, {.keepdims = true});
      // Of a probability near 1, only the distance from 1 has all its digits.
      const Tensor<T> of_likely = (g - total) - expm1(y) * total;
      backward.give(0, keep_zero_rows<T>(g, where(y > -0.5, of_likely, g - exp(y) * total)));
    } else {
      backward.give(0, through_softmax(g, backward.output<T>()));
    }
  }
};

template <bool Logarithm, class T>
Tensor<T> softmax_along(const Tensor<T>& logits, const nn::SoftmaxOptions& options, Location at) {
  const Name name(options.name, at);
  Rewrite rewrite = nullptr;
  if constexpr (!Logarithm) rewrite = built_in<&fuse_attention<T>>;
  if (is_last_axis(options.axis, logits.shape())) return softmax_of_last_axis<Logarithm>(logits, name, rewrite);
  const OpScope scope(edge_of(logits), name.value_or(Logarithm ? "LogSoftmax" : "Softmax"));
  const Tensor<T> shifted = logits - stop_gradient(reduce_max(logits, options.axis, {.keepdims = true}));
  if constexpr (Logarithm) {
    return subtract(shifted, log_sum_of_shifted(shifted, {.axis = options.axis, .keepdims = true}), scope.result());
  } else {
    const Tensor<T> powers = exp(shifted);
    return divide(powers, reduce_sum(powers, options.axis, {.keepdims = true}), scope.result());
  }
}

}  // namespace detail

}  // namespace weft
