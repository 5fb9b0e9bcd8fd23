#pragma once

#include <cmath>
#include <cstddef>
#include <tuple>

#include "weft/ops/arguments.hpp"
#include "weft/ops/softmax.hpp"
#include "weft/ops/transpose.hpp"

namespace weft {
namespace detail {

struct SigmoidCrossEntropy : Transcendental {
  static constexpr auto name = "SigmoidCrossEntropyWithLogits";
  template <class V> static V value(V labels, V logits) {
    const V zero = simd::splat<V>(0);
    const V size = xsimd::abs(logits);
    // The weight of the class that the logit speaks against. If that is 0, the logit may be infinite.
    const V against = simd::select(logits > zero, simd::splat<V>(1) - labels, labels);
    return simd::select(against == zero, zero, against * size) + simd::softplus(-size);
  }
  static constexpr auto gradient(auto g, auto /*y*/, auto labels, auto logits) {
    return std::tuple{-g * logits, g * ((1_k - labels) * call<Sigmoid>(logits) - labels * call<Sigmoid>(-logits))};
  }
};

/// The cross entropy of logits with labels, which are class numbers if `Label` is an integer. The second
/// output is its slope, `softmax * sum(labels) - labels`, so that the gradient costs no second softmax.
template <class T, class Label> class CrossEntropy final : public Op {
 public:
  static constexpr bool sparse = Index<Label>;

  CrossEntropy()
      : Op(sparse ? "SparseSoftmaxCrossEntropyWithLogits" : "SoftmaxCrossEntropyWithLogits", {dtype_of<T>, dtype_of<T>},
           {.fallible = sparse}) {}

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
      if (label < 0 || static_cast<std::size_t>(label) >= classes)
        fail("label ", label, " is not in [0, ", classes, ")");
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

template <class Logits>
inline constexpr Shape rows_of = Logits::static_shape.rank() == 0 ? Shape{} : without_axis(Logits::static_shape, -1);

template <class Labels, class Logits> auto cross_entropy(const Labels& labels, const Logits& logits, Name name) {
  using T = ValueOf<Logits>;
  using Label = ValueOf<Labels>;
  constexpr Shape expected = Index<Label> ? rows_of<Logits> : Logits::static_shape;
  static_assert(Logits::static_shape.rank() != 0 && Labels::static_shape.is_compatible_with(expected),
                "weft: the shape of the labels does not fit that of the logits");
  return add_op<TensorOf<T, rows_of<Logits>>>(make_op<CrossEntropy<T, Label>>(), {edge_of(logits), edge_of(labels)},
                                              name);
}

}  // namespace detail

namespace nn {

/// For each row, the cross entropy of `softmax(logits)` with the distribution `labels`, which gets a gradient too.
template <Floating T, Dim... A, Dim... B>
auto softmax_cross_entropy_with_logits_v2(Tensor<T, A...> labels, Tensor<T, B...> logits, Name name = {}) {
  return detail::cross_entropy(labels, logits, name);
}

/// For each row, the cross entropy of `softmax(logits)` with the distribution `labels`, which is held constant.
template <Floating T, Dim... A, Dim... B>
auto softmax_cross_entropy_with_logits(Tensor<T, A...> labels, Tensor<T, B...> logits, Name name = {}) {
  return softmax_cross_entropy_with_logits_v2(stop_gradient(labels, name.location()), logits, name);
}

/// `softmax_cross_entropy_with_logits_v2` with the classes along any axis.
template <Floating T, Dim... A, Dim... B>
Tensor<T> softmax_cross_entropy_with_logits_v2(Tensor<T, A...> labels, Tensor<T, B...> logits,
                                               const SoftmaxOptions& options, Location where = {}) {
  const detail::OpScope scope(detail::edge_of(logits),
                              Name(options.name, where).value_or("softmax_cross_entropy_with_logits"));
  const auto as_rows = [&](const Tensor<T>& x) {
    if (detail::is_last_axis(options.axis, x.shape())) return x;
    return detail::Handles::wrap<Tensor<T>>(detail::move_axis_last(detail::edge_of(x), options.axis));
  };
  const Tensor<T> label_rows = as_rows(labels);
  return detail::cross_entropy(label_rows, as_rows(logits), scope.result());
}

/// `softmax_cross_entropy_with_logits` with the classes along any axis.
template <Floating T, Dim... A, Dim... B>
Tensor<T> softmax_cross_entropy_with_logits(Tensor<T, A...> labels, Tensor<T, B...> logits,
                                            const SoftmaxOptions& options, Location where = {}) {
  return softmax_cross_entropy_with_logits_v2(stop_gradient(labels, where), logits, options, where);
}

/// For each element, the cross entropy of `sigmoid(logits)` with the probability `labels`, of the same shape.
template <Floating T, Dim... A, Dim... B>
Tensor<T, B...> sigmoid_cross_entropy_with_logits(Tensor<T, A...> labels, Tensor<T, B...> logits, Name name = {}) {
  static_assert(detail::static_shape<A...>.is_compatible_with(detail::static_shape<B...>),
                "weft: the shape of the labels does not fit that of the logits");
  const detail::OpScope scope(detail::edge_of(logits), name.value_or("logistic_loss"));
  const Tensor<T> targets = detail::shaped_like<T>(labels, logits);
  return detail::elementwise<detail::SigmoidCrossEntropy>(scope.result(), targets, logits);
}

/// For each row, the cross entropy of `softmax(logits)` with the class that `labels` numbers.
template <Index Label, Dim... A, Floating T, Dim... B>
auto sparse_softmax_cross_entropy_with_logits(Tensor<Label, A...> labels, Tensor<T, B...> logits, Name name = {}) {
  return detail::cross_entropy(labels, logits, name);
}

}  // namespace nn
}  // namespace weft
