#pragma once

#include <cstddef>
#include <limits>
#include <optional>

#include "weft/graph/elementwise.hpp"
#include "weft/ops/attention.hpp"
#include "weft/ops/matmul.hpp"
#include "weft/ops/softmax.hpp"
#include "weft/rewrites/permutation.hpp"
#include "weft/rewrites/spelling.hpp"

namespace weft::detail {

/// The shape of the first input, once the other three are known to be matrices, the same with their batch axes joined,
/// and their transposes with those axes apart again.
struct TransposedAsBatch {
  Shape operator()(const Shapes& inputs) const {
    const Shape &apart = inputs[1], &joined = inputs[2];
    const bool is_transpose = apart.rank() >= 2 && joined.rank() == 3 && joined[1] == apart[-2] &&
                              joined[2] == apart[-1] && inputs[3] == apart.with(-2, apart[-1]).with(-1, apart[-2]);
    if (!is_transpose) fail("the reshapes around the key's transpose do not cancel");
    return inputs[0];
  }
};

/// `matmul(softmax(scale * matmul(query, key, transposed) + bias), value)`, where nothing else reads the scores. The
/// scale and the bias may be missing, and `where` with minus infinity may stand for the bias. PyTorch's exporter
/// also scales the key, transposes it between two reshapes, and replaces the softmax's NaN by 0.
class AttentionPattern : Spelling {
 public:
  /// Matches the pattern that ends in `node`, or in the transpose that puts the positions back before the heads.
  AttentionPattern(Rewriter& rewriter, const Node& node) : Spelling(rewriter), rewriter_(rewriter) {
    is_transposed_ = swaps_heads(node);
    const Node* mixing = is_transposed_ ? inner(rewriter.input(node, 0)) : &node;
    if (!is_product(mixing, false)) return;
    const Node* softmax = before_clearing(rewriter.input(*mixing, 0));
    if (softmax == nullptr || !softmax->op->is<SoftmaxOfRows>() || softmax->op->as<SoftmaxOfRows>()->logarithm) return;
    const Node* scores = before_scale(before_mask(inner(rewriter.input(*softmax, 0))));
    if (!is_product(scores)) return;
    const Edge right = rewriter.input(*scores, 1), key = is_product(scores, true) ? right : before_reshapes(right);
    if (key == nullptr) return;
    operands_ = {rewriter.input(*scores, 0), key, rewriter.input(*mixing, 1)};
    rank_ = softmax->output()->shape.rank();
    for (std::size_t i = 0; is_transposed_ && i < 3; ++i) {
      const Node* transpose = rewriter.producer(operands_[i]);
      if (transpose == nullptr || !swaps_heads(*transpose)) return;
      operands_[i] = rewriter.input(*transpose, 0);
    }
    is_found_ = true;
  }

  /// Adds the op in its place, or gives null. With three axes, the batch serves as the heads.
  template <class T> Edge fuse() {
    if (!is_found_ || (mask_ != nullptr && number(fill_) != -std::numeric_limits<double>::infinity())) return nullptr;
    Attention attention{.scale = key_scale_,
                        .has_bias = bias_ != nullptr,
                        .has_mask = mask_ != nullptr,
                        .heads_first = !is_transposed_,
                        .hides = false,
                        .clears_nan = clears_nan_};
    if (const std::optional<double> factor = number(factor_)) {
      attention.scale = scaling_->op->is<Div>() ? key_scale_ / *factor : key_scale_ * *factor;
    } else if (factor_ != nullptr) {
      operands_[0] = rewriter_.add(scaling_->op, {operands_[0], factor_});
    }
    for (std::size_t i = 0; rank_ == 3 && i < 3; ++i)
      operands_[i] = add_reshape(rewriter_, {operands_[i]}, ExpandDims{0});
    if (mask_hides_) mask_ = rewriter_.add(borrow(op_of<bool>(SingleOp<LogicalNot, bool, 1>{})()), {mask_});
    if (bias_ != nullptr || mask_ != nullptr) operands_.push_back(bias_ != nullptr ? bias_ : mask_);
    Edge result = rewriter_.add(op_for<T>(attention), operands_);
    if (restored_ != nullptr)
      result = add_reshape(rewriter_, {result, apart_, joined_, restored_}, TransposedAsBatch{});
    return rank_ == 3 ? add_reshape(rewriter_, {result}, Squeeze{0}) : result;
  }

 private:
  static bool swaps_heads(const Node& node) { return permutation_of(node) == IntegerList{0, 2, 1, 3}; }

