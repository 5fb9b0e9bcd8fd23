#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <cstring>

#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/index_input.hpp"
#include "weft/ops/reverse_sequence.hpp"

namespace weft {

namespace detail {

template <> class OpFor<ReverseSequence> final : public OpWith<ReverseSequence> {
 public:
  explicit OpFor(const ReverseSequence& given) : OpWith(given, "ReverseSequence", {given.dtype}, {.fallible = true}) {}

  Shapes infer(const Shapes& inputs) const override {
    const Shape& x = inputs[0];
    const int batch = x.has_rank() ? normalize_axis(attrs.batch_axis, x) : 0;
    if (x.has_rank() && normalize_axis(attrs.seq_axis, x) == batch) fail("seq_axis and batch_axis are both ", batch);
    if (!inputs[1].is_compatible_with({x[batch]})) {
      fail("seq_lengths of shape ", inputs[1], " do not fit axis ", attrs.batch_axis, " of shape ", x);
    }
    return {x};
  }

  Kernel lower(const Binding& binding) const override {
    const Shape& x = binding.inputs[0];
    const AxisSplit time(x, attrs.seq_axis);
    const AxisSplit batch(x, attrs.batch_axis);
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
};

}  // namespace detail

}  // namespace weft
