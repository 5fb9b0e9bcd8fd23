#pragma once

#include <cstddef>
#include <cstdint>
#include <cstring>

#include "weft/backend/cpu/elementwise/broadcast.hpp"
#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/one_hot.hpp"

namespace weft {

namespace detail {

template <> class OpFor<OneHot> final : public OpWith<OneHot> {
 public:
  explicit OpFor(const OneHot& given)
      : OpWith(given, "OneHot", {given.dtype}, {.uses = {Use::value, Use::value, Use::value, Use::shape}}) {}

  Shapes infer(const Shapes& inputs) const override {
    return {with_new_axis(inputs[0], attrs.axis, given_length(attrs.depth, inputs, 3, "the depth"))};
  }
  Kernel lower(const Binding& binding) const override {
    return Call{[split = AxisSplit(binding.outputs[0], attrs.axis), item = size_of(dtypes[0])](const Frame& frame) {
      const std::size_t slab = split.length * split.inner;
      const auto* index = frame.input<std::int64_t>(0);
      for (std::size_t outer = 0; outer < split.outer && slab != 0; ++outer) {
        std::byte* out = frame.output<std::byte>() + outer * slab * item;
        Broadcast::repeat_item(frame.input<std::byte>(2), item, slab, out);
        for (std::size_t inner = 0; inner < split.inner; ++inner) {
          const auto hot = static_cast<std::size_t>(*index++);  // a negative index becomes too large
          if (hot < split.length)
            std::memcpy(out + (hot * split.inner + inner) * item, frame.input<std::byte>(1), item);
        }
      }
    }};
  }
};

}  // namespace detail

}  // namespace weft
