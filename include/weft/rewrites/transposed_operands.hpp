#pragma once

#include <algorithm>
#include <array>
#include <cstddef>

#include "weft/ops/matmul.hpp"
#include "weft/rewrites/permutation.hpp"

namespace weft::detail {

/// `matmul(transpose(a), b)` becomes `matmul(a, b, {.transpose_a = true})`, and the same for `b`. If the transpose
/// also moves batch axes, as that of attention's keys does, what is left of it copies whole rows.
inline Edge fold_transposed_operands(Rewriter& rewriter, const Node& node) {
  const auto* product = node.op->as<MatMul>();
  if (product == nullptr) return nullptr;
  const Edges given{rewriter.input(node, 0), rewriter.input(node, 1)};
  Edges operands = given;
  std::array flags{product->transpose_a, product->transpose_b};
  for (std::size_t i = 0; i < 2; ++i) {
    const Node* transpose = rewriter.producer(given[i]);
    IntegerList perm = transpose != nullptr ? permutation_of(*transpose) : IntegerList();
    if (perm.size() < 2 || perm[perm.size() - 2] != std::ssize(perm) - 1) continue;
    std::iter_swap(perm.end() - 2, perm.end() - 1);
    if (!is_identity(perm) && !rewriter.has_one_reader(given[i])) continue;
    const Edge source = rewriter.input(*transpose, 0);
    operands[i] = is_identity(perm) ? source : add_transpose(rewriter, source, perm);
    flags[i] = !flags[i];
  }
  return operands == given ? nullptr : rewriter.add(node.op->with(MatMul{flags[0], flags[1]}), operands);
}

}  // namespace weft::detail
