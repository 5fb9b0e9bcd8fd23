#pragma once

#include <algorithm>
#include <cstddef>

#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/depth_to_space.hpp"

namespace weft {

namespace detail {

template <class T> class OpFor<MoveBlocks, T> final : public OpWith<MoveBlocks> {
 public:
  explicit OpFor(const MoveBlocks& given)
      : OpWith(given, given.to_space ? "DepthToSpace" : "SpaceToDepth", {dtype_of<T>}) {}

  Shapes infer(const Shapes& inputs) const override {
    if (attrs.block < 2) fail("the block size must be at least 2, not ", attrs.block);
    const Shape shape = four_axes(inputs[0]);
    const Dim area = size_product(attrs.block, attrs.block);
    const auto divided = [&](int axis, Dim by) {
      if (shape[axis] == None) return None;
      if (shape[axis] % by != 0) fail("axis ", axis, " of shape ", shape, " is not a multiple of ", by);
      return shape[axis] / by;
    };
    if (attrs.to_space)
      return {{shape[0], size_product(shape[1], attrs.block), size_product(shape[2], attrs.block), divided(3, area)}};
    return {{shape[0], divided(1, attrs.block), divided(2, attrs.block), size_product(shape[3], area)}};
  }

  Kernel lower(const Binding& binding) const override {
    const Shape& wide = attrs.to_space ? binding.outputs[0] : binding.inputs[0];
    if (count_of(wide) == 0) return zeros_kernel(binding.outputs[0], dtypes[0]);
    const auto block = static_cast<std::size_t>(attrs.block);
    const auto lines = static_cast<std::size_t>(wide[0] * wide[1]);
    const auto blocks = static_cast<std::size_t>(wide[2] / attrs.block);
    // One line of a block is contiguous on both sides.
    const auto run = static_cast<std::size_t>(attrs.block * wide[3]);
    const std::size_t parts = parts_for(static_cast<double>(count_of(wide)), binding.threads());
    return Call{[=, to_space = attrs.to_space](const Frame& frame) {
      frame.pool.run(parts, [&](std::size_t part) {
        const Range share = share_of(lines, parts, part);
        for (std::size_t line = share.begin; line < share.end; ++line) {
          std::size_t in_space = line * blocks * run;
          std::size_t in_depth = (line / block * blocks * block + line % block) * run;
          for (std::size_t i = 0; i < blocks; ++i, in_space += run, in_depth += block * run) {
            std::copy_n(frame.input<T>(0) + (to_space ? in_depth : in_space), run,
                        frame.output<T>() + (to_space ? in_space : in_depth));
          }
        }
      });
    }};
  }

  void gradient(Backward& backward) const override {
    backward.give(
        0, add_node(op_for<T>(MoveBlocks{!attrs.to_space, attrs.block}), {backward.upstream_edge()}, {}).output());
  }
};

}  // namespace detail

}  // namespace weft
