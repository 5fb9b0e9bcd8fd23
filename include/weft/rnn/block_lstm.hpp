#pragma once

#include <cstdint>

#include "weft/graph/fuse.hpp"
#include "weft/ops/concat.hpp"
#include "weft/ops/matmul.hpp"
#include "weft/ops/normalization.hpp"
#include "weft/ops/split.hpp"
#include "weft/rnn/flat_cell.hpp"

// A plain LSTM layer as one op, and its gradient as another. Higher orders go through the same layer as a loop.
namespace weft::detail {

/// The inputs of both ops start with these, and the flags of the live steps follow if there are any.
enum BlockInput : std::uint8_t { block_xs, block_weights, block_bias, block_c, block_h, block_inputs };

/// After the layer's inputs it takes the gradients of the layer's three results, and its outputs, gates and memories.
/// It gives the gradient of each of the layer's inputs.
struct BlockLstmGrad {};

/// It gives each step's output and the last `c` and `h`, and for the gradient each step's gates and `c`.
struct BlockLstm {};

}  // namespace weft::detail

#ifndef WEFT_COMPILED
#include "weft/rnn/block_lstm.ipp"
#endif
