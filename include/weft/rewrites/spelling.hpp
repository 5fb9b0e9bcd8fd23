#pragma once

#include <cstddef>
#include <optional>

#include "weft/compiler/rewriter.hpp"
#include "weft/formula/arithmetic.hpp"
#include "weft/graph/constant.hpp"

namespace weft::detail {

/// Reads arithmetic that can be written in several orders. Each function takes null, and then finds nothing.
class Spelling {
 public:
  explicit Spelling(const Rewriter& rewriter) : rewriter_(rewriter) {}

  /// An input of the node that computes a value, if that is an op of this kind, and otherwise null.
  template <class Kind> Edge input_of(Edge value, std::size_t i = 0) const {
    const Node* node = value != nullptr ? rewriter_.producer(value) : nullptr;
    return node != nullptr && node->op->is<Kind>() ? rewriter_.input(*node, i) : nullptr;
  }

  /// Of the two inputs of such an op, the one whose partner `is_known`.
  template <class Kind, class Test> Edge input_beside(Edge value, const Test& is_known) const {
    const Edge first = input_of<Kind>(value, 0), second = input_of<Kind>(value, 1);
    return first == nullptr ? nullptr : is_known(second) ? first : is_known(first) ? second : nullptr;
  }

  /// The value of a floating scalar constant that is not fed.
  std::optional<double> number(Edge value) const {
    const Node* node = value != nullptr && value->shape.rank() == 0 ? rewriter_.producer(value) : nullptr;
    if (node == nullptr || !node->op->is<Const>()) return std::nullopt;
    const auto& constant = static_cast<const Const&>(*node->op);
    if (value->dtype == DType::float32) return *constant.data<float>();
    return value->dtype == DType::float64 ? std::optional(*constant.data<double>()) : std::nullopt;
  }

  struct Factors {
    Edges above, below;
  };

  /// What a value multiplies and divides, through two levels of ops. The inner ones have no other reader.
  Factors factors_of(Edge value) const {
    Factors factors;
    split(value, 2, factors);
    return factors;
  }

 private:
  void split(Edge value, int levels, Factors& factors) const {
    const bool is_open = levels == 2 || (levels == 1 && rewriter_.has_one_reader(value));
    if (is_open && input_of<Mul>(value) != nullptr) {
      split(input_of<Mul>(value, 0), levels - 1, factors);
      split(input_of<Mul>(value, 1), levels - 1, factors);
    } else if (is_open && input_of<Div>(value) != nullptr) {
      split(input_of<Div>(value, 0), levels - 1, factors);
      factors.below.push_back(input_of<Div>(value, 1));
    } else {
      factors.above.push_back(value);
    }
  }

  const Rewriter& rewriter_;
};

}  // namespace weft::detail
