#pragma once

#include <string>
#include <string_view>
#include <vector>

#include "weft/graph/fuse.hpp"
#include "weft/ops/activations.hpp"
#include "weft/ops/add_n.hpp"
#include "weft/ops/cross_entropy.hpp"
#include "weft/ops/hyperparameter.hpp"
#include "weft/ops/losses.hpp"

// The losses of classifiers, and the sum of a model's losses. Each loss joins `GraphKeys::losses`.
namespace weft {
namespace losses {

/// The keyword arguments of `softmax_cross_entropy` and `sigmoid_cross_entropy`.
struct CrossEntropyOptions {
  /// A scalar, or a tensor of the losses' rank that broadcasts to them.
  detail::LossWeights weights = 1;
  /// The share of each label that is spread evenly over all classes.
  double label_smoothing = 0;
  Reduction reduction = Reduction::sum_by_nonzero_weights;
  std::string name{};
};

/// The keyword arguments of `log_loss`.
struct LogLossOptions {
  /// A scalar, or a tensor of the losses' rank that broadcasts to them.
  detail::LossWeights weights = 1;
  /// Is added under each logarithm.
  double epsilon = 1e-7;
  Reduction reduction = Reduction::sum_by_nonzero_weights;
  std::string name{};
};

}  // namespace losses

namespace detail {

template <class T>
Tensor<T> smoothed(const Tensor<T>& labels, double smoothing, const Tensor<T>& classes, Location where) {
  require_in(zero_to_one, "label_smoothing", smoothing, where);
  if (smoothing == 0) return labels;
  const Tensor<T> share = smoothing / classes;
  return labels * (1 - smoothing) + share;
}

struct LogLoss : BuiltInFormula<3> {
  constexpr auto operator()(auto y, auto p, auto eps) const {
    return -y * weft::log(p + eps) - (1_k - y) * weft::log(1_k - p + eps);
  }
};

}  // namespace detail

namespace losses {

/// The weighted mean of `nn::softmax_cross_entropy_with_logits`.
template <Floating T, Dim... A, Dim... B>
Tensor<T> softmax_cross_entropy(Tensor<T, A...> onehot_labels, Tensor<T, B...> logits,
                                const CrossEntropyOptions& options = {}, Location where = {}) {
  const detail::OpScope scope(detail::edge_of(logits),
                              Name(options.name, where).value_or("softmax_cross_entropy_loss"));
  const Tensor<T> classes = detail::count_along<T>(logits, Axes(-1));
  const Tensor<T, A...> labels = detail::smoothed<T>(onehot_labels, options.label_smoothing, classes, where);
  return detail::built_in<&detail::weighted_loss<T>>(nn::softmax_cross_entropy_with_logits(labels, logits),
                                                     options.weights, options.reduction);
}

/// The weighted mean of `nn::sparse_softmax_cross_entropy_with_logits`.
template <Index Label, Dim... A, Floating T, Dim... B>
Tensor<T> sparse_softmax_cross_entropy(Tensor<Label, A...> labels, Tensor<T, B...> logits,
                                       const LossOptions& options = {}, Location where = {}) {
  const detail::OpScope scope(detail::edge_of(logits),
                              Name(options.name, where).value_or("sparse_softmax_cross_entropy_loss"));
  return detail::built_in<&detail::weighted_loss<T>>(nn::sparse_softmax_cross_entropy_with_logits(labels, logits),
                                                     options.weights, options.reduction);
}

/// The weighted mean of `nn::sigmoid_cross_entropy_with_logits`.
template <Floating T, Dim... A, Dim... B>
Tensor<T> sigmoid_cross_entropy(Tensor<T, A...> multi_class_labels, Tensor<T, B...> logits,
                                const CrossEntropyOptions& options = {}, Location where = {}) {
  const detail::OpScope scope(detail::edge_of(logits),
                              Name(options.name, where).value_or("sigmoid_cross_entropy_loss"));
  const Tensor<T> two = detail::to_tensor<T>(detail::graph_among(where, logits), 2);
  const Tensor<T, A...> labels = detail::smoothed<T>(multi_class_labels, options.label_smoothing, two, where);
  return detail::built_in<&detail::weighted_loss<T>>(nn::sigmoid_cross_entropy_with_logits(labels, logits),
                                                     options.weights, options.reduction);
}

/// The weighted mean of `max(0, 1 - sign * logits)`, where a label of 0 has the sign -1 and one of 1 the sign 1.
template <Floating T, Dim... A, Dim... B>
Tensor<T> hinge_loss(Tensor<T, A...> labels, Tensor<T, B...> logits, const LossOptions& options = {},
                     Location where = {}) {
  const detail::OpScope scope(detail::edge_of(logits), Name(options.name, where).value_or("hinge_loss"));
  const Tensor<T> given = detail::shaped_like<T>(labels, logits);
  return detail::built_in<&detail::weighted_loss<T>>(nn::relu(1 - (2 * given - 1) * Tensor<T>(logits)), options.weights,
                                                     options.reduction);
}

/// The weighted mean of the cross entropy of predicted probabilities.
template <Floating T, Dim... A, Dim... B>
Tensor<T> log_loss(Tensor<T, A...> labels, Tensor<T, B...> predictions, const LogLossOptions& options = {},
                   Location where = {}) {
  const detail::OpScope scope(detail::edge_of(predictions), Name(options.name, where).value_or("log_loss"));
  return detail::built_in<&detail::weighted_loss<T>>(
      fuse(detail::LogLoss{}, detail::shaped_like<T>(labels, predictions), predictions, options.epsilon),
      options.weights, options.reduction);
}

/// Adds a loss of the caller's own to `GraphKeys::losses`.
template <Floating T, Dim... Dims> void add_loss(Tensor<T, Dims...> loss) {
  detail::collect(GraphKeys::losses, detail::edge_of(loss));
}

/// The default graph's losses; see `get_collection` for `scope`.
template <Floating T = float> std::vector<Tensor<T>> get_losses(NamePattern scope = {}) {
  return get_collection<Tensor<T>>(GraphKeys::losses, scope);
}

/// The losses that the default graph's regularizers have made.
template <Floating T = float> std::vector<Tensor<T>> get_regularization_losses(NamePattern scope = {}) {
  return get_collection<Tensor<T>>(GraphKeys::regularization_losses, scope);
}

/// The sum of the regularization losses, which is 0 if there are none.
template <Floating T = float> Scalar<T> get_regularization_loss(NamePattern scope = {}, Location where = {}) {
  const std::vector<Tensor<T>> all = get_regularization_losses<T>(scope);
  return all.empty() ? constant<T>(0, where) : Scalar<T>(add_n(all, {"total_regularization_loss", where}));
}

/// The sum of the losses and the regularization losses.
template <Floating T = float> Scalar<T> get_total_loss(NamePattern scope = {}, Location where = {}) {
  std::vector<Tensor<T>> all = get_losses<T>(scope);
  for (const Tensor<T>& penalty : get_regularization_losses<T>(scope)) all.push_back(penalty);
  if (all.empty()) detail::fail("the graph has no losses; add one with losses::add_loss (at ", where, ")");
  return add_n(all, {"total_loss", where});
}

}  // namespace losses
}  // namespace weft
