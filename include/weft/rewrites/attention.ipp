#pragma once

#include <cstddef>
#include <limits>
#include <optional>

#include "weft/graph/constant.hpp"
#include "weft/graph/elementwise.hpp"
#include "weft/ops/attention.hpp"
#include "weft/ops/matmul.hpp"
#include "weft/ops/softmax.hpp"
#include "weft/rewrites/permutation.hpp"

namespace weft::detail {

/// `matmul(softmax(scale * matmul(query, key, transposed) + bias), value)`, where nothing else reads the scores. The
/// scale and the bias may be missing, and `where` with minus infinity may stand for the bias.
class AttentionPattern {
 public:
  /// Matches the pattern that ends in `node`, or in the transpose that puts the positions back before the heads.
  AttentionPattern(Rewriter& rewriter, const Node& node) : rewriter_(rewriter) {
    is_transposed_ = swaps_heads(node);
    const Node* mixing = is_transposed_ ? inner(rewriter.input(node, 0)) : &node;
    if (!is_product(mixing, false)) return;
    const Node* softmax = inner(rewriter.input(*mixing, 0));
    if (softmax == nullptr || !softmax->op->is<SoftmaxOfRows>() || softmax->op->as<SoftmaxOfRows>()->logarithm) return;
    const Node* scores = before_scale(before_mask(inner(rewriter.input(*softmax, 0))));
    if (!is_product(scores, true)) return;
    operands_ = {rewriter.input(*scores, 0), rewriter.input(*scores, 1), rewriter.input(*mixing, 1)};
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
    if (!is_found_) return nullptr;
    Attention attention{.scale = 1,
                        .has_bias = bias_ != nullptr,
                        .has_mask = mask_ != nullptr,
                        .heads_first = !is_transposed_,
                        .hides = false};
    if (const std::optional<T> factor = number<T>(factor_)) {
      attention.scale = scaling_->op->is<Div>() ? 1 / static_cast<double>(*factor) : *factor;
    } else if (factor_ != nullptr) {
      operands_[0] = rewriter_.add(scaling_->op, {operands_[0], factor_});
    }
    for (std::size_t i = 0; rank_ == 3 && i < 3; ++i)
      operands_[i] = add_reshape(rewriter_, {operands_[i]}, ExpandDims{0});
    if (mask_ != nullptr && number<T>(fill_) != -std::numeric_limits<T>::infinity()) return nullptr;
    if (mask_hides_) mask_ = rewriter_.add(borrow(op_of<bool>(SingleOp<LogicalNot, bool, 1>{})()), {mask_});
    if (bias_ != nullptr || mask_ != nullptr) operands_.push_back(bias_ != nullptr ? bias_ : mask_);
    const Edge result = rewriter_.add(op_for<T>(attention), operands_);
    return rank_ == 3 ? add_reshape(rewriter_, {result}, Squeeze{0}) : result;
  }

 private:
  static bool swaps_heads(const Node& node) { return permutation_of(node) == IntegerList{0, 2, 1, 3}; }

  static bool is_product(const Node* node, bool transpose_b) {
    const MatMul* product = node != nullptr ? node->op->as<MatMul>() : nullptr;
    return product != nullptr && !product->transpose_a && product->transpose_b == transpose_b;
  }

  /// The node of a value that only the pattern reads, or null.
  const Node* inner(Edge value) const { return rewriter_.has_one_reader(value) ? rewriter_.producer(value) : nullptr; }

  template <class T> std::optional<T> number(Edge scalar) const {
    const Node* node = scalar != nullptr ? rewriter_.producer(scalar) : nullptr;
    if (node == nullptr || !node->op->is<Const>() || scalar->shape.rank() != 0) return std::nullopt;
    return *static_cast<const Const&>(*node->op).data<T>();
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
    return is_product(scaled ? inner(rewriter_.input(*node, *scaled)) : node, true);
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
  int rank_ = 0;
  bool is_found_ = false, is_transposed_ = false, mask_hides_ = false;
};

/// Products broadcast their batch axes and the attention op does not, so it serves only where the shapes allow.
template <class T> void fuse_attention(PrunedGraph& graph) {
  Rewriter rewriter(graph);
  rewriter.offer([&](const Node& node) {
    return node.output()->dtype == dtype_of<T> ? AttentionPattern(rewriter, node).fuse<T>() : nullptr;
  });
}

}  // namespace weft::detail
