#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>
#include <initializer_list>
#include <string>

#include "weft/ops/gather.hpp"
#include "weft/ops/index_input.hpp"

namespace weft {

/// The keyword arguments of `reverse_sequence`.
struct ReverseSequenceOptions {
  Dim seq_axis = 1;
  Dim batch_axis = 0;
  std::string name{};
};

namespace detail {

/// It undoes itself, and so is its own gradient.
class ReverseSequence final : public Op {
 public:
  ReverseSequence(DType dtype, Dim seq_axis, Dim batch_axis)
      : Op("ReverseSequence", {dtype}, {.fallible = true}), seq_axis_(seq_axis), batch_axis_(batch_axis) {}

  Shapes infer(const Shapes& inputs) const override {
    const Shape& x = inputs[0];
    const int batch = x.has_rank() ? normalize_axis(batch_axis_, x) : 0;
    if (x.has_rank() && normalize_axis(seq_axis_, x) == batch) fail("seq_axis and batch_axis are both ", batch);
    if (!inputs[1].is_compatible_with({x[batch]})) {
      fail("seq_lengths of shape ", inputs[1], " do not fit axis ", batch_axis_, " of shape ", x);
    }
    return {x};
  }

  Kernel lower(const Binding& binding) const override {
    const Shape& x = binding.inputs[0];
    const AxisSplit time(x, seq_axis_);
    const AxisSplit batch(x, batch_axis_);
    const IndexInput lengths(binding, 1);
    return Call{[time, batch, lengths, count = count_of(x), item = size_of(dtypes[0])](const Frame& frame) {
      for (std::size_t i = 0; i < batch.length; ++i) {
        const std::int64_t length = lengths.at(frame, i);
        if (length >= 0 && static_cast<std::size_t>(length) <= time.length) continue;
        fail("seq_lengths[", i, "] = ", length, " is not in [0, ", time.length, "]");
      }
      const std::size_t run = std::min(time.inner, batch.inner);
      for (std::size_t at = 0; at < count; at += run) {
        const std::size_t step = at / time.inner % time.length;
        const auto length = static_cast<std::size_t>(lengths.at(frame, at / batch.inner % batch.length));
        const std::size_t from = step < length ? at - step * time.inner + (length - 1 - step) * time.inner : at;
        std::memcpy(frame.output<std::byte>() + at * item, frame.input<std::byte>(0) + from * item, run * item);
      }
    }};
  }

  void gradient(Backward& backward) const override {
    const Node& node = backward.node();
    backward.give(0, add_node(node.op, {backward.upstream_edge(), node.inputs[1]}, {}).output());
  }

 private:
  Dim seq_axis_, batch_axis_;
};

}  // namespace detail

/// Reverses the first `seq_lengths[i]` steps of each sequence `i` in a batch.
template <Element T, Dim... Dims, detail::IndexOperand Lengths = std::initializer_list<int>>
Tensor<T, Dims...> reverse_sequence(Tensor<T, Dims...> x, const Lengths& seq_lengths,
                                    const ReverseSequenceOptions& options = {}, Location where = {}) {
  const detail::Edge input = detail::edge_of(x, where);
  return detail::add_op<Tensor<T, Dims...>>(
      detail::make_op<detail::ReverseSequence>(dtype_of<T>, options.seq_axis, options.batch_axis),
      {input, detail::to_edge<detail::ElementOf<Lengths>>(*input->node->graph, seq_lengths, where)},
      {options.name, where});
}

}  // namespace weft
