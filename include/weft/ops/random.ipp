#pragma once

#include <algorithm>
#include <cstddef>
#include <cstdint>

#include "weft/backend/kernel.hpp"
#include "weft/graph/op_with.hpp"
#include "weft/ops/random.hpp"
#include "weft/ops/random_op.hpp"

namespace weft {

namespace detail {

template <class Distribution, class T>
class OpFor<Random<Distribution>, T> final : public OpWith<Random<Distribution>, RandomOp> {
 public:
  using OpWith<Random<Distribution>, RandomOp>::attrs;

  explicit OpFor(const Random<Distribution>& given)
      : OpFor::OpWith(given, Distribution::name, {dtype_of<T>}, {.uses = {Use::shape}, .stateful = true}, given.seeds) {
  }

  Shapes infer(const Shapes& inputs) const override {
    if (inputs.empty() && !attrs.shape.is_fully_defined())
      fail("the shape must be fully defined, but is ", attrs.shape);
    if (inputs.empty() || !inputs[0].has_rank()) return {attrs.shape};
    if (!attrs.shape.has_rank()) return inputs;
    if (!broadcast(attrs.shape, inputs[0]).is_compatible_with(inputs[0]))
      fail("shape ", attrs.shape, " does not broadcast to ", inputs[0]);
    Shape shape;
    for (int axis = -attrs.shape.rank(); axis < 0; ++axis)
      shape.push_back(attrs.shape[axis] == None ? inputs[0][axis] : attrs.shape[axis]);
    return {shape};
  }

  Kernel lower(const Binding& binding) const override {
    const std::size_t count = count_of(binding.outputs[0]);
    const std::size_t parts = parts_for(20 * static_cast<double>(count), binding.threads());
    return Call{[this, count, parts, stream = this->stream_for(binding)](const Frame& frame) {
      const Philox first = stream->reserve(256 * count);
      frame.pool.run(parts, [&](std::size_t part) {
        RandomGroup<T> group;
        const Range range = share_of(count, parts, part, group.size());
        for (std::size_t i = range.begin; i < range.end; i += group.size()) {
          Philox bits = first.skipped(i / group.size() * Distribution::stride);
          attrs.distribution(bits, [&] { return first.skipped(count + 128 * i); }, group);
          std::copy_n(group.begin(), std::min(group.size(), range.end - i), frame.output<T>() + i);
        }
      });
    }};
  }
};

}  // namespace detail

WEFT_INLINE void set_random_seed(std::int64_t seed) {
  detail::default_store().with<detail::GraphSeed>([&](detail::GraphSeed& state) { state.seed = seed; });
}

}  // namespace weft
