#pragma once

#include <algorithm>
#include <cstddef>

#include "weft/formula/functions.hpp"
#include "weft/ops/reduce.hpp"
#include "weft/rewrites/normalized_rows.hpp"
#include "weft/rewrites/spelling.hpp"

namespace weft::detail {

/// `(x - mean) / sqrt(variance + epsilon) * gamma + beta` along the last axis, or as Keras and TensorFlow write it,
/// `x * scale + (beta - mean * scale)`.
class LayerNormPattern : Spelling {
 public:
  LayerNormPattern(const Rewriter& rewriter, Edge value) : Spelling(rewriter), rewriter_(rewriter) {
    for (std::size_t i = 0; i < 2 && beta == nullptr; ++i) {
      const Edge product = input_of<Add>(value, i), rest = input_of<Add>(value, 1 - i);
      if (product == nullptr || !rewriter.has_one_reader(product)) continue;
      beta = is_standardized(product) ? rest : beta_of_shift(product, rest);
    }
  }

  /// `beta` is null if the value is no such thing.
  Edge x = nullptr, gamma = nullptr, beta = nullptr;
  double epsilon = 0;

 private:
  /// What a value is the mean of, along the last axis, which it keeps.
  Edge averaged(Edge mean) const {
    if (const Edge kept = input_of<ReducedShape>(mean); kept && mean->node->op->as<ReducedShape>()->keepdims)
      mean = kept;
    while (const Edge same = input_of<Identity>(mean)) mean = same;
    const Edge terms = input_of<Reduce>(mean);
    if (terms == nullptr || !is_reduction<MeanRule>(*mean->node)) return nullptr;
    const Reduce& reduce = *mean->node->op->as<Reduce>();
    if (!reduce.keepdims || reduce.axes.list().size() != 1) return nullptr;
    return is_last_axis(reduce.axes.list()[0], terms->shape) ? terms : nullptr;
  }

  /// The tensor whose mean an op of this kind subtracts from it.
  template <class Kind> Edge centered_by(Edge value) const {
    const Edge source = input_of<Kind>(value);
    return source != nullptr && averaged(input_of<Kind>(value, 1)) == source ? source : nullptr;
  }

  /// `nn::moments` subtracts a mean twice, which is the same as once.
  Edge before_centering(Edge value) const {
    while (const Edge source = centered_by<Sub>(value)) value = source;
    return value;
  }

  /// What a value is the variance of.
  Edge spread(Edge variance) const {
    const Edge squares = averaged(variance);
    if (const Edge source = centered_by<SquaredDifference>(squares)) return before_centering(source);
    Edge deviations = input_of<Square>(squares);
    if (number(input_of<Pow>(squares, 1)) == 2.0) deviations = input_of<Pow>(squares);
    if (const Edge left = input_of<Mul>(squares); left && left == input_of<Mul>(squares, 1)) deviations = left;
    return before_centering(centered_by<Sub>(deviations));
  }

  /// Whether a value is a root of this kind of `variance + epsilon`. A gradient reads the root too, and would have it
  /// computed anyway. Without an epsilon, rounding would decide between a number and NaN for a constant row.
  template <class Root> bool is_root(Edge root) {
    const Edge sum = input_of<Root>(root);
    const Edge variance = input_beside<Add>(sum, [this](Edge term) {
      epsilon = number(term).value_or(0);
      return epsilon > 0;
    });
    x = spread(variance);
    return x != nullptr && rewriter_.has_one_reader(root);
  }

  bool is_standardized(Edge product) {
    auto [above, below] = factors_of(product);
    if (above.size() + below.size() != 3 || below.size() > 1) return false;
    if (below.empty()) {
      const auto root = std::find_if(above.begin(), above.end(), [this](Edge one) { return is_root<Rsqrt>(one); });
      if (root == above.end()) return false;
      above.erase(root);
    } else if (!is_root<Sqrt>(below[0])) {
      return false;
    }
    const auto is_centered = [this](Edge factor) { return before_centering(centered_by<Sub>(factor)) == x; };
    gamma = is_centered(above[0]) ? above[1] : is_centered(above[1]) ? above[0] : nullptr;
    return gamma != nullptr;
  }

  /// The `beta` of a shift that is `beta - mean * scale` or `-mean * scale + beta`, beside `x * scale`.
  Edge beta_of_shift(Edge product, Edge shift) {
    Edge scale = nullptr;
    const Edge scaled = input_beside<Mul>(product, [&](Edge factor) {
      scale = factor;
      gamma = input_beside<Mul>(factor, [this](Edge root) { return is_root<Rsqrt>(root); });
      return gamma != nullptr;
    });
    if (scaled == nullptr || before_centering(scaled) != x) return nullptr;
    const auto unscaled = [&](Edge term) { return input_beside<Mul>(term, [&](Edge one) { return one == scale; }); };
    if (averaged(unscaled(input_of<Sub>(shift, 1))) == scaled) return input_of<Sub>(shift);
    return input_beside<Add>(shift, [&](Edge term) { return averaged(input_of<Neg>(unscaled(term))) == scaled; });
  }

  const Rewriter& rewriter_;
};

/// Gamma and beta may broadcast in any way, and the kernel takes one row of each.
template <class T> void fuse_layer_norm(PrunedGraph& graph) {
  Rewriter rewriter(graph);
  rewriter.offer([&](const Node& node) -> Edge {
    if (node.output()->dtype != dtype_of<T>) return nullptr;
    const LayerNormPattern found(rewriter, node.output());
    if (found.beta == nullptr) return nullptr;
    return rewriter.add(op_for<T>(NormalizedRows{found.epsilon}), {found.x, found.gamma, found.beta});
  });
}

}  // namespace weft::detail
