#pragma once

#include <cmath>
#include <cstddef>

#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/cross_entropy.hpp"
#include "weft/ops/softmax.ipp"

namespace weft {

namespace detail {

template <class T, class Label> class OpFor<CrossEntropy, T, Label> final : public OpWith<CrossEntropy> {
 public:
  static constexpr bool sparse = Index<Label>;

  explicit OpFor(const CrossEntropy& given)
      : OpWith(given, sparse ? "SparseSoftmaxCrossEntropyWithLogits" : "SoftmaxCrossEntropyWithLogits",
               {dtype_of<T>, dtype_of<T>}, {.fallible = sparse}) {}

  Shapes infer(const Shapes& inputs) const override {
    const Shape& logits = inputs[0];
    const Shape& labels = inputs[1];
    if (logits.rank() == 0 || !labels.is_compatible_with(sparse ? without_axis(logits, -1) : logits)) {
      fail("labels of shape ", labels, " do not fit logits of shape ", logits,
           sparse ? ": each row of logits needs one class number" : ": the shapes must be equal");
    }
    return {without_axis(logits, -1), logits};
  }

  Kernel lower(const Binding& binding) const override {
    const auto classes = static_cast<std::size_t>(binding.inputs[0][-1]);
    return Call{[softmax = softmax_kernel<T>(binding.inputs[0], binding), classes](const Frame& frame) {
      softmax.run(frame.input<T>(0), frame.output<T>(1), frame.pool, [&](std::size_t row, RowScale<T> scale) {
        const std::size_t first = row * classes;
        frame.output<T>(0)[row] = row_loss(frame.input<T>(0) + first, frame.input<Label>(1) + (sparse ? row : first),
                                           classes, scale, frame.output<T>(1) + first);
      });
    }};
  }

  void gradient(Backward& backward) const override {
    const Tensor<T> logits = backward.input<T>(0);
    const Tensor<T> of_slope = backward.upstream<T>(1);
    Tensor<T> of_loss = backward.upstream<T>(0);
    if (of_loss) of_loss = expand_dims(of_loss, -1);

    if (backward.wants(0)) {
      Tensor<T> g;
      if (of_loss) g = elementwise<KeepZero>({}, of_loss, of_loss * backward.output<T>(1));
      if (of_slope) g = plus(g, through_softmax(times_mass(of_slope, backward), softmax_of_last_axis<false>(logits)));
      backward.give(0, g);
    }
    if constexpr (!sparse) {
      if (!backward.wants(1)) return;
      Tensor<T> g;
      if (of_loss) g = elementwise<KeepZero>({}, of_loss, of_loss * softmax_of_last_axis<true>(logits));
      if (of_slope)
        g = plus(g, of_slope - reduce_sum(of_slope * softmax_of_last_axis<false>(logits), -1, {.keepdims = true}));
      backward.give(1, -g);
    }
  }

 private:
  static Tensor<T> plus(const Tensor<T>& maybe_empty, const Tensor<T>& more) {
    return maybe_empty ? Tensor<T>(maybe_empty + more) : more;
  }

  static Tensor<T> times_mass(const Tensor<T>& x, [[maybe_unused]] const Backward& backward) {
    if constexpr (sparse) {
      return x;
    } else {
      return x * reduce_sum(backward.input<T>(1), -1, {.keepdims = true});
    }
  }

  /// Also turns the row's softmax into its slope.
  static T row_loss(const T* logits, const Label* labels, std::size_t classes, RowScale<T> scale, T* slope) {
    const bool is_confident = scale.is_confident();
    const T others = is_confident ? scale.of_others(slope, classes) : 0;
    const T log_sum = is_confident ? scale.log_sum_for(others) : std::log(scale.sum);
    const auto is_favourite = [&](T probability) { return is_confident && probability > T{0.5}; };
    if constexpr (sparse) {
      const Label label = *labels;
      require_label(label, static_cast<Dim>(classes));
      slope[label] = is_favourite(slope[label]) ? -others : slope[label] - 1;
      return log_sum - (logits[label] - scale.max);
    } else {
      double loss = 0 * log_sum, total = 0;  // a NaN among the logits shows even if its label is 0
      for (std::size_t i = 0; i < classes; ++i) {
        if (labels[i] == 0) continue;  // its logit may be -inf
        loss += labels[i] * (log_sum - (logits[i] - scale.max));
        total += labels[i];
      }
      const auto mass = static_cast<T>(total);
      for (std::size_t i = 0; i < classes; ++i)
        slope[i] =
            is_favourite(slope[i]) ? static_cast<T>(total - labels[i]) - others * mass : slope[i] * mass - labels[i];
      return static_cast<T>(loss);
    }
  }
};

}  // namespace detail

}  // namespace weft
