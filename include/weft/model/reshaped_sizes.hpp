#pragma once

#include <algorithm>
#include <cstddef>
#include <initializer_list>
#include <string>
#include <utility>
#include <vector>

#include "weft/layers/core.hpp"
#include "weft/model/frozen_graph.hpp"
#include "weft/ops/appended_rows.hpp"
#include "weft/ops/attention_shapes.hpp"
#include "weft/ops/batching.hpp"
#include "weft/ops/boolean_mask.hpp"
#include "weft/ops/einsum_shapes.hpp"
#include "weft/ops/embedding.hpp"
#include "weft/ops/jacobian.hpp"
#include "weft/ops/last_axis.hpp"
#include "weft/ops/reduce.hpp"
#include "weft/ops/scatter.hpp"
#include "weft/ops/tile.hpp"
#include "weft/ops/where.hpp"
#include "weft/ops/window_ops.hpp"

// A reshape derives its shape by a rule, where a file gives the sizes as a tensor. This restates each rule as products
// of its inputs' sizes, which an exporter can write as ops.
namespace weft::detail {

/// A number times the sizes of some tensors' axes. The number `None` stands for the size that the others leave over.
struct SizeProduct {
  Dim factor = 1;
  std::vector<std::pair<Edge, int>> axes{};
};

using SizeProducts = std::vector<SizeProduct>;

namespace reshaping {

/// The sizes of the axes from `first` up to `last`.
inline SizeProducts sizes(Edge of, int first, int last) {
  SizeProducts list;
  for (int axis = first; axis < last; ++axis)
    list.push_back(of->shape[axis] == None ? SizeProduct{1, {{of, axis}}} : SizeProduct{of->shape[axis]});
  return list;
}
inline SizeProducts sizes(Edge of, int first = 0) { return sizes(of, first, exported_rank(of)); }
inline SizeProducts size(Edge of, int axis) { return sizes(of, axis, axis + 1); }
inline SizeProducts number(Dim size) { return {SizeProduct{size}}; }

inline SizeProducts joined(std::initializer_list<SizeProducts> parts) {
  SizeProducts list;
  for (const SizeProducts& part : parts) list.insert(list.end(), part.begin(), part.end());
  return list;
}

/// One axis with the elements of several.
inline SizeProducts merged(const SizeProducts& list) {
  SizeProduct product;
  for (const SizeProduct& each : list) {
    if (each.factor == None) return number(None);
    product.factor = size_product(product.factor, each.factor);
    product.axes.insert(product.axes.end(), each.axes.begin(), each.axes.end());
  }
  return {product};
}

inline SizeProducts reduced(Edge x, const ReducedShape& rule) {
  SizeProducts list;
  const int rank = exported_rank(x);
  for (int axis = 0; axis < rank; ++axis) {
    if (!has_axis(rule.axes.mask_for(x->shape), axis)) {
      list.push_back(size(x, axis)[0]);
    } else if (rule.keepdims) {
      list.push_back({});
    }
  }
  return list;
}

/// The sizes of a tile's second input from `first` on, times the multiples.
inline SizeProducts tiled(const Node& node, const IntegerList* multiples, int first) {
  SizeProducts list = sizes(node.inputs[1], first);
  for (SizeProduct& each : list) {
    each = merged(
        joined({{each}, multiples != nullptr ? number(multiples->of_axis(first)) : size(node.inputs[2], first)}))[0];
    ++first;
  }
  return list;
}

inline SizeProducts around_tiled(const Node& node, const IntegerList* multiples, int axis) {
  const Edge x = node.inputs[1];
  return joined(
      {merged(sizes(x, 0, axis)), number(1), merged(joined({size(x, axis), tiled(node, multiples, axis + 1)}))});
}

/// The axes that one label of an einsum stands for. Those of an ellipsis broadcast.
inline SizeProducts labelled(const Node& node, const std::vector<Term>& terms, char label) {
  SizeProducts found;
  for (std::size_t i = 0; i < terms.size(); ++i) {
    const std::size_t position = terms[i].find(label);
    if (position == Term::npos) continue;
    const Edge operand = node.inputs[node.inputs.size() - terms.size() + i];
    const int rank = exported_rank(operand), first = static_cast<int>(position);
    if (label != ellipsis) return size(operand, normalize_axis(axis_in_term(terms[i], position), operand->shape));
    SizeProducts own = sizes(operand, first, first + 1 + rank - static_cast<int>(terms[i].size()));
    if (own.size() > found.size()) std::swap(own, found);
    auto other = found.rbegin();
    for (auto each = own.rbegin(); each != own.rend(); ++each, ++other) {
      if (each->axes.empty() && each->factor == 1) continue;
      const bool may_replace = each->axes.empty() || (other->axes.empty() && other->factor == 1);
      if (may_replace) *other = *each;
      if (!may_replace && !other->axes.empty()) *other = {None};
    }
  }
  return found;
}

inline SizeProducts grouped_labels(const Node& node, const LabelShape& rule) {
  const std::vector<Term> terms = split_terms(rule.terms);
  SizeProducts list, outside;
  for (const char label : rule.groups) {
    if (label == '(') {
      outside = std::exchange(list, {});
    } else {
      list = label == ')' ? joined({outside, merged(list)}) : joined({list, labelled(node, terms, label)});
    }
  }
  return list;
}

/// Axes that a rule of weft's does not tell are left `None`.
inline SizeProducts by_rule(const Node& node) {
  const Op& op = *node.op;
  const Edge x = node.inputs[0], like = node.inputs.back();
  const int rank = exported_rank(like);
  const auto merge = [&](int first, int last) {
    return joined({sizes(x, 0, first), merged(sizes(x, first, last)), sizes(x, last)});
  };
  if (op.is<SecondShape>()) return sizes(like);
  if (const auto* rule = op.as<ReducedShape>()) return reduced(like, *rule);
  if (const auto* rule = op.as<LabelShape>()) return grouped_labels(node, *rule);
  if (const auto* rule = op.as<TiledShape>()) return tiled(node, &rule->multiples, 0);
  if (const auto* rule = op.as<AroundTiledAxis>()) return around_tiled(node, &rule->multiples, rule->axis);
  if (op.is<TiledShapeByCarrier>()) return tiled(node, nullptr, 0);
  if (const auto* rule = op.as<AroundTiledAxisByCarrier>()) return around_tiled(node, nullptr, rule->axis);
  if (op.is<Flatten>()) return merge(1, rank);
  if (op.is<MatrixShape>()) return merge(0, rank - 1);
  if (op.is<JoinLastAxes>()) return merge(rank - 2, rank);
  if (op.is<JoinedExamples>() || op.is<VolumeSlices>()) return merge(0, 2);
  if (const auto* rule = op.as<MergedMaskedAxes>())
    return merge(normalize_axis(rule->axis, x->shape), normalize_axis(rule->axis, x->shape) + rank);
  if (const auto* rule = op.as<MergedIndexedAxes>())
    return merge(0, static_cast<int>(rule->batch_dims + like->shape[-1]));
  if (const auto* rule = op.as<SplitLastAxis>())
    return joined({sizes(x, 0, rank - 1), number(rule->outer), number(rule->inner)});
  if (op.is<ChannelGroups>()) return joined({size(x, 0), merged(sizes(x, 1, rank - 1)), number(None), number(None)});
  if (op.is<SeparateHeads>()) return joined({sizes(like, 0, 3), size(x, 3)});
  if (op.is<GroupedHeads>()) {
    const Dim per_group = x->shape[1] != None && like->shape[1] > 0 ? x->shape[1] / like->shape[1] : None;
    return joined({size(x, 0), size(like, 1), merged(joined({number(per_group), size(x, 2)})), size(x, 3)});
  }
  if (op.is<RowCondition>()) return sizes(x);
  if (op.is<EmbeddingRows>()) return joined({number(None), merged(sizes(like, 1))});
  if (op.is<JoinedRows>()) return joined({size(x, 0), sizes(like, 1)});
  if (op.is<JoinedShapes>()) return joined({sizes(node.inputs[1]), sizes(like)});
  if (op.is<AlignedExamples>())
    return joined(
        {size(x, 0), SizeProducts(static_cast<std::size_t>(std::max(rank + 1 - exported_rank(x), 0))), sizes(x, 1)});
  if (op.is<SlicesAsPixels>()) return joined({sizes(like, 0, 2), number(1), merged(sizes(x, 1))});
  if (op.is<PixelsAsSlices>()) return joined({sizes(x, 0, 2), sizes(like, 1)});
  return {};
}

}  // namespace reshaping

/// Whether a node is a reshape whose rule only checks its input's shape.
inline bool only_checks_shape(const Node& node) {
  const std::string& type = node.op->type;
  return dynamic_cast<const Reshape*>(node.op.get()) != nullptr &&
         (type == "EnsureShape" || type == "Identity" || type == "Examples" || node.op->is<AgreeingLabels>());
}

/// The sizes of a reshape's result, of which at most one is left to be worked out.
inline SizeProducts reshaped_sizes(const Node& node) {
  const Shape& shape = node.output()->shape;
  if (!shape.has_rank()) refuse_export("the rank of its result is unknown; use set_shape");
  // One size can be worked out from the others, unless another is 0.
  const auto unknown = std::count(shape.begin(), shape.end(), None);
  const bool needs_rule = unknown > (std::count(shape.begin(), shape.end(), 0) == 0 ? 1 : 0);
  SizeProducts list = needs_rule ? reshaping::by_rule(node) : SizeProducts{};
  list.resize(static_cast<std::size_t>(shape.rank()), {None});
  int axis = 0, open = 0;
  for (SizeProduct& each : list) {
    if (const Dim size = shape[axis++]; size != None) each = {size};
    open += each.factor == None ? 1 : 0;
  }
  if (open > 1) refuse_export("too little is known of its shape ", shape, "; use set_shape");
  return list;
}

}  // namespace weft::detail
