#pragma once

#include <tuple>

#include "weft/formula/activations.hpp"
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

struct WeightedCrossEntropy : Transcendental {
  static constexpr auto name = "WeightedCrossEntropyWithLogits";
  template <class V> static V value(V labels, V logits, V pos_weight) {
    const V zero = simd::splat<V>(0);
    const V size = xsimd::abs(logits);
    const V positive = pos_weight * labels;
    const V negative = simd::splat<V>(1) - labels;
    const V against = simd::select(logits > zero, negative, positive);
    return simd::select(against == zero, zero, against * size) + (positive + negative) * simd::softplus(-size);
  }
  static constexpr auto gradient(auto g, auto /*y*/, auto labels, auto logits, auto pos_weight) {
    const auto if_positive = call<Softplus>(-logits);
    return std::tuple{g * (pos_weight * if_positive - call<Softplus>(logits)),
                      g * ((1_k - labels) * call<Sigmoid>(logits) - pos_weight * labels * call<Sigmoid>(-logits)),
                      g * labels * if_positive};
  }
};

/// The cross entropy of logits with labels, which are class numbers if they are integers. The second
/// output is its slope, `softmax * sum(labels) - labels`, so that the gradient costs no second softmax.
struct CrossEntropy {};

inline void require_label(Dim label, Dim classes) {
  if (label < 0 || label >= classes) fail("label ", label, " is not in [0, ", classes, ")");
}

template <class Logits>
inline constexpr Shape rows_of = Logits::static_shape.rank() == 0 ? Shape{} : without_axis(Logits::static_shape, -1);

template <class Labels, class Logits> auto cross_entropy(const Labels& labels, const Logits& logits, Name name) {
  using T = ValueOf<Logits>;
  using Label = ValueOf<Labels>;
  constexpr Shape expected = Index<Label> ? rows_of<Logits> : Logits::static_shape;
  static_assert(Logits::static_shape.rank() != 0 && Labels::static_shape.is_compatible_with(expected),
                "weft: the shape of the labels does not fit that of the logits");
  return add_op<TensorOf<T, rows_of<Logits>>>(op_for<T, Label>(CrossEntropy{}), {edge_of(logits), edge_of(labels)},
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
    return detail::Handles::wrap<Tensor<T>>(detail::read_view(detail::edge_of(x), detail::MoveAxisLast{options.axis}));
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

/// `sigmoid_cross_entropy_with_logits` in which the term of the positive class counts `pos_weight` times. That is a
/// number, or a tensor that broadcasts to the logits.
template <Floating T, Dim... A, Dim... B, detail::TensorOrValue Weight>
Tensor<T, B...> weighted_cross_entropy_with_logits(Tensor<T, A...> labels, Tensor<T, B...> logits,
                                                   const Weight& pos_weight, Name name = {}) {
  static_assert(detail::static_shape<A...>.is_compatible_with(detail::static_shape<B...>),
                "weft: the shape of the labels does not fit that of the logits");
  const detail::Edge input = detail::edge_of(logits);
  const detail::OpScope scope(input, name.value_or("logistic_loss"));
  const Tensor<T> targets = detail::shaped_like<T>(labels, logits);
  const auto weights = detail::Handles::wrap<Tensor<T>>(
      detail::broadcast_like(detail::to_edge<T>(*input->node->graph, pos_weight, "pos_weight"), input));
  return detail::elementwise<detail::WeightedCrossEntropy>(scope.result(), targets, logits, weights);
}

/// For each row, the cross entropy of `softmax(logits)` with the class that `labels` numbers.
template <Index Label, Dim... A, Floating T, Dim... B>
auto sparse_softmax_cross_entropy_with_logits(Tensor<Label, A...> labels, Tensor<T, B...> logits, Name name = {}) {
  return detail::cross_entropy(labels, logits, name);
}

}  // namespace nn
}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/cross_entropy.ipp"
#endif
