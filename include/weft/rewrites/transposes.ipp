#pragma once

#include "weft/core/config.hpp"
#include "weft/rewrites/move_transposes.hpp"
#include "weft/rewrites/transposed_operands.hpp"

namespace weft::detail {

WEFT_INLINE void simplify_transposes(PrunedGraph& graph) {
  Rewriter moving(graph);
  moving.apply("works on the source of a transpose", MoveTransposes(graph, moving));
  Rewriter folding(graph);
  folding.apply("transposes its operands itself",
                [&](const Node& node) { return fold_transposed_operands(folding, node); });
}

}  // namespace weft::detail
