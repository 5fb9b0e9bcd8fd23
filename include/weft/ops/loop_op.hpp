#pragma once

#include "weft/graph/loop_spec.hpp"

namespace weft::detail {

WEFT_NO_DANGLING const Node& add_loop(LoopSpec spec, Edges carries_and_sequences, Name name);

/// The loop that an op runs, or null for any other op.
const LoopSpec* loop_of(const Op& op);

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/ops/loop_op.ipp"
#endif
