#pragma once

#include <cstddef>
#include <cstdint>

#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/index_input.hpp"
#include "weft/rnn/flat_cell.hpp"

namespace weft::detail {

template <> class OpFor<ZeroState> final : public OpWith<ZeroState> {
 public:
  explicit OpFor(const ZeroState& given) : OpWith(given, "ZeroState", {given.dtype}, {.uses = {Use::shape}}) {}
  Shapes infer(const Shapes& inputs) const override { return {Shape{inputs[0][attrs.batch_axis], attrs.width}}; }
  Kernel lower(const Binding& binding) const override { return zeros_kernel(binding.outputs[0], dtypes[0]); }
};

template <> class OpFor<LiveSteps> final : public OpWith<LiveSteps> {
 public:
  explicit OpFor(const LiveSteps& given)
      : OpWith(given, "SequenceMask", {DType::boolean}, {.uses = {Use::value, Use::shape}, .fallible = true}) {}

  Shapes infer(const Shapes& inputs) const override {
    if (!inputs[0].is_compatible_with({inputs[1][1]}))
      fail("sequence_length has shape ", inputs[0], ", but the batch has ", inputs[1][1], " sequences");
    return {Shape{inputs[1][0], inputs[1][1], 1}};
  }
  Kernel lower(const Binding& binding) const override {
    const IndexInput lengths(binding, 0);
    return Call{[lengths, steps = binding.outputs[0][0], batch = binding.outputs[0][1]](const Frame& frame) {
      for (Dim i = 0; i < batch; ++i) {
        const std::int64_t length = lengths.at(frame, static_cast<std::size_t>(i));
        if (length < 0) fail("sequence_length[", i, "] is ", length);
        for (Dim step = 0; step < steps; ++step) frame.output<bool>()[step * batch + i] = step < length;
      }
    }};
  }
};

}  // namespace weft::detail
