#pragma once

#include <algorithm>
#include <cstddef>

#include "weft/ops/described.hpp"
#include "weft/ops/sliding_window.hpp"

namespace weft {
namespace detail {

/// Moves square blocks of pixels out of the channels or into them; each way is the other's gradient.
template <class T> class MoveBlocks final : public Op, public Described {
 public:
  MoveBlocks(bool to_space, Dim block)
      : Op(to_space ? "DepthToSpace" : "SpaceToDepth", {dtype_of<T>}), to_space_(to_space), block_(block) {}

  Shapes infer(const Shapes& inputs) const override {
    if (block_ < 2) fail("the block size must be at least 2, not ", block_);
    const Shape shape = four_axes(inputs[0]);
    const Dim area = size_product(block_, block_);
    const auto divided = [&](int axis, Dim by) {
      if (shape[axis] == None) return None;
      if (shape[axis] % by != 0) fail("axis ", axis, " of shape ", shape, " is not a multiple of ", by);
      return shape[axis] / by;
    };
    if (to_space_)
      return {{shape[0], size_product(shape[1], block_), size_product(shape[2], block_), divided(3, area)}};
    return {{shape[0], divided(1, block_), divided(2, block_), size_product(shape[3], area)}};
  }

  Kernel lower(const Binding& binding) const override {
    const Shape& wide = to_space_ ? binding.outputs[0] : binding.inputs[0];
    if (count_of(wide) == 0) return zero_output(binding);
    const auto block = static_cast<std::size_t>(block_);
    const auto lines = static_cast<std::size_t>(wide[0] * wide[1]);
    const auto blocks = static_cast<std::size_t>(wide[2] / block_);
    // One line of a block is contiguous on both sides.
    const auto run = static_cast<std::size_t>(block_ * wide[3]);
    const std::size_t parts = parts_for(static_cast<double>(count_of(wide)), binding.threads());
    return Call{[=, to_space = to_space_](const Frame& frame) {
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
    backward.give(0, add_node(make_op<MoveBlocks>(!to_space_, block_), {backward.upstream_edge()}, {}).output());
  }

  Settings settings() const override { return {{"block_size", block_}}; }

 private:
  bool to_space_;
  Dim block_;
};

}  // namespace detail

namespace nn {

/// Spreads the channels of each pixel of NHWC images over a square block of pixels.
template <Element T, Dim... Dims> Tensor<T> depth_to_space(Tensor<T, Dims...> input, Dim block_size, Name name = {}) {
  return detail::add_op<Tensor<T>>(detail::make_op<detail::MoveBlocks<T>>(true, block_size), {detail::edge_of(input)},
                                   name);
}

/// Gathers each square block of pixels of NHWC images into the channels of one.
template <Element T, Dim... Dims> Tensor<T> space_to_depth(Tensor<T, Dims...> input, Dim block_size, Name name = {}) {
  return detail::add_op<Tensor<T>>(detail::make_op<detail::MoveBlocks<T>>(false, block_size), {detail::edge_of(input)},
                                   name);
}

}  // namespace nn

using nn::depth_to_space;
using nn::space_to_depth;

}  // namespace weft
