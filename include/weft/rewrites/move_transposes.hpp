#pragma once

#include <cstddef>
#include <utility>

#include "weft/rewrites/transposed_layout.hpp"

namespace weft::detail {

/// `f(transpose(x))` becomes `transpose(f(x))`, until the transpose meets another. An NCHW network whose convolutions
/// stand between transposes thus runs in NHWC from end to end. The transposes in between run only if they are read.
class MoveTransposes {
 public:
  MoveTransposes(const PrunedGraph& graph, Rewriter& rewriter) : rewriter_(rewriter), layout_(graph, rewriter) {}

  Edge operator()(const Node& node) const {
    const IntegerList* perm = layout_.moved_past(node);
    if (perm == nullptr) return nullptr;
    Edge result = operand(node, 0, *perm);
    if (passage_of(node) != Passage::transposes) {
      Edges inputs{result};
      for (std::size_t i = 1; i < node.inputs.size(); ++i) inputs.push_back(operand(node, i, *perm));
      result = rewriter_.add(op_on_source(node, *perm), std::move(inputs));
      copy_region(node, result);
    }
    result = add_transpose(rewriter_, result, TransposedLayout::after(node, *perm));
    return drops_leading_axes(node, *perm) ? add_reshape(rewriter_, {result, node.inputs[1]}, SecondShape{}) : result;
  }

 private:
  /// The tensor whose transpose by `perm` is a node's input, or broadcasts as that does.
  Edge operand(const Node& node, std::size_t i, const IntegerList& perm) const {
    Edge input = rewriter_.input(node, i);
    const Node* producer = rewriter_.producer(input);
    if (producer != nullptr && permutation_of(*producer) == perm) return rewriter_.input(*producer, 0);
    const int rank = node.inputs[i]->shape.rank();
    if (rank == 0 && node.op->use(i) == Use::value) return input;
    for (int axes = rank; axes < std::ssize(perm); ++axes) input = add_reshape(rewriter_, {input}, ExpandDims{0});
    return add_transpose(rewriter_, input, inverse(perm));
  }

  static Margins of_source(const Margins& margins, const IntegerList& perm) {
    Margins moved = margins;
    for (std::size_t i = 0; i < perm.size(); ++i) moved.at(static_cast<std::size_t>(perm[i])) = margins.at(i);
    return moved;
  }

  static OpPtr op_on_source(const Node& node, const IntegerList& perm) {
    const Shape full = Shape::unknown(static_cast<int>(perm.size()));
    if (const auto* pad = node.op->as<ConstantPad>())
      return node.op->with(ConstantPad{pad->dtype, of_source(pad->margins, perm)});
    if (const auto* crop = node.op->as<Unpad>())
      return make_op<ReadViewBy<Unpad>>(Unpad{of_source(crop->margins, perm)}, node.output()->dtype);
    if (const auto* join = node.op->as<Join>())
      return node.op->with(Join{join->dtype, {perm.of_axis(normalize_axis(join->seam.axis, full)), false}});
    const auto* reduce = node.op->as<Reduce>();
    if (reduce == nullptr) return node.op;
    const unsigned mask = reduced_source_axes(*reduce, perm);
    List<Dim> axes;
    for (int axis = 0; axis < full.rank(); ++axis) {
      if (has_axis(mask, axis)) axes.push_back(axis);
    }
    return node.op->with(Reduce{reduce->reduction, axes, reduce->keepdims});
  }

  /// Gives the copy of a node the fused loop of the original, if all of its formula has been copied.
  void copy_region(const Node& original, Edge result) const {
    const Region* region = original.region.load(std::memory_order_acquire);
    if (region == nullptr || region->outputs.size() != 1 || region->table->with_result.run != nullptr) return;
    const FormulaTable& table = *region->table;
    Region copy{&table, Edges(region->inputs.size()), Edges(table.steps.size()), {result}};
    copy.steps[static_cast<std::size_t>(table.outputs[0])] = result;
    for (std::size_t i = table.steps.size(); i-- > 0;) {
      const FormulaStep& step = table.steps[i];
      const Edge value = copy.steps[i];
      if (value == nullptr) continue;
      if (step.input >= 0) copy.inputs[static_cast<std::size_t>(step.input)] = value;
      if (step.op == nullptr) continue;
      if (rewriter_.producer(value) == nullptr || !value->node->op->equals(step.op())) return;
      // The layout is the same for all steps, so copies of one argument are equal, and any of them will do.
      for (std::size_t k = 0; k < step.arity; ++k)
        copy.steps[static_cast<std::size_t>(step.args[k])] = value->node->inputs[k];
    }
    result->node->region.store(rewriter_.keep(std::move(copy)), std::memory_order_release);
  }

  Rewriter& rewriter_;
  TransposedLayout layout_;
};

}  // namespace weft::detail
