#pragma once

#include <algorithm>
#include <cstddef>
#include <numeric>

#include "weft/compiler/rewriter.hpp"
#include "weft/ops/diagonal.hpp"
#include "weft/ops/transpose.hpp"

// The `perm` of a transpose, with no negative axes: axis `i` of the result is axis `perm[i]` of the source.
namespace weft::detail {

inline IntegerList identity_permutation(int rank) {
  IntegerList perm;
  perm.resize(static_cast<std::size_t>(rank));
  std::iota(perm.begin(), perm.end(), 0);
  return perm;
}

inline bool is_identity(const IntegerList& perm) { return std::is_sorted(perm.begin(), perm.end()); }

inline IntegerList inverse(const IntegerList& perm) {
  IntegerList undone = perm;
  for (std::size_t i = 0; i < perm.size(); ++i) undone[static_cast<std::size_t>(perm[i])] = static_cast<Dim>(i);
  return undone;
}

/// The one transpose that does `first` and then `second`.
inline IntegerList composed(const IntegerList& first, IntegerList second) {
  for (Dim& axis : second) axis = first[static_cast<std::size_t>(axis)];
  return second;
}

/// What a view does to a source of this rank. It is empty if the view is no transpose, or needs a rank that is unknown.
inline IntegerList permutation_of(const Op& view, int rank) {
  if (const auto* transpose = view.as<Transpose>()) {
    IntegerList perm = transpose->perm;
    for (Dim& axis : perm) axis += axis < 0 ? std::ssize(perm) : 0;
    return perm;
  }
  if (rank < 2) return {};
  IntegerList perm = identity_permutation(rank);
  if (view.is<ReverseAxes>()) {
    std::reverse(perm.begin(), perm.end());
  } else if (view.is<SwapMatrixAxes>()) {
    std::iter_swap(perm.end() - 2, perm.end() - 1);
  } else if (const auto* move = view.as<MoveAxisLast>();
             move != nullptr && move->moved >= -rank && move->moved < rank) {
    const auto moved = perm.begin() + (move->moved + rank) % rank;
    std::rotate(moved, moved + 1, perm.end());
  } else {
    return {};
  }
  return perm;
}

/// What a transpose or its gradient does to its first input. It is empty for any other node.
inline IntegerList permutation_of(const Node& node) {
  if (node.inputs.empty()) return {};
  const int rank = node.inputs[0]->shape.rank();
  const auto* write = node.op->as<WriteView>();
  return write != nullptr ? inverse(permutation_of(*write->read, rank)) : permutation_of(*node.op, rank);
}

template <class Rule> Edge add_reshape(Rewriter& rewriter, const Edges& inputs, const Rule& rule) {
  return rewriter.add(make_op<ReshapeBy<Rule>>(rule, "Reshape", inputs[0]->dtype, inputs.size()), inputs);
}

inline Edge add_transpose(Rewriter& rewriter, Edge x, const IntegerList& perm) {
  return rewriter.add(make_op<ReadViewBy<Transpose>>(Transpose{perm}, x->dtype), {x});
}

}  // namespace weft::detail
