#pragma once

#include <initializer_list>
#include <string>

#include "weft/ops/gather.hpp"

namespace weft {

/// The keyword arguments of `reverse_sequence`.
struct ReverseSequenceOptions {
  Dim seq_axis = 1;
  Dim batch_axis = 0;
  std::string name{};
};

namespace detail {

/// It undoes itself, and so is its own gradient.
struct ReverseSequence {
  DType dtype;
  Dim seq_axis, batch_axis;
  WEFT_ATTRIBUTES(dtype, seq_axis, batch_axis)
};

}  // namespace detail

/// Reverses the first `seq_lengths[i]` steps of each sequence `i` in a batch.
template <Element T, Dim... Dims, detail::IndexOperand Lengths = std::initializer_list<int>>
Tensor<T, Dims...> reverse_sequence(Tensor<T, Dims...> x, const Lengths& seq_lengths,
                                    const ReverseSequenceOptions& options = {}, Location where = {}) {
  const detail::Edge input = detail::edge_of(x, where);
  return detail::add_op<Tensor<T, Dims...>>(
      detail::op_for(detail::ReverseSequence{dtype_of<T>, options.seq_axis, options.batch_axis}),
      {input, detail::to_edge<detail::ElementOf<Lengths>>(*input->node->graph, seq_lengths, where)},
      {options.name, where});
}

}  // namespace weft

#ifndef WEFT_COMPILED
#include "weft/ops/reverse_sequence.ipp"
#endif
