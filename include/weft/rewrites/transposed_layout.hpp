#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "weft/graph/constant.hpp"
#include "weft/graph/elementwise.hpp"
#include "weft/ops/cast.hpp"
#include "weft/ops/matmul.hpp"
#include "weft/ops/pad.hpp"
#include "weft/ops/reduce.hpp"
#include "weft/rewrites/permutation.hpp"

// Which nodes should work on the source of a transpose, and not on its result.
namespace weft::detail {

/// How a node can take a transposed input.
enum class Passage : std::uint8_t { none, transposes, broadcasts, pads, joins, reduces, sums_like };

inline Passage passage_of(const Node& node) {
  const Op& op = *node.op;
  if (!permutation_of(node).empty()) return Passage::transposes;
  if (dynamic_cast<const Broadcasting*>(&op) != nullptr || op.is<Cast>() || op.is<Identity>() || op.is<BroadcastLike>())
    return Passage::broadcasts;
  if (op.is<ConstantPad>() || op.is<Unpad>()) return Passage::pads;
  if (op.is<Join>() && !op.as<Join>()->seam.is_stacked) return Passage::joins;
  if (op.is<Reduce>()) return Passage::reduces;
  return op.is<SumLike>() ? Passage::sums_like : Passage::none;
}

/// The axes of a transpose's source that a reduction of its result runs along, as a mask.
inline unsigned reduced_source_axes(const Reduce& reduce, const IntegerList& perm) {
  const unsigned mask = reduce.axes.mask_for(Shape::unknown(static_cast<int>(perm.size())));
  unsigned source = 0;
  for (int axis = 0; axis < std::ssize(perm); ++axis)
    source |= has_axis(mask, axis) ? 1U << static_cast<unsigned>(perm.of_axis(axis)) : 0;
  return source;
}

inline bool drops_leading_axes(const Node& node, const IntegerList& perm) {
  return node.op->is<SumLike>() && node.inputs[1]->shape.rank() != std::ssize(perm);
}

/// A transpose moves past a node only on its way to another transpose, which it merges with, to a product, which takes
/// it in, or to a reduction, which leaves less to move. Anywhere else it would gain nothing, and might have to be done
/// once for each reader.
class TransposedLayout {
 public:
  TransposedLayout(const PrunedGraph& graph, const Rewriter& rewriter) : rewriter_(rewriter) {
    for (const Node* node : graph.nodes) {
      if (rewriter.can_change(*node)) follow(*node);
    }
    NodeSet wanted;
    for_each_node_backwards(graph.nodes, 0, graph.nodes.size(), [&](const Node& node) {
      for (std::size_t i = 0; node.op->is<MatMul>() && i < 2; ++i) {
        if (const Edge operand = rewriter.input(node, i); is_scaled(operand)) wanted.add(operand->node);
      }
      if (!incoming_.contains(&node)) return;
      if (!absorbs(node) && !wanted.contains(&node)) return;
      moved_.add(&node);
      for (std::size_t i = 0; i < node.inputs.size(); ++i) {
        if (node.op->use(i) == Use::value) wanted.add(rewriter.input(node, i)->node);
      }
    });
  }

  /// The transpose that moves past a node, or null.
  const IntegerList* moved_past(const Node& node) const {
    return moved_.contains(&node) ? incoming_.find(&node) : nullptr;
  }

  /// The transpose that is left to do after a node through which `perm` has moved.
  static IntegerList after(const Node& node, const IntegerList& perm) {
    if (const IntegerList own = permutation_of(node); !own.empty()) return composed(perm, own);
    const auto* reduce = node.op->as<Reduce>();
    if (reduce == nullptr || reduce->keepdims) return perm;
    const unsigned gone = reduced_source_axes(*reduce, perm);
    IntegerList kept;
    for (const Dim axis : perm) {
      const auto is_kept_before = [&](Dim other) { return other < axis && !has_axis(gone, static_cast<int>(other)); };
      if (!has_axis(gone, static_cast<int>(axis)))
        kept.push_back(std::count_if(perm.begin(), perm.end(), is_kept_before));
    }
    return kept;
  }

 private:
  const IntegerList* transpose_of(Edge value) const {
    return rewriter_.producer(value) != nullptr ? outgoing_.find(value->node) : nullptr;
  }

  /// Whether a shape is broadcast along some axis of another, as that of a bias is.
  static bool is_smaller(const Shape& shape, const Shape& full) {
    for (int axis = -full.rank(); axis < 0; ++axis) {
      if (full[axis] != 1 && (axis < -shape.rank() || shape[axis] == 1)) return true;
    }
    return shape.num_elements() == 1;
  }

  /// Whether a product's operand is a transpose times a number, as the queries and keys of attention often are.
  bool is_scaled(Edge operand) const {
    const Node* scaling = rewriter_.producer(operand);
    if (scaling == nullptr || !(scaling->op->is<Mul>() || scaling->op->is<Div>())) return false;
    const Edge scaled = rewriter_.input(*scaling, 0);
    return scaling->inputs[1]->shape.num_elements() == 1 && !permutation_of(*scaled->node).empty() &&
           rewriter_.has_one_reader(operand) && rewriter_.has_one_reader(scaled);
  }

  static bool absorbs(const Node& node) {
    const Passage passage = passage_of(node);
    if (passage == Passage::sums_like) return is_smaller(node.inputs[1]->shape, node.inputs[0]->shape);
    return passage == Passage::transposes || passage == Passage::reduces;
  }

  /// A constant is transposed only once. A broadcast is how the gradient of a pooled network starts, so one transpose
  /// there keeps the whole backward pass in the source's layout.
  static bool is_worth_transposing(Edge operand, const Shape& full) {
    const Op& op = *operand->node->op;
    return op.is<Const>() || op.is<BroadcastLike>() || is_smaller(operand->shape, full);
  }

  bool can_pass(const Node& node, const IntegerList& perm) const {
    const Passage passage = passage_of(node);
    const int rank = static_cast<int>(perm.size());
    if (passage == Passage::none) return false;
    if (passage == Passage::transposes) return permutation_of(node).size() == perm.size();
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      const Edge input = rewriter_.input(node, i);
      const bool is_value = node.op->use(i) == Use::value;
      const IntegerList* own = transpose_of(input);
      if (is_value && own != nullptr && *own == perm) continue;
      const int its_rank = node.inputs[i]->shape.rank();
      if (its_rank < 0 || its_rank > rank || input->shape.rank() != its_rank) return false;
      if (is_value && !is_worth_transposing(input, node.output()->shape)) return false;
    }
    return true;
  }

  void follow(const Node& node) {
    IntegerList left = permutation_of(node);
    for (std::size_t i = 0; i < node.inputs.size(); ++i) {
      const IntegerList* perm = node.op->use(i) == Use::value ? transpose_of(rewriter_.input(node, i)) : nullptr;
      if (perm == nullptr) continue;
      if (!can_pass(node, *perm)) break;
      incoming_.add(&node, *perm);
      left = after(node, *perm);
      break;
    }
    if (!is_identity(left) && !drops_leading_axes(node, left)) outgoing_.add(&node, left);
  }

  const Rewriter& rewriter_;
  /// The transposes that could move past each node, and those that its result could then be.
  NodeTable<IntegerList> incoming_, outgoing_;
  NodeSet moved_;
};

}  // namespace weft::detail
