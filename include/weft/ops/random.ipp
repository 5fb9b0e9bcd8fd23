#pragma once

#include <algorithm>
#include <concepts>
#include <cstddef>
#include <cstdint>
#include <utility>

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
      : OpFor::OpWith(given, Distribution::name, {dtype_of<T>},
                      {.uses = {Use::shape}, .fallible = reads_bounds, .stateful = true}, given.seeds) {}

  Shapes infer(const Shapes& inputs) const override {
    if (reads_bounds && (inputs[1].rank() > 0 || inputs[2].rank() > 0))
      fail("the bounds of integers must be scalars, but have shapes ", inputs[1], " and ", inputs[2]);
    if (inputs.empty() && !attrs.shape.is_fully_defined())
      fail("the shape must be fully defined, but is ", attrs.shape);
    if (inputs.empty() || !inputs[0].has_rank()) return {attrs.shape};
    if (!attrs.shape.has_rank()) return {inputs[0]};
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
      const auto distribution = distribution_in(frame);
      const Philox first = stream->reserve(256 * count);
      frame.pool.run(parts, [&](std::size_t part) {
        RandomGroup<T> group;
        const Range range = share_of(count, parts, part, group.size());
        for (std::size_t i = range.begin; i < range.end; i += group.size()) {
          Philox bits = first.skipped(i / group.size() * Distribution::stride);
          distribution(bits, [&] { return first.skipped(count + 128 * i); }, group);
          std::copy_n(group.begin(), std::min(group.size(), range.end - i), frame.output<T>() + i);
        }
      });
    }};
  }

 private:
  static constexpr bool reads_bounds = std::same_as<Distribution, UniformIntegerBetweenInputs<T>>;

  auto distribution_in([[maybe_unused]] const Frame& frame) const {
    if constexpr (reads_bounds) {
      return UniformInteger<T>::between(*frame.input<T>(1), *frame.input<T>(2));
    } else {
      return attrs.distribution;
    }
  }
};

WEFT_INLINE Edge add_random_node(OpPtr op, const ShapeArgument& shape, Name name) {
  if (!shape.has_tensors()) return add_node(std::move(op), {}, name).output();
  const OpScope scope(shape.graph(), name);
  return add_node(std::move(op), {shape.carrier()}, scope.result()).output();
}

}  // namespace detail

WEFT_INLINE void set_random_seed(std::int64_t seed) {
  detail::default_store().with<detail::GraphSeed>([&](detail::GraphSeed& state) { state.seed = seed; });
}

}  // namespace weft