  static bool is_product(const Node* node, bool transpose_b) {
    const MatMul* product = node != nullptr ? node->op->as<MatMul>() : nullptr;
    return product != nullptr && !product->transpose_a && product->transpose_b == transpose_b;
  }

  static bool is_product(const Node* node) { return is_product(node, true) || is_product(node, false); }

  /// The node of a value that only the pattern reads, or null.
  const Node* inner(Edge value) const { return rewriter_.has_one_reader(value) ? rewriter_.producer(value) : nullptr; }

  /// The node of the weights, or of `w` if they are `where(is_nan(w), 0, w)`.
  const Node* before_clearing(Edge weights) {
    const Edge test = input_of<Select>(weights), kept = input_of<Select>(weights, 2);
    clears_nan_ = test != nullptr && input_of<IsNan>(test) == kept && number(input_of<Select>(weights, 1)) == 0.0;
    if (!clears_nan_) return inner(weights);
    const bool is_private = inner(weights) != nullptr && inner(test) != nullptr && rewriter_.reader_count(kept) == 2;
    return is_private ? rewriter_.producer(kept) : nullptr;
  }

  Edge reshaped(Edge value) const {
    const Node* node = rewriter_.producer(value);
    return node != nullptr && dynamic_cast<const Reshape*>(node->op.get()) != nullptr ? rewriter_.input(*node, 0)
                                                                                      : nullptr;
  }

  /// The key of `reshape(transpose(reshape(key), {0, 2, 1}))`, which may be multiplied by a constant, or null.
  Edge before_reshapes(Edge transposed) {
    const Edge unscaled = input_beside<Mul>(transposed, [this](Edge factor) {
      key_scale_ = number(factor).value_or(1);
      return number(factor).has_value();
    });
    restored_ = unscaled != nullptr ? unscaled : transposed;
    const Edge turned = reshaped(restored_);
    const Node* transpose = turned != nullptr ? rewriter_.producer(turned) : nullptr;
    if (transpose == nullptr || permutation_of(*transpose) != IntegerList{0, 2, 1}) return nullptr;
    joined_ = rewriter_.input(*transpose, 0);
    return apart_ = reshaped(joined_);
  }

  /// Which input of a node is scaled by the other, a single number.
  std::optional<std::size_t> scaled_input(const Node* node) const {
    if (node == nullptr || !(node->op->is<Mul>() || node->op->is<Div>())) return std::nullopt;
    if (node->inputs[1]->shape.num_elements() == 1) return 0;
    if (node->inputs[0]->shape.num_elements() == 1 && node->op->is<Mul>()) return 1;
    return std::nullopt;
  }

  bool is_scores(const Node* node) const {
    const std::optional<std::size_t> scaled = scaled_input(node);
    return is_product(scaled ? inner(rewriter_.input(*node, *scaled)) : node);
  }

  const Node* before_scale(const Node* node) {
    const std::optional<std::size_t> scaled = scaled_input(node);
    if (!scaled) return node;
    scaling_ = node;
    factor_ = rewriter_.input(*node, 1 - *scaled);
    return inner(rewriter_.input(*node, *scaled));
  }

  const Node* before_mask(const Node* node) {
    if (node == nullptr || !(node->op->is<Add>() || node->op->is<Select>())) return node;
    // The scores are one of the last two inputs.
    const std::size_t last = node->inputs.size() - 1;
    const bool are_last = is_scores(inner(rewriter_.input(*node, last)));
    const Edge other = rewriter_.input(*node, are_last ? last - 1 : last);
    if (node->op->is<Add>()) {
      bias_ = other;
    } else {
      mask_ = rewriter_.input(*node, 0);
      fill_ = other;
      mask_hides_ = are_last;
    }
    return inner(rewriter_.input(*node, are_last ? last : last - 1));
  }

  Rewriter& rewriter_;
  /// The query, the key and the value.
  Edges operands_;
  const Node* scaling_ = nullptr;
  Edge factor_ = nullptr, bias_ = nullptr, mask_ = nullptr, fill_ = nullptr;
  /// What `TransposedAsBatch` checks.
  Edge apart_ = nullptr, joined_ = nullptr, restored_ = nullptr;
  double key_scale_ = 1;
  int rank_ = 0;
  bool is_found_ = false, is_transposed_ = false, mask_hides_ = false, clears_nan_ = false;
};

/// Products broadcast their batch axes and the attention op does not, so it serves only where the shapes allow.
template <class T> void fuse_attention(PrunedGraph& graph) {
  Rewriter rewriter(graph);
  rewriter.offer([&](const Node& node) {
    return node.output()->dtype == dtype_of<T> ? AttentionPattern(rewriter, node).fuse<T>() : nullptr;
  });
}

}  // namespace weft::detail
