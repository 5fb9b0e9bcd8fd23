#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>
#include <utility>

#include "weft/backend/cpu/elementwise/broadcast.hpp"
#include "weft/backend/kernel.hpp"
#include "weft/ops/map_elements.hpp"

namespace weft::detail {

class MapElements final : public Op {
 public:
  MapElements(ElementMapper mapper, DType result)
      : Op("MapElements", {result}, {.fallible = true}), mapper_(std::move(mapper)) {}

  Shapes infer(const Shapes& inputs) const override {
    Shape shape;
    for (const Shape& input : inputs) shape = broadcast(shape, input);
    return {shape};
  }

  /// The scratch has a block for each input, which is broadcast into it, and then the blocks' addresses.
  Kernel lower(const Binding& binding) const override {
    List<Broadcast> layouts;
    for (const Shape& input : binding.inputs) layouts.emplace_back(input, binding.outputs[0]);
    const auto run = [this, layouts, node = &binding.node, count = count_of(binding.outputs[0])](const Frame& frame) {
      auto* const blocks = reinterpret_cast<const void**>(frame.scratch + layouts.size() * block_bytes);
      for (std::size_t begin = 0; begin < count; begin += block_size) {
        const std::size_t size = std::min(block_size, count - begin);
        for (std::size_t i = 0; i < layouts.size(); ++i) {
          std::byte* const block = frame.scratch + i * block_bytes;
          layouts[i].expand(frame.input<std::byte>(i), size_of(node->inputs[i]->dtype), begin, size, block);
          blocks[i] = block;
        }
        mapper_(size, blocks, frame.output<std::byte>() + begin * size_of(dtypes[0]));
      }
    };
    return Call{run, layouts.size() * (block_bytes + sizeof(void*))};
  }

  void gradient(Backward& /*backward*/) const override {
    fail<UnimplementedError>("a plain function has no gradient; wrap map_elements in custom_gradient or stop_gradient");
  }

 private:
  static constexpr std::size_t block_size = 256, block_bytes = block_size * sizeof(std::int64_t);

  ElementMapper mapper_;
};

WEFT_INLINE OpPtr map_elements_op(ElementMapper mapper, DType result) {
  return make_op<MapElements>(std::move(mapper), result);
}

}  // namespace weft::detail
